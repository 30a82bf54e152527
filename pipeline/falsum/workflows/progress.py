"""What the terminal shows while a run is under way. It goes to standard error."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from falsum.search.strategy import Observation

LOG_SECONDS = 30.0  # between lines, where there is no terminal to draw on
COMPILING = "Compiling for this machine. That happens once; later runs start sooner."


class Progress:
    """An observer of a search, and a context manager: a live bar of simulations and best robustness."""

    def __init__(self, label: str, total: int | None, quiet: bool = False) -> None:
        self.label, self.total, self.quiet = label, total, quiet
        self.done, self.failed, self.best = 0, 0, math.inf
        self._bar: Any = None
        self._due = time.monotonic() + LOG_SECONDS

    def __enter__(self) -> Self:
        if sys.stderr.isatty() and not self.quiet:
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(bar_width=20),
                progress.TextColumn("{task.fields[state]}", markup=False),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
                refresh_per_second=5,
            )
            self._task = self._bar.add_task(self.label, total=self.total, state=self.state)
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, observation: "Observation", trace: object = None) -> None:
        self.done += 1
        self.failed += observation.failure is not None
        self.best = min(self.best, observation.robustness)  # NaN never wins as the second argument
        if self._bar:
            self._bar.update(self._task, completed=self.done, state=self.state)
        elif time.monotonic() > self._due and not self.quiet:
            print(f"{self.label}: {self.state}", file=sys.stderr, flush=True)
            self._due = time.monotonic() + LOG_SECONDS

    def stage(self, label: str) -> None:
        """Name a step that follows the search."""
        if self._bar:
            self._bar.update(self._task, description=label)

    @property
    def state(self) -> str:
        count = f"{self.done}/{self.total}" if self.total else str(self.done)
        best = f", best robustness {self.best:.4g}" if self.best < math.inf else ""
        return f"{count} simulations{best}" + (f", {self.failed} failed" if self.failed else "")


@contextmanager
def compilation_notice() -> Iterator[None]:
    """Explain the pause, if numba finds nothing in its cache."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                print(COMPILING, file=sys.stderr, flush=True)

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield
