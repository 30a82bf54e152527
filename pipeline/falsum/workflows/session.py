"""What a job gets from the command that runs it: somewhere to record, and leave to print."""

import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from falsum.runs.credentials import conceal
from falsum.runs.folder import RunFolder
from falsum.runs.mlflow.mirror import Mirror
from falsum.workflows.config.settings import Config

# Each of these has `run_job(config: Config, session: Session) -> int`, which returns the exit status.
JOBS = {
    "search": "falsum.workflows.search",
    "check": "falsum.cli.verbs.check",
    "study": "falsum.workflows.study",
    "analysis": "falsum.workflows.analysis",
}


@dataclass
class Session:
    mirror: Mirror | None = None
    quiet: bool = False  # in a sweep, which prints a line a run by itself
    tags: Mapping[str, Any] = field(default_factory=dict)
    overrides: Sequence[str] = ()  # as typed; `cli.compose.compose` takes them
    resumed: RunFolder | None = None
    runs: list[RunFolder] = field(default_factory=list)  # those that `track` has given out

    def run(self, config: Config) -> int:
        return import_module(JOBS[config.kind]).run_job(config, self)

    @contextmanager
    def track(self, kind: str, config: Config, label: str | None = None) -> Iterator[RunFolder]:
        """A new, mirrored run folder; under `falsum resume`, the old one."""
        settings, tags = config.to_dict(), {**self.tags, **config.tracking.tags}
        if self.resumed:
            run = self.resumed.reopen(settings)
        else:
            run = RunFolder.create(config.tracking.dir, kind, settings, label or config.label, tags)
        self.runs.append(run)
        try:
            with run:
                if self.overrides and not self.resumed:
                    run.update(command=shlex.join(["falsum", *map(conceal, self.overrides)]))
                self.follow(run)
                yield run
        except (KeyboardInterrupt, OSError) as stop:
            stop.add_note(how_to_resume(run))
            raise

    def follow(self, run: RunFolder) -> None:
        if self.mirror:
            self.mirror.follow(run.path)


@contextmanager
def open_session(config: Config, **options: Any) -> Iterator[Session]:
    """MLflow loads while the job gets ready, and has the whole run by the end of the block."""
    if not config.tracking.mlflow:
        yield Session(**options)
        return
    with Mirror(config.tracking.uri) as mirror:
        mirror.start()
        session = Session(mirror, **options)
        try:
            yield session
        except Exception:
            if any(run.path.exists() for run in session.runs):
                warn(mirror.flush())
            raise
        warn(mirror.flush())


def how_to_resume(run: RunFolder) -> str:
    return f"Its work is kept. To continue: falsum resume {shlex.quote(str(run.path))}"


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"falsum: {warning}", file=sys.stderr)
