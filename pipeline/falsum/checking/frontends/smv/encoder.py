"""The meaning of flat expressions as circuits."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from falsum.checking.circuit import FALSE, TRUE, Circuit
from falsum.checking.frontends.smv.arithmetic import (
    Arithmetic,
    Bits,
    Integer,
    as_integer,
    constant_bits,
    exactly,
    fitted,
    inverted,
)
from falsum.checking.frontends.smv.model import BOOLEAN, INTEGER, Expr, FlatModel, Has, Value, Variable, arms
from falsum.checking.frontends.smv.syntax import MAX_WIDTH
from falsum.checking.frontends.smv.typecheck import CONNECTIVES

_MAX_LISTED = 100_000  # values of a range on the left of 'in'


class Choice(NamedTuple):
    """A value of an enumeration: the condition for each name, and the number that it is otherwise."""

    names: dict[str, int]
    number: Integer = exactly(0)
    is_number: int = FALSE
    code: tuple[Sequence[Value], Bits] | None = None  # for a plain variable: its values and its bits


def width_of(variable: Variable) -> int:
    return variable.type.width or (len(variable.values) - 1).bit_length()


def decoded(variable: Variable, code: int) -> Value:
    """The value that a variable's bits stand for."""
    return variable.type.wrap(code) if variable.type.width else variable.values[code]


