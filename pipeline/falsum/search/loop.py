"""The one loop that owns simulation, budget, stopping and recording."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from falsum.errors import FalsumError
from falsum.inputs.feasibility import Feasibility
from falsum.inputs.parameterization import Parameterization
from falsum.inputs.repair import Repair
from falsum.inputs.stimulus import Stimulus
from falsum.logic.trace import Trace
from falsum.plurals import counted
from falsum.search.budget import Budget
from falsum.search.confirmation import Confirmer, heed
from falsum.search.history import History, Recall
from falsum.search.initial import stimulus_of
from falsum.search.judge import Judge
from falsum.search.problems import Requirements, problems_of
from falsum.search.repeats import Repeats
from falsum.search.result import Result, Simulation
from falsum.search.reuse import Reuse
from falsum.search.runner import Observed, Runner
from falsum.search.shortcuts import may_share, stop_when_settled
from falsum.search.strategy import Observation, Proposal, Strategy
from falsum.search.strategy_catalog import StrategySpec, make_strategy
from falsum.search.watchdog import CONTROL, Watchdog
from falsum.systems.model import FINEST, Model
from falsum.systems.watching import watching

UNFINISHED = "Stopped unfinished, because the search had ended."
DOUBTS = 3  # if the first so many simulations all raise a question, the search stops to ask it

Observer = Callable[[Observation, Trace | None], object]


class Target(NamedTuple):
    """One requirement, and the strategy that seeks its counterexamples."""

    history: History
    strategy: Strategy


class Search:
    """Making one checks its arguments, which are those of `falsify`, and simulates nothing.

    When `sampling`, every proposal is simulated, violations are data, and only one that is the worst so
    far is confirmed, unless `confirm_all` is set.
    With `whole_runs`, none ends once the formula is settled, since its trace serves other ends too.
    """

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
        reuse: Iterable[Result | Simulation] = (),
        confirm: bool = False,
        sampling: bool = False,
        confirm_all: bool = False,
        whole_runs: bool = False,
        between: str | None = None,
    ) -> None:
        _check(model, seed)
        model = model.read_as(between=between) if between else model
        self.model, self.budget = model, Budget.of(budget)
        self._confirms_only_worst = sampling and not confirm_all
        self.problem, each = problems_of(model, formula, parameterization, self.budget.counts_steps)
        self.space, self.history = self.problem.space, History(model, self.problem, each)
        judge = Judge(model, self.problem.formula, [problem.formula for problem in each.values()])
        self.runner = Runner(model, judge, workers=workers, timeout=timeout, isolate=isolate, cluster=cluster)
        self.runner.sharing = may_share(model) and not sampling
        if not (sampling or whole_runs):
            stop_when_settled(
                self.runner, self.budget, [one.formula for one in each.values() or [self.problem]]
            )
        self._confirmer = Confirmer(self.runner, afresh=confirm)
        with watching(loading=True) as self.strategy_opened:
            self._targets = []
            for i, history in enumerate(self.history.by_requirement):
                rng = np.random.default_rng([seed, i] if i else seed)
                self._targets.append(Target(history, make_strategy(strategy, history.problem, rng)))
        self._rng = np.random.default_rng([seed, 0, 1])
        self.feasibility = Feasibility(model)
        if isinstance(initial, str | Mapping) or not isinstance(initial, Iterable):
            raise FalsumError(f"'initial' must be a list of inputs or counterexamples, not {initial!r}.")
        self.initial = known = [stimulus_of(model, values, self.feasibility) for values in initial]
        self.repair = Repair(self.feasibility, known, self.space, self._rng)
        self._reuse = Reuse(reuse, judge, self.feasibility)
        self._queue = [Proposal(stimulus, "initial") for stimulus in known]  # before any strategy's
        self._queue += [self._reuse.first] if self._reuse.first else []
        self._repeats = Repeats(model)
        self._skips_repeats = not (model.stochastic or sampling)  # every draw of a sample must count
        self._recall: Recall = lambda index: None
        self._pending: list[Proposal] = []
        self._unasked: set[Stimulus] = set()  # replayed before any strategy proposed them
        self._refinement = 0  # the coarsest integration that has not been caught making a violation up
        self._out_of_steps = False  # the latest proposal did not fit into the budget
        self._turn, self._longest, self._start = 0, 0.0, monotonic()
        self._watchdog = Watchdog()

    @property
    def strategy(self) -> Strategy:
        """That of the first requirement."""
        return self._targets[0].strategy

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
        # Surrogates underflow as a matter of course, and the user's script may have NumPy raise.
        with self.runner, closing(self._confirmer), np.errstate(under="ignore"):
            spent = max(spent, self._replay(history))
            self._start = monotonic() - spent
            self._watchdog.forgive()
            if reason := self._ended():
                self._pending.clear()
            else:
                reason = self._search(observers)
        for proposal in self._pending:
            self._record(Observation(proposal, failure=UNFINISHED), None, observers)
        seconds = monotonic() - self._start
        explored = [target.strategy.explored() for target in self._open_targets()[:1]]
        sentences = [self._ended() or reason, self._reuse.remark, *explored]
        result = self.history.result(" ".join(filter(None, sentences)), seconds, self._recall)
        return replace(result, gave_up=self._watchdog.gives_up or result.closest is None)

    def _search(self, observers: Sequence[Observer]) -> str:
        deadline = self._start + self.budget.limit("seconds")
        self.runner.executor.prepare(self.budget.limit("simulations") - self.history.simulations)
        self._confirmer.prepare()
        for proposal in self._pending:
            self.runner.submit(proposal)
        while not (reason := self._ended()):
            while self._has_room():
                if new := self._propose():
                    self.runner.submit(new)
            if self._pending:
                self._collect(deadline, observers)
        # What is under way has been paid for, so it gets about the time that it should need.
        deadline = min(deadline, monotonic() + 2 * self._longest + 5)
        while self._pending and self._collect(deadline, observers):
            pass
        return reason

    def _replay(self, history: Iterable[Observation]) -> float:
        """Ask and tell in the order of the first time. Returns the seconds that its simulations took."""
        spent = 0.0
        for observation in history:
            while self._has_room():
                self._propose()
            stimulus = observation.proposal.stimulus
            if asked := self._take_pending(lambda proposal: proposal.stimulus == stimulus):  # noqa: B023
                # With several workers, the seed drawn now need not be the one that it ran with.
                observation = replace(observation, proposal=replace(asked, stimulus=stimulus))
            else:
                self._unasked.add(stimulus)
            self._record(observation, None, ())
            self.runner.has_worked |= observation.failure is None
            heed(self.runner, observation.refuted)
            spent += observation.seconds / self.runner.executor.capacity
        return spent

    def _take_pending(self, matches: Callable[[Proposal], bool]) -> Proposal | None:
        return next((self._pending.pop(i) for i, one in enumerate(self._pending) if matches(one)), None)

    def _wants_more(self, target: Target) -> bool:
        return len(target.history.counterexamples) < self.budget.limit("counterexamples")

    def _open_targets(self) -> list[Target]:
        return [target for target in self._targets if self._wants_more(target)]

    def _for_open_targets(self, observation: Observation) -> list[tuple[Strategy, Observation]]:
        """Each strategy that still seeks counterexamples, with the outcome for its requirement."""
        each = zip(self._targets, observation.by_requirement(len(self._targets)), strict=True)
        return [(target.strategy, own) for target, own in each if self._wants_more(target)]

    def _has_room(self) -> bool:
        return (
            len(self._pending) < self.runner.executor.capacity
            and self.history.simulations + len(self._pending) < self.budget.limit("simulations")
            and bool(self._open_targets())
            and self._repeats.waiting < self.runner.executor.capacity
            and not self._repeats.exhausted
            and not self._out_of_steps
        )

    def _propose(self) -> Proposal | None:
        """The next proposal, which is then pending; or None if its outcome needs no simulation."""
        if (proposal := self._ask()) is None:
            return None
        stimulus = proposal.stimulus
        if stimulus in self._unasked:
            self._unasked.remove(stimulus)
            return None
        promised = sum(map(self.runner.most_steps, self._pending)) + self.history.counts["steps"]
        if promised and promised + self.runner.most_steps(proposal) > self.budget.limit("steps"):
            self._out_of_steps = True
            return None
        if self.model.stochastic and stimulus.seed is None:
            stimulus = replace(stimulus, seed=int(self._rng.integers(2**31)))
        if self.model.refinable:  # a finer level must remain, to confirm it with
            stimulus = replace(
                stimulus, refinement=min(max(stimulus.refinement, self._refinement), FINEST - 1)
            )
        self._pending.append(
            proposal if stimulus is proposal.stimulus else replace(proposal, stimulus=stimulus)
        )
        return self._pending[-1]

    def _ask(self) -> Proposal | None:
        if self._queue:
            return self._queue.pop(0)
        controlling = any(proposal.origin == CONTROL for proposal in self._pending)
        if self._watchdog.wants_control and self.history.closest and not controlling:
            return Proposal(self.history.closest.stimulus, CONTROL)
        targets = self._open_targets()
        target = targets[self._turn % len(targets)]
        proposal, name = target.strategy.ask(), type(target.strategy).__name__
        self._turn += 1
        if not isinstance(proposal, Proposal):
            raise FalsumError(
                f"{name}.ask must return falsum.Proposal(stimulus), not {type(proposal).__name__}."
            )
        repaired, length = self.repair(proposal.stimulus), proposal.stimulus.length
        if length is not None:
            is_short = self.model.stepped and length < self.model.time.size
            repaired = replace(repaired, length=int(length) if is_short else None)
        if breach := self.feasibility.breach(repaired):  # an illegal input would give a false counterexample
            raise FalsumError(f"{name}.ask proposed an input that is not allowed: {breach}")
        proposal = proposal if repaired is proposal.stimulus else replace(proposal, stimulus=repaired)
        may_be_known = self._skips_repeats and proposal.stimulus not in self._unasked  # those were told
        if may_be_known and self._repeats.answers(proposal, target.strategy, self._targets.index(target)):
            return None
        return proposal

    def _collect(self, deadline: float, observers: Sequence[Observer]) -> bool:
        if (observed := self.runner.collect(max(deadline - monotonic(), 0))) is None:
            return False
        self._take_pending(lambda proposal: proposal is observed.observation.proposal)
        self._longest = max(self._longest, observed.observation.seconds)
        observation, trace = self._confirmed(observed)
        if self._reuse.is_confirmed(Observed(observation, trace)):
            observation = observation.with_all(reused=True)
        if trace is not None and observation.failure is None:
            observation = self._with_digests(observation, trace)
        self._record(observation, trace, observers)
        return True

    def _confirmed(self, observed: Observed) -> Observed:
        first = observed.observation
        if (
            self.model.refinable
            and not (first.violated or first.branched)
            and self.history.lacks(first.assertion)
        ):
            observed = self._confirmer.confirm_assertion(observed)
        observation, closest = observed.observation, self.history.closest
        if observation.assertion and observation.branched:
            return self._confirmer.confirm(observed)
        if not (observation.violated and self._confirmer.active):
            return observed
        if self._confirms_only_worst:
            is_worst = not self.history.counterexamples or (
                closest and observation.robustness < closest.robustness
            )
            return self._confirmer.confirm(observed) if is_worst else observed
        if any(own.violated for _, own in self._for_open_targets(observation)):
            return self._confirmer.confirm(observed)
        return Observed(observation.with_all(unconfirmed=True), observed.trace)

    def _with_digests(self, observation: Observation, trace: Trace) -> Observation:
        each = zip(self._targets, observation.by_requirement(len(self._targets)), strict=True)
        trace = self.runner.judge.with_numbers(trace)
        digested = [
            replace(own, digest=_digest(target.strategy, trace)) if self._wants_more(target) else own
            for target, own in each
        ]
        return replace(observation, each=tuple(digested)) if observation.each else digested[0]

    def _record(self, observation: Observation, trace: Trace | None, observers: Sequence[Observer]) -> None:
        # Observers come first, so that the journal has the simulation whatever happens to the strategy.
        for observer in observers:
            observer(observation, trace)
        learners = self._for_open_targets(observation)  # before the history can close a target
        self._watchdog.add(observation)
        self.history.add(observation, trace)
        self._refinement = max(self._refinement, observation.proposal.stimulus.refinement)
        if observation.proposal.origin != CONTROL:
            for strategy, own in learners:
                strategy.tell(own)
        if self._skips_repeats:
            self._repeats.add(observation)
        if self._reuse.first and observation.proposal.id == self._reuse.first.id and self._open_targets():
            self._learn_from_earlier(trace or self._recall(len(self.history.progress) - 1))

    def _learn_from_earlier(self, trace: Trace | None) -> None:
        """The strategies are told of the reused simulations. The history is not: they are no evidence."""
        priors, retries = self._reuse.priors(trace)
        self._queue += retries
        for prior, its_trace in priors:
            for strategy, own in self._for_open_targets(self._with_digests(prior, its_trace)):
                strategy.tell(own)

    def _ended(self) -> str | None:
        """Why the search is over, if it is."""
        done, failures, targets = self.history.simulations, self.history.failures, self._open_targets()
        if not targets:
            return f"Found {counted(len(self.history.counterexamples), 'counterexample')}."
        if self._watchdog.gives_up and self.history.closest:
            return (
                f"Stopped after {done} simulations: the simulator now fails even on the input of simulation "
                f"{self.history.closest.index + 1}, which worked. {self._watchdog.last_failure}"
            )
        if done >= self.budget.limit("simulations"):
            reason = f"The budget of {counted(done, 'simulation')} is spent."
        elif self._out_of_steps and not self._pending:
            reason = f"The budget of {counted(self.budget.steps or 0, 'step')} is spent."
        elif monotonic() - self._start >= self.budget.limit("seconds"):
            reason = f"The budget of {self.budget.seconds:g} s is spent."
        elif all(target.strategy.conclusion for target in targets):
            reason = str(targets[0].strategy.conclusion)
        elif self._repeats.exhausted and not self._pending:
            reason = f"After {counted(done, 'simulation')}, the strategy proposes no new input."
        elif self._watchdog.gives_up or self.history.counts["question"] == done >= DOUBTS:
            reason = f"Stopped after {done} simulations."
        else:
            return None
        if done == len(failures) > 0:
            return f"{reason} Every simulation failed. The first: {failures[0].failure}"
        return reason + (f" {counted(len(failures), 'simulation')} failed." if failures else "")


def _check(model: Model, seed: int) -> None:
    if not isinstance(model, Model):
        raise FalsumError(f"Expected a falsum.Model, as Model() or load_model() give, not {model!r}.")
    if not model.variables:
        raise FalsumError(f"Model '{model.name}' has no inputs or parameters, so there is nothing to search.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise FalsumError(f"'seed' must be a whole number of 0 or more, not {seed!r}.")


def _digest(strategy: Strategy, trace: Trace) -> np.ndarray | None:
    """As an array, which is what a resumed strategy would be told."""
    if (digest := strategy.digest(trace)) is None:
        return None
    if (array := np.asarray(digest)).dtype == object:
        raise FalsumError(
            f"{type(strategy).__name__}.digest must return an array, not {type(digest).__name__}."
        )
    return array
