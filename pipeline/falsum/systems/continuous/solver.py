"""scipy's solvers, one step at a time, kept from stepping over a pulse or giving up at a trial point."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate

from falsum.errors import SimulationError

METHODS = ("RK45", "RK23", "DOP853", "Radau", "BDF", "LSODA")
MOMENT = 1e-6  # in samples: too short to matter, but well above rounding and an FMU's hysteresis
_TIGHTER = 100  # the tolerances of each level of refinement, beside the one before
_TIGHTEST = 1e-13  # a relative tolerance that doubles can still meet
_DRIFT = 100  # tolerances a sample, by which the solver's own interpolation may stray
_PROBE_PHASE = 0.382  # in samples: off the round times at which pulses begin and end
_MOST_PULSES = 10  # between two switches; beyond that, short steps cost less than starting again
_MOST_STEPS = 100_000  # within one sample; a solver that needs more is stuck

Rates = Callable[[float, np.ndarray], np.ndarray]


class _UndefinedError(SimulationError):
    """A derivative is NaN."""


@dataclass
class Step:
    """One accepted step. It is valid until the solver takes the next."""

    start: float
    end: float
    state: np.ndarray  # at the end
    _solver: Any
    _interpolant: Any = None

    def state_at(self, time: Any) -> np.ndarray:
        """For several times, a column each."""
        self._interpolant = self._interpolant or self._solver.dense_output()
        return self._interpolant(time)


class PerSample:
    """Counts from zero again in each sample."""

    def __init__(self, sample: float) -> None:
        self._sample, self._index, self._count = sample, 0.0, 0

    def count(self, time: float) -> int:
        index = time // self._sample
        self._count = self._count + 1 if index == self._index else 1
        self._index = index
        return self._count


class Solver:
    """`sample` is the time between samples. With `short_steps`, no step is longer than that.

    Where `rates` raises an error that `may_retry` accepts, the solver approaches that time with shorter
    steps, since it may only have tried a state that the solution never reaches.
    """

    def __init__(
        self,
        method: str,
        rtol: float,
        atol: float | np.ndarray,
        sample: float,
        refinement: int,
        short_steps: bool,
        may_retry: Callable[[Exception], bool],
    ) -> None:
        self._method, self._sample, self._may_retry = getattr(integrate, method), sample, may_retry
        self._rtol = max(rtol / _TIGHTER**refinement, _TIGHTEST)
        self._atol = atol / _TIGHTER**refinement
        self._longest = sample / 2**refinement if short_steps or refinement else math.inf
        self._steps = PerSample(sample)

    def steps(
        self, rates: Rates, now: float, state: np.ndarray, end: float, first_step: float | None = None
    ) -> Iterator[Step]:
        """The steps from `now` to `end`, beyond which `rates` is never called."""
        longest, goal, tried, pulses = self._longest, end, now, 0

        def watched(time: float, state: np.ndarray) -> np.ndarray:
            nonlocal tried
            tried = time
            values = rates(time, state)
            if math.isnan(sum(values.tolist())):  # scipy would shorten its step for ever, or accept it
                raise _UndefinedError(f"A derivative is NaN at time {time:g}.")
            return values

        while now < end:
            try:
                pulse = None
                for step in self._attempt(watched, now, state, goal, first_step, longest):
                    if longest > self._sample and (pulse := self._skipped_pulse(rates, step)):
                        break
                    now, state, first_step = step.end, step.state, None
                    yield step
            except Exception as error:
                retry = isinstance(error, _UndefinedError) or self._may_retry(error)
                if not retry or min(tried, goal) - now < MOMENT * self._sample:
                    raise
                goal = (now + min(tried, goal)) / 2
                continue
            goal = pulse or end  # a step that must end within the pulse cannot miss it
            pulses += pulse is not None
            if pulses > _MOST_PULSES:
                longest = self._sample

    def _attempt(
        self, rates: Rates, now: float, state: np.ndarray, end: float, first: float | None, longest: float
    ) -> Iterator[Step]:
        first = first and min(first, end - now)
        solver = self._method(
            rates, now, state, end, first_step=first, max_step=longest, rtol=self._rtol, atol=self._atol
        )
        while solver.status == "running":
            complaint = solver.step()
            if solver.status == "failed" or not math.isfinite(sum(solver.y.tolist())):
                raise _failure(now, complaint or "a state is not finite")
            if self._steps.count(now) > _MOST_STEPS:
                raise _failure(now, f"it took {_MOST_STEPS:,} steps within one sample")
            if solver.t > now:
                yield Step(now, solver.t, solver.y, solver)
            now = solver.t

    def _skipped_pulse(self, rates: Rates, step: Step) -> float | None:
        """The first time in a long step at which the solution's slope departs from `rates`.

        It probes once a sample, since a call of `rates` costs far less than a step.
        """
        if step.end - step.start <= self._sample:
            return None
        times = np.arange(step.start + _PROBE_PHASE * self._sample, step.end, self._sample)
        span = 1e-3 * self._sample  # of a central difference
        around = step.state_at(np.concatenate([times, times + span, times - span]))
        states, later, earlier = around.T.reshape(3, times.size, -1)
        slopes = (later - earlier) / (2 * span)
        drift = np.abs(np.array(list(map(rates, times.tolist(), states))) - slopes) * self._sample
        agrees = (drift <= _DRIFT * (self._atol + self._rtol * np.abs(states).max(0))).all(axis=1)
        return None if agrees.all() else float(times[agrees.argmin()])


def _failure(time: float, cause: str) -> SimulationError:
    return SimulationError(f"The solver failed at time {time:g}: {cause.rstrip('.')}.")
