import json

import numpy as np
import pytest
from hypothesis import given, settings
from logic import naive

from falsum import Trace, Verdict, robustness
from falsum.logic import formula as f
from falsum.logic.monitor import Monitor, evaluate, timelines

VERDICTS = {1: Verdict.HOLDS, -1: Verdict.VIOLATED, 0: Verdict.UNKNOWN}


def test_other_monitors_cases(reference):
    cases = [json.loads(line) for line in (reference / "stl/cases.jsonl").read_text().splitlines()]
    assert len(cases) == 110
    for case in cases:
        value = robustness(case["formula"], case["time"], case["signals"])
        assert value == pytest.approx(case["robustness"], abs=1e-9), case["formula"]


def assert_timelines_agree(formula, trace):
    value, boolean = naive.semantics(trace), naive.semantics(trace, boolean=True)
    samples = range(trace.time.size)
    for node, line in timelines(formula, trace).items():
        places = [place for other, *place in naive.places(formula) if other == node]

        def bound(of, i, side, node=node, places=places):
            return side * min(side * of(node, i, side, *place) for place in places)

        assert line.lower.tolist() == [bound(value, i, -1) for i in samples], str(node)
        assert line.upper.tolist() == [bound(value, i, 1) for i in samples], str(node)
        assert line.truth.tolist() == [
            (bound(boolean, i, -1) > 0) - (bound(boolean, i, 1) < 0) for i in samples
        ]


@settings(max_examples=300)
@given(naive.generators)
def test_every_subformula_at_every_sample(rng):
    assert_timelines_agree(naive.random_formula(rng), naive.random_trace(rng))


@settings(max_examples=100)
@given(naive.generators)
def test_lassos_mean_their_endless_runs(rng):
    formula, trace = naive.random_formula(rng, leaf=naive.random_state_predicate), naive.random_lasso(rng)
    assert_timelines_agree(formula, trace)
    assert evaluate(formula, trace).verdict == VERDICTS[naive.truth(formula, trace)]


@settings(max_examples=300)
@given(naive.generators)
def test_formulas_that_share_a_monitor(rng):
    trace, whole = naive.random_trace(rng, longest=30), naive.random_formula(rng)
    formulas = [whole, rng.choice(list(f.subformulas(whole))), f.Not(whole)]
    value = naive.semantics(trace)
    for formula, result in zip(formulas, Monitor(formulas, trace.time).evaluate(trace), strict=True):
        assert (result.lower, result.upper) == (value(formula, 0, -1), value(formula, 0, 1))
        assert result.verdict == VERDICTS[naive.truth(formula, trace)]
        assert bool(result.reason) == (result.lower != result.upper or result.verdict == "unknown")


@settings(max_examples=150)
@given(naive.generators)
def test_prefixes_of_endless_runs(rng):
    formula, trace = naive.random_formula(rng), naive.random_trace(rng)
    assert evaluate(formula, trace, prefix=True).verdict == VERDICTS[naive.truth(formula, trace, prefix=True)]


@settings(max_examples=150)
@given(naive.generators)
def test_batches(rng):
    formula, time = naive.random_formula(rng), naive.random_trace(rng).time
    traces = [Trace(time, naive.random_signals(rng, time.size)) for _ in range(3)]
    batch = {name: np.array([trace[name] for trace in traces]) for name in "xyp"}
    for clip in (True, False):
        expected = [naive.semantics(trace, clip=clip)(formula, 0, 1) for trace in traces]
        assert Monitor([formula], time).robustness(batch, clip).tolist() == [expected]


@settings(max_examples=150)
@given(naive.generators)
def test_a_longer_trace_never_overturns_a_verdict(rng):
    formula, size = naive.random_formula(rng, leaf=naive.random_state_predicate), rng.randint(1, 8)
    signals = naive.random_signals(rng, 20)
    start = Trace(range(size), {name: values[:size] for name, values in signals.items()})
    early = evaluate(formula, start, prefix=True)
    late = evaluate(formula, Trace(range(20), signals, loop=rng.randrange(20)))
    assert early.lower <= late.robustness <= early.upper
    assert early.verdict in (Verdict.UNKNOWN, late.verdict)
