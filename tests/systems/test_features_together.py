"""Where features meet: short runs, gaps, lassos, reuse, questions, and models with no time axis."""

import enum
import math

import numpy as np
import pytest

import falsum
from falsum.surrogates.automata.replies import Replies
from falsum.workflows.status import UNKNOWN, search_gate


def search(model, formula, budget=1, **options):
    return falsum.falsify(model, formula, "random", budget=budget, **options)


class Gauge:
    def step(self, u):
        return {"y": math.nan if u > 0.5 else 0.0, "valid": u <= 0.5}


@pytest.mark.parametrize(
    ("formula", "undecided"), [("always[0,5](y < 1)", 1), ("always[0,5](valid implies y < 1)", 0)]
)
def test_a_nan_leaves_a_run_open_that_ended_with_the_formula(formula, undecided):
    model = falsum.load_model("stepper", simulator=Gauge, inputs={"u": (0, 1)}, horizon=20)
    result = search(model, formula, initial=[{"u": [0, 0, 1] + [0] * 18}])
    assert (result.steps, result.undecided, search_gate(result)) == (6, undecided, UNKNOWN * undecided)


@pytest.mark.parametrize("question", [falsum.estimate, falsum.failure_region])
def test_every_draw_of_a_question_counts_on_an_ode_with_few_inputs(question):
    rates = {"rate": {"choices": [1, 2, 3]}}
    model = falsum.load_model(
        "ode", rhs=lambda t, x, rate: [rate], states={"x": 0}, parameters=rates, horizon=1, step=0.5
    )
    result = question(model, "always(x < 2.5)", budget=8).result
    assert result.simulations == 8 and result.confirmations == (result.progress < 0).sum() > 0


def test_a_region_needs_no_time_axis():
    model = falsum.Model(lambda a: {"y": a}, parameters={"a": (0, 1)})
    assert len(falsum.failure_region(model, "y < 0.5", budget=10).modes) == 1


@pytest.mark.parametrize("error", [falsum.SimulationError, falsum.ModelAssertionError])
def test_single_values_that_come_with_an_error_are_judged(error):
    def solver(a):
        raise error("diverged", {"y": a})

    assert search(falsum.Model(solver, parameters={"a": (2, 3)}), "y < 1").verdict == "violated"


def amplifier(gain):
    return falsum.Model(lambda a: {"y": gain * a}, parameters={"a": (0, 1)})


def test_a_limit_never_rests_on_the_trace_of_an_earlier_model():
    earlier = search(amplifier(100), "y < 1000", initial=[{"a": 1}])
    mined = falsum.mine(amplifier(2), "y < limit", budget=2, strategy="random", reuse=[earlier])
    assert (mined.broken, mined.result.confirmations) == (2, 1)


def test_a_limit_does_not_rest_on_an_input_that_ramps():
    model = falsum.Model(lambda t, u: {"y": t}, inputs={"u": (-1, 1)}, horizon=2, step=1, between="linear")
    known = [{"u": [-0.5, 0.75, 0.75]}]
    assert (
        falsum.mine(model, "always(abs(u) > limit)", budget=1, strategy="random", initial=known).broken == 0.5
    )


def test_reuse_tries_a_violation_first_that_has_no_margin_and_a_nan():
    model = falsum.Model(
        lambda t, a: {"gear": [a, math.nan], "v": [0, 0]}, parameters={"a": (1, 3)}, horizon=1, step=1
    )
    earlier = search(model, "v < 1", 3, initial=[{"a": 1}, {"a": 2}, {"a": 3}])
    result = search(model, "always(v >= 0 and gear < 3)", reuse=[earlier])
    assert (result.verdict, result.simulations) == ("violated", 0)


def test_reuse_survives_an_output_that_has_become_text():
    def model(mode):
        return falsum.Model(lambda a: {"y": a, "mode": mode}, parameters={"a": (0, 1)})

    assert search(model("eco"), "y < 2", 3, reuse=[search(model(0.5), "y < 2", 3)]).simulations == 3


def late_labels(t, a):
    return {"time": [0.5, 1, 2], "mode": ["low", "high", "low"], "y": [0, a, 0]}


def missing_labels(t, a):
    return {"mode": [None, "high", "low"], "y": [0, a, 0]}


