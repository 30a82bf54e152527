"""The probability that a point of the box violates, from a Gaussian process per part of the formula."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr

from falsum.logic.formula import Formula, Not
from falsum.logic.structure import split
from falsum.search.strategy import Observation, Problem
from falsum.surrogates.gaussian import Process
from falsum.surrogates.part_processes import combine

MOST_PARTS = 8  # beyond this, one process models the whole formula
MOST_RUNS, TUNING_RUNS, TUNING_STEPS = 600, 200, 15
CHUNK = 512  # points a prediction, so that its matrices stay in the processor's cache


class Surrogate:
    def __init__(self, problem: Problem, dimension: int) -> None:
        self.whole = len(problem.parts) > MOST_PARTS
        self.formula = problem.formula if self.whole else split(problem.formula)
        self.parts = (problem.formula,) if self.whole else problem.parts
        self._signs = np.ones(1) if self.whole else polarities(problem)
        self._processes = [process_over(dimension) for _ in self.parts]
        self._tuned_at = 0

    def fit(
        self, features: np.ndarray, observations: Sequence[Observation], plain: np.ndarray, blur: float = 1.0
    ) -> None:
        """The `plain` runs set the scale of each part, which runs on the boundary would shrink to nothing."""
        values = np.array([(o.robustness,) if self.whole else o.parts for o in observations])
        verdicts = np.array([-1.0 if o.violated else 1.0 for o in observations])
        robustness = np.array([o.robustness for o in observations])
        kept, some = (_telling(features, robustness, most) for most in (MOST_RUNS, TUNING_RUNS))
        groups, retune = np.arange(features.shape[1]), len(features) >= 1.25 * self._tuned_at
        for process, column, sign in zip(self._processes, values.T, self._signs, strict=True):
            scaled = compressed(column, column[plain], sign * verdicts)
            if retune:
                process.optimise(features[some], groups, scaled[some], TUNING_STEPS)
            process.fit(features[kept], groups, scaled[kept], blur)
        self._tuned_at = len(features) if retune else self._tuned_at

    @property
    def lengths(self) -> np.ndarray:
        """For each axis, the distance over which some part changes."""
        return np.min([process.lengths for process in self._processes], axis=0)

    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds of a violation, and the largest doubt about a part's margin where its sign is open."""
        chunks = [self._predict(features[k : k + CHUNK]) for k in range(0, len(features), CHUNK)]
        odds, doubts = np.concatenate([np.empty((2, 0)), *chunks], axis=1)
        return odds, doubts

    def _predict(self, features: np.ndarray) -> np.ndarray:
        chances, doubt = {}, np.zeros(len(features))
        for part, process in zip(self.parts, self._processes, strict=True):
            mean, deviation = process.predict(features)
            z = mean / np.hypot(deviation, process.noise)
            chances[part] = log_ndtr(z), log_ndtr(-z)
            doubt = np.maximum(doubt, deviation / (1 + z * z))
        holds, violated = combine(self.formula, chances)
        return np.array([violated - holds, doubt])


def process_over(dimension: int) -> Process:
    """Points lie farther apart the more axes there are, and so must the expected length scale be longer."""
    return Process(dimension, length=np.sqrt(dimension) / 2)


def polarities(problem: Problem) -> np.ndarray:
    """For each part, 1 if its truth helps the requirement, and -1 if it stands under a negation."""

    def signs(node: Formula, sign: int) -> dict[Formula, int]:
        if node in problem.parts:
            return {node: sign}
        below = -sign if isinstance(node, Not) else sign
        return {part: s for child in node.children for part, s in signs(child, below).items()}

    found = signs(split(problem.formula), 1)
    return np.array([found[part] for part in problem.parts], float)


def thinned(features: np.ndarray, most: int, first: Sequence[int] = (0,)) -> np.ndarray:
    """The indices of at most `most` points, each in turn the farthest from those before."""
    if not len(features):
        return np.arange(0)
    chosen, distances = list(first), cdist(features, features[list(first)]).min(axis=1)
    while len(chosen) < min(most, len(features)):
        distances[chosen[-len(first) :]] = -1
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, cdist(features, features[chosen[-1:]])[:, 0])
    return np.array(chosen[:most])


def _telling(features: np.ndarray, robustness: np.ndarray, most: int) -> np.ndarray:
    """At most `most` runs: half spread over the least robust ones, and the rest over them all."""
    if len(features) <= most:
        return np.arange(len(features))
    least = np.argsort(robustness, kind="stable")[: max(most // 2, len(features) // 3)]
    return thinned(features, most, least[thinned(features[least], most // 2)].tolist())


def compressed(values: np.ndarray, typical: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """Without heavy tails or infinities. A margin of zero goes to the side that the verdict shows."""
    sizes = np.abs(typical[np.isfinite(typical) & (typical != 0)])
    unit = float(np.median(sizes)) if len(sizes) else 1.0
    reach = np.abs(values[np.isfinite(values)]).max(initial=unit)
    values = np.where((values == 0) | np.isnan(values), ties * unit / 2, np.clip(values, -reach, reach))
    return np.arcsinh(values / unit)
