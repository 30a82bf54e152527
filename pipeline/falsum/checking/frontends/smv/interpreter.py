"""The meaning of flat expressions on concrete values. It shares no code with the circuit encoding."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from falsum.checking.frontends.smv.model import BOOLEAN, Expr, Value, arms
from falsum.checking.frontends.smv.syntax import MAX_WIDTH, Place

Frame = dict[Any, Any]  # the values of variables by name, the next frame under AFTER, and cached DEFINEs
Evaluator = Callable[[Frame], Any]
AFTER = object()


class Undefined(Exception):
    def __init__(self, cause: str, place: Place) -> None:
        super().__init__(cause)
        self.place = place


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _product(a: int, b: int) -> int:
    if a.bit_length() + b.bit_length() > 2 * MAX_WIDTH:
        raise OverflowError
    return a * b


_OPERATORS: dict[str, Callable[..., Any]] = {
    "=": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt, "<=": operator.le,
    ">=": operator.ge, "+": operator.add, "-": operator.sub, "*": _product, "neg": operator.neg, "abs": abs,
    "min": min, "max": max, "/": _quotient, "mod": lambda a, b: a - b * _quotient(a, b), "toint": int,
    "word1": int, "signed": int, "unsigned": int, "bool": bool, "count": lambda *truths: sum(truths),
    "!": operator.not_, "xor": operator.ne, "xnor": operator.eq, "<->": operator.eq,
}  # fmt: skip
_BITWISE: dict[str, Callable[..., int]] = {
    "!": operator.invert, "&": operator.and_, "|": operator.or_, "xor": operator.xor,
    "xnor": lambda a, b: ~(a ^ b), "<->": lambda a, b: ~(a ^ b), "->": lambda a, b: ~a | b,
}  # fmt: skip


class Interpreter:
    """Turns each expression into a closure once, since a replay evaluates it at every step."""

    def __init__(self) -> None:
        self._closures: dict[Expr, Evaluator] = {}

    def value(self, expr: Expr, frame: Frame) -> Any:
        return self._closure(expr)(frame)

    def choices(self, expr: Expr, frame: Frame) -> list[Sequence[Value]]:
        """A set as a list of runs of values, so that a wide range stays a `range`."""
        return self._as_set(expr)(frame)

    def allows(self, expr: Expr, frame: Frame, value: Value) -> bool:
        if not expr.is_set:
            return self.value(expr, frame) == value
        return any(has_value(run, value) for run in self.choices(expr, frame))

    def _as_set(self, expr: Expr) -> Evaluator:
        inner = self._closure(expr)
        return inner if expr.is_set else lambda frame: [(inner(frame),)]

    def _closure(self, expr: Expr) -> Evaluator:
        if expr not in self._closures:
            self._closures[expr] = self._compile(expr)
        return self._closures[expr]

    def _compile(self, expr: Expr) -> Evaluator:
        op, fixed = expr.op, expr.value
        match op:
            case "constant":
                return lambda _: fixed
            case "variable":
                return operator.itemgetter(fixed)
            case "..":
                return lambda _: [fixed]
            case "union":
                parts = [self._as_set(arg) for arg in expr.args]
                return lambda frame: [run for part in parts for run in part(frame)]
            case "in":
                left, right = self._as_set(expr.args[0]), self._as_set(expr.args[1])
                return lambda frame: _included(left(frame), right(frame))
            case "case":
                compile_value = self._as_set if expr.is_set else self._closure
                return _case(
                    expr, [(self._closure(guard), compile_value(value)) for guard, value in arms(expr)]
                )
        operands = [self._closure(arg) for arg in expr.args]
        first = operands[0]
        match op:
            case "next":
                return lambda frame: first(frame[AFTER])
            case "define":
                return _cached(expr, first)
            case "&" | "|" if expr.type == BOOLEAN:
                return _settled_by(op == "|", operands)
            case "->" if expr.type == BOOLEAN:
                return _settled_by(True, [lambda frame: not first(frame), operands[1]])
        apply = _word_function(expr) if expr.type.width else _OPERATORS[op]
        if op in ("/", "mod", "*"):
            apply = _guarded(apply, expr.place)
        if len(operands) == 1:
            return lambda frame: apply(first(frame))
        if len(operands) == 2:
            second = operands[1]
            return lambda frame: apply(first(frame), second(frame))
        return lambda frame: apply(*[operand(frame) for operand in operands])


def has_value(run: Sequence[Value], value: Value) -> bool:
    if isinstance(run, range) and isinstance(value, str):
        return False  # `in` would search the range item by item
    return value in run


def _included(left: list[Sequence[Value]], right: list[Sequence[Value]]) -> bool:
    return all(any(has_value(other, value) for other in right) for run in left for value in run)


def _cached(key: Expr, inner: Evaluator) -> Evaluator:
    def evaluate(frame: Frame) -> Any:
        if key not in frame:
            try:
                frame[key] = inner(frame)
            except Undefined as undefined:
                frame[key] = undefined
        if isinstance(frame[key], Undefined):
            raise frame[key].with_traceback(None)
        return frame[key]

    return evaluate


def _case(expr: Expr, branches: list[tuple[Evaluator, Evaluator]]) -> Evaluator:
    def evaluate(frame: Frame) -> Any:
        for guard, value in branches:
            if guard(frame):
                return value(frame)
        raise Undefined(expr.value or "The case is not exhaustive: no guard is true", expr.place)

    return evaluate


def _settled_by(decisive: bool, operands: list[Evaluator]) -> Evaluator:
    """An operand that settles the result excuses an undefined one, on either side."""

    def evaluate(frame: Frame) -> bool:
        gap = None
        for operand in operands:
            try:
                if operand(frame) == decisive:
                    return decisive
            except Undefined as undefined:
                gap = undefined
        if gap:
            raise gap
        return not decisive

    return evaluate


def _guarded(apply: Callable[..., int], place: Place) -> Callable[..., int]:
    def guarded(a: int, b: int) -> int:
        try:
            return apply(a, b)
        except ZeroDivisionError:
            raise Undefined("Division by zero", place) from None
        except OverflowError:
            raise Undefined(f"A product has more than {MAX_WIDTH} bits", place) from None

    return guarded


def _word_function(expr: Expr) -> Callable[..., int]:
    op, wrap, width = expr.op, expr.type.wrap, expr.type.width

    def shifted(word: int, amount: int) -> int:
        if not 0 <= amount <= width:
            raise Undefined(f"A word of {width} bits is shifted by {amount}", expr.place)
        return wrap(word << amount if op == "<<" else word >> amount)

    def chained(result: int, *others: int) -> int:
        for other in others:
            result = _BITWISE[op](result, other)
        return result

    match op:
        case "<<" | ">>":
            return shifted
        case "&" | "|":
            return chained
        case "[:]":
            return lambda word: wrap(word >> expr.value[1])
        case "::":
            low_width = expr.args[1].type.width
            return lambda high, low: wrap((high << low_width) + low % (1 << low_width))
        case "resize" if expr.type.signed:  # keeps the sign and the low bits
            return lambda word: word % (1 << (width - 1)) - ((word < 0) << (width - 1))
        case "resize":
            return wrap
    apply = _BITWISE.get(op) or _OPERATORS[op]
    return lambda *words: wrap(apply(*words))
