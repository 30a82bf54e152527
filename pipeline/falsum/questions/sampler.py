"""Importance sampling, steered by a surrogate that earlier simulations have trained."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from falsum.questions.learner import Learner
from falsum.questions.point_selection import inclusions, systematic
from falsum.search.strategy import Problem, Proposal
from falsum.systems.model import Model

LEARNING_SHARE, MOST_LEARNING = 0.4, 600  # of the budget, and in runs: the surrogate keeps no more
LEAST_BUDGET = 40  # below this, a surrogate would be too poor to steer by
BATCHES, LARGEST_BATCH = 3, 2000  # the surrogate learns between the first batches
BLIND_SHARE = 0.8  # of plain samples, while there is no violation to steer towards
POOL = 8000  # the least number of predictions from which a batch is picked
FEASIBLE_DRAWS = 2500  # they give the share of inputs that obey the constraints to within 2 %
# A process that passes through every run overshoots at kinks and jumps, and is then sure of a wrong verdict.
# One violation sampled there outweighs hundreds, so for sampling it is smoothed by this much more noise.
BLUR = 100


class ImportanceSampler(Learner):
    """First learns, with runs that have no weight. Then samples in batches, each fixed before it starts.

    Given all before it, a batch's `weight` scores, summed over its violations and divided by its size, are
    an unbiased estimate. Let f be the input distribution, h the density's interest, Z any number fixed in
    advance and a the share of plain samples. Plain samples come from f and weigh 1 / (a + (1 - a) h / Z).
    Steered ones are picked from a pool, in proportion to h as far as no point is picked twice. They weigh the
    same times h / Z and their mass in the pool, over their chance per pick. The expectations of the two add
    up to that under f, whatever h is. Picking evenly along the surrogate's odds removes most of the variance.
    """

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        model: Model,
        simulations: int,
        defensive: float,
        distributions: Mapping[str, Any] | None = None,
        initial: Iterable[Any] = (),
    ) -> None:
        steers = simulations >= LEAST_BUDGET and defensive < 1
        learning = min(round(LEARNING_SHARE * simulations), MOST_LEARNING) if steers else 0
        super().__init__(problem, rng, model, learning, distributions, initial)
        self.simulations, self.defensive, self._steers = simulations, defensive, steers
        self._batches, self._ready = 0, False
        # Unbiased for 1 / P(feasible), with its relative variance
        self._inflation = self.box.draw(rng, FEASIBLE_DRAWS)[1]
        self._inflation_variance = (1 - 1 / self._inflation) / FEASIBLE_DRAWS

    def next_round(self) -> list[Proposal]:
        if self.asked < self.learning:
            return super().next_round()
        size = math.ceil((self.simulations - self.asked) / max(1, BATCHES - self._batches))
        size = min(size, LARGEST_BATCH)
        self._batches += 1
        # Later batches would add little to a full training set.
        if self._steers and self._batches <= BATCHES:
            self._ready = self.refit(BLUR) is not None
        batch = self._steered_batch(size) if self._ready else self._plain_batch(size)
        return [batch[k] for k in self.rng.permutation(size)]  # so that a part of it is a fair sample too

    def _plain_batch(self, size: int) -> list[Proposal]:
        plain = self.proposals(self.box.draw(self.rng, size)[0], "plain")
        return [replace(proposal, scores={"weight": 1.0, "largest_weight": 1.0}) for proposal in plain]

    def _steered_batch(self, size: int) -> list[Proposal]:
        count = math.ceil(size * self._plain_share())
        share, pilot, pool = (
            count / size,
            self.density.pool(POOL // 4),
            self.density.pool(max(POOL, 10 * size)),
        )
        scale = pilot.masses @ self.density.interest(pilot) * self._inflation
        if not (scale > 0 and len(pool.points) and count < size):
            return self._plain_batch(size)
        interest = self.density.interest(pool)
        attraction = pool.masses * interest * self._inflation
        chances = inclusions(attraction, size - count)
        picked = systematic(chances, np.argsort(pool.odds, kind="stable"), self.rng)
        plain = self.box.draw(self.rng, count)[0]
        interest = np.r_[self.density.interest(self.density.assess(plain)), interest[picked]]
        weights = 1 / (share + (1 - share) * interest / scale)
        weights[count:] *= attraction[picked] / chances[picked] * len(picked) / scale
        # A batch's picks share their pool, whose error the spread of their weights does not show.
        shared = 2 * chances @ chances / len(picked) ** 2 / BATCHES + self._inflation_variance
        batch = self.proposals(plain, "plain", True) + self.proposals(pool.points[picked], "steered", True)
        common = {"largest_weight": 1 / share, "pool_variance": float(shared)}
        return [
            replace(proposal, scores={**proposal.scores, "weight": weight, **common})
            for proposal, weight in zip(batch, weights.tolist(), strict=True)
        ]

    def _plain_share(self) -> float:
        found = any(observation.violated for observation in self.observations)
        return self.defensive if found else max(self.defensive, BLIND_SHARE)
