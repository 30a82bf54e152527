"""Active learning of the violating set: find each of its regions, then refine their boundaries."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from falsum.logic.structure import split
from falsum.questions.box import Box
from falsum.questions.new_regions import TUNING_RUNS, TUNING_STEPS, ValleyDescent, compressed, expected_length
from falsum.questions.point_selection import covering, thinned, training_set
from falsum.questions.violation_density import Pool, ViolationDensity
from falsum.search.initial import stimulus_of
from falsum.search.strategy import Observation, Problem, Proposal, Strategy
from falsum.surrogates.blas_threads import one_thread
from falsum.surrogates.part_processes import PartProcesses, polarities
from falsum.systems.model import Model

POOL, GAP_POOL = 1500, 300  # candidates for the boundary, and for the gaps between runs
REFIT, RETUNE = 1.08, 1.25  # the growth in runs after which the surrogate is refitted, and retuned
LEAST_RUNS, MOST_RUNS = 4, 600  # for a surrogate, whose cost is cubic in them
MOST_PARTS = 8  # beyond this, one process models the whole formula
MOST_ANCHORS = 60  # known violations that keep the density on their regions
# The share of a round that seeks new regions: before any violation, after one, and late in the budget
SEEKING_FIRST, SEEKING_MORE, SEEKING_LATE = 0.9, 0.65, 0.2
LATE = 0.7  # of the budget: a region found after this could hardly be mapped
LEAST_SPREADING = 0.15  # of the seeking runs, those that fill gaps whatever the slope says


class Learner(Strategy):
    """Proposes in rounds, so that the surrogate is refitted a few dozen times however long the run."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        model: Model,
        simulations: int,
        distributions: Mapping[str, Any] | None = None,
        initial: Iterable[Any] = (),
    ) -> None:
        super().__init__(problem, rng)
        self.box = box = Box(model, self.space, distributions)
        self._by_parts = len(problem.parts) <= MOST_PARTS
        self._formula = split(problem.formula) if self._by_parts else problem.formula
        parts = problem.parts if self._by_parts else (problem.formula,)
        self.surrogate = PartProcesses(parts, box.dimension, expected_length(box.dimension))
        self.density, self._descent = ViolationDensity(box, self.predict, rng), ValleyDescent(box, rng)
        self.learning, self.asked, self._refitted_at, self._tuned_at = simulations, 0, 0, 0
        self.observations: list[Observation] = []
        self._seen: set[bytes] = set()
        known = [box.point_of(stimulus_of(model, given, box.feasibility)) for given in initial]
        points = np.reshape(known, (-1, box.dimension))
        self._queue = deque(self.proposals(points[box.feasible(points)], "initial") if known else ())
        design = min(simulations, max(LEAST_RUNS, min(simulations // 5, 20 * box.dimension)))
        # Among many axes the farthest points are all corners, so there the choice is narrow.
        plain = box.draw(rng, design * (2 + 24 // box.dimension**2))[0]
        self._queue += self.proposals(plain[thinned(box.features(plain), design)], "design")
        self._pool: Pool | None = None

    def ask(self) -> Proposal:
        if not self._queue:
            with one_thread():
                self._queue += self.next_round()
        self.asked += 1
        return self._queue.popleft()

    def tell(self, observation: Observation) -> None:
        self.observations.append(observation)
        if len(self.observations) > self.asked:
            # A history from another budget: what was planned is void, but every run of it still counts.
            self.asked = len(self.observations)
            self._queue.clear()

    def next_round(self) -> list[Proposal]:
        count = min(max(6, self.asked // 24), self.learning - self.asked)
        if self.asked >= REFIT * self._refitted_at:
            self._pool = self.refit()
        if self._pool is None:
            return self.proposals(self._spread(count), "design")
        finished = list(filter(_instructive, self.observations))
        found = any(o.violated for o in finished)
        late = self.asked >= LATE * self.learning
        seeking = SEEKING_FIRST if not found else SEEKING_LATE if late else SEEKING_MORE
        # Where the robustness is flat there is no slope to follow, and only spreading out finds anything.
        spreading = self.rng.binomial(count, seeking * max(LEAST_SPREADING, _flatness(finished)))
        # Runs on a boundary would swamp the ranks that the descent learns from.
        explored = [o for o in finished if o.proposal.origin != "boundary"]
        descents = self._descent.propose(
            points_of(explored),
            np.array([o.robustness for o in explored]),
            np.array([o.violated for o in explored]),
            np.array([o.proposal.origin == "design" for o in explored]),
            max(0, math.ceil(seeking * count) - spreading),
        )
        proposals = self._novel(descents[~self._uninformative(descents)], "valley")
        if spreading + len(proposals) < count:
            proposals += self._novel(self._unvisited(self._pool), "boundary")
        refining = count - max(spreading + len(proposals), round(seeking * count * 0.75))
        proposals += self._novel(self._boundary(self._pool, refining), "boundary")
        return proposals + self.proposals(self._spread(count - len(proposals)), "design", True)

    def refit(self, blur: float = 1.0) -> Pool | None:
        """Bring the surrogate and the density up to date, if enough simulations have succeeded."""
        finished = list(filter(_instructive, self.observations))
        if sum(o.proposal.origin != "boundary" for o in finished) < LEAST_RUNS:
            return None
        self._fit(finished, blur)
        violations = points_of(finished)[[o.violated for o in finished]]
        violations = violations[thinned(self.box.features(violations), MOST_ANCHORS)]
        # The density keeps pace with the runs, also after a long history.
        for _ in range(1 + min(4, (self.asked - self._refitted_at) // 100)):
            self.density.update(pool := self.density.pool(POOL), violations, self.surrogate.lengths)
        self._refitted_at = self.asked
        return pool

    def _fit(self, runs: list[Observation], blur: float) -> None:
        features, groups = self.box.features(points_of(runs)), np.arange(self.box.dimension)
        robustness = np.array([o.robustness for o in runs])
        margins = np.array([o.parts for o in runs]).T if self._by_parts else [robustness]
        verdicts = np.array([-1.0 if o.violated else 1.0 for o in runs])
        # The spread-out runs set the scale of each part, which runs on the boundary would shrink to nothing.
        spread = np.array([o.proposal.origin == "design" for o in runs])
        signs = polarities(self._formula, self.surrogate.parts)
        each = zip(self.surrogate.parts, margins, strict=True)
        values = np.array([compressed(own, own[spread], signs[part] * verdicts) for part, own in each])
        if len(runs) >= RETUNE * self._tuned_at:
            some, self._tuned_at = training_set(features, robustness, TUNING_RUNS), len(runs)
            self.surrogate.tune([features[some]] * len(values), groups, values[:, some], TUNING_STEPS)
        kept = training_set(features, robustness, MOST_RUNS)
        self.surrogate.fit([features[kept]] * len(values), groups, values[:, kept], blur)

    def predict(self, points: np.ndarray) -> np.ndarray:
        """The log-odds of a violation, and the surrogate's doubt, in two rows."""
        return self.surrogate.odds_and_doubts(self._formula, self.box.features(points))

    def chances(self, points: np.ndarray) -> np.ndarray:
        """The surrogate's probability that each violates."""
        return expit(self.odds(points))

    def odds(self, points: np.ndarray) -> np.ndarray:
        return self.predict(points)[0]

    def proposals(self, points: np.ndarray, origin: str, predicted: bool = False) -> list[Proposal]:
        self._seen.update(row.tobytes() for row in self.box.features(points))
        scores: list[dict[str, float]] = [{} for _ in points]
        if predicted:
            scores = [{"violation_probability": p} for p in self.chances(points).tolist()]
        rows = zip(self.box.stimuli(points), scores, points.tolist(), strict=True)
        return [Proposal(stimulus, origin, score, tuple(point)) for stimulus, score, point in rows]

    def _spread(self, count: int) -> np.ndarray:
        """Plain samples, picked to fill the largest gaps between the runs so far."""
        plain = self.box.draw(self.rng, GAP_POOL + 2 * count if count else 0)[0]
        return self._covering(plain, self.observations, count)

    def _novel(self, points: np.ndarray, origin: str) -> list[Proposal]:
        """Discrete axes make repeats likely."""
        rows = {row.tobytes(): k for k, row in enumerate(self.box.features(points))}
        return self.proposals(points[[k for row, k in rows.items() if row not in self._seen]], origin, True)

    def _unvisited(self, pool: Pool) -> np.ndarray:
        """Where the surrogate is sure of a violation it has no doubt to resolve, yet a mode needs a run."""
        likely = pool.points[pool.odds > 0][:GAP_POOL]
        likely = likely[~self._uninformative(likely)]
        return self._covering(likely, [o for o in self.observations if o.violated], min(1, len(likely)))

    def _covering(self, points: np.ndarray, runs: list[Observation], count: int) -> np.ndarray:
        known = self.box.features(points_of(runs).reshape(-1, self.box.dimension))
        return points[covering(self.box.features(points), known, count)]

    def _boundary(self, pool: Pool, count: int) -> np.ndarray:
        """Points whose verdict is in doubt, where the inputs are likely, and apart from each other."""
        chance = expit(pool.odds)
        unsure = np.sqrt(pool.masses) * np.sqrt(self.density.interest(pool) * (1.001 - chance))
        shortlist = np.argsort(unsure / self.rng.exponential(size=len(unsure)))[-max(150, 4 * count) :]
        shortlist = shortlist[~self._uninformative(pool.points[shortlist])]
        points, doubts = pool.points[shortlist], pool.doubts[shortlist] * np.sqrt(1.001 - chance[shortlist])
        scaled = self.box.features(points) / self.surrogate.lengths
        known = self.box.features(points_of(self.observations)) / self.surrogate.lengths
        room = cdist(scaled, known).min(axis=1) + 1e-12
        chosen = []
        for _ in range(min(count, len(points))):
            chosen.append(int(np.argmax(doubts * (room > 1e-12))))
            nearer = np.minimum(room, cdist(scaled, scaled[chosen[-1:]])[:, 0] + 1e-12)
            doubts, room = doubts * nearer / room, nearer
        return points[chosen]

    def _uninformative(self, points: np.ndarray) -> np.ndarray:
        """Whether the nearest run taught nothing. The surrogate's doubt stays there, and must not attract."""
        failed = np.array([not _instructive(o) for o in self.observations])
        if not failed.any():
            return np.zeros(len(points), bool)
        known = self.box.features(points_of(self.observations))
        return failed[cdist(self.box.features(points), known).argmin(axis=1)]


def _instructive(observation: Observation) -> bool:
    """Whether its robustness has the sign of what it showed. The bound of an undecided run need not."""
    return observation.violated or observation.robustness >= 0


def _flatness(observations: Iterable[Observation]) -> float:
    """Of the spread-out runs that hold, the share that have one and the same robustness."""
    margins = [
        o.robustness for o in observations if o.proposal.origin == "design" and not (o.violated or o.failure)
    ]
    commonest = np.unique(margins, return_counts=True)[1].max(initial=0)
    return commonest / len(margins) if commonest > 1 else 0.0


def points_of(observations: Iterable[Observation]) -> np.ndarray:
    return np.array([observation.proposal.point for observation in observations])