@pytest.mark.parametrize("function", [late_labels, missing_labels])
def test_labels_with_gaps_are_judged_stored_and_mined(function, tmp_path):
    model = falsum.Model(function, parameters={"a": (2, 3)}, horizon=2, step=1, held=[])
    _, run = falsum.track(model, 'always(mode != "high")', strategy="random", runs=tmp_path, mlflow=False)
    labels = falsum.load_result(run).counterexamples[0].trace["mode"]
    assert math.isnan(labels[0]) and labels[-2:].tolist() == ["high", "low"]
    formula = 'always[1,2](mode == "high" implies y < limit)'
    assert falsum.mine(model, formula, budget=1, strategy="random", initial=[{"a": 3}]).broken == 3


class Blinker:
    def __init__(self):
        self.y = 1.0

    def step(self, u):
        self.y = -self.y
        return {"y": self.y}

    def snapshot(self):
        return self.y

    def restore(self, state):
        self.y = state


@pytest.mark.parametrize(
    ("formula", "between", "verdict"),
    [
        ("always(y > 0 implies eventually(abs(y) < 0.5))", None, "violated"),
        ("always(y > 0 implies eventually(abs(y) < 0.5))", "linear", "unknown"),
        ("always[0.2,0.7](y > 0)", "hold", "violated"),
        ("always(time < 7)", None, "violated"),
        ("duration(y > 0) < 3", None, "violated"),
    ],
)
def test_a_lasso_that_cannot_decide_a_formula_is_judged_as_the_whole_run(formula, between, verdict):
    model = falsum.load_model("stepper", simulator=Blinker, inputs={"u": bool}, horizon=9)
    result = search(model, formula, initial=[{"u": False, "_loop": [0, 2]}], between=between)
    explained = falsum.explain(formula, result.closest.trace).evaluation.verdict
    assert result.verdict == verdict and (explained == "violated") == (verdict == "violated")


def test_members_of_a_text_enum_reach_the_model_as_their_values():
    Command = enum.Enum("Command", {"OPEN": "open", "CLOSE": "close"}, type=str)
    model = falsum.Model(lambda t, c: {"shut": c == "close"}, inputs={"c": list(Command)}, horizon=3, step=1)
    assert search(model, "always(not shut)", 10).verdict == "violated"


def test_a_choice_of_several_numbers_is_refused():
    with pytest.raises(falsum.FalsumError, match="one number or text"):
        falsum.Model(lambda gains: {"y": np.sum(gains)}, parameters={"gains": {"choices": [(1, 2), (3, 4)]}})


def test_an_assertion_that_fails_in_every_run_is_a_finding(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "brittle.py").write_text(
        "import falsum\n"
        "def brittle(load):\n    assert load < 1, 'it broke'\n    return {'y': load}\n"
        "model = falsum.Model(brittle, parameters={'load': (2, 3)})\n"
    )
    settings = ["strategy=random", "budget=2", "isolate=false", "tracking.mlflow=false", "gate=true"]
    job = falsum.run("model=brittle.py:model", "formula='y < 9'", *settings)
    assert search_gate(job.result) == 1 and "it broke" in (job.run.path / "report.html").read_text("utf-8")


class Oven:
    def __init__(self):
        self.t = 0.0

    def step(self, power):
        before, self.t = self.t, self.t + power
        return {"t": before}


OVEN = falsum.load_model("stepper", simulator=Oven, inputs={"power": (2.1, 2.2)}, horizon=30)


def test_a_steppers_output_t_is_no_clock_in_a_short_run():
    result = search(OVEN, "always[0,2](t < 3)", initial=[{"power": 2.125}])
    assert result.robustness == -1.25


def test_a_temperature_t_is_no_clock_in_a_run_that_stopped():
    def furnace(time, a):
        raise falsum.SimulationError("tripped", {"t": [20, 95, 60]})

    model = falsum.Model(furnace, parameters={"a": (0, 1)}, horizon=9, step=1)
    assert search(model, "always(t < 90)").robustness == -5


def test_reuse_compares_runs_of_different_lengths_where_both_exist():
    earlier = search(OVEN, "always(t < 99)", 3)
    assert search(OVEN, "always(t < 5)", reuse=[earlier]).simulations == 0
    assert "another plant" not in search(OVEN, "always[0,2](t < 99)", 2, reuse=[earlier]).reason


@pytest.mark.parametrize(("constraint", "status"), [("t < 1", UNKNOWN), ("t < 99", 0)])
def test_a_gate_needs_a_run_that_keeps_the_constraints_on_outputs(constraint, status):
    assert search_gate(search(OVEN.constrain(constraint), "always(t >= 0)")) == status


