"""A simulator's outputs as a trace, with the other ways to read them where the model leaves a fact open.

Nothing here picks a reading to decide a verdict. A violation counts only if every reading has it.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from falsum.errors import FalsumError, SimulationError, unknown_name
from falsum.logic.trace import Trace
from falsum.logic.units import SECONDS
from falsum.systems.outputs import CLOCKS, check_stamps
from falsum.systems.stamps import Signals, Stamps

_OVERRUN = 1.5  # stamps that end this many horizons late may count in another unit
_UNIT_RATIOS = (24, 60, 1e3, 3600, 86400, 1e6, 1e9)  # stamps that end so many times too soon may too
_MOST_COMBINED = 6  # signals whose readings are tried in every combination
_NONE: Signals = MappingProxyType({})


class Reading(NamedTuple):
    trace: Trace
    question: str | None  # to ask if its verdict differs; None if it can only veto a violation


class SimulatedTrace(Trace):
    if_held: Signals = _NONE  # the outputs that would differ if they stepped between their rows
    if_ramped: Signals = _NONE  # the inputs that would differ if they ramped between the model's samples
    on_other_stamps: tuple[Reading, ...] = ()


def other_readings(trace: Trace, names: Collection[str]) -> Iterator[Reading]:
    """Those in which one of these signals differs."""
    if not isinstance(trace, SimulatedTrace):
        return
    yield from (other for other in trace.on_other_stamps if set(names) <= {"time", *other.trace})
    for held in _subsets([name for name in trace.if_held if name in names]):
        question = (
            f"Does '{held[0]}' step or ramp between its time stamps? List the outputs that step in the "
            f"model's 'held', as in held={list(held)}, or give held=[] to interpolate them all."
        )
        yield Reading(_with(trace, {name: trace.if_held[name] for name in held}), question)
    for ramped in _subsets([name for name in trace.if_ramped if name in names]):
        yield Reading(_with(trace, {name: trace.if_ramped[name] for name in ramped}), None)


def _subsets(names: list[str]) -> Iterator[tuple[str, ...]]:
    """All but the empty one; or, of many names, each alone and all together."""
    sizes = range(1, len(names) + 1) if len(names) <= _MOST_COMBINED else (1, len(names))
    return (subset for size in sizes for subset in combinations(names, size))


@dataclass(frozen=True)
class OutputReader:
    """What a model declares about its outputs."""

    samples: np.ndarray
    units: Mapping[str, str]  # of `time`, and of every declared signal
    declared: Collection[str]
    held: Collection[str] | None
    stamp_unit: str | None
    between: str | None = None

    def read(self, given: Signals, outputs: Signals, stopped: str | None = None) -> SimulatedTrace:
        """`given` holds the inputs and parameters over the samples. `stopped` is why the run ended."""
        clock = self._clock(outputs, stopped)
        if clock is not None:
            return self._read_stamped(given, outputs, clock, stopped)
        if stopped is not None:  # the rows are the first samples
            rows = min((len(signal) for signal in outputs.values() if signal.ndim), default=0)
            return self._read_stamped(given, {**outputs, "time": self.samples[:rows]}, "time", stopped)
        _check_shapes(outputs, self.samples, "in t. If it stops early, return its stamps as 'time'")
        trace = SimulatedTrace(self.samples, {**given, **outputs}, self.units)
        if "t" in outputs and "t" not in self.declared and self._could_be_stamps(outputs["t"]):
            question = "Is the output 't' the time? If so call it 'time'; if not, declare it in 'outputs'."
            trace.on_other_stamps = (Reading(self._read_stamped(given, outputs, "t", None), question),)
        return trace

    def _clock(self, outputs: Signals, stopped: str | None) -> str | None:
        """`t` may be a temperature, so it is taken for time only where it cannot be a signal."""
        names = [name for name in CLOCKS if name in outputs]
        if (t := outputs.get("t")) is not None and t.shape != self.samples.shape:
            # A run that stopped has fewer rows of every signal.
            names += ["t"] if stopped is None or t.size > self.samples.size or _rises_from_zero(t) else []
        return next((name for name in names if name not in self.declared), None)

    def _could_be_stamps(self, t: np.ndarray) -> bool:
        return _rises_from_zero(t) and not np.allclose(t, self.samples)

    def _read_stamped(
        self, given: Signals, outputs: Signals, clock: str, stopped: str | None
    ) -> SimulatedTrace:
        own, outputs = outputs[clock], {name: signal for name, signal in outputs.items() if name != clock}
        check_stamps(own, f"Output '{clock}'")
        _check_shapes(outputs, own, "that were returned")
        if not own.size:
            raise SimulationError(stopped or "The outputs have no rows.")
        for name in set(self.held or ()) - outputs.keys():
            raise unknown_name("output in 'held':", name, outputs)
        if self.stamp_unit not in (None, self.units["time"]):
            own = own * SECONDS[self.stamp_unit] / SECONDS[self.units["time"]]
        if stopped is None and np.array_equal(own, self.samples):
            return SimulatedTrace(self.samples, {**given, **outputs}, self.units)
        if stopped is not None and np.array_equal(own, self.samples[: own.size]):
            begun = {name: signal[: own.size] for name, signal in given.items()}
            return SimulatedTrace(self.samples[: own.size], begun | outputs, self.units, stopped=stopped)
        stamps = Stamps(own, self.samples)
        trace = self._merged(stamps, given, outputs, stopped)
        trace.on_other_stamps = tuple(self._in_another_unit(own, given, outputs, stopped))
        if self.held is None and self.between is None:
            trace.if_held = _differing(trace, stamps.outputs(outputs, held=outputs))
        real = {name: one for name, one in given.items() if one.dtype.kind == "f" and name not in outputs}
        trace.if_ramped = _differing(trace, stamps.inputs(real, ramped=real))
        return trace

    def _merged(
        self, stamps: Stamps, given: Signals, outputs: Signals, stopped: str | None
    ) -> SimulatedTrace:
        held = outputs if self.held is None and self.between == "hold" else self.held or ()
        signals = stamps.inputs(given) | stamps.outputs(outputs, held)
        if stopped is None and not stamps.complete:
            stopped = f"The outputs end at time {stamps.time[-1]:g}."
        time = stamps.with_repeats() if self.between else stamps.time
        time = self.samples if np.array_equal(time, self.samples) else time
        return SimulatedTrace(time, signals, self.units, stopped=stopped)

    def _in_another_unit(
        self, own: np.ndarray, given: Signals, outputs: Signals, stopped: str | None
    ) -> Iterator[Reading]:
        horizon, unit = self.samples[-1], self.units["time"]
        if self.stamp_unit is not None or own[-1] <= 0:
            return
        ratio = horizon / own[-1]
        too_soon = stopped is None and any(math.isclose(ratio, one, rel_tol=1e-4) for one in _UNIT_RATIOS)
        if too_soon or own[-1] > _OVERRUN * horizon:
            question = (
                f"The outputs' time runs to {own[-1]:g}, but the model's to {horizon:g} {unit}. "
                f"Is it in another unit? Say which, as in stamp_unit='{unit}' for the model, or convert it."
            )
            yield Reading(self._merged(Stamps(own * ratio, self.samples), given, outputs, stopped), question)


def _rises_from_zero(t: np.ndarray) -> bool:
    return t.dtype.kind in "fiu" and t.ndim == 1 and t.size > 1 and t[0] == 0 < t[-1] and all(np.diff(t) >= 0)


def _check_shapes(outputs: Signals, time: np.ndarray, which: str) -> None:
    for name, signal in outputs.items():
        if signal.shape != time.shape:
            raise FalsumError(
                f"Output '{name}' has shape {signal.shape}, but needs a value for each of the {time.size} "
                f"time stamps {which}."
            )


def _differing(trace: Trace, signals: Signals) -> dict[str, np.ndarray]:
    return {
        name: values
        for name, values in signals.items()
        if values.dtype.kind in "fiu" and not np.array_equal(values, trace[name], equal_nan=True)
    }


def _with(trace: Trace, changes: Signals) -> Trace:
    return trace.replace(signals=trace.signals | dict(changes))
