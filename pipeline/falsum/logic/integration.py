"""Integrals of a piecewise linear function over sliding windows."""

import numpy as np

from falsum.logic import kernels

_SUM_ERROR = 1e-12  # of a long sum, as a share of its size
_ROUNDER = 100  # a round number is one whose last digit is this many times coarser than the error


def integrals(
    time: np.ndarray, left: np.ndarray, right: np.ndarray, opens: np.ndarray, closes: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray]:
    """Over each window, the integral and the function's greatest size, both by (trace, window).

    Piece k runs from `left[:, k]` at `time[k]` to `right[:, k]` at `time[k + 1]`. Windows never move back,
    and are cut to the pieces. A piece that reaches less than `slack` into a window does not count.
    """
    opens, closes = opens.clip(time[0], time[-1]), closes.clip(time[0], time[-1])
    first = (time.searchsorted(opens + slack, "right") - 1).clip(max=time.size - 2)
    last = (time.searchsorted(closes - slack) - 1).clip(min=first)

    def area(piece: np.ndarray | slice, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        a, b, begins, ends = left[:, piece], right[:, piece], time[:-1][piece], time[1:][piece]
        middle = (
            a
            if left is right
            else np.where(a == b, a, a + (b - a) * ((start + stop) / 2 - begins) / (ends - begins))
        )
        return np.where(stop > start, middle * (stop - start), 0.0)

    whole, size = np.empty((2, len(left), opens.size))
    with np.errstate(all="ignore"):
        kernels.sliding_sum(area(slice(None), time[:-1], time[1:]), first + 1, last, whole)
        whole += area(first, opens, np.where(last > first, time[first + 1], closes))
        whole += area(last, np.where(last > first, time[last], closes), closes)
    whole[:, closes - opens <= slack] = 0
    finite = np.nan_to_num(np.maximum(np.abs(left), np.abs(right)), posinf=0)
    kernels.sliding_min(finite, first, last + 1, 0, -1.0, size)
    return whole, size


def without_noise(totals: np.ndarray, size: np.ndarray, width: np.ndarray, stamp_error: float) -> np.ndarray:
    """A total that misses a round number only by rounding is that number: twenty steps of 0.1 last 2."""
    with np.errstate(all="ignore"):
        error = size * (2 * stamp_error + _SUM_ERROR * width)
        scale = 10.0 ** np.floor(-np.log10(_ROUNDER * error))
        rounded = np.rint(totals * scale) / scale
        return np.where(np.abs(rounded - totals) <= error, rounded, totals)
