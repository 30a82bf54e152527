"""From a formula's syntax tree to the formula tree."""

import math
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, cast

from lark import Token, Tree

from falsum.errors import FalsumError, unknown_name
from falsum.logic import formula as f
from falsum.logic.formula import Formula, Term
from falsum.logic.source import NO_AVERAGES, Source, first_token
from falsum.logic.terms import FUNCTIONS, term_values
from falsum.logic.units import SECONDS

MAX_NODES = 10_000  # with named subformulas written out
MAX_DEPTH = 100


def _spellings(table: Mapping[Any, str]) -> dict[str, Any]:
    return {word: meaning for meaning, words in table.items() for word in words.split()}


_OPERATORS = _spellings(
    {
        f.Not: "not ! ~ ¬",
        f.Always: "always globally alw g [] □ ◻",
        f.Eventually: "eventually finally ev f <> ◇ ◊ ♢",
        f.Historically: "historically hist h",
        f.Once: "once o",
        f.Next: "next x ○ ◯",
        f.Previous: "previous prev y",
        f.Rise: "rise",
        f.Fall: "fall",
        f.Until: "until u",
        f.Unless: "unless w",
        f.Since: "since s",
        (lambda p, q, window: f.Not(f.Until(f.Not(p), f.Not(q), window))): "release r",
    }
)
_CONNECTIVES = {"IMPLIES": f.Implies, "IFF": f.Iff, "XOR": f.Xor}
_SYMBOLS = _spellings({"<=": "≤", ">=": "≥", "!=": "!== ~= ≠", "-": "−", "*": "× ·", "pow": "^ **"})
_LITERALS: dict[str, Formula | Term] = {
    "true": f.Constant(True),
    "false": f.Constant(False),
    "inf": f.Number(math.inf),
}
_CONDITIONS = ("binary", "any", "all", "timed", "prefix", "comparison")  # rules of the grammar
_PREV = ("prev", "previous")
_CHAINS = ({"<", "<="}, {">", ">="}, {"=="})
_OPERATOR_NAMES = ("always", "eventually", "historically", "once", "next", "prev", "rise", "fall")
_NO_SHIFTED_TERMS = (
    "'{}' shifts a whole condition here, not a number. To compare a signal with its value at another "
    "sample, use prev with brackets, as in x >= prev(x)"
)


def parse(
    text: str | Formula,
    constants: Mapping[str, float] | None = None,
    definitions: Mapping[str, str] | None = None,
    time_unit: str | None = None,
) -> Formula:
    """Read a formula. `constants` and `definitions` override those of the same name in the text.

    A bound with a unit, as in `always[0,200ms]`, is converted to `time_unit`, or else to seconds.
    """
    if isinstance(text, Formula):
        return text
    source = Source(text)
    *statements, body = source.tree.children
    statements = [statement for statement in statements if isinstance(statement, Tree)]
    written: dict[str, tuple[Source, Tree]] = {}
    for token, tree in (statement.children for statement in statements):
        name = _defined_name(token)
        repeated = (
            name in written and source.is_breach and (written[name][1] == tree or name in (constants or ()))
        )
        if name in written and not repeated:
            raise source.error(token, f"'{name}' is defined twice")
        written[name] = (source, tree)
    if body is None:
        if not statements:
            raise FalsumError("The formula is empty. Write one such as: always[0,20](speed < 120)")
        body = (_unused_formulas if source.is_breach else _last_definition)(source, statements)
    for name, definition in (definitions or {}).items():
        other = Source(str(definition), f"the definition of '{name}'")
        if len(other.tree.children) > 1 or other.tree.children[0] is None:
            raise FalsumError(f"The definition of '{name}' must be one expression, not {definition!r}.")
        written[name] = (other, other.tree.children[0])
    return _Builder(source, written, constants or {}, time_unit or "s").condition(body)


def picked(text: str, name: str) -> str:
    """A text of definitions, with the one called `name` as its requirement."""
    *statements, body = Source(text).tree.children
    names = [_defined_name(first_token(one)) for one in statements if isinstance(one, Tree)]
    if name not in names:
        raise unknown_name("definition", name, names)
    if body is not None:
        raise FalsumError(f"The text ends with a requirement of its own, so '{name}' cannot be picked.")
    return f"{text}\n{name}"


