"""Keeps an explorer fed with runs, and starts it again when some output turns out to be of no use."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from falsum.surrogates.automata.commands import Commands
from falsum.surrogates.automata.explorer import Cost, Explorer
from falsum.surrogates.automata.replies import MOST_REPLIES, STOPPED, Replies, is_clock
from falsum.surrogates.automata.tree import known_replies

_KEPT_RUNS = 1000  # to learn from again
_GROWTH = 1.2  # in the number of replies, before the columns are looked at again


class _Run(NamedTuple):
    word: np.ndarray
    table: np.ndarray
    stopped: bool


class Learner:
    """For one setting of the parameters."""

    def __init__(self, commands: Commands, cost: Cost, rng: np.random.Generator) -> None:
        self._commands, self._cost, self._rng = commands, cost, rng
        self._runs: deque[_Run] = deque(maxlen=_KEPT_RUNS)
        self._checked = 0  # replies, when the columns were last looked at
        self._start([])

    def _start(self, names: list[str]) -> None:
        self.replies, self._checked = Replies(names), 0
        self.explorer = Explorer(len(self._commands), len(self._commands.ticks), self._cost, self._rng)

    def add(self, word: np.ndarray, table: np.ndarray, stopped: bool) -> None:
        """`table` has the slots that the run completed. If it `stopped`, that was in the next."""
        names = table.dtype.names or ()
        if not self._runs:
            self.replies = Replies(name for name in names if not is_clock(table[name]))
        self._runs.append(_Run(word, table, stopped))
        waiting = [self._runs[-1]]
        while waiting:
            if useless := self._learn(waiting.pop()):
                self._start([name for name in self.replies.names if name != useless])
                waiting = list(reversed(self._runs))

    def reads(self, outputs: Iterable[str]) -> bool:
        """Whether none of these outputs has been left out."""
        return not self._runs or set(outputs) <= set(self.replies.names)

    def add_failure(self, word: np.ndarray) -> None:
        """A run that left no trace says where it failed only if just one of its steps was new."""
        replies = known_replies(self.explorer.known.tree, word)
        if len(replies) == len(word) - 1:
            self.explorer.add(word, np.append(replies, STOPPED))

    def _learn(self, run: _Run) -> str | None:
        """Or else name a column that must go first."""
        for name in self.replies.names:
            if name not in (run.table.dtype.names or ()):
                return name
        replies = self.replies.numbered(run.table[: len(run.word)])
        count = len(self.replies.rows)
        if count > _GROWTH * self._checked or count > MOST_REPLIES:
            self._checked = count
            if useless := self.replies.useless():
                return useless
        if run.stopped and len(replies) < len(run.word):
            replies = np.append(replies, STOPPED)
        self.explorer.add(run.word[: len(replies)], replies)
        return None
