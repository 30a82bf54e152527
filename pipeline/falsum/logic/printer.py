"""From the formula tree to text that parses to the same tree."""

import re
from collections.abc import Collection

from falsum.logic import formula as f
from falsum.logic.formula import Formula, Term

_PLAIN_NAME = re.compile(r"[^\W\d]\w*(\.\w+|\[[0-9]+\])*")
_RESERVED = re.compile(
    r"(?i:not|and|or|xor|iff|implies|always|eventually|historically|once|until|unless|since|release"
    r"|true|false|inf)\b|specification$|\w+_\["
)
_CTL_LETTERS = {f.Always: "G", f.Eventually: "F", f.Next: "X", f.Until: "U", f.Unless: "W"}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3}


def to_text(node: f.Node) -> str:
    """The whole text: the definitions of named subformulas, then the formula."""
    if not isinstance(node, Formula):
        return _Printer().term(node)
    named = {part.name: part for part in reversed(list(f.all_nodes(node))) if isinstance(part, f.Named)}
    printer = _Printer(named)
    definitions = [f"{name} = {printer.formula(part.operand)}; " for name, part in named.items()]
    return "".join(definitions) + printer.formula(node)


def caption(node: Formula | Term) -> str:
    """Text for a reader: a named subformula is its name, and the names of signals go unquoted."""
    printer = _Printer(quote=False)
    return printer.formula(node) if isinstance(node, Formula) else printer.term(node)


def operator_text(node: Formula) -> str:
    """The node's own operator with its window, such as `always[0,20]`."""
    word = "prev" if isinstance(node, f.Previous) else type(node).__name__.lower()
    return word + _window(node)


def _window(node: f.Node) -> str:
    window = getattr(node, "window", f.UNBOUNDED)
    return "" if window == f.UNBOUNDED else f"[{_number(window.low)},{_number(window.high)}]"


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


class _Printer:
    def __init__(self, defined: Collection[str] = (), quote: bool = True) -> None:
        self.defined, self.quote = defined, quote

    def formula(self, node: Formula) -> str:
        match node:
            case f.Constant(value):
                return "true" if value else "false"
            case f.Proposition(name):
                return self.name(name, '"')
            case f.Named():
                return node.name
            case f.Compare(operator, left, right):
                mark = "`" if operator in ("==", "!=") else '"'  # there, double quotes would make a label
                return f"{self.term(left, mark=mark)} {operator} {self.term(right, mark=mark)}"
            case f.AllPaths(path) | f.SomePath(path):
                quantifier = "A" if isinstance(node, f.AllPaths) else "E"
                if type(path) not in _CTL_LETTERS:
                    return f"{quantifier}({self.formula(path)})"
                letter = _CTL_LETTERS[type(path)] + _window(path)
                if isinstance(path, f.Binary):
                    return f"{quantifier}[{self.operand(path.left)} {letter} {self.operand(path.right)}]"
                return f"{quantifier}{letter}({self.formula(path.children[0])})"
            case f.Unary(operand):
                return f"{operator_text(node)}({self.formula(operand)})"
        return f" {operator_text(node)} ".join(map(self.operand, node.children))

    def operand(self, node: Formula) -> str:
        text = self.formula(node)
        spaced = isinstance(node, f.Proposition) and not self.quote and " " in text
        return f"({text})" if spaced or isinstance(node, f.Binary | f.Junction | f.Compare) else text

    def name(self, name: str, mark: str) -> str:
        plain = _PLAIN_NAME.fullmatch(name) and not _RESERVED.match(name) and name not in self.defined
        return name if plain or not self.quote else _quoted(name, mark)

    def term(self, node: f.Node, context: int = 0, mark: str = '"') -> str:
        match node:
            case f.Number(value):
                return _number(value)
            case f.Label(text):
                return _quoted(text, '"')
            case f.Signal(name):
                return self.name(name, mark)
            case f.Later(operand, window):
                return f"{self.term(operand, mark=mark)}[t + {_number(window.low)}]"
            case f.TimedTerm(operand):
                text = self.formula(operand) if isinstance(operand, Formula) else self.term(operand)
                return f"{type(node).__name__.lower()}{_window(node)}({text})"
            case f.Arithmetic("neg", (operand,)):
                return "-" + self.term(operand, _BINDING["neg"])
            case f.Arithmetic(operator, (left, right)) if operator in _BINDING:
                binding = _BINDING[operator]
                text = f"{self.term(left, binding)} {operator} {self.term(right, binding + 1)}"
                return f"({text})" if binding < context else text
            case f.Arithmetic(function, operands):
                return f"{function}({', '.join(map(self.term, operands))})"
        raise TypeError(f"Not a term: {node!r}")
