"""What an adapter provides so that its system can be stepped."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

Inputs = Mapping[str, np.ndarray]  # each over all samples of the model


class Run(ABC):
    """One simulation under way. Its state between two samples depends on no later input."""

    @abstractmethod
    def advance(self, inputs: Inputs, first: int, end: int, rows: list[Any]) -> None:
        """Simulate the samples from `first` up to `end`, and add to `rows` even if that fails partway."""

    def snapshot(self) -> Any:
        raise NotImplementedError

    def restore(self, state: Any) -> None:
        """Go on from a snapshot that another run with the same parameters took."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027
        """Free what the run holds."""


class Steppable(ABC):
    """A model's function that can also be run in pieces."""

    snapshots = False  # whether its runs have `snapshot` and `restore`

    @abstractmethod
    def start(self, t: np.ndarray, parameters: Mapping[str, Any]) -> Run:
        """`parameters` include the `seed` and the `refinement`, if the model takes them."""

    @abstractmethod
    def outputs(self, rows: list[Any]) -> Mapping[str, Any]:
        """The rows from the start of a run, in the form that a model's function returns."""
