"""Faults that users of STL monitors meet, each with its right result."""

import math

import numpy as np
import pytest

from falsum import FalsumError, Trace, explain, parse, robustness
from falsum.logic import formula as f
from falsum.logic.monitor import Bound, Monitor, evaluate, timelines


def stepped(**signals):
    return Trace(range(len(next(iter(signals.values())))), signals)


def value(formula, **signals):
    return robustness(formula, stepped(**signals).time, signals)


@pytest.mark.parametrize(("last", "verdict"), [(22, "violated"), (30, "holds")])
def test_a_zero_margin_is_not_a_verdict(last, verdict):
    trace = stepped(gear=[2, 3, 3], speed=[10, 35, last])
    result = evaluate("always((gear == 3) implies (speed >= 30))", trace)
    assert (result.verdict, repr(result.robustness)) == (verdict, "0.0")


def test_a_short_trace_is_not_a_pass():
    formula = "always[0,8](temp <= 90)"
    result = evaluate(formula, stepped(temp=[70, 72, 75, 79]))
    assert (result.verdict, result.upper) == ("unknown", 11)
    with pytest.raises(FalsumError, match=r"needs 8 time units, but the trace covers 3.* at most 11"):
        value(formula, temp=[70, 72, 75, 79])


def test_a_short_trace_may_settle_the_verdict():
    bound = value("always[0,8](temp <= 90)", temp=[70, 95, 75, 79])
    assert isinstance(bound, Bound) and bound == -5 and "at most -5" in str(bound)
    assert "at least 5" in str(value("eventually[0,8](temp > 90)", temp=[70, 95, 75, 79]))


def test_a_request_near_the_end_is_neither_answered_nor_ignored():
    formula = "always(request implies eventually[0,2] grant)"
    verdicts = [evaluate(formula, stepped(request=r, grant=[0, 0, 0, 0])).verdict for r in np.eye(5, 4)]
    assert verdicts == ["violated", "violated", "unknown", "unknown", "holds"]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("a - b + c >= 0", 11), ("a / b * c >= 0", 8), ("a + -b * c >= 0", 6), ("-a + b <= -4", 5)],
)
def test_arithmetic_groups_as_at_school(formula, expected):
    assert value(formula, a=[12], b=[3], c=[2]) == expected


def test_until_lets_go_at_the_hand_over():
    assert value("(level < 6) until[0,3] (level >= 6)", level=[2, 4, 9, 9]) == 2


@pytest.mark.parametrize(("step", "bound"), [(1, 3), (2, 6), (0.1, 0.3), (0.025, 0.075), (0.001, 0.003)])
@pytest.mark.parametrize("axis", ["plain", "single", "epoch", "uneven"])
def test_the_unit_of_time_does_not_matter(step, bound, axis):
    time = np.arange(6) * step
    time = {"plain": time, "single": time.astype("f4"), "epoch": time + 1.7e9, "uneven": [*time[:5], 99]}[
        axis
    ]
    signals = {"x": [4, 3, 2, -1, 5, 5]}
    assert robustness(f"always[0,{bound}](x >= 0)", time, signals) == -1
    assert evaluate(f"always[0,{bound}](x >= 0)", Trace(time, signals)).robustness == -1
    assert robustness(f"always[0,{bound - step}](x >= 0)", time, signals) == 2
    assert robustness(f"always[{bound},{bound}](x >= 0)", time, signals) == -1


def test_stamps_made_by_adding_up_steps():
    time = np.cumsum(np.full(100_001, 0.01)) - 0.01
    assert robustness("eventually[1000,1000](x > 0)", time, {"x": np.arange(time.size)}) == 100_000


def test_wide_windows():
    y = np.full(100_001, -1.0)
    y[4000] = 0.5
    formula = parse("(x >= 0) until[0,5000] (y >= 0)")
    line = timelines(formula, stepped(x=np.ones(y.size), y=y))[formula].robustness
    assert line[[0, 4000, 4001, 95_000]].tolist() == [0.5, 0.5, -1, -1]


def test_values_carry_the_time_they_speak_about():
    formula = parse("eventually[2,2](x >= 1)")
    line = timelines(formula, stepped(x=[0, 2, 5, -3, 7]))[formula]
    np.testing.assert_array_equal(line.robustness, [4, -4, 6, np.nan, np.nan])
    assert line.truth.tolist() == [1, -1, 1, 0, 0]


