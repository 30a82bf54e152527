"""Builds flat expressions, refusing those that SMV's type rules refuse."""

from collections.abc import Sequence
from typing import Any

from falsum.checking.frontends.smv.interpreter import Interpreter, Undefined
from falsum.checking.frontends.smv.model import (
    BOOLEAN,
    INTEGER,
    MIXED,
    SYMBOLIC,
    Expr,
    Has,
    Type,
    Value,
    text,
)
from falsum.checking.frontends.smv.syntax import (
    CTL_OPERATORS,
    LTL_OPERATORS,
    MAX_DEPTH,
    MAX_RANGE,
    MAX_WIDTH,
    Place,
)
from falsum.errors import FalsumError

CONNECTIVES = frozenset({"!", "&", "|", "xor", "xnor", "->", "<->"})
_ZERO_ONE_HINT = " 0 and 1 are not Booleans: write FALSE and TRUE, or convert with bool() and toint()."


def node(
    op: str, type: Type, place: Place, args: Sequence[Expr] = (), value: Any = None, has: int = 0
) -> Expr:
    depth = 0
    for arg in args:
        has |= arg.flags
        depth = max(depth, arg.depth + 1)
    if depth > MAX_DEPTH:
        raise too_deep(place)
    is_set = op in ("union", "..") or (op in ("case", "define", "next") and any(arg.is_set for arg in args))
    return Expr(op, type, place, args, value, int(has), is_set, depth)


def too_deep(place: Place) -> FalsumError:
    return place.error(f"With its definitions expanded, the expression is more than {MAX_DEPTH:,} deep.")


def constant(value: Value, place: Place) -> Expr:
    kind = BOOLEAN if isinstance(value, bool) else INTEGER if isinstance(value, int) else SYMBOLIC
    return Expr("constant", kind, place, value=value)


def word_type(width: int, signed: bool, place: Place) -> Type:
    if not 0 < width <= MAX_WIDTH:
        raise place.error(f"A word has 1 to {MAX_WIDTH} bits, not {width}.")
    return Type("word", width, signed)


def integer(expr: Expr, role: str) -> int:
    """The value of an expression that must be constant."""
    if expr.flags & Has.VARIABLES or expr.is_set or expr.type.kind not in ("integer", "word"):
        raise expr.place.error(f"{role} must be a constant integer, but is '{text(expr)[:80]}'.")
    try:
        return int(expr.value if expr.op == "constant" else Interpreter().value(expr, {}))
    except Undefined as undefined:
        raise undefined.place.error(f"{undefined}.") from None


def span(low: Expr, high: Expr, place: Place) -> range:
    values = range(integer(low, "A bound"), integer(high, "A bound") + 1)
    if not values:
        raise place.error(f"The range {values.start}..{values.stop - 1} is empty.")
    if values.stop - values.start > MAX_RANGE:
        raise place.error(f"A range may have at most {MAX_RANGE:,} values. Use a word for more.")
    return values


def mismatch(what: str, args: Sequence[Expr], place: Place) -> FalsumError:
    types = list(dict.fromkeys("a set of " * arg.is_set + str(arg.type) for arg in args))
    kinds = {arg.type.kind for arg in args}
    hint = ""
    if any(arg.is_set for arg in args):
        hint = " A set can only be assigned, or tested with 'in'."
    elif kinds == {"word", "integer"}:
        hint = " Words and integers do not mix: write a word constant such as 0ud8_1, or use toint()."
    elif kinds == {"word"}:
        hint = " Convert with resize(), signed() or unsigned()."
    elif "integer" in kinds and kinds <= {"boolean", "integer"}:
        hint = _ZERO_ONE_HINT
    return place.error(f"Type error: {what} cannot take {' and '.join(types)}.{hint}")


def condition(expr: Expr, what: str, place: Place) -> Expr:
    if expr.type != BOOLEAN or expr.is_set:
        raise mismatch(what, [expr], place)
    return expr


def common_type(what: str, args: Sequence[Expr], place: Place) -> Type:
    types = {arg.type for arg in args}
    if len(types) == 1 and args[0].type.kind != "group":
        return args[0].type
    if types <= {INTEGER, SYMBOLIC, MIXED}:
        return MIXED
    raise mismatch(what, args, place)


