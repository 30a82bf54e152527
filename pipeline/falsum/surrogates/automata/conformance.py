"""Words that test a machine where it is least sure."""

import numpy as np

from falsum.surrogates.automata.machine import UNKNOWN, Machine
from falsum.surrogates.sampling import weighted_index

_DOUBT = 0.5  # of a transition whose target nothing bears out, against an untried one that is sure to work
_AFTER_TEST = 0.2  # of a transition's doubt is left once it was tested
_LONGEST_PROBE = 5  # steps after a transition, which show if it led where the machine says
_NEVER_ZERO = 1e-12


class Tests:
    """`reliability` is each command's chance to lead into no trap, and `traps` marks those replies."""

    def __init__(self, machine: Machine, length: int, reliability: np.ndarray, traps: np.ndarray) -> None:
        self.machine = machine
        room = np.zeros(machine.states)  # the share of a run that is left on getting there
        for state, way in machine.ways.items():
            room[state] = max(0, 1 - len(way) / length)
        tried = machine.replies != UNKNOWN
        self._doubts = room[:, None] * np.where(tried, _DOUBT / (1 + machine.support) ** 2, reliability)
        # A reply that few transitions give tells their states from most others.
        counts = np.bincount(machine.replies[tried], minlength=1).clip(1)
        self._telling = (tried & ~traps[machine.replies]) / counts[machine.replies]

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        targets = self.machine.targets
        state, command = divmod(weighted_index(rng, self._doubts.ravel() + _NEVER_ZERO), targets.shape[1])
        self._doubts[state, command] *= _AFTER_TEST
        word = [*self.machine.ways.get(state, []), command]
        for _ in range(rng.integers(_LONGEST_PROBE) + 1):
            if (state := targets[state, word[-1]]) == UNKNOWN:
                break
            word.append(weighted_index(rng, self._telling[state] + _NEVER_ZERO))
        return np.array(word)
