"""A model of whole traces as smooth functions of the searched values, near one run."""

from collections.abc import Sequence

import numpy as np

from falsum.search.strategies.auto.archive import Archive, Run
from falsum.search.strategies.auto.trace_model import TraceModel, squared_distances

STEPS, INPUT_CELLS = 64, 8


class Surface(TraceModel):
    """Kernel regression of every sample of every channel, around the first of `runs`.

    Signals are often smooth in a parameter where robustness, a minimum over time, is not. `reach` is the
    distance over which they are taken to bend, and `noise` the misfit allowed to a run that far away.
    If `aligned`, that distance is longer in the directions of the good runs, as along a narrow valley.
    """

    local = True

    def __init__(
        self, archive: Archive, runs: Sequence[Run], reach: float, noise: float, aligned: bool
    ) -> None:
        super().__init__(archive, runs, -(-archive.sketcher.cells // STEPS))
        points = self._points(self.inputs_of(self.members), self.members.parameters)
        self._centre = points[0]
        self._metric = (_valley(points, runs) if aligned else np.eye(points.shape[1])) / reach
        self._known = (points - self._centre) @ self._metric
        covariance = self._kernel(self._known)
        allowed = 1e-10 * np.diag(covariance) + noise * (self._known**2).sum(1) ** 2
        inverse = np.linalg.inv(covariance + np.diag(allowed))
        self._weights = inverse @ (self.observed - self.observed[:, :1])
        self.fitted = self.observed[:, :1] + covariance @ self._weights
        self.validated = self.observed - self._weights / np.diag(inverse)[:, None]  # each left out in turn

    def _points(self, inputs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        cells = np.array_split(inputs, min(INPUT_CELLS, self.steps), axis=2)
        return np.hstack([*(cell.mean(2) / np.sqrt(len(cells)) for cell in cells), parameters])

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        return 10 * (1 + points @ self._known.T) + np.exp(-squared_distances(points, self._known) / 2)

    def respond(self, inputs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        points = (self._points(inputs, parameters) - self._centre) @ self._metric
        return self.observed[:, :1] + self._kernel(points) @ self._weights


def _valley(points: np.ndarray, runs: Sequence[Run]) -> np.ndarray:
    """A map of volume 1 that shortens the directions from the first point to the better half of the runs."""
    order = np.argsort([run.scores[:, 0].min() for run in runs], kind="stable")
    directions = points[order[: max(3, len(runs) // 2)]] - points[0]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-12
    spectrum, axes = np.linalg.eigh(directions.T @ directions)
    stretch = (np.maximum(spectrum, 0) / (spectrum.max() + 1e-12) + 0.01) ** -0.5
    return axes * stretch / np.exp(np.log(stretch).mean())
