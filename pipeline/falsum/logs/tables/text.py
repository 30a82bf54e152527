"""Tables in delimited text: CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from falsum.errors import FalsumError
from falsum.logic.labels import QUOTES, SPACES
from falsum.logic.trace import as_written
from falsum.logic.units import SECONDS
from falsum.logs.ambiguity import chosen_run
from falsum.logs.headers import Header, key
from falsum.logs.request import Request
from falsum.logs.tables.column import Column
from falsum.logs.tables.table import Table
from falsum.logs.tables.values import MISSING

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 20_000
HEAD_ROWS, _HEAD_BYTES = 200, 500_000  # where the header is looked for
_ENCODINGS = ["utf-8", "windows-1252"]  # in this order, for a file without a byte-order mark
_SEPARATORS = ",;\t| "
_VALUE = re.compile(r"""\s*["']?[-+−]?[.,]?\d[\d\s.,:/eETZ+-]*+([AP]M)?["']?\s*""")
_DATUM = re.compile(r"(?i)^\s*(nan|null|-?inf|true|false|yes|no|on|off)\s*$|(?<![+\d-])\d+:\d\d")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]|#+$)")  # but not a spreadsheet's error value
_CAPTION = r"[^\n\t,;|]*\b(?:Run|Step):? \d+(?:/| of )\d+\)? *"  # the line that opens a run

Row = tuple[int, list[str]]  # the number of its last line, and its cells


class Body(NamedTuple):
    """The lines of one run."""

    data: bytes
    lines_above: int
    start: int = 0  # where they begin in `data`, which is too large to copy


class TextTable(Table):
    def __init__(self, data: bytes, request: Request) -> None:
        data = as_utf8(data)
        self.separator, above, (self.header_line, cells), below = _find_header(data, request)
        super().__init__([Header.read(cell) for cell in _uncommented(cells, self.separator)])
        while self.headers and not self.headers[-1].text:
            self.headers.pop()
        if all(_VALUE.fullmatch(header.text) for header in self.headers):
            raise FalsumError("No row names the columns. Add a header, such as: time,speed")
        if request.header_row is None:
            self._check_titles(above)
        self.header = _line(data, self.header_line)[0]
        below = [row for row in below if not _COMMENT.match(row[1][0])]
        self.ticks: tuple[float, float] | None = None  # the time at 0 in the first column, and its step
        has_runs = bool(below and re.fullmatch(_CAPTION, self.separator.join(below[0][1])))
        if len(below) > 1 and not has_runs and self._take_units(below[0], below[1][1]):
            self.header_line = below.pop(0)[0]
        self.runs = [Body(data, self.header_line, _line(data, self.header_line).end())]
        if has_runs:
            self._split_runs()
            below.pop(0)
        if request.partial:
            self._drop_torn_row(request.crashed)
        self.sample = [cell.strip() for _, cells in below for cell in cells]
        self.first_row = below[0][1] if below else []
        self.starts_with_values = any(map(_VALUE.fullmatch, self.first_row))

    def _take_units(self, row: Row, following: list[str]) -> bool:
        """An oscilloscope counts its samples, and in this row states their start and increment once."""
        line, units = row
        width = len(self.headers) - 2
        settings = {key(header.text): cell for header, cell in zip(self.headers, units, strict=False)}
        if list(settings)[width:] == ["start", "increment"] and not "".join(following[width:]).strip():
            with suppress(ValueError):
                self.ticks = float(settings["start"]), float(settings["increment"])
                self.headers, units = [Header("time", "time"), *self.headers[1:width]], ["s", *units[1:width]]
        if not _is_units(units, following, self.headers):
            return False
        if not any(header.is_time for header in self.headers):  # then nothing proves that it is no data
            self.notes.append(f"Row {line} is read as units: {' '.join(units)[:60]!r}.")
        for position, (header, unit) in enumerate(zip(self.headers, units, strict=False)):
            self.headers[position] = replace(header, unit=unit.strip(" []()") or header.unit)
        return True

    def _split_runs(self) -> None:
        data, above, start = self.runs.pop()
        parts = re.split(f"(?m)^{_CAPTION}$".encode(), re.sub(rb"\r\n?", b"\n", data[start:]))
        for earlier, run in pairwise(parts if parts[1:] else [b"", *parts]):
            above += earlier.count(b"\n")
            self.runs.append(Body(run, above))

    def _check_titles(self, above: list[Row]) -> None:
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

    def _check_single_header(self, body: Body) -> None:
        """A repeated header would pass for labels. In a single column, it may well be one."""
        data, above, start = body
        again = data.find(b"\n" + self.header, max(start - 1, 0))
        if again >= 0 and len(self.headers) > 1 and not self.header.startswith(b"#"):
            row = above + data.count(b"\n", start, again + 1) + 1
            raise FalsumError(f"row {row} repeats the header. Remove it, or split the file there.")

    def _drop_torn_row(self, crashed: bool) -> None:
        """Drops a last line that has no end, if it lacks cells or its writer `crashed`."""
        whole, end, last = self.runs[-1].data.rpartition(b"\n")
        rows = _first_rows(last.decode(), self.separator)
        if (
            len(whole) + 1 >= self.runs[-1].start
            and rows
            and (crashed or len(rows[0][1]) < len(self.headers))
        ):
            self.runs[-1] = self.runs[-1]._replace(data=whole + end)
            self.stopped = "the last row of the file is incomplete"

    def last_row(self) -> Body:
        """With any empty rows and comments that follow it."""
        data, above, start = self.runs[-1]
        lines = data[start:].splitlines(keepends=True)
        index = len(lines) - 1
        while index and not any(self._rows(Body(lines[index], above + index))):
            index -= 1
        return Body(b"".join(lines[index:]), above + index)

    def columns(self, indices: Sequence[int], request: Request, mark: str | None) -> list[Column]:
        body, cells = self.runs[chosen_run(len(self.runs), request.run)], None
        self._check_single_header(body)
        if len(self.first_row) >= len(self.headers):
            read = partial(self._read_with_arrow, body)
            types = {index: _plain_type(self.first_row[index], mark) for index in indices}
            cells = read(types, mark) or read(dict.fromkeys(indices, pa.string()), None)
        if cells is None:
            picked = [[row[index] for index in indices] for _, row in self._rows(body)]
            cells = [pa.chunked_array([column], pa.string()) for column in zip(*picked, strict=True)]
        if not cells:
            raise FalsumError("There are no rows below the header.")
        cells = [_unpadded(one) if one.type == pa.string() else one for one in cells]
        if self.ticks and indices[0] == 0:
            start, increment = self.ticks
            cells[0] = pa.chunked_array([as_written(start + increment * cells[0].cast("float64").to_numpy())])

        def row_of(index: int) -> int:
            return next(islice(self._rows(body), index, None), (index + body.lines_above + 1,))[0]

        return [Column(self.headers[k], one, row_of) for k, one in zip(indices, cells, strict=True)]

    def _read_with_arrow(
        self, body: Body, types: dict[int, pa.DataType], mark: str | None
    ) -> list[pa.ChunkedArray] | None:
        """The quick way, for a file whose every line is a whole row; None for any other."""
        data, start, width = body.data, body.start, len(self.first_row)
        empty_rows = re.search(rb"[\r\n][\s,;|]*\Z", data[max(start, len(data) - 2000) :])
        end = len(data) - (len(empty_rows[0]) if empty_rows else 0)
        if data.find(b"#", start) >= 0 and any(mark in b"\n" + data[start:] for mark in (b"\n#", b"\r#")):
            return None
        unnamed = dict.fromkeys(range(len(self.headers), width), pa.null())  # which only empty cells fit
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
        blank = first.type == pa.string() and not pc.min(pc.ascii_trim_whitespace(first)).as_py()
        return None if blank or first.null_count else table.columns[: len(types)]

    def _rows(self, body: Body) -> Iterator[Row]:
        """The rows of values with their line numbers, without empty rows and comments."""
        width = len(self.headers)
        for line, cells in _records(body.data[body.start :].decode(), self.separator, body.lines_above):
            if _COMMENT.match(cells[0]) and not self._is_labelled_row(cells):
                continue
            if len(cells) < width or (len(cells) > width and "".join(cells[width:]).strip()):
                commas = len(cells) > width and self.separator == ","
                hint = " Decimal commas need quotes, or another separator." if commas else ""
                shown = self.separator.join(cells)[:60]
                raise FalsumError(
                    f"row {line} has {len(cells)} cell(s) under {width} headers: {shown!r}.{hint}"
                )
            yield line, cells

    def _is_labelled_row(self, cells: list[str]) -> bool:
        """Whether a line's leading '#' belongs to a label, such as a colour or a ticket."""
        if not len(cells) == len(self.headers) > 1:
            return False
        if self.first_row and not _VALUE.fullmatch(self.first_row[0]):  # the column holds text
            return True
        rest = cells[0][1:]
        could_be_comment = self.headers[0].is_time or rest.startswith(" ") or _VALUE.fullmatch(rest)
        return not could_be_comment and any(map(_VALUE.fullmatch, cells[1:]))


