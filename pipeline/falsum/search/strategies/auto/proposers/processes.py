"""Per-part Gaussian processes, aiming at a violation or part of the way."""

import numpy as np

from falsum.inputs.population import Population
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.variation import evolve
from falsum.search.strategies.auto.archive import Target
from falsum.search.strategies.auto.proposer import Offer, Proposer

_PRIOR = 0.2
_FEWEST_RUNS = 4  # a process fitted to fewer is only its prior
_TUNING = 10  # steps a proposal; their progress carries over to the next
# The effort of the search in the processes, which keeps a proposal to tens of milliseconds.
_BEST, _DRAWN, _GENERATIONS, _CHILDREN = 8, 128, 4, 96
_TEMPERATURE = 0.03  # nearly greedy, but candidates of like probability take turns
# A violation from far away is likeliest wherever least is known, so this often only a gain is aimed at,
# which leaves such a share of the best run's robustness.
_PART_WAY, _SHARE_LEFT = 0.6, (0.3, 1)
_FAILURE_COST = 10  # in log-probability


class Processes(Proposer):
    precedence = 4
    prior = _PRIOR

    def offer(self, target: Target) -> Offer | None:
        archive, space, rng = self.archive, self.space, self.rng
        if not space.inputs or archive.count < _FEWEST_RUNS or archive.blind:
            return None
        archive.processes.fit(tuning=_TUNING)
        best = archive.ranked(target)[:_BEST]
        drawn = draw_shapes(space, rng, _DRAWN, space.capacity)
        start = Population.join([drawn, *(run.member for run in best)])
        share = rng.uniform(*_SHARE_LEFT) if rng.random() < _PART_WAY else 0.0
        levels = share * np.nan_to_num(best[0].parts, posinf=0, neginf=0)

        def cost(population: Population) -> np.ndarray:
            failing = archive.likely_to_fail(population) if archive.failures else 0
            return _FAILURE_COST * failing - archive.violation_chance(population, levels)

        found, _ = evolve(space, rng, start, cost, space.capacity, _GENERATIONS, _CHILDREN, _TEMPERATURE)
        return Offer(found)


PROPOSER = Processes
