"""A search as a tracked run: recording it, resuming it, and rebuilding its result from the folder."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from falsum.errors import FalsumError
from falsum.runs.counterexamples import named_assertions, named_counterexamples, write_counterexample
from falsum.runs.credentials import reveal
from falsum.runs.folder import RUNS, STARTUP, RunFolder
from falsum.runs.journal import to_json
from falsum.runs.model_changes import recording_sources
from falsum.runs.observations import Recorder, history, store_traces, stored_trace
from falsum.search.history import History
from falsum.search.loop import Observer, Search
from falsum.search.problems import problems_of
from falsum.search.result import Result, Simulation
from falsum.search.strategy import Observation
from falsum.startup import timing_startup
from falsum.systems.model import Model

MODEL = "model.json"
NOTABLE_SECONDS = 0.005  # of start-up, for which run.json is written again


def record_search(
    search: Search,
    run: RunFolder,
    observers: Sequence[Observer] = (),
    traces: bool = True,
    replayed: Observer = lambda observation, trace: None,
) -> Result:
    """Run `search` on from wherever the folder's journal ends, and store what it finds.

    `replayed` observes what the journal already holds. Without `traces`, none is stored, even as CSV.
    """
    result = journalled(search, run, observers, traces, replayed)
    store_traces(run, result.kept if traces else ())
    for stem, one, found in named_counterexamples(result):
        write_counterexample(run, stem, found if traces else replace(found, recorded=None), one.formula)
    for stem, found in named_assertions(result):
        write_counterexample(run, stem, found, result.formula)
    run.write_result(summary(result))
    return result


def journalled(
    search: Search, run: RunFolder, observers: Sequence[Observer], traces: bool, replayed: Observer
) -> Result:
    """`record_search`, without the files of what was found."""

    def past() -> Iterable[Observation]:
        for observation in history(run):
            replayed(observation, None)
            yield observation
        startup.seconds = run.info.get(STARTUP, 0.0)  # the search's own clock starts here too

    def note_startup(*_: object) -> None:
        if startup.seconds > run.info.get(STARTUP, 0.0) + NOTABLE_SECONDS:
            run.update(**{STARTUP: startup.seconds})

    record_model(run, search.model)
    with recording_sources(run, search) as note_sources, timing_startup() as startup:
        observers = [note_sources, Recorder(run, traces), *observers, note_startup]
        return search.run(observers, past(), partial(stored_trace, run), run.seconds_spent())


def summary(result: Result) -> dict[str, Any]:
    """The content of result.json."""
    first = result.counterexamples[0].index + 1 if result.counterexamples else None
    first = first and min(first, result.simulations)  # a reused one cost nothing
    each = {name: summary(one) for name, one in result.requirements.items()}
    return {
        "verdict": result.verdict,
        "reason": result.reason,
        "formula": str(result.formula),
        "simulations": result.simulations,
        "steps": result.steps,
        "robustness": result.robustness,
        "counterexamples": len(result.counterexamples),
        "first_counterexample": first,
        "failures": len(result.failures),
        "stopped_early": result.stopped_early,
        "undecided": result.undecided,
        "failed_assertions": len(result.assertions),
        "confirmations": result.confirmations,
        "antecedent_share": result.antecedent_share,
        "coverage": result.coverage.to_json(),
        "no_effect": result.no_effect,
        "seconds": result.seconds,
        "improvements": _improvements(result.progress),
    } | ({"requirements": each} if each else {})


def _improvements(progress: np.ndarray) -> list[tuple[int, float]]:
    """The simulations at which the best robustness fell, each with its new value."""
    best = np.fmin.accumulate(progress)
    fell = ~np.isnan(best) & (best != np.append(np.nan, best[:-1]))
    return [(int(i) + 1, float(best[i])) for i in np.flatnonzero(fell)]


def record_model(run: RunFolder, model: Model) -> None:
    """Store what the model declares, or check it against what is stored."""
    declared = {
        "name": model.name,
        "horizon": model.horizon if model.timed else None,
        "step": model.step if model.timed else None,
        "time_unit": model.time_unit,
        "inputs": {name: asdict(rules) for name, rules in model.inputs.items()},
        "parameters": {name: asdict(rules) for name, rules in model.parameters.items()},
        "outputs": model.outputs,
        "constraints": [str(constraint) for constraint in model.constraints],
        "stochastic": model.stochastic,
        "between": model.between,
    }
    if not (run.path / MODEL).exists():
        run.write_json(MODEL, declared)
        return
    stored, today = run.read_json(MODEL), json.loads(to_json(declared))
    if today_outputs := today["outputs"]:  # a later Falsum may record more of them
        today["outputs"] = {name: today_outputs.get(name) for name in stored.get("outputs") or today_outputs}
    for key in stored.keys() & today.keys():
        if not _agrees(stored[key], today[key]):
            raise FalsumError(f"The model's '{key}' changed since {run.path} began, so it cannot go on.")


def _agrees(stored: Any, today: Any) -> bool:
    if isinstance(stored, Mapping) and isinstance(today, Mapping) and "low" in stored:
        return stored.items() <= today.items()  # a later Falsum may know more rules
    if isinstance(stored, Mapping) and isinstance(today, Mapping):
        return stored.keys() == today.keys() and all(_agrees(stored[key], today[key]) for key in stored)
    return bool(stored == today)


def load_result(run: RunFolder | str | Path, model: Model | None = None) -> Result:
    """The result of a recorded search, finished or not, read from its folder alone.

    `run` is a `RunFolder`, a path, a part of a name under runs/, or "latest". `model` serves only to simulate
    a trace that was not kept.
    """
    run = run if isinstance(run, RunFolder) else RunFolder.open(run)
    if not (run.path / MODEL).exists():
        raise FalsumError(f"{run.path} holds no simulations.")
    config, stored = run.config, run.result or {}
    model = model or stored_model(run)
    formula = reveal(config["requirement"]["formula"])
    past = History(model, *problems_of(model, formula, config["parameterization"]))
    for observation in history(run, digests=False):
        past.add(observation, None)
    return _as_stored(past.result(f"The run is {run.status}.", recall=partial(stored_trace, run)), stored)


def _as_stored(result: Result, stored: Mapping[str, Any]) -> Result:
    """With what result.json knows and the journal does not."""
    known = {key: stored[key] for key in ("reason", "seconds", "no_effect") if key in stored}
    each = stored.get("requirements", {})
    requirements = {name: _as_stored(one, each.get(name, {})) for name, one in result.requirements.items()}
    return replace(result, requirements=requirements, **known)


def reusable(earlier: Any, root: str | Path = RUNS) -> list[Result | Simulation]:
    """What `Search` takes as `reuse`, from results, run folders or their names, or from one of those."""
    found: list[Result | Simulation] = []
    for one in earlier if isinstance(earlier, list | tuple) else [earlier]:
        if isinstance(one, str | Path | RunFolder):
            found += _stored_simulations(one if isinstance(one, RunFolder) else RunFolder.open(one, root))
        else:
            found.append(one)
    return found


def _stored_simulations(run: RunFolder) -> list[Simulation]:
    if not (run.path / MODEL).exists():
        raise FalsumError(f"{run.path} holds no simulations to reuse.")
    model, observations = stored_model(run), enumerate(history(run, digests=False))
    return [Simulation(model, one, i, trace) for i, one in observations if (trace := stored_trace(run, i))]


def stored_model(run: RunFolder) -> Model:
    """What the model declared. It cannot simulate."""
    model = Model(_absent, **run.read_json(MODEL))
    model.can_simulate = False
    return model


def _absent(*arguments: Any, **values: Any) -> NoReturn:
    raise FalsumError("This trace was not kept with the run, and simulating it again needs the model.")
