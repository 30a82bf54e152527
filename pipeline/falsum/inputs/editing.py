"""Stimuli without a prior: uniform ones, and ones that are cut together from stretches of another."""

from collections.abc import Sequence

import numpy as np

from falsum.inputs.axes import evenly
from falsum.inputs.population import Population
from falsum.inputs.space import Space

_POINTS = (6, 48)  # of a uniform signal, log-uniformly: from a few long levels to many short ones


def draw_uniform(space: Space, rng: np.random.Generator, size: int) -> Population:
    """Uniform levels at uniform times. An input that may switch at only a few times switches at all."""
    population, axes = space.blank(size), space.input_axes
    points = np.rint(np.exp(rng.uniform(np.log(_POINTS[0]), np.log(_POINTS[1]), size)))
    population.counts[:] = np.minimum(points[:, None], space.capacity) if space.adaptive else space.capacity
    for (member, i), count in np.ndenumerate(population.counts):
        population.ticks[member, i, 1:count] = rng.choice(space.permitted[i][1:], count - 1, replace=False)
    levels = evenly(rng.random(population.levels.shape), axes.steps[:, None])
    population.levels[:] = axes.on_either_scale(levels, rng)
    parameters = evenly(rng.random(population.parameters.shape), space.parameter_axes.steps)
    population.parameters[:] = space.parameter_axes.on_either_scale(parameters, rng)
    return space.conform(population)


def rearranged(space: Space, member: Population, stretches: Sequence[tuple[int, int]]) -> Population:
    """Plays the stretches of `member`, from one tick up to another, in turn. The last level is held."""
    result = member.take([0])
    source = np.concatenate([np.arange(start, end) for start, end in stretches])[: space.span + 1]
    for i, room in enumerate(space.capacity):
        points = np.searchsorted(member.ticks[0, i, : member.counts[0, i]], source, "right") - 1
        ticks = np.flatnonzero(np.diff(points, prepend=-1))[:room]
        result.counts[0, i] = len(ticks)
        result.ticks[0, i, : len(ticks)] = ticks
        result.levels[0, i, : len(ticks)] = member.levels[0, i, points[ticks]]
    return space.conform(result)
