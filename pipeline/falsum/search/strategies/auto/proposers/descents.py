"""For models without input signals: descends from the best run, and while that stalls, into other basins."""

from copy import deepcopy
from itertools import count

import numpy as np

from falsum.inputs.axes import evenly
from falsum.inputs.editing import draw_uniform
from falsum.inputs.population import Population
from falsum.logic.formula import Formula
from falsum.search.strategies.auto.archive import Archive, ArchivedRun, Target
from falsum.search.strategies.auto.descent.descent import NARROWEST, WIDEST, Confinement, Descent
from falsum.search.strategies.auto.descent.outlook import Outlook
from falsum.search.strategies.auto.descent.records import Records
from falsum.search.strategies.auto.descent.region import EVERYWHERE
from falsum.search.strategies.auto.descent.scores import Scores, parts_of
from falsum.search.strategies.auto.proposer import Offer, Proposer
from falsum.surrogates.sampling import log_uniform, weighted_index

_PRIOR = 6.0  # it does its own exploring, so it needs most of the budget even while it gains nothing
_OPENING, _RIVALS_OPENING = 4, 2  # a descent begins with so many draws, and one more for every two parameters
_DRAWS = 8  # of which the one farthest from all runs is taken
_RECORDS = 0.8  # while the goal shows no slope, this share of steps drives other outputs
_UNBOUNDED, _UNBOUNDED_STALLED = 0.3, 0.5  # the share of the leader's steps that ignore its trust region
_RIVAL = 0.7  # the share of steps that go to a rival while the leader stalls
_CONFINED = 0.6  # the share of rivals that one parameter keeps away from the leader; the rest start afresh
_APART = 0.25  # of its range: how far from the leader that parameter starts
_SAME_BASIN = 0.1  # a rival has joined the leader once no parameter differs by this share of its range
_MOVED = 1e-6  # more than rounding


class Descents(Proposer):
    """Each goal has a leader, which steps from the best of all runs, and at times one rival."""

    prior = _PRIOR

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        super().__init__(archive, rng)
        self._axes = self.space.parameter_axes
        self._scores, self._records = Scores(archive), Records(archive, rng)
        self._leaders: dict[Formula, Descent] = {}
        self._rivals: dict[Formula, Descent] = {}
        self._numbers, self._author = count(1), 0

    def observe(self, member: Population, run: ArchivedRun | None) -> None:
        if self.space.inputs:
            return
        self._scores.add(member.parameters, run, self._author)
        self._author = 0
        if run:
            self._records.add(run)

    def offer(self, target: Target) -> Offer | None:
        if self.space.inputs or not self._axes.varies.any():
            return None
        goal, rng = self._strict(target), self.rng
        if goal not in self._leaders:
            self._leaders[goal] = Descent(self._scores, Outlook(self.archive, goal, rng))
        leader = self._leaders[goal]
        if not self._has_opened(leader, _OPENING):
            return Offer(self._drawn())
        if self._scores.stuck(goal):
            levels = self._records.step(self._pending()) if rng.random() < _RECORDS else None
            return Offer(
                draw_uniform(self.space, rng, _DRAWS) if levels is None else self._population(levels)
            )
        if goal in self._rivals and self._rivals[goal].own_scores().min() <= leader.own_scores().min():
            leader.take_over(self._rivals.pop(goal))
        if not leader.stalled:
            radius = EVERYWHERE if rng.random() < _UNBOUNDED and leader.radius < WIDEST else None
        elif rng.random() < _RIVAL:
            return self._rivals_offer(leader)
        else:
            radius = EVERYWHERE if rng.random() < _UNBOUNDED_STALLED else log_uniform(rng, NARROWEST, WIDEST)
        return self._offer(self._population(leader.step(self._pending(), radius)), leader)

    def _strict(self, target: Target) -> Formula:
        """The target's goal or its strict twin, which an outlook can split into condition and consequence."""
        objective = self.archive.objective
        goal = objective.goals[target.goal or 0]
        parts = sorted({objective.strict.get(k, k) for k in parts_of(goal)})
        return next(one for one in (goal, *objective.goals) if parts_of(one) == parts)

    def _has_opened(self, descent: Descent, draws: int) -> bool:
        """Whether it has runs enough to learn from. Those that failed teach something too."""
        own = self._scores.authors == descent.number if descent.number else self._scores.authors >= 0
        return own.sum() >= draws + self._axes.varies.sum() / 2 and np.isfinite(descent.own_scores()).any()

    def _rivals_offer(self, leader: Descent) -> Offer:
        goal, rival = leader.outlook.goal, self._rivals.get(leader.outlook.goal)
        if rival is None or self._is_over(rival, leader):
            if self.rng.random() < _CONFINED:
                return Offer(self._confine_rival(leader))
            rival = self._rivals[goal] = Descent(
                self._scores, Outlook(self.archive, goal, self.rng), next(self._numbers)
            )

        if self._has_opened(rival, _RIVALS_OPENING):
            return self._offer(self._population(rival.step(self._pending())), rival)
        return self._offer(self._drawn(), rival)

    def _is_over(self, rival: Descent, leader: Descent) -> bool:
        scores = rival.own_scores()
        if np.isinf(scores).all():  # a confined one has only its start, which failed or is still running
            return rival.confinement is not None
        bests = self._axes.features(self._scores.levels[[scores.argmin(), leader.own_scores().argmin()]])
        return rival.stalled or np.ptp(bests, axis=0).max() < _SAME_BASIN

    def _offer(self, candidates: Population, author: Descent) -> Offer:
        def learn(run: ArchivedRun) -> None:
            self._author = author.number
            if self.space.distances(run.member, candidates, 1).min() > _MOVED:
                # A constraint moved it. What was asked for gives that run too, and must not stay tempting.
                self._scores.add(candidates.parameters[:1], run, author.number)

        return Offer(candidates, learn)

    def _confine_rival(self, leader: Descent) -> Population:
        """Starts a rival at the leader's best run with one parameter changed, likely one that matters.

        It learns from all runs, so it soon has the other parameters where that change needs them.
        """
        axes, rng = self._axes, self.rng
        effects = np.bincount(axes.sources, np.diag(leader.outlook.metric)) / np.bincount(axes.sources)
        k = weighted_index(rng, axes.varies * np.sqrt(effects))
        start = axes.to_log(self._scores.levels[[leader.own_scores().argmin()]])
        old = new = start[0, k]
        while abs(new - old) <= (0 if axes.unordered[k] else _APART):
            new = float(evenly(np.array(rng.random()), axes.steps[k]))
        border = (old + new) / 2
        bounds = (new, new) if axes.unordered[k] else (border, 1.0) if new > old else (0.0, border)
        outlook = deepcopy(leader.outlook, {id(rng): rng})
        self._rivals[outlook.goal] = Descent(self._scores, outlook, confinement=Confinement(k, *bounds))
        start[0, k] = new
        return self._population(axes.from_log(start))

    def _pending(self) -> np.ndarray:
        return np.vstack(
            [self._scores.levels[:0], *(one.parameters for one in self.archive.pending.values())]
        )

    def _drawn(self) -> Population:
        drawn = draw_uniform(self.space, self.rng, _DRAWS)
        tried = self._population(np.vstack([self._scores.levels, self._pending()]))
        return drawn.take(np.argsort(-self.space.distances(drawn, tried, 1).min(1)))

    def _population(self, levels: np.ndarray) -> Population:
        population = self.space.blank(len(levels))
        population.parameters[:] = levels
        return self.space.conform(population)


PROPOSER = Descents