def test_windows_are_measured_in_time():
    signals = {"x": [1, 2, 3, 2, 5.5, 4, 9]}
    time = np.array([0, 0.1, 0.15, 0.2, 1.7, 2, 4])
    assert robustness("always[0,2](x <= 5)", time, signals) == -0.5
    time[4:6] = 2.5, 3  # the same array, length and ends: a cached monitor must not serve it
    assert robustness("always[0,2](x <= 5)", time, signals) == 2


@pytest.mark.parametrize(
    ("formula", "verdict", "bound"),
    [
        ("always(x < 5)", "violated", -4),
        ("eventually(x < 5)", "holds", 4),
        ("always[0,0](x < 5)", "holds", 4),
        ("always(x < 10)", "unknown", 1),
        ("eventually(x > 10)", "unknown", -1),
        ("next(x < 5)", "unknown", math.nan),
    ],
)
def test_a_nan_is_unknown_at_its_own_sample(formula, verdict, bound):
    x = [1, math.nan, 9]
    for result in (evaluate(formula, stepped(x=x)), explain(formula, stepped(x=x)).evaluation):
        assert (result.verdict, result.robustness) == (verdict, pytest.approx(bound, nan_ok=True))
    batch = Monitor([parse(formula)], range(3)).robustness({"x": [x, [1, 2, 3]]})
    assert np.isnan(batch).tolist() == [[verdict == "unknown", False]]
    if verdict == "unknown":
        with pytest.raises(FalsumError, match="'x' is NaN at time 1"):
            value(formula, x=x)
    else:
        assert value(formula, x=x) == batch[0, 0] == bound


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        ("always(ask implies eventually answer)", "unknown"),
        ("always[0,3](ask implies eventually answer)", "unknown"),
        ("not eventually(ask and always(not answer))", "unknown"),
        ("always(ask implies (ask until answer))", "unknown"),
        ("always(ask implies next answer)", "unknown"),
        ("always(ask implies not(answer release not answer))", "unknown"),
        ("always eventually answer", "unknown"),
        ("(eventually answer) until false", "violated"),
        ("always(answer implies eventually ask)", "holds"),
        ("always(answer implies (answer until ask))", "violated"),
        ("always(answer implies always(not answer or not ask))", "holds"),
        ("always(ask implies eventually answer) and always(not answer)", "violated"),
        ("eventually(ask and answer) and always(ask implies eventually(ask and answer))", "violated"),
        ("true until (ask and answer)", "violated"),
        ("eventually always(not ask)", "violated"),
        ("eventually[0,2] always(not answer)", "holds"),
    ],
)
def test_the_end_is_no_deadline_for_what_recurs(formula, verdict):
    trace = stepped(ask=[1, 0, 0, 1], answer=[0, 1, 0, 0])
    assert evaluate(formula, trace).verdict == explain(formula, trace).evaluation.verdict == verdict
    assert math.isfinite(evaluate(formula, trace).robustness) or "false" in formula


def test_a_trace_that_stopped_is_a_prefix_everywhere():
    formula, trace = parse("eventually(x > 5)"), Trace([0, 1], {"x": [1, 2]}, stopped="cut off")
    results = [evaluate(formula, trace), explain(formula, trace).evaluation]
    results += [Monitor([formula], time).evaluate(trace)[0] for time in ([0, 1], [0, 1, 2])]
    results += Monitor([formula], [0, 1], prefix=True).evaluate(trace.signals)
    assert {(result.verdict, result.robustness) for result in results} == {("unknown", -3)}
    assert timelines(formula, trace)[formula].truth.tolist() == [0, 0]
    single = Trace([0], {"x": [9]}, stopped="cut off")
    assert evaluate("always[0,4](x < 5)", single).verdict == "violated"


@pytest.mark.parametrize("inner", ["always[2,3] q", "eventually[2,3] q", "true until[2,3] q", "once[2,3] q"])
def test_a_window_between_two_samples_decides_nothing(inner):
    trace = Trace([0, 10, 20], {"p": [0, 1, 0], "q": [0, 0, 0]})
    result = evaluate(f"always(p implies ({inner}))", trace)
    assert result.verdict == "unknown" and "no sample lies in the window [2,3]" in result.reason


@pytest.mark.parametrize("start", [0, 1000, 1.7e9])
@pytest.mark.parametrize("step", [0.1, 0.001, 1 / 3])
@pytest.mark.parametrize("name", ["time", "stamp"])
def test_rounding_in_a_stamp_decides_nothing(start, step, name):
    time = start + np.arange(30) * step
    trace = Trace(time, {"x": np.arange(30) * 2 * step, "stamp": time})
    elapsed = f"({name} - prev({name}))"
    assert evaluate(f"always({elapsed} <= {step})", trace).verdict == "holds"
    assert evaluate(f"always(x - prev(x) <= 2 * {elapsed})", trace).verdict == "holds"
    assert evaluate(f"eventually({elapsed} > {step})", trace).verdict == "violated"
    assert evaluate(f"always({elapsed} <= {0.99 * step})", trace).verdict == "violated"


