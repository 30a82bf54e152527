"""A study as a job: every trial that is still missing, on all cores, and then the table."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from falsum.errors import FalsumError
from falsum.plurals import counted
from falsum.report.comparison.statistics import Row, compare
from falsum.runs.folder import FINISHED, INTERRUPTED, RunFolder, find_runs
from falsum.runs.trials import read_configs, trials_of
from falsum.workflows.config.settings import Config
from falsum.workflows.session import Completed, Session
from falsum.workflows.status import BAD_INPUT, VIOLATED
from falsum.workflows.study_plan import Plan, Planned, plan
from falsum.workflows.study_workers import Job, run_all

STUDIES = "studies"  # beside the runs: a folder for each study's tables and curves


@dataclass(frozen=True)
class Study:
    name: str
    trials: int  # how many were planned
    runs: list[RunFolder]  # those that have finished
    rows: list[Row]
    failures: dict[str, list[Planned]]  # by their error
    folder: Path | None  # of the tables and curves


def run_study(config: Config, session: Session) -> Completed:
    if session.in_sweep:
        raise FalsumError(
            "A study is a sweep already. Run it without -m, and list its choices under 'study'."
        )
    session.listener.begin("planning the study", unit="trials")
    study, root = plan(config, session.overrides), Path(config.tracking.dir)
    folder = root / STUDIES / re.sub(r"\W", "_", study.name)
    with _exclusive(folder, study.name):
        failures = _run_missing(study, root, config, session)
        stored = _stored(study, root)
        for run in (run for runs in stored.values() for run in runs):
            session.follow(run.path)  # also those that failed, or that an earlier attempt left unmirrored
        finished = [last for trial in study.trials if (last := _latest(stored, trial, FINISHED))]
        read_configs(finished)
        rows = compare(trial for run in finished for trial in trials_of(run)) if finished else []
        if written := bool(rows) and config.report:
            from falsum.report.comparison.files import write_comparison

            write_comparison(rows, folder)
    result = Study(study.name, len(study.trials), finished, rows, failures, folder if written else None)
    gate = BAD_INPUT if failures else VIOLATED if any(row.successes for row in rows) else 0
    return Completed(config, result, None, gate)


@contextmanager
def _exclusive(folder: Path, name: str) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=1)
    except Timeout:
        raise FalsumError(f"Study '{name}' is running already.") from None
    try:
        with lock:
            yield
    except KeyboardInterrupt as stop:
        stop.add_note("Its work is kept. The same command continues the study.")
        raise


def _run_missing(study: Plan, root: Path, config: Config, session: Session) -> dict[str, list[Planned]]:
    """Returns the trials that failed, by their error."""
    stored, jobs = _stored(study, root), []
    # Seed by seed, so that a study that is stopped early still covers every row.
    for trial in sorted(study.trials, key=lambda trial: trial.config.seed):
        if not _latest(stored, trial, FINISHED):
            stopped = _latest(stored, trial, INTERRUPTED)
            jobs.append(Job(trial, stopped.path if stopped else None))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    processes = study.jobs or max(1, cores // config.workers)
    share = f"{len(jobs)} of {counted(len(study.trials), 'trial')}"
    session.listener.note(f"Study {study.name}: {share} to run, {processes} at a time.")
    session.listener.begin(study.name, len(jobs), "trials")
    failures: dict[str, list[Planned]] = {}
    with closing(run_all(jobs, processes)) as ended:
        for job, done in ended:
            if done.folder:
                session.follow(done.folder)
            if done.failure is not None:
                if done.failure not in failures:  # at once, since a study may have hours to go
                    summary = done.failure.partition("\n")[0]
                    session.listener.note(f"{job.trial.config.label} failed: {summary}")
                failures.setdefault(done.failure, []).append(job.trial)
            session.listener.advance(failed=done.failure is not None)
    return failures


def _stored(study: Plan, root: Path) -> dict[str, list[RunFolder]]:
    """The folders of the study's trials, by key, oldest first."""
    stored: dict[str, list[RunFolder]] = {trial.key: [] for trial in study.trials}
    for run in find_runs(root):
        with suppress(FalsumError):  # a damaged folder is a missing trial
            ours = run.tags.get("study") == study.name and run.tags.get("trial") in stored
            if ours and (run.info["status"] != FINISHED or run.result):
                stored[run.tags["trial"]].append(run)
    return stored


def _latest(stored: Mapping[str, list[RunFolder]], trial: Planned, status: str) -> RunFolder | None:
    return next((run for run in reversed(stored[trial.key]) if run.status == status), None)
