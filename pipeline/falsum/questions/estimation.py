"""How likely is a violation?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.formula import Formula
from falsum.questions.interval import confidence_limit
from falsum.questions.question import (
    Answer,
    Question,
    calibration,
    limited,
    run_notes,
    single,
    undecided,
)
from falsum.questions.sampler import ImportanceSampler
from falsum.search.budget import Budget
from falsum.search.loop import Observer
from falsum.search.result import Result
from falsum.search.strategy import Observation
from falsum.systems.model import Model

# The interval's width is about 3 / (plain samples), and the estimate's error falls with the steered ones.
DEFENSIVE = 0.6
# Steered samples make the lower limit sharp, so the upper one gets most of the chance to miss.
LOWER_TAIL_SHARE = 0.2
HEAVIEST_UNSEEN = 3  # if no region was missed: the weight of a violation, relative to the heaviest drawn
ENOUGH_VIOLATIONS = 10  # below this, their weights say nothing of those unseen
COURSE_POINTS = 40  # of the plot of the estimate against the simulations
NOTABLE_CUT = 0.01  # of the upper limit: a distribution that loses more to its range gets a note


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Answer):
    """The `Answer` of `estimate`. Its upper limits count undecided runs as violations."""

    kind: ClassVar[str] = "estimate"
    question: ClassVar[str] = "How likely is it?"
    confidence: float
    samples: tuple[Observation, ...]  # those with a weight, in order

    @property
    def probability(self) -> float:
        """The estimate, which counts known violations only."""
        return _probability(self.samples)

    @cached_property
    def interval(self) -> tuple[float, float]:
        """It covers the probability at the stated `confidence`, however wrong the surrogate is."""
        return _interval(self.samples, self.confidence)

    @cached_property
    def interval_if_no_region_missed(self) -> tuple[float, float]:
        """Narrower, but it trusts the surrogate to know every violating region that matters."""
        return _interval(self.samples, self.confidence, trusting=True)

    @property
    def bound(self) -> float:
        """The exact one-sided upper limit from the plain samples alone. It too needs no surrogate."""
        return _plain_bound(self.samples, self.confidence)

    @property
    def sentence(self) -> str:
        level, (low, high) = f"{100 * self.confidence:g} %", self.interval
        if not self.probability:
            return f"The probability of a violation is at most {high:.3g}, with {level} confidence."
        interval = f"{level} interval {low:.3g} to {high:.3g}"
        at_least = "at least " if any(map(undecided, self.samples)) else ""
        return f"The probability of a violation is {at_least}{self.probability:.3g} ({interval})."

    def figures(self) -> dict[str, float]:
        low, high = self.interval
        return {"probability": self.probability, "lower": low, "upper": high, "bound": self.bound}

    def details(self) -> dict[str, Any]:
        count = len(self.samples)
        learning = self.simulations - count
        sizes = np.unique(np.linspace(0, count, COURSE_POINTS + 1).astype(int))[1:]
        course = [
            (learning + n, _probability(self.samples[:n]), *_interval(self.samples[:n], self.confidence))
            for n in sizes
        ]
        outcomes = {
            origin: [sample.violated for sample in self.samples if sample.proposal.origin == origin]
            for origin in ("plain", "steered")
        }
        return {
            "confidence": self.confidence,
            "interval_if_no_region_missed": self.interval_if_no_region_missed,
            "course": course,
            "samples": {origin: [len(violated), sum(violated)] for origin, violated in outcomes.items()},
            "learning": learning,
            "calibration": calibration(self.samples),
        }


class Estimation(Question):
    """Making one checks its arguments, which are those of `estimate`, and simulates nothing."""

    def __init__(
        self,
        model: Model,
        formula: Formula | str,
        budget: int | Mapping[str, Any] | Budget = 1000,
        seed: int = 0,
        *,
        distributions: Mapping[str, Any] | None = None,
        parameterization: Any = "fixed",
        confidence: float = 0.95,
        defensive: float = DEFENSIVE,
        initial: Iterable[Any] = (),
        **execution: Any,
    ) -> None:
        if not (isinstance(confidence, Real) and 0.5 <= confidence < 1):
            raise FalsumError(f"'confidence' must be from 0.5 to below 1, such as 0.95, not {confidence!r}.")
        if not (isinstance(defensive, Real) and 0 < defensive <= 1):
            raise FalsumError(f"'defensive' must be a share above 0 and at most 1, not {defensive!r}.")
        self.confidence: float = confidence
        budget = limited(budget)
        options = {"distributions": distributions, "initial": initial, "defensive": defensive}
        strategy = {"name": ImportanceSampler, "model": model, "simulations": budget.simulations, **options}
        # A solver may make up any of the violations that are counted, so each is integrated more finely.
        arguments = model, single(formula), strategy, parameterization, budget, seed
        self._prepare(*arguments, sampling=True, confirm_all=model.refinable, **execution)

    def answer(self, result: Result) -> Estimate:
        sampler: Any = self.search.strategy
        samples = tuple(o for o in sampler.observations if "weight" in o.proposal.scores)
        estimate = Estimate(result, (), self.confidence, samples)
        notes = [
            f"The distribution of '{name}' was cut to its range, which leaves out {1 - law.mass:.2g} of it."
            for name, law in sampler.box.distributions.items()
            if 1 - law.mass > NOTABLE_CUT * estimate.interval[1]
        ]
        notes += run_notes(sampler.observations, "The upper limits count such samples as violations.")
        if not samples:
            notes.append("The run ended before any sample was drawn.")
        elif result.counterexamples and not estimate.probability:
            notes.append("Violations exist, but only the runs that trained the surrogate met one.")
        return replace(estimate, notes=tuple(notes))


def estimate(
    model: Model,
    formula: Formula | str,
    budget: int | Mapping[str, Any] | Budget = 1000,
    seed: int = 0,
    *,
    observers: Sequence[Observer] = (),
    history: Iterable[Observation] = (),
    **options: Any,
) -> Estimate:
    """The probability that `model` violates `formula`, with a confidence interval.

    Parameters and control points are independent. Each is spread evenly on its scale, unless the option
    `distributions` names it. They are cut to their ranges, and conditioned on the model's constraints on
    them. A distribution is one of scipy's, a mapping of its `name` and arguments, or a mapping of `weights`.

    `budget`, `seed`, `observers` and `history` are as for `falsify`, but no counterexample ends the search.
    The other `options` are `confidence` (0.95); `defensive` (0.6), the least share of plain samples, where 1
    is plain Monte Carlo; a fixed `parameterization`; and `initial`, `timeout`, `workers`, `isolate` and
    `cluster` as for `falsify`.
    """
    return Estimation(model, formula, budget, seed, **options).run(observers, history)


def _scores(samples: Sequence[Observation], name: str) -> np.ndarray:
    return np.array([sample.proposal.scores.get(name, 0.0) for sample in samples])


def _probability(samples: Sequence[Observation]) -> float:
    violations = [sample for sample in samples if sample.violated]
    return min(1.0, float(_scores(violations, "weight").sum()) / max(len(samples), 1))


def _interval(
    samples: Sequence[Observation], confidence: float, trusting: bool = False
) -> tuple[float, float]:
    """The upper limit allows for one more violation, with the largest weight that a sample could have."""
    if not samples:
        return 0.0, 1.0
    weights = _scores(samples, "weight")
    known = weights * [sample.violated for sample in samples]
    possible = known + weights * [undecided(sample) for sample in samples]
    if not possible.any():
        return 0.0, _plain_bound(samples, confidence)
    unseen = _scores(samples, "largest_weight").max()
    steered = unseen > 1
    if trusting and np.count_nonzero(known) >= ENOUGH_VIOLATIONS:
        unseen = min(unseen, HEAVIEST_UNSEEN * known.max())
    unseen = max(unseen, possible.max())
    lower_tail = (1 - confidence) * (LOWER_TAIL_SHARE if steered else 0.5)
    shared = _scores(samples, "pool_variance").mean()
    low = confidence_limit(known, 0.0, lower_tail, shared * known.mean() ** 2)
    high = confidence_limit(possible, unseen, confidence + lower_tail, shared * possible.mean() ** 2)
    return min(1.0, low), min(1.0, high)


def _plain_bound(samples: Sequence[Observation], confidence: float) -> float:
    plain = [s.violated or undecided(s) for s in samples if s.proposal.origin == "plain"]
    return confidence_limit(np.array(plain, float), 1.0, confidence)
