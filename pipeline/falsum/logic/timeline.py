"""Every subformula at every sample, on finite traces and on lassos."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic.continuous import ContinuousPlan
from falsum.logic.curves import Curve
from falsum.logic.evaluation import judge
from falsum.logic.formula import Formula
from falsum.logic.grid import Grid
from falsum.logic.kernels import without_ties
from falsum.logic.margins import source_curves
from falsum.logic.plan import Plan, Steps
from falsum.logic.signals import SignalReader
from falsum.logic.steps import Pass, Predicate, Step
from falsum.logic.trace import Trace, as_written
from falsum.logic.vertices import Vertices

MAX_UNROLLED = 10_000_000


@dataclass(frozen=True)
class Timeline:
    """A subformula at every sample."""

    truth: np.ndarray  # 1 true, -1 false, 0 not determined by the trace
    lower: np.ndarray
    upper: np.ndarray

    @property
    def robustness(self) -> np.ndarray:
        """NaN where the trace does not determine it."""
        if self.lower is self.upper:
            return self.lower
        return np.where(self.lower == self.upper, self.lower, np.nan)


class Timelines:
    """A formula along a trace. `lines` has a timeline for each subformula, also of expanded operators.

    `signals` has what `term_values` needs for the formula's terms: also `time`, and each timed term or, where
    that is open, a finite bound on it.

    A lasso is unrolled until every subformula repeats with the loop, and then as far as a window can
    see from there. `fold` takes that tail back to the samples it repeats, and `origin` takes every
    sample back to the trace's own. Windows on a lasso count steps.

    In continuous time, unless only its `own_rows` are wanted, `trace` gets the rows of `Vertices`.
    """

    def __init__(self, formula: Formula, trace: Trace, prefix: bool = False, own_rows: bool = False) -> None:
        self.formula, self.trace = formula, trace
        self.grid = Grid(trace.time, prefix or trace.stopped is not None)
        self.fold: np.ndarray | None = None
        self.origin: np.ndarray | None = None
        self._terms: dict[Any, np.ndarray] = {}
        self.steps: Steps
        reader = SignalReader([formula], self.grid)
        signals = reader.single(trace)
        if trace.between and trace.loop is None:
            below, above = self._in_continuous_time(
                signals, reader.linear(trace, trace.between, trace), own_rows
            )
        else:
            below, above = self._at_samples(signals)
        self.lines = {node: _timeline(steps, below, above) for node, steps in self.steps.compiled.items()}
        for (term, sign), step in self.steps.timed.items():
            if sign > 0:
                lower, upper = below.values[step][0], above.values[step][0]
                known = np.select(
                    [np.isfinite(lower), np.isfinite(upper) | (lower == upper)], [lower, upper], np.nan
                )
                self._terms[term] = without_ties(known)

    @cached_property
    def signals(self) -> dict[Any, np.ndarray]:
        return {"time": as_written(self.trace.time), **self.trace.signals} | self._terms

    def _at_samples(self, signals: dict[str, np.ndarray]) -> tuple[Pass, Pass]:
        if self.trace.loop is not None:
            self.fold, self.origin = _unroll(self.formula, self.grid.size, self.trace.loop)
            self.grid = Grid(np.arange(self.fold.size))
            signals = {name: values[:, self.origin] for name, values in signals.items()}
        self.steps = plan = Plan([self.formula], self.grid, everywhere=True)
        below, above = plan.bounds(signals, self.fold)
        self.evaluation = judge(self.formula, plan.roots[0], below, above, self.grid)
        return below, above

    def _in_continuous_time(
        self, signals: dict[str, np.ndarray], linear: set[str], own_rows: bool
    ) -> tuple[Pass, Pass]:
        self.steps = plan = ContinuousPlan([self.formula], self.grid, everywhere=True)
        below, above, lower, upper = plan.bounds(signals, linear)
        self.evaluation = judge(self.formula, plan.roots[0], below, above, self.grid)

        def rows(curve: Curve) -> np.ndarray:
            return plan.algebra.at(curve, plan.time)[:, 1] if own_rows else vertices.values(curve)

        if not own_rows:
            self.grid = vertices = Vertices(plan, [lower, upper])
            self.trace = vertices.resampled(self.trace, linear)
            for step in plan.steps:
                if isinstance(step, Predicate) and f.lag(step.term) and step.label is None:
                    curves = source_curves(step.term, above, plan.time, {"time", *linear})
                    self._terms |= {
                        key: rows(curve) for key, curve in curves.items() if isinstance(key, f.Term)
                    }
        above.values = {step: rows(curve)[None] for step, curve in upper.items()}
        if below is not above:
            below.values = {step: rows(curve)[None] for step, curve in lower.items()}
        return below, above

    def of_subformulas(self) -> dict[Formula, Timeline]:
        """The formula's own subformulas, parents first. A lasso shows its first time round the loop."""
        lines = {node: self.lines[node] for node in f.subformulas(self.formula)}
        if self.fold is None:
            return lines
        size = self.trace.time.size
        return {
            node: Timeline(line.truth[:size], line.lower[:size], line.upper[:size])
            for node, line in lines.items()
        }


def _timeline(steps: dict[tuple[float, bool], Step], below: Pass, above: Pass) -> Timeline:
    """A subformula that stands in several places gets the tightest bounds that any of them gives."""
    lowers, uppers = [], []
    for (sign, _), step in steps.items():
        low, high = below.values[step][0], above.values[step][0]
        lowers.append(low if sign > 0 else -high)
        uppers.append(high if sign > 0 else -low)
        if below.values[step] is above.values[step]:  # known exactly
            return Timeline(np.sign(lowers[-1]).astype(np.int8), *[without_ties(lowers[-1])] * 2)
    lower, upper = reduce(np.maximum, lowers), reduce(np.minimum, uppers)
    truth = (lower > 0).view(np.int8) - (upper < 0).view(np.int8)
    return Timeline(truth, without_ties(lower), without_ties(upper))


def _unroll(formula: Formula, size: int, loop: int) -> tuple[np.ndarray, np.ndarray]:
    if not 0 <= loop < size:
        raise FalsumError(f"The loop starts at step {loop}, but the trace has steps 0 to {size - 1}.")
    for node in filter(f.lag, f.subformulas(formula)):
        raise FalsumError(
            f"In `{node}`, prev shifts a number, which has two values where a lasso's loop begins. "
            "Shift a whole condition, as in prev(x > 1)."
        )
    for term in (node for node in f.all_nodes(formula) if isinstance(node, f.TimedTerm)):
        raise FalsumError(f"`{term}` needs a trace over time, and a lasso has only steps.")
    period = size - loop

    def reach(node: Formula) -> int:
        if not isinstance(node, f.TIMED):
            return 1
        window = node.window
        return math.ceil(window.high if window.high < math.inf else window.low + period)

    def memory(node: Formula) -> int:
        """How long after the loop's start the node may still remember what came before."""
        past = isinstance(node, f.Previous | f.Rise | f.Fall | f.PAST_WINDOW)
        return max(map(memory, node.children), default=0) + (reach(node) if past else 0)

    settled = loop + memory(formula)
    length = settled + period + max(map(reach, f.subformulas(formula))) + 1
    if length > MAX_UNROLLED:
        raise FalsumError(f"The formula's windows unroll the loop past {MAX_UNROLLED:,} steps, the limit.")
    steps = np.arange(length)
    fold, origin = (np.minimum(steps, start + (steps - start) % period) for start in (settled, loop))
    return fold, origin
