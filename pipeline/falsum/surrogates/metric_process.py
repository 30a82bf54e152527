"""Gaussian processes that learn their own metric: one for values, and one for yes or no.

Ridges and cliffs seldom follow an axis, since timings must coincide or a frequency must match. So beside a
length for each variable they learn a few oblique directions. These also place similar choices together.

Rasmussen and Williams, "Gaussian Processes for Machine Learning", sections 3.6, 5.4 and 5.5.2.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack
from scipy.special import log_ndtr

from falsum.surrogates.distances import matern
from falsum.surrogates.warping import Warp, warps

_DIRECTIONS = 2
# Log-normal priors, as (median, deviation of the log). The length is in diagonals of the box.
_TREND, _NOISE, _LENGTH = (0.3, 1.5), (1e-3, 2.5), (0.2, 1.0)
_SHARED_LENGTH = 0.7  # the share of what all lengths do alike that the prior lets pass
_WEIGHT, _WEIGHT_DEVIATION = 0.3, 1.2  # a direction's weights are this times the sinh of a normal number
_FARTHEST = 4  # in deviations of the prior; within these bounds the covariance stays well conditioned
_JITTER = 1e-7
_STEPS = 2  # of tuning a fit; their progress carries over to the next
_SHORTEST_STEP, _LONGEST_STEP = 0.02, 0.35  # the latter in deviations of the prior
_LONGER, _SHORTER = 1.25, 0.5  # a step grows while its slope keeps its sign, and shrinks when that turns
_STIR = 0.2  # directions of no length have no slope, so each fit first disturbs them
_JUDGED_SHARE, _FEWEST_JUDGED = 0.5, 5  # a warp is judged on the lowest values, which are those that matter
_FREEDOM = 4  # degrees of freedom of the errors, whose tails are heavy
_EDGE = 1 / 30  # the width of the step between yes and no, in deviations of the process
_FIRST_SITE = (2.0, 0.8)  # what a yes or no is first taken to say: a precision, and a value
_DAMPING = 0.6  # the share of its update that a site takes, so that updating all at once does not oscillate


class MetricProcess:
    """Matérn 5/2 plus a linear trend, over columns that each belong to one of the variables in `sources`."""

    def __init__(self, sources: np.ndarray, rng: np.random.Generator) -> None:
        self._sources, self._rng, variables = sources, rng, sources.max() + 1
        self._lengths, self._weights = slice(2, 2 + variables), slice(2 + variables, None)
        length = _LENGTH[0] * np.sqrt(variables), _LENGTH[1]
        weights = [(1.0, _WEIGHT_DEVIATION)] * (len(sources) * _DIRECTIONS)
        medians, self._deviations = np.transpose([_TREND, _NOISE, *[length] * variables, *weights])
        self._settings = self._centre = np.log(medians)
        self._steps, self._signs = self._deviations / 4, np.zeros(len(medians))
        self._origin = np.zeros(len(sources))
        self._adopt(self._settings)

    def _adopt(self, settings: np.ndarray) -> None:
        self._settings, self._trend = settings, np.exp(settings[0])
        self._noise = np.exp(settings[1]) + _JITTER  # as a share of the variance
        directions = _WEIGHT * np.sinh(settings[self._weights]).reshape(-1, _DIRECTIONS)
        # Distances are Euclidean after this map.
        self.stretch = np.hstack([np.diag(np.exp(-settings[self._lengths])[self._sources]), directions])

    def _begin(self, columns: np.ndarray) -> None:
        self._origin, stirred = columns.mean(0), self._settings.copy()
        stirred[self._weights] += _STIR * self._rng.normal(size=len(self._sources) * _DIRECTIONS)
        self._adopt(stirred)

    def _condition(self, columns: np.ndarray, blurs: np.ndarray | float = 0.0) -> np.ndarray:
        """On runs with these variances beside the noise. Returns the kernel's rates of fall among them."""
        self._known = known = (columns - self._origin) @ self.stretch
        covariance, falls = matern(known, known)
        covariance += self._trend * (1 + known @ known.T)
        covariance.flat[:: len(known) + 1] += self._noise + blurs
        self._whitening = lapack.dtrtri(np.linalg.cholesky(covariance), lower=True)[0]
        return falls

    def _climb(self, columns: np.ndarray, pull: np.ndarray, falls: np.ndarray) -> None:
        """One step up the posterior, by its slopes' signs. `pull` is twice its slope in the covariance."""
        known, bend, count = self._known, pull * falls, len(self._sources)
        by_point = (bend + self._trend * pull) @ known - bend.sum(1)[:, None] * known
        by_stretch = (columns - self._origin).T @ by_point
        slopes: list[ArrayLike] = [
            [self._trend * (pull * (1 + known @ known.T)).sum() / 2, self._noise * np.trace(pull) / 2],
            -np.bincount(self._sources, np.diag(by_stretch) * np.diag(self.stretch)),
            by_stretch[:, count:].ravel() * _WEIGHT * np.cosh(self._settings[self._weights]),
        ]
        surprise = self._settings - self._centre
        surprise[self._lengths] -= _SHARED_LENGTH * surprise[self._lengths].mean()
        signs = np.sign(np.concatenate(slopes) - surprise / self._deviations**2)
        steps = self._steps * np.where(signs * self._signs < 0, _SHORTER, _LONGER)
        self._steps, self._signs = np.clip(steps, _SHORTEST_STEP, _LONGEST_STEP * self._deviations), signs
        reach = _FARTHEST * self._deviations
        self._adopt(np.clip(self._settings + signs * self._steps, self._centre - reach, self._centre + reach))

    def _predict(self, columns: np.ndarray, whitened: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance, from the `whitened` values of the known runs."""
        points = (columns - self._origin) @ self.stretch
        covariance = matern(points, self._known)[0] + self._trend * (1 + points @ self._known.T)
        explained = covariance @ self._whitening.T
        variance = 1 + self._trend * (1 + (points**2).sum(1)) - (explained**2).sum(1)
        return explained @ whitened, np.maximum(variance, 1e-12)


class Regression(MetricProcess):
    """Of values under whichever warp predicts the low ones best."""

    def fit(self, columns: np.ndarray, values: np.ndarray, pending: np.ndarray) -> None:
        """The values may not all be equal.

        At `pending` columns it takes its prediction as known, though as no better than the best value. That
        leaves nothing to gain there.
        """
        self._begin(columns)
        self._condition(columns)
        self._warp = max(warps(values), key=lambda warp: self._merit(values, warp))
        warped = self._warp(values)
        self._mean = warped.mean()
        warped -= self._mean
        for _ in range(_STEPS):
            falls = self._condition(columns)
            inverse = self._whitening.T @ self._whitening
            solved = inverse @ warped
            self._climb(columns, np.outer(solved, solved) * len(values) / (warped @ solved) - inverse, falls)
        self._condition(columns)
        self._whitened = self._whitening @ warped
        self._variance = self._whitened @ self._whitened / (len(values) - 1)
        if len(pending):
            believed = np.maximum(self._predict(pending, self._whitened)[0], warped.min())
            self._condition(np.vstack([columns, pending]))
            self._whitened = self._whitening @ np.append(warped, believed)

    def _merit(self, values: np.ndarray, warp: Warp) -> float:
        """The log-likelihood of the lowest values, each predicted from all the others."""
        judged = np.argsort(values)[: max(_FEWEST_JUDGED, int(_JUDGED_SHARE * len(values)))]
        warped, whitening = warp(values), self._whitening[:, judged]
        whitened, precisions = self._whitening @ (warped - warped.mean()), (whitening**2).sum(0)
        variances = (whitened**2).mean() / precisions
        errors = (whitened @ whitening / precisions) ** 2 / variances
        misfit = np.log(variances) + (_FREEDOM + 1) * np.log1p(errors / _FREEDOM)
        return warp.log_slope(values[judged]) - float(misfit.sum()) / 2

    def evidence(self, columns: np.ndarray, values: np.ndarray) -> float:
        """The log-likelihood under the last tuning, by which columns can be compared. A fit must follow."""
        self._origin, warped = columns.mean(0), self._warp(values)
        self._condition(columns)
        misfit = ((self._whitening @ (warped - warped.mean())) ** 2).sum()
        return float(np.log(np.diag(self._whitening)).sum() - len(values) / 2 * np.log(misfit + 1e-300))

    def chances(self, columns: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By [level, member], the log-probabilities of a value above the level, and below it."""
        mean, variance = self._predict(columns, self._whitened)
        margins = (self._mean + mean - self._warp(levels)[:, None]) / np.sqrt(self._variance * variance)
        # Student's distribution with four degrees of freedom, in closed form.
        sine = margins / np.sqrt(margins**2 + _FREEDOM)
        above, below = (np.log((1 + side) ** 2 * (2 - side) / 4 + 1e-300) for side in (sine, -sine))
        return above, below


class Classification(MetricProcess):
    """By expectation propagation: each yes or no stands for a blurred value, its site."""

    def fit(self, columns: np.ndarray, answers: np.ndarray) -> None:
        self._begin(columns)
        sides, precisions = np.where(answers, 1.0, -1.0), np.full(len(answers), _FIRST_SITE[0])
        sites = _FIRST_SITE[1] * sides
        for _ in range(_STEPS + 1):
            falls = self._condition(columns, 1 / precisions)
            inverse = self._whitening.T @ self._whitening
            solved, diagonal = inverse @ sites, np.diag(inverse)
            self._climb(columns, np.outer(solved, solved) - inverse, falls)
            others = sites - solved / diagonal, np.maximum(1 / diagonal - 1 / precisions, 1e-6)
            new_sites, new_precisions = _sites(sides, *others)
            kept, taken = (1 - _DAMPING) * precisions, _DAMPING * new_precisions
            sites, precisions = (kept * sites + taken * new_sites) / (kept + taken), kept + taken
        self._condition(columns, 1 / precisions)
        self._whitened = self._whitening @ sites

    def chance(self, columns: np.ndarray) -> np.ndarray:
        """The log-probability of a yes."""
        mean, variance = self._predict(columns, self._whitened)
        return log_ndtr(mean / np.sqrt(variance + self._noise))


def _sites(sides: np.ndarray, means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values and precisions that change what the others predict as much as knowing the `sides` does."""
    widths = np.sqrt(variances + _EDGE**2)
    margins = sides * means / widths
    hazards = np.exp(-(margins**2) / 2 - log_ndtr(margins)) / np.sqrt(2 * np.pi)
    narrowing = np.clip(hazards * (margins + hazards) / widths**2, 1e-6, 0.99 / variances)
    return means + sides * hazards / widths / narrowing, narrowing / (1 - variances * narrowing)
