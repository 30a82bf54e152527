"""Loading an FMU's library and making an instance of it."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from ctypes import CDLL, byref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fmpy
from fmpy import fmi2, fmi3
from fmpy.fmi1 import FMICallException
from fmpy.logging import addLoggerProxy

from falsum.errors import FalsumError, SimulationError
from falsum.systems.fmi.description import capabilities, platforms
from falsum.systems.fmi.messages import Messages

_CLASSES = {
    (2, "cosimulation"): fmi2.FMU2Slave,
    (2, "model_exchange"): fmi2.FMU2Model,
    (3, "cosimulation"): fmi3.FMU3Slave,
    (3, "model_exchange"): fmi3.FMU3Model,
}


class LoadError(Exception):
    """The library cannot be loaded, or gives no instance."""


class EndedError(Exception):
    """The FMU asks to end the simulation."""


class SnapshotError(SimulationError):
    """The FMU cannot get or set its state, though its description says so."""


@contextmanager
def _handling_state() -> Iterator[None]:
    try:
        yield
    except (FMICallException, FalsumError) as error:
        raise SnapshotError(f"The FMU's state cannot be saved or restored: {error}") from None


def discarded(error: Exception) -> bool:
    """Whether the FMU asks for a shorter step."""
    return isinstance(error, FMICallException) and error.status == fmi2.fmi2Discard


class Instance:
    """A new instance of the FMU that is unpacked in `folder`. `fmu` is FMPy's object for it."""

    def __init__(self, folder: str, description: Any, interface: str, messages: Messages) -> None:
        self.messages, self._lent = messages, False
        self._serializes = capabilities(description, interface).canSerializeFMUstate
        try:
            with chdir("."):  # FMPy stays in the library's folder if loading fails
                self.fmu = _load(folder, description, interface)
            if description.fmiMajorVersion == 2:
                self.fmu.instantiate(callbacks=_callbacks(messages.log))
            else:
                self.fmu.instantiate(logMessage=messages.log)
        except Exception as error:  # FMPy raises plain exceptions
            raise LoadError(error) from None
        self._free = weakref.finalize(self, self.fmu.freeInstance)

    @_handling_state()
    def snapshot(self) -> "bytes | OwnState":
        state = self.fmu.getFMUState()
        if self._serializes:
            serialized = self.fmu.serializeFMUState(state)
            self.fmu.freeFMUState(state)
            return serialized
        self._lent, own = True, OwnState(self, state)
        weakref.finalize(own, self._forget, state)
        return own

    def _forget(self, state: Any) -> None:
        if self.is_open:
            self.fmu.freeFMUState(state)

    @_handling_state()
    def restore(self, snapshot: "bytes | OwnState") -> None:
        if isinstance(snapshot, OwnState):
            self.fmu.setFMUState(snapshot.state)
        else:
            state = self.fmu.deserializeFMUState(snapshot)
            self.fmu.setFMUState(state)
            self.fmu.freeFMUState(state)

    @property
    def is_open(self) -> bool:
        return self._free.alive

    def terminate(self) -> None:
        if not self._lent:
            self.fmu.terminate()

    def close(self, fatal: bool = False) -> None:
        """One that a snapshot needs stays until that has gone."""
        if fatal and self._free.detach():  # the standard allows no further call
            self.fmu.freeLibrary()
        elif not self._lent:
            self._free()


@dataclass(eq=False)
class OwnState:
    """A state that cannot be serialized, and so can only be restored in the instance that gave it."""

    instance: Instance
    state: Any


def _load(folder: str, description: Any, interface: str) -> Any:
    identifier = capabilities(description, interface).modelIdentifier
    file = identifier + fmpy.sharedLibraryExtension
    libraries = [Path(folder, "binaries", platform, file) for platform in platforms(description)]
    base = _CLASSES[description.fmiMajorVersion, interface]
    lenient = type(base.__name__, (_Lenient, base), {})  # FMPy reads the version from the class's name
    return lenient(
        guid=description.guid,
        modelIdentifier=identifier,
        unzipDirectory=folder,
        libraryPath=str(next(filter(Path.exists, libraries), libraries[0])),
    )


def _callbacks(logger: Callable[..., None]) -> Any:
    callbacks = fmi2.fmi2CallbackFunctions(
        logger=fmi2.fmi2CallbackLoggerTYPE(logger),
        allocateMemory=fmi2.defaultCallbacks.allocateMemory,
        freeMemory=fmi2.defaultCallbacks.freeMemory,
    )
    addLoggerProxy(byref(callbacks))  # fills in the format's arguments, which ctypes cannot pass
    return callbacks


def bound(fmu: Any, name: str) -> Callable[..., None]:
    """The library's own function for this instance. FMPy's three wrappers take longer than most calls."""
    function, component = getattr(fmu.dll, name), fmu.component

    def call(*arguments: Any) -> None:
        if (status := function(component, *arguments)) > fmi2.fmi2Warning:
            raise FMICallException(function=name, status=status)

    return call


class _Lenient:
    """FMPy demands every function of the standard, but exporters leave out those that they do not support."""

    @property
    def dll(self) -> "_Library":
        return self._library

    @dll.setter
    def dll(self, library: CDLL) -> None:
        self._library = _Library(library)


class _Library:
    """A function that is missing fails only if it is called."""

    def __init__(self, library: CDLL) -> None:
        self._library = library

    def __getattr__(self, name: str) -> Any:
        def missing(*arguments: Any) -> None:
            raise FalsumError(f"The FMU's library lacks {name}, which this simulation needs.")

        return getattr(self._library, name, missing)
