import pytest

import falsum
from falsum import FalsumError, Trace, evaluate, parse
from falsum.workflows.config.reader import read_formula

PUMP = """# A pump
input signal demand
output signal flow, heat
param most = 8, lag=1.
param dt = 1

short := flow[t] < demand[t]   # not enough
served := alw_[0, 3 - lag] (short =>
    ev_[0, lag] (not short))
param most = 8
cool := alw (heat[t] <= most)
heat := alw_[0,2] (heat[t+dt] - heat[ t ] < 5)
"""
TRACE = Trace(range(4), {"demand": [1, 5, 5, 5], "flow": [2, 2, 6, 6], "heat": [3, 5, 9, 7]})


def test_the_requirements_are_the_formulas_that_no_other_uses():
    formula = parse(PUMP)
    assert [part.name for part in formula.children] == ["served", "cool", "heat"]
    assert [evaluate(part, TRACE).robustness for part in formula.children] == [1, -1, 1]
    assert parse(str(formula)) == formula
    assert evaluate(parse(PUMP, {"most": 10}), TRACE).verdict == "holds"


def test_one_can_be_picked(tmp_path):
    (path := tmp_path / "pump.stl").write_text(PUMP + "# the end")
    assert parse(read_formula(f"{path}:served")).name == "served"
    with pytest.raises(FalsumError, match="Did you mean 'served'"):
        read_formula(f"{path}:serve")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("param c = 1\na := x[t] > c\nparam c = 2\nb := y[t] > c", "'c' is defined twice"),
        ("a := av_ev_[0,1] (x[t] > 0)", "av_ev is not supported"),
        ("a := x[t] > 0 or y[t] > 0 => z[t] > 0", "Add brackets"),
    ],
)
def test_refusals_name_the_construct(text, message):
    with pytest.raises(FalsumError, match=message):
        parse(text)


def test_the_words_stay_free_for_signals():
    assert parse("a := (x[t] > 0 or y[t] > 0) => z[t] > 0").name == "a"
    assert falsum.robustness("signal and param > 1", [0], {"signal": [1], "param": [1.5]}) == 0.5


def test_a_name_with_signs_gets_a_hint():
    with pytest.raises(FalsumError, match='in quotes: "aero/beta-deg"'):
        falsum.robustness("abs(aero/beta-deg) < 5", [0], {"aero/beta-deg": [1]})
    with pytest.raises(FalsumError, match="goes in quotes"):
        parse("always(/imu/x < 5)")
