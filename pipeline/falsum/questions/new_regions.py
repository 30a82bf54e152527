"""The search for violating regions that are not known yet."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri

from falsum.questions.box import Box
from falsum.surrogates.gaussian import Process

MOST_RUNS = 300  # the latest, from which a process tells ridges from slopes
TUNING_RUNS, TUNING_STEPS = 200, 15  # more of either costs seconds and changes little
CANDIDATES = 120  # random steps in a generation
START_RANK = 1 / 3  # a descent starts only from the least robust runs
RANK_SHARE = 0.3  # of a run's score: ranks show faint slopes, and margins the depth of a valley
LEAST_RIDGE = 0.1  # the chance of one between a start and the nearest better run
NEIGHBOURS = 4  # runs for each axis that guide a step


class ValleyDescent:
    """Descends every valley of the robustness, not only the deepest.

    A run far from any better one is the bottom of a valley (Preuss's nearest-better clustering). A step from
    there follows a process on the ranks of its neighbours, for which a faint slope is as plain as any.
    """

    def __init__(self, box: Box, rng: np.random.Generator) -> None:
        self.box, self.rng = box, rng
        self._process, self._tuned_at = Process(box.dimension, expected_length(box.dimension)), 0

    def propose(
        self, points: np.ndarray, robustness: np.ndarray, violated: np.ndarray, plain: np.ndarray, count: int
    ) -> np.ndarray:
        """At most `count` feasible points; none if the robustness is flat."""
        # Among all runs, those in the known valleys would push the rim of a new one far down the ranks.
        ranks = (np.searchsorted(np.sort(robustness[plain]), robustness, "right") + 1) / (plain.sum() + 2)
        starts = np.flatnonzero(~violated & (ranks <= START_RANK))
        margins = compressed(robustness, robustness[plain], 1.0 - 2 * violated)
        if not (len(starts) and np.ptp(margins)):
            return points[:0]
        features = self.box.features(points)
        scores = RANK_SHARE * _normal_scores(robustness) + (1 - RANK_SHARE) * margins / margins.std()
        self._fit(features[-MOST_RUNS:], scores[-MOST_RUNS:])
        relevance = np.maximum(self._process.lengths.min() / self._process.lengths, 0.05) ** 0.25
        distances = cdist(features[starts] * relevance, features * relevance)
        to_better = np.where(robustness < robustness[starts, None], distances, distances.max())
        reach, better = to_better.min(axis=1), to_better.argmin(axis=1)
        # A valley whose bottom has been found, and holds, must give way to the others.
        stale = ((distances < reach[:, None] / 2) & (np.arange(len(points)) > starts[:, None])).sum(axis=1)
        promise = reach * -np.log(ranks[starts]) / (1 + stale / (1 + self.box.dimension / 2))
        # With no ridge between it and that better run, a run is only on the slope of a known valley.
        ridge = (robustness[better] >= robustness[starts]).astype(float)
        for share in 0.15, 0.3, 0.5:
            mean, deviation = self._process.predict((1 - share) * features[starts] + share * features[better])
            ridge = np.maximum(
                ridge, ndtr((mean - scores[starts]) / np.hypot(deviation, self._process.noise))
            )
        promise *= ridge * np.exp(0.1 * self.rng.gumbel(size=len(starts)))
        steps: list[np.ndarray] = []
        for k in [k for k in np.argsort(-promise) if ridge[k] > LEAST_RIDGE][:count]:
            near = np.argsort(distances[k])[: NEIGHBOURS * (self.box.dimension + 1)]
            radius = min(reach[k], distances[k, near[: self.box.dimension + 3][-1]])
            units = np.outer(
                [radius / np.sqrt(self.box.dimension), distances[k, near[-1]] + 1e-9], 1 / relevance
            )
            steps.extend(self._step(points[starts[k]], features[near], robustness[near], *units))
        return np.reshape(steps, (-1, self.box.dimension))

    def _fit(self, features: np.ndarray, scores: np.ndarray) -> None:
        groups = np.arange(features.shape[1])
        if len(features) >= 1.5 * self._tuned_at:
            self._tuned_at = len(features)
            self._process.optimise(features[:TUNING_RUNS], groups, scores[:TUNING_RUNS], TUNING_STEPS)
        self._process.fit(features, groups, scores)

    def _step(
        self,
        start: np.ndarray,
        near: np.ndarray,
        robustness: np.ndarray,
        radius: np.ndarray,
        lengths: np.ndarray,
    ) -> np.ndarray:
        """The most promising feasible point nearby, if there is one, by two generations of random steps.

        `near` are the features of the runs around `start`, the nearest first.
        """
        process, best, position = Process(1), np.empty((0, len(start))), self.box.positions(start)
        process.fit(0.5 + (near - near[0]) / lengths, np.zeros(len(start), int), _normal_scores(robustness))
        for scale in 0.5, 0.25:
            moved = position + scale * radius * self.rng.standard_normal((CANDIDATES, len(position)))
            points = self.box.points_at(np.clip(moved, 0, 1))
            points = points[self.box.feasible(points)]
            if len(points):
                mean, deviation = process.predict(0.5 + (self.box.features(points) - near[0]) / lengths)
                best = points[[np.argmin(mean - deviation)]]
                position = self.box.positions(best)[0]
        return best


def _normal_scores(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return ndtri(
        (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2 / len(values)
    )


def compressed(values: np.ndarray, typical: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """Without heavy tails or infinities. A margin of zero goes to the side that the verdict shows."""
    sizes = np.abs(typical[np.isfinite(typical) & (typical != 0)])
    unit = float(np.median(sizes)) if len(sizes) else 1.0
    reach = min(np.abs(values[np.isfinite(values)]).max(initial=unit).item(), unit * 1e300)
    values = np.where((values == 0) | np.isnan(values), ties * unit / 2, np.clip(values, -reach, reach))
    return np.arcsinh(values / unit)


def expected_length(dimension: int) -> float:
    """Points lie farther apart the more axes there are, and so must the length scale be longer."""
    return np.sqrt(dimension) / 2
