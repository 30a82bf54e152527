"""Panels as geometry. Drawings stretch to any width, so text is placed beside them, in percent."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from falsum.report.panels import Panel, column_starts, joined, outline, stretches
from falsum.report.wording import shown, titled

WIDTH, HEIGHT = 1000, 100  # of every viewBox
COLUMNS, MOST_LEVELS = 500, 6


class Label(NamedTuple):
    at: float  # percent from the left, or from the top
    text: str


class Axis:
    """The samples `first` to `last` across the width. In a finite-state run, each step gets a cell."""

    def __init__(
        self, time: np.ndarray, name: str, unit: str = "", cells: bool = False, part: slice = slice(None)
    ) -> None:
        self.part, self.cells = part, cells
        self.first, stop, _ = part.indices(time.size)
        self.time = np.arange(time.size, dtype=float)[part] if cells else time[part]
        self.last, self.start = stop - 1, float(self.time[0])
        self.span = float(self.time[-1] - self.start + cells) or 1.0
        # Clock times share their leading digits, which would crowd the labels.
        self.offset = float(math.floor(self.start)) if abs(self.start) > max(1e3 * self.span, 1e5) else 0.0
        self.name, self.unit = name, unit
        self.title = titled(f"{name} − {shown(self.offset)}" if self.offset else name, unit)

    def x(self, samples: np.ndarray) -> np.ndarray:
        """Where samples of the whole trace begin; past the last one lies the right edge."""
        index = np.asarray(samples) - self.first
        places = (self.time[index.clip(0, self.time.size - 1)] - self.start) / self.span * WIDTH
        return np.where(index >= self.time.size, WIDTH, places)

    def centre(self, sample: int) -> float:
        """In percent."""
        return round(float(self.x(np.array([sample, sample + self.cells])).mean()) * 100 / WIDTH, 3)

    def ticks(self) -> list[Label]:
        low = self.start - self.offset
        values = _round_numbers(low, low + self.span - self.cells, 6, whole=self.cells or self.name != "time")
        return [Label(round((v - low + self.cells / 2) / self.span * 100, 3), shown(v, 12)) for v in values]

    def bands(self, intervals: np.ndarray, held: bool = True, gap: float = 1) -> str:
        """A path of full-height boxes, at least `gap` apart; if `held`, each up to the sample after it."""
        lefts, rights = joined(self.x(intervals[:, 0]), self.x(intervals[:, 1] + (held or self.cells)), gap)
        ends = zip(lefts.tolist(), rights.tolist(), strict=True)
        return "".join(f"M{left:.1f} 0H{right:.1f}V{HEIGHT}H{left:.1f}Z" for left, right in ends)

    def where(self, mask: np.ndarray) -> tuple[np.ndarray, bool]:
        """The intervals of a mask, and whether they are exact. Of too many, the columns that have any."""
        if np.count_nonzero(mask[1:] != mask[:-1]) <= 4 * COLUMNS:
            return stretches(mask), True
        starts = column_starts(self.time, 2 * COLUMNS)
        columns = stretches(np.logical_or.reduceat(mask, starts))
        return np.append(starts, mask.size)[columns + np.array([0, 1])] - [0, 1], False


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray  # NaN where a value is missing
    steps: bool = False

    def line(self) -> str:
        """A path without points that lie on a level line. The pen lifts over missing values."""
        x, y = self.x, self.y.round(1)
        if self.steps:
            x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
        corner = np.r_[True, (y[1:-1] != y[:-2]) | (y[1:-1] != y[2:]), True][: y.size]
        points = np.column_stack([x, y])[corner]
        pieces = (points[first : last + 1].tolist() for first, last in stretches(~np.isnan(points[:, 1])))
        strokes = (" ".join(f"{x:.1f} {y}" for x, y in piece) for piece in pieces)
        return "".join(f"M{stroke}h0" for stroke in strokes)

    def dots(self) -> str:
        return "".join(f"M{x:.1f} {y:.1f}h0" for x, y in zip(self.x, self.y, strict=True) if not np.isnan(y))


@dataclass
class Chart:
    panel: Panel
    axis: Axis
    kept: np.ndarray  # the samples of the axis that are drawn
    curve: Curve
    extent: str
    ticks: list[Label]
    limits: list[tuple[Curve, Label]] = field(default_factory=list)
    points: list[tuple[float, float]] = field(default_factory=list)  # the decisive values, in percent
    dots: bool = False

    def readouts(self) -> dict[str, list]:
        values, levels = self.panel.values[self.axis.part][self.kept].tolist(), self.panel.levels
        return {
            "x": self.curve.x.round(2).tolist(),
            "time": [f"{time:.13g}" for time in self.axis.time[self.kept].tolist()],
            "value": [levels[int(value)] if levels else f"{value:.7g}" for value in values],
        }


def chart(panel: Panel, axis: Axis, dots: bool = False) -> Chart:
    """With `dots`, the samples are independent and no line joins them."""
    time, values = axis.time, panel.values[axis.part]
    kept = outline(time, values, COLUMNS)
    curves = {name: _limit(limit, axis) for name, limit in panel.limits.items()}
    drawn = np.concatenate([values[kept], *(curve for _, curve in curves.values()), panel.bounds])
    finite = drawn[np.isfinite(drawn)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    low, high = (0, len(panel.levels) - 1) if panel.levels else (low, high)
    margin = 0.1 * high - 0.1 * low or 0.1 * abs(high) or 1.0

    def y(numbers: np.ndarray | float) -> np.ndarray:  # in halves, as the range may overflow
        return np.clip(
            50 + ((high / 2 + low / 2) / 2 - np.asarray(numbers) / 2) / margin / 6 * HEIGHT, 0, HEIGHT
        )

    if panel.levels:
        ticks = [Label(round(float(y(i)), 1), level) for i, level in enumerate(panel.levels)]
        ticks = ticks if len(ticks) <= MOST_LEVELS else []
    else:
        ticks = [Label(round(float(y(v)), 1), _short(v)) for v in _round_numbers(low, high, 3)]
    line = Curve(axis.x(kept + axis.first), y(values[kept]), bool(panel.levels))
    extent = "" if panel.levels else panel.extent(values[kept])
    result = Chart(panel, axis, kept, line, extent, ticks, dots=dots)
    for name, (samples, curve) in curves.items():
        label = Label(round(float(np.nan_to_num(y(curve[-1]))), 1), name)
        result.limits.append((Curve(axis.x(samples + axis.first), y(curve), steps=dots), label))
    for cause in panel.causes:
        if axis.first <= cause.worst <= axis.last:
            result.points.append((axis.centre(cause.worst), round(float(y(panel.values[cause.worst])), 1)))
    return result


def _limit(limit: float | np.ndarray, axis: Axis) -> tuple[np.ndarray, np.ndarray]:
    if not isinstance(limit, np.ndarray):
        return np.array([0, axis.time.size]), np.array([limit, limit])
    kept = outline(axis.time, limit[axis.part], COLUMNS)
    return kept, limit[axis.part][kept]


def _round_numbers(low: float, high: float, most: int, whole: bool = False) -> list[float]:
    """At most `most` + 1 multiples of 1, 2 or 5 times a power of ten, from `low` to `high`."""
    least = high / most - low / most
    if least <= 1e-13 * max(abs(low), abs(high), 1e-290):
        return [low]
    power = 10.0 ** math.floor(math.log10(least))
    step = max(next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least), whole)
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    if len(multiples) < 2 and not whole:
        return _round_numbers(low, high, most + 1)
    return [float(f"{multiple * step:.14g}") for multiple in multiples]


def _short(value: float) -> str:
    return f"{value + 0.0:.6g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
