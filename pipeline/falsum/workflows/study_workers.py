"""Running trials in processes of their own, so that one that crashes takes no other with it."""

from collections.abc import Generator, Iterable
from pathlib import Path
from typing import NamedTuple

from falsum.processes import Child, Ended, Parent, wait
from falsum.runs.folder import RunFolder
from falsum.runs.model_changes import LAUNCH
from falsum.workflows.crash import explained
from falsum.workflows.search import run_trial
from falsum.workflows.session import Session
from falsum.workflows.study_plan import Planned


class Job(NamedTuple):
    trial: Planned
    unfinished: Path | None  # its folder, if it was interrupted
    launch: str  # tells this start of the study from others


class Done(NamedTuple):
    folder: Path | None = None
    failure: str | None = None


def run_all(jobs: Iterable[Job], processes: int) -> Generator[tuple[Job, Done], None, None]:
    """In the order of their ending. Closing the iterator stops whatever still runs."""
    waiting = iter(jobs)
    idle: list[Child] = []
    busy: dict[Child, Job] = {}
    try:
        while True:
            while len(busy) < processes and (job := next(waiting, None)):
                worker = idle.pop() if idle else Child(_serve)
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


def _serve(parent: Parent) -> None:
    for job in parent:
        parent.send(_attempt(job))


def _attempt(job: Job) -> Done:
    try:
        trial, resumed = job.trial, RunFolder(job.unfinished) if job.unfinished else None
        tags, overrides = {**trial.tags, LAUNCH: job.launch}, () if resumed else trial.overrides
        return Done(run_trial(trial.config, Session(tags=tags, overrides=overrides, resumed=resumed)).path)
    except (Exception, SystemExit) as error:
        return Done(failure=explained(error))
