"""A formula with a free threshold or time bound, and whether it is monotone in it."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from numbers import Real

import numpy as np

from falsum.errors import FalsumError
from falsum.inputs.stimulus import Stimulus
from falsum.logic import formula as f
from falsum.logic.formula import Formula, Term
from falsum.logic.parser import parse
from falsum.logic.printer import caption
from falsum.logic.structure import horizon
from falsum.logic.terms import term_values
from falsum.logic.trace import Trace
from falsum.search.judge import Judge
from falsum.search.strategy import Proposal
from falsum.systems.formulas import requirement_of
from falsum.systems.model import Model

WIDEST = 1e15  # a threshold's default bounds: beyond any signal, yet far from overflow
PROBES = 33  # values at which a time bound is tried, to see that the formula is monotone in it
_RISING_IF_POSITIVE = {"sqrt", "ln", "log", "log10"}
_RISING = {"+", "min", "max", "exp", "floor", "ceil", "prev"}


class FormulaFamily:
    """The formula for each value of `name`. Values go by `rank`, which rises as the formula gets looser.

    A threshold takes every float within its bounds, and a time bound every multiple of the model's step.
    """

    def __init__(self, model: Model, text: str, name: str, bounds: Sequence[float] | None = None) -> None:
        if not isinstance(text, str):
            raise FalsumError(f"Mining needs one formula, as text with '{name}' in it, not {text!r}.")
        if name in model.variables or name in model.outputs:
            raise FalsumError(f"'{name}' is a signal of the model, so it cannot be the free limit.")
        if bounds is not None and not _is_range(bounds):
            raise FalsumError(f"'bounds' must be a lower and a higher finite number, not {bounds!r}.")
        self.model, self.text, self.name = model, text, name
        ticks = [round(end / model.step) for end in (bounds or (0, model.time[-1]))]
        probes = (
            np.unique(np.r_[np.linspace(ticks[0], ticks[1], PROBES).round(), ticks[0] + 1])
            .astype(int)
            .tolist()
        )
        valid = [tick for tick in probes if self._fits(tick * model.step)]
        if not valid:
            self._parsed(probes[len(probes) // 2] * model.step)  # says why
        formulas = [self._written(tick * model.step) for tick in valid]
        self.timed = len({tuple(map(_window, f.all_nodes(formula))) for formula in formulas}) > 1
        if self.timed:
            ends = [self._last_valid(valid[0], ticks[0]), self._last_valid(valid[-1], ticks[1])]
        else:
            low, high = bounds or (-WIDEST, WIDEST)
            ends = [_ordinal(low), _ordinal(high)]
            formulas = [self._written(value) for value in (low, high)]
        self.sign = self._direction(formulas)
        self.tightest, self.loosest = sorted(self.sign * end for end in ends)
        self.at(self.loosest)  # refuses, before any simulation, what the model cannot be asked

    def value(self, rank: int) -> float:
        return float(f"{self.sign * rank * self.model.step:.13g}") if self.timed else _float(self.sign * rank)

    def rank(self, value: float) -> int:
        """The nearest within the bounds."""
        rank = self.sign * (round(value / self.model.step) if self.timed else _ordinal(value))
        return min(max(rank, self.tightest), self.loosest)

    def at(self, rank: int) -> Formula:
        return self._parsed(self.value(rank))

    def breaks(self, trace: Trace, rank: int) -> bool:
        """As a search would judge it, in this reading of the simulator's outputs alone."""
        return Judge(self.model, self.at(rank)).observe(Proposal(Stimulus()), trace.replace()).violated

    def broken_beyond(self, trace: Trace | None, broken: int | None) -> int | None:
        """The loosest rank that the trace breaks, if that is looser than `broken`."""
        unbroken = self.tightest if broken is None else broken + 1
        if trace is None or unbroken > self.loosest or not self.breaks(trace, unbroken):
            return None
        return _last(lambda rank: self.breaks(trace, rank), unbroken, self.loosest)

    def _written(self, value: float) -> Formula:
        return parse(self.text, {self.name: value}, time_unit=self.model.time_unit)

    def _parsed(self, value: float) -> Formula:
        return requirement_of(self.model, self._written(value))

    def _fits(self, value: float) -> bool:
        try:
            return horizon(self._written(value)) <= self.model.time[-1] + 1e-6 * self.model.step
        except FalsumError:  # such as a reversed window
            return False

    def _last_valid(self, valid: int, end: int) -> int:
        return _last(lambda tick: self._fits(tick * self.model.step), valid, end)

    def _direction(self, formulas: Sequence[Formula]) -> int:
        """1 if raising the value loosens the formula, -1 if it tightens it."""
        # A threshold that is given no value reads as a signal, and so keeps its name for the message.
        named = formulas[-1] if self.timed else parse(self.text, time_unit=self.model.time_unit)
        effects = dict(effect for pair in pairwise(formulas) for effect in _effects(*pair, named, 1))
        refusal = f"The formula is not monotone in '{self.name}', so it has no one limit:"
        if not effects:
            raise FalsumError(f"'{self.name}' does not occur in the formula, so there is no limit to mine.")
        if 0 in effects:
            raise FalsumError(f"{refusal} raising it may loosen or tighten {effects[0]}.")
        if len(effects) > 1:
            raise FalsumError(f"{refusal} raising it loosens {effects[1]} but tightens {effects[-1]}.")
        return next(iter(effects))


