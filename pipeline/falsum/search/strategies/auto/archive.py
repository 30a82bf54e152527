"""What the proposers know: the runs worth remembering, and the goal to attack next."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from falsum.inputs.population import Population
from falsum.logic.structure import split
from falsum.search.strategies.auto.objective import Guide
from falsum.search.strategies.auto.sketch import Sketch, Sketcher
from falsum.search.strategy import Observation, Problem
from falsum.surrogates.part_processes import combine, logged_scores
from falsum.surrogates.stimulus_processes import StimulusProcesses

KEPT, RECENT = 64, 8
NOTABLE = 0.05  # a gain of this share of the best score counts as progress


@dataclass(frozen=True, eq=False)
class Run:
    member: Population
    inputs: np.ndarray  # [input, cell of the sketch]
    sketch: Sketch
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
        self.space, self.guide = problem.space, Guide(problem)
        self.sketcher = Sketcher(self.space, self.guide)
        self.processes, self._formula = (
            StimulusProcesses(self.space, problem.parts, rng),
            split(problem.formula),
        )
        self.runs: list[Run] = []
        self.failures: deque[Population] = deque(maxlen=32)
        self.count = 0  # of all the runs that were added
        self.stalled = 0  # runs since the last progress
        self._attempts = np.zeros(len(self.guide.goals))  # at each goal, since its last progress

    def add(self, observation: Observation, target: Target | None) -> tuple[Run, float]:
        """The run, and what it gained: the share of the way to zero, discounted for an unpromising goal."""
        assert observation.digest is not None
        stimulus, wide = observation.proposal.stimulus, self.sketcher.wide
        sketch = self.sketcher.sketch(observation.digest)
        inputs = wide.rasterize(wide.population([stimulus]), self.sketcher.edges)[0]
        run = Run(
            self.space.population([stimulus]),
            inputs,
            sketch,
            observation.robustness,
            observation.parts,
            self.guide.scores(sketch.values),
        )
        best = self._scores().min(0) if self.runs else run.scores
        self.runs.append(run)
        self.count += 1
        if len(self.runs) > KEPT:
            ranks = self._scores().argsort(0, kind="stable").argsort(0)
            merit = np.minimum(ranks[:, :, 0], 4 * ranks.min(2)).min(1)
            del self.runs[int(merit[:-RECENT].argmax())]

        gains, promise = np.clip((best - run.scores) / (np.abs(best) + 1e-12), 0, 1), self._promise()[:, 0]
        gain = float((np.maximum(gains[:, 0], 0.1 * gains.max(1)) * promise / promise.max()).max())
        self.stalled = 0 if gain > NOTABLE or self.count == 1 else self.stalled + 1
        if target is not None:
            self._attempts[target.goal] += 1
        self._attempts[gains[:, 0] > NOTABLE] = 0
        self.processes.add(run.member, observation.parts, float(run.scores[promise.argmax(), 0]))
        return run, gain

    @property
    def flat(self) -> bool:
        """Whether many runs tie, at the lowest robustness or on a few levels, so that it shows no way."""
        ties = np.unique([run.robustness for run in self.runs], return_counts=True)[1]
        return bool(ties[0] >= 8) or len(self.runs) >= 2 * len(ties) + 3

    def _scores(self) -> np.ndarray:
        return np.array([run.scores for run in self.runs])

    def _promise(self) -> np.ndarray:
        """By [goal, period]: the best score's lead over the next best, against its distance from zero.

        So a goal that no input moves any further is hopeless, however close it stands.
        """
        scores = np.sort(self._scores(), axis=0)
        left, weights = np.abs(scores[0]) + 1e-12, 1 / np.arange(1, len(scores) + 1)
        lead = np.tensordot(weights / weights.sum(), np.minimum(scores - scores[0], 3 * left), 1)
        return (lead + 1e-3 * left) / (lead + left)

    def target(self, rng: np.random.Generator) -> Target:
        """A promising goal: over the whole run while that goes well, else more often in one period."""
        promise = self._promise()
        goal = draw(promise[:, 0] ** 2 / (1 + self._attempts / 4), rng)
        narrow = rng.random() < self.stalled / (2 * self.stalled + 12)
        return Target(goal, 1 + draw(promise[goal, 1:] ** 2, rng) if narrow else 0)

    def ranked(self, target: Target) -> list[Run]:
        """Best first, and of equals the newest."""
        return sorted(self.runs, key=lambda run: -float(target.of(run.scores)))[::-1]

    def parent(self, target: Target, rng: np.random.Generator) -> Run:
        """The best run or, the longer the search stalls, sometimes a runner-up."""
        ranked = self.ranked(target)
        return ranked[min(rng.geometric(1 / (1 + min(self.stalled, 60) / 40)), len(ranked)) - 1]

    def decisive(self, run: Run, target: Target) -> tuple[int, int]:
        """The ticks between which the run's score was settled."""
        assert target.goal is not None
        start, end = self.guide.decisive(run.sketch.moments, target.goal, target.period)
        return int(start / self.space.step), int(end / self.space.step) + 1

    def likely_to_fail(self, population: Population) -> np.ndarray:
        """Unless a simulation that worked lies clearly nearer than any that failed."""
        known = Population.join([*self.failures, *(run.member for run in self.runs)])
        failed, worked = np.split(self.space.distances(population, known, 8), [len(self.failures)], axis=1)
        return failed.min(1) < 1.5 * worked.min(1)

    def violation_chance(self, population: Population, levels: np.ndarray) -> np.ndarray:
        """The log of its probability, by the processes as last fitted, were each part's zero at its level."""
        return combine(self._formula, self.processes.chances(population, levels))[1]

    def predictions(self, member: Population) -> dict[str, float]:
        """The probabilistic scores that the journal keeps beside a simulation."""
        if self.count < 3:
            return {}
        self.processes.fit(tuning=2)
        return logged_scores(self._formula, self.processes.parts, self.processes.chances(member))


def draw(weights: np.ndarray, rng: np.random.Generator) -> int:
    return int(rng.choice(len(weights), p=weights / weights.sum()))
