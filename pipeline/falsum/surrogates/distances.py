"""What the kernels of all the models are built on."""

import numpy as np


def squared_distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Between rows. One matrix product, so rounding may leave a zero slightly negative."""
    return (these**2).sum(1)[:, None] + (those**2).sum(1) - 2 * these @ those.T


def matern(these: np.ndarray, those: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Matérn 5/2 covariance of rows, and how fast it falls with half their squared distance."""
    distance = np.sqrt(5 * np.maximum(squared_distances(these, those), 0))
    decay = np.exp(-distance)
    near = (1 + distance) * decay
    return near + distance**2 * decay / 3, near * (5 / 3)
