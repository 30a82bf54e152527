"""The samples that are enough to give a subformula its value, found from the top of the tree down.

An operator that needs all of its operands passes the need on to all; one that needs any picks a witness.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from falsum.logic import formula as f
from falsum.logic.formula import Formula
from falsum.logic.structure import horizon, is_bounded
from falsum.logic.timeline import Timelines

Needed = dict[tuple[Formula, bool], np.ndarray]
Needs = Iterator[tuple[Formula, np.ndarray]]  # operands, each with the samples that are needed of it


@dataclass(frozen=True, eq=False)
class Cause:
    """A predicate that was true, or false, over some stretches of the trace."""

    predicate: Formula
    truth: bool
    intervals: np.ndarray  # rows of first and last sample, both included
    worst: int  # the sample at which it came closest to the other truth value
    premise: bool = False  # it stands in the condition of an implication
    reach: np.ndarray | None = None  # for each interval, the last sample that its timed terms read

    @property
    def support(self) -> np.ndarray:
        """The intervals in which its signals settle it: with the earlier samples that `prev` reads."""
        first, last = self.intervals.T
        last = last if self.reach is None else self.reach
        return intervals(_union(np.maximum(first - f.lag(self.predicate), 0), last + 1))


def needed_samples(timelines: Timelines, start: Formula, sample: int) -> Needed:
    """For each node below `start`, and whether it is met as a premise, the samples that decide `start`."""
    masks: Needed = defaultdict(lambda: np.zeros(timelines.grid.size, bool))
    if timelines.lines[start].truth[sample]:
        masks[start, False][sample] = True
    found = {}
    for node in reversed(timelines.lines):
        for premise in (True, False):
            if (node, premise) not in masks:
                continue
            samples = found[node, premise] = np.flatnonzero(masks.pop((node, premise)))
            true = timelines.lines[node].truth[samples] > 0
            for truth, chosen in ((1, samples[true]), (-1, samples[~true])):
                for operand, needed in _needs(timelines, node, chosen, truth) if chosen.size else ():
                    if needed.size:
                        condition = isinstance(node, f.Implies) and operand == f.Not(node.left)
                        needed = needed if timelines.fold is None else timelines.fold[needed]
                        masks[operand, premise or condition][needed] = True
    return found


def causes(timelines: Timelines, needed: Needed) -> tuple[Cause, ...]:
    """What is `needed` of the predicates, earliest first."""
    found = []
    for (node, premise), samples in needed.items():
        if not isinstance(node, f.Compare | f.Proposition):
            continue
        line = timelines.lines[node]
        samples = on_trace(timelines, samples)
        for truth in (True, False):
            chosen = samples[(line.truth[samples] > 0) == truth]
            if chosen.size:
                worst = int(chosen[np.abs(line.upper[chosen]).argmin()])
                stretches = intervals(chosen)
                found.append(
                    Cause(node, truth, stretches, worst, premise, _reach(timelines, node, stretches))
                )
    order = {node: index for index, node in enumerate(timelines.lines)}
    return tuple(sorted(found, key=lambda cause: (cause.intervals[0, 0], order[cause.predicate])))


def _reach(timelines: Timelines, node: Formula, stretches: np.ndarray) -> np.ndarray | None:
    if not f.timed_terms(node):
        return None
    window = f.Window(0.0, horizon(node, timelines.grid.step)) if is_bounded(node) else f.UNBOUNDED
    return timelines.grid.ahead(window, 0, timelines.grid.size)[1][stretches[:, 1]] - 1


def on_trace(timelines: Timelines, samples: np.ndarray) -> np.ndarray:
    """Samples of an unrolled lasso, as the trace's own."""
    return samples if timelines.origin is None else np.unique(timelines.origin[samples])


def intervals(samples: np.ndarray) -> np.ndarray:
    """Sorted samples as rows of first and last."""
    breaks = np.flatnonzero(np.diff(samples) > 1)
    return np.column_stack([samples[np.r_[0, breaks + 1]], samples[np.r_[breaks, -1]]])


