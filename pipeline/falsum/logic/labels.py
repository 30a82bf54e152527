"""When two spellings may be the same label."""

import unicodedata
from collections.abc import Collection, Iterable

SPACES, QUOTES = " \t\xa0", "\"'"


def folded(text: str) -> str:
    """Without letter case, and with one encoding for each accented letter."""
    return unicodedata.normalize("NFKC", text).casefold()


def unpadded(label: str) -> str:
    """As a table's cell gives it. A quote that only ends it, as in 6", belongs to the label."""
    label = label.strip()
    return label.strip(SPACES + QUOTES) if label.startswith(tuple(QUOTES)) else label


def respellings(found: Iterable[object], wanted: Collection[str]) -> list[tuple[str, str]]:
    """Each found text that is not wanted, with a wanted label that differs only in case or padding."""
    spelt: dict[str, list[str]] = {}
    for label in sorted(wanted):
        spelt.setdefault(folded(unpadded(label)), []).append(label)
    others = (text for text in found if isinstance(text, str) and text not in wanted) if wanted else ()
    return [(text, label) for text in others for label in spelt.get(folded(unpadded(text)), ())]
