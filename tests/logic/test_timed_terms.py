import numpy as np
import pytest
from hypothesis import given, settings
from logic import naive

from falsum import FalsumError, Trace, evaluate, explain, parse, robustness
from falsum.logic import formula as f
from falsum.logic.monitor import Monitor, timelines

TIME, RAIN = [0, 1, 3, 4, 6], {"rain": [2, 5, 0, 1, 9]}


@settings(max_examples=60)
@given(naive.generators)
def test_each_value_lasts_until_the_next_stamp(rng):
    trace, low = naive.random_trace(rng), rng.choice([0, 0.5, 1])
    window, time = f.Window(low, low + rng.choice([0, 0.75, 2, 5])), trace.time
    for term, values in (
        (f.Integral(f.Signal("x"), window), trace["x"]),
        (f.Duration(f.Proposition("p"), window), trace["p"]),
    ):
        formula = f.Compare(">", term, f.Number(0.0))
        line = timelines(formula, trace)[formula]
        for now, lower, upper in zip(time, line.lower, line.upper, strict=True):
            seen = np.diff(time.clip(now + window.low, now + window.high))
            known, unseen = values[:-1] @ seen, window.high - window.low - seen.sum()
            if isinstance(term, f.Duration):
                assert (lower, upper) == (known, known + unseen)
            else:
                assert (lower, upper) == ((-np.inf, np.inf) if unseen else (known, known))


@settings(max_examples=60)
@given(naive.generators)
def test_bounds_hold_whatever_is_cut_off_or_lost(rng):
    formula, trace = naive.random_formula(rng, 2, naive.random_timed_predicate), naive.random_trace(rng)
    assert parse(str(formula)) == formula
    whole = evaluate(formula, trace)
    assert explain(formula, trace).sentence
    assert Monitor([formula], trace.time).robustness(trace, clip=False) == whole.upper
    holed = trace.replace(signals={**trace, "x": [np.nan if rng.random() < 0.2 else x for x in trace["x"]]})
    cut = holed.rows(slice(rng.choice(trace.time.searchsorted(trace.time, "right"))))
    early = evaluate(formula, cut, prefix=True)
    assert early.lower <= whole.lower and early.verdict in ("unknown", whole.verdict), str(formula)


@pytest.mark.parametrize(
    ("formula", "verdict", "lower", "upper"),
    [
        ("integral(rain) <= 50", "holds", 36, 36),
        ("integral[500ms,2s](rain) / 2 > 1", "holds", 2, 2),
        ("integral[0,10](rain) < 10", "unknown", -np.inf, np.inf),  # rain may turn negative
        ("integral[0,10](abs(rain)) < 10", "violated", -np.inf, -4),
        ("sqrt(integral[0,10](rain^2)) > 7", "holds", 56**0.5 - 7, np.inf),
        ("duration[0,10](rain > 1) < 8", "holds", 1, 5),
        ("always(duration[0,2](rain > 3) < 2)", "violated", 0, 0),
        ("duration[0,3](eventually[0,1](rain > 3)) == 3", "holds", 0, 0),
        ("always[0,3](rain[t + 3] >= 0)", "holds", 0, 0),
    ],
)
def test_values(formula, verdict, lower, upper):
    result = evaluate(formula, Trace(TIME, RAIN))
    assert (result.verdict, result.lower, result.upper) == (verdict, pytest.approx(lower), upper)


@pytest.mark.parametrize("between", [None, "hold", "linear"])
@pytest.mark.parametrize("start", [0, 1.7e9])
def test_rounding_decides_nothing(start, between):
    trace = Trace(start + np.arange(200) * 0.1, {"x": np.full(200, 0.1), "on": np.ones(200, bool)})
    exact = "always[0,15](duration[0,2](on) == 2 and integral[0,3](x) == 0.3)"
    assert evaluate(exact, trace, between=between).verdict == "holds"


def test_a_huge_value_spoils_only_its_own_windows():
    assert robustness("always[2,5](integral[0,2](x) < 3)", range(9), {"x": [1e30] + [1] * 8}) == 1


def test_explanations_have_units_and_support():
    trace = Trace(TIME, RAIN, {"time": "h", "rain": "mm/h"})
    explanation = explain("always(integral[0,2](rain) <= 8)", trace)
    assert explanation.sentence == "integral[0,2](rain) reached 10 mm at 1 h (limit 8)"
    assert explanation.causes[0].support.tolist() == [[1, 2]]
    assert "3 h" in explain("duration(rain > 1) < 2", trace).sentence


def test_batches_end_with_the_trace():
    monitor = Monitor([parse("always(integral[0,4](rain) < 20)")], TIME)
    assert monitor.robustness({"rain": [RAIN["rain"], [0, 0, 0, 9, 0]]}).tolist() == [[8, 2]]


def test_signals_may_have_those_names():
    assert robustness("duration > integral[1,2]", [0], {"duration": [3], "integral[1,2]": [1]}) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("integral[0,1](x > 1) < 2", "a number is needed"),
        ("duration[0,1](x + 1) < 2", "a condition"),
        ("prev(integral[0,1](x)) < 2", "cannot shift"),
        ("x[t - 1] < 2", "only ahead"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(FalsumError, match=message):
        parse(text)
