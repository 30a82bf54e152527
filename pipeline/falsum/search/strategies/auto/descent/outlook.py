"""What a simulation at given parameters is expected to gain for one goal."""

from collections import defaultdict
from functools import partial

import numpy as np

from falsum.logic.formula import Formula, Proposition
from falsum.search.strategies.auto.archive import Archive
from falsum.search.strategies.auto.descent.scores import TIE, parts_of
from falsum.search.strategies.auto.objective import FAR, UNMET
from falsum.surrogates.metric_process import Classification, Regression
from falsum.surrogates.part_processes import Chances, combine

_FEWEST_TIES = 3  # at the highest value, to make a plateau
_CLIFF = 2  # a gap in the values of so many times the range below it is a cliff,
_AMONG = 0.7  # if a run above it lies nearer to the best than this quantile of those below
_CLIFF_WEIGHT = 2  # the power of the chance to stay on the slope; at 1, most steps along an edge fall off
_SAFE = 0.8  # with a smaller chance to stay on the slope, a pending run is near the edge
_GAINS = 0.4 ** np.arange(6)  # the shares of the largest gain, over which the expected one is summed
_LARGEST_GAIN = 2  # in ranges of the scores seen; nor does anything beyond a violation count
_BOLD = 0.4  # the share of steps for which only a violation counts as a gain; these leave a poor basin
_FEWEST_FOR_SCALE = 6  # runs that can tell two scales apart
_NEVER = -50.0  # a log-probability


class Outlook:
    """A regression for each part of the goal, and one classification of where those hold.

    A run that failed, missed a condition, or lies on a plateau or above a cliff would only bend a regression.
    Left out of it, the slope goes on to the very edge, where violations tend to lie.
    """

    def __init__(self, archive: Archive, goal: Formula, rng: np.random.Generator) -> None:
        self.goal, self.axes, self.rng = goal, archive.space.parameter_axes, rng
        self._ceilings = {k: UNMET if archive.objective.conditional(k) else FAR for k in parts_of(goal)}
        self._regressions: dict[int, Regression] = defaultdict(partial(Regression, self.axes.sources, rng))
        self._classification = Classification(self.axes.sources, rng)
        self.logarithmic = self.axes.wide.copy()  # the parameters that it sees on a log scale
        self.metric = np.eye(len(self.axes.sources))  # over columns; it is large where the goal changes fast
        self._has_edge = False

    def scaled(self, levels: np.ndarray) -> np.ndarray:
        return self.axes.to_log(levels, self.logarithmic)

    def columns(self, levels: np.ndarray) -> np.ndarray:
        return self.axes.columns(self.scaled(levels))

    def fit(self, levels: np.ndarray, parts: np.ndarray, scores: np.ndarray, pending: np.ndarray) -> None:
        """To runs by [run, parameter] and [run, part]."""
        columns = self.columns(levels)
        distances = np.linalg.norm(
            (columns - columns[scores.argmin()]) @ np.linalg.cholesky(self.metric), axis=1
        )
        sloped = {k: self._on_slope(parts[:, k], top, distances) for k, top in self._ceilings.items()}
        self._modelled = [k for k, on in sloped.items() if len(np.unique(parts[on, k])) > 1]
        for k in self._modelled[:1]:
            self._choose_scale(k, levels[sloped[k]], parts[sloped[k], k])
        columns = self.columns(levels)
        for k in self._modelled:
            self._regressions[k].fit(columns[sloped[k]], parts[sloped[k], k], self.columns(pending))
        on_all = np.all(list(sloped.values()), axis=0)
        had_edge, self._has_edge = self._has_edge, not on_all.all()
        if self._has_edge:
            # Pending runs near the edge are taken to fall off, so that others keep farther from it.
            running = self.columns(pending if had_edge else pending[:0])
            safe = self._classification.chance(running) > np.log(_SAFE) if len(running) else on_all[:0]
            self._classification.fit(np.vstack([columns, running]), np.append(on_all, safe))
        stretches = [self._regressions[k].stretch for k in self._modelled] or [self._classification.stretch]
        self.metric = np.mean([stretch @ stretch.T for stretch in stretches], axis=0)

        best, seen = scores.min(), scores[on_all & np.isfinite(scores)]
        reach = _LARGEST_GAIN * np.ptp(seen) if len(np.unique(seen)) > 1 else abs(best) or 1.0
        self._gains = _GAINS * (min(best, reach) if best > 0 else reach)
        if best > 0 and self.rng.random() < _BOLD:
            self._gains = np.array([best])
        self._aims = best - self._gains
        self._steady = {k: np.nanmin(parts[:, k]) for k in sloped if k not in self._modelled}

    def _on_slope(self, values: np.ndarray, ceiling: float, distances: np.ndarray) -> np.ndarray:
        """Which runs a regression should see. `distances` are from the best."""
        if not (values < ceiling).any():  # until a condition is met, the way to it is the slope
            ceiling = FAR
        known = np.sort(values[values < ceiling])
        tied = known >= known.max(initial=0) * (1 - TIE)
        if _FEWEST_TIES <= tied.sum() < len(known) and known[-1] > 0:
            return values < known[tied][0]
        fewest = int(self.axes.varies.sum()) + 2
        if len(known) > fewest + 2 and known[fewest - 1] > known[0]:
            tops = known[fewest - 1 : -2]
            jumps = (known[fewest:-1] - tops) / (tops - known[0])
            for top in tops[jumps > _CLIFF]:
                # Runs that merely crowd around the best also lie far below the rest, yet apart from them.
                if distances[(values > top) & (values < ceiling)].min() < np.quantile(
                    distances[values <= top], _AMONG
                ):
                    return values <= top
        return values < ceiling

    def _choose_scale(self, part: int, levels: np.ndarray, values: np.ndarray) -> None:
        """Draws the scale of one wide range anew, by how well each explains the values."""
        if not self.axes.wide.any() or part not in self._regressions or len(values) < _FEWEST_FOR_SCALE:
            return
        regression, which = self._regressions[part], self.rng.choice(np.flatnonzero(self.axes.wide))
        before = regression.evidence(self.columns(levels), values)
        self.logarithmic[which] ^= True
        if regression.evidence(self.columns(levels), values) - before < self.rng.logistic():
            self.logarithmic[which] ^= True

    def worth(self, scaled: np.ndarray) -> np.ndarray:
        """The log of the expected gain, up to a constant, for levels as `scaled` gives them."""
        columns, worth = self.axes.columns(scaled), np.zeros(len(scaled))
        if self._modelled:
            chances = {Proposition(str(k)): self._chances(k, columns) for k in self._ceilings}
            reached = combine(self.goal, chances)[1]  # type: ignore[arg-type]
            worth += np.logaddexp.reduce(reached + np.log(self._gains)[:, None], axis=0)
        if self._has_edge:
            worth += _CLIFF_WEIGHT * self._classification.chance(columns)
        return worth

    def _chances(self, part: int, columns: np.ndarray) -> Chances:
        if part in self._modelled:
            return self._regressions[part].chances(columns, self._aims)
        below = (self._steady[part] < self._aims)[:, None].repeat(len(columns), 1)
        return _NEVER * below, _NEVER * ~below
