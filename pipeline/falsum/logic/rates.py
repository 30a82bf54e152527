"""Signals that come at their own rates, as one trace."""

from collections.abc import Callable, Collection, Mapping
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from falsum.errors import FalsumError
from falsum.logic.formula import UNBOUNDED, Always, And, Formula, Roles, signal_names
from falsum.logic.grid import Grid
from falsum.logic.structure import split
from falsum.logic.trace import Trace, as_array, is_linear
from falsum.logic.verdict import Verdict


def merged(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    units: Mapping[str, str] | None = None,
    interpolation: Mapping[str, str] | None = None,
) -> Trace:
    """One trace over all the stamps of each signal's (time, values). Before its first, a signal is NaN."""
    if not series:
        raise FalsumError("There are no signals to merge.")
    clocks, own = {}, {}
    for name, (time, values) in series.items():
        try:
            clocks[name], own[name] = Grid(time).time, as_array(values)
        except FalsumError as error:
            raise FalsumError(f"Signal '{name}': {error}") from None
        Trace(clocks[name], {name: own[name]})  # checks that they are equally long
    first, *others = clocks.values()
    if all(time is first or np.array_equal(time, first) for time in others):
        return Trace(first, own, units, interpolation=interpolation)

    # A stamp gets as many rows as the signal that repeats it most often.
    stamps = _distinct(np.concatenate([first, *others]))
    counts = {name: np.diff(time.searchsorted(stamps), append=time.size) for name, time in clocks.items()}
    repeats = reduce(np.maximum, counts.values())
    time = stamps.repeat(repeats)
    nth = np.arange(time.size) - (repeats.cumsum() - repeats).repeat(repeats)  # among the rows of its stamp
    recorded = {name: nth < count.repeat(repeats) for name, count in counts.items()}
    signals = {name: _held(own[name], marks) for name, marks in recorded.items()}
    stated = {name: "hold" for name, values in own.items() if values.dtype.kind not in "fiu"}
    return Trace(time, signals, units, interpolation={**(interpolation or {}), **stated}, recorded=recorded)


def _distinct(stamps: np.ndarray) -> np.ndarray:
    """Of those that differ only by rounding, as 3 * 0.1 and 0.3 do, the earliest stands for all."""
    stamps = np.unique(stamps)
    step = (stamps[-1] - stamps[0]) / stamps.size
    rounding = 4 * np.spacing(max(-stamps[0], stamps[-1]))
    return stamps[np.diff(stamps, prepend=-np.inf) > min(rounding, step / 100)]


def _held(values: np.ndarray, marks: np.ndarray) -> np.ndarray:
    held = values[marks.cumsum() - 1]
    if start := marks.argmax():
        held = held.astype(float if held.dtype.kind in "fiub" else object)
        held[:start] = np.nan
    return held


def settled_reading(formula: Formula, trace: Trace, verdict_on: Callable[[Trace], Verdict]) -> Trace:
    """The signals that a formula reads, at the rows where any was recorded, with values in all of those.

    Where nothing says what a signal does between its samples, holding and ramping must give one verdict.
    """
    names = [name for name in signal_names(formula) if name in trace]
    if not trace.recorded or {*signal_names(formula)} - {*names, "time"}:  # the monitor names what is missing
        return trace.replace(recorded=None) if trace.recorded else trace
    everywhere = np.ones(trace.time.size, bool)
    marks = [trace.recorded.get(name, everywhere) for name in names] or [everywhere]
    trace = trace.replace(signals={name: trace[name] for name in names}).rows(reduce(np.logical_or, marks))
    gapped = [name for name in names if name in trace.recorded and not trace.recorded[name].all()]
    conditions = Roles([formula]).booleans

    def ramping(between: str) -> list[str]:
        ways = {name: trace.interpolation.get(name, between) for name in gapped if name not in conditions}
        return [name for name, way in ways.items() if is_linear(trace[name], way)]

    def reading(between: str) -> Trace:
        return _where_known(formula, _filled(trace, ramping(between)), trace.recorded, verdict_on)

    if not gapped:
        return trace.replace(recorded=None)
    if trace.between or ramping("hold") == ramping("linear"):
        return reading(trace.between or "hold")
    held, ramped = reading("hold"), reading("linear")
    if (one := verdict_on(held)) != (other := verdict_on(ramped)):
        unsettled = next(name for name in ramping("linear") if name not in ramping("hold"))
        raise FalsumError(
            f"'{unsettled}' is not sampled when the other signals are. The verdict is '{one}' if it keeps "
            f"its value between samples, and '{other}' if it ramps. Say which, with --between hold or "
            "--between linear (in Python, between=...)."
        )
    return held


def _filled(trace: Trace, ramps: Collection[str]) -> Trace:
    """A ramp needs both its ends, so these signals are NaN after their last sample."""
    signals = dict(trace.signals)
    for name in ramps:
        known = trace.recorded[name]
        values = signals[name] = trace[name].astype(float)
        values[~known] = np.interp(trace.time[~known], trace.time[known], values[known], np.nan, np.nan)
    return trace.replace(signals=signals, recorded=None)


def _where_known(
    formula: Formula, trace: Trace, recorded: Mapping[str, np.ndarray], verdict_on: Callable[[Trace], Verdict]
) -> Trace:
    """An invariant that nothing breaks holds if it does from when all signals have begun until one ends.

    Other formulas count from the first sample, which must not move.
    """
    whole = split(formula)
    conjuncts = whole.operands if isinstance(whole, And) else (whole,)
    if not all(isinstance(one, Always) and one.window == UNBOUNDED for one in conjuncts):
        return trace
    marks = {name: recorded[name] for name in trace if name in recorded}
    start = max(int(known.argmax()) for known in marks.values())
    ended = [known for name, known in marks.items() if trace[name][-1] != trace[name][-1]]
    stop = trace.time.size - max((int(known[::-1].argmax()) for known in ended), default=0)
    if not 0 < stop - start < trace.time.size or verdict_on(trace) is not Verdict.UNKNOWN:
        return trace
    shared = trace.rows(slice(start, stop))
    return shared if verdict_on(shared) is Verdict.HOLDS else trace
