"""What a search found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from falsum.displayable import Displayable
from falsum.inputs.stimulus import Stimulus
from falsum.logic.formula import Formula
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.plurals import counted
from falsum.search.coverage import Coverage
from falsum.search.strategy import Observation, Problem
from falsum.systems.model import Model


@dataclass(frozen=True, eq=False)
class Simulation:
    """One simulation that a search kept: a counterexample, the closest run or a failure."""

    model: Model
    observation: Observation
    index: int = 0  # its place among the search's simulations, from 0
    recorded: Trace | None = None

    @property
    def stimulus(self) -> Stimulus:
        """Its input as the search saw it: control points and parameter values."""
        stimulus, length = self.observation.proposal.stimulus, self.observation.length
        return stimulus if length == stimulus.length else replace(stimulus, length=length)

    @property
    def values(self) -> dict[str, Any]:
        """The keyword arguments with which `model.simulate` replays it."""
        return self.stimulus.values(self.model)

    @property
    def robustness(self) -> float:
        """By how much it satisfies the formula or, if negative, violates it; NaN if it failed."""
        return self.observation.robustness

    @property
    def failure(self) -> str | None:
        """The message, if the simulation failed."""
        return self.observation.failure

    @property
    def assertion(self) -> str | None:
        """The text of the model's own assertion, if one failed."""
        return self.observation.assertion

    @property
    def repeatable(self) -> bool:
        """False if it violated in one fresh process but not in another, as a random simulator may."""
        return self.observation.repeatable

    @cached_property
    def trace(self) -> Trace:
        """Its signals as they were recorded. If they were not kept, it is simulated again."""
        return self.model.simulate(**self.values) if self.recorded is None else self.recorded

    def __repr__(self) -> str:
        outcome = self.failure.splitlines()[0] if self.failure else f"robustness {self.robustness:.6g}"
        return f"Simulation({self.index + 1}, {outcome})"


@dataclass(frozen=True, eq=False)
class Result(Displayable):
    """What a search found. A notebook shows it as a page, and `plot()` gives a matplotlib figure.

    For several requirements this is about their conjunction, and `requirements` has a result for each.
    """

    model: Model
    problem: Problem
    reason: str  # why the search ended
    counterexamples: tuple[Simulation, ...]  # distinct, in the order found
    closest: Simulation | None  # the least robust run; None if every simulation failed
    failures: tuple[Simulation, ...]
    progress: np.ndarray  # the robustness of each simulation; NaN where it failed
    scores: Mapping[str, np.ndarray]  # what was predicted for each simulation; NaN where nothing was
    antecedent_share: float | None  # of the finished runs, those that met the condition of an implication
    no_effect: bool  # different inputs all gave the same outputs
    seconds: float
    requirements: Mapping[str, "Result"] = field(default_factory=dict)
    coverage: Coverage = field(default_factory=Coverage)  # what was reached, and what was not
    gave_up: bool = False  # the simulator never worked, or stopped working
    assertions: tuple[Simulation, ...] = ()  # for each assertion of the model that failed, the first such run
    stopped_early: int = 0  # simulations that ended before the horizon, and were judged as far as they got
    undecided: int = 0  # simulations that neither violated the requirement nor satisfied it
    confirmations: int = 0  # simulations that checked a violation, which `simulations` does not count
    steps: int = 0  # the samples that were simulated, also to confirm violations
    reused: int = 0  # entries of `progress` that an earlier search found, and that count as confirmations
    kept: tuple[Simulation, ...] = ()  # some simulations with their traces, for `reuse`
    refuted: str | None = None  # how a violation vanished when it was checked, if one did
    question: str | None = None  # what only the user can say, if the verdict hangs on it

    @property
    def formula(self) -> Formula:
        """What the search attacked."""
        return self.problem.formula

    @property
    def verdict(self) -> Verdict:
        """`violated` if there is a counterexample, and otherwise `unknown`. A search never says `holds`."""
        return Verdict.VIOLATED if self.counterexamples else Verdict.UNKNOWN

    @property
    def simulations(self) -> int:
        """How many simulations counted against the budget."""
        return len(self.progress) - self.reused

    @property
    def robustness(self) -> float:
        """The least robustness that was seen; NaN if every simulation failed."""
        return self.closest.robustness if self.closest else math.nan

    def __repr__(self) -> str:
        return (
            f"Result({self.verdict}, robustness {self.robustness:.6g}, "
            f"{counted(self.simulations, 'simulation')}: {self.reason})"
        )