def _effects(low: Formula, high: Formula, named: Formula, sign: int) -> Iterator[tuple[int, str]]:
    """For each difference, whether it loosens the whole (1), tightens it (-1) or may do either (0)."""
    if low == high:
        return
    if isinstance(low, f.Compare) and isinstance(high, f.Compare):
        side = {"<": -1, "<=": -1, ">": 1, ">=": 1}.get(low.operator, 0)
        for trend in _trends(low.left, high.left):
            yield sign * side * trend, f"`{caption(named)}`"
        for trend in _trends(low.right, high.right):
            yield -sign * side * trend, f"`{caption(named)}`"
    before, after = _window(low), _window(high)
    if before != after:
        window = f"the window of `{type(low).__name__.lower()}`"
        wider = -1 if isinstance(low, f.Always | f.Historically) else 1
        # `unless` holds if its right side comes in the window, or its left side lasts to the window's end.
        wider *= not isinstance(low, f.Unless)
        if before.low != after.low:
            yield sign * wider * (1 if after.low < before.low else -1), f"where {window} starts"
        if before.high != after.high:
            yield sign * wider * (1 if after.high > before.high else -1), f"where {window} ends"
    for k, trio in enumerate(zip(low.children, high.children, named.children, strict=True)):
        negated = isinstance(low, f.Not) or (isinstance(low, f.Implies) and k == 0)
        either = isinstance(low, f.Iff | f.Xor | f.Rise | f.Fall)
        yield from _effects(*trio, 0 if either else -sign if negated else sign)


def _trends(low: Term, high: Term) -> set[int]:
    """Whether the term rises (1), falls (-1) or may do either (0), for each place where the two differ."""
    if low == high:
        return set()
    if isinstance(low, f.Number) and isinstance(high, f.Number):
        return {1 if high.value > low.value else -1}
    if isinstance(low, f.TimedTerm) and isinstance(high, f.TimedTerm):  # it rises with its inner margin
        effects = _effects(low.inner, high.inner, high.inner, 1)
        return {trend for trend, _ in effects} | _window_trends(low, high)
    assert isinstance(low, f.Arithmetic) and isinstance(high, f.Arithmetic)
    trends = set()
    for k, pair in enumerate(zip(low.operands, high.operands, strict=True)):
        if low.operator in _RISING or low.operator in ("-", "neg"):
            slope = -1 if low.operator == "neg" or (low.operator == "-" and k) else 1
        elif low.operator == "*" or (low.operator == "/" and k == 0):
            slope = _sign(low.operands[1 - k]) * (low.operands[1 - k] == high.operands[1 - k])
        elif low.operator in _RISING_IF_POSITIVE:
            slope = int(_sign(pair[0]) == _sign(pair[1]) == 1)
        else:
            slope = 0
        trends |= {slope * trend for trend in _trends(*pair)}
    return trends


def _window_trends(low: f.TimedTerm, high: f.TimedTerm) -> set[int]:
    """A wider window raises a duration, and the integral of a term that is never negative."""
    slope = 1 if isinstance(low.operand, Formula) else _sign(low.operand) * isinstance(low, f.Integral)
    ends = (high.window.low, low.window.low), (low.window.high, high.window.high)
    return {slope * (1 if second > first else -1) for first, second in ends if first != second}


def _sign(term: Term) -> int:
    """0 if the term may have either."""
    if not f.signal_names(term):
        return int(np.sign(np.nan_to_num(term_values(term, {}))))
    return int(isinstance(term, f.Arithmetic) and term.operator in ("abs", "sqrt", "exp", "hypot"))


def _window(node: Formula | f.TimedTerm) -> f.Window:
    return getattr(node, "window", f.UNBOUNDED)


def _is_range(bounds: object) -> bool:
    return (
        isinstance(bounds, Sequence)
        and len(bounds) == 2
        and all(isinstance(end, Real) and math.isfinite(end) for end in bounds)
        and bounds[0] < bounds[1]
    )


def _last(true: Callable[[int], bool], start: int, end: int) -> int:
    """The last integer from `start` towards `end` of which it is true, given that it is of `start`."""
    way, low, high = (1 if end >= start else -1), 0, abs(end - start)
    while low < high:  # not `bisect`, whose ranges end at 2 ** 63
        middle = (low + high + 1) // 2
        low, high = (middle, high) if true(start + way * middle) else (low, middle - 1)
    return start + way * low


def _ordinal(value: float) -> int:
    """Neighbouring floats get neighbouring integers, so a bisection ends exactly, within 64 steps."""
    return int(math.copysign(1, value)) * struct.unpack("<q", struct.pack("<d", abs(value)))[0]


def _float(ordinal: int) -> float:
    return math.copysign(struct.unpack("<d", struct.pack("<q", abs(ordinal)))[0], ordinal)
