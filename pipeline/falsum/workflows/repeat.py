"""Running a stored run or study again from its folder alone, and saying what differs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from falsum.errors import FalsumError
from falsum.nested import flattened, merged
from falsum.plurals import counted
from falsum.runs import records
from falsum.runs.folder import REPEATS, RUNS, RunFolder
from falsum.runs.migration import migrated
from falsum.runs.origins import composed_again
from falsum.runs.project import ARCHIVE, in_project, kept_names, relocated, unpack
from falsum.runs.records import STUDIES, TRIALS, Record, study_folder
from falsum.runs.sharing import restored
from falsum.workflows.config.choices import expand, texts
from falsum.workflows.config.compose import read_changes, users_config
from falsum.workflows.config.overrides import SHORT_FOR_REQUIREMENT, Overrides, as_words
from falsum.workflows.config.settings import Config
from falsum.workflows.jobs import run_job
from falsum.workflows.search import run_trial
from falsum.workflows.session import Listener, Session
from falsum.workflows.study_workers import processes_for, run_all
from falsum.workflows.track import DEFINED_IN_PYTHON

MOST_LISTED = 20
ONLY_KEPT_FILES = "Only the kept files are here. To work in your own directory, give --project DIR."


@dataclass(frozen=True)
class RepeatedRun:
    label: str
    run: RunFolder | None  # the new one, unless it failed
    failure: str | None = None
    changes: Sequence[str] = ()  # in the outcome
    first_difference: int | None = None  # the number of a simulation, from 1
    how: str = ""  # that simulation differs

    @property
    def same_outcome(self) -> bool:
        return self.failure is None and not self.changes

    @property
    def identical(self) -> bool:
        return self.same_outcome and self.first_difference is None

    def __str__(self) -> str:
        if self.failure is not None:
            return f"{self.label} failed here: {self.failure}"
        text = f"{self.label}: {'; '.join(self.changes) or 'the outcome is the same'}."
        if self.first_difference is None:
            return text
        return f"{text} Simulation {self.first_difference} is the first that differs: {self.how}."


@dataclass(frozen=True)
class Repetition:
    runs: Sequence[RepeatedRun]  # one, or a study's trials
    differences: Sequence[str]  # in versions, the platform, files and settings
    folder: Path  # of the new runs

    @property
    def same_outcome(self) -> bool:
        return all(run.same_outcome for run in self.runs)

    @property
    def identical(self) -> bool:
        """Whether each simulation also had the same input and the same robustness, to the last digit."""
        return all(run.identical for run in self.runs)

    def __str__(self) -> str:
        others = sorted((run for run in self.runs if not run.identical), key=lambda run: run.same_outcome)
        same, lines = sum(run.same_outcome for run in self.runs), []
        if self.differences:
            lines += ["What differs here:", *(f"  {line}" for line in self.differences)]
        elif any(run.run for run in self.runs):
            lines += ["The recorded versions, platform and files are the same here."]
        if len(self.runs) > 1:
            total = counted(len(self.runs), "trial")
            lines += [
                f"Of {total}, {same} had the same outcome, and {len(self.runs) - len(others)} were identical."
            ]
        elif self.identical:
            lines += [f"{self.runs[0].label}: the outcome is the same, and no simulation differs."]
        lines += map(str, others[:MOST_LISTED])
        lines += [f"{len(others) - MOST_LISTED} more differ."] * (len(others) > MOST_LISTED)
        return "\n".join([*lines, f"The repetition is in {self.folder}."])


class Job(NamedTuple):
    number: int
    config: Config
    tags: Mapping[str, str]
    project: Path


def repeat(
    original: str | Path | RunFolder,
    *overrides: Overrides,
    project: str | Path | None = None,
    runs: str | Path = RUNS,
    listener: Listener | None = None,
) -> Repetition:
    """Run a stored run or study again, from its folder or its name under `runs`. That runs the folder's code.

    It works in a new directory with the files that the folder has kept, or else in `project`, whose own
    files come first. Overrides are KEY=VALUE words that change the stored settings.
    """
    listener, changes = listener or Listener(), read_changes(as_words(overrides))
    source, root, originals = _read(original.path if isinstance(original, RunFolder) else original, runs)
    folder = Path(runs, REPEATS, f"{source.name}-{uuid4().hex[:6]}")
    place = Path(project or folder / "project").absolute()
    jobs = [
        Job(number, _config(record, changes, root, folder.absolute()), record.info["tags"], place)
        for number, record in enumerate(originals)
    ]
    if project is None:
        _require_files(source, originals)
    unpack(source / ARCHIVE, place)
    repeated, differences = {}, list[str]()
    listener.begin(f"repeating {source.name}", len(jobs), "runs")
    with closing(run_all(jobs, processes_for(jobs[0].config.workers), _run)) as ended:
        for job, done in ended:
            there = originals[job.number]
            listener.advance(failed=done.folder is None)
            if done.folder is None:
                repeated[job.number] = RepeatedRun(there.label, None, done.failure)
                differences += records.differences(there.info, None)
                differences += [ONLY_KEPT_FILES] * (project is None)
                continue
            here = Record.of(run := RunFolder(done.folder))
            first = records.first_difference(there, here) or (None, "")
            repeated[job.number] = RepeatedRun(
                there.label, run, None, records.changed_outcome(there, here), *first
            )
            differences += records.differences(there.info, here.info)
            differences += _excuses(there) if first[0] else ()
    differences += (f"The setting {key} was given anew." for key, _ in flattened(changes))
    return Repetition([repeated[i] for i in sorted(repeated)], list(dict.fromkeys(differences)), folder)


def _read(name: str | Path, runs: str | Path) -> tuple[Path, Path, list[Record]]:
    """Its folder, the folder of the runs beside it, and its records."""
    for folder in Path(name), study_folder(runs, str(name)):
        if (folder / TRIALS).is_file():
            if not (trials := records.read_study(folder)):
                raise FalsumError(f"{folder} holds no finished trial.")
            return folder.resolve(), folder.resolve().parent.parent, trials
        if folder.is_dir() and folder.parent.name == STUDIES:
            raise FalsumError(f"{folder} has no {TRIALS}. Run the study again, which writes it.")
    run = RunFolder.open(name, runs)
    return run.path.resolve(), run.path.resolve().parent, [Record.of(run)]


def _config(record: Record, changes: Mapping[str, Any], root: Path, folder: Path) -> Config:
    """It reaches no server or cluster that the folder names."""
    stored = relocated(migrated(record.config), record.files) | {"cluster": None}
    stored["tracking"] = {"dir": str(folder), "mlflow": False}
    originals = composed_again(record.info.get("overrides"), users_config)
    settings = restored(_changed(stored, changes), [lambda: RunFolder(root / record.name).config, *originals])
    if str(settings["model"]["name"]).endswith(DEFINED_IN_PYTHON):
        raise FalsumError(
            f"The model of {record.name} was defined in Python, so its folder cannot load it. "
            "Add model=FILE.py:NAME, with --project for the directory of that file."
        )
    for section in settings, settings.get("question") or {}:
        if section.get("reuse"):
            section["reuse"] = [_reused(str(name), root) for name in texts(section["reuse"])]
    return Config.of(settings)


def _changed(stored: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """With the command line's short forms."""
    settings = dict(stored)
    for key, value in changes.items():
        if key == "tracking":
            raise FalsumError("'tracking' cannot be changed. --runs says where a repetition goes.")
        if key in ("strategy", "parameterization") and isinstance(value, str):
            settings[key] = expand(key, {"name": value})
        else:
            settings = merged(
                settings, {"requirement": {key: value}} if key in SHORT_FOR_REQUIREMENT else {key: value}
            )
    return settings


