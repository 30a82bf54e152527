"""The process behind a `Mirror`, and the messages between the two."""

import gc
import math
import os
import time
from dataclasses import dataclass
from pathlib import Path

from falsum.errors import FalsumError
from falsum.processes import Parent
from falsum.runs.folder import RUNNING, RunFolder
from falsum.runs.mlflow.export import Exporter
from falsum.runs.mlflow.store import import_mlflow

PERIOD = 2.0  # seconds between looks at the folders
RETRY = 30.0  # the same, after a failure
GRACE = 0.3  # a dying parent closes its pipe a little before it frees its lock
SERVER_PATIENCE = "8"  # seconds, since a run ends by waiting for this process


@dataclass(frozen=True)
class Follow:
    folder: Path


@dataclass(frozen=True)
class Flush:
    """Is answered by `Flushed`."""


@dataclass(frozen=True)
class Flushed:
    problems: list[str]
    notices: list[str]


def serve(parent: Parent, uri: str | None) -> None:
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", SERVER_PATIENCE)
    gc.disable()  # a fifth of the import would be spent looking for garbage that is not there
    import_mlflow()
    gc.freeze()
    gc.enable()
    exporter = Exporter(uri)
    folders: list[Path] = []
    due = 0.0
    try:
        while True:
            match parent.receive(due - time.monotonic() if folders else math.inf):
                case Follow(folder):
                    folders += [] if folder in folders else [folder]
                case Flush():
                    problems = _export(exporter, folders)
                    parent.send(Flushed(problems, exporter.notices))
                    exporter.notices = []
                    # Runs that have ended are left to `falsum log`.
                    folders = [folder for folder in folders if _is_running(RunFolder(folder))]
                case None:
                    problems = _export(exporter, folders)
                    due = time.monotonic() + (RETRY if problems else PERIOD)
    except EOFError:
        if folders:
            time.sleep(GRACE)
            _export(exporter, folders)
    os._exit(0)  # unloading MLflow would take longer than all the rest


def _export(exporter: Exporter, folders: list[Path]) -> list[str]:
    """Returns what went wrong, and leaves in `folders` those that need another look."""
    runs = [RunFolder(folder) for folder in folders]
    running = [run.path for run in runs if _is_running(run)]
    # A run that was refused as bad input has removed its folder.
    problems = {folder: problem for folder, problem in exporter.export(runs).items() if folder.exists()}
    folders[:] = dict.fromkeys([*running, *problems])
    return list(dict.fromkeys(problems.values()))


def _is_running(run: RunFolder) -> bool:
    try:
        return run.status == RUNNING
    except FalsumError:
        return False
