"""What is kept of a trace: a few hundred samples of each signal, and its exact scores."""

import math
from itertools import pairwise
from zlib import crc32

import numpy as np

from falsum.inputs.space import Space
from falsum.logic.formula import Always, signal_names
from falsum.logic.monitor import timelines
from falsum.logic.trace import Trace
from falsum.search.strategies.auto.digest import LARGEST, Sketch, pack, unpack
from falsum.search.strategies.auto.objective import FAR, MOMENTS, Objective
from falsum.surrogates.trace_model import Layout

CELLS = 256  # up to the formula's horizon, so that long traces cost no more to learn from than short ones
MOST_SIGNALS = 64  # beside those of the formula
_EXTENSION = 2  # the simulator may run past the formula's horizon; up to this multiple, that is free data
_ROUNDING = 1e-6  # in steps: a stamp this near a sample is that sample
_STEPWISE = 0.1  # a margin that changes at a smaller share of its samples shows no slope
_LABELS = 2**23  # whole numbers up to this are exact in single precision
JUMP = 10.0  # in spreads: more than an ordinary margin


class Sketcher:
    """Turns traces into digests, and digests into sketches.

    Margins are divided by their spread in the first run that is learned from. Each digest repeats those
    spreads, so that a resumed search needs no trace.
    """

    def __init__(self, space: Space, objective: Objective) -> None:
        self.space, self.objective, leaves = space, objective, objective.leaves
        self.extended = space  # with control points past the formula's horizon too
        if space.adaptive:
            self.extended = Space(space, space.parameterization, _EXTENSION * space.span * space.step)
        # The signals that margins are computed from come first, because every model must predict them.
        names = (name for leaf in leaves if leaf.from_signals for name in signal_names(leaf.predicate))
        self.formula_signals = list(dict.fromkeys(names))
        stride = math.ceil(space.span / CELLS)
        cells = math.ceil(space.span / stride)
        edges = np.arange(max(cells, self.extended.span // stride) + 1) * stride
        logical = [leaf.logical for leaf in leaves]
        self.layout = Layout(space, stride, cells, edges, logical, len(leaves) + len(self.formula_signals))
        self.flips = np.array([1.0 if leaf.worst else -1.0 for leaf in leaves])
        self.spreads: np.ndarray = np.empty(0)
        self._stepwise: np.ndarray = np.empty(0)
        self._grid = space.time[: self.extended.span + 1]

    def digest(self, trace: Trace) -> np.ndarray:
        """Of any trace: it may stop early, have stamps between the model's samples, or hold NaN."""
        end = trace.time.searchsorted(self._grid[-1] + _ROUNDING * self.space.step, "right")
        time = trace.time[:end]
        signals = {"time": time} | {name: values[:end] for name, values in trace.items()}
        margins = np.array([leaf.margin(signals) for leaf in self.objective.leaves])
        spreads, stepwise = self.spreads, self._stepwise
        if not len(spreads):
            spreads = np.array([_spread(margin) for margin in margins], np.float32)
            stepwise = np.array([_is_stepwise(margin) for margin in margins])
        margins = np.clip(margins / spreads[:, None], -FAR, FAR)

        given = {*self.space.inputs, *self.space.parameters, *self.formula_signals}
        others = [name for name in sorted(trace) if name not in given and trace[name].dtype.kind in "fiub"]
        # For each cell edge, the last stamp that is not later. After an early stop, that is the last one.
        last = (time / self.space.step).searchsorted(self.layout.edges + _ROUNDING, "right") - 1
        sampled = [
            _without_gaps(signals[name][last]) for name in [*self.formula_signals, *others[:MOST_SIGNALS]]
        ]
        channels = np.array([*map(_without_gaps, self._pooled(margins, last)), *sampled])
        texts = [
            signals[name][last]
            for name in sorted(trace)
            if name not in given and trace[name].dtype.kind in "UO"
        ]
        labels = np.array(
            [crc32(repr(row).encode()) % _LABELS for row in zip(*texts, strict=True)] or 0 * last
        )
        moments, instants = self._moments(time, margins, stepwise)
        return pack(Sketch(spreads, stepwise, moments, channels, labels, instants))

    def output_channels(self, count: int) -> list[int]:
        """Of so many channels, those that sample an output."""
        given = {"time", *self.space.inputs, *self.space.parameters}
        read = [k for k, name in enumerate(self.formula_signals, len(self.flips)) if name not in given]
        return [*read, *range(self.layout.required, count)]

    def _pooled(self, margins: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Each leaf's least margin over each cell, flipped so that the least is the decisive one."""
        starts = np.minimum(np.append(0, last[:-1] + 1), last[-1])
        return np.fmin.reduceat(margins[:, : last[-1] + 1] * self.flips[:, None], starts, axis=1)

    def _moments(
        self, time: np.ndarray, margins: np.ndarray, stepwise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each part's value in each moment, on the trace's own stamps; and the tick at which it is taken.

        A margin that is not known counts as safe, so a part that is undecided gets its upper bound.
        """
        ticks = time / self.space.step
        unreached = self._grid[math.floor(ticks[-1] + _ROUNDING) + 1 :]
        sloped = self.objective.signals(
            [
                np.append(self._sloped(k, margin, stepwise[k]), np.full(len(unreached), FAR))[None]
                for k, margin in enumerate(np.nan_to_num(margins, nan=FAR))
            ]
        )
        stamps = np.append(time, unreached)
        if len(stamps) == len(self._grid):
            monitor = self.objective.monitor(self.space.step, len(stamps), MOMENTS)
        else:
            monitor = self.objective.monitor_at(stamps)
        moments = np.clip(monitor.robustness(sloped, clip=False), -FAR, FAR).reshape(-1, MOMENTS)
        if len(unreached) or np.isnan(margins).any():
            # A moment that was not seen takes the value before it, or stopping would count against a run.
            for row in moments:
                seen = np.where(row < FAR, np.arange(MOMENTS), 0)
                row[:] = row[np.maximum.accumulate(seen)]
        trace = Trace(stamps, {name: values[0] for name, values in sloped.items()})
        return moments, np.array([self._instants(k, trace) for k in range(len(moments))]) / self.space.step

    def _instants(self, k: int, margins: Trace) -> np.ndarray:
        part, edges = self.objective.parts[k], self.objective.moment_edges(k)
        if not isinstance(part, Always):
            return edges[1:]
        values = timelines(part.operand, margins)[part.operand].upper
        firsts = np.minimum(margins.time.searchsorted(edges - _ROUNDING * self.space.step), len(values) - 1)
        return margins.time[[first + values[first : last + 1].argmin() for first, last in pairwise(firsts)]]

    def _sloped(self, k: int, margin: np.ndarray, stepwise: bool) -> np.ndarray:
        """Gives a slope to a margin that only jumps.

        In the condition of an implication it is moved far from zero, so that meeting it comes first.
        Elsewhere it is weighted by how long it keeps its sign, so that coming nearer to a jump counts.
        """
        leaf = self.objective.leaves[k]
        if not (leaf.logical or stepwise):
            return margin
        safe = margin > 0
        if leaf.guard:
            sloped = margin + np.where(safe, JUMP, -JUMP)
        else:
            changes, samples = np.flatnonzero(np.diff(safe)) + 1, np.arange(len(margin))
            ends = np.append(changes, 2 * len(margin))[np.searchsorted(changes, samples, "right")]
            lasts = np.minimum((ends - samples) / len(margin), 1)
            sloped = np.where(safe, lasts, -lasts) if leaf.logical else margin * lasts
        return np.where(margin < FAR, sloped, FAR)

    def sketch(self, digest: np.ndarray) -> Sketch | None:
        """None if it was stored in a form that is of no use any more."""
        sketch = unpack(digest, len(self.flips), len(self.objective.parts), len(self.layout.edges))
        if sketch is None:
            return None
        if not len(self.spreads):
            self.spreads, self._stepwise = sketch.spreads, sketch.stepwise
        if not len(sketch.instants):
            ends = [self.objective.moment_edges(k)[1:] / self.space.step for k in range(len(sketch.moments))]
            return sketch._replace(labels=np.zeros(len(self.layout.edges)), instants=np.array(ends))
        return sketch


def _spread(margin: np.ndarray) -> float:
    """Its standard deviation or, if it is constant, its size."""
    finite = np.clip(margin[np.isfinite(margin)], -LARGEST, LARGEST)
    if not finite.any():
        return 1.0
    return max(finite.std() if np.ptp(finite) else abs(finite[0]), 1 / LARGEST)


def _is_stepwise(margin: np.ndarray) -> bool:
    known = margin[~np.isnan(margin)]
    return bool(np.count_nonzero(known[1:] != known[:-1]) < _STEPWISE * (len(known) - 1))


def _without_gaps(values: np.ndarray) -> np.ndarray:
    """For the learned models, which need numbers: the last finite value stands in for any other."""
    finite = np.isfinite(values)
    if finite.all():
        return values
    latest = np.maximum.accumulate(np.where(finite, np.arange(len(values)), finite.argmax()))
    return values[latest] if finite.any() else np.zeros(len(values))
