"""Per-part processes over stimuli of any shape: which runs they keep, what they see, and on what scale."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from falsum.inputs.population import Population
from falsum.inputs.space import Space
from falsum.logic.formula import Formula
from falsum.logic.structure import horizon, is_bounded
from falsum.surrogates.part_processes import Chances, PartProcesses

BEST, RECENT = 40, 24  # the runs that are kept for training


class StimulusProcesses:
    """Predicts the robustness of each of `parts` from a stimulus.

    A process sees signals as means over cells of time, not as control points, so what it has learned
    stays valid when points are added or moved; and only up to its part's horizon.
    """

    def __init__(self, space: Space, parts: Sequence[Formula], rng: np.random.Generator) -> None:
        self.space, self.parts, self.rng = space, parts, rng
        self._spans = [
            min(space.span, 1 + int(horizon(part, space.step) / space.step))
            if is_bounded(part)
            else space.span
            for part in parts
        ]
        self._runs: list[tuple[float, Population, Sequence[float]]] = []
        self._fitted = False

    @cached_property
    def _processes(self) -> PartProcesses:
        return PartProcesses(self.parts, 2 * len(self.space.inputs) + len(self.space.parameters))

    def __len__(self) -> int:
        return len(self._runs)

    def add(self, member: Population, values: Sequence[float], rank: float) -> None:
        """`values` is empty for a failed simulation. Runs of low `rank` are kept longest."""
        self._runs.append((rank if len(values) else np.inf, member, values or [np.nan] * len(self.parts)))
        if len(self._runs) > BEST + RECENT:
            del self._runs[max(range(BEST + 1), key=lambda k: self._runs[k][0])]
        self._fitted = False

    def best(self, count: int) -> Population:
        return Population.join([run[1] for run in sorted(self._runs, key=lambda run: run[0])[:count]])

    def fit(self, tuning: int = 12) -> None:
        if self._fitted:
            return
        population = Population.join([run[1] for run in self._runs])
        self._cells = int(np.clip(np.median(population.counts.max(1, initial=0)), 12, 24))
        inputs, sources = len(self.space.inputs), self.space.input_axes.sources
        of_parameters = 2 * inputs + self.space.parameter_axes.sources
        groups = np.r_[sources.repeat(self._cells), inputs + sources.repeat(3), of_parameters]
        columns = np.array([run[2] for run in self._runs]).T
        self._scales = [_Scale(values) for values in columns]
        features, values = self._each_features(population), [scale.values for scale in self._scales]
        self._processes.tune(features, groups, values, tuning, self.rng)
        self._processes.fit(features, groups, values)
        self._fitted = True

    def _features(self, population: Population, span: int) -> np.ndarray:
        cells = self._cells
        edges = np.rint(np.linspace(0, max(span, cells), cells + 1)).astype(np.int64)
        means = self.space.rasterize(population, edges)
        signals = (means - 0.5) @ _blur(cells) + 0.5
        # Whenever things happen: where outputs are chaotic, only such summaries predict anything.
        summaries = np.stack([means.mean(2), means.std(2), np.abs(np.diff(means)).mean(2)], axis=2)
        size = (population.size, -1)
        parameters = self.space.parameter_axes.features(population.parameters)
        return np.hstack([signals.reshape(size), summaries.reshape(size), parameters])

    def predict(self, population: Population) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each part's mean and deviation, on a compressed scale that keeps zero and the order."""
        return self._processes.predict(self._each_features(population))

    def chances(self, population: Population, levels: np.ndarray | float = 0.0) -> dict[Formula, Chances]:
        """For each part, that its robustness lies above its level, and below."""
        levels = np.broadcast_to(levels, len(self.parts))
        bars = [scale(level) for scale, level in zip(self._scales, levels, strict=True)]
        margins = zip(self.predict(population), bars, strict=True)
        return self._processes.chances([(mean - bar) / deviation for (mean, deviation), bar in margins])

    def _each_features(self, population: Population) -> list[np.ndarray]:
        features = {span: self._features(population, span) for span in set(self._spans)}
        return [features[span] for span in self._spans]


class _Scale:
    """Keeps zero and the order, and gives `values` no heavy tails, no infinities and no crowd at the top."""

    def __init__(self, values: np.ndarray) -> None:
        sizes = np.abs(values[np.isfinite(values) & (values != 0)])
        self._unit = 2 * float(np.median(sizes)) if len(sizes) else 1.0
        reach = sizes.max(initial=self._unit)
        values = np.arcsinh(np.clip(values, -reach, reach) / self._unit)
        known = ~np.isnan(values)  # a failed simulation counts as a typical one
        values = np.where(known, values, np.median(values[known]) if known.any() else 1.0)
        # Where most runs barely stir the system, their small differences are the only slope. The logarithm
        # of the distance from this pole puts the median midway between the extremes.
        top = max(values.max(), 0)
        widest, middle = top - values.min(), top - np.median(values)
        crowded = middle < 0.45 * widest
        self._pole = top + max(middle**2 / (widest - 2 * middle), 1e-3 * widest) if crowded else 0
        self.values = self._spread_out(values)

    def __call__(self, level: np.ndarray) -> np.ndarray:
        return self._spread_out(np.arcsinh(level / self._unit))

    def _spread_out(self, values: np.ndarray) -> np.ndarray:
        return -np.log1p(-np.minimum(values / self._pole, 1 - 1e-9)) if self._pole else values


@cache
def _blur(cells: int) -> np.ndarray:
    """Mixes neighbouring cells, so that a lasting difference between signals outweighs a brief one."""
    index = np.arange(cells)
    spectrum, basis = np.linalg.eigh(np.exp(-np.abs(index[:, None] - index) * 6 / cells))
    return (basis * np.sqrt(spectrum / spectrum.max() / cells * 4)) @ basis.T