class Encoder:
    """A Boolean is a literal, a word a list of them, an integer an `Integer`, anything else a `Choice`.

    A variable under a deterministic `x := e` gets no bits of its own: `e` stands in for it.
    """

    def __init__(self, model: FlatModel, circuit: Circuit) -> None:
        self.model, self.circuit, self.math = model, circuit, Arithmetic(circuit)
        self.bits = {
            name: [circuit.new_bit() for _ in range(width_of(variable))]
            for name, variable in model.variables.items()
            if name not in model.always or model.always[name].is_set
        }
        self._values: dict[tuple[Expr | str, bool], Any] = {}
        self._gaps: dict[tuple[Expr, bool], int] = {}

    def own_bits(self, name: str, primed: bool) -> list[int]:
        return [bit + primed for bit in self.bits[name]]

    def in_domain(self, name: str, primed: bool) -> int:
        variable, bits = self.model.variables[name], self.own_bits(name, primed)
        if variable.type.width or len(variable.values) == 2 ** len(bits):
            return TRUE
        return self.math.below(bits, constant_bits(len(variable.values), len(bits)))

    def variable(self, name: str, primed: bool) -> Any:
        if (name, primed) not in self._values:
            variable = self.model.variables[name]
            inlined = name not in self.bits
            bits = (
                self.code(variable, self.model.always[name], primed)
                if inlined
                else self.own_bits(name, primed)
            )
            self._values[name, primed] = self._from_code(variable, bits)
        return self._values[name, primed]

    def _from_code(self, variable: Variable, bits: Bits) -> Any:
        values = variable.values
        if variable.type == BOOLEAN or variable.type.width:
            return bits[0] if variable.type == BOOLEAN else bits
        if isinstance(values, range):
            return Integer(bits, values.start, values.stop - 1)
        cases = {
            value: self.math.equal(bits, constant_bits(code, len(bits))) for code, value in enumerate(values)
        }
        numbers = [value for value in values if isinstance(value, int)]
        number = exactly(numbers[0] if numbers else 0)
        for value in numbers[1:]:
            number = self.math.select(cases[value], exactly(value), number)
        if variable.type == INTEGER:
            return number
        names = {value: holds for value, holds in cases.items() if isinstance(value, str)}
        return Choice(names, number, self.circuit.any_of([cases[value] for value in numbers]), (values, bits))

    def code(self, variable: Variable, expr: Expr, primed: bool) -> Bits:
        """The bits that `variable` has when it equals `expr`."""
        width, values = width_of(variable), variable.values

        def of_value(value: Any) -> Bits:
            if variable.type == BOOLEAN or variable.type.width:
                return [value] if variable.type == BOOLEAN else value
            if isinstance(values, range):
                return self.math.rebased(_choice(value).number, values.start, width)
            if isinstance(value, Choice) and value.code and value.code[0] == values:
                return value.code[1]
            cases = [
                (code, holds)
                for code, known in enumerate(values)
                if (holds := self._is(value, known)) != FALSE
            ]
            return [
                self.circuit.any_of([holds for code, holds in cases if code >> k & 1]) for k in range(width)
            ]

        return self._fold(expr.args[0], primed, of_value, self.circuit.all_of, {})

    def fits(self, variable: Variable, expr: Expr) -> int:
        """Whether every value of `expr` is one of the variable's."""
        values = variable.values

        def of_value(value: Any) -> Bits:
            if isinstance(value, range):
                tried = value if isinstance(values, tuple) else (value[0], value[-1])
                return [TRUE if all(number in values for number in tried) else FALSE]
            choice = _choice(value)
            if isinstance(values, range):
                return [self.circuit.both(choice.is_number, self.math.within(choice.number, values))]
            if choice.is_number == FALSE and all(name in values for name in choice.names):
                return [TRUE]
            return [self.circuit.any_of([self._is(choice, known) for known in values])]

        if variable.type == BOOLEAN or variable.type.width:
            return TRUE
        return self._fold(expr.args[0], False, of_value, self.circuit.all_of, {})[0]

    def member(self, element: Any, expr: Expr, primed: bool) -> int:
        def of_value(value: Any) -> Bits:
            if isinstance(value, range):
                choice = _choice(element)
                return [self.circuit.both(choice.is_number, self.math.within(choice.number, value))]
            return [self._equal(element, value)]

        return self._fold(expr, primed, of_value, self.circuit.any_of, {})[0]

    def _subset(self, expr: Expr, primed: bool) -> int:
        def of_value(value: Any) -> Bits:
            if isinstance(value, range) and len(value) > _MAX_LISTED:
                raise expr.place.error(
                    f"A range on the left of 'in' may have at most {_MAX_LISTED:,} values."
                )
            elements = map(exactly, value) if isinstance(value, range) else [value]
            return [self.circuit.all_of([self.member(element, expr.args[1], primed) for element in elements])]

        return self._fold(expr.args[0], primed, of_value, self.circuit.all_of, {})[0]

    def _fold(
        self, expr: Expr, primed: bool, of_value: Callable[[Any], Bits], join: Callable[[list[int]], int],
        done: dict[tuple[Expr, bool], Bits],
    ) -> Bits:  # fmt: skip
        """Applies `of_value` inside the cases and sets of `expr`, so the circuit stays close to the text."""
        if (expr, primed) in done:
            return done[expr, primed]
        result: Bits
        if expr.op == "case":
            result = self._fold(expr.args[-1], primed, of_value, join, done)
            for guard, value in list(arms(expr))[-2::-1]:
                chosen = self._fold(value, primed, of_value, join, done)
                result = self.math.choose(self.value(guard, primed), chosen, result)
        elif expr.op == "union":
            result = [join([self._fold(arg, primed, of_value, join, done)[0] for arg in expr.args])]
        elif expr.op == "..":
            result = of_value(expr.value)
        elif expr.is_set:
            result = self._fold(expr.args[0], primed or expr.op == "next", of_value, join, done)
        else:
            result = of_value(self.value(expr, primed))
        done[expr, primed] = result
        return result

    def value(self, expr: Expr, primed: bool = False) -> Any:
        key = expr, primed
        if key not in self._values:
            try:
                self._values[key] = self._encode(expr, primed)
            except OverflowError:
                raise expr.place.error(f"This integer needs more than {MAX_WIDTH} bits.") from None
        return self._values[key]

    def _encode(self, expr: Expr, primed: bool) -> Any:
        op, fixed = expr.op, expr.value
        match op:
            case "variable":
                return self.variable(fixed, primed)
            case "constant" if expr.type.width:
                return constant_bits(fixed, expr.type.width)
            case "constant" if expr.type == BOOLEAN:
                return TRUE if fixed else FALSE
            case "constant":
                return exactly(fixed) if expr.type == INTEGER else Choice({fixed: TRUE})
            case "define" | "next":
                return self.value(expr.args[0], primed or op == "next")
            case "in":
                return self._subset(expr, primed)
        operands = [self.value(arg, primed) for arg in expr.args]
        first = expr.args[0].type
        if op == "case":
            return self._case(expr, operands[:-2:2], operands[1::2])
        if op in CONNECTIVES and first.width:
            return [self.connective(op, column) for column in zip(*operands, strict=True)]
        if op in CONNECTIVES:
            return self.connective(op, operands)
        if op in ("=", "!="):
            return self._equal(*operands) * (1 if op == "=" else -1)
        if op in ("<", ">", "<=", ">=", "min", "max"):
            a, b = (as_integer(word, first.signed) for word in operands) if first.width else operands
            less = self.math.less(b, a) if op in (">", "<=", "max") else self.math.less(a, b)
            return (
                self._case(expr, [less], operands)
                if op in ("min", "max")
                else less * (-1 if "=" in op else 1)
            )
        return self._word(expr, operands[0], operands[-1]) if first.width else self._number(op, operands)

    def connective(self, op: str, operands: Sequence[int]) -> int:
        if op in ("&", "|"):
            return self.circuit.all_of(operands) if op == "&" else self.circuit.any_of(operands)
        if op in ("!", "->"):
            return self.circuit.any_of([-operands[0], *operands[1:]])
        return self.circuit.same(*operands) * (-1 if op == "xor" else 1)

    def _case(self, expr: Expr, guards: list[int], values: list[Any]) -> Any:
        """The last value needs no guard: where no guard is true, the case is undefined."""

        def chain(choose: Callable[[int, Any, Any], Any], options: list[Any]) -> Any:
            result = options[-1]
            for guard, option in zip(reversed(guards), options[-2::-1], strict=True):
                result = choose(guard, option, result)
            return result

        if expr.type == BOOLEAN or expr.type.width:
            return chain(self.math.choose if expr.type.width else self.circuit.ite, values)
        if expr.type == INTEGER:
            return chain(self.math.select, values)
        choices = [_choice(value) for value in values]
        names: dict[str, int] = {}
        undecided = TRUE
        for guard, choice in zip([*guards, TRUE], choices, strict=True):
            chosen, undecided = self.circuit.both(undecided, guard), self.circuit.both(undecided, -guard)
            for name, holds in choice.names.items():
                names[name] = self.circuit.either(names.get(name, FALSE), self.circuit.both(chosen, holds))
        number = chain(self.math.select, [choice.number for choice in choices])
        return Choice(names, number, chain(self.circuit.ite, [choice.is_number for choice in choices]))

    def _is(self, value: Any, known: Value) -> int:
        if isinstance(known, str):
            return value.names.get(known, FALSE) if isinstance(value, Choice) else FALSE
        return self._equal(value, exactly(known))

    def _equal(self, a: Any, b: Any) -> int:
        if isinstance(a, int):
            return self.circuit.same(a, b)
        if isinstance(a, list):
            return self.math.equal(a, b)
        a, b = _choice(a), _choice(b)
        if a.code and b.code and a.code[0] == b.code[0]:
            return self.math.equal(a.code[1], b.code[1])
        fewer, more = (a.names, b.names) if len(a.names) < len(b.names) else (b.names, a.names)
        ways = [self.circuit.both(holds, more[name]) for name, holds in fewer.items() if name in more]
        if (numbers := self.circuit.both(a.is_number, b.is_number)) != FALSE:
            ways.append(self.circuit.both(numbers, self.math.equals(a.number, b.number)))
        return self.circuit.any_of(ways)

    def _number(self, op: str, operands: list[Any]) -> Any:
        math, a, b = self.math, operands[0], operands[-1]
        match op:
            case "+" | "-":
                return math.sum(a, b if op == "+" else math.negative(b))
            case "*":
                return math.product(a, b)
            case "/" | "mod":
                return math.division(a, b)[op == "mod"]
            case "neg":
                return math.negative(a)
            case "abs":
                return math.select(math.less(a, exactly(0)), math.negative(a), a)
            case "bool":
                return -math.equals(a, exactly(0))
            case "word1":
                return [a]
        return reduce(math.sum, [Integer([truth], 0, 1) for truth in operands])  # toint and count

    def _word(self, expr: Expr, a: list[int], b: Any) -> Any:
        math, op, width, signed = self.math, expr.op, expr.type.width, expr.args[0].type.signed
        sign = a[-1] if signed else FALSE
        match op:
            case "+" | "-":
                return math.add(a, b) if op == "+" else math.subtract(a, b)
            case "*":
                return math.multiply(a, b)
            case "/" | "mod":
                return math.divide(a, b, signed)[op == "mod"]
            case "neg" | "abs":
                return math.negate_if(TRUE if op == "neg" else sign, a)
            case "<<":
                return math.shift_right(a[::-1], _amount(b), FALSE)[::-1]
            case ">>":
                return math.shift_right(a, _amount(b), sign)
            case "::":
                return [*b, *a]
            case "[:]":
                return a[expr.value[1] : expr.value[0] + 1]
            case "resize":
                return [*fitted(a, width - 1, sign), sign] if signed else fitted(a, width)
            case "toint":
                return as_integer(a, signed)
            case "bool":
                return a[0]
        return a  # signed and unsigned

    def undefined(self, expr: Expr, primed: bool = False) -> int:
        """The condition under which `expr` has no value."""
        if not expr.flags & Has.GAPS:
            return FALSE
        if (expr, primed) not in self._gaps:
            self._gaps[expr, primed] = self._gap(expr, primed)
        return self._gaps[expr, primed]

    def _gap(self, expr: Expr, primed: bool) -> int:
        circuit, op = self.circuit, expr.op
        gaps = [self.undefined(arg, primed or op == "next") for arg in expr.args]
        if op == "case":
            result = TRUE
            for k in range(len(gaps) - 2, -1, -2):
                result = circuit.either(
                    gaps[k], circuit.ite(self.value(expr.args[k], primed), gaps[k + 1], result)
                )
            return result
        if op in ("&", "|", "->") and expr.type == BOOLEAN:
            truths = [self.value(arg, primed) for arg in expr.args]
            settling = truths if op == "|" else inverted(truths) if op == "&" else [-truths[0], truths[1]]
            return circuit.both(
                circuit.any_of(gaps), -circuit.any_of(map(circuit.both, settling, inverted(gaps)))
            )
        if op in ("/", "mod"):
            gaps.append(self.math.equals(_amount(self.value(expr.args[1], primed)), exactly(0)))
        elif op in ("<<", ">>"):
            gaps.append(
                -self.math.within(_amount(self.value(expr.args[1], primed)), range(expr.type.width + 1))
            )
        return circuit.any_of(gaps)


def _choice(value: Integer | Choice) -> Choice:
    return value if isinstance(value, Choice) else Choice({}, value, TRUE)


def _amount(value: Integer | list[int]) -> Integer:
    return value if isinstance(value, Integer) else as_integer(value, False)
