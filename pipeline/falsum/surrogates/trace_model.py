"""What the models that predict whole traces have in common.

They see a trace as channels over equal cells of time. The first channels are margins, each the least over
a cell. The others are signals, sampled at the cells' edges.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from falsum.inputs.population import Population
from falsum.inputs.space import Space


@dataclass(frozen=True, eq=False)
class Layout:
    """The cells and channels that all the runs of one search share."""

    space: Space
    stride: int  # samples a cell
    cells: int  # those to predict; `edges` may go on beyond them
    edges: np.ndarray  # in samples
    logical: list[bool]  # for each margin, whether it only tells true from false
    required: int  # so many channels are predicted by every model


@dataclass(frozen=True, eq=False)
class TrainingRun:
    member: Population
    inputs: np.ndarray  # [column of the inputs, cell]
    channels: np.ndarray  # [channel, cell edge]


class TraceModel(ABC):
    """Predicts the required channels, and the `others` named, every `stride` cells.

    Channels come as arrays [channel, run or member, step]. `runs` are what it learns from, the first of
    them being the one that matters most.
    """

    local: bool  # it models smooth departures from the first run, so it is best read through the signals
    fitted: np.ndarray  # its predictions for `runs`
    validated: np.ndarray  # the same, made as far as it can without having seen the run

    def __init__(
        self, layout: Layout, runs: Sequence[TrainingRun], stride: int, others: Sequence[int] = ()
    ) -> None:
        self.layout, self.runs, self.stride = layout, runs, stride
        self.members = Population.join([run.member for run in runs])
        self.margins = len(layout.logical)
        self.steps = -(-layout.cells // stride)
        self.edges = np.arange(self.steps + 1) * stride * layout.stride

        last = len(layout.edges) - 1
        self.channels = [*range(layout.required), *others]
        channels = np.array([run.channels[self.channels] for run in runs], float)
        channels = channels[..., np.minimum(np.arange(max(self.steps * stride, last) + 1), last)]
        # At every cell edge, with each margin replaced by its least over the step that ends there.
        self.states = channels.copy()
        margins = self.states[:, : self.margins]
        for shift in range(1, stride):
            np.minimum(margins[..., shift:], channels[:, : self.margins, :-shift], out=margins[..., shift:])
        self.observed = self.at_steps(self.states).transpose(1, 0, 2)

    def at_steps(self, states: np.ndarray) -> np.ndarray:
        return states[..., : self.steps * self.stride + 1 : self.stride]

    def inputs_of(self, population: Population) -> np.ndarray:
        return self.layout.space.rasterize(population, self.edges)

    def parameters_of(self, population: Population) -> np.ndarray:
        return self.layout.space.parameter_axes.features(population.parameters)

    @abstractmethod
    def respond(self, inputs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        """The channels for what `inputs_of` and `parameters_of` give."""
