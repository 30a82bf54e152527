"""Which files a user's code really reads, as Python's audit events tell it.

What a C library or another program opens is not seen. Only simulating again can reveal a change there.
"""

import hashlib
import inspect
import os
import shlex
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from types import CodeType
from typing import Any

Files = dict[str, str]  # a SHA-256 for each absolute path, or WRITTEN
WRITTEN = "written"  # by the code itself, so the file is a result and no source

_CLOCK_TICK = 0.02  # seconds by which a file's time stamp may lag the clock
_WRITING = os.O_WRONLY | os.O_RDWR
_NOT_THE_USERS = {"site-packages", "dist-packages", "__pycache__"}
_SYSTEM_STATE = ("/proc/", "/sys/", "/dev/")
_EVENTS = {"open", "exec", "import", "ctypes.dlopen", "os.rename", "os.system", "subprocess.Popen"}

_watches: list["_Watch"] = []
_at_import: dict[str, Files] = {}  # what each module's file opened as it ran, which happens once a process
_mentions: dict[str, set[str]] = {}  # the words in each module's code, and so the modules that it may import
_referred: set[str] = set()  # the words of the modules' names that any block was given
_written: set[str] = set()
_inside_hook = threading.local()


@contextmanager
def watching(loading: bool = False) -> Iterator[Files]:
    """Gives the files that the block opened, once it has ended. Installed packages are left out.

    A block that is `loading` code may rely on modules that an earlier block imported, so it gets their files.
    """
    _install_hook()
    watch = _Watch()
    _watches.append(watch)
    try:
        yield watch.files
    finally:
        _watches.remove(watch)
        watch.finish(loading)


def note_module(name: str) -> None:
    """The watched blocks use this module, though an earlier import may leave nothing to observe."""
    for words in _referred, *(watch.words for watch in _watches):
        words.update(name.split("."))


def was_observed(module_file: str) -> bool:
    return module_file in _at_import


def is_outdated(module_file: str) -> bool:
    """Whether a file has changed that the module opened as it ran, its own included."""
    opened = _at_import.get(module_file, {}).items()
    with unobserved():
        return any(seen != WRITTEN and os.path.isfile(path) and digest(path) != seen for path, seen in opened)


def join(versions: str, more: str) -> str:
    """A file that was read in several versions has all their digests, and so matches none of them."""
    if WRITTEN in (versions, more):
        return WRITTEN
    return "+".join(dict.fromkeys([*versions.split("+"), *more.split("+")]))


def add(known: Files, more: Mapping[str, str]) -> None:
    for path, versions in more.items():
        known[path] = join(known.get(path, versions), versions)


def digest(path: str | Path) -> str:
    status = os.stat(path)
    return _digest(os.path.abspath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _digest(path: str, *version: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _Watch:
    def __init__(self) -> None:
        self.files: Files = {}
        self.words: set[str] = set()  # of the names of modules that it was given
        self.first_program: float | None = None  # when the block first started another program

    def finish(self, loading: bool) -> None:
        if loading:
            for module in self._modules_in_use():
                add(self.files, _at_import.get(module, {}))
        for path in list(self.files):
            try:
                modified = os.stat(path).st_mtime
            except OSError:  # a temporary file
                del self.files[path]
                _written.discard(path)
                continue
            if self.first_program and self.first_program - _CLOCK_TICK < modified <= time.time():
                self.files[path] = WRITTEN  # by that program

    def _modules_in_use(self) -> list[str]:
        """Its own and those that they name. One that nothing names was imported in some unseen way, and may
        be anyone's. The rest belong to another model or strategy that this process has loaded."""
        others, named = _importable_modules(), _referred.union(*_mentions.values())
        words = self.words | (set(others.values()) - named)
        used: list[str] = []
        found = list(self.files)
        while True:
            used += found
            words.update(*(_mentions.get(path, ()) for path in found))
            if not (found := [path for path, word in others.items() if word in words and path not in used]):
                return used


def _importable_modules() -> dict[str, str]:
    """The files of the user's modules that `import` would not run again, with the last word of each name."""
    if not _at_import:
        return {}
    modules = {name: module for name, module in list(sys.modules.items()) if type(module) is type(sys)}
    return {
        path: name.rpartition(".")[2]
        for name, module in modules.items()
        if (path := vars(module).get("__file__")) in _at_import and not name.startswith("_falsum_")
    }


def _words(code: CodeType) -> Iterator[str]:
    for item in *code.co_names, *code.co_consts:
        if isinstance(item, CodeType):
            yield from _words(item)
        elif isinstance(item, str):
            yield from item.replace(":", ".").split(".")


@cache
def _install_hook() -> None:
    """Python cannot remove an audit hook, so it does nothing while no block is watched."""
    _installed_folders()
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if _watches and event in _EVENTS and not getattr(_inside_hook, "active", False):
        with unobserved(), suppress(OSError, ValueError):  # the user's own call will report it
            _observe(event, arguments)


@contextmanager
def unobserved() -> Iterator[None]:
    """Taking a digest opens the file too."""
    _inside_hook.active = True
    try:
        yield
    finally:
        _inside_hook.active = False


def _observe(event: str, arguments: tuple[Any, ...]) -> None:
    match event, arguments:
        case "open", (path, _, flags):
            _note(path, written=bool(flags & _WRITING))
        case "os.rename", (_, path, *_):
            _note(path, written=True)
        case ("import", (_, path, *_)) | ("ctypes.dlopen", (path,)):  # compiled code
            _note(path)
        case "exec", (code,):  # a module, whose source is not opened if its bytecode is cached
            if path := users_path(getattr(code, "co_filename", None)):
                _at_import[path] = {path: digest(path)}
                _mentions[path] = set(_words(code))
                _note(path)
        case "os.system", _:
            _note_program()
        case "subprocess.Popen", (_, words, folder, _):
            _note_program()
            if isinstance(words, str):  # as on Windows
                words = [word.strip('"') for word in shlex.split(words, posix=False)]
            for word in words:
                _note(os.path.join(os.fsdecode(folder or ""), os.fsdecode(word)))


def _note_program() -> None:
    for watch in _watches:
        watch.first_program = watch.first_program or time.time()


def _note(name: object, written: bool = False) -> None:
    if not (path := users_path(name)):
        return
    if written:
        _written.add(path)
    elif not os.path.isfile(path):
        return
    seen = {path: WRITTEN if path in _written else digest(path)}
    importing = (_at_import[module] for module in files_being_run() if module in _at_import)
    for known in [*(watch.files for watch in _watches), *importing]:
        add(known, seen)


def files_being_run() -> Iterator[str]:
    """Of the modules whose import has not ended."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "<module>":
            yield frame.f_code.co_filename
        frame = frame.f_back


def users_path(name: object) -> str | None:
    if not isinstance(name, str | bytes | os.PathLike):
        return None
    path = os.path.abspath(os.fsdecode(name))
    if path.startswith(_installed_folders()) or _NOT_THE_USERS.intersection(path.split(os.sep)):
        return None
    return path


@cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(kind) for kind in ("stdlib", "platstdlib", "scripts")]
    folders += [str(Path(__file__).parents[1]), str(files("falsum.models"))]
    return (*_SYSTEM_STATE, *(os.path.join(folder, "") for folder in folders))
