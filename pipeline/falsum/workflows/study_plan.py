"""From a study's file to its trials, each with a key that changes with whatever could change its result."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from falsum.errors import FalsumError, unknown_name
from falsum.runs.sources import search_code, sources
from falsum.runs.trials import digest
from falsum.workflows.config.compose import to_config
from falsum.workflows.config.hydra_bridge import composed, plain
from falsum.workflows.config.overrides import translate_all
from falsum.workflows.config.settings import Config
from falsum.workflows.search import with_initial_inputs

AXES = {"requirements": "requirement", "strategies": "strategy", "parameterizations": "parameterization"}
SETTINGS = ("name", *AXES, "seeds", "jobs")
MOST_TRIALS = 1_000_000


@dataclass(frozen=True)
class Planned:
    config: Config
    tags: Mapping[str, str]  # `trial` is its key, and `row` its place in the table
    overrides: Sequence[str]  # with which the command line runs it alone

    @property
    def key(self) -> str:
        return self.tags["trial"]

    @property
    def row(self) -> str:
        return " ".join(self.tags[group] for group in AXES.values()).strip()


@dataclass(frozen=True)
class Plan:
    name: str
    trials: Sequence[Planned]  # in the order of the table
    jobs: int | None


def plan(config: Config, overrides: Sequence[str]) -> Plan:
    """`overrides` are those that composed `config`. Each trial is composed from them and its own choices."""
    study = config.study or {}
    for key in study.keys() - SETTINGS:
        raise unknown_name("study setting", key, SETTINGS)
    typed = {word.partition("=")[0].lstrip("+"): word.partition("=")[2] for word in overrides}
    name = str(study.get("name") or typed.get("experiment") or "study")
    jobs, seeds = study.get("jobs"), _seeds(study.get("seeds", 10), config.seed)
    if jobs is not None and not (type(jobs) is int and jobs > 0):
        raise FalsumError(f"'study.jobs' must be a positive whole number, not {jobs!r}.")
    # A choice on the command line stands for its whole axis.
    axes: list[list[list[str]]] = [
        [[]] if group in typed else _axis(key, study.get(key)) for key, group in AXES.items()
    ]
    cells = dict.fromkeys(tuple(_combined(*cell).values()) for cell in product(*axes))
    if len(cells) * len(seeds) > MOST_TRIALS:
        raise FalsumError(f"A study has at most {MOST_TRIALS:,} trials, not {len(cells) * len(seeds):,}.")

    code, trials = search_code(), dict[str, Planned]()
    for row, cell in enumerate(cells):
        words = [*overrides, *cell, "study=null"]
        for trial in _configs(translate_all(words), seeds):
            settings: dict[str, Any] = trial.to_dict() | {"tracking": None}
            key = digest([settings, sources(trial.model), sources(trial.strategy), code])
            tags = {group: str(settings[group].get("name", "")) for group in AXES.values()}
            tags |= {"study": name, "row": f"{row:04}", "trial": key, "code": code}
            trials.setdefault(key, Planned(trial, tags, [*words, f"seed={trial.seed}"]))
    return Plan(name, list(trials.values()), jobs)


def _seeds(seeds: Any, first: int) -> Sequence[int]:
    if type(seeds) is int and seeds > 0:
        return range(first, first + seeds)
    if isinstance(seeds, list) and seeds and all(type(seed) is int and seed >= 0 for seed in seeds):
        return seeds
    raise FalsumError(f"'study.seeds' must be a positive count or a list of seeds, not {seeds!r}.")


def _axis(key: str, entries: Any) -> list[list[str]]:
    """An entry is a choice and perhaps overrides, as on a command line: `random parameterization=fixed`."""
    if entries is None:
        return [[]]
    entries = [entries] if isinstance(entries, str) else entries
    if not (isinstance(entries, list) and entries and all(isinstance(e, str) and e.strip() for e in entries)):
        raise FalsumError(f"'study.{key}' must list names, each perhaps with overrides, not {entries!r}.")
    try:
        return [[f"{AXES[key]}={choice}", *rest] for choice, *rest in map(_words, entries)]
    except ValueError as error:
        raise FalsumError(f"In 'study.{key}': {error}.") from None


def _words(entry: str) -> list[str]:
    """On Windows a backslash is part of a path, and escapes nothing."""
    return shlex.split(entry.replace("\\", "\\\\") if os.name == "nt" else entry)


def _combined(requirement: list[str], strategy: list[str], parameterization: list[str]) -> dict[str, str]:
    """A requirement or strategy that names its own parameterization is not crossed with the study's."""
    words = {word.partition("=")[0]: word for word in (*requirement, *strategy)}
    return (
        words if "parameterization" in words else {w.partition("=")[0]: w for w in parameterization} | words
    )


def _configs(overrides: list[str], seeds: Sequence[int]) -> list[Config]:
    with composed(overrides) as settings:
        config = with_initial_inputs(to_config(settings))
        if config.kind != "search":
            raise FalsumError(f"A study compares searches, but '{config.label}' is of kind '{config.kind}'.")
        if "${" not in repr(plain(settings)):  # then no other setting follows the seed
            return [replace(config, seed=seed) for seed in seeds]
        configs = []
        for seed in seeds:
            settings.seed = seed
            configs.append(with_initial_inputs(to_config(settings)))
        return configs
