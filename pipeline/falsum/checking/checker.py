"""Checks a model: has the engines answer its goals, and decides what their answers are worth."""

import math
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from falsum.checking.circuit import TRUE, OutOfTime
from falsum.checking.deadlocks import ending_in_loops
from falsum.checking.engines.sat.solver import satisfy
from falsum.checking.frontends.model import Model, ReplayError
from falsum.checking.replay import Replay, notes
from falsum.checking.result import Caveat, CheckResult, PropertyResult, StateSpace
from falsum.checking.scheduler import Scheduler
from falsum.checking.simplify import simplified
from falsum.checking.system import Answer, Certificate, Diagram, Goal, Witness
from falsum.checking.vacuity import Vacuity, with_open_conditions
from falsum.logic.formula import Constant
from falsum.logic.verdict import Verdict

DEADLOCK, FAIR_START, STATES = -3, -2, -1  # the keys of the goals about the model itself
_PATH_LOGICS = ("CTL", "LTL", "MIN", "MAX")  # they speak of infinite fair paths only
_IGNORING_COMPASSION = ("CTL", "MIN", "MAX")
_BEHIND_DEADLOCK = "it is open whether a deadlock hides a state that breaks it"
_CAVEATS = {
    "no-property": "The model states no property, so nothing was checked. Give one with -p.",
    "no-initial-state": "The model has no initial state, so there is nothing to check.",
    "no-fair-path": "No infinite fair path exists, and CTL and LTL speak of no other.",
    "deadlock": "A deadlock is reachable at step {}: that state has no successor.",
    "compassion": "CTL and COMPUTE ignore COMPASSION, as in NuSMV; LTL obeys it.",
    "unchecked": "There was no time to find out whether {}.",
}


