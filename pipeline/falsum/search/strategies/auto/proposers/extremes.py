"""Drives one output, or two at once, beyond anything seen, whether or not the formula reads them."""

from collections import Counter
from itertools import combinations, product

import numpy as np

from falsum.inputs.population import Population
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.variation import evolve
from falsum.search.strategies.auto.archive import Archive, ArchivedRun, Target
from falsum.search.strategies.auto.proposer import Offer, Proposer
from falsum.search.strategies.auto.proposers._learned import descents
from falsum.surrogates.dynamics import Dynamics
from falsum.surrogates.dynamics_structure import StructurePrior

Direction = tuple[tuple[int, int], ...]  # channels, each with the sign of its extreme

_PRIOR, _BLIND_PRIOR = 0.04, 4.0
_FEWEST_VALUES = 8  # an output that takes fewer in every run has no slope to follow
_PAIRED = 5  # so many outputs are also driven in pairs
_BEST, _LATEST, _FITS = 5, 3, 3
_DRAWN, _ROUNDS, _GENERATIONS, _CHILDREN = 64, 2, 3, 128
_RECORD = 0.03  # of an output's range: a smaller advance ends the turn of a direction
_HASTE = 0.05  # of the range, what an extreme is worth more at the start of a run than at its end


class Extremes(Proposer):
    """Flags, limiters and protections tend to trip where some quantity is at an extreme."""

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        super().__init__(archive, rng)
        self._tries: Counter[Direction] = Counter()
        self._rounds = 0.0

    @property
    def prior(self) -> float:
        """High while nothing guides the search and some predicate has never changed."""
        margins = np.array([run.channels[: len(self.archive.objective.leaves)] for run in self.archive.runs])
        waiting = self.archive.blind and not np.ptp(margins, axis=(0, 2)).all()
        return _PRIOR + _BLIND_PRIOR * waiting / (1 + self._rounds) ** 3

    def offer(self, target: Target) -> Offer | None:
        archive, space, rng = self.archive, self.space, self.rng
        if not space.inputs or len(archive.runs) < 2:
            return None
        count = min(len(run.channels) for run in archive.runs)
        seen = np.array([run.channels[:count, : archive.layout.cells + 1] for run in archive.runs], float)
        graded = [
            k
            for k in archive.sketcher.output_channels(count)
            if len(np.unique(seen[:, k])) >= _FEWEST_VALUES * len(seen) ** 0.5
        ]
        if not graded:
            return None
        direction = self._direction(graded)
        channels, signs = map(list, zip(*direction, strict=True))
        scales = np.array(signs) / np.ptp(seen[:, channels], axis=(0, 2))
        records = (seen[:, channels] * scales[:, None]).max((0, 2))

        def shortfall(values: np.ndarray) -> np.ndarray:
            """From values by [channel, run, step]: how far the outputs stay from their records, at best."""
            short = (records[:, None, None] - values * scales[:, None, None]).max(0)
            return (short + np.linspace(0, _HASTE, short.shape[1])).min(1)

        shortfalls = shortfall(seen[:, channels].swapaxes(0, 1))
        best = [archive.runs[k] for k in np.argsort(shortfalls)[:_BEST]]
        runs = list(dict.fromkeys([*best, *archive.runs[-_LATEST:], archive.runs[0]]))
        prior = StructurePrior(archive.layout, len(runs), rng)
        structures = [prior.linear_response(), *(prior.nonlinear() for _ in range(_FITS - 1))]
        models = [
            Dynamics(archive.layout, runs, np.ones(len(runs)), one, rng, channels) for one in structures
        ]

        def error(model: Dynamics) -> np.ndarray:
            rows = [model.channels.index(k) for k in channels]
            return model.observed[rows] - model.fitted[rows]

        model = min(models, key=lambda model: np.abs(error(model)).mean((1, 2)) @ np.abs(scales))
        rows = [model.channels.index(k) for k in channels]

        def predict(inputs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
            return shortfall(model.respond(inputs, parameters)[rows])

        def cost(population: Population) -> np.ndarray:
            return predict(model.inputs_of(population), model.parameters_of(population))

        found = Population.join([model.members, draw_shapes(space, rng, _DRAWN, space.capacity)])
        for _ in range(_ROUNDS):
            found = evolve(space, rng, found, cost, space.capacity, _GENERATIONS, _CHILDREN)[0]
            found = Population.join([found, descents(model, predict, found.take([0]))])
        self._tries[direction] += 1

        def learn(run: ArchivedRun) -> None:
            if len(run.channels) >= count:
                reached = shortfall(run.channels[channels, None, : seen.shape[2]])[0]
                self._tries[direction] -= reached < shortfalls.min() - _RECORD

        return Offer(found.take(np.argsort(cost(found), kind="stable")), learn)

    def _direction(self, channels: list[int]) -> Direction:
        """The least tried; single outputs come before pairs."""
        groups = [*combinations(channels, 1), *combinations(channels[:_PAIRED], 2)]
        directions = [
            tuple(zip(group, signs, strict=True))
            for group in groups
            for signs in product((1, -1), repeat=len(group))
        ]
        turns = [(self._tries[one] + 0.6) * len(one) + 0.1 * self.rng.random() for one in directions]
        self._rounds = min(self._tries[one] for one in directions)
        return directions[int(np.argmin(turns))]


PROPOSER = Extremes
