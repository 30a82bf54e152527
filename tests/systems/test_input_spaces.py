import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from systems.support import copier, search

import falsum
from falsum.inputs.feasibility import Feasibility
from falsum.inputs.stimulus import Stimulus, Waveform


def pedals(constraints, **rules):
    """A model, and the inputs that it has been given."""
    calls = []

    def function(t, throttle, brake):
        calls.append((throttle, brake))
        return {"y": throttle * brake}

    inputs = dict.fromkeys(("throttle", "brake"), {"low": 0, "high": 1} | rules)
    return falsum.Model(function, inputs, horizon=10, step=0.5, constraints=constraints), calls


@pytest.mark.parametrize("strategy", ["random", "auto"])
def test_the_input_set_is_not_a_box(strategy):
    model, calls = pedals("throttle + brake <= 1")
    safe, _ = search(model, "always(y <= 0.3)", strategy=strategy, budget=20)
    assert safe.verdict == "unknown"
    assert safe.robustness >= 0.05
    assert search(model, "always(y <= 0.05)", strategy=strategy, budget=100)[0].robustness < 0
    assert all((throttle + brake <= 1).all() for throttle, brake in calls)


def test_a_constraint_that_random_inputs_never_meet_leaves_both_inputs_in_play():
    model, calls = pedals("not (throttle > 0 and brake > 0)")
    search(model)
    assert not any((throttle * brake).any() for throttle, brake in calls)
    both = sum(throttle.max() > 0.2 and brake.max() > 0.2 for throttle, brake in calls)
    assert both >= 5  # of 20, where half is usual


CONSTRAINTS = {
    "brake <= time / 10": lambda a, b: (b <= np.arange(21) * 0.5 / 10).all(),
    "abs(throttle - brake) < 0.1": lambda a, b: (abs(a - b) < 0.1).all(),
    "always[0,3](throttle < 0.1) and eventually(brake > 0.95)": lambda a, b: (
        a[:7].max() < 0.1 and b.max() > 0.95
    ),
    "always(throttle > 0.5 implies historically[0,2](brake < 0.3))": lambda a, b: all(
        b[max(0, k - 4) : k + 1].max() < 0.3 for k in np.flatnonzero(a > 0.5)
    ),
}


@settings(max_examples=25)
@given(
    st.sampled_from(list(CONSTRAINTS)),
    st.sampled_from(["fixed", "adaptive"]),
    st.sampled_from([{}, {"hold": 2}, {"rate": 0.2}, {"grid": 2.5}]),
    st.integers(0, 99),
)
def test_every_simulated_input_obeys_its_constraints_and_rules(constraint, name, rules, seed):
    model, calls = pedals(constraint, **rules)
    search(model, "always[0,4](y < 2)", parameterization={"name": name, "points": 3}, budget=4, seed=seed)
    assert len(calls) == 4
    for signals in calls:
        assert CONSTRAINTS[constraint](*signals)
        for signal in signals:
            switches = model.time[1:][np.diff(signal) != 0]
            assert (np.diff(switches, prepend=0) >= rules.get("hold", 0)).all()
            assert not (switches % rules.get("grid", 0.5)).any()
            assert np.abs(np.diff(signal)).max() <= rules.get("rate", 2) * 0.5 + 1e-12


def test_an_empty_feasible_set_is_named():
    model, calls = pedals(["throttle < 2", "throttle + brake > 2.5"])
    with pytest.raises(falsum.FalsumError, match=r"feasible set seems empty.*throttle \+ brake > 2.5"):
        search(model)
    assert not calls


def test_a_run_that_breaks_an_assumption_on_outputs_is_no_counterexample():
    budget = {"simulations": 60, "counterexamples": None}
    result, _ = search(copier(constraints="y < 0.7"), "always(y < 0.5)", budget=budget)
    assert result.counterexamples
    assert all(0.5 <= run.trace["y"].max() < 0.7 for run in result.counterexamples)


def test_holds_and_grids_of_a_given_stimulus_are_checked():
    feasibility = Feasibility(copier(inputs={"u": {"low": 0, "high": 1, "hold": 2, "grid": 1}}))
    breaches = [feasibility.breach(Stimulus({"u": Waveform((0, at), (0, 1))})) for at in (3, 1, 2.5)]
    assert breaches[0] is None
    assert "hold time" in breaches[1]
    assert "grid" in breaches[2]


def mixed(received):
    def function(t, mode, on, gear, tyres, wet):
        received.append((mode.dtype.kind, on.dtype.kind, gear.dtype.kind, type(tyres), type(wet)))
        return {"y": gear * on, "shown": mode}

    inputs = {"mode": ["eco", "sport"], "on": bool, "gear": {"low": 1, "high": 4, "kind": "integer"}}
    return falsum.Model(function, inputs, {"tyres": ["summer", "winter"], "wet": bool}, horizon=4, step=1)


