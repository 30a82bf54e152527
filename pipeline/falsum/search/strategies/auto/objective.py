"""The formula as a search needs it: free of units, with slopes where it is flat, and cut into goals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from falsum.inputs.space import Space
from falsum.logic import formula as f
from falsum.logic.formula import Formula
from falsum.logic.monitor import Monitor, timelines
from falsum.logic.plan import expand
from falsum.logic.structure import horizon, is_bounded, split
from falsum.logic.terms import term_values
from falsum.logic.trace import Trace

PERIODS = 6  # an outermost `always` is also scored over this many periods, each a goal of its own
MOMENTS = 24  # and, on the full trace, over this many, to tell when it came closest
FAR = 1e6  # in spreads: stands for an infinite margin
UNMET = 4.0  # a strict part lies below this where its condition is met, and elsewhere above
_TIE_BREAK = 0.03  # the most that the other periods add to the worst one's value, as a share of it
_WINDOW_SLACK = 0.25  # in steps: a window that starts this little after a sample still takes it in


@dataclass(frozen=True)
class Leaf:
    """A predicate in its place in the formula."""

    predicate: f.Compare | f.Proposition
    sign: int  # 1 if its truth helps the requirement, -1 if it harms it
    worst: bool  # whether the nearest temporal operator takes its least safe sample, or its safest
    guard: bool  # whether it stands in the condition of an implication under a temporal operator

    @property
    def logical(self) -> bool:
        return not isinstance(self.predicate, f.Compare) or self.predicate.operator in ("==", "!=")

    @cached_property
    def curved(self) -> bool:
        """Whether the margin is a nonlinear function of signals."""
        return self.from_signals and not _affine(_difference(self.predicate))

    @cached_property
    def from_signals(self) -> bool:
        """Whether the margin is a number that follows from the signals at one time."""
        return not self.logical and not f.timed_terms(self.predicate)

    def margin(self, signals: Mapping[Any, np.ndarray]) -> np.ndarray:
        """Positive where it helps the requirement. Equalities and Booleans give 1, -1 or NaN."""
        signals = {
            **signals,
            **{term: _timed_values(term, signals) for term in f.timed_terms(self.predicate)},
        }
        match self.predicate:
            case f.Proposition(name):
                sides = [signals[name]]
                true = signals[name].astype(bool)
            case f.Compare("==" | "!=" as operator, left, right):
                sides = [term_values(left, signals), term_values(right, signals)]
                true = (sides[0] == sides[1]) == (operator == "==")
            case _:
                return self.sign * term_values(_difference(self.predicate), signals)
        unknown = reduce(np.logical_or, [side != side for side in sides])  # unlike isnan, this takes labels
        return np.where(unknown, np.nan, np.where(true, self.sign, -self.sign))


class Objective:
    """The formula over the margins of its `leaves`, which are signals named by their index.

    Values come as arrays [part, period, ...]. `goals` are the conjuncts: breaking one is enough.

    The robustness of an implication is the larger of two margins, so a run that never meets the condition
    may look closer than one that does. A goal with a condition therefore has a strict twin, in which meeting
    it comes first. `strict` maps each part with a condition to its twin's index.
    """

    def __init__(self, formula: Formula, space: Space) -> None:
        """`formula` is split into parts already."""
        self.formula = formula
        self.leaves: list[Leaf] = []
        self.parts: list[Formula] = []
        self._duration = space.span * space.step
        self._monitors: dict[tuple[float, int, int], Monitor] = {}
        whole = self._boolean(formula, 1)
        self.about_events = any(leaf.guard or leaf.logical for leaf in self.leaves)
        self.strict: dict[int, int] = {}
        plain = whole.operands if isinstance(whole, f.And) else (whole,)
        self.goals = tuple(dict.fromkeys([*plain, *map(self._strict_goal, plain)]))

    def _strict_goal(self, node: Formula) -> Formula:
        if not isinstance(node, f.Proposition):
            return node.with_children([self._strict_goal(child) for child in node.children])
        k = int(node.name)
        leaves = [self.leaves[int(name)] for name in f.signal_names(self.parts[k])]
        # A condition that is only true or false is strict as it stands.
        if k not in self.strict and any(leaf.guard and not leaf.logical for leaf in leaves):
            self.strict[k] = len(self.parts)
            self.parts.append(_over_strict_margins(self.parts[k]))
        return f.Proposition(str(self.strict.get(k, k)))

    def conditional(self, part: int) -> bool:
        """Whether the part lies above UNMET wherever its condition is not met, and only there."""
        guards = [
            leaf
            for k, leaf in enumerate(self.leaves)
            if leaf.guard and str(k) in f.signal_names(self.parts[part])
        ]
        return part in self.strict.values() or (bool(guards) and part not in self.strict)

    def signals(self, margins: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """What the monitors read, from each leaf's margin."""
        signals = {str(k): margin for k, margin in enumerate(margins)}
        for k, (leaf, margin) in enumerate(zip(self.leaves, margins, strict=True)) if self.strict else ():
            if leaf.guard:
                signals[f"strict {k}"] = margin + UNMET * (margin > 0)
            else:
                signals[f"strict {k}"] = margin / (1 + np.where(margin < FAR, margin, 0).clip(0) / UNMET)
        return signals

    def _boolean(self, node: Formula, sign: int) -> Formula:
        """`node`, or its negation, as And and Or over parts."""
        match node:
            case f.Not(operand):
                return self._boolean(operand, -sign)
            case f.And(operands) | f.Or(operands):
                junction = f.And if isinstance(node, f.And) == (sign > 0) else f.Or
                below = [self._boolean(operand, sign) for operand in operands]
                return junction(tuple(x for b in below for x in (b.children if type(b) is junction else [b])))
        part = self._over_margins(node, sign, True, False, False)
        if sign < 0:
            part = (
                f.Always(f.Not(part.operand), part.window) if isinstance(part, f.Eventually) else f.Not(part)
            )
        if part not in self.parts:
            self.parts.append(part)
        return f.Proposition(str(self.parts.index(part)))

    def _over_margins(self, node: Formula, sign: int, worst: bool, timed: bool, guard: bool) -> Formula:
        match node:
            case f.Compare() | f.Proposition() if not f.signal_names(node):
                return node
            case f.Compare() if (unfolded := _unfolded(node)) is not node:
                return self._over_margins(unfolded, sign, worst, timed, guard)
            case f.Compare() | f.Proposition():
                leaf = Leaf(node, sign, worst, guard)
                if leaf not in self.leaves:
                    self.leaves.append(leaf)
                margin = f.Compare(">=", f.Signal(str(self.leaves.index(leaf))), f.Number(0.0))
                return margin if sign > 0 else f.Not(margin)
            case f.Named(operand):
                return self._over_margins(operand, sign, worst, timed, guard)
            case f.Not(operand):
                return f.Not(self._over_margins(operand, -sign, worst, timed, guard))
            case f.Implies(left, right):
                condition = self._over_margins(left, -sign, worst, timed, guard or timed)
                return f.Or((f.Not(condition), self._over_margins(right, sign, worst, timed, guard)))
            case f.Iff() | f.Xor() | f.Rise() | f.Fall() | f.Unless():
                return self._over_margins(expand(node), sign, worst, timed, guard)
            case f.Until(left, right) | f.Since(left, right):
                hold = self._over_margins(left, sign, sign > 0, True, guard)
                return node.with_children([hold, self._over_margins(right, sign, sign < 0, True, guard)])
            case f.TimedUnary():
                worst, timed = isinstance(node, f.Always | f.Historically) == (sign > 0), True
        return node.with_children([self._over_margins(c, sign, worst, timed, guard) for c in node.children])

    def monitor(self, step: float, samples: int, periods: int = PERIODS) -> Monitor:
        """For margins sampled every `step`: one formula per part and period."""
        if (step, samples, periods) not in self._monitors:
            formulas = [
                _in_samples(self._during(part, k, periods), step)
                for part in self.parts
                for k in range(periods)
            ]
            self._monitors[step, samples, periods] = Monitor(formulas, np.arange(samples, dtype=float))
        return self._monitors[step, samples, periods]

    def monitor_at(self, time: np.ndarray) -> Monitor:
        """For margins at any stamps: one formula per part and moment."""
        return Monitor([self._during(part, k, MOMENTS) for part in self.parts for k in range(MOMENTS)], time)

    def _during(self, part: Formula, period: int, periods: int) -> Formula:
        if not isinstance(part, f.Always):
            return part
        edges = self._edges(part.window, periods)
        return replace(part, window=f.Window(float(edges[period]), float(edges[period + 1])))

    def _edges(self, window: f.Window, periods: int) -> np.ndarray:
        high = min(window.high, self._duration)
        return np.linspace(min(window.low, high), high, periods + 1)

    def moment_edges(self, part: int) -> np.ndarray:
        """The times between a part's moments. Only an `always` has any to tell apart."""
        formula = self.parts[part]
        return self._edges(formula.window if isinstance(formula, f.Always) else f.Window(0, 0), MOMENTS)

    def decisive(self, moments: np.ndarray, goal: int, period: int) -> tuple[float, float]:
        """The stretch of time that settles a score, from one run's values by [part, moment]."""
        least = moments[:, _moments_of(period)].min(1)
        score = fold(self.goals[goal], least)
        part = min(map(int, f.signal_names(self.goals[goal])), key=lambda k: abs(least[k] - score))
        formula = self._during(self.parts[part], closest_moment(moments[part], period), MOMENTS)
        start = formula.window.low if isinstance(formula, f.Always) else 0.0
        return start, min(horizon(formula), self._duration) if is_bounded(formula) else self._duration

    def scores(self, values: np.ndarray) -> np.ndarray:
        """By [goal, period, ...], with one more period in front: the whole run."""
        values = np.concatenate([whole_run(values), values], axis=1)
        return np.stack([fold(goal, values) for goal in self.goals])


