"""`falsum KEY=VALUE ...`: one run, a sweep, or a look at the config."""

import argparse
from typing import Any

import yaml
from hydra._internal.hydra import Hydra
from hydra.core.utils import env_override
from hydra.types import RunMode
from omegaconf import OmegaConf

from falsum.errors import FalsumError, unknown_name
from falsum.runs.credentials import conceal
from falsum.workflows.config.compose import PRIMARY, hydra_session, load, settle
from falsum.workflows.config.overrides import translate
from falsum.workflows.session import open_session

FLAGS = ("--multirun", "--cfg", "--package", "--resolve", "--info", "--help", "--version")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> Any:
        raise FalsumError(f"{message[0].upper()}{message[1:]}.")


def launch(words: list[str]) -> int:
    flags = _parse(words)
    overrides = [translate(word, flags.multirun) for word in flags.overrides]
    with hydra_session() as hydra:
        if flags.info:
            hydra.show_info(flags.info, PRIMARY, overrides)
            return 0
        if flags.cfg:
            _show(hydra, overrides, flags)
            return 0
        composed = load(hydra, overrides, RunMode.MULTIRUN) if flags.multirun else load(hydra, overrides)
        if flags.multirun or composed.hydra.mode == RunMode.MULTIRUN:
            from falsum.cli.sweep import sweep

            return sweep(hydra, overrides, composed)
        config = settle(composed)
        environment = dict(composed.hydra.job.env_set)
    with env_override(environment), open_session(config, overrides=flags.overrides) as session:
        return session.run(config)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = _Parser("falsum", add_help=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--cfg", "-c", choices=["job", "hydra", "all"], nargs="?", const="job")
    parser.add_argument("--package", "-p")
    parser.add_argument("--resolve", action="store_true")  # a job's config is always shown resolved
    parser.add_argument("--info", "-i", choices=["all", "defaults", "searchpath"], nargs="?", const="all")
    flags, unknown = parser.parse_known_intermixed_args(words)
    for word in unknown:
        error = unknown_name("flag", word, FLAGS)
        error.add_note("Settings are written KEY=VALUE, as in seed=3.")
        raise error
    return flags


def _show(hydra: Hydra, overrides: list[str], flags: argparse.Namespace) -> None:
    composed = load(hydra, overrides)
    shown: Any = {} if flags.cfg == "hydra" else settle(composed).to_dict()
    if flags.cfg != "job":
        shown["hydra"] = yaml.safe_load(OmegaConf.to_yaml(composed.hydra))
    for key in flags.package.split(".") if flags.package else ():
        if not isinstance(shown, dict) or key not in shown:
            raise unknown_name("setting", key, shown if isinstance(shown, dict) else ())
        shown = shown[key]
    print(yaml.safe_dump(conceal(shown), sort_keys=False, allow_unicode=True, width=110), end="")
