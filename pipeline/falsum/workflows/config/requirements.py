"""From the `model` and `requirement` of a config to the objects that a search takes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from omegaconf import OmegaConf

from falsum.nested import merged
from falsum.runs.options import unmarked
from falsum.systems.model import Model
from falsum.workflows.config.choices import check_requirement, expand, texts
from falsum.workflows.config.compose import completed, resolve
from falsum.workflows.config.hydra_bridge import composed
from falsum.workflows.config.overrides import as_words, translate
from falsum.workflows.config.settings import Config
from falsum.workflows.models import load_model


class Requirement(NamedTuple):
    """It unpacks into the first arguments of `falsify`."""

    model: Model  # under the requirement's input ranges and assumptions
    formula: Any  # text; for several requirements, a list or a mapping of names to text


def load_requirement(name: str | Sequence[str], **model_options: Any) -> Requirement:
    """Load a requirement of conf/requirement/ by `name`, such as "at1", or a list of them, with its model.

    The result is a pair of `model` and `formula`, so `falsify(*load_requirement("at1"))` searches it. The
    model has the requirement's input ranges and assumptions, and takes `model_options` such as `instance=2`.
    """
    (choice,) = as_words([{"requirement": name}])
    with composed([translate(choice)]) as settings:
        config = resolve(completed(settings), throw_on_missing=False)  # the keywords may fill in a `???`
    changes = {
        key: OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
        for key, value in model_options.items()
    }
    model = expand("model", changes) if "name" in changes else merged(config["model"], changes)
    return build_requirement(model, check_requirement(config["requirement"]))


def build_requirement(model: Mapping[str, Any], requirement: Mapping[str, Any]) -> Requirement:
    options, ranges = dict(model), requirement.get("inputs") or {}
    name = options.pop("name")
    if ranges and (
        path := name if str(name).lower().endswith(".fmu") else name == "fmu" and options.get("path")
    ):
        from falsum.systems.adapters.fmu import input_names

        # An FMU's input may have no range of its own, and then exists for the model only once it gets one.
        known = input_names(path)
        options["inputs"] = {key: ranges[key] for key in ranges if key in known} | dict(
            options.get("inputs") or {}
        )
    system = load_model(name, **unmarked(options)).restrict(ranges)
    return Requirement(system.constrain(texts(requirement.get("assume"))), requirement["formula"])


def model_loader(config: Config) -> Callable[[], Model]:
    return lambda: build_requirement(config.model, config.requirement).model
