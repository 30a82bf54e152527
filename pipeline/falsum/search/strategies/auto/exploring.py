"""Proposers that look far from the runs so far."""

import numpy as np

from falsum.inputs.population import Population
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.variation import evolve, splice
from falsum.search.strategies.auto.archive import Target
from falsum.search.strategies.auto.proposer import Offer, Proposer


class Shapes(Proposer):
    """Draws from the prior over signal shapes; early on, the draw least like anything tried.

    Where robustness is flat it takes over, and most of its draws are uniform: the prior favours extremes,
    and nothing would correct it if the violation needs moderate values.
    """

    @property
    def prior(self) -> float:
        return 6.0 if self.archive.flat else 0.3

    def offer(self, target: Target) -> Offer:
        if self.archive.flat:
            return Offer(self._on_a_plateau(target))
        size = max(2, 60 // self.archive.count)
        drawn = draw_shapes(self.space, self.rng, size, self.space.capacity)
        known = Population.join([run.member for run in self.archive.runs])
        return Offer(drawn.take(np.argsort(-self.space.distances(drawn, known, 8).min(1))))

    def _on_a_plateau(self, target: Target) -> Population:
        """A run that reached a lower level often keeps its start, so that stages are won one by one."""
        archive, space, rng = self.archive, self.space, self.rng
        if rng.random() < 0.7:
            extra = int(rng.integers(min(space.most_extra, 24) + 1))
            drawn = space.decode_all(rng.random((4, space.dimension(extra))), extra)
        else:
            drawn = draw_shapes(space, rng, 4, space.capacity)
        parent = archive.parent(target, rng)
        ahead = parent.robustness < max(run.robustness for run in archive.runs)
        if space.inputs and ahead and rng.random() < 0.6:
            return splice(space, parent.member, archive.decisive(parent, target)[1], drawn)
        return drawn


class Processes(Proposer):
    """Samples by the probability of a violation, under the per-part Gaussian processes."""

    @property
    def prior(self) -> float:
        return 0.35 if self.space.inputs else 1.0

    def offer(self, target: Target) -> Offer | None:
        archive, space = self.archive, self.space
        if archive.count < 4:
            return None
        archive.processes.fit(tuning=10)
        best = [run.member for run in archive.ranked(target)[:8]]
        start = Population.join([draw_shapes(space, self.rng, 128, space.capacity), *best])
        # A violation from far away is likeliest wherever least is known, so often aim only part of the way.
        share = self.rng.uniform(0.3, 1) if self.rng.random() < 0.6 else 0.0
        levels = share * np.nan_to_num(archive.ranked(target)[0].parts, posinf=0, neginf=0)

        def surprise(population: Population) -> np.ndarray:
            failing = archive.likely_to_fail(population) if archive.failures else 0
            return 10 * failing - archive.violation_chance(population, levels)

        return Offer(
            evolve(
                space, self.rng, start, surprise, space.capacity, generations=4, size=96, temperature=0.03
            )[0]
        )
