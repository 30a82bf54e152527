"""Gives the budget to whichever proposer is earning it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from falsum.errors import unknown_name
from falsum.inputs.population import Population
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.stimulus import Stimulus
from falsum.logic.trace import Trace
from falsum.search.strategies.auto.archive import Archive, Target, draw
from falsum.search.strategies.auto.bisection import Bisection
from falsum.search.strategies.auto.exploring import Processes, Shapes
from falsum.search.strategies.auto.learned import LearnedDynamics, LearnedSurface
from falsum.search.strategies.auto.probes import Probes
from falsum.search.strategies.auto.proposer import Offer, Proposer
from falsum.search.strategies.auto.repetition import Repetition
from falsum.search.strategy import Observation, Problem, Proposal, Strategy
from falsum.surrogates.blas_threads import one_thread

PROPOSERS: dict[str, type[Proposer]] = {
    "bisection": Bisection,
    "dynamics": LearnedDynamics,
    "surface": LearnedSurface,
    "processes": Processes,
    "shapes": Shapes,
    "repetition": Repetition,
}
MEMORY = 0.93  # the weight that a proposer's record keeps at each simulation


class Pending(NamedTuple):
    proposer: str
    member: Population
    target: Target | None = None
    offer: Offer | None = None


class Portfolio(Strategy):
    """Opens with `probes`, then draws on `proposers` in proportion to their recent gains."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        proposers: Sequence[str] = tuple(PROPOSERS),
        probes: bool = True,
    ) -> None:
        super().__init__(problem, rng)
        for name in set(proposers) - PROPOSERS.keys():
            raise unknown_name("proposer", name, PROPOSERS)
        self.archive = Archive(problem, rng)
        self._probes = Probes(self.archive, rng) if probes else None
        self._proposers = {
            name: kind(self.archive, rng) for name, kind in PROPOSERS.items() if name in proposers
        }
        self._earned = dict.fromkeys(self._proposers, 0.0)
        self._spent = dict.fromkeys(self._proposers, 0.0)
        self._pending: dict[tuple[float, ...], Pending] = {}
        self._seen: set[int] = set()

    def digest(self, trace: Trace) -> np.ndarray | None:
        return self.archive.sketcher.digest(trace) if self.archive.guide.leaves else None

    @one_thread()
    def ask(self) -> Proposal:
        number = len(self._seen)
        if (
            self._probes
            and number < self._probes.count
            and hash(probe := self._probes.probe(number)) not in self._seen
        ):
            return self._propose(probe, Pending("probe", self.space.population([probe])))
        for name in self._turns() if self.archive.runs else ():
            target = self.archive.target(self.rng)
            offer = self._proposers[name].offer(target)
            if offer and (member := self._first_new(offer.candidates)):
                return self._propose(self.space.stimulus(member), Pending(name, member, target, offer))
            self._spent[name] += 0.5 * (offer is not None)
        drawn = draw_shapes(self.space, self.rng, 32, self.space.capacity)
        member = self._first_new(drawn) or drawn.take([0])
        return self._propose(self.space.stimulus(member), Pending("shapes", member))

    def _turns(self) -> Iterator[str]:
        """Every proposer once: the urgent ones, then the rest by lot."""
        waiting = list(self._proposers)
        while waiting:
            urgent = [name for name in waiting if self._proposers[name].urgent]
            rates = np.array(
                [(self._proposers[n].prior + self._earned[n]) / (1 + self._spent[n]) for n in waiting]
            )
            name = urgent[0] if urgent else waiting[draw(rates**2, self.rng)]
            waiting.remove(name)
            yield name

    def _first_new(self, candidates: Population) -> Population | None:
        """Neither a repeat, nor close to a simulation that failed or is still running."""
        order = np.arange(candidates.size)
        avoided = [*self.archive.failures, *(pending.member for pending in self._pending.values())]
        if avoided and candidates.size:
            order = order[self.space.distances(candidates, Population.join(avoided), 32).min(1) > 0.01]
        new = (k for k in order.tolist() if hash(self.space.stimulus(candidates, k)) not in self._seen)
        return None if (k := next(new, None)) is None else candidates.take([k])

    def _propose(self, stimulus: Stimulus, pending: Pending) -> Proposal:
        self._seen.add(hash(stimulus))
        ticket = (self.rng.random(),)  # the loop may repair the stimulus, but hands `point` back as it is
        self._pending[ticket] = pending
        return Proposal(stimulus, pending.proposer, self.archive.predictions(pending.member), ticket)

    def tell(self, observation: Observation) -> None:
        stimulus, pending = observation.proposal.stimulus, self._pending.pop(observation.proposal.point, None)
        if pending is None:
            self._seen.add(hash(stimulus))
        gain = 0.0
        if observation.failure or _ended_too_soon(observation):
            self.archive.failures.append(self.space.population([stimulus]))
        elif observation.digest is not None:
            run, gain = self.archive.add(observation, pending.target if pending else None)
            if pending and pending.offer and pending.offer.learn:
                pending.offer.learn(run)
        if pending and pending.offer:
            for name in self._proposers:
                self._earned[name] *= MEMORY
                self._spent[name] *= MEMORY
            self._earned[pending.proposer] += np.sqrt(gain)
            self._spent[pending.proposer] += 1


def _ended_too_soon(observation: Observation) -> bool:
    """Whether a run stopped before it gave any bound on any part of the formula."""
    return bool(observation.stopped) and not any(part < np.inf for part in observation.parts)


def alone(proposer: str) -> Callable[[Problem, np.random.Generator], Portfolio]:
    """A strategy of one proposer. Where that has nothing to offer, it draws from the prior over shapes."""
    return lambda problem, rng: Portfolio(problem, rng, [proposer])
