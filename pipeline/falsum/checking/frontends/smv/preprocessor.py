"""The part of the C preprocessor that SMV files use: macros, conditionals and includes."""

import operator
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from falsum.checking.frontends.smv.syntax import MAX_TEXT, Place
from falsum.checking.settings import Preprocessing
from falsum.errors import FalsumError

Line = tuple[Place, str]

_DIRECTIVE = re.compile(r"[ \t]*#[ \t]*(\w*)(.*)")
_COMMENT = re.compile(
    r'(?P<name>"[^"\n]*"|\b[A-Za-z_][\w$#-]{0,200}--[\w$#-]*)'  # a name may contain '--'
    r"|/--.*?(?:--/|\Z)|--[^\n]*|/\*.*?(?:\*/|\Z)|//[^\n]*",
    re.DOTALL,
)
_PIECE = re.compile(r'"[^"]*"|\w+|##|&&|\|\||[<>=!]=|\s+|.')
_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)")
_MAX_LEVELS = 64  # of includes, of macros within macros, and of brackets in a condition
_MAX_PIECES = 1_000_000  # that macros may produce
_CONDITION_OPERATORS: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "||": (1, lambda a, b: bool(a or b)),
    "&&": (2, lambda a, b: bool(a and b)),
    "==": (3, operator.eq),
    "!=": (3, operator.ne),
    "<": (4, operator.lt),
    ">": (4, operator.gt),
    "<=": (4, operator.le),
    ">=": (4, operator.ge),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "*": (6, operator.mul),
    "/": (6, lambda a, b: int(a / b)),
    "%": (6, lambda a, b: a - b * int(a / b)),
}


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[str]


class _Spent(str):
    """A macro's name that was met inside its own expansion. It stays a name wherever it goes."""


def read_source(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(MAX_TEXT + 1)
    except OSError as error:
        raise FalsumError(f"Cannot read {path}: {error.strerror}.") from None


def _without_comments(text: str, file: str) -> str:
    def blank(match: re.Match[str]) -> str:
        found = match[0]
        if found.startswith(("/--", "/*")) and not found.endswith(("--/", "*/")):
            raise Place(file, text.count("\n", 0, match.start()) + 1).error("This comment is never closed.")
        return found if match["name"] else " " + "\n" * found.count("\n")

    return _COMMENT.sub(blank, text)


class Preprocessor:
    """Turns text into lines without comments or directives. Macros stay defined for later texts."""

    def __init__(self, given: Preprocessing) -> None:
        self.folders = given.folders
        self.macros: dict[str, _Macro] = {}
        for macro in given.macros:
            self._define(macro.replace("=", " ", 1) if "=" in macro else f"{macro} 1")
        self.characters = 0
        self.pieces = 0

    def lines(self, text: str, file: str, level: int = 0) -> Iterator[Line]:
        self.characters += len(text) + 10_000 * bool(level)  # which also limits the number of includes
        if self.characters > MAX_TEXT:
            raise Place(file, 1).error(f"The model is longer than the limit of {MAX_TEXT:,} characters.")
        conditions: list[tuple[bool, bool]] = []  # for each open #if: is it active, has a branch been taken
        numbered = enumerate(_without_comments(text, file).split("\n"), 1)
        for number, line in numbered:
            place, parts = Place(file, number), [line]
            while parts[-1].rstrip().endswith("\\"):
                parts[-1:] = parts[-1].rstrip()[:-1], next(numbered, (0, ""))[1]
            line = "".join(parts)
            active = not conditions or conditions[-1][0]
            if directive := _DIRECTIVE.match(line):
                name, rest = directive.groups()
                if name in ("if", "ifdef", "ifndef"):
                    holds = active and self._condition(name, rest, place)
                    conditions.append((holds, holds or not active))
                elif name in ("elif", "else", "endif"):
                    if not conditions:
                        raise place.error(f"#{name} has no #if.")
                    taken = conditions.pop()[1]
                    if name != "endif":
                        holds = not taken and (name == "else" or self._condition("if", rest, place))
                        conditions.append((holds, taken or holds))
                elif active:
                    yield from self._obey(name, rest.strip(), place, level)
            elif active and self.macros:
                more = (later for _, later in numbered)
                yield place, "".join(self._expand(_PIECE.findall(line), place, (), more))
            elif active:
                yield place, line
        if conditions:
            raise place.error("An #if has no #endif.")

    def _define(self, text: str) -> None:
        if definition := _DEFINITION.match(text):
            macro, listed, body = definition.groups()
            parameters = None if listed is None else re.findall(r"\w+", listed)
            self.macros[macro] = _Macro(parameters, _PIECE.findall(re.sub(r"\s*##\s*", "##", body.strip())))

    def _obey(self, name: str, rest: str, place: Place, level: int) -> Iterator[Line]:
        if name == "define" and _DEFINITION.match(rest):
            self._define(rest)
        elif name == "undef":
            self.macros.pop(rest, None)
        elif name == "include":
            paths = [folder / rest.strip('"<>') for folder in (Path(place.file).parent, *self.folders)]
            path = next(filter(Path.is_file, paths), paths[0])
            if level >= _MAX_LEVELS:
                raise place.error(f"{rest} includes itself.")
            if not path.is_file():
                raise place.error(f"Cannot find the included file {path}. --include adds a folder.")
            yield from self.lines(read_source(path), str(path), level + 1)
        elif name not in ("", "pragma", "line", "warning") and not name.isdigit():
            hint = rest if name == "error" else "is not a directive. A comment starts with '--'."
            raise place.error(f"#{name} {hint}")

    def _expand(
        self, pieces: list[str], place: Place, inside: tuple[str, ...], more: Iterator[str] | None = None
    ) -> list[str]:
        """`more` gives the lines that follow, for a macro call that runs over several."""
        if len(inside) > _MAX_LEVELS:
            raise place.error(f"Macros are nested more than {_MAX_LEVELS} deep.")
        result: list[str] = []
        waiting = pieces[::-1]
        while waiting:
            piece = waiting.pop()
            piece = _Spent(piece) if piece in inside else piece
            macro = None if isinstance(piece, _Spent) else self.macros.get(piece)
            if macro is not None and macro.parameters is not None:
                following = next((other for other in reversed(waiting) if not other.isspace()), "")
                macro = macro if following == "(" else None
            if macro is None:
                result.append(piece)
                continue
            body = macro.body
            if macro.parameters is not None:
                arguments = self._arguments(waiting, more or iter(()), place)
                if len(arguments) != max(len(macro.parameters), 1):
                    raise place.error(f"Macro {piece} takes {len(macro.parameters)} arguments.")
                expanded = [self._expand(argument, place, (*inside, "")) for argument in arguments]
                body = _substituted(macro, arguments, expanded)
            self.pieces += len(body) + 1
            self.characters += sum(map(len, body))
            if self.pieces > _MAX_PIECES or self.characters > MAX_TEXT:
                raise place.error(f"Macros expand to more than the limit of {_MAX_PIECES:,} tokens.")
            result += self._expand(_pasted(body), place, (*inside, piece))
        return result

    @staticmethod
    def _arguments(waiting: list[str], more: Iterator[str], place: Place) -> list[list[str]]:
        while waiting.pop() != "(":
            pass
        arguments: list[list[str]] = [[]]
        depth = 0
        while waiting or (line := next(more, None)) is not None:
            waiting += [] if waiting else _PIECE.findall(f" {line}")[::-1]
            piece = waiting.pop()
            if piece == ")" and not depth:
                return [*map(_stripped, arguments)]
            depth += (piece == "(") - (piece == ")")
            if piece == "," and not depth:
                arguments.append([])
            else:
                arguments[-1].append(piece)
        raise place.error("The arguments of a macro have no closing ')'.")

    def _condition(self, directive: str, text: str, place: Place) -> bool:
        if directive != "if":
            return (text.strip() in self.macros) == (directive == "ifdef")
        text = re.sub(
            r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))",
            lambda m: f" {int((m[1] or m[2]) in self.macros)} ",
            text,
        )
        pieces = [p for p in reversed(self._expand(_PIECE.findall(text), place, ())) if not p.isspace()]
        try:
            value = _evaluate(pieces, 1, 0)
        except (IndexError, ValueError, ArithmeticError):
            pieces = ["?"]
        if pieces:
            raise place.error(f"Cannot evaluate the condition '{text.strip()[:80]}'.")
        return bool(value)


