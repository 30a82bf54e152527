"""Active learning of the violating set: find each of its regions, then refine their boundaries."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from falsum.questions.box import Box
from falsum.questions.new_regions import Scout
from falsum.questions.point_selection import covering
from falsum.questions.surrogate import Surrogate, thinned
from falsum.questions.violation_density import Focus, Pool
from falsum.search.initial import stimulus_of
from falsum.search.strategy import Observation, Problem, Proposal, Strategy
from falsum.surrogates.blas_threads import one_thread
from falsum.systems.model import Model

POOL, GAP_POOL = 1500, 300
STALE = 1.08  # the growth in runs after which the surrogate is refitted
LEAST_RUNS = 4  # for a surrogate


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
        self.surrogate = Surrogate(problem, box.dimension)
        self.focus, self._scout = Focus(box, self.surrogate, rng), Scout(box, rng)
        self.learning, self.asked, self._refitted_at = simulations, 0, 0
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
        if self.asked >= STALE * self._refitted_at:
            self._pool = self.refit()
        if self._pool is None:
            return self.proposals(self._spread(count), "design")
        finished = list(filter(_instructive, self.observations))
        found = any(o.violated for o in finished)
        seeking = 0.9 if not found else 0.65 if self.asked < 0.7 * self.learning else 0.2
        # Where the robustness is flat there is no slope to follow, and only spreading out finds anything.
        spreading = self.rng.binomial(count, seeking * max(0.15, _flatness(finished)))
        # Runs on a boundary would swamp the ranks that the scout learns from.
        guides = [o for o in finished if o.proposal.origin != "boundary"]
        scouted = self._scout.propose(
            points_of(guides),
            np.array([o.robustness for o in guides]),
            np.array([o.violated for o in guides]),
            np.array([o.proposal.origin == "design" for o in guides]),
            max(0, math.ceil(seeking * count) - spreading),
        )
        proposals = self._novel(scouted[~self._doomed(scouted)], "scout")
        if spreading + len(proposals) < count:
            proposals += self._novel(self._unvisited(self._pool), "boundary")
        refining = count - max(spreading + len(proposals), round(seeking * count * 0.75))
        proposals += self._novel(self._boundary(self._pool, refining), "boundary")
        return proposals + self.proposals(self._spread(count - len(proposals)), "design", True)

    def refit(self, blur: float = 1.0) -> Pool | None:
        """Bring the surrogate and the focus up to date, if enough simulations have succeeded."""
        finished = list(filter(_instructive, self.observations))
        if sum(o.proposal.origin != "boundary" for o in finished) < LEAST_RUNS:
            return None
        points = points_of(finished)
        plain = np.array([o.proposal.origin == "design" for o in finished])
        self.surrogate.fit(self.box.features(points), finished, plain, blur)
        violations = points[[o.violated for o in finished]]
        violations = violations[thinned(self.box.features(violations), 60)]
        # The focus keeps pace with the runs, also after a long history.
        for _ in range(1 + min(4, (self.asked - self._refitted_at) // 100)):
            self.focus.update(pool := self.focus.pool(POOL), violations)
        self._refitted_at = self.asked
        return pool

    def chances(self, points: np.ndarray) -> np.ndarray:
        """The surrogate's probability that each violates."""
        return expit(self.odds(points))

    def odds(self, points: np.ndarray) -> np.ndarray:
        return self.surrogate.predict(self.box.features(points))[0]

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
        likely = likely[~self._doomed(likely)]
        return self._covering(likely, [o for o in self.observations if o.violated], min(1, len(likely)))

    def _covering(self, points: np.ndarray, runs: list[Observation], count: int) -> np.ndarray:
        known = self.box.features(points_of(runs).reshape(-1, self.box.dimension))
        return points[covering(self.box.features(points), known, count)]

    def _boundary(self, pool: Pool, count: int) -> np.ndarray:
        """Points whose verdict is in doubt, where the inputs are likely, and apart from each other."""
        chance = expit(pool.odds)
        unsure = np.sqrt(pool.masses) * np.sqrt(self.focus.interest(pool) * (1.001 - chance))
        shortlist = np.argsort(unsure / self.rng.exponential(size=len(unsure)))[-max(150, 4 * count) :]
        shortlist = shortlist[~self._doomed(pool.points[shortlist])]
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

    def _doomed(self, points: np.ndarray) -> np.ndarray:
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
