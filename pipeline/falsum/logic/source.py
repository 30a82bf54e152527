"""A formula's text with its syntax tree, and errors that point into it. The grammar is in stl.lark."""

import re
from functools import cache, cached_property, lru_cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput

from falsum.errors import FalsumError

MAX_CHARACTERS = 100_000
NO_AVERAGES = "Breach's averaged operator av_ev is not supported"


def first_token(place: Any) -> Any:
    while isinstance(place, Tree):
        place = place.children[0]
    return place


@cache
def _grammar() -> Lark:
    return Lark.open("stl.lark", rel_to=__file__, parser="lalr")


@lru_cache(maxsize=64)
def _syntax_tree(text: str) -> Tree:
    return _grammar().parse(text)


class Source:
    """A text with its syntax tree, which can point at a place in itself."""

    def __init__(self, text: str, title: str = "the formula") -> None:
        if not isinstance(text, str):
            raise FalsumError(f"A formula is text, such as 'always(speed < 120)', not {text!r}.")
        if len(text) > MAX_CHARACTERS:
            raise FalsumError(
                f"There are {len(text):,} characters in {title}; the limit is {MAX_CHARACTERS:,}."
            )
        self.text, self.title = text, title
        try:
            self.tree: Any = _syntax_tree(text)
        except UnexpectedInput as error:
            raise self._syntax_error(error) from None

    @cached_property
    def is_breach(self) -> bool:
        declares = any(isinstance(statement, Token) for statement in self.tree.children)
        return ":=" in self.text and (declares or any(self.tree.find_data("sampled")))

    def _syntax_error(self, error: Any) -> FalsumError:
        if not isinstance(error, UnexpectedCharacters) and error.token.type == "$END":
            unclosed = self.text.count("(") > self.text.count(")")
            return self.error(
                len(self.text.rstrip()), "a ')' is missing" if unclosed else "it ends too early"
            )
        position = error.pos_in_stream
        rest = self.text[position:]
        if single := re.match(r"\w*\s*=(?![=>])", rest):
            return self.error(position + single.end() - 1, "unexpected '='; to compare, write '=='")
        if rest[0] in "\"'`" and rest[0] not in rest[1:]:
            return self.error(position, "this quote is never closed")
        found = re.findall(r"^\w+|^\S", rest)[0][:40]
        word = re.search(r"([^\W\d]\w*)\s*(\[[^\[]*)?$", self.text[max(0, position - 60) : position + 1])
        hint = "; a window is written as in always[0,5](...)" if word and word[2] else ""
        if word and word[1] == "av_ev_":
            hint = f"; {NO_AVERAGES}"
        elif re.search(r"\w\(\s*[\d.]+\s*,$", self.text[max(0, position - 60) : position + 1]):
            hint = "; a window has square brackets, as in always[0,5](...)"
        elif found in "/:$@." or (found[0].isalpha() and re.search(r"\w $", self.text[:position])):
            hint = '; a name with spaces or signs goes in quotes, as in "engine speed"'
        if re.search(r"\bif\s*$", self.text[max(0, position - 60) : position], re.I) or found == "then":
            hint = "; 'if a then b' is written 'a implies b'"
        return self.error(position, f"unexpected {found!r}{hint}")

    def error(self, place: Any, problem: str) -> FalsumError:
        place = first_token(place)
        position = place.start_pos if isinstance(place, Token) else place
        before, after = self.text[:position].split("\n"), self.text[position:].split("\n")[0]
        line = f"line {len(before)}, " if "\n" in self.text.strip() else ""
        shown = before[-1][-60:].replace("\t", " ")
        return FalsumError(
            f"Syntax error in {self.title} at {line}column {len(before[-1]) + 1}: {problem.rstrip('.')}.\n"
            f"  {shown}{after[:40]}\n  {' ' * len(shown)}^"
        )
