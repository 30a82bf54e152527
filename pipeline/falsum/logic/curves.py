"""Piecewise linear functions of time, with jumps, and the temporal operators on them.

A curve has three vertices at each knot: its limit from the left, its value, and its limit from the right.
It is straight from one knot's last vertex to the next knot's first, and level outside the knots. A time that
a trace repeats is a repeated knot. Knots closer than `slack` are one, so that rounding decides nothing.

A curve of margins changes its sign only at knots. As in kernels.py, a `sign` of -1 gives an operator's dual.
"""

from typing import NamedTuple

import numpy as np

from falsum.logic import kernels


class Curve(NamedTuple):
    time: np.ndarray
    values: np.ndarray  # a row for each knot

    @staticmethod
    def through(time: np.ndarray, points: np.ndarray, linear: bool) -> "Curve":
        """From values at the knots. A ramp to an infinite or unknown value is that value all along."""
        values = np.empty((time.size, 3))
        values[:] = points[:, None]
        if not linear:
            values[1:, 0] = points[:-1]
        return Curve(time, values).mended()

    @staticmethod
    def steps(time: np.ndarray, points: np.ndarray, afterwards: np.ndarray) -> "Curve":
        """From the values at each knot, and from there to the next."""
        return Curve(time, np.column_stack([np.append(points[0], afterwards[:-1]), points, afterwards]))

    def mended(self) -> "Curve":
        """In place: a segment with an end that is not finite is level, and one of no length adds nothing."""
        values = self.values
        with np.errstate(all="ignore"):
            if not np.isfinite(values.sum()):
                sums = values[:-1, 2] + values[1:, 0]
                wild = np.flatnonzero(~np.isfinite(sums))
                values[wild, 2] = values[wild + 1, 0] = sums[wild]
        repeats = self.repeats()
        values[repeats, 2], values[repeats + 1, 0] = values[repeats, 1], values[repeats + 1, 1]
        return self

    def repeats(self) -> np.ndarray:
        """The knots that have the same time as the next."""
        return np.flatnonzero(self.time[:-1] == self.time[1:])

    def mirrored(self) -> "Curve":
        return Curve(-self.time[::-1], self.values[::-1, ::-1].copy())

    def followed_by(self, value: float) -> "Curve":
        values = self.values.copy()
        values[-1, 2] = value
        return Curve(self.time, values)

    def earlier(self, by: float) -> "Curve":
        """The curve that is `by` ahead of this one. Of a repeated knot, it takes the first value."""
        time, values, repeats = self.time - by, self.values, self.repeats()
        if repeats.size:
            knots = np.arange(time.size)
            firsts, lasts = np.delete(knots, repeats + 1), np.delete(knots, repeats)
            time, values = time[firsts], np.column_stack([values[firsts, :2], values[lasts, 2]])
        return Curve(time, values)


