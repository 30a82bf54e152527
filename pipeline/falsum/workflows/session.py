"""What a job gets from its caller: somewhere to record, and someone to tell how it goes."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from falsum.runs.folder import RunFolder
from falsum.runs.mlflow.mirror import Mirror
from falsum.runs.sharing import shareable_overrides
from falsum.shell import command_line
from falsum.workflows.config.settings import Config, Tracking
from falsum.workflows.status import BAD_INPUT

if TYPE_CHECKING:
    from falsum.search.strategy import Observation


@dataclass(frozen=True)
class Completed:
    """A job that has ended, as `run` and `resume` return it."""

    config: Config
    result: Any  # by `config.kind`: a search's Result, a question's Answer, a CheckResult or a Study
    run: RunFolder | None  # a study has many
    gate: int  # the exit status under gate=true
    shrunk: Sequence[Any] = ()  # the first counterexample of each requirement, shrunk

    @property
    def status(self) -> int:
        """The command's exit status."""
        return self.gate if self.config.gate or self.gate == BAD_INPUT else 0


class Listener:
    """Is told how a job goes. This one prints nothing: pass an instance of a subclass as `listener`."""

    def begin(self, label: str, total: int | None = None, unit: str = "simulations") -> None:
        """A count of simulations or trials starts."""

    def advance(self, failed: bool = False, robustness: float = math.inf) -> None:
        """One simulation or trial has ended."""

    def simulated(self, observation: "Observation", trace: object = None) -> None:
        """A simulation has ended. By default this calls `advance`."""
        self.advance(observation.failure is not None, observation.robustness)

    def stage(self, label: str) -> None:
        """A step without a count starts."""

    def note(self, text: str) -> None:
        """Something that the result will tell as well, but a person may want to know now."""

    def warn(self, text: str) -> None:
        """Something may be amiss. By default this is a Python warning."""
        warnings.warn(text, stacklevel=2)

    def completed(self, job: Completed) -> None:
        """The result is there, though MLflow may still be catching up."""


@dataclass
class Session:
    listener: Listener = field(default_factory=Listener)
    follow: Callable[[Path], None] = lambda folder: None  # has a run folder mirrored
    tags: Mapping[str, Any] = field(default_factory=dict)
    overrides: Sequence[str] = ()  # as typed
    resumed: RunFolder | None = None
    runs: list[RunFolder] = field(default_factory=list)  # those that `track` has given out

    @property
    def in_sweep(self) -> bool:
        return "sweep" in self.tags

    @contextmanager
    def track(self, kind: str, config: Config) -> Iterator[RunFolder]:
        """A new, mirrored run folder; under `falsum resume`, the old one."""
        settings, tags = config.to_dict(), {**self.tags, **config.tracking.tags}
        if self.resumed:
            run = self.resumed.reopen(settings)
        else:
            run = RunFolder.create(config.tracking.dir, kind, settings, config.label, tags)
        self.runs.append(run)
        try:
            with run:
                self._record_command(run, shareable_overrides(self.overrides, settings))
                self.follow(run.path)
                yield run
        except (KeyboardInterrupt, OSError) as stop:
            stop.add_note(how_to_resume(run))
            raise

    def _record_command(self, run: RunFolder, words: list[str]) -> None:
        """What a resume changes is added to it, so that it still gives the run as it is now."""
        if not self.resumed:
            run.update(overrides=words, command=command_line("falsum", *words))
        elif words and "command" in run.info:
            run.update(command=f"{run.info['command']} {command_line(*words)}")


@contextmanager
def open_session(tracking: Tracking, listener: Listener, **options: Any) -> Iterator[Session]:
    """MLflow loads while the job gets ready, and has the whole run by the end of the block."""
    session = Session(listener, **options)
    if not tracking.mlflow:
        yield session
        return
    with Mirror(tracking.uri) as mirror:
        mirror.start()
        session.follow = mirror.follow

        def flush() -> None:
            for warning in mirror.flush():
                listener.warn(warning)

        try:
            yield session
        except Exception:
            if any(run.path.exists() for run in session.runs):  # bad input leaves none, and need not wait
                flush()
            raise
        flush()


def how_to_resume(run: RunFolder) -> str:
    return f"Its work is kept. To continue: {command_line('falsum', 'resume', run.path)}"
