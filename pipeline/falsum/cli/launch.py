"""`falsum KEY=VALUE ...`: one run, a sweep, or a look at the config."""

import argparse
import math
from typing import Any

import yaml
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from falsum.cli.hydra_app import objective, run_hydra
from falsum.cli.sweep import sweep
from falsum.cli.terminal import Terminal
from falsum.errors import FalsumError, unknown_name
from falsum.runs.credentials import conceal
from falsum.workflows.config.compose import to_config
from falsum.workflows.config.hydra_bridge import composed
from falsum.workflows.config.overrides import is_sweep, translate_all
from falsum.workflows.jobs import run_config
from falsum.workflows.session import Completed

FLAGS = ("--multirun", "--cfg", "--package", "--resolve", "--info", "--help", "--version")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> Any:
        raise FalsumError(f"{message[0].upper()}{message[1:]}.")


def launch(words: list[str]) -> int:
    flags = _parse(words)
    overrides = translate_all(flags.overrides, flags.multirun)
    if flags.info:
        run_hydra(lambda settings: math.nan, [*overrides, f"--info={flags.info}"])
        return 0
    with composed([word for word in overrides if not is_sweep(word)]) as shared:
        if flags.cfg:
            _show(shared, flags)
            return 0
        if flags.multirun or shared.hydra.mode == RunMode.MULTIRUN:
            return sweep(overrides, shared)
    return _run_once(overrides, flags.overrides)


def _run_once(overrides: list[str], typed: list[str]) -> int:
    ended: list[Completed | BaseException] = []

    def task(settings: DictConfig) -> float:
        try:
            with Terminal() as terminal:
                ended.append(job := run_config(to_config(settings), terminal, typed))
        except (Exception, SystemExit) as error:  # Hydra would print the overrides, with any secret in them
            ended.append(error)
            return math.nan
        return objective(job)

    run_hydra(task, overrides)
    if isinstance(ended[0], BaseException):
        raise ended[0]
    return ended[0].status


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


def _show(settings: DictConfig, flags: argparse.Namespace) -> None:
    shown: Any = {} if flags.cfg == "hydra" else to_config(settings).to_dict()
    if flags.cfg != "job":
        shown["hydra"] = yaml.safe_load(OmegaConf.to_yaml(settings.hydra))
    for key in flags.package.split(".") if flags.package else ():
        if not isinstance(shown, dict) or key not in shown:
            raise unknown_name("setting", key, shown if isinstance(shown, dict) else ())
        shown = shown[key]
    print(yaml.safe_dump(conceal(shown), sort_keys=False, allow_unicode=True, width=110), end="")
