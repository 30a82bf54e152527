"""What the Gaussian-process strategies share: a first design, growth, and a sampler."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from falsum.inputs.population import Population
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.variation import evolve
from falsum.logic.formula import Formula
from falsum.search.strategies._calibration import PROCESS_WEIGHTS, Calibration
from falsum.search.strategies._growth import PointGrowth
from falsum.search.strategy import Observation, Problem, Proposal, Strategy
from falsum.surrogates.blas_threads import one_thread
from falsum.surrogates.stimulus_processes import StimulusProcesses


class Acquiring(Strategy):
    """Fits a process to each of `modelled`, and evolves candidates against `cost`."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        modelled: Sequence[Formula],
        initial: int,
        patience: int,
        temperature: float,
    ) -> None:
        super().__init__(problem, rng)
        self.initial, self.temperature = max(2, initial), temperature
        self.processes = StimulusProcesses(self.space, modelled, rng)
        self.growth = PointGrowth(self.space, patience)
        self._calibration = Calibration(PROCESS_WEIGHTS)
        self._seen: set[int] = set()

    @abstractmethod
    def cost(self, population: Population) -> np.ndarray: ...

    @abstractmethod
    def scores(self, member: Population) -> dict[str, float]: ...

    @abstractmethod
    def values(self, observation: Observation) -> Sequence[float]:
        """The robustness of each modelled formula."""

    @one_thread()
    def ask(self) -> Proposal:
        space, rng, extra = self.space, self.rng, self.growth.extra
        if len(self.processes) < self.initial:
            return Proposal(space.decode(rng.random(space.dimension(extra)), extra), "initial")
        self.processes.fit()
        limits = space.points(extra)
        uniform = space.decode_all(rng.random((64, space.dimension(extra))), extra)
        start = Population.join([uniform, draw_shapes(space, rng, 128, limits), self.processes.best(16)])
        candidates, _ = evolve(space, rng, start, self.cost, limits, 5, 128, self.temperature)
        candidates = Population.join([candidates, uniform])
        for k in range(candidates.size):
            if hash(stimulus := space.stimulus(candidates, k)) not in self._seen:
                break
        self._seen.add(hash(stimulus))
        return Proposal(
            stimulus, "process", self._calibration.scores(self.scores(candidates.take([k])), "process")
        )

    def tell(self, observation: Observation) -> None:
        stimulus = observation.proposal.stimulus
        self._seen.add(hash(stimulus))
        if observation.proposal.origin in ("initial", "process"):
            self._calibration.tell(observation)
        self.growth.tell(observation.robustness)
        values = () if observation.failure else self.values(observation)
        self.processes.add(self.space.population([stimulus]), values, observation.robustness)
