"""Reads the PSL properties that are plain LTL or CTL, with the precedence that NuSMV gives PSL."""

from falsum.checking.frontends.smv.expressions import TIGHTEST, ExpressionReader, bounded, joined
from falsum.checking.frontends.smv.syntax import CTL_UNARY, Node, Place
from falsum.checking.frontends.smv.tokens import SECTIONS, Tokens
from falsum.errors import FalsumError
from falsum.logic.formula import UNBOUNDED, Window

_LEVELS = (  # loosest first; a prefix operator's operand takes all that binds more tightly
    "always never G next next_a next_e", "-> <->", "eventually", "before before_", "until until_",
    "X F " + " ".join(CTL_UNARY), "in union", "? forall forany", "||", "&&", "|", "xor xnor ^", "&",
    "= == !=", "< > <= >=", "<< >>", "+ -", "* / mod ::",
)  # fmt: skip
_LEVEL = {op: level for level, ops in enumerate(_LEVELS, 1) for op in ops.split()}
_PREFIX = {"always": "G", "never": "G", "G": "G", "eventually": "F", "F": "F", "X": "X", "next": "X"}
_PREFIX |= {"next_a": "G", "next_e": "F"} | {op: op for op in CTL_UNARY}
_SPELLING = {"||": "|", "&&": "&", "^": "xor", "==": "="}
_BEYOND_LTL = ("abort", "within", "whilenot", "next_event", "|->", "|=>", "[*", "[+", "[=", "[->")


def read_psl(tokens: Tokens) -> Node:
    """The property up to its ';', or an `unsupported` node that names what is beyond LTL and CTL."""
    start, place = tokens.position, tokens.ahead.place
    depth = 0
    while tokens.ahead.kind not in SECTIONS and (depth or tokens.ahead.kind not in (";", "IN")):
        kind = tokens.take().kind
        depth += (kind in ("{", "case")) - (kind in ("}", "esac"))
    end = tokens.position
    tokens.seek(start)
    try:
        node = _PslReader(tokens).expression()
        if tokens.position != end:
            raise tokens.unexpected("';'")
    except FalsumError as error:
        tokens.seek(end)
        text = tokens.text_since(start)
        named = [f"'{name}'" for name in _BEYOND_LTL if name in text] or ["a sequence"] * ("{" in text)
        reason = f"PSL with {named[0]} is not plain LTL or CTL" if named else f"not plain LTL or CTL: {error}"
        return Node("unsupported", place, value=reason)
    return node


class _PslReader(ExpressionReader):
    def binding(self) -> int:
        text = self.tokens.ahead.text
        return 0 if text in _PREFIX or text in ("forall", "forany") else _LEVEL.get(text, 0)

    def strong(self) -> bool:
        """Takes the '!' that makes the operator before it strong."""
        return not self.tokens.ahead.spaced and self.tokens.accept("!")

    def infix(self, left: Node) -> Node:
        _, op, place, _ = self.tokens.take()
        level = _LEVEL[op]
        if op == "?":
            return self.conditional(left, level)
        if op in ("in", "union") and self.tokens.accept("{"):
            return joined(op, place, left, Node("union", place, self.listed("}")))
        if not op.startswith(("until", "before")):
            return joined(_SPELLING.get(op, op), place, left, self.expression(level + 1))
        until = "U" if self.strong() else "W"
        inclusive = op.endswith("_") or (not self.tokens.ahead.spaced and self.tokens.accept("_"))
        right = self.expression(level + 1)
        if op.startswith("until"):
            operands = [left, Node("&", place, [left, right]) if inclusive else right]
        else:
            not_yet = Node("!", place, [right])
            operands = [not_yet, left if inclusive else Node("&", place, [left, not_yet])]
        return Node(until, place, operands, UNBOUNDED)

    def operand(self) -> Node:
        tokens = self.tokens
        _, text, place, _ = tokens.ahead
        if text in ("forall", "forany"):
            return self.replicated(place)
        if text in _PREFIX:
            return self.prefixed(place)
        if tokens.accept("["):
            left = self.expression()
            op = "W" if tokens.accept("W") else tokens.expect("U").kind
            return Node(op, place, [left, self.listed("]")[0]], UNBOUNDED)
        if text == "{":
            raise tokens.unexpected("an expression")
        return super().operand()

    def prefixed(self, place: Place) -> Node:
        text = self.tokens.take().text
        if text.startswith(("next", "X", "eventually")):
            self.strong()  # on infinite paths, the weak and the strong next agree
        op, position = _PREFIX[text], self.tokens.position
        if text.startswith(("next", "X")) and self.tokens.accept("["):
            if self.tokens.ahead.kind == "number":
                return Node("F" if op == "X" else op, place, value=self.steps(place), args=[self.primary()])
            self.tokens.seek(position)
        if text in ("next_a", "next_e"):
            raise self.tokens.unexpected("a range of steps")
        operand = self.expression(1 if text == "next" else _LEVEL[text] + 1)
        return Node(op, place, [Node("!", place, [operand]) if text == "never" else operand], UNBOUNDED)

    def steps(self, place: Place) -> Window:
        low = self.natural()
        high = self.natural() if self.tokens.accept(":") else low
        self.tokens.expect("]")
        return bounded(place, low, high)

    def replicated(self, place: Place) -> Node:
        tokens = self.tokens
        junction = "&" if tokens.take().text == "forall" else "|"
        name = tokens.expect("name").text
        tokens.expect("in")
        values: list[Node] = []
        if tokens.accept("boolean"):
            values = [Node("constant", place, value=value) for value in (False, True)]
        else:
            tokens.expect("{")
            while not values or tokens.accept(","):
                values.append(self.expression())
                if tokens.accept(":"):
                    values[-1] = Node("..", place, [values[-1], self.expression(TIGHTEST)])
            tokens.expect("}")
        tokens.expect(":")
        return Node("forall", place, [self.expression(_LEVEL["forall"]), *values], (name, junction))
