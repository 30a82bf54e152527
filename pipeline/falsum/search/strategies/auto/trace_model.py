"""What the models that predict whole traces have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from falsum.inputs.population import Population
from falsum.search.strategies.auto.archive import Archive, Run


class TraceModel(ABC):
    """Predicts the first channels of a sketch, and the `others` named, every `stride` cells.

    Channels come as arrays [channel, run or member, step]. `runs` are what it learns from, the first of
    them being the one that matters most.
    """

    local: bool  # it models smooth departures from the first run, so it is best read through the signals
    fitted: np.ndarray  # its predictions for `runs`
    validated: np.ndarray  # the same, made as far as it can without having seen the run

    def __init__(
        self, archive: Archive, runs: Sequence[Run], stride: int, others: Sequence[int] = ()
    ) -> None:
        sketcher = archive.sketcher
        self.archive, self.runs, self.stride = archive, runs, stride
        self.members = Population.join([run.member for run in runs])
        self.margins = len(archive.guide.leaves)
        self.steps = -(-sketcher.cells // stride)
        self.edges = np.arange(self.steps + 1) * stride * sketcher.stride

        known = len(sketcher.edges) - 1
        chosen = [*range(sketcher.essential), *others]
        sketches = np.array([run.sketch.channels[chosen] for run in runs], float)
        sketches = sketches[..., np.minimum(np.arange(max(self.steps * stride, known) + 1), known)]
        # At every cell edge, with each margin replaced by its least over the step that ends there.
        self.states = sketches.copy()
        margins = self.states[:, : self.margins]
        for shift in range(1, stride):
            np.minimum(margins[..., shift:], sketches[:, : self.margins, :-shift], out=margins[..., shift:])
        self.observed = self.at_steps(self.states).transpose(1, 0, 2)

    def at_steps(self, states: np.ndarray) -> np.ndarray:
        return states[..., : self.steps * self.stride + 1 : self.stride]

    def inputs_of(self, population: Population) -> np.ndarray:
        return self.archive.space.rasterize(population, self.edges)

    @abstractmethod
    def respond(self, inputs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        """The channels for input levels by [member, input, step]."""


def squared_distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    return (these**2).sum(1)[:, None] + (those**2).sum(1) - 2 * these @ those.T
