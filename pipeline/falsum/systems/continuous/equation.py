"""A differential equation in Python, with events, as a model's function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

import numpy as np

from falsum.errors import FalsumError, SimulationError, unknown_name
from falsum.systems.continuous.integration import Integration
from falsum.systems.continuous.solver import Solver, Step
from falsum.systems.references import resolve_function
from falsum.systems.stepping.driver import Branching
from falsum.systems.stepping.run import Job
from falsum.systems.stepping.steppable import Steppable
from falsum.systems.stepping.stretches import StretchRun

_SNAPSHOTS = 64  # a run; each costs less than the solver's restart beside it
_PILED_UP = 1e-4  # an event that recurs within this many samples could next be missed


@dataclass(frozen=True)
class Event:
    """As `when(t, x, **values)` crosses zero, the state becomes `then(t, x, **values)`.

    `direction` is 1 for rising crossings only, -1 for falling ones, and 0 for both.
    A `terminal` event ends the run instead.
    """

    when: Callable[..., float]
    then: Callable[..., Any] | None = None
    direction: int = 0
    terminal: bool = False

    @classmethod
    def of(cls, spec: Mapping[str, Any] | Self) -> Self:
        if isinstance(spec, cls):
            return spec
        if not isinstance(spec, Mapping):
            raise FalsumError(f"An event is a mapping of 'when', 'then' and 'direction', not {spec!r}.")
        known = [field.name for field in fields(cls)]
        for key in spec.keys() - known:
            raise unknown_name("event option", key, known)
        terminal = bool(spec.get("terminal"))
        if terminal and spec.get("then"):
            raise FalsumError("A terminal event ends the run, so it takes no 'then'.")
        then = None if terminal else resolve_function("then", spec.get("then"))
        return cls(resolve_function("when", spec.get("when")), then, spec.get("direction", 0), terminal)


@dataclass(frozen=True)
class Equation(Steppable):
    rhs: Callable[..., Any]
    states: Mapping[str, Any]
    events: tuple[Event, ...]
    observe: Callable[..., Mapping[str, Any]] | None
    method: str
    rtol: float
    atol: float

    @property
    def short_runs(self) -> bool:
        return self.observe is None  # which sees the whole run, and so may look ahead

    @property
    def branching(self) -> Branching:
        return Branching(_SNAPSHOTS, anywhere=False)

    def start(self, job: Job, snapshot: Any) -> "EquationRun":
        run = EquationRun(self, job)
        if snapshot is not None:
            run.restore(snapshot)
        return run


class EquationRun(StretchRun):
    """The solver restarts at each switch, so that it neither smears a jump nor steps over a pulse."""

    simulation: "EquationIntegration"

    def __init__(self, equation: Equation, job: Job) -> None:
        self._equation, self.job, self._parameters = equation, job, dict(job.parameters)
        refinement = self._parameters.pop("refinement", 0)
        start = [
            state if isinstance(state, Real) else self._parameters.pop(f"{name}_0")
            for name, state in equation.states.items()
        ]
        self.simulation = EquationIntegration(equation, job.t, np.array(start, float), refinement)

    def switch(self, sample: int) -> None:
        self.simulation.switch(self._parameters | self.job.inputs_at(sample))

    def salvage(self, error: Exception) -> None:
        if self.simulation.stamps or isinstance(error, SimulationError):
            self.simulation.record_last()

    def outputs(self, rows: list[Any]) -> dict[str, Any]:
        stamps, values = zip(*rows, strict=True)
        time, states = np.array(stamps), np.array(values).T.copy()
        outputs = {"time": time} | dict(zip(self._equation.states, states, strict=True))
        if self._equation.observe is None:
            return outputs
        sample = np.searchsorted(self.job.t, time, "right") - 1
        inputs = {name: signal[sample] for name, signal in self.job.inputs.items()}
        return outputs | dict(
            self._equation.observe(time.copy(), states.copy(), **self._parameters, **inputs)
        )


class EquationIntegration(Integration):
    STATE = (*Integration.STATE, "_guards", "_last_fired")

    def __init__(self, equation: Equation, samples: np.ndarray, state: np.ndarray, refinement: int) -> None:
        solver = Solver(
            equation.method,
            equation.rtol,
            equation.atol,
            samples[1],
            refinement,
            short_steps=bool(equation.events),  # or a guard could cross and return unseen
            may_retry=lambda error: not isinstance(error, FalsumError),
        )
        super().__init__(solver, samples, state)
        self._rhs, self._events = equation.rhs, equation.events
        self._values: dict[str, Any] = {}
        self._directions = np.array([event.direction for event in self._events])
        self._guards = np.full(len(self._events), np.nan)  # NaN while an event is on its surface
        self._guards_ahead = self._guards  # at the end of the step under way
        self._last_fired = np.full(len(self._events), -np.inf)

    def switch(self, values: dict[str, Any]) -> None:
        """New input values, which may themselves set events off."""
        self._values = values
        if self._events:
            self._fire(self._due(self._guards_at(self.now, self.state)))
        if not self.stamps and (rates := self.rates(self.now, self.state)).shape != self.state.shape:
            raise FalsumError(f"'rhs' must return {len(self.state)} derivatives, one a state, not {rates}.")

    def rates(self, time: float, state: np.ndarray) -> np.ndarray:
        # Copies, since `rhs` may write into the state, or reuse its array.
        return np.array(self._rhs(time, state.copy(), **self._values), float, ndmin=1)

    def crossed(self, time: float, state: np.ndarray) -> bool:
        if not self._events:
            return False
        self._guards_ahead = self._guards_at(time, state)
        return bool(self._due(self._guards_ahead))

    def record(self, times: list[float], states: np.ndarray) -> None:
        self.stamps += times
        self.rows += states.T.tolist()

    def finish_step(self, step: Step, crossing: tuple[float, float] | None) -> bool:
        if crossing is None:
            self.now, self.state = step.end, step.state
            self._guards = self._guards_ahead
            return False
        before, after = crossing
        together = min(after + self.moment, step.end)  # events up to here count as simultaneous
        due = {i for time in (after, together) for i in self._due(self._guards_at(time, step.state_at(time)))}
        self.record_before_event(step, before)
        self.now, self.state = before, step.state_at(before)
        self._fire(sorted(due))
        return True

    def _guards_at(self, time: float, state: np.ndarray) -> np.ndarray:
        guards = [event.when(time, state.copy(), **self._values) for event in self._events]
        if any(isinstance(guard, bool | np.bool_) for guard in guards):  # it would fire up to a step early
            raise FalsumError("An event's 'when' must return a number that crosses zero: x - 5, not x > 5.")
        return np.array(guards, float)

    def _due(self, guards: np.ndarray) -> list[int]:
        rising = (self._guards <= 0) & (guards > 0) & (self._directions >= 0)
        falling = (self._guards >= 0) & (guards < 0) & (self._directions <= 0)
        return np.flatnonzero(rising | falling).tolist()

    def _fire(self, due: list[int]) -> None:
        """Apply events, and those that their jumps set off in turn."""
        self._guards = self._guards_at(self.now, self.state)
        while due:
            for index in due:
                self._jump(index)
            guards = self._guards_at(self.now, self.state)
            guards[self._last_fired == self.now] = np.nan
            due, self._guards = self._due(guards), guards

    def _jump(self, index: int) -> None:
        event = self._events[index]
        if event.terminal or event.then is None:
            raise SimulationError(f"Event {index + 1} ended the run at time {self.now:g}.")
        if self.now - self._last_fired[index] < _PILED_UP * self.sample:
            raise SimulationError(
                f"Event {index + 1} recurs ever faster at time {self.now:g}. Give the model a state "
                "of rest, or hysteresis."
            )
        state = np.array(event.then(self.now, self.state.copy(), **self._values), float)
        if state.shape != self.state.shape:
            raise FalsumError(f"An event's 'then' must return all {len(self.state)} states.")
        self.state, self._last_fired[index] = state, self.now
        self.first_step = self.moment  # it must leave the event's surface, and not yet cross it again
