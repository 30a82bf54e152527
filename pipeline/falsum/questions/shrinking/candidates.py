"""The simulations of shrinking: which candidates get one, and which of them is the best so far."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from time import monotonic
from typing import Any, Protocol

import numpy as np

from falsum.errors import FalsumError
from falsum.inputs.feasibility import Feasibility
from falsum.inputs.repair import Repair
from falsum.inputs.stimulus import Stimulus
from falsum.logic.monitor import evaluate
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.questions.shrinking import simplicity
from falsum.questions.shrinking.simplicity import tidied
from falsum.search.judge import Judge
from falsum.search.result import Simulation
from falsum.search.runner import Observed, Runner
from falsum.search.strategy import Observation, Proposal
from falsum.systems.formulas import samples_read
from falsum.systems.readings import other_readings

LEAST_DEPTH = 1e-4  # of the original's robustness: 0.4 + 0.8 > 1.2 is round-off, and shows nothing
_LATENESS = 0.05  # the share by which a simpler input may delay the violation, if runs can be cut short

Cost = Callable[[Trace], Any]


class Memory(Protocol):
    """The trace or the failure of each candidate, kept so that an interruption wastes no simulation."""

    def get(self, stimulus: Stimulus, /) -> Trace | str | None: ...

    def __setitem__(self, stimulus: Stimulus, outcome: Trace | str, /) -> None: ...


class Spent(Exception):
    """Shrinking is out of simulations or time."""


class _ShareSpent(Exception):
    """One step is out of its share of the simulations."""


class Candidates:
    """Simulates candidates that obey the rules, each at most once, and keeps the best that violates."""

    def __init__(
        self,
        runner: Runner,
        run: Simulation,
        budget: int,
        seconds: float,
        cost: Cost | None,
        keep: Callable[[Simulation], bool] | None,
        memory: Memory | None,
    ) -> None:
        self._memory = memory
        self.recalled_steps = 0  # of the candidates that were simulated before an interruption
        self.runner, self.model, self.best, self.simulations = runner, runner.model, run, 0
        self._budget, self._limit, self._cost, self._keep = budget, math.inf, cost, keep
        self._seconds, self._deadline = seconds, monotonic() + seconds
        self._expected = run.observation.seconds
        self.ceiling = LEAST_DEPTH * run.robustness if math.isfinite(run.robustness) else 0.0
        self._feasibility = Feasibility(self.model)
        self._repair = Repair(self._feasibility, [_whole(run)])
        self._known = {_whole(run): replace(run, recorded=None)}
        self.improvements: list[Simulation] = []  # each best in turn
        self._violating = {_whole(run)}
        self._costs: dict[Stimulus, float] = {}
        self.cost(run)
        # A cost or a test of the user's may read all of a trace.
        self._cuts_runs = self.model.stepped and cost is None and keep is None
        if self._cuts_runs and not self.model.between:  # the online monitor judges only at the samples
            runner.until = (runner.judge.formula,)
        self._adopt(run)
        runner.has_worked = True  # so a candidate that breaks the model only fails

    @property
    def stimulus(self) -> Stimulus:
        return _whole(self.best)

    @contextmanager
    def share(self, share: float) -> Iterator[None]:
        """A block that ends quietly once it has used this share of the budget."""
        self._limit = self.simulations + math.ceil(share * self._budget)
        with suppress(_ShareSpent):
            yield
        self._limit = math.inf

    def simplifies(self, stimulus: Stimulus) -> bool:
        """Whether it became the best. It is simulated only if it is simpler."""
        best, legal = self.best, self._legal(stimulus)
        if legal is not None and self._complexity(legal) < self._complexity(self.stimulus):
            self._run(legal)
        return self.best is not best

    def measure(self, stimulus: Stimulus) -> Simulation | None:
        """Its run, without the trace; None if it breaks a rule or the simulator."""
        legal = self._legal(stimulus)
        run = None if legal is None else self._run(legal)
        return None if run is None or run.failure else run

    def violates(self, run: Simulation) -> bool:
        return _whole(run) in self._violating

    def cost(self, run: Simulation) -> float:
        if self._cost is None:
            return 0.0
        if run.stimulus not in self._costs:
            if (values := np.asarray(self._cost(run.trace))).dtype.kind not in "fiub":
                raise FalsumError(f"The cost must be a number, or an array of them, not {values}.")
            mean = float(values.mean())
            self._costs[run.stimulus] = math.inf if math.isnan(mean) else mean
        return self._costs[run.stimulus]

    def _legal(self, stimulus: Stimulus) -> Stimulus | None:
        stimulus = tidied(self._repair(tidied(replace(stimulus, length=None))))
        return stimulus if self._feasibility.allows(stimulus) else None

    def _complexity(self, stimulus: Stimulus) -> tuple[int, int]:
        return simplicity.complexity(self.model, stimulus)

    def _rank(self, run: Simulation) -> tuple[float, tuple[int, int]]:
        return self.cost(run), self._complexity(run.stimulus)

    def _adopt(self, run: Simulation) -> None:
        """As the best. Candidates must then violate about as soon as it does, if runs can be cut short."""
        self.best, judge = run, self.runner.judge
        if self._cuts_runs:
            in_time = math.ceil(_samples_to_violation(judge, run.trace) * (1 + _LATENESS))
            self.runner.length = min(in_time, samples_read(self.model, judge.formula))

    def _run(self, stimulus: Stimulus) -> Simulation:
        if stimulus in self._known:
            return self._known[stimulus]
        if self.simulations >= self._budget:
            raise Spent(f"Its budget of {self._budget} simulations is spent.")
        if monotonic() + self._expected > self._deadline:
            raise Spent(f"Another simulation would not fit into its {self._seconds:.3g} s.")
        if self.simulations >= self._limit:
            raise _ShareSpent
        self.simulations += 1
        observation, trace = self._simulation(stimulus)
        run = Simulation(self.model, observation, self.best.index, trace)
        if observation.failure is None:
            self._expected = observation.seconds or self._expected
            if (
                observation.violated
                and run.robustness <= self.ceiling
                and (not self._keep or self._keep(run))
            ):
                self._violating.add(stimulus)
            if self._rank(run) < self._rank(self.best) and self.violates(run):
                self._adopt(run)
                self.improvements.append(run)
        self._known[stimulus] = replace(run, recorded=None)
        return self._known[stimulus]

    def _simulation(self, stimulus: Stimulus) -> Observed:
        if self._memory is None:
            return self.runner.run(stimulus)
        match self._memory.get(stimulus):
            case Trace() as stored:
                self.recalled_steps += len(stored.time)
                return Observed(self.runner.judge.observe(Proposal(stimulus), stored), stored)
            case str() as failure:
                return Observed(Observation(Proposal(stimulus), failure=failure), None)
        observation, trace = simulation = self.runner.run(stimulus)
        # A stored trace keeps none of its other readings, so one that they left undecided is not stored.
        doubtful = trace is None or (observation.undecided and any(other_readings(trace, list(trace))))
        self._memory[stimulus] = (
            (observation.failure or "It is undecided.") if doubtful or not trace else trace
        )
        return simulation


def _whole(run: Simulation) -> Stimulus:
    return replace(run.stimulus, length=None)


def _samples_to_violation(judge: Judge, trace: Trace) -> int:
    """Of the model's samples, how many settle it. All, if only the end of the run does."""
    time = judge.model.time

    def is_violated(last: float) -> bool:
        beginning = judge.as_judged(trace.rows(trace.time <= last))
        return evaluate(judge.formula, beginning, prefix=True).verdict is Verdict.VIOLATED

    return min(bisect_left(time, True, key=is_violated) + 1, time.size)
