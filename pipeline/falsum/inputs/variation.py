"""Evolution of stimuli against a cheap cost, such as a surrogate's prediction."""

from collections.abc import Callable

import numpy as np

from falsum.compiling import compiled
from falsum.inputs.axes import Axes, evenly
from falsum.inputs.population import Population
from falsum.inputs.space import Space

Cost = Callable[[Population], np.ndarray]

_FEWEST_SURVIVORS, _CHILDREN_EACH = 4, 8
_EDITS = (1, 1, 1, 2, 2, 3)  # to a child's signals; mostly one, so that a good edit is not spoilt
_INPUT_WEIGHT = 3  # a signal is changed as often as so many parameters
_BOTH = 0.3  # the share of children with new parameters that get an edit too
_FINEST, _FINEST_PARAMETER = 200.0, 300.0  # steps are log-uniform, down to this fraction of the range
_ALONG_VALLEY, _VALLEY_STEP = 0.35, 0.7  # the share of steps toward or away from another member; their size
_REDRAW = 10  # a step of a tenth of the range always draws a choice anew
# The kind of an edit is the first of these that a uniform number lies below. Up to _BORROW no switch moves.
_SET, _RAISE, _SCALE, _LEVEL, _BORROW, _MOVE, _DROP, _SHIFT = 0.25, 0.47, 0.55, 0.65, 0.7, 0.79, 0.85, 0.94
_SET_INSIDE = 0.35  # the share of new levels that are not a bound
_NEAR_LEVEL = 0.2  # levels this close may move as one, like the tops of a pulse train
_ONE_INPUT = 0.4  # the share of shifts that leave the other inputs in place
_FARTHEST_MOVE = 0.3  # of a switch, as a share of the run
_LONGEST_STRETCH = 2.5  # in runs, so that many stretches cover the whole


