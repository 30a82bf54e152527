"""Learns the system's dynamics from whole traces, and searches the learned model."""

from bisect import bisect

import numpy as np

from falsum.search.strategies.auto.archive import ArchivedRun, Target
from falsum.search.strategies.auto.predictor import Predictor
from falsum.search.strategies.auto.proposer import Offer
from falsum.search.strategies.auto.proposers._learned import Learned
from falsum.surrogates.dynamics import Dynamics
from falsum.surrogates.dynamics_structure import Structure, StructurePrior

_PRIOR = 0.7
_URGENT_RUNS = 12  # until then, nothing else learns as much from so few runs
_BEST, _LATEST = 8, 2  # runs to learn from: the latest show where the last models were wrong
_WEIGHT_DECAY = 0.7  # a run counts as its rank to this negative power, so the fit is best near the best
_NONLINEAR_FITS, _LINEAR_FITS = 6, 2  # a proposal; each takes a few milliseconds
# Twice as many in the first runs, which decide most searches; half as many once the winner changes slowly.
_STAGES, _EFFORTS = (7, 24), (2, 1, 0.5)


class LearnedDynamics(Learned):
    precedence = 2
    prior = _PRIOR
    caution = (0.01, 0.1)  # dynamics hold far from the runs that they were learned on
    _champion: Structure | None = None  # the nonlinear structure that last fitted best

    def offer(self, target: Target) -> Offer | None:
        return super().offer(target) if self.space.inputs else None

    @property
    def urgent(self) -> bool:
        return bool(self.space.inputs) and self.archive.count < _URGENT_RUNS and super().urgent

    def predictors(self, anchor: ArchivedRun, target: Target) -> list[Predictor]:
        archive, rng = self.archive, self.rng
        runs = list(dict.fromkeys([anchor, *archive.ranked(target)[:_BEST], *archive.runs[-_LATEST:]]))
        weights = np.arange(1, len(runs) + 1) ** -_WEIGHT_DECAY
        prior = StructurePrior(archive.layout, len(runs), rng)

        def fit(structure: Structure) -> Predictor:
            model = Dynamics(archive.layout, runs, weights, structure, rng)
            return Predictor(archive, model, runs, weights, target)

        if len(runs) == 1:
            return [fit(prior.nonlinear()) for _ in range(_NONLINEAR_FITS)]
        # The last winner meets one new structure and then crosses of itself, so it improves over proposals.
        champion = self._champion or prior.nonlinear()
        best = fit(champion)
        effort = _EFFORTS[bisect(_STAGES, archive.count)]
        for k in range(int(effort * _NONLINEAR_FITS) - 1):
            structure = champion.crossed(prior.nonlinear(), rng) if k else prior.nonlinear()
            if (rival := fit(structure)).misfit <= best.misfit:
                champion, best = structure, rival
        self._champion = champion
        return [best, *(fit(prior.linear_response()) for _ in range(int(effort * _LINEAR_FITS)))]


PROPOSER = LearnedDynamics
