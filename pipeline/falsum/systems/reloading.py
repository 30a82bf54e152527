"""Python imports a name once a process, so a model could get a helper's old version, or another project's.

A helper is a module that loaded code imported from its own folder, or from one that it added to `sys.path`.
Only helpers are ever forgotten: never a library, however it was installed, nor a module of the user's script.
"""

import ast
import inspect
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakSet

import numpy as np

from falsum.errors import FalsumError
from falsum.systems import watching

forgotten: WeakSet[ModuleType] = WeakSet()  # models that were loaded earlier may still use them
_searched: dict[str, list[str]] = {}  # for each folder of loaded code, where that finds its helpers
_states: dict[str, object] = {}  # of the process, once each folder's code was loaded
_imported_late: set[str] = set()  # inside a function, which gets whatever has the name by then


@contextmanager
def fresh_helpers(folder: str) -> Iterator[None]:
    """The block loads code from `folder`, with the helpers that a new process would give it, or fails."""
    places, before = _searched.setdefault(folder, [folder]), set(sys.path)
    helpers = _helpers()
    if _states.get(folder) not in (None, _state()) or any(
        _is_stale(name, _file(module), places) for name, module in helpers.items()
    ):
        _forget(helpers)  # all, since any may hold values that it took from another
    with watching.watching(loading=True) as files:
        yield
    _states[folder] = _state()
    added = (os.path.realpath(one) for one in sys.path if one not in before)
    places += [
        one for one in added if one not in places and one not in _searched and watching.users_path(one)
    ]
    for name in _imports(file for file in files if file.startswith(tuple(places))):
        _check(name, places)


def _state() -> object:
    """What code may read as it loads, or set for its simulations."""
    return os.getcwd(), dict(os.environ), np.geterr()


def _helpers() -> dict[str, ModuleType]:
    """Whole packages or none of them, and none that is compiled or under way."""
    places = {place for some in _searched.values() for place in some}
    own: set[str] = set()
    running, kept = set(watching.files_being_run()), {"falsum", "__main__"}
    modules = dict(sys.modules)
    for name, module in modules.items():
        if file := _file(module):
            is_helper = file.endswith(".py") and watching.was_observed(file) and file not in running
            (own if is_helper and _home(name, file) in places else kept).add(_top(name))
    if own := own - kept:
        own -= set(_held_by_script())
    return {
        name: module for name, module in modules.items() if _top(name) in own and type(module) is ModuleType
    }


def _held_by_script() -> Iterator[str]:
    """The script is all of the user's code that no load ran, such as a file of tests."""
    spaces: list[Mapping[str, Any]] = [vars(sys.modules["__main__"])]
    imported = [module for name, module in list(sys.modules.items()) if not name.startswith("_falsum_")]
    spaces += [vars(module) for module in imported if _is_script(_file(module))]
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if _is_script(frame.f_code.co_filename):
            spaces.append(frame.f_locals)
    for value in [value for space in spaces for value in list(space.values())]:
        if issubclass(kind := type(value), (ModuleType, type, FunctionType)):
            name = value.__name__ if issubclass(kind, ModuleType) else str(value.__module__)
            if not name.startswith("_falsum_"):
                yield _top(name)


def _is_script(file: str) -> bool:
    is_file = bool(file) and not file.startswith("<")
    return is_file and not watching.was_observed(file) and watching.users_path(file) is not None


def _forget(helpers: dict[str, ModuleType]) -> None:
    for name, module in helpers.items():
        forgotten.add(sys.modules.pop(name))
        if watching.is_outdated(_file(module)):
            with suppress(OSError):  # Python's bytecode cache misses an edit made within a second
                os.remove(vars(module).get("__cached__") or "")


def _is_stale(name: str, file: str, places: list[str]) -> bool:
    return bool(file) and (
        watching.is_outdated(file) or _find(_top(name), places) not in ("", _home(name, file))
    )


def _check(name: str, places: list[str]) -> None:
    """Refuse what forgetting cannot mend."""
    if not (own := _find(name, places)):
        return
    files = {one: _file(module) for one, module in list(sys.modules.items()) if _top(one) == name}
    homes = {_home(one, file) for one, file in files.items() if watching.users_path(file or None)}
    if name in _imported_late:
        homes.update(_find(name, some) for folder, some in _searched.items() if folder in sys.path)
    if others := homes - {"", *places}:
        raise FalsumError(
            f"The module '{name}' should be that in {own}, but this process also uses one in {min(others)}. "
            "Rename one of them, or load each model in a process of its own."
        )
    if any(map(watching.is_outdated, files.values())) and name in _held_by_script():
        raise FalsumError(f"The module '{name}' has changed since your script imported it. Restart Python.")


def _imports(files: Iterable[str]) -> set[str]:
    """The top-level names that these modules import."""
    names: set[str] = set()
    for file in filter(watching.was_observed, files):
        with suppress(SyntaxError, ValueError), watching.unobserved():
            tree = ast.parse(Path(file).read_bytes())
            names.update(_names(tree))
            _imported_late.update(
                *(_names(one) for one in ast.walk(tree) if isinstance(one, ast.FunctionDef))
            )
    return names


def _names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (_top(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield _top(node.module)


def _top(name: str) -> str:
    return name.partition(".")[0]


def _file(module: object) -> str:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return file if isinstance(file, str) else ""


def _home(name: str, file: str) -> str:
    """The folder on `sys.path` from which a module came."""
    file = file.removesuffix(f"{os.sep}__init__.py")
    for _ in name.split("."):
        file = os.path.dirname(file)
    return os.path.realpath(file)


def _find(name: str, places: list[str]) -> str:
    """The first of the places that has this module. A mere folder gives way to a module anywhere."""
    for place in places:
        spec = PathFinder.find_spec(name, [place])
        if spec and (
            spec.origin or (not _file(sys.modules.get(name)) and any(Path(place, name).rglob("*.py")))
        ):
            return place
    return ""
