"""What limit would hold?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from falsum.errors import FalsumError
from falsum.inputs.feasibility import Feasibility
from falsum.logic.formula import Formula, signal_names
from falsum.logic.structure import horizon
from falsum.logic.trace import Trace, from_storable, storable
from falsum.questions.free_threshold import FormulaFamily
from falsum.questions.question import Answer, Question, endless, run_notes, undecided
from falsum.search.budget import Budget
from falsum.search.history import History
from falsum.search.judge import Judge
from falsum.search.loop import Observer
from falsum.search.result import Result, Simulation
from falsum.search.strategy import Observation, Problem, Proposal, Strategy
from falsum.search.strategy_catalog import StrategySpec, make_strategy
from falsum.systems.model import FINEST, Model
from falsum.systems.readings import other_readings

PATIENCE = 6  # simulations without progress, after which the target first comes nearer
_AXIS = "(time)"  # the stamps in a digest; an output may be called `time`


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
        self._lead, self._waited, self._patience = 0.0, 0, PATIENCE
        self._asked: set[int] = set()  # the ids of the current strategy's proposals
        for run in reused:
            self._store(run.observation, run.recorded)
        self._aim()

    def ask(self) -> Proposal:
        proposal = self._strategy.ask()
        self._asked.add(proposal.id)
        limit = {} if self.broken is None else {"limit": self.family.value(self.broken)}
        return replace(proposal, scores={**proposal.scores, **limit})

    def digest(self, trace: Trace) -> np.ndarray:
        """The trace, as one record a sample. On the model's own samples, the outputs are enough."""
        self._require_one_reading(trace)
        model = self.family.model
        if np.array_equal(trace.time, model.time):
            signals = {name: trace[name] for name in trace if name not in model.variables}
        else:
            signals = {_AXIS: trace.time, **trace}
        signals = {name: storable(values) for name, values in signals.items()}
        digest = np.empty(len(trace.time), [(name, values.dtype) for name, values in signals.items()])
        for name, values in signals.items():
            digest[name] = values
        return digest

    def _require_one_reading(self, trace: Trace) -> None:
        """Ask the user, if the limit hangs on how the simulator's outputs are read."""
        furthest = partial(self.family.broken_beyond, broken=self.broken)
        for other, question in other_readings(trace, signal_names(self.family.at(self.family.tightest))):
            if question and other.keys() == trace.keys() and furthest(other) != furthest(trace):
                raise FalsumError(question)

    def tell(self, observation: Observation) -> None:
        proposal = observation.proposal
        first = self.broken is None
        self._waited = 0 if self._store(observation, self._trace(observation)) else self._waited + 1
        if self.broken is not None and self._waited >= self._patience and self._target > self.broken + 1:
            self._lead, self._waited, self._patience = self._lead / 8, 0, self._patience + PATIENCE
            self._aim()
        elif self.broken is not None and (first or self._target <= self.broken < self.family.loosest):
            self._aim()
        else:
            self._retell(
                proposal if proposal.id in self._asked else Proposal(proposal.stimulus), *self.runs[-1]
            )

    def _trace(self, observation: Observation) -> Trace | None:
        if (digest := observation.digest) is None:
            return None
        model = self.family.model
        signals = {name: from_storable(digest[name]) for name in digest.dtype.names or ()}
        if _AXIS not in signals:
            values = observation.proposal.stimulus.values(model)
            given = {name: np.broadcast_to(values[name], model.time.shape) for name in model.variables}
            signals = {_AXIS: model.time} | given | signals
        time = signals.pop(_AXIS)
        trace = Trace(
            time, signals, model.units, stopped=observation.stopped, assertion=observation.assertion
        )
        return model.described(trace)

    def _store(self, observation: Observation, trace: Trace | None) -> bool:
        """Whether it went further than all before."""
        family, before = self.family, self.broken
        self.runs.append((replace(observation, digest=None), trace))
        if (further := family.broken_beyond(trace, before)) is None:
            return False
        self.broken = further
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
        self._asked = set()
        for observation, trace in self.runs:
            self._retell(Proposal(observation.proposal.stimulus), observation, trace)

    def _retell(self, proposal: Proposal, observation: Observation, trace: Trace | None) -> None:
        judged = (
            replace(observation, proposal=proposal) if trace is None else self._judge.observe(proposal, trace)
        )
        if trace is not None and judged.failure is None:
            judged = replace(judged, digest=self._strategy.digest(self._judge.with_numbers(trace)))
        self._strategy.tell(judged)


