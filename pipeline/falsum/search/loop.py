"""The one loop that owns simulation, budget, stopping and recording."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

import numpy as np

from falsum.errors import FalsumError
from falsum.inputs.feasibility import Feasibility
from falsum.inputs.parameterization import Parameterization
from falsum.inputs.repair import Repair
from falsum.inputs.space import Space
from falsum.inputs.stimulus import Stimulus
from falsum.logic import structure
from falsum.logic.formula import And, Formula, Named
from falsum.logic.trace import Trace
from falsum.plurals import counted
from falsum.search.budget import Budget
from falsum.search.history import History, Recall
from falsum.search.initial import stimulus_of
from falsum.search.judge import Judge
from falsum.search.result import Result
from falsum.search.runner import Runner
from falsum.search.strategy import Observation, Problem, Proposal, Strategy, StrategySpec, make_strategy
from falsum.search.watchdog import CONTROL, Watchdog
from falsum.systems.formulas import requirement_of
from falsum.systems.model import Model

UNFINISHED = "Stopped unfinished, because the search had ended."

Requirements = Formula | str | Sequence[Formula | str] | Mapping[str, Formula | str]
Observer = Callable[[Observation, Trace | None], object]


@dataclass(frozen=True, eq=False)
class Attack:
    """The search for the counterexamples of one requirement."""

    judge: Judge
    strategy: Strategy
    history: History


class Search:
    """Making one checks its arguments, which are those of `falsify`, and simulates nothing."""

    def __init__(
        self,
        model: Model,
        formula: Requirements,
        strategy: StrategySpec = "auto",
        parameterization: str | Mapping[str, Any] | Parameterization = "adaptive",
        budget: int | Mapping[str, Any] | Budget = 300,
        seed: int = 0,
        timeout: float | None = None,
        workers: int = 1,
        *,
        isolate: bool = False,
        cluster: str | None = None,
        initial: Iterable[Any] = (),
    ) -> None:
        if not isinstance(model, Model):
            raise FalsumError(f"Expected a falsum.Model, as Model() or load_model() give, not {model!r}.")
        if not model.variables:
            raise FalsumError(
                f"Model '{model.name}' has no inputs or parameters, so there is nothing to search."
            )
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise FalsumError(f"'seed' must be a whole number of 0 or more, not {seed!r}.")
        self.model, self.budget = model, Budget.of(budget)
        formulas = {name: requirement_of(model, given) for name, given in _named(formula).items()}
        self.several = len(formulas) > 1
        named = [Named(formula, name) for name, formula in formulas.items()]
        whole = And(tuple(named)) if self.several else named[0].operand
        self.runner = Runner(model, whole, workers=workers, timeout=timeout, isolate=isolate, cluster=cluster)
        self.feasibility = Feasibility(model)
        # Known before the first proposal: inputs matter as long as a requirement or a constraint looks.
        span = structure.horizon(whole, model.step) if structure.is_bounded(whole) else math.inf
        self.space = Space(model, Parameterization.of(parameterization), max(span, self.feasibility.span))
        self.problem = Problem(self.space, whole)
        self.history = History(model, self.problem)
        self.attacks: dict[str, Attack] = {}
        for i, (name, one) in enumerate(formulas.items()):
            problem = Problem(self.space, one) if self.several else self.problem
            self.attacks[name] = Attack(
                Judge(model, one) if self.several else self.runner.judge,
                make_strategy(strategy, problem, np.random.default_rng([seed, i] if i else seed)),
                History(model, problem) if self.several else self.history,
            )
        self._rng = np.random.default_rng([seed, 0, 1])
        self._initial = [stimulus_of(model, known, self.feasibility) for known in initial]
        self.repair = Repair(self.feasibility, self._initial, self.space, self._rng)
        self._pending: dict[int, Proposal] = {}  # by ticket; negative while a history is replayed
        self._unasked: set[Stimulus] = set()  # replayed before any strategy proposed them
        self._turn, self._longest, self._start = 0, 0.0, monotonic()
        self._watchdog = Watchdog()
        self._recall: Recall = lambda index: None

    @property
    def strategy(self) -> Strategy:
        """That of the first requirement."""
        return next(iter(self.attacks.values())).strategy

    def run(
        self,
        observers: Sequence[Observer] = (),
        history: Iterable[Observation] = (),
        recall: Recall | None = None,
        spent: float = 0.0,
    ) -> Result:
        """Search until the budget is spent, calling `observers` after each new simulation.

        `history` resumes a search: it is replayed through the strategy, without simulating or observers.
        `recall(index)` may supply the stored trace of one of its simulations, and `spent` its seconds.
        """
        self._recall = recall or self._recall
        with self.runner as runner:
            spent = max(spent, self._replay(history))
            self._start = monotonic() - spent
            self._watchdog.forgive()
            deadline = self._start + self.budget.limit("seconds")
            if not self._ended():
                runner.executor.prepare(self.budget.limit("simulations") - len(self.history.progress))
                self._pending = {runner.submit(proposal): proposal for proposal in self._pending.values()}
            else:
                self._pending.clear()
            while not (reason := self._ended()):
                while self._has_room():
                    proposal = self._propose()
                    self._pending[runner.submit(proposal)] = proposal
                self._collect(deadline, observers)
            # What is under way has been paid for, so it gets about the time that it should need.
            deadline = min(deadline, monotonic() + 2 * self._longest + 5)
            while self._pending and self._collect(deadline, observers):
                pass
        for proposal in self._pending.values():
            self._record(Observation(proposal, failure=UNFINISHED), None, observers)
        return self.result(self._ended() or reason)

    def result(self, reason: str = "The search was interrupted.") -> Result:
        """What has been found so far."""
        seconds = monotonic() - self._start
        attacks = self.attacks.items() if self.several else ()
        each = {name: attack.history.result(reason, seconds, self._recall, {}) for name, attack in attacks}
        result = self.history.result(reason, seconds, self._recall, each)
        return replace(result, gave_up=self._watchdog.gives_up or result.closest is None)

    def _replay(self, history: Iterable[Observation]) -> float:
        """Ask and tell in the order of the first time. Returns the seconds that its simulations took."""
        spent, ticket = 0.0, 0
        for observation in history:
            while self._has_room():
                ticket -= 1
                self._pending[ticket] = self._propose()
            stimulus = observation.proposal.stimulus
            asked = next((key for key, mine in self._pending.items() if mine.stimulus == stimulus), None)
            if asked is None:
                self._unasked.add(stimulus)
            else:
                # With several workers, the seed drawn now need not be the one that it ran with.
                proposal = replace(self._pending.pop(asked), stimulus=stimulus)
                observation = replace(observation, proposal=proposal)
            self._record(observation, None, ())
            self.runner.successes += observation.failure is None
            spent += observation.seconds / self.runner.executor.capacity
        return spent

    def _unresolved(self) -> list[Attack]:
        wanted = self.budget.limit("counterexamples")
        return [attack for attack in self.attacks.values() if len(attack.history.counterexamples) < wanted]

    def _has_room(self) -> bool:
        return (
            len(self._pending) < self.runner.executor.capacity
            and len(self.history.progress) + len(self._pending) < self.budget.limit("simulations")
            and bool(self._unresolved())
        )

    def _propose(self) -> Proposal:
        while (proposal := self._ask()).stimulus in self._unasked:
            self._unasked.remove(proposal.stimulus)
        if self.model.stochastic and proposal.stimulus.seed is None:
            seeded = replace(proposal.stimulus, seed=int(self._rng.integers(2**31)))
            return replace(proposal, stimulus=seeded)
        return proposal

    def _ask(self) -> Proposal:
        if self._initial:
            return Proposal(self._initial.pop(0), "initial")
        controlling = any(proposal.origin == CONTROL for proposal in self._pending.values())
        if self._watchdog.wants_control and self.history.closest and not controlling:
            return Proposal(self.history.closest.stimulus, CONTROL)
        attacks = self._unresolved()
        strategy = attacks[self._turn % len(attacks)].strategy
        proposal, kind = strategy.ask(), type(strategy)
        self._turn += 1
        if not isinstance(proposal, Proposal):
            raise FalsumError(
                f"{kind.__name__}.ask must return falsum.Proposal(stimulus), not {type(proposal).__name__}."
            )
        repaired = self.repair(proposal.stimulus)
        # Someone else's strategy need not use Space, and an illegal input would give a false counterexample.
        if not kind.__module__.startswith("falsum.") and (breach := self.feasibility.breach(repaired)):
            raise FalsumError(f"{kind.__name__}.ask proposed an input that is not allowed: {breach}")
        return proposal if repaired is proposal.stimulus else replace(proposal, stimulus=repaired)

    def _collect(self, deadline: float, observers: Sequence[Observer]) -> bool:
        if (done := self.runner.collect(max(deadline - monotonic(), 0))) is None:
            return False
        ticket, (observation, trace) = done
        del self._pending[ticket]
        self._longest = max(self._longest, observation.seconds)
        if trace is not None and self.several:
            unresolved = self._unresolved()
            each = [
                _digested(attack.judge.observe(observation.proposal, trace), attack, trace, unresolved)
                for attack in self.attacks.values()
            ]
            observation = replace(observation, each=tuple(each))
        elif trace is not None and (digest := _digest(self.strategy, trace)) is not None:
            observation = replace(observation, digest=digest)
        self._record(observation, trace, observers)
        return True

    def _record(self, observation: Observation, trace: Trace | None, observers: Sequence[Observer]) -> None:
        # Observers come first, so that the journal has the simulation whatever happens to the strategy.
        for observer in observers:
            observer(observation, trace)
        self._watchdog.add(observation)
        if self.several:
            self.history.add(observation, trace)
        unresolved = self._unresolved()
        for i, attack in enumerate(self.attacks.values()):
            own = observation
            if observation.each:
                own = replace(observation.each[i], proposal=observation.proposal, seconds=observation.seconds)
            attack.history.add(own, trace)
            if attack in unresolved and observation.proposal.origin != CONTROL:
                attack.strategy.tell(own)

    def _ended(self) -> str | None:
        """Why the search is over, if it is."""
        done, failures = len(self.history.progress), self.history.failures
        if not self._unresolved():
            return f"Found {counted(len(self.history.counterexamples), 'counterexample')}."
        if self._watchdog.gives_up and self.history.closest:
            return (
                f"Stopped after {done} simulations: the simulator now fails even on the input of simulation "
                f"{self.history.closest.index + 1}, which worked. {self._watchdog.last_failure}"
            )
        if done >= self.budget.limit("simulations"):
            reason = f"The budget of {counted(done, 'simulation')} is spent."
        elif monotonic() - self._start >= self.budget.limit("seconds"):
            reason = f"The budget of {self.budget.seconds:g} s is spent."
        elif all(attack.strategy.conclusion for attack in self._unresolved()):
            reason = str(self._unresolved()[0].strategy.conclusion)
        elif self._watchdog.gives_up:
            reason = f"Stopped after {done} simulations."
        else:
            return None
        if done == len(failures) > 0:
            return f"{reason} Every simulation failed. The first: {failures[0].failure}"
        return reason + (f" {counted(len(failures), 'simulation')} failed." if failures else "")


def _digested(observation: Observation, attack: Attack, trace: Trace, wanted: list[Attack]) -> Observation:
    return replace(observation, digest=_digest(attack.strategy, trace)) if attack in wanted else observation


def _digest(strategy: Strategy, trace: Trace) -> np.ndarray | None:
    """As an array, which is what a resumed strategy would be told."""
    if (digest := strategy.digest(trace)) is None:
        return None
    if (array := np.asarray(digest)).dtype == object:
        raise FalsumError(
            f"{type(strategy).__name__}.digest must return an array, not {type(digest).__name__}."
        )
    return array


def _named(given: Requirements) -> Mapping[str, Formula | str]:
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) else [given]
        given = {f"requirement{i}": formula for i, formula in enumerate(listed, 1)}  # type: ignore[misc]
    if not given:
        raise FalsumError("No requirement was given.")
    return given
