"""What the portfolio asks of a proposer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from falsum.inputs.population import Population
from falsum.search.strategies.auto.archive import Archive, Run, Target


class Offer(NamedTuple):
    candidates: Population  # best first; the first that is new gets simulated
    learn: Callable[[Run], None] | None = None  # called with its run, unless the simulation fails


class Proposer(ABC):
    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        self.archive, self.space, self.rng = archive, archive.space, rng

    @property
    @abstractmethod
    def prior(self) -> float:
        """The reward that it is expected to earn with a simulation, before it has earned any."""

    @abstractmethod
    def offer(self, target: Target) -> Offer | None:
        """None if it does not apply; no candidates if it tried in vain. The archive is never empty."""

    @property
    def urgent(self) -> bool:
        """Whether it is in the middle of something, and should be asked first."""
        return False


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
