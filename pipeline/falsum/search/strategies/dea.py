"""The domain-estimation algorithm: sample the next input according to its probability of violating."""

from collections.abc import Sequence

import numpy as np

from falsum.inputs.population import Population
from falsum.logic.structure import parts, split
from falsum.search.strategies._acquisition import Acquiring
from falsum.search.strategy import Observation, Problem
from falsum.surrogates.part_processes import combine, logged_scores


class DomainEstimation(Acquiring):
    """With `per_part` off, one process models the whole formula. `steer` also aims at an implication's
    condition. Candidates are resampled in proportion to probability ** (1 / temperature).
    """

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        per_part: bool = True,
        steer: bool = True,
        initial: int = 4,
        patience: int = 8,
        temperature: float = 0.1,
    ) -> None:
        self.per_part = per_part
        self.formula = split(problem.formula) if per_part else problem.formula
        self.parts = problem.parts if per_part else (problem.formula,)
        # A top-level implication's condition is a part already, so the semantics steers into it.
        nested = problem.antecedent is not None and not set(parts(problem.antecedent)) <= set(problem.parts)
        self.conditions = (problem.antecedent,) if steer and nested and problem.antecedent else ()
        super().__init__(problem, rng, (*self.parts, *self.conditions), initial, patience, temperature)

    def values(self, observation: Observation) -> Sequence[float]:
        values = observation.parts if self.per_part else (observation.robustness,)
        return (*values, *(observation.antecedent or 0.0 for _ in self.conditions))

    def cost(self, population: Population) -> np.ndarray:
        chances = self.processes.chances(population)
        # Weighted up, or the lure of the unexplored would outweigh it.
        steering = 30 * sum(chances[condition][0] for condition in self.conditions)
        return -combine(self.formula, chances)[1] - steering

    def scores(self, member: Population) -> dict[str, float]:
        chances = self.processes.chances(member)
        scores = logged_scores(self.formula, self.parts, chances)
        for condition in self.conditions:
            scores["antecedent_probability"] = float(np.exp(chances[condition][0][0]))
        return scores


STRATEGY = DomainEstimation