def _stripped(pieces: list[str]) -> list[str]:
    solid = [index for index, piece in enumerate(pieces) if not piece.isspace()]
    return pieces[solid[0] : solid[-1] + 1] if solid else []


def _substituted(macro: _Macro, arguments: list[list[str]], expanded: list[list[str]]) -> list[str]:
    """As in C, an argument beside ## is taken as it was written. An empty one leaves a piece to paste to."""
    positions = {name: position for position, name in enumerate(macro.parameters or ())}
    body: list[str] = []
    for index, word in enumerate(macro.body):
        given = arguments if "##" in macro.body[max(index - 1, 0) : index + 2] else expanded
        body += (given[positions[word]] or [""]) if word in positions else [word]
    return body


def _pasted(body: list[str]) -> list[str]:
    result: list[str] = []
    for piece in body:
        if result[-1:] == ["##"]:
            result[-2:] = _PIECE.findall("".join(result[-2:-1]) + piece) or [""]
        else:
            result.append(piece)
    return [piece for piece in result if piece]


def _evaluate(pieces: list[str], loosest: int, depth: int) -> int:
    """Consumes a C integer expression from the end of `pieces`. An unknown name counts as 0."""
    if depth > _MAX_LEVELS:
        raise ValueError("nested too deeply")
    piece = pieces.pop()
    if piece == "(":
        value = _evaluate(pieces, 1, depth + 1)
        if pieces.pop() != ")":
            raise ValueError("no closing bracket")
    elif piece in ("!", "-"):
        value = _evaluate(pieces, 7, depth + 1)
        value = -value if piece == "-" else not value
    else:
        value = 0 if piece.isidentifier() else int(piece, 0)
    while pieces and pieces[-1] in _CONDITION_OPERATORS and _CONDITION_OPERATORS[pieces[-1]][0] >= loosest:
        level, apply = _CONDITION_OPERATORS[pieces.pop()]
        value = apply(value, _evaluate(pieces, level + 1, depth + 1))
    return value
