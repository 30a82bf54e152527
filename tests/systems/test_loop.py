import gc
import time
import weakref

import numpy as np
import pytest
from systems.support import copier, scalar, search, stimuli

import falsum
from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.search import history, kept
from falsum.search.runner import Runner
from falsum.search.strategies.random import Random
from falsum.search.strategy import Proposal


def test_it_stops_at_the_first_counterexample_which_replays():
    calls = []
    model = scalar(lambda p: calls.append(p) or p)
    result, _ = search(model, "always(y < 0.9)", budget=300)
    assert result.verdict == "violated"
    assert result.simulations == len(calls) == [p >= 0.9 for p in calls].index(True) + 1
    assert result.progress == pytest.approx(0.9 - np.array(calls))
    (found,) = result.counterexamples
    assert result.robustness == found.robustness == 0.9 - model.simulate(**found.values)["y"][0]


def test_a_search_never_says_holds():
    result, seen = search(copier())
    assert (result.verdict, result.simulations, result.counterexamples) == ("unknown", 20, ())
    assert "20 simulations" in result.reason
    assert result.robustness == min(one.robustness for one in seen) == 2 - result.closest.trace["y"].max()


@pytest.mark.parametrize(
    ("formula", "verdict"), [("always(y < 1)", "violated"), ("always(y <= 1)", "unknown")]
)
def test_truth_settles_a_zero_margin(formula, verdict):
    result, _ = search(scalar(lambda p: 1), formula)
    assert (result.verdict, result.robustness) == (verdict, 0)


def test_counterexamples_are_distinct():
    model = falsum.Model(
        lambda t, n: {"y": n + 0 * t},
        parameters={"n": {"low": 0, "high": 4, "kind": "integer"}},
        horizon=1,
        step=1,
    )
    result, _ = search(model, "always(y < 2)", budget={"simulations": 60, "counterexamples": 4})
    assert sorted(run.values["n"] for run in result.counterexamples) == [2, 3, 4]
    assert result.simulations == 5 and "no new input" in result.reason


def test_a_budget_of_seconds_ends_the_search():
    result, _ = search(scalar(lambda p: time.sleep(0.01) or p), budget={"seconds": 0.05})
    assert result.simulations <= 6
    assert "0.05 s" in result.reason


@pytest.mark.parametrize("interpolation", ["constant", "linear", "pchip"])
@pytest.mark.parametrize("name", ["fixed", "adaptive"])
def test_inputs_never_leave_their_range(name, interpolation):
    shape = {"name": name, "interpolation": interpolation, "points": 4}
    result, _ = search(copier(), "always[0,6]((y >= 0) and (y <= 1))", parameterization=shape, budget=50)
    assert result.verdict == "unknown"


def test_the_model_gets_the_input_that_was_asked_for():
    with Runner(copier(), "always(y <= 1)") as runner:
        _, trace = runner.run(Stimulus({"u": Waveform((0, 2, 4), (0, 1, 0))}))
    assert trace["y"].tolist() == [0] * 4 + [1] * 4 + [0] * 5


@pytest.mark.parametrize("strategy", ["random", "cmaes", "dea", "auto"])
def test_values_stay_with_their_names(strategy):
    received = []
    ranges = {f"p{k}": (10 * k, 10 * k + 1) for k in range(12)}
    model = falsum.Model(
        lambda t, **p: received.append(p) or {"y": t * 0 + sum(p.values())},
        parameters=ranges,
        horizon=1,
        step=1,
    )
    result, seen = search(model, "always(y < 1000)", strategy=strategy, budget=12)
    for values in (*received, *(one.proposal.stimulus.parameters for one in seen), result.closest.values):
        assert all(low <= values[name] <= high for name, (low, high) in ranges.items())


def test_inputs_without_effect_are_pointed_out():
    result, _ = search(scalar(lambda p: 1))
    assert result.no_effect
    assert "no effect" in result.reason
    assert not search(scalar(lambda p: p))[0].no_effect


def test_the_share_of_runs_that_met_the_antecedent():
    result, seen = search(scalar(lambda p: p), "always(p > 0.7 implies y < 2)")
    assert result.antecedent_share == np.mean([one.proposal.stimulus.parameters["p"] > 0.7 for one in seen])
    assert "condition" in search(scalar(lambda p: p), "always(p > 3 implies y < 2)")[0].reason


def test_nan_is_neither_a_pass_nor_a_violation():
    result, seen = search(scalar(lambda p: np.nan if p > 0.5 else p), "always(y < 0.5)")
    assert result.verdict == "unknown"
    assert len(result.failures) == sum(one.proposal.stimulus.parameters["p"] > 0.5 for one in seen) > 0
    assert "'y' is NaN" in result.failures[0].failure


def test_it_gives_up_early_with_the_users_traceback():
    result, _ = search(scalar(lambda p: p / 0), budget=300)
    assert (result.verdict, result.simulations, result.closest) == ("unknown", 10, None)
    assert "ZeroDivisionError" in result.reason
    assert "lambda p: p / 0" in result.reason
    assert "execution.py" not in result.reason


