"""Users' code, named as `path.py:name` or `package.module:name`."""

import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from falsum.errors import FalsumError, found_above, unknown_name
from falsum.systems.reloading import fresh_helpers
from falsum.systems.surroundings import Surroundings
from falsum.systems.watching import note_module

_OWN_CODE = str(Path(__file__).parent)
_loaded: dict[str, bytes] = {}  # the source from which each file's module was made
_loading: list[str] = []  # the folders of the code that is being loaded


def is_reference(text: object) -> bool:
    return isinstance(text, str) and (":" in text or text.endswith(".py"))


def resolve(reference: Any) -> Any:
    """The object that a reference names. Anything but text is that object already."""
    if not isinstance(reference, str):
        return reference
    place, _, name = reference.rpartition(":")
    if not place or not name or reference.endswith(".py"):
        raise FalsumError(f"'{reference}' must name something in a file or module, as in 'tank.py:model'.")
    with blaming(f"Loading {place}"):
        file = Path(place).expanduser() if place.endswith(".py") else None
        with fresh_helpers(str(file.resolve().parent if file else Path.cwd())):
            found = _load_file(file) if file else _import(place)
    for attribute in name.split("."):
        if not hasattr(found, attribute):
            raise unknown_name(f"name in {place}:", attribute, [n for n in dir(found) if n[0] != "_"])
        found = getattr(found, attribute)
    return found


def resolve_function(role: str, reference: Any) -> Any:
    if not callable(function := resolve(reference)):
        raise FalsumError(f"'{role}' must be a function, or name one as 'file.py:name', not {reference!r}.")
    return function


@contextmanager
def blaming(action: str) -> Iterator[None]:
    """Report an error in the user's code as bad input, with the user's part of the traceback."""
    try:
        yield
    except FalsumError:
        raise
    except (Exception, SystemExit) as error:
        raise FalsumError(f"{action} failed. {describe(error)}") from None


def describe(error: BaseException) -> str:
    """A summary line, then the traceback from where the user's code begins."""
    frames, plumbing = (
        error.__traceback__,
        (_OWN_CODE, "<frozen", os.path.join(sysconfig.get_path("stdlib"), "contextlib")),
    )
    while frames and frames.tb_frame.f_code.co_filename.startswith(plumbing):
        frames = frames.tb_next
    summary = f"{type(error).__name__}: {error}".splitlines()[0]
    details = "".join(traceback.format_exception(type(error), error, frames))
    return printable(f"{summary}\n{details}".rstrip())


def printable(text: str) -> str:
    """With escapes for lone surrogates, which stand for undecodable bytes and cannot be printed or stored."""
    return text.encode(errors="backslashreplace").decode()


def _import(name: str) -> ModuleType:
    note_module(name)
    with _searching(Path.cwd()):
        try:
            return import_module(name)
        except ModuleNotFoundError as error:
            if f"{name}.".startswith(f"{error.name}."):
                raise FalsumError(f"There is no module '{name}'. A file's name must end in .py.") from None
            raise


def _load_file(given: Path) -> ModuleType:
    path = given.resolve()
    if not path.is_file():
        raise found_above(given) or unknown_name(
            f"file in {path.parent}:", path.name, sorted(p.name for p in path.parent.glob("*.py"))
        )
    name, source = _module_name(path), path.read_bytes()
    if name not in sys.modules or _loaded.get(name) != source:
        _loaded.pop(name, None)
        spec = _spec(name, str(path))
        module = sys.modules[name] = module_from_spec(spec)
        with _searching(path.parent):
            _SourceLoader(name, str(path)).exec_module(module)
        _loaded[name] = source
    return sys.modules[name]


def _module_name(path: Path) -> str:
    """It is stable, for numba's cache, and cannot clash with a real module's."""
    return f"_falsum_{sha256(bytes(path)).hexdigest()[:12]}"


class LoadedFiles:
    """Pickle names a function by its module, which no other process could find. Unpickling this loads it."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = [file for file in files if _module_name(Path(file)) in sys.modules]

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded_files, (self.files,)


def _loaded_files(files: list[str]) -> LoadedFiles:
    for file in files:
        if _module_name(Path(file)) not in sys.modules:
            with Surroundings().entered():
                resolve(f"{file}:__name__")
    return LoadedFiles(files)


@contextmanager
def _searching(folder: Path) -> Iterator[None]:
    """Imports look in `folder` first; afterwards last, so that it cannot shadow what Falsum imports."""
    sys.path.insert(0, str(folder))
    _loading.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(_loading.pop())
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


class _SourceLoader(SourceFileLoader):
    """Without a bytecode cache, which litters the user's folder and misses edits made within a second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def _spec(name: str, file: str) -> ModuleSpec:
    spec = spec_from_file_location(name, file, loader=_SourceLoader(name, file))
    assert spec is not None
    return spec


def own_modules() -> dict[str, str | list[str]]:
    """Where the loaded modules that no installer put in place came from: a file, or a namespace's folders."""
    installed = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
    places: dict[str, str | list[str]] = {}
    for name, module in list(sys.modules.items()):
        if type(module) is ModuleType and name.partition(".")[0] not in ("falsum", "__main__"):
            file, folders = vars(module).get("__file__"), vars(module).get("__path__")
            if isinstance(file, str) and file.endswith(".py") and not file.startswith(installed):
                places[name] = file
            elif file is None and folders is not None and name.partition(".")[0] in {name, *places}:
                places[name] = list(folders)
    return places


class KnownModules:
    """An import finder, with which a worker loads the very files that its parent did."""

    def __init__(self, places: Mapping[str, str | list[str]]) -> None:
        self.places = places

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if _loading and PathFinder.find_spec(name.partition(".")[0], _loading[-1:]):
            return None  # code that loads further models, each with helpers of its own
        place = self.places.get(name)
        if isinstance(place, list):
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = place
            return spec
        return _spec(name, place) if place and Path(place).is_file() else None
