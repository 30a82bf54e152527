import json
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from logic import naive

from falsum import FalsumError, Trace, evaluate, explain, parse, robustness
from falsum.logic import formula as f
from falsum.logic.kernels import window_vertices
from falsum.logic.monitor import Monitor, timelines
from falsum.logic.rates import merged


def random_case(rng, leaf=naive.random_state_predicate, depth=3):
    """Stamps and windows are multiples of 0.5."""
    time = np.cumsum([rng.choice([0, 7])] + [rng.choice([0.5, 1, 2.5]) for _ in range(rng.randrange(7))])
    trace = Trace(time, naive.random_signals(rng, time.size), stopped=rng.choice([None, None, "cut"]))
    return naive.random_formula(rng, depth, leaf, naive.DENSE_KINDS), trace


def finer(trace, step, between):
    time = np.arange(trace.time[0], trace.time[-1] + step / 2, step)
    rows = trace.time.searchsorted(time, "right") - 1
    signals = {name: values[rows] for name, values in trace.items()}
    if between == "linear":
        signals |= {name: np.interp(time, trace.time, trace[name]) for name in "xy"}
    return trace.replace(time=time, signals=signals)


@settings(max_examples=50)
@given(naive.generators)
def test_held_signals_against_the_definition(rng):
    formula, trace = random_case(rng)
    cells, prefix = finer(trace, 0.25, "hold"), trace.stopped is not None
    value = naive.semantics(cells, prefix=prefix, dense=True)
    result, line = evaluate(formula, trace, between="hold"), timelines(formula, trace, "hold")[formula]
    assert (result.lower, result.upper) == (value(formula, 0, -1), value(formula, 0, 1)), str(formula)
    truth = naive.truth(formula, cells, prefix=prefix, dense=True)
    assert result.verdict == ["unknown", "holds", "violated"][truth], str(formula)
    rows = cells.time.searchsorted(trace.time)
    assert line.lower.tolist() == [value(formula, row, -1) for row in rows], str(formula)
    assert line.upper.tolist() == [value(formula, row, 1) for row in rows], str(formula)
    (clipped,) = Monitor([formula], trace.time, between="hold").robustness(trace.signals)
    assert clipped == naive.semantics(cells, clip=True, dense=True)(formula, 0, 1), str(formula)


def test_held_signals_against_rtamt():
    """The file has random cases with the values of rtamt 0.4.10's dense-time monitor, away from the ends."""

    def as_rtamt_means(node):  # its until and since want the left side at the hand-over too
        node = node.with_children([as_rtamt_means(child) for child in node.children])
        return (
            node.with_children([node.left, f.And(node.children)])
            if isinstance(node, f.Until | f.Since)
            else node
        )

    for case in map(json.loads, Path(__file__).with_name("dense_cases.jsonl").read_text().splitlines()):
        formula, trace = as_rtamt_means(parse(case["formula"])), Trace(case["time"], case["signals"])
        values = timelines(formula, trace, "hold")[formula].robustness[trace.time.searchsorted(case["at"])]
        assert values.tolist() == case["values"], case["formula"]


def real_predicate(rng):
    return f.Compare(rng.choice("<>"), naive.random_term(rng, shifts=False), f.Number(rng.uniform(-2, 2)))


@pytest.mark.slow
@settings(max_examples=80)
@given(naive.generators)
def test_the_sampled_monitor_converges_to_linear_signals(rng):
    formula, trace = random_case(rng, real_predicate)
    exact = evaluate(formula, trace, between="linear")
    for step in (2**-6, 2**-11):
        fine = finer(trace, step, "linear")
        terms = [node.left for node in f.subformulas(formula) if isinstance(node, f.Compare)]
        change = max(
            np.abs(np.diff(explain(f.Compare(">", term, term), fine).values(term))).max(initial=0)
            for term in terms
        )
        sampled = evaluate(formula, fine)
        assert sampled.lower == pytest.approx(exact.lower, abs=4 * change + 1e-5), str(formula)
        if not any(getattr(node, "window", f.Window(0, 0)).high == np.inf for node in f.subformulas(formula)):
            assert sampled.upper == pytest.approx(exact.upper, abs=4 * change + 1e-5), str(formula)


@pytest.mark.slow
@settings(max_examples=80)
@given(naive.generators)
def test_integrals_converge_too(rng):
    def leaf(rng):
        low = rng.choice([0, 0.5])
        window = f.Window(low, low + rng.choice([0.5, 2, np.inf]))
        term = rng.choice([f.Integral(f.Signal("x"), window), f.Duration(real_predicate(rng), window)])
        return f.Compare(rng.choice("<>"), term, f.Number(rng.uniform(-2, 2)))

    (formula, trace), between = random_case(rng, leaf, 1), rng.choice(["hold", "linear"])
    exact, sampled = (
        evaluate(formula, trace, between=between),
        evaluate(formula, finer(trace, 2**-10, between)),
    )
    assert (sampled.lower, sampled.upper) == pytest.approx((exact.lower, exact.upper), abs=0.03), str(formula)


