"""Stored counterexamples as regression tests: simulated again on today's model."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError
from falsum.inputs.feasibility import Feasibility
from falsum.logic.explanation import explain
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.nested import merged
from falsum.runs.counterexamples import counterexample_files, read_counterexample, stored_values
from falsum.runs.origins import restored_subject
from falsum.runs.sharing import shareable_text
from falsum.search.confirmation import Confirmer
from falsum.search.initial import stimulus_of
from falsum.search.judge import Judge
from falsum.search.runner import Runner
from falsum.search.strategy import Observation
from falsum.systems.model import Model
from falsum.workflows.config.choices import expand
from falsum.workflows.config.compose import users_config
from falsum.workflows.config.groups import options
from falsum.workflows.config.requirements import build_requirement


@dataclass(frozen=True)
class Replay:
    """What became of the counterexample in the file `path`, with today's robustness and the stored one.

    The verdict `holds` means that this input no longer violates, and `unknown` that it could not be judged.
    """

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
    """Simulate again the counterexamples in `places`, which are runs, JSON files, or folders of either.

    Each is judged by its own formula, unless `formula` is given, on the model that it names, as that is
    today. `model` is another Model, or changes to the stored options. `workers`, `timeout` and `isolate` are
    as for `falsify`. With `isolate=None`, all but built-in plants run in a worker.
    """
    if not isinstance(model, Model | Mapping | None):
        raise FalsumError(
            f"'model' must be a falsum.Model, as load_model gives, or a mapping, not {model!r}."
        )
    stored = {path: _read(path) for path in _files(places)}
    replays: dict[Path, Replay] = {}

    @contextmanager
    def unknown_on_error(paths: Collection[Path]) -> Iterator[None]:
        """The other files still get their verdicts, if there are any."""
        try:
            yield
        except FalsumError as error:
            if len(paths) == len(stored):
                raise FalsumError(f"{next(iter(paths))}: {error}") from None
            for path in paths:
                replays[path] = Replay(path, formula or stored[path]["formula"], Verdict.UNKNOWN, str(error))

    by_subject: dict[str, dict[Path, dict[str, Any]]] = {}
    for path, case in stored.items():
        with unknown_on_error([path]):
            if not isinstance(model, Model):
                case["model"] = _changed(case["model"], model or {})
                case |= restored_subject(case, path, users_config)
            subject = repr([case[key] for key in ("model", "requirement", "formula")])
            by_subject.setdefault(subject, {})[path] = case

    for cases in by_subject.values():
        first = next(iter(cases.values()))
        with unknown_on_error(cases):
            if not isinstance(system := model, Model):
                system = build_requirement(first["model"], first["requirement"]).model
            system = system.read_as(between=system.between or first["model"].get("between"))
            apart = not system.builtin if isolate is None else isolate
            limits: dict[str, Any] = {"workers": min(workers, len(cases)), "timeout": timeout}
            with Runner(system, formula or first["formula"], isolate=apart, **limits) as runner:
                # What one simulation leaves behind in its process must not decide the next one's verdict.
                runner.executor.fresh_workers = not (system.builtin or system.refinable)
                replays |= {one.path: one for one in _replayed(runner, cases)}
    return [replays[path] for path in stored]


def _files(places: Iterable[str | Path]) -> list[Path]:
    for other in (place for place in places if not isinstance(place, str | os.PathLike)):
        raise FalsumError(f"replay takes the paths of runs or counterexamples, not {other!r}.")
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


def _changed(model: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    if (name := changes.get("name", model["name"])) != model["name"] and name in options("model"):
        # How time is judged belongs to the requirement, and so goes with it to another model.
        reading = {"between": model["between"]} if model.get("between") else {}
        return expand("model", reading | dict(changes))  # a file of conf/model/, as it is today
    return merged(model, changes)


def _replayed(runner: Runner, cases: Mapping[Path, Mapping[str, Any]]) -> Iterator[Replay]:
    feasibility, formula, stimuli = Feasibility(runner.model), str(runner.judge.formula), {}
    for path, stored in cases.items():
        try:
            stimuli[path] = stimulus_of(runner.model, stored_values(stored), feasibility)
        except (ValueError, TypeError, LookupError) as error:  # the file may have been edited by hand
            cause = str(error).removeprefix("In 'initial': ")
            yield Replay(path, formula, Verdict.UNKNOWN, f"The input no longer fits the model: {cause}")
    with closing(Confirmer(runner, afresh=False)) as confirmer:
        for path, simulated in zip(stimuli, runner.map(stimuli.values()), strict=True):
            observation, trace = confirmer.confirm(simulated) if simulated.observation.violated else simulated
            verdict, sentence = _judged(cases[path], runner.judge, observation, trace)
            robustness = None if trace is None else observation.robustness
            yield Replay(
                path,
                formula,
                verdict,
                sentence,
                robustness,
                cases[path].get("robustness"),
                observation.seconds,
            )


def _judged(
    stored: Mapping[str, Any], judge: Judge, observation: Observation, trace: Trace | None
) -> tuple[Verdict, str]:
    """It holds only if this simulation shows that what was stored is gone."""
    if observation.assertion and not observation.violated:
        return (
            Verdict.VIOLATED,
            f"The model's own assertion failed: {shareable_text(observation.assertion, stored)}",
        )
    if trace is None or observation.failure:
        return Verdict.UNKNOWN, f"The simulation failed: {shareable_text(str(observation.failure), stored)}"
    if observation.question:
        raise FalsumError(observation.question)
    sentence = explain(judge.formula, judge.as_judged(trace)).sentence
    if observation.violated:
        return Verdict.VIOLATED, sentence
    if observation.stopped and (observation.undecided or "assertion" in stored):
        reason = shareable_text(observation.stopped, stored)
        return Verdict.UNKNOWN, f"The simulation stopped at time {trace.time[-1]:g}: {reason}"
    if stored.get("repeatable") is False:
        return (
            Verdict.UNKNOWN,
            "It did not violate this time, but it did not repeat when it was found either.",
        )
    return Verdict.UNKNOWN if observation.undecided else Verdict.HOLDS, sentence
