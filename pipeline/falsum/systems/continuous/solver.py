"""scipy's solvers, one step at a time, kept from stepping over a pulse or giving up at a trial point."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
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
_MOST_STEPS = 100_000  # within one sample; a solver that needs more is stuck

Rates = Callable[[float, np.ndarray], np.ndarray]


@dataclass
class Step:
    """One accepted step. It is valid until the solver takes the next."""

    start: float
    end: float
    state: np.ndarray  # at the end
    _solver: Any

    @cached_property
    def state_at(self) -> Callable[[Any], np.ndarray]:
        return self._solver.dense_output()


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
        self._current_sample = self._steps_in_sample = 0

    def steps(
        self, rates: Rates, now: float, state: np.ndarray, end: float, first_step: float | None = None
    ) -> Iterator[Step]:
        """The steps from `now` to `end`, beyond which `rates` is never called."""
        longest, goal, tried = self._longest, end, now

        def watched(time: float, state: np.ndarray) -> np.ndarray:
            nonlocal tried
            tried = time
            return rates(time, state)

        while now < end:
            try:
                for step in self._attempt(watched, now, state, goal, first_step, longest):
                    if longest > self._sample and self._skips_pulse(watched, step):
                        longest = self._sample
                        break
                    now, state, first_step = step.end, step.state, None
                    yield step
                goal = end
            except Exception as error:
                if not self._may_retry(error) or tried - now < MOMENT * self._sample:
                    raise
                goal = (now + min(tried, goal)) / 2

    def _attempt(
        self, rates: Rates, now: float, state: np.ndarray, end: float, first: float | None, longest: float
    ) -> Iterator[Step]:
        first = first and min(first, end - now)
        solver = self._method(
            rates, now, state, end, first_step=first, max_step=longest, rtol=self._rtol, atol=self._atol
        )
        while solver.status == "running":
            complaint = solver.step()
            if solver.status == "failed" or not np.isfinite(solver.y).all():
                raise _failure(now, complaint or "a state is not finite")
            self._count_step(now)
            if solver.t > now:
                yield Step(now, solver.t, solver.y, solver)
            now = solver.t

    def _count_step(self, now: float) -> None:
        sample = int(now // self._sample)
        self._steps_in_sample = self._steps_in_sample + 1 if sample == self._current_sample else 0
        self._current_sample = sample
        if self._steps_in_sample > _MOST_STEPS:
            raise _failure(now, f"it took {_MOST_STEPS:,} steps within one sample")

    def _skips_pulse(self, rates: Rates, step: Step) -> bool:
        """Whether the solution's slope departs from `rates` within a long step, probed once a sample.

        One call of `rates` a sample costs far less than one step a sample.
        """
        if step.end - step.start <= self._sample:
            return False
        times = np.arange(step.start + _PROBE_PHASE * self._sample, step.end, self._sample)
        span = 1e-3 * self._sample  # of a central difference
        states, later, earlier = np.split(step.state_at(np.r_[times, times + span, times - span]).T, 3)
        slopes = (later - earlier) / (2 * span)
        drift = np.abs(np.array(list(map(rates, times.tolist(), states))) - slopes) * self._sample
        return not (drift <= _DRIFT * (self._atol + self._rtol * np.abs(states).max(0))).all()


def _failure(time: float, cause: str) -> SimulationError:
    return SimulationError(f"The solver failed at time {time:g}: {cause.rstrip('.')}.")
