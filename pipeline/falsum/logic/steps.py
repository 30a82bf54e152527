"""The steps that formulas are compiled to, and their values at the samples.

Negations are pushed down to the predicates, so every step is monotone. One pass with all that is unknown
set to +inf then bounds the robustness from above, and one with -inf from below.

Unknown are a NaN, a window that holds no sample, and what lies past the end. An unbounded operator ends
with a complete trace, but the end is no deadline for an `eventually` or `until` inside an `always`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from falsum.logic import formula as f
from falsum.logic import kernels
from falsum.logic.formula import Formula
from falsum.logic.grid import Grid
from falsum.logic.integration import integrals, without_noise
from falsum.logic.terms import term_bounds, term_error, term_range, term_values

_NOWHERE = np.empty(0, int)


@dataclass(slots=True)
class Pass:
    """One pass over a batch of traces. `signals` have shape (traces, samples)."""

    signals: Mapping[str, np.ndarray]
    traces: int
    unknown: float  # stands for NaN and, unless windows are clipped, for what lies past the end
    clip: bool = False
    fold: np.ndarray | None = None  # on an unrolled lasso, the sample whose value each one repeats
    undefined: set[Predicate] = field(default_factory=set)  # those that met a NaN
    values: dict[Step, np.ndarray] = field(default_factory=dict)


class Step:
    """Computes a subformula at the samples from `first` up to `last`. A sign of -1 negates it."""

    def __init__(self, sign: float, *operands: Step) -> None:
        self.sign, self.operands = sign, operands
        self.first = self.last = 0
        self.releases: list[Step] = []  # operands that no later step reads
        self.overruns = False  # it looks past the end of the trace
        self.unsampled = _NOWHERE  # which of its windows lie between two samples
        self.settled = 0  # for the online monitor: the rows before this one are final

    def need(self, first: int, last: int) -> None:
        if first < last:
            self.first = min(self.first, first) if self.last else first
            self.last = max(self.last, last)

    def read(self, current: Pass, first: int, last: int) -> np.ndarray:
        if first >= last:
            return np.empty((current.traces, 0))
        values = current.values[self]
        if first == self.first and last == self.last:
            return values
        return np.ascontiguousarray(values[:, first - self.first : last - self.first])

    def prepare(self, grid: Grid) -> None:
        """Tells the operands which samples it needs of them, once it knows which are needed of itself."""
        for operand in self.operands:
            operand.need(self.first, self.last)

    def compute(self, current: Pass) -> np.ndarray:
        raise NotImplementedError


class Predicate(Step):
    """The margin of a comparison. Booleans and labels, which have no distance, give 1 or -1.

    For each timed term it has two operands: the term, and its negation. Together they give both its bounds.
    """

    def __init__(self, sign: float, node: Formula, *operands: Step) -> None:
        super().__init__(sign, *operands)
        self.timed = f.timed_terms(node)
        self.term: f.Term
        self.label: str | None = None
        self.level, self.absolute, closed = 0.0, False, False
        match node:
            case f.Constant(value):
                self.term = f.Number(np.inf if value else -np.inf)
            case f.Proposition(name):
                self.term, self.level = f.Signal(name), 0.5
                self.sign *= 2
            case f.Compare(operator, f.Label(text), term) | f.Compare(operator, term, f.Label(text)):
                self.term, self.label, self.level = term, text, 0.5
                self.sign *= 2 if operator == "==" else -2
            case f.Compare(operator, left, right):
                self.absolute, closed = operator in ("==", "!="), operator in ("==", "<=", ">=")
                self.sign *= -1 if operator in ("<", "<=", "==") else 1
                if isinstance(right, f.Number):
                    self.term, self.level = left, float(right.value)
                else:
                    self.term = f.Arithmetic("-", (left, right))
        self.tie = kernels.TIE * (sign if closed else -sign)
        self.names = f.signal_names(self.term)
        self.plain = isinstance(self.term, f.Signal) and self.label is None and self.term.name != "time"

    def prepare(self, grid: Grid) -> None:
        self.grid, self.samples = grid, (slice(None), slice(self.first, self.last))
        super().prepare(grid)

    def compute(self, current: Pass) -> np.ndarray:
        shape = current.traces, self.last - self.first
        if self.plain:  # the usual case, without the cost of the general one
            return self.margins(current.signals[self.names[0]][self.samples], current, shape, self.level)
        timed = [operand.read(current, self.first, self.last) for operand in self.operands]
        values = self.term_values(current.signals, self.samples, timed, current.unknown, self.clocks(current))
        return self.margins(values, current, shape, self.level)

    def margins(self, values: Any, current: Pass, shape: tuple[int, ...], level: float) -> np.ndarray:
        out = np.empty(shape)
        values = np.ascontiguousarray(values, float) if np.ndim(values) else np.full(shape, values)
        if kernels.margins(values, level, self.sign, self.absolute, self.tie, current.unknown, out):
            current.undefined.add(self)
        return out

    def clocks(self, current: Pass) -> list[str]:
        """Its signals that are the time, by that name or as a log's time column."""

        def is_time(values: np.ndarray) -> bool:
            return values.item(-1) == self.grid.end and bool((values == self.grid.time).all())

        return [name for name in self.names if name == "time" or is_time(current.signals[name])]

    def term_values(
        self,
        signals: Mapping[Any, np.ndarray],
        samples: Any,
        timed: list[np.ndarray],
        unknown: float,
        clocks: list[str],
    ) -> Any:
        if timed:
            return self._bounding_values(signals, samples, timed, unknown)
        values = term_values(self.term, signals, samples)
        if self.label is not None:
            return np.where(values != values, np.nan, values == self.label)
        if not clocks:
            return values
        with np.errstate(
            all="ignore"
        ):  # what misses the level only by the rounding of stamps is at the level
            error = term_error(self.term, signals, dict.fromkeys(clocks, self.grid.stamp_error))
            error = error[samples] if np.ndim(error) else error
            return np.where(np.abs(values - self.level) < error, self.level, values)

    def _bounding_values(
        self, signals: Mapping[Any, np.ndarray], samples: Any, timed: list[np.ndarray], unknown: float
    ) -> np.ndarray:
        """Of the values that the term may have, the one that gives this pass its margin."""
        pairs = zip(
            map(kernels.without_ties, timed[::2]), map(kernels.without_ties, timed[1::2]), strict=True
        )
        bounds = [(np.minimum(plus, -minus), np.maximum(plus, -minus)) for plus, minus in pairs]
        low, high = term_bounds(self.term, signals, samples, dict(zip(self.timed, bounds, strict=True)))
        if not self.absolute:
            return high if self.sign * unknown > 0 else low
        if self.sign * unknown < 0:
            return np.clip(self.level, low, high)
        return np.where(low < high, self.level + np.maximum(high - self.level, self.level - low), low)


