"""Showing that a run can go on for ever: its state comes back, under inputs that then repeat."""

import pickle
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from falsum.logic.trace import Trace


class Loop:
    """Compares the snapshots after `stem` samples and after each `period` more."""

    def __init__(self, stem: int, period: int, samples: int) -> None:
        self.lengths = set(range(stem, samples + 1, period))
        self._seen: dict[bytes, int] = {}
        self._found: tuple[int, int] | None = None

    def look(self, length: int, snapshot: Callable[[], Any]) -> None:
        if self._found or length not in self.lengths:
            return
        try:
            state = pickle.dumps(snapshot())  # equal bytes make equal states, whatever `==` would say
        except Exception:  # a user's object can fail in any way, and then nothing is shown
            return
        if (first := self._seen.setdefault(state, length)) < length:
            self._found = first, length

    def closed(self, trace: Trace) -> Trace:
        """The lasso, or else the trace as it is.

        The rest of the run must repeat the loop too, or the snapshots would have left out some state.
        """
        if self._found is None or trace.stopped:
            return trace
        first, end = self._found
        if not _repeats(trace.signals, first, end):
            return trace
        return trace.rows(slice(end)).replace(loop=first)


def _repeats(signals: Mapping[str, Any], first: int, end: int) -> bool:
    return all(np.array_equal(values[end:], values[first : first - end]) for values in signals.values())
