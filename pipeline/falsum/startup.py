"""The time that a process spends getting ready: on imports, on numba, and on starting workers.

All of that happens late and once, in whichever search needs it first, so a comparison must take it out.
"""

import builtins
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import perf_counter
from typing import Any


@dataclass
class Stopwatch:
    """Runs inside its `with` blocks, which may nest."""

    seconds: float = 0.0
    _depth: int = 0
    _since: float = 0.0

    def __enter__(self) -> None:
        if not self._depth:
            self._since = perf_counter()
        self._depth += 1

    def __exit__(self, *error: object) -> None:
        self._depth -= 1
        if not self._depth:
            self.seconds += perf_counter() - self._since


_stopwatch: ContextVar[Stopwatch] = ContextVar("stopwatch")


def starting_up() -> Stopwatch:
    """That of the `timing_startup` block which this thread is in. Outside one, nobody reads it."""
    return _stopwatch.get(None) or Stopwatch()


@contextmanager
def timing_startup() -> Iterator[Stopwatch]:
    """Times the block's imports and numba's work, and whatever else runs under `starting_up`."""
    plain_import, unheard = builtins.__import__, ["numba:compiler_lock"]  # held for the cache too

    def listen_to_numba() -> None:
        if unheard and hasattr(sys.modules.get("numba"), "njit"):  # never imported for our sake
            stack.enter_context(_timing_event(unheard.pop()))

    def timed_import(*arguments: Any, **options: Any) -> Any:
        with starting_up():
            module = plain_import(*arguments, **options)
            listen_to_numba()
            return module

    with ExitStack() as stack:
        stack.callback(_stopwatch.reset, _stopwatch.set(Stopwatch()))
        listen_to_numba()
        builtins.__import__ = timed_import
        stack.callback(setattr, builtins, "__import__", plain_import)
        yield starting_up()


def _timing_event(kind: str) -> Any:
    from numba.core import event

    class Timer(event.Listener):
        def on_start(self, event: object) -> None:
            starting_up().__enter__()

        def on_end(self, event: object) -> None:
            starting_up().__exit__()

    return event.install_listener(kind, Timer())
