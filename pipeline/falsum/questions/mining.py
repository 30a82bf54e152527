"""What limit would hold?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from falsum.errors import FalsumError
from falsum.inputs.feasibility import Feasibility
from falsum.logic.formula import Formula
from falsum.logic.structure import horizon
from falsum.logic.trace import Trace
from falsum.questions.free_threshold import FormulaFamily
from falsum.questions.question import Answer, Question, checked, endless
from falsum.search.budget import Budget
from falsum.search.history import History
from falsum.search.judge import Judge
from falsum.search.loop import Observer, Search
from falsum.search.result import Result, Simulation
from falsum.search.strategy import Observation, Problem, Proposal, Strategy, StrategySpec, make_strategy
from falsum.systems.model import Model

PATIENCE = 6  # simulations without progress, after which the target first comes nearer


class LimitStrategy(Strategy):
    """Lets a falsifying strategy attack a target somewhat beyond the loosest value that is broken so far.

    A target just beyond it would be met by tiny steps. Whenever the target moves, a new strategy is told
    every stored trace, judged against the new target.
    """

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        family: FormulaFamily,
        strategy: StrategySpec,
        reused: Sequence[Simulation],
    ) -> None:
        super().__init__(problem, rng)
        self.family, self._spec = family, strategy
        self.runs: list[tuple[Observation, Trace | None]] = []
        self.broken: int | None = None  # a rank of the family
        self.records: list[tuple[int, int]] = []  # each run that went further than all before, with its rank
        self._lead, self._waited, self._patience = 0.0, 0, PATIENCE
        self._asked: list[tuple[Proposal, Proposal]] = []  # as given out, and as the strategy made it
        for run in reused:
            self._store(run.observation, run.recorded)
        self._aim()

    def ask(self) -> Proposal:
        inner = self._strategy.ask()
        limit = {} if self.broken is None else {"limit": self.family.value(self.broken)}
        self._asked.append((proposal := replace(inner, scores={**inner.scores, **limit}), inner))
        return proposal

    def digest(self, trace: Trace) -> np.ndarray:
        """All the outputs, as one record a sample."""
        names = [name for name in trace if name not in self.family.model.variables]
        digest = np.empty(len(trace.time), [(name, trace[name].dtype) for name in names])
        for name in names:
            digest[name] = trace[name]
        return digest

    def tell(self, observation: Observation) -> None:
        told = observation.proposal
        # Scores identify a proposal, since the loop may repair or seed its stimulus.
        inner = next((inner for proposal, inner in self._asked if proposal.scores is told.scores), None)
        self._asked = [pair for pair in self._asked if pair[1] is not inner]
        first = self.broken is None
        self._waited = 0 if self._store(observation, self._trace(observation)) else self._waited + 1
        if self.broken is not None and self._waited >= self._patience and self._target > self.broken + 1:
            self._lead, self._waited, self._patience = self._lead / 8, 0, self._patience + PATIENCE
            self._aim()
        elif self.broken is not None and (first or self._target <= self.broken < self.family.loosest):
            self._aim()
        else:
            self._retell(
                replace(inner, stimulus=told.stimulus) if inner else Proposal(told.stimulus), *self.runs[-1]
            )

    def _trace(self, observation: Observation) -> Trace | None:
        if observation.digest is None:
            return None
        model, outputs = self.family.model, observation.digest
        values = observation.proposal.stimulus.values(model)
        signals = {name: np.broadcast_to(values[name], model.time.shape) for name in model.variables}
        return model.trace(signals | {name: outputs[name] for name in outputs.dtype.names or ()})

    def _store(self, observation: Observation, trace: Trace | None) -> bool:
        """Whether it went further than all before."""
        family, before = self.family, self.broken
        self.runs.append((replace(observation, digest=None), trace))
        unbroken = family.tightest if before is None else before + 1
        if trace is None or unbroken > family.loosest or not family.breaks(trace, unbroken):
            return False
        self.broken = family.loosest_broken(trace, unbroken)
        self.records.append((len(self.runs) - 1, self.broken))
        if self.broken == family.loosest:
            self.conclusion = "Even the loosest value is broken."
        value = family.value(self.broken)
        self._lead = (
            abs(value) / 10 if before is None else max(self._lead, abs(value - family.value(before)) / 2)
        )
        return True

    def _aim(self) -> None:
        family = self.family
        if self.broken is None:
            self._target = family.tightest if family.timed else family.rank(0.0)
        else:
            ahead = family.rank(family.value(self.broken) + family.sign * self._lead)
            self._target = min(max(ahead, self.broken + 1), family.loosest)
        self._judge = Judge(family.model, family.at(self._target))
        self._strategy = make_strategy(self._spec, Problem(self.space, self._judge.formula), self.rng)
        self._asked = []
        for observation, trace in self.runs:
            self._retell(Proposal(observation.proposal.stimulus), observation, trace)

    def _retell(self, proposal: Proposal, observation: Observation, trace: Trace | None) -> None:
        judged = (
            replace(observation, proposal=proposal) if trace is None else self._judge.observe(proposal, trace)
        )
        if trace is not None and judged.failure is None:
            judged = replace(judged, digest=self._strategy.digest(trace))
        self._strategy.tell(judged)


@dataclass(frozen=True, eq=False, repr=False)
class Limit(Answer):
    """`limit` is the tightest value that no run broke: None if even the loosest was, or nothing ran.

    `counterexample` violates the formula at `broken`, the very next value. Both are None if nothing was
    broken. `result` is about that formula.
    """

    kind: ClassVar[str] = "limit"
    question: ClassVar[str] = "What limit would hold?"
    name: str
    limit: float | None
    broken: float | None
    counterexample: Simulation | None
    progress: tuple[tuple[int, float], ...]  # the simulations done, and the value broken, at each advance

    @property
    def formula(self) -> Formula:
        return self.result.formula

    @property
    def sentence(self) -> str:
        if self.broken is None:
            within = "" if self.limit is None else f", down to the tightest, {self.name} = {self.limit:.6g}"
            return f"No value was broken in {self.simulations} simulations{within}."
        if self.limit is None:
            return f"No limit holds: a run breaks even the loosest, {self.name} = {self.broken:.6g}."
        way, side = ("up", "above") if self.limit > self.broken else ("down", "below")
        return (
            f"A run breaks every {self.name} {way} to {self.broken:.6g}. "
            f"None of {self.simulations} simulations broke one {side} that, which is no proof."
        )

    def figures(self) -> dict[str, float]:
        return {key: value for key in ("limit", "broken") if (value := getattr(self, key)) is not None}

    def details(self) -> dict[str, Any]:
        return {"name": self.name, "progress": self.progress}


class Mining(Question):
    """Making one checks its arguments, which are those of `mine`, and simulates nothing."""

    def __init__(
        self,
        model: Model,
        formula: str,
        free: str = "limit",
        budget: int | Mapping[str, Any] | Budget = 300,
        seed: int = 0,
        *,
        bounds: Sequence[float] | None = None,
        strategy: StrategySpec = "auto",
        parameterization: Any = "adaptive",
        reuse: Iterable[Result | Simulation] = (),
        **execution: Any,
    ) -> None:
        self.family = family = FormulaFamily(model, formula, free, bounds)
        self.reused = _stored_runs(model, reuse)
        # The loop records the robustness of one member, which must look as far ahead as any.
        ends = map(family.at, (family.tightest, family.loosest))
        recorded = max(ends, key=horizon) if family.timed else family.at(family.rank(0.0))
        spec = {"name": LimitStrategy, "family": family, "strategy": strategy, "reused": self.reused}
        self.search = Search(
            model, recorded, spec, parameterization, endless(budget), seed, **checked(execution, Mining)
        )

    def answer(self, result: Result) -> Limit:
        strategy: Any = self.search.strategy
        family, broken, reused = self.family, strategy.broken, len(self.reused)
        judge = Judge(family.model, family.at(family.tightest if broken is None else broken))
        history = History(family.model, Problem(self.search.space, judge.formula))
        for observation, trace in strategy.runs[reused:]:
            history.add(observation if trace is None else judge.observe(observation.proposal, trace), trace)
        result = history.result(result.reason, result.seconds)
        notes = (f"{len(result.failures)} simulations failed; they may hide worse.",) * bool(result.failures)
        if broken is None:
            limit = family.value(family.tightest) if result.closest else None
            return Limit(result, notes, family.name, limit, None, None, ())
        index = strategy.records[-1][0]
        observation, trace = strategy.runs[index]
        forcing = Simulation(
            family.model, judge.observe(observation.proposal, trace), max(index - reused, -1), trace
        )
        result = replace(result, counterexamples=(forcing,), closest=forcing)
        limit = family.value(broken + 1) if broken < family.loosest else None
        progress = tuple((max(k + 1 - reused, 0), family.value(rank)) for k, rank in strategy.records)
        return Limit(result, notes, family.name, limit, family.value(broken), forcing, progress)


def mine(
    model: Model,
    formula: str,
    free: str = "limit",
    budget: int | Mapping[str, Any] | Budget = 300,
    seed: int = 0,
    *,
    observers: Sequence[Observer] = (),
    history: Iterable[Observation] = (),
    **options: Any,
) -> Limit:
    """The tightest value of `free`, a threshold or time bound in `formula`, that the search cannot break.

    Options: `bounds`, the lowest and highest value to consider; `reuse`, earlier results or runs of this
    model, whose stored traces cost no simulation; and `strategy`, `parameterization`, `initial`, `timeout`,
    `workers`, `isolate` and `cluster` as for `falsify`.
    """
    return Mining(model, formula, free, budget, seed, **options).run(observers, history)


def _stored_runs(model: Model, given: Iterable[Result | Simulation]) -> list[Simulation]:
    """Those with a trace, and with inputs that are allowed now."""
    runs: list[Simulation | None] = []
    for one in [given] if isinstance(given, Result | Simulation) else given:
        if not isinstance(one, Result | Simulation):
            raise FalsumError(f"'reuse' takes results or runs of earlier searches, not {one!r}.")
        other = one.model
        if (other.name, list(other.variables)) != (model.name, list(model.variables)) or not np.array_equal(
            other.time, model.time
        ):
            raise FalsumError(f"'reuse' has runs of {other!r}, but this is {model!r}.")
        runs += [one] if isinstance(one, Simulation) else [*one.counterexamples, one.closest]
    feasibility = Feasibility(model)
    return list({r.stimulus: r for r in runs if r and r.recorded and feasibility.allows(r.stimulus)}.values())
