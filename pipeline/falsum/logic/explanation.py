"""Why a formula has its verdict on a trace."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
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
from falsum.logic.monitor import Monitor, as_judged, evaluate
from falsum.logic.parser import parse
from falsum.logic.plan import Plan
from falsum.logic.sentence import Narrator
from falsum.logic.structure import split
from falsum.logic.terms import term_values
from falsum.logic.timeline import Timeline, Timelines
from falsum.logic.trace import Trace, as_trace
from falsum.logic.verdict import Verdict

_MOST_VALUES = 20_000_000  # in all the timelines together, at about 20 bytes each


class Explanation(Displayable):
    """Why a formula has its verdict. A notebook shows it as a page, and `plot()` gives a matplotlib figure.

    `evaluation` has the verdict and the robustness. Any trace on which the predicates agree with `causes` has
    the same verdict. Samples are the rows of `trace`, which is the given one as it was judged.
    """

    def __init__(self, formula: Formula, trace: Trace, prefix: bool = False) -> None:
        self.formula, self._prefix = formula, prefix
        self.trace = _affordable(formula, trace)
        self._conjuncts = _taken_apart(formula, self.trace)
        if self._conjuncts:  # then the timelines of the whole are made only if they are asked for
            monitor = Monitor([formula, *self._conjuncts], trace.time, prefix)
            self.evaluation, *self._results = monitor.evaluate(trace)
        else:
            self.trace, self.evaluation = self._timelines.trace, self._timelines.evaluation
            if self.evaluation.reason:  # the reason should name only what the first sample depends on
                self.evaluation = evaluate(formula, trace, prefix)
        self._narrator = Narrator(self.trace, self.values, in_steps=prefix or trace.loop is not None)
        self._latest: dict[tuple[Formula, int], Needed] = {}
        self.timelines: Mapping[Formula, Timeline] = (
            _Deferred(self) if self._conjuncts else self._timelines.of_subformulas()
        )

    @cached_property
    def _timelines(self) -> Timelines:
        return Timelines(self.formula, self.trace, self._prefix)

    def values(self, term: f.Term, samples: Any = ...) -> Any:
        """A term of the formula at every sample or at some, or one number if it is constant."""
        if not self._conjuncts:
            return term_values(term, self._timelines.signals, samples)
        timed = [f.Compare("<", one, f.Number(0.0)) for one in f.timed_terms(term)]
        signals = Timelines(f.And((f.Constant(True), *timed)), self.trace, self._prefix).signals
        return term_values(term, signals, samples)

    @cached_property
    def causes(self) -> tuple[Cause, ...]:
        """The predicates and times that settle the verdict; none if it is unknown."""
        if self.evaluation.verdict is Verdict.UNKNOWN:
            return ()
        if not self._conjuncts:
            return self.causes_of(self.formula, 0)
        deciding = self._conjuncts
        if self.evaluation.verdict is Verdict.VIOLATED:
            ranks = [(one.verdict is not Verdict.VIOLATED, one.upper) for one in self._results]
            deciding = (deciding[ranks.index(min(ranks))],)
        found: dict[tuple, Cause] = {}  # conjuncts may share a cause
        for conjunct in deciding:
            lines = Timelines(conjunct, self.trace, self._prefix)
            for cause in causes(lines, needed_samples(lines, conjunct, 0)):
                found[cause.predicate, cause.premise, cause.intervals.tobytes()] = cause
        return tuple(sorted(found.values(), key=lambda cause: cause.intervals[0, 0]))

    @cached_property
    def sentence(self) -> str:
        """The causes in words, or the reason why the verdict is unknown."""
        result = self.evaluation
        if result.verdict is not Verdict.UNKNOWN:
            return self._narrator.sentence(self.causes, result.verdict is Verdict.HOLDS)
        if isinstance(self.formula, Always) and not self._conjuncts and not math.isnan(result.robustness):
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


class _Deferred(Mapping[Formula, Timeline]):
    """Timelines that are computed when the first is read. Listing their subformulas costs nothing."""

    def __init__(self, explanation: Explanation) -> None:
        self._explanation, self._nodes = explanation, dict.fromkeys(f.subformulas(explanation.formula))

    def __getitem__(self, node: Formula) -> Timeline:
        if node not in self._nodes:
            raise KeyError(node)
        return self._explanation._timelines.lines[node]

    def __iter__(self) -> Iterator[Formula]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)


def explain(
    formula: str | Formula, trace: Trace, prefix: bool = False, between: str | None = None
) -> Explanation:
    """The verdict of `formula` on `trace`, with its causes. `prefix` and `between` are as for `evaluate`."""
    formula = parse(formula, time_unit=as_trace(trace).units.get("time"))
    return Explanation(formula, as_judged(formula, trace, prefix, between), prefix)


def _taken_apart(formula: Formula, trace: Trace) -> tuple[Formula, ...]:
    """The conjuncts, if the timelines of all together would be too large and each has the same rows."""
    if trace.between or trace.loop is not None or _nodes(formula) * trace.time.size <= _MOST_VALUES:
        return ()
    whole = split(formula)
    return whole.operands if isinstance(whole, f.And) else ()


def _nodes(formula: Formula) -> int:
    return sum(1 for _ in f.all_nodes(formula))


def _affordable(formula: Formula, trace: Trace) -> Trace:
    """Where whole timelines would be too large, only as much of the trace as the formula reads."""
    nodes = _nodes(formula)
    if nodes * trace.time.size <= _MOST_VALUES or trace.loop is not None:
        return trace
    grid = Grid(trace.time, trace.stopped is not None)
    plan = ContinuousPlan([formula], grid) if trace.between else Plan([formula], grid)
    last = max(step.last for step in plan.steps)
    return trace.rows(slice(max(last + 1, _MOST_VALUES // nodes)))
