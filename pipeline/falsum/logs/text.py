"""Tables in delimited text: CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from falsum.errors import FalsumError
from falsum.logic.units import SECONDS
from falsum.logs.headers import Header, key
from falsum.logs.table import Column
from falsum.logs.values import MISSING

MAX_COLUMNS = 20_000
_HEAD_ROWS, _HEAD_BYTES = 200, 500_000  # where the header is looked for
_ENCODINGS = ["utf-8", "windows-1252"]  # in this order, for a file without a byte-order mark
_SEPARATORS = ",;\t| "
_VALUE = re.compile(r"""\s*["']?[-+−]?[.,]?\d[\d\s.,:/eETZ+-]*+([AP]M)?["']?\s*""")
_DATUM = re.compile(r"(?i)^\s*(nan|null|-?inf|true|false|yes|no|on|off)\s*$|(?<![+\d-])\d+:\d\d")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]|#+$)")  # but not a spreadsheet's error value


class TextTable:
    """Of all rows and separators, the pair that names most of the wanted columns gives the header."""

    def __init__(self, data: bytes, names: Collection[str], header_row: int | None = None) -> None:
        self.data = _as_utf8(data)
        head = self.data[:_HEAD_BYTES].decode(errors="ignore")
        heads = {
            separator: _first_rows(head, separator) for separator in _SEPARATORS if separator in head + ","
        }
        wanted = {key(name) for name in names}
        candidates = [
            (separator, index)
            for separator, rows in heads.items()
            for index, (line, _) in enumerate(rows)
            if header_row in (None, line)
        ]
        if not candidates:
            raise FalsumError(
                f"There is no header in row {header_row}." if header_row else "The file is empty."
            )
        self.separator, index = max(
            candidates, key=lambda at: _header_score(heads[at[0]][at[1]][1], at[0], wanted)
        )
        (self.header_line, cells), *below = heads[self.separator][index:]
        self.headers = [Header.read(cell) for cell in _uncommented(cells, self.separator)]
        while self.headers and not self.headers[-1].text:
            self.headers.pop()
        if all(_VALUE.fullmatch(header.text) for header in self.headers):
            raise FalsumError("No row names the columns. Add a header, such as: time,speed")
        if header_row is None:
            self._check_titles(heads[self.separator][:index])
        self._check_single_header()
        below = [row for row in below if not _COMMENT.match(row[1][0])]
        self.notes = []
        if len(below) > 1 and _is_units(below[0][1], below[1][1], self.headers):
            self.header_line, units = below.pop(0)
            if not any(header.is_time for header in self.headers):  # then nothing proves that it is no data
                self.notes.append(f"Row {self.header_line} is read as units: {' '.join(units)[:60]!r}.")
            for position, (header, unit) in enumerate(zip(self.headers, units, strict=False)):
                self.headers[position] = replace(header, unit=unit.strip(" []()") or header.unit)
        self.sample = [cell.strip() for _, cells in below for cell in cells]
        self.first_row = below[0][1] if below else []

    def _check_titles(self, above: list[tuple[int, list[str]]]) -> None:
        """The rows above the header are skipped, so none of them may be data."""
        names, under_header = [key(header.text) for header in self.headers], False
        for line, row in above:
            cells = [cell for cell in _uncommented(row, self.separator) if cell.strip()]
            values = [bool(_VALUE.fullmatch(cell)) for cell in cells]
            if cells and not _COMMENT.match(row[0]):
                fits = values[0] and len(cells) == len(names)
                if fits or (len(cells) > 1 and all(values)) or (under_header and (any(values) or cells[1:])):
                    raise FalsumError(
                        f"row {line} looks like data, but stands above the header in row {self.header_line}. "
                        f"Split the file, or say --header-row {self.header_line} to skip all above it."
                    )
            keys = [key(cell) for cell in cells]
            like_header = set(keys) <= set(names) or (len(keys) > 1 and keys[0] == names[0])
            under_header = like_header and not any(values) and not (row[0].startswith("#") and len(keys) < 2)

    def _check_single_header(self) -> None:
        """A repeated header would pass for labels. In a single column, it may well be one."""
        header = next(islice(re.finditer(rb"([^\r\n]*)(\r\n?|\n|\Z)", self.data), self.header_line - 1, None))
        again = self.data.find(b"\n" + header[0], header.end() - 1)
        if again >= 0 and len(self.headers) > 1 and not header[0].startswith(b"#"):
            row = self.data.count(b"\n", 0, again) + 2
            raise FalsumError(f"row {row} repeats the header. Remove it, or split the file there.")

    def drop_torn_row(self, crashed: bool) -> bool:
        """Drops a last line that has no end, if it lacks cells or its writer `crashed`. True if it did."""
        whole, _, last = self.data.rpartition(b"\n")
        rows = _first_rows(last.decode(), self.separator)
        if not (whole and rows) or (len(rows[0][1]) >= len(self.headers) and not crashed):
            return False
        self.data = whole + b"\n"
        return True

    def columns(self, indices: Sequence[int], mark: str | None) -> list[Column]:
        """As typed values where those, with the decimal `mark`, are beyond doubt; otherwise as text."""
        cells = None
        if len(self.first_row) >= len(self.headers):
            types = {index: _plain_type(self.first_row[index], mark) for index in indices}
            cells = self._read_with_arrow(types, mark) or self._read_with_arrow(
                dict.fromkeys(indices, pa.string()), None
            )
        if cells is None:
            picked = [[row[index] for index in indices] for _, row in self._rows()]
            cells = [pa.chunked_array([column], pa.string()) for column in zip(*picked, strict=True)]
        if not cells:
            raise FalsumError("There are no rows below the header.")
        cells = [pc.utf8_trim(one, " \t\xa0\"'") if one.type == pa.string() else one for one in cells]
        return [Column(self.headers[k], one, self._row_of) for k, one in zip(indices, cells, strict=True)]

    def _read_with_arrow(
        self, types: dict[int, pa.DataType], mark: str | None
    ) -> list[pa.ChunkedArray] | None:
        """The quick way, for a file whose every line is a whole row; None for any other."""
        data, width = self.data, len(self.first_row)
        header_end = next(islice(re.finditer(rb"\r\n?|\n", data), self.header_line - 1, None), None)
        start = header_end.end() if header_end else len(data)
        empty_rows = re.search(rb"[\r\n][\s,;|]*\Z", data[max(start, len(data) - 2000) :])
        end = len(data) - (len(empty_rows[0]) if empty_rows else 0)
        if data.find(b"#", start) >= 0 and any(data.find(line, start - 1) >= 0 for line in (b"\n#", b"\r#")):
            return None
        unnamed = dict.fromkeys(
            range(len(self.headers), width), pa.null()
        )  # only empty cells are of this type
        named = {str(index): kind for index, kind in (types | unnamed).items()}
        options = {"null_values": [""], "decimal_point": mark or "."}
        try:
            table = arrow_csv.read_csv(
                _arrow_file(memoryview(data)[start:end]),
                arrow_csv.ReadOptions(column_names=[str(index) for index in range(width)]),
                arrow_csv.ParseOptions(delimiter=self.separator),
                arrow_csv.ConvertOptions(include_columns=list(named), column_types=named, **options),
            )
        except pa.ArrowInvalid:
            return None
        if data.find(b'"', start) >= 0 and len(table) != data.count(b"\n", start, end) + 1:
            return None  # an open quote may have swallowed rows
        first = table[0]  # a gap here may be an empty row
        if (
            first.type == pa.string()
            and not pc.min(pc.binary_length(pc.ascii_trim_whitespace(first))).as_py()
        ):
            return None
        return None if first.null_count else table.columns[: len(types)]

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows of values with their line numbers, without empty rows and comments."""
        width = len(self.headers)
        starts_with_text = bool(self.first_row) and not _VALUE.fullmatch(self.first_row[0])
        for line, cells in _records(self.data.decode(), self.separator, self.header_line):
            # In a column of text, such as colours or tickets, a value may itself start with '#'.
            if _COMMENT.match(cells[0]) and not (starts_with_text and len(cells) == width > 1):
                continue
            if len(cells) < width or (len(cells) > width and "".join(cells[width:]).strip()):
                commas = len(cells) > width and self.separator == ","
                hint = " Decimal commas need quotes, or another separator." if commas else ""
                shown = self.separator.join(cells)[:60]
                raise FalsumError(
                    f"row {line} has {len(cells)} cell(s) under {width} headers: {shown!r}.{hint}"
                )
            yield line, cells

    def _row_of(self, index: int) -> int:
        return next(islice(self._rows(), index, None), (index + self.header_line + 1,))[0]


def _as_utf8(data: bytes) -> bytes:
    if data.startswith((b"PK\3\4", b"\xd0\xcf")):
        raise FalsumError("This is neither text nor Parquet. Save a spreadsheet as CSV first.")
    if not data.isascii():  # which needs no decoding
        from bs4 import UnicodeDammit

        data = str(UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup).encode()
    data = data.rstrip(b"\x1a\0")
    if (hole := data.find(b"\0")) >= 0:
        row = data.count(b"\n", 0, hole) + 1
        raise FalsumError(f"row {row} has a NUL byte: the file is damaged, or is not text.")
    return data


def _arrow_file(data: memoryview) -> pa.BufferReader:
    """A copy: one of Arrow's threads may be the last to let go of it, and if the memory is Python's and
    Python is exiting by then, the process aborts."""
    buffer = pa.allocate_buffer(len(data))
    pa.FixedSizeBufferWriter(buffer).write(data)
    return pa.BufferReader(buffer)


def _plain_type(cell: str, mark: str | None) -> pa.DataType:
    """The type to try first for the column that starts with `cell`."""
    cell = cell.strip()
    if re.fullmatch(rf"-?\d+([{mark}]\d+)?([eE][-+]?\d+)?" if mark else r"-?\d+", cell):
        return pa.float64() if mark else pa.int64()
    if stamp := re.fullmatch(r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[-+][\d:]+)?", cell):
        return pa.timestamp("ns", stamp[1] and "UTC")
    return pa.bool_() if cell.lower() in ("true", "false") else pa.string()


def _records(text: str, separator: str, skip: int | None = None) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with its last line. After `skip` lines, quotes must be sound."""
    lines = islice(io.StringIO(text, newline=""), skip, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=skip is not None)
    line = first = skip or 0
    try:
        for cells in reader:
            line = first + reader.line_num
            if "".join(cells).strip():
                yield line, cells
    except csv.Error as error:
        if skip is not None:
            raise FalsumError(
                f"row {line + 1} has a quote that does not close, or a huge cell ({error})."
            ) from None


