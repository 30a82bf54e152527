"""A trust region of the parameters, and the search for its most promising point."""

from collections.abc import Callable

import numpy as np

from falsum.inputs.axes import Axes, evenly

EVERYWHERE = 1.0  # the radius of a region without bounds
_LONGEST_SIDE = 6.0  # in radii; the shortest is its inverse
_ROUNDS, _CHILDREN, _PARENTS = 5, 100, 12  # the effort of the search: a few milliseconds
_FIRST_STEP, _STEP_DECAY = 1.5, 0.6  # a round's longest steps, in sides; others are down to a tenth
_TO_BOUND = 0.15  # in a region without bounds, the share of changes that go to an end of the range
_OFFERED = 30


class Region:
    """A box around `centre`, long in the directions in which `metric` says that little changes.

    Any choice may change in it, and a whole number by at least one.
    """

    def __init__(self, axes: Axes, centre: np.ndarray, radius: float, metric: np.ndarray) -> None:
        self.axes, self.centre = axes, centre
        self._to_bound = _TO_BOUND if radius >= EVERYWHERE else 0.0
        ordered = axes.varies & ~axes.unordered
        self._sides = np.eye(len(centre))[:, ordered]  # by [parameter, side]
        if radius < EVERYWHERE and ordered.any():
            columns = ordered[axes.sources]
            curvatures, directions = np.linalg.eigh(metric[np.ix_(columns, columns)])
            lengths = np.sqrt(np.exp(np.log(curvatures).mean()) / curvatures)
            self._sides[ordered] = directions * radius * np.clip(lengths, 1 / _LONGEST_SIDE, _LONGEST_SIDE)
        self._to_sides = np.linalg.pinv(self._sides).T
        self._slack = np.where(axes.steps, 1 / np.maximum(axes.steps, 1), 0)

    def best(
        self, worth: Callable[[np.ndarray], np.ndarray], parents: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Levels by [member, parameter], the worthiest first."""
        found, worths = parents[:0], np.empty(0)
        for generation in range(_ROUNDS):
            size = _CHILDREN if generation else 2 * _CHILDREN
            chosen = parents[(rng.random(size) ** 2 * len(parents)).astype(int)]
            lengths = _FIRST_STEP * _STEP_DECAY**generation * 10 ** -rng.random((size, 1))
            children = self._moved(chosen, lengths, rng)
            found, worths = np.vstack([found, children]), np.append(worths, worth(children))
            order = np.argsort(-worths, kind="stable")
            found, worths = found[order], worths[order]
            parents = found[:_PARENTS]
        distinct = np.diff(worths, prepend=np.inf) != 0
        return found[distinct][:_OFFERED]

    def _moved(self, levels: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Half of the steps follow some of the axes, and half the sides of the region."""
        axes, (size, count) = self.axes, levels.shape
        changed = rng.random(levels.shape) < rng.random((size, 1))
        changed[np.arange(size), rng.integers(count, size=size)] = True
        widths = np.maximum(np.linalg.norm(self._sides, axis=1), self._slack)
        straight = changed * rng.normal(size=levels.shape) * widths
        oblique = rng.normal(size=(size, self._sides.shape[1])) @ self._sides.T
        steps = np.where(rng.random((size, 1)) < 0.5, straight, oblique) * lengths
        moved = self._pulled_in(np.clip(levels + steps, 0, 1))
        extreme = changed & (rng.random(levels.shape) < self._to_bound)
        moved = np.where(extreme, rng.integers(2, size=levels.shape), moved)
        redrawn = changed & (rng.random(levels.shape) < np.maximum(lengths / 2, 1 / count))
        choices = np.where(redrawn, evenly(rng.random(levels.shape), axes.steps), levels)
        # A wide range may be on a log scale here, where its whole numbers are not evenly spaced.
        moved = np.where(axes.unordered, choices, np.where(axes.wide, moved, axes.snapped(moved)))
        return np.where(axes.varies, moved, self.centre)

    def _pulled_in(self, levels: np.ndarray) -> np.ndarray:
        offsets = levels - self.centre
        counted = np.sign(offsets) * np.maximum(np.abs(offsets) - self._slack, 0)
        return self.centre + offsets / np.abs(counted @ self._to_sides).max(1, initial=1, keepdims=True)
