"""From a column's cells to numbers, Booleans or labels."""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from falsum.errors import FalsumError
from falsum.logic.labels import respellings, unpadded
from falsum.logs.tables.column import Column

_NO_LABEL = ["nan", "na", "n/a", "#n/a", "null", "<na>"]
MISSING = [*_NO_LABEL, "", "-", "--", "?", "-nan", "-nan(ind)", "none", "nat"]
_TRUE = ["true", "yes", "on", "t", "y", "wahr", "vrai", "verdadero"]
_FALSE = ["false", "no", "off", "f", "n", "falsch", "faux", "falso"]
_GROUPED = r"[1-9]\d{0,2}(G\d{3})+"
_NUMBER = rf"(?i)^[-+]?(((\d+|{_GROUPED})(D\d*)?|D\d+)(e[-+]?\d+)?|inf|infinity)$"
_WRITTEN_WITH = {
    ".": _NUMBER.replace("D", r"\.").replace("G", "[, '’]"),
    ",": _NUMBER.replace("D", ",").replace("G", "[. '’]"),
}


def matching(cells: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def is_text(column: Column) -> bool:
    return pa.types.is_string(column.cells.type)


def missing(cells: pa.ChunkedArray) -> np.ndarray:
    return _among(cells, MISSING)


def _among(cells: pa.ChunkedArray, words: list[str]) -> np.ndarray:
    return pc.is_in(pc.utf8_lower(cells), pa.array(words)).to_numpy(zero_copy_only=False)


def decimal_mark(cells: pa.ChunkedArray) -> str | None:
    """The mark of the first cell that can be read one way only: 0,5 can, and 1,500 cannot."""
    for part in (cells[:200], cells):
        if any(pc.any(pc.match_substring(part, mark)).as_py() for mark in ".,"):
            part = _tidy(part)
            point, comma = (matching(part, _WRITTEN_WITH[mark]) for mark in ".,")
            if (point != comma).any():
                return "." if point[(point != comma).argmax()] else ","
    return None


def _tidy(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pc.all(pc.string_is_ascii(cells)).as_py():
        return cells
    return pc.replace_substring(pc.replace_substring_regex(cells, "[\xa0\u202f\u2009]", " "), "−", "-")


class NumberReader:
    """A column's own cells decide its decimal mark; failing that, the rest of the file does."""

    def __init__(self, decimal: str | None, separator: str, sample: Sequence[str]) -> None:
        self.decimal, self.separator = decimal, separator
        self.mark_seen = decimal_mark(pa.chunked_array([sample], pa.string()))
        self.usual_mark = decimal or self.mark_seen or ("." if separator == "," else None)

    def read(self, column: Column) -> np.ndarray:
        """Floats with NaN for gaps, or Booleans."""
        cells = column.cells
        if not is_text(column):
            if pa.types.is_temporal(cells.type):
                raise column.error(0, "{cell} is a time, not a number.")
            exact = pa.types.is_boolean(cells.type) and not cells.null_count
            return (cells if exact else cells.cast(pa.float64(), safe=False)).to_numpy()
        mark = self.decimal or decimal_mark(cells) or self._mark_of_file(column)
        if mark == "." or not pc.any(pc.match_substring(cells, ".")).as_py():
            try:
                return (
                    (cells if mark == "." else pc.replace_substring(cells, ",", "."))
                    .cast("float64")
                    .to_numpy()
                )
            except pa.ArrowInvalid:
                pass
        true, false = _among(cells, _TRUE), _among(cells, _FALSE)
        if (true | false).all():
            return true
        cells = _tidy(cells)
        numeric = matching(cells, _WRITTEN_WITH[mark])
        if (other := ~(numeric | true | false | missing(cells))).any():
            raise column.error(int(other.argmax()), "{cell} is not a number.")
        cells = pc.replace_substring_regex(cells, "[., '’]".replace(mark, ""), "")
        cells = pc.if_else(numeric, pc.replace_substring(cells, ",", "."), "nan")
        numbers = np.where(true | false, true, cells.cast("float64").to_numpy())
        if (true | false).any() and not np.isin(numbers[numeric], (0, 1)).all():  # F may mean a fault
            raise column.error(int((true | false).argmax()), "{cell} is not a number.")
        return numbers

    def _mark_of_file(self, column: Column) -> str:
        marks = {mark for mark in ".," if pc.any(pc.match_substring(column.cells, mark)).as_py()}
        if not marks or (marks == {"."} and self.separator == ","):
            return "."
        doubtful = matching(column.cells, r"^[-+]?\d+[.,]\d{3}$")
        if self.mark_seen or not doubtful.any():
            return self.mark_seen or "."
        raise column.question(
            int(doubtful.argmax()), "{cell} may have decimals or thousands", "decimal", ".,"
        )


def labels(column: Column, wanted: Collection[str] = ()) -> np.ndarray:
    """The cells as text, of which equal ones share a string. The `wanted` may be spelt otherwise.

    If some are wanted, a word for a gap that is not among them becomes empty.
    """
    encoded = column.cells.cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
    found, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    for label, other in combinations(sorted(wanted), 2):
        if unpadded(label) == unpadded(other):
            raise FalsumError(f"A table cannot tell the label '{label}' from '{other}'.")
    others = respellings(found, wanted)
    for other, label in others:
        if label in found:
            problem = f"{{cell}} differs from '{label}', also in this column, only in case or encoding."
            raise column.error(int((codes == found.index(other)).argmax()), problem)
    if wanted:
        meant = dict(others)
        found = [meant.get(text, text) for text in found]
        found = ["" if text.lower() in _NO_LABEL and text not in wanted else text for text in found]
    return np.array(found, object)[codes]


def holds_labels(column: Column, wanted: Collection[str] | None) -> bool:
    """Whether to read it as text. A formula compares it with the `wanted` labels; None means no formula.

    If some are wanted, one word will do, or one of them that looks like a gap or a number.
    Without a formula, most cells must be words.
    """
    expected = None if wanted is None else bool(wanted)
    if expected is False or not is_text(column):
        kind = column.cells.type
        return expected is not False and (pa.types.is_temporal(kind) or bool(expected and kind == pa.bool_()))
    cells = pc.unique(column.cells if expected else column.cells[:200])
    words = ~(matching(cells, r"(?i)^[-+−]?([\d.,'’ e+-]+|inf)$") | missing(cells))
    if wanted:
        if words.any():
            return True
        found = cells.to_pylist()
        return any(label in found for label in wanted) or bool(respellings(found, wanted))
    words &= ~_among(cells, _TRUE + _FALSE)
    return bool(2 * words.sum() > (~missing(cells)).sum())
