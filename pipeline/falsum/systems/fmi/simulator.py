"""An FMU as a model's function: each run gets a new instance, and a new process if the FMU needs one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fmpy

from falsum.errors import FalsumError, SimulationError
from falsum.processes import Child, Ended, Parent, scratch_folder
from falsum.systems.fmi.description import Scalar, capabilities, read, scalars
from falsum.systems.fmi.instance import SnapshotError
from falsum.systems.fmi.run import SHORTENING, DiscardError, FatalError, FmuRun
from falsum.systems.stepping.driver import Branching, Driver
from falsum.systems.stepping.run import Job
from falsum.systems.stepping.steppable import Steppable

_SHORTENINGS = (1, 4, 16, 64, 256)  # by which a co-simulation's steps are divided while the FMU discards them
_SNAPSHOTS = 16  # a run; each costs as much as several steps of a small FMU


@dataclass
class Simulator(Steppable):
    """Each process unpacks the FMU once. Each simulation has a new instance, since many FMUs reset badly."""

    path: Path
    interface: str
    tolerance: float | None
    parameter_names: Mapping[str, str]  # in the model, of each searched variable of the FMU
    fixed: Mapping[str, Any]
    outputs: list[str]
    unpacked: str | None = None  # the folder of the process that started this one
    state_fails: bool = False  # getting or setting its state has failed, so it is not tried again

    def __getstate__(self) -> dict[str, Any]:
        return {key: vars(self)[key] for key in self.__dataclass_fields__}

    @cached_property
    def description(self) -> Any:
        return read(self.path)

    @cached_property
    def scalars(self) -> dict[str, Scalar]:
        return scalars(self.description)

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        folder = scratch_folder()
        fmpy.extract(self.path, folder.name)
        return folder

    @property
    def folder(self) -> str:
        return self.unpacked or self._scratch.name

    @property
    def _needs_process(self) -> bool:
        """Such an FMU keeps its state in static variables, which unloading its library may not clear."""
        return capabilities(self.description, self.interface).canBeInstantiatedOnlyOncePerProcess

    @property
    def short_runs(self) -> bool:
        return not self._needs_process

    @property
    def branching(self) -> Branching:
        able = capabilities(self.description, self.interface).canGetAndSetFMUstate and self.short_runs
        return Branching(
            _SNAPSHOTS if able and not self.state_fails else 0, anywhere=self.interface == "cosimulation"
        )

    def record(self, name: str) -> str | None:
        if name not in self.scalars:
            return None
        self.outputs.append(name)
        return self.scalars[name].attribute("unit") or ""

    def start(self, job: Job, snapshot: Any) -> FmuRun:
        return FmuRun(self, job, snapshot)

    def simulate(self, job: Job, driver: Driver) -> Mapping[str, Any]:
        """After a discarded step the whole run is redone, since few FMUs can go back to a saved state."""
        for shortening in _SHORTENINGS[:-1]:
            with suppress(DiscardError):
                return self._attempt(job, shortening, driver)
        return self._attempt(job, _SHORTENINGS[-1], driver)

    def _attempt(self, job: Job, shortening: int, driver: Driver) -> Mapping[str, Any]:
        job = replace(job, parameters={**job.parameters, SHORTENING: shortening})
        try:
            return self._in_new_process(job) if self._needs_process else super().simulate(job, driver)
        except SnapshotError:
            self.state_fails = True
            driver.close()
            return super().simulate(job, driver)
        except FatalError:
            driver.close()  # its snapshots may need the instance
            raise

    def _in_new_process(self, job: Job) -> Mapping[str, Any]:
        with Child(_answer, replace(self, unpacked=self.folder), job) as child:
            answer = child.receive()
        if isinstance(answer, Ended):
            raise SimulationError(f"The FMU's process {answer}.")
        if isinstance(answer, Exception):
            raise answer
        return answer


def _answer(parent: Parent, simulator: Simulator, job: Job) -> None:
    try:
        parent.send(Driver().run(job, simulator.start, Branching(0)))
    except (FalsumError, SimulationError) as error:
        parent.send(error)
