"""What Linux and macOS need to end a process tree and to hand a pipe to a child."""

import os
import signal
import subprocess
from contextlib import suppress
from typing import Any

import psutil

# A process that is busy in compiled code cannot notice that its parent was killed, so a shell watches for it.
# Its `read` returns when the parent's end of the pipe closes.
_WATCHDOG = 'trap "" HUP TERM; read line; kill -s KILL -- "-$1"; [ -z "$2" ] || rm -rf -- "$2"'


def start_options(handle: int | None) -> dict[str, Any]:
    """For `Popen`: a process group of its own, which Ctrl-C does not reach, and `handle` kept open."""
    return {"process_group": 0, "pass_fds": [] if handle is None else [handle]}


class Group:
    """A new process and its descendants, which are killed if this process ends first."""

    def __init__(self, pid: int, scratch: str, outlives_parent: bool) -> None:
        self._pid = pid
        self._watchdog = None
        if not outlives_parent:
            self._watchdog = subprocess.Popen(
                ["sh", "-c", _WATCHDOG, "falsum-watchdog", str(pid), scratch],
                executable="/bin/sh",
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )

    def kill(self) -> None:
        _kill_group(self._pid)
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()


def kill(process: psutil.Process) -> None:
    """With its group if it leads one, as it does if it has left that of its parent."""
    _kill_group(process.pid)
    process.kill()


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
        os.killpg(leader, signal.SIGKILL)
