"""One simulation of a system that steps: what it is given, and what an adapter provides to advance it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from falsum.logic.formula import Formula
from falsum.systems.stepping.lassos import Loop


class Shortcuts(NamedTuple):
    """What a simulation may leave out."""

    sharing: bool = False  # the beginning that it has in common with an earlier one
    until: tuple[Formula, ...] = ()  # the rest, once all of these are violated


@dataclass(frozen=True)
class Job:
    t: np.ndarray
    inputs: Mapping[str, np.ndarray]  # over all of `t`
    switches: Sequence[int]  # the samples at which an input changes
    parameters: Mapping[str, Any]  # with the `seed` and the `refinement`, if the model takes them
    length: int  # how many samples are wanted
    shortcuts: Shortcuts
    loop: Loop | None = None  # where to look for a state that comes back

    @classmethod
    def of(
        cls,
        t: np.ndarray,
        values: Mapping[str, Any],
        length: int | None = None,
        shortcuts: Shortcuts | None = None,
    ) -> Self:
        inputs = {name: np.ascontiguousarray(value) for name, value in values.items() if np.ndim(value)}
        parameters = {name: value for name, value in values.items() if name not in inputs}
        changes = np.zeros(len(t) - 1, bool)
        for signal in inputs.values():
            changes |= signal[1:] != signal[:-1]
        return cls(
            t,
            inputs,
            (np.flatnonzero(changes) + 1).tolist(),
            parameters,
            length or len(t),
            shortcuts or Shortcuts(),
        )

    def inputs_at(self, sample: int) -> dict[str, Any]:
        return {name: signal.item(sample) for name, signal in self.inputs.items()}


class Run(ABC):
    """A simulation under way. A later job with the same beginning may take it over."""

    job: Job

    def active(self) -> AbstractContextManager[None]:
        """Around all that is done for one job."""
        return nullcontext()

    @abstractmethod
    def advance(self, first: int, end: int, rows: list[Any]) -> None:
        """Simulate the samples from `first` up to `end`, and add to `rows` even if that fails partway."""

    @abstractmethod
    def outputs(self, rows: list[Any]) -> Mapping[str, Any]:
        """Rows in the form that a model's function returns."""

    @abstractmethod
    def snapshot(self) -> Any:
        """The state after the last `advance`, from which any number of runs may start."""

    def close(self) -> None:  # noqa: B027
        """Free what the run holds."""