@pytest.mark.slow
@settings(max_examples=80)
@given(naive.generators)
def test_samples_that_lie_on_the_signals_change_nothing(rng):
    def leaf(rng):  # equalities and exact zeros, which the tests of convergence cannot judge
        term = rng.choice([f.Signal("x"), f.Arithmetic("abs", (f.Signal("y"),))])
        return f.Compare(rng.choice(list(naive.COMPARISONS)), term, f.Number(rng.randint(-2, 2)))

    _, trace = random_case(rng)
    formula = naive.random_formula(rng, 3, leaf, [*naive.DENSE_KINDS, f.Rise, f.Fall])
    trace, between = (
        trace.replace(signals={name: 5.0 * trace[name] for name in "xy"}),
        rng.choice(["hold", "linear"]),
    )
    coarse, fine = (evaluate(formula, one, between=between) for one in (trace, finer(trace, 0.125, between)))
    assert (fine.verdict, fine.lower) == (coarse.verdict, pytest.approx(coarse.lower, abs=1e-5)), str(formula)


@pytest.mark.slow
@settings(max_examples=80)
@given(naive.generators)
def test_laws(rng):
    kinds = [*naive.DENSE_KINDS, f.Rise, f.Fall]
    leaf = rng.choice([naive.random_predicate, naive.random_timed_predicate])
    formula, trace = naive.random_formula(rng, 2, leaf, kinds), naive.random_trace(rng, 8)
    trace = trace.replace(between=rng.choice(["hold", "linear"]))
    explanation = explain(formula, trace)
    verdict = explanation.evaluation.verdict
    assert verdict == evaluate(formula, trace).verdict and explanation.sentence, str(formula)
    cut = trace.rows(slice(rng.choice(trace.time.searchsorted(trace.time, "right"))))
    assert evaluate(formula, cut, prefix=True).verdict in ("unknown", verdict), str(formula)
    holed = trace.replace(signals={**trace, "x": [np.nan if rng.random() < 0.2 else x for x in trace["x"]]})
    assert explain(formula, holed).evaluation.verdict in ("unknown", verdict), str(formula)


@pytest.mark.parametrize(
    ("formula", "held", "linear"),
    [
        ("always[0,0.5](x < 1)", 2, 0),
        ("always[0.25,0.25](x < 1)", 2, 1),
        ("always(abs(x) > 0.5)", 0.5, -0.5),
        ("always(x * x > 0.25)", 0.75, -0.25),
        ("always(x > 0 or y > 0)", 1, 1 / 3),
        ("eventually(x == 1)", -2, 0),
        ("always(time > 0.5 or x < 2)", 0.5, 0.2),
        ("integral[0,1.5](x) > 0", 0.5, 2.5),
        ("duration(x > 1) > 0", 1, 1.5),
        ("x[t + 0.5] > 0", -1, 1),
    ],
)
def test_values_between_samples(formula, held, linear):
    signals = {"x": [-1, 3, 3], "y": [1, -1, -1]}
    assert robustness(formula, [0, 1, 2], signals, between="hold") == pytest.approx(held, abs=1e-6)
    assert robustness(formula, [0, 1, 2], signals, between="linear") == pytest.approx(linear, abs=1e-6)


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        ("always[0,0.5](x < 1)", "violated"),
        ("always[0,0.5](x <= 1)", "holds"),
        ("(x < 1) until (x >= 1)", "holds"),
        ("always(x != 0.3)", "violated"),
        ("always(rise(x > 1) implies time == 0.5) and eventually(rise(x > 1))", "holds"),
        ("always(on implies x >= 3)", "holds"),
        ("always(gear != 2)", "holds"),
        ("always(mode == 'up' iff on)", "holds"),
    ],
)
def test_verdicts_at_zero_and_on_discrete_signals(formula, verdict):
    signals = {"x": [-1, 3], "on": [0, 1], "gear": [1, 3], "mode": ["down", "up"]}
    trace = Trace([0, 1], signals, interpolation={"gear": "hold"})
    assert evaluate(formula, trace, between="linear").verdict == verdict
    assert explain(formula, trace, between="linear").evaluation.verdict == verdict