def test_kinds_reach_the_model_and_the_formula():
    received = []
    model = mixed(received).constrain('tyres == "winter" implies wet')
    result, _ = search(model, 'always(shown == "sport" and tyres == "winter" implies y < 4)', budget=300)
    assert set(received) == {("U", "b", "i", str, bool)}
    trace = model.simulate(**result.counterexamples[0].values)
    assert ((trace["mode"] == "sport") & (trace["y"] == 4) & trace["wet"]).any()


def test_a_misspelt_label_is_refused():
    with pytest.raises(falsum.FalsumError, match="Did you mean 'sport'"):
        search(mixed([]), 'always(mode == "sprot" implies y < 4)')


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": {"u": (1, 0)}}, "Input 'u': the range .* is reversed"),
        ({"inputs": {"u": (0, np.inf)}}, "not finite"),
        ({"inputs": {"u": {"low": 0}}}, "no 'high'"),
        ({"inputs": {"u": (0, 1, 2)}}, "needs a range"),
        ({"inputs": {"u": {"low": 0, "high": 1, "hld": 2}}}, "Did you mean 'hold'"),
        ({"inputs": {"u": {"low": 0, "high": 1, "rate": 0}}}, "'rate' must be positive"),
        ({"inputs": {"u": {"choices": ["auto", False]}}}, "mix text"),
        ({"inputs": {"uu": (0, 1)}}, "Did you mean 'u'"),
        ({"inputs": {}}, "missing a required argument: 'u'"),
        ({"parameters": {"u": (0, 1)}}, "both an input and a parameter"),
        ({"step": 0}, "'step' must be a positive number"),
        ({"step": 7}, "longer than the horizon"),
        ({"step": 1e-12}, "samples"),
    ],
)
def test_a_bad_model_is_refused(options, message):
    with pytest.raises(falsum.FalsumError, match=message):
        copier(**options)


def test_a_trace_survives_a_simulator_that_reuses_its_arrays():
    buffer = np.zeros(3)

    def function(t, u):
        buffer[:], u[:] = u, -1
        return {"y": buffer}

    model = falsum.Model(function, {"u": (0, 1)}, horizon=2, step=1)
    first = model.simulate(u=1)
    model.simulate(u=0)
    assert first["y"].tolist() == first["u"].tolist() == [1, 1, 1]


def test_a_value_or_a_range_picks_among_choices():
    parameters = {"gain": {"choices": [1, 2, 5]}, "mode": ["eco", "sport"]}
    model = falsum.Model(lambda t, **_: {}, parameters=parameters, horizon=1, step=1)
    for change, kept in (2, (2,)), ([2, 9], (2, 5)), ({"high": 4}, (1, 2)), ({"unit": "dB"}, (1, 2, 5)):
        assert model.restrict({"gain": change}).parameters["gain"].choices == kept
    assert model.restrict({"mode": "sport"}).parameters["mode"].choices == ("sport",)
    for change, message in ({"gain": 3}, "none of its choices"), ({"mode": "spurt"}, "Did you mean 'sport'"):
        with pytest.raises(falsum.FalsumError, match=message):
            model.restrict(change)


def test_what_only_looks_back_is_not_judged_at_the_first_sample_alone():
    rule = "u > 0.5 implies historically[1,2](u < 0.5)"
    model = falsum.Model(lambda t, u: {"y": u}, {"u": (0, 1)}, horizon=4, step=1, constraints=rule)
    assert falsum.falsify(model, "eventually(y <= 0.5)", "random", budget=30).verdict == "unknown"
    with pytest.raises(falsum.FalsumError, match="has no past to look at"):
        falsum.falsify(model, "once(y > 0.9)", "random")
    found = falsum.falsify(model, "historically(time < 3 or y < 0.6)", "random")
    assert found.counterexamples[0].trace["y"][3:].max() >= 0.6


def test_a_counterexample_shrinks_on_a_list_of_switching_times():
    inputs = {"u": {"low": 0, "high": 1, "grid": [1, 2]}}
    model = falsum.Model(lambda t, u: {"y": u[0] - u}, inputs, horizon=3, step=1)
    result = falsum.falsify(model, "always(y < 0.5)", "random")
    assert falsum.shrink(result).run.trace["y"].max() >= 0.5


def test_a_choice_must_be_a_number_or_text():
    with pytest.raises(falsum.FalsumError, match="one number or text, not None"):
        falsum.Parameter(choices=(None, 1))


def test_numbers_that_come_as_text_guide_the_search():
    model = falsum.Model(lambda t, u: {"y": [f"{x:.3f}" for x in u]}, {"u": (0, 1)}, horizon=2, step=1)
    assert falsum.falsify(model, "always(y < 2)", budget=5).robustness == 1
    assert falsum.mine(model, "always(y < limit)", budget=5).broken == 1


def test_an_earlier_counterexample_keeps_its_choices_in_another_order():
    def model(*choices):
        return falsum.Model(lambda gear: {"y": gear == "b"}, parameters={"gear": choices})

    found = falsum.falsify(model("a", "b"), "not y", "random").counterexamples
    assert falsum.falsify(model("b", "a"), "not y", "random", initial=found, budget=1).verdict == "violated"