def _unused_formulas(source: Source, statements: list[Any]) -> Tree:
    """The requirements of a Breach file are the formulas that no other uses. They must all hold."""
    used = {str(tree.children[0]) for tree in source.tree.find_data("name")}
    tokens = [token for token, _ in (one.children for one in statements) if token.endswith(":=")]
    if not tokens:
        return _last_definition(source, statements)
    names = [token.update(value=_defined_name(token)) for token in tokens]
    unused = [Tree("name", [name]) for name in [name for name in names if str(name) not in used] or names]
    return unused[0] if len(unused) == 1 else Tree("all", list(unused))


def _last_definition(source: Source, statements: list[Any]) -> Tree:
    """As in RTAMT, the last definition is the requirement."""
    *others, (token, body) = (statement.children for statement in statements)
    if body.data in ("name", "quoted", "number", "sign") or first_token(body).lower() in ("true", "false"):
        raise source.error(token, "a single '=' gives a name to something; to compare, write '=='")
    used = {tree.children[0] for tree in source.tree.find_data("name")}
    for other, tree in others:
        if _is_condition(tree) and (name := _defined_name(other)) not in used:
            raise source.error(
                other,
                f"'{name}' would not be checked. End with a line that says what must hold, "
                f"such as: {name} and {_defined_name(token)}",
            )
    return body


def _is_condition(tree: Any) -> bool:
    return _is_condition(tree.children[1]) if _calls_prev(tree) else tree.data in _CONDITIONS


def _calls_prev(tree: Any) -> bool:
    return tree.data == "call" and tree.children[0].lower() in _PREV


def _defined_name(token: Token) -> str:
    return token.rstrip(":=").strip()


