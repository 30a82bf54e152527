"""Robustness and truth of formulas on traces."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from falsum.errors import FalsumError
from falsum.logic.continuous import ContinuousPlan
from falsum.logic.evaluation import Evaluation, judge, too_short
from falsum.logic.formula import Formula
from falsum.logic.grid import Grid
from falsum.logic.kernels import count_unequal, without_ties
from falsum.logic.parser import parse
from falsum.logic.plan import Plan
from falsum.logic.rates import settled_reading
from falsum.logic.signals import SignalReader
from falsum.logic.steps import Pass
from falsum.logic.timeline import Timeline, Timelines
from falsum.logic.trace import Trace, as_trace, check_between, time_stamps
from falsum.logic.verdict import Verdict

_CACHED_SAMPLES = 1_500_000
_CHUNK = 16_384  # values per step and pass over a batch, so that a pass stays in the processor's cache


class Bound(float):
    """A bound on the robustness, where the trace ends too early for the value. It prints with its reason."""

    reason = ""

    def __repr__(self) -> str:
        return f"{float(self)!r} ({self.reason})"


class Monitor:
    """Formulas compiled for one time grid, with their common subformulas shared.

    On the `prefix` of a longer run, unbounded operators do not end with the last sample. With `between` set
    to "hold" or "linear", time is continuous, and signals do that from each sample to the next.
    """

    def __init__(
        self,
        formulas: Sequence[Formula],
        time: ArrayLike | Grid,
        prefix: bool = False,
        between: str | None = None,
    ) -> None:
        self.formulas, self.between = tuple(formulas), check_between(between)
        self._grid = time if isinstance(time, Grid) else Grid(time, prefix)
        self._plan = (ContinuousPlan if between else Plan)(self.formulas, self._grid)
        self._roots = list(zip(self.formulas, self._plan.roots, strict=True))
        self._reader = SignalReader(self.formulas, self._grid)
        self.signals = self._reader.names

    def robustness(self, signals: Mapping[str, np.ndarray], clip: bool = True) -> np.ndarray:
        """From signals of shape (traces, samples), the values at the first sample: (formulas, traces).

        Windows are clipped to the trace, and the value is NaN where a NaN leaves its sign open. Without
        `clip`, the result is `Evaluation.upper`. A Boolean signal may be graded between 0 and 1.
        """
        batch, traces = self._reader.batch(signals)
        out = np.empty((len(self.formulas), traces))
        rows = 1 if self.between else max(1, _CHUNK // self._grid.size)
        for start in range(0, traces, rows):
            chunk = {name: values[start : start + rows] for name, values in batch.items()}
            above = Pass(chunk, min(rows, traces - start), math.inf, clip)
            values = self._first_values(above, signals)
            if clip and above.undefined:
                lower = self._first_values(Pass(chunk, above.traces, -math.inf, clip), signals)
                values = np.select([values < 0, lower > 0], [values, lower], np.nan)
            out[:, start : start + rows] = values
        return without_ties(out)

    def _first_values(self, current: Pass, signals: Mapping[str, ArrayLike]) -> np.ndarray:
        if isinstance(self._plan, ContinuousPlan):
            self._plan.run(current, self._linear(signals))
        else:
            self._plan.run(current)
        return np.array([current.values[root][:, 0] for root in self._plan.roots]).reshape(-1, current.traces)

    def evaluate(self, trace: Mapping[str, ArrayLike]) -> list[Evaluation]:
        """One evaluation a formula. A `Trace` is judged on its own stamps, and as a prefix if it stopped."""
        if isinstance(trace, Trace):
            prefix, between = self._grid.prefix or trace.stopped is not None, self.between or trace.between
            if trace.recorded:
                return [evaluate(formula, trace, prefix, between) for formula in self.formulas]
            if (prefix, between) != (self._grid.prefix, self.between) or not self._has_stamps(trace.time):
                return Monitor(self.formulas, trace.time, prefix, between).evaluate(trace)
        signals = self._reader.single(trace)
        if isinstance(self._plan, ContinuousPlan):
            below, above, _, _ = self._plan.bounds(signals, self._linear(trace))
        else:
            below, above = self._plan.bounds(signals)
        return [judge(formula, root, below, above, self._grid) for formula, root in self._roots]

    def _linear(self, signals: Mapping[str, ArrayLike]) -> set[str]:
        return self._reader.linear(signals, self.between, self.signals)

    def _has_stamps(self, time: np.ndarray) -> bool:
        own = self._grid.time
        return time is own or (time.shape == own.shape and not count_unequal(time, own))


def robustness(
    formula: str | Formula, time: ArrayLike, signals: Mapping[str, ArrayLike], between: str | None = None
) -> float:
    """The robustness of `formula` at the first sample: positive if it holds, negative if it is violated.

    `signals` maps names to arrays over the stamps in `time`. `between` is as for `evaluate`.

    Zero can be either; `evaluate` tells. If only a bound is known, the float has a `reason` that says so.
    It raises FalsumError if the verdict is open and the formula reads a NaN, needs a longer trace, or has no
    finite bound.
    """
    if not hasattr(signals, "keys"):  # a DataFrame is no Mapping
        raise FalsumError(f"The signals are a mapping from names to values, not {type(signals).__name__}.")
    monitor = _monitor(formula, time, between=between)
    (result,) = monitor.evaluate(signals)
    if not result.reason:
        return result.robustness
    if result.verdict is Verdict.UNKNOWN and (
        result.undefined or math.isinf(result.robustness) or too_short(monitor.formulas[0], monitor._grid)
    ):
        raise FalsumError(f"The robustness is not determined: {result.reason}.")
    bound = Bound(result.robustness)
    bound.reason = result.reason
    return bound


def evaluate(
    formula: str | Formula, trace: Trace, prefix: bool = False, between: str | None = None
) -> Evaluation:
    """The verdict and the robustness of a formula on a trace, which may be a lasso.

    On the `prefix` of an endless run, unbounded operators do not stop at the last sample. With `between`
    set to "hold" or "linear", here or on the trace, time is continuous.
    """
    unit = as_trace(trace).units.get("time")
    if trace.recorded or between:
        trace = as_judged(_parsed(formula, time_unit=unit), trace, prefix, between)
    if trace.loop is not None:
        return Timelines(parse(formula, time_unit=unit), trace).evaluation
    return _monitor(formula, trace.time, prefix or trace.stopped is not None, unit, trace.between).evaluate(
        trace
    )[0]


def timelines(formula: str | Formula, trace: Trace, between: str | None = None) -> dict[Formula, Timeline]:
    """Every subformula at every sample, parents first."""
    formula = parse(formula, time_unit=trace.units.get("time"))
    return Timelines(formula, as_judged(formula, trace, False, between), own_rows=True).of_subformulas()


def as_judged(formula: Formula, trace: Trace, prefix: bool = False, between: str | None = None) -> Trace:
    """The trace with `between` set and, if its signals have their own rates, with a value in every row."""
    trace = trace.replace(between=between) if between else trace
    return settled_reading(formula, trace, lambda reading: evaluate(formula, reading, prefix).verdict)


_parsed = lru_cache(maxsize=256)(parse)
_recent: dict[tuple, Monitor] = {}


def _monitor(
    formula: str | Formula,
    time: ArrayLike,
    prefix: bool = False,
    unit: str | None = None,
    between: str | None = None,
) -> Monitor:
    """A recent monitor, if one has this formula and these very stamps."""
    if not isinstance(formula, (str, Formula)):
        formula = parse(formula)  # raises, with the reason
    stamps = time_stamps(time)
    key = (formula, prefix, unit, check_between(between), stamps.shape, stamps.size and stamps.item(-1))
    monitor = _recent.get(key)
    if monitor is None or not monitor._has_stamps(stamps):
        if len(_recent) * stamps.size > _CACHED_SAMPLES or len(_recent) > 64:
            _recent.clear()
        grid = Grid(stamps.copy(), prefix)  # the caller may go on to change its array
        monitor = _recent[key] = Monitor([_parsed(formula, time_unit=unit)], grid, between=between)
    return monitor
