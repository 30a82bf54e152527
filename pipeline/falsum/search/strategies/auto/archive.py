"""What the proposers know: the runs worth remembering, and the goal to attack next."""

from collections import deque
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from falsum.inputs.population import Population
from falsum.search.strategies.auto.foresight import Foresight
from falsum.search.strategies.auto.objective import by_period, objective_of
from falsum.search.strategies.auto.sketch import Sketcher
from falsum.search.strategy import Observation, Problem
from falsum.surrogates.part_processes import logged_scores
from falsum.surrogates.sampling import weighted_index
from falsum.surrogates.stimulus_processes import StimulusProcesses
from falsum.surrogates.trace_model import TrainingRun

KEPT, RECENT = 64, 8  # so many runs are kept: the best for some goal, and the latest
KEPT_FAILURES = 32
COARSE_CELLS = 8  # of time, over which inputs are compared to find a run's neighbours
TINY = 1e-12  # keeps a score of zero out of a denominator
NOTABLE = 0.05  # a gain of this share of the best score counts as progress
_PERIOD_RANK = 4  # to be kept, a run must rank this much higher in one period than over the whole run
_PERIOD_GAIN = 0.1  # what a gain in one period is worth, against one over the whole run
_FLAT_TIES, _FLAT_SURPLUS = 8, 3  # so many ties at the best, or runs beyond two a level, are no accident
_FEW_LEVELS = 4  # more different scores than this are a slope, however often they tie
_RIVAL = 0.15  # a runner-up differs from every better one by this share of the ranges, on average
_DIGITS = 6  # scores that agree to so many decimals tie
_LONGEST_LEAD = 3  # in distances from zero: one very bad run must not make a goal look promising
_LEAST_PROMISE = 1e-3  # so that no goal is given up for good
_GOAL_PATIENCE = 4  # so many fruitless attempts halve a goal's chance of being chosen
_PERIOD_PATIENCE = 6  # after so many runs without progress, a quarter of the targets are single periods
_RUNNER_UP_PATIENCE, _LONGEST_STALL = 40, 60  # after 40 such runs, half of the parents are runners-up
_FAILURE_REACH = 1.5  # a failure counts until it lies this much farther away than a run that worked
_PREDICT_FROM = 3  # runs; a process fitted to fewer says nothing
_REFIT = (
    1.15  # predictions that are only logged must be cheap: their fit is renewed at so many times its runs
)


@dataclass(frozen=True, eq=False)
class ArchivedRun(TrainingRun):
    moments: np.ndarray  # [part of the objective, moment]
    instants: np.ndarray  # the same shape: the tick at which each of those values is taken
    labels: np.ndarray  # [cell edge]: a number for the texts that outputs show
    robustness: float
    parts: tuple[float, ...]  # the robustness of each of the problem's parts
    scores: np.ndarray  # [goal, period], period 0 being the whole run


class Target(NamedTuple):
    """What one proposal tries to lower."""

    goal: int | None  # None for whichever is lowest
    period: int

    def of(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, self.period].min(0) if self.goal is None else scores[self.goal, self.period]


