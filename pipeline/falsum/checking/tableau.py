"""Formulas as circuits: conditions, and the tableau whose fair runs are the counterexamples of LTL."""

import math
from dataclasses import dataclass, field

from falsum.checking.circuit import FALSE, TRUE, Circuit
from falsum.checking.system import Goal, TransitionSystem
from falsum.logic import formula as tree
from falsum.logic.formula import UNBOUNDED, Formula, Window

_BOOLEAN = (tree.Constant, tree.Proposition, tree.Not, tree.Junction, tree.Implies, tree.Iff, tree.Xor)


@dataclass
class Tableau:
    """Bits that run beside the system.

    `pending` holds while a promise is open that a counterexample has to keep, once, within a finite prefix.
    """

    bits: list[int] = field(default_factory=list)
    init: list[int] = field(default_factory=list)
    trans: list[int] = field(default_factory=list)
    justice: list[int] = field(default_factory=list)
    pending: int = FALSE


def is_condition(formula: Formula) -> bool:
    return all(isinstance(part, _BOOLEAN) for part in tree.subformulas(formula))


def condition(circuit: Circuit, atoms: dict[str, int], formula: Formula) -> int:
    return _Builder(circuit, atoms).value(formula, True)


def invariant_of(goal: Goal) -> Formula | None:
    """The condition p, if the goal is INVARSPEC p, AG p or G p; or, as puzzles are posed, !EF !p or !F !p."""
    formula = as_ltl(goal.formulas[0]) if goal.logic == "CTL" else next(iter(goal.formulas), None)
    match formula if goal.logic in ("INVAR", "CTL", "LTL") else None:
        case tree.Always(body, window) if window == UNBOUNDED and is_condition(body):
            return body
        case tree.Not(tree.Eventually(body, window)) if window == UNBOUNDED and is_condition(body):
            return tree.Not(body)
    return None


def home_of(goal: Goal) -> Formula | None:
    """The condition p, if the goal is AG EF p."""
    match goal.formulas if goal.logic == "CTL" else None:
        case [tree.AllPaths(tree.Always(tree.SomePath(tree.Eventually(body, inner)), outer))]:
            return body if inner == outer == UNBOUNDED and is_condition(body) else None
    return None


def reads_dead_ends(goal: Goal) -> bool:
    """Whether it has an EX, which tells a state with no successor from others."""
    parts = [part for formula in goal.formulas for part in tree.subformulas(formula)]
    return any(isinstance(part, tree.SomePath) and isinstance(part.operand, tree.Next) for part in parts)


def is_linear(goal: Goal) -> bool:
    """Whether single paths refute it, so that SAT engines can take it."""
    if goal.logic == "CTL":
        return as_ltl(goal.formulas[0]) is not None
    return goal.logic in ("INVAR", "LTL", "DEADLOCK")


def as_ltl(formula: Formula) -> Formula | None:
    """The LTL formula that says the same as a CTL formula, where the syntax shows that one does.

    This is the deterministic fragment of Maidl, "The common fragment of CTL and LTL" (2000).
    """
    if is_condition(formula):
        return formula
    branching = [child for child in formula.children if not is_condition(child)]
    match formula:
        case tree.SomePath(tree.Next(tree.Constant(True))):
            return tree.Constant(True)  # CTL speaks only of states from which a path goes on
        case tree.AllPaths(tree.Next() | tree.Always() as path):
            inner = as_ltl(path.operand)
            return inner and path.with_children([inner])
        case tree.AllPaths(path) if all(map(is_condition, path.children)):
            return path
        case tree.Not(tree.SomePath(path)) if all(map(is_condition, path.children)):
            return tree.Not(path)
        case tree.And() | tree.Or() | tree.Implies():
            parts = [part for part in map(as_ltl, formula.children) if part]
            single = len(branching) == 1 and (
                isinstance(formula, tree.Or) or is_condition(formula.children[0])
            )
            if len(parts) == len(formula.children) and (single or isinstance(formula, tree.And)):
                return formula.with_children(parts)
    return None


def as_ctl(formula: Formula) -> Formula | None:
    """The converse of `as_ltl`."""

    def quantified(part: Formula) -> Formula:
        if isinstance(part, tree.Not) and not isinstance(part.operand, _BOOLEAN):
            return tree.Not(tree.SomePath(part.operand))
        inner = part.with_children([quantified(child) for child in part.children])
        return inner if isinstance(part, _BOOLEAN) else tree.AllPaths(inner)

    future = (*_BOOLEAN, tree.Next, tree.Always, tree.Eventually, tree.Until)
    if not all(isinstance(part, future) for part in tree.subformulas(formula)):
        return None
    return candidate if as_ltl(candidate := quantified(formula)) == formula else None


def refuting(system: TransitionSystem, goal: Goal, formula: Formula) -> Tableau:
    """The tableau of the negated formula. LTL obeys compassion; CTL, as in NuSMV, does not."""
    builder = _Builder(system.circuit, goal.atoms)
    circuit, tableau = system.circuit, builder.tableau
    start = builder.promise()
    tableau.init.append(start)
    tableau.trans.append(circuit.either(-start, builder.value(formula, False)))
    tableau.pending = circuit.any_of(builder.passing_promises())
    for premise, response in system.compassion if goal.logic == "LTL" else ():
        never_again = builder.new_bit()
        tableau.trans.append(circuit.either(-never_again, circuit.both(-premise, never_again + 1)))
        tableau.justice.append(circuit.either(never_again, response))
    return tableau


