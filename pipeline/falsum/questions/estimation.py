"""How likely is a violation?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.formula import Formula
from falsum.questions.interval import confidence_limit
from falsum.questions.question import Answer, Question, calibration, checked, limited, single
from falsum.questions.sampler import Sampler
from falsum.search.budget import Budget
from falsum.search.loop import Observer, Search
from falsum.search.result import Result
from falsum.search.strategy import Observation
from falsum.systems.model import Model

UNSEEN = 3  # how many times the heaviest violation drawn the next one may weigh
FEW = 10  # weighted violations, below which their weights say nothing of those unseen


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Answer):
    """`probability` counts known violations; the upper limits count failed simulations as violations too.

    `interval` assumes that the surrogate has missed no region that matters. `bound` assumes nothing: it is
    the exact one-sided upper limit from the plain samples alone.
    """

    kind: ClassVar[str] = "estimate"
    question: ClassVar[str] = "How likely is it?"
    probability: float
    interval: tuple[float, float]
    bound: float
    confidence: float
    samples: tuple[Observation, ...]  # those with a weight, in order
    wary: bool  # the interval allows for what the surrogate cannot see: a flat robustness, or failures

    @property
    def sentence(self) -> str:
        level, (low, high) = f"{100 * self.confidence:g} %", self.interval
        if not self.probability:
            return f"The probability of a violation is at most {high:.3g}, with {level} confidence."
        interval = f"{level} interval {low:.3g} to {high:.3g}"
        return f"The probability of a violation is {self.probability:.3g} ({interval})."

    def figures(self) -> dict[str, float]:
        low, high = self.interval
        return {"probability": self.probability, "lower": low, "upper": high, "bound": self.bound}

    def details(self) -> dict[str, Any]:
        count = len(self.samples)
        sizes = np.unique(np.linspace(1 + count // 20, count, 40 * bool(count)).astype(int))
        course = [
            (self.simulations - count + n, *_limits(self.samples[:n], self.confidence, self.wary))
            for n in sizes
        ]
        origins = [sample.proposal.origin for sample in self.samples]
        return {
            "confidence": self.confidence,
            "course": course,
            "samples": {
                origin: [
                    origins.count(origin),
                    sum(s.violated for s in self.samples if s.proposal.origin == origin),
                ]
                for origin in ("plain", "steered")
            },
            "learning": self.simulations - count,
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
        defensive: float = 0.2,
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
        strategy = {"name": Sampler, "model": model, "simulations": budget.simulations, **options}
        self.search = Search(
            model, single(formula), strategy, parameterization, budget, seed, **checked(execution, Estimation)
        )

    def answer(self, result: Result) -> Estimate:
        sampler: Any = self.search.strategy
        samples = tuple(o for o in sampler.observations if "weight" in o.proposal.scores)
        wary = sampler.flat or bool(result.failures)
        probability, low, high = _limits(samples, self.confidence, wary)
        bound = _plain_bound(samples, self.confidence)
        notes = [
            f"The distribution of '{name}' was cut to its range, which leaves out {1 - law.mass:.2g} of it."
            for name, law in sampler.box.distributions.items()
            if 1 - law.mass > 0.01 * high
        ]
        if failed := len(result.failures):
            notes.append(
                f"{failed} of the simulations failed. The upper limits count failures as violations."
            )
        if not samples:
            notes.append("The run ended before any sample was drawn.")
        elif result.counterexamples and not probability:
            notes.append("Violations exist, but only the runs that trained the surrogate met one.")
        elif sampler.flat and probability:
            notes.append(
                "The robustness is flat, so a region could hide anywhere. The interval allows for that."
            )
        return Estimate(result, tuple(notes), probability, (low, high), bound, self.confidence, samples, wary)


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

    Parameters and control points are independent, uniform unless named in `distributions`, cut to their
    ranges, and conditioned on the model's constraints on them. A distribution is one of scipy's, a mapping
    of its `name` and arguments, or a mapping of `weights`.

    Other options: `confidence` (0.95); `defensive` (0.2), the least share of plain samples, 1 for plain Monte
    Carlo; a fixed `parameterization`; and `initial`, `timeout`, `workers`, `isolate` and `cluster` as for
    `falsify`.
    """
    return Estimation(model, formula, budget, seed, **options).run(observers, history)


def _limits(samples: Sequence[Observation], confidence: float, wary: bool) -> tuple[float, float, float]:
    """The estimate and its interval."""
    if not samples:
        return 0.0, 0.0, 1.0
    weights, largest, shared = (
        np.array([sample.proposal.scores.get(name, 0.0) for sample in samples])
        for name in ("weight", "largest_weight", "pool_variance")
    )
    known = weights * [sample.violated for sample in samples]
    possible = known + weights * [sample.failure is not None for sample in samples]
    if not known.any():
        failures = confidence_limit(possible, possible.max(), confidence)
        return 0.0, 0.0, min(1.0, max(_plain_bound(samples, confidence), failures))
    # Weights have a heavy tail, so a violation that was not drawn may outweigh all that were.
    unseen = largest.max()
    if not wary and np.count_nonzero(known) >= FEW:
        unseen = min(unseen, UNSEEN * known.max())
    unseen = max(unseen, possible.max())
    tail = (1 - confidence) / 2
    low = confidence_limit(known, 0.0, tail, shared.mean() * known.mean() ** 2)
    high = confidence_limit(possible, unseen, 1 - tail, shared.mean() * possible.mean() ** 2)
    return min(1.0, float(known.mean())), min(1.0, low), min(1.0, high)


def _plain_bound(samples: Sequence[Observation], confidence: float) -> float:
    plain = [s.violated or s.failure is not None for s in samples if s.proposal.origin == "plain"]
    return confidence_limit(np.array(plain, float), 1.0, confidence)
