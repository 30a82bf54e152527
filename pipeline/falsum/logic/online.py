"""A monitor that follows a run as it happens.

It keeps the first sample and the latest ones, and runs the offline monitor's steps on them. Every so often
the steps of recurrences.py take in the rows whose values are settled, and those rows are dropped.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from falsum.errors import FalsumError, unknown_name
from falsum.logic import formula as f
from falsum.logic.evaluation import Evaluation, from_bounds, why_undefined
from falsum.logic.formula import Formula
from falsum.logic.grid import Grid
from falsum.logic.plan import Steps
from falsum.logic.recurrences import Endless, Nearest, Outermost, Recurrence, Remembered, TablePass
from falsum.logic.signals import SignalReader
from falsum.logic.steps import (
    BeforeWindow,
    Minimum,
    Pass,
    Predicate,
    Shift,
    Step,
    Total,
    Windowed,
    WindowMinimum,
    WindowUntil,
    operands_first,
)
from falsum.logic.structure import split
from falsum.logic.trace import as_array

_FEWEST_NEW_ROWS = 256  # between two drops, so that a sample pays little for them
_NEW_SHARE = 16  # nor fewer than one in this many of the rows kept, as a drop reads all of those
_FEWEST_KEPT = 16  # enough to tell the usual step from the gap after the first row
_MOST_VARIABLES = 8  # of one table, which doubles with each; past it, all samples are kept


class OnlineMonitor:
    """Takes samples in order, and gives the offline monitor's bounds on all that it has taken."""

    def __init__(self, formulas: Sequence[Formula]) -> None:
        self.formulas = tuple(formulas)
        self._reader = SignalReader(self.formulas, Grid([0.0]))
        self.signals = self._reader.names
        self._roots = _online_steps(Steps([split(formula) for formula in self.formulas]).roots)
        self._steps = operands_first(self._roots)
        self._time = np.empty(0)
        self._columns: dict[str, np.ndarray] = {}
        self._waiting: list[tuple[float, list[Any]]] = []
        self._new_rows = 0
        self._gaps: dict[int, str] = {}  # for the index of a formula, the first NaN that it read

    @property
    def rows(self) -> int:
        """How many samples it has in memory."""
        return self._time.size + len(self._waiting)

    def add(self, time: float, sample: Mapping[str, Any]) -> None:
        self._waiting.append((time, self._picked(time, sample)))
        if len(self._waiting) >= _FEWEST_NEW_ROWS:
            self._flush()

    def extend(self, time: ArrayLike, signals: Mapping[str, ArrayLike]) -> None:
        self._flush()
        if np.size(time):
            self._append(time, self._picked(time, signals))

    def evaluate(self, complete: bool = False) -> list[Evaluation]:
        """One evaluation a formula. Unless the run is `complete`, unbounded operators go on past its end.

        On a complete run, an eventuality without a deadline inside `always` gives no finite upper bound.
        """
        self._flush()
        if not self._time.size:
            return [from_bounds(-math.inf, math.inf, "there is no sample yet") for _ in self.formulas]
        self._prepare(prefix=not complete)
        below, above = (self._run(self._steps, Pass(self._columns, 1, end)) for end in (-math.inf, math.inf))
        gaps = self._with_gaps(above)
        unfinished = f"the samples up to time {self._time[-1]:g} leave part of the formula open"
        return [
            from_bounds(
                below.values[root].item(), above.values[root].item(), gaps.get(k, unfinished), k in gaps
            )
            for k, root in enumerate(self._roots)
        ]

    def copy(self) -> Self:
        """A monitor that goes on from here by itself. Arrays are shared, as none is ever changed."""
        other, steps = copy.copy(self), {step: copy.copy(step) for step in self._steps}
        for step in steps.values():
            step.operands = tuple(steps[operand] for operand in step.operands)
            if isinstance(step, Recurrence):
                step.variables = [steps[variable] for variable in step.variables]  # type: ignore[misc]
        other._steps, other._roots = list(steps.values()), [steps[root] for root in self._roots]
        other._waiting = self._waiting.copy()
        return other

    def _picked(self, time: Any, signals: Mapping[str, Any]) -> list[Any]:
        try:
            return [
                time if name == "time" and name not in signals else signals[name] for name in self.signals
            ]
        except KeyError as error:
            raise unknown_name("signal", error.args[0], signals) from None

    def _flush(self) -> None:
        if self._waiting:
            (time, rows), self._waiting = zip(*self._waiting, strict=True), []
            self._append(time, list(zip(*rows, strict=True)))

    def _append(self, time: Any, columns: list[Any]) -> None:
        grid = self._reader.grid = Grid(time)
        if self._time.size and grid.start < self._time[-1]:
            raise FalsumError(f"Time runs backwards, from {self._time[-1]:g} to {grid.start:g}.")
        block = self._reader.single(dict(zip(self.signals, map(as_array, columns), strict=True)))
        self._time = np.concatenate([self._time, grid.time])
        self._columns = {
            name: np.concatenate([self._columns.get(name, values[:, :0]), values], axis=1)
            for name, values in block.items()
        }
        self._new_rows += grid.size
        if self._new_rows >= max(_FEWEST_NEW_ROWS, self._time.size // _NEW_SHARE):
            self._drop_settled_rows()

    def _prepare(self, prefix: bool) -> Grid:
        """Inner steps are computed up to the last row, so that what later rows will need is needed now."""
        grid, inner = Grid(self._time, prefix), self._inner_steps()
        for step in self._steps:
            step.first = step.last = 0
        for root in self._roots:
            root.need(0, 1)
        for step in reversed(self._steps):
            if step in inner:
                step.need(grid.size - 1, grid.size)
            step.prepare(grid)
            if isinstance(step, Windowed):  # even if it holds no row yet
                for operand in step.operands:
                    operand.need(step.source[0], grid.size)
        return grid

    def _inner_steps(self) -> set[Step]:
        """Those that are needed at other samples than the first."""
        return set(
            operands_first(
                [one for step in self._steps if isinstance(step, Outermost) for one in step.operands]
            )
        )

    def _run(self, steps: Sequence[Step], current: Any) -> Any:
        for step in steps:
            current.values[step] = step.compute(current)
        return current

    def _with_gaps(self, current: Pass) -> dict[int, str]:
        found = {
            k: why_undefined(step, current)
            for k, root in enumerate(self._roots if current.undefined else ())
            for step in reversed(operands_first([root]))
            if isinstance(step, Predicate) and step in current.undefined
        }
        return found | self._gaps

    def _drop_settled_rows(self) -> None:
        self._new_rows = 0
        recurrences = [step for step in self._steps if isinstance(step, Recurrence)]
        if any(len(step.variables) > _MOST_VARIABLES for step in recurrences):
            return
        grid = self._prepare(prefix=True)
        for step in self._steps:
            step.settled = _settled_rows(step, grid)
        changes = [
            step.advanced([] if isinstance(step, Endless) else self._table_passes(step))
            for step in recurrences
        ]
        needed = [
            step.first - (f.lag(step.term) if isinstance(step, Predicate) else 0)
            for step in self._inner_steps()
        ]
        dropped = max(min(grid.size - _FEWEST_KEPT, *needed) - 1, 0)
        for step, change in zip(recurrences, changes, strict=True):
            vars(step).update(change)
            step.row = max(step.row - dropped, min(step.row, 1))
        kept = np.r_[0, dropped + 1 : grid.size]
        self._time = self._time[kept]
        self._columns = {name: values[:, kept] for name, values in self._columns.items()}

    def _table_passes(self, step: Recurrence) -> list[TablePass]:
        """The operands' values, for each way to set the step's variables to -inf or +inf."""
        ways = np.arange(2 ** len(step.variables))
        assumed: dict[Step, np.ndarray] = {
            variable: np.where(ways >> bit & 1, math.inf, -math.inf)
            for bit, variable in enumerate(step.variables)
        }
        signals = {name: np.broadcast_to(one, (ways.size, one.size)) for name, one in self._columns.items()}
        below = operands_first(step.operands)
        passes = [
            self._run(below, TablePass(signals, ways.size, end, assumed=assumed))
            for end in (-math.inf, math.inf)
        ]
        self._gaps = self._with_gaps(passes[0])
        return passes


def _settled_rows(step: Step, grid: Grid) -> int:
    """Up to which row later samples can change the step only through its variables. Never the last row."""
    rows = min((operand.settled for operand in step.operands), default=grid.size - 1)
    if isinstance(step, Predicate | Total) and any(
        isinstance(one, Endless) for one in operands_first([step])
    ):
        return 0  # arithmetic on a variable does not fit a table
    if isinstance(step, Shift):
        return max(rows - 1, 0) if step.by > 0 else rows
    if isinstance(step, Windowed) and not step.past:
        ahead = copy.copy(step)
        ahead.first, ahead.last = 0, grid.size
        return min(rows, int(ahead.span(grid)[1].searchsorted(rows, "right")))
    return rows


def _online_steps(roots: Sequence[Step]) -> list[Step]:
    """The same steps, with a recurrence for each that could read any number of rows."""

    def recurrence_sign(step: Step) -> float:
        return step.sign if isinstance(step, WindowUntil) else -step.sign

    @cache
    def inner(step: Step) -> Step:
        operands = [inner(operand) for operand in step.operands]
        plain = type(step) in (WindowMinimum, WindowUntil)
        if not (isinstance(step, Windowed) and plain and step.window.high == math.inf):
            own = copy.copy(step)
            own.operands = tuple(operands)
            return own
        sign = recurrence_sign(step)
        whole = Remembered(sign, *operands) if step.past else Endless(sign, *operands, waits=step.waits)
        return Nearest(-sign, whole, window=step.window, past=step.past) if step.window.low else whole

    @cache
    def outermost(step: Step) -> Step:
        if isinstance(step, Minimum):
            return Minimum(step.sign, *map(outermost, step.operands))
        if isinstance(step, WindowMinimum | WindowUntil) and not step.past:
            before = isinstance(step, BeforeWindow)
            return Outermost(
                recurrence_sign(step), *map(inner, step.operands), window=step.window, before=before
            )
        return Outermost(1.0, inner(step), window=None)

    return [outermost(root) for root in roots]
