"""Repeats the manoeuvre that came closest, and needs no model of the system."""

import numpy as np

from falsum.search.strategies.auto.archive import Target
from falsum.search.strategies.auto.proposer import Offer, Proposer
from falsum.surrogates.sampling import log_uniform

_PRIOR, _PRIOR_WITHOUT_SLOPE = 0.08, 1.2  # it matters where events or ties leave the models little to learn
_PATIENCE = 40  # runs that halve the latter: where repeating helps, it helps soon
_TRIES = 4  # a motif that is drawn may have too few switches, or be too long to repeat
_SHORT_MOTIF = 0.6  # the chance that a motif takes in no earlier switch: short ones repeat most often
_FORMULAS_PACE = 0.9  # how often a formula about events sets the pace
_LONGEST_STEP = (1, 3)  # otherwise steps are cut to such a multiple of the briefest,
_TEMPO = (0.5, 1.2)  # and scaled by such a factor, mostly to be faster
_JITTER = (0.005, 0.05)  # of levels, as a share of their range: each repeat is a slightly different try
_PUSHED = 0.7  # the share of motifs, and of their outer levels, that go to the bounds


class Repetition(Proposer):
    """Repeats the switches that led up to the decisive moment, with a little jitter, for the whole run.

    One simulation then tries the same manoeuvre many times, and lets its effects add up.
    """

    precedence = 6

    @property
    def prior(self) -> float:
        without_slope = self.archive.objective.about_events or self.archive.flatness == 1
        return _PRIOR + without_slope * _PRIOR_WITHOUT_SLOPE / (1 + self.archive.count / _PATIENCE)

    def offer(self, target: Target) -> Offer | None:
        return next(filter(None, (self._repeated(target) for _ in range(_TRIES))), None)

    def _repeated(self, target: Target) -> Offer | None:
        space, rng = self.space, self.rng
        parent = self.archive.parent(target, rng)
        start, end = self.archive.decisive(parent, target)
        ticks, levels, counts, parameters = (array[0] for array in parent.member)
        switches = np.unique(
            [0, *(tick for row, count in zip(ticks, counts, strict=True) for tick in row[:count])]
        )
        last = np.searchsorted(switches, (start + end) // 2, "right") - 1
        first = max(0, last - rng.geometric(_SHORT_MOTIF))
        marks = switches[first : last + 1]
        lengths = np.diff(marks, append=min(end, np.append(switches, space.span)[last + 1]))
        if self.archive.objective.about_events and rng.random() < _FORMULAS_PACE:
            lengths = np.minimum(lengths, (end - start) // 2)
        else:
            lengths = np.minimum(lengths, lengths.min() * log_uniform(rng, *_LONGEST_STEP))
            lengths = (lengths * log_uniform(rng, *_TEMPO)).astype(np.int64)
        switching = [i for i, room in enumerate(space.capacity) if room > 1]
        lengths = np.maximum(lengths, max(map(space.shortest_step, switching), default=1))
        if len(marks) < 2 or 2 * lengths.sum() > space.span:
            return None
        population = space.blank(1)
        population.parameters[:] = parameters
        for i, room in enumerate(space.capacity):
            tiled = np.cumsum([0, *np.resize(lengths, room - 1)])
            count = population.counts[0, i] = (tiled < space.span).sum()
            motif = levels[i, np.searchsorted(ticks[i, : counts[i]], marks, "right") - 1]
            population.ticks[0, i, :count] = tiled[:count]
            population.levels[0, i, :count] = (
                np.resize(motif, count) if space.input_axes.unordered[i] else self._varied(motif, count)
            )
        return Offer(space.conform(population))

    def _varied(self, motif: np.ndarray, count: int) -> np.ndarray:
        """Often its outer levels go to the bounds and stay exactly there: jitter would miss a saturation."""
        rng = self.rng
        jitter = rng.normal(size=count) * log_uniform(rng, *_JITTER)
        if rng.random() < _PUSHED:
            outward = np.abs(motif - 0.5)
            pushed = (outward >= outward.max() * rng.random()) & (rng.random(len(motif)) < _PUSHED)
            motif = np.where(pushed, np.rint(motif), motif)
            jitter *= np.resize(motif % 1 > 0, count)
        return 1 - np.abs(1 - np.abs(np.resize(motif, count) + jitter))  # reflected at the bounds


PROPOSER = Repetition