@pytest.mark.parametrize("between", ["hold", "linear"])
def test_no_row_is_lost_and_rounding_decides_nothing(between):
    assert robustness("always(x < 5)", [0, 1, 1, 1, 2], {"x": [0, 0, 9, 0, 0]}, between) == -4
    assert robustness("always[1,1](x < 5)", [0, 1, 1 + 1e-13, 2], {"x": [0, 0, 9, 0]}, between) == -4
    for start in (0, 1.7e9):
        time, pulse = start + np.cumsum([0] + [0.1] * 30), 1.0 * (np.arange(31) % 3 == 0)
        assert (
            evaluate(
                "always[0,2](p iff eventually[0.3,0.3] p)", Trace(time, {"p": pulse}), between=between
            ).lower
            == 1
        )


def test_the_explanation_names_the_time_between_samples():
    trace = Trace([0, 10], {"x": [0, 10]}, {"time": "s"})
    assert (
        explain("always[0,2.5](x < 2)", trace, between="linear").sentence
        == "x reached 2.5 at 2.5 s (limit 2)"
    )


def test_a_signal_that_equals_the_time_is_still_held():
    assert robustness("always[0,1.5](x < 3)", [0, 1, 2], {"x": [0.0, 1.0, 2.0]}, between="hold") == 2


def test_a_gap_is_unknown_as_far_as_it_is_read():
    trace = Trace([0, 1, 2, 3], {"x": [0, 2, None, 0]})
    assert evaluate("always[0,0.5](x < 3)", trace, between="linear").robustness == 2
    assert evaluate("always[0,1.5](x < 3)", trace, between="linear").verdict == "unknown"
    assert evaluate("always[0,1.5](x < 3)", trace, between="hold").robustness == 1


def test_refusals():
    with pytest.raises(FalsumError, match="'hold' or 'linear'"):
        robustness("x > 0", [0], {"x": [1]}, between="cubic")
    with pytest.raises(FalsumError, match="one sample"):
        robustness("next(x > 0)", [0], {"x": [1]}, between="hold")


def test_signals_at_their_own_rates():
    series = {
        "fast": ([0, 1, 2, 3, 4], [0, 1, 2, 3, 4]),
        "slow": ([0.5, 3.5], [0.5, 3.5]),
        "other": ([-5, 2.2], [0, 0]),
    }
    trace = merged(series)
    assert evaluate("always[0,1](fast - prev(fast) <= 1)", trace).robustness == 0  # on its own rows
    assert evaluate("always(fast < 5 and slow < 5)", trace).verdict == "holds"
    assert evaluate("always(fast > 0 and slow < 5)", trace).verdict == "violated"  # before `slow` begins
    assert evaluate("always[0,1](fast < 5 and slow < 5)", trace).verdict == "unknown"
    close = parse("always(abs(fast - slow) < 1)")
    with pytest.raises(FalsumError, match="--between"):
        explain(close, trace)
    assert evaluate(close, trace, between="hold").verdict == "violated"
    assert explain(close, trace, between="linear").trace.time[[0, -1]].tolist() == [0.5, 3.5]
    assert evaluate(close, merged(series, interpolation=dict.fromkeys(series, "linear"))).verdict == "holds"


def test_a_curved_term_is_followed_past_a_repeated_stamp():
    trace = Trace([0, *[1] * 5, 2, 3], {"x": [*[1] * 6, -1, 2]}, between="linear")
    assert evaluate("always(x * x > 0.01)", trace).robustness == pytest.approx(-0.01, abs=1e-6)
    assert evaluate("always[0,2](integral[0,1](x) * x < 9)", trace).verdict == "holds"


def test_prev_of_a_term_may_stand_beside_the_time():
    trace = Trace([0, 1, 2], {"x": [1, 2, 3], "y": [1, 1, 1]}, between="linear")
    assert evaluate("always(prev(x * y) - time <= 1)", trace).verdict == "holds"


def test_time_is_no_label():
    with pytest.raises(FalsumError, match="holds numbers"):
        evaluate('always(prev(time) != "a")', Trace([0, 1], {}))


def test_a_column_of_objects_is_left_alone():
    trace = Trace([0, 1], {"x": [1, 9], "source": [object(), None]}, between="linear")
    assert explain("always(x < 5)", trace).evaluation.verdict == "violated"


def test_dates_with_a_zone_become_seconds():
    dates = [datetime.fromisoformat(f"2024-03-31T{clock}") for clock in ("01:59+01:00", "03:00+02:00")]
    assert Trace(dates, {}).time.tolist() == [0, 60]


def test_a_window_never_shrinks_where_knots_are_barely_apart():
    """It would make the sliding minimum run without end."""
    time = np.array([0, 0.96, 1.07, 3, 4])  # a knot enters at 1, within the slack of both neighbours
    knots, spans = np.empty(10), np.empty((2, 20), np.int32)
    size = window_vertices(time, 2.0, True, 2.0, 0.1, knots, spans)
    assert (np.diff(spans[:, : 2 * size]) >= 0).all()
