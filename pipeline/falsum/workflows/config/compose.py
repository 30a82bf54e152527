"""The composer, for Python and the command line: from conf/ and overrides to one `Config`."""

from collections.abc import Mapping, Sequence
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from falsum.errors import FalsumError
from falsum.workflows.config.choices import complete
from falsum.workflows.config.groups import options
from falsum.workflows.config.hydra_bridge import composed, job_overrides, plain, plain_errors
from falsum.workflows.config.overrides import (
    GROUPS,
    SHORT_FOR_REQUIREMENT,
    Overrides,
    as_words,
    translate_all,
)
from falsum.workflows.config.reader import read_formula, read_yaml
from falsum.workflows.config.settings import Config


def compose(*overrides: Overrides) -> Config:
    """The settings that `run` would use for these `overrides`, checked and resolved. Nothing is run."""
    with composed(translate_all(as_words(overrides))) as settings:
        return to_config(settings)


def users_config(words: Sequence[str]) -> dict[str, Any]:
    """Where the settings that a shared file withholds are found again."""
    return compose(words).to_dict()


def to_config(settings: DictConfig) -> Config:
    """Complete, resolve and check the settings of Hydra's current job. From here on nothing knows Hydra."""
    return Config.of(resolve(completed(settings)))


def completed(settings: DictConfig) -> dict[str, Any]:
    """The settings of Hydra's current job, with the choices that they leave open filled in."""
    tree, loaded = plain(settings), _loaded_groups()
    typed = job_overrides()
    # Hydra puts an experiment's own settings over every choice, which could keep its formula under the
    # name of another requirement. What is chosen on the command line has to win.
    if contested := _contested_groups(typed):
        with composed([word for word in typed if not word.startswith(("experiment=", "~"))]) as alone:
            own, own_loaded = plain(alone), _loaded_groups()
        for group in contested:
            another = any(tree[group].get(key) != own[group].get(key) for key in ("name", "formula"))
            if another or group == "budget":
                tree[group], loaded = own[group], loaded - {group} | own_loaded & {group}
    return complete(tree, loaded)


def _loaded_groups() -> set[str]:
    return {group for group in GROUPS if HydraConfig.get().runtime.choices.get(group)}


def _contested_groups(typed: list[str]) -> list[str]:
    """Those that the command line chooses and the experiment may set as well."""
    if not (experiment := options("experiment").get(HydraConfig.get().runtime.choices["experiment"])):
        return []
    chosen = [
        group
        for group in GROUPS
        if group not in ("question", "experiment")
        and any(word.startswith((f"{group}=", f"++{group}.name=[")) for word in typed)
    ]
    return chosen if read_yaml(experiment).keys() & {*chosen, *SHORT_FOR_REQUIREMENT, "defaults"} else []


def resolve(tree: Mapping[str, Any], throw_on_missing: bool = True) -> dict[str, Any]:
    """With every `${...}` replaced by its value."""
    with plain_errors():
        return plain(OmegaConf.create(dict(tree)), resolve=True, throw_on_missing=throw_on_missing)


def read_changes(words: Sequence[str]) -> dict[str, Any]:
    """KEY=VALUE words as nested settings, for verbs that change stored ones. No file is composed."""
    changes = OmegaConf.create()
    for word in words:
        if "=" not in word:
            raise FalsumError(f"Expected KEY=VALUE, not '{word}'.")
        key, _, value = word.lstrip("+").partition("=")
        key = {"model": "model.name", "between": "model.between", "budget": "budget.simulations"}.get(
            key, key
        )
        with plain_errors():
            if key in ("formula", "shrink.cost") and value != "null":  # YAML would mangle it
                OmegaConf.update(changes, key, read_formula(value))
            else:
                changes.merge_with_dotlist([f"{key}={value}"])
    return resolve(plain(changes))