def _reused(name: str, root: Path) -> str:
    try:
        return str(RunFolder.open(name, root).path.absolute())
    except FalsumError:
        raise FalsumError(f"It reused the run '{name}'. Copy that run's folder into {root} too.") from None


def _require_files(source: Path, originals: Sequence[Record]) -> None:
    if missing := sorted({*in_project(records.files_of(originals))} - {*kept_names(source / ARCHIVE)}):
        raise FalsumError(
            f"{source} has no copy of {', '.join(missing[:MOST_LISTED])}. A file is not kept if it is large "
            "or may hold a secret. Give --project DIR (in Python, project=DIR) for a directory that has it."
        )


def _excuses(original: Record) -> Iterator[str]:
    """Why a repetition need not be like it, even on one machine."""
    config = original.config
    if original.info.get("resumed"):
        yield "The original was resumed. If its budget changed then, it may have taken another course."
    if config.get("workers", 1) > 1 or config.get("cluster"):
        yield "With several workers, the order of simulations depends on their timing."
    if config.get("timeout") or config["budget"].get("seconds"):
        yield "A limit in seconds makes the outcome depend on the machine's speed."


def _run(job: Job) -> Path:
    """In a process of its own, where no module of the caller's stands in for one of the folder's."""
    os.chdir(job.project)
    session = Session(tags=job.tags)
    (run_trial if "row" in job.tags else run_job)(job.config, session)
    return session.runs[-1].path
