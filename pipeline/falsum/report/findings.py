"""One form for what a search, a monitored log and a model check have to say about a requirement."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic.printer import caption
from falsum.logic.structure import is_instantaneous
from falsum.logic.verdict import Verdict
from falsum.plurals import counted
from falsum.report.wording import settings, shown, switches, with_unit
from falsum.runs.credentials import conceal

if TYPE_CHECKING:
    from falsum.checking.result import Branch, CheckResult, Origin, PropertyResult
    from falsum.logic.explanation import Explanation
    from falsum.logic.trace import Trace
    from falsum.questions.shrinking.shrink import Shrunk
    from falsum.search.result import Result
    from falsum.systems.variables import Input


@dataclass(frozen=True)
class Finding:
    title: str
    claim: str  # the requirement's text
    verdict: Verdict | None  # None for a caveat about a model
    sentence: str
    facts: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    trace: Trace | None = None
    explanation: Explanation | None = None
    inputs: tuple[str, ...] = ()
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of the inputs
    settings: Mapping[str, str] = field(default_factory=dict)  # of the inputs and parameters, in words
    original: Mapping[str, str] = field(default_factory=dict)  # the same before shrinking
    in_steps: bool = False  # a finite-state run
    conditions: tuple[str, ...] = ()  # its signals that stand for parts of the formula
    branches: tuple[Branch, ...] = ()
    origins: tuple[Origin, ...] = ()

    @property
    def label(self) -> str:
        return self.verdict or "caveat"

    @property
    def statement(self) -> str:
        """The sentence with its full stop. It may start with a name, so it is never capitalised."""
        plain = self.sentence and "\n" not in self.sentence and not self.sentence.endswith(".")
        return self.sentence + ("." if plain else "")


def of_trace(explanation: Explanation, title: str = "") -> Finding:
    evaluation, trace = explanation.evaluation, explanation.trace
    decided = evaluation.verdict is not Verdict.UNKNOWN
    in_steps = trace.loop is not None or trace.units.get("time") == "step"
    facts = {} if in_steps or not decided else _robustness(evaluation.robustness)
    return Finding(
        title,
        str(explanation.formula),
        evaluation.verdict,
        explanation.sentence,
        facts | {"samples": f"{trace.time.size:,}"},
        (*([evaluation.reason] if decided and evaluation.reason else []), *_first_sample_only(explanation)),
        trace,
        explanation,
        in_steps=in_steps,
    )


def of_search(result: Result, shrunk: Shrunk | Iterable[Shrunk] | None = None) -> list[Finding]:
    """One for each requirement."""
    given = shrunk if isinstance(shrunk, Iterable) else [shrunk] if shrunk else []
    simplest = {one.formula: one for one in given}
    each = result.requirements or {result.model.name: result}
    return [_of_requirement(title, own, simplest.get(own.formula)) for title, own in each.items()]


def _of_requirement(title: str, result: Result, shrunk: Shrunk | None) -> Finding:
    from falsum.logic.explanation import explain

    facts = {"simulations": f"{result.simulations:,}"}
    reason = conceal(result.reason)  # it may quote the simulator, and a page is made to be passed on
    finding = Finding(title, str(result.formula), result.verdict, reason, facts)
    run = shrunk.run if shrunk else next(iter(result.counterexamples), result.closest)
    if run is None:
        return finding
    explanation = explain(result.formula, run.trace)
    sentence, notes = explanation.sentence, []
    facts = _robustness(run.robustness) | facts
    if not result.counterexamples:
        sentence = f"No violation was found, which is no proof. In the closest run, {sentence}"
        notes += [reason, *_first_sample_only(explanation)]
    elif len(result.counterexamples) > 1:
        facts["counterexamples"] = f"{len(result.counterexamples):,}"
    if result.antecedent_share is not None:
        facts["runs that met the condition"] = f"{100 * result.antecedent_share:.3g}%"
    if result.failures:
        summary = conceal(result.failures[0].failure).partition("\n")[0]
        notes.append(f"{counted(len(result.failures), 'simulation')} failed, first with: {summary}")
    changed = shrunk is not None and shrunk.run.stimulus != shrunk.original.stimulus
    return replace(
        finding,
        sentence=sentence,
        facts=facts,
        notes=(*notes, *([_shrinking(shrunk, changed)] if shrunk else [])),
        trace=run.trace,
        explanation=explanation,
        inputs=tuple(result.model.inputs),
        ranges=ranges(result.model.inputs),
        settings=settings(run),
        original=settings(shrunk.original) if shrunk and changed else {},
    )


def early_stop(trace: Trace) -> str:
    """A sentence on why the run ended before its horizon, if it did."""
    if trace.stopped is None:
        return ""
    end = with_unit(shown(trace.time[-1]), trace.units.get("time", ""))
    return f"The run stopped early, at {end}: {_first_line(trace.stopped)}"


def _first_line(text: str) -> str:
    """Of what a simulator said. A page is made to be passed on, so it loses its secrets."""
    return conceal(text).partition("\n")[0]


def _first_sample_only(explanation: Explanation) -> list[str]:
    """A forgotten `always` would otherwise pass for good news."""
    formula, advice = explanation.formula, "For every sample, write always(...) around the formula."
    if explanation.evaluation.verdict is not Verdict.HOLDS:
        return []
    if is_instantaneous(formula):
        return [f"Only the first sample was judged. {advice}"]
    if isinstance(formula, f.Implies) and is_instantaneous(formula.left):
        truth = explanation.timelines[formula.left].truth
        if truth[0] < truth.max():
            return [f"The condition came true later, but was judged only at the first sample. {advice}"]
    return []


def ranges(inputs: Mapping[str, Input]) -> dict[str, tuple[float, float]]:
    return {name: (rules.low, rules.high) for name, rules in inputs.items() if not rules.choices}


def _shrinking(shrunk: Shrunk, changed: bool) -> str:
    spent = counted(shrunk.simulations, "further simulation")
    if not changed:
        return f"Shrinking left it as it was, after {spent}. {shrunk.reason}"
    before, after = switches(shrunk.original), switches(shrunk.run)
    if shrunk.cost is not None:
        return f"Shrunk in {spent}, from a cost of {shown(shrunk.original_cost)} to {shown(shrunk.cost)}."
    gain = f"from {counted(before, 'switch', 'switches')} to {after or 'none'}"
    return f"Shrunk in {spent}, {gain if after < before else 'to rounder numbers'}."


def _robustness(value: float) -> dict[str, str]:
    return {} if math.isnan(value) else {"robustness": shown(value, 4)}


def of_check(check: CheckResult) -> list[Finding]:
    """One for each property, then one for each caveat about the model."""
    return [_of_property(result, check) for result in check] + [
        Finding(c.kind, "", None, c.message, trace=c.trace, inputs=check.inputs, in_steps=True)
        for c in check.caveats
    ]


def _of_property(result: PropertyResult, check: CheckResult) -> Finding:
    title = " ".join(filter(None, [result.kind, result.name, result.instance and f"in {result.instance}"]))
    explanation, trace = _along_run(result), result.counterexample
    sentence = result.reason if result.value is None else f"The answer is {result.value}"
    said = {caveat.message for caveat in check.caveats}
    origins: tuple[Origin, ...] = ()
    if explanation is not None:
        sentence = explanation.sentence
        origins = _origins(result, explanation)
    elif trace is not None and not sentence:
        sentence = "the run below is its counterexample"
    facts = {"line": result.line, "engine": result.engine, "steps": trace and trace.time.size}
    return Finding(
        title,
        result.text,
        result.verdict,
        sentence,
        {name: str(fact) for name, fact in facts.items() if fact},
        (*result.notes, *(caveat.message for caveat in result.caveats if caveat.message not in said)),
        trace,
        explanation,
        inputs=check.inputs,
        in_steps=True,
        conditions=tuple(map(caption, f.subformulas(result.formula))) if result.formula else (),
        branches=result.branches,
        origins=origins,
    )


def _origins(result: PropertyResult, explanation: Explanation) -> tuple[Origin, ...]:
    """Of the last cause that the model assigns: a quantified subformula has no assignment."""
    assigned = set(f.subformulas(result.formula)) if result.formula else set()
    for cause in sorted(explanation.causes, key=lambda cause: (cause.premise, -cause.intervals[0, 0])):
        if cause.predicate in assigned and f.signal_names(cause.predicate):
            origins = result.trace_back(f.signal_names(cause.predicate)[0], int(cause.intervals[0, 0]))
            restated = len(origins) > 1 and origins[0].line is None  # the condition itself
            return origins[restated:]
    return ()


def _along_run(result: PropertyResult) -> Explanation | None:
    """The property as its counterexample shows it, read as deeply along that one path as still violates."""
    trace = result.counterexample
    if result.formula is None or trace is None:
        return None
    from falsum.logic.explanation import explain

    for formula in dict.fromkeys(_linear(result.formula, False, depth) for depth in (math.inf, 2, 1, 0)):
        if all(name in trace for name in f.signal_names(formula)):
            with suppress(FalsumError):  # past the monitor's limits, the run is shown without causes
                explanation = explain(formula, trace, prefix=trace.loop is None)
                if explanation.evaluation.verdict is Verdict.VIOLATED:
                    return explanation
    return None


def _linear(node: f.Formula, truth: bool | None, depth: float) -> f.Formula:
    """Without CTL's quantifiers. One path can show A false or E true; any other stays a state condition."""
    match node:
        case f.AllPaths(path) | f.SomePath(path):
            if depth and truth is isinstance(node, f.SomePath):
                return _linear(path, truth, depth - 1)
            return f.Proposition(caption(node))
        case f.Iff() | f.Xor():
            truth = None
    truths = [truth] * len(node.children)
    if isinstance(node, f.Not | f.Implies) and truth is not None:
        truths[0] = not truth
    return node.with_children([_linear(c, t, depth) for c, t in zip(node.children, truths, strict=True)])


def verdict_counts(judged: Iterable[Finding | PropertyResult], noun: str, plural: str = "") -> str:
    """Such as "5 properties: 2 violated, 3 hold"."""
    verdicts = [one.verdict for one in judged if one.verdict]
    counts = [(verdicts.count(verdict), verdict) for verdict in Verdict]
    parts = [f"{n} {'hold' if v is Verdict.HOLDS and n > 1 else v}" for n, v in counts if n]
    return counted(len(verdicts), noun, plural) + (": " + ", ".join(parts) if parts else "")
