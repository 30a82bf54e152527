"""Turns what the Gaussian processes say into a probability that comes true as often as it states.

The processes are asked about inputs that were chosen for looking good to a model, so they are far too sure.
A logistic regression corrects them by how the search is going. `benchmarks/calibration.py` fits its weights.
"""

import math
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from statistics import median

import numpy as np

from falsum.search.strategy import Observation

FORECAST, UNCALIBRATED = "violation_probability", "process_probability"
# For the features in the order of `Calibration.features`.
PORTFOLIO_WEIGHTS = (-1.32, 0.47, -0.21, -0.41, -0.11, 0.68, 1.02, 0.28)
PROCESS_WEIGHTS = (-1.95, 0.74, -0.53, 0.01, -0.17, 0.55, 1.0, 0.42)

_SUREST = 1e-9  # a process's probability is kept this far from 0 and 1
_GAIN = 0.05  # the share by which the least robustness must fall to count as progress
_RECENT = 16  # runs, whose median robustness is what is usual
_NEAREST = 1e-3  # of that: the best run counts as no nearer to a violation than this


class Calibration:
    """Is told of each simulation that its strategy proposed."""

    def __init__(self, weights: Sequence[float]) -> None:
        self._weights = np.array(weights)
        self._best, self._leader = math.inf, ""  # and the origin of that run
        self._recent: deque[float] = deque(maxlen=_RECENT)
        self._in_vain = self._stalled = 0  # runs since the last violation, and since the last progress
        self._runs: Counter[str] = Counter()  # by origin
        self._violations: Counter[str] = Counter()

    def features(self, uncalibrated: float, origin: str) -> np.ndarray:
        chance, found = min(max(uncalibrated, _SUREST), 1 - _SUREST), self._violations.total() > 0
        usual = median(self._recent) if self._recent else 0
        left = min(max(self._best / usual, _NEAREST), 1) if 0 < usual < math.inf and not found else 1
        hits, misses = self._violations[origin], self._runs[origin] - self._violations[origin]
        return np.array(
            [
                1,
                math.asinh(math.log(chance / (1 - chance))),
                math.log1p(self._in_vain),
                0 if found else math.log1p(self._stalled),
                math.log(left),
                origin == self._leader,
                found,
                found * math.log((hits + 0.5) / (misses + 0.5)),
            ]
        )

    def scores(self, scores: Mapping[str, float], origin: str) -> dict[str, float]:
        """With the processes' probability of a violation calibrated, and kept under another name."""
        if FORECAST not in scores:
            return dict(scores)
        odds = math.exp(self._weights @ self.features(scores[FORECAST], origin))
        return {**scores, FORECAST: odds / (1 + odds), UNCALIBRATED: scores[FORECAST]}

    def tell(self, observation: Observation) -> None:
        origin, robustness = observation.proposal.origin, observation.robustness
        self._in_vain = 0 if observation.violated else self._in_vain + 1
        self._stalled = 0 if robustness < (1 - _GAIN) * self._best else self._stalled + 1
        if robustness < self._best:
            self._best, self._leader = robustness, origin
        if not math.isnan(robustness):
            self._recent.append(robustness)
        if self._violations.total() or observation.violated:  # what came before says little of what follows
            self._runs[origin] += 1
            self._violations[origin] += observation.violated
