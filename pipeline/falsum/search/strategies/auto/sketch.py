"""What is kept of a trace: a few hundred samples of each signal, and its exact scores."""

import math
from typing import NamedTuple

import numpy as np

from falsum.inputs.space import Space
from falsum.logic.formula import signal_names
from falsum.logic.trace import Trace
from falsum.search.strategies.auto.objective import FAR, MOMENTS, PERIODS, Guide

CELLS = 256
MOST_SIGNALS = 64
_LARGEST = 1e30  # finite in single precision, in which digests are stored
_ROUNDING = 1e-6  # in steps: a stamp this near a sample is that sample
_STEPWISE = 0.1  # a margin that changes at a smaller share of its samples shows no slope
_JUMP = 10.0  # in spreads: more than an ordinary margin


class Sketch(NamedTuple):
    moments: np.ndarray  # [part, moment], from the full trace
    channels: np.ndarray  # [channel, cell edge]: each leaf's decisive margin over the cell, then the signals

    @property
    def values(self) -> np.ndarray:
        """By [part, period]."""
        return self.moments.reshape(len(self.moments), PERIODS, -1).min(2)


class Sketcher:
    """Turns traces into flat digests, and digests into sketches.

    Margins are divided by their spread in the first trace. Each digest repeats what was learned there, so
    that a resumed run needs no trace.
    """

    def __init__(self, space: Space, guide: Guide) -> None:
        self.space, self.guide = space, guide
        self.stride = math.ceil(space.span / CELLS)
        self.cells = math.ceil(space.span / self.stride)
        # The simulator runs on after the formula's horizon, and what it does there teaches for free.
        self.wide = (
            Space(space, space.parameterization, 2 * space.span * space.step) if space.adaptive else space
        )
        self.edges = np.arange(max(self.cells, self.wide.span // self.stride) + 1) * self.stride
        # The signals that margins are computed from come first, because surrogates must predict them.
        self.named = list(
            dict.fromkeys(
                n for leaf in guide.leaves if not leaf.logical for n in signal_names(leaf.predicate)
            )
        )
        self.essential = len(guide.leaves) + len(self.named)  # the channels that every model predicts
        self.flips = np.array([1.0 if leaf.worst else -1.0 for leaf in guide.leaves])
        self.spreads: np.ndarray = np.empty(0)
        self._stepwise: np.ndarray = np.empty(0, bool)
        self._grid = space.time[: self.wide.span + 1]

    def digest(self, trace: Trace) -> np.ndarray:
        """Of any trace: it may stop early, have stamps between the model's samples, or hold NaN."""
        end = trace.time.searchsorted(self._grid[-1] + _ROUNDING * self.space.step, "right")
        time = trace.time[:end]
        signals = {"time": time} | {name: values[:end] for name, values in trace.items()}
        margins = np.array([leaf.margin(signals) for leaf in self.guide.leaves])
        spreads, stepwise = self.spreads, self._stepwise
        if not len(spreads):
            spreads = np.array([_spread(margin) for margin in margins], np.float32)
            stepwise = np.array([_is_stepwise(margin) for margin in margins])
        margins = np.clip(margins / spreads[:, None], -FAR, FAR)

        given = {*self.space.inputs, *self.space.parameters, *self.named}
        others = [name for name in sorted(trace) if name not in given and trace[name].dtype.kind in "fiub"]
        # For each cell edge, the last stamp that is not later. After an early stop, that is the last one.
        last = (time / self.space.step).searchsorted(self.edges + _ROUNDING, "right") - 1
        sampled = [_without_gaps(signals[name][last]) for name in [*self.named, *others[:MOST_SIGNALS]]]
        pooled = map(_without_gaps, self._pooled(margins, last))
        flat = np.concatenate([spreads, stepwise, self._moments(time, margins, stepwise), *pooled, *sampled])
        return np.clip(flat, -_LARGEST, _LARGEST).astype(np.float32)

    def _pooled(self, margins: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Each leaf's least margin over each cell, flipped so that the least is the decisive one."""
        starts = np.minimum(np.append(0, last[:-1] + 1), last[-1])
        return np.fmin.reduceat(margins[:, : last[-1] + 1] * self.flips[:, None], starts, axis=1)

    def _moments(self, time: np.ndarray, margins: np.ndarray, stepwise: np.ndarray) -> np.ndarray:
        """Each part's value in each moment, on the trace's own stamps.

        A margin that is not known counts as safe, so a part that is undecided gets its upper bound.
        """
        ticks = time / self.space.step
        unreached = self._grid[math.floor(ticks[-1] + _ROUNDING) + 1 :]
        sloped = {
            str(k): np.append(self._sloped(k, margin, stepwise[k]), np.full(len(unreached), FAR))[None]
            for k, margin in enumerate(np.nan_to_num(margins, nan=FAR))
        }
        stamps = np.append(time, unreached)
        if len(stamps) == len(self._grid):
            monitor = self.guide.monitor(self.space.step, len(stamps), MOMENTS)
        else:
            monitor = self.guide.monitor_at(stamps)
        moments = np.clip(monitor.robustness(sloped, clip=False), -FAR, FAR).reshape(-1, MOMENTS)
        if len(unreached) or np.isnan(margins).any():
            # A moment that was not seen takes the value before it, or stopping would count against a run.
            for row in moments:
                seen = np.where(row < FAR, np.arange(MOMENTS), 0)
                row[:] = row[np.maximum.accumulate(seen)]
        return moments.ravel()

    def _sloped(self, k: int, margin: np.ndarray, stepwise: bool) -> np.ndarray:
        """A stepwise condition becomes a constraint; a stepwise claim weighs as long as its sign lasts."""
        leaf = self.guide.leaves[k]
        if not (leaf.logical or stepwise):
            return margin
        safe = margin > 0
        if leaf.guard:
            sloped = margin + np.where(safe, _JUMP, -_JUMP)
        else:
            changes, samples = np.flatnonzero(np.diff(safe)) + 1, np.arange(len(margin))
            ends = np.append(changes, 2 * len(margin))[np.searchsorted(changes, samples, "right")]
            lasts = (ends - samples) / len(margin)
            sloped = np.where(safe, lasts, -lasts) if leaf.logical else margin * np.minimum(lasts, 1)
        return np.where(margin < FAR, sloped, FAR)

    def sketch(self, digest: np.ndarray) -> Sketch:
        leaves, parts = len(self.guide.leaves), len(self.guide.parts)
        self.spreads, stepwise, values, channels = np.split(
            digest, np.cumsum([leaves, leaves, parts * MOMENTS])
        )
        self._stepwise = stepwise > 0
        return Sketch(values.reshape(parts, MOMENTS).astype(float), channels.reshape(-1, len(self.edges)))


def _spread(margin: np.ndarray) -> float:
    """Its standard deviation or, if it is constant, its size."""
    finite = np.clip(margin[np.isfinite(margin)], -_LARGEST, _LARGEST)
    if not finite.any():
        return 1.0
    return max(finite.std() if np.ptp(finite) else abs(finite[0]), 1 / _LARGEST)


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