def test_several_requirements_share_every_simulation():
    told = []

    class Counting(Random):
        def tell(self, observation):
            told.append((self, observation.robustness, observation.digest))

        def digest(self, trace):
            return trace["y"][:1]

    formulas = {"easy": "always(y < 0.6)", "hard": "always(y > 0.02)", "safe": "always(y < 2)"}
    result, seen = search(scalar(lambda p: p), formulas, strategy=Counting, budget=200)
    values = np.array([one.proposal.stimulus.parameters["p"] for one in seen])
    each = result.requirements
    assert [each[name].verdict for name in formulas] == ["violated", "violated", "unknown"]
    assert each["hard"].counterexamples[0].index == np.argmax(values <= 0.02)
    assert each["safe"].progress == pytest.approx(2 - values)
    safe = [(robustness, digest[0]) for strategy, robustness, digest in told if strategy is told[-1][0]]
    assert safe == [(2 - value, value) for value in values]


def noisy():
    def function(t, u, seed):
        return {"y": u + np.random.default_rng(seed).normal(0, 0.3, len(t))}

    return falsum.Model(function, {"u": (0, 1)}, horizon=6, step=0.5)


def test_a_stochastic_counterexample_replays():
    result, seen = search(noisy(), "always(y < 1.7)", budget=300)
    assert len({one.proposal.stimulus.seed for one in seen}) == len(seen) > 1
    stored = Stimulus.from_json(result.counterexamples[0].stimulus.to_json())
    assert np.array_equal(
        noisy().simulate(**stored.values(noisy()))["y"], result.counterexamples[0].trace["y"]
    )


def test_known_inputs_are_tried_first_and_exactly():
    model = copier()
    ramp = model.time / 6
    result, seen = search(model, "always(y < 1)", initial=[{"u": 0.25}, {"u": ramp}])
    assert [one.robustness for one in seen] == [0.75, 0]
    assert np.array_equal(result.counterexamples[0].values["u"], ramp)
    assert search(model, "always(y < 1)", initial=result.counterexamples)[0].simulations == 1


@pytest.mark.parametrize("strategy", ["random", "cmaes", "auto"])
def test_a_resumed_search_equals_an_uninterrupted_one(strategy):
    model, formulas = noisy().constrain("u < 0.9"), ["always(y < 9)", "always(y > -9)"]
    options = {"strategy": strategy, "budget": 14, "initial": [{"u": 0.5}]}
    whole, seen = search(model, formulas, **options)
    for cut in 1, 9, 14:
        resumed, rest = search(model, formulas, history=iter(seen[:cut]), **options)
        assert stimuli(rest) == stimuli(seen[cut:])
        assert np.array_equal(resumed.progress, whole.progress)
        assert np.array_equal(resumed.closest.trace["y"], whole.closest.trace["y"])


def test_a_history_in_another_order_is_not_simulated_again():
    _, seen = search(copier())
    _, rest = search(copier(), history=[seen[2], seen[0], seen[5]])
    assert stimuli(rest) == stimuli([one for i, one in enumerate(seen) if i not in (0, 2, 5)])


def test_traces_are_not_kept(monkeypatch):
    monkeypatch.setattr(history, "TRACE_BYTES", 500)
    monkeypatch.setattr(kept, "KEPT_BYTES", 0)
    traces = []
    result = falsum.falsify(
        copier(),
        "always(y < 0.5)",
        "random",
        budget={"simulations": 200, "counterexamples": None},
        observers=[lambda _, trace: traces.append(weakref.ref(trace))],
    )
    gc.collect()
    assert sum(trace() is not None for trace in traces) <= 5 < len(result.counterexamples)
    assert result.counterexamples[-1].trace["y"].max() >= 0.5


def test_scores_line_up_with_their_simulations():
    class Scoring(Random):
        def ask(self):
            stimulus = super().ask().stimulus
            p = stimulus.parameters["p"]
            return Proposal(stimulus, scores={"guess": 2 - p} if p > 0.5 else {})

    result, _ = search(scalar(lambda p: p), strategy=Scoring)
    np.testing.assert_array_equal(
        result.scores["guess"], np.where(result.progress < 1.5, result.progress, np.nan)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "always(yy < 1)"}, "Did you mean 'y'"),
        ({"formula": "always[0,8](y < 1)"}, "needs 8 time units, but the horizon .* is 1"),
        ({"formula": []}, "No requirement"),
        ({"budget": 0}, "budget.simulations"),
        ({"budget": 2.5}, "whole number"),
        ({"budget": {"second": 3}}, "Did you mean 'seconds'"),
        ({"workers": 0}, "workers"),
        ({"timeout": -1}, "timeout"),
        ({"seed": -1}, "seed"),
        ({"strategy": "randon"}, "Did you mean 'random'"),
        ({"initial": [{"p": 7}]}, "'p' is 7, but must be a number from 0 to 1"),
        ({"initial": [{"pp": 0}]}, "Did you mean 'p'"),
    ],
)
def test_bad_input_is_named_before_anything_runs(options, message):
    with pytest.raises(falsum.FalsumError, match=message):
        search(scalar(pytest.fail, outputs=["y"]), **options)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({"y": [1, 2]}, "'y' has shape"),
        ({"yy": [1, 2, 3]}, "Did you mean 'yy'"),
        ([1, 2, 3], "must return a mapping"),
    ],
)
def test_malformed_outputs_cost_one_simulation(outputs, message):
    calls = []
    model = falsum.Model(
        lambda t, p: calls.append(p) or outputs, parameters={"p": (0, 1)}, horizon=1, step=0.5
    )
    with pytest.raises(falsum.FalsumError, match=message):
        search(model)
    assert len(calls) == 1


