"""The opening moves, made before anything is known: extremes held long, then brisk switching."""

import numpy as np

from falsum.inputs.shapes import resting_levels
from falsum.inputs.stimulus import Stimulus
from falsum.logic.formula import Always
from falsum.logic.structure import horizon, is_bounded
from falsum.search.strategies.auto.archive import Archive

_SPARE_TIME = 1.4  # a run this much longer than the formula's horizon can hold first and switch afterwards
_HELD = 0.6  # otherwise it holds for this share of the horizon
_EARLY = 0.95  # a part that ends before this share of the horizon would see too little of the switching
_FEWEST_SWITCHES = 10  # within the horizon, at the slowest pace
_WITHIN_WINDOW = 0.8  # the longest gap, as a share of an inner window, so that two switches fall in one
_GAP_RANGE = 20.0  # the longest gap over the shortest, so that fast and slow dynamics are both stirred
# This share of the levels lies just off a bound, where modes tend to switch, by this much down to a 30th.
_OFF_BOUND_SHARE, _OFF_BOUND, _OFF_BOUND_RANGE = 0.6, 0.15, 30.0


class Probes:
    """A held extreme often breaks a plain limit outright, and the switching teaches the dynamics."""

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        self.space, self.rng = archive.sketcher.extended, rng
        self._objective, self._span = archive.objective, archive.space.span
        self._has_spare_time = self.space.span > _SPARE_TIME * self._span
        self.count = self._count()
        self._held, self._longest_gap = self._time_held(), self._slowest_pace()
        self._first = self._first_corner()
        # Signals go to the opposite corner next. Parameters follow the columns of a Hadamard matrix, so
        # that over four probes most pairs of them meet in all four ways.
        self._columns = 1 if self.space.inputs else rng.permutation(len(self._first)) % 3 + 1

    def _count(self) -> int:
        if not self.space.inputs:
            return 4  # one run teaches little without signals
        return 1 if self._has_spare_time and not any(leaf.logical for leaf in self._objective.leaves) else 2

    def _time_held(self) -> int:
        """In samples. A formula about events, or with an early deadline, needs switching from the start."""
        deadlines = [horizon(part) for part in self._objective.parts if is_bounded(part)]
        early = any(deadline < _EARLY * self._span * self.space.step for deadline in deadlines)
        if self._objective.about_events or early:
            return 0
        return self._span if self._has_spare_time else int(_HELD * self._span)

    def _slowest_pace(self) -> float:
        """In samples between switches. A formula about events sets it by its own inner windows."""
        gap = self._span / _FEWEST_SWITCHES
        windows = [horizon(part.operand) for part in self._objective.parts if isinstance(part, Always)]
        if self._objective.about_events and any(windows):
            return min(gap, _WITHIN_WINDOW * max(windows) / self.space.step)
        return gap

    def _first_corner(self) -> np.ndarray:
        """0 or 1 for each input, then for each parameter."""
        rest = np.rint(resting_levels(self.space))
        corner = self.rng.integers(2, size=len(rest) + len(self.space.parameters))
        if len(rest) and (corner[: len(rest)] == rest).all():  # nothing would happen
            corner[self.rng.integers(len(rest))] ^= 1
        return corner

    def probe(self, number: int) -> Stimulus:
        space, rng = self.space, self.rng
        corner = (self._first + np.bitwise_count(self._columns & number)) % 2
        population = space.blank(1)
        for i, room in enumerate(space.capacity):
            gaps = np.maximum(self._longest_gap * _GAP_RANGE ** -rng.random(room), space.shortest_step(i))
            ticks = self._held + np.cumsum(gaps)
            count = population.counts[0, i] = min(room, 1 + (ticks < space.span).sum())
            population.ticks[0, i, 1:count] = ticks[: count - 1]
            inward = _OFF_BOUND * _OFF_BOUND_RANGE ** -rng.random(count)
            inward[rng.random(count) >= _OFF_BOUND_SHARE] = 0
            inward[0] = 0
            bounds = (np.arange(count) + corner[i]) % 2
            population.levels[0, i, :count] = np.abs(bounds - inward)
            steps = space.input_axes.steps[i]
            if steps > 1 and space.input_axes.unordered[i]:  # every choice has turns
                population.levels[0, i, :count] = (
                    np.cumsum(rng.integers(1, steps + 1, count)) % (steps + 1) / steps
                )
        population.parameters[:] = corner[len(space.inputs) :]
        return space.stimulus(space.relabel(population, rng))
