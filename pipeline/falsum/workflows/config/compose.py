"""Hydra's part: composing conf/ and the overrides into one `Config`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.hydra import Hydra
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from falsum.errors import FalsumError, unknown_name
from falsum.workflows.config.choices import complete
from falsum.workflows.config.groups import config_folders, merged, options
from falsum.workflows.config.overrides import GROUPS, NAME, SHORT_FOR_REQUIREMENT, translate
from falsum.workflows.config.reader import read_formula, read_text, read_yaml
from falsum.workflows.config.settings import Config, check_option_types

PRIMARY = "falsum"


class CarefulSource(FileConfigSource):
    """A folder of configs, read by Falsum's own YAML reader."""

    @staticmethod
    def scheme() -> str:
        return "falsum"

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        content, header = read_yaml(path), self._get_header_dict(read_text(path))
        group, _, option = config_path.removesuffix(".yaml").partition("/")
        if group == "experiment":
            header["package"] = header.get("package") or "_global_"
            content = _with_choices_as_defaults(content)
        elif group in ("model", "requirement") and "defaults" not in content:
            content = {"name": option} | content
        return ConfigResult(
            self.provider, f"{self.scheme()}://{self.path}", OmegaConf.create(content), header
        )


def _with_choices_as_defaults(experiment: dict[str, Any]) -> dict[str, Any]:
    """`strategy: dea` means Hydra's `override /strategy: dea`, which the command line can override again."""
    chosen = []
    for group in GROUPS:
        value = experiment.get(group)
        if isinstance(value, str) and value in options(group):
            chosen.append({f"override /{group}": experiment.pop(group)})
        elif group == "requirement" and isinstance(value, str) and not NAME.fullmatch(value):
            experiment[group] = {"formula": value}
        elif isinstance(value, str | list | int | float):
            experiment[group] = {"simulations" if group == "budget" else "name": value}
    if short := {key: experiment.pop(key) for key in SHORT_FOR_REQUIREMENT if key in experiment}:
        own = experiment.get("requirement") or {}
        for key in short.keys() & own.keys():
            raise FalsumError(f"The experiment gives both '{key}' and 'requirement.{key}'. Keep one.")
        experiment["requirement"] = own | short
    return experiment | {"defaults": [*experiment.get("defaults", ()), *chosen]} if chosen else experiment


@contextmanager
def hydra_session() -> Iterator[Hydra]:
    """Hydra over the user's conf/ and the built-in one, with its errors turned into Falsum's."""
    version.setbase("1.3")
    path = create_config_search_path(None)
    SourcesRegistry.instance().register(CarefulSource)
    for folder in config_folders():
        path.prepend("main", f"{CarefulSource.scheme()}://{folder}", SearchPathQuery(provider="schema"))
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with plain_errors():
            yield Hydra.create_main_hydra2(PRIMARY, path)
    finally:
        GlobalHydra.instance().hydra = outer


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if name.startswith("submitit") and group == "hydra/launcher":
            raise FalsumError(
                "The submitit launcher is not installed. Install Falsum's `slurm` extra."
            ) from None
        raise unknown_name(group or "config", name, error.options or options(group)) from None
    except (HydraException, OmegaConfBaseException) as error:
        cause = error.__cause__ or error.__context__
        if isinstance(cause, FalsumError):
            raise cause from None
        told = str(error).splitlines() or str(cause).splitlines()
        lines = [line.strip() for line in told if not line.strip().startswith(("See http", "object_type"))]
        raise FalsumError(" ".join(lines).replace(" full_key: ", ", in ")) from None


def compose(overrides: Sequence[str] = ()) -> Config:
    """The config of `falsum OVERRIDES`."""
    with hydra_session() as hydra:
        return settle(load(hydra, [translate(word) for word in overrides]))


def load(hydra: Hydra, overrides: Sequence[str], mode: RunMode = RunMode.RUN) -> DictConfig:
    composed = hydra.compose_config(PRIMARY, list(overrides), mode)
    HydraConfig.instance().set_config(composed)
    return composed


def settle(composed: DictConfig) -> Config:
    """Complete, resolve and check what Hydra has composed. From here on nothing knows Hydra."""
    tree, loaded = _unpacked(composed, HydraConfig.get())
    typed = list(HydraConfig.get().overrides.task)
    chosen = [group for group in GROUPS[:5] if any(_chooses(word, group) for word in typed)]
    if "experiment" in loaded and _may_set(HydraConfig.get().runtime.choices["experiment"], chosen):
        # Hydra puts an experiment's own settings over every choice, which could keep its formula under the
        # name of another requirement. What is chosen on the command line has to win.
        hydra = GlobalHydra.instance().hydra
        assert hydra
        without = [word for word in typed if not word.startswith(("experiment=", "~"))]
        alone = hydra.config_loader.load_configuration(PRIMARY, without, RunMode.RUN)
        own, own_loaded = _unpacked(alone, alone.hydra)
        for group in chosen:
            if group == "budget" or any(
                tree[group].get(key) != own[group].get(key) for key in ("name", "formula")
            ):
                tree[group], loaded = own[group], loaded - {group} | own_loaded & {group}
    config = Config.of(resolve(complete(tree, loaded)))
    check_option_types(config)
    return config


def _unpacked(composed: DictConfig, hydra: Any) -> tuple[dict[str, Any], set[str]]:
    """The settings, and the groups from which a file was read."""
    tree: Any = OmegaConf.to_container(composed)
    tree.pop("hydra", None)
    return tree, {group for group in GROUPS if hydra.runtime.choices.get(group)}


def _may_set(experiment: Any, groups: list[str]) -> bool:
    """If not, composing a second time is spared, which is half the cost of planning a study."""
    if not groups or (path := options("experiment").get(str(experiment))) is None:
        return bool(groups)
    return bool(read_yaml(path).keys() & {*groups, *SHORT_FOR_REQUIREMENT, "defaults"})


def _chooses(override: str, group: str) -> bool:
    return override.startswith((f"{group}=", f"++{group}.name=["))


def resolve(tree: Mapping[str, Any]) -> dict[str, Any]:
    """With every `${...}` replaced by its value."""
    with plain_errors():
        resolved: Any = OmegaConf.to_container(
            OmegaConf.create(dict(tree)), resolve=True, throw_on_missing=True
        )
    return resolved


def read_changes(words: Sequence[str]) -> dict[str, Any]:
    """KEY=VALUE words as nested settings, for verbs that change stored ones. No file is composed."""
    changes: dict[str, Any] = {}
    for word in words:
        if "=" not in word:
            raise FalsumError(f"Expected KEY=VALUE, not '{word}'.")
        key, _, value = word.lstrip("+").partition("=")
        key = {"model": "model.name", "budget": "budget.simulations"}.get(key, key)
        if key in ("formula", "shrink.cost") and value != "null":  # YAML would mangle it
            value = json.dumps(read_formula(value), ensure_ascii=False)
        with plain_errors():
            change: Any = OmegaConf.to_container(OmegaConf.from_dotlist([f"{key}={value}"]))
        changes = merged(changes, change)
    return resolve(changes)