class Checker:
    def __init__(self, model: Model, scheduler: Scheduler, vacuity: str = "quick") -> None:
        self.model, self.scheduler, self.vacuity_effort = model, scheduler, vacuity
        self.vacuity = Vacuity((), 0)
        self.proofs: dict[int, Certificate] = {}
        self.goals: dict[int, Goal] = {}
        self.results: dict[int, PropertyResult] = {}
        self.settled: set[int] = set()
        self.caveats: list[Caveat] = []
        self.state_space: StateSpace | None = None
        self.dead_ends: Sequence[Diagram] | None = None  # once a deadlock is found
        self.doubted: dict[int, str] = {}  # true of the infinite paths, and why that is not enough

    def check(self, states: bool, properties: bool = True) -> CheckResult:
        model, scheduler = self.model, self.scheduler
        try:
            system, goals = model.compile(scheduler.deadline)
            self.system = simplified(system)
            goals = [*goals, *self._checks_on_model(goals)] if properties else []
        except OutOfTime:
            for key in range(len(model.properties)):
                scheduler.reasons[key].append(scheduler.settings.out_of_time)
        else:
            self.goals = {
                goal.key: replace(goal, cone=self.system.cone(goal.atoms.values())) for goal in goals
            }
            if self.vacuity_effort != "off":
                stated = [goal for goal in self.goals.values() if goal.is_property]
                self.vacuity = Vacuity(stated, len(model.properties))
                self.goals |= self.vacuity.goals
            if states:
                self.goals[STATES] = Goal(STATES, "STATES", cone=self.system.everything)
            scheduler.run(self.system, self.goals.values(), self._accept)
            self._look_behind_deadlocks()
        if not model.properties:
            self._caution("no-property")
        for key, subject in ((DEADLOCK, "a deadlock is reachable"), (FAIR_START, "any path is fair")):
            if key in self.goals and key not in self.settled:
                self._caution("unchecked", subject)
        results = tuple(map(self._finished, range(len(model.properties))))
        seconds = time.monotonic() - scheduler.started
        result = CheckResult(
            model.name, results, tuple(self.caveats), model.inputs, (), seconds, self.state_space
        )
        conditions = [*map(model.quote, self.vacuity.open_conditions())]
        return with_open_conditions(result, conditions, self.vacuity_effort)

    def _caution(self, kind: str, detail: object = None, path: Witness | None = None) -> None:
        trace = Replay(self.model, self.system, path).trace(path) if path else None
        self.caveats.append(Caveat(kind, _CAVEATS[kind].format(detail), trace))

    def _checks_on_model(self, properties: list[Goal]) -> list[Goal]:
        """They look for what would make the properties hold for want of behaviour."""
        system, logics = self.system, {goal.logic for goal in properties}
        if system.compassion and logics.intersection(_IGNORING_COMPASSION):
            self._caution("compassion")
        may_exclude_all = system.constraints.init or self.model.assumed
        if may_exclude_all and self._initial_state(self.scheduler.deadline) is None:
            self._caution("no-initial-state")
            return []
        blind = properties and all(goal.key in self.model.blind_to_deadlocks for goal in properties)
        goals = [] if system.never_blocks or blind else [Goal(DEADLOCK, "DEADLOCK", optional=True)]
        if logics.intersection(_PATH_LOGICS) and (system.compassion or not system.all_states_fair):
            logic = "LTL" if system.compassion else "CTL"
            # Any fair path breaks it.
            goals.append(Goal(FAIR_START, logic, (Constant(False),), optional=True))
        return goals

    def _initial_state(self, deadline: float) -> Witness | None:
        state = satisfy(self.system.circuit, [*self.system.init, *self.model.assumed], [TRUE], deadline)
        return None if state is None else Witness([state])

    def _accept(self, answer: Answer) -> str | None:
        try:
            if answer.key == DEADLOCK and answer.run:
                self._caution("deadlock", len(answer.run.states) - 1, answer.run)
                self.dead_ends = answer.dead_ends
            elif answer.key == DEADLOCK and not (self.system.justice or self.system.compassion):
                self.settled.add(FAIR_START)  # every path goes on for ever
                self.scheduler.close(FAIR_START)
            elif answer.key == FAIR_START and answer.holds:
                self._caution("no-fair-path", path=self._initial_state(math.inf))
            elif answer.key in self.vacuity.goals:
                self._take_vacuity(answer)
            elif self.goals[answer.key].is_property:
                self._take_verdict(answer)
        except ReplayError as error:
            return f"its counterexample was rejected on replay ({error}); please report this"
        self.settled.add(answer.key)
        self.state_space = answer.state_space or self.state_space
        return None

    def _close(self, keys: Iterable[int]) -> None:
        for key in keys:
            self.scheduler.close(key)

    def _take_vacuity(self, answer: Answer) -> None:
        """A proof that a deadlock may undo counts only once `_look_behind_deadlocks` has passed it."""
        if answer.holds and self._may_miss_deadlocks(answer):
            self.doubted[answer.key] = _BEHIND_DEADLOCK
            self.goals[DEADLOCK].optional &= self.vacuity_effort != "full"
        else:
            self._close(self.vacuity.take(answer.key, bool(answer.holds)))

    def _take_verdict(self, answer: Answer) -> None:
        goal, stated = self.goals[answer.key], self.model.properties[answer.key]
        if answer.holds:
            result = replace(stated, verdict=Verdict.HOLDS, value=answer.value)
            self._await_checks_on_model(goal, answer)
            for key in self.vacuity.keys_of[goal.key]:
                self.goals[key].optional = self.vacuity_effort != "full"
            if answer.certificate:
                self.proofs[goal.key] = answer.certificate
        else:
            assert answer.run
            replay = Replay(self.model, self.system, answer.run, goal)
            trace = replay.trace(answer.run)
            result = replace(
                stated,
                verdict=Verdict.VIOLATED,
                counterexample=trace,
                branches=replay.branches(answer.run),
                notes=notes(answer.run),
                origin_of=self.model.origins(goal.key, trace),
            )
            self._close(self.vacuity.keys_of[goal.key])
            if goal.logic == "LTL" or (goal.logic == "CTL" and not self.system.compassion):
                self.settled.add(FAIR_START)  # the counterexample starts a fair path
                self.scheduler.close(FAIR_START)
        seconds = time.monotonic() - self.scheduler.started
        self.results[goal.key] = replace(result, reason=answer.how, engine=answer.engine, seconds=seconds)

    def _await_checks_on_model(self, goal: Goal, proof: Answer) -> None:
        if goal.logic in _PATH_LOGICS and FAIR_START in self.goals:
            self.goals[FAIR_START].optional = False
        if self._may_miss_deadlocks(proof):
            self.doubted[goal.key] = _BEHIND_DEADLOCK
            self.goals[DEADLOCK].optional = False

    def _may_miss_deadlocks(self, proof: Answer) -> bool:
        if proof.covers_dead_ends or proof.key in self.model.blind_to_deadlocks:
            return False
        return self.goals[proof.key].logic in ("CTL", "LTL") and DEADLOCK in self.goals

    def _look_behind_deadlocks(self) -> None:
        """Checks again what holds on the infinite paths, now with the paths that end."""

        def settle(key: int, holds: bool) -> None:
            if key in self.vacuity.goals:
                self._close(self.vacuity.take(key, holds))
            if holds:
                del self.doubted[key]
            else:
                self.doubted[key] = "a path that ends in a deadlock breaks it; no infinite path does"

        def accept(answer: Answer) -> None:
            settle(answer.key, bool(answer.holds))

        if self.dead_ends is None and DEADLOCK in self.settled:
            for key in list(self.doubted):
                settle(key, True)
        elif self.dead_ends is not None and self.doubted:
            goals = [self.goals[key] for key in self.doubted]
            with suppress(OutOfTime):
                self.scheduler.run(*ending_in_loops(self.system, goals, self.dead_ends), accept)

    def _doubt(self, goal: Goal) -> str | None:
        """Why a property that no path breaks does not count as proved."""
        kinds = {caveat.kind for caveat in self.caveats}
        if "no-initial-state" in kinds:
            return "the model has no initial state"
        if goal.key in self.doubted or goal.logic not in _PATH_LOGICS:
            return self.doubted.get(goal.key)
        if "no-fair-path" in kinds:
            return "the model has no infinite fair path"
        if FAIR_START in self.goals and FAIR_START not in self.settled:
            return "no path breaks it, but it is open whether any path is fair"
        return None

    def _finished(self, key: int) -> PropertyResult:
        if key not in self.results:
            stated = self.model.properties[key]
            reason = stated.reason or "; ".join(dict.fromkeys(self.scheduler.reasons[key]))
            return replace(stated, reason=reason or "the engine can neither prove nor refute it")
        result, goal = self.results[key], self.goals[key]
        if result.verdict == Verdict.HOLDS or goal.logic == "CTL":  # a real run refutes the others
            result = replace(result, caveats=tuple(c for c in self.caveats if _bears_on(c, goal)))
        if result.verdict != Verdict.HOLDS:
            return result
        if doubt := self._doubt(goal):
            self.proofs.pop(key, None)
            return replace(result, verdict=Verdict.UNKNOWN, reason=doubt, value=None)
        return self.vacuity.marked(key, result, self.model.quote)


def _bears_on(caveat: Caveat, goal: Goal) -> bool:
    if caveat.kind == "compassion":
        return goal.logic in _IGNORING_COMPASSION
    return caveat.kind != "no-fair-path" or goal.logic in _PATH_LOGICS
