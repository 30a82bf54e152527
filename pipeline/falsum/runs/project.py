"""The user's files that travel with a run or a study, so that it can be repeated without its project."""

import re
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from falsum.errors import FalsumError
from falsum.runs.credentials import holds_secret, is_secret
from falsum.runs.sources import PLANT

ARCHIVE = ".project.zip"  # the dot keeps it out of MLflow
MOST_BYTES = 10_000_000  # before compression
MOST_BYTES_OF_MANY = 1_000_000  # for each run of a sweep or a study
_KEY_FILES = {".env", ".pem", ".key", ".p12", ".pfx", ".lic", ".ppk", ".jks"}
_KEY_WORDS = {"key", "keys", "license", "licence", "licenses", "licences"}  # in the name of a data file

Entries = dict[str, tuple[ZipInfo, bytes]]


def recorded_files(info: Mapping[str, Any]) -> dict[str, str]:
    """All that run.json lists, each with its digest."""
    return {**info.get("sources", {}), **info.get("strategy_sources", {})}


def in_project(names: Iterable[str]) -> list[str]:
    """Those that lie inside the directory where the run began."""
    paths = {name: PureWindowsPath(name) for name in names if not name.startswith(PLANT)}  # reads both forms
    return [name for name, path in paths.items() if not path.anchor and ".." not in path.parts]


def packed(files: Mapping[str, str], archive: Path | None = None, limit: int = MOST_BYTES) -> bytes | None:
    """A zip file of what `archive` has, and of those `files` that may travel; None if there are no such.

    The smallest go first, so that data never crowds out code. A file edited since its use is left out.
    """
    entries: Entries = {}
    with suppress(FalsumError):
        entries = _entries(archive) if archive else {}
    before, room = len(entries), limit - sum(len(content) for _, content in entries.values())
    wanted = [name for name in in_project(files) if name not in entries and _may_travel(Path(name))]
    for name in sorted(wanted, key=lambda name: Path(name).stat().st_size):
        if Path(name).stat().st_size > room:
            break
        with suppress(OSError):
            content = Path(name).read_bytes()
            if sha256(content).hexdigest() == files[name] and not holds_secret(content, name.endswith(".py")):
                entries[name] = ZipInfo.from_file(name, strict_timestamps=False), content
                room -= len(content)
    if len(entries) == before:
        return None
    with ZipFile(buffer := BytesIO(), "w") as zipped:
        for entry, content in entries.values():
            zipped.writestr(entry, content, ZIP_DEFLATED)
    return buffer.getvalue()


def _may_travel(path: Path) -> bool:
    private = any(part.startswith(".") or is_secret(Path(part).stem) for part in path.parts)
    inside = path.resolve().is_relative_to(Path.cwd().resolve())  # a link may lead out
    return path.is_file() and inside and not private and not _is_key_file(path)


def _is_key_file(path: Path) -> bool:
    words = () if path.suffix == ".py" else re.findall("[a-z]+", path.name.lower())
    return bool(_KEY_FILES.intersection(map(str.lower, path.suffixes)) or _KEY_WORDS.intersection(words))


def kept_names(archive: Path) -> list[str]:
    return list(_entries(archive))


def unpack(archive: Path, project: Path) -> None:
    """It adds the files that `project` lacks, and replaces none."""
    project.mkdir(parents=True, exist_ok=True)
    for name, (entry, content) in _entries(archive).items():
        if not (path := project / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(path.stat().st_mode | entry.external_attr >> 16 & 0o111)  # a program stays one


def _entries(archive: Path) -> Entries:
    if not archive.exists():
        return {}
    try:
        with ZipFile(archive) as zipped:
            entries = [zipped.getinfo(name) for name in in_project(zipped.namelist())]
            if sum(entry.file_size for entry in entries) > MOST_BYTES:
                raise FalsumError(f"{archive} holds more than {MOST_BYTES:,} bytes of files.")
            return {entry.filename: (entry, zipped.read(entry)) for entry in entries if not entry.is_dir()}
    except (BadZipFile, zlib.error) as error:
        raise FalsumError(f"Cannot read {archive}: {error}") from None


def relocated(settings: Any, files: Mapping[str, str]) -> Any:
    """With relative names where the settings give the project's own files by their absolute paths."""
    if isinstance(settings, Mapping):
        return {key: relocated(value, files) for key, value in settings.items()}
    if isinstance(settings, list):
        return [relocated(value, files) for value in settings]
    if not isinstance(settings, str):
        return settings
    attribute = found[0] if (found := re.search(r":[\w.]+$", settings)) else ""
    path = PureWindowsPath(settings.removesuffix(attribute))
    if not path.anchor or path.as_posix() in files:
        return settings
    endings = (str(PurePosixPath(*path.parts[i:])) for i in range(1, len(path.parts)))
    return next((name + attribute for name in endings if name in files), settings)
