"""A search's simulations in a run folder: writing them as they finish, and reading them back."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from typing import Any
from zipfile import BadZipFile

import numpy as np

from falsum.errors import FalsumError
from falsum.inputs.stimulus import Stimulus
from falsum.logic.trace import Trace, from_storable, storable
from falsum.runs.credentials import conceal
from falsum.runs.folder import TRACES, RunFolder
from falsum.runs.journal import read_arrays
from falsum.search.history import MOST_ASSERTIONS, assertion_key, closeness
from falsum.search.result import Simulation
from falsum.search.reuse import REUSE
from falsum.search.strategy import Observation, Proposal

MOST_TRACES = 100  # of each requirement's violations; any later one can be simulated again from the journal

# The fields of an Observation that a record has only where they differ from the usual
_REMARKS = (
    "failure",
    "undecided",
    "stopped",
    "assertion",
    "question",
    "confirmations",
    "refuted",
    "repeatable",
    "reused",
    "unconfirmed",
    "steps",
    "length",
    "branched",
    "modes",
)


class Recorder:
    """The observer that journals a search, continuing whatever the folder holds.

    With `traces`, it also keeps the traces of violations, of failed assertions and of the closest run, so
    that neither a resumed search nor its report has to simulate them again.
    """

    def __init__(self, run: RunFolder, traces: bool = True) -> None:
        self.run, self.traces = run, traces
        self._steps = 0
        self._closest: dict[int, tuple[tuple[bool, float], int]] = {}  # for the whole and each requirement
        self._assertions: dict[str, int] = {}
        self._lasting: set[int] = set()
        self._violated: Counter[int] = Counter()
        for observation in history(run, digests=False):
            self._count(observation)

    def __call__(self, observation: Observation, trace: Trace | None = None) -> None:
        before = self._kept()
        self._count(observation)
        kept = self._kept()
        if self.traces and trace is not None and self._steps in kept:
            self.run.write(_trace_file(self._steps), _packed(trace))
        proposal, best = observation.proposal, self._closest[0][0][1] if 0 in self._closest else math.nan
        record = _outcome(observation) | {"best_robustness": best, "seconds": round(observation.seconds, 6)}
        record |= {
            "origin": proposal.origin,
            "scores": proposal.scores,
            "stimulus": proposal.stimulus.to_json(),
        }
        extras = {"point": proposal.point, "each": [*map(_outcome, observation.each)]}
        digests = [one.digest for one in (observation, *observation.each)]
        self.run.append(record | {key: value for key, value in extras.items() if len(value)}, *digests)
        for step in before - kept if self.traces else ():
            (self.run.path / _trace_file(step)).unlink(missing_ok=True)

    def _count(self, observation: Observation) -> None:
        self._steps += 1
        if observation.proposal.origin == REUSE:  # resuming corrects the reused traces by it
            self._lasting.add(self._steps)
        if observation.assertion and len(self._assertions) < MOST_ASSERTIONS:
            self._assertions.setdefault(assertion_key(observation.assertion), self._steps)
        if observation.failure is not None:
            return
        for i, one in enumerate((observation, *observation.each)):
            if one.failure is not None or (one.unconfirmed and one.violated):
                continue
            if i not in self._closest or closeness(one) < self._closest[i][0]:
                self._closest[i] = closeness(one), self._steps
            if one.violated and self._violated[i] < MOST_TRACES:
                self._violated[i] += 1
                self._lasting.add(self._steps)

    def _kept(self) -> set[int]:
        return {*self._lasting, *self._assertions.values(), *(step for _, step in self._closest.values())}


def history(run: RunFolder, digests: bool = True) -> Iterator[Observation]:
    """The journal as `Search.run` takes it, read lazily."""
    for record in run.records():
        scores = {name: _number(score) for name, score in record["scores"].items()}
        stimulus = Stimulus.from_json(record["stimulus"])
        proposal = Proposal(stimulus, record["origin"], scores, tuple(record.get("point", ())))
        arrays = read_arrays(run.path, record) if digests else {}
        each = [_observation(proposal, one, arrays.get(i)) for i, one in enumerate(record.get("each", ()), 1)]
        yield _observation(proposal, record, arrays.get(0), seconds=record["seconds"], each=tuple(each))


def stored_trace(run: RunFolder, index: int) -> Trace | None:
    """That of a simulation, counted from 0, if it was kept."""
    return load_trace(run, _trace_file(index + 1))


def store_traces(run: RunFolder, simulations: Iterable[Simulation]) -> None:
    for simulation in simulations:
        if not (run.path / _trace_file(simulation.index + 1)).exists():
            save_trace(run, _trace_file(simulation.index + 1), simulation.trace)


def save_trace(run: RunFolder, name: str, trace: Trace) -> None:
    run.write(name, _packed(trace))


def load_trace(run: RunFolder, name: str) -> Trace | None:
    if not (run.path / name).exists():
        return None
    try:
        return _unpacked((run.path / name).read_bytes())
    except (EOFError, KeyError, ValueError, BadZipFile, zlib.error):  # as after a power cut
        raise FalsumError(f"{run.path / name} is damaged. Delete it to go on without that trace.") from None


def _unpacked(content: bytes) -> Trace:
    with np.load(BytesIO(content), allow_pickle=False) as stored:
        names = stored["names"].tolist()
        signals = {signal: from_storable(stored[f"arr_{i}"]) for i, signal in enumerate(names)}
        units = dict(zip([*names, "time"], stored["units"].tolist(), strict=True))
        ending = {key: stored[key].item() for key in ("stopped", "assertion", "loop") if key in stored}
        if "between" in stored:
            held = dict.fromkeys(stored["held"].tolist(), "hold")
            ending |= {"between": stored["between"].item(), "interpolation": held}
        return Trace(stored["time"], signals, units, **ending)


def _packed(trace: Trace) -> bytes:
    buffer, units = BytesIO(), [trace.units.get(name, "") for name in (*trace, "time")]
    ending: dict[str, Any] = {
        key: conceal(text) for key in ("stopped", "assertion") if (text := getattr(trace, key))
    }
    held = np.array([name for name, way in trace.interpolation.items() if way == "hold"], str)
    reading: dict[str, Any] = {"between": trace.between, "held": held} if trace.between else {}
    ending |= {} if trace.loop is None else {"loop": trace.loop}
    signals = map(storable, trace.values())
    np.savez(buffer, *signals, time=trace.time, names=list(trace), units=units, **ending, **reading)
    return buffer.getvalue()


def _trace_file(step: int) -> str:
    return f"{TRACES}/{step}.npz"


def _outcome(observation: Observation) -> dict[str, Any]:
    outcome = {
        "robustness": observation.robustness,
        "violated": observation.violated,
        "parts": observation.parts,
    }
    if observation.antecedent_met is not None or observation.antecedent is not None:
        outcome["antecedent"] = {"robustness": observation.antecedent, "met": observation.antecedent_met}
    if observation.conditions:
        outcome["conditions"] = observation.conditions
    remarks = {name: getattr(observation, name) for name in _REMARKS}
    return outcome | ({name: said for name, said in remarks.items() if said != getattr(Observation, name)})


def _observation(proposal: Proposal, record: Mapping[str, Any], digest: Any, **more: Any) -> Observation:
    antecedent = record.get("antecedent")
    return Observation(
        proposal,
        _number(record["robustness"]),
        record["violated"],
        tuple(map(_number, record["parts"])),
        antecedent and _number(antecedent["robustness"]),
        antecedent and antecedent["met"],
        digest,
        conditions=tuple((met, _number(value)) for met, value in record.get("conditions", ())),
        **{name: record[name] for name in _REMARKS if name in record},
        **more,
    )


def _number(value: float | None) -> float:
    return math.nan if value is None else value
