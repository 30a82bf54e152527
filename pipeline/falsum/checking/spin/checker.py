"""Checks a Promela model's assertions, deadlocks and claims with SPIN."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from falsum.checking.frontends.smv.preprocessor import read_source
from falsum.checking.result import Caveat, CheckResult, PropertyResult
from falsum.checking.settings import Preprocessing, Settings
from falsum.checking.spin.source import (
    COPY,
    GIVEN,
    Claim,
    Promela,
    as_rule,
    beside_a_claim,
    require_same_reading,
)
from falsum.checking.spin.trail import STEP_SIGNALS, Trail, read_trail
from falsum.checking.spin.verifier import (
    ONLY_RUNS_THAT_END,
    RUN_TIME_ERRORS,
    Conclusion,
    NoNextOperator,
    Verifier,
)
from falsum.checking.vacuity import with_open_conditions
from falsum.errors import FalsumError
from falsum.logic import formula as tree
from falsum.logic.formula import Formula
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.processes import scratch_folder

_REPLAY_SECONDS = 20  # beyond the budget, so that a violation found at its end keeps its trace
_REPLAY_BYTES_A_STEP, _REPLAY_BYTES_A_LETTER = 1000, 10  # to read a trail, and each letter of its states
_VACUITY_SECONDS = 5.0  # at least, since it takes another build of the verifier
# Integer division and operators on bits: the monitor would read them as something else.
_ONLY_AS_IN_C = re.compile(r"[/%^~]|<<|>>|(?<![&|])[&|](?![&|])")
_NOT_COUNTED = Caveat(
    "process-count",
    "_nr_pr counts only the model's processes. SPIN alone adds one for a claim, so its verdict can differ.",
)
_NOT_SHOWN = (
    "The values listed do not show the violation. A formula does not see the states inside an atomic "
    "sequence, and SPIN's replay can give pc_value and timeout other values than its search did."
)

Announce = Callable[[PropertyResult], None]


def check_promela(
    model: Path,
    extra: Sequence[str | Formula],
    settings: Settings,
    preprocessing: Preprocessing,
    fair: bool,
    vacuity: str,
    on_violation: Announce | None,
) -> CheckResult:
    """The results are for assertions, deadlocks, the file's claims and `extra`, in that order."""
    if settings.engine not in ("race", "spin"):
        raise FalsumError(f"Promela is checked by SPIN, not by the engine '{settings.engine}'.")
    text = read_source(model)
    for number, formula in enumerate(extra, 1):
        if not isinstance(formula, str):
            raise FalsumError("For Promela, give properties as text in SPIN's syntax, such as '[] (n <= 1)'.")
        text += f'\n#line 1 "{GIVEN} {number}"\nltl property_{number} {{ {formula}\n}}\n'
    started = time.monotonic()
    with scratch_folder() as folder:
        verifier = Verifier(Path(folder), model, settings, preprocessing, started + settings.seconds)
        checker = _Checker(verifier, started, text + "\n", on_violation)
        results = checker.with_vacuity(checker.results(fair), vacuity)
    caveats = (_NOT_COUNTED,) if results[2:] and checker.alone.text != checker.watched.text else ()
    result = CheckResult(
        str(model), tuple(results), caveats, STEP_SIGNALS, seconds=time.monotonic() - started
    )
    conditions = [rule[0] for one in result if one.vacuity_open and (rule := as_rule(one.text))]
    return with_open_conditions(result, conditions, vacuity)


