"""One simulation of continuous dynamics: where its events lie, and at which times it is recorded."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, insort
from collections.abc import Iterator
from typing import Any

import numpy as np

from falsum.systems.continuous.solver import MOMENT, Solver, Step

_SAME_TIME = 1e-9  # in samples: times this close differ only by rounding
_EVENT_PRECISION = 1e-10  # in samples


class Integration(ABC):
    """Records at each sample, and a moment before and after each event, so that no peak is lost.

    On the event's surface itself, rounding would decide on which side a signal lies.
    """

    STATE: tuple[str, ...] = ("solver", "now", "state", "first_step", "next_time_event")
    next_time_event = math.inf

    def __init__(self, solver: Solver, samples: np.ndarray, state: np.ndarray) -> None:
        self.solver, self.state = solver, state
        self.now, self.sample = float(samples[0]), float(samples[1] - samples[0])
        self.moment = MOMENT * self.sample
        self.slack = _SAME_TIME * self.sample + 4 * math.ulp(samples[-1])
        self.stamps: list[float] = []
        self.rows: list[list[Any]] = []
        self.first_step: float | None = None
        self.samples: list[float] = samples.tolist()
        self._planned = self.samples.copy()
        self._stretch: Iterator[None] | None = None  # the integration under way, if it has paused
        self._done = 0  # how many of the planned times are recorded

    @abstractmethod
    def rates(self, time: float, state: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def crossed(self, time: float, state: np.ndarray) -> bool:
        """Whether an event lies between `now` and there."""

    @abstractmethod
    def record(self, times: list[float], states: np.ndarray) -> None:
        """Add rows and their `stamps`. `states` has a column for each time."""

    @abstractmethod
    def finish_step(self, step: Step, crossing: tuple[float, float] | None) -> bool:
        """Move to the step's end, or to its `crossing`, and handle any event. Says if there was one."""

    def advance(self, pause: float, end: float) -> None:
        """Pausing leaves the solver as it is, and so changes no result."""
        self._stretch = self._stretch or self._integrate(end)
        while pause == end or self.now < pause:
            if next(self._stretch, StopIteration):
                self._stretch = None
                return

    def finish(self) -> None:
        self.record_due()

    def resume_at(self, sample: int) -> None:
        self._done = sample

    def _integrate(self, end: float) -> Iterator[None]:
        """Step by step to the sample at `end`, which is left unrecorded, since an input may switch there."""
        while self.now < end - self.slack:
            self.record_due()
            stop = self.next_time_event if self.next_time_event <= end + self.slack else end
            first_step, self.first_step = self.first_step, None
            for step in self.solver.steps(self.rates, self.now, self.state, stop, first_step):
                crossing = self._crossing(step)
                self._record_within(step, (crossing[0] if crossing else step.end) - self.slack)
                if self.finish_step(step, crossing):
                    self._plan_row_after_event(end)
                    break
                yield

    def record_due(self) -> None:
        """Record the present state, if a row is planned for this time."""
        if due := self._take_planned(self.now + self.slack):
            self.record(due[-1:], self.state[:, None])

    def record_last(self) -> None:
        """Record the present state, where the run ends."""
        self.record_due()
        if self.stamps and self.stamps[-1] < self.now - self.slack:
            self.record([self.now], self.state[:, None])

    def record_before_event(self, step: Step, time: float) -> bool:
        """Says if there was room for the row."""
        time = max(time - self.moment, step.start)
        if room := time > self.stamps[-1]:
            self.record([time], step.state_at([time]))
        return room

    def _plan_row_after_event(self, end: float) -> None:
        time = self.now + self.moment
        if time < min(self._planned[self._done], end) - self.moment:
            insort(self._planned, time, lo=self._done)

    def _record_within(self, step: Step, end: float) -> None:
        if times := self._take_planned(end):
            # scipy takes half as long for a time as for a list of one.
            self.record(times, step.state_at(times) if times[1:] else step.state_at(times[0])[:, None])

    def _take_planned(self, before: float) -> list[float]:
        first, self._done = self._done, bisect_left(self._planned, before, lo=self._done)
        return self._planned[first : self._done]

    def _crossing(self, step: Step) -> tuple[float, float] | None:
        """Two times that closely enclose an event. Bisection, since some guards only give their sign."""
        if not self.crossed(step.end, step.state):
            return None
        before, after = step.start, step.end
        while after - before > _EVENT_PRECISION * self.sample + math.ulp(after):
            middle = (before + after) / 2
            if self.crossed(middle, step.state_at(middle)):
                after = middle
            else:
                before = middle
        return before, after
