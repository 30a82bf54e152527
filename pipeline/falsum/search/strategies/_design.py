"""Space-filling designs: points that are laid out in advance, whatever the simulations show."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from falsum.search.strategies._growth import PointGrowth
from falsum.search.strategies._optimizer import require
from falsum.search.strategy import Observation, Problem, Proposal, Strategy


class Design(Strategy):
    """An adaptive search gets more control points, and a new design, after `patience` idle simulations."""

    origin: str

    def __init__(self, problem: Problem, rng: np.random.Generator, patience: int = 50) -> None:
        super().__init__(problem, rng)
        require("patience", patience, 1)
        self.growth = PointGrowth(self.space, patience)
        self._extra: int | None = None

    @abstractmethod
    def points(self, dimension: int) -> Iterator[np.ndarray]:
        """Endless points of the unit box."""

    def ask(self) -> Proposal:
        extra = self.growth.extra
        if extra != self._extra:
            self._extra, self._points = extra, self.points(self.space.dimension(extra))
        return Proposal(self.space.decode(next(self._points), extra), self.origin)

    def tell(self, observation: Observation) -> None:
        self.growth.tell(observation.robustness)
