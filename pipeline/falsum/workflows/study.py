"""A study as a job: every trial that is still missing, on all cores, and then the table."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from filelock import FileLock, Timeout

from falsum.errors import FalsumError
from falsum.plurals import counted
from falsum.report.comparison.statistics import Row, compare
from falsum.runs.folder import FINISHED, INTERRUPTED, RunFolder, find_runs
from falsum.runs.model_changes import LAUNCH, trial_is_current
from falsum.runs.records import study_folder, write_study
from falsum.runs.searches import load_result
from falsum.runs.trials import read_configs, trials_of
from falsum.workflows.config.requirements import model_loader
from falsum.workflows.config.settings import Config
from falsum.workflows.search import run_trial
from falsum.workflows.session import Completed, Session
from falsum.workflows.status import BAD_INPUT, UNKNOWN, VIOLATED, search_gate, unmet_conditions, worst
from falsum.workflows.study_plan import Plan, Planned, plan
from falsum.workflows.study_workers import processes_for, run_all


class Job(NamedTuple):
    trial: Planned
    unfinished: Path | None  # its folder, if it was interrupted
    launch: str  # tells this start of the study from others


@dataclass(frozen=True)
class Study:
    """A study that has ended. `rows` compare its methods, and `folder` holds the tables and curves."""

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
    folder = study_folder(root, study.name)
    with _exclusive(folder, study.name):
        stored = _current_runs(study, root)
        by_trial = {key: run for key, run in stored.items() if run.status == FINISHED}
        missing = [trial for trial in study.trials if trial.key not in by_trial]
        added, failures = _run(study, missing, stored, config, session)
        by_trial |= added
        for run in _runs_of(study, root):
            session.follow(run.path)  # also those that failed, or that an earlier attempt left unmirrored
        finished = [by_trial[trial.key] for trial in study.trials if trial.key in by_trial]
        read_configs(finished)
        write_study(folder, finished)
        rows = compare(trial for run in finished for trial in trials_of(run)) if finished else []
        if written := bool(rows) and config.report:
            from falsum.report.comparison.files import write_comparison

            # The curves of version 0.1.0 lack the mark by which they would be recognised and replaced.
            for plot in [*folder.glob("survival*.p??"), *folder.glob("robustness*.p??")]:
                plot.unlink()
            write_comparison(rows, folder)
    for name, condition in unmet_conditions(finished).items():
        session.listener.warn(f"{name}: no simulation of any trial met {condition}.")
    result = Study(study.name, len(study.trials), finished, rows, failures, folder if written else None)
    return Completed(config, result, None, BAD_INPUT if failures else worst(map(_gate, finished)))


def _gate(trial: RunFolder) -> int:
    result = trial.result or {}
    if result["counterexamples"] or result.get("failed_assertions"):
        return VIOLATED
    if result.get("antecedent_share") == 0:  # whether that fails depends on the model's constraints
        return search_gate(load_result(trial))
    return UNKNOWN if result["failures"] or result.get("undecided") or not result["simulations"] else 0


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


def _run(
    study: Plan, missing: list[Planned], stored: Mapping[str, RunFolder], config: Config, session: Session
) -> tuple[dict[str, RunFolder], dict[str, list[Planned]]]:
    """Returns the trials that finished, by their key, and those that failed, by their error."""
    launch = uuid4().hex[:8]
    # Seed by seed, so that a study that is stopped early still covers every row.
    jobs = [
        Job(trial, stored[trial.key].path if trial.key in stored else None, launch)
        for trial in sorted(missing, key=lambda trial: trial.config.seed)
    ]
    processes = study.jobs or processes_for(config.workers)
    share = f"{len(jobs)} of {counted(len(study.trials), 'trial')}"
    session.listener.note(f"Study {study.name}: {share} to run, {processes} at a time.")
    session.listener.begin(study.name, len(jobs), "trials")
    finished: dict[str, RunFolder] = {}
    failures: dict[str, list[Planned]] = {}
    with closing(run_all(jobs, processes, _run_one)) as ended:
        for job, done in ended:
            if done.folder:
                finished[job.trial.key] = RunFolder(done.folder)
                session.follow(done.folder)
            if done.failure is not None:
                if done.failure not in failures:  # at once, since a study may have hours to go
                    summary = done.failure.partition("\n")[0]
                    session.listener.note(f"{job.trial.config.label} failed: {summary}")
                failures.setdefault(done.failure, []).append(job.trial)
            session.listener.advance(failed=done.failure is not None)
    return finished, failures


def _run_one(job: Job) -> Path:
    trial, resumed = job.trial, RunFolder(job.unfinished) if job.unfinished else None
    tags, overrides = {**trial.tags, LAUNCH: job.launch}, () if resumed else trial.overrides
    return run_trial(trial.config, Session(tags=tags, overrides=overrides, resumed=resumed)).path


def _current_runs(study: Plan, root: Path) -> dict[str, RunFolder]:
    """For each trial, by its key, the latest run on today's model: a finished one, or else an interrupted."""
    configs = {trial.key: trial.config for trial in study.trials}
    current: dict[str, RunFolder] = {}
    checked: dict[str, str | None] = {}
    newest_first = _runs_of(study, root)[::-1]
    for status in FINISHED, INTERRUPTED:
        for run in newest_first:
            key, config = run.tags["trial"], configs[run.tags["trial"]]
            wanted = key not in current and run.status == status
            if wanted and trial_is_current(run, model_loader(config), checked, **config.execution()):
                current[key] = run
    return current


def _runs_of(study: Plan, root: Path) -> list[RunFolder]:
    keys, runs = {trial.key for trial in study.trials}, []
    for run in find_runs(root):
        with suppress(FalsumError):  # a damaged folder is a missing trial
            ours = run.tags.get("study") == study.name and run.tags.get("trial") in keys
            if ours and (run.info["status"] != FINISHED or run.result):
                runs.append(run)
    return runs
