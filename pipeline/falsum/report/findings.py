"""One form for what a search, a monitored log and a model check have to say about a requirement."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic.formula import Formula
from falsum.logic.printer import caption
from falsum.logic.structure import is_instantaneous
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.plurals import counted
from falsum.report import coverage
from falsum.report.causes import Chain, chains
from falsum.report.wording import settings, shown, switches, with_unit
from falsum.runs.credentials import conceal
from falsum.runs.sharing import shareable_text

if TYPE_CHECKING:
    from falsum.checking.result import Branch, CheckResult, PropertyResult
    from falsum.logic.explanation import Explanation
    from falsum.questions.shrinking.shrink import Shrunk
    from falsum.search.result import Result, Simulation
    from falsum.systems.model import Model

CAVEAT, FAILED = (
    "caveat",
    "failed",
)  # the kinds of finding that have no verdict: about a model, and its assertion
TRACE, SHRUNK_TRACE = "Its trace", "The shrunk trace, shown below,"
NOT_REPEATABLE = "Not repeatable: it violated in one new process, and the same input did not in another."

Redact = Callable[[str], str]  # takes the secrets out of what a simulator said


@dataclass(frozen=True)
class Finding:
    title: str
    claim: str  # the requirement's text
    verdict: Verdict | None  # None if it is not about a requirement, but of another `kind`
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
    last_inputs_count: bool = False  # of such a run; as a rule no step leaves its last state
    conditions: tuple[str, ...] = ()  # its signals that stand for parts of the formula
    branches: tuple[Branch, ...] = ()
    chains: tuple[Chain, ...] = ()
    kind: str = CAVEAT
    timed: bool = True  # False if its model has no time axis
    files: Mapping[str, str] = field(default_factory=dict)  # the CSV files of its traces, by what they hold

    @property
    def label(self) -> str:
        return self.verdict or self.kind

    @property
    def outputs(self) -> dict[str, str]:
        """What a model with no time axis returned, in words."""
        if self.timed or self.trace is None:
            return {}
        names = [name for name in self.trace if name not in self.settings]
        return {name: with_unit(shown(self.trace[name][0]), self.trace.units.get(name, "")) for name in names}

    @property
    def statement(self) -> str:
        """The sentence with its full stop. It may start with a name, so it is never capitalised."""
        plain = self.sentence and "\n" not in self.sentence and not self.sentence.endswith(".")
        return self.sentence + ("." if plain else "")


def of_trace(explanation: Explanation, title: str = "", timed: bool = True) -> Finding:
    evaluation, trace = explanation.evaluation, explanation.trace
    decided = evaluation.verdict is not Verdict.UNKNOWN
    in_steps = trace.loop is not None or trace.units.get("time") == "step"
    facts = {} if in_steps or not decided else _robustness(evaluation.robustness)
    notes = [early_stop(trace, timed) or (evaluation.reason if decided else "")]
    if timed:
        facts |= {"between samples": trace.between} if trace.between else {"samples": f"{trace.time.size:,}"}
    return Finding(
        title,
        str(explanation.formula),
        evaluation.verdict,
        explanation.sentence,
        facts,
        (*filter(None, notes), *_first_sample_only(explanation)),
        trace,
        explanation,
        in_steps=in_steps,
        timed=timed,
    )


def of_run(run: Simulation, formula: Formula | str | None, title: str, redact: Redact = conceal) -> Finding:
    """What the formula says about a stored run; without one, the model's assertion that failed in it."""
    trace = run.recorded
    if trace is not None:
        finding = of_signals(trace, formula, run.model.inputs, title, redact, run.model.timed)
    elif formula is None:
        finding = _of_assertion(redact(run.assertion or ""), title)
    else:
        verdict = Verdict.VIOLATED if run.observation.violated else Verdict.UNKNOWN
        finding = Finding(title, str(formula), verdict, "its trace was not kept", _robustness(run.robustness))
    notes = () if run.repeatable else (NOT_REPEATABLE,)
    return replace(finding, settings=settings(run), notes=(*finding.notes, *notes))


