"""Counterexamples on a learned machine, from the model checker's bounded search. Each is only a guess."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from falsum.checking.circuit import Circuit
from falsum.checking.engines.progress import Progress
from falsum.checking.engines.sat.bmc import bounded_search
from falsum.checking.engines.sat.problem import Safety, Task
from falsum.checking.system import Goal, Register, Rules, TransitionSystem
from falsum.logic import formula as f
from falsum.logic.plan import expand
from falsum.surrogates.automata.machine import UNKNOWN, Machine
from falsum.surrogates.automata.replies import STOPPED, Predicate

_TURNS = 3  # of the solver, for each formula and depth. A limit in seconds would not repeat on resuming.


class Guess(NamedTuple):
    word: np.ndarray
    loop: int | None  # the command with which it goes on after its last, for ever


def in_slots(formula: f.Formula, slot: float, predicates: dict[Predicate, str]) -> f.Formula:
    """As LTL whose windows count slots of this duration. Its propositions are added to `predicates`."""
    if isinstance(formula, Predicate):
        return f.Proposition(predicates.setdefault(formula, str(len(predicates))))
    if isinstance(formula, f.Named):
        return in_slots(formula.operand, slot, predicates)
    if isinstance(formula, f.Rise | f.Fall | f.Unless):
        formula = expand(formula)
    formula = formula.with_children([in_slots(child, slot, predicates) for child in formula.children])
    if not isinstance(formula, f.TimedUnary | f.TimedBinary):
        return formula
    low, high = math.ceil(formula.window.low / slot - 1e-6), formula.window.high
    high = high if high == math.inf else max(low, math.floor(high / slot + 1e-6))
    return replace(formula, window=f.Window(low, high))


def guesses(
    machine: Machine,
    formulas: Mapping[int, f.Formula],
    where: Callable[[str], np.ndarray],
    depth: int,
) -> dict[int, Guess]:
    """The shortest counterexample of at most `depth` steps, for each formula that has one.

    `where(name)` marks, by [state, command], the transitions on which a proposition is true.
    """
    encoding = _Encoding(machine)
    names = {name for formula in formulas.values() for name in f.signal_names(formula)}
    atoms = {name: encoding.taking(where(name)) for name in sorted(names)}
    system = encoding.system
    goals = [Goal(key, "LTL", (one,), atoms, cone=system.everything) for key, one in formulas.items()]
    found = {}
    search = bounded_search(system, [_Task(system, goal) for goal in goals], Progress(depth))
    for answer in islice(search, _TURNS * (len(formulas) + 1) * (depth + 1)):
        if answer and (run := answer.run):
            steps = run.states if run.loop is not None else run.states[:-1]
            found[answer.key] = Guess(np.array([encoding.command(step) for step in steps], int), run.loop)
    return found


class _Task(Task):
    """A finite run that breaks a safety requirement will do, whether or not the machine knows a way on."""

    @cached_property
    def prefix(self) -> Safety:
        is_exact = _is_safety(self.goal.formulas[0])
        return Safety(self.goal, self.system, self.tableau, -self.tableau.pending, is_exact)


def _is_safety(formula: f.Formula, positive: bool = True) -> bool:
    """Whether its shape shows that it never waits without a deadline."""
    formula = expand(formula)
    is_endless = isinstance(formula, f.Always | f.Eventually | f.Until) and formula.window.high == math.inf
    if is_endless and positive != isinstance(formula, f.Always):
        return False
    return all(_is_safety(child, positive != isinstance(formula, f.Not)) for child in formula.children)


class _Encoding:
    """A bit for each state, and the command in binary. Only transitions that were seen can be taken."""

    def __init__(self, machine: Machine) -> None:
        self._circuit = circuit = Circuit()
        self._known = (machine.targets != UNKNOWN) & (machine.replies != STOPPED)
        commands = machine.targets.shape[1]
        self._states = states = [circuit.new_bit() for _ in range(machine.states)]
        self._bits = [circuit.new_bit() for _ in range(commands.bit_length())]
        self._commands = [
            circuit.all_of(bit if command >> place & 1 else -bit for place, bit in enumerate(self._bits))
            for command in range(commands)
        ]
        entering = [self.taking(machine.targets == target) for target in range(machine.states)]
        steps = [circuit.same(bit + 1, entered) for bit, entered in zip(states, entering, strict=True)]
        rules = Rules([states[0], *(-bit for bit in states[1:])], steps)
        registers = [Register("state", states, rules=rules), Register("command", self._bits, is_input=True)]
        self.system = TransitionSystem(circuit, registers, Rules(trans=[circuit.any_of(entering)]), [], [])

    def taking(self, transitions: np.ndarray) -> int:
        """The literal that is true of a step along one of these."""
        circuit, commands = self._circuit, defaultdict(list)
        for state, command in np.argwhere(transitions & self._known).tolist():
            commands[state].append(self._commands[command])
        return circuit.any_of(
            circuit.both(self._states[state], circuit.any_of(own)) for state, own in commands.items()
        )

    def command(self, step: Mapping[int, bool]) -> int:
        return sum(step[bit] << place for place, bit in enumerate(self._bits))
