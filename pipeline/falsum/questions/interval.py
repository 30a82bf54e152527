"""Confidence limits for the mean of weighted violations."""

import numpy as np
from scipy.special import betaincinv

ROUNDING = 1e-12  # values whose relative spread is below this are all equal


def confidence_limit(terms: np.ndarray, unseen: float, quantile: float, variance: float = 0.0) -> float:
    """Gaffke's limit: a quantile of the mean of `terms` and `unseen`, under uniformly random shares.

    For an upper limit `unseen` is the largest term that could have occurred, and for a lower one it is 0.
    The values are replaced by two that have the same mean, variance and skewness, so that the quantile is a
    beta distribution's. For terms of 0 and 1 that is exact, and gives the limits of Clopper and Pearson.
    `variance` is an error that all terms share, which their spread does not show.
    """
    values = np.append(terms, unseen)
    count, mean = len(values), float(values.mean())
    spread = float(values.var()) + variance * (count + 1)
    if spread <= (ROUNDING * mean) ** 2:
        return mean
    skew = float(np.mean((values - mean) ** 3)) / spread
    above = (skew + np.sqrt(skew**2 + 4 * spread)) / 2  # how far the two values lie from the mean
    below = spread / above
    upper_share = below / (below + above)
    position = betaincinv(count * upper_share, count * (1 - upper_share), quantile)
    return max(0.0, float(mean - below + (below + above) * position))