def of_signals(
    trace: Trace,
    formula: Formula | str | None,
    inputs: Iterable[str],
    title: str,
    redact: Redact,
    timed: bool,
) -> Finding:
    """For a simulated trace. `inputs` are names, or a model's `inputs`."""
    from falsum.logic.explanation import explain

    stopped, assertion = (text and redact(text) for text in (trace.stopped, trace.assertion))
    trace = trace.replace(stopped=stopped, assertion=assertion)
    if formula is None:
        finding = replace(_of_assertion(assertion or "", title), trace=trace, timed=timed)
    else:
        finding = of_trace(explain(formula, trace), title, timed)
    declared = inputs.items() if isinstance(inputs, Mapping) else ()
    ranges = {name: (rules.low, rules.high) for name, rules in declared if not rules.choices}
    return replace(finding, inputs=tuple(inputs), ranges=ranges)


def as_shrunk(finding: Finding, robustness_as_found: float) -> Finding:
    """With both margins, each under a name that says which it is."""
    facts = dict(finding.facts)
    margins = {"robustness after shrinking": facts.pop("robustness", "")}
    margins["as found"] = shown(robustness_as_found, 4)
    return replace(finding, facts={name: text for name, text in margins.items() if text} | facts)


def _of_assertion(text: str, title: str) -> Finding:
    return Finding(title, "", None, f"The model's own assertion failed: {text}", kind=FAILED)


def of_search(
    result: Result,
    shrunk: Shrunk | Iterable[Shrunk] | None = None,
    redact: Redact = conceal,
    files: Mapping[Simulation, str] | None = None,
) -> list[Finding]:
    """One for each requirement, then one for each assertion of the model that failed.

    `files` names the CSV file of each run that has one.
    """
    files = files or {}
    given = shrunk if isinstance(shrunk, Iterable) else [shrunk] if shrunk else []
    simplest = {one.formula: one for one in given}
    each = result.requirements or {result.model.name: result}
    found = [
        _of_requirement(title, own, simplest.get(own.formula), redact, files) for title, own in each.items()
    ]
    return found + [
        replace(of_run(run, None, f"assertion {n}", redact), files=_files({TRACE: run}, files))
        for n, run in enumerate(result.assertions, 1)
    ]


def _files(runs: Mapping[str, Simulation], files: Mapping[Simulation, str]) -> dict[str, str]:
    return {role: files[run] for role, run in runs.items() if run in files}


def _of_requirement(
    title: str, result: Result, shrunk: Shrunk | None, redact: Redact, files: Mapping[Simulation, str]
) -> Finding:
    counts = {
        "simulations": result.simulations,
        "steps": result.steps if result.model.stepped else 0,
        "stopped early": result.stopped_early,
        "undecided": result.undecided,
        "for confirming": result.confirmations + (shrunk.confirmations if shrunk else 0),
        "counterexamples": len(result.counterexamples) if len(result.counterexamples) > 1 else 0,
    }
    facts = {name: f"{count:,}" for name, count in counts.items() if count}
    if result.antecedent_share is not None:
        facts["runs that met the condition"] = f"{100 * result.antecedent_share:.3g}%"
    run = shrunk.run if shrunk else next(iter(result.counterexamples), result.closest)
    if run is None:
        return Finding(title, str(result.formula), result.verdict, redact(result.reason), facts)
    finding = of_run(run, result.formula, title, redact)
    sentence, notes = finding.sentence, list(finding.notes)
    if not result.counterexamples:
        sentence = f"No violation was found, which is no proof. In the closest run, {sentence}"
        notes = [redact(result.reason), *notes, *map(redact, coverage.sentences(result))]
    elif result.refuted:
        notes.append(redact(result.refuted))
    if result.failures:
        summary = redact(result.failures[0].failure or "").partition("\n")[0]
        notes.append(f"{counted(len(result.failures), 'simulation')} failed, first with: {summary}")
    changed = shrunk is not None and shrunk.run.stimulus != shrunk.original.stimulus
    finding = replace(
        finding,
        verdict=result.verdict,
        sentence=sentence,
        facts=_robustness(run.robustness) | facts,
        notes=(*notes, *([_shrinking(shrunk, changed)] if shrunk else [])),
        files=_files({TRACE: run}, files),
    )
    if not (shrunk and changed):
        return finding
    return replace(
        as_shrunk(finding, shrunk.original.robustness),
        original=settings(shrunk.original),
        files=_files({SHRUNK_TRACE: run, "The trace as found": shrunk.original}, files),
    )


