"""Turns a flat temporal expression into the shared formula tree."""

from collections.abc import Callable

from falsum.checking.frontends.smv.model import BOOLEAN, Expr, Has, Property, text
from falsum.checking.frontends.smv.syntax import MAX_TEMPORAL_NESTING
from falsum.checking.frontends.smv.typecheck import CONNECTIVES, condition
from falsum.logic import formula as tree
from falsum.logic.formula import Formula, Not, Window

_SPLIT_LEVELS = (
    8  # conditions are split into Propositions this far, so that explanations can name the culprit
)
_MAX_OPERATORS = 100_000
_OPERATORS: dict[str, Callable[..., Formula]] = {
    "!": lambda _, a: Not(a),
    "&": lambda _, *operands: tree.And(operands),
    "|": lambda _, *operands: tree.Or(operands),
    "->": lambda _, a, b: tree.Implies(a, b),
    "<->": lambda _, a, b: tree.Iff(a, b),
    "xnor": lambda _, a, b: tree.Iff(a, b),
    "xor": lambda _, a, b: tree.Xor(a, b),
    "X": lambda _, a: tree.Next(a),
    "Y": lambda _, a: tree.Previous(a),
    "Z": lambda _, a: Not(tree.Previous(Not(a))),
    "G": lambda window, a: tree.Always(a, window),
    "F": lambda window, a: tree.Eventually(a, window),
    "H": lambda window, a: tree.Historically(a, window),
    "O": lambda window, a: tree.Once(a, window),
    "U": lambda window, a, b: tree.Until(a, b, window),
    "S": lambda window, a, b: tree.Since(a, b, window),
    "W": lambda _, a, b: tree.Unless(a, b),
    "V": lambda _, a, b: Not(tree.Until(Not(a), Not(b))),
    "T": lambda _, a, b: Not(tree.Since(Not(a), Not(b))),
}


def state_property(prop: Property, operands: list[Expr]) -> None:
    """Fills in the logic, the formulas and the atoms of `prop`."""
    flags = 0
    for operand in operands:
        flags |= condition(operand, "a property", prop.place).flags
    if prop.kind in ("PSL", "ANY"):
        if flags & Has.CTL and flags & Has.LTL and prop.kind == "PSL":
            prop.unsupported = "PSL that mixes CTL and LTL operators is neither of them"
            return
        plain = "LTL" if prop.kind == "PSL" else "INVAR"
        prop.logic = "CTL" if flags & Has.CTL else "LTL" if flags & Has.LTL else plain
        prop.kind = prop.logic if prop.kind == "ANY" else prop.kind
    if flags & {"INVAR": Has.TEMPORAL, "LTL": Has.CTL}.get(prop.logic, Has.LTL):
        raise prop.place.error(
            f"This {prop.kind} property has an operator of another logic. "
            "AG, EF, ... belong in SPEC; G, F, X, U, ... in LTLSPEC; INVARSPEC takes neither."
        )
    if flags & (Has.INPUT | Has.NEXT) and prop.logic not in ("INVAR", "LTL"):
        raise prop.place.error(
            f"A {prop.kind} property cannot mention input variables, 'running' or next(). Use LTLSPEC."
        )
    formulas = [_Translation(prop).formula(operand, 0, 0) for operand in operands]
    prop.formulas = (tree.Always(formulas[0]),) if prop.logic == "INVAR" else tuple(formulas)


class _Translation:
    def __init__(self, prop: Property) -> None:
        self.prop = prop
        self.operators = 0

    def formula(self, expr: Expr, depth: int, split: int) -> Formula:
        self.operators += 1
        if depth - split > MAX_TEMPORAL_NESTING or self.operators > _MAX_OPERATORS:
            raise expr.place.error(
                f"A property may have {_MAX_OPERATORS:,} operators, "
                f"with temporal ones nested {MAX_TEMPORAL_NESTING} deep at most."
            )
        if not expr.flags & Has.TEMPORAL:
            if not split:
                self.prop.conditions.append(expr)
            if expr.op == "constant":
                return tree.Constant(expr.value)
            if expr.op not in CONNECTIVES or expr.type != BOOLEAN or split == _SPLIT_LEVELS:
                self.prop.atoms[name := text(expr)] = expr
                return tree.Proposition(name)
            split += 1
        operands = [self.formula(arg, depth + 1, split) for arg in expr.args]
        window: Window = expr.value
        if expr.op in _OPERATORS:
            return _OPERATORS[expr.op](window, *operands)
        quantifier = tree.AllPaths if expr.op[0] == "A" else tree.SomePath
        return quantifier(_OPERATORS[expr.op[1]](window, *operands))