class _Builder:
    """Turns syntax into terms and formulas. Each rule of the grammar has the method of its name."""

    def __init__(
        self,
        source: Source,
        definitions: Mapping[str, tuple[Source, Tree]],
        constants: Mapping[str, float],
        time_unit: str,
    ) -> None:
        self.source, self.definitions, self.constants = source, definitions, constants
        self.time_unit = time_unit
        self.expanding: list[str] = []
        self.nodes = self.depth = 0

    def build(self, tree: Tree) -> Formula | Term:
        # Iff and xor are evaluated as three levels of simpler operators.
        levels = 3 if tree.data == "binary" and cast(Token, tree.children[1]).type != "IMPLIES" else 1
        self.nodes += 1
        self.depth += levels
        if self.depth > MAX_DEPTH:
            raise self.source.error(tree, f"operators nest more than {MAX_DEPTH} deep, which is the limit")
        if self.nodes > MAX_NODES:
            raise FalsumError(
                f"Written out, the formula has more than {MAX_NODES:,} nodes, which is the limit."
            )
        node = getattr(self, f"_{tree.data}")(*tree.children)
        self.depth -= levels
        return node

    def condition(self, tree: Tree) -> Formula:
        node = self.build(tree)
        if isinstance(node, Term) and _calls_prev(tree):  # prev(p), of a Boolean signal
            return f.Previous(self.condition(tree.children[1]))
        if isinstance(f.unshifted(node), f.Signal):
            name = cast(Token, tree.children[0])
            if tree.data == "name" and name in self.definitions:  # another name for a Boolean signal
                return self._defined(name, self.condition)
        if isinstance(node, f.Signal):
            return f.Proposition(node.name)
        if not isinstance(node, Formula):
            raise self.source.error(tree, "this is a number, but a condition such as 'x == 3' is needed here")
        return node

    def term(self, tree: Tree) -> Term:
        node = self.build(tree)
        if isinstance(node, f.Constant):
            return f.Number(float(node.value))
        if not isinstance(node, Term):
            raise self.source.error(tree, "this is a condition, but a number is needed here")
        return node

    def _binary(self, left: Tree, operator: Token, right: Tree) -> Formula:
        if left.data == "any" and operator == "=>" and self.source.is_breach:
            before = self.source.text[first_token(left).start_pos : operator.start_pos]
            after_or = (before[found.end() :] for found in re.finditer(r"\bor\b", before))
            if any(rest.count("(") == rest.count(")") for rest in after_or):
                problem = "Breach reads 'a or b => c' as 'a or (b => c)', unlike other tools. Add brackets"
                raise self.source.error(operator, problem)
        return _CONNECTIVES[operator.type](self.condition(left), self.condition(right))

    def _any(self, *operands: Tree) -> Formula:
        return f.Or(tuple(map(self.condition, operands)))

    def _all(self, *operands: Tree) -> Formula:
        return f.And(tuple(map(self.condition, operands)))

    def _timed(self, left: Tree, operator: Token, window: Tree | None, right: Tree) -> Formula:
        kind = _OPERATORS[operator.lower().rstrip("_")]
        return kind(self.condition(left), self.condition(right), self._window(window))

    def _prefix(self, operator: Token, window: Tree | None, operand: Tree) -> Formula:
        kind = _OPERATORS[operator.lower().rstrip("_")]
        if issubclass(kind, f.TimedUnary):
            return kind(self.condition(operand), self._window(window))
        if window is not None:
            raise self.source.error(window, f"'{operator}' takes no time window")
        condition = self.condition(operand)
        if operand.data == "comparison":
            # `next(x) >= x` would be read as `next(x >= x)`, and `rise(p) == false` as a fall.
            before = self.source.text[operator.end_pos : cast(Token, operand.children[1]).start_pos].strip()
            outside = before.count("(") == before.count(")")
            if outside and kind in (f.Next, f.Previous) and _reads(condition) > 1:
                problem = f"{_NO_SHIFTED_TERMS}; to shift the comparison, put all of it in brackets"
                raise self.source.error(operator, problem.format(operator))
            if outside and kind in (f.Rise, f.Fall) and before.startswith("("):
                problem = f"'{operator}' gives a condition, not a number. Write, say, {operator}(x > 3)"
                raise self.source.error(operator, problem)
        return kind(condition)

    def _window(self, tree: Any) -> f.Window:
        if tree is None:
            return f.UNBOUNDED
        (low, low_unit), (high, high_unit) = (bound.children for bound in tree.children)
        start, end = self._time(low, low_unit or high_unit), self._time(high, high_unit or low_unit)
        if not 0 <= start < math.inf:
            raise self.source.error(low, f"a window starts at a finite time of 0 or more, not at {start:g}")
        if not start <= end:
            raise self.source.error(low, f"the window [{start:g},{end:g}] is reversed")
        return f.Window(start, end, str(high_unit or low_unit or ""))

    def _time(self, tree: Tree, unit: str | None) -> float:
        bound = self.term(tree)
        if names := f.signal_names(bound):
            known = [*self.constants, *self.definitions]
            raise self.source.error(
                tree, f"time bounds are constant. {unknown_name('constant', names[0], known)}"
            )
        if f.timed_terms(bound) or math.isnan(value := float(term_values(bound, {}))):
            raise self.source.error(tree, "this time bound is not a number")
        if unit is None:
            return value
        if (scale := SECONDS.get(self.time_unit.lower())) is None:
            raise self.source.error(
                unit, f"time is counted in '{self.time_unit}' here, so leave the unit out"
            )
        return float(f"{value * SECONDS[unit] / scale:.15g}")

    def _comparison(self, *items: Any) -> Formula:
        sides, operators = items[::2], [_SYMBOLS.get(token, str(token)) for token in items[1::2]]
        if len(operators) > 1 and not any(chain.issuperset(operators) for chain in _CHAINS):
            raise self.source.error(
                items[3], "a chain runs one way, as in 1 < x <= 2. Join other comparisons with 'and' or 'iff'"
            )
        terms = [self.term(side) for side in sides]
        if operators in (["=="], ["!="]) and all(isinstance(f.unshifted(term), f.Signal) for term in terms):
            for index in (1, 0):  # mode == "sport": in quotes, one side is a label
                if sides[index].data == "quoted" and sides[index].children[0][0] != "`":
                    terms[index] = f.Label(_unquote(sides[index].children[0]))
                    break
        links = [
            f.Compare(operator, *pair) for operator, pair in zip(operators, pairwise(terms), strict=True)
        ]
        return links[0] if len(links) == 1 else f.And(tuple(links))

    def _arithmetic(self, left: Tree, operator: Token, right: Tree) -> Term:
        return f.Arithmetic(_SYMBOLS.get(operator, str(operator)), (self.term(left), self.term(right)))

    def _sign(self, sign: Token, operand: Tree) -> Term:
        term = self.term(operand)
        if sign == "+":
            return term
        return f.Number(-term.value) if isinstance(term, f.Number) else f.Arithmetic("neg", (term,))

    def _call(self, name: Token, *arguments: Tree) -> Formula | Term:
        if name.lower() in _PREV:
            if len(arguments) != 1:
                raise self.source.error(name, f"'{name}' takes 1 argument, not {len(arguments)}")
            node = self.build(arguments[0])
            if isinstance(node, Term) and f.timed_terms(node):
                raise self.source.error(
                    name, f"'{name}' cannot shift {f.timed_terms(node)[0]}, which has a window"
                )
            return f.Previous(node) if isinstance(node, Formula) else f.Arithmetic("prev", (node,))
        if name in ("integral", "duration") and len(arguments) == 1:
            return self._total(name, None, arguments[0])
        if name.startswith("av_ev_"):
            raise self.source.error(name, NO_AVERAGES)
        if name == "next":
            raise self.source.error(name, _NO_SHIFTED_TERMS.format(name))
        if name in _OPERATOR_NAMES:
            raise self.source.error(name, f"'{name}' gives a condition, but a number is needed here")
        if name not in FUNCTIONS:
            known = [*FUNCTIONS, *_OPERATOR_NAMES, "integral", "duration"]
            problem = str(unknown_name("function or operator", name, known))
            if all(argument.data == "name" for argument in arguments):  # as der(h) and v(out) are
                inside = ",".join(first_token(argument) for argument in arguments)
                problem += f' A signal of that name goes in quotes: "{name}({inside})"'
            raise self.source.error(name, problem)
        wanted = FUNCTIONS[name].nin
        if len(arguments) != wanted and not (name in ("min", "max") and len(arguments) > wanted):
            raise self.source.error(name, f"'{name}' takes {wanted} argument(s), not {len(arguments)}")
        return f.Arithmetic(str(name), tuple(map(self.term, arguments)))

    def _total(self, name: Token, window: Tree | None, operand: Tree) -> Term:
        if name.startswith("integral"):
            return f.Integral(self.term(operand), self._window(window))
        return f.Duration(self.condition(operand), self._window(window))

    def _sampled(self, name: Token, _: Token, sign: Token | None, shift: Tree | None) -> Term:
        signal = f.Signal(_unquote(name) if name.type == "QUOTED" else str(name))
        by = 0.0 if shift is None else self._time(shift, None) * (1 if sign == "+" else -1)
        if not 0 <= by < math.inf:
            problem = (
                f"a signal is shifted only ahead, as in {name}[t + 1]; prev({name}) is the sample before"
            )
            raise self.source.error(sign, problem)
        return f.Later(signal, f.Window(by, by)) if by else signal

    def _number(self, token: Token) -> Term:
        return f.Number(math.inf if token == "∞" else float(token))

    def _quoted(self, token: Token) -> Term:
        return f.Signal(_unquote(token))

    def _name(self, token: Token) -> Formula | Term:
        name = str(token)
        if name in self.constants:
            return _constant(name, self.constants[name])
        if name not in self.definitions:
            return _LITERALS.get(name.lower()) or f.Signal(name)
        return self._defined(token, self.build)

    def _defined(self, token: Token, build: Callable[[Tree], Any]) -> Any:
        name = str(token)
        if name in self.expanding:
            raise self.source.error(token, f"'{name}' is defined in terms of itself")
        outer = self.source
        self.source, tree = self.definitions[name]
        self.expanding.append(name)
        node = build(tree)
        self.expanding.pop()
        self.source = outer
        return f.Named(node, name) if isinstance(node, Formula) else node


def _reads(node: Formula | Term) -> int:
    """How many times a comparison mentions a signal."""
    match node:
        case f.Compare(_, left, right):
            return _reads(left) + _reads(right)
        case f.Arithmetic(_, operands) | f.And(operands):
            return sum(map(_reads, operands))
    return isinstance(node, f.Signal | f.TimedTerm)


def _constant(name: str, value: Any) -> f.Number:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if math.isnan(number):
        raise FalsumError(f"Constant '{name}' must be a number, not {value!r}.")
    return f.Number(number)


def _unquote(token: str) -> str:
    return re.sub(r"\\([\\\"'`])", r"\1", token[1:-1])
