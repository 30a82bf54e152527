"""Draws from a prior over signal shapes."""

import numpy as np

from falsum.inputs.population import Population
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.variation import splice
from falsum.search.strategies.auto.archive import Target
from falsum.search.strategies.auto.proposer import Offer, Proposer

_PRIOR, _PLATEAU_PRIOR = 0.3, 6.0  # without a slope the other proposers are blind, so this one takes over
_CHOICE = 60  # divided by the runs so far: the draws to choose from, since the farthest are mostly corners
_PLATEAU_DRAWS = 4  # only so that one of them is new
_UNIFORM = 0.7  # on a plateau; the prior favours extremes, and nothing else would try moderate values
_MOST_EXTRA = 24  # control points added to a uniform draw; many more would average out
_KEEP_START = 0.6  # how often a draw continues a run that got further than others


class Shapes(Proposer):
    """Early on it offers the draw least like anything tried. Where robustness is flat, most are uniform."""

    precedence = 5

    @property
    def prior(self) -> float:
        return _PLATEAU_PRIOR if self.archive.flat else _PRIOR

    def offer(self, target: Target) -> Offer:
        if self.archive.flat:
            return Offer(self._on_a_plateau(target))
        size = max(2, _CHOICE // self.archive.count)
        drawn = draw_shapes(self.space, self.rng, size, self.space.capacity)
        return Offer(drawn.take(np.argsort(-self.archive.distances(drawn).min(1))))

    def _on_a_plateau(self, target: Target) -> Population:
        """If a violation takes several steps in order, keeping a good run's start keeps those it has made."""
        archive, space, rng = self.archive, self.space, self.rng
        if rng.random() < _UNIFORM:
            extra = int(rng.integers(min(space.most_extra, _MOST_EXTRA) + 1))
            drawn = space.decode_all(rng.random((_PLATEAU_DRAWS, space.dimension(extra))), extra)
        else:
            drawn = draw_shapes(space, rng, _PLATEAU_DRAWS, space.capacity)
        parent = archive.parent(target, rng)
        ahead = parent.robustness < max(run.robustness for run in archive.runs)
        if space.inputs and ahead and rng.random() < _KEEP_START:
            return splice(space, parent.member, archive.decisive(parent, target)[1], drawn)
        return drawn


PROPOSER = Shapes