class Archive:
    """Bounded in size, so that a proposal costs the same however long the search has run."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.space, self.objective = problem.space, objective_of(problem.formula, problem.space)
        self.sketcher = Sketcher(self.space, self.objective)
        self.layout = self.sketcher.layout
        self.foresight = Foresight(self.space, self.objective, self.layout)
        self.processes = StimulusProcesses(self.space, problem.parts, rng)
        self.runs: list[ArchivedRun] = []
        self.failures: deque[Population] = deque(maxlen=KEPT_FAILURES)
        self.pending: dict[int, Population] = {}  # what is being simulated, by the proposal's id
        self.count = 0  # of all the runs that were added
        self.stalled = 0  # runs since the last progress
        self.flatness = 0  # 1 if many runs tie in robustness, and 2 if their scores take only a few levels
        self.blind = False  # every run has the same scores, as before anything has set off a flag
        self._fitted_at = 0
        self._attempts = np.zeros(len(self.objective.goals))  # at each goal, since its last progress

    def add(
        self, member: Population, observation: Observation, target: Target | None
    ) -> tuple[ArchivedRun | None, float]:
        """The run, and what it gained: the share of the way to zero, discounted for an unpromising goal.

        A run whose digest cannot be read is known by its scores alone, which serve only the forecasts.
        """
        stimulus, extended = observation.proposal.stimulus, self.sketcher.extended
        if observation.digest is None or not (sketch := self.sketcher.sketch(observation.digest)):
            self.processes.add(member, observation.parts, observation.robustness)
            return None, 0.0
        inputs = extended.rasterize(extended.population([stimulus]), self.layout.edges)[0]
        moments = sketch.moments.astype(float)
        scores = self.objective.scores(by_period(moments))
        run = ArchivedRun(
            member,
            inputs,
            sketch.channels,
            moments,
            sketch.instants,
            sketch.labels,
            observation.robustness,
            observation.parts,
            scores,
        )
        best = self._scores().min(0) if self.runs else run.scores
        self.runs.append(run)
        self.count += 1
        if len(self.runs) > KEPT:
            self._forget_one()
        self._survey()

        gains, promise = np.clip((best - run.scores) / (np.abs(best) + TINY), 0, 1), self._promise()[:, 0]
        by_goal = np.maximum(gains[:, 0], _PERIOD_GAIN * gains.max(1))
        gain = float((by_goal * promise / promise.max()).max())
        self.stalled = 0 if gain > NOTABLE or self.count == 1 else self.stalled + 1
        if target is not None:
            self._attempts[target.goal] += 1
        self._attempts[gains[:, 0] > NOTABLE] = 0
        self.processes.add(run.member, observation.parts, float(run.scores[promise.argmax(), 0]))
        return run, gain

    def _forget_one(self) -> None:
        """Of the older runs, the one whose best rank, for any goal, is the worst."""
        ranks = self._scores().argsort(0, kind="stable").argsort(0)
        best_ranks = np.minimum(ranks[:, :, 0], _PERIOD_RANK * ranks.min(2)).min(1)
        del self.runs[int(best_ranks[:-RECENT].argmax())]

    @property
    def flat(self) -> bool:
        """Whether many runs tie in robustness, at the lowest or on a few levels."""
        return self.flatness > 0

    def _survey(self) -> None:
        """How much slope the runs show."""
        least = self._scores()[:, :, 1:].min(2).round(_DIGITS)
        self.blind = len(least) > 1 and not np.ptp(least, axis=0).any()
        if self.blind or all(map(_terraced, least.T)):
            self.flatness = 2
        else:
            self.flatness = int(_tied(np.array([run.robustness for run in self.runs])))

    def distances(self, population: Population) -> np.ndarray:
        """By [member, run]."""
        return self.space.distances(
            population, Population.join([run.member for run in self.runs]), COARSE_CELLS
        )

    def _scores(self) -> np.ndarray:
        return np.array([run.scores for run in self.runs])

    def _promise(self) -> np.ndarray:
        """By [goal, period]: the best score's lead over the next best, against its distance from zero.

        So a goal that no input moves any further is hopeless, however close it stands.
        """
        scores = np.sort(self._scores(), axis=0)
        left, weights = np.abs(scores[0]) + TINY, 1 / np.arange(1, len(scores) + 1)
        lead = np.tensordot(weights / weights.sum(), np.minimum(scores - scores[0], _LONGEST_LEAD * left), 1)
        return (lead + _LEAST_PROMISE * left) / (lead + left)

    def target(self, rng: np.random.Generator) -> Target:
        """A promising goal: over the whole run while that goes well, else more often in one period."""
        promise = self._promise()
        goal = weighted_index(rng, promise[:, 0] ** 2 / (1 + self._attempts / _GOAL_PATIENCE))
        if rng.random() < self.stalled / (self.stalled + _PERIOD_PATIENCE) / 2:
            return Target(goal, 1 + weighted_index(rng, promise[goal, 1:] ** 2))
        return Target(goal, 0)

    def ranked(self, target: Target) -> list[ArchivedRun]:
        """Best first, and of equals the newest."""
        return sorted(self.runs, key=lambda run: -float(target.of(run.scores)))[::-1]

    def parent(self, target: Target, rng: np.random.Generator) -> ArchivedRun:
        """The best run or, the longer the search stalls, sometimes the best of those that are unlike it."""
        ranked = self.ranked(target)
        chance_of_best = 1 / (1 + min(self.stalled, _LONGEST_STALL) / _RUNNER_UP_PATIENCE)
        apart = _RIVAL * (len(self.space.inputs) + len(self.space.parameters))
        for _ in range(rng.geometric(chance_of_best) - 1):
            members = Population.join([run.member for run in ranked])
            unlike = self.space.distances(ranked[0].member, members, COARSE_CELLS)[0] > apart
            ranked = list(compress(ranked, unlike)) or ranked[1:] or ranked
        return ranked[0]

    def decisive(self, run: ArchivedRun, target: Target) -> tuple[int, int]:
        """The ticks between which the run's score was settled."""
        assert target.goal is not None
        start, end = self.objective.decisive(run.moments, target.goal, target.period)
        return int(start / self.space.step), int(end / self.space.step) + 1

    def likely_to_fail(self, population: Population) -> np.ndarray:
        """Unless a simulation that worked lies clearly nearer than any that failed."""
        tried = Population.join([*self.failures, *(run.member for run in self.runs)])
        distances = self.space.distances(population, tried, COARSE_CELLS)
        failed, worked = np.split(distances, [len(self.failures)], axis=1)
        return failed.min(1) < _FAILURE_REACH * worked.min(1)

    def predictions(self, member: Population) -> dict[str, float]:
        """The probabilistic scores that the journal keeps beside a simulation."""
        if self.count < _PREDICT_FROM:
            return {}
        if self.count >= _REFIT * self._fitted_at:
            self.processes.fit(tuning=2)
            self._fitted_at = self.count
        return logged_scores(self.objective.formula, self.processes.parts, self.processes.chances(member))


def _tied(values: np.ndarray) -> bool:
    ties = np.unique(values, return_counts=True)[1]
    return bool(ties[0] >= _FLAT_TIES) or len(values) >= 2 * len(ties) + _FLAT_SURPLUS


def _terraced(scores: np.ndarray) -> bool:
    """Whether they take a few levels, and the best has been reached too often to be the start of a slope."""
    return (
        _tied(scores) and len(set(scores)) <= _FEW_LEVELS and (scores == scores.min()).sum() >= _FLAT_SURPLUS
    )
