"""The process behind a `Mirror`: it reads requests, a line of JSON each, until its parent is gone."""

import gc
import json
import math
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TextIO

from falsum.errors import FalsumError
from falsum.runs.folder import RUNNING, RunFolder
from falsum.runs.mlflow.export import Stores
from falsum.runs.mlflow.store import import_mlflow, spare_the_disk

PERIOD = 2.0  # seconds between looks at the folders
RETRY = 30.0  # the same, after a failure
# MLflow's client is made to work without these, and then loads a third sooner.
ARRAY_LIBRARIES = ("numpy", "pandas", "pyarrow", "scipy")
GRACE = 0.3  # a dying parent closes its pipe a little before it frees its lock


def catch_up(stores: Stores, pending: dict[Path, None]) -> list[str]:
    """Sync the folders, and forget those whose runs have ended. Returns what went wrong."""
    runs = [RunFolder(path) for path in pending]
    ended = [run.path for run in runs if _has_ended(run)]
    problems = stores.catch_up(runs)
    problems = {path: problem for path, problem in problems.items() if path.exists()}  # not refused runs
    for path in ended:
        if path not in problems:
            del pending[path]
    return list(dict.fromkeys(problems.values()))


def _has_ended(run: RunFolder) -> bool:
    try:
        return run.status != RUNNING
    except FalsumError:
        return True


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # nothing that MLflow prints may pass for an answer
    requests: SimpleQueue[dict[str, Any] | None] = SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            if line.endswith("\n"):
                requests.put(json.loads(line))
        requests.put(None)

    Thread(target=listen, daemon=True).start()
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "8")  # a run ends by waiting for this process
    for unused in ARRAY_LIBRARIES:
        sys.modules[unused] = None  # type: ignore[assignment]
    gc.disable()  # a fifth of the import is spent looking for garbage that is not there
    import_mlflow()
    spare_the_disk()
    gc.freeze()
    gc.enable()
    with Stores((requests.get() or {}).get("uri")) as stores:
        serve(stores, requests, answers)
    os._exit(0)  # unloading MLflow would take longer than all the rest


def serve(stores: Stores, requests: SimpleQueue[dict[str, Any] | None], answers: TextIO) -> None:
    pending: dict[Path, None] = {}
    problems: list[str] = []
    looked = -math.inf
    while True:
        due = looked + (RETRY if problems else PERIOD)
        try:
            request = requests.get(timeout=max(0.0, due - time.monotonic()) if pending else None)
        except Empty:
            problems, looked = catch_up(stores, pending), time.monotonic()
            continue
        if request is None:
            break
        if "follow" in request:
            pending[Path(request["follow"])] = None
            continue
        if not (problems and time.monotonic() - looked < PERIOD):  # or it has only just failed
            problems = catch_up(stores, pending)
        with suppress(OSError):
            print(json.dumps(problems), file=answers, flush=True)
        if problems:  # reported, and left to `falsum log`
            pending, problems = {}, []
    if pending:
        time.sleep(GRACE)
        catch_up(stores, pending)


if __name__ == "__main__":
    main()