def build(op: str, args: Sequence[Expr], place: Place, value: Any = None) -> Expr:
    """The operator `op` applied to `args`."""
    temporal = Has.CTL if op in CTL_OPERATORS else Has.LTL if op in LTL_OPERATORS else 0
    if temporal:
        return node(op, BOOLEAN, place, [condition(arg, f"'{op}'", place) for arg in args], value, temporal)
    if op not in CONNECTIVES and any(arg.flags & Has.TEMPORAL for arg in args):
        raise place.error(f"A temporal operator cannot stand inside '{op}'. Use & | ! -> <-> around it.")
    match op:
        case "case":
            guards = [condition(guard, "the guard of a case", guard.place) for guard in args[::2]]
            complete = any(guard.op == "constant" and guard.value for guard in guards)
            return node(
                op, common_type("one case", args[1::2], place), place, args, value, Has.GAPS * (not complete)
            )
        case "union":
            return node(op, common_type("one set", args, place), place, args)
        case "..":
            return node(op, INTEGER, place, value=span(args[0], args[1], place))
        case "in":
            common_type("'in'", args, place)
            return node(op, BOOLEAN, place, args)
        case "next":
            if args[0].flags & (Has.NEXT | Has.INPUT):
                inner = "another next()" if args[0].flags & Has.NEXT else "an input variable"
                raise place.error(f"next() cannot contain {inner}, not even through a DEFINE.")
            return node(op, args[0].type, place, args, has=Has.NEXT) if args[0].flags & Has.STATE else args[0]
    result = None if any(arg.is_set for arg in args) else _scalar(op, args, place)
    if result is None:
        raise mismatch(f"'{'-' if op == 'neg' else op}'", args, place)
    return result


def _scalar(op: str, args: Sequence[Expr], place: Place) -> Expr | None:
    first = args[0].type
    alike = all(arg.type == first for arg in args)
    numeric = alike and first.kind in ("integer", "word")
    match op:
        case _ if op in CONNECTIVES:
            return node(op, first, place, args) if alike and first.kind in ("boolean", "word") else None
        case "=" | "!=" if {arg.type for arg in args} != {INTEGER, SYMBOLIC}:
            common_type(f"'{op}'", args, place)
            return node(op, BOOLEAN, place, args)
        case "<" | ">" | "<=" | ">=" if numeric:
            return node(op, BOOLEAN, place, args)
        case "neg" if numeric and args[0].op == "constant":
            return Expr(
                "constant", first, place, value=first.wrap(-args[0].value) if first.width else -args[0].value
            )
        case "+" | "-" | "*" | "neg" | "abs" | "min" | "max" if numeric:
            return node(op, first, place, args)
        case "/" | "mod" if numeric:
            return node(
                op, first, place, args, has=Has.GAPS * (args[1].op != "constant" or not args[1].value)
            )
        case "count" if alike and first == BOOLEAN:
            return node(op, INTEGER, place, args)
        case "toint" if first.kind in ("boolean", "integer", "word"):
            return args[0] if first == INTEGER else node(op, INTEGER, place, args)
        case "bool" if first in (BOOLEAN, INTEGER) or first.width == 1:
            return args[0] if first == BOOLEAN else node(op, BOOLEAN, place, args)
        case "word1" if first == BOOLEAN:
            return node(op, Type("word", 1), place, args)
        case "uwconst" | "swconst":
            number = integer(args[0], f"The value of {op}")
            kind = word_type(integer(args[1], "A width"), op == "swconst", place)
            if kind.wrap(number) != number:
                raise place.error(f"{number} does not fit in {kind}.")
            return Expr("constant", kind, place, value=number)
        case "::":
            args = [build("word1", [arg], place) if arg.type == BOOLEAN else arg for arg in args]
            if all(arg.type.width for arg in args):
                return node(op, word_type(args[0].type.width + args[1].type.width, False, place), place, args)
    return _word_operation(op, args, place) if first.kind == "word" else None


def _word_operation(op: str, args: Sequence[Expr], place: Place) -> Expr | None:
    _, width, signed = args[0].type
    match op:
        case "sizeof":
            return constant(width, place)
        case "signed" | "unsigned":
            return node(op, Type("word", width, op == "signed"), place, args)
        case "extend" | "resize":
            wanted = integer(args[1], "A width") + width * (op == "extend")
            if op == "resize" or wanted >= width:
                return node("resize", word_type(wanted, signed, place), place, args[:1])
        case "[:]":
            high, low = integer(args[1], "A bit's index"), integer(args[2], "A bit's index")
            if not 0 <= low <= high < width:
                raise place.error(f"Bits [{high}:{low}] are not within {args[0].type}; write [high:low].")
            return node(op, Type("word", high - low + 1), place, args[:1], (high, low))
        case "<<" | ">>" if args[1].type.kind in ("integer", "word") and not args[1].type.signed:
            fixed = args[1].op == "constant"
            if fixed and args[1].type == INTEGER and not 0 <= args[1].value <= width:
                raise place.error(f"Type error: {args[0].type} cannot be shifted by {args[1].value}.")
            return node(op, args[0].type, place, args, has=Has.GAPS * (not fixed or args[1].value > width))
    return None
