"""Checks an SMV model: from its text, through the race, to results that have been replayed."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from falsum.checking.bdd.libraries import library_named
from falsum.checking.circuit import TRUE, OutOfTime
from falsum.checking.deadlocks import ending_in_loops
from falsum.checking.result import Caveat, CheckResult, PropertyResult, StateSpace
from falsum.checking.sat.solver import satisfy
from falsum.checking.scheduler import Race
from falsum.checking.smv.compiler import compile_model
from falsum.checking.smv.interpreter import Undefined
from falsum.checking.smv.model import FlatModel, Property
from falsum.checking.smv.origins import Origins
from falsum.checking.smv.reader import Source
from falsum.checking.smv.replay import Replayer, ReplayError, notes
from falsum.checking.smv.syntax import deep_recursion
from falsum.checking.system import Answer, Diagram, Goal, Run
from falsum.checking.tableau import invariant_of
from falsum.logic.formula import Constant
from falsum.logic.verdict import Verdict

DEADLOCK, FAIR_START, STATES = -3, -2, -1
_PATH_LOGICS = ("CTL", "LTL", "MIN", "MAX")  # they speak of infinite fair paths only


def check_source(source: Source, race: Race, states: bool, properties: bool = True) -> CheckResult:
    library_named(race.settings.library)
    with deep_recursion():
        return _Checker(source.flat_model(), race).check(source.name, states, properties)


class _Checker:
    def __init__(self, model: FlatModel, race: Race) -> None:
        self.model, self.race = model, race
        self.results: dict[int, PropertyResult] = {}
        self.caveats: list[Caveat] = []
        self.state_space: StateSpace | None = None
        self.goals: dict[int, Goal] = {}
        self.settled: set[int] = set()
        self.dead_ends: Diagram | None = None  # once a deadlock is found
        self.doubted: dict[int, str] = {}  # properties that hold for NuSMV, and why that is not enough

    def check(self, name: str, states: bool, properties: bool) -> CheckResult:
        race = self.race
        try:
            self.system, goals = compile_model(self.model, race.deadline)
            self.replayer = Replayer(self.model, self.system.registers)
            goals = [*goals, *self._checks_on_model()] if properties else []
        except OutOfTime:
            race.reasons.update(
                (key, [race.settings.out_of_time]) for key in range(len(self.model.properties))
            )
        else:
            for goal in goals:
                goal.cone = self.system.cone(goal.atoms.values())
            if states:
                goals.append(Goal(STATES, "STATES", cone=self.system.everything))
            self.goals = {goal.key: goal for goal in goals}
            race.run(self.system, goals, self._accept)
            self._look_behind_deadlocks()
        if not self.model.properties:
            message = "The model states no property, so nothing was checked. Give one with -p."
            self.caveats.append(Caveat("no-property", message))
        for key, subject in ((DEADLOCK, "a deadlock is reachable"), (FAIR_START, "any path is fair")):
            if key in self.goals and key not in self.settled:
                self.caveats.append(Caveat("unchecked", f"There was no time to find out whether {subject}."))
        results = tuple(self._finished(key, prop) for key, prop in enumerate(self.model.properties))
        seconds = time.monotonic() - race.started
        return CheckResult(
            name, results, tuple(self.caveats), tuple(self.model.inputs), (), seconds, self.state_space
        )

    def _checks_on_model(self) -> list[Goal]:
        """For what would otherwise make properties hold in silence."""
        system, logics = self.system, {prop.logic for prop in self.model.properties}
        if system.compassion and logics & {"CTL", "MIN", "MAX"}:
            self.caveats.append(
                Caveat("compassion", "CTL and COMPUTE ignore COMPASSION, as in NuSMV; LTL obeys it.")
            )
        if (
            system.constraints.init
            and satisfy(system.circuit, system.init, [TRUE], self.race.deadline) is None
        ):
            message = "The model has no initial state, so there is nothing to check."
            self.caveats.append(Caveat("no-initial-state", message))
            return []
        goals = [] if system.never_blocks else [Goal(DEADLOCK, "DEADLOCK", optional=True)]
        if logics.intersection(_PATH_LOGICS) and (system.compassion or not system.all_states_fair):
            goals.append(
                Goal(FAIR_START, "LTL" if system.compassion else "CTL", (Constant(False),), optional=True)
            )
        return goals

    def _accept(self, answer: Answer) -> str | None:
        try:
            self._take_fact(answer) if answer.key < 0 else self._take_verdict(answer)
        except (ReplayError, Undefined) as error:
            return f"its counterexample was rejected on replay ({error}); please report this"
        self.settled.add(answer.key)
        self.state_space = StateSpace(*answer.state_space) if answer.state_space else self.state_space
        return None

    def _take_fact(self, answer: Answer) -> None:
        if answer.key == DEADLOCK and answer.run:
            trace = self.replayer.trace(self.replayer.path(answer.run, {}))
            self.dead_ends = answer.dead_ends
            message = (
                f"A deadlock is reachable at step {len(answer.run.states) - 1}: that state has no successor. "
                "CTL and LTL ignore every path that ends."
            )
            self.caveats.append(Caveat("deadlock", message, trace))
        elif answer.key == FAIR_START and answer.holds:
            start = satisfy(self.system.circuit, self.system.init, [TRUE], float("inf"))
            trace = self.replayer.trace(self.replayer.path(Run([start or {}]), {}))
            message = "No infinite fair path exists, and CTL and LTL speak of no other."
            self.caveats.append(Caveat("no-fair-path", message, trace))

    def _take_verdict(self, answer: Answer) -> None:
        prop, goal, replayer = self.model.properties[answer.key], self.goals[answer.key], self.replayer
        evidence: dict[str, Any] = {}
        if not answer.holds:
            assert answer.run
            cone = [register.name for register in self.system.sliced(goal.cone).registers]
            replayed = replayer.counterexample(prop, answer.run, cone)
            trace = replayer.trace(replayed, cone)
            evidence = {
                "counterexample": trace,
                "branches": replayer.branches(replayed, cone),
                "notes": notes(answer.run),
                "origin_of": Origins(self.model, prop.atoms, trace),
            }
            if prop.logic == "LTL" or (prop.logic == "CTL" and not self.system.compassion):
                self.settled.add(FAIR_START)
                self.race.close(FAIR_START)
        elif prop.logic in _PATH_LOGICS:
            # A SAT engine proves an invariant of every reachable state, so no deadlock can hide one.
            covers_dead_ends = invariant_of(goal) and not answer.engine.startswith("BDD")
            if prop.logic in ("CTL", "LTL") and not self.system.never_blocks and not covers_dead_ends:
                self.doubted[answer.key] = "it is open whether a deadlock hides a state that breaks it"
            for key in {FAIR_START, *[DEADLOCK] * bool(self.doubted)} & self.goals.keys():
                self.goals[key].optional = False
        self.results[answer.key] = replace(
            _described(prop, Verdict.HOLDS if answer.holds else Verdict.VIOLATED, answer.how),
            value=answer.value,
            engine=answer.engine,
            seconds=time.monotonic() - self.race.started,
            **evidence,
        )

    def _look_behind_deadlocks(self) -> None:
        """Checks again what holds on the infinite paths, now with the paths that end."""
        if self.dead_ends is None:
            self.doubted = {} if DEADLOCK in self.settled else self.doubted
            return

        def accept(answer: Answer) -> None:
            if answer.holds:
                del self.doubted[answer.key]
            else:
                self.doubted[answer.key] = "a path that ends in a deadlock breaks it; no infinite path does"

        if self.doubted:
            with suppress(OutOfTime):
                goals = [self.goals[key] for key in self.doubted]
                self.race.run(*ending_in_loops(self.system, goals, self.dead_ends), accept)

    def _doubt(self, key: int, prop: Property) -> str | None:
        """Why a property that no path breaks does not count as proved."""
        kinds = {caveat.kind for caveat in self.caveats}
        if "no-initial-state" in kinds:
            return "the model has no initial state"
        if key in self.doubted or prop.logic not in _PATH_LOGICS:
            return self.doubted.get(key)
        if "no-fair-path" in kinds:
            return "the model has no infinite fair path"
        if FAIR_START in self.goals and FAIR_START not in self.settled:
            return "no path breaks it, but it is open whether any path is fair"
        return None

    def _finished(self, key: int, prop: Property) -> PropertyResult:
        reasons = dict.fromkeys(self.race.reasons.get(key, ["the engine can neither prove nor refute it"]))
        result = self.results.get(key) or _described(
            prop, Verdict.UNKNOWN, prop.unsupported or "; ".join(reasons)
        )
        result = replace(result, caveats=tuple(c for c in self.caveats if _bears_on(c, prop, result)))
        if result.verdict == Verdict.HOLDS and (doubt := self._doubt(key, prop)):
            return replace(result, verdict=Verdict.UNKNOWN, reason=doubt, value=None)
        return result


def _described(prop: Property, verdict: Verdict, reason: str) -> PropertyResult:
    formula = prop.formulas[0] if len(prop.formulas) == 1 else None
    line = prop.place.line if prop.in_file else None
    return PropertyResult(
        prop.kind, prop.text, verdict, prop.name, prop.instance, line, formula, reason=reason
    )


def _bears_on(caveat: Caveat, prop: Property, result: PropertyResult) -> bool:
    if result.verdict == Verdict.UNKNOWN or (result.verdict == Verdict.VIOLATED and prop.logic != "CTL"):
        return False
    if caveat.kind == "compassion":
        return prop.logic in ("CTL", "MIN", "MAX")
    return caveat.kind != "no-fair-path" or prop.logic in _PATH_LOGICS
