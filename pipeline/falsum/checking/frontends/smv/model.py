"""The flat model: typed expressions over variables with full names, and no modules left."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from falsum.checking.frontends.smv.syntax import PRECEDENCE, Place
from falsum.logic.formula import Formula

Value = bool | int | str


class Type(NamedTuple):
    kind: str  # boolean, integer, symbolic, mixed (names and integers), word, or group
    width: int = 0
    signed: bool = False

    def __str__(self) -> str:
        if self.kind == "word":
            return f"{'signed' if self.signed else 'unsigned'} word[{self.width}]"
        return {"mixed": "enumeration of names and integers", "group": "array or instance"}.get(
            self.kind, self.kind
        )

    def wrap(self, number: int) -> int:
        """The value of this word type that has the same low bits."""
        half = self.signed << (self.width - 1)
        return (number + half) % (1 << self.width) - half


BOOLEAN, INTEGER, SYMBOLIC, MIXED, GROUP = map(Type, ("boolean", "integer", "symbolic", "mixed", "group"))


class Has(IntEnum):
    """Bits of `Expr.flags`: what an expression contains."""

    STATE = 1
    INPUT = 2
    NEXT = 4
    CTL = 8
    LTL = 16
    GAPS = 32  # it may be undefined: a division, a shift, an index or a case without a default
    VARIABLES = STATE | INPUT
    TEMPORAL = CTL | LTL


@dataclass(slots=True, eq=False, repr=False)
class Expr:
    """`value` is a constant, the name of a variable or DEFINE, or an operator's fixed parameter."""

    op: str
    type: Type
    place: Place
    args: Sequence[Expr] = ()
    value: Any = None
    flags: int = 0
    is_set: bool = False
    depth: int = 0
    arm_lines: Sequence[int] = ()  # of a written case; a name's own place is that of its declaration

    @property
    def about_steps(self) -> bool:
        return bool(self.flags & (Has.INPUT | Has.NEXT))


@dataclass(eq=False)
class Variable:
    name: str
    type: Type
    values: Sequence[Value]
    place: Place
    is_input: bool = False
    is_frozen: bool = False


@dataclass(eq=False)
class Property:
    """`formulas` has the formula, or COMPUTE's two; none if the property is not supported."""

    kind: str  # as written
    logic: str  # INVAR, CTL, LTL, MIN or MAX
    text: str
    place: Place
    name: str | None = None
    instance: str | None = None
    formulas: tuple[Formula, ...] = ()
    atoms: dict[str, Expr] = field(default_factory=dict)  # what each Proposition stands for
    conditions: list[Expr] = field(default_factory=list)  # its largest parts without a temporal operator
    unsupported: str = ""
    in_file: bool = True


@dataclass(eq=False)
class FlatModel:
    variables: dict[str, Variable] = field(default_factory=dict)
    initially: dict[str, Expr] = field(default_factory=dict)  # init(x) := e
    subsequently: dict[str, Expr] = field(default_factory=dict)  # next(x) := e
    always: dict[str, Expr] = field(default_factory=dict)  # x := e, each after those that it reads
    defines: dict[str, Expr] = field(default_factory=dict)  # those that are no array
    init: list[Expr] = field(default_factory=list)
    trans: list[Expr] = field(default_factory=list)
    invar: list[Expr] = field(default_factory=list)
    justice: list[Expr] = field(default_factory=list)
    compassion: list[tuple[Expr, Expr]] = field(default_factory=list)
    properties: list[Property] = field(default_factory=list)

    @property
    def inputs(self) -> list[str]:
        return [name for name, variable in self.variables.items() if variable.is_input]


def arms(case: Expr) -> Iterator[tuple[Expr, Expr]]:
    return zip(case.args[::2], case.args[1::2], strict=True)


def variables_read(expr: Expr, only_next: bool = False) -> list[tuple[str, bool]]:
    """Each variable in `expr`, with whether it is read in the next state, in order of first mention."""
    found: dict[tuple[str, bool], None] = {}
    seen: set[tuple[Expr, bool]] = set()
    waiting = [(expr, False)]
    while waiting:
        node, primed = entry = waiting.pop()
        if entry in seen or not node.flags & (Has.NEXT if only_next and not primed else Has.VARIABLES):
            continue
        seen.add(entry)
        if node.op == "variable":
            found[node.value, primed] = None
        waiting += [(arg, primed or node.op == "next") for arg in reversed(node.args)]
    return list(found)


def value_text(value: Value) -> str:
    return str(value).upper() if isinstance(value, bool) else str(value)


def text(expr: Expr, loosest: int = 0) -> str:
    """SMV text that tells apart any two expressions of different meaning."""
    op, args = expr.op, expr.args
    if op in ("variable", "define", "group"):
        return str(expr.value)
    if op == "constant" and expr.type.kind == "word":
        return f"{'-' * (expr.value < 0)}0{'us'[expr.type.signed]}d{expr.type.width}_{abs(expr.value)}"
    if op == "constant":
        return value_text(expr.value)
    if op in ("!", "neg"):
        inner = text(args[0], 100)
        return f"!{inner}" if op == "!" else f"-({inner})" if inner[0] == "-" else f"-{inner}"
    if op == "[:]":
        inner = text(args[0])
        inner = inner if args[0].op in ("variable", "define") else f"({inner})"
        return f"{inner}[{expr.value[0]}:{expr.value[1]}]"
    if op == "..":
        return f"{expr.value.start}..{expr.value.stop - 1}"
    if op == "case":
        return (
            "case " + " ".join([f"{text(guard)} : {text(value)};" for guard, value in arms(expr)]) + " esac"
        )
    if op in PRECEDENCE and op != "union":
        chain = f" {op} ".join([text(arg, PRECEDENCE[op] + 1) for arg in args])
        return f"({chain})" if PRECEDENCE[op] < loosest else chain
    listed = ", ".join([text(arg) for arg in args] + [str(expr.type.width)] * (op == "resize"))
    return f"{{{listed}}}" if op == "union" else f"{op}({listed})"
