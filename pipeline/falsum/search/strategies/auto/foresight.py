"""What is known of a run before it is simulated: the predicates that read only inputs and parameters."""

import numpy as np

from falsum.inputs.population import Population
from falsum.inputs.space import Space
from falsum.inputs.variation import evolve
from falsum.logic.formula import signal_names
from falsum.search.strategies.auto.objective import FAR, Objective
from falsum.surrogates.trace_model import Layout

_GENERATIONS, _CHILDREN = 3, 96  # of a search for inputs that meet their conditions: a few milliseconds
_ROUNDS = 4  # such searches in a row, for a condition that takes several edits
_PATIENCE = 3  # after so many vain attempts in a row, the conditions are taken to be out of reach
_SLOPE = 0.1  # among inputs that miss their conditions, those that meet them for longer rank first


class Foresight:
    """An input that misses a condition on inputs alone cannot violate, whatever the system does."""

    def __init__(self, space: Space, objective: Objective, layout: Layout) -> None:
        self.space, self.objective = space, objective
        given = {*space.inputs, *space.parameters}
        read = [set(signal_names(leaf.predicate)) for leaf in objective.leaves]
        self.leaves = [k for k, names in enumerate(read) if names & given and names <= {*given, "time"}]
        self._read = {name for k in self.leaves for name in read[k]}
        self._stride, self._cells = layout.stride, layout.cells
        self._vain = 0

    def margins(self, columns: np.ndarray, parameters: np.ndarray, stride: int) -> dict[int, np.ndarray]:
        """By leaf and [member, step], for inputs by [member, column, step] with `stride` samples a step."""
        space, (members, _, steps) = self.space, columns.shape
        signals = {"time": np.arange(steps) * (stride * space.step)}
        for (name, rules), levels in zip(
            space.inputs.items(), space.input_axes.levels(columns).swapaxes(0, 1), strict=True
        ):
            if name in self._read:
                signals[name] = rules.value(rules.at(levels.clip(0, 1)))
        for (name, parameter), levels in zip(space.parameters.items(), parameters.T, strict=True):
            if name in self._read:
                signals[name] = parameter.value(parameter.at(levels[:, None]))
        signals = {name: np.broadcast_to(values, (members, steps)) for name, values in signals.items()}
        return {k: np.nan_to_num(self.objective.leaves[k].margin(signals), nan=FAR) for k in self.leaves}

    def shortfall(self, population: Population) -> np.ndarray:
        """Zero for a member that may violate; for the others, more the farther they are from that."""
        edges = np.arange(self._cells + 2) * self._stride
        known = self.margins(self.space.rasterize(population, edges), population.parameters, self._stride)
        worst = np.full((population.size, self._cells + 1), -FAR)
        signals = self.objective.signals([known.get(k, worst) for k in range(len(self.objective.leaves))])
        monitor = self.objective.monitor(self._stride * self.space.step, self._cells + 1, periods=1)
        bound = self.objective.scores(monitor.robustness(signals, clip=False).clip(-FAR, FAR)[:, None])[
            :, 1
        ].min(0)
        safe_time = np.mean([margin > 0 for margin in known.values()], axis=(0, 2))
        return np.where(bound > 0, np.minimum(bound, FAR) + _SLOPE * safe_time, 0)

    def screened(self, candidates: Population, rng: np.random.Generator) -> Population:
        """Those that may violate or, if none may, the least change of the first that does."""
        if not (self.leaves and candidates.size):
            return candidates
        if len(able := np.flatnonzero(self.shortfall(candidates) == 0)):
            self._vain = 0
            return candidates.take(able) if len(able) < candidates.size else candidates
        space, first = self.space, candidates.take([0])

        def cost(population: Population) -> np.ndarray:
            shortfall = self.shortfall(population)
            return np.where(shortfall, shortfall, -1 / (1 + space.distances(population, first, 32)[:, 0]))

        found = first
        for _ in range(_ROUNDS if self._vain < _PATIENCE else 0):
            found, costs = evolve(space, rng, found, cost, space.capacity, _GENERATIONS, _CHILDREN)
            if costs[0] < 0:
                self._vain = 0
                return found.take(np.flatnonzero(costs < 0))
        self._vain += 1
        return candidates
