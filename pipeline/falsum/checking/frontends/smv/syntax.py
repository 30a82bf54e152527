"""The syntax tree of an SMV file, and the limits on what is read."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from falsum.errors import FalsumError

MAX_TEXT = 50_000_000  # characters, after macro expansion
MAX_NESTING = 10_000  # of an expression as written
MAX_DEPTH = 30_000  # of an expression with its DEFINEs and parameters expanded
MAX_TEMPORAL_NESTING = 200
MAX_BOUND = 10_000  # of a bounded temporal operator
MAX_DECLARATIONS = 100_000  # variables, array elements and instances
MAX_WIDTH = 4096  # bits of a word or of an intermediate integer
MAX_RANGE = 2**32  # values of a range


class Place(NamedTuple):
    file: str
    line: int

    def error(self, message: object) -> FalsumError:
        return FalsumError(f"{self.file}:{self.line}: {message}")


@dataclass(slots=True, eq=False)
class Node:
    """An expression or a type. `value` holds a name, a constant or the bounds of an operator."""

    op: str
    place: Place
    args: list[Node] = field(default_factory=list)
    value: Any = None


@dataclass(slots=True)
class Statement:
    """One entry of a module: `kind` is its section; SPEC for any property; init, next or := to assign."""

    kind: str
    place: Place
    body: Node
    target: Node | None = None  # what is declared or assigned, or the context of a property
    logic: str = ""  # of a property: one of PROPERTY_KINDS' values, or ANY
    text: str = ""
    name: str | None = None


@dataclass
class Module:
    name: str
    place: Place
    parameters: list[str]
    statements: list[Statement]


CTL_UNARY = frozenset({"EX", "AX", "EF", "AF", "EG", "AG"})
LTL_UNARY = frozenset("XGFYZHO")
CTL_OPERATORS = CTL_UNARY | {"EU", "AU"}
LTL_OPERATORS = LTL_UNARY | {"U", "V", "S", "T", "W"}
PROPERTY_KINDS = {
    "INVARSPEC": "INVAR",
    "SPEC": "CTL",
    "CTLSPEC": "CTL",
    "LTLSPEC": "LTL",
    "PSLSPEC": "PSL",
    "COMPUTE": "COMPUTE",
}
_LEVELS = (  # loosest first
    "->", "<->", "?", "| xor xnor", "&", "U V S T", "= != < > <= >=", "in", "union", "..", "<< >>", "+ -",
    "* / mod", "::",
)  # fmt: skip
PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS, 1) for op in ops.split()}


def dotted_name(syntax: Node) -> str:
    """The text of `a` or `a.b.c`; empty for any other expression."""
    fields = []
    while syntax.op == ".":
        fields.append(syntax.value)
        syntax = syntax.args[0]
    return ".".join([syntax.value, *reversed(fields)]) if syntax.op == "name" else ""


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Room for `MAX_DEPTH`. Walks over expressions call themselves directly, which takes no C stack."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, 8 * MAX_DEPTH))
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
