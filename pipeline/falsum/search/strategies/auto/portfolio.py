"""Gives the budget to whichever proposer is earning it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from falsum.errors import FalsumError
from falsum.inputs.population import Population
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.stimulus import Stimulus
from falsum.logic.trace import Trace
from falsum.search.strategies._calibration import PORTFOLIO_WEIGHTS, Calibration
from falsum.search.strategies.auto.archive import Archive, Target
from falsum.search.strategies.auto.probes import Probes
from falsum.search.strategies.auto.proposer import BUILT_IN, Offer, Proposer, find_proposer
from falsum.search.strategy import Observation, Problem, Proposal, Strategy
from falsum.surrogates.blas_threads import one_thread
from falsum.surrogates.sampling import weighted_index

MEMORY = 0.97  # the weight that a proposer's record keeps at each simulation: half after about twenty
_VAIN_OFFER = 1.0  # in simulations: what an offer with nothing new costs, since it took time to make
_LAST_RESORT = 32  # shapes that are drawn when nobody has an offer; enough for one to be new
_SAME_CELLS, _SAME = 32, 0.01  # inputs that differ by less, over so many cells, would give the same outcome


class Pending(NamedTuple):
    proposer: str
    target: Target | None = None
    offer: Offer | None = None


class Portfolio(Strategy):
    """Opens with `probes`, then draws on `proposers` in proportion to their recent gains."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        proposers: Sequence[str | type[Proposer]] = ("all",),
        probes: bool = True,
    ) -> None:
        super().__init__(problem, rng)
        self.archive = Archive(problem, rng)
        self._probes = Probes(self.archive, rng) if probes else None
        self._proposers = {name: kind(self.archive, rng) for name, kind in _chosen(proposers)}
        self._earned = dict.fromkeys(self._proposers, 0.0)
        self._spent = dict.fromkeys(self._proposers, 0.0)
        self._pending: dict[int, Pending] = {}  # by the proposal's id
        self._calibration = Calibration(PORTFOLIO_WEIGHTS)
        self._seen: set[int] = set()
        self._told: set[int] = set()

    def digest(self, trace: Trace) -> np.ndarray | None:
        return self.archive.sketcher.digest(trace) if self.archive.objective.leaves else None

    @one_thread()
    def ask(self) -> Proposal:
        number = len(self._seen)
        if self._probes and number < self._probes.count:
            probe = self._probes.probe(number)
            drawn = self.space.population([probe])
            if (able := self.archive.foresight.screened(drawn, self.rng)) is not drawn:
                probe = self.space.stimulus(able)
            if hash(probe) not in self._seen:
                return self._propose(probe, self.space.population([probe]), Pending("probe"))
        for name in self._turns() if self.archive.runs else ():
            target = self.archive.target(self.rng)
            offer = self._proposers[name].offer(target)
            if not isinstance(offer, Offer | None):
                raise FalsumError(f"{name}.offer must return an Offer or None, not {type(offer).__name__}.")
            if offer and (member := self._first_new(offer.candidates)):
                return self._propose(self.space.stimulus(member), member, Pending(name, target, offer))
            if offer:
                self._spent[name] += _VAIN_OFFER
        drawn = draw_shapes(self.space, self.rng, _LAST_RESORT, self.space.capacity)
        member = self._first_new(drawn) or drawn.take([0])
        return self._propose(self.space.stimulus(member), member, Pending("shapes"))

    def _turns(self) -> Iterator[str]:
        """Every proposer once: the urgent ones, then the rest by lot."""
        waiting = list(self._proposers)
        while waiting:
            urgent = [name for name in waiting if self._proposers[name].urgent]
            rates = np.array([self._rate(name) for name in waiting])
            name = urgent[0] if urgent else waiting[weighted_index(self.rng, rates**3)]
            waiting.remove(name)
            yield name

    def _rate(self, name: str) -> float:
        """Its recent reward a simulation, with its prior counted as one simulation."""
        if not (prior := self._proposers[name].prior) > 0:
            raise FalsumError(f"{name}.prior must be positive, not {prior!r}.")
        return (prior + self._earned[name]) / (1 + self._spent[name])

    def _first_new(self, candidates: Population) -> Population | None:
        """Neither a repeat, nor close to a simulation that failed or is still running."""
        candidates = self.archive.foresight.screened(candidates, self.rng)
        order = np.arange(candidates.size)
        avoided = [*self.archive.failures, *self.archive.pending.values()]
        if avoided and candidates.size:
            distances = self.space.distances(candidates, Population.join(avoided), _SAME_CELLS)
            order = order[distances.min(1) > _SAME]
        new = (k for k in order.tolist() if hash(self.space.stimulus(candidates, k)) not in self._seen)
        return None if (k := next(new, None)) is None else candidates.take([k])

    def _propose(self, stimulus: Stimulus, member: Population, pending: Pending) -> Proposal:
        self._seen.add(hash(stimulus))
        scores = self._calibration.scores(self.archive.predictions(member), pending.proposer)
        proposal = Proposal(stimulus, pending.proposer, scores)
        self._pending[proposal.id], self.archive.pending[proposal.id] = pending, member
        return proposal

    def tell(self, observation: Observation) -> None:
        stimulus, pending = observation.proposal.stimulus, self._pending.pop(observation.proposal.id, None)
        self.archive.pending.pop(observation.proposal.id, None)
        self._seen.add(hash(stimulus))
        if pending:
            self._calibration.tell(observation)
        member, run, gain = self.space.population([stimulus]), None, 0.0
        if observation.failure or _ended_too_soon(observation):
            self.archive.failures.append(member)
        elif self.archive.objective.leaves and (
            observation.digest is not None or hash(stimulus) not in self._told
        ):
            run, gain = self.archive.add(member, observation, pending.target if pending else None)
        self._told.add(hash(stimulus))
        if run and pending and pending.offer and pending.offer.learn:
            pending.offer.learn(run)
        for proposer in self._proposers.values():
            proposer.observe(member, run)
        if pending and pending.offer:
            for name in self._proposers:
                self._earned[name] *= MEMORY
                self._spent[name] *= MEMORY
            self._earned[pending.proposer] += np.sqrt(gain)
            self._spent[pending.proposer] += 1


def _ended_too_soon(observation: Observation) -> bool:
    """Whether a run stopped before it gave any bound. Every other one that stopped guides the search."""
    return bool(observation.stopped) and observation.robustness == np.inf


def listed(proposers: Any) -> Sequence[Any]:
    """One proposer needs no list around it."""
    return proposers if isinstance(proposers, Sequence) and not isinstance(proposers, str) else [proposers]


def _chosen(proposers: Any) -> list[tuple[str, type[Proposer]]]:
    entries = listed(proposers)
    found = [find_proposer(one) for entry in entries for one in (BUILT_IN if entry == "all" else [entry])]
    return sorted(found, key=lambda pair: pair[1].precedence)
