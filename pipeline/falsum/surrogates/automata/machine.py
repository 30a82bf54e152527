"""A Mealy machine, as far as it is known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Machine:
    """Tables by [state, command]. State 0 is initial."""

    targets: np.ndarray  # UNKNOWN where no run shows it
    replies: np.ndarray  # likewise
    support: np.ndarray  # the evidence for the target: the surprise, in nats, of the replies that bear it out

    @property
    def states(self) -> int:
        return len(self.targets)

    def with_traps(self, traps: np.ndarray) -> Self:
        """Each reply that `traps` marks leads to a state of its own, which gives that reply for ever."""
        trapped = (self.replies != UNKNOWN) & traps[self.replies]
        replies, numbers = np.unique(self.replies[trapped], return_inverse=True)
        targets, row = self.targets.copy(), np.ones(self.targets.shape[1], int)
        targets[trapped] = self.states + numbers
        return type(self)(
            np.vstack([targets, np.outer(self.states + np.arange(len(replies)), row)]),
            np.vstack([self.replies, np.outer(replies, row)]),
            np.vstack(
                [np.where(trapped, np.inf, self.support), np.outer(np.full(len(replies), np.inf), row)]
            ),
        )

    @cached_property
    def ways(self) -> dict[int, list[int]]:
        """A shortest word to each state, the nearest first."""
        ways: dict[int, list[int]] = {0: []}
        waiting, surest = [0], np.argsort(-self.support, axis=1, kind="stable")
        for state in waiting:
            targets = self.targets[state].tolist()
            for command in surest[state].tolist():
                if (target := targets[command]) != UNKNOWN and target not in ways:
                    ways[target] = [*ways[state], command]
                    waiting.append(target)
        return ways

    def predict(self, word: np.ndarray) -> list[int]:
        """The replies to a word, as far as they are known."""
        state, replies = 0, []
        for command in word.tolist():
            if state == UNKNOWN or self.replies[state, command] == UNKNOWN:
                break
            replies.append(int(self.replies[state, command]))
            state = self.targets[state, command]
        return replies
