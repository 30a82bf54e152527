"""An FMU as a model's function: each call gets a new instance, and a new process if the FMU needs one."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import fmpy
import numpy as np
from fmpy.fmi1 import FMICallException

from falsum.errors import FalsumError, ModelAssertionError, SimulationError
from falsum.processes import Child, Ended, Parent, scratch_folder
from falsum.systems.fmi.cosimulation import CoSimulation
from falsum.systems.fmi.description import Scalar, capabilities, experiment, read, scalars
from falsum.systems.fmi.instance import EndedError, LoadError, discarded, instance
from falsum.systems.fmi.messages import Messages
from falsum.systems.fmi.ports import Port
from falsum.systems.model import stretches

if TYPE_CHECKING:
    from falsum.systems.fmi.exchange import ModelExchange

_FINER = 10  # co-simulation's steps and tolerance at each level of refinement, beside the one before
_SHORTENINGS = (1, 4, 16, 64, 256)  # by which a co-simulation's steps are divided while the FMU discards them
_ROUNDING = 1e-6  # in samples

Outputs = dict[str, np.ndarray]


class DiscardError(SimulationError):
    """The FMU asks for shorter steps."""


@dataclass(frozen=True)
class Request:
    """One simulation. `values` are the model's inputs and parameters."""

    folder: str
    t: np.ndarray
    values: Mapping[str, Any]
    refinement: int
    shortening: int


@dataclass
class Simulator:
    """Each process unpacks the FMU once. Each simulation has a new instance, since many FMUs reset badly."""

    path: Path
    interface: str
    tolerance: float | None
    parameter_names: Mapping[str, str]  # in the model, of each searched variable of the FMU
    fixed: Mapping[str, Any]
    outputs: list[str]

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key[0] != "_"}

    @cached_property
    def _description(self) -> Any:
        return read(self.path)

    @cached_property
    def _scalars(self) -> dict[str, Scalar]:
        return scalars(self._description)

    @cached_property
    def _folder(self) -> TemporaryDirectory[str]:
        folder = scratch_folder()
        fmpy.extract(self.path, folder.name)
        return folder

    def __call__(self, t: np.ndarray, /, refinement: int = 0, **values: Any) -> Outputs:
        """After a discarded step the whole run is redone, since few FMUs can go back to a saved state."""
        alone = capabilities(self._description, self.interface).canBeInstantiatedOnlyOncePerProcess
        simulate = self._simulate_in_new_process if alone else self.simulate
        for shortening in _SHORTENINGS[:-1]:
            with suppress(DiscardError):
                return simulate(Request(self._folder.name, t, values, refinement, shortening))
        return simulate(Request(self._folder.name, t, values, refinement, _SHORTENINGS[-1]))

    def _simulate_in_new_process(self, request: Request) -> Outputs:
        """Such an FMU keeps its state in static variables, which unloading its library may not clear."""
        with Child(_answer, self, request) as child:
            answer = child.receive()
        if isinstance(answer, Ended):
            raise SimulationError(f"The FMU's process {answer}.")
        if isinstance(answer, Exception):
            raise answer
        return answer

    def simulate(self, request: Request) -> Outputs:
        """In this process."""
        messages = Messages()
        results: Outputs = {}
        try:
            with (
                messages.capturing(),
                instance(request.folder, self._description, self.interface, messages.log) as fmu,
            ):
                self._run(fmu, request, results)
        except LoadError as error:
            raise FalsumError(f"The FMU {self.path} cannot be loaded: {error} {messages}".strip()) from None
        except FMICallException as error:
            failure = messages.failure(str(error), results)
            shorter = discarded(error) and error.function.endswith("DoStep")
            if shorter and not isinstance(failure, ModelAssertionError):
                raise DiscardError(str(failure), results) from None
            raise failure from None
        except SimulationError as error:
            raise SimulationError(error, results) from None
        except EndedError:
            if (end := results["time"][-1]) < request.t[-1] - _ROUNDING * request.t[1]:
                raise SimulationError(f"The FMU ended the simulation at time {end:g}.", results) from None
        return results

    def _run(self, fmu: Any, request: Request, results: Outputs) -> None:
        """Fills in `results`, even if the run fails."""
        values = dict(request.values)
        samples = request.t + experiment(self._description).start
        starts = {**self.fixed, **{name: values.pop(own) for name, own in self.parameter_names.items()}}
        if "seed" not in self._scalars:
            values.pop("seed", None)
        driven = {self._scalars[name].variable for name in values}
        # An array is written whole, so its fixed elements go with those that vary.
        values |= {name: value for name, value in starts.items() if self._scalars[name].variable in driven}
        inputs, outputs = self._port(fmu, values), self._port(fmu, self.outputs)
        write_inputs = inputs.writer(values, len(samples))

        self._port(fmu, starts).writer(starts, 1)(0)
        self._initialize(fmu, partial(write_inputs, 0), request.refinement)

        run = self._simulation(fmu, request, samples, inputs, outputs)
        signals = {name: value for name, value in values.items() if np.ndim(value)}
        finished = False
        try:
            for first, last in stretches(signals.values(), len(samples)):
                latest_input = max(first, last - 1)
                if first:
                    run.switch(partial(write_inputs, first))
                else:
                    run.start()
                run.advance(samples[last])
            run.finish()
            finished = True
        finally:
            if run.rows:
                sample = np.searchsorted(samples, run.stamps, "right") - 1
                results["time"] = request.t[sample] + (run.stamps - samples[sample])  # exact at each sample
                if not finished:  # if it ends just where an input switches, it never gets the new value
                    results |= {name: one[sample.clip(max=latest_input)] for name, one in signals.items()}
                results |= outputs.signals(run.rows)
        fmu.terminate()

    def _initialize(self, fmu: Any, write_inputs: Callable[[], None], refinement: int) -> None:
        begin = experiment(self._description).start
        tolerance = self.tolerance and self.tolerance / _FINER**refinement
        if self._description.fmiMajorVersion == 2:
            fmu.setupExperiment(tolerance=tolerance, startTime=begin)
            fmu.enterInitializationMode()
        else:
            fmu.enterInitializationMode(tolerance=tolerance, startTime=begin)
        write_inputs()
        fmu.exitInitializationMode()

    def _port(self, fmu: Any, names: Iterable[str]) -> Port:
        return Port(fmu, self._description.fmiMajorVersion, {name: self._scalars[name] for name in names})

    def _simulation(
        self, fmu: Any, request: Request, samples: np.ndarray, inputs: Port, outputs: Port
    ) -> "CoSimulation | ModelExchange":
        if self.interface == "cosimulation":
            substeps = request.shortening * _FINER**request.refinement
            return CoSimulation(fmu, self._description, samples, inputs, outputs, substeps)
        from falsum.systems.fmi.exchange import ModelExchange  # scipy's solvers are slow to import

        return ModelExchange(fmu, self._description, samples, outputs, self.tolerance, request.refinement)


def _answer(parent: Parent, simulator: Simulator, request: Request) -> None:
    try:
        parent.send(simulator.simulate(request))
    except (FalsumError, SimulationError) as error:
        parent.send(error)
