"""Systems and properties that are given from Python, written out as SMV."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from falsum.checking.frontends.smv.tokens import RESERVED
from falsum.errors import FalsumError
from falsum.logic import formula as tree
from falsum.logic.formula import UNBOUNDED, Formula, Term

_OPERATORS: dict[type, str] = {
    tree.And: "&", tree.Or: "|", tree.Implies: "->", tree.Iff: "<->", tree.Xor: "xor", tree.Until: "U",
    tree.Since: "S", tree.Not: "!", tree.Next: "X", tree.Previous: "Y", tree.Always: "G",
    tree.Eventually: "F", tree.Historically: "H", tree.Once: "O",
}  # fmt: skip


@dataclass(frozen=True)
class BooleanSystem:
    """A system of Boolean variables for `check`, given by constraints in SMV's operators.

    `init` holds in the initial states, `trans` in every step, where p' is the next value of p, and `fairness`
    infinitely often. Each is one constraint or a list.

    >>> system = BooleanSystem(init="p xor q", trans="p & q -> p'")

    The variables are the names that the constraints mention, unless `variables` lists them.
    """

    init: str | Sequence[str] = ()
    trans: str | Sequence[str] = ()
    fairness: str | Sequence[str] = ()
    variables: Sequence[str] | None = None

    def as_smv(self) -> str:
        """The system as the text of an SMV file."""
        sections = [
            (keyword, constraint)
            for keyword, given in (("INIT", self.init), ("TRANS", self.trans), ("FAIRNESS", self.fairness))
            for constraint in ([given] if isinstance(given, str) else given)
        ]
        # Here a name has no '-', so p->q needs no spaces.
        lines = [keyword + " " + re.sub(r"(?<=\w)->", " ->", text) for keyword, text in sections]
        mentioned = [
            name for _, text in sections for name in re.findall(r"[A-Za-z_]\w*", text) if name not in RESERVED
        ]
        names = dict.fromkeys(mentioned if self.variables is None else self.variables)
        return "\n".join(["MODULE main VAR " + " ".join(f"{name} : boolean;" for name in names), *lines])


def as_smv(node: Formula | Term) -> str:
    """The SMV text of a formula tree. Windows count steps."""
    if getattr(node, "window", UNBOUNDED).unit:
        raise FalsumError(f"In a finite-state model, a window counts steps and takes no unit: {node}")
    match node:
        case tree.Constant(value):
            return str(value).upper()
        case tree.Proposition(text) | tree.Signal(text) | tree.Label(text):
            return f"({text})"
        case tree.Number(value):
            return f"({_whole(value)})"
        case tree.Compare(op, left, right):
            return f"({as_smv(left)} {'=' if op == '==' else op} {as_smv(right)})"
        case tree.Arithmetic("+" | "-" | "*" as op, operands):
            return "(" + f" {op} ".join(map(as_smv, operands)) + ")"
        case tree.Arithmetic("neg" | "abs" | "min" | "max" as op, operands):
            return f"({'-' if op == 'neg' else op}({', '.join(map(as_smv, operands))}))"
        case tree.Named(operand):
            return as_smv(operand)
        case tree.Unless(left, right, window):
            return as_smv(
                tree.Or((tree.Until(left, right, window), tree.Always(left, tree.Window(0, window.high))))
            )
        case tree.AllPaths(path) | tree.SomePath(path):
            return _quantified("A" if isinstance(node, tree.AllPaths) else "E", path)
        case Formula() if type(node) in _OPERATORS:
            op, parts = _OPERATORS[type(node)], [as_smv(child) for child in node.children]
            if (window := getattr(node, "window", UNBOUNDED)) != UNBOUNDED:
                op += f" [{_whole(window.low)}, " + (
                    "+oo)" if window.high == UNBOUNDED.high else f"{_whole(window.high)}]"
                )
            return f"({op} {parts[0]})" if isinstance(node, tree.Unary) else "(" + f" {op} ".join(parts) + ")"
    raise FalsumError(f"{node} has no meaning in a finite-state model.")


def _quantified(quantifier: str, path: Formula) -> str:
    if not isinstance(path, tree.Next | tree.Always | tree.Eventually | tree.Until):
        raise FalsumError(f"A path quantifier needs next, always, eventually or until, not {path}.")
    op, operands = _OPERATORS[type(path)], [as_smv(child) for child in path.children]
    if (window := getattr(path, "window", UNBOUNDED)) != UNBOUNDED:
        op = f"B{op} {_whole(window.low)}..{_whole(window.high)}"
    if isinstance(path, tree.Until):
        return f"{quantifier} [{operands[0]} {op} {operands[1]}]"
    return f"({quantifier}{op} {operands[0]})"


def _whole(number: float) -> int:
    if not float(number).is_integer():
        raise FalsumError(f"A finite-state model has only whole numbers, not {number}.")
    return int(number)
