"""Returns to the moment at which a run did something rare, and goes on differently from there."""

import numpy as np

from falsum.inputs.editing import draw_uniform, rearranged
from falsum.inputs.population import Population
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.variation import splice
from falsum.search.strategies.auto.archive import Archive, ArchivedRun, Target
from falsum.search.strategies.auto.behaviours import Behaviours, Place
from falsum.search.strategies.auto.proposer import Offer, Proposer
from falsum.surrogates.sampling import log_uniform, weighted_index

_PRIORS = (0.08, 0.25, 3.0)  # by the archive's flatness
_MATURE = 8  # the prior grows over so many runs, since among a few everything is rare
_KINDS = {"mode": 4, "timing": 1, "level": 1.5, "pair": 1}  # a new mode says most about where a system can go
_RARITY = 3  # a place is chosen in proportion to its visits to this negative power
_SOONEST = 0.6  # the share of returns by the quickest way known; the others vary the way
_HURRIED = 0.4  # the share of returns that skip a detour, which leaves more time afterwards
_REPEATED = 0.3  # the share that repeat the last steps, in case the system counts them
_BY_SWITCHES = 0.3  # of those, the share whose steps are switches of the inputs, and not changes of mode
_HELD, _HOLD = 0.4, (0.01, 0.4)  # of the others, this share first holds the inputs, for such a share of a run
_UNIFORM = 0.6  # the share of continuations that are uniform, and not drawn from the prior over shapes
_TAILS = 4  # only so that one of them is new


class Novelty(Proposer):
    """Needs no slope: a violation that takes several steps is reached by keeping those already made."""

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        super().__init__(archive, rng)
        self._behaviours = Behaviours(archive)

    @property
    def prior(self) -> float:
        return _PRIORS[self.archive.flatness] * min(1, self.archive.count / _MATURE)

    def observe(self, member: Population, run: ArchivedRun | None) -> None:
        if run and self.space.inputs:
            self._behaviours.add(run)

    def offer(self, target: Target) -> Offer | None:
        space, rng, stride = self.space, self.rng, self.archive.layout.stride
        if (place := self._rare_place()) is None:
            return None
        run, cell = place.soonest if rng.random() < _SOONEST else place.latest
        modes, reached = self._behaviours.modes(run)[: cell + 1], (cell + 1) * stride
        stretches = [(0, reached)]
        if rng.random() < _HURRIED:
            start, end = self._detour(modes)
            stretches = [(0, start * stride), (end * stride, reached)]
        cut = sum(end - start for start, end in stretches)
        if rng.random() < _REPEATED:
            changes = np.append(0, np.flatnonzero(np.diff(modes[:-1])) + 2) * stride
            if len(changes) < 2 or rng.random() < _BY_SWITCHES:
                changes = np.unique(run.member.ticks[0].clip(0, reached - 1))
            start = int(changes[-min(rng.geometric(0.5), len(changes))])
            repeats = space.span // max(reached - start, 1) + 1
            return Offer(rearranged(space, run.member, stretches + [(start, reached)] * repeats))
        if rng.random() < _HELD:
            cut += int(log_uniform(rng, *_HOLD) * space.span)
        return Offer(splice(space, rearranged(space, run.member, stretches), cut, self._tails()))

    def _rare_place(self) -> Place | None:
        known = {kind: places for kind, places in self._behaviours.places.items() if len(places) > 1}
        if not known:
            return None
        kind = list(known)[weighted_index(self.rng, np.array([_KINDS[kind] for kind in known]))]
        places = list(known[kind].values())
        return places[
            weighted_index(self.rng, np.array([place.visits for place in places], float) ** -_RARITY)
        ]

    def _detour(self, modes: np.ndarray) -> tuple[int, int]:
        """Two cells in the same mode, more likely far apart. Often the first is the start."""
        alike = np.flatnonzero(
            modes == modes[0 if self.rng.random() < 0.5 else self.rng.integers(len(modes))]
        )
        ends = np.sort(self.rng.choice(alike, 4))
        return int(alike[0] if self.rng.random() < 0.5 else ends[0]), int(ends[-1])

    def _tails(self) -> Population:
        if self.rng.random() < _UNIFORM:
            return draw_uniform(self.space, self.rng, _TAILS)
        return draw_shapes(self.space, self.rng, _TAILS, self.space.capacity)


PROPOSER = Novelty
