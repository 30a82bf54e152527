"""A Python function in a process of its own, and the messages between it and its parent.

A message is any object that pickles, except None. Give each kind a class, and tell them apart with `match`.
The child is a new interpreter: a fork is unsafe beside threads, and multiprocessing's spawn would run the
user's script again.
"""

import math
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from multiprocessing import connection
from queue import SimpleQueue
from threading import Condition, Lock, Thread
from time import monotonic
from typing import Any, Self

from falsum.processes.tree import LONGEST_WAIT, Ended, Tree

_START = "import sys; sys.path[:] = sys.argv[2:]; from falsum.processes.child import main; main()"
_END = b""  # follows the last message; no pickle is empty
_EXITING = 1.0  # seconds that a child gets to exit once it has closed its end of the pipe
_arrival = Condition()  # notified whenever any child's message arrives


class Child:
    """Calls `function(parent, *arguments)` in a new process, where `parent` is a `Parent`.

    `function` must be at the top level of a module. `env` is added to the environment, and `quiet` discards
    what the child prints. One that `outlives_parent` must end by itself once its messages end.
    """

    def __init__(
        self,
        function: Callable[..., object],
        *arguments: object,
        env: Mapping[str, str] | None = None,
        quiet: bool = False,
        outlives_parent: bool = False,
    ) -> None:
        self._inbox: deque[bytes] = deque()
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self.send((function, arguments))
        self._pipe, theirs = connection.Pipe()
        output = subprocess.DEVNULL if quiet else None
        with theirs:
            words = [sys.executable, "-P", "-u", "-c", _START, str(theirs.fileno()), *map(str, sys.path)]
            self.tree = Tree(words, env, theirs.fileno(), outlives_parent, stdout=output, stderr=output)
        # Threads move the bytes, so that the caller never waits for a child that is busy or hangs.
        self._writer = Thread(target=self._write, daemon=True)
        self._writer.start()
        Thread(target=self._read, daemon=True).start()

    def send(self, message: object) -> None:
        """Returns at once. If the child has died, `receive` tells how."""
        self._outbox.put(pickle.dumps(message))

    def receive(self, seconds: float = math.inf) -> Any:
        """The next message, or None if there is none in time. After the last one, always `Ended`."""
        if not wait([self], seconds):
            return None
        if self._inbox[0] == _END:
            return self.stop(grace=_EXITING)
        return pickle.loads(self._inbox.popleft())

    def dismiss(self) -> None:
        """Tell it that no more messages will come."""
        self._outbox.put(_END)

    def stop(self, grace: float = 0.0) -> Ended:
        """Dismiss it, give it `grace` seconds to end, then kill it and all that it started."""
        self.dismiss()
        try:
            self.tree.ends_within(grace)
        finally:
            ended = self.tree.kill()
        return ended

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def _write(self) -> None:
        with suppress(OSError):
            while (message := self._outbox.get()) != _END:
                self._pipe.send_bytes(message)
            self._pipe.send_bytes(_END)

    def _read(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._deliver(self._pipe.recv_bytes())
        self._deliver(_END)
        self._writer.join()
        self._pipe.close()

    def _deliver(self, message: bytes) -> None:
        with _arrival:
            self._inbox.append(message)
            _arrival.notify_all()


def wait(children: Iterable[Child], seconds: float = math.inf) -> list[Child]:
    """Those that have a message or have ended, as soon as there is one; none if `seconds` pass first."""
    children, deadline = list(children), monotonic() + seconds
    while True:
        with _arrival:
            patience = min(deadline - monotonic(), LONGEST_WAIT)
            _arrival.wait_for(lambda: any(child._inbox for child in children), patience)
        if ready := [child for child in children if child._inbox]:
            return ready
        if monotonic() >= deadline:
            return []


class Parent:
    """The child's end of the pipe. Iterating gives messages until the parent dismisses the child or dies."""

    def __init__(self, handle: int) -> None:
        if sys.platform == "win32":
            self._pipe = connection.PipeConnection(handle)
        else:
            os.set_inheritable(handle, False)
            self._pipe = connection.Connection(handle)
        self._sending = Lock()

    def send(self, message: object) -> None:
        """Any thread may call it. A message to a parent that has died is dropped."""
        pickled = pickle.dumps(message)
        with self._sending, suppress(OSError):
            self._pipe.send_bytes(pickled)

    def receive(self, seconds: float = math.inf) -> Any:
        """The next message, or None if there is none in time. Raises EOFError after the last one."""
        try:
            if seconds < math.inf and not self._pipe.poll(max(seconds, 0)):
                return None
            message = self._pipe.recv_bytes()
        except OSError:
            raise EOFError from None
        if message == _END:
            raise EOFError
        return pickle.loads(message)

    def __iter__(self) -> Iterator[Any]:
        with suppress(EOFError):
            while True:
                yield self.receive()


def main() -> None:
    parent = Parent(int(sys.argv[1]))
    del sys.argv[1:]  # the user's code may parse them
    with suppress(EOFError):
        function, arguments = parent.receive()
        function(parent, *arguments)
