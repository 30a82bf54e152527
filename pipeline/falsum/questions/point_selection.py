"""Ways to pick some points from a pool."""

import math
from collections.abc import Sequence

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


def training_set(features: np.ndarray, robustness: np.ndarray, most: int) -> np.ndarray:
    """At most `most` runs: half spread over the least robust ones, and the rest over them all."""
    if len(features) <= most:
        return np.arange(len(features))
    least = np.argsort(robustness, kind="stable")[: max(most // 2, len(features) // 3)]
    return thinned(features, most, least[thinned(features[least], most // 2)].tolist())
