"""One lane of the race as a process of its own: it reads a job, and writes what it finds."""

import gc
import math
import os
import pickle
import signal
import sys
import threading
from importlib import import_module
from typing import IO, Any

_GRACE = 5  # seconds past the budget, after which it ends by itself
_PR_SET_PDEATHSIG = 1


def main(lane: str) -> None:
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get into the channel
    _end_with_parent()
    sys.setrecursionlimit(10_000)
    gc.disable()  # its objects are many, long-lived and free of cycles
    sys.modules["networkx"] = None  # type: ignore[assignment]  # dd can do without, and loads 0.16 s sooner
    from falsum.checking.assignments import Link, answers

    family, library = ("sat", "pysat.solvers") if lane == "sat" else ("bdd", "dd")
    for module in (f"falsum.checking.{family}.engine", library):
        import_module(module)  # while the parent is still reading the model

    def send(message: Any) -> None:
        pickle.dump(message, channel)
        channel.flush()

    job = pickle.load(sys.stdin.buffer)
    if hasattr(signal, "alarm"):
        signal.alarm(math.ceil(job.settings.seconds) + _GRACE)
    link = Link(job.settings.depth, send)
    threading.Thread(target=_listen, args=(sys.stdin.buffer, link.closed), daemon=True).start()
    try:
        for answer in answers(job, link):
            send(answer)
    except MemoryError:
        send(job.settings.out_of_memory)
    except Exception as error:
        send(f"the {family.upper()} engine failed: {error!r}")
    else:
        send(None)
    os._exit(0)


def _listen(source: IO[bytes], closed: set[int]) -> None:
    try:
        while True:
            closed.add(pickle.load(source))
    finally:
        os._exit(0)


def _end_with_parent() -> None:
    """A long BDD operation holds the interpreter, so only a signal can stop it."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
