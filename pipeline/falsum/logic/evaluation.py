"""A formula's verdict and robustness on one trace, and why a trace may leave them open."""

import math
from dataclasses import dataclass

from falsum.logic.formula import Formula, lag
from falsum.logic.grid import Grid
from falsum.logic.kernels import TIE
from falsum.logic.steps import Pass, Predicate, Step, Windowed, operands_first
from falsum.logic.structure import horizon
from falsum.logic.verdict import Verdict


@dataclass(slots=True)
class Evaluation:
    """A formula's value at the first sample. The robustness lies between `lower` and `upper`.

    They differ where the formula reads something unknown. `robustness` is then the bound that settles the
    verdict or, if none does, a finite one, and `reason` says so. It is NaN where NaNs leave no bound at all.
    """

    verdict: Verdict
    robustness: float
    lower: float
    upper: float
    reason: str = ""
    undefined: bool = False  # the bounds differ, and the formula read a NaN


def from_bounds(lower: float, upper: float, reason: str, undefined: bool = False) -> Evaluation:
    """From the values of a step. `reason` and `undefined` are used only if those leave something open."""
    verdict = Verdict.HOLDS if lower > 0 else Verdict.VIOLATED if upper < 0 else Verdict.UNKNOWN
    lower, upper = 0.0 if abs(lower) == TIE else lower, 0.0 if abs(upper) == TIE else upper
    if lower == upper and verdict is not Verdict.UNKNOWN:
        return Evaluation(verdict, upper, lower, upper)
    if verdict is Verdict.HOLDS or (upper == math.inf and lower > -math.inf):
        robustness, reason = lower, f"{reason}; the robustness is at least {lower:g}"
    elif upper < math.inf:
        robustness, reason = upper, f"{reason}; the robustness is at most {upper:g}"
    else:
        robustness = math.nan if undefined else upper
    return Evaluation(verdict, robustness, lower, upper, reason, undefined)


def judge(formula: Formula, root: Step, below: Pass, above: Pass, grid: Grid) -> Evaluation:
    """From the passes that bound the formula's step."""
    lower, upper = below.values[root].item(0), above.values[root].item(0)
    if lower == upper:
        return from_bounds(lower, upper, "")
    steps = [step for step in operands_first([root]) if step.last]
    undefined = [step for step in steps if isinstance(step, Predicate) and step in above.undefined]
    reasons = [why_undefined(step, above) for step in undefined[:1]]
    if not above.clip:
        reasons += [_why_unsampled(steps, grid), _why_unfinished(formula, steps, grid)]
    return from_bounds(lower, upper, ", and ".join(filter(None, reasons)), bool(undefined))


def too_short(formula: Formula, grid: Grid) -> bool:
    needed = horizon(formula, grid.step or 1.0)
    return needed > grid.end - grid.start + grid.slack(needed)


def why_undefined(step: Predicate, current: Pass) -> str:
    first = max(step.first - lag(step.term), 0)
    for name in step.names:
        values = current.signals[name][0, first : step.last]
        if (gaps := values != values).any():  # unlike isnan, this takes labels too
            return f"signal '{name}' is NaN at time {step.grid.time[first + gaps.argmax()]:g}"
    return "the formula's arithmetic is undefined at some samples, as in 0/0 or the root of a negative"


def _why_unsampled(steps: list[Step], grid: Grid) -> str:
    for step in steps:
        if isinstance(step, Windowed) and step.unsampled.size:
            window, time = step.window, grid.time[step.first + step.unsampled[0]]
            side = "before" if step.past else "after"
            return f"no sample lies in the window [{window.low:g},{window.high:g}] {side} time {time:g}"
    return ""


def _why_unfinished(formula: Formula, steps: list[Step], grid: Grid) -> str:
    if too_short(formula, grid):
        needed = horizon(formula, grid.step or 1.0)
        return f"the formula needs {needed:g} time units, but the trace covers {grid.end - grid.start:g}"
    if not grid.prefix and any(isinstance(step, Windowed) and step.waits for step in steps):
        return f"the trace ends at time {grid.end:g}, which is no deadline for what is still awaited"
    if any(step.overruns for step in steps):
        return f"the trace ends at time {grid.end:g}, while a window that opened before is still open"
    return ""
