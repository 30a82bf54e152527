"""Running stimuli on a model and judging their traces: what searching, shrinking and sampling share."""

import math
import os
from collections.abc import Iterable, Iterator
from itertools import count
from numbers import Integral
from typing import NamedTuple, Self

from falsum.errors import FalsumError, require_positive
from falsum.inputs.stimulus import Stimulus
from falsum.logic.formula import Formula
from falsum.logic.trace import Trace
from falsum.search.judge import Judge
from falsum.search.strategy import Observation, Proposal
from falsum.systems.execution import Executor, Inline
from falsum.systems.model import Model
from falsum.systems.packing import pack
from falsum.systems.pool import Pool


class Observed(NamedTuple):
    observation: Observation
    trace: Trace | None  # None if it failed


class Runner:
    """A context manager: worker processes start at the first simulation and end with the block.

    Simulations run in the caller's process unless there are several `workers`, a `timeout` in seconds,
    the address of a Dask `cluster`, or `isolate` is set. On a cluster, one worker means all that it has.
    """

    def __init__(
        self,
        model: Model,
        formula: Formula | str,
        *,
        workers: int = 1,
        timeout: float | None = None,
        isolate: bool = False,
        cluster: str | None = None,
    ) -> None:
        require_positive("workers", workers, Integral)
        if timeout is not None:
            require_positive("timeout", timeout)
        self.model, self.judge = model, Judge(model, formula)
        self.executor = _executor(model, workers, timeout, isolate, cluster)
        self.successes = 0
        self._running: dict[int, Proposal] = {}
        self._tickets = count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.executor.close()
        self._running.clear()

    def run(self, stimulus: Stimulus | Proposal) -> Observed:
        (simulation,) = self.map([stimulus])
        return simulation

    def map(self, stimuli: Iterable[Stimulus | Proposal]) -> Iterator[Observed]:
        """Simulations in the order given, as many at a time as there are workers. Consume it to the end."""
        waiting, finished = iter(stimuli), {}
        order: list[int] = []
        while True:
            while len(self._running) < self.executor.capacity and (given := next(waiting, None)) is not None:
                order.append(self.submit(given if isinstance(given, Proposal) else Proposal(given)))
            if not order:
                return
            if done := self.collect():
                finished[done[0]] = done[1]
            while order and order[0] in finished:
                yield finished.pop(order.pop(0))

    def submit(self, proposal: Proposal) -> int:
        """Start a simulation, of at most `executor.capacity` at a time. Returns its ticket."""
        ticket = next(self._tickets)
        self._running[ticket] = proposal
        self.executor.submit(ticket, proposal.stimulus.values(self.model))
        return ticket

    def collect(self, seconds: float = math.inf) -> tuple[int, Observed] | None:
        """The next simulation to finish and its ticket, or None if there is none within `seconds`."""
        if (done := self.executor.collect(seconds)) is None:
            return None
        ticket, outcome = done
        proposal, failure = self._running.pop(ticket), outcome.failure
        try:
            if outcome.misdeclared:
                raise FalsumError(failure)
            if outcome.trace is not None:
                observation = self.judge.observe(proposal, outcome.trace, outcome.seconds)
                self.successes += observation.failure is None
                return ticket, Observed(observation, None if observation.failure else outcome.trace)
        except FalsumError as error:
            # Once the model has been seen to work, malformed outputs are the fault of one simulation.
            if not self.successes:
                raise
            failure = str(error)
        return ticket, Observed(Observation(proposal, failure=failure, seconds=outcome.seconds), None)


def _executor(
    model: Model, workers: int, timeout: float | None, isolate: bool, cluster: str | None
) -> Executor:
    if cluster:
        from falsum.systems.cluster import Cluster

        return Cluster(pack(model), cluster, workers, timeout)
    if workers > 1 or timeout is not None or (isolate and hasattr(os, "fork")):
        return Pool(pack(model), workers, timeout)
    return Inline(model)
