"""What the proposers share that learn a model from whole traces, and search the model."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from falsum.inputs.population import Population
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.variation import evolve
from falsum.search.strategies.auto.archive import NOTABLE, TINY, ArchivedRun, Target
from falsum.search.strategies.auto.objective import FAR, UNMET
from falsum.search.strategies.auto.predictor import Predictor
from falsum.search.strategies.auto.proposer import Offer, Proposer
from falsum.surrogates.sampling import log_uniform
from falsum.surrogates.trace_model import TraceModel

_PATIENCE = 4  # proposals in a row that may miss before a learned model is no longer urgent
_MOST_MARGINS = 100  # a model's cost grows with their square: at 1,000, a proposal takes many seconds
_ONE_GOAL_FROM = 2  # runs without progress; until then, whichever goal can be lowered most is the target
_WORTHWHILE = 0.02  # a smaller predicted gain, as a share of the score, is not worth a simulation
_UNCHANGED = 0.01  # a run whose score moved by less than this share taught nothing
_NEW = 5e-4  # an input that lies nearer than this to a known run is that run
# A model of fewer runs knows directions, not details. A held extreme with this share of its gain goes first.
_YOUNG, _NEARLY_AS_GOOD = 8, 0.6
# From so many runs on, no violation deeper than such a number of spreads is sought: it would only lead
# farther from what is known.
_DEPTH_FROM, _DEPTH = 3, (0.2, 2)
# After those misses, this share of searches is charged such a share of the model's recent optimism.
_CAREFUL, _HEEDED = 0.6, (0.2, 1.0)
_WARY = 0.85  # how often failed runs are avoided; not always, since failures may strike at random
_DETAIL_COST = 0.02  # in misfits, for e times as many control points
_BEYOND_DOUBT = 2  # in misfits: a predicted violation this deep needs no more search
# The effort of the search in one model, which keeps a proposal to tens of milliseconds.
_ROUNDS, _GENERATIONS, _CHILDREN, _DRAWN, _CORNERS = 5, 6, 192, 128, 24
_NUDGE = 0.05  # of a level, to measure a slope
_MOST_NUDGES = 480  # beyond so many levels, neighbouring steps are nudged together: each costs a prediction
_STEP_LENGTHS = (1.0, 0.3)  # against the slope: to the bound, or part of the way
_LEAST_SLOPES = (1e-4, 0.02, 0.1, 0.4)  # as shares of the steepest: from moving every level to moving a few


class Learned(Proposer):
    """Fits a few models of random structure and searches the best, which stands in for posterior sampling."""

    # The range of shares of the anchor's score that a move across the whole box must be predicted to gain.
    caution: tuple[float, float]
    _misses = 0
    _optimism = 0.0  # by how much its proposals have fallen short of the prediction, over their distance

    @abstractmethod
    def predictors(self, anchor: ArchivedRun, target: Target) -> list[Predictor]: ...

    @property
    def urgent(self) -> bool:
        return self._misses < _PATIENCE

    def offer(self, target: Target) -> Offer | None:
        if self.archive.blind and self.archive.count > 1:
            return None
        if len(self.archive.objective.leaves) > _MOST_MARGINS:
            return None
        if self.archive.stalled < _ONE_GOAL_FROM:
            target = target._replace(goal=None)
        anchor = self.archive.parent(target, self.rng)
        predictor = min(self.predictors(anchor, target), key=lambda predictor: predictor.misfit)
        if not predictor.credible:
            self._misses += 1
            return Offer(self.space.blank(0))
        now = float(target.of(anchor.scores))
        corners = self._corners()
        # After misses, the model is often trusted only near the anchor, as far as its last errors allow.
        careful = self._misses >= _PATIENCE and self.rng.random() < _CAREFUL
        caution = log_uniform(self.rng, *self.caution) * abs(now)
        if careful:
            predictor.fade, caution = 0, caution + self._optimism * log_uniform(self.rng, *_HEEDED)
        found = self._search(predictor, now, corners, caution)
        objective = self.archive.objective
        parts_may_conflict = len(objective.parts) != len(objective.goals)
        if self.space.inputs and self.archive.count < _YOUNG and not parts_may_conflict:
            gains, most = now - predictor(corners)[0], now - max(0, predictor(found)[0][0])
            order = np.argsort(-gains, kind="stable")
            found = Population.join([corners.take(order[gains[order] > _NEARLY_AS_GOOD * most]), found])
        new = self.space.distances(found, predictor.model.members, predictor.model.steps).min(1) > _NEW
        better = predictor(found)[0] < now - _WORTHWHILE * abs(now)

        def learn(run: ArchivedRun) -> None:
            gain = (now - float(target.of(run.scores))) / (abs(now) + TINY)
            predicted, distance = predictor(run.member)
            shortfall = max(0.0, min(float(target.of(run.scores)), UNMET + now) - max(predicted[0], 0))
            self._optimism += (shortfall / max(distance[0], _NEW) - self._optimism) / 2
            if gain > NOTABLE:
                self._misses = 0
            else:  # a worse run at least shows the model its error
                self._misses += 2 if abs(gain) < _UNCHANGED else 1

        if careful and not (new & better).any():
            self._optimism /= 3
        return Offer(found.take(np.flatnonzero(new & better)), learn)

    def _corners(self) -> Population:
        corners = self.space.decode_all(self.rng.integers(2, size=(_CORNERS, self.space.dimension())))
        corners.counts[:] = 1
        return self.space.relabel(corners, self.rng)

    def _search(self, predictor: Predictor, now: float, corners: Population, caution: float) -> Population:
        archive, space, rng, tried = self.archive, self.space, self.rng, predictor.model.members
        deep_enough = -np.inf if tried.size < _DEPTH_FROM else -log_uniform(rng, *_DEPTH)
        wary = bool(archive.failures) and rng.random() < _WARY

        def cost(population: Population) -> np.ndarray:
            """A predicted gain must pay for its distance, and for detail finer than the model's own error."""
            score, distance = predictor(population)
            detail = _DETAIL_COST * predictor.misfit * np.log(population.counts).sum(1)
            costs = np.maximum(score, deep_enough) + caution * distance + detail
            return costs + FAR * archive.likely_to_fail(population) if wary else costs

        drawn = draw_shapes(space, rng, _DRAWN, space.capacity)
        found = Population.join([tried, corners, drawn, _descents(predictor, tried)])
        least = now
        for _ in range(_ROUNDS if tried.size > 1 else 1):
            found = evolve(space, rng, found, cost, space.capacity, _GENERATIONS, _CHILDREN)[0]
            found = Population.join([found, _descents(predictor, found)])
            costs = cost(found)
            found = found.take(np.argsort(costs, kind="stable"))
            gain, least = least - costs.min(), costs.min()
            # Gains within the model's error are not worth chasing, nor is a violation beyond doubt.
            if gain < predictor.misfit + _WORTHWHILE * abs(now) or least < -_BEYOND_DOUBT * predictor.misfit:
                break
        return found


