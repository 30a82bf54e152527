"""Divides the budget between the portfolio, which follows slopes, and `automata`, which needs none.

A system counts as a state machine while its inputs, and the outputs that the formula reads, are discrete.
There automata get half of the budget or, if there is no slope either, nearly all. On any other system they
get a share only on a long plateau.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from falsum.logic.formula import signal_names
from falsum.logic.trace import Trace
from falsum.search.strategies.auto.portfolio import Portfolio, listed
from falsum.search.strategies.auto.proposer import Proposer
from falsum.search.strategy import Observation, Problem, Proposal

if TYPE_CHECKING:
    from falsum.search.strategies.automata import Automata

_COMMAND_SAMPLES = 256  # a run of more samples is likely to be about timing, which the portfolio knows
_SLOPE = 10  # so many distinct values of the robustness make a slope
_HEAD_START = 50  # runs that automata get, where they lead, before the portfolio's first turn
_PLATEAU, _PLATEAU_TIES = 40, 20  # so many runs without progress, of which so many tie with the best
_MACHINE_SHARE, _PLATEAU_SHARE = 1 / 2, 1 / 3
_SHORT_RUN = 2  # steps that one is taken to cost, since it mostly goes on from an earlier run


class Auto(Portfolio):
    """The portfolio. With `all` among its proposers, it shares the budget with automata."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        proposers: Sequence[str | type[Proposer]] = ("all",),
        probes: bool = True,
    ) -> None:
        super().__init__(problem, rng, proposers, probes)
        inputs, parameters = self.space.inputs, self.space.parameters
        self._may_learn = bool(inputs) and "all" in listed(proposers)
        self._is_machine = self._may_learn and all(
            one.discrete or one.low == one.high for one in inputs.values()
        )
        is_fixed = all(one.low == one.high for one in parameters.values())
        self._is_plain = is_fixed and self.space.span < _COMMAND_SAMPLES
        self._outputs = set(signal_names(problem.formula)) - {*inputs, *parameters, "time"}
        self._levels: set[float] = set()
        self._best, self._stalled, self._ties = math.inf, 0, 0
        self._owed = 0.0  # whole runs that automata may spend before the portfolio's next turn
        self._lead = float(_HEAD_START)  # whole runs that they had, or are owed, while they led
        if self._automata_lead:
            self._owed = self._lead
        self._asked: set[int] = set()  # of automata, and not yet told

    @cached_property
    def _automata(self) -> "Automata":
        """Loaded only when needed, and with random numbers of its own, so that it disturbs nothing else."""
        from falsum.search.strategies.automata import Automata

        return Automata(self.problem, self.rng.spawn(1)[0])

    @property
    def _automata_lead(self) -> bool:
        return self._is_machine and self._is_plain and len(self._levels) < _SLOPE

    @property
    def _share(self) -> float:
        if self._is_machine:
            return _MACHINE_SHARE
        is_flat = self._stalled >= _PLATEAU and self._ties >= _PLATEAU_TIES
        return _PLATEAU_SHARE if self._may_learn and is_flat else 0.0

    def ask(self) -> Proposal:
        if not self._automata_lead:
            self._owed = min(self._owed, 1.0 if self._share else 0.0)
        if self._owed > 1 / 2:
            proposal = self._automata.ask()
            self._asked.add(proposal.id)
            self._owed -= 1 if proposal.stimulus.length is None else min(1, _SHORT_RUN / self.space.span)
            return proposal
        if self._automata_lead:  # the portfolio's turns grow like the root of the runs
            self._owed = 2 * math.sqrt(self._lead)
            self._lead += self._owed
        else:
            self._owed += self._share / (1 - self._share)
        return super().ask()

    def digest(self, trace: Trace) -> np.ndarray | None:
        """A sketch costs more than a whole proposal of automata, so it is made only if it is needed."""
        sketch = super().digest(trace) if self.archive.pending or not self._automata_lead else None
        table = self._automata.digest(trace) if self._share or self._asked else None
        return table if sketch is None else sketch if table is None else _joined(sketch, table)

    def tell(self, observation: Observation) -> None:
        proposal, digest = observation.proposal, observation.digest
        is_theirs = proposal.id in self._asked
        self._asked.discard(proposal.id)
        is_useful = not self._automata_lead and proposal.stimulus.length is None
        if proposal.id in self.archive.pending or is_useful:
            super().tell(observation)
        if is_theirs or (self._share and digest is not None):
            self._automata.tell(observation)
            self._is_machine &= self._automata.exploration.learner.reads(self._outputs)
        self._note(observation.robustness)

    def explored(self) -> str:
        return self._automata.explored() if self._automata_lead else ""

    def _note(self, robustness: float) -> None:
        if len(self._levels) < _SLOPE and math.isfinite(robustness):
            self._levels.add(robustness)
        if robustness < self._best:
            self._best, self._stalled, self._ties = robustness, 0, 0
        else:
            self._stalled += 1
            self._ties += robustness == self._best


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One record with the fields of both."""
    fields = {name: record for record in (first, second) for name in record.dtype.names or ()}
    joined = np.zeros((), [(name, record.dtype[name]) for name, record in fields.items()])
    for name, record in fields.items():
        joined[name] = record[name]
    return joined
