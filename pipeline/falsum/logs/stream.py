"""A table in text that is still being written, read as its lines arrive."""

from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.trace import Trace, as_written
from falsum.logs.ambiguity import check_resolution, check_time_unit
from falsum.logs.headers import matches
from falsum.logs.request import Request
from falsum.logs.tables.text import HEAD_ROWS, Body, TextTable, as_utf8

_CHUNK_BYTES = 1 << 20
MAX_LINE_BYTES = 10_000_000


class Stream:
    """Other readings cannot be tried on a stream, so whatever it leaves open is asked at once."""

    def __init__(self, source: BufferedIOBase, request: Request) -> None:
        self.request, self.chunks = request, _whole_lines(source)
        head = b""
        for chunk in self.chunks:
            head += chunk
            if head.count(b"\n") > HEAD_ROWS or self._has_begun(head):
                break
        self.table = TextTable(head, request)

    def _has_begun(self, head: bytes) -> bool:
        """Whether the titles, the header and the units have come, and a row of data."""
        with suppress(FalsumError):
            table = TextTable(head, self.request)
            named = all(matches(name, table.headers) for name in self.request.mentioned if name != "time")
            has_data = table.starts_with_values or len(table.sample) > len(table.first_row)
            return has_data and (named or any(header.is_time for header in table.headers))
        return False

    def __iter__(self) -> Iterator[Trace]:
        """The rows, in blocks. Each block is read with the row before it, from which its clock goes on."""
        block = self.table.read(self.request)
        check_resolution(self.request.formula, block)
        unit_is_known = self._check_unit(block)
        yield block
        for chunk in self.chunks:
            last = self.table.last_row()
            self.table.runs = [Body(last.data + as_utf8(chunk), last.lines_above)]
            rows = self.table.read(self.request.but(hold=False))
            if elapsed := block.time[-1] - rows.time[0]:
                time = as_written(rows.time + elapsed)
                clocks = {name: time for name, values in rows.items() if values is rows.time}
                rows = rows.replace(time=time, signals=rows.signals | clocks)
            check_resolution(self.request.formula, rows)
            unit_is_known = unit_is_known or self._check_unit(rows)
            if rows.time.size > 1:
                block = (_held(rows, block) if self.request.hold else rows).rows(slice(1, None))
                yield block

    def _check_unit(self, rows: Trace) -> bool:
        """True if these rows settle what the formula's windows count."""
        request = self.request
        if request.formula is None or request.time_unit or rows.units.get("time") == "s":
            return True
        check_time_unit(request.formula, rows, stepped=bool(request.step))
        return bool(rows.time[0] < rows.time[-1])


def _held(rows: Trace, before: Trace) -> Trace:
    signals = {}
    for name, values in rows.items():
        values = np.concatenate([before[name][-1:], values[1:]])
        present = values == values  # which a NaN is not
        signals[name] = values[np.maximum.accumulate(np.where(present, np.arange(values.size), 0))]
    return rows.replace(signals=signals)


def _whole_lines(source: BufferedIOBase) -> Iterator[bytes]:
    """As many as have arrived, without waiting for more."""
    rest = b""
    while chunk := source.read1(_CHUNK_BYTES):
        lines, end, rest = (rest + chunk).rpartition(b"\n")
        if len(rest) > MAX_LINE_BYTES:
            raise FalsumError(f"A line may have {MAX_LINE_BYTES // 10**6} MB at most.")
        if end:
            yield lines + end
    if rest:
        yield rest
