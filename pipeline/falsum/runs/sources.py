"""The files that a run's model or strategy came from, as run.json lists them: a SHA-256 for each name."""

import hashlib
import json
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from falsum.systems.watching import digest, join

PLANT = "falsum.models."  # begins the name under which a built-in plant is listed
_CHANGED_BY_RUNNING = {"__pycache__", "runs", ".git"}  # inside a folder of `files`


def sources(settings: Any) -> dict[str, str]:
    """Those that the settings name, which are known before anything is loaded. The rest are observed."""
    paths = [path for text in _texts(settings) for path in _named(text)]
    options = settings if isinstance(settings, Mapping) else {}
    paths += [path for name in _texts(options.get("files")) for path in _contents(Path(name).expanduser())]
    found = {source_name(path): digest(path) for path in paths}
    if plant := _plant_digest(str(options.get("name"))):
        found[f"{PLANT}{options['name']}"] = plant
    return dict(sorted(found.items()))


def source_name(path: str | Path) -> str:
    """Relative inside the working directory, so that a project can move."""
    path, here = Path(os.path.abspath(path)), Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def changed_files(recorded: Mapping[str, str]) -> list[str]:
    """A file that is gone is not listed: loading or simulating the model will show whether it matters."""
    return [name for name, versions in recorded.items() if digest_today(name) not in (None, versions)]


def with_todays_versions(recorded: Mapping[str, str]) -> dict[str, str]:
    return {name: join(versions, digest_today(name) or versions) for name, versions in recorded.items()}


def digest_today(name: str) -> str | None:
    if name.startswith(PLANT):
        return _plant_digest(name.removeprefix(PLANT))
    return digest(name) if os.path.isfile(name) else None


@cache
def search_code() -> str:
    """After an upgrade, or an edit to a built-in strategy, old trials no longer speak for the new code."""
    package = Path(str(files("falsum")))
    parts = ("logic", "systems", "inputs", "checking", "surrogates", "search")
    modules = [path for part in parts for path in (package / part).rglob("*.py")]
    texts = [path.read_text(encoding="utf-8") for path in sorted(modules, key=Path.as_posix)]
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:8]


def _plant_digest(name: str) -> str | None:
    plants = Path(str(files("falsum.models")))
    if not (name.isidentifier() and (plant := plants / f"{name}.py").is_file()):
        return None
    code = "".join(map(digest, [plant, *sorted(plants.glob("_*.py"))]))
    return hashlib.sha256(code.encode()).hexdigest()


def _named(text: str) -> Iterator[Path]:
    """The files that it may name: whole, in a command line, after `=`, or as `path.py:name`."""
    words = [text]
    with suppress(ValueError):
        words += [word.strip('"') for word in shlex.split(text, posix=os.name != "nt")]
    for word in words:
        for name in word, word.rpartition("=")[2], word.rpartition(":")[0]:
            if os.path.isfile(path := os.path.expanduser(name.removeprefix("{here}/"))):
                yield Path(path)


def _contents(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if path.is_file() and not _CHANGED_BY_RUNNING.intersection(path.relative_to(folder).parts):
            yield path


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
