"""Running trials in processes of their own, so that one that crashes takes no other with it."""

import os
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from falsum.processes import Child, Ended, Parent, wait
from falsum.workflows.crash import explained

Job = TypeVar("Job")


class Done(NamedTuple):
    folder: Path | None = None
    failure: str | None = None


def processes_for(workers: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores // workers)


def run_all(
    jobs: Iterable[Job], processes: int, run: Callable[[Job], Path]
) -> Generator[tuple[Job, Done], None, None]:
    """`run` gives a job's folder. They come in the order of their ending, and closing stops the rest."""
    waiting = iter(jobs)
    idle: list[Child] = []
    busy: dict[Child, Job] = {}
    try:
        while True:
            while len(busy) < processes and (job := next(waiting, None)):
                worker = idle.pop() if idle else Child(_serve, run)
                busy[worker] = job
                worker.send(job)
            if not busy:
                return
            worker = wait(busy)[0]
            match worker.receive():
                case Ended() as ended:
                    yield busy.pop(worker), Done(failure=f"The trial's process {ended}.")
                case Done() as done:
                    idle.append(worker)
                    yield busy.pop(worker), done
    finally:
        for worker in [*idle, *busy]:
            worker.stop()  # a run folder is sound at every instant


def _serve(parent: Parent, run: Callable[[Job], Path]) -> None:
    for job in parent:
        try:
            parent.send(Done(run(job)))
        except (Exception, SystemExit) as error:
            parent.send(Done(failure=explained(error)))
