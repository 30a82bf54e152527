"""What the questions share: each is a search with a strategy of its own, and an answer drawn from it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any, ClassVar

import numpy as np

from falsum.displayable import Displayable
from falsum.errors import FalsumError, unknown_name
from falsum.logic.formula import Formula
from falsum.logic.verdict import Verdict
from falsum.plurals import counted
from falsum.search.budget import Budget
from falsum.search.confirmation import Confirmer
from falsum.search.history import Recall
from falsum.search.loop import Observer, Search
from falsum.search.result import Result, Simulation
from falsum.search.runner import Observed, Runner
from falsum.search.strategy import Observation

EXECUTION = ("timeout", "isolate", "cluster", "confirm")  # options that also hold after the search
CHANCE_BINS = (0, 0.02, 0.2, 0.4, 0.6, 0.8, 0.98)  # most predictions are near certain, so the ends are narrow


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Displayable, ABC):
    """What the results of `failure_region`, `estimate`, `mine` and `learn` have in common.

    A notebook shows it as a page, and `plot()` gives several matplotlib figures, by name.
    """

    kind: ClassVar[str]
    question: ClassVar[str]
    result: Result  # of the search behind it
    notes: tuple[str, ...]  # what qualifies the answer

    @property
    def simulations(self) -> int:
        """How many simulations counted against the budget."""
        return self.result.simulations

    @property
    def verdict(self) -> Verdict:
        """`violated` if any simulation violated the formula, and otherwise `unknown`."""
        return self.result.verdict

    @property
    def counterexamples(self) -> tuple[Simulation, ...]:
        """The violating runs that are worth keeping."""
        return (self.result.closest,) if self.result.closest and self.result.counterexamples else ()

    @property
    def exhibits(self) -> dict[str, Simulation]:
        """The runs that a report shows, by their titles: its examples, then the failed assertions."""
        assertions = {f"assertion {number}": run for number, run in enumerate(self.result.assertions, 1)}
        return self._examples() | {title: run for title, run in assertions.items() if run.recorded}

    def _examples(self) -> dict[str, Simulation]:
        return {"counterexample": runs[0]} if (runs := self.counterexamples) and runs[0].recorded else {}

    @property
    @abstractmethod
    def sentence(self) -> str:
        """The answer in words."""

    @abstractmethod
    def figures(self) -> dict[str, float]:
        """The numbers by which runs are compared."""

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """All else that its section of a report shows."""

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "question": self.question,
            "model": self.result.model.name,
            "formula": str(self.result.formula),
            "verdict": self.verdict,
            "simulations": self.simulations,
            "confirmations": self.result.confirmations,
            "sentence": self.sentence,
            "notes": self.notes,
            **self.figures(),
            **self.details(),
        }

    def __repr__(self) -> str:
        return " ".join([self.sentence, *self.notes])


class Question(ABC):
    search: Search

    def _prepare(self, *arguments: Any, sampling: bool, confirm_all: bool = False, **options: Any) -> None:
        """Make the search. `options` are the user's, and say where its simulations run."""
        own = [name for name in signature(type(self)).parameters if name != "execution"]
        for key in options.keys() - {*EXECUTION, "workers", "initial"}:
            raise unknown_name("option", key, [*own, *EXECUTION, "workers"])
        self.search = Search(
            *arguments, sampling=sampling, confirm_all=confirm_all, whole_runs=True, **options
        )
        self.execution = {key: value for key, value in options.items() if key in EXECUTION}

    def run(
        self,
        observers: Sequence[Observer] = (),
        history: Iterable[Observation] = (),
        recall: Recall | None = None,
    ) -> Any:
        result = self.search.run(observers, history, recall)
        if result.question:
            raise FalsumError(result.question)
        with np.errstate(under="ignore"):  # as in a search
            return self.answer(result)

    @abstractmethod
    def answer(self, result: Result) -> Answer: ...

    def simulated_again(self, run: Simulation, formula: Formula) -> Simulation:
        """What today's model makes of its input."""
        where = {key: value for key, value in self.execution.items() if key != "confirm"}
        with Runner(run.model, formula, **where) as runner:
            observation, trace = runner.run(replace(run.stimulus, length=None))
        return replace(run, observation=observation, recorded=trace)

    def confirmed(self, run: Simulation, formula: Formula) -> Simulation:
        """What stands for a violation once it is checked as a search's are. That may be no violation."""
        where = dict(self.execution)
        afresh = where.pop("confirm", False)
        with Runner(run.model, formula, **where) as runner, closing(Confirmer(runner, afresh)) as confirmer:
            observation, trace = confirmer.confirm(Observed(run.observation, run.recorded))
        return replace(run, observation=observation, recorded=trace)


def single(formula: Any) -> Formula | str:
    if not isinstance(formula, Formula | str):
        raise FalsumError("This question takes one requirement. Join several with 'and'.")
    return formula


def endless(spec: int | Mapping[str, Any] | Budget) -> Budget:
    """A budget that no counterexample ends."""
    budget = Budget.of(spec)
    if budget.limit("simulations") == budget.limit("seconds") == budget.limit("steps") == np.inf:
        raise FalsumError("No counterexample ends this question, so set 'budget.simulations'.")
    return replace(budget, counterexamples=None)


def limited(spec: int | Mapping[str, Any] | Budget) -> Budget:
    """An endless budget whose simulations can be divided in advance."""
    if (budget := endless(spec)).limit("simulations") == np.inf:
        raise FalsumError("This question divides its simulations in advance, so set 'budget.simulations'.")
    return budget


def undecided(observation: Observation) -> bool:
    """Whether the run shows neither a violation nor that there is none."""
    return observation.failure is not None or observation.undecided


def run_notes(observations: Sequence[Observation], consequence: str) -> tuple[str, ...]:
    """On failed assertions, and on runs that decide nothing, of which `consequence` speaks."""
    open_runs = [observation for observation in observations if observation.undecided]
    counts = {
        "failed": sum(observation.failure is not None for observation in observations),
        "stopped early, undecided": sum(bool(observation.stopped) for observation in open_runs),
        "left the verdict open": sum(not observation.stopped for observation in open_runs),
    }
    said = " and ".join(f"{counted(count, 'simulation')} {what}" for what, count in counts.items() if count)
    notes = [f"{said}. {consequence}"] if said else []
    if asserted := sum(observation.assertion is not None for observation in observations):
        notes.append(f"An assertion of the model failed in {counted(asserted, 'simulation')}.")
    return tuple(notes)


def calibration(observations: Iterable[Observation]) -> dict[str, Any]:
    """How the probabilities that were predicted before each run compare with what it showed."""
    pairs = [
        (o.proposal.scores["violation_probability"], o.violated)
        for o in observations
        if not undecided(o) and "violation_probability" in o.proposal.scores
    ]
    if not pairs:
        return {}
    predicted, violated = np.array(pairs, float).T
    bins = np.digitize(predicted, CHANCE_BINS)
    return {
        "bins": [
            (float(predicted[bins == k].mean()), int(violated[bins == k].sum()), int((bins == k).sum()))
            for k in np.unique(bins)
        ],
        "brier": float(np.mean((predicted - violated) ** 2)),
        "constant_brier": float(violated.var()),  # of the best prediction that ignores the input
    }
