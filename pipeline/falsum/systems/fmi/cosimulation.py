"""One simulation of an FMU that brings its own solver."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from fmpy import fmi2
from fmpy.fmi1 import FMICallException

from falsum.errors import FalsumError
from falsum.systems.fmi.description import experiment, fixed_step, states
from falsum.systems.fmi.instance import EndedError, discarded
from falsum.systems.fmi.ports import Port

_MOMENT = 1e-6  # in samples: a step so short that only an input's direct effect shows


class CoSimulation:
    """The standard allows no reading between setting an input and the next step, and many FMUs would give
    stale values. So at a switch, outputs that depend directly on inputs are read after the shortest step.
    """

    STATE: tuple[str, ...] = ("_prompt", "_row")
    slack = 0.0

    def __init__(
        self,
        fmu: Any,
        description: Any,
        samples: np.ndarray,
        outputs: Port,
        inputs: Port,
        substeps: int,
        final: bool,
    ) -> None:
        """`final` promises the FMU that it will never go back to an earlier state."""
        self._final = final
        self._fmu, self._version, self._outputs = fmu, description.fmiMajorVersion, outputs
        self.samples: list[float] = samples.tolist()
        self._sample = self.samples[1] - self.samples[0]
        self._variable = description.coSimulation.canHandleVariableCommunicationStepSize
        self._fixed = fixed_step(description)
        self._substeps = _substeps(description, self._sample, substeps)
        self._direct = _direct_columns(description, inputs, outputs)
        self._prompt = False  # whether a step of a moment has been seen to move an output
        self._index, self._now = 0, self.samples[0]
        self.stamps: list[float] = []
        self.rows: list[list[Any]] = []
        self._row: list[Any] = []  # for the present sample
        self._stale: list[Any] | None = None  # the outputs before a switch, while its effect is awaited

    def start(self) -> None:
        self._row = self._outputs.read()
        self._stale = (
            [0] * len(self._row) if self._direct else None
        )  # as an output reads until it is computed

    def switch(self, write_inputs: Callable[[], None]) -> None:
        write_inputs()
        self._stale = self._row.copy() if self._direct else None

    def resume_at(self, sample: int) -> None:
        self._index, self._now, self._stale = sample, self.samples[sample], None

    def advance(self, pause: float, end: float) -> None:
        size = self._sample / self._substeps
        while (start := self.samples[self._index]) < pause:
            self._record()
            for k in range(1, self._substeps + 1):
                self._step_to(start + k * size, size)
            self._index += 1
            self._now, self._row = self.samples[self._index], self._outputs.read()

    def finish(self) -> None:
        self._record()

    def _record(self) -> None:
        self.stamps.append(self._now)
        self.rows.append(self._row)
        if self._stale is None:
            return
        try:
            self._await_direct_effect(self._stale)
        except FMICallException:  # the row would pair the new inputs with the old outputs
            del self.stamps[-1], self.rows[-1]
            raise
        self._stale = None

    def _await_direct_effect(self, stale: list[Any]) -> None:
        start, awaited = self._now, self._direct
        if self._variable:
            before = self._row.copy()
            self._step_to(start + _MOMENT * self._sample)
            self._take(self._direct)
            self._prompt = self._prompt or self._row != before
            # It may be saving its time up for a fixed step, which FMI 2 cannot declare. Without the
            # declaration, a discrete output is not awaited: a timer may be what changes it within that step.
            awaited = [column for column in self._direct if self._fixed or column in self._outputs.continuous]
        unmoved = [column for column in awaited if self._row[column] == stale[column]]
        if unmoved and not self._prompt:
            size = self._fixed or self._sample / self._substeps
            self._step_to(start + size, size)
            self._take(unmoved)

    def _take(self, columns: list[int]) -> None:
        reading = self._outputs.read()
        for column in columns:
            self._row[column] = reading[column]

    def _step_to(self, end: float, constant_size: float = 0.0) -> None:
        """An FMU that cannot vary its steps gets `constant_size`, free of rounding."""
        if end - self._now < _MOMENT * self._sample / 2:
            return  # this step was taken for an input's direct effect
        ended_at = self._do_step(end - self._now if self._variable else constant_size)
        self._now = end
        if ended_at is None:
            return
        if self._stale is not None:
            self._take(self._direct)
        if ended_at > self.stamps[-1]:
            self.stamps.append(ended_at)
            self.rows.append(self._outputs.read())
        raise EndedError

    def _do_step(self, size: float) -> float | None:
        """The time at which the FMU ended the simulation, if it did."""
        if self._version == 3:
            _event, ended, _early, reached = self._fmu.doStep(self._now, size, self._final)
            return reached if ended else None
        try:
            self._fmu.doStep(self._now, size, self._final)
        except FMICallException as error:
            if not (discarded(error) and self._terminated()):
                raise
            return self._fmu.getRealStatus(fmi2.fmi2LastSuccessfulTime)
        return None

    def _terminated(self) -> bool:
        try:
            return self._fmu.getBooleanStatus(fmi2.fmi2Terminated)
        except (FMICallException, FalsumError):  # an FMU need not offer this status
            return False


def _substeps(description: Any, sample: float, wanted: int) -> int:
    """How many steps to take in a sample. An FMU with a step of its own gains nothing from shorter ones."""
    fixed = fixed_step(description)
    if description.coSimulation.canHandleVariableCommunicationStepSize:
        return min(wanted, round(sample / fixed)) if fixed else wanted
    own_steps = sample / (fixed or experiment(description).step or math.inf)
    return round(own_steps) if own_steps and math.isclose(own_steps, round(own_steps)) else wanted


def _direct_columns(description: Any, inputs: Port, outputs: Port) -> list[int]:
    """The outputs that may follow an input at once: by the standard, all that do not declare otherwise."""
    driven = {scalar.variable for scalar in inputs.scalars.values()}
    dependencies = {unknown.variable: unknown.dependencies for unknown in description.outputs}
    integrated, columns = states(description), []
    for scalar in outputs.scalars.values():
        sources = dependencies.get(scalar.variable)
        if scalar.variable not in integrated and driven.intersection(driven if sources is None else sources):
            columns.append(outputs.column(scalar))
    return columns
