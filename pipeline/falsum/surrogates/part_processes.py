"""The probabilistic approximation semantics: a Gaussian process per part of a formula.

Silvetti, Policriti and Bortolussi, "An Active Learning Approach to the Falsification of Black Box
Cyber-Physical Systems", iFM 2017.
"""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from falsum.logic.formula import And, Formula, Not, Or

CHUNK = 512  # points a prediction, so that its matrices stay in the processor's cache
Arrays = Sequence[np.ndarray] | np.ndarray
Chances = tuple[np.ndarray, np.ndarray]  # log P(true), log P(false)


def combine(formula: Formula, chances: Mapping[Formula, Chances]) -> Chances:
    """1 - p, p * q and p + q - p * q, in logs so that tiny probabilities can still be ranked."""
    if formula in chances:
        return chances[formula]
    below = [combine(child, chances) for child in formula.children]
    match formula:
        case Not():
            return below[0][::-1]
        case And():
            return reduce(_both, below)
        case Or():
            return reduce(_both, [pair[::-1] for pair in below])[::-1]
    raise TypeError(f"not a Boolean combination of the given parts: {formula}")


def _both(p: Chances, q: Chances) -> Chances:
    return p[0] + q[0], np.logaddexp(p[1], p[0] + q[1])


def logged_scores(
    formula: Formula, parts: Sequence[Formula], chances: Mapping[Formula, Chances]
) -> dict[str, float]:
    """For one stimulus: the probability that the formula is violated, and that each part is true."""
    each = {f"part_{k}_probability": float(np.exp(chances[part][0][0])) for k, part in enumerate(parts)}
    return {"violation_probability": float(np.exp(combine(formula, chances)[1][0])), **each}


def polarities(formula: Formula, parts: Sequence[Formula], sign: int = 1) -> dict[Formula, int]:
    """For each part, 1 if its truth helps the formula, and -1 if it stands under a negation."""
    if formula in parts:
        return {formula: sign}
    below = -sign if isinstance(formula, Not) else sign
    return {part: s for child in formula.children for part, s in polarities(child, parts, below).items()}


class PartProcesses:
    """A Gaussian process for each of `parts`. Features and values come as one array for each part."""

    def __init__(self, parts: Sequence[Formula], groups: int, length: float = 1.0) -> None:
        from falsum.surrogates.gaussian import Process  # SciPy is slow to import

        self.parts, self._processes = parts, [Process(groups, length) for _ in parts]

    def tune(
        self,
        features: Arrays,
        groups: np.ndarray,
        values: Arrays,
        steps: int,
        rng: np.random.Generator | None = None,
    ) -> None:
        """By random steps if there is an `rng`, and otherwise by gradients."""
        for process, rows, column in zip(self._processes, features, values, strict=True):
            if rng is None:
                process.optimise(rows, groups, column, steps)
            else:
                process.tune(rows, groups, column, rng, steps)

    def fit(self, features: Arrays, groups: np.ndarray, values: Arrays, blur: float = 1.0) -> None:
        for process, rows, column in zip(self._processes, features, values, strict=True):
            process.fit(rows, groups, column, blur)

    @property
    def lengths(self) -> np.ndarray:
        """For each feature, the distance over which some part changes."""
        return np.min([process.lengths for process in self._processes], axis=0)

    def predict(self, features: Arrays) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each part's mean and deviation."""
        return [process.predict(rows) for process, rows in zip(self._processes, features, strict=True)]

    def chances(self, scores: Arrays) -> dict[Formula, Chances]:
        """From each part's margin, in standard deviations."""
        from scipy.special import log_ndtr

        return {part: (log_ndtr(z), log_ndtr(-z)) for part, z in zip(self.parts, scores, strict=True)}

    def odds_and_doubts(self, formula: Formula, features: np.ndarray) -> np.ndarray:
        """For features that all parts share, two rows: the log-odds that a run violates `formula`, and the
        largest doubt about a part's margin where its sign is open."""
        rows = [np.empty((2, 0))]
        for start in range(0, len(features), CHUNK):
            predicted = np.array(self.predict([features[start : start + CHUNK]] * len(self.parts)))
            means, deviations = predicted[:, 0], predicted[:, 1]
            scores = means / np.hypot(deviations, [[process.noise] for process in self._processes])
            holds, violated = combine(formula, self.chances(scores))
            rows.append(np.array([violated - holds, (deviations / (1 + scores * scores)).max(axis=0)]))
        return np.concatenate(rows, axis=1)
