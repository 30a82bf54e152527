"""A time axis, and the samples that a time window covers on it."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from falsum.errors import FalsumError
from falsum.logic import kernels
from falsum.logic.formula import Window
from falsum.logic.trace import time_stamps

Span = tuple[np.ndarray, np.ndarray]  # for each sample, its window's first sample and the one after its last

_STEP_SHARE = 1e-6  # a stamp that misses a window's end by this share of a step still counts
_DRIFT = 1e-10  # stamps made by adding up steps drift by this share of the distance between them
_STEP_NOISE = 1e-9  # arithmetic on stamps leaves them off by at most this share of a step


class Grid:
    """Time stamps that never fall. On an even grid, windows need no search.

    On the `prefix` of an endless run, unbounded windows reach past the last stamp.
    """

    def __init__(self, time: ArrayLike, prefix: bool = False) -> None:
        self.prefix = prefix
        self.time = np.ascontiguousarray(time_stamps(time))
        self.size = self.time.size
        if self.time.ndim != 1 or not self.size:
            raise FalsumError(f"Time must be one row of at least one stamp, but has shape {self.time.shape}.")
        self.start, self.end = self.time.item(0), self.time.item(-1)
        self.step = (self.end - self.start) / (self.size - 1 or 1)
        self._rounding = 4.5e-16 * max(-self.start, self.end)  # two units in the last place
        ordered, self.even = kernels.ordered_and_even(self.time, self._rounding + _STEP_SHARE / 4 * self.step)
        if not (ordered and math.isfinite(self.step)):
            raise self._disorder()

    def _disorder(self) -> FalsumError:
        time = self.time
        if not np.isfinite(time).all():
            sample = np.isfinite(time).argmin()
            return FalsumError(f"Time is {time[sample]} at sample {sample}; it must be finite.")
        sample = (time[1:] < time[:-1]).argmax() + 1
        return FalsumError(
            f"Time runs backwards at sample {sample}, from {time[sample - 1]:g} to {time[sample]:g}."
        )

    @cached_property
    def _usual_step(self) -> float:
        """The median, which neither a gap nor the two sides of an event change."""
        if self.even:
            return self.step
        steps = np.diff(self.time)
        return float(np.median(steps[steps > 0])) if self.step else 0.0

    @property
    def stamp_error(self) -> float:
        """How far rounding may have moved a stamp."""
        return math.ulp(max(-self.start, self.end)) + _STEP_NOISE * self._usual_step

    def slack(self, distance: float) -> float:
        """By how much two stamps may miss being this far apart, and still count as such."""
        near = _STEP_SHARE * min(self._usual_step, abs(distance))
        return self._rounding + near + self.drift(distance) + math.ulp(0.0)

    def drift(self, distance: float) -> float:
        return _DRIFT * min(abs(distance), self.end - self.start)

    def shifted(self, first: int, last: int, shift: float) -> np.ndarray:
        """The indices from `first` up to `last`, plus `shift`, kept within 0 and the size."""
        shift = self.size + int(max(-self.size, min(shift, self.size)))
        return self._indices[first + shift : last + shift]

    @cached_property
    def _indices(self) -> np.ndarray:
        """Padded on both sides, so that all windows share it."""
        return np.arange(-self.size, 2 * self.size + 1, dtype=np.int32).clip(0, self.size)

    def _count(self, first: int, last: int, offset: float, inclusive: bool) -> np.ndarray:
        """For each sample, how many stamps lie before its own plus `offset`."""
        if abs(offset) > 2 * (self.end - self.start) + 1:
            return self.shifted(first, last, math.copysign(self.size, offset))
        offset += self.slack(offset) if inclusive else -self.slack(offset)
        if self.even:
            return self.shifted(first, last, math.ceil(offset / self.step))
        return kernels.count_below(self.time, first, last, offset)

    def ahead(self, window: Window, first: int, last: int) -> Span:
        """The future windows of the samples from `first` up to `last`, clipped to the trace."""
        starts = self.shifted(first, last, 0)
        if window.low:
            later = self._count(first, last, window.low, inclusive=False)
            starts = later if self.even else np.maximum(starts, later)
        return starts, self._count(first, last, window.high, inclusive=True)

    def behind(self, window: Window, first: int, last: int) -> Span:
        """The past windows of the samples from `first` up to `last`, clipped to the trace."""
        stops = self.shifted(first, last, 1)
        if window.low:
            earlier = self._count(first, last, -window.low, inclusive=True)
            stops = earlier if self.even else np.minimum(stops, earlier)
        return self._count(first, last, -window.high, inclusive=False), stops

    def covered(self, window: Window) -> int:
        """How many samples have their whole future window inside the trace."""
        if self.prefix and window.high == math.inf:
            return 0
        reach = window.high if window.high < math.inf else window.low
        return int(self.time.searchsorted(self.end - reach + self.slack(reach), "right"))
