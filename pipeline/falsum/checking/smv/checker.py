"""Checks an SMV model: from its text, through the race, to results that have been replayed."""

import time
from dataclasses import replace
from typing import Any

from falsum.checking.bdd.libraries import library_named
from falsum.checking.circuit import TRUE, OutOfTime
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
from falsum.checking.system import Answer, Goal, Run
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
            message = "The model has no initial state, so every property holds vacuously."
            self.caveats.append(Caveat("no-initial-state", message))
            return []
        goals = [] if system.never_blocks else [Goal(DEADLOCK, "DEADLOCK")]
        if logics.intersection(_PATH_LOGICS) and (system.compassion or not system.all_states_fair):
            goals.append(Goal(FAIR_START, "LTL" if system.compassion else "CTL", (Constant(False),)))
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
            message = (
                f"A deadlock is reachable at step {len(answer.run.states) - 1}: that state has no successor. "
                "CTL and LTL ignore every path that ends."
            )
            self.caveats.append(Caveat("deadlock", message, trace))
        elif answer.key == FAIR_START and answer.holds:
            start = satisfy(self.system.circuit, self.system.init, [TRUE], float("inf"))
            trace = self.replayer.trace(self.replayer.path(Run([start or {}]), {}))
            logics = "LTL" if self.system.compassion else "CTL and LTL"
            message = f"No infinite fair path exists, so every {logics} property holds vacuously."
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
        self.results[answer.key] = replace(
            _described(prop, Verdict.HOLDS if answer.holds else Verdict.VIOLATED, answer.how),
            value=answer.value,
            engine=answer.engine,
            seconds=time.monotonic() - self.race.started,
            **evidence,
        )

    def _finished(self, key: int, prop: Property) -> PropertyResult:
        reasons = dict.fromkeys(self.race.reasons.get(key, ["the engine can neither prove nor refute it"]))
        result = self.results.get(key) or _described(
            prop, Verdict.UNKNOWN, prop.unsupported or "; ".join(reasons)
        )
        return replace(
            result, caveats=tuple(caveat for caveat in self.caveats if _bears_on(caveat, prop, result))
        )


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
