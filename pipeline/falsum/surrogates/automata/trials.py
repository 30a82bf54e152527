"""Black-box checking: when to check the requirements on the machine, and which counterexample to try next.

The method is that of Peled, Vardi and Yannakakis, "Black box checking" (1999).
"""

from collections.abc import Sequence

import numpy as np

from falsum.logic import formula as f
from falsum.logic import structure
from falsum.surrogates.automata.commands import Commands
from falsum.surrogates.automata.learner import Learner
from falsum.surrogates.automata.machine import UNKNOWN, Machine
from falsum.surrogates.automata.refuting import Guess, guesses, in_slots
from falsum.surrogates.automata.replies import Predicate, Reader, predicates_of, truth

_DEEPEST = 64  # steps of a counterexample; exploration alone must find longer ones
_SPARE_DEPTH = 4  # beyond twice the way to the farthest state, and the formula's own horizon
_GROWTH = 1.1  # of the tree, after a check that gave nothing to try
_WORK_A_STEP = 150  # that each new step pays for, in transitions unrolled: about a millisecond
_FIRST_CREDIT = 100_000


class Trials:
    def __init__(self, commands: Commands, reader: Reader, formulas: Sequence[f.Formula]) -> None:
        self._commands, self._columns = commands, reader.columns
        slot = commands.space.step * float(np.median(commands.ends - commands.ticks))
        names: dict[Predicate, str] = {}
        self._keys = {formula: key for key, formula in enumerate(formulas)}
        checked = [one for one in self._keys if _has_memory(one) and _is_readable(one)]
        steps = {self._keys[one]: in_slots(one, slot, names) for one in checked}
        self._open = {key: one for key, one in steps.items() if _longest_window(one) <= _DEEPEST}
        self._predicates = {name: predicate for predicate, name in names.items()}
        self.start_again()

    def start_again(self) -> None:
        """For another system."""
        self._waiting: dict[int, Guess] = {}
        self._tried: set[tuple[bytes, int | None]] = set()
        self._due_size, self._work, self._owed = 0.0, 0.0, 0

    def close(self, formula: f.Formula) -> None:
        self._open.pop(self._keys[formula], None)
        self._waiting.pop(self._keys[formula], None)

    def next(self, learner: Learner) -> Guess | None:
        size = learner.explorer.size
        if self._owed and not self._waiting:  # exploration gets as many runs as the last trials had
            self._owed -= 1
            return None
        can_pay = self._work < _FIRST_CREDIT + _WORK_A_STEP * size
        if self._open and not self._waiting and size > self._due_size and can_pay:
            self._due_size, self._waiting = _GROWTH * size, self._check(learner)
        while self._waiting:
            guess = self._waiting.pop(next(iter(self._waiting)))
            if len(guess.word) and (key := (guess.word.tobytes(), guess.loop)) not in self._tried:
                self._tried.add(key)
                self._due_size, self._owed = size, self._owed + 1  # if it fails, it refines the machine
                return guess
        return None

    def _check(self, learner: Learner) -> dict[int, Guess]:
        machine = learner.explorer.machine()
        horizon = max(structure.horizon(formula, 1) for formula in self._open.values())
        farthest = max(map(len, machine.ways.values()))
        depth = int(min(2 * farthest + horizon + _SPARE_DEPTH, len(self._commands.ticks), _DEEPEST))
        transitions = np.count_nonzero(machine.targets != UNKNOWN)
        self._work += depth * (transitions + machine.states * len(self._open))
        return guesses(machine, self._open, lambda name: self._where(name, machine, learner), depth)

    def _where(self, name: str, machine: Machine, learner: Learner) -> np.ndarray:
        predicate = self._predicates[name]
        if predicate not in self._columns:
            return np.broadcast_to(truth(predicate, self._commands.signals()), machine.replies.shape)
        if self._columns[predicate] not in learner.replies.names:  # there were too many to tell apart
            return np.zeros(machine.replies.shape, bool)
        return np.array([False, *learner.replies.column(self._columns[predicate])])[machine.replies]


def _has_memory(formula: f.Formula) -> bool:
    """A machine has only steps that some run made, so it cannot break a rule about single steps."""
    parts = structure.split(formula)
    return not all(
        isinstance(part, f.Always) and part.window == f.UNBOUNDED and structure.is_instantaneous(part.operand)
        for part in (parts.operands if isinstance(parts, f.And) else [parts])
    )


def _is_readable(formula: f.Formula) -> bool:
    return not any(f.timed_terms(predicate) for predicate in predicates_of(formula))


def _longest_window(formula: f.Formula) -> float:
    windows = structure.windows(formula)
    return max((window.low if window.high == np.inf else window.high for window in windows), default=0)
