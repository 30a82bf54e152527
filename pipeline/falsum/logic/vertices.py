"""A trace in continuous time as rows again, so that it can be explained and drawn like any other."""

import math
from collections import defaultdict
from collections.abc import Collection

import numpy as np

from falsum.logic.continuous import ContinuousPlan, Curves
from falsum.logic.curves import Curve
from falsum.logic.formula import Window
from falsum.logic.grid import Grid, Span
from falsum.logic.steps import Step, Windowed
from falsum.logic.trace import Trace


class Vertices(Grid):
    """Three rows for each knot: just before it, at it, and just after it, as far as the trace goes.

    The knots are the stamps, the times at which a subformula changes its truth or has an extreme, and the
    ends of the windows that open there.
    """

    def __init__(self, plan: ContinuousPlan, passes: Collection[Curves]) -> None:
        self._plan = plan
        self._knots = plan.algebra.knots(plan.time, _notable_times(plan, passes))
        super().__init__(self._knots.repeat(3)[1:-1] + plan.grid.start, plan.grid.prefix)

    def values(self, curve: Curve) -> np.ndarray:
        return self._plan.algebra.at(curve, self._knots).ravel()[1:-1]

    def resampled(self, trace: Trace, linear: Collection[str]) -> Trace:
        time = self._plan.time
        rows = self.values(Curve.through(time, np.arange(time.size, dtype=float), linear=False)).astype(int)
        signals = {
            name: self.values(Curve.through(time, values.astype(float), linear=True))
            if name in linear
            else values[rows]
            for name, values in trace.items()
        }
        return trace.replace(time=self.time, signals=signals)

    def ahead(self, window: Window, first: int, last: int) -> Span:
        return self._span(first, last, window.low, window.high)

    def behind(self, window: Window, first: int, last: int) -> Span:
        return self._span(first, last, -window.high, -window.low)

    def _span(self, first: int, last: int, opens: float, closes: float) -> Span:
        rows = np.arange(first, last)
        starts, stops = self._place(rows, opens, 0), self._place(rows, closes, 1)
        between_knots = (
            (starts >= stops) & (starts > 0) & (stops < self.size)
        )  # then the segment's ends serve
        starts, stops = (
            (starts - between_knots).clip(0, self.size),
            (stops + between_knots).clip(0, self.size),
        )
        return np.minimum.accumulate(starts[::-1])[::-1], np.maximum.accumulate(stops)

    def _place(self, rows: np.ndarray, offset: float, inclusive: int) -> np.ndarray:
        """How many rows lie before each one moved by `offset`; if `inclusive`, or at it."""
        if not offset:
            return rows + inclusive
        knots, slack, (knot, side) = self._knots, self._plan.algebra.slack, np.divmod(rows + 1, 3)
        before, through = (
            knots.searchsorted(knots[knot] + offset - slack),
            knots.searchsorted(knots[knot] + offset + slack),
        )
        exact = 3 * np.where(side + inclusive > 1, through - 1, before) + side + inclusive
        return np.where(before < through, exact, 3 * before) - 1


def _notable_times(plan: ContinuousPlan, passes: Collection[Curves]) -> np.ndarray:
    found: dict[Step, list[np.ndarray]] = defaultdict(lambda: [np.zeros(1)])
    for step in reversed(plan.steps):
        for time, values in (curves[step] for curves in passes):
            true = values > 0
            extremes = np.array([values.argmin(), values.argmax()]) // 3
            found[step] += [time[true.any(axis=1) & ~true.all(axis=1)], time[extremes]]
        times = np.unique(np.concatenate(found[step]))
        found[step] = [times]
        if isinstance(step, Windowed):
            ends = [end for end in (step.window.low, step.window.high) if end < math.inf]
            # No more than there are samples: nested windows would double them at each level.
            times = np.concatenate(
                [times[: plan.time.size + 100] + (-end if step.past else end) for end in ends]
            )
        for operand in step.operands:
            found[operand].append(times)
    return np.concatenate([times for (times,) in found.values()])