def test_the_two_sides_of_an_event_stay_apart():
    trace = Trace([0, 0.1, 0.2, 0.1 * 3, 0.30001, 0.4], {"x": [0, 0, 0, 1, 9, 9]})
    assert evaluate("always[0,0.3](x < 5)", trace).robustness == 4
    assert evaluate("always[0.1,inf](time > prev(time))", trace).verdict == "holds"


def test_undefined_arithmetic_matters_only_where_it_is_not_guarded():
    trace = stepped(x=[4, -1, 9])
    assert evaluate("always(x >= 0 implies sqrt(x) < 5)", trace).verdict == "holds"
    assert evaluate("always(sqrt(x) < 5)", trace).verdict == "unknown"


def test_labels_booleans_and_time():
    signals = {"mode": ["eco", "sport", "sport"], "ready": [False, True, False]}
    assert value("eventually(mode == 'sport' and ready)", **signals) == 1
    assert value("always(mode != 'sport' or ready)", **signals) == -1
    assert value("always(time <= 5)", **signals) == 3


def test_a_batch_larger_than_one_pass():
    x = np.random.default_rng(0).normal(size=(700, 50))
    scores = Monitor([parse("G[0,9](x < 1)"), parse("F(x > y)")], range(50)).robustness({"x": x, "y": x[0]})
    np.testing.assert_array_equal(scores, [1 - x[:, :10].max(axis=1), (x - x[0]).max(axis=1)])


@pytest.mark.parametrize(
    ("formula", "time", "x", "message"),
    [
        ("xx > 0", [0], [1], "Did you mean 'x'"),
        ("x > 0", [0, 1], [1], "there are 2 time stamps"),
        ("x > 0", [], [], "at least one stamp"),
        ("x > 0", [0, 2, 1], [1, 1, 1], "backwards at sample 2"),
        ("x > 0", [2, 1, 0], [1, 1, 1], "backwards at sample 1"),
        ("x > 0", [0, math.nan, 1], [1, 1, 1], "nan at sample 1"),
        ("x > 0", [0, math.inf], [1, 1], "inf at sample 1"),
        ("x > 0", ["a"], [1], "sequence of numbers"),
        ("x > 0", [0], ["eco"], "must hold numbers"),
        ("x > 0", [0], np.array([1j]), "must hold numbers"),
        ("x > 0", [0, 1], np.ma.array([1, 2], mask=[1, 0]), "NaN at time 0"),
        ("x != 'eco'", [0, 1], np.array([math.nan, "eco"], object), "NaN at time 0"),
        ("x == 'eco'", [0], [1], "compares it with text"),
        ("x == 'eco' and x > 0", [0], [1], "both as text and as a number"),
        ("always x", [0, 1], [1, 3], "is 3 at time 1, not true or false"),
        (f.AllPaths(f.Always(f.Proposition("x"))), [0], [1], "all the runs"),
        (["x > 0"], [0], [1], "A formula is text"),
    ],
)
def test_bad_input(formula, time, x, message):
    with pytest.raises(FalsumError, match=message):
        robustness(formula, time, {"x": x})


def test_calendar_stamps_count_in_seconds():
    time = np.datetime64("2024-03-01T12:00", "ns") + np.arange(4) * np.timedelta64(1, "s")
    assert robustness("always[0,2](x < 5)", time, {"x": [1, 2, 3, 9]}) == 2


def test_the_time_is_compared_as_it_was_meant():
    trace = Trace(np.arange(5) * 0.1, {"x": [0, 0, 0, 9, 0]})
    assert trace.time[3] > 0.3
    assert evaluate("always(time <= 0.3 implies x < 5)", trace).verdict == "violated"
    assert explain("always(time == 0.3 implies x < 5)", trace).sentence.startswith("time was 0.3 at")


@pytest.mark.parametrize(
    ("condition", "x"),
    [
        ("x > 0", np.ma.masked_equal([1, -999], -999)),
        ("x == 'a'", ["a", None]),
        ("x == 'a'", ["a", math.nan]),
    ],
)
def test_a_gap_is_no_violation(condition, x):
    assert evaluate(f"always({condition})", Trace([0, 1], {"x": x})).verdict == "unknown"
