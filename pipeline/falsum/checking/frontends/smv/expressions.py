"""Reads SMV expressions by precedence climbing. A generated parser would cost a third of a second to load."""

import math
import re

from falsum.checking.frontends.smv.syntax import (
    CTL_UNARY,
    LTL_UNARY,
    MAX_BOUND,
    MAX_NESTING,
    MAX_WIDTH,
    PRECEDENCE,
    Node,
    Place,
)
from falsum.checking.frontends.smv.tokens import FUNCTIONS, Token, Tokens
from falsum.logic.formula import UNBOUNDED, Window

TIGHTEST = 100
_PRIMARY_STARTS = {"name", "self", "TRUE", "FALSE", "bits", "(", "{", "[", "case", "CONSTARRAY", *FUNCTIONS}
_BITS_PER_DIGIT = {"b": 1, "o": 3, "h": 4}
_MAX_DIGITS = 1300  # of a number: more than the widest word holds


class ExpressionReader:
    """With `primes`, x' stands for next(x)."""

    def __init__(self, tokens: Tokens, primes: bool = False) -> None:
        self.tokens = tokens
        self.primes = primes
        self.nesting = 0
        self.in_brackets = False  # in A [p U q], where U only separates

    def expression(self, loosest: int = 1) -> Node:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise self.tokens.ahead.place.error(f"The expression is nested more than {MAX_NESTING:,} deep.")
        left = self.operand()
        while self.binding() >= loosest:
            left = self.infix(left)
        self.nesting -= 1
        return left

    def binding(self) -> int:
        """How tightly the next token binds as an infix operator; 0 if it is none."""
        kind = self.tokens.ahead.kind
        return 0 if kind == "U" and self.in_brackets else PRECEDENCE.get(kind, 0)

    def infix(self, left: Node) -> Node:
        op, _, place, _ = self.tokens.take()
        level = PRECEDENCE[op]
        if op == "?":
            return self.conditional(left, level)
        window = self.window() if op in ("U", "S") else UNBOUNDED
        return joined(op, place, left, self.expression(level + (op != "->")), window)

    def conditional(self, guard: Node, level: int) -> Node:
        chosen = self.expression()
        place = self.tokens.expect(":").place
        return Node(
            "case", place, [guard, chosen, Node("constant", place, value=True), self.expression(level)]
        )

    def operand(self) -> Node:
        kind, _, place, _ = self.tokens.ahead
        if kind in ("!", "-", "+"):
            self.tokens.take()
            operand = self.expression(TIGHTEST)
            return operand if kind == "+" else Node("neg" if kind == "-" else "!", place, [operand])
        if kind in CTL_UNARY or kind in LTL_UNARY:
            self.tokens.take()
            window = self.window() if kind in ("G", "F", "H", "O") else UNBOUNDED
            return Node(kind, place, [self.temporal_operand(kind)], window)
        if kind in ("EBF", "ABF", "EBG", "ABG"):
            self.tokens.take()
            window = self.bounds("..")
            return Node(kind[0] + kind[2], place, [self.temporal_operand(kind)], window)
        if kind in ("A", "E"):
            return self.quantified_until()
        return self.selections(self.primary())

    def temporal_operand(self, operator: str) -> Node:
        if self.tokens.ahead.kind in ("=", "!=", "<", ">", "&", "|", ";", ")", ":"):
            raise self.tokens.ahead.place.error(f"'{operator}' is a temporal operator and cannot be a name.")
        return self.expression(PRECEDENCE["="])

    def quantified_until(self) -> Node:
        quantifier = self.tokens.take()
        if not self.tokens.accept("["):
            raise quantifier.place.error(
                f"'{quantifier.kind}' is reserved for {quantifier.kind} [p U q], with square brackets."
            )
        outer, self.in_brackets = self.in_brackets, True
        left = self.expression()
        window = UNBOUNDED
        if self.tokens.accept("BU"):
            window = self.bounds("..")
        else:
            self.tokens.expect("U")
        right = self.expression()
        self.in_brackets = outer
        self.tokens.expect("]")
        return Node(quantifier.kind + "U", quantifier.place, [left, right], window)

    def window(self) -> Window:
        if not self.tokens.accept("["):
            return UNBOUNDED
        window = self.bounds(",")
        self.tokens.expect("]" if window.high < math.inf else ")")
        return window

    def bounds(self, separator: str) -> Window:
        place = self.tokens.ahead.place
        low = self.natural()
        self.tokens.expect(separator)
        endless = self.tokens.accept("+") and self.tokens.accept("oo")
        return bounded(place, low, math.inf if endless else self.natural())

    def natural(self) -> int:
        token = self.tokens.expect("number")
        if len(token.text) > _MAX_DIGITS:
            raise token.place.error(f"A number may have at most {_MAX_DIGITS} digits.")
        return int(token.text)

    def primary(self) -> Node:
        tokens = self.tokens
        kind, text, place, _ = tokens.ahead
        if kind == "number":
            return Node("constant", place, value=self.natural())
        if kind not in _PRIMARY_STARTS:
            raise tokens.unexpected("an expression")
        token = tokens.take()
        match kind:
            case "name" | "self":
                return Node(kind, place, value=text)
            case "TRUE" | "FALSE":
                return Node("constant", place, value=kind == "TRUE")
            case "bits":
                return _word_constant(token)
            case "(":
                inner = self.expression()
                tokens.expect(")")
                return inner
            case "{":
                return Node("union", place, self.listed("}"))
            case "[":
                return Node("list", place, self.listed("]"))
            case "case":
                return self.case(place)
            case "CONSTARRAY":
                for expected in ("(", "typeof", "("):
                    tokens.expect(expected)
                shape = self.listed(")")[0]
                tokens.expect(",")
                return Node(kind, place, [shape, self.listed(")")[0]])
        if not tokens.accept("("):
            raise place.error(f"'{kind}' is a built-in function and cannot be a name.")
        arguments = self.listed(")")
        if FUNCTIONS[kind] not in (None, len(arguments)):
            raise place.error(f"{kind} takes {FUNCTIONS[kind]} argument(s), not {len(arguments)}.")
        return Node(kind, place, arguments)

    def case(self, place: Place) -> Node:
        arms: list[Node] = []
        while not arms or not self.tokens.accept("esac"):
            arms.append(self.expression())
            self.tokens.expect(":")
            arms.append(self.expression())
            self.tokens.expect(";")
        return Node("case", place, arms)

    def listed(self, closing: str) -> list[Node]:
        items = [self.expression()]
        while self.tokens.accept(","):
            items.append(self.expression())
        self.tokens.expect(closing)
        return items

    def selections(self, base: Node) -> Node:
        """Fields, indices and bit ranges after `base`."""
        tokens = self.tokens
        for _ in range(MAX_NESTING):
            place = tokens.ahead.place
            if tokens.accept("."):
                field = tokens.take() if tokens.ahead.kind == "number" else tokens.expect("name")
                base = Node(".", place, [base], field.text)
            elif tokens.accept("["):
                base = Node("[]", place, [base, self.expression()])
                if tokens.accept(":"):
                    base = Node("[:]", place, [*base.args, self.expression()])
                tokens.expect("]")
            elif self.primes and tokens.accept("'"):
                base = Node("next", place, [base])
            else:
                return base
        raise place.error(f"The expression is nested more than {MAX_NESTING:,} deep.")


