"""Running stimuli on a model and judging their traces: what searching, shrinking and sampling share."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from numbers import Integral
from typing import NamedTuple, Self

from falsum.errors import FalsumError, require_positive
from falsum.inputs.stimulus import Stimulus
from falsum.logic.formula import Formula
from falsum.logic.trace import Trace
from falsum.search.judge import Judge
from falsum.search.strategy import Observation, Proposal
from falsum.systems.execution import Executor, Inline, Outcome
from falsum.systems.model import LENGTH, SHORTCUTS, Model
from falsum.systems.packing import pack
from falsum.systems.pool import Pool
from falsum.systems.stepping.driver import Driver
from falsum.systems.stepping.run import Shortcuts
from falsum.systems.watching import Files, add


class Observed(NamedTuple):
    observation: Observation
    trace: Trace | None  # None if it failed, unless by an assertion of the model


class Runner:
    """A context manager: worker processes start at the first simulation and end with the block.

    Simulations run in the caller's process unless there are several `workers`, a `timeout` in seconds,
    the address of a Dask `cluster`, or `isolate` is set. On a cluster, one worker means all that it has.

    A model that steps can save samples. With `sharing`, its runs go on from earlier ones that begin alike.
    They end after `length` samples, or once all formulas in `until` are violated.
    """

    def __init__(
        self,
        model: Model,
        formula: Formula | str | Judge,
        *,
        workers: int = 1,
        timeout: float | None = None,
        isolate: bool = False,
        cluster: str | None = None,
    ) -> None:
        require_positive("workers", workers, Integral)
        if timeout is not None:
            require_positive("timeout", timeout)
        self.model, self.judge = model, formula if isinstance(formula, Judge) else Judge(model, formula)
        self.timeout, self.cluster = timeout, cluster
        self.sharing, self.length = False, model.time.size
        self.until: tuple[Formula, ...] = ()
        self.executor = _executor(model.driven_by(Driver()), workers, timeout, isolate, cluster)
        self.has_worked = False  # from then on, malformed outputs are the fault of one simulation
        self.steps = 0  # of all simulations so far
        self.opened: Files = {}  # by all simulations so far
        self._running: dict[int, Proposal] = {}
        self._tickets = count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.executor.close()
        self._running.clear()

    def run(self, stimulus: Stimulus | Proposal) -> Observed:
        (observed,) = self.map([stimulus])
        return observed

    def map(self, stimuli: Iterable[Stimulus | Proposal]) -> Iterator[Observed]:
        """Simulations in the order given, as many at a time as there are workers. Consume it to the end."""
        waiting = (given if isinstance(given, Proposal) else Proposal(given) for given in stimuli)
        order: list[int] = []
        finished: dict[int, Observed] = {}
        while True:
            while len(self._running) < self.executor.capacity and (proposal := next(waiting, None)):
                self.submit(proposal)
                order.append(proposal.id)
            if not order:
                return
            if observed := self.collect():
                finished[observed.observation.proposal.id] = observed
            while order and order[0] in finished:
                yield finished.pop(order.pop(0))

    def submit(self, proposal: Proposal) -> None:
        """Start a simulation, of at most `executor.capacity` at a time."""
        ticket = next(self._tickets)
        self._running[ticket] = proposal
        values = proposal.stimulus.values(self.model)
        if self.model.stepped or self.sharing:
            # A short run is as long as its strategy wants it, and too cheap to watch.
            until = self.until if proposal.stimulus.length is None else ()
            values |= {LENGTH: self.most_steps(proposal), SHORTCUTS: Shortcuts(self.sharing, until)}
        self.executor.submit(ticket, values)

    def collect(self, seconds: float = math.inf) -> Observed | None:
        """The next simulation to finish, or None if there is none within `seconds`."""
        if (done := self.executor.collect(seconds)) is None:
            return None
        ticket, outcome = done
        proposal = self._running.pop(ticket)
        observation, trace = self._judged(proposal, outcome)
        if outcome.effort is not None:
            steps, branched = outcome.effort
        else:
            steps, branched = self.model.samples_in(trace) if trace else self.most_steps(proposal), False
        self.steps += steps
        return Observed(observation.with_all(steps=steps, branched=branched), trace)

    def most_steps(self, proposal: Proposal) -> int:
        return (proposal.stimulus.length or self.length) if self.model.stepped else self.model.time.size

    def _judged(self, proposal: Proposal, outcome: Outcome) -> Observed:
        add(self.opened, outcome.opened)
        failure = outcome.failure
        try:
            if outcome.misdeclared:
                raise FalsumError(failure)
            if (trace := outcome.trace) is not None:
                observation = self.judge.observe(proposal, trace, outcome.seconds)
                if observation.failure is not None:
                    return Observed(observation, trace if trace.assertion else None)
                self.has_worked = True
                return Observed(replace(observation, fresh=outcome.fresh), self.judge.as_judged(trace))
        except FalsumError as error:
            if not self.has_worked:
                raise
            failure = str(error)
        return Observed(Observation(proposal, failure=failure, seconds=outcome.seconds), None)


def _executor(
    model: Model, workers: int, timeout: float | None, isolate: bool, cluster: str | None
) -> Executor:
    if isinstance(cluster, int) and cluster:
        raise FalsumError(f"'cluster' must be the address of a Dask scheduler, not {cluster!r}.")
    if cluster:
        from falsum.systems.cluster import Cluster

        return Cluster(pack(model), cluster, workers, timeout)
    if workers > 1 or timeout is not None or isolate:
        return Pool(pack(model), workers, timeout)
    return Inline(model)
