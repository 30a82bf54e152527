"""Why a formula has its verdict on a trace."""

import math
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from falsum.displayable import Displayable
from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic.causes import Cause, Needed, causes, intervals, needed_samples, on_trace
from falsum.logic.continuous import ContinuousPlan
from falsum.logic.formula import Always, Formula
from falsum.logic.grid import Grid
from falsum.logic.monitor import as_judged, evaluate
from falsum.logic.parser import parse
from falsum.logic.plan import Plan
from falsum.logic.sentence import Narrator
from falsum.logic.terms import term_values
from falsum.logic.timeline import Timelines
from falsum.logic.trace import Trace, as_trace
from falsum.logic.verdict import Verdict

_MOST_VALUES = 20_000_000  # in all the timelines together, at about 20 bytes each


class Explanation(Displayable):
    """Why a formula has its verdict. A notebook shows it as a page, and `plot()` gives a matplotlib figure.

    `evaluation` has the verdict and the robustness. Any trace on which the predicates agree with `causes` has
    the same verdict. Samples are the rows of `trace`, which is the given one as it was judged.
    """

    def __init__(self, formula: Formula, trace: Trace, prefix: bool = False) -> None:
        self.formula = formula
        self._timelines = Timelines(formula, _affordable(formula, trace), prefix)
        self.trace, self.evaluation = self._timelines.trace, self._timelines.evaluation
        if self.evaluation.reason:  # the reason should name only what the first sample depends on
            self.evaluation = evaluate(formula, trace, prefix)
        self._narrator = Narrator(self._timelines, in_steps=prefix or trace.loop is not None)
        self._latest: dict[tuple[Formula, int], Needed] = {}
        self.timelines = self._timelines.of_subformulas()

    def values(self, term: f.Term) -> Any:
        """A term of the formula at every sample, or one number if it is constant."""
        return term_values(term, self._timelines.signals)

    @cached_property
    def causes(self) -> tuple[Cause, ...]:
        """The predicates and times that settle the verdict; none if it is unknown."""
        return () if self.evaluation.verdict is Verdict.UNKNOWN else self.causes_of(self.formula, 0)

    @cached_property
    def sentence(self) -> str:
        """The causes in words, or the reason why the verdict is unknown."""
        result = self.evaluation
        if result.verdict is not Verdict.UNKNOWN:
            return self._narrator.sentence(self.causes, result.verdict is Verdict.HOLDS)
        if isinstance(self.formula, Always) and not math.isnan(result.robustness):
            first_open = int((self.timelines[self.formula.operand].truth == 0).argmax())
            if first_open:
                return f"nothing failed before {self._narrator.instant(first_open)}; {result.reason}"
        return result.reason

    def causes_of(self, subformula: Formula, sample: int) -> tuple[Cause, ...]:
        """What gives a subformula its value at a sample; nothing, where the trace does not determine it."""
        return causes(self._timelines, self._needed(subformula, sample))

    def sentence_of(self, subformula: Formula, sample: int) -> str:
        """`causes_of` in words."""
        found = self.causes_of(subformula, sample)
        truth = self.timelines[subformula].truth[sample]
        return self._narrator.sentence(found, truth > 0) if truth else "the trace does not determine it"

    def marks(self, subformula: Formula | None = None, sample: int = 0) -> dict[Formula, np.ndarray]:
        """The intervals that matter, of every subformula from the chosen one down to the predicates."""
        start = self.formula if subformula is None else subformula
        masks: dict[Formula, np.ndarray] = defaultdict(lambda: np.zeros(self.trace.time.size, bool))
        for (node, _), samples in self._needed(start, sample).items():
            if node in self.timelines:
                masks[node][on_trace(self._timelines, samples)] = True
        return {node: intervals(np.flatnonzero(mask)) for node, mask in masks.items()}

    def _needed(self, subformula: Formula, sample: int) -> Needed:
        if subformula not in self.timelines:
            raise FalsumError(f"'{subformula}' is no subformula of '{self.formula}'.")
        if not 0 <= sample < self.trace.time.size:
            raise FalsumError(f"There is no sample {sample}; the trace has {self.trace.time.size}.")
        if (subformula, sample) not in self._latest:  # marks and sentence are usually asked for together
            self._latest = {(subformula, sample): needed_samples(self._timelines, subformula, sample)}
        return self._latest[subformula, sample]

    def __repr__(self) -> str:
        return f"{self.evaluation.verdict}: {self.sentence}"


def explain(
    formula: str | Formula, trace: Trace, prefix: bool = False, between: str | None = None
) -> Explanation:
    """The verdict of `formula` on `trace`, with its causes. `prefix` and `between` are as for `evaluate`."""
    formula = parse(formula, time_unit=as_trace(trace).units.get("time"))
    return Explanation(formula, as_judged(formula, trace, prefix, between), prefix)


def _affordable(formula: Formula, trace: Trace) -> Trace:
    """Where whole timelines would be too large, only as much of the trace as the formula reads."""
    nodes = sum(1 for _ in f.all_nodes(formula))
    if nodes * trace.time.size <= _MOST_VALUES or trace.loop is not None:
        return trace
    grid = Grid(trace.time, trace.stopped is not None)
    plan = ContinuousPlan([formula], grid) if trace.between else Plan([formula], grid)
    last = max(step.last for step in plan.steps)
    return trace.rows(slice(max(last + 1, _MOST_VALUES // nodes)))