def evolve(
    space: Space,
    rng: np.random.Generator,
    start: Population,
    cost: Cost,
    limits: np.ndarray,
    generations: int,
    size: int,
    temperature: float = 0.0,
) -> tuple[Population, np.ndarray]:
    """The last survivors and their costs, the first being the winner.

    At temperature 0 the cheapest survive. Otherwise survivors are drawn in proportion to
    exp(-cost / temperature), which is what sorting under Gumbel noise does.
    """
    population, costs = start, cost(start)
    keep = max(_FEWEST_SURVIVORS, size // _CHILDREN_EACH)
    for generation in range(generations + 1):
        order = np.argsort(costs - temperature * rng.gumbel(size=len(costs)), kind="stable")[:keep]
        population, costs = population.take(order), costs[order]
        if generation < generations:
            parents = (rng.random(size) ** 2 * len(costs)).astype(int)
            children = mutate(space, rng, population.take(parents), limits)
            population = Population.join([population, children])
            costs = np.concatenate([costs, cost(children)])
    return population, costs


def mutate(space: Space, rng: np.random.Generator, population: Population, limits: np.ndarray) -> Population:
    """Change each member a little or a lot, in place."""
    size, parameters = population.parameters.shape
    share = 1.0 if not space.inputs else parameters / (parameters + _INPUT_WEIGHT * len(space.inputs))
    tuned = np.less(rng.random(size), share)
    if space.inputs:
        edits = np.where(tuned, rng.random(size) < _BOTH, rng.choice(_EDITS, size))
        draws = rng.random((size, max(_EDITS), 8))
        choices = (space.input_axes.steps + 1) * space.input_axes.unordered
        _edit(population, edits, draws, limits, choices, space.span, space.adaptive)
    if parameters:
        population.parameters[tuned] = _varied(space.parameter_axes, rng, population.parameters)[tuned]
    return space.conform(population)


def _varied(axes: Axes, rng: np.random.Generator, levels: np.ndarray) -> np.ndarray:
    """Parameters by [member, parameter], with some of each member's changed."""
    size, parameters = shape = levels.shape
    logarithmic = rng.random(parameters) < 0.5
    levels = axes.to_log(levels, logarithmic)
    chosen = rng.random(shape) < rng.random((size, 1)) ** 2
    chosen[np.arange(size), rng.integers(parameters, size=size)] = True
    steps = rng.normal(size=shape) * _FINEST_PARAMETER ** -rng.random((size, 1)) * chosen
    # Survivors line up along a valley, so their differences point along it.
    apart = rng.permutation(levels) - levels
    along = np.where(axes.unordered, apart != 0, apart) * rng.normal(0, _VALLEY_STEP, (size, 1))
    steps = np.where(rng.random((size, 1)) < _ALONG_VALLEY, along, steps)
    # No choice is nearer than another, so the length of a step is the chance that one is drawn anew.
    redrawn = np.where(
        rng.random(shape) < _REDRAW * np.abs(steps), evenly(rng.random(shape), axes.steps), levels
    )
    return axes.from_log(np.where(axes.unordered, redrawn, levels + steps), logarithmic)


def splice(space: Space, head: Population, cut: int, tails: Population) -> Population:
    """Give each of `tails`, in place, the parameters of the member `head`, and its inputs before `cut`."""
    for i, room in enumerate(space.capacity):
        kept = np.searchsorted(head.ticks[0, i, : head.counts[0, i]], cut)
        for k, count in enumerate(tails.counts[:, i]):
            own = slice(np.searchsorted(tails.ticks[k, i, :count], cut, "right") - 1, count)
            ticks = np.r_[head.ticks[0, i, :kept], np.maximum(tails.ticks[k, i, own], cut)][:room]
            levels = np.r_[head.levels[0, i, :kept], tails.levels[k, i, own]][:room]
            tails.counts[k, i] = len(ticks)
            tails.ticks[k, i, : len(ticks)], tails.levels[k, i, : len(ticks)] = ticks, levels
    tails.parameters[:] = head.parameters
    return space.conform(tails)


@compiled
def _edit(
    population: Population,
    edits: np.ndarray,
    draws: np.ndarray,
    limits: np.ndarray,
    choices: np.ndarray,
    span: int,
    timed: bool,
) -> None:
    """`choices` is their number for each input that has some, and otherwise 0."""
    ticks, levels, counts, _ = population
    size, inputs = counts.shape
    for member in range(size):
        for edit in range(edits[member]):
            kind, which, where, width, amount, side, other, together = draws[member, edit]
            if not timed:
                kind *= _BORROW
            start, end = _stretch_of_time(where, width, span)
            step = _FINEST**-amount * (1 if side < 0.5 else -1)
            for i in range(inputs):
                if i != int(which * inputs) and (kind < _DROP or together < _ONE_INPUT):
                    continue
                times, values, count = ticks[member, i], levels[member, i], counts[member, i]
                choice = int(amount * choices[i]) / max(choices[i] - 1, 1)
                if kind < _SCALE:  # a stretch of time gets a new level, or is raised, lowered or scaled
                    first, count = _cut(times, values, count, start, limits[i] if timed else 0)
                    last, count = _cut(times, values, count, end, limits[i] if timed else 0)
                    for k in range(first, count if end >= span else max(last, first + 1)):
                        if choices[i]:
                            values[k] = choice
                        elif kind < _SET:
                            values[k] = amount if other < _SET_INSIDE else (side >= 0.5)
                        elif kind < _RAISE:
                            values[k] += step
                        else:
                            values[k] *= np.exp(2 * step)
                elif kind < _LEVEL:  # one level moves, alone or with all that are near it
                    chosen = int(where * count)
                    level, near = values[chosen], 0.0 if choices[i] else _NEAR_LEVEL
                    for k in range(count):
                        if k == chosen or (other < 0.5 and abs(values[k] - level) <= near):
                            values[k] = choice if choices[i] else level + step
                elif kind < _BORROW:  # the whole input comes from another member
                    donor = int(other * size)
                    count = counts[donor, i]
                    for k in range(count):
                        times[k], values[k] = ticks[donor, i, k], levels[donor, i, k]
                elif kind < _MOVE:  # one switch moves
                    times[int(where * count)] += int(_FARTHEST_MOVE * step * span)
                elif kind < _DROP:  # one switch goes
                    if count > 1:
                        count -= 1
                        for k in range(1 + int(where * count), count):
                            times[k], values[k] = times[k + 1], values[k + 1]
                else:  # all that follows an instant is shifted or stretched
                    for k in range(1, count):
                        if times[k] >= start:
                            reach = _FARTHEST_MOVE * span if kind < _SHIFT else 0.5 * (times[k] - start)
                            times[k] = max(start, times[k] + int(step * reach))
                counts[member, i] = count


@compiled
def _stretch_of_time(where: float, width: float, span: int) -> tuple[int, int]:
    """Log-uniform in length, and often touching an end."""
    length = span * _LONGEST_STRETCH * _FINEST**-width
    start = where * (span + length) - length
    return int(max(start, 0.0)), int(min(start + length, span)) + 1


@compiled
def _cut(times: np.ndarray, values: np.ndarray, count: int, tick: int, limit: int) -> tuple[int, int]:
    """The point that holds at `tick`, made to begin there if there is room; and the new count."""
    at = 0
    while at + 1 < count and times[at + 1] <= tick:
        at += 1
    if times[at] == tick or count >= limit:
        return at, count
    for k in range(count, at, -1):
        times[k], values[k] = times[k - 1], values[k - 1]
    times[at + 1] = tick
    return at + 1, count + 1
