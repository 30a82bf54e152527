"""One way downhill: steps from its best run, within a trust region that grows and shrinks with success."""

from collections import deque
from typing import NamedTuple

import numpy as np

from falsum.search.strategies.auto.descent.outlook import Outlook
from falsum.search.strategies.auto.descent.region import EVERYWHERE, Region
from falsum.search.strategies.auto.descent.scores import Scores

WIDEST, NARROWEST = 0.5, 0.015  # radii; finer detail is the model's to find, or else noise
_GROWTH = 1.5  # of the radius, with a success
_PATIENCE = 0.5  # it halves after so many failures for each parameter
_SUCCESS, _NOTABLE = 0.003, 0.03  # gains, as shares of the score
_PROGRESS = 0.1  # a descent has stalled when it gains less than this share of its score over its window,
_WINDOW, _CONFINED_WINDOW = 1.5, 0.8  # of so many steps for each parameter and for four more
_RUNS_A_PARAMETER, _MOST_RUNS = 7, 90  # to learn from; the cost of a fit grows with their cube
_GOOD_SHARE = 0.15  # in a sample of all runs, about this share of the best may lie closer together
_IDLE = 4  # after so many steps without a notable gain,
_NEW_CHOICES = 0.4  # this share must try a combination of choices that is new
_STARTS = 10  # the best runs, from which the search for an unbounded step begins
_BARRED = 1e4  # in log-worth


class Confinement(NamedTuple):
    """Keeps one parameter between two levels, on the log scale if its range is wide."""

    parameter: int
    low: float
    high: float


class Descent:
    """With a `number` it sees only its own runs and those that failed, so that no known basin attracts it."""

    def __init__(
        self, scores: Scores, outlook: Outlook, number: int = 0, confinement: Confinement | None = None
    ) -> None:
        self.scores, self.outlook, self.number, self.confinement = scores, outlook, number, confinement
        self.axes, self.rng = outlook.axes, outlook.rng
        self.radius = self._last_radius = WIDEST
        self._last_best, self._idle = np.inf, 0
        self._size = int(self.axes.varies.sum())
        window = int((_CONFINED_WINDOW if confinement else _WINDOW) * (self._size + 4))
        self._bests: deque[float] = deque(maxlen=window)  # before each of its last steps

    def own_scores(self) -> np.ndarray:
        """Of all runs; infinite for those that it may not step from."""
        own = self._inside(self.scores.levels) & ((self.scores.authors == self.number) | (not self.number))
        return np.where(own, self.scores.of(self.outlook.goal), np.inf)

    def _inside(self, levels: np.ndarray) -> np.ndarray:
        if not self.confinement:
            return np.ones(len(levels), bool)
        parameter, low, high = self.confinement
        level = self.axes.to_log(levels)[:, parameter]
        return np.isclose(level, np.clip(level, low, high))

    @property
    def stalled(self) -> bool:
        if len(self._bests) != self._bests.maxlen:
            return False
        return self._bests[0] - self.own_scores().min() <= _PROGRESS * abs(self._bests[0])

    def take_over(self, other: "Descent") -> None:
        """Go on where a descent that has got further now stands."""
        self.radius = other.radius
        self._bests.clear()

    def step(self, pending: np.ndarray, radius: float | None = None) -> np.ndarray:
        """Levels by [member, parameter], the most promising first. It needs a run with a finite score."""
        axes, outlook, rng, scores = self.axes, self.outlook, self.rng, self.own_scores()
        self._review(scores.min())
        # Steps that are made together cannot learn from each other, so not all of them count against it.
        counts = rng.random() ** 2 * (1 + len(pending)) < 1
        if counts:
            self._bests.append(scores.min())
            self._idle += 1
        radius, restless = radius or self.radius, min(1, (self._idle - 1) / _IDLE)
        centre = int(np.flatnonzero(scores == scores.min())[-1])  # the newest, to wander over a plateau
        rows = self._neighbours(centre, scores, radius)
        levels = self.scores.levels[rows]
        outlook.fit(levels, self.scores.parts[rows], scores[rows], pending)

        tried = np.empty((0, axes.unordered.sum()))
        if axes.unordered.any() and rng.random() < _NEW_CHOICES * restless:
            choices = np.vstack([self.scores.levels, pending])[:, axes.unordered]
            tried = np.unique(choices[(choices != choices[centre]).sum(1) <= 1], axis=0)
        elif counts:  # as a failure, until it is seen to succeed
            self.radius = max(NARROWEST, self.radius / 2 ** (1 / (1 + _PATIENCE * self._size)))

        def worth(scaled: np.ndarray) -> np.ndarray:
            barred = (scaled[:, None, axes.unordered] == tried).all(2).any(1).astype(float)
            if self.confinement:
                barred += 2 * ~self._inside(axes.from_log(scaled, outlook.logarithmic))
            return outlook.worth(scaled) - _BARRED * barred

        starts = outlook.scaled(self.scores.levels[[centre]])
        if radius >= EVERYWHERE:
            starts = np.vstack([starts, outlook.scaled(levels[scores[rows].argsort()[1:_STARTS]])])
        found = Region(axes, starts[0], radius, outlook.metric).best(worth, starts, rng)
        self._last_radius = radius
        return axes.from_log(found, outlook.logarithmic)

    def _review(self, best: float) -> None:
        """Learn from what has been gained since the last step."""
        gain, self._last_best = self._last_best - best, best
        if gain > _NOTABLE * abs(best):
            self._idle = 0
        if gain > _SUCCESS * abs(best):
            self.radius = min(WIDEST, _GROWTH * max(self.radius, self._last_radius))

    def _neighbours(self, centre: int, scores: np.ndarray, radius: float) -> np.ndarray:
        """The runs to learn from: the nearest, or for an unbounded step a sample that is spread over all."""
        failed = np.isnan(self.scores.parts).any(1)
        rows = np.flatnonzero((self.scores.authors == self.number) | (not self.number) | failed)
        stretch = np.linalg.cholesky(self.outlook.metric)
        points = self.outlook.columns(self.scores.levels[rows]) @ stretch
        chosen = [int(np.searchsorted(rows, centre))]
        gaps = ((points - points[chosen[0]]) ** 2).sum(1)
        if radius < EVERYWHERE:
            count = min(_MOST_RUNS, _RUNS_A_PARAMETER * (self._size + 2))
            return rows[np.lexsort((scores[rows], gaps))[:count]]
        weights = (_GOOD_SHARE + scores[rows].argsort().argsort() / len(rows)) ** -2
        while len(chosen) < _MOST_RUNS and gaps.any():
            chosen.append(int((gaps * weights).argmax()))
            gaps = np.minimum(gaps, ((points - points[chosen[-1]]) ** 2).sum(1))
        return rows[chosen]
