"""Uniform random search."""

from collections.abc import Iterator

import numpy as np

from falsum.search.strategies._design import Design


class Random(Design):
    origin = "random"

    def points(self, dimension: int) -> Iterator[np.ndarray]:
        while True:
            yield self.rng.random(dimension)


STRATEGY = Random
