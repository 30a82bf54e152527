"""A column of cells that can point at its rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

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
