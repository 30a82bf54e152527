"""A column of cells that can point at its rows, and Parquet files as such columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from falsum.errors import FalsumError
from falsum.logs.ambiguity import Ambiguity
from falsum.logs.headers import Header


@dataclass(frozen=True)
class Column:
    header: Header
    cells: pa.ChunkedArray
    row_of: Callable[[int], int]  # from a cell's index to the row that an editor shows

    def quoted(self, index: int) -> str:
        text = str(self.cells[int(index)])[:60]
        return repr(text.removesuffix(".0") if self.cells.type == pa.float64() else text)

    def error(self, index: int, problem: str) -> FalsumError:
        """`problem` may hold {cell}."""
        cell = self.quoted(index)
        place = f"row {self.row_of(int(index))}, column '{self.header.text}'"
        return FalsumError(f"{place}: {problem.replace('{cell}', cell)}")

    def question(self, index: int, problem: str, option: str, choices: Sequence[str]) -> Ambiguity:
        """For a cell that each of the `choices` for the reader's `option` would read differently."""
        advice = " or ".join(f"--{option.replace('_', '-')} {choice}" for choice in choices)
        return Ambiguity(self.error(index, f"{problem}. Say {advice}"), option, choices)


class ParquetTable:
    separator = ""
    sample: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __init__(self, path: Path) -> None:
        from pyarrow import parquet

        self.file = parquet.ParquetFile(path)
        self.fields = list(self.file.schema_arrow)
        self.headers = [Header.read(field.name) for field in self.fields]
        for index, field in enumerate(self.fields):  # pandas stores an index without a name like this
            if field.name == "__index_level_0__" and pa.types.is_temporal(field.type):
                self.headers[index] = Header("datetime", "datetime")

    def columns(self, indices: Sequence[int], mark: str | None) -> list[Column]:
        table = self.file.read([self.fields[index].name for index in indices])
        return [
            Column(self.headers[index], _plain(table[self.fields[index].name]), lambda row: row + 1)
            for index in indices
        ]


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Other types become text, so that a single-precision 0.1 reads as 0.1 here as it does in a CSV file."""
    kinds = (pa.types.is_float64, pa.types.is_integer, pa.types.is_boolean)
    if any(kind(cells.type) for kind in (*kinds, pa.types.is_timestamp, pa.types.is_duration)):
        return cells
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")