class Algebra:
    """The operations that need to know which times are the same."""

    def __init__(self, slack: float) -> None:
        self.slack = slack

    def align(self, f: Curve, g: Curve, crossings: bool = False) -> tuple[np.ndarray, ...]:
        """The common knots, both curves' values there, and whose knots they are."""
        size = (f.time.size + g.time.size) * (1 + crossings)
        time, both, whose = np.empty(size), np.empty((2, size, 3)), np.empty(size, np.int8)
        size = kernels.aligned(*f, *g, self.slack, crossings, time, both, whose)
        return time[:size], both[0, :size], both[1, :size], whose[:size]

    def at(self, curve: Curve, time: np.ndarray) -> np.ndarray:
        """Its vertices at other knots. Where it repeats one more often, the last has the limit after all."""
        if curve.time is time:
            return curve.values
        numbered = Curve(time, np.arange(time.size, dtype=float).repeat(3).reshape(-1, 3))
        _, values, numbers, whose = self.align(curve, numbered)
        values = values[whose > 1]
        if len(values) == time.size:
            return values
        firsts = np.flatnonzero(np.diff(numbers[whose > 1, 1], prepend=-1))
        return np.column_stack([values[firsts, :2], values[np.append(firsts[1:], 0) - 1, 2]])

    def knots(self, time: np.ndarray, more: np.ndarray) -> np.ndarray:
        """The knots `time`, with those of `more` that lie between them. `more` need not be sorted."""
        more = np.sort(more[(more > time[0] + self.slack) & (more < time[-1] - self.slack)])
        more = more[np.diff(more, prepend=-np.inf) > self.slack]
        places = time.searchsorted(more)
        apart = np.minimum(more - time[places - 1], time[places] - more) > self.slack
        return np.insert(time, places[apart], more[apart]) if apart.any() else time

    def cut(self, curve: Curve, first: float, last: float) -> Curve:
        """The part from `first` to `last`, with a knot at each."""
        time, values = curve
        start, stop = time.searchsorted(first - self.slack), time.searchsorted(last + self.slack, "right")

        def knot(now: float, index: int) -> Curve:
            near = slice(max(index - 1, 0), index + 1)
            return Curve(np.array([now]), self.at(Curve(time[near], values[near]), np.array([now])))

        parts = [Curve(time[start:stop], values[start:stop])] if start < stop else []
        if not parts or time[start] > first + self.slack:
            parts.insert(0, knot(first, int(start)))
        if parts[-1].time[-1] < last - self.slack:
            parts.append(knot(last, int(stop)))
        return parts[0] if len(parts) == 1 else Curve(*map(np.concatenate, zip(*parts, strict=True)))

    def minimum(self, f: Curve, g: Curve, sign: float) -> Curve:
        time, these, those, whose = self.align(f, g, crossings=True)
        knots, values = np.empty(time.size), np.empty((time.size, 3))
        size = kernels.lower_envelope(time, these.ravel(), those.ravel(), whose, sign, knots, values)
        return Curve(knots[:size], values[:size])

    def window_minimum(
        self, curve: Curve, width: float, sign: float, last: float, closed: bool = True
    ) -> Curve:
        """Up to the time `last`, the minimum over the `width` ahead: at an end, or at a knot inside."""
        first, room = curve.time[0], 2 * curve.time.size
        knots, spans = np.empty(room), np.empty((2, 2 * room), np.int32)
        size = kernels.window_vertices(curve.time, width, closed, last, self.slack, knots, spans)
        least = np.empty((1, 2 * size))
        kernels.sliding_min(
            curve.values.reshape(1, -1), spans[0, : 2 * size], spans[1, : 2 * size], 0, sign, least
        )
        inside = Curve.steps(knots[:size], least[0, ::2], least[0, 1::2])
        result = self.minimum(self.cut(curve, first, last), inside, sign)
        if self.slack < width < np.inf:
            far = self.cut(curve.earlier(width), first, last)
            result = self.minimum(
                result, far if closed else Curve(far.time, far.values[:, [0, 0, 2]].copy()), sign
            )
        return result

    def until(self, hold: Curve, goal: Curve, sign: float, afterwards: float) -> Curve:
        """Without a window. `afterwards` is its value past the last knot.

        Between knots neither curve crosses the other, so the vertices can be taken for samples. To reach
        the goal inside a segment, `hold` must be true there as well.
        """
        time, holds, goals, _ = self.align(hold, goal, crossings=True)
        goals[:, ::2] = sign * np.minimum(sign * holds[:, ::2], sign * goals[:, ::2])
        repeats = Curve(time, goals).repeats()
        holds[repeats, 2] = holds[repeats + 1, 0] = sign * np.inf
        goals[repeats, 2] = goals[repeats + 1, 0] = -sign * np.inf
        goals[-1, 2] = afterwards
        starts, out = np.arange(goals.size, dtype=np.int32), np.empty((1, goals.size))
        stops = np.full_like(starts, goals.size)
        kernels.sliding_until(holds.reshape(1, -1), goals.reshape(1, -1), starts, stops, 0, sign, out)
        later = Curve.steps(time, out[0, 2::3], np.append(out[0, 3::3], afterwards))
        return self.minimum(goal, self.minimum(hold, later, sign), -sign)