def test_a_tracked_search_replays_in_its_continuous_time(tmp_path):
    model = falsum.Model(lambda t, a: {"y": a * t}, parameters={"a": (1, 2)}, horizon=10, step=10)
    options = {"between": "linear", "strategy": "random", "runs": tmp_path, "mlflow": False}
    _, run = falsum.track(model, "always[0,5](y < 3)", **options)
    assert [one.verdict for one in falsum.replay(run.path, model=model)] == ["violated"]


def test_a_crash_after_the_formulas_window_loses_no_violation():
    def rhs(t, x, u):
        if t > 3:
            raise SystemExit(3)
        return [u]

    model = falsum.load_model("ode", rhs=rhs, states={"x": 0}, inputs={"u": (1, 2)}, horizon=8, step=0.25)
    result = search(model, "always[0,1](x < 0.5)", initial=[{"u": {"times": [0, 2], "values": [2, 1]}}])
    assert result.robustness == pytest.approx(-1.5) and result.refuted is None
    assert model.simulate(**result.counterexamples[0].values)["x"][-1] == pytest.approx(2)


def test_each_requirements_counterexample_has_the_rows_on_which_it_was_judged():
    def solver(t, a):
        return {"time": [0, 0.25, 0.5, 0.75, 1], "y": [0, 1, 2, 3, 4], "z": [0, 0, 9, 0, 0]}

    model = falsum.Model(solver, parameters={"a": (0, 1)}, horizon=1, step=1, held=[])
    each = search(model, ["always(z < 5)", "always(y - prev(y) < 2)"]).requirements.values()
    assert [falsum.evaluate(one.formula, one.counterexamples[0].trace).robustness for one in each] == [-4, -2]


def test_a_limit_is_mined_on_an_output_called_time():
    model = falsum.Model(lambda speed: {"time": 100 / speed}, parameters={"speed": (1, 10)})
    mined = falsum.mine(model, "speed > 2 implies time < limit", budget=1, initial=[{"speed": 4}])
    assert mined.broken == pytest.approx(25)


def test_choices_that_a_file_cannot_hold_are_refused():
    Key = enum.Enum("Key", "LEFT RIGHT")
    with pytest.raises(falsum.FalsumError, match=r"not <Key.LEFT: 1>; give each a name"):
        falsum.Input(choices=list(Key))


def test_a_bare_assert_is_known_by_its_line(tmp_path):
    source = tmp_path / "bare.py"
    source.write_text("def bare(load):\n    assert load < 1\n")
    model = falsum.load_model(f"{source}:bare", parameters={"load": (2, 3)})
    assert search(model, "load < 9").assertions[0].assertion == "assert load < 1"


@pytest.mark.parametrize(
    ("formula", "limit"),
    [
        ("duration[0,T](power > 2) < 3", 2),
        ("integral[T,9](abs(power)) < 5", 7),
        ("integral[0,T](power) < 5", None),
    ],
)
def test_the_window_of_a_total_is_mined_if_its_sign_is_known(formula, limit):
    def mined():
        return falsum.mine(OVEN, formula, "T", budget=1, strategy="random", initial=[{"power": 2.125}])

    if limit is None:
        with pytest.raises(falsum.FalsumError, match="not monotone"):
            mined()
    else:
        assert mined().limit == limit


def test_a_missing_label_is_one_reply_in_runs_with_and_without_other_labels():
    replies = Replies(["reply"])
    among_labels, alone = (
        np.array([("nan",), ("ok",)], [("reply", "U3")]),
        np.array([np.inf], [("reply", float)]),
    )
    assert replies.numbered(among_labels)[0] == replies.numbered(alone)[0]


@pytest.mark.parametrize("formula", ["duration[0,2](y > 1) <= 1", "integral[0,2](y) <= 5"])
def test_a_jump_at_an_event_takes_no_time_between_ramps(formula):
    def solver(t, a):
        return {"time": [0, 1, 1, 2], "y": [0, 0, 5, 5]}

    model = falsum.Model(solver, parameters={"a": (0, 1)}, horizon=2, step=1, between="linear")
    result = search(model, formula)
    assert (result.verdict, result.robustness) == ("unknown", 0)
    assert search(model, "always(y - prev(y) < 4)").robustness == -1


def test_a_violation_stands_though_the_solver_leaves_another_requirement_in_doubt():
    def solver(a, refinement):
        return {"y": 9, "z": 2 + 10.0**-refinement}

    result = search(
        falsum.Model(solver, parameters={"a": (0, 1)}, refinable=True), {"y": "y < 2", "z": "z < 2"}
    )
    assert [one.verdict for one in result.requirements.values()] == ["violated", "unknown"]
    assert result.requirements["z"].question