class _Checker:
    def __init__(self, verifier: Verifier, started: float, text: str, on_violation: Announce | None) -> None:
        self.verifier, self.started, self.text, self.on_violation = verifier, started, text, on_violation
        self.glancing = False  # whether searches stop at a small depth
        self.implications: set[str] = set()  # the formulas written with one, by name
        self.refused: set[str] = set()  # the formulas that this SPIN cannot translate, by name
        self.provable = True
        self.alone = self.watched = Promela("")  # for the searches without a claim, and those with one

    def _claims(self) -> dict[str, Claim]:
        """Each formula as SPIN has read it."""
        text = beside_a_claim(plain := self.verifier.preprocess(self.text))
        promela = Promela(text)
        try:
            readings = self.verifier.generate(promela)
        except FalsumError:
            self._try_each_formula(text, promela.claims)
            readings = self.verifier.generate(promela := Promela(text, self.refused))
        self.alone, self.watched = Promela(plain, self.refused), promela
        self.provable = not promela.has_unstored_data
        claims = {}
        for name, reading in readings.items():
            claims[name] = written = promela.claims.get(name, Claim(reading, None))
            if written.formula and reading and name not in self.refused:
                require_same_reading(written.formula, reading, promela.mtypes)
                self.implications.update([name] if re.search("->|implies", written.formula) else [])
                claims[name] = Claim(reading, written.line)
        return claims

    def _try_each_formula(self, text: str, claims: dict[str, Claim]) -> None:
        """SPIN gives the wrong place for a fault in a formula."""
        formulas = {name: claim for name, claim in claims.items() if claim.formula is not None}
        self.verifier.generate(Promela(text, formulas))  # a fault that is left lies in the model
        for name, (formula, line) in formulas.items():
            try:
                self.verifier.generate(Promela(text, formulas.keys() - {name}))
            except NoNextOperator:
                self.refused.add(name)
            except FalsumError as refusal:
                place = f"{self.verifier.model}:{line}" if line else name
                fault = " ".join(str(refusal).partition("\n")[0].rpartition("Error: ")[2].split())
                raise FalsumError(f"{place}: SPIN cannot read the formula '{formula}': {fault}") from None

    def results(self, fair: bool) -> list[PropertyResult]:
        """Every claim gets a glance first, so that no full search holds up a violation near the start."""
        try:
            claims = [
                PropertyResult(
                    "LTL" if text else "NEVER", text or "never claim", Verdict.UNKNOWN, name, line=line
                )
                for name, (text, line) in self._claims().items()
            ]
        except TimeoutError:
            claims = []

        def judged(claim: PropertyResult, last: bool) -> PropertyResult:
            return self._under_fairness(claim, last) if fair else self._checked(claim, claim.name, [], last)

        self.glancing = True
        results = [judged(claim, last=False) for claim in claims]
        self.glancing = False
        still_open = [k for k, result in enumerate(results) if result.verdict == Verdict.UNKNOWN]
        for result in results:
            if result.verdict == Verdict.VIOLATED and self.on_violation:
                self.on_violation(result)
        safety = self._safety(last=not still_open)
        for k in still_open:
            results[k] = judged(claims[k], last=k == still_open[-1])
        return safety + results

    def _safety(self, last: bool) -> list[PropertyResult]:
        """One search answers for both assertions and deadlocks, unless it finds a violation."""
        assertions = PropertyResult("ASSERT", "no assertion fails", Verdict.UNKNOWN)
        deadlocks = PropertyResult("DEADLOCK", "no process is stuck outside an end state", Verdict.UNKNOWN)
        first = self._checked(assertions, None, [], last)
        about_deadlocks = replace(first, kind=deadlocks.kind, text=deadlocks.text)
        if first.verdict != Verdict.VIOLATED:
            return [first, about_deadlocks]
        if first.reason.startswith("no process can move"):
            return [self._checked(assertions, None, ["-E"], last), about_deadlocks]
        return [first, self._checked(deadlocks, None, ["-A"], last)]

    def with_vacuity(self, results: list[PropertyResult], effort: str) -> list[PropertyResult]:
        """For each `[] (p -> q)` that holds, a search for a state that meets p."""
        verifier, now = self.verifier, time.monotonic()
        rules = {
            k: rule
            for k, result in enumerate(results)
            if result.verdict == Verdict.HOLDS and result.name in self.implications
            if (rule := as_rule(result.text))
        }
        if effort == "off" or not rules:
            return results
        if effort == "quick":
            verifier.deadline = min(verifier.deadline, now + max(_VACUITY_SECONDS, (now - self.started) / 4))
        marked = [replace(result, vacuity_open=k in rules) for k, result in enumerate(results)]
        claims = "".join(f"ltl falsum_unmet_{k} {{ [] !({rule[0]}) }}\n" for k, rule in rules.items())
        with suppress(TimeoutError, FalsumError):  # SPIN cannot always read what it has printed
            verifier.generate(Promela(self.watched.text + claims))
            for k, (condition, consequence) in rules.items():
                reduce = not Claim(condition, None).counts_steps
                verdict = verifier.search(f"falsum_unmet_{k}", [], reduce, verifier.deadline).verdict
                if verdict == Verdict.HOLDS:
                    marked[k] = replace(results[k], vacuous=consequence, never_met=condition)
                elif verdict == Verdict.VIOLATED:
                    marked[k] = results[k]
        return marked

    def _under_fairness(self, claim: PropertyResult, last: bool) -> PropertyResult:
        """A run that ends is fair, and needs a search of its own."""
        ending = self._checked(claim, claim.name, [ONLY_RUNS_THAT_END], last=False)
        if ending.verdict == Verdict.VIOLATED:
            return ending
        endless = self._checked(claim, claim.name, ["-f"], last)
        if endless.verdict == Verdict.HOLDS and ending.verdict == Verdict.UNKNOWN:
            ending = self._checked(claim, claim.name, [ONLY_RUNS_THAT_END], last)
            return endless if ending.verdict == Verdict.HOLDS else ending
        return endless

    def _checked(
        self, result: PropertyResult, claim: str | None, flags: list[str], last: bool
    ) -> PropertyResult:
        """One search gets half the time that is left, unless it is the last."""
        if claim in self.refused:
            return replace(result, reason="this build of SPIN has no next operator, X")
        verifier = self.verifier
        until = verifier.deadline if last else (time.monotonic() + verifier.deadline) / 2
        # The reduction keeps neither fairness nor the number of steps, which X and a never claim can count.
        counts_steps = result.kind == "NEVER" or Claim(result.text, None).counts_steps
        reduce = claim is None or not (flags or counts_steps)
        try:
            if (promela := self.watched if claim else self.alone).text != verifier.generated:
                verifier.generate(promela)
            conclusion = verifier.search(claim, flags, reduce, until, self.glancing)
        except TimeoutError:
            spent = verifier.settings.out_of_time
            conclusion = Conclusion(Verdict.UNKNOWN, spent if last else f"its share of {spent}")
        if result.kind != "ASSERT" and _is_run_time_error(conclusion.reason):
            conclusion = Conclusion(Verdict.UNKNOWN, f"SPIN stopped at a run-time error: {conclusion.reason}")
        if conclusion.verdict == Verdict.HOLDS and not self.provable:
            reason = "no run breaks it, but embedded C may keep data outside the state; use c_track"
            conclusion = Conclusion(Verdict.UNKNOWN, reason)
        result = replace(result, verdict=conclusion.verdict, reason=conclusion.reason, engine="SPIN")
        if conclusion.verdict == Verdict.VIOLATED:
            try:
                trail = self._trail()
            except (TimeoutError, MemoryError):
                return replace(result, notes=("The trail is too long to replay within the budget.",))
            formula = _as_tree(result.text, trail.trace) if result.kind == "LTL" else None
            reason = _sentence(conclusion.reason, trail, claim)
            notes = (_NOT_SHOWN,) if formula and _is_met(formula, trail.trace) else ()
            result = replace(result, counterexample=trail.trace, reason=reason, formula=formula, notes=notes)
        return replace(result, seconds=time.monotonic() - self.started)

    def _trail(self) -> Trail:
        verifier = self.verifier
        until = max(verifier.deadline, time.monotonic() + _REPLAY_SECONDS)
        # -w prints every value at every step. SPIN's list of changes misses those in a global struct.
        replay = ["spin", *verifier.merging, "-t", "-b", "-g", "-l", "-w", "-k", f"{COPY}.trail"]
        start = verifier.run([*replay, "-u1", COPY], until).output
        with (verifier.folder / f"{COPY}.trail").open("rb") as trail:
            size = sum(1 for _ in trail) * (_REPLAY_BYTES_A_STEP + _REPLAY_BYTES_A_LETTER * len(start))
        if size > verifier.settings.megabytes * 2**20:
            raise MemoryError
        return read_trail(start, verifier.run([*replay, "-p", COPY], until).output)


