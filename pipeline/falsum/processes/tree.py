"""A process together with all that it starts."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory, mkdtemp
from time import monotonic
from typing import Any

import psutil

if sys.platform == "win32":
    from falsum.processes.windows import Group, start_options
else:
    from falsum.processes.posix import Group, start_options

LONGEST_WAIT = 0.2  # seconds at a stretch, because Ctrl-C does not interrupt a wait on Windows
_SCRATCH = "FALSUM_SCRATCH"
_NICER = 6  # leaves a process about a fifth of a core that it shares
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
        self._ended: Ended | None = None
        self._scratch = ""
        environment = {**os.environ, **(env or {})}
        if not outlives_parent:
            self._scratch = environment[_SCRATCH] = mkdtemp(prefix="falsum-", dir=os.environ.get(_SCRATCH))
        try:
            self.root = subprocess.Popen(
                words, env=environment, stdin=subprocess.DEVNULL, **start_options(handle), **options
            )
        except BaseException:
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise
        self._group = Group(self.root.pid, self._scratch, outlives_parent)

    def members(self) -> list[psutil.Process]:
        """The root, while it runs, and its descendants."""
        with suppress(psutil.Error):
            if self.root.poll() is None:
                root = psutil.Process(self.root.pid)
                return [root, *root.children(recursive=True)]
        return []

    def megabytes(self) -> float:
        resident = 0
        for member in self.members():
            with suppress(psutil.Error):
                resident += member.memory_info().rss
        return resident / 2**20

    def lower_priority(self) -> None:
        for member in self.members():
            with suppress(psutil.Error):
                member.nice(
                    psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else os.nice(0) + _NICER
                )

    def ends_within(self, seconds: float) -> bool:
        deadline = monotonic() + seconds
        while self.root.poll() is None and (left := deadline - monotonic()) > 0:
            with suppress(subprocess.TimeoutExpired):
                self.root.wait(min(left, LONGEST_WAIT))
        return self.root.returncode is not None

    def kill(self) -> Ended:
        """Kill whatever is left of it."""
        if self._ended is None:
            members = self.members()  # some may have left the group
            self._group.kill()
            for member in members:
                with suppress(psutil.Error):
                    member.kill()
            self._ended = Ended(self.root.wait())
            shutil.rmtree(self._scratch, ignore_errors=True)
        return self._ended
