"""A study as a job: every trial that is still missing, on all cores, and then the table."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from filelock import FileLock, Timeout

from falsum.errors import FalsumError
from falsum.plurals import counted
from falsum.runs.folder import FINISHED, INTERRUPTED, RunFolder, find_runs
from falsum.runs.trials import read_configs, trials_of
from falsum.workflows.config.settings import Config
from falsum.workflows.progress import Progress
from falsum.workflows.session import Session
from falsum.workflows.status import BAD_INPUT
from falsum.workflows.study_plan import Plan, Planned, plan
from falsum.workflows.study_workers import Job, run_all

STUDIES = "studies"  # beside the runs: a folder for each study's tables and curves


class _Progress(Progress):
    @property
    def state(self) -> str:
        failed = f", {self.failed} failed" if self.failed else ""
        return f"{self.done}/{self.total} trials{failed}" if self.total else ""


def run_job(config: Config, session: Session) -> int:
    if session.quiet:
        raise FalsumError(
            "A study is a sweep already. Run it without -m, and list its choices under 'study'."
        )
    with _Progress("planning the study", None):
        study, root = plan(config, session.overrides), Path(config.tracking.dir)
    folder = root / STUDIES / re.sub(r"\W", "_", study.name)
    with _exclusive(folder, study.name):
        failures = _run_missing(study, root, config, session)
        stored = _stored(study, root)
        for run in (run for runs in stored.values() for run in runs):
            session.follow(run)  # also those that failed, or that an earlier attempt left unmirrored
        finished = [last for trial in study.trials if (last := _latest(stored, trial, FINISHED))]
        violated = bool(finished) and _present(finished, folder if config.report else None)
    for error, trials in failures.items():
        print(f"\nfalsum: These trials failed: {_listed(trials)}\n{error}", file=sys.stderr)
    again = " Run the study again to retry the others." if failures else ""
    print(f"\n{len(finished)} of {counted(len(study.trials), 'trial')} finished.{again}")
    if finished:
        print(f"Next: `falsum compare {shlex.quote(study.name)}` for other forms, or `falsum ui`.")
    return BAD_INPUT if failures else int(config.gate and violated)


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
    print(f"Study {study.name}: {share} to run, {processes} at a time.", file=sys.stderr)
    failures: dict[str, list[Planned]] = {}
    with _Progress(study.name, len(jobs)) as progress, closing(run_all(jobs, processes)) as ended:
        for job, done in ended:
            if done.folder:
                session.follow(RunFolder(done.folder))
            if done.failure is not None:
                if done.failure not in failures:  # at once, since a study may have hours to go
                    summary = done.failure.partition("\n")[0]
                    print(f"falsum: {job.trial.config.label} failed: {summary}", file=sys.stderr)
                failures.setdefault(done.failure, []).append(job.trial)
            outcome: Any = SimpleNamespace(failure=done.failure, robustness=0.0)
            progress(outcome)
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


def _present(runs: list[RunFolder], folder: Path | None) -> bool:
    """Print the table, and write it and the curves to `folder`. Returns whether anything was violated."""
    from falsum.report.comparison.statistics import compare
    from falsum.report.comparison.tables import as_terminal

    read_configs(runs)
    rows = compare(trial for run in runs for trial in trials_of(run))
    print(as_terminal(rows), end="", flush=True)
    if folder:
        from falsum.report.comparison.files import write_comparison

        write_comparison(rows, folder)
        print(f"\nThe table (CSV, Markdown, LaTeX) and its curves (PNG, PDF) are in {folder}.")
    return any(row.successes for row in rows)


def _listed(trials: list[Planned]) -> str:
    """Every trial, with the seeds of one row together."""
    rows: dict[str, list[Planned]] = {}
    for trial in sorted(trials, key=lambda trial: (trial.tags["row"], trial.config.seed)):
        rows.setdefault(trial.tags["row"], []).append(trial)
    return "; ".join(
        " ".join(row[0].tags[group] for group in ("requirement", "strategy", "parameterization")).strip()
        + f", seed {_spans([trial.config.seed for trial in row])}"
        for row in rows.values()
    )


def _spans(numbers: list[int]) -> str:
    """Such as 0-3, 7."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
