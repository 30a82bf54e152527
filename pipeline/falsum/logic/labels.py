"""When two spellings may be the same label."""

import unicodedata

SPACES, QUOTES = " \t\xa0", "\"'"


def folded(text: str) -> str:
    """Without letter case, and with one encoding for each accented letter."""
    return unicodedata.normalize("NFKC", text).casefold()


def unpadded(label: str) -> str:
    """As a table's cell gives it. A quote that only ends it, as in 6", belongs to the label."""
    label = label.strip()
    return label.strip(SPACES + QUOTES) if label.startswith(tuple(QUOTES)) else label


def alike(label: str, other: str) -> bool:
    return folded(unpadded(label)) == folded(unpadded(other))
