from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from report.samples import fill, jagged, tank

import falsum
from falsum import FalsumError, Input
from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.questions.shrinking import simplicity
from falsum.questions.shrinking.shrink import shrink

OVERFLOW = "always(level < 12)"


def spied(function=fill):
    calls = []

    def spy(t, **values):
        calls.append(values)
        return function(t, **values)

    return spy, calls


def segments(run):
    return {name: len(waveform.times) for name, waveform in run.stimulus.inputs.items()}


@pytest.mark.parametrize("interpolation", ["constant", "linear", "pchip"])
def test_dozens_of_switches_become_constants_in_a_few_simulations(interpolation):
    result = jagged(tank(), OVERFLOW, 40, interpolation=interpolation)
    shrunk = shrink(result)
    assert segments(shrunk.run) == {"inflow": 1, "leak": 1}
    assert shrunk.run.stimulus.inputs["leak"].values == (0,)
    assert shrunk.simulations <= 20
    assert result.model.simulate(**shrunk.run.values)["level"].max() >= 12
    assert shrunk.original is result.counterexamples[0] and segments(shrunk.original)["inflow"] == 40


def test_a_switch_that_is_needed_stays_and_is_rounded():
    pulse = falsum.Model(lambda t, u: {"y": u}, {"u": (0, 10)}, horizon=10, step=0.1)
    formula = "not (always[0,3](y < 5) and always[7,10](y > 5))"
    run = shrink(jagged(pulse, formula, 9)).run
    assert segments(run) == {"u": 2} and run.stimulus.inputs["u"].values == (0, 10)
    assert run.stimulus.inputs["u"].times[1] == 5


def test_what_does_not_matter_becomes_nominal():
    parameters = {
        "declared": {"low": 1, "high": 9, "nominal": 7},
        "middle": (10, 20),
        "mode": ["a", "b", "c"],
    }
    values = shrink(jagged(tank(parameters=parameters), OVERFLOW, seed=3)).run.values
    assert (values["declared"], values["middle"], values["mode"]) == (7, 15, "a")


@pytest.mark.parametrize("budget", [1, 2, 7])
def test_the_count_is_of_calls_and_apart_from_the_search(budget):
    spy, calls = spied()
    result = jagged(tank(spy), "not always[10,20](3 < level < 9)", 12)
    searched = len(calls)
    shrunk = shrink(result, budget=budget)
    assert shrunk.simulations == len(calls) - searched <= budget
    assert result.simulations == searched
    assert 3 < shrunk.run.trace["level"][100:].min() <= shrunk.run.trace["level"][100:].max() < 9


def test_a_slow_simulator_is_not_called():
    spy, calls = spied()
    result = jagged(tank(spy), OVERFLOW)
    found = result.counterexamples[0]
    slow = replace(found, observation=replace(found.observation, seconds=120))
    shrunk = shrink(result, slow)
    assert shrunk.run is slow and len(calls) == result.simulations and "20 s" in shrunk.reason
    assert shrink(replace(result, seconds=3600), slow).simulations > 0


@settings(max_examples=12)
@given(st.sampled_from([{"hold": 3}, {"grid": 4}, {"rate": 0.5}, {"kind": "integer"}]), st.integers(0, 99))
def test_no_candidate_breaks_a_rule_or_constraint(rule, seed):
    spy, calls = spied()
    model = tank(spy, Input(0, 2, **rule), constraints=["inflow + leak <= 2.2", "leak >= 0.1"])
    result = jagged(model, "not always[12,20](2 < level < 14)", 5, seed)
    del calls[:]
    shrink(result, budget=25)
    assert calls
    for values in calls:
        inflow, leak = values["inflow"], values["leak"]
        switches = np.flatnonzero(np.diff(inflow)) + 1
        assert inflow.min() >= 0 and inflow.max() <= 2 and leak.min() >= 0.1 and (inflow + leak).max() <= 2.2
        assert (np.diff(switches, prepend=0) >= 10 * rule.get("hold", 0)).all()
        assert (switches % (10 * rule.get("grid", 0.1)) == 0).all()
        assert abs(np.diff(inflow)).max() <= rule.get("rate", 20) / 10 + 1e-12
        assert "kind" not in rule or set(inflow) <= {0, 1, 2}


def test_an_assumption_on_outputs_still_holds():
    result = jagged(tank(constraints=["level < 14"]), OVERFLOW)
    assert 12 <= shrink(result).run.trace["level"].max() < 14


def test_a_candidate_that_crashes_is_no_counterexample():
    def brittle(t, inflow, leak):
        if np.ptp(inflow) == 0:
            raise ZeroDivisionError
        return fill(t, inflow, leak)

    run = shrink(jagged(tank(brittle), OVERFLOW)).run
    assert segments(run)["inflow"] == 2 and run.trace["level"].max() >= 12


def test_a_stochastic_model_keeps_its_seed():
    def noisy(t, inflow, leak, seed):
        return {"level": fill(t, inflow, leak)["level"] + np.random.default_rng(seed).normal()}

    shrunk = shrink(jagged(tank(noisy, stochastic=True), OVERFLOW))
    assert shrunk.run is not shrunk.original and shrunk.run.values["seed"] == shrunk.original.values["seed"]


