"""Many stimuli at once, as arrays that compiled code can rework."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from falsum.compiling import compiled_when_called


class Population(NamedTuple):
    """Control points by [member, input, point], with values scaled to [0, 1] and times as sample numbers."""

    ticks: np.ndarray
    levels: np.ndarray
    counts: np.ndarray  # [member, input]: the points in use
    parameters: np.ndarray  # [member, parameter]

    @classmethod
    def blank(cls, size: int, inputs: int, points: int, parameters: int) -> "Population":
        return cls(
            np.zeros((size, inputs, points), np.int64),
            np.zeros((size, inputs, points)),
            np.ones((size, inputs), np.int64),
            np.zeros((size, parameters)),
        )

    @classmethod
    def join(cls, populations: Sequence["Population"]) -> "Population":
        return cls(*(np.concatenate(arrays) for arrays in zip(*populations, strict=True)))

    @property
    def size(self) -> int:
        return len(self.counts)

    def take(self, members: Sequence[int] | np.ndarray) -> "Population":
        return Population(*(array[members] for array in self))


class Rules(NamedTuple):
    """What each input must obey, in samples."""

    span: int  # no control point lies later
    allowed: np.ndarray  # [input, tick]: the nearest tick that may hold a control point
    following: np.ndarray  # [input, tick]: the first such tick from here on, or else span + 1
    pinned: np.ndarray  # [input]: every allowed tick holds one
    hold: np.ndarray  # [input]: least distance between control points
    steps: np.ndarray  # [input]: for a discrete input, its number of values less one; otherwise 0
    smooth: np.ndarray  # [input]: interpolated, not piecewise constant
    slew: np.ndarray  # [input]: largest change of level per sample


@compiled_when_called
def conform(population: Population, rules: Rules) -> None:
    """Make any control points legal, in place, changing them as little as is simple."""
    ticks, levels, counts, _ = population
    room = ticks.shape[2]
    old_ticks, old_levels = np.empty(room, np.int64), np.empty(room)
    for member in range(counts.shape[0]):
        for i in range(counts.shape[1]):
            count, allowed = counts[member, i], rules.allowed[i]
            for k in range(count):  # insertion sort: the points are nearly in order
                tick = allowed[min(max(ticks[member, i, k], 0), rules.span)]
                level = min(max(levels[member, i, k], 0.0), 1.0)
                if rules.steps[i]:
                    level = round(level * rules.steps[i]) / rules.steps[i]
                at = k
                while at and old_ticks[at - 1] > tick:
                    old_ticks[at], old_levels[at] = old_ticks[at - 1], old_levels[at - 1]
                    at -= 1
                old_ticks[at], old_levels[at] = tick, level
            old_ticks[0] = 0
            kept, source, tick = 0, 0, 0
            while kept < room and tick <= rules.span:
                while source + 1 < count and old_ticks[source + 1] <= old_ticks[source]:
                    source += 1  # of several points on one tick, the last counts
                level = old_levels[source]
                if rules.pinned[i] or rules.smooth[i] or not kept or level != levels[member, i, kept - 1]:
                    ticks[member, i, kept], levels[member, i, kept] = tick, level
                    kept += 1
                tick = ticks[member, i, kept - 1] + rules.hold[i]
                if not rules.pinned[i]:
                    source += 1
                    if source == count:
                        break
                    tick = max(tick, old_ticks[source])
                if tick <= rules.span:
                    tick = rules.following[i, tick]
                while rules.pinned[i] and source + 1 < count and old_ticks[source + 1] <= tick:
                    source += 1
            counts[member, i] = kept


@compiled_when_called
def rasterize(population: Population, smooth: np.ndarray, slew: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The mean level by [member, input, cell], for cells between the ticks `edges`.

    Surrogates read this, so it may approximate: PCHIP counts as linear.
    """
    ticks, levels, counts, _ = population
    cells = np.empty((counts.shape[0], counts.shape[1], len(edges) - 1))
    for member in range(counts.shape[0]):
        for i in range(counts.shape[1]):
            times, values, last = ticks[member, i], levels[member, i], counts[member, i] - 1
            k = 0
            for cell in range(len(edges) - 1):
                at, end, area = edges[cell], edges[cell + 1], 0.0
                while at < end:
                    while k < last and times[k + 1] <= at:
                        k += 1
                    stop = min(end, times[k + 1]) if k < last else end
                    level = values[k]
                    if smooth[i] and k < last:
                        level += (
                            (values[k + 1] - level) * ((at + stop) / 2 - times[k]) / (times[k + 1] - times[k])
                        )
                    area += level * (stop - at)
                    at = stop
                width = end - edges[cell]
                mean = area / width
                if cell and slew[i] < 1:
                    before, most = cells[member, i, cell - 1], slew[i] * width
                    mean = min(max(mean, before - most), before + most)
                cells[member, i, cell] = mean
    return cells
