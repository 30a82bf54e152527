"""When an adaptive search gets more control points."""

import math

from falsum.inputs.space import Space


class PointGrowth:
    """Counts simulations since the best one; after `patience` of them, `extra` control points are added."""

    def __init__(self, space: Space, patience: int) -> None:
        self.space, self.patience = space, patience
        self.extra, self._best, self._waited = 0, math.inf, 0

    def tell(self, robustness: float) -> bool:
        """Whether the search has just stalled."""
        self._waited += 1
        if robustness < self._best:
            self._best, self._waited = robustness, 0
        if self._waited < self.patience:
            return False
        self._waited = 0
        self.extra = min(self.extra + 1 + self.extra // 4, self.space.most_extra)
        return True
