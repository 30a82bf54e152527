"""The names of a circuit's signals, and its properties as formulas over them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from falsum.checking.frontends.aiger.graph import Graph
from falsum.checking.frontends.smv.syntax import MAX_BOUND
from falsum.checking.result import PropertyResult
from falsum.checking.tableau import is_condition
from falsum.errors import FalsumError, unknown_name
from falsum.logic import formula as tree
from falsum.logic.formula import Formula
from falsum.logic.verdict import Verdict

_UNTIMED = (
    tree.Constant, tree.Not, tree.Junction, tree.Implies, tree.Iff, tree.Xor, tree.Next, tree.Previous,
)  # fmt: skip


class Signals:
    """Each has its symbol as its name. Without one of its own, it has its position, such as l3."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._symbols = set(graph.symbols.values())
        self.literals: dict[str, int] = {}  # the inputs first, then the latches
        for index in range(graph.inputs):
            self.add(f"i{index}", 2 * (1 + index))
        for index in range(len(graph.latches)):
            self.add(f"l{index}", 2 * (graph.first_latch + index))
        self.registers = list(self.literals)
        self.outputs = [self.add(f"o{index}", literal) for index, literal in enumerate(graph.outputs)]

    def add(self, position: str, literal: int) -> str:
        name = self.graph.symbols.get(position, position)
        if position not in self.graph.symbols and name in self._symbols and name not in self.literals:
            name = f"{name}#{position}"  # it is left to the later signal that the file calls so
        while name == "time" or self.literals.setdefault(name, literal) != literal:  # a trace has its time
            name = f"{name}#{position}"
        return name


class Stated(NamedTuple):
    result: PropertyResult
    position: str | None = None  # in the file, as a witness cites it: b0 or j0


def own_properties(signals: Signals) -> Iterator[Stated]:
    """A file with no bad state and no justice property is read as before version 1.9: its outputs are bad."""
    graph = signals.graph
    bad = [signals.add(f"b{index}", literal) for index, literal in enumerate(graph.bad)]
    for index, name in enumerate(bad if bad or graph.justice else signals.outputs):
        formula: Formula = tree.Always(tree.Not(tree.Proposition(name)))
        yield Stated(PropertyResult("INVAR", f"!{name}", Verdict.UNKNOWN, name, formula=formula), f"b{index}")
    taken = set(bad)
    for index, literals in enumerate(graph.justice):
        names = [signals.add(f"j{index}[{k}]", literal) for k, literal in enumerate(literals)]
        ends = [tree.Eventually(tree.Always(tree.Not(tree.Proposition(name)))) for name in names]
        formula = tree.Or(tuple(ends)) if ends[1:] else ends[0] if ends else tree.Constant(False)
        text = " | ".join(f"F G !{name}" for name in names) or "FALSE"
        name = graph.symbols.get(f"j{index}", f"j{index}")
        while name in taken:
            name = f"{name}#j{index}"
        taken.add(name)
        yield Stated(PropertyResult("LTL", text, Verdict.UNKNOWN, name, formula=formula), f"j{index}")


def given_property(given: str | Formula, signals: Signals) -> Stated:
    """A text without a temporal operator is an invariant."""
    from falsum.logic.parser import parse

    formula = _checked(parse(given) if isinstance(given, str) else given, signals)
    if isinstance(given, str) and is_condition(formula):
        return Stated(PropertyResult("INVAR", given, Verdict.UNKNOWN, formula=tree.Always(formula)))
    return Stated(PropertyResult("LTL", str(given), Verdict.UNKNOWN, formula=formula))


def _checked(part: Formula, signals: Signals) -> Formula:
    match part:
        case tree.Named(operand):
            return _checked(operand, signals)
        case tree.Proposition(name):
            if name not in signals.literals:
                raise unknown_name("signal", name, signals.literals)
        case tree.TimedUnary(window=window) | tree.TimedBinary(window=window):
            bounds = [bound for bound in (window.low, window.high) if bound < math.inf]
            if window.unit or not all(float(bound).is_integer() and bound <= MAX_BOUND for bound in bounds):
                raise FalsumError(f"In a circuit, a window counts up to {MAX_BOUND:,} whole steps: {part}")
            if isinstance(part, tree.Unless) and window != tree.UNBOUNDED:
                raise FalsumError(f"In a circuit, 'unless' takes no window: {part}")
        case _ if not isinstance(part, _UNTIMED):
            raise FalsumError(f"A property of a circuit is LTL over its Boolean signals, and {part} is not.")
    return part.with_children([_checked(child, signals) for child in part.children])
