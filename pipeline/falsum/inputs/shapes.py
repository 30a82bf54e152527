"""A prior over signal shapes.

Uniform control points average out: they almost never hold an extreme, stay small or keep a rhythm, and
those are what break systems.
"""

import numpy as np

from falsum.inputs.axes import evenly
from falsum.inputs.population import Population
from falsum.inputs.space import Space

_FEW_POINTS = 0.2  # the share of signals with one to three points, beside a log-uniform number
_PERIODIC = 0.3  # the share of pulse trains
_DUTY = (0.1, 0.9)  # of half of them; the others are square
_SMALL, _SMALLEST = 0.3, 100.0  # this share of signals is scaled down, by up to this factor
_AROUND_REST = 0.6  # the share of those that lie around zero, and not around any level
# Each draw gets its own share of values at a bound. Beyond 0 to 1, the ranges stand for none and all.
_LEVELS_AT_BOUND, _PARAMETERS_AT_BOUND = (0.2, 1.4), (-1, 1.2)


def draw_shapes(space: Space, rng: np.random.Generator, size: int, limits: np.ndarray) -> Population:
    """Random stimuli with at most `limits` control points per input."""
    population = space.blank(size)
    _, inputs, room = population.ticks.shape
    each = (size, inputs, 1)
    counts = np.floor((limits[:, None] + 1.0) ** rng.random(each)).astype(np.int64)
    few = rng.random(each) < _FEW_POINTS
    counts = np.where(few, np.minimum(rng.integers(1, 4, each), limits[:, None]), counts)
    index = np.arange(room)

    gaps = rng.exponential(size=(size, inputs, room)) ** rng.choice([1, 2], each)
    periodic = rng.random(each) < _PERIODIC
    duty = np.where(rng.random(each) < 0.5, 0.5, rng.uniform(*_DUTY, each))
    gaps = np.where(periodic, np.where(index % 2, duty, 1 - duty), gaps) * (index < counts)
    population.ticks[:] = (gaps.cumsum(2) - gaps) / gaps.sum(2, keepdims=True) * space.span
    population.counts[:] = counts[..., 0]

    axes, levels = space.input_axes, rng.random((size, inputs, room))
    at_bound = rng.random(levels.shape) < rng.uniform(*_LEVELS_AT_BOUND, each)
    levels = np.where(at_bound & ~axes.unordered[:, None], np.rint(levels), levels)
    pulse = np.where(index % 2, levels[..., :1], np.where(levels[..., :1] < 0.5, 1.0, 0.0))
    levels = np.where(periodic, np.where(rng.random(each) < 0.5, pulse, 1 - pulse), levels)
    gain = np.where(rng.random(each) < _SMALL, _SMALLEST ** -rng.random(each), 1.0)
    rest = np.where(rng.random(each) < _AROUND_REST, resting_levels(space)[:, None], rng.random(each))
    levels = np.where(
        axes.unordered[:, None], evenly(levels, axes.steps[:, None]), rest + gain * (levels - rest)
    )
    population.levels[:] = axes.on_either_scale(levels, rng)

    parameters = rng.random(population.parameters.shape)
    at_bound = rng.random(parameters.shape) < rng.uniform(*_PARAMETERS_AT_BOUND, (size, 1))
    axes = space.parameter_axes
    parameters = np.where(at_bound, np.rint(parameters), evenly(parameters, axes.steps))
    population.parameters[:] = axes.on_either_scale(parameters, rng)
    return space.relabel(population, rng)


def resting_levels(space: Space) -> np.ndarray:
    """For each input, the level nearest to zero, around which small signals lie."""
    return np.array([np.clip(rules.level(0), 0, 1) for rules in space.inputs.values()])
