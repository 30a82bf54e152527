"""What Windows needs to end a process tree and to hand a pipe to a child."""

import ctypes
import os
import subprocess
import sys
from ctypes import wintypes
from typing import Any

import psutil

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE

_CREATE_SUSPENDED = 0x4
_PROCESS_SET_QUOTA_AND_TERMINATE = 0x101
_EXTENDED_LIMIT_INFORMATION = 9
_KILL_ON_JOB_CLOSE = 0x2000


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION of 64-bit Windows, of which only the flags are used."""

    _fields_ = (("times", ctypes.c_int64 * 2), ("flags", wintypes.DWORD), ("rest", ctypes.c_int64 * 15))


def start_options(handle: int | None) -> dict[str, Any]:
    """For `Popen`: a process group of its own, which Ctrl-C does not reach, and `handle` kept open.

    The process is suspended until it is in its `Group`, so that nothing that it starts is left out.
    """
    startup = subprocess.STARTUPINFO()
    if handle is not None:
        os.set_handle_inheritable(handle, True)
        startup.lpAttributeList = {"handle_list": [handle]}
    return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | _CREATE_SUSPENDED, "startupinfo": startup}


class Group:
    """A new process and its descendants, as a job object, which Windows kills if this process ends first."""

    def __init__(self, pid: int, scratch: str, outlives_parent: bool) -> None:
        self._job = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _Limits(flags=0 if outlives_parent else _KILL_ON_JOB_CLOSE)
        _checked(
            _kernel.SetInformationJobObject(
                self._job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )
        process = wintypes.HANDLE(_checked(_kernel.OpenProcess(_PROCESS_SET_QUOTA_AND_TERMINATE, False, pid)))
        _checked(_kernel.AssignProcessToJobObject(self._job, process))
        _kernel.CloseHandle(process)
        psutil.Process(pid).resume()

    def kill(self) -> None:
        _kernel.TerminateJobObject(self._job, 1)
        _kernel.CloseHandle(self._job)


def kill(process: psutil.Process) -> None:
    process.kill()


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