def _find_header(data: bytes, request: Request) -> tuple[str, list[Row], Row, list[Row]]:
    """The separator and row that name most of the wanted columns, and the rows above and some below."""
    head, wanted = data[:_HEAD_BYTES].decode(errors="ignore"), {key(name) for name in request.mentioned}
    heads = {separator: _first_rows(head, separator) for separator in _SEPARATORS if separator in head + ","}
    scores = {
        (separator, index): _header_score(cells, separator, wanted)
        for separator, rows in heads.items()
        for index, (line, cells) in enumerate(rows)
        if request.header_row in (None, line)
    }
    if not scores:
        row = request.header_row
        raise FalsumError(f"There is no header in row {row}." if row else "The file is empty.")
    separator, index = max(scores, key=scores.__getitem__)
    rows = heads[separator]
    return separator, rows[:index], rows[index], rows[index + 1 :]


def _line(data: bytes, number: int) -> re.Match[bytes]:
    return next(islice(re.finditer(rb"[^\r\n]*(\r\n?|\n|\Z)", data), number - 1, None))


def as_utf8(data: bytes) -> bytes:
    if data.startswith((b"PK\3\4", b"\xd0\xcf")):
        raise FalsumError("This is no log that Falsum reads. Save a spreadsheet as CSV first.")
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


def _records(text: str, separator: str, above: int | None = None) -> Iterator[Row]:
    """The rows that are not empty. In a body, which has lines `above` it, quotes must be sound."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=above is not None)
    line = first = above or 0
    try:
        for cells in reader:
            line = first + reader.line_num
            if "".join(cells).strip():
                yield line, cells
    except csv.Error as error:
        if above is not None:
            raise FalsumError(
                f"row {line + 1} has a quote that does not close, or a huge cell ({error})."
            ) from None


def _first_rows(text: str, separator: str) -> list[Row]:
    rows = list(islice(_records(text, separator), HEAD_ROWS))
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


def _unpadded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """`unpadded`, for a whole column."""
    cells = pc.utf8_trim(cells, SPACES)
    quoted = pc.or_(*(pc.starts_with(cells, quote) for quote in QUOTES))
    return pc.if_else(quoted, pc.utf8_trim(cells, SPACES + QUOTES), cells)
