"""A process together with all that it starts."""

import math
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory, mkdtemp
from threading import Event, Thread
from time import monotonic
from typing import Any

import psutil

if sys.platform == "win32":
    from falsum.processes.windows import Group, kill, start_options
else:
    from falsum.processes.posix import Group, kill, start_options

LONGEST_WAIT = 0.2  # seconds at a stretch, because Ctrl-C does not interrupt a wait on Windows
_SCRATCH = "FALSUM_SCRATCH"
_SHELL_SIGNALS = 128  # a shell's exit status for a signal is this much more than its number
_WINDOWS_CRASHES = 0xC0000000  # statuses from here on, such as an access violation, are known in hexadecimal


@dataclass(frozen=True)
class Ended:
    """How a process ended. Its text completes a sentence, as in "The solver was killed by SIGSEGV"."""

    status: int

    def __str__(self) -> str:
        if self.status >= _WINDOWS_CRASHES:
            return f"crashed with status 0x{self.status:X}"
        number = -self.status if self.status < 0 else self.status - _SHELL_SIGNALS
        if sys.platform != "win32" and number in tuple(signal.Signals):
            return f"was killed by {signal.Signals(number).name}"
        return f"ended with exit status {self.status}"


def scratch_folder() -> TemporaryDirectory[str]:
    """In a child process it is removed even if the process is killed."""
    return TemporaryDirectory(prefix="falsum-", dir=os.environ.get(_SCRATCH), ignore_cleanup_errors=True)


class Tree:
    """`env` is added to this process's environment, `handle` is inherited, and `options` go to `Popen`."""

    def __init__(
        self,
        words: Sequence[str],
        env: Mapping[str, str] | None = None,
        handle: int | None = None,
        outlives_parent: bool = False,
        **options: Any,
    ) -> None:
        environment, scratch = {**os.environ, **(env or {})}, ""
        with ExitStack() as undo:
            if not outlives_parent:
                scratch = environment[_SCRATCH] = mkdtemp(prefix="falsum-", dir=os.environ.get(_SCRATCH))
                undo.callback(shutil.rmtree, scratch, ignore_errors=True)
            self.root = subprocess.Popen(
                words, env=environment, stdin=subprocess.DEVNULL, **start_options(handle), **options
            )
            undo.callback(self.root.kill)
            group = Group(self.root.pid, scratch, outlives_parent)
            self._gone = Event()
            Thread(target=self._clean_up, args=(group, scratch), daemon=True).start()
            undo.pop_all()

    def members(self) -> list[psutil.Process]:
        """The root, while it runs, and its descendants."""
        with suppress(psutil.Error):
            if self.root.returncode is None:
                root = psutil.Process(self.root.pid)
                return [root, *root.children(recursive=True)]
        return []

    def megabytes(self) -> float:
        resident = 0
        for member in self.members():
            with suppress(psutil.Error):
                resident += member.memory_info().rss
        return resident / 2**20

    def ends_within(self, seconds: float) -> bool:
        deadline = monotonic() + seconds
        while not self._gone.wait(min(deadline - monotonic(), LONGEST_WAIT)):
            if monotonic() >= deadline:
                return False
        return True

    def kill(self) -> Ended:
        """Kill whatever is left of it."""
        for member in self.members():
            with suppress(psutil.Error):
                kill(member)
        with suppress(PermissionError):  # on Windows, if it is ending already
            self.root.kill()
        self.ends_within(math.inf)
        return Ended(self.root.returncode)

    def _clean_up(self, group: Group, scratch: str) -> None:
        """Once the root has ended, in whatever way, so does the rest."""
        self.root.wait()
        group.kill()
        shutil.rmtree(scratch, ignore_errors=True)
        self._gone.set()
