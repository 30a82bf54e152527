"""Proposers that learn a model from whole traces, and search the model."""

from abc import abstractmethod

import numpy as np

from falsum.inputs.population import Population
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.variation import evolve
from falsum.search.strategies.auto.archive import NOTABLE, Run, Target
from falsum.search.strategies.auto.dynamics import Dynamics
from falsum.search.strategies.auto.objective import FAR
from falsum.search.strategies.auto.proposer import Offer, Proposer, log_uniform
from falsum.search.strategies.auto.structure import Structure, StructurePrior
from falsum.search.strategies.auto.surface import Surface
from falsum.search.strategies.auto.surrogate import Surrogate

PATIENCE = 4  # proposals in a row that may miss before a learned model loses its first place
ROUNDS = 5  # of search in one model, at most


class Learned(Proposer):
    """Fits a few models of random structure and searches the best, which stands in for posterior sampling."""

    _misses = 0

    @abstractmethod
    def _surrogates(self, anchor: Run, target: Target) -> list[Surrogate]: ...

    @abstractmethod
    def _caution(self) -> float:
        """The share of the anchor's score that a move across the whole range must be predicted to gain."""

    def offer(self, target: Target) -> Offer | None:
        if self.archive.stalled < 2:
            target = target._replace(goal=None)
        anchor = self.archive.parent(target, self.rng)
        surrogate = min(self._surrogates(anchor, target), key=lambda surrogate: surrogate.misfit)
        if not surrogate.credible:
            self._misses += 1
            return Offer(self.space.blank(0))
        now = float(target.of(anchor.scores))
        corners = self._corners()
        found = self._search(surrogate, now, corners)
        guide = self.archive.guide
        if self.space.inputs and self.archive.count < 8 and len(guide.parts) == len(guide.goals):
            # So young a model knows directions, not details. Unless parts pull against each other, a held
            # extreme that is nearly as good goes first.
            gains, most = now - surrogate(corners)[0], now - max(0, surrogate(found)[0][0])
            order = np.argsort(-gains, kind="stable")
            found = Population.join([corners.take(order[gains[order] > 0.6 * most]), found])
        new = self.space.distances(found, surrogate.model.members, surrogate.model.steps).min(1) > 5e-4
        better = surrogate(found)[0] < now - 0.02 * abs(now)

        def learn(run: Run) -> None:
            gain = (now - float(target.of(run.scores))) / (abs(now) + 1e-12)
            # A run that is worse shows the model its error; one that is just the same shows nothing.
            self._misses = 0 if gain > NOTABLE else self._misses + 1 + (abs(gain) < 0.01)

        return Offer(found.take(np.flatnonzero(new & better)), learn)

    def _corners(self) -> Population:
        corners = self.space.decode_all(self.rng.integers(2, size=(24, self.space.dimension())))
        corners.counts[:] = 1
        return self.space.conform(corners)

    def _search(self, surrogate: Surrogate, now: float, corners: Population) -> Population:
        archive, space, rng, known = self.archive, self.space, self.rng, surrogate.model.members
        caution = self._caution() * abs(now)
        deep_enough = -np.inf if known.size < 3 else -log_uniform(rng, 0.2, 2)
        wary = bool(archive.failures) and rng.random() < 0.85  # not always: failures may strike at random

        def cost(population: Population) -> np.ndarray:
            """A predicted gain must pay for its distance, and for detail finer than the model's own error."""
            score, distance = surrogate(population)
            detail = 0.06 * surrogate.misfit * np.log(population.counts).sum(1)
            costs = np.maximum(score, deep_enough) + caution * distance + detail
            return costs + FAR * archive.likely_to_fail(population) if wary else costs

        drawn = draw_shapes(space, rng, 128, space.capacity)
        found = Population.join([known, corners, drawn, _descents(surrogate, known.take([0]))])
        least = now
        for _ in range(ROUNDS if known.size > 1 else 1):
            found = evolve(space, rng, found, cost, space.capacity, generations=6, size=192)[0]
            found = Population.join([found, _descents(surrogate, found.take([0]))])
            costs = cost(found)
            found = found.take(np.argsort(costs, kind="stable"))
            gain, least = least - costs.min(), costs.min()
            # Gains within the model's error are not worth chasing, nor is a violation beyond doubt.
            if gain < surrogate.misfit + 0.02 * abs(now) or least < -2 * surrogate.misfit:
                break
        return found


