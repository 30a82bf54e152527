"""The curves of predicates and of integrals, with knots wherever they bend or change sign."""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from falsum.logic import formula as f
from falsum.logic.curves import Algebra, Curve
from falsum.logic.kernels import TIE
from falsum.logic.steps import Pass, Predicate, Total
from falsum.logic.terms import term_values

_PRECISION = 1e-7  # of a curved term between knots, as a share of its range
_SPARE_KNOTS = 100_000  # for that precision, beyond which only a doubt about the sign adds knots
_ROUNDS = 13  # each cuts segments in three, so they end about as short as the slack of a window


def sources(term: f.Term) -> list[f.Term]:
    """What a term is computed from at each instant: signals, and `prev` terms, which belong to samples."""
    if isinstance(term, f.Arithmetic) and term.operator != "prev":
        return list(dict.fromkeys(source for operand in term.operands for source in sources(operand)))
    return [term] if isinstance(term, f.Signal | f.Arithmetic) else []


def source_curves(term: f.Term, current: Pass, time: np.ndarray, linear: Collection[str]) -> dict[Any, Curve]:
    """By the keys under which `term_values` looks for them."""
    curves = {}
    for source in sources(term):
        points = np.broadcast_to(term_values(source, current.signals, (0, slice(time.size))), time.size)
        ramps = all(name in linear for name in f.signal_names(source))
        curves[source.name if isinstance(source, f.Signal) else source] = Curve.through(time, points, ramps)
    return curves


def margin_curve(
    step: Predicate,
    current: Pass,
    time: np.ndarray,
    linear: Collection[str],
    timed: list[Curve],
    algebra: Algebra,
) -> Curve:
    """The signals are interpolated, and not the margin: `abs(x)` dips to zero where x changes sign."""
    clocks = step.clocks(current) if step.label is None else []
    moving = {"time", *linear} if step.label is None else set()
    if not timed and moving.isdisjoint(step.names):
        return Curve.through(time, step.compute(current)[0], linear=False)
    curves = source_curves(step.term, current, time, moving)
    if timed:
        time = algebra.knots(time, np.concatenate([curve.time for curve in timed]))
        time = time[time <= timed[0].time[-1] + algebra.slack]

    def signals_at(knots: np.ndarray) -> dict[Any, np.ndarray]:
        return {key: algebra.at(curve, knots) for key, curve in curves.items()}

    def distances(knots: np.ndarray) -> np.ndarray:
        bounds = [algebra.at(curve, knots) for curve in timed]
        with np.errstate(all="ignore"):
            return step.term_values(signals_at(knots), ..., bounds, current.unknown, clocks) - step.level

    for corner in _corners(step.term):
        values = term_values(corner, signals_at(time))
        time = algebra.knots(time, _zeros(time, values)[1]) if np.ndim(values) else time
    if not _is_straight(step.term, moving):
        time = _refined(time, distances, algebra)
    return _signed(step, current, Curve(time, distances(time)).mended(), algebra.slack)


def total_curve(
    step: Total, current: Pass, operand: Curve, last: float, end: float, algebra: Algebra
) -> Curve:
    values = step.integrand(operand.values)
    pieces = np.append(operand.time, operand.time[-1]), values[None, :, 2], np.append(values[1:, 0], 0)[None]

    def totals(knots: np.ndarray) -> np.ndarray:
        return step.totals(current, *pieces, knots, end)[0, :, None].repeat(3, axis=1)

    ends = [operand.time - bound for bound in (step.window.low, step.window.high)]
    time = algebra.knots(np.unique([0.0, last]), np.concatenate(ends))
    if (
        values[:-1, 2] != values[1:, 0]
    ).any():  # then each segment is a parabola, whose apex may be an extreme
        at_knots, middles = totals(time)[:, 1], totals((time[:-1] + time[1:]) / 2)[:, 1]
        with np.errstate(all="ignore"):
            shares = 0.5 - np.diff(at_knots) / (4 * (at_knots[:-1] + at_knots[1:] - 2 * middles))
            apexes = (time[:-1] + shares * np.diff(time))[(shares > 0) & (shares < 1)]
        time = _refined(algebra.knots(time, apexes), totals, algebra)
    return Curve(time, totals(time)).mended()


def _corners(term: f.Term) -> list[f.Term]:
    """The terms at whose zeros an abs, a min or a max bends, innermost first."""
    if not isinstance(term, f.Arithmetic) or term.operator == "prev":
        return []
    corners = [corner for operand in term.operands for corner in _corners(operand)]
    if not f.timed_terms(term) and term.operator == "abs":
        corners += term.operands
    elif not f.timed_terms(term) and term.operator in ("min", "max"):
        for count, operand in enumerate(term.operands[1:], 1):
            corners.append(
                f.Arithmetic(
                    "-", (f.Arithmetic(term.operator, term.operands[:1] + term.operands[:count]), operand)
                )
            )
    return corners


