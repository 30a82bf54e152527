"""From the `model` and `requirement` of a config to the objects that a search takes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from falsum.systems.catalog import load_model
from falsum.systems.model import Model
from falsum.workflows.config.choices import check_requirement, complete, texts


class Requirement(NamedTuple):
    """It unpacks into the first arguments of `falsify`."""

    model: Model  # under the requirement's input ranges and assumptions
    formula: Any  # text; for several requirements, a list or a mapping of names to text


def load_requirement(name: str | Sequence[str], **model_options: Any) -> Requirement:
    """A requirement of conf/requirement/, or a list of them, with its model: `instance=2` goes to that."""
    named = name if isinstance(name, str) else list(name)
    config = complete({"requirement": {"name": named}, "model": model_options})
    return build_requirement(config["model"], check_requirement(config["requirement"]))


def build_requirement(model: Mapping[str, Any], requirement: Mapping[str, Any]) -> Requirement:
    options = dict(model)
    system = load_model(options.pop("name"), **options).restrict(requirement.get("inputs") or {})
    return Requirement(system.constrain(texts(requirement.get("assume"))), requirement["formula"])