def joined(op: str, place: Place, left: Node, right: Node, window: Window = UNBOUNDED) -> Node:
    """Chains of an associative operator become one node, so that their length is not depth."""
    if op in ("&", "|", "union") and left.op == op:
        left.args.append(right)
        return left
    return Node(op, place, [left, right], window)


def bounded(place: Place, low: float, high: float) -> Window:
    if low > high:
        raise place.error(f"The bounds {low}..{high} are in the wrong order.")
    if max(low, 0 if high == math.inf else high) > MAX_BOUND:
        raise place.error(f"The bound of a temporal operator may be at most {MAX_BOUND:,}.")
    return Window(low, high)


def _word_constant(token: Token) -> Node:
    prefix, digits = token.text.replace("_", " ", 1).replace("_", "").split(" ")
    sign, base, stated = re.split("([bodh])", prefix[1:].lower())
    try:
        value = int(digits, 2 ** _BITS_PER_DIGIT[base] if base != "d" else 10)
        width = int(stated) if stated else len(digits) * _BITS_PER_DIGIT[base]
    except (ValueError, KeyError):
        raise token.place.error(
            f"{token.text[:40]} is not a word constant. Examples: 0ub4_1010, 0ud8_200, 0sh8_7f."
        ) from None
    if not 0 < width <= MAX_WIDTH:
        raise token.place.error(f"A word has 1 to {MAX_WIDTH} bits, not {stated[:20] or width}.")
    if value > (2 ** (width - 1) if (sign, base) == ("s", "d") else 2**width - 1):
        raise token.place.error(f"{token.text[:40]} does not fit in {width} bits.")
    return Node("bits", token.place, value=(value, width, sign == "s"))
