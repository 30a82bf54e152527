"""Formulas compiled to steps, and for one time grid each step cut to the samples that are needed."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic.formula import Formula
from falsum.logic.grid import Grid
from falsum.logic.steps import (
    BeforeWindow,
    Minimum,
    Pass,
    Predicate,
    Shift,
    Step,
    Total,
    WindowMinimum,
    WindowUntil,
    operands_first,
)
from falsum.logic.structure import is_bounded

_MOST_OPERANDS = 8
_MOST_KEPT = 20_000_000  # values that one pass leaves for the other; more are computed twice


class Steps:
    """`roots[i]` computes `formulas[i]`. Common subformulas share their steps."""

    def __init__(self, formulas: Sequence[Formula]) -> None:
        # For each subformula, children first: its steps, by sign and by whether an `always` encloses it.
        self.compiled: dict[Formula, dict[tuple[float, bool], Step]] = defaultdict(dict)
        self.timed: dict[tuple[f.TimedTerm, float], Step] = {}
        self.roots = [self.step(formula) for formula in formulas]

    def step(self, node: Formula, sign: float = 1.0, recurring: bool = False) -> Step:
        """A node is `recurring` where it must hold at each sample of a window, as inside `always`."""
        context = sign, recurring and not is_bounded(node)
        step = self.compiled.get(node, {}).get(context)
        if step is None:
            step = self._compile(node, *context)
            self.compiled[node][context] = step
        return step

    def _compile(self, node: Any, sign: float, recurring: bool) -> Step:
        step = self.step
        past = isinstance(node, f.PAST_WINDOW)
        endless = isinstance(node, f.TIMED) and not past and node.window.high == math.inf
        match node:
            case f.Compare() | f.Proposition() | f.Constant():
                timed = [self._timed(term, side) for term in f.timed_terms(node) for side in (1.0, -1.0)]
                return Predicate(sign, node, *timed)
            case f.Named(operand):
                return step(operand, sign, recurring)
            case f.Not(operand):
                return step(operand, -sign, recurring)
            case f.And(operands) | f.Or(operands):
                own = sign if isinstance(node, f.And) else -sign
                return _minimum(own, [step(operand, sign, recurring) for operand in operands])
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
        return step(self.expand(node), sign, recurring)

    def expand(self, node: Formula) -> Formula:
        return expand(node)

    def _timed(self, term: f.TimedTerm, sign: float) -> Step:
        if (term, sign) not in self.timed:
            inner = self.step(term.inner, sign, recurring=True)
            later = isinstance(term, f.Later)
            self.timed[term, sign] = (
                WindowMinimum(sign, inner, window=term.window, past=False)
                if later
                else Total(sign, inner, term)
            )
        return self.timed[term, sign]


class Plan(Steps):
    """The roots at the first sample of a grid. `everywhere` keeps each step at every sample."""

    def __init__(self, formulas: Sequence[Formula], grid: Grid, everywhere: bool = False) -> None:
        super().__init__(formulas)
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
        if not everywhere and sum(step.last - step.first for step in shared) > _MOST_KEPT:
            self._uncertain, shared = dict.fromkeys(self.steps), set()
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

    def bounds(self, signals: Mapping[str, np.ndarray], fold: np.ndarray | None = None) -> tuple[Pass, Pass]:
        """The passes that bound one trace's robustness from below and above; the same, if all is known."""
        lasso = fold is not None  # it has no end, so only a NaN is unknown
        upper = self.run(Pass(signals, 1, np.inf, lasso, fold))
        if upper.undefined:
            return self.run(Pass(signals, 1, -np.inf, lasso, fold)), upper
        if lasso or not self._uncertain:
            return upper, upper
        return self.run(Pass(signals, 1, -np.inf, values=dict(upper.values)), list(self._uncertain)), upper


def _minimum(sign: float, operands: list[Step]) -> Step:
    """Of many operands it is a tree, so that only a few of their values are in memory at once."""
    if len(operands) > _MOST_OPERANDS:
        half = len(operands) // 2
        operands = [_minimum(sign, operands[:half]), _minimum(sign, operands[half:])]
    return Minimum(sign, *operands)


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
