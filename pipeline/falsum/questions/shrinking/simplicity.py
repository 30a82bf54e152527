"""What makes one stimulus simpler than another, and edits in that direction. Nothing here simulates."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from falsum.inputs.stimulus import Interface, Stimulus, Waveform
from falsum.systems.variables import Parameter

# Round numbers are multiples of these shares of the power of ten below a range's width;
# on a log scale, of the power of ten below the number itself.
_SHARES = (1, 0.5, 0.1, 0.05, 0.01, 0.005, 0.001, 0.0005, 0.0001)
NOMINAL, BOUND, UNROUNDED = -2, -1, len(_SHARES)  # between them, a rank is an index into the shares
DIGITS = (2, 4, 6, 8)  # the ranks that give a range one significant digit, two, and so on


class Knob(NamedTuple):
    """One number of a stimulus: a parameter, or the value or the time of a control point."""

    name: str
    rules: Parameter
    point: int | None = None
    is_time: bool = False

    def read(self, stimulus: Stimulus) -> float:
        if self.point is None:
            return stimulus.parameters[self.name]
        waveform = stimulus.inputs[self.name]
        return (waveform.times if self.is_time else waveform.values)[self.point]

    def rank(self, number: float) -> int:
        """Lower is rounder."""
        if number == nominal(self.name, self.rules):
            return NOMINAL
        if self.rules.choices or number in (self.rules.low, self.rules.high):
            return BOUND
        return _roundness(number, self.rules.low, self.rules.high, self.rules.logarithmic)

    def rounded(self, number: float, rank: int) -> list[float]:
        """The numbers of that rank on either side, the nearer first."""
        return _neighbours(number, rank, self.rules.low, self.rules.high, self.rules.logarithmic)


@lru_cache(maxsize=4096)
def _roundness(number: float, low: float, high: float, logarithmic: bool) -> int:
    return next(
        (rank for rank in range(UNROUNDED) if number in _neighbours(number, rank, low, high, logarithmic)),
        UNROUNDED,
    )


def _neighbours(number: float, rank: int, low: float, high: float, logarithmic: bool) -> list[float]:
    sides = [low, high]
    if rank > BOUND:
        unit = _SHARES[rank] * 10 ** math.floor(math.log10(number if logarithmic else high - low or 1))
        sides = [float(f"{whole(number / unit) * unit:.12g}") for whole in (math.floor, math.ceil)]
    return sorted({float(min(max(side, low), high)) for side in sides}, key=lambda side: abs(side - number))


def nominal(name: str, rules: Parameter) -> float:
    """As declared, unless a requirement rules it out; otherwise zero if the range has it, or the middle."""
    if rules.nominal is not None and (
        rules.nominal in rules.choices if rules.choices else rules.low <= rules.nominal <= rules.high
    ):
        return float(rules.number(name, rules.nominal))
    middle = float(f"{(rules.low + rules.high) / 2:.12g}")
    if rules.logarithmic:  # the middle of a log scale is seldom round
        middle = _neighbours(float(rules.at(0.5)), 0, rules.low, rules.high, True)[0]
    return 0.0 if rules.low <= 0 <= rules.high else float(round(middle)) if rules.discrete else middle


def knobs(model: Interface, stimulus: Stimulus) -> list[Knob]:
    """The numbers that may change. Times on a grid may not."""
    found = [Knob(name, rules) for name, rules in model.parameters.items()]
    clock = Parameter(0.0, float(model.time[-1]))
    for name, rules in model.inputs.items():
        points = range(len(stimulus.inputs[name].times))
        found += [Knob(name, rules, point) for point in points]
        found += [Knob(name, clock, point, True) for point in points[1:] if rules.grid is None]
    return [knob for knob in found if knob.rules.low < knob.rules.high]


def complexity(model: Interface, stimulus: Stimulus) -> tuple[int, int]:
    """Control points count first, then how far the numbers are from round and nominal."""
    points = sum(len(waveform.times) for waveform in stimulus.inputs.values())
    return points, sum(knob.rank(knob.read(stimulus)) for knob in knobs(model, stimulus))


def turned(stimulus: Stimulus, settings: Mapping[Knob, float]) -> Stimulus:
    """With these knobs set. The other knobs keep their places, so the result may need `tidied`."""
    parameters = dict(stimulus.parameters)
    points = {name: (list(w.values), list(w.times)) for name, w in stimulus.inputs.items()}
    for knob, number in settings.items():
        number = float(round(number) if knob.rules.discrete else number)
        if knob.point is None:
            parameters[knob.name] = number
        else:
            points[knob.name][knob.is_time][knob.point] = number
    inputs = {
        name: replace(stimulus.inputs[name], times=tuple(times), values=tuple(values))
        for name, (values, times) in points.items()
    }
    return replace(stimulus, inputs=inputs, parameters=parameters)


def with_input(stimulus: Stimulus, name: str, waveform: Waveform) -> Stimulus:
    return replace(stimulus, inputs={**stimulus.inputs, name: waveform})


def tidied(stimulus: Stimulus) -> Stimulus:
    """Without control points that a later one overtakes, or that change nothing."""
    inputs = {}
    for name, waveform in stimulus.inputs.items():
        times, values = np.array(waveform.times), np.array(waveform.values)
        kept = times < np.append(np.minimum.accumulate(times[::-1])[-2::-1], np.inf)
        times, values = times[kept], values[kept]
        kept = np.diff(values, prepend=np.nan) != 0
        if waveform.interpolation != "constant":  # a plateau needs both its ends, unless it is the last
            kept[:-1] |= kept[1:]
        inputs[name] = _waveform(waveform, times[kept], values[kept])
    return replace(stimulus, inputs=inputs)


def coarsened(waveform: Waveform, rules: Parameter, points: int, end: float) -> Waveform:
    """Much the same signal up to the time `end`, from at most so many of its control points."""
    times, values = np.array(waveform.times), np.array(waveform.values)
    smooth = waveform.interpolation != "constant"
    count = max(1, int(np.searchsorted(times, end, "right")) + smooth)
    times, values = times[:count], values[:count]
    if smooth and points == 1:
        mean = waveform.sample(np.linspace(0, end, 256)).mean()
        return _waveform(waveform, times[:1], np.clip([mean], values.min(), values.max()))
    lengths = _lengths(times, end)
    while len(times) > points:
        if smooth:  # the point whose triangle with its neighbours is least; the last value is held
            t, v = np.append(times, max(end, times[-1])), np.append(values, values[-1])
            areas = (t[1:-1] - t[:-2]) * (v[2:] - v[:-2]) - (t[2:] - t[:-2]) * (v[1:-1] - v[:-2])
            gone = 1 + np.abs(areas).argmin()
        else:  # the pair whose merger adds the least squared error
            steps = np.diff(values) != 0 if rules.choices else np.diff(values) ** 2
            gone = 1 + (steps / (1 / lengths[:-1] + 1 / lengths[1:])).argmin()
            values[gone - 1] = _typical(values[gone - 1 : gone + 1], lengths[gone - 1 : gone + 1], rules)
            lengths[gone - 1] += lengths[gone]
        times, values, lengths = (np.delete(array, gone) for array in (times, values, lengths))
    return _waveform(waveform, times, values)


def mergers(waveform: Waveform, rules: Parameter, first: int, count: int, end: float) -> Iterator[Waveform]:
    """With `count` control points from `first` on made into one: at their mean, or at a pair's values."""
    times, values = np.array(waveform.times), np.array(waveform.values)
    group = slice(first, first + count)
    levels = [_typical(values[group], _lengths(times, end)[group], rules)]
    levels += [values[first], values[first + 1]] if count == 2 else []
    gone = slice(first + 1, first + count)
    for level in levels:
        values[first] = level
        yield _waveform(waveform, np.delete(times, gone), np.delete(values, gone))


def _lengths(times: np.ndarray, end: float) -> np.ndarray:
    return np.maximum(np.diff(np.minimum(times, end), append=end), 1e-12)


def _typical(values: np.ndarray, lengths: np.ndarray, rules: Parameter) -> float:
    if rules.discrete:
        return values[lengths.argmax()]
    return np.clip(np.average(values, weights=lengths), values.min(), values.max())


def _waveform(like: Waveform, times: np.ndarray, values: np.ndarray) -> Waveform:
    return Waveform(tuple(times.tolist()), tuple(values.tolist()), like.interpolation)