def _needs(timelines: Timelines, node: Formula, samples: np.ndarray, truth: int) -> Needs:
    """What makes `node` true (1) or false (-1) at all of `samples`."""
    match node:
        case f.Not(operand) | f.Named(operand):
            yield operand, samples
        case f.Next(operand):
            yield operand, samples[samples + 1 < timelines.grid.size] + 1
        case f.Previous(operand):
            yield operand, samples[samples > 0] - 1
        case f.Junction(operands) if isinstance(node, f.And) == (truth > 0):
            yield from ((operand, samples) for operand in operands)
        case f.Junction(operands):
            yield from _any_operand(timelines, operands, samples, truth)
        case f.Implies():
            # Where the condition fails, that is the reason, even if the rest happens to be true as well.
            condition, consequence = timelines.steps.expand(node).children
            excused = timelines.lines[condition].truth[samples] > 0
            yield condition, samples[excused] if truth > 0 else samples
            yield consequence, samples[~excused]
        case f.TimedUnary(operand):
            starts, stops = _windows(timelines, node, samples)
            if isinstance(node, f.Always | f.Historically) == (truth > 0):
                yield operand, _union(starts, stops)
            else:
                yield operand, _witnesses(timelines, operand, starts, stops, truth)
        case f.Until() | f.Since():
            yield from _until(timelines, node, samples, truth)
        case _ if node.children:
            yield timelines.steps.expand(node), samples


def _strength(timelines: Timelines, node: Formula, samples: np.ndarray | slice, truth: int) -> np.ndarray:
    """By how much `node` has the value `truth`; -1 where it does not have it."""
    line = timelines.lines[node]
    return np.where(
        line.truth[samples] == truth, np.abs((line.lower if truth > 0 else line.upper)[samples]), -1
    )


def _any_operand(
    timelines: Timelines, operands: tuple[Formula, ...], samples: np.ndarray, truth: int
) -> Needs:
    """As few operands as a greedy choice gives: the widest first, and of those the strongest."""

    def merit(operand: Formula) -> tuple[int, float]:
        strength = _strength(timelines, operand, samples, truth)
        return int(np.count_nonzero(strength >= 0)), strength.min()

    left = samples
    for operand in sorted(operands, key=merit, reverse=True):
        decided = timelines.lines[operand].truth[left] == truth
        yield operand, left[decided]
        left = left[~decided]


def _witnesses(
    timelines: Timelines, node: Formula, starts: np.ndarray, stops: np.ndarray, truth: int
) -> np.ndarray:
    """The strongest sample that serves every window or, if none does, each sample that serves one."""
    shared = _strength(timelines, node, slice(starts[-1], stops[0]), truth)
    if shared.size and shared.max() >= 0:
        return np.array([starts[-1] + shared.argmax()])
    inside = _union(starts, stops)
    return inside[timelines.lines[node].truth[inside] == truth]


def _until(timelines: Timelines, node: f.TimedBinary, samples: np.ndarray, truth: int) -> Needs:
    starts, stops = _windows(timelines, node, samples)
    hold, goal = timelines.lines[node.left].truth, timelines.lines[node.right].truth
    size, past = timelines.grid.size, isinstance(node, f.Since)
    open_ended = np.zeros(samples.size, bool)
    if not past and timelines.fold is None:
        open_ended = (samples >= timelines.grid.covered(node.window)) | (node.window.high == np.inf)
    if past:  # since is until, on the trace reversed
        samples, starts, stops = size - 1 - samples[::-1], size - stops[::-1], size - starts[::-1]
        hold, goal = hold[::-1], goal[::-1]
    if truth > 0:
        reached = _first(goal > 0, starts)
        held = _union(samples, reached)
    else:  # the goal is missed up to where the left side breaks, which matters only before the window ends
        broken = _first(hold < 0, samples)
        reached = _union(starts, np.minimum(broken + 1, stops))
        matters = np.where(starts < stops, broken + 1 < stops, starts < size) | open_ended
        held = broken[matters & (broken < size)]
    yield node.left, size - 1 - held if past else held
    yield node.right, size - 1 - reached if past else reached


def _windows(
    timelines: Timelines, node: f.TimedUnary | f.TimedBinary, samples: np.ndarray
) -> tuple[np.ndarray, ...]:
    grid, first = timelines.grid, int(samples[0])
    span = grid.behind if isinstance(node, f.PAST_WINDOW) else grid.ahead
    return tuple(ends[samples - first] for ends in span(node.window, first, int(samples[-1]) + 1))


def _first(mask: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """From each start, the first sample at which `mask` is set; the size if there is none."""
    places = np.where(mask, np.arange(mask.size), mask.size)
    return np.append(np.minimum.accumulate(places[::-1])[::-1], mask.size)[starts]


def _union(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The samples of some window. Neither end of the windows ever moves back."""
    starts = np.maximum(starts, np.r_[0, stops[:-1]])
    lengths = np.maximum(stops - starts, 0)
    ends = lengths.cumsum()
    return np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1])
