"""One simulation of an FMU that leaves the integration to its importer."""

import math
from collections.abc import Callable
from ctypes import c_double
from typing import Any, NoReturn

import numpy as np

from falsum.errors import SimulationError
from falsum.systems.continuous.integration import Integration
from falsum.systems.continuous.solver import PerSample, Solver, Step
from falsum.systems.fmi.instance import EndedError, bound, discarded
from falsum.systems.fmi.ports import Port

_TOLERANCE = 1e-7  # where neither the FMU nor the user gives one
_MOST_EVENTS = 10_000  # within one sample, and rounds within one event


class ModelExchange(Integration):
    """It begins in Event Mode, where initialization leaves the FMU."""

    STATE = (*Integration.STATE, "_event_pending", "_before_event", "_sides_before")

    def __init__(
        self,
        fmu: Any,
        description: Any,
        samples: np.ndarray,
        outputs: Port,
        tolerance: float | None,
        refinement: int,
        final: bool,
    ) -> None:
        """`final` promises the FMU that it will never go back to an earlier state."""
        self._fmu, self._outputs, self._final = fmu, outputs, final
        self._reports_steps = description.modelExchange.needsCompletedIntegratorStep
        if description.fmiMajorVersion == 2:
            states, indicators = description.numberOfContinuousStates, description.numberOfEventIndicators
            prefix, rates, self._update = "fmi2", "Derivatives", fmu.newDiscreteStates
        else:  # the description counts an array as one
            states, indicators = fmu.getNumberOfContinuousStates(), fmu.getNumberOfEventIndicators()
            prefix, rates, self._update = "fmi3", "ContinuousStateDerivatives", fmu.updateDiscreteStates
        self._set_time, self._set_states, self._get_rates, self._get_indicators = (
            bound(fmu, prefix + name)
            for name in ("SetTime", "SetContinuousStates", f"Get{rates}", "GetEventIndicators")
        )
        self._states, self._indicators = _Vector(states), _Vector(indicators)
        tolerance = tolerance or _TOLERANCE
        nominals = np.abs(self._states.get(fmu.getNominalsOfContinuousStates))
        atol = tolerance * np.where(nominals > 0, nominals, 1.0)
        sample = float(samples[1] - samples[0])
        solver = Solver("LSODA", tolerance, atol, sample, refinement, short_steps=True, may_retry=discarded)
        super().__init__(solver, samples, np.zeros(nominals.size))
        self._end = self.now
        self._event_pending = False
        self._before_event: list[Any] | None = None  # the outputs as the present event began
        self._events = PerSample(sample)
        self._sides_before: list[bool] = []

    def start(self) -> None:
        self._settle()

    def switch(self, write_inputs: Callable[[], None] = lambda: None) -> None:
        """An event at the same instant sees the new inputs."""
        self._event_pending = True
        self._fmu.enterEventMode()
        write_inputs()
        self._settle()

    def advance(self, pause: float, end: float) -> None:
        self._end = end
        try:
            super().advance(pause, end)
        except SimulationError:  # the solver failed, and not the FMU, which can still be read
            if not self._event_pending:
                self.record_last()
            raise

    def finish(self) -> None:
        if self._event_pending:
            self.switch()
        self.record_due()

    def rates(self, time: float, state: np.ndarray) -> np.ndarray:
        self._move(time, state)
        return self._states.get(self._get_rates)

    def crossed(self, time: float, state: np.ndarray) -> bool:
        if not self._indicators.size:
            return False
        self._move(time, state)
        return self._sides() != self._sides_before

    def record(self, times: list[float], states: np.ndarray) -> None:
        for column, time in enumerate(times):
            self._move(self.now if abs(time - self.now) <= self.slack else time, states[:, column])
            self.rows.append(self._outputs.read())
            self.stamps.append(time)

    def finish_step(self, step: Step, crossing: tuple[float, float] | None) -> bool:
        time, state = (crossing[1], step.state_at(crossing[1])) if crossing else (step.end, step.state)
        event = crossing is not None or self.next_time_event <= time + self.slack
        has_row = event and self.record_before_event(step, time)
        self._move(time, state)
        self._before_event = self._outputs.read() if has_row else None
        wanted, ended = (
            self._fmu.completedIntegratorStep(self._final) if self._reports_steps else (False, False)
        )
        self.now, self.state = time, state
        if ended:
            self._end_run()
        if event or wanted:
            self._event_pending = True
            if time < self._end - self.slack:  # at the end, it waits for the inputs
                self.switch()
        return event or wanted

    def _settle(self) -> None:
        """Leave Event Mode, once the discrete states have stopped changing."""
        if self._events.count(self.now) > _MOST_EVENTS:
            raise SimulationError(f"The FMU's events recur ever faster at time {self.now:g}.")
        for _ in range(_MOST_EVENTS):
            again, ended, _, _, scheduled, when = self._update()
            if ended:
                self._end_run()
            if not again:
                break
        else:
            raise SimulationError(f"The FMU's discrete states do not settle at time {self.now:g}.")
        self._fmu.enterContinuousTimeMode()
        self.next_time_event = when if scheduled and when > self.now else math.inf
        self.state = self._states.get(self._fmu.getContinuousStates)
        self._sides_before, self._event_pending = self._sides(), False
        self._drop_needless_row()
        if self.next_time_event <= self.now + self.slack:  # only rounding parts it from this event
            self.now = self.next_time_event
            self._fmu.setTime(self.now)
            self.switch()

    def _end_run(self) -> NoReturn:
        self.rows.append(self._outputs.read())
        self.stamps.append(self.now)
        raise EndedError

    def _drop_needless_row(self) -> None:
        """The row before an event adds nothing unless a continuous output jumps."""
        before, self._before_event = self._before_event, None
        if before is not None:
            after = self._outputs.read()
            if all(before[column] == after[column] for column in self._outputs.continuous):
                del self.stamps[-1], self.rows[-1]

    def _move(self, time: float, state: np.ndarray) -> None:
        self._set_time(time)
        self._states.put(self._set_states, state)

    def _sides(self) -> list[bool]:
        """The standard has an event wherever an indicator passes between `> 0` and `<= 0`."""
        return [value > 0 for value in self._indicators.get(self._get_indicators).tolist()]


class _Vector:
    """A C array for the FMU's calls. One of size 0 reads as a single zero, since a solver needs a state."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._array = (c_double * max(size, 1))()
        self._view = np.ctypeslib.as_array(self._array)

    def get(self, call: Callable[..., Any]) -> np.ndarray:
        if self.size:
            call(self._array, self.size)
        return self._view.copy()

    def put(self, call: Callable[..., Any], values: np.ndarray) -> None:
        if self.size:
            self._view[:] = values
            call(self._array, self.size)
