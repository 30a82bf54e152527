"""Parquet files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from falsum.errors import FalsumError
from falsum.logs.headers import Header
from falsum.logs.log import through_library
from falsum.logs.request import Request
from falsum.logs.tables.column import Column
from falsum.logs.tables.table import Table


def recognizes(path: Path, head: bytes) -> bool:
    return head.startswith(b"PAR1")


def open_log(path: Path, request: Request) -> Table:
    with through_library("Parquet"):
        return ParquetTable(path)


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        from pyarrow import parquet

        self.file = parquet.ParquetFile(path, page_checksum_verification=True)
        schema = self.file.schema_arrow
        # pandas keeps an evenly spaced index only as a description.
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        ranges = [
            one for one in indexes if isinstance(one, dict) and one["name"] not in (None, *schema.names)
        ]
        self.ranges = {str(one["name"]): np.arange(one["start"], one["stop"], one["step"]) for one in ranges}
        self.ranges = {
            name: one for name, one in self.ranges.items() if one.size == self.file.metadata.num_rows
        }
        fields = [field for field in schema if not _is_compound(field.type)]
        self.names = [*(field.name for field in fields), *self.ranges]
        super().__init__([Header.read(name) for name in self.names])
        if skipped := [name for name in schema.names if name not in self.names]:
            self.notes.append(f"No single numbers or labels, so not read: {', '.join(skipped)}.")
        for index, field in enumerate(fields):  # pandas stores an index without a name like this
            if field.name == "__index_level_0__" and pa.types.is_temporal(field.type):
                self.headers[index] = Header("datetime", "datetime")

    def columns(self, indices: Sequence[int], request: Request, mark: str | None) -> list[Column]:
        table = self.file.read([self.names[k] for k in indices if self.names[k] not in self.ranges])
        cells = dict(zip(table.column_names, table.columns, strict=True))
        if len(table) != self.file.metadata.num_rows:
            raise FalsumError(
                f"The file is damaged: it has {len(table)} of {self.file.metadata.num_rows} rows."
            )
        cells |= {name: pa.chunked_array([values]) for name, values in self.ranges.items()}
        return [Column(self.headers[k], _plain(cells[self.names[k]]), lambda row: row + 1) for k in indices]


def _is_compound(kind: pa.DataType) -> bool:
    return pa.types.is_nested(getattr(kind, "storage_type", kind))


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Other types become text, so that a single-precision 0.1 reads as 0.1 here as it does in a CSV file."""
    kinds = (pa.types.is_float64, pa.types.is_integer, pa.types.is_boolean)
    if any(kind(cells.type) for kind in (*kinds, pa.types.is_timestamp, pa.types.is_duration)):
        return cells
    if pa.types.is_float16(cells.type):  # Arrow would write 0.1 as 0.09998
        return pa.chunked_array([cells.to_numpy().astype(str)])
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")
