"""One run of an FMU: its instance, its inputs, and what its failures mean."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from fmpy.fmi1 import FMICallException
from fmpy.fmi2 import fmi2Fatal

from falsum.errors import FalsumError, ModelAssertionError, SimulationError
from falsum.systems.fmi.cosimulation import CoSimulation
from falsum.systems.fmi.description import experiment
from falsum.systems.fmi.instance import EndedError, Instance, LoadError, OwnState, discarded
from falsum.systems.fmi.messages import Messages
from falsum.systems.fmi.ports import Port
from falsum.systems.stepping.run import Job
from falsum.systems.stepping.stretches import StretchRun

if TYPE_CHECKING:
    from falsum.systems.fmi.exchange import ModelExchange
    from falsum.systems.fmi.simulator import Simulator

SHORTENING = "_shortening"  # among a job's parameters: by how much a co-simulation's steps are divided
_FINER = 10  # co-simulation's steps and tolerance at each level of refinement, beside the one before
_ROUNDING = 1e-6  # in samples


class DiscardError(SimulationError):
    """The FMU asks for shorter steps."""


class FatalError(SimulationError):
    """The FMU allows no further call."""


class FmuRun(StretchRun):
    simulation: "CoSimulation | ModelExchange"

    def __init__(self, simulator: "Simulator", job: Job, snapshot: Any) -> None:
        self._simulator, self._description, self.job = simulator, simulator.description, job
        self._samples = job.t + experiment(self._description).start
        self._refinement = job.parameters.get("refinement", 0)
        own_names = simulator.parameter_names.items()
        self._starts = {**simulator.fixed, **{name: job.parameters[own] for name, own in own_names}}
        self._fmu_state: Any = snapshot and snapshot[0]
        self._snapshot: Any = snapshot and snapshot[1]
        self._instance = self._fmu_state.instance if isinstance(self._fmu_state, OwnState) else None
        self._messages = self._instance.messages if self._instance else Messages()
        self._started = self._failed = self._ended = False
        self._latest_input = 0  # the sample of the last inputs that were set

    @contextmanager
    def active(self) -> Iterator[None]:
        try:
            with self._messages.capturing():
                try:
                    self._prepare()
                    yield
                except Exception as error:
                    self._failed = True
                    if self._instance:
                        self._instance.close(fatal=getattr(error, "status", None) == fmi2Fatal)
                    raise
        except LoadError as error:
            reason = f"The FMU {self._simulator.path} cannot be loaded: {error} {self._messages}"
            raise FalsumError(reason.strip()) from None
        except FMICallException as error:
            raise self._failure(error) from None

    def _failure(self, error: FMICallException) -> SimulationError:
        failure = self._messages.failure(str(error))
        if isinstance(failure, ModelAssertionError):
            return failure
        if discarded(error) and error.function.endswith("DoStep"):
            return DiscardError(str(failure))
        return FatalError(str(failure)) if error.status == fmi2Fatal else failure

    def _prepare(self) -> None:
        """For the present job, which need not be the run's first."""
        if self._ended:
            return
        simulator, is_new = self._simulator, self._instance is None
        if self._instance is None:
            self._instance = Instance(
                simulator.folder, self._description, simulator.interface, self._messages
            )
        self._writer: Callable[[int], None] | None = None
        if self._started:
            return
        driven = {simulator.scalars[name].variable for name in self.job.inputs}
        # An array is written whole, so its fixed elements go with those that vary.
        beside = [name for name in self._starts if simulator.scalars[name].variable in driven]
        self._inputs, self._outputs = self._port([*beside, *self.job.inputs]), self._port(simulator.outputs)
        self._started = True
        if is_new:
            self._initialize()
        else:
            self._instance.restore(self._fmu_state)
        self.simulation = self._new_simulation()
        if self._snapshot is not None:
            if is_new:
                self.simulation.start()  # so that the FMU is in the mode in which its state was taken
                self._instance.restore(self._fmu_state)
            self.restore(self._snapshot)

    @property
    def _fmu(self) -> Any:
        assert self._instance
        return self._instance.fmu

    def _port(self, names: Iterable[str]) -> Port:
        scalars = {name: self._simulator.scalars[name] for name in names}
        return Port(self._fmu, self._description.fmiMajorVersion, scalars)

    def _initialize(self) -> None:
        fmu, begin = self._fmu, float(self._samples[0])
        tolerance = self._simulator.tolerance and self._simulator.tolerance / _FINER**self._refinement
        self._port(self._starts).writer(self._starts, 1)(0)
        if self._description.fmiMajorVersion == 2:
            fmu.setupExperiment(tolerance=tolerance, startTime=begin)
            fmu.enterInitializationMode()
        else:
            fmu.enterInitializationMode(tolerance=tolerance, startTime=begin)
        self._write_inputs(0)
        fmu.exitInitializationMode()

    def _new_simulation(self) -> "CoSimulation | ModelExchange":
        final = not (self.job.shortcuts.sharing and self._simulator.branching.snapshots)
        common = self._fmu, self._description, self._samples, self._outputs
        if self._simulator.interface == "cosimulation":
            return CoSimulation(
                *common,
                self._inputs,
                self.job.parameters.get(SHORTENING, 1) * _FINER**self._refinement,
                final,
            )
        from falsum.systems.fmi.exchange import ModelExchange  # scipy's solvers are slow to import

        return ModelExchange(*common, self._simulator.tolerance, self._refinement, final)

    def _write_inputs(self, sample: int) -> None:
        if self._writer is None:  # for the rest of this job
            self._first_written, end = sample, self.job.length
            rest = {name: signal[sample:end] for name, signal in self.job.inputs.items()}
            self._writer = self._inputs.writer(self._starts | rest, end - sample)
        self._writer(sample - self._first_written)

    def switch(self, sample: int) -> None:
        self._latest_input = sample
        if sample:
            self.simulation.switch(partial(self._write_inputs, sample))
        else:
            self.simulation.start()

    def advance(self, first: int, end: int, rows: list[Any]) -> None:
        assert self._instance
        if self._ended:  # as it reached the last sample
            return
        self._latest_input = max(self._latest_input, first - 1)
        try:
            super().advance(first, end, rows)
        except EndedError:
            reached = self.simulation.stamps[-1] - self._samples[0]
            if reached < self.job.t[-1] - _ROUNDING * self.job.t[1]:
                raise SimulationError(f"The FMU ended the simulation at time {reached:g}.") from None
            self._failed = self._ended = True
        else:
            if end == len(self._samples):
                self._instance.terminate()
                self._instance.close()

    def outputs(self, rows: list[Any]) -> dict[str, np.ndarray]:
        stamps, values = zip(*rows, strict=True)
        sample = np.searchsorted(self._samples, stamps, "right") - 1
        time = self.job.t[sample] + (stamps - self._samples[sample])  # exact at each sample
        results = {"time": time}
        if self._failed:  # if it ends just where an input switches, it never gets the new value
            results |= {
                name: one[sample.clip(max=self._latest_input)] for name, one in self.job.inputs.items()
            }
        return results | self._outputs.signals(values)

    def snapshot(self) -> Any:
        assert self._instance
        return self._instance.snapshot(), super().snapshot()

    def close(self) -> None:
        if self._instance and self._instance.is_open:
            with self._messages.capturing():
                self._instance.close()
