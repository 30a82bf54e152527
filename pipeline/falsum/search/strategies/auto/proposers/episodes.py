"""Learns from every moment of every run what the inputs around a moment do to its margin."""

import numpy as np

from falsum.inputs.editing import rearranged
from falsum.inputs.population import Population
from falsum.inputs.variation import evolve
from falsum.logic.formula import Always, Proposition
from falsum.logic.structure import horizon, is_bounded
from falsum.search.strategies.auto.archive import Archive, Target
from falsum.search.strategies.auto.objective import FAR, MOMENTS, PERIODS, UNMET
from falsum.search.strategies.auto.proposer import Offer, Proposer
from falsum.surrogates.gaussian import Process
from falsum.surrogates.sampling import log_uniform

_LAGS = (1, 0.6, 0.36, 0.22, 0.14, 0.09, 0.055, 0.03, 0.012, 0)  # in runs: the edges of an instant's past
_AHEAD = 3  # stretches of its future, as far as the formula looks
_LOWEST, _OTHERS, _FEWEST = 70, 30, 4  # moments to learn from
_TUNING = 6  # steps a proposal; their progress carries over to the next
_GENERATIONS, _CHILDREN = 4, 64
# This share of searches starts from the best of so many changes of timing, most of which lengthen a step.
_WARPED, _WARPS, _LONGER = 0.35, 8, 0.6
_UNCHANGED = 0.02  # an input whose means all lie this near the anchor's would repeat its episode
_OPTIMISM = (0.2, 2)  # in deviations of the prediction
_CAUTION = (0.1, 3)  # in deviations of the margins, for a move across a whole input's range


class Episodes(Proposer):
    """The model is the same at every time, so it suits events, which come when they come."""

    prior = 0.6

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        super().__init__(archive, rng)
        self._processes: dict[int, Process] = {}  # by part

    def offer(self, target: Target) -> Offer | None:
        archive, space, rng, objective = self.archive, self.space, self.rng, self.archive.objective
        goal = objective.goals[target.goal]
        if archive.blind or not (space.inputs and isinstance(goal, Proposition)):
            return None
        part = int(goal.name)
        if not isinstance(objective.parts[part], Always):
            return None
        offsets = self._offsets(objective.parts[part])
        values = np.array([run.moments[part] for run in archive.runs])
        order = np.argsort(values + 1e-9 * rng.random(values.shape), axis=None)
        met = values < UNMET
        usable = order[: met.sum() if objective.conditional(part) and met.any() else (values < FAR).sum()]
        rows = np.append(usable[:_LOWEST], rng.permutation(usable[_LOWEST:])[:_OTHERS])
        if len(rows) < _FEWEST or np.ptp(values.flat[rows]) < 1e-6:
            return None
        runs, moments = np.unravel_index(rows, values.shape)
        instants = np.array([run.instants[part] for run in archive.runs])[runs, moments]
        edges = self._cell(instants)[:, None] + offsets
        features = self._features(Population.join([archive.runs[k].member for k in runs]), edges)
        stretches, parameters = edges.shape[1] - 1, space.parameter_axes.sources
        groups = np.r_[np.tile(np.arange(stretches), len(space.input_axes.sources)), stretches + parameters]
        margins = values.flat[rows]
        margins = np.log(margins - margins.min() + np.median(margins - margins.min()) + 1e-6)
        process = self._processes.setdefault(part, Process(groups.max() + 1, 2.0))
        process.tune(features, groups, margins, rng, _TUNING)
        process.fit(features, groups, margins)

        anchor = archive.parent(target, rng)
        among = (
            np.arange(MOMENTS).reshape(PERIODS, -1)[target.period - 1]
            if target.period
            else np.arange(MOMENTS)
        )
        around = self._cell(anchor.instants[part, among[anchor.moments[part, among].argmin()]]) + offsets
        optimism, caution = log_uniform(rng, *_OPTIMISM), log_uniform(rng, *_CAUTION) * margins.std()

        start, known = anchor.member, self._features(anchor.member, around[None])

        def promise(features: np.ndarray) -> np.ndarray:
            mean, deviation = process.predict(features)
            return mean - optimism * deviation + FAR * (np.abs(features - known).max(1) < _UNCHANGED)

        if space.adaptive and rng.random() < _WARPED:
            warped, delays = self._warped(start, around[offsets == 0][0], around[-1])
            best = promise(self._features(warped, around + delays[:, None])).argmin()
            start, around = warped.take([best]), around + delays[best]

        def cost(population: Population) -> np.ndarray:
            return (
                promise(self._features(population, around[None]))
                + caution * space.distances(population, start, 32)[:, 0]
            )

        return Offer(evolve(space, rng, start, cost, space.capacity, _GENERATIONS, _CHILDREN)[0])

    def _warped(self, member: Population, moment: int, last: int) -> tuple[Population, np.ndarray]:
        """Copies with a stretch before the cell `moment` drawn out or cut; and their delays, in cells."""
        rng, layout, span = self.rng, self.archive.layout, self.space.span
        copies, delays = [], []
        for _ in range(_WARPS):
            at = max(0, moment - int(log_uniform(rng, 1, max(moment, 1) + 1)))
            length = int(log_uniform(rng, 1, layout.cells / 3 + 1))
            tick, ticks = at * layout.stride, length * layout.stride
            if rng.random() < _LONGER:  # if the episode would no longer fit, it starts earlier instead
                skipped = int(np.clip(last + length - layout.cells, 0, at))
                stretches = [(skipped * layout.stride, tick), *[(tick, tick + 1)] * ticks, (tick, span + 1)]
                delays.append(length - skipped)
            else:
                stretches = [(0, max(tick - ticks, 0)), (tick, span + 1)]
                delays.append(-min(length, at))
            copies.append(rearranged(self.space, member, stretches))
        return Population.join(copies), np.array(delays)

    def _cell(self, tick: np.ndarray) -> np.ndarray:
        """The edge of cells that follows a tick."""
        return (np.rint(tick) // self.archive.layout.stride).astype(int) + 1

    def _offsets(self, part: Always) -> np.ndarray:
        """In cells from an instant: the edges of the stretches of time over which it sees the inputs."""
        cells, cell = self.archive.layout.cells, self.archive.layout.stride * self.space.step
        ahead = horizon(part.operand) / cell if is_bounded(part.operand) else cells
        future = np.arange(1, _AHEAD + 1) * ahead / _AHEAD
        return np.unique(np.rint(np.append(-cells * np.array(_LAGS), future)).astype(int))

    def _features(self, population: Population, edges: np.ndarray) -> np.ndarray:
        """The inputs' means between each member's edges, neutral outside the run; and the parameters."""
        layout = self.archive.layout
        inputs = self.space.rasterize(population, layout.edges[: layout.cells + 1]) - 0.5
        sums = np.concatenate([0 * inputs[..., :1], inputs.cumsum(2)], axis=2)
        at_edges = np.take_along_axis(sums, edges.clip(0, layout.cells)[:, None], axis=2)
        means = 0.5 + np.diff(at_edges) / np.maximum(np.diff(edges), 1)[:, None]
        return np.hstack(
            [means.reshape(population.size, -1), self.space.parameter_axes.features(population.parameters)]
        )


PROPOSER = Episodes
