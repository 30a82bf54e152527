"""What the kernels of all the models are built on."""

import numpy as np


def squared_distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Between rows. One matrix product, so rounding may leave a zero slightly negative."""
    return (these**2).sum(1)[:, None] + (those**2).sum(1) - 2 * these @ those.T
