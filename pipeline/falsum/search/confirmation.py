"""Checking that a violation comes from the system, and not from its solver or from an earlier simulation."""

from dataclasses import replace

from falsum.search.runner import Observed, Runner
from falsum.search.strategy import Observation
from falsum.systems.execution import Inline
from falsum.systems.model import FINEST

FINER_TIME = 20  # how many times its timeout a simulation gets when it is integrated more finely
_UNBRANCHED = "from the initial state, so snapshots are no longer used"


class Confirmer:
    """Simulates a violation again: more finely if the model can, and in a new process if `afresh`.

    A simulator that gives another answer in a new process makes `runner` use one for each simulation.
    """

    def __init__(self, runner: Runner, afresh: bool) -> None:
        self._runner, model = runner, runner.model
        self._repeats, self.active = afresh, afresh or model.refinable or model.stepped or model.snapshots
        timeout = runner.timeout and runner.timeout * (FINER_TIME if model.refinable else 1)
        isolate = afresh or not isinstance(runner.executor, Inline)
        if self.active:
            self._again = Runner(
                model, runner.judge, timeout=timeout, isolate=isolate, cluster=runner.cluster
            )
            self._again.has_worked = True
            # Built-in plants keep no state, and the adapters that refine make a new instance each time.
            self._again.executor.fresh_workers = not (model.builtin or model.refinable)

    @property
    def steps(self) -> int:
        return self._again.steps if self.active else 0

    def prepare(self) -> None:
        """Load a built-in plant's worker during the search. Another simulator might need a licence."""
        if self.active and self._runner.model.builtin:
            self._again.executor.prepare(1)

    def close(self) -> None:
        if self.active:
            self._again.executor.close()

    def confirm(self, found: Observed) -> Observed:
        """The simulation that stands for this input: `found`, or the one that corrects it."""
        if not self.active:
            return found
        first, before = found.observation, self.steps
        length, sharing = None if self._runner.model.whole_findings else first.length, self._runner.sharing
        checked = self._checked(_with_length(found, length))
        if checked.observation.failure is not None and length != first.length:
            # A crash or a timeout in the rest of the run takes nothing from the part that violated.
            self._runner.sharing, spent = sharing, checked.observation.confirmations
            checked = self._checked(_with_length(found, first.length))
            checked = _noted(checked, confirmations=checked.observation.confirmations + spent)
        steps = (first.steps or 0) + self.steps - before
        return _noted(_with_length(checked, first.proposal.stimulus.length), steps=steps)

    def confirm_assertion(self, found: Observed) -> Observed:
        """A solver's error can trip an assertion too, so it must also fail one level finer."""
        first, before = found.observation, self.steps
        stimulus = replace(first.proposal.stimulus, refinement=first.proposal.stimulus.refinement + 1)
        fine = self._again.run(replace(first.proposal, stimulus=stimulus))
        spent = {"confirmations": 1, "steps": (first.steps or 0) + self.steps - before}
        if fine.observation.assertion or fine.observation.failure is not None:
            return _noted(found, **spent)
        return _noted(fine, **spent, refuted="An assertion failed, but not when integrated more finely.")

    def _checked(self, found: Observed) -> Observed:
        first = found.observation
        if first.branched or first.length != first.proposal.stimulus.length:
            found = self._from_the_start(found)
        if not found.observation.violated:
            return found
        if self._runner.model.refinable:
            refined = self._refine(found)
            return _noted(
                refined, confirmations=refined.observation.confirmations + found.observation.confirmations
            )
        return self._repeat(found) if self._repeats and not found.observation.confirmations else found

    def _from_the_start(self, found: Observed) -> Observed:
        """A user's snapshot may lack part of the state, so nothing that rests on one is a finding.

        This also completes a short run, if the model's findings are whole.
        """
        first, again = found.observation, self._again.run(found.observation.proposal)
        if _violates_alike(first, again.observation) and bool(first.assertion) <= bool(
            again.observation.assertion
        ):
            return _noted(again, confirmations=1)
        self._runner.sharing = False
        return _noted(again, confirmations=1, refuted=_change(first, again.observation, _UNBRANCHED))

    def _refine(self, found: Observed) -> Observed:
        """Integrate ever more finely, until two levels agree or the violation is gone."""
        first, coarse = found.observation, found
        start, step = first.proposal.stimulus.refinement, self._runner.model.step
        for spent, level in enumerate(range(start + 1, FINEST + 1), 1):
            stimulus = replace(first.proposal.stimulus, refinement=level)
            fine = self._again.run(replace(first.proposal, stimulus=stimulus))
            if _converged(coarse.observation, fine.observation) or _blow_up_together(coarse, fine, step):
                return _noted(coarse, confirmations=spent)
            change = _change(coarse.observation, fine.observation, "when integrated more finely")
            if fine.observation.failure is not None:
                break
            if not fine.observation.violated:
                return _noted(fine, confirmations=spent, refuted=change)
            if level < FINEST:
                coarse = fine
        question = f"{change} Set the model's solver, tolerance or step so that they agree."
        return _in_part(coarse, fine.observation, question, spent)

    def _repeat(self, found: Observed) -> Observed:
        first, again = found.observation, self._again.run(found.observation.proposal)
        if _violates_alike(first, again.observation):
            return _noted(found if first.fresh else again, confirmations=1)
        if first.fresh:
            return _noted(found, confirmations=1, repeatable=False)
        change = _change(first, again.observation, "in a new process, with no simulation before it")
        if isinstance(self._runner.executor, Inline):
            return _doubted(found, f"{change} Set isolate=true, so that each can get its own.", 1)
        self._runner.executor.fresh_workers = True
        return _noted(again, confirmations=1, refuted=change)


