"""A model of whole traces as smooth functions of the parameters, near one run."""

from collections.abc import Sequence

import numpy as np

from falsum.surrogates.distances import squared_distances
from falsum.surrogates.trace_model import Layout, TraceModel, TrainingRun

STEPS = 64  # at which each channel is predicted
_TREND = 10  # the weight of the kernel's linear term: near one run, a slope explains the most
_JITTER = 1e-10  # keeps the covariance invertible
_NARROWEST = 0.01  # a valley is at most ten times as long as it is wide


class Surface(TraceModel):
    """Kernel regression of every sample of every channel, around the first of `runs`.

    Signals are often smooth in a parameter where robustness, a minimum over time, is not. `reach` is the
    distance over which they are taken to bend, and `noise` the misfit allowed to a run that far away.
    Given the runs' `scores`, that distance is longer toward the low ones, as along a narrow valley.
    """

    local = True

    def __init__(
        self,
        layout: Layout,
        runs: Sequence[TrainingRun],
        reach: float,
        noise: float,
        scores: np.ndarray | None,
    ) -> None:
        super().__init__(layout, runs, -(-layout.cells // STEPS))
        points = self.parameters_of(self.members)
        self._centre = points[0]
        self._metric = (np.eye(points.shape[1]) if scores is None else _valley(points, scores)) / reach
        self._training = (points - self._centre) @ self._metric
        covariance = self._kernel(self._training)
        allowed = _JITTER * np.diag(covariance) + noise * (self._training**2).sum(1) ** 2
        inverse = np.linalg.inv(covariance + np.diag(allowed))
        self._weights = inverse @ (self.observed - self.observed[:, :1])
        self.fitted = self.observed[:, :1] + covariance @ self._weights
        self.validated = self.observed - self._weights / np.diag(inverse)[:, None]  # each left out in turn

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        return _TREND * (1 + points @ self._training.T) + np.exp(
            -squared_distances(points, self._training) / 2
        )

    def respond(self, inputs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        points = (parameters - self._centre) @ self._metric
        return self.observed[:, :1] + self._kernel(points) @ self._weights


def _valley(points: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A map of volume 1 that shortens the directions from the first point to the better half of the runs."""
    order = np.argsort(scores, kind="stable")
    directions = points[order[: max(3, len(scores) // 2)]] - points[0]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-12
    spectrum, axes = np.linalg.eigh(directions.T @ directions)
    stretch = (np.maximum(spectrum, 0) / (spectrum.max() + 1e-12) + _NARROWEST) ** -0.5
    return axes * stretch / np.exp(np.log(stretch).mean())