class Minimum(Step):
    def compute(self, current: Pass) -> np.ndarray:
        combine = np.minimum if self.sign > 0 else np.maximum
        first, *others = [operand.read(current, self.first, self.last) for operand in self.operands]
        out = None
        for other in others:
            first = out = combine(first, other, out=out)
        return first


class Shift(Step):
    """`next` (by 1) and `prev` (by -1), which is false at the first sample."""

    def __init__(self, sign: float, operand: Step, by: int) -> None:
        super().__init__(sign, operand)
        self.by = by

    def prepare(self, grid: Grid) -> None:
        self.source = max(self.first + self.by, 0), min(self.last + self.by, grid.size)
        self.overruns = self.last + self.by > grid.size
        self.operands[0].need(*self.source)

    def compute(self, current: Pass) -> np.ndarray:
        beyond = np.inf if current.clip else current.unknown
        edge = beyond if self.by > 0 else -self.sign * np.inf
        out = np.full((current.traces, self.last - self.first), edge)
        start, stop = self.source
        offset = self.first + self.by
        out[:, start - offset : stop - offset] = self.operands[0].read(current, start, stop)
        return out


class Windowed(Step):
    """An operator over a time window that lies ahead or, if `past`, behind.

    One that `waits` is an eventuality without a deadline: where the trace does not meet it, it stays open.
    """

    def __init__(
        self, sign: float, *operands: Step, window: f.Window, past: bool, waits: bool = False
    ) -> None:
        super().__init__(sign, *operands)
        self.window, self.past, self.waits = window, past, waits

    def span(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        return (grid.behind if self.past else grid.ahead)(self.window, self.first, self.last)

    def prepare(self, grid: Grid) -> None:
        self.starts, self.stops = self.span(grid)
        self.source = int(self.starts[0]), int(self.stops[-1])
        self.covered = self.last if self.past else max(grid.covered(self.window), self.first)
        self.overruns = self.covered < self.last or self.waits
        if self.window.low:  # otherwise each window holds its own sample
            inside = self.stops > 0 if self.past else self.starts < grid.size
            self.unsampled = np.flatnonzero(inside & (self.starts >= self.stops))
        for operand in self.operands:
            operand.need(*self.source)

    def open_towards(self, current: Pass, direction: float) -> bool:
        """Whether samples past the end, which can move the value in one `direction` only, count here."""
        return self.covered < self.last and not current.clip and current.unknown * direction > 0

    def still_waiting(self, current: Pass) -> bool:
        return self.waits and not current.clip and current.unknown > 0

    def unknown_where_unsampled(self, out: np.ndarray, current: Pass) -> np.ndarray:
        if self.unsampled.size and not current.clip:
            out[:, self.unsampled] = current.unknown
        return out


class WindowMinimum(Windowed):
    """`always` and `historically`."""

    def minima(self, current: Pass) -> np.ndarray:
        values = self.operands[0].read(current, *self.source)
        if self.last - self.first == 1:
            return kernels.row_minima(values, self.sign)
        out = np.empty((current.traces, self.last - self.first))
        kernels.sliding_min(values, self.starts, self.stops, self.source[0], self.sign, out)
        return out

    def compute(self, current: Pass) -> np.ndarray:
        out = self.minima(current)
        if self.open_towards(current, -self.sign):
            out[:, self.covered - self.first :] = current.unknown
        if self.still_waiting(current):
            out[out < 0] = np.inf
        return self.unknown_where_unsampled(out, current)


class BeforeWindow(WindowMinimum):
    """The minimum between a sample and its window, where the left side of `until` must hold as well."""

    def span(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        starts, stops = super().span(grid)
        if self.past:
            return stops, grid.shifted(self.first, self.last, 1)
        return grid.shifted(self.first, self.last, 0), starts

    def prepare(self, grid: Grid) -> None:
        super().prepare(grid)
        self.unsampled = _NOWHERE  # with no sample before the window, the left side owes nothing

    def compute(self, current: Pass) -> np.ndarray:
        return self.minima(current)


class WindowUntil(Windowed):
    """`until` and `since`, from the near end of the window on."""

    def prepare(self, grid: Grid) -> None:
        super().prepare(grid)
        if self.past:  # since is until, on the trace reversed
            self.starts, self.stops = -self.stops[::-1], -self.starts[::-1]

    def compute(self, current: Pass) -> np.ndarray:
        hold, goal = (operand.read(current, *self.source) for operand in self.operands)
        starts, stops, base = self.starts, self.stops, int(self.starts[0])
        out = np.empty((current.traces, self.last - self.first))
        if self.past:
            kernels.sliding_until(
                hold[:, ::-1].copy(), goal[:, ::-1].copy(), starts, stops, base, self.sign, out
            )
            return self.unknown_where_unsampled(out[:, ::-1].copy(), current)
        kernels.sliding_until(hold, goal, starts, stops, base, self.sign, out)
        ends_early, waiting = self.open_towards(current, self.sign), self.still_waiting(current)
        if ends_early or waiting:
            # The goal may yet come, if the left side has held to the end.
            first = 0 if waiting else self.covered - self.first
            tail = out[:, first:]
            held = np.empty(tail.shape)
            kernels.sliding_min(hold, starts[first:], stops[first:], base, self.sign, held)
            undecided = waiting & (tail < 0)
            undecided[:, self.covered - self.first - first :] |= ends_early
            (np.maximum if self.sign > 0 else np.minimum)(tail, held, out=tail, where=undecided)
        return self.unknown_where_unsampled(out, current)


class Total(Windowed):
    """`integral` and `duration`, times the sign. At the samples, each value lasts until the next stamp."""

    def __init__(self, sign: float, operand: Step, term: f.TimedTerm) -> None:
        super().__init__(sign, operand, window=term.window, past=False)
        self.counts = isinstance(term.operand, Formula)
        ends = (0.0, 1.0) if isinstance(term.operand, Formula) else term_range(term.operand)
        self.least, self.most = sorted(sign * float(end) for end in ends)

    def span(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        return grid.shifted(self.first, self.last, 0), super().span(grid)[1]

    def prepare(self, grid: Grid) -> None:
        super().prepare(grid)
        self.grid = grid

    def compute(self, current: Pass) -> np.ndarray:
        (first, last), time = self.source, self.grid.time
        values = self.integrand(self.operands[0].read(current, first, last))
        ends = np.append(time[first:last], time[min(last, time.size - 1)])
        return self.totals(current, ends, values, values, time[self.first : self.last], self.grid.end)

    def integrand(self, operand: np.ndarray) -> np.ndarray:
        if self.counts:
            return self.sign * (self.sign * operand > 0)
        return kernels.without_ties(operand).clip(self.least, self.most)

    def totals(
        self,
        current: Pass,
        time: np.ndarray,
        left: np.ndarray,
        right: np.ndarray,
        now: np.ndarray,
        end: float,
    ) -> np.ndarray:
        """At the times `now`, from pieces as `integrals` takes them. The trace ends at `end`."""
        grid, low, high = self.grid, self.window.low, self.window.high
        slack = grid.slack(high if high < math.inf else low)
        known, size = integrals(time, left, right, now + low, now + high, slack)
        if high == math.inf:
            unseen = np.where(grid.prefix | (now + low > end + slack), math.inf, 0.0)
        else:
            unseen = now + high - np.maximum(now + low, end)
        beyond = 0.0 if current.clip else self.most if current.unknown > 0 else self.least
        if beyond and (overrun := unseen > slack).any():
            with np.errstate(all="ignore"):
                known[:, overrun] += beyond * unseen[overrun]
            size[:, overrun] = np.maximum(size[:, overrun], abs(beyond) if math.isfinite(beyond) else 0)
        width = end - now if high == math.inf else np.full(now.shape, high - low)
        known = without_noise(known, size, width, math.ulp(max(-grid.start, grid.end) + low))
        return np.where(np.isnan(known), current.unknown, known)


def operands_first(roots: Sequence[Step]) -> list[Step]:
    """The roots and all the steps that they read, each after its operands."""
    ordered: dict[Step, None] = {}

    def visit(step: Step) -> None:
        if step not in ordered:
            for operand in step.operands:
                visit(operand)
            ordered[step] = None

    for root in roots:
        visit(root)
    return list(ordered)
