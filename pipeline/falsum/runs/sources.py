"""The files that a run's model came from, so that a changed model is not taken for the same."""

import ast
import hashlib
import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

_INSTALLED = re.compile(rf"^{re.escape(sysconfig.get_path('stdlib'))}|(site|dist)-packages")
_MODEL_FILES = (".fmu", ".onnx", ".pt", ".pth", ".py", ".so")  # which no simulation writes
_READERS = ("load", "read", "open", "genfromtxt", "fromfile")
_WRITING = re.compile(r"[wax][bt+]*|r[bt]?\+b?")  # modes of open


def sources(model: Any) -> dict[str, str]:
    """A SHA-256 for a built-in plant, for each file that a model's settings name (by itself, in a
    command, or as `path.py:name` or `package.module:name`), and for the user's modules and data
    that those import or load."""
    named = [path for text in _texts(model) for path in _named(text)]
    copied = _texts(model.get("files")) if isinstance(model, Mapping) else ()
    named += [path for name in copied for path in _contents(Path(name).expanduser())]
    waiting = [(path, path.parent) for path in named]  # each with the folder where its imports start
    found: dict[str, str] = {}
    while waiting:
        path, root = waiting.pop()
        if (name := Path(os.path.normpath(path)).as_posix()) not in found:
            found[name] = _digest(path)
            waiting += [(used, root) for used in _used(path, root)] if path.suffix == ".py" else ()
    plants, name = Path(str(files("falsum.models"))), str(isinstance(model, Mapping) and model.get("name"))
    if name.isidentifier() and (plant := plants / f"{name}.py").is_file():
        code = "".join(map(_digest, [plant, *sorted(plants.glob("_*.py"))]))
        found[f"falsum.models.{name}"] = hashlib.sha256(code.encode()).hexdigest()
    return dict(sorted(found.items()))


def changed_sources(model: Any, recorded: Mapping[str, str]) -> list[str]:
    """A file that is missing is not listed: loading the model will say so."""
    return [name for name, digest in sources(model).items() if recorded.get(name, digest) != digest]


def mixed_sources(settings: Any, recorded: Mapping[str, str]) -> dict[str, str]:
    """For a run that goes on: a changed file gets all the digests it has had, and so matches no version."""
    today = sources(settings)
    return {
        name: "+".join(dict.fromkeys([*digests.split("+"), *today.get(name, digests).split("+")]))
        for name, digests in recorded.items()
    }


def _named(text: str) -> Iterator[Path]:
    """The files that it may mean, whole or as a command line."""
    words = [text]
    with suppress(ValueError):
        words += shlex.split(text)
    for word in words:
        module = word.rpartition(":")[0]
        for path in word, word.rpartition("=")[2], module:
            if os.path.isfile(path := os.path.expanduser(path.removeprefix("{here}/"))):
                yield Path(path)
        if all(map(str.isidentifier, module.split("."))):
            yield from _modules(module, _import_path())


def _contents(folder: Path) -> list[Path]:
    """Without what running the model changes."""
    inside = (path for path in folder.rglob("*") if path.is_file())
    return [
        path for path in inside if not {"__pycache__", "runs", ".git"} & {*path.relative_to(folder).parts}
    ]


def _used(path: Path, root: Path) -> Iterator[Path]:
    imports, texts = _mentions(path.read_bytes())
    folders = [root, *_import_path(), path.parent]
    for name, level in imports:
        yield from _modules(name, [path.parent.joinpath(*[".."] * (level - 1))] if level else folders)
    for text in texts:
        yield from filter(os.path.isfile, (path.parent / text, Path(text)))


@lru_cache(maxsize=1024)  # a study asks again for each trial
def _mentions(source: bytes) -> tuple[set[tuple[str, int]], set[str]]:
    """What a module imports, each with its count of leading dots, and what it may load."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return set(), set()
    imports = {
        (f"{getattr(node, 'module', None) or ''}.{alias.name}".lstrip("."), getattr(node, "level", 0))
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    return imports, set(_loaded(tree))


def _loaded(tree: ast.AST) -> Iterator[str]:
    """Text that may name a file that the model depends on. What a function reads may be a result."""
    yield from (text for text in _strings(tree) if text.endswith(_MODEL_FILES))
    waiting = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), ast.Call):
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            texts = _strings(node) if called.startswith(_READERS) else []
            if called != "open" or not any(map(_WRITING.fullmatch, texts)):
                yield from texts
        if not isinstance(node, ast.FunctionDef | ast.Lambda):
            waiting += ast.iter_child_nodes(node)


def _strings(node: ast.AST) -> list[str]:
    return [one.value for one in ast.walk(node) if isinstance(one, ast.Constant) and type(one.value) is str]


def _import_path() -> list[Path]:
    """Where the user's own packages may be, as those that are installed for editing."""
    here = Path.cwd()
    folders = [Path(entry).absolute() for entry in sys.path if not _INSTALLED.search(entry)]
    return [Path(), *(one.relative_to(here) if one.is_relative_to(here) else one for one in folders)]


def _modules(name: str, folders: list[Path]) -> list[Path]:
    """The files that importing `name` runs, from the first folder that has any."""
    parts = name.split(".")
    for folder in folders if parts[0] != "falsum" else ():
        stems = [folder.joinpath(*parts[: k + 1]) for k in range(len(parts))]
        paths = [Path(f"{stem}{end}") for stem in stems for end in (".py", "/__init__.py")]
        if found := [*filter(os.path.isfile, paths)]:
            return found
    return []


def _digest(path: Path) -> str:
    stat = path.stat()
    return _remembered(path.absolute(), stat.st_size, stat.st_ctime_ns)


@lru_cache(maxsize=256)
def _remembered(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
