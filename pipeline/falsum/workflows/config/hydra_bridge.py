"""Hydra, set up to compose from Falsum's config folders."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra import version
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from falsum.errors import FalsumError, unknown_name
from falsum.workflows.config.groups import config_folders, option_names, options, unknown_option
from falsum.workflows.config.overrides import GROUPS, NAME, SHORT_FOR_MODEL, SHORT_FOR_REQUIREMENT
from falsum.workflows.config.reader import read_text, read_yaml

PRIMARY, VERSION_BASE = "falsum_primary", "1.3"
_PACKAGE = re.compile(r"\A(?:\s*#.*\n)*?\s*#\s*@package\s+(\S+)")


class ConfigFolders(ConfigSource):
    """The user's conf/ laid over the built-in one, and read by Falsum's own YAML reader."""

    @staticmethod
    def scheme() -> str:
        return "falsum"

    def load_config(self, config_path: str) -> ConfigResult:
        group, _, option = config_path.removesuffix(".yaml").partition("/")
        path = _file(config_path)
        content = read_yaml(path) if path else {"name": option}
        header = _PACKAGE.match(read_text(path)) if path else None
        package = header[1] if header else None
        if group == "experiment":
            if not content:
                raise FalsumError(f"{path} holds no settings. Write some, or leave out +experiment={option}.")
            content, package = _experiment(content), package or "_global_"
        elif group in ("model", "requirement") and "defaults" not in content:
            content = {"name": option} | content
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), {"package": package})

    def available(self) -> bool:
        return True

    def is_config(self, config_path: str) -> bool:
        group, _, option = config_path.removesuffix(".yaml").partition("/")
        return bool(_file(config_path)) or option in option_names(group)

    def is_group(self, config_path: str) -> bool:
        return any((folder / config_path).is_dir() for folder in config_folders())

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return [] if results_filter == ObjectType.GROUP else option_names(config_path)


def _file(config_path: str) -> Path | None:
    name = f"{config_path.removesuffix('.yaml')}.yaml"
    return next(filter(Path.is_file, (folder / name for folder in config_folders())), None)


def _experiment(settings: dict[str, Any]) -> dict[str, Any]:
    """The command line's short forms, spelt out.

    `strategy: dea` means Hydra's `override /strategy: dea`, which the command line can override again.
    """
    chosen = []
    for group in GROUPS:
        value = settings.get(group)
        if isinstance(value, str) and value in option_names(group):
            chosen.append({f"override /{group}": settings.pop(group)})
        elif group == "requirement" and isinstance(value, str) and not NAME.fullmatch(value):
            settings[group] = {"formula": value}
        elif isinstance(value, str | list | int | float):
            settings[group] = {"simulations" if group == "budget" else "name": value}
    if short := {key: settings.pop(key) for key in SHORT_FOR_REQUIREMENT if key in settings}:
        own = settings.get("requirement") or {}
        for key in short.keys() & own.keys():
            raise FalsumError(f"The experiment gives both '{key}' and 'requirement.{key}'. Keep one.")
        settings["requirement"] = own | short
    if SHORT_FOR_MODEL in settings:
        settings["model"] = (settings.get("model") or {}) | {SHORT_FOR_MODEL: settings.pop(SHORT_FOR_MODEL)}
    return settings | {"defaults": [*settings.get("defaults", ()), *chosen]} if chosen else settings


@contextmanager
def own_hydra() -> Iterator[None]:
    """Lets Hydra be initialised for `PRIMARY`. The state of a Hydra application around it is put back."""
    Plugins.instance().register(ConfigFolders)
    ConfigStore.instance().store(
        PRIMARY, {"defaults": ["falsum", "_self_"], "hydra": {"searchpath": ["falsum://"]}}
    )
    outer_hydra, outer_config = GlobalHydra.instance().hydra, HydraConfig.instance().cfg
    outer_base, outer_job = version.getbase(), JobRuntime().get("name")
    GlobalHydra.instance().clear()
    try:
        with plain_errors():
            yield
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = outer_hydra, outer_config
        if outer_hydra or outer_config:
            version.setbase(str(outer_base))
        JobRuntime().set("name", outer_job)


@contextmanager
def composed(overrides: Sequence[str]) -> Iterator[DictConfig]:
    """Overrides in Hydra's grammar, composed. Within the block, `HydraConfig` is set as it is in a job."""
    with own_hydra(), hydra.initialize(None, "falsum", version_base=VERSION_BASE):
        settings = hydra.compose(PRIMARY, list(overrides), return_hydra_config=True)
        HydraConfig.instance().set_config(settings)
        yield settings


def job_overrides() -> list[str]:
    """Those of Hydra's current job, with any `${...}` in them left as it is."""
    overrides: Any = HydraConfig.get().overrides
    return plain(overrides)["task"]


def read_option(group: str, name: str) -> dict[str, Any]:
    """The settings of one option, with those of the files that it builds on."""
    if name not in options(group):
        raise unknown_option(group, name)
    if "defaults" not in (own := read_yaml(options(group)[name])):
        return own
    with composed([f"{group}={name}"]) as settings:
        return plain(settings)[group]


def plain(settings: DictConfig, **conversion: Any) -> dict[str, Any]:
    """Dicts and lists, without Hydra's own section."""
    tree: Any = OmegaConf.to_container(settings, **conversion)
    tree.pop("hydra", None)
    return tree


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns Hydra's and OmegaConf's errors into Falsum's."""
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
