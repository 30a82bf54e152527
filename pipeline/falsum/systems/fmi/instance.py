"""Loading an FMU's library and making an instance of it."""

from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from ctypes import CDLL, byref
from pathlib import Path
from typing import Any

import fmpy
from fmpy import fmi2, fmi3
from fmpy.fmi1 import FMICallException
from fmpy.logging import addLoggerProxy

from falsum.errors import FalsumError
from falsum.systems.fmi.description import capabilities, platforms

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


def discarded(error: Exception) -> bool:
    """Whether the FMU asks for a shorter step."""
    return isinstance(error, FMICallException) and error.status == fmi2.fmi2Discard


@contextmanager
def instance(folder: str, description: Any, interface: str, logger: Callable[..., None]) -> Iterator[Any]:
    """FMPy's object for a new instance of the FMU that is unpacked in `folder`."""
    try:
        with chdir("."):  # FMPy stays in the library's folder if loading fails
            fmu = _load(folder, description, interface)
        if description.fmiMajorVersion == 2:
            fmu.instantiate(callbacks=_callbacks(logger))
        else:
            fmu.instantiate(logMessage=logger)
    except Exception as error:  # FMPy raises plain exceptions
        raise LoadError(error) from None
    fatal = False
    try:
        yield fmu
    except FMICallException as error:
        fatal = error.status == fmi2.fmi2Fatal
        raise
    finally:
        if fatal:  # the standard allows no further call
            fmu.freeLibrary()
        else:
            fmu.freeInstance()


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