def _is_run_time_error(reason: str) -> bool:
    return any(error in reason for error in RUN_TIME_ERRORS)


def _sentence(error: str, trail: Trail, claim: str | None) -> str:
    if error.startswith("invalid end state"):
        waiting = ", ".join(trail.unfinished) or "not all are in an end state"
        return f"no process can move after step {len(trail.steps)}: {waiting}"
    if claim:
        return "this run breaks it" + (
            ", by repeating its loop for ever" if trail.trace.loop is not None else ""
        )
    for step in () if _is_run_time_error(error) else reversed(trail.steps):
        if step.statement.startswith("assert"):
            return f"process {step.process} failed {step.statement} at {step.line}"
    return error


def _is_met(formula: Formula, trace: Trace) -> bool:
    from falsum.logic.monitor import evaluate

    with suppress(FalsumError):  # such as a label that SPIN has given as a number
        return evaluate(formula, trace).verdict == Verdict.HOLDS
    return False


def _as_tree(text: str, trace: Trace) -> Formula | None:
    """The formula over the trace's signals, so that it can be explained; None if it reads anything else."""
    from falsum.logic.parser import parse

    labels = {
        str(value) for values in trace.values() if values.dtype.kind == "U" for value in set(values.tolist())
    }

    def adapted(node: Formula) -> Formula:
        match node:
            case tree.Proposition(name):  # in Promela, any number but 0 is true
                return tree.Compare("!=", tree.Signal(name), tree.Number(0))
            case tree.Compare("==" | "!=" as op, left, tree.Signal(name)) if (
                name in labels and name not in trace
            ):
                return tree.Compare(op, left, tree.Label(name))
        return node.with_children([adapted(child) for child in node.children])

    try:
        formula = adapted(parse(text))
    except FalsumError:
        return None
    names = tree.signal_names(formula)
    readable = all(name in trace and name not in STEP_SIGNALS for name in names)
    return formula if readable and not _ONLY_AS_IN_C.search(text) else None
