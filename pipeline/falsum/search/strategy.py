"""The ask/tell interface between the search loop and a strategy."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from numbers import Integral, Real
from typing import Any

import numpy as np

from falsum.errors import FalsumError, require_positive
from falsum.inputs.space import Space
from falsum.inputs.stimulus import Stimulus
from falsum.logic import structure
from falsum.logic.formula import Formula
from falsum.logic.trace import Trace


@dataclass(frozen=True)
class Problem:
    """All that a strategy may know before its first simulation, such as the `space` of legal inputs."""

    space: Space
    formula: Formula
    stepped: bool = False  # a run may be short (`Stimulus.length`), and one that extends the last is cheap
    snapshots: bool = False  # so is one that branches from any earlier run
    counts_steps: bool = False  # the budget is one of steps, so that many short runs cost little
    shows_loops: bool = False  # a run can be shown to repeat for ever (`Stimulus.loop`)
    requirements: tuple[Formula, ...] = ()  # all that the search is about, if `formula` is one of several
    shared: dict[Any, Any] = field(default_factory=dict, compare=False)  # among the strategies for those

    @cached_property
    def parts(self) -> tuple[Formula, ...]:
        """The parts of the formula whose robustness each `Observation` gives separately."""
        return structure.parts(self.formula)

    @cached_property
    def antecedent(self) -> Formula | None:
        """The condition of the formula, if it is an implication."""
        return structure.antecedent(self.formula)


@dataclass(frozen=True)
class Proposal:
    """A `stimulus` that a strategy wants simulated, such as `space.decode` gives."""

    stimulus: Stimulus
    origin: str = ""  # which part of the strategy proposed it
    scores: Mapping[str, float] = field(default_factory=dict)  # predictions, such as violation_probability
    point: tuple[float, ...] = ()  # for optimisers over a box: the point that was decoded
    id: int = field(default_factory=count().__next__, compare=False)  # by which `tell` can recognise it

    def __post_init__(self) -> None:
        if not isinstance(self.stimulus, Stimulus):
            raise FalsumError(
                f"A Proposal takes a stimulus, as space.decode gives, not {type(self.stimulus).__name__}."
            )
        if self.stimulus.length is not None:
            require_positive("length", self.stimulus.length, Integral)
        for name, score in self.scores.items():
            if not isinstance(score, Real | np.bool_):
                raise FalsumError(f"A Proposal's scores are numbers, but '{name}' is {score!r}.")
        if not isinstance(self.point, tuple):  # such as an array, which its owner may go on to change
            object.__setattr__(self, "point", tuple(map(float, self.point)))


@dataclass(frozen=True)
class Observation:
    """The outcome of one simulation. If it left nothing to judge, `failure` says why.

    Of a run that stopped early, the robustness is the bound that its beginning gives. `violated` is true only
    on certain evidence, so a negative robustness does not imply it.
    """

    proposal: Proposal
    robustness: float = math.nan
    violated: bool = False
    parts: tuple[float, ...] = ()  # the robustness of each of Problem.parts
    antecedent: float | None = None  # the robustness of Problem.antecedent
    antecedent_met: bool | None = None
    digest: np.ndarray | None = None  # what Strategy.digest kept of the trace
    failure: str | None = None
    seconds: float = 0.0
    each: tuple["Observation", ...] = ()  # if there are several requirements, one for each
    conditions: tuple[tuple[bool, float], ...] = ()  # for each: whether it was met, and its robustness
    modes: Mapping[str, list[Any]] | None = None  # the values that each discrete output took
    undecided: bool = False  # the trace neither violates the requirement nor satisfies it
    stopped: str | None = None  # why the run ended before its horizon
    assertion: str | None = None  # the text of the model's own assertion, if one failed
    question: str | None = None  # what the user must say before this run can be judged
    fresh: bool = False  # it was the first simulation of a new process
    confirmations: int = 0  # further simulations that checked its violation
    refuted: str | None = None  # how a violation vanished when it was checked
    repeatable: bool = True  # false for a violation that one fresh process gave and another did not
    reused: bool = False  # it only confirmed the violation in an earlier search's trace, and cost no budget
    unconfirmed: bool = False  # a violation that was not checked, as its requirement had enough already
    steps: int | None = None  # the samples that were really simulated, also to confirm it; None if not known
    length: int | None = None  # the samples of a run that was cut short because no more were needed
    branched: bool = False  # it went on from a snapshot, so a finding must be confirmed from the start

    def with_all(self, **changes: Any) -> "Observation":
        """With these changes, also for each requirement."""
        return replace(self, each=tuple(replace(one, **changes) for one in self.each), **changes)

    def by_requirement(self, requirements: int) -> list["Observation"]:
        """What it says about each of so many requirements."""
        if not self.each:
            return [self] * requirements
        return [replace(one, proposal=self.proposal, seconds=self.seconds) for one in self.each]


class Strategy(ABC):
    """The base class of a search strategy, which proposes inputs and learns from their outcomes. The search
    loop does the simulating, stopping and recording.

    Several proposals may be asked for before one is told, and a strategy may be told of stimuli that it
    never proposed. It draws on `rng` alone and never reads a clock, because a run is resumed by replaying
    its journal through `ask` and `tell`. Its options are the keyword arguments of its constructor.
    """

    conclusion: str | None = None  # once set, the reason why no further simulation can help

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.space, self.rng = problem, problem.space, rng

    @abstractmethod
    def ask(self) -> Proposal:
        """Propose the next simulation."""

    @abstractmethod
    def tell(self, observation: Observation) -> None:
        """Learn from a simulation that has ended."""

    def explored(self) -> str:
        """A sentence on what it has covered, for a search that ends without a counterexample."""
        return ""

    def digest(self, trace: Trace) -> np.ndarray | None:
        """What to keep of a trace: an array of modest size, stored with the run and passed to `tell`."""
        return None
