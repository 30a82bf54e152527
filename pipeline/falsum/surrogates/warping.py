"""Monotone maps of robustness, under which a Gaussian process may fit it better."""

from typing import NamedTuple

import numpy as np

# Units of warps, as shares of the values' range.
_AROUND_LEAST = (10.0, 0.2, 0.03)  # from straight, to taming high outliers
_AROUND_MOST = (0.2, 0.03, 1e-3, 1e-5)  # these spread out values that crowd at the top, far from any peak


class Warp(NamedTuple):
    """Linear within `unit` of `centre`, and logarithmic beyond."""

    centre: float
    unit: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.centre) / self.unit)

    def log_slope(self, values: np.ndarray) -> float:
        """What makes likelihoods under different warps comparable."""
        return -float(np.log(np.hypot(self.unit, values - self.centre)).sum())


def warps(values: np.ndarray) -> list[Warp]:
    """For values that are not all equal."""
    least, most = float(values.min()), float(values.max())
    return [
        *(Warp(least, share * (most - least)) for share in _AROUND_LEAST),
        *(Warp(most, share * (most - least)) for share in _AROUND_MOST),
    ]
