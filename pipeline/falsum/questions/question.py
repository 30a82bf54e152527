"""What the questions share: each is a search with a strategy of its own, and an answer drawn from it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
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
from falsum.search.history import Recall
from falsum.search.loop import Observer, Search
from falsum.search.result import Result, Simulation
from falsum.search.strategy import Observation

CHANCE_BINS = (0, 0.02, 0.2, 0.4, 0.6, 0.8, 0.98)  # most predictions are near certain, so the ends are narrow


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Displayable, ABC):
    """Its `plot()` gives several figures, by name."""

    kind: ClassVar[str]
    question: ClassVar[str]
    result: Result  # of the search behind it
    notes: tuple[str, ...]  # what qualifies the answer

    @property
    def simulations(self) -> int:
        return self.result.simulations

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict

    @property
    def counterexamples(self) -> tuple[Simulation, ...]:
        """Those worth keeping."""
        return (self.result.closest,) if self.result.closest and self.result.counterexamples else ()

    @property
    def exhibits(self) -> dict[str, Simulation]:
        """The runs that a report shows, by their titles."""
        return {"counterexample": runs[0]} if (runs := self.counterexamples) and runs[0].recorded else {}

    @property
    @abstractmethod
    def sentence(self) -> str: ...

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
            "sentence": self.sentence,
            "notes": self.notes,
            **self.figures(),
            **self.details(),
        }

    def __repr__(self) -> str:
        return " ".join([self.sentence, *self.notes])


class Question(ABC):
    search: Search

    def run(
        self,
        observers: Sequence[Observer] = (),
        history: Iterable[Observation] = (),
        recall: Recall | None = None,
    ) -> Any:
        return self.answer(self.search.run(observers, history, recall))

    @abstractmethod
    def answer(self, result: Result) -> Answer: ...


def checked(options: Mapping[str, Any], question: type) -> Mapping[str, Any]:
    """The options that a question hands on to its search."""
    own = [name for name in signature(question).parameters if name != "execution"]
    for key in options.keys() - signature(Search).parameters.keys() | options.keys() & {"strategy"}:
        raise unknown_name("option", key, [*own, "timeout", "workers", "isolate", "cluster"])
    return options


def single(formula: Any) -> Formula | str:
    if not isinstance(formula, Formula | str):
        raise FalsumError("This question takes one requirement. Join several with 'and'.")
    return formula


def endless(spec: int | Mapping[str, Any] | Budget) -> Budget:
    """A budget that no counterexample ends."""
    budget = Budget.of(spec)
    if budget.limit("simulations") == budget.limit("seconds") == np.inf:
        raise FalsumError("No counterexample ends this question, so set 'budget.simulations'.")
    return replace(budget, counterexamples=None)


def limited(spec: int | Mapping[str, Any] | Budget) -> Budget:
    """An endless budget whose simulations can be divided in advance."""
    if (budget := endless(spec)).limit("simulations") == np.inf:
        raise FalsumError("This question divides its simulations in advance, so set 'budget.simulations'.")
    return budget


def undecided(observation: Observation) -> bool:
    """Whether the run shows neither a violation nor that there is none."""
    return observation.failure is not None


def undecided_note(observations: Iterable[Observation], consequence: str) -> tuple[str, ...]:
    """A note on the runs that decide nothing, if there are any."""
    failed = [observation.failure is not None for observation in observations if undecided(observation)]
    counts = {"failed": failed.count(True), "stopped early, undecided": failed.count(False)}
    said = " and ".join(f"{counted(count, 'simulation')} {what}" for what, count in counts.items() if count)
    return (f"{said}. {consequence}",) if said else ()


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
