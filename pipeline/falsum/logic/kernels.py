"""The monitor's compiled loops. They stay in one file: numba's cache misses a change in another.

Values have shape (traces, samples). The window of output k is the samples starts[k] - base up to, and
without, stops[k] - base; neither end ever moves back. `sign` is 1 for an operator and -1 for its dual.
Large results go into arrays that NumPy made: it asks for huge pages, which are much quicker to touch.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from falsum.compiling import compiled

# A margin of exactly zero is stored as plus or minus TIE, by its truth. Min and max keep signs, so one
# pass gives both semantics: the sign is the Boolean value, and the rest is the robustness.
TIE = float(np.finfo(float).tiny)

_NO_NAN = {"nnan", "nsz"}  # makes min and max one instruction each; `margins` removes every NaN
_at = np.uint64  # an unsigned index spares the test for a negative one
_INTERPRETED_SAMPLES = 20_000  # for each loop: they take less time than loading numba does


def _compiled_once_busy(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The loop runs as plain Python at first, so that a short trace never waits for numba."""

    def decorate(loop: Callable[..., Any]) -> Callable[..., Any]:
        samples, fast = 0, None

        def call(first: np.ndarray, *others: Any) -> Any:
            nonlocal samples, fast
            if fast is None:
                samples += first.size
                if samples <= _INTERPRETED_SAMPLES:
                    with np.errstate(all="ignore"):
                        return loop(first, *others)
                fast = globals()[loop.__name__] = compiled(loop, **options)
            return fast(first, *others)

        return call

    return decorate


@_compiled_once_busy()
def ordered_and_even(time: np.ndarray, slack: float) -> tuple[bool, bool]:
    """Whether the stamps never fall, and whether they are even to within `slack`. NaN is neither."""
    first, step = time[0], (time[-1] - time[0]) / max(time.size - 1, 1)
    strays = 0
    for k in range(time.size):
        strays += not abs(time[k] - (first + np.int32(k) * step)) <= slack
    if strays == 0 and step > 4 * slack:
        return True, True
    falls = 0
    for k in range(time.size - 1):
        falls += not time[k + 1] >= time[k]
    return falls == 0, False


@_compiled_once_busy()
def count_unequal(these: np.ndarray, those: np.ndarray) -> int:
    count = 0
    for k in range(these.size):
        count += these[k] != those[k]
    return count


@_compiled_once_busy()
def count_below(time: np.ndarray, first: int, last: int, offset: float) -> np.ndarray:
    """For each sample from `first` up to `last`, how many stamps lie below its own plus `offset`."""
    counts = np.empty(last - first, np.int32)
    count = 0
    for k in range(first, last):
        limit = time[k] + offset
        while count < time.size and time[count] < limit:
            count += 1
        counts[k - first] = count
    return counts


@_compiled_once_busy()
def margins(
    values: np.ndarray, level: float, sign: float, absolute: bool, tie: float, unknown: float, out: np.ndarray
) -> int:
    """Write the signed distances from `level`, with `unknown` for NaN. Return how many were NaN."""
    undefined = 0
    for row in range(values.shape[0]):
        for k in range(values.shape[1]):
            distance = values[row, k] - level
            margin = sign * (abs(distance) if absolute else distance)
            undefined += margin != margin
            out[row, k] = unknown if margin != margin else tie if margin == 0 else margin
    return undefined


@_compiled_once_busy(fastmath=_NO_NAN)
def row_minima(values: np.ndarray, sign: float) -> np.ndarray:
    """The minimum of each row."""
    out = np.empty((values.shape[0], 1))
    for row in range(values.shape[0]):
        line, quarter = values[row], values.shape[1] // 4
        a = b = c = d = np.inf  # four chains, so that no comparison waits for the one before
        for k in range(quarter):
            a, b = min(a, sign * line[4 * k]), min(b, sign * line[4 * k + 1])
            c, d = min(c, sign * line[4 * k + 2]), min(d, sign * line[4 * k + 3])
        lowest = min(a, b, c, d)
        for k in range(4 * quarter, line.size):
            lowest = min(lowest, sign * line[k])
        out[row, 0] = sign * lowest
    return out


@_compiled_once_busy(fastmath=_NO_NAN)
def sliding_min(
    values: np.ndarray, starts: np.ndarray, stops: np.ndarray, base: int, sign: float, out: np.ndarray
) -> None:
    """Each window is cut at a pivot: minima to its left are tabulated, the one to its right is carried.

    A sample enters the table once, so the time is linear whatever the windows' width.
    """
    table = np.empty(values.shape[1])
    for row in range(values.shape[0]):
        line, k = values[row], 0
        while k < starts.size:
            start, pivot = starts[k] - base, stops[k] - base
            if start >= pivot:
                out[row, k] = sign * np.inf
                k += 1
                continue
            lowest = carried = np.inf
            for j in range(pivot - 1, start - 1, -1):
                lowest = min(lowest, sign * line[_at(j)])
                table[_at(j - start)] = lowest
            reached = pivot
            while k < starts.size and starts[_at(k)] - base < pivot:
                stop = stops[_at(k)] - base
                if reached < stop:
                    carried = min(carried, sign * line[_at(reached)])
                    reached += 1
                if reached == stop:
                    out[row, _at(k)] = sign * min(table[_at(starts[_at(k)] - base - start)], carried)
                    k += 1


@_compiled_once_busy(fastmath=_NO_NAN)
def sliding_until(
    hold: np.ndarray,
    goal: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    base: int,
    sign: float,
    out: np.ndarray,
) -> None:
    """The best sample of each window for `goal`, with `hold` from the window's start up to that sample.

    As in `sliding_min`; a stretch is summed up by its own until and the minimum of `hold` over it.
    """
    table = np.empty((hold.shape[1], 2))
    for row in range(hold.shape[0]):
        pivot = reached = 0
        carried_until, carried_hold = -np.inf, np.inf
        for k in range(starts.size):
            start, stop = starts[k] - base, stops[k] - base
            if start >= stop:
                out[row, k] = -sign * np.inf
                continue
            if start >= pivot:
                until = carried_until = -np.inf
                held = carried_hold = np.inf
                for j in range(stop - 1, start - 1, -1):
                    holds = sign * hold[row, _at(j)]
                    until = max(sign * goal[row, _at(j)], min(holds, until))
                    held = min(held, holds)
                    table[_at(stop - 1 - j), 0] = until
                    table[_at(stop - 1 - j), 1] = held
                pivot = reached = stop
            while reached < stop:
                carried_until = max(carried_until, min(carried_hold, sign * goal[row, _at(reached)]))
                carried_hold = min(carried_hold, sign * hold[row, _at(reached)])
                reached += 1
            entry = _at(pivot - 1 - start)
            out[row, k] = sign * max(table[entry, 0], min(table[entry, 1], carried_until))
