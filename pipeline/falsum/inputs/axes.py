"""The levels from 0 to 1 by which a search knows the values of several variables."""

from collections.abc import Iterable

import numpy as np

from falsum.systems.variables import Parameter

WIDE = 100  # a positive range of this ratio or more, with no declared scale, may be meant on either


class Axes:
    """For the parameters or the inputs of a model. Arrays of levels have a variable along their second axis.

    The level of a choice only names it. Whatever compares or interpolates levels reads `columns` instead,
    in which each of three or more choices has an indicator of its own.
    """

    def __init__(self, variables: Iterable[Parameter]) -> None:
        variables = list(variables)
        # For a discrete variable with evenly spaced levels, its number of values less one; otherwise 0.
        self.steps = np.array([_steps(variable) for variable in variables], np.int64)
        self.unordered = np.array([len(variable.choices) > 1 for variable in variables], bool)
        self.varies = np.array([variable.low < variable.high for variable in variables], bool)
        self._ratios = np.array([_undeclared_ratio(variable) for variable in variables])
        self.wide = self._ratios >= WIDE
        widths = np.where(self.unordered & (self.steps > 1), self.steps + 1, 1)
        self.sources = np.repeat(np.arange(len(variables)), widths)  # the variable of each column
        self.indicators = widths[self.sources] > 1  # for each column
        self.weights = np.where(self.indicators, 0.5, 1.0)  # with these, any two choices lie 1 apart

    def snapped(self, levels: np.ndarray) -> np.ndarray:
        """The nearest legal levels, by [member, variable]."""
        levels = np.clip(levels, 0, 1)
        return np.where(self.steps, np.rint(levels * self.steps) / np.maximum(self.steps, 1), levels)

    def columns(self, levels: np.ndarray) -> np.ndarray:
        if not self.indicators.any():
            return levels
        columns = levels[:, self.sources]
        for k, own in self._indicated():
            chosen = np.rint(levels[:, k] * self.steps[k])
            columns[:, own] = np.stack([chosen == choice for choice in range(len(own))], axis=1)
        return columns

    def features(self, levels: np.ndarray) -> np.ndarray:
        """Columns for a model that keeps one scale: a wide range lies halfway between the two."""
        return self.columns((levels + self.to_log(levels)) / 2 if self.wide.any() else levels)

    def levels(self, columns: np.ndarray) -> np.ndarray:
        """The inverse of `columns`. Of a mixture of choices, it takes the strongest."""
        levels = columns[:, np.unique(self.sources, return_index=True)[1]]
        for k, own in self._indicated():
            levels[:, k] = columns[:, own].argmax(1) / self.steps[k]
        return levels

    def _indicated(self) -> list[tuple[int, np.ndarray]]:
        """Each variable that has indicators, with their columns."""
        return [(k, np.flatnonzero(self.sources == k)) for k in np.unique(self.sources[self.indicators])]

    def relabel(self, levels: np.ndarray, rng: np.random.Generator) -> None:
        """Permute each member's choices at random, in place, so that no place in their list is special."""
        for k in np.flatnonzero(self.unordered):
            orders = rng.random((len(levels), self.steps[k] + 1)).argsort(1)
            chosen = np.rint(np.clip(levels[:, k], 0, 1) * self.steps[k]).astype(int).reshape(len(levels), -1)
            levels[:, k] = np.take_along_axis(orders, chosen, 1).reshape(levels[:, k].shape) / self.steps[k]

    def to_log(self, levels: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
        """With those of wide ranges as they would be on a log scale, `where` that is wanted."""
        ratios, wide = self._wide_along(levels)
        return np.where(wide & where, np.log1p(np.clip(levels, 0, 1) * (ratios - 1)) / np.log(ratios), levels)

    def from_log(self, levels: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
        ratios, wide = self._wide_along(levels)
        return np.where(wide & where, (ratios ** np.clip(levels, 0, 1) - 1) / (ratios - 1), levels)

    def _wide_along(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shape = (-1,) + (1,) * (levels.ndim - 2)
        return np.maximum(self._ratios, WIDE).reshape(shape), self.wide.reshape(shape)

    def on_either_scale(self, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Drawn levels, with half of those of wide ranges taken as drawn on a log scale."""
        if not self.wide.any():
            return levels
        return self.from_log(levels, rng.random(levels.shape[:2] + (1,) * (levels.ndim - 2)) < 0.5)


def evenly(units: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Levels from uniform numbers; rounding alone would give a discrete range's ends half their share."""
    return np.where(steps, np.minimum(np.floor(units * (steps + 1)), steps) / np.maximum(steps, 1), units)


def _steps(variable: Parameter) -> int:
    return round(variable.high - variable.low) if variable.discrete and not variable.logarithmic else 0


def _undeclared_ratio(variable: Parameter) -> float:
    return variable.high / variable.low if variable.scale is None and variable.low > 0 else 1.0
