"""Confidence limits for the mean of weighted violations."""

import numpy as np
from scipy.special import betaincinv


def confidence_limit(terms: np.ndarray, unseen: float, quantile: float, variance: float = 0.0) -> float:
    """Gaffke's limit: a quantile of the mean of `terms` and `unseen`, under uniformly random shares.

    For an upper limit `unseen` is the largest term that could have occurred, and for a lower one it is 0.
    The distribution is taken to be the beta with the same moments, `variance` added. For terms of 0 and 1
    that is exact, and gives the limits of Clopper and Pearson.
    """
    values = np.append(terms, unseen)
    mean, largest = float(values.mean()), float(values.max())
    variance += float(values.var()) / (len(values) + 1)
    if variance <= 1e-24 * mean**2:
        return mean
    largest = max(largest, mean + 2 * variance / mean)  # room for the added variance
    size = mean * (largest - mean) / variance - 1
    return largest * float(betaincinv(size * mean / largest, size * (1 - mean / largest), quantile))
