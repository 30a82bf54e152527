"""SMV's words, and a cursor over them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from falsum.checking.frontends.smv.preprocessor import Line
from falsum.checking.frontends.smv.syntax import CTL_UNARY, LTL_UNARY, PROPERTY_KINDS, Place
from falsum.errors import FalsumError

END = "the end of the text"
SECTIONS = frozenset(PROPERTY_KINDS) | {
    "MODULE", "VAR", "IVAR", "FROZENVAR", "DEFINE", "MDEFINE", "CONSTANTS", "ASSIGN", "INIT", "TRANS",
    "INVAR", "ISA", "FAIRNESS", "JUSTICE", "COMPASSION", "FUN", END,
}  # fmt: skip
FUNCTIONS = {  # with the number of arguments
    "next": 1, "bool": 1, "word1": 1, "signed": 1, "unsigned": 1, "toint": 1, "sizeof": 1, "abs": 1,
    "extend": 2, "resize": 2, "uwconst": 2, "swconst": 2, "min": 2, "max": 2, "count": None,
    "READ": 2, "WRITE": 3,
}  # fmt: skip
RESERVED = SECTIONS | CTL_UNARY | LTL_UNARY | set(FUNCTIONS) | {
    "process", "array", "of", "boolean", "word", "Word", "init", "self", "case", "esac", "TRUE", "FALSE",
    "mod", "union", "in", "xor", "xnor", "NAME", "IN", "MIN", "MAX", "A", "E", "U", "V", "S", "T", "BU",
    "EBF", "ABF", "EBG", "ABG", "CONSTARRAY", "typeof",
}  # fmt: skip
_TOKEN = re.compile(
    r"""(\s*)(?:
    (?P<bits>0[us]?[bBoOdDhH]\d*_[0-9a-fA-F_]+)
    | (?P<real>\d+\.\d+(?![.\d]))
    | (?P<number>\d+)
    | (?P<name>[A-Za-z_][\w$\#-]*|"[^"]*")
    | (?P<symbol><->|\|[-=]>|->|:=|::|\.\.|<<|>>|[<>!=]=|&&|\|\||\S))""",
    re.VERBOSE | re.ASCII,
)
_HINTS = {
    "==": "Equality is written '='.",
    "&&": "Conjunction is written '&'.",
    "||": "Disjunction is written '|'.",
    "%": "The remainder is written 'mod'.",
    "'": "The next value of x is written next(x).",
    "\xa0": "It is a no-break space, as text copied from a web page has.",
    "\ufffd": "Save the file as UTF-8.",
}


class Token(NamedTuple):
    kind: str  # name, number, bits or real; a symbol or a reserved word is its own kind
    text: str
    place: Place
    spaced: bool


class Tokens:
    def __init__(self, lines: Iterable[Line], file: str) -> None:
        self.all: list[Token] = []
        place = Place(file, 1)
        for line_place, line in lines:
            for match in _TOKEN.finditer(line.rstrip()):
                kind, place = match.lastgroup or "", line_place
                text = match[kind]
                if kind == "symbol" or text in RESERVED:
                    kind = text
                self.all.append(Token(kind, text, place, bool(match[1]) or not match.start()))
        self.all.append(Token(END, END, place, True))
        self.seek(0)

    def seek(self, position: int) -> None:
        self.position = min(position, len(self.all) - 1)
        self.ahead = self.all[self.position]

    def take(self) -> Token:
        token = self.ahead
        self.seek(self.position + 1)
        return token

    def accept(self, text: str) -> bool:
        if self.ahead.text != text:
            return False
        self.take()
        return True

    def expect(self, kind: str) -> Token:
        if self.ahead.kind != kind:
            raise self.unexpected(f"a {kind}" if kind in ("name", "number") else f"'{kind}'")
        return self.take()

    def text_since(self, start: int) -> str:
        return "".join(" " * token.spaced + token.text for token in self.all[start : self.position]).strip()

    def unexpected(self, wanted: str) -> FalsumError:
        token = self.ahead
        hint = _HINTS.get(token.text, "")
        if token.kind == "real":
            hint = "A finite-state model has no real numbers."
        elif token.text in RESERVED - SECTIONS and wanted in ("a name", "an expression", "a section"):
            hint = f"'{token.text}' is a reserved word."
        elif wanted == "';'" and self.position:
            hint = hint or f"Is one missing at the end of line {self.all[self.position - 1].place.line}?"
        found = END if token.kind == END else repr(token.text[:40])
        return token.place.error(f"Expected {wanted}, but found {found}. {hint}".strip())
