"""Steps that stand in for samples which the online monitor has dropped.

Every operator without a far end is one recurrence: value[i] = max(goal[i], min(hold[i], value[i + 1])),
or its dual, run forwards or backwards. So one number sums up any number of samples.

That number may still depend on the future, through an operator that is open to the end of the run: in
`always(p implies always q)`, every old sample waits for the inner `always`. The value of each such `Endless`
step at one row is a variable, and what is remembered is a function of the variables below it. A function
made of min and max is fixed by its values where each variable is -inf or +inf, so it is stored as that table.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from falsum.logic import formula as f
from falsum.logic import kernels
from falsum.logic.grid import Grid, Span
from falsum.logic.steps import Pass, Step, WindowMinimum, operands_first

Tables = dict[float, np.ndarray]  # for the pass with each value of `unknown`


@dataclass(slots=True)
class TablePass(Pass):
    """A pass whose traces are the rows of a table: each assumes other values of the variables."""

    assumed: dict[Step, np.ndarray] = field(default_factory=dict)


class Nearest(WindowMinimum):
    """The operand at the near end of a window that has no far end."""

    def span(self, grid: Grid) -> Span:
        starts, stops = super().span(grid)
        return (np.maximum(stops - 1, 0), stops) if self.past else (starts, np.minimum(starts + 1, stops))

    def prepare(self, grid: Grid) -> None:
        super().prepare(grid)
        self.covered = self.first + int(self.starts.searchsorted(grid.size))


class Recurrence(Step):
    """Its operands are `goal` alone, or `hold` and `goal`. Rows before `row` are no longer read."""

    def __init__(self, sign: float, *operands: Step) -> None:
        super().__init__(sign, *operands)
        self.variables = [step for step in operands_first(operands) if isinstance(step, Endless)]
        self.row = 0
        self.never = -sign * math.inf  # the value of a goal that is never reached

    def scan(
        self, current: Pass, first: int, last: int, seed: np.ndarray | float, way: int = 1
    ) -> np.ndarray:
        """The values from `first` up to `last`, and then `seed`. If `way` is -1, `seed` comes before them."""
        size = max(last - first, 0)
        hold, goal, out = np.full((3, current.traces, size + 1), -self.never)
        for values, operand in zip((goal, hold), reversed(self.operands), strict=False):
            values[:, :size] = operand.read(current, first, last)[:, ::way]
        goal[:, size] = seed
        starts = np.arange(size + 1, dtype=np.int32)
        kernels.sliding_until(hold, goal, starts, np.full_like(starts, size + 1), 0, self.sign, out)
        return out[:, ::way]

    def look_up(self, tables: Tables, current: Pass) -> np.ndarray:
        """A remembered value, for the values that its variables have in this pass."""
        table = tables[current.unknown][:, None]
        if len(table) > 1:
            for variable in reversed(self.variables):
                false, true = np.split(table, 2)
                value = variable.read(current, variable.row, variable.row + 1)[:, 0]
                table = np.maximum(false, np.minimum(true, value))
        return np.broadcast_to(table[0], current.traces)

    def advanced(self, passes: list[TablePass]) -> dict[str, object]:
        """Its new attributes, once it has taken in the rows that are settled."""
        return {"row": self.settled}


class Endless(Recurrence):
    """A future operator that runs from each sample to the end. Its value at `row` is a variable."""

    def __init__(self, sign: float, *operands: Step, waits: bool) -> None:
        super().__init__(sign, *operands)
        self.waits = waits

    def prepare(self, grid: Grid) -> None:
        self.need(self.row, grid.size)
        self.overruns = grid.prefix
        super().prepare(grid)

    def compute(self, current: Pass) -> np.ndarray:
        if isinstance(current, TablePass):  # the rows after the variable's are not used
            known = self.scan(current, self.first, self.settled, current.assumed[self])
            return np.pad(known, [(0, 0), (0, self.last - self.first - known.shape[1])])
        still_open = self.overruns or (self.waits and current.unknown > 0)
        values = self.scan(current, self.first, self.last, current.unknown if still_open else self.never)
        return np.ascontiguousarray(values[:, :-1])


class Remembered(Recurrence):
    """A past operator that runs back to the start. `before` is its value just before `row`."""

    def __init__(self, sign: float, *operands: Step) -> None:
        super().__init__(sign, *operands)
        self.before = _constant(self.never)

    def prepare(self, grid: Grid) -> None:
        self.wanted, self.first = self.first, self.row
        super().prepare(grid)

    def _from_before(self, current: Pass, last: int) -> np.ndarray:
        return self.scan(current, self.row, last, self.look_up(self.before, current), -1)

    def compute(self, current: Pass) -> np.ndarray:
        return np.ascontiguousarray(self._from_before(current, self.last)[:, 1:])

    def advanced(self, passes: list[TablePass]) -> dict[str, object]:
        row = max(self.row, min(self.wanted, self.settled))
        return {"row": row, "before": {one.unknown: self._from_before(one, row)[:, -1] for one in passes}}


class Outermost(Recurrence):
    """An operator at the first sample. The rows before `row` confine its value to between `low` and `high`.

    It runs over its window or, if `before` is set, up to it. With no window it is its operand's first value.
    """

    def __init__(self, sign: float, *operands: Step, window: f.Window | None, before: bool = False) -> None:
        super().__init__(sign, *operands)
        self.window, self.before = window, before
        self.low, self.high = _constant(-math.inf), _constant(math.inf)
        self.closed = False  # no further row can change it

    def prepare(self, grid: Grid) -> None:
        start, self.stop = 0, 1
        self.empty = self.overruns = False
        if self.closed:
            self.stop = 0
        elif self.window is not None:
            start, self.stop = (ends.item() for ends in grid.ahead(self.window, 0, 1))
            if self.before:
                start, self.stop = 0, start
            else:
                self.empty, self.overruns = self.stop <= start < grid.size, not grid.covered(self.window)
        self.start = max(start, self.row)
        for operand in self.operands:
            operand.need(self.start, self.stop)

    def _value(self, current: Pass, stop: int, afterwards: float) -> np.ndarray:
        rest = self.scan(current, self.start, stop, afterwards)[:, 0]
        return np.minimum(np.maximum(rest, self.look_up(self.low, current)), self.look_up(self.high, current))

    def compute(self, current: Pass) -> np.ndarray:
        return self._value(
            current, self.stop, current.unknown if self.empty or self.overruns else self.never
        )[:, None]

    def advanced(self, passes: list[TablePass]) -> dict[str, object]:
        if self.stop <= self.settled:
            value = {one.unknown: self.compute(one)[:, 0] for one in passes}
            return {"closed": True, "low": value, "high": value}
        low, high = (
            {one.unknown: self._value(one, self.settled, end) for one in passes}
            for end in (-math.inf, math.inf)
        )
        return {"row": max(self.row, self.settled), "low": low, "high": high}


def _constant(value: float) -> Tables:
    return dict.fromkeys((-math.inf, math.inf), np.array([value]))
