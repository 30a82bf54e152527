"""Running trials in processes of their own, so that one that crashes takes no other with it."""

import multiprocessing
import os
import signal
from collections.abc import Generator, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

from falsum.runs.folder import RunFolder
from falsum.systems.execution import ending
from falsum.workflows.crash import explained
from falsum.workflows.search import run_trial
from falsum.workflows.study_plan import Planned


class Job(NamedTuple):
    trial: Planned
    unfinished: Path | None  # its folder, if it was interrupted


class Done(NamedTuple):
    folder: Path | None = None
    failure: str | None = None


def run_all(jobs: Iterable[Job], processes: int) -> Generator[tuple[Job, Done], None, None]:
    """In the order of their ending. Closing the iterator stops whatever still runs."""
    context, waiting = multiprocessing.get_context("spawn"), iter(jobs)
    workers: dict[Any, Any] = {}  # by connection
    busy: dict[Any, Job] = {}
    try:
        while True:
            while len(busy) < processes and (job := next(waiting, None)):
                if not (connection := next(iter(workers.keys() - busy.keys()), None)):
                    connection, theirs = context.Pipe()
                    with theirs:
                        (process := context.Process(target=_serve, args=(theirs,))).start()
                    workers[connection] = process
                busy[connection] = job
                with suppress(ConnectionError):  # the answer will say how it died
                    connection.send(job)
            if not busy:
                return
            ready: Any = wait(list(busy))[0]
            try:
                done = ready.recv()
            except (EOFError, ConnectionError):
                (dead := workers.pop(ready)).join()
                ready.close()
                done = Done(failure=f"The trial's process {ending(dead.exitcode)}.")
            yield busy.pop(ready), done
    finally:
        for process in workers.values():
            process.kill()  # a run folder is sound at every instant
            process.join()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the study's to handle
    Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(_attempt(connection.recv()))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _attempt(job: Job) -> Done:
    try:
        folder = RunFolder(job.unfinished) if job.unfinished else None
        return Done(run_trial(job.trial.config, job.trial.tags, folder).path)
    except (Exception, SystemExit) as error:
        return Done(failure=explained(error))