def heed(runner: Runner, refuted: str | None) -> None:
    """Avoid what once made a violation up, as the Confirmer that said how it was `refuted` did."""
    if refuted and _UNBRANCHED in refuted:
        runner.sharing = False
    elif refuted and not runner.model.refinable:
        runner.executor.fresh_workers = True


def _violates_alike(first: Observation, second: Observation) -> bool:
    pairs = zip((first, *first.each), (second, *second.each), strict=False)
    return all(other.violated for one, other in pairs if one.violated)


def _converged(coarse: Observation, fine: Observation) -> bool:
    """Both violate, and by more than they differ. A solver that diverges at both levels fails this."""
    pairs = zip(coarse.each or [coarse], fine.each or [fine], strict=False)
    return _violates_alike(coarse, fine) and not any(
        abs(one.robustness - other.robustness) > abs(other.robustness) for one, other in pairs if one.violated
    )


def _blow_up_together(coarse: Observed, fine: Observed, step: float) -> bool:
    """A true blow-up has no last value to agree on, but its time is the same at every level."""
    ends = [one.trace.time[-1] for one in (coarse, fine) if one.trace and one.trace.stopped]
    together = len(ends) == 2 and abs(ends[0] - ends[1]) <= step
    return together and _violates_alike(coarse.observation, fine.observation)


def _change(first: Observation, second: Observation, circumstance: str) -> str:
    return f"A simulation {_outcome(first)}, but {_outcome(second)} {circumstance}."


def _outcome(observation: Observation) -> str:
    if observation.failure is not None:
        return f"failed ({observation.failure.splitlines()[0]})"
    return f"had robustness {observation.robustness:.6g}"


def _with_length(observed: Observed, length: int | None) -> Observed:
    proposal = observed.observation.proposal
    if length == proposal.stimulus.length:
        return observed
    return _noted(observed, proposal=replace(proposal, stimulus=replace(proposal.stimulus, length=length)))


def _noted(observed: Observed, **facts: object) -> Observed:
    return Observed(observed.observation.with_all(**facts), observed.trace)


def _in_part(coarse: Observed, fine: Observation, question: str, confirmations: int) -> Observed:
    """Of several requirements, those stand on whose violation the two levels agree."""
    found, doubted = _noted(coarse, confirmations=confirmations), _doubted(coarse, question, confirmations)
    each = tuple(
        own if _converged(own, finer) else in_doubt
        for own, finer, in_doubt in zip(
            found.observation.each, fine.each, doubted.observation.each, strict=False
        )
    )
    stands = any(own.violated for own in each)
    return Observed(replace(found.observation, each=each), found.trace) if stands else doubted


def _doubted(observed: Observed, question: str, confirmations: int) -> Observed:
    return _noted(observed, violated=False, undecided=True, question=question, confirmations=confirmations)
