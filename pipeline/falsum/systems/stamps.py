"""Outputs over a simulator's own time stamps, merged with the model's samples so that no row is lost."""

from collections.abc import Container, Mapping

import numpy as np

Signals = Mapping[str, np.ndarray]

SLACK = 1e-3  # in steps: a stamp this near to a sample means it, for stamps are often printed with few digits
_EVENT_GAP = 1e-4  # in steps: how far the value before an event is set apart from the one after it


class Stamps:
    """`time` is the union of the simulator's stamps and the model's samples, as far as the run got."""

    def __init__(self, own: np.ndarray, samples: np.ndarray) -> None:
        self._samples = samples
        step = samples[1] - samples[0]
        self._unparted = _snapped(own.astype(float), samples, SLACK * step)
        self._own = _parted(self._unparted, _EVENT_GAP * step)
        inside = self._own[(self._own >= 0) & (self._own <= samples[-1])]
        self.time = np.union1d(inside, samples[samples <= max(self._own[-1], 0)])
        self.complete = bool(self._own[-1] >= samples[-1])
        self._row = np.searchsorted(self._own, self.time, "right") - 1  # the last one up to each time
        self._between = self._own[self._row] != self.time

    def with_repeats(self) -> np.ndarray:
        """`time`, with the rows of an event back at their one stamp, where a jump takes no time."""
        return np.maximum.accumulate(np.where(self._between, self.time, self._unparted[self._row]))

    def outputs(self, signals: Signals, held: Container[str]) -> dict[str, np.ndarray]:
        """Between rows, numbers are interpolated unless `held`. Before the first row nothing is known."""
        merged = {}
        for name, signal in signals.items():
            values = signal[np.maximum(self._row, 0)]
            if signal.dtype.kind in "fiu" and name not in held and self._between.any():
                values = np.where(self._between, np.interp(self.time, self._own, signal), values)
            if self._row[0] < 0:
                values = np.where(self._row < 0, np.nan, values.astype(object if _is_text(values) else float))
            merged[name] = values
        return merged

    def inputs(self, signals: Signals, ramped: Container[str] = ()) -> dict[str, np.ndarray]:
        """Signals over the model's samples, held in between unless `ramped`."""
        before = np.searchsorted(self._samples, self.time, "right") - 1
        return {
            name: np.interp(self.time, self._samples, signal) if name in ramped else signal[before]
            for name, signal in signals.items()
        }


def _is_text(values: np.ndarray) -> bool:
    return values.dtype.kind in "UO"


def _snapped(own: np.ndarray, samples: np.ndarray, slack: float) -> np.ndarray:
    """The stamp nearest to each sample becomes that sample, if only rounding parts them."""
    distinct, rows = np.unique(own, return_inverse=True)
    after = np.searchsorted(distinct, samples).clip(max=distinct.size - 1)
    before = np.maximum(after - 1, 0)
    nearest = np.where(abs(distinct[before] - samples) < abs(distinct[after] - samples), before, after)
    near = abs(distinct[nearest] - samples) <= slack
    distinct[nearest[near]] = samples[near]
    return distinct[rows]


def _parted(own: np.ndarray, gap: float) -> np.ndarray:
    """Of rows with one stamp, as solvers write at events, the last keeps it and the others go just before."""
    first, end = np.searchsorted(own, own, "left"), np.searchsorted(own, own, "right")
    room = np.where(first > 0, own - own[first - 1], np.inf)
    later_rows = end - 1 - np.arange(own.size)
    return own - np.minimum(gap, room / 2) * later_rows / (end - first)
