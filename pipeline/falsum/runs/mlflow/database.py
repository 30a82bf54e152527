"""The SQLite file of a local store, handled as a whole. Its tables are MLflow's own business."""

import os
import shutil
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from falsum.processes import run_program, scratch_folder

Connect = Callable[[str], Any]  # MlflowClient, which takes seconds to import


def uri_of(path: Path) -> str:
    return "sqlite:///" + path.as_posix().replace("%", "%25").replace("?", "%3F")


def create_if_missing(path: Path, connect: Connect) -> None:
    """A database killed while MLflow builds it never opens again, so it gets its name only when whole."""
    if path.exists():
        return
    for log in ("wal", "shm", "journal"):  # that of a deleted database would spoil the new one
        Path(f"{path}-{log}").unlink(missing_ok=True)
    _write_empty(path, connect)


def make_usable(path: Path, connect: Connect) -> str | None:
    """Migrate a database of another MLflow release, or else empty it. Returns what the user must know."""
    if not path.exists() or _fits_this_release(path, connect):
        return None
    kept = path.with_name(f"mlflow-{time.strftime('%Y%m%d-%H%M%S')}.db")
    _copy(path, kept)
    run_program([sys.executable, "-P", "-m", "mlflow", "db", "upgrade", uri_of(path)])
    if _fits_this_release(path, connect):
        return f"{path} was migrated for MLflow {version('mlflow')}. The earlier file is kept as {kept}."
    with scratch_folder() as folder:
        _write_empty(empty := Path(folder, "empty.db"), connect)
        _copy(empty, path)
    return (
        f"MLflow {version('mlflow')} can neither read nor migrate {path}, so it starts afresh, and "
        f"`falsum log` fills it. Names, descriptions and tags that you gave in MLflow are only in {kept}, "
        "which the release that wrote it can open."
    )


def _fits_this_release(path: Path, connect: Connect) -> bool:
    try:
        connect(uri_of(path)).search_experiments(max_results=1)
    except Exception as error:
        # MLflow has no error class for this. Any other trouble, such as a lock, is no reason to start afresh.
        if "database schema" in str(error) or "locate revision" in str(error):
            return False
        raise
    return True


def _write_empty(path: Path, connect: Connect) -> None:
    """Building one takes seconds, so a copy is kept in the user's cache folder."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "falsum")
    template = cache / f"mlflow-{version('mlflow')}.db"
    if template.exists():
        _place(template, path)
        return
    with scratch_folder() as folder:
        built = Path(folder, "mlflow.db")
        connect(uri_of(built)).search_experiments()
        _place(built, path)
        with suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
            _place(built, template)


def _place(source: Path, target: Path) -> None:
    draft = target.with_name(f".{uuid4().hex}.db")
    shutil.copyfile(source, draft)
    draft.replace(target)


def _copy(source: Path, target: Path) -> None:
    """Through SQLite, which is safe while other connections are open."""
    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
        original.backup(copy)
