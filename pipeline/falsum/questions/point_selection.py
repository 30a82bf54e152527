"""Ways to pick some points from a pool."""

import math

import numpy as np
from scipy.spatial.distance import cdist


def inclusions(attraction: np.ndarray, count: int) -> np.ndarray:
    """Chances that add up to `count`, in proportion to `attraction` except that none exceeds 1.

    Only if there are fewer points than that may one be expected several times.
    """
    most, attraction = math.ceil(count / len(attraction)), attraction + 1e-200
    # The factor if the k most attractive points are capped, for each k. The right k gives the largest.
    factors = (count - most * np.arange(len(attraction))) / np.cumsum(np.sort(attraction))[::-1]
    return np.minimum(most, attraction * factors.max())


def systematic(chances: np.ndarray, order: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Indices, each with its chance. Every stretch of `order` gets its due number, give or take one."""
    ends = np.cumsum(chances[order])
    return order[np.searchsorted(ends[:-1], rng.random() + np.arange(round(ends[-1])))]


def covering(features: np.ndarray, known: np.ndarray, count: int) -> list[int]:
    """Indices of points, each in turn the one that brings all the others nearest to a picked or `known` one.

    Among many axes the farthest point is in a corner, while the largest gap is not.
    """
    costs = cdist(features, features) ** 4
    gaps = (cdist(features, known) ** 4).min(axis=1, initial=costs.max(initial=0))
    totals, picked = np.minimum(costs, gaps).sum(axis=1), []
    for _ in range(count):
        picked.append(best := int(totals.argmin()))
        served = np.flatnonzero(costs[best] < gaps)
        totals -= (
            np.minimum(costs[:, served], gaps[served]) - np.minimum(costs[:, served], costs[best, served])
        ).sum(axis=1)
        gaps[served], totals[best] = costs[best, served], np.inf
    return picked
