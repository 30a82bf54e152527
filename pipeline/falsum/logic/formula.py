"""The immutable formula tree that STL, LTL and CTL share. Meaning lives in plain functions over it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from falsum.errors import FalsumError


@dataclass(frozen=True)
class Window:
    """Time bounds, both included. The default runs to the end of the trace, or back to its start."""

    low: float = 0.0
    high: float = math.inf
    unit: str = field(default="", compare=False)  # as the text gave it, before the bounds were converted


UNBOUNDED = Window()


class Node:
    def __str__(self) -> str:
        from falsum.logic.printer import to_text  # the printer needs the classes below

        return to_text(self)


class Term(Node):
    """A value at each instant."""


@dataclass(frozen=True)
class Number(Term):
    value: float


@dataclass(frozen=True)
class Label(Term):
    """A value of a categorical signal, as in `mode == "sport"`."""

    text: str


@dataclass(frozen=True)
class Signal(Term):
    name: str


@dataclass(frozen=True)
class Arithmetic(Term):
    """`operator` is one of + - * / neg, or a function such as abs, min, max or prev."""

    operator: str
    operands: tuple[Term, ...]


@dataclass(frozen=True)
class TimedTerm(Term):
    """A value that is taken from a window ahead."""

    operand: Term | Formula
    window: Window = UNBOUNDED

    @property
    def inner(self) -> Formula:
        """Its condition, or a comparison whose margin is its term."""
        return self.operand if isinstance(self.operand, Formula) else Compare(">", self.operand, Number(0.0))


class Integral(TimedTerm): ...


class Duration(TimedTerm):
    """For how long a condition is true."""


class Later(TimedTerm):
    """`x[t + 2]`. Its window is one instant."""


class Formula(Node):
    """True or false at each instant."""

    @property
    def children(self) -> tuple[Formula, ...]:
        return ()

    def with_children(self, children: Sequence[Formula]) -> Self:
        return self


@dataclass(frozen=True)
class Constant(Formula):
    value: bool


@dataclass(frozen=True)
class Compare(Formula):
    """`operator` is one of < <= > >= == !=."""

    operator: str
    left: Term
    right: Term


@dataclass(frozen=True)
class Proposition(Formula):
    """A Boolean signal. In a finite-state model, `name` is the text of a condition on the state."""

    name: str


@dataclass(frozen=True)
class Unary(Formula):
    operand: Formula

    @property
    def children(self) -> tuple[Formula, ...]:
        return (self.operand,)

    def with_children(self, children: Sequence[Formula]) -> Self:
        return replace(self, operand=children[0])


@dataclass(frozen=True)
class Binary(Formula):
    left: Formula
    right: Formula

    @property
    def children(self) -> tuple[Formula, ...]:
        return (self.left, self.right)

    def with_children(self, children: Sequence[Formula]) -> Self:
        return replace(self, left=children[0], right=children[1])


@dataclass(frozen=True)
class Junction(Formula):
    operands: tuple[Formula, ...]

    @property
    def children(self) -> tuple[Formula, ...]:
        return self.operands

    def with_children(self, children: Sequence[Formula]) -> Self:
        return replace(self, operands=tuple(children))


@dataclass(frozen=True)
class Named(Unary):
    """A subformula that the user gave a name. It means what its operand means."""

    name: str


@dataclass(frozen=True)
class TimedUnary(Unary):
    window: Window = UNBOUNDED


@dataclass(frozen=True)
class TimedBinary(Binary):
    window: Window = UNBOUNDED


class Not(Unary): ...


class And(Junction): ...


class Or(Junction): ...


class Implies(Binary): ...


class Iff(Binary): ...


class Xor(Binary): ...


class Next(Unary): ...


class Previous(Unary):
    """False at the first sample."""


class Rise(Unary): ...


class Fall(Unary): ...


class Always(TimedUnary): ...


class Eventually(TimedUnary): ...


class Historically(TimedUnary): ...


class Once(TimedUnary): ...


class Until(TimedBinary): ...


class Unless(TimedBinary): ...


class Since(TimedBinary): ...


class AllPaths(Unary):
    """CTL's A, over a temporal operator."""


class SomePath(Unary):
    """CTL's E, over a temporal operator."""


PAST_WINDOW = Historically | Once | Since
TIMED = TimedUnary | TimedBinary


def subformulas(formula: Formula) -> Iterator[Formula]:
    """Every node, parents before children."""
    yield formula
    for child in formula.children:
        yield from subformulas(child)


def subterms(node: Formula | Term) -> Iterator[Term]:
    """The terms of a comparison or in a term, children first. It does not enter timed terms."""
    below = (node.left, node.right) if isinstance(node, Compare) else ()
    for term in node.operands if isinstance(node, Arithmetic) else below:
        yield from subterms(term)
    if isinstance(node, Term):
        yield node


def timed_terms(node: Formula | Term) -> list[TimedTerm]:
    return list(dict.fromkeys(term for term in subterms(node) if isinstance(term, TimedTerm)))


def all_nodes(formula: Formula) -> Iterator[Formula | TimedTerm]:
    """The subformulas, and also each timed term with the nodes inside it."""
    for node in subformulas(formula):
        yield node
        for term in timed_terms(node) if isinstance(node, Compare) else ():
            yield term
            yield from all_nodes(term.inner)


def signal_names(node: Formula | Term) -> tuple[str, ...]:
    """The signals that `node` reads, in order of first mention."""
    below: Sequence[Formula | Term] = ()
    match node:
        case Signal(name) | Proposition(name):
            return (name,)
        case Compare(_, left, right):
            below = (left, right)
        case Arithmetic(_, operands):
            below = operands
        case TimedTerm(operand):
            below = (operand,)
        case Formula():
            below = node.children
    return tuple(dict.fromkeys(name for child in below for name in signal_names(child)))


def lag(node: Formula | Term) -> int:
    """How many samples back a comparison or a term reads, through `prev`; 0 for any other node."""
    match node:
        case Compare(_, left, right):
            return max(lag(left), lag(right))
        case Arithmetic(operator, operands):
            return max(map(lag, operands)) + (operator == "prev")
    return 0


def unshifted(node: Node) -> Node:
    """What stands inside `prev(prev(...))`."""
    while isinstance(node, Arithmetic) and node.operator == "prev":
        node = node.operands[0]
    return node


class Roles:
    """The signals that some formulas read, in order, and whether as numbers, Booleans or labels."""

    def __init__(self, formulas: Sequence[Formula]) -> None:
        self.numbers: set[str] = set()
        self.booleans: set[str] = set()
        self.labels: dict[str, set[str]] = {}  # with the labels that each is compared to
        names: dict[str, None] = {}
        for node in (node for formula in formulas for node in all_nodes(formula)):
            if isinstance(node, Compare | Proposition):
                read = signal_names(node)
                names.update(dict.fromkeys(read))
                if isinstance(node, Proposition):
                    self.booleans.update(read)
                elif texts := {side.text for side in (node.left, node.right) if isinstance(side, Label)}:
                    for name in read:
                        self.labels.setdefault(name, set()).update(texts)
                else:
                    self.numbers.update(term.name for term in subterms(node) if isinstance(term, Signal))
        self.names = tuple(names)
        for name in self.labels.keys() & (self.numbers | self.booleans):
            raise FalsumError(f"The formula uses signal '{name}' both as text and as a number.")