def objective_of(formula: Formula, space: Space) -> Objective:
    """Without the conjuncts that no finite run can violate, such as `always(a implies eventually b)`."""
    whole = split(formula)
    conjuncts = whole.operands if isinstance(whole, f.And) else ()
    kept = tuple(one for one in conjuncts if is_bounded(one) or _can_be_violated(one, space))
    return Objective(f.And(kept) if 0 < len(kept) < len(conjuncts) else whole, space)


def _can_be_violated(formula: Formula, space: Space) -> bool:
    """Scores rise with every margin, so the run on which all margins are always negative tells."""
    objective, samples = Objective(formula, space), space.span + 1
    worst = objective.signals([np.full((1, samples), -1.0)] * len(objective.leaves))
    values = objective.monitor(space.step, samples, periods=1).robustness(worst, clip=False)
    return any(fold(goal, values) < 0 for goal in objective.goals)


def _over_strict_margins(node: Formula) -> Formula:
    if isinstance(node, f.Compare) and isinstance(node.left, f.Signal):
        return replace(node, left=f.Signal(f"strict {node.left.name}"))
    return node.with_children([_over_strict_margins(child) for child in node.children])


def closest_moment(values: np.ndarray, period: int) -> int:
    """Of one part's values by moment, the least within a period, or within the whole run for period 0."""
    among = _moments_of(period)
    return int(among[values[among].argmin()])


