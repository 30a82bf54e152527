"""Robustness and truth of formulas on traces."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from falsum.errors import FalsumError
from falsum.logic.evaluation import Evaluation, judge, too_short
from falsum.logic.formula import Formula
from falsum.logic.grid import Grid
from falsum.logic.kernels import count_unequal
from falsum.logic.parser import parse
from falsum.logic.plan import Plan, Run
from falsum.logic.signals import SignalReader
from falsum.logic.timeline import Course, Timeline, without_ties
from falsum.logic.trace import Trace, as_trace, time_stamps
from falsum.logic.verdict import Verdict

_CACHED_SAMPLES = 1_500_000
_CHUNK = 16_384  # values per step and pass over a batch, so that a pass stays in the processor's cache


class Bound(float):
    """A bound on the robustness, where the trace ends too early for the value. It prints with its reason."""

    reason = ""

    def __repr__(self) -> str:
        return f"{float(self)!r} ({self.reason})"


class Monitor:
    """Formulas compiled for one time grid, with their common subformulas shared."""

    def __init__(self, formulas: Sequence[Formula], time: ArrayLike | Grid) -> None:
        self.formulas = tuple(formulas)
        self._grid = time if isinstance(time, Grid) else Grid(time)
        self._plan = Plan(self.formulas, self._grid)
        self._roots = list(zip(self.formulas, self._plan.roots, strict=True))
        self._reader = SignalReader(self.formulas, self._grid)
        self.signals = self._reader.names

    def robustness(self, signals: Mapping[str, np.ndarray], clip: bool = True) -> np.ndarray:
        """From signals of shape (traces, samples), the values at the first sample: (formulas, traces).

        Windows are clipped to the trace; without `clip`, the result is `Evaluation.upper`. A Boolean signal
        may be graded between 0 and 1. A trace with NaN in a signal gives NaN.
        """
        batch, traces = self._reader.batch(signals)
        out = np.empty((len(self.formulas), traces))
        rows = max(1, _CHUNK // self._grid.size)
        for start in range(0, traces, rows):
            chunk = {name: values[start : start + rows] for name, values in batch.items()}
            run = self._plan.run(Run(chunk, min(rows, traces - start), math.inf, clip))
            for index, (formula, root) in enumerate(self._roots):
                out[index, start : start + rows] = run.values[root][:, 0]
                if run.met_nan:
                    for gaps in self._reader.gaps(formula, chunk).values():
                        out[index, start : start + rows][gaps.any(axis=1)] = np.nan
        return without_ties(out)

    def evaluate(self, trace: Mapping[str, ArrayLike]) -> list[Evaluation]:
        """One evaluation a formula, for a trace on this monitor's grid."""
        signals = self._reader.single(trace)
        below, above = self._plan.bounds(signals)
        return [
            judge(formula, below.values[root].item(0), above.values[root].item(0), above, self._reader)
            for formula, root in self._roots
        ]


def robustness(formula: str | Formula, time: ArrayLike, signals: Mapping[str, ArrayLike]) -> float:
    """The robustness at the first sample: positive if the formula holds, negative if it is violated.

    Zero can be either; `evaluate` tells. Raises FalsumError if a signal is NaN, or if the trace is shorter
    than the formula's horizon and leaves the verdict open. Returns a `Bound` if only a bound is known.
    """
    monitor = _monitor(formula, time)
    (result,) = monitor.evaluate(signals)
    if not result.reason:
        return result.robustness
    if result.verdict is Verdict.UNKNOWN and (
        math.isnan(result.robustness) or too_short(monitor.formulas[0], monitor._grid)
    ):
        raise FalsumError(f"The robustness is not determined: {result.reason}.")
    bound = Bound(result.robustness)
    bound.reason = result.reason
    return bound


def evaluate(formula: str | Formula, trace: Trace, prefix: bool = False) -> Evaluation:
    """The verdict and the robustness of a formula on a trace, which may be a lasso.

    On the `prefix` of an endless run, unbounded operators do not stop at the last sample.
    """
    unit = as_trace(trace).units.get("time")
    if trace.loop is not None:
        return Course(parse(formula, time_unit=unit), trace).evaluation
    return _monitor(formula, trace.time, prefix or trace.stopped is not None, unit).evaluate(trace)[0]


def timelines(formula: str | Formula, trace: Trace) -> dict[Formula, Timeline]:
    """Every subformula at every sample, parents first."""
    return Course(parse(formula, time_unit=trace.units.get("time")), trace).timelines()


_parsed = lru_cache(maxsize=256)(parse)
_recent: dict[tuple, Monitor] = {}


def _monitor(
    formula: str | Formula, time: ArrayLike, prefix: bool = False, unit: str | None = None
) -> Monitor:
    """A recent monitor, if one has this formula and these very stamps."""
    if not isinstance(formula, (str, Formula)):
        formula = parse(formula)  # raises, with the reason
    stamps = time_stamps(time)
    key = (formula, prefix, unit, stamps.shape, stamps.size and stamps.item(-1))
    monitor = _recent.get(key)
    if monitor is None or count_unequal(stamps, monitor._grid.time):
        if len(_recent) * stamps.size > _CACHED_SAMPLES or len(_recent) > 64:
            _recent.clear()
        grid = Grid(stamps.copy(), prefix)  # the caller may go on to change its array
        monitor = _recent[key] = Monitor([_parsed(formula, time_unit=unit)], grid)
    return monitor