class LearnedDynamics(Learned):
    _champion: Structure | None = None  # the nonlinear structure that last fitted best

    @property
    def prior(self) -> float:
        return 1.4 if self.space.inputs else 0.3

    @property
    def urgent(self) -> bool:
        """Early on, nothing else learns as much from so few runs."""
        return bool(self.space.inputs) and self.archive.count < 12 and self._misses < PATIENCE

    def _caution(self) -> float:
        return log_uniform(self.rng, 0.01, 0.1)

    def _surrogates(self, anchor: Run, target: Target) -> list[Surrogate]:
        archive, rng = self.archive, self.rng
        runs = list(dict.fromkeys([anchor, *archive.ranked(target)[:8], *archive.runs[-2:]]))
        weights = np.arange(1, len(runs) + 1) ** -0.7
        prior = StructurePrior(archive.sketcher.cells, len(self.space.inputs), len(runs), rng)

        def fit(structure: Structure) -> Surrogate:
            return Surrogate(Dynamics(archive, runs, weights, structure, rng), weights, target)

        if len(runs) == 1:
            return [fit(prior.nonlinear()) for _ in range(6)]
        # The champion, a stranger and four crosses: the structure climbs from one proposal to the next.
        champion = self._champion or prior.nonlinear()
        best = fit(champion)
        for k in range(5):
            structure = champion.crossed(prior.nonlinear(), rng) if k else prior.nonlinear()
            if (rival := fit(structure)).misfit <= best.misfit:
                champion, best = structure, rival
        self._champion = champion
        return [best, fit(prior.linear_response()), fit(prior.linear_response())]


class LearnedSurface(Learned):
    prior = 1.0

    @property
    def urgent(self) -> bool:
        return self._misses < PATIENCE

    def offer(self, target: Target) -> Offer | None:
        return super().offer(target) if self.space.parameters and self.archive.count > 3 else None

    def _caution(self) -> float:
        return log_uniform(self.rng, 0.07, 7)

    def _surrogates(self, anchor: Run, target: Target) -> list[Surrogate]:
        archive, space, rng = self.archive, self.space, self.rng
        distances = space.distances(Population.join([run.member for run in archive.runs]), anchor.member, 8)
        nearest = np.argsort(distances[:, 0], kind="stable")[: 5 * (2 + space.dimension())]
        runs = list(dict.fromkeys([anchor, *(archive.runs[k] for k in nearest)]))
        diagonal = np.sqrt(len(space.parameters) + len(space.inputs))
        surfaces = [
            Surface(archive, runs, diagonal * log_uniform(rng, 0.15, 2), log_uniform(rng, 1e-6, 2), aligned)
            for aligned in (False, True) * 4
        ]
        return [Surrogate(surface, 1 / np.arange(1, len(runs) + 1), target) for surface in surfaces]


def _descents(surrogate: Surrogate, member: Population) -> Population:
    """Steps against the sign of the slope, which find long bang-bang inputs that evolution misses."""
    model, space = surrogate.model, surrogate.model.archive.space
    if not space.inputs:
        return member
    levels = model.inputs_of(member)
    _, inputs, steps = levels.shape
    nudges = np.eye(inputs * steps + 1, inputs * steps, -1).reshape(-1, inputs, steps)
    scores = surrogate.predict(levels + 0.05 * nudges, member.parameters.repeat(len(nudges), 0))[0]
    slope = (scores[1:] - scores[0]).reshape(inputs, steps)
    moves = [(length, least) for length in (1.0, 0.3) for least in (1e-4, 0.02, 0.1, 0.4)]
    population = space.blank(len(moves))
    population.parameters[:] = member.parameters
    for k, (length, least) in enumerate(moves):
        steep = np.abs(slope) > least * np.abs(slope).max()
        for i, row in enumerate(np.clip(levels[0] - length * np.sign(slope) * steep, 0, 1)):
            jumps = np.abs(np.diff(row, prepend=np.inf))
            kept = np.sort(np.argsort(-jumps, kind="stable")[: min(space.capacity[i], (jumps > 0).sum())])
            population.counts[k, i] = len(kept)
            population.ticks[k, i, : len(kept)] = model.edges[kept]
            population.levels[k, i, : len(kept)] = np.add.reduceat(row, kept) / np.diff(kept, append=steps)
    return space.conform(population)