def _is_straight(term: f.Term, moving: Collection[str]) -> bool:
    """Whether it is linear between the knots of its sources and its corners."""
    if not isinstance(term, f.Arithmetic) or term.operator == "prev":
        return True
    varying = [
        one
        for one in term.operands
        if f.timed_terms(one) or any(name in moving for name in f.signal_names(one))
    ]
    scaled = len(varying) == 1 and (
        term.operator == "*"
        or (term.operator == "/" and varying[0] is term.operands[0] is not term.operands[1])
    )
    bends = term.operator in ("abs", "min", "max") and not f.timed_terms(term)
    linear = not varying or scaled or bends or term.operator in ("+", "-", "neg")
    return linear and all(_is_straight(one, moving) for one in varying)


def _refined(time: np.ndarray, values_at: Callable[[np.ndarray], np.ndarray], algebra: Algebra) -> np.ndarray:
    """More knots, until straight lines are close to a curved function and have its sign."""
    shortest = 6 * algebra.slack  # a segment whose thirds are still told apart
    doubtful = np.flatnonzero(np.diff(time) > shortest)
    starts, stops, tolerance = time[doubtful], time[doubtful + 1], math.nan
    added: list[np.ndarray] = []
    for _ in range(_ROUNDS):
        if not starts.size:
            break
        thirds = np.linspace(starts, stops, 4, axis=1)
        probes = algebra.knots(time[[0, -1]], thirds.ravel())
        values, places = values_at(probes), probes.searchsorted(thirds - algebra.slack)
        values = values[places, [2, 1, 1, 0]]  # at the ends, the limits from inside
        with np.errstate(all="ignore"):
            errors = np.abs(values - np.linspace(values[:, 0], values[:, 3], 4, axis=1)).max(axis=1)
            finite = np.isfinite(values)
            tolerance = (
                _PRECISION * np.ptp(values[finite]) if math.isnan(tolerance) and finite.any() else tolerance
            )
            unsure = (np.abs(values).min(axis=1) < 2 * errors) | (values.min(axis=1) * values.max(axis=1) < 0)
        unsure = (unsure & (errors > 0)) | (finite.any(axis=1) & ~finite.all(axis=1))
        rough = errors > tolerance
        spare = _SPARE_KNOTS + time.size - sum(knots.size for knots in added)
        split = unsure | rough if 2 * rough.sum() <= spare else unsure
        added.append(thirds[split, 1:3].ravel())
        split &= stops - starts > 3 * shortest
        starts, stops = thirds[split, :3].ravel(), thirds[split, 1:].ravel()
        if spare < -_SPARE_KNOTS - 10 * time.size:  # a term that is all noise would go on for ever
            break
    return algebra.knots(time, np.concatenate([np.empty(0), *added]))


def _zeros(time: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The segments in which a curve passes through zero, and the times at which it does."""
    before, after = values[:-1, 2], values[1:, 0]
    segments = np.flatnonzero(((before < 0) & (after > 0)) | ((before > 0) & (after < 0)))
    before, after = before[segments], after[segments]
    with np.errstate(all="ignore"):
        return segments, time[segments] + (time[segments + 1] - time[segments]) * (before / (before - after))


def _signed(step: Predicate, current: Pass, distance: Curve, slack: float) -> Curve:
    """Margins from distances. A zero is a knot, whose limits have the truth of the segments beside it."""
    (time, values), (segments, zeros) = distance, _zeros(*distance)
    room = time[segments + 1] - time[segments] > 4 * slack
    jumps, segments, zeros = segments[~room], segments[room], zeros[room]
    sloped = jumps[time[jumps] < time[jumps + 1]]
    values[sloped + 1, 0] = values[sloped, 2]
    if segments.size:
        zeros = zeros.clip(time[segments] + 2 * slack, time[segments + 1] - 2 * slack)
        time, values = np.insert(time, segments + 1, zeros), np.insert(values, segments + 1, 0.0, axis=0)
    margins = step.margins(values, current, values.shape, level=0.0)
    at_zero = values[:-1, 2] == 0, values[1:, 0] == 0
    leaving, arriving = np.flatnonzero(at_zero[0] & ~at_zero[1]), np.flatnonzero(at_zero[1] & ~at_zero[0])
    margins[leaving, 2] = np.copysign(TIE, margins[leaving + 1, 0])
    margins[arriving + 1, 0] = np.copysign(TIE, margins[arriving, 2])
    return Curve(time, margins).mended()
