"""Draws from a prior over signal shapes."""

import numpy as np

from falsum.inputs.editing import draw_uniform
from falsum.inputs.shapes import draw_shapes
from falsum.search.strategies.auto.archive import Target
from falsum.search.strategies.auto.proposer import Offer, Proposer

_PRIORS = (0.08, 0.2, 2.0)  # by the archive's flatness: without a slope, most other proposers are blind
_PATIENCE, _MOST_PRIOR = 4, 4.0  # on a plateau, each so many runs without progress add the prior once more
_CHOICE = 60  # divided by the runs so far: the draws to choose from, since the farthest are mostly corners
_PLATEAU_DRAWS = 4  # only so that one of them is new
_UNIFORM = 0.85  # on a plateau; the prior favours extremes, and nothing else would try moderate values


class Shapes(Proposer):
    """Early on it offers the draw least like anything tried. Where robustness is flat, most are uniform."""

    precedence = 5

    @property
    def prior(self) -> float:
        growth = 1 + self.archive.flat * self.archive.stalled / _PATIENCE
        return min(_PRIORS[self.archive.flatness] * growth, _MOST_PRIOR)

    def offer(self, target: Target) -> Offer:
        if self.archive.flat and self.rng.random() < _UNIFORM:
            return Offer(draw_uniform(self.space, self.rng, _PLATEAU_DRAWS))
        size = max(2, _CHOICE // self.archive.count)
        drawn = draw_shapes(self.space, self.rng, size, self.space.capacity)
        return Offer(drawn.take(np.argsort(-self.archive.distances(drawn).min(1))))


PROPOSER = Shapes