def early_stop(trace: Trace, timed: bool = True) -> str:
    """A sentence on why the run ended before its horizon, if it did."""
    if trace.stopped is None:
        return ""
    end = with_unit(shown(trace.time[-1]), trace.units.get("time", ""))
    reason = trace.stopped.partition("\n")[0]
    return f"The run stopped early, at {end}: {reason}" if timed else f"The run stopped early: {reason}"


def redactor(config: Mapping[str, Any] | None, model: Model | None = None) -> Redact:
    """For a page or a plot, which are made to be passed on: it withholds what outside programs were given."""
    options = {"model": getattr(model and model.remake, "keywords", {})}
    return partial(shareable_text, config=config or options)


def _first_sample_only(explanation: Explanation) -> list[str]:
    """A forgotten `always` would otherwise pass for good news."""
    formula, advice = explanation.formula, "For every sample, write always(...) around the formula."
    if explanation.evaluation.verdict is not Verdict.HOLDS or explanation.trace.time.size == 1:
        return []
    if is_instantaneous(formula):
        return [f"Only the first sample was judged. {advice}"]
    if isinstance(formula, f.Implies) and is_instantaneous(formula.left):
        truth = explanation.timelines[formula.left].truth
        if truth[0] < truth.max():
            return [f"The condition came true later, but was judged only at the first sample. {advice}"]
    return []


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


def check_summary(check: CheckResult) -> str:
    vacuous = f" ({len(check.vacuous)} vacuously)" if check.vacuous else ""
    return verdict_counts(check, "property", "properties", vacuous)


def _of_property(result: PropertyResult, check: CheckResult) -> Finding:
    title = " ".join(filter(None, [result.kind, result.name, result.instance and f"in {result.instance}"]))
    explanation, trace = _along_run(result), result.counterexample
    sentence = result.reason if result.value is None else f"The answer is {result.value}"
    said = {caveat.message for caveat in check.caveats}
    if explanation is not None:
        sentence = explanation.sentence
    elif trace is not None and not sentence:
        sentence = "the run below is its counterexample"
    facts = {"line": result.line, "engine": result.engine, "steps": trace and trace.time.size}
    facts |= {"vacuity": "not decided" * result.vacuity_open, "evidence": " ".join(result.evidence)}
    return Finding(
        title,
        result.text,
        result.verdict,
        sentence,
        {name: str(fact) for name, fact in facts.items() if fact},
        (
            *_vacuity(result),
            *result.notes,
            *(caveat.message for caveat in result.caveats if caveat.message not in said),
        ),
        trace,
        explanation,
        inputs=check.inputs,
        in_steps=True,
        last_inputs_count=check.last_inputs_count,
        conditions=tuple(map(caption, f.subformulas(result.formula))) if result.formula else (),
        branches=result.branches,
        chains=chains(result, explanation) if explanation else (),
    )


def _vacuity(result: PropertyResult) -> list[str]:
    if result.never_met:
        reason = f"the condition {result.never_met} is never met where it applies"
        return [f"Vacuous: {reason}, so {result.vacuous} does not matter."]
    return [f"Vacuous: it holds whatever {result.vacuous} says."] if result.vacuous else []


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


def _linear(node: Formula, truth: bool | None, depth: float) -> Formula:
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


def verdict_counts(
    judged: Iterable[Finding | PropertyResult], noun: str, plural: str = "", of_holds: str = ""
) -> str:
    """Such as "5 properties: 2 violated, 3 hold"."""
    verdicts = [one.verdict for one in judged if one.verdict]
    counts = [(verdicts.count(verdict), verdict) for verdict in Verdict]
    parts = [
        f"{n} {'hold' if n > 1 else v}{of_holds}" if v is Verdict.HOLDS else f"{n} {v}"
        for n, v in counts
        if n
    ]
    return counted(len(verdicts), noun, plural) + (": " + ", ".join(parts) if parts else "")
