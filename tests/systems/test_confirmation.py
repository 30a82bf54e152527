"""A violation is reported only if the system gave it, and not its solver or an earlier simulation."""

import os

import numpy as np
import pytest
from systems.support import scalar, search

import falsum


def solved(error):
    """The true output is p. The solver adds `error(refinement)`."""

    def function(t, p, refinement):
        return {"y": p + error(refinement) + 0 * t}

    return falsum.Model(function, parameters={"p": (0, 1)}, horizon=1, step=1, refinable=True)


def test_a_true_violation_costs_one_confirmation_which_is_counted_apart():
    result, _ = search(solved(lambda level: 1e-9 / 10**level), "always(y < 0.5)", initial=[{"p": 1}])
    assert (result.verdict, result.simulations, result.confirmations) == ("violated", 1, 1)


def test_a_solver_that_diverges_at_two_levels_makes_no_counterexample():
    result, seen = search(solved([1e6, 1e2, 0, 0].__getitem__))
    assert (result.verdict, result.simulations, result.confirmations) == ("unknown", 20, 2)
    assert result.robustness > 1 and "integrated more finely" in result.reason
    assert {one.proposal.stimulus.refinement for one in seen} == {2}


def test_a_counterexample_found_at_a_finer_level_replays_at_it():
    model = solved([5, 0, 0, 0].__getitem__)
    (found,) = search(model, "always(y < 0.9)", budget=200, initial=[{"p": 0}])[0].counterexamples
    assert model.simulate(**found.values)["y"][0] == found.values["p"] >= 0.9


def test_a_solver_that_never_settles_stops_the_search():
    with pytest.raises(falsum.FalsumError, match="integrated more finely"):
        search(solved(lambda level: 1e9 / 100**level))


def test_shrinking_keeps_no_input_that_only_the_solver_breaks():
    result, _ = search(
        solved(lambda level: 0.06 * (level == 0)), "always(y < 0.55)", initial=[{"p": 0.987654}]
    )
    assert falsum.shrink(result).run.values["p"] >= 0.55


def leaking():
    calls = []
    return scalar(lambda p: calls.append(p) or p + len(calls) - 1)


def test_state_that_leaks_between_simulations_makes_no_counterexample():
    options = {"isolate": True, "confirm": True, "budget": 5}
    result, seen = search(leaking(), **options)
    assert (result.verdict, result.confirmations) == ("unknown", 1)
    assert "in a new process" in result.reason
    resumed, _ = search(leaking(), history=seen, **options | {"budget": 8})
    assert (resumed.verdict, resumed.confirmations) == ("unknown", 1)


def test_a_violation_that_a_fresh_process_gave_stands_though_it_does_not_repeat(tmp_path):
    def once(p):
        first = not os.path.exists(tmp_path / "ran")
        (tmp_path / "ran").touch()
        return np.float64(9 * first)

    result, _ = search(scalar(once), isolate=True, confirm=True)
    assert (result.verdict, result.counterexamples[0].repeatable) == ("violated", False)
    assert "not repeatable" in result.reason and falsum.shrink(result).simulations == 0


def test_a_requirement_that_has_its_counterexample_costs_no_more_confirmations():
    result, _ = search(solved(lambda level: 0), {"easy": "always(y < -1)", "safe": "always(y < 2)"})
    assert (result.confirmations, len(result.requirements["easy"].counterexamples)) == (1, 1)


def test_a_true_blow_up_is_a_violation_though_its_peak_never_converges():
    model = falsum.load_model("ode", rhs=lambda t, x: x**2, states={"x": (0.96, 0.97)}, horizon=2, step=0.1)
    assert search(model, "always(x < 1e3)")[0].verdict == "violated"


@pytest.mark.parametrize(("levels", "findings"), [({0}, 0), ({0, 1}, 1)])
def test_an_assertion_that_only_the_coarse_solver_trips_is_no_finding(levels, findings):
    def error(level):
        if level in levels:
            raise falsum.ModelAssertionError("overflow", {"time": [0], "y": [0]})
        return 0

    result, _ = search(solved(error))
    assert (len(result.assertions), result.confirmations) == (findings, 1)
