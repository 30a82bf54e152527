"""Signals that come at their own rates, as one trace."""

from collections.abc import Collection, Mapping
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from falsum.errors import FalsumError
from falsum.logic.grid import Grid
from falsum.logic.trace import Trace, as_array


def merged(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    units: Mapping[str, str] | None = None,
    interpolation: Mapping[str, str] | None = None,
) -> Trace:
    """One trace over all the stamps of each signal's (time, values). Before its first, a signal is NaN."""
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
    stamps = np.unique(np.concatenate([first, *others]))
    places = {name: stamps.searchsorted(time) for name, time in clocks.items()}
    repeats = reduce(np.maximum, (np.bincount(place, minlength=stamps.size) for place in places.values()))
    time, first_rows = stamps.repeat(repeats), repeats.cumsum() - repeats
    signals, recorded = {}, {}
    for name, place in places.items():
        marks = recorded[name] = np.zeros(time.size, bool)
        marks[first_rows[place] + np.arange(place.size) - place.searchsorted(place)] = True
        signals[name] = _held(own[name], marks)
    stated = {name: "hold" for name, values in own.items() if values.dtype.kind not in "fiu"}
    return Trace(time, signals, units, interpolation={**(interpolation or {}), **stated}, recorded=recorded)


def _held(values: np.ndarray, marks: np.ndarray) -> np.ndarray:
    held = values[marks.cumsum() - 1]
    if start := marks.argmax():
        held = held.astype(float if held.dtype.kind in "fiub" else object)
        held[:start] = np.nan
    return held


def filled(trace: Trace, names: Collection[str], ramps: Collection[str]) -> Trace:
    """The rows at which any of `names` was recorded, with those in `ramps` interpolated in the others.

    A ramp needs both its ends, so these signals are NaN after their last sample.
    """
    everywhere = np.ones(trace.time.size, bool)
    marks = [trace.recorded.get(name, everywhere) for name in names]
    own = trace.replace(signals={name: trace[name] for name in names})
    own = own.rows(reduce(np.logical_or, marks or [everywhere]))
    for name in own.recorded.keys() & ramps:
        known = own.recorded[name]
        values = own.signals[name] = own[name].astype(float)
        values[~known] = np.interp(own.time[~known], own.time[known], values[known], np.nan, np.nan)
    return own.replace(recorded=None)
