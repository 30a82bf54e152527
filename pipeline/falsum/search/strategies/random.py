"""Uniform random search."""

import numpy as np

from falsum.inputs.refinement import Refinement
from falsum.search.strategy import Observation, Problem, Proposal, Strategy


class Random(Strategy):
    def __init__(self, problem: Problem, rng: np.random.Generator, patience: int = 50) -> None:
        super().__init__(problem, rng)
        self.refinement = Refinement(self.space, patience)

    def ask(self) -> Proposal:
        extra = self.refinement.extra
        return Proposal(self.space.decode(self.rng.random(self.space.dimension(extra)), extra), "random")

    def tell(self, observation: Observation) -> None:
        self.refinement.tell(observation.robustness)


STRATEGY = Random
