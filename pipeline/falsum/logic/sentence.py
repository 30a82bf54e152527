"""Causes in words, with numbers and units."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from falsum.logic import formula as f
from falsum.logic.causes import Cause
from falsum.logic.printer import caption
from falsum.logic.trace import Trace
from falsum.plurals import counted

_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_WORDS = {
    "<": "below",
    "<=": "at or below",
    ">": "above",
    ">=": "at or above",
    "==": "at",
    "!=": "other than",
}
_KEEP_UNIT = ("abs", "neg", "+", "-", "min", "max", "prev")
_MOST_CLAUSES, _MOST_INTERVALS = 4, 3


class Narrator:
    def __init__(self, trace: Trace, value_at: Callable[[f.Term, int], Any], in_steps: bool) -> None:
        self.trace, self.value_at = trace, value_at
        self.time_unit = "step" if in_steps else self.trace.units.get("time", "")

    def sentence(self, causes: Sequence[Cause], holds: bool) -> str:
        premises = [cause for cause in causes if cause.premise]
        results = [cause for cause in causes if not cause.premise]
        if not causes:
            return f"it is {str(holds).lower()} whatever the signals do"
        if not results:
            return ("the condition was not met: " if holds else "") + self._clauses(premises, detail=True)
        outcome = self._clauses(results, detail=True, broken=not holds)
        if not premises:
            return outcome
        return (
            f"where the condition applied, {outcome}"
            if holds
            else f"{self._clauses(premises)}, yet {outcome}"
        )

    def _clauses(self, causes: Sequence[Cause], detail: bool = False, broken: bool = False) -> str:
        told = causes[:_MOST_CLAUSES]
        times = [self._when(cause.intervals) for cause in told]
        clauses = []
        for cause, when, following in zip(told, times, [*times[1:], None], strict=True):
            fact, remark = self._clause(cause, detail, broken)
            words = (fact, when if when != following else "", remark and f"({remark})")  # a time is said once
            clauses.append(" ".join(filter(None, words)))
        return _listed(clauses, len(causes) - _MOST_CLAUSES, "other cause")

    def _clause(self, cause: Cause, detail: bool, broken: bool) -> tuple[str, str]:
        """What comes before the time, and a remark to follow it."""
        node, lone = cause.predicate, len(cause.intervals) == 1
        instant = lone and self._is_instant(*cause.intervals[0])
        verb = "stayed" if lone and not instant else "was"
        if not isinstance(node, f.Compare):
            name = caption(node)
            return f"{f'({name})' if ' ' in name else name} {verb} {str(cause.truth).lower()}", ""

        relation = node.operator if cause.truth else _NEGATED[node.operator]
        subject, other = node.left, node.right
        if not f.signal_names(subject):
            relation, subject, other = _MIRRORED[relation], other, subject
        shown, bound = _distinct(*(self.value_at(term, cause.worst) for term in (subject, other)))
        shown = f"{shown} {self._unit(subject)}".strip()
        name, moving = caption(subject), bool(f.signal_names(other))
        if not instant:
            fact = f"{name} {verb} {_WORDS[relation]} {caption(other) if moving else bound}"
            if not detail or relation in ("==", "!="):
                return fact.replace(" was at ", " was ", relation == "=="), ""
            extreme = "closest" if moving else "peak" if "<" in relation else "lowest"
            return fact, f"{extreme} {shown} at {self.instant(cause.worst)}"
        if relation == "==":
            return f"{name} was {shown}", f"as was {caption(other)}" if moving else ""
        bound = f"{caption(other)} = {bound}" if moving else bound
        if relation == "!=":
            return f"{name} was {shown}", f"not {bound}"
        verb = "reached" if broken and ">" in relation and cause.worst else "was"
        return f"{name} {verb} {shown}", f"{'limit' if broken else _WORDS[relation]} {bound}"

    def _is_instant(self, first: int, last: int) -> bool:
        return first == last or (bool(self.trace.between) and self.trace.time[first] == self.trace.time[last])

    def _when(self, intervals: np.ndarray) -> str:
        if self.trace.time.size == 1 and self.trace.time[0] == 0 and self.time_unit not in ("step", "row"):
            return ""  # there is no other time, as for a model with no time axis
        stretches = [self._stretch(first, last) for first, last in intervals[:_MOST_INTERVALS]]
        return _listed(stretches, len(intervals) - _MOST_INTERVALS, "more time")

    def _stretch(self, first: int, last: int) -> str:
        loop, end = self.trace.loop, self.trace.time.size - 1
        if loop is not None and first <= loop and last == end:
            return f"from {self.instant(first)} on, forever" if first else "forever"
        if self._is_instant(first, last):
            text = f"at {self.instant(first)}"
        elif (first, last) == (0, end):
            text = "throughout"
        else:
            text = f"from {self.instant(first)} to {self.instant(last)}"
        return text + (" of the loop" if loop is not None and first >= loop else "")

    def instant(self, sample: int) -> str:
        if self.time_unit == "step":
            return f"step {sample}"
        if self.time_unit == "row":  # of a log without a time column
            return f"data row {sample + 1}"
        time = self.trace.time
        first, last = time.searchsorted(time[sample]), time.searchsorted(time[sample], "right")
        gaps = np.diff(time[max(first - 1, 0) : last + 1])
        decimals = 2 - math.floor(
            math.log10(gaps[gaps > 0].min(initial=1.0))
        )  # to tell it from its neighbours
        shown = _plain(round(float(time[sample]), decimals))
        return f"{shown} {self.time_unit}" if self.time_unit else f"time {shown}"

    def _unit(self, term: f.Term) -> str:
        if isinstance(term, f.Signal):
            return self.trace.units.get(term.name, "")
        if isinstance(term, f.TimedTerm):
            time_unit = self.trace.units.get("time", "")
            if isinstance(term.operand, f.Formula):
                return time_unit
            unit = self._unit(term.operand)
            return unit if isinstance(term, f.Later) else _times(unit, time_unit)
        if isinstance(term, f.Arithmetic) and term.operator in _KEEP_UNIT:
            units = {self._unit(operand) for operand in term.operands if f.signal_names(operand)}
            return units.pop() if len(units) == 1 else ""
        return ""


def _times(unit: str, time_unit: str) -> str:
    """The unit of an integral: over seconds, m/s gives m, and W gives W·s."""
    if not unit or not time_unit:
        return ""
    return unit.removesuffix(f"/{time_unit}") if unit.endswith(f"/{time_unit}") else f"{unit}·{time_unit}"


def _distinct(value: float | str, other: float | str) -> tuple[str, str]:
    """Both as text: `value` short, but with the digits that show on which side of `other` it lies."""
    if isinstance(value, str) or isinstance(other, str):
        return str(value), str(other)
    value, other = float(value), float(other)
    bound = other if float(f"{other:.12g}") == other else float(f"{other:.6g}")  # a typed limit stays whole
    whole = len(f"{abs(value):.0f}")
    for precision in range(min(max(3, whole), 15), 18):
        rounded = float(f"{value:.{precision}g}")
        if (rounded > bound, rounded < bound) == (value > other, value < other):
            return _plain(rounded), _plain(bound)
    return _plain(value), _plain(other)


def _plain(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def _listed(items: list[str], more: int, noun: str) -> str:
    if more > 0:
        items = [*items, counted(more, noun)]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
