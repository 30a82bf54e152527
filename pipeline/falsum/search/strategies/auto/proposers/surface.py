"""For models without input signals: learns how whole traces vary near a good run, and searches that model."""

import numpy as np

from falsum.search.strategies.auto.archive import ArchivedRun, Target
from falsum.search.strategies.auto.predictor import Predictor
from falsum.search.strategies.auto.proposer import Offer
from falsum.search.strategies.auto.proposers._learned import Learned
from falsum.surrogates.sampling import log_uniform
from falsum.surrogates.surface import Surface

_FEWEST_RUNS = 4  # with fewer, leaving one out tests nothing
_NEIGHBOURS = 5  # runs to learn from, for each parameter
_FITS = 8  # a proposal, every other one stretched along a valley
_REACH = (0.15, 2)  # in diagonals of the box: from rugged to nearly linear
_NOISE = (1e-6, 2)  # from passing through every run to heeding only the near ones


class LearnedSurface(Learned):
    precedence = 3
    prior = 1.0
    caution = (0.07, 7)  # a surface holds only nearby, and how near is not known

    def offer(self, target: Target) -> Offer | None:
        if self.space.inputs or not self.space.parameters or self.archive.count < _FEWEST_RUNS:
            return None
        return super().offer(target)

    def predictors(self, anchor: ArchivedRun, target: Target) -> list[Predictor]:
        archive, space, rng = self.archive, self.space, self.rng
        nearest = np.argsort(archive.distances(anchor.member)[0], kind="stable")
        neighbours = [archive.runs[k] for k in nearest[: _NEIGHBOURS * (2 + space.dimension())]]
        runs = list(dict.fromkeys([anchor, *neighbours]))
        scores = np.array([run.scores[:, 0].min() for run in runs])
        weights = 1 / np.arange(1, len(runs) + 1)
        diagonal = np.sqrt(len(space.parameters))
        predictors = []
        for k in range(_FITS):
            reach, noise = diagonal * log_uniform(rng, *_REACH), log_uniform(rng, *_NOISE)
            model = Surface(archive.layout, runs, reach, noise, scores if k % 2 else None)
            predictors.append(Predictor(archive, model, runs, weights, target))
        return predictors


PROPOSER = LearnedSurface
