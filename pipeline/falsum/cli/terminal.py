"""What the terminal shows of a job: its progress on standard error, and then its result."""

import math
import sys
import time
from contextlib import ExitStack
from itertools import groupby
from typing import TYPE_CHECKING, Any

from falsum.plurals import counted
from falsum.shell import command_line
from falsum.workflows.session import Completed, Listener

if TYPE_CHECKING:
    from falsum.workflows.study import Study
    from falsum.workflows.study_plan import Planned

LOG_SECONDS = 30.0  # between lines, where there is no terminal to draw on
COMPILING = "Compiling for this machine. That happens once; later runs start sooner."


class Terminal(Listener, ExitStack):
    """A context manager, with a live bar of what is done and the best robustness."""

    _bar: Any = None

    def begin(self, label: str, total: int | None = None, unit: str = "simulations") -> None:
        self.close()
        self.label, self.total, self.unit = label, total, unit
        self.done, self.failed, self.best = 0, 0, math.inf
        self._due = time.monotonic() + LOG_SECONDS
        if unit == "simulations":
            self.enter_context(_compilation_notice())
        if sys.stderr.isatty():
            self._bar = self.enter_context(_progress_bar())
            self._task = self._bar.add_task(label, total=total, state=self._state())

    def advance(self, failed: bool = False, robustness: float = math.inf) -> None:
        self.done += 1
        self.failed += failed
        self.best = min(self.best, robustness)  # NaN never wins as the second argument
        if self._bar:
            self._bar.update(self._task, completed=self.done, state=self._state())
        elif time.monotonic() > self._due:
            self.note(f"{self.label}: {self._state()}")
            self._due = time.monotonic() + LOG_SECONDS

    def stage(self, label: str) -> None:
        if self._bar:
            self._bar.update(self._task, description=label)

    def note(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        self.note(f"falsum: {text}")

    def completed(self, job: Completed) -> None:
        self.close()
        if job.run is None:
            self._show_study(job.result)
        elif job.config.kind == "search":
            from falsum.report.terminal import print_search

            print_search(job.result, job.shrunk, job.run.path)
        elif job.config.kind == "analysis":
            from falsum.report.analysis import print_answer
            from falsum.runs.analyses import load_answer

            print_answer(*load_answer(job.run), job.run.path)
        else:
            from falsum.cli.verbs.check import show

            show(job.result, bool(job.config.model.get("states")))
            print(f"Run: {job.run.path}")

    def _state(self) -> str:
        count = f"{self.done}/{self.total}" if self.total else str(self.done)
        best = f", best robustness {self.best:.4g}" if self.best < math.inf else ""
        return f"{count} {self.unit}{best}" + (f", {self.failed} failed" if self.failed else "")

    def _show_study(self, study: "Study") -> None:
        from falsum.report.comparison.tables import as_terminal

        if study.rows:
            print(as_terminal(study.rows), end="", flush=True)
        if study.folder:
            print(f"\nThe table (CSV, Markdown, LaTeX) and its curves (PNG, PDF) are in {study.folder}.")
        for error, trials in study.failures.items():
            self.note(f"\nfalsum: These trials failed: {_listed(trials)}\n{error}")
        again = " Run the study again to retry the others." if study.failures else ""
        print(f"\n{len(study.runs)} of {counted(study.trials, 'trial')} finished.{again}")
        if study.runs:
            print(f"Next: `{command_line('falsum', 'compare', study.name)}` for other forms, or `falsum ui`.")


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        Terminal().warn(warning)


def _listed(trials: "list[Planned]") -> str:
    """Every trial, with the seeds of one row together."""
    rows = groupby(sorted(trials, key=lambda trial: trial.row), key=lambda trial: trial.row)
    return "; ".join(f"{name}, seed {', '.join(str(one.config.seed) for one in row)}" for name, row in rows)


def _progress_bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TextColumn("{task.fields[state]}", markup=False),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=5,
    )


def _compilation_notice() -> Any:
    """A context manager that explains the pause, if numba finds nothing in its cache."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                print(COMPILING, file=sys.stderr, flush=True)

        def on_end(self, _: object) -> None:
            pass

    return event.install_listener("numba:compile", Notice())
