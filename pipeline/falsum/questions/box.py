"""A fixed parameterization as a box of independent random numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from falsum.errors import FalsumError, unknown_name
from falsum.inputs.feasibility import Feasibility, throughout
from falsum.inputs.space import Space
from falsum.inputs.stimulus import Stimulus
from falsum.logic.formula import signal_names
from falsum.logic.monitor import Monitor
from falsum.questions.distribution import Distribution, log_uniform
from falsum.systems.model import Model
from falsum.systems.variables import Parameter

REACH = 8.0  # the deviations of a stated distribution that make one unit of position
LEAST_FEASIBLE = 1e-3  # below this share, drawing until the constraints are met takes too long


@dataclass(frozen=True)
class Axis:
    """A parameter, or the control point of an input that rules during `span`."""

    name: str
    variable: Parameter
    span: tuple[float, float] | None = None

    @property
    def label(self) -> str:
        return (
            self.name if self.span is None else f"{self.name}, t = {self.span[0]:.3g} to {self.span[1]:.3g}"
        )

    @property
    def varies(self) -> bool:
        return self.variable.low < self.variable.high

    def between(self, low: float, high: float) -> str:
        """A range of its values, in words."""
        if self.variable.choices:
            return f"{self.label}: {', '.join(map(str, self.variable.choices[int(low) : int(high) + 1]))}"
        ends = dict.fromkeys(f"{end:.4g}" for end in (low, high))
        return f"{self.label}: {' to '.join(ends)} {self.variable.unit}".rstrip()


class Box:
    """A `point` has a standard normal number for each axis, whatever the axis's own distribution.

    Its `position` is the scale on which outputs are likely to be smooth: the share of a range on its scale,
    and the normal number itself for a stated distribution, whose tails a share would squeeze.
    """

    def __init__(self, model: Model, space: Space, distributions: Mapping[str, Any] | None = None) -> None:
        if space.adaptive and space.inputs:
            raise FalsumError(
                "Regions and probabilities need parameterization 'fixed', so that every run has the same "
                "control points. Its option 'points' sets their number."
            )
        if not isinstance(distributions := distributions or {}, Mapping):
            raise FalsumError(f"'distributions' must map names to distributions, not be {distributions!r}.")
        for name in distributions.keys() - model.variables.keys():
            raise unknown_name("input or parameter", name, model.variables)
        self.space, self.feasibility = space, Feasibility(model)
        self.axes = _axes(space)
        self.dimension = len(self.axes)
        self.distributions = {k: Distribution(k, model.variables[k], v) for k, v in distributions.items()}
        self._stated = np.array([axis.name in self.distributions for axis in self.axes])
        logarithmic = {
            k: rules for k, rules in model.variables.items() if rules.logarithmic and rules.low < rules.high
        }
        self._laws = {k: log_uniform(k, rules) for k, rules in logarithmic.items()} | self.distributions
        self._uneven = np.array([axis.name in self._laws for axis in self.axes])
        self._logarithmic = np.array([axis.name in logarithmic for axis in self.axes])
        self._low, self._high = np.array([(a.variable.low, a.variable.high) for a in self.axes], float).T
        self._discrete = np.array([axis.variable.discrete for axis in self.axes]) | (self._low == self._high)
        self._widths = self._high - self._low + self._discrete

    def positions(self, points: np.ndarray) -> np.ndarray:
        return np.where(self._stated, 0.5 + points / REACH, ndtr(points))

    def points_at(self, positions: np.ndarray) -> np.ndarray:
        return np.where(self._stated, (positions - 0.5) * REACH, ndtri(np.clip(positions, 1e-4, 1 - 1e-4)))

    def stretch(self, point: np.ndarray) -> np.ndarray:
        """The derivative of `positions`."""
        return np.where(self._stated, 1 / REACH, np.exp(-(point**2) / 2) / math.sqrt(2 * math.pi) + 1e-12)

    def features(self, points: np.ndarray) -> np.ndarray:
        """What a surrogate sees: positions, made equal wherever a discrete value is."""
        features = self.positions(points)
        if self._discrete.any():
            features[:, self._discrete] = self._units(points, self._discrete)[:, self._discrete]
        return features

    def values(self, points: np.ndarray, wanted: Any = True) -> np.ndarray:
        """In the model's units. Only the `wanted` axes are right, since some quantiles are slow."""
        values = self._low + ndtr(points) * self._widths
        values = np.minimum(
            np.where(self._discrete, self._low + np.floor(values - self._low), values), self._high
        )
        for k in np.flatnonzero(self._uneven & wanted):
            values[:, k] = self._laws[self.axes[k].name].values(ndtr(points[:, k]))
        return values

    def _units(self, points: np.ndarray, wanted: Any = True) -> np.ndarray:
        """As `Space.decode` reads them."""
        values = self.values(points, wanted)
        units = (values - self._low + self._discrete / 2) / self._widths
        for k in np.flatnonzero(self._logarithmic):
            units[:, k] = self.axes[k].variable.level(values[:, k])
        return units

    def stimuli(self, points: np.ndarray) -> list[Stimulus]:
        population = self.space.decode_all(self._units(points))
        return [self.space.stimulus(population, k) for k in range(len(points))]

    def points_with(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `values`."""
        shares = (values - self._low + self._discrete / 2) / self._widths
        for k in np.flatnonzero(self._uneven):
            shares[:, k] = self._laws[self.axes[k].name].shares(values[:, k])
        return ndtri(np.clip(shares, 1e-12, 1 - 1e-12))

    def point_of(self, stimulus: Stimulus) -> np.ndarray:
        """The point whose stimulus is nearest."""
        nearest = self.space.admit(stimulus)
        levels = [value for waveform in nearest.inputs.values() for value in waveform.values]
        return self.points_with(np.array([[*levels, *nearest.parameters.values()]]))[0]

    def feasible(self, points: np.ndarray) -> np.ndarray:
        """Whether each obeys the model's constraints on its inputs and parameters."""
        if not self.feasibility.constraints:
            return np.ones(len(points), bool)
        margins = self._margins(points)
        feasible, undecided = margins > 1e-9, np.abs(margins) <= 1e-9
        if undecided.any():
            feasible[undecided] = [self.feasibility.allows(s) for s in self.stimuli(points[undecided])]
        return feasible

    def _margins(self, points: np.ndarray) -> np.ndarray:
        """Of the constraints, for all points at once; or 0, which leaves each point to be checked by itself.

        A constraint on single instants, over stepwise signals, needs a look only where one switches.
        """
        constraints, space = self.feasibility.constraints, self.space
        names = {name for constraint in constraints for name in signal_names(constraint)}
        shapes = zip(space.inputs.items(), space.interpolations, strict=True)
        smooth = {name for (name, rules), shape in shapes if rules.rate or shape != "constant"}
        timeless = self.feasibility.instantaneous and all(map(throughout, constraints))
        if not names or not timeless or names & {*smooth, "time"}:
            return np.zeros(len(points))
        starts = np.array([axis.span[0] if axis.span else 0.0 for axis in self.axes])
        instants, values, signals = np.r_[0, np.unique(starts)], self.values(points), {}
        for name in names:
            own = np.flatnonzero([axis.name == name for axis in self.axes])
            ruling = own[np.searchsorted(starts[own], instants, "right") - 1]
            signals[name] = self.axes[own[0]].variable.value(values[:, ruling])
        return Monitor(constraints, np.arange(len(instants))).robustness(signals, clip=False).min(axis=0)

    def draw(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, float]:
        """Plain samples that obey the constraints, and the draws needed for each.

        The latter is an unbiased estimate of 1 / P(feasible).
        """
        kept, found, draws = [np.empty((0, self.dimension))], 0, 0
        while found < count:
            points = rng.standard_normal((max(count, 256), self.dimension))
            hits = np.flatnonzero(self.feasible(points))[: count - found]
            kept.append(points[hits])
            found += len(hits)
            draws += len(points) if found < count else hits[-1] + 1
            if draws * LEAST_FEASIBLE > found + 10:
                raise FalsumError(
                    f"Only {found} of {draws} random inputs obey the constraints; sampling needs one in "
                    f"{1 / LEAST_FEASIBLE:g}. Narrow the ranges, or use fewer control points."
                )
        return np.concatenate(kept), draws / count if count else math.nan


def _axes(space: Space) -> list[Axis]:
    """In the order in which `Space.decode` reads them."""
    axes = []
    for name, waveform in space.decode(np.zeros(space.dimension())).inputs.items():
        starts, end = np.array(waveform.times), float(space.time[space.span])
        if waveform.interpolation != "constant":
            starts[1:] = (starts[:-1] + starts[1:]) / 2
        spans = zip(starts.tolist(), [*starts[1:].tolist(), end], strict=True)
        axes += [Axis(name, space.inputs[name], span) for span in spans]
    return axes + [Axis(name, variable) for name, variable in space.parameters.items()]
