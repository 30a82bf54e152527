"""scipy's solvers, one step at a time, kept from stepping over a pulse or giving up at a trial point."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate

from falsum.errors import SimulationError
from falsum.systems.continuous.tolerance import Tolerance

METHODS = ("RK45", "RK23", "DOP853", "Radau", "BDF", "LSODA")
MOMENT = 1e-6  # in samples: too short to matter, but well above rounding and an FMU's hysteresis
_TIGHTER = 100  # the tolerances of each level of refinement, beside the one before
_TIGHTEST = 1e-13  # a relative tolerance that doubles can still meet
_DRIFT = 100  # tolerances a sample, by which the solver's own interpolation may stray
_PROBE_PHASE = 0.382  # in samples: off the round times at which pulses begin and end
_FITTED_EVERY = 0.01  # in samples: before that, a state that was at rest says little of its size
_MOST_PULSES = 10  # between two switches; beyond that, short steps cost less than starting again
_MOST_STEPS = 100_000  # within one sample; a solver that needs more is stuck

Rates = Callable[[float, np.ndarray], np.ndarray]


class _StuckError(SimulationError):
    """The solver cannot go on within its tolerance."""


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
        tighter = _TIGHTER**refinement
        self._tolerance = Tolerance.of(max(rtol / tighter, _TIGHTEST), atol / tighter)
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
                    if self._retuned(step):
                        break
                    now, state, first_step = step.end, step.state, None
                    yield step
            except Exception as error:
                if isinstance(error, _StuckError) and self._tolerance.lowered:
                    self._tolerance, self._steps = self._tolerance.as_given(), PerSample(self._sample)
                    continue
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
        rtol, atol = self._tolerance.relative, self._tolerance.absolute
        solver = self._method(
            rates, now, state, end, first_step=first, max_step=longest, rtol=rtol, atol=atol
        )
        while solver.status == "running":
            complaint = solver.step()
            if solver.status == "failed" or not math.isfinite(sum(solver.y.tolist())):
                raise _failure(now, complaint or "a state is not finite")
            if self._steps.count(now) > _MOST_STEPS:
                raise _failure(now, f"it took {_MOST_STEPS:,} steps within one sample")
            if solver.t > now:
                yield Step(now, solver.t, solver.y, solver)
            elif self._tolerance.lowered:
                raise _failure(now, "its step is below the resolution of time")
            now = solver.t

    def _retuned(self, step: Step) -> bool:
        """Fit the tolerance to the states. Says if the step must be taken again."""
        part = _FITTED_EVERY * self._sample
        if step.start // part == step.end // part:
            return False
        before, self._tolerance = self._tolerance, self._tolerance.fitted(step.state)
        return self._tolerance.absolute is not before.absolute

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
        agrees = (drift <= _DRIFT * self._tolerance.at(np.abs(states).max(0))).all(axis=1)
        return None if agrees.all() else float(times[agrees.argmin()])


def _failure(time: float, cause: str) -> _StuckError:
    return _StuckError(f"The solver failed at time {time:g}: {cause.rstrip('.')}.")