class _Builder:
    """Each literal that it returns, over one step, implies its formula; and can be true whenever that is.

    A promise is a bit that, once set, constrains later steps. With none set, the system is unconstrained.
    """

    def __init__(self, circuit: Circuit, atoms: dict[str, int]) -> None:
        self.circuit, self.atoms = circuit, atoms
        self.tableau = Tableau()
        self.promises: list[int] = []
        self._lasting: list[int] = []  # the promises that can stay open for ever
        self._claims: dict[int, int] = {}  # what each bit stands for
        self._values: dict[tuple[Formula, bool], int] = {}
        self._shifted: dict[tuple[int, bool | None], int] = {}

    def new_bit(self) -> int:
        self.tableau.bits.append(self.circuit.spare_bit(len(self.tableau.bits)))
        return self.tableau.bits[-1]

    def promise(self) -> int:
        self.promises.append(self.new_bit())
        return self.promises[-1]

    def passing_promises(self) -> list[int]:
        """Those that no lasting promise can renew."""
        seen, waiting = set(map(abs, self.atoms.values())), list(self._lasting)
        bits = {node: bit for bit in self._claims for node in (bit, bit + 1)}
        renewed = set(waiting)
        while waiting:
            nodes = self.circuit.cone([self._claims[waiting.pop()]], seen)
            seen.update(nodes)
            fresh = {bits[node] for node in nodes if node in bits} - renewed
            renewed |= fresh
            waiting += fresh
        return [bit for bit in self.promises if bit not in renewed]

    def value(self, formula: Formula, truth: bool) -> int:
        if (formula, truth) not in self._values:
            self._values[formula, truth] = self._build(formula, truth)
        return self._values[formula, truth]

    def _build(self, formula: Formula, truth: bool) -> int:
        circuit, sign = self.circuit, 1 if truth else -1
        both, either = (circuit.all_of, circuit.any_of)[::sign]
        match formula:
            case tree.Constant(value):
                return TRUE if value == truth else FALSE
            case tree.Proposition(name):
                return sign * self.atoms[name]
            case tree.Not(operand):
                return self.value(operand, not truth)
            case tree.And(operands) | tree.Or(operands):
                return (both if isinstance(formula, tree.And) else either)(
                    [self.value(o, truth) for o in operands]
                )
            case tree.Implies(left, right):
                return either([self.value(left, not truth), self.value(right, truth)])
            case tree.Iff(left, right) | tree.Xor(left, right):
                alike = isinstance(formula, tree.Iff) == truth
                ways = [
                    circuit.both(self.value(left, way), self.value(right, way == alike))
                    for way in (True, False)
                ]
                return circuit.any_of(ways)
            case tree.Next(operand):
                return self._shift(self.value(operand, truth), None)
            case tree.Previous(operand):
                return self._shift(self.value(operand, truth), not truth)
            case tree.Eventually(operand, window) | tree.Once(operand, window):
                return self._until(sign * TRUE, self.value(operand, truth), window, truth, formula)
            case tree.Always(operand, window) | tree.Historically(operand, window):
                return self._until(-sign * TRUE, self.value(operand, truth), window, not truth, formula)
            case (
                tree.Until(left, right, window)
                | tree.Since(left, right, window)
                | tree.Unless(left, right, window)
            ):
                return self._until(self.value(left, truth), self.value(right, truth), window, truth, formula)
        raise TypeError(f"{type(formula).__name__} is not an operator of LTL")

    def _shift(self, literal: int, at_start: bool | None) -> int:
        """`literal` one step later; or, given the value for the first step, one step earlier."""
        if (literal, at_start) not in self._shifted:
            self._shifted[literal, at_start] = shifted = self._open(at_start)
            self._close(shifted, literal, at_start)
        return self._shifted[literal, at_start]

    def _open(self, at_start: bool | None) -> int:
        bit = self.promise() if at_start is None else self.new_bit()
        if not at_start:
            self.tableau.init.append(-bit)
        return bit + (at_start is None)

    def _close(self, shifted: int, literal: int, at_start: bool | None) -> None:
        claim = shifted - 1 if at_start is None else shifted + 1
        self._claims[shifted - (at_start is None)] = literal
        self.tableau.trans.append(self.circuit.either(-claim, literal))

    def _until(self, left: int, right: int, window: Window, positive: bool, formula: Formula) -> int:
        """Until or since if `positive`; otherwise their duals, release and triggered."""
        circuit = self.circuit
        both, either = (circuit.both, circuit.either) if positive else (circuit.either, circuit.both)
        past = isinstance(formula, tree.Once | tree.Historically | tree.Since)
        at_start = not positive if past else None
        if window.high == math.inf:
            again = self._open(at_start)
            result = either(right, both(left, again))
            self._close(again, result, at_start)
            if not past and positive != isinstance(formula, tree.Unless):  # it cannot be put off for ever
                self.tableau.justice.append(circuit.either(-(again - 1), either(right, both(left, FALSE))))
            elif not past:
                self._lasting.append(again - 1)
        else:
            result = right
            for _ in range(int(window.high - window.low)):
                result = either(right, both(left, self._shift(result, at_start)))
        for _ in range(int(window.low)):
            result = both(left, self._shift(result, at_start))
        return result