@dataclass(frozen=True, eq=False, repr=False)
class Limit(Answer):
    """The `Answer` of `mine`. `limit` is the tightest value of `name` that no run broke, which is no proof.
    It is None if no run was seen to keep any.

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
            return f"No limit was seen to hold: a run breaks even {self.name} = {self.broken:.6g}."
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
        self._prepare(
            model, recorded, spec, parameterization, endless(budget), seed, sampling=True, **execution
        )

    def answer(self, result: Result) -> Limit:
        strategy: Any = self.search.strategy
        family, reused = self.family, len(self.reused)
        runs = [Simulation(family.model, one, k, trace) for k, (one, trace) in enumerate(strategy.runs)]
        records, spent = self._confirm_furthest(runs)
        broken = records[-1][1] if records else None
        unbroken = family.tightest if broken is None else min(broken + 1, family.loosest)
        at_limit = [run.observation for run in self._judged(runs, unbroken)]
        notes = run_notes(at_limit, "They may hide worse.")
        holds = not all(undecided(one) or one.violated for one in at_limit)
        limit = family.value(unbroken) if holds and broken != family.loosest else None

        rank = unbroken if broken is None else broken
        judged, history = (
            self._judged(runs, rank),
            History(family.model, Problem(self.search.space, family.at(rank))),
        )
        for run in judged[reused:]:
            history.add(run.observation, run.recorded)
        result = replace(
            history.result(result.reason, result.seconds),
            reason=result.reason,  # it has its remarks already
            assertions=result.assertions,
            confirmations=result.confirmations + spent,
        )
        if broken is None:
            return Limit(result, notes, family.name, limit, None, None, ())
        forcing = replace(judged[records[-1][0]], index=max(records[-1][0] - reused, -1))
        result = replace(result, counterexamples=(forcing,), closest=forcing)
        progress = tuple((max(k + 1 - reused, 0), family.value(reached)) for k, reached in records)
        return Limit(result, notes, family.name, limit, family.value(broken), forcing, progress)

    def _judged(self, runs: Sequence[Simulation], rank: int) -> list[Simulation]:
        """The runs, with what their traces say about the formula of this rank."""
        judge = Judge(self.family.model, self.family.at(rank))

        def again(run: Simulation, trace: Trace) -> Simulation:
            before, now = run.observation, judge.observe(run.observation.proposal, trace)
            return replace(run, observation=replace(now, fresh=before.fresh, repeatable=before.repeatable))

        return [run if run.recorded is None else again(run, run.recorded) for run in runs]

    def _confirm_furthest(self, runs: list[Simulation]) -> tuple[list[tuple[int, int]], int]:
        """Correct `runs` until the one that breaks the loosest value is confirmed to break it.

        Returns each run that went further than all before, with its rank, and the simulations spent.
        """
        spent, stored = 0, set(range(len(self.reused)))
        while True:
            records: list[tuple[int, int]] = []
            for run in runs:
                rank = self.family.broken_beyond(run.recorded, records[-1][1] if records else None)
                records += [] if rank is None else [(run.index, rank)]
            if not records:
                return records, spent
            index, rank = records[-1]
            if index in stored:  # the model may have changed, so a stored trace is no evidence
                runs[index], spent = self.simulated_again(runs[index], self.family.at(rank)), spent + 1
                stored.remove(index)
                if not runs[index].observation.violated:
                    for other in stored:
                        runs[other] = replace(runs[other], recorded=None)
                continue
            if runs[index].stimulus.refinement == FINEST:
                return records, spent
            runs[index] = run = self.confirmed(self._judged([runs[index]], rank)[0], self.family.at(rank))
            spent += run.observation.confirmations
            if run.observation.violated and self.family.broken_beyond(run.recorded, rank) is None:
                return records, spent
            if run.failure or not (run.observation.violated or run.observation.refuted):
                runs[index] = replace(run, recorded=None)  # it is in doubt, and there is no better trace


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
    """The tightest value of `free`, a threshold or time bound in `formula`, that no run of `model` breaks.

    `budget`, `seed`, `observers` and `history` are as for `falsify`.
    The `options` are `bounds`, the lowest and highest value to consider; `reuse`, earlier results or runs of
    this model, whose stored traces cost no simulation; and `strategy`, `parameterization`, `initial`,
    `timeout`, `workers`, `isolate` and `cluster` as for `falsify`.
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
