"""Classical optimisers over a box, behind ask and tell. Each is a generator of batches of points."""

import math
from abc import abstractmethod
from collections.abc import Generator

import numpy as np

from falsum.errors import FalsumError
from falsum.search.strategies._growth import PointGrowth
from falsum.search.strategy import Observation, Problem, Proposal, Strategy

# Yields points of the unit box as rows, and is sent their robustness: infinite where a simulation failed.
Steps = Generator[np.ndarray, np.ndarray, None]

LEAST_PATIENCE = 50
RIM = 0.15  # a band outside the box that counts as its boundary, so that samples can settle on it


class _Descent:
    """One start of an optimiser, and the batch that it waits for."""

    def __init__(self, steps: Steps, growth: PointGrowth) -> None:
        self.steps, self.growth, self.extra = steps, growth, growth.extra
        self.opening = True
        self._take(next(steps))

    def _take(self, batch: np.ndarray) -> None:
        self.batch, self.values = batch, np.full(len(batch), math.nan)
        self.unasked = list(range(len(batch)))

    def advance(self) -> bool:
        """Pass the finished batch on, unless the descent has stalled."""
        # The first batch only explores, so its length is not held against the optimiser.
        counted = [self.values.min()] if self.opening else self.values
        if any(self.growth.tell(value) for value in counted):
            return False
        self.opening = False
        self._take(self.steps.send(self.values))
        return True


class Optimizer(Strategy):
    """Starts afresh after `patience` simulations a variable without progress.

    An adaptive search then gets more control points and starts from the best input so far. If more proposals
    are asked for than a descent can give before it is told, another descent runs beside it.
    """

    origin: str

    def __init__(self, problem: Problem, rng: np.random.Generator, patience: int) -> None:
        super().__init__(problem, rng)
        require("patience", patience, 1)
        self.patience, self.extra = patience, 0
        self._best: Observation | None = None
        self._descents: list[_Descent] = []
        self._pending: dict[tuple[float, ...], list[tuple[_Descent, int]]] = {}
        self._from_best = True

    @abstractmethod
    def steps(self, dimension: int, start: np.ndarray | None) -> Steps:
        """An endless search of the box, from `start` if there is one."""

    def ask(self) -> Proposal:
        descent = next((descent for descent in self._descents if descent.unasked), None) or self._begin()
        row = descent.unasked.pop(0)
        point = tuple(descent.batch[row].tolist())
        self._pending.setdefault(point, []).append((descent, row))
        return Proposal(self.space.decode(descent.batch[row], descent.extra), self.origin, point=point)

    def tell(self, observation: Observation) -> None:
        value, point = observation.robustness, observation.proposal.point
        if value < (self._best.robustness if self._best else math.inf):
            self._best = observation
        if point not in self._pending:
            return
        descent, row = self._pending[point].pop(0)
        if not self._pending[point]:
            del self._pending[point]
        descent.values[row] = math.inf if math.isnan(value) else value
        if not np.isnan(descent.values).any() and not descent.advance():
            self._descents.remove(descent)
            self._from_best = descent.growth.extra > self.extra
            self.extra = max(self.extra, descent.growth.extra)

    def _begin(self) -> _Descent:
        dimension = self.space.dimension(self.extra)
        growth = PointGrowth(self.space, max(LEAST_PATIENCE, self.patience * dimension))
        growth.extra = self.extra
        start = self._best_point() if self._from_best else None
        self._from_best = False
        self._descents.append(_Descent(self.steps(dimension, start), growth))
        return self._descents[-1]

    def _best_point(self) -> np.ndarray | None:
        """The best input so far as a point of the box. Control points that it lacks repeat its level."""
        if self._best is None:
            return None
        known, span = self.space.population([self._best.proposal.stimulus]), self.space.span
        pieces = []
        for i, count in enumerate(self.space.points(self.extra)):
            used = min(known.counts[0, i], count)
            ticks = known.ticks[0, i, :used]
            wanted = np.concatenate([ticks, self.rng.integers(span + 1, size=count - used)])
            pieces.append(known.levels[0, i, np.searchsorted(ticks, wanted, side="right") - 1])
            if self.space.adaptive:
                pieces.append(wanted[1:] / span)
        return np.concatenate([*pieces, known.parameters[0]])


def require(option: str, value: object, low: float, high: float = math.inf) -> None:
    """Refuse a value outside [low, high]. An integer `low` asks for a whole number."""
    whole = isinstance(low, int)
    if not (isinstance(value, int if whole else int | float) and low <= value <= high):  # type: ignore[operator]
        bounds = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise FalsumError(
            f"The strategy's '{option}' must be a {'whole ' * whole}number {bounds}, not {value!r}."
        )
