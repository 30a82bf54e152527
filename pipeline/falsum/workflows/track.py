"""Tracking a search from Python."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from falsum.errors import FalsumError
from falsum.inputs.parameterization import Parameterization
from falsum.runs.folder import RUNS, RunFolder
from falsum.runs.mlflow.mirror import Mirror
from falsum.runs.mlflow.store import EXPERIMENT
from falsum.runs.model_changes import require_same_model
from falsum.runs.searches import record_search, reusable
from falsum.search.initial import choices_of, portable_values
from falsum.search.loop import Observer, Requirements, Search
from falsum.search.result import Result
from falsum.systems.catalog import RULES
from falsum.systems.model import Model
from falsum.systems.references import is_reference
from falsum.systems.variables import fields_of

DEFINED_IN_PYTHON = "(defined in Python)"  # follows the name of a model that no config can load


class Tracked(NamedTuple):
    result: Result
    run: RunFolder


def track(
    model: Model,
    formula: Requirements,
    *,
    runs: str | Path = RUNS,
    mlflow: bool | str | Mirror = True,
    experiment: str = EXPERIMENT,
    tags: Mapping[str, Any] | None = None,
    resume: str | Path | None = None,
    anyway: bool = False,
    observers: Sequence[Observer] = (),
    **options: Any,
) -> Tracked:
    """`falsify(model, formula, **options)`, recorded in a new folder under `runs` and mirrored to MLflow.

    `mlflow` may be False, a server's URI, or a Mirror that many calls share and the caller flushes.
    `resume` names a run folder to continue, given the arguments that started it; the budget may differ.
    A model that has changed since is refused, unless `anyway` is set.

    It returns a pair of the `Result` and its `RunFolder`. `experiment` names the MLflow experiment, and
    `tags` label the run there and for `compare`. `observers` are as for `falsify`.
    """
    reuse = options.pop("reuse", ())
    search = Search(model, formula, reuse=reusable(reuse, runs), **options)
    config = _config(search, formula, options) | _beginnings(search, reuse, runs)
    config |= {"tracking": {"experiment": experiment}}
    if resume:
        run = RunFolder.open(resume, runs)
        if run.kind != "search":
            raise FalsumError(f"{run.path} is of kind '{run.kind}', so it cannot go on as a search.")
        where = {key: options[key] for key in ("timeout", "isolate", "cluster") if key in options}
        require_same_model(run, lambda: model, anyway, **where)
        run.reopen(config)
    else:
        label = f"{model.name} {config['strategy']['name']} seed {config['seed']}"
        run = RunFolder.create(runs, "search", config, label, tags)
    with Mirror(mlflow if isinstance(mlflow, str) else None) as own:
        with run:
            if mlflow:
                (mlflow if isinstance(mlflow, Mirror) else own).follow(run.path)
            result = record_search(search, run, observers)
        for warning in own.flush():
            warnings.warn(warning, stacklevel=2)
    if result.question:
        raise FalsumError(result.question)
    return Tracked(result, run)


def _config(search: Search, formula: Requirements, options: Mapping[str, Any]) -> dict[str, Any]:
    """The call as the command line would have put it, as far as it can."""
    strategy = options.get("strategy", "auto")
    strategy = {"name": "auto", **strategy} if isinstance(strategy, Mapping) else {"name": strategy}
    return {
        "model": _model(search.model),
        "requirement": {"formula": formula} | _later_rules(search.model),
        "strategy": strategy | {"name": getattr(strategy["name"], "__name__", strategy["name"])},
        "parameterization": asdict(Parameterization.of(options.get("parameterization", "adaptive"))),
        "budget": asdict(search.budget),
        "seed": options.get("seed", 0),
        "workers": options.get("workers", 1),
        "timeout": options.get("timeout"),
    }


def _beginnings(search: Search, reuse: Any, runs: str | Path) -> dict[str, Any]:
    """Its known inputs, and those of the reused searches that have a folder."""
    earlier = reuse if isinstance(reuse, list | tuple) else [reuse]
    paths = [one.path if isinstance(one, RunFolder) else one for one in earlier]
    settings = {
        "initial": [portable_values(stimulus, choices_of(search.model)) for stimulus in search.initial],
        "reuse": [str(RunFolder.open(one, runs).path) for one in paths if isinstance(one, str | Path)],
    }
    return {key: value for key, value in settings.items() if value}


def _model(model: Model) -> dict[str, Any]:
    """How the command line can load it, if it can."""
    loading = getattr(model, "remake", None)
    reading = {"between": model.between} if model.between else {}  # a search may have set it
    if isinstance(loading, partial):
        name, options = loading.args[0], dict(loading.keywords)
        for group in options.keys() & {"inputs", "parameters", "states"}:
            if isinstance(specs := options[group], Mapping) and (group in RULES or name == "ode"):
                options[group] = {
                    key: one if _is_plain(one) else fields_of(one) for key, one in specs.items()
                }
        for key, loaded in model.read_as_loaded.items():
            if getattr(model, key) != loaded:
                reading[key] = getattr(model, key)
        own = [value for key, value in options.items() if key not in RULES]
        if not is_reference(name):  # an adapter refuses the mere name of a function
            own = [value for value in own if not callable(value)]
        if not _is_plain(own):  # a list or a text in its place may give another model
            name = f"{model.name} {DEFINED_IN_PYTHON}"
        return {"name": name, **options} | reading
    return {"name": f"{model.name} {DEFINED_IN_PYTHON}"} | reading


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return isinstance(value, str | Path | Real | None)


def _later_rules(model: Model) -> dict[str, Any]:
    """The ranges and constraints that loading it would not give, such as those of a requirement."""
    variables, constraints = model.as_loaded
    rules = {
        "inputs": {name: asdict(now) for name, now in model.variables.items() if now != variables.get(name)},
        "assume": [str(constraint) for constraint in model.constraints[len(constraints) :]],
    }
    return {key: value for key, value in rules.items() if value}
