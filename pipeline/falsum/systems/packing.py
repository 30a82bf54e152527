"""A model as bytes, for another process."""

import marshal
import os
import pickle
import sys
from contextlib import suppress
from copy import copy
from io import BytesIO
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from falsum.errors import FalsumError
from falsum.systems.model import Model
from falsum.systems.references import KnownModules, LoadedFiles, own_modules
from falsum.systems.reloading import forgotten


def pack(model: Model) -> bytes:
    """All that a worker needs to load the model. Closures and notebook functions travel by value."""
    try:
        pickled = _pickled(model)
    except Exception as error:
        pickled = _pickled_recipe(model, error)
    return pickle.dumps((os.getcwd(), [os.path.abspath(path) for path in sys.path], own_modules(), pickled))


def unpack(package: bytes) -> Model:
    """In a worker, which takes on the working directory and the modules of the process that packed it."""
    folder, paths, modules, pickled = pickle.loads(package)
    with suppress(OSError):  # a cluster's machine may lack that folder
        os.chdir(folder)
    sys.path[:] = dict.fromkeys([*paths, *sys.path])
    sys.meta_path.insert(0, KnownModules(modules))
    return pickle.loads(pickled)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        # cloudpickle drops the name of a function's file, and so the source lines of the user's traceback.
        if isinstance(obj, CodeType):
            return marshal.loads, (marshal.dumps(obj),)
        if isinstance(obj, LoadedFiles):  # a worker has `KnownModules`
            return LoadedFiles, ((),)
        if isinstance(obj, ModuleType) and obj in forgotten:  # its name may now be another's
            content = {key: value for key, value in vars(obj).items() if not key.startswith("__")}
            return ModuleType, (obj.__name__,), content
        return super().reducer_override(obj)


def _pickled(model: Model) -> bytes:
    _Pickler(buffer := BytesIO()).dump(model)
    return buffer.getvalue()


def _pickled_recipe(model: Model, obstacle: Exception) -> bytes:
    """The model without its function, which the worker then loads as this process did."""
    if model.remake is not None:
        stand_in: Any = copy(model)
        stand_in.function = _Remade(model.remake, list(model.outputs))
        with suppress(Exception):  # what it was loaded with may be the very obstacle
            return _pickled(stand_in)
    raise FalsumError(
        f"Model '{model.name}' cannot be sent to a worker process: {obstacle}. Put it in a file and load it "
        "with load_model('file.py:name'), so that each worker makes its own. Or simulate in this process: "
        "workers=1, no timeout, and on the command line isolate=false."
    )


class _Remade:
    """Unpickles as the function of a model that is made anew, such as one that holds a library handle."""

    def __init__(self, remake: Any, outputs: list[str]) -> None:
        self.remake, self.outputs = remake, outputs

    def __reduce__(self) -> tuple[Any, ...]:
        return _function_of, (self.remake, self.outputs)


def _function_of(remake: Any, outputs: list[str]) -> Any:
    model = remake()
    for name in outputs:
        model.record(name)
    return model.function
