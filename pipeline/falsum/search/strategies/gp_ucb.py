"""GP-UCB: minimise an optimistic bound on the robustness of the whole formula."""

from collections.abc import Sequence

import numpy as np

from falsum.inputs.population import Population
from falsum.search.strategies._acquisition import Acquiring
from falsum.search.strategy import Observation, Problem
from falsum.surrogates.part_processes import logged_scores


class UpperConfidenceBound(Acquiring):
    """The bound lies `exploration` standard deviations below the mean."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        exploration: float = 2.0,
        initial: int = 4,
        patience: int = 8,
    ) -> None:
        super().__init__(problem, rng, [problem.formula], initial, patience, temperature=0.0)
        self.exploration = exploration

    def values(self, observation: Observation) -> Sequence[float]:
        return [observation.robustness]

    def cost(self, population: Population) -> np.ndarray:
        [(mean, deviation)] = self.processes.predict(population)
        return mean - self.exploration * deviation

    def scores(self, member: Population) -> dict[str, float]:
        return logged_scores(self.problem.formula, (), self.processes.chances(member))


STRATEGY = UpperConfidenceBound