def _descents(predictor: Predictor, population: Population) -> Population:
    first = population.take([0])
    return descents(predictor.model, predictor.around(first), first)


def descents(
    model: TraceModel, predict: Callable[[np.ndarray, np.ndarray], np.ndarray], member: Population
) -> Population:
    """Steps against the sign of the slope, which find long bang-bang inputs that evolution misses."""
    space = model.layout.space
    if not space.inputs:
        return member
    levels = model.inputs_of(member)
    _, inputs, steps = levels.shape
    blocks = min(steps, max(1, _MOST_NUDGES // inputs))
    block = np.arange(steps) * blocks // steps
    nudges = np.eye(inputs * blocks + 1, inputs * blocks, -1).reshape(-1, inputs, blocks)[..., block]
    scores = predict(levels + _NUDGE * nudges, model.parameters_of(member).repeat(len(nudges), 0))
    slope = (scores[1:] - scores[0]).reshape(inputs, blocks)[:, block]
    by_steepness = 2 * slope / (np.abs(slope).max(0) + TINY)  # so that the best of several choices wins
    moves = [(length, least) for length in _STEP_LENGTHS for least in _LEAST_SLOPES]
    population = space.blank(len(moves))
    population.parameters[:] = member.parameters
    for k, (length, least) in enumerate(moves):
        steep = np.abs(slope) > least * np.abs(slope).max()
        moved = (
            levels
            - length * np.where(space.input_axes.indicators[:, None], by_steepness, np.sign(slope)) * steep
        )
        for i, row in enumerate(np.clip(space.input_axes.levels(moved)[0], 0, 1)):
            jumps = np.abs(np.diff(row, prepend=np.inf))
            kept = np.sort(np.argsort(-jumps, kind="stable")[: min(space.capacity[i], (jumps > 0).sum())])
            population.counts[k, i] = len(kept)
            population.ticks[k, i, : len(kept)] = model.edges[kept]
            means = np.add.reduceat(row, kept) / np.diff(kept, append=steps)
            population.levels[k, i, : len(kept)] = row[kept] if space.input_axes.unordered[i] else means
    return space.conform(population)
