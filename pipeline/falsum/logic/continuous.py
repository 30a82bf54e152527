"""Formulas in continuous time: the same steps as at the samples, with curves for their values."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial, reduce

import numpy as np

from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic.curves import Algebra, Curve
from falsum.logic.formula import Formula
from falsum.logic.grid import Grid
from falsum.logic.margins import margin_curve, total_curve
from falsum.logic.plan import Steps
from falsum.logic.steps import (
    BeforeWindow,
    Minimum,
    Pass,
    Predicate,
    Shift,
    Step,
    Total,
    Windowed,
    WindowUntil,
    operands_first,
)

Curves = dict[Step, Curve]


def check_continuous(formula: Formula) -> None:
    for node in f.all_nodes(formula):
        if isinstance(node, f.Next | f.Previous):
            raise FalsumError(
                f"`{node}` moves by one sample, which has no meaning in continuous time. "
                "Use a window, as in once[1,1](...), or rise and fall; or leave 'between' out."
            )


class ContinuousPlan(Steps):
    """Times count from the first stamp. `everywhere` keeps each step's curve, over the whole trace."""

    def __init__(self, formulas: Sequence[Formula], grid: Grid, everywhere: bool = False) -> None:
        for formula in formulas:
            check_continuous(formula)
        super().__init__(formulas)
        self.grid, self.steps, self.everywhere = grid, operands_first(self.roots), everywhere
        windows = [step.window for step in self.steps if isinstance(step, Windowed)]
        bounds = [end for window in windows for end in (window.low, window.high) if 0 < end < math.inf]
        self.algebra = Algebra(
            grid.slack(min(bounds, default=grid.step)) + grid.drift(max(bounds, default=0))
        )
        self.time = _snapped(grid.time - grid.start, self.algebra.slack)
        self.end = float(self.time[-1])
        self._needed = dict.fromkeys(self.steps, self.end if everywhere else 0.0)  # up to which time
        self._last_user = {operand: step for step in self.steps for operand in step.operands}
        for step in reversed(self.steps):
            self._prepare(step)

    def expand(self, node: Formula) -> Formula:
        """Here `prev` and `next` are the limits from either side. `x > 3` turns true just after x is 3."""
        if not isinstance(node, f.Rise | f.Fall):
            return super().expand(node)
        new, old = (node.operand, f.Not(node.operand))[:: 1 if isinstance(node, f.Rise) else -1]
        return f.Or((super().expand(node), f.And((old, f.Next(new)))))

    def _prepare(self, step: Step) -> None:
        needed = self._needed[step]
        step.need(
            0, min(int(self.time.searchsorted(needed + self.algebra.slack, "right")) + 1, self.grid.size)
        )
        if isinstance(step, Predicate):
            step.prepare(self.grid)
        elif isinstance(step, Total):
            step.grid = self.grid
        elif isinstance(step, Shift):
            needed = self.time[step.last - 1]
        if isinstance(step, Windowed) and not step.past:
            low, high = step.window.low, step.window.high
            reach = high if high < math.inf or self.grid.prefix else low
            step.overruns = step.waits or needed + reach > self.end + self.algebra.slack
            needed += low if isinstance(step, BeforeWindow) else high
        for operand in step.operands:
            self._needed[operand] = max(self._needed[operand], min(needed, self.end))

    def run(self, current: Pass, linear: Collection[str]) -> Curves:
        """It also gives the pass the roots' first values. `linear` names the signals that ramp."""
        curves: Curves = {}
        for step in self.steps:
            curve = self._curve(step, current, linear, [curves[operand] for operand in step.operands])
            curves[step] = self.algebra.cut(curve, 0.0, self._needed[step])
            if step in self.roots:
                current.values[step] = curves[step].values[:1, 1:2]
            for operand in () if self.everywhere else step.operands:
                if self._last_user[operand] is step:
                    curves.pop(operand, None)
        return curves

    def bounds(
        self, signals: Mapping[str, np.ndarray], linear: Collection[str]
    ) -> tuple[Pass, Pass, Curves, Curves]:
        """The passes from below and from above, and their curves; the same, if all is known."""
        below, above = Pass(signals, 1, -math.inf), Pass(signals, 1, math.inf)
        upper = self.run(above, linear)
        if not above.undefined and not any(step.overruns for step in self.steps):
            return above, above, upper, upper
        return below, above, self.run(below, linear), upper

    def _curve(self, step: Step, current: Pass, linear: Collection[str], operands: list[Curve]) -> Curve:
        algebra, last = self.algebra, self._needed[step]
        if isinstance(step, Predicate):
            timed = [algebra.cut(curve, 0.0, last) for curve in operands]
            return margin_curve(step, current, self.time[: step.last], linear, timed, algebra)
        if isinstance(step, Total):
            return total_curve(step, current, operands[0], last, self.end, algebra)
        if isinstance(step, Minimum):
            return reduce(
                partial(algebra.minimum, sign=step.sign), [algebra.cut(one, 0.0, last) for one in operands]
            )
        if isinstance(step, Shift):
            return _limit(operands[0], step.by, -step.sign * math.inf)
        assert isinstance(step, Windowed)
        if step.past:  # it is the future operator on the mirrored trace, which has nothing after its end
            mirrored = [algebra.cut(curve, 0.0, last).mirrored() for curve in operands]
            return self._ahead(step, mirrored, 0.0, None).mirrored()
        stop = min(curve.time[-1] for curve in operands)
        operands = [algebra.cut(curve, 0.0, stop) for curve in operands]
        return self._ahead(step, operands, last, None if current.clip else current.unknown)

    def _ahead(self, step: Windowed, operands: list[Curve], last: float, unknown: float | None) -> Curve:
        """`unknown` is what follows the operands, or None if windows just end with them."""
        algebra, sign, (low, high) = self.algebra, step.sign, (step.window.low, step.window.high)
        empty = (-sign if isinstance(step, WindowUntil) else sign) * math.inf  # the value of an empty window
        if isinstance(step, BeforeWindow):
            return algebra.window_minimum(operands[0].followed_by(empty), low, sign, last, closed=False)
        beyond = empty if unknown is None else unknown
        ending = empty if high == math.inf and not self.grid.prefix else beyond
        stop = min(last + low, operands[0].time[-1])

        def over(afterwards: float) -> Curve:
            if isinstance(step, WindowUntil):
                return self._until(operands[0], operands[1], sign, high - low, stop, afterwards)
            return algebra.window_minimum(operands[0].followed_by(afterwards), high - low, sign, stop)

        curve = over(ending)
        if step.waits and beyond > 0:  # where it is not met, it may yet be
            unmet = Curve(curve.time, np.where(curve.values < 0, math.inf, -math.inf))
            curve = algebra.minimum(curve, algebra.minimum(over(math.inf), unmet, 1.0), -1.0)
        return curve.followed_by(beyond).earlier(low) if low else curve

    def _until(
        self, hold: Curve, goal: Curve, sign: float, width: float, last: float, afterwards: float
    ) -> Curve:
        """Within a window, it is the unbounded one, and the goal comes in time."""
        curve = self.algebra.cut(self.algebra.until(hold, goal, sign, afterwards), hold.time[0], last)
        if width == math.inf:
            return curve
        in_time = self.algebra.window_minimum(goal.followed_by(afterwards), width, -sign, last)
        return self.algebra.minimum(curve, in_time, sign)


def _snapped(time: np.ndarray, slack: float) -> np.ndarray:
    """Stamps that differ only by rounding become one repeated stamp."""
    apart = np.diff(time, prepend=-math.inf) > slack
    return time if apart.all() else np.maximum.accumulate(np.where(apart, time, 0.0))


def _limit(curve: Curve, side: int, before_start: float) -> Curve:
    """Just before (-1) or after (1) each time. At a repeated knot, that is the neighbouring row."""
    values, repeats = curve.values.copy(), curve.repeats()
    values[0, 0], values[-1, 2] = before_start, values[-1, 1]
    values[repeats + 1, 0], values[repeats, 2] = curve.values[repeats, 1], curve.values[repeats + 1, 1]
    values[:, 1] = values[:, 1 + side]
    return Curve(curve.time, values).mended()
