"""The outcomes of inputs that were simulated, so that no strategy pays twice for one."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from falsum.inputs.stimulus import Stimulus
from falsum.search.strategy import Observation, Proposal, Strategy
from falsum.systems.model import Model

REMEMBERED = 20_000  # the latest outcomes, which keeps memory flat in a long search
# A strategy has run out of inputs after this many repeats in a row for each known input, within these limits.
# Uniform draws then miss a last new input once in e^20 times.
_REPEATS_AN_INPUT, _FEWEST_REPEATS, _MOST_REPEATS = 20, 100, 20_000


class Repeats:
    def __init__(self, model: Model) -> None:
        self._time = model.time
        self._outcomes: OrderedDict[Hashable, Observation] = OrderedDict()
        self._running: dict[Hashable, list[tuple[Strategy, int, Proposal]]] = {}  # with those who wait for it
        self._streak = 0

    @property
    def waiting(self) -> int:
        return sum(map(len, self._running.values()))

    @property
    def exhausted(self) -> bool:
        patience = _REPEATS_AN_INPUT * len(self._outcomes)
        return self._streak >= min(max(patience, _FEWEST_REPEATS), _MOST_REPEATS)

    def answers(self, proposal: Proposal, strategy: Strategy, requirement: int) -> bool:
        """Whether it is a repeat. The strategy is then told its outcome, as soon as there is one."""
        key = self._key(proposal.stimulus)
        if key in self._outcomes:
            _tell(strategy, requirement, proposal, self._outcomes[key])
        elif key in self._running:
            self._running[key].append((strategy, requirement, proposal))
        else:
            self._running[key], self._streak = [], 0
            return False
        self._streak += 1
        return True

    def add(self, observation: Observation) -> None:
        """A failure is not remembered, since its cause may pass."""
        if observation.refuted:  # what made a violation up may have hidden others
            self._outcomes.clear()
        key = self._key(observation.proposal.stimulus)
        outcome = observation.with_all(proposal=None, digest=None)
        for waiting in self._running.pop(key, ()):
            _tell(*waiting, outcome)
        if observation.failure is None:
            self._outcomes[key] = outcome
            if len(self._outcomes) > REMEMBERED:
                self._outcomes.popitem(last=False)

    def _key(self, stimulus: Stimulus) -> Hashable:
        """The same for control points that give the same signals."""
        parts: list[Hashable] = [tuple(sorted(stimulus.parameters.items())), stimulus.length, stimulus.loop]
        for _, waveform in sorted(stimulus.inputs.items()):
            values = np.array(waveform.values, float)
            if waveform.interpolation != "constant" and np.ptp(values):
                parts.append(waveform)
                continue
            switches = np.diff(values, prepend=np.nan) != 0
            parts.append(waveform.starts(self._time)[switches].tobytes() + values[switches].tobytes())
        return tuple(parts)


def _tell(strategy: Strategy, requirement: int, proposal: Proposal, outcome: Observation) -> None:
    own = outcome.each[requirement] if outcome.each else outcome
    strategy.tell(replace(own, proposal=proposal, seconds=0.0))