def test_of_several_requirements_the_same_one_stays_violated():
    result = jagged(tank(), {"high": OVERFLOW, "low": "always(level > -0.5)"})
    assert shrink(result.requirements["low"]).run.trace["level"].min() <= -0.5
    assert shrink(result.requirements["high"]).run.trace["level"].max() >= 12


def test_keep_confines_it():
    result = jagged(tank(), OVERFLOW)
    assert shrink(result, keep=lambda run: run.trace["level"].max() < 20).run.trace["level"].max() < 20


def adder(kind):
    ranges = {"u1": (0, 1), "u2": (0, 1)}
    return falsum.Model(lambda t, u1, u2: {"y": u1 + u2 + 0 * t}, horizon=1, step=0.1, **{kind: ranges})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cost", ["u1*u1 + u2*u2", lambda trace: trace["u1"] ** 2 + trace["u2"] ** 2])
def test_a_cost_gives_the_mildest_violation_and_leaves_the_robustness_alone(cost, seed):
    shrunk = shrink(falsum.falsify(adder("parameters"), "always(y <= 1.2)", "random", seed=seed), cost=cost)
    u1, u2 = shrunk.run.values["u1"], shrunk.run.values["u2"]
    assert 0.72 < shrunk.cost == pytest.approx(u1**2 + u2**2) and shrunk.cost < 0.725 < shrunk.original_cost
    assert shrunk.run.robustness == pytest.approx(1.2 - u1 - u2) and u1 + u2 > 1.2


def test_a_short_pulse_that_is_cheaper_than_any_constant_gets_cheaper_still():
    pulse = {"times": [0, 0.7], "values": [0, 0.9]}
    result = falsum.falsify(
        adder("inputs"), "always(y <= 1.2)", "random", initial=[{"u1": pulse, "u2": pulse}]
    )
    shrunk = shrink(result, cost="u1*u1 + u2*u2")
    assert shrunk.cost < 0.7 * shrunk.original_cost < 0.72 and shrunk.run.trace["y"].max() > 1.2


def test_round_off_is_not_passed_off_as_a_violation():
    start = {"u1": 0.41, "u2": 0.81}  # 0.4 + 0.8 > 1.2 in floating point
    result = falsum.falsify(adder("parameters"), "always(y <= 1.2)", "random", initial=[start])
    assert shrink(result, budget=1).run.robustness < -1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [({"cost": "levl"}, "'level'"), ({"cost": "1 +"}, "In the cost"), ({"budget": 0}, "shrink.simulations")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(FalsumError, match=message):
        shrink(jagged(tank(), OVERFLOW), **options)


def test_without_a_counterexample_it_says_so():
    result = falsum.falsify(tank(), "always(level < 99)", "random", budget=2)
    with pytest.raises(FalsumError, match="no counterexample"):
        shrink(result)
    with pytest.raises(FalsumError, match="Only a counterexample"):
        shrink(result, result.closest)


@given(
    st.lists(st.sampled_from([0.0, 1.0, 2.0]), min_size=1, max_size=8),
    st.sampled_from(["constant", "linear"]),
)
def test_tidying_keeps_the_signal(values, interpolation):
    waveform = Waveform(tuple(map(float, range(len(values)))), tuple(values), interpolation)
    tidy, time = simplicity.tidied(Stimulus({"u": waveform})).inputs["u"], np.arange(40) / 4
    assert np.array_equal(tidy.sample(time), waveform.sample(time))
    assert len(set(values)) > 1 or len(tidy.times) == 1


def test_a_nominal_choice_may_have_been_ruled_out():
    modes = {"mode": {"choices": ["eco", "city", "sport"], "nominal": "eco"}}
    model = falsum.Model(lambda t, mode: {"y": t}, modes, horizon=2, step=1)
    result = falsum.falsify(model.restrict({"mode": ["city", "sport"]}), "always(y < 1)")
    assert set(shrink(result).run.values["mode"]) == {"city"}


@pytest.mark.parametrize(
    ("cost", "message"), [("levl", "'level'"), ("mode", "holds text"), (lambda trace: None, "not None")]
)
def test_a_cost_that_the_trace_cannot_give_is_refused(cost, message):
    model = falsum.Model(lambda a: {"level": a, "mode": "on"}, parameters={"a": (0, 1)})
    with pytest.raises(falsum.FalsumError, match=message):
        shrink(falsum.falsify(model, "level < 0.5", "random"), cost=cost)


def test_a_counterexample_of_another_formula_is_not_shrunk():
    model = falsum.Model(lambda a: {"y": a}, parameters={"a": (0, 1)})
    high, low = (falsum.falsify(model, formula, "random") for formula in ("y < 0.8", "y > 0.2"))
    with pytest.raises(falsum.FalsumError, match="does not violate y < 0"):
        shrink(high, low.counterexamples[0])
