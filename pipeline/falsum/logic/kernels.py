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


def without_ties(values: np.ndarray) -> np.ndarray:
    ties = (values == TIE) | (values == -TIE)
    return np.where(ties, 0.0, values) if ties.any() else values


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


@_compiled_once_busy()
def sliding_sum(values: np.ndarray, starts: np.ndarray, stops: np.ndarray, out: np.ndarray) -> None:
    """As `sliding_min`. Nothing is subtracted, so a huge value spoils only its own windows."""
    table = np.empty(values.shape[1])
    for row in range(values.shape[0]):
        pivot = reached = 0
        carried = 0.0
        for k in range(starts.size):
            if starts[k] >= stops[k]:
                out[row, k] = 0.0
                continue
            if starts[k] >= pivot:
                pivot = reached = stops[k]
                total = carried = 0.0
                for j in range(pivot - 1, starts[k] - 1, -1):
                    total += values[row, j]
                    table[j] = total
            while reached < stops[k]:
                carried += values[row, reached]
                reached += 1
            out[row, k] = table[starts[k]] + carried


# The loops below work on curves, as curves.py describes them.


@_compiled_once_busy()
def aligned(
    f_time: np.ndarray,
    f: np.ndarray,
    g_time: np.ndarray,
    g: np.ndarray,
    slack: float,
    crossings: bool,
    time: np.ndarray,
    both: np.ndarray,
    whose: np.ndarray,
) -> int:
    """Write two curves at the knots of either and, with `crossings`, where they cross. Return how many.

    `whose` gets bit 1 for a knot of `f`, and bit 2 for one of `g`.
    """

    def along(a: float, b: float, share: float) -> float:
        if a == b:
            return a
        value, low, high = a + (b - a) * share, min(a, b), max(a, b)
        return low if value < low else high if value > high else value  # rounding must not lose a sign

    def at(knots: np.ndarray, values: np.ndarray, k: int, now: float) -> float:
        if k == 0 or k == knots.size:
            return values[0, 0] if k == 0 else values[k - 1, 2]
        return along(values[k - 1, 2], values[k, 0], (now - knots[k - 1]) / (knots[k] - knots[k - 1]))

    i = j = k = 0
    while i < f_time.size or j < g_time.size:
        f_next = f_time[i] if i < f_time.size else np.inf
        g_next = g_time[j] if j < g_time.size else np.inf
        now = min(f_next, g_next)
        on_f, on_g = f_next <= now + slack, g_next <= now + slack
        f0, f1, f2 = (f[i, 0], f[i, 1], f[i, 2]) if on_f else (0.0, 0.0, 0.0)
        g0, g1, g2 = (g[j, 0], g[j, 1], g[j, 2]) if on_g else (0.0, 0.0, 0.0)
        if not on_f:
            f0 = f1 = f2 = at(f_time, f, i, now)
        if not on_g:
            g0 = g1 = g2 = at(g_time, g, j, now)
        if k and now == time[k - 1]:
            both[0, k - 1, 2], both[1, k - 1, 2], f0, g0 = both[0, k - 1, 1], both[1, k - 1, 1], f1, g1
        elif k and crossings:
            before, after = both[0, k - 1, 2] - both[1, k - 1, 2], f0 - g0
            if before < 0 < after or after < 0 < before:
                share = before / (before - after)
                crossing = time[k - 1] + share * (now - time[k - 1])
                if time[k - 1] + 2 * slack < crossing < now - 2 * slack:
                    time[k], whose[k] = crossing, 3
                    both[:, k] = along(both[0, k - 1, 2], f0, share)
                    k += 1
        time[k], whose[k] = now, on_f + 2 * on_g
        both[0, k, 0], both[0, k, 1], both[0, k, 2] = f0, f1, f2
        both[1, k, 0], both[1, k, 1], both[1, k, 2] = g0, g1, g2
        k += 1
        # Repeated knots are paired in order, and the curve that has fewer waits at its last.
        f_repeats = on_f and i + 1 < f_time.size and f_time[i + 1] == f_next
        g_repeats = on_g and j + 1 < g_time.size and g_time[j + 1] == g_next
        i += on_f and (f_repeats or not g_repeats)
        j += on_g and (g_repeats or not f_repeats)
    return k


@_compiled_once_busy(fastmath=_NO_NAN)
def lower_envelope(
    time: np.ndarray,
    f: np.ndarray,
    g: np.ndarray,
    whose: np.ndarray,
    sign: float,
    knots: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write the minimum of two aligned curves, given by their vertices, and return how many knots it has.

    Knots at which it does not bend are left out, or their number would double with each operator.
    """
    count = 0
    for k in range(time.size):
        if 0 < k < time.size - 1 and time[k - 1] < time[k] < time[k + 1]:
            f_least, g_least, level = not whose[k] & 1, not whose[k] & 2, True
            value = min(sign * f[3 * k], sign * g[3 * k])
            for vertex in range(3 * k - 1, 3 * k + 4):  # the knot, and the far ends of its two segments
                a, b = sign * f[_at(vertex)], sign * g[_at(vertex)]
                f_least, g_least, level = f_least & (a <= b), g_least & (b <= a), level & (min(a, b) == value)
            if f_least or g_least or level:
                continue
        knots[count] = time[k]
        for side in range(3):
            out[count, side] = sign * min(sign * f[_at(3 * k + side)], sign * g[_at(3 * k + side)])
        count += 1
    return count


@_compiled_once_busy()
def window_vertices(
    time: np.ndarray,
    width: float,
    closed: bool,
    last: float,
    slack: float,
    knots: np.ndarray,
    spans: np.ndarray,
) -> int:
    """Write the times up to `last` at which a knot enters or leaves the window ahead. Return how many.

    `spans` gets the starts and stops of the window's vertices at each of those times, and just after it.
    """
    own = entered = inside = count = 0  # knots: before the window; not after it; before its far end
    now = time[0]
    while now <= last + slack:
        on_knot = own < time.size and time[own] <= now + slack
        now = time[own] if on_knot else now
        while entered < time.size and time[entered] - width <= now + slack:
            entered += 1
        while inside < entered and time[inside] - width < now - slack:
            inside += 1
        stop = 3 * entered if inside == entered else 3 * entered - 1 if closed else 3 * inside + 1
        if count:  # a knot that has entered stays inside, even if it is still within the slack of the end
            stop = max(stop, spans[1, 2 * count - 1])
        knots[count], spans[0, 2 * count], spans[1, 2 * count] = now, 3 * own + on_knot, stop
        own += on_knot
        leaves = time[own] if own < time.size else np.inf
        spans[0, 2 * count + 1], spans[1, 2 * count + 1] = 3 * own, stop if leaves == now else 3 * entered
        now = min(leaves, time[entered] - width if entered < time.size else np.inf)
        count += 1
    return count
