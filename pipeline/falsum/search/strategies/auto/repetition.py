"""A proposer that varies a good run, and needs no model of the system."""

import numpy as np

from falsum.search.strategies.auto.archive import Target
from falsum.search.strategies.auto.proposer import Offer, Proposer, log_uniform


class Repetition(Proposer):
    """Repeats the switches that led up to the decisive moment, with a little jitter, for the whole run.

    One simulation then tries the same manoeuvre many times, and lets its effects add up.
    """

    @property
    def prior(self) -> float:
        return 0.9 if self.archive.guide.eventful or self.archive.flat else 0.2

    def offer(self, target: Target) -> Offer | None:
        space, rng = self.space, self.rng
        parent = self.archive.parent(target, rng)
        start, end = self.archive.decisive(parent, target)
        ticks, levels, counts, parameters = (array[0] for array in parent.member)
        switches = np.unique(
            [0, *(tick for row, count in zip(ticks, counts, strict=True) for tick in row[:count])]
        )
        last = np.searchsorted(switches, (start + end) // 2, "right") - 1
        first = max(0, last - rng.geometric(0.6))
        marks = switches[first : last + 1]
        lengths = np.diff(marks, append=min(end, np.append(switches, space.span)[last + 1]))
        if self.archive.guide.eventful and rng.random() < 0.9:
            lengths = np.minimum(lengths, (end - start) // 2)
        else:  # the formula sets no pace, so try one near that of the briefest step
            lengths = np.minimum(lengths, lengths.min() * log_uniform(rng, 1, 3))
            lengths = (lengths * log_uniform(rng, 0.5, 1.2)).astype(np.int64)
        lengths = np.maximum(lengths, space.rules.hold.max(initial=1))
        if len(marks) < 2 or 2 * lengths.sum() > space.span:
            return None
        population = space.blank(1)
        population.parameters[:] = parameters
        for i, room in enumerate(space.capacity):
            tiled = np.cumsum([0, *np.resize(lengths, room - 1)])
            count = population.counts[0, i] = (tiled < space.span).sum()
            motif = levels[i, np.searchsorted(ticks[i, : counts[i]], marks, "right") - 1]
            population.ticks[0, i, :count] = tiled[:count]
            population.levels[0, i, :count] = self._varied(motif, count)
        return Offer(space.conform(population))

    def _varied(self, motif: np.ndarray, count: int) -> np.ndarray:
        """Often its outer levels go to the bounds and stay exactly there: jitter would miss a saturation."""
        rng = self.rng
        jitter = rng.normal(size=count) * log_uniform(rng, 0.005, 0.05)
        if rng.random() < 0.7:
            outward = np.abs(motif - 0.5)
            pushed = (outward >= outward.max() * rng.random()) & (rng.random(len(motif)) < 0.7)
            motif = np.where(pushed, np.rint(motif), motif)
            jitter *= np.resize(motif % 1 > 0, count)
        return 1 - np.abs(1 - np.abs(np.resize(motif, count) + jitter))  # reflected at the bounds