def test_a_resumed_stochastic_search_keeps_the_seed_that_each_simulation_ran_with():
    def coin(t, p, seed):
        return {"y": seed % 2 + 0 * t}

    model = falsum.Model(coin, parameters={"p": 1}, horizon=1, step=1)
    _, seen = search(model, "always(y < 0.5)", budget={"simulations": 8, "counterexamples": None})
    history = sorted(seen, key=lambda one: not one.violated)  # as several workers might have finished
    assert history != seen
    resumed, _ = search(model, "always(y < 0.5)", budget=8, history=history[:1])
    assert resumed.counterexamples[0].values["seed"] == history[0].proposal.stimulus.seed


def test_a_constraint_on_the_clock_reaches_past_the_requirements_window():
    model = copier(constraints=["time < 2 implies u > 0.6", "time > 5 implies u < 0.4"])
    trace = search(model, "always[0,1](y < 0.5)")[0].counterexamples[0].trace
    assert trace["u"][0] > 0.6 and trace["u"][-1] < 0.4


def test_a_window_between_two_samples_is_refused_and_no_violation():
    with pytest.raises(falsum.FalsumError, match="holds no sample"):
        search(copier(), "eventually[0.6,0.9](y >= 0)")
    assert search(copier(), "eventually[0.6,1](y >= 0)", budget=2)[0].verdict == "unknown"


def test_a_search_that_gave_up_tries_again_when_resumed():
    stopped, seen = search(scalar(lambda p: 1 / 0))
    resumed, _ = search(scalar(float), history=seen)
    assert (stopped.simulations, resumed.simulations, len(resumed.failures)) == (10, 20, 10)


@pytest.mark.parametrize("strategy", ["random", "auto"])
def test_a_simulator_that_breaks_down_stops_the_search_which_can_be_resumed(strategy):
    licences = list(range(5))
    model, options = scalar(lambda p: p + 0 * licences.pop()), {"strategy": strategy, "budget": 30}
    stopped, seen = search(model, **options)
    assert (stopped.simulations, stopped.gave_up) == (5 + 10 + 3, True)
    assert "which worked. IndexError" in stopped.reason
    again, more = search(model, history=seen, **options)
    assert (again.simulations, again.gave_up) == (21, True)
    resumed, _ = search(scalar(float), history=seen + more, **options)
    assert (resumed.simulations, len(resumed.failures), resumed.gave_up) == (30, 16, False)


def test_inputs_that_fail_are_not_taken_for_a_breakdown():
    result, seen = search(scalar(lambda p: 1 / (p == 0)), initial=[{"p": 0}], budget=100)
    assert (result.simulations, result.gave_up) == (100, False)
    assert [i for i, one in enumerate(seen) if one.failure is None] == [0, 11, 32, 73]


def test_a_strategy_is_told_what_is_wrong_with_its_scores_and_digests():
    class Hoarding(Random):
        def digest(self, trace):
            return dict(trace)

    with pytest.raises(falsum.FalsumError, match="digest must return an array, not dict"):
        search(copier(), strategy=Hoarding)
    with pytest.raises(falsum.FalsumError, match="'phase' is 'early'"):
        Proposal(Stimulus({}), scores={"phase": "early"})


def test_a_window_with_a_unit_fits_the_models_unit_of_time():
    model, formula = copier(time_unit="ms"), "always[0,5ms](time < 4)"
    trace = search(model, formula)[0].counterexamples[0].trace
    assert (
        falsum.evaluate(formula, trace).robustness
        == falsum.explain(formula, trace).evaluation.robustness
        == -1
    )


def test_arguments_of_the_wrong_kind_are_refused():
    model = falsum.Model(lambda a: {"y": a}, parameters={"a": (0, 1)})
    result = falsum.falsify(model, "y < 0.5", "random")
    for message, call in {
        "'initial' must be a list": lambda: falsum.falsify(model, "y < 1", initial=None),
        "'cluster' must be the address": lambda: falsum.falsify(model, "y < 1", cluster=4),
        "shrink takes": lambda: falsum.shrink(result.closest),
        "replay takes": lambda: falsum.replay(result),
        "load_model takes": lambda: falsum.load_model(model),
    }.items():
        with pytest.raises(falsum.FalsumError, match=message):
            call()
