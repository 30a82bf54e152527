"""Where the surrogate expects violations, as a distribution that can be drawn from however rare they are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from falsum.questions.box import Box
from falsum.questions.point_selection import inclusions

CLUSTERS = 6  # normals in each part of the mixture, so that separate regions get their own
# Of the mixture: the input distribution, all that is of interest, its core, and near known violations
PLAIN_SHARE, WIDE_SHARE, CORE_SHARE, KNOWN_SHARE = 0.2, 0.3, 0.35, 0.15
ELITE = 40  # however rare a violation seems, this many points of a pool count as likely ones
RAREST = 1e-12
TAIL = 1.35  # beyond the expected set, interest falls with this power of the mass that is likelier
POWER, DOUBT = 0.75, 4  # interest in a probability; and in all, at most, in units of the expected mass

Component = tuple[float, np.ndarray, np.ndarray]  # its share, mean and deviations


@dataclass(frozen=True)
class Pool:
    """Feasible points that cost no simulation, out of `draws` from the mixture."""

    points: np.ndarray
    ratios: np.ndarray  # of the input distribution's density to the mixture's
    odds: np.ndarray
    doubts: np.ndarray
    draws: int

    @property
    def masses(self) -> np.ndarray:
        """Their sum over some points estimates the probability of the set that these stand for."""
        return self.ratios / self.draws


class ViolationDensity:
    """A mixture of normals that follows the surrogate by the cross-entropy method, one step an `update`."""

    def __init__(
        self, box: Box, predict: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
    ) -> None:
        self.box, self._predict, self.rng = box, predict, rng
        self._shares = np.ones(1)
        self._means, self._deviations = np.zeros((1, box.dimension)), np.ones((1, box.dimension))
        self._odds, self._rank_interest = np.zeros(1), np.ones(1)
        self._expected = self._trust = 1.0

    def pool(self, size: int) -> Pool:
        drawn = self.rng.choice(len(self._shares), size, p=self._shares)
        points = self._means[drawn] + self._deviations[drawn] * self.rng.standard_normal(
            (size, self.box.dimension)
        )
        return self.assess(points[self.box.feasible(points)], size)

    def assess(self, points: np.ndarray, draws: int = 1) -> Pool:
        densities = np.array(
            [_log_density(points, *pair) for pair in zip(self._means, self._deviations, strict=True)]
        )
        # The first component is the input distribution itself.
        ratios = np.exp(densities[0] - logsumexp(densities, axis=0, b=self._shares[:, None]))
        odds, doubts = self._predict(points)
        return Pool(points, ratios, odds, doubts, draws)

    def interest(self, pool: Pool) -> np.ndarray:
        """How densely to sample at each point, relative to the input distribution: from 1 down to nearly 0.

        Besides the surrogate's probabilities, it follows their mere order, with a heavy tail: a surrogate
        that is too sure of itself is still right about which points come next.
        """
        ranked = np.exp(np.interp(pool.odds, self._odds, np.log(self._rank_interest)))
        return np.maximum(self._trust * expit(pool.odds) ** POWER, ranked)

    def update(self, pool: Pool, violations: np.ndarray, lengths: np.ndarray) -> None:
        """Known `violations` keep a component on each region, even one that the pool has missed.

        `lengths` are the surrogate's length scales.
        """
        self._lengths = lengths
        if len(pool.points) < 2:
            return
        order = np.argsort(pool.odds, kind="stable")
        likelier = np.cumsum(pool.masses[order][::-1])[::-1]
        chances = expit(pool.odds)
        # Squares, since slight doubts about a wide plain can add up to far more than the regions seen.
        expected = pool.masses @ (chances / max(chances.max(), RAREST)) ** 2
        self._expected = expected = max(expected, likelier[-ELITE:][0], RAREST)
        self._trust = min(1.0, DOUBT * expected / max(pool.masses @ chances**POWER, RAREST))
        self._odds, self._rank_interest = (
            pool.odds[order],
            np.minimum(1, expected / (likelier + RAREST)) ** TAIL,
        )
        interest = self.interest(pool)
        components = [(PLAIN_SHARE, self._means[0], self._deviations[0])]
        # Fitted to the heavy tail alone, every component would be too wide to land in a small region.
        for power, share, count, padding in (1, WIDE_SHARE, 100, 0.5), (3, CORE_SHARE, ELITE, 0.1):
            weights = inclusions(pool.masses * interest**power, count)  # so that no one point decides
            heavy = np.argsort(weights)[-8 * count :]
            components += self._fit(pool.points[heavy], weights[heavy], share, padding)
        if len(violations):
            components += self._fit(violations, np.ones(len(violations)), KNOWN_SHARE, 0.1)
        shares, self._means, self._deviations = map(np.array, zip(*components, strict=True))
        self._shares = shares / shares.sum()

    def _fit(self, points: np.ndarray, weights: np.ndarray, share: float, padding: float) -> list[Component]:
        """A normal for each cluster. A light cluster gets more than its part of `share`, so that it lasts."""
        from sklearn.cluster import KMeans

        rounded = points.round(5)  # KMeans cannot tell much nearer points apart
        count, seed = min(CLUSTERS, len(np.unique(rounded, axis=0))), self.rng.integers(2**31)
        labels = KMeans(count, n_init=1, max_iter=10, random_state=seed).fit_predict(
            rounded, sample_weight=weights
        )
        roots, components = np.sqrt(np.bincount(labels, weights)), []
        for label in np.unique(labels):
            members, parts = points[labels == label], weights[labels == label] / roots[label] ** 2
            mean = parts @ members
            # The fewer points it rests on, the more of the surrogate's length scale is added to its width.
            reach = np.minimum(self._lengths / self.box.stretch(mean), 1)
            variance = 1.5 * parts @ (members - mean) ** 2 + padding * (parts @ parts) * reach**2
            components.append(
                (share * roots[label] / roots.sum(), mean, np.sqrt(np.clip(variance, 1e-8, 1.1)))
            )
        return components


def _log_density(points: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    return -0.5 * (((points - mean) / deviation) ** 2).sum(axis=1) - np.log(deviation).sum()
