"""What a search remembers of its simulations: a few numbers each, and the runs worth showing."""

import math
from array import array
from collections.abc import Callable, Mapping
from dataclasses import replace
from hashlib import blake2b

import numpy as np

from falsum.logic.trace import Trace
from falsum.search.result import Result, Simulation
from falsum.search.strategy import Observation, Problem
from falsum.systems.model import Model

TRACE_BYTES = 64 << 20  # the traces of later counterexamples are simulated again when asked for

Recall = Callable[[int], Trace | None]


class History:
    def __init__(self, model: Model, problem: Problem) -> None:
        self.model, self.problem = model, problem
        self.progress = array("d")
        self.counterexamples: list[Simulation] = []
        self.failures: list[Simulation] = []
        self.closest: Simulation | None = None
        self._scores: dict[str, array[float]] = {}
        self._distinct: set[bytes] = set()
        self._met = self._kept_bytes = 0
        self._first: Simulation | None = None  # the trace that others are compared with
        self._compared = self._effect = False

    def add(self, observation: Observation, trace: Trace | None) -> None:
        index = len(self.progress)
        self.progress.append(observation.robustness)
        for name, score in observation.proposal.scores.items():
            self._padded(name, index).append(score)
        if observation.failure is not None:
            self.failures.append(self._run(observation, index, None))
            return
        self._met += bool(observation.antecedent_met)
        if not self._effect:
            self._look_for_effect(self._run(observation, index, trace))
        if self.closest is None or _rank(observation) < _rank(self.closest.observation):
            self.closest = self._run(observation, index, trace)
        if observation.violated and (key := self._fingerprint(observation)) not in self._distinct:
            self._distinct.add(key)
            kept = trace if self._kept_bytes < TRACE_BYTES else None
            self._kept_bytes += sum(values.nbytes for values in (kept or {}).values())
            self.counterexamples.append(self._run(observation, index, kept))

    def _run(self, observation: Observation, index: int, trace: Trace | None) -> Simulation:
        return Simulation(self.model, replace(observation, digest=None, each=()), index, trace)

    def _padded(self, name: str, length: int) -> "array[float]":
        scores = self._scores.setdefault(name, array("d"))
        scores.extend([math.nan] * (length - len(scores)))
        return scores

    def _fingerprint(self, observation: Observation) -> bytes:
        """Of what the model receives: other control points may give the very same signals."""
        values = observation.proposal.stimulus.values(self.model)
        key = blake2b(digest_size=16)
        for name in self.model.variables:
            key.update(np.asarray(values[name]).tobytes())
        return key.digest()

    def _look_for_effect(self, run: Simulation) -> None:
        first = self._first
        if first is None or first.recorded is None or run.recorded is None:
            # Replayed runs have no trace, but the same outputs would have given the same robustness.
            self._effect = first is not None and first.robustness != run.robustness
            self._first = run
        elif outputs := first.recorded.keys() - self.model.variables.keys():
            self._compared |= run.stimulus != first.stimulus
            self._effect = not all(
                np.array_equal(first.recorded[name], run.recorded.signals.get(name, ())) for name in outputs
            )

    def result(
        self, reason: str, seconds: float, recall: Recall, requirements: Mapping[str, Result]
    ) -> Result:
        def whole(run: Simulation) -> Simulation:
            return replace(run, recorded=recall(run.index)) if run.recorded is None else run

        finished = len(self.progress) - len(self.failures)
        share = self._met / finished if finished and self.problem.antecedent is not None else None
        no_effect = self._compared and not self._effect
        if no_effect:
            reason += " The inputs had no effect: every simulation gave the same outputs."
        if share == 0 and not self.counterexamples:
            reason += " No simulation met the requirement's condition."
        return Result(
            self.model,
            self.problem,
            reason,
            tuple(map(whole, self.counterexamples)),
            self.closest and whole(self.closest),
            tuple(self.failures),
            np.array(self.progress),
            {name: np.array(self._padded(name, len(self.progress))) for name in self._scores},
            share,
            no_effect,
            seconds,
            requirements,
        )


def _rank(observation: Observation) -> tuple[float, bool]:
    """At a margin of zero, a violation is the closer."""
    return observation.robustness, not observation.violated
