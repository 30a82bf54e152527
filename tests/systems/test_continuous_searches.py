"""Searches in continuous time, and with integrals and durations."""

import numpy as np
import pytest

import falsum


def ramp(t, u, gear):
    return {"y": u[0] * t, "mode": gear * 1.0}


def ramp_model(**options):
    inputs = {"u": [0, 1], "gear": {"low": 1, "high": 3, "kind": "integer"}}
    return falsum.Model(ramp, inputs, horizon=4, step=1, held=["mode"], **options)


def test_a_search_sees_between_samples_and_says_so_afterwards():
    formula = "always[0,2.5](y < 2.2)"
    assert falsum.falsify(ramp_model(), formula, budget=15).verdict == "unknown"
    result = falsum.falsify(ramp_model(), formula, budget=30, between="linear")
    found = result.counterexamples[0]
    assert found.robustness == pytest.approx(2.2 - 2.5 * found.trace["u"][0])
    assert "at 2.5 s" in falsum.explain(formula, found.trace).sentence
    assert falsum.evaluate(formula, falsum.shrink(result).run.trace).verdict == "violated"


@pytest.mark.parametrize("formula", ["always(gear != 1.5 and mode != 1.5)", "always(u == prev(u) or y < 9)"])
def test_discrete_signals_are_held(formula):
    assert falsum.falsify(ramp_model(between="linear"), formula, "random", budget=15).verdict == "unknown"


def test_no_violation_rests_on_a_ramp_of_an_input():
    model = falsum.Model(lambda t, u: {"high": u > 0.5}, {"u": [0, 1]}, horizon=4, step=1, between="linear")
    assert falsum.falsify(model, "always(high iff u > 0.5)", "random", budget=15).verdict == "unknown"


def tank(t, rain):
    return {"level": np.cumsum(rain) * 0.5}


def test_a_limit_on_an_integral_of_an_input_costs_no_simulation():
    runs = []
    model = falsum.Model(
        tank, {"rain": [0, 10]}, horizon=20, step=0.5, constraints="always(integral[0,5](rain) <= 12)"
    )
    result = falsum.falsify(
        model, "always(level < 40)", budget=60, observers=[lambda _, trace: runs.append(trace["rain"])]
    )
    assert result.verdict == "violated"
    assert max(np.convolve(rain[:-1], np.full(10, 0.5), "valid").max() for rain in runs) <= 12 + 1e-9


@pytest.mark.parametrize(
    "formula", ["always(duration[0,10](level > 170) < 2)", "integral(level * rain) < 18000"]
)
def test_auto_breaks_a_limit_on_a_total(formula):
    result = falsum.falsify(falsum.Model(tank, {"rain": [0, 10]}, horizon=20, step=0.5), formula, budget=40)
    assert result.verdict == "violated"
    assert "level" in result._repr_html_()
