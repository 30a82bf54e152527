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
        self._monitor = guide.monitor(space.step, self.wide.span + 1, MOMENTS)

    def digest(self, trace: Trace) -> np.ndarray:
        end, leaves = self.wide.span + 1, self.guide.leaves
        signals = {"time": trace.time[:end]} | {name: values[:end] for name, values in trace.items()}
        margins = _bounded(np.array([leaf.margin(signals) for leaf in leaves]))
        if not len(self.spreads):
            spreads = np.array([m.std() if np.ptp(m) else abs(m[0]) or 1.0 for m in margins])
            self.spreads = np.maximum(spreads, 1e-30).astype(np.float32)
            self._stepwise = (np.diff(margins) != 0).mean(1) < 0.1
        margins = np.clip(margins / self.spreads[:, None], -FAR, FAR)
        sloped = {str(k): self._sloped(k, margin)[None] for k, margin in enumerate(margins)}
        values = np.clip(self._monitor.robustness(sloped, clip=False), -FAR, FAR)

        # Flipped so that the decisive margin over any stretch of time is the least.
        starts = np.concatenate([[0], self.edges[:-1] + 1])
        pooled = np.minimum.reduceat(margins[:, : self.edges[-1] + 1] * self.flips[:, None], starts, axis=1)
        given = {*self.space.inputs, *self.space.parameters, *self.named}
        others = [name for name in sorted(trace) if name not in given and trace[name].dtype.kind in "fiub"]
        ticks = np.minimum(self.edges, end - 1)
        sampled = [signals[name][ticks] for name in [*self.named, *others[:MOST_SIGNALS]]]
        flat = np.concatenate([self.spreads, self._stepwise, values.ravel(), pooled.ravel(), *sampled])
        return _bounded(flat).astype(np.float32)

    def _sloped(self, k: int, margin: np.ndarray) -> np.ndarray:
        """A stepwise condition becomes a constraint; a stepwise claim weighs as long as its sign lasts."""
        leaf = self.guide.leaves[k]
        if not (leaf.logical or self._stepwise[k]):
            return margin
        safe = margin > 0
        if leaf.guard:
            return margin + np.where(safe, _JUMP, -_JUMP)
        changes = np.flatnonzero(np.diff(safe)) + 1
        ticks = np.arange(len(margin))
        lasts = (np.append(changes, 2 * len(margin))[np.searchsorted(changes, ticks, "right")] - ticks) / len(
            margin
        )
        return np.where(safe, lasts, -lasts) if leaf.logical else margin * np.minimum(lasts, 1)

    def sketch(self, digest: np.ndarray) -> Sketch:
        leaves, parts = len(self.guide.leaves), len(self.guide.parts)
        self.spreads, stepwise, values, channels = np.split(
            digest, np.cumsum([leaves, leaves, parts * MOMENTS])
        )
        self._stepwise = stepwise > 0
        return Sketch(values.reshape(parts, MOMENTS).astype(float), channels.reshape(-1, len(self.edges)))


def _bounded(values: np.ndarray) -> np.ndarray:
    """Finite in single precision, in which digests are stored."""
    return np.fmax(np.fmin(values, 1e30), -1e30)
