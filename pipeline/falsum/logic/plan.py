"""Formulas compiled for one time grid: a list of steps, each over just the samples that are needed.

Negations are pushed down to the predicates, so every step is monotone. One pass with all that is unknown
set to +inf then bounds the robustness from above, and one with -inf from below.

Unknown are a NaN, a window that holds no sample, and what lies past the end. An unbounded operator ends
with a complete trace, but the end is no deadline for an `eventually` or `until` inside an `always`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic import kernels
from falsum.logic.formula import Formula
from falsum.logic.grid import Grid
from falsum.logic.structure import is_bounded
from falsum.logic.terms import term_error, term_values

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
    """The margin of a comparison. Booleans and labels, which have no distance, give 1 or -1."""

    def __init__(self, sign: float, node: Formula) -> None:
        super().__init__(sign)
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

    def prepare(self, grid: Grid) -> None:
        self.samples = (slice(None), slice(self.first, self.last))
        self.grid, self.names = grid, f.signal_names(self.term)
        self.plain = isinstance(self.term, f.Signal) and self.label is None and self.term.name != "time"

    def compute(self, current: Pass) -> np.ndarray:
        out = np.empty((current.traces, self.last - self.first))
        if self.plain:  # the usual case, without the cost of the general one
            values = current.signals[self.names[0]][self.samples]
        else:
            values = term_values(self.term, current.signals, self.samples)
            if self.label is not None:
                values = np.where(values != values, np.nan, values == self.label)
            elif clocks := [name for name in self.names if self._is_clock(name, current.signals[name])]:
                values = self._without_rounding(values, current, clocks)
            values = values if np.ndim(values) else np.full(out.shape, values)
        values = np.ascontiguousarray(values, float)
        if kernels.margins(values, self.level, self.sign, self.absolute, self.tie, current.unknown, out):
            current.undefined.add(self)
        return out

    def _is_clock(self, name: str, values: np.ndarray) -> bool:
        """Whether the signal is the time, by that name or as a log's time column."""
        return name == "time" or (values.item(-1) == self.grid.end and bool((values == self.grid.time).all()))

    def _without_rounding(self, values: np.ndarray, current: Pass, clocks: list[str]) -> np.ndarray:
        """A value that differs from the level only by the rounding of time stamps is at the level."""
        with np.errstate(all="ignore"):
            error = term_error(self.term, current.signals, dict.fromkeys(clocks, self.grid.stamp_error))
            error = error[self.samples] if np.ndim(error) else error
            return np.where(np.abs(values - self.level) < error, self.level, values)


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


class Plan:
    """`roots[i]` computes `formulas[i]` at the first sample. `everywhere` keeps each step at every sample."""

    def __init__(self, formulas: Sequence[Formula], grid: Grid, everywhere: bool = False) -> None:
        # For each subformula, children first: its steps, by sign and by whether an `always` encloses it.
        self.compiled: dict[Formula, dict[tuple[float, bool], Step]] = defaultdict(dict)
        self.roots = [self._step(formula, 1.0, False) for formula in formulas]
        ordered = operands_first(self.roots)
        for root in self.roots:
            root.need(0, 1)
        for step in reversed(ordered):
            if everywhere:
                step.need(0, grid.size)
            if step.last:
                step.prepare(grid)
        self.steps = [step for step in ordered if step.last]
        self._uncertain: dict[Step, None] = {}  # those whose two bounds may differ even without a NaN
        for step in self.steps:
            if step.overruns or step.unsampled.size or any(one in self._uncertain for one in step.operands):
                self._uncertain[step] = None
        # A value is dropped after its last use, unless it is a result or the second of two passes needs it.
        last_user = {operand: step for step in self.steps for operand in step.operands if operand.last}
        shared = {step for user in self._uncertain for step in user.operands} - self._uncertain.keys()
        kept = set(self.steps) if everywhere else {*self.roots, *shared}
        for operand, step in last_user.items():
            if operand not in kept:
                step.releases.append(operand)

    def run(self, current: Pass, steps: Sequence[Step] | None = None) -> Pass:
        values = current.values
        for step in self.steps if steps is None else steps:
            computed = step.compute(current)
            values[step] = computed if current.fold is None else computed.take(current.fold, axis=1)
            for operand in step.releases:
                values.pop(operand, None)
        return current

    def bounds(self, signals: Mapping[str, np.ndarray]) -> tuple[Pass, Pass]:
        """The passes that bound one trace's robustness from below and above; the same, if all is known."""
        upper = self.run(Pass(signals, 1, np.inf))
        if upper.undefined:
            return self.run(Pass(signals, 1, -np.inf)), upper
        if not self._uncertain:
            return upper, upper
        return self.run(Pass(signals, 1, -np.inf, values=dict(upper.values)), list(self._uncertain)), upper

    def _step(self, node: Formula, sign: float, recurring: bool) -> Step:
        """A node is `recurring` where it must hold at each sample of a window, as inside `always`."""
        context = sign, recurring and not is_bounded(node)
        step = self.compiled.get(node, {}).get(context)
        if step is None:
            step = self._compile(node, *context)
            self.compiled[node][context] = step
        return step

    def _compile(self, node: Any, sign: float, recurring: bool) -> Step:
        step = self._step
        past = isinstance(node, f.Historically | f.Once | f.Since)
        endless = isinstance(node, f.TimedUnary | f.TimedBinary) and not past and node.window.high == math.inf
        match node:
            case f.Compare() | f.Proposition() | f.Constant():
                return Predicate(sign, node)
            case f.Named(operand):
                return step(operand, sign, recurring)
            case f.Not(operand):
                return step(operand, -sign, recurring)
            case f.And(operands) | f.Or(operands):
                own = sign if isinstance(node, f.And) else -sign
                return Minimum(own, *[step(operand, sign, recurring) for operand in operands])
            case f.Next(operand) | f.Previous(operand):
                return Shift(sign, step(operand, sign, recurring), 1 if isinstance(node, f.Next) else -1)
            case f.TimedUnary(operand, window):
                own = sign if isinstance(node, f.Always | f.Historically) else -sign
                inner = step(operand, sign, recurring or own > 0)
                waits = recurring and endless and own < 0
                return WindowMinimum(own, inner, window=window, past=past, waits=waits)
            case f.Until(left, right, window) | f.Since(left, right, window):
                hold, goal = step(left, sign, recurring or sign > 0), step(right, sign, recurring or sign < 0)
                waits = recurring and endless and sign > 0
                until = WindowUntil(sign, hold, goal, window=window, past=past, waits=waits)
                if not window.low:
                    return until
                return Minimum(sign, BeforeWindow(sign, hold, window=window, past=past), until)
            case f.AllPaths() | f.SomePath():
                raise FalsumError(
                    f"'{node}' speaks of all the runs of a model, so one trace cannot decide it."
                )
        return step(expand(node), sign, recurring)


def expand(node: Formula) -> Formula:
    """A derived operator in terms of the basic ones; any other node as it is."""
    match node:
        case f.Implies(left, right):
            return f.Or((f.Not(left), right))
        case f.Iff(left, right):
            return f.And((f.Or((f.Not(left), right)), f.Or((left, f.Not(right)))))
        case f.Xor(left, right):
            return f.Not(f.Iff(left, right))
        case f.Rise(operand):
            return f.And((operand, f.Not(f.Previous(operand))))
        case f.Fall(operand):
            return f.And((f.Not(operand), f.Previous(operand)))
        case f.Unless(left, right, window):
            return f.Or((f.Always(left, f.Window(0.0, window.high)), f.Until(left, right, window)))
    return node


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
