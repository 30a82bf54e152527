"""What a trace says about a requirement."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic import structure
from falsum.logic.evaluation import Evaluation
from falsum.logic.formula import Formula, signal_names
from falsum.logic.labels import respellings
from falsum.logic.monitor import Monitor, evaluate
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.search import reach
from falsum.search.strategy import Observation, Proposal
from falsum.systems.formulas import requirement_of, samples_read
from falsum.systems.model import SHORT, Model
from falsum.systems.readings import other_readings

_COMPILED_LENGTHS = 256  # a short run up to this length costs less than compiling the formula for it


class Judge:
    """A run that breaks one of the model's constraints on outputs is no counterexample.

    If `formula` joins several requirements, `each` lists them, and each gets an observation of its own.
    """

    def __init__(self, model: Model, formula: Formula | str, each: Iterable[Formula] = ()) -> None:
        self.model, self.formula = model, requirement_of(model, formula)
        self._each = [Judge(model, one) for one in each]
        self._antecedent = structure.antecedent(self.formula)
        self._conditions = reach.conditions(self.formula)
        conditions = [*self._conditions, *([] if self._antecedent is None else [self._antecedent])]
        self._formulas = [self.formula, *structure.parts(self.formula), *conditions]
        self._samples_read = samples_read(model, self.formula)
        self._short_monitors: dict[int, Monitor] = {}  # by length
        self._names = set(signal_names(self.formula)) - {"time"}
        labels = f.Roles([self.formula]).labels
        self._numbers = self._names - labels.keys()
        self._labels = {name: texts for name, texts in labels.items() if name not in model.variables}

    def observe(self, proposal: Proposal, trace: Trace, seconds: float = 0.0) -> Observation:
        trace = self._unrolled(trace)
        observation = Observation(proposal, seconds=seconds, stopped=trace.stopped, assertion=trace.assertion)
        if trace.stopped == SHORT:
            observation = replace(observation, stopped=None, length=self.model.samples_in(trace))
        elif trace.stopped and not self._names <= trace.keys():
            return replace(observation, failure=trace.stopped)
        observation = self._in_every_reading(self._scored(observation, trace), trace)
        if not self._each:
            return observation
        each = tuple(judge.observe(proposal, trace) for judge in self._each)
        return replace(observation, each=each)

    def as_judged(self, trace: Trace) -> Trace:
        """`next` and `prev` mean one step of the model, so they cannot be read between its samples.

        A formula that has them is judged on the samples, unless a conjunct without them fails on all rows.
        """
        trace = self.model.described(self._unrolled(trace))
        if trace.time is self.model.time or trace.loop is not None or not self._counts_samples:
            return trace
        rows = np.isin(trace.time, self.model.time) & (np.diff(trace.time, append=math.inf) > 0)
        if rows.all() or any(evaluate(one, trace).verdict is Verdict.VIOLATED for one in self._stepless):
            return trace
        return trace.rows(rows)

    def with_numbers(self, trace: Trace) -> Trace:
        """Text that the formula reads as numbers, such as "4.5", is numbers for a strategy too."""
        numbers = {}
        for name in self._numbers & trace.keys():
            if trace[name].dtype.kind in "UO":
                with suppress(ValueError):
                    numbers[name] = trace[name].astype(float)
        return trace.replace(signals={**trace, **numbers}) if numbers else trace

    def _unrolled(self, trace: Trace) -> Trace:
        """The run up to the horizon in place of its lasso, if that cannot decide the formula."""
        if trace.loop is None or self._fits_lassos:
            return trace
        rows = np.arange(self.model.time.size)
        rows[trace.loop :] = trace.loop + (rows[trace.loop :] - trace.loop) % (trace.time.size - trace.loop)
        return trace.rows(rows).replace(time=self.model.time, loop=None)

    @cached_property
    def _fits_lassos(self) -> bool:
        """A lasso has no instants between its samples, which ramps and windows would see."""
        between = self.model.between
        sees_between = between == "linear" or (between and structure.windows(self.formula))
        return not sees_between and structure.fits_lassos(self.formula, self.model.step)

    @cached_property
    def _counts_samples(self) -> bool:
        return _counts_samples(self.formula)

    @cached_property
    def _stepless(self) -> list[Formula]:
        split = structure.split(self.formula)
        return [
            one for one in (split.children if isinstance(split, f.And) else ()) if not _counts_samples(one)
        ]

    @cached_property
    def _monitor(self) -> Monitor:
        return Monitor(self._formulas, self.model.time, between=self.model.between)

    def _evaluate(self, trace: Trace) -> list[Evaluation]:
        if trace.loop is not None:
            return [evaluate(formula, trace) for formula in self._formulas]
        trace, size = self.as_judged(trace), trace.time.size
        if trace.stopped is None or size > min(_COMPILED_LENGTHS, self.model.time.size):
            return self._monitor.evaluate(trace)
        if size not in self._short_monitors:
            self._short_monitors[size] = Monitor(
                self._formulas, self.model.time[:size], True, self.model.between
            )
        return self._short_monitors[size].evaluate(trace)

    def _scored(self, observation: Observation, trace: Trace) -> Observation:
        def score(evaluation: Evaluation) -> float:
            # What an open run still owes is no progress: only its upper bound can become a violation.
            is_open = evaluation.verdict is Verdict.UNKNOWN and not math.isnan(evaluation.robustness)
            return evaluation.upper if is_open or trace.stopped else evaluation.robustness

        whole, *parts = self._evaluate(trace)
        for name, texts in self._labels.items():
            _check_case(name, texts, trace[name])
        if math.isnan(score(whole)):
            return replace(observation, failure=f"No robustness: {whole.reason}.")
        condition = None if self._antecedent is None else parts.pop()
        conditions = [parts.pop() for _ in self._conditions][::-1]
        return replace(
            observation,
            robustness=score(whole),
            violated=whole.verdict is Verdict.VIOLATED,
            undecided=whole.verdict is Verdict.UNKNOWN and self._is_owed_a_verdict(observation, whole, trace),
            parts=tuple(map(score, parts)),
            conditions=tuple((one.verdict is Verdict.HOLDS, one.robustness) for one in conditions),
            modes=reach.modes(trace, self.model.variables),
            antecedent=condition.robustness if condition else None,
            antecedent_met=condition.verdict is Verdict.HOLDS if condition else None,
        )

    def _is_owed_a_verdict(self, observation: Observation, whole: Evaluation, trace: Trace) -> bool:
        """A run that was cut short is not, unless it has all that the formula reads, or a NaN matters."""
        if observation.length is None or observation.length >= self._samples_read:
            return True
        return whole.undefined and self._evaluate(trace.replace(stopped=None))[0].undefined

    def _in_every_reading(self, observation: Observation, trace: Trace) -> Observation:
        """Where the readings of a simulator's outputs disagree about a violation, it is undecided."""
        for other, question in other_readings(trace, self._names) if observation.failure is None else ():
            if not (question or observation.violated):
                continue
            whole = self._evaluate(other)[0]
            if (whole.verdict is Verdict.VIOLATED) != observation.violated:
                robustness = float(np.fmax(observation.robustness, whole.upper))
                return replace(
                    observation, robustness=robustness, violated=False, undecided=True, question=question
                )
        return self._with_inputs_held(observation, trace)

    def _with_inputs_held(self, observation: Observation, trace: Trace) -> Observation:
        """A simulator may hold an input between samples, so no violation may rest on its ramping."""
        inputs = self._names & self.model.inputs.keys()
        if not (observation.violated and self.model.between == "linear" and inputs):
            return observation
        trace = self.as_judged(trace)
        held = trace.replace(interpolation=trace.interpolation | dict.fromkeys(inputs, "hold"))
        whole = self._monitor.evaluate(held)[0]
        if whole.verdict is Verdict.VIOLATED:
            return observation
        return replace(observation, robustness=whole.upper, violated=False)


def _counts_samples(formula: Formula) -> bool:
    return any(isinstance(node, f.Next | f.Previous) or f.lag(node) for node in f.all_nodes(formula))


def _check_case(name: str, wanted: set[str], values: np.ndarray) -> None:
    """An output's labels are not declared, but one in another letter case would never match either."""
    for found, text in respellings(map(str, set(values.tolist()) - wanted), wanted):
        raise FalsumError(f"Output '{name}' is '{found}', which the formula spells '{text}'.")
