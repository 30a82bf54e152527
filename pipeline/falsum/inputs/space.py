"""The set of stimuli that a search may propose: a model's ranges and rules under a parameterization."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from falsum.errors import FalsumError, unknown_name
from falsum.inputs.axes import Axes, evenly
from falsum.inputs.parameterization import Parameterization
from falsum.inputs.population import Population, Rules, conform, rasterize
from falsum.inputs.stimulus import Interface, Stimulus, Waveform
from falsum.systems.variables import Input

FIXED_POINTS = 6
FIRST_POINTS = 2


class Space:
    """Whatever comes out of `decode`, `admit` or `stimulus` obeys the ranges and input rules.

    Control points lie within `span`, the time beyond which inputs cannot matter. An optimiser that wants
    a box searches [0, 1] ** dimension(extra) and raises `extra`, the control points added to each
    adaptive input, up to `most_extra` when it stalls.
    """

    def __init__(self, model: Interface, parameterization: Parameterization, span: float = math.inf) -> None:
        self.time, self.inputs, self.parameters = model.time, model.inputs, model.parameters
        self.parameterization, self.adaptive = parameterization, parameterization.name == "adaptive"
        self.step = float(self.time[1] - self.time[0]) if len(self.time) > 1 else 1.0
        self.span = max(1, self._tick(min(span, self.time[-1])))
        named = parameterization.points if isinstance(parameterization.points, Mapping) else {}
        for name in {*named, *parameterization.times} - self.inputs.keys():
            raise unknown_name("input", name, self.inputs)
        inputs = self.inputs.values()
        self.input_axes, self.parameter_axes = Axes(inputs), Axes(self.parameters.values())
        self.interpolations = [
            "constant" if rules.discrete or rules.grid is not None else parameterization.interpolation
            for rules in inputs
        ]
        hold = np.array([max(1, self._tick(rules.hold)) for rules in inputs], np.int64)
        self.permitted = [
            self._permitted_ticks(i, name, parameterization, hold[i]) for i, name in enumerate(self.inputs)
        ]
        self.capacity = np.array([len(ticks) for ticks in self.permitted], np.int64)
        self._first = self.capacity
        if self.adaptive:
            first = np.array(
                [parameterization.points_of(name) or FIRST_POINTS for name in self.inputs], np.int64
            )
            most = np.maximum(first, parameterization.max_points)
            self.capacity = np.minimum(np.minimum(self.capacity, self.span // hold + 1), most)
            self._first = np.minimum(first, self.capacity)
        self.most_extra = int((self.capacity - self._first).max(initial=0))
        table = (len(inputs), self.span + 1)
        self.rules = Rules(
            self.span,
            np.array([_nearest(ticks, self.span) for ticks in self.permitted], np.int64).reshape(table),
            np.array([_following(ticks, self.span) for ticks in self.permitted], np.int64).reshape(table),
            np.full(len(inputs), not self.adaptive),
            hold,
            self.input_axes.steps,
            np.array([shape != "constant" for shape in self.interpolations], bool),
            np.array([_slew(rules, self.step) for rules in inputs], float),
        )

    def _tick(self, time: float) -> int:
        """The first sample that is not before `time`."""
        return math.ceil(time / self.step - 1e-7)

    def _permitted_ticks(
        self, i: int, name: str, parameterization: Parameterization, hold: int
    ) -> np.ndarray:
        """The ticks at which an input may have a control point."""
        grid = self.inputs[name].grid
        ticks = np.arange(self.span + 1)
        if grid is not None:
            times = np.arange(0, self.time[-1], grid) if isinstance(grid, int | float) else grid
            ticks = np.unique([0, *(tick for time in times if (tick := self._tick(time)) < self.span)])
        if self.adaptive:
            return ticks
        points = parameterization.points_of(name)
        if name in parameterization.times:
            times = parameterization.times[name]
            wanted = np.array([self._tick(time) for time in times])
            if not len(wanted) or wanted[0] != 0 or (np.diff(wanted) < hold).any():
                gap = hold * self.step
                raise FalsumError(
                    f"The times of '{name}' must start at 0 and rise by {gap:g} or more: {times}."
                )
            wanted = wanted[wanted <= self.span]
            if not np.isin(wanted, ticks).all():
                raise FalsumError(f"The times of '{name}', {times}, are not all on its grid.")
            return wanted
        if points or grid is None:
            smooth = self.interpolations[i] != "constant"
            points = min(points or FIXED_POINTS, max(1, self.span // hold + smooth))
            wanted = np.linspace(0, self.span, points, endpoint=smooth).round().astype(int)
            ticks = np.unique(_nearest(ticks, self.span)[wanted])
        kept = [0]
        for tick in ticks.tolist():
            if tick >= kept[-1] + hold:
                kept.append(tick)
        return np.array(kept)

    def shortest_step(self, i: int) -> int:
        """The fewest samples between two switches of an input, by its hold and its permitted times."""
        return int(max(self.rules.hold[i], np.diff(self.permitted[i]).min(initial=self.span)))

    def points(self, extra: int = 0) -> np.ndarray:
        """The number of control points of each input."""
        return np.minimum(self._first + extra, self.capacity)

    def dimension(self, extra: int = 0) -> int:
        points = self.points(extra)
        return int((2 * points - 1 if self.adaptive else points).sum()) + len(self.parameters)

    def decode(self, point: np.ndarray, extra: int = 0) -> Stimulus:
        """Each input's values, then its switch times if they are searched; the parameters come last."""
        point, size = np.asarray(point), self.dimension(extra)
        if point.shape != (size,):
            raise FalsumError(f"A point needs space.dimension() = {size} numbers, not shape {point.shape}.")
        return self.stimulus(self.decode_all(point[None], extra))

    def decode_all(self, points: np.ndarray, extra: int = 0) -> Population:
        population = self.blank(len(points))
        population.counts[:] = self.points(extra)
        at = 0
        for i, count in enumerate(self.points(extra)):
            population.levels[:, i, :count] = evenly(points[:, at : at + count], self.rules.steps[i])
            at += count
            if self.adaptive:
                population.ticks[:, i, 1:count] = np.rint(points[:, at : at + count - 1] * self.span)
                at += count - 1
            else:
                population.ticks[:, i, :count] = self.permitted[i]
        population.parameters[:] = evenly(points[:, at:], self.parameter_axes.steps)
        return self.conform(population)

    def blank(self, size: int) -> Population:
        return Population.blank(
            size, len(self.inputs), int(self.capacity.max(initial=1)), len(self.parameters)
        )

    def conform(self, population: Population) -> Population:
        """Make a population legal, in place."""
        conform(population, self.rules)
        population.parameters[:] = self.parameter_axes.snapped(population.parameters)
        return population

    def relabel(self, population: Population, rng: np.random.Generator) -> Population:
        """Permute each member's choices at random, in place: a bound then stands for any one of them."""
        self.input_axes.relabel(population.levels, rng)
        self.parameter_axes.relabel(population.parameters, rng)
        return self.conform(population)

    def rasterize(self, population: Population, edges: np.ndarray) -> np.ndarray:
        """The mean by [member, column of `input_axes`, cell], for cells between the ticks `edges`."""
        axes, smooth, slew = self.input_axes, self.rules.smooth, self.rules.slew
        if axes.indicators.any():
            ticks, levels, counts, parameters = population
            columns = ticks[:, axes.sources], axes.columns(levels), counts[:, axes.sources]
            ticks, levels, counts = map(np.ascontiguousarray, columns)
            population = Population(ticks, levels, counts, parameters)
        return rasterize(population, smooth[axes.sources], slew[axes.sources], edges)

    def distances(self, these: Population, those: Population, cells: int) -> np.ndarray:
        """By [member, member]: the mean difference of each input, summed with that of each parameter.

        Any two choices differ by 1. A parameter that may be on either scale counts half on each.
        """
        from scipy.spatial.distance import cdist

        edges = np.rint(np.linspace(0, max(self.span, cells), cells + 1)).astype(np.int64)
        inputs, axes = self.input_axes, self.parameter_axes

        def coordinates(population: Population) -> np.ndarray:
            signals = self.rasterize(population, edges) * (inputs.weights[:, None] / cells)
            return np.hstack(
                [*signals.transpose(1, 0, 2), axes.features(population.parameters) * axes.weights]
            )

        return cdist(coordinates(these), coordinates(those), "cityblock")

    def stimulus(self, population: Population, member: int = 0) -> Stimulus:
        """One member of a legal population."""
        waveforms = {}
        for i, (name, rules) in enumerate(self.inputs.items()):
            count = population.counts[member, i]
            times = tuple(float(f"{time:.13g}") for time in self.time[population.ticks[member, i, :count]])
            values = rules.at(population.levels[member, i, :count]).tolist()
            waveforms[name] = Waveform(times, tuple(values), self.interpolations[i])
        levels = zip(self.parameters.items(), population.parameters[member], strict=True)
        return Stimulus(waveforms, {name: float(rules.at(level)) for (name, rules), level in levels})

    def population(self, stimuli: Sequence[Stimulus]) -> Population:
        """The legal stimuli nearest to those given."""
        population = self.blank(len(stimuli))
        for member, stimulus in enumerate(stimuli):
            for i, (name, rules) in enumerate(self.inputs.items()):
                waveform = stimulus.inputs[name]
                ticks, values = np.rint(np.array(waveform.times) / self.step), np.array(waveform.values)
                if not self.adaptive or (ticks <= self.span).sum() > self.capacity[i]:
                    evenly = np.linspace(0, self.span, self.capacity[i], endpoint=False).astype(int)
                    ticks = evenly if self.adaptive else self.permitted[i]
                    values = waveform.sample(self.time[ticks])
                count = population.counts[member, i] = max(1, (ticks <= self.span).sum())
                population.ticks[member, i, :count] = ticks[:count]
                population.levels[member, i, :count] = rules.level(values[:count])
            for j, (name, parameter) in enumerate(self.parameters.items()):
                population.parameters[member, j] = parameter.level(stimulus.parameters[name])
        return self.conform(population)

    def admit(self, stimulus: Stimulus) -> Stimulus:
        """The legal stimulus nearest to the one given."""
        return self.stimulus(self.population([stimulus]))


def _nearest(ticks: np.ndarray, span: int) -> np.ndarray:
    return ticks[np.searchsorted((ticks[:-1] + ticks[1:]) / 2, np.arange(span + 1))]


def _following(ticks: np.ndarray, span: int) -> np.ndarray:
    return np.append(ticks, span + 1)[np.searchsorted(ticks, np.arange(span + 1))]


def _slew(rules: Input, step: float) -> float:
    """On a log scale a rate is no fixed change of level, and the surrogates do without it."""
    limited = rules.high > rules.low and not rules.logarithmic
    return rules.rate * step / (rules.high - rules.low) if rules.rate and limited else math.inf
