"""Running a simulator so that whatever goes wrong with it becomes an outcome."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

from falsum.errors import FalsumError, SimulationError
from falsum.logic.trace import Trace
from falsum.systems.model import Model
from falsum.systems.references import describe, printable
from falsum.systems.stepping.driver import Effort
from falsum.systems.watching import watching

# Seconds allowed to a simulation. A simulator that stops itself by then sets `keeps_time_limit = True`.
time_limit = ContextVar("time_limit", default=math.inf)


@dataclass(frozen=True)
class Outcome:
    """A trace, or why there is none. The first line of `failure` is its summary."""

    trace: Trace | None = None
    failure: str | None = None
    seconds: float = 0.0
    misdeclared: bool = False  # the model does not do what it declares, so other inputs may fare no better
    fresh: bool = False  # it was the first simulation of a new process
    out_of_memory: bool = False
    startup: float = 0.0  # the part of `seconds` that a worker spent on imports and compiling
    effort: Effort | None = None  # of a model that steps
    opened: Mapping[str, str] = field(default_factory=dict)  # the files that the simulator read or wrote


def attempt(model: Model, values: Mapping[str, Any]) -> Outcome:
    if model.builtin:
        return _attempt(model, values)
    if model.driver:
        model.driver.effort = None
    with watching() as opened:
        outcome = _attempt(model, values)
    return replace(outcome, opened=opened, effort=model.driver.effort if model.driver else None)


def _attempt(model: Model, values: Mapping[str, Any]) -> Outcome:
    start = perf_counter()
    try:
        trace = model.simulate(**values)
    except (FalsumError, SimulationError) as error:
        return Outcome(None, printable(str(error)), perf_counter() - start, isinstance(error, FalsumError))
    except (Exception, SystemExit) as error:
        return Outcome(
            None, describe(error), perf_counter() - start, out_of_memory=isinstance(error, MemoryError)
        )
    return Outcome(trace, None, perf_counter() - start)


def timed_out(seconds: float) -> str:
    return f"Timed out: the simulation was stopped after {seconds:g} s."


@contextmanager
def extra(name: str, purpose: str) -> Iterator[None]:
    """Around the import of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FalsumError(
            f"{purpose} needs the package '{error.name}': pip install 'falsum[{name}]'"
        ) from None


class Executor(ABC):
    """Runs up to `capacity` simulations at a time. Each one that is submitted gets an outcome."""

    capacity = 1
    fresh_workers = False  # whether each simulation gets a new process; `Inline` cannot give one

    def prepare(self, simulations: float) -> None:  # noqa: B027
        """Start what up to so many simulations will need, while the caller works out the first."""

    @abstractmethod
    def submit(self, ticket: int, values: Mapping[str, Any]) -> None: ...

    @abstractmethod
    def collect(self, seconds: float) -> tuple[int, Outcome] | None:
        """A finished simulation and its ticket, or None if there is none within `seconds`."""

    def close(self) -> None:  # noqa: B027
        """Stop whatever still runs."""


class Inline(Executor):
    """Simulates in the caller's process, and so cannot stop a simulation."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def submit(self, ticket: int, values: Mapping[str, Any]) -> None:
        self._job = ticket, values

    def collect(self, seconds: float) -> tuple[int, Outcome]:
        ticket, values = self._job
        return ticket, attempt(self.model, values)

    def close(self) -> None:
        if self.model.driver:
            self.model.driver.close()
