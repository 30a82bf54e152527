"""Stored counterexamples as regression tests: simulated again on today's model."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError
from falsum.inputs.feasibility import Feasibility
from falsum.logic.explanation import explain
from falsum.logic.verdict import Verdict
from falsum.nested import merged
from falsum.runs.counterexamples import counterexample_files, read_counterexample, stored_values
from falsum.runs.credentials import reveal
from falsum.search.initial import stimulus_of
from falsum.search.runner import Observed, Runner
from falsum.systems.model import Model
from falsum.workflows.config.choices import expand
from falsum.workflows.config.groups import options
from falsum.workflows.config.requirements import build_requirement


@dataclass(frozen=True)
class Replay:
    """`holds` means that this input no longer violates. `unknown` means that it could not be judged."""

    path: Path
    formula: str
    verdict: Verdict
    sentence: str
    robustness: float | None = None
    stored_robustness: float | None = None
    seconds: float = 0.0


def replay(
    *places: str | Path,
    model: Model | Mapping[str, Any] | None = None,
    formula: str | None = None,
    workers: int = 1,
    timeout: float | None = None,
    isolate: bool | None = False,
) -> list[Replay]:
    """Simulate again the counterexamples in some runs, JSON files, or folders of either.

    Each is judged by its own formula on the model that it names, as that is today. `model` is another
    Model, or changes to the stored options. With `isolate=None`, all but built-in plants run in a worker.
    """
    stored = {path: _read(path) for path in _files(places)}

    def subject(path: Path) -> str:
        return json.dumps([stored[path][key] for key in ("model", "requirement", "formula")], sort_keys=True)

    replays: dict[Path, Replay] = {}
    for _, group in groupby(sorted(stored, key=subject), subject):
        cases = {path: stored[path] for path in group}
        path, first = next(iter(cases.items()))
        try:
            system = model if isinstance(model, Model) else _todays_model(first, model or {})
            apart = not system.builtin if isolate is None else isolate
            limits: dict[str, Any] = {"workers": min(workers, len(cases)), "timeout": timeout}
            with Runner(system, formula or first["formula"], isolate=apart, **limits) as runner:
                replays |= {one.path: one for one in _replayed(runner, cases)}
        except FalsumError as error:  # the others still get their verdicts
            if len(cases) == len(stored):
                raise FalsumError(f"{path}: {error}") from None
            replays |= {p: Replay(p, formula or first["formula"], Verdict.UNKNOWN, str(error)) for p in cases}
    return [replays[path] for path in stored]


def _files(places: Iterable[str | Path]) -> list[Path]:
    files = [file for place in places for file in counterexample_files(str(Path(place)))]
    if not files:  # a gate with nothing to try must not pass
        raise FalsumError(
            f"There is no counterexample of a search in {', '.join(map(str, places))}. "
            "To try an SMV or Promela model again, use `falsum check`."
        )
    return files


def _read(path: Path) -> dict[str, Any]:
    stored = read_counterexample(path)
    for key, kind in ("formula", str), ("model", dict), ("requirement", dict):
        if not isinstance(stored.get(key), kind):
            raise FalsumError(f"{path} is not the JSON file of a counterexample: it lacks its '{key}'.")
    if not isinstance(stored["model"].get("name"), str):
        raise FalsumError(f"{path} does not name its model.")
    return stored


def _todays_model(stored: Mapping[str, Any], changes: Mapping[str, Any]) -> Model:
    model = stored["model"]
    if (name := changes.get("name", model["name"])) != model["name"] and name in options("model"):
        model, changes = expand("model", changes), {}  # a file of conf/model/, as it is today
    return build_requirement(reveal(merged(model, changes)), reveal(stored["requirement"])).model


def _replayed(runner: Runner, cases: Mapping[Path, Mapping[str, Any]]) -> Iterator[Replay]:
    feasibility, formula, stimuli = Feasibility(runner.model), str(runner.judge.formula), {}
    for path, stored in cases.items():
        try:
            stimuli[path] = stimulus_of(runner.model, stored_values(stored), feasibility)
        except (ValueError, TypeError, LookupError) as error:  # the file may have been edited by hand
            cause = str(error).removeprefix("In 'initial': ")
            yield Replay(path, formula, Verdict.UNKNOWN, f"The input no longer fits the model: {cause}")
    for path, simulation in zip(stimuli, runner.map(stimuli.values()), strict=True):
        yield replace(_judged(path, runner, simulation), stored_robustness=cases[path].get("robustness"))


def _judged(path: Path, runner: Runner, simulation: Observed) -> Replay:
    (observation, trace), formula = simulation, runner.judge.formula
    if trace is None:
        sentence = f"The simulation failed: {observation.failure}"
        return Replay(path, str(formula), Verdict.UNKNOWN, sentence, seconds=observation.seconds)
    explanation = explain(formula, trace)
    verdict, sentence = explanation.evaluation.verdict, explanation.sentence
    return Replay(path, str(formula), verdict, sentence, observation.robustness, seconds=observation.seconds)
