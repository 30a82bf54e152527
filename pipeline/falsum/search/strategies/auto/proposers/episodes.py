"""Learns from every moment of every run what the inputs around a moment do to its margin."""

import numpy as np

from falsum.inputs.editing import rearranged
from falsum.inputs.population import Population
from falsum.inputs.variation import evolve, splice
from falsum.logic.formula import Always, Proposition
from falsum.logic.structure import horizon, is_bounded
from falsum.search.strategies.auto.archive import Archive, ArchivedRun, Target
from falsum.search.strategies.auto.objective import FAR, MOMENTS, UNMET, closest_moment
from falsum.search.strategies.auto.proposer import Offer, Proposer
from falsum.surrogates.gaussian import Process
from falsum.surrogates.sampling import log_uniform

_PRIOR, _MATURE = 0.7, 20  # the prior grows over so many runs: with few, bolder moves do more
_LAGS = (1, 0.6, 0.36, 0.22, 0.14, 0.09, 0.055, 0.03, 0.012, 0)  # in runs: the edges of an instant's past
_AHEAD = 3  # stretches of its future, as far as the formula looks
_LOWEST, _OTHERS, _FEWEST = 70, 30, 4  # moments to learn from
_TUNING = 6  # steps a proposal; their progress carries over to the next
_GENERATIONS, _CHILDREN = 4, 64
# This share of searches starts from the best of so many changes of timing, most of which lengthen a step.
_WARPED, _WARPS, _LONGER = 0.35, 8, 0.6
_UNCHANGED = 0.02  # an input whose means all lie this near the anchor's would repeat its episode
_KEEP_CONDITION = 0.6  # the share of searches that change nothing until a rare condition has been met
_LENGTH = 2.0  # the prior length scale: a margin is nearly linear in any one stretch of one input
_ROUNDING = 1e-6  # margins that differ by less are equal
_CELLS = 32  # of time, over which the size of a change is measured
_OPTIMISM = (0.2, 2)  # in deviations of the prediction
_CAUTION = (0.1, 3)  # in deviations of the margins, for a move across a whole input's range


class Episodes(Proposer):
    """The model is the same at every time, so it suits events, which come when they come."""

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        super().__init__(archive, rng)
        self._processes: dict[int, Process] = {}  # by part

    @property
    def prior(self) -> float:
        return _PRIOR * min(1, self.archive.count / _MATURE)

    def offer(self, target: Target) -> Offer | None:
        objective = self.archive.objective
        goal = objective.goals[target.goal or 0]
        if self.archive.blind or not (self.space.inputs and isinstance(goal, Proposition)):
            return None
        part = int(goal.name)
        if not isinstance(formula := objective.parts[part], Always):
            return None
        offsets = self._offsets(formula)
        if fitted := self._fit(part, offsets):
            return Offer(self._search(*fitted, part, offsets, target))
        return None

    def _fit(self, part: int, offsets: np.ndarray) -> tuple[Process, float] | None:
        """A process over the moments that came closest and some others; and the deviation of its values."""
        space, rng, runs = self.space, self.rng, self.archive.runs
        values = np.array([run.moments[part] for run in runs])
        order = np.argsort(values + 1e-9 * rng.random(values.shape), axis=None)
        met = (values < UNMET).sum() if self.archive.objective.conditional(part) else 0
        usable = order[: met if met >= _FEWEST else (values < FAR).sum()]
        rows = np.append(usable[:_LOWEST], rng.permutation(usable[_LOWEST:])[:_OTHERS])
        if len(rows) < _FEWEST or np.ptp(values.flat[rows]) < _ROUNDING:
            return None
        instants = np.array([run.instants[part] for run in runs]).flat[rows]
        members = Population.join([runs[k].member for k in rows // MOMENTS])
        features = self._features(members, self._cell(instants)[:, None] + offsets)
        # The inputs share a length scale for each stretch of time, and each parameter has its own.
        stretches = len(offsets) - 1
        groups = np.tile(np.arange(stretches), len(space.input_axes.sources))
        groups = np.append(groups, stretches + space.parameter_axes.sources)
        above = values.flat[rows] - values.min()
        margins = np.log(above + np.median(above) + _ROUNDING)  # differences among the best count most
        process = self._processes.setdefault(part, Process(groups.max() + 1, _LENGTH))
        process.tune(features, groups, margins, rng, _TUNING)
        process.fit(features, groups, margins)
        return process, margins.std()

    def _search(
        self, process: Process, unit: float, part: int, offsets: np.ndarray, target: Target
    ) -> Population:
        """Changes a good run so as to lower its closest moment."""
        archive, space, rng = self.archive, self.space, self.rng
        anchor = archive.parent(target, rng)
        moment = closest_moment(anchor.moments[part], target.period)
        start, cell = anchor.member, int(self._cell(anchor.instants[part, moment]))
        known = self._features(start, cell + offsets[None])
        optimism, caution = log_uniform(rng, *_OPTIMISM), log_uniform(rng, *_CAUTION) * unit

        def promise(population: Population, edges: np.ndarray) -> np.ndarray:
            mean, deviation = process.predict(features := self._features(population, edges))
            return mean - optimism * deviation + FAR * (np.abs(features - known).max(1) < _UNCHANGED)

        kept = self._met_since(anchor, part, moment) if rng.random() < _KEEP_CONDITION else 0
        if not kept and space.adaptive and rng.random() < _WARPED:
            warped, delays = self._warped(start, cell, cell + offsets[-1])
            best = int(promise(warped, cell + delays[:, None] + offsets).argmin())
            start, cell = warped.take([best]), cell + delays[best]

        def cost(population: Population) -> np.ndarray:
            if kept:
                splice(space, start, kept, population)
            costs = promise(population, cell + offsets[None])
            if archive.foresight.leaves:
                costs += FAR * archive.foresight.shortfall(population)
            return costs + caution * space.distances(population, start, _CELLS)[:, 0]

        return evolve(space, rng, start.take([0]), cost, space.capacity, _GENERATIONS, _CHILDREN)[0]

    def _met_since(self, run: ArchivedRun, part: int, moment: int) -> int:
        """The tick from which a condition on outputs has been met up to this moment; 0 if there is none."""
        objective, unmet = self.archive.objective, np.flatnonzero(run.moments[part, : moment + 1] >= UNMET)
        on_outputs = any(
            leaf.guard and k not in self.archive.foresight.leaves for k, leaf in enumerate(objective.leaves)
        )
        if not (objective.conditional(part) and on_outputs and len(unmet)) or unmet[-1] == moment:
            return 0
        return int(run.instants[part, unmet[-1] + 1]) + 1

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