def _first_rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    rows = list(islice(_records(text, separator), _HEAD_ROWS))
    if separator != " " and any(len(cells) > MAX_COLUMNS for _, cells in rows):
        raise FalsumError(f"A text file may have {MAX_COLUMNS:,} columns at most.")
    return rows


def _uncommented(cells: list[str], separator: str) -> list[str]:
    """NumPy and MATLAB users write the header as a comment."""
    if separator == " " and cells[0] in ("#", "%"):
        return cells[1:]
    return [cells[0].lstrip("#% ") or cells[0], *cells[1:]]


def _header_score(cells: list[str], separator: str, wanted: set[str]) -> tuple[int, bool, int]:
    if _VALUE.fullmatch(cells[0]):  # a row of values
        return 0, False, 0
    words = [cell for cell in _uncommented(cells, separator) if cell.strip() and not _VALUE.fullmatch(cell)]
    headers = [Header.read(word) for word in words]
    keys = {name for header in headers for name in header.keys}
    named = len(keys & wanted) + any(header.is_time or header.is_date for header in headers)
    return named, separator != " ", len(words)


def _is_units(cells: list[str], following: list[str], headers: list[Header]) -> bool:
    """A row in which some word stands above a value, and no cell could be data."""
    if any(_VALUE.fullmatch(cell) or _DATUM.search(cell) for cell in cells):
        return False
    if not "".join(cells).strip("- "):  # dashes say "no unit", but without a time column they may be gaps
        return any(header.is_time for header in headers)
    above_value = could_be_label = False
    for cell, below, header in zip(map(str.strip, cells), following, headers, strict=False):
        if cell.lower() in MISSING and cell != "nA":  # nanoamperes
            continue
        if not _VALUE.fullmatch(below):
            could_be_label |= not cell.startswith(("[", "("))
        elif header.is_time or cell.strip("[]()") in SECONDS:
            return True  # a row of data would have a time here
        else:
            above_value = True
    return above_value and not could_be_label
