"""What a search remembers of its simulations: a few numbers each, and the runs worth showing."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from hashlib import blake2b

import numpy as np

from falsum.logic.trace import Trace
from falsum.plurals import counted
from falsum.search.coverage import Tally
from falsum.search.judge import Judge
from falsum.search.kept import Kept
from falsum.search.result import Result, Simulation
from falsum.search.strategy import Observation, Problem
from falsum.systems.model import Model

TRACE_BYTES = 64 << 20  # the traces of later counterexamples are simulated again when asked for
MOST_ASSERTIONS = 20  # distinct ones

Recall = Callable[[int], Trace | None]


def assertion_key(text: str) -> str:
    """What tells one assertion from another: its text, without the values and times that it quotes."""
    return re.sub(r"(?<![A-Za-z_\d])[-+]?\d[\d.]*(e[-+]?\d+)?", "#", text)


class History:
    """Of several requirements, this is the history of their conjunction, and `each` has one for each."""

    def __init__(self, model: Model, problem: Problem, each: Mapping[str, Problem] | None = None) -> None:
        self.model, self.problem = model, problem
        self.each = {name: History(model, one) for name, one in (each or {}).items()}
        self.progress = array("d")
        self.counterexamples: list[Simulation] = []
        self.failures: list[Simulation] = []
        self.closest: Simulation | None = None
        self.question: str | None = None
        self.refuted: str | None = None
        self.counts: Counter[str] = Counter()  # of the simulations for which a field of Observation is set
        self._assertions: dict[str, Simulation] = {}
        self._scores: dict[str, array[float]] = {}
        self._distinct: set[bytes] = set()
        self._kept, self._tally = Kept(), Tally(model, problem.formula)
        self._counterexample_bytes = 0
        self._first: Simulation | None = None  # the trace that others are compared with
        self._compared = self._effect = False

    @property
    def by_requirement(self) -> list["History"]:
        return list(self.each.values()) or [self]

    @property
    def simulations(self) -> int:
        """Those that count against the budget."""
        return len(self.progress) - self.counts["reused"]

    def add(self, observation: Observation, trace: Trace | None) -> None:
        for history, own in zip(self.each.values(), observation.by_requirement(len(self.each)), strict=False):
            history.add(own, trace)
        index = len(self.progress)
        run = Simulation(self.model, replace(observation, digest=None, each=()), index, trace)
        self.progress.append(observation.robustness)
        for name, score in observation.proposal.scores.items():
            self._padded(name, index).append(score)
        self._note_remarks(run)
        if observation.failure is not None:
            self.failures.append(replace(run, recorded=None))
            return
        self._kept.add(run)
        self._tally.add(replace(run, recorded=None))
        if not self._effect:
            self._look_for_effect(run)
        if observation.unconfirmed and observation.violated:
            return
        if self.closest is None or closeness(observation) < closeness(self.closest.observation):
            self.closest = run
        if observation.violated and (key := self._fingerprint(observation)) not in self._distinct:
            self._distinct.add(key)
            kept = trace if self._counterexample_bytes < TRACE_BYTES else None
            self._counterexample_bytes += sum(values.nbytes for values in (kept or {}).values())
            self.counterexamples.append(replace(run, recorded=kept))

    def lacks(self, assertion: str | None) -> bool:
        """Whether this failed assertion would be a new finding."""
        has_room = len(self._assertions) < MOST_ASSERTIONS
        return assertion is not None and has_room and assertion_key(assertion) not in self._assertions

    def _note_remarks(self, run: Simulation) -> None:
        observation = run.observation
        for name in ("antecedent_met", "undecided", "stopped", "question", "reused"):
            self.counts[name] += bool(getattr(observation, name))
        self.counts["confirmations"] += observation.confirmations + observation.reused
        self.counts["steps"] += self.model.time.size if observation.steps is None else observation.steps
        self.question = self.question or observation.question
        self.refuted = self.refuted or observation.refuted
        if observation.assertion and len(self._assertions) < MOST_ASSERTIONS:
            self._assertions.setdefault(assertion_key(observation.assertion), run)

    def _padded(self, name: str, length: int) -> "array[float]":
        scores = self._scores.setdefault(name, array("d"))
        scores.extend([math.nan] * (length - len(scores)))
        return scores

    def _fingerprint(self, observation: Observation) -> bytes:
        """Of what the model receives: other control points may give the very same signals."""
        values = observation.proposal.stimulus.values(self.model)
        key = blake2b(digest_size=16)
        for name in self.model.variables:
            key.update(np.atleast_1d(values[name])[: observation.length].tobytes())
        return key.digest()

    def _look_for_effect(self, run: Simulation) -> None:
        first = self._first
        if first is None or first.recorded is None or run.recorded is None:
            # Replayed runs have no trace, but the same outputs would have given the same robustness.
            self._effect = first is not None and first.robustness != run.robustness
            self._first = run
        elif outputs := first.recorded.keys() - self.model.variables.keys():
            self._compared |= run.stimulus != first.stimulus
            self._effect = not all(
                np.array_equal(first.recorded[name], run.recorded.signals.get(name, ())) for name in outputs
            )

    def result(
        self,
        reason: str,
        seconds: float = 0.0,
        recall: Recall = lambda index: None,
        one_of_many: bool = False,
    ) -> Result:
        """`reason` says why the search ended, and `recall` gives the traces that are stored elsewhere."""
        # Another requirement may have kept rows in a trace on which this one was not judged.
        judge = Judge(self.model, self.problem.formula) if one_of_many else None

        def whole(run: Simulation) -> Simulation:
            trace = recall(run.index) if run.recorded is None else run.recorded
            if trace is not None and judge:
                trace = judge.as_judged(trace)
            return run if trace is run.recorded else replace(run, recorded=trace)

        finished = len(self.progress) - len(self.failures)
        has_share = finished and self.problem.antecedent is not None
        result = Result(
            model=self.model,
            problem=self.problem,
            reason=reason,
            counterexamples=tuple(map(whole, self.counterexamples)),
            closest=self.closest and whole(self.closest),
            failures=tuple(self.failures),
            progress=np.array(self.progress),
            scores={name: np.array(self._padded(name, len(self.progress))) for name in self._scores},
            antecedent_share=self.counts["antecedent_met"] / finished if has_share else None,
            coverage=self._tally.coverage(len(self.progress)),
            no_effect=self._compared and not self._effect,
            seconds=seconds,
            requirements={
                name: one.result(reason, seconds, recall, one_of_many=True) for name, one in self.each.items()
            },
            assertions=tuple(map(whole, self._assertions.values())),
            stopped_early=self.counts["stopped"],
            undecided=self.counts["undecided"],
            confirmations=self.counts["confirmations"],
            steps=self.counts["steps"],
            reused=self.counts["reused"],
            kept=tuple(self._kept.runs),
            refuted=self.refuted,
            question=None if self.counterexamples else self.question,
        )
        return replace(result, reason=" ".join([reason, *_remarks(result)]))


def _remarks(result: Result) -> list[str]:
    """What qualifies a search's outcome."""
    remarks = [
        f"An assertion of the model failed: {str(run.assertion).rstrip('.')}."
        for run in result.assertions[:1]
    ]
    remarks += result.model.remarks
    if result.no_effect:
        remarks.append("The inputs had no effect: every simulation gave the same outputs.")
    if not all(run.repeatable for run in result.counterexamples):
        remarks.append("A violation is not repeatable: the same input did not violate in another process.")
    if result.counterexamples:
        return remarks
    if result.antecedent_share == 0:
        remarks.append("No simulation met the requirement's condition.")
    if result.stopped_early:
        remarks.append(f"{counted(result.stopped_early, 'simulation')} stopped before the horizon.")
    return remarks + [remark for remark in (result.refuted, result.question) if remark]


def closeness(observation: Observation) -> tuple[bool, float]:
    """A violation is closer than any run without one, whose robustness may be zero or only a bound."""
    return not observation.violated, observation.robustness