def _moments_of(period: int) -> np.ndarray:
    return np.arange(MOMENTS).reshape(PERIODS, -1)[period - 1] if period else np.arange(MOMENTS)


def by_period(moments: np.ndarray) -> np.ndarray:
    """From values by [part, moment] to values by [part, period]."""
    return moments.reshape(len(moments), PERIODS, -1).min(2)


def whole_run(values: np.ndarray) -> np.ndarray:
    """From values by [part, period, ...] to those of the worst period alone.

    The other periods break ties, so that a minimum stuck at an initial state hides no progress.
    """
    least = values.min(1, keepdims=True)
    return least + (_TIE_BREAK * np.abs(least) + 1e-9) * np.tanh(values - least).mean(1, keepdims=True)


def fold(node: Formula, values: np.ndarray) -> np.ndarray:
    """A goal's value, from values by [part, ...]."""
    if isinstance(node, f.Proposition):
        return values[int(node.name)]
    return reduce(
        np.minimum if isinstance(node, f.And) else np.maximum, [fold(c, values) for c in node.children]
    )


def _in_samples(node: Formula, step: float) -> Formula:
    """Windows rounded to whole steps. One that ends within the first step still reaches the next sample."""
    node = node.with_children([_in_samples(child, step) for child in node.children])
    if isinstance(node, f.TimedUnary | f.TimedBinary):
        low, high = node.window.low / step, node.window.high / step
        high = high if high in (0, math.inf) else max(1, round(high))
        return replace(node, window=f.Window(min(math.ceil(low - _WINDOW_SLACK), high), high))
    return node


def _timed_values(term: f.TimedTerm, signals: Mapping[str, np.ndarray]) -> np.ndarray:
    """NaN where the trace ends too soon. Below 0, a duration says how far its condition is from true."""
    trace, positive = Trace(signals["time"], signals), f.Compare(">", term, f.Number(0.0))
    values = timelines(positive, trace)[positive].robustness
    if not isinstance(term, f.Duration):
        return values
    met = f.Eventually(term.inner, term.window)
    return values + np.clip(timelines(met, trace)[met].upper, -FAR, 0)


def _difference(node: Formula) -> f.Term:
    assert isinstance(node, f.Compare)
    larger, smaller = (node.left, node.right) if node.operator[0] == ">" else (node.right, node.left)
    return f.Arithmetic("-", (larger, smaller))


def _unfolded(node: f.Compare) -> Formula:
    """|x| < c as x < c and -x < c, and likewise for min and max: linear margins are easier to learn."""
    if node.operator in ("==", "!="):
        return node
    for side, term, smaller in (("left", node.left, "<"), ("right", node.right, ">")):
        if isinstance(term, f.Arithmetic) and term.operator in ("abs", "min", "max"):
            cases = term.operands + ((f.Arithmetic("neg", term.operands),) if term.operator == "abs" else ())
            junction = f.And if (term.operator != "min") == (node.operator[0] == smaller) else f.Or
            return junction(tuple(replace(node, **{side: case}) for case in cases))  # type: ignore[arg-type]
    return node


def _affine(term: f.Term) -> bool:
    if not isinstance(term, f.Arithmetic) or not f.signal_names(term):
        return True
    varying = [operand for operand in term.operands if f.signal_names(operand)]
    scaled = len(varying) == 1 and (
        term.operator == "*" or (term.operator == "/" and varying[0] is term.operands[0])
    )
    return (scaled or term.operator in ("+", "-", "neg")) and all(map(_affine, varying))
