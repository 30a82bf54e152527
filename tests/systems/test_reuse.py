"""No input is paid for twice: neither within a search, nor after one."""

import numpy as np
import pytest
from scipy.signal import lfilter
from systems.support import search

import falsum
from falsum.search import kept
from falsum.search.strategies.random import Random


def lag(gain=1.0, calls=None):
    def function(t, u):
        if calls is not None:
            calls.append(u)
        return {"y": gain * lfilter([0, 0.3], [1, -0.7], u)}

    return falsum.Model(function, {"u": (0, 1)}, horizon=6, step=0.5)


@pytest.mark.parametrize("workers", [1, pytest.param(3, marks=pytest.mark.slow)])
@pytest.mark.parametrize("strategy", ["random", "cmaes", "auto", "optuna"])
def test_no_strategy_pays_twice_for_an_input(strategy, workers):
    if strategy == "optuna":
        pytest.importorskip("optuna")
    model = falsum.Model(lambda a, b: {"y": len(a) + b}, parameters={"a": ["x", "yy", "zzz"], "b": bool})
    result, seen = search(model, "y < 9", strategy=strategy, workers=workers)
    assert result.simulations == len({one.proposal.stimulus for one in seen}) <= 6
    assert "no new input" in result.reason


def test_a_random_simulator_may_be_given_one_input_again():
    model = falsum.Model(lambda b, seed: {"y": b}, parameters={"b": bool})
    assert search(model, "y < 9")[0].simulations == 20


def test_a_stored_trace_answers_a_new_formula_outright():
    calls = []
    earlier, _ = search(lag())
    result, _ = search(lag(calls=calls), f"always(y < {2 - earlier.robustness})", reuse=[earlier])
    assert (result.verdict, result.simulations, result.confirmations, len(calls)) == ("violated", 0, 1, 1)


def test_a_changed_models_traces_are_no_evidence():
    calls = []
    earlier, _ = search(lag(1.05), "always(y < 1)", initial=[{"u": 1}])
    result, _ = search(lag(calls=calls), "always(y < 1)", reuse=[earlier])
    assert (earlier.verdict, result.verdict) == ("violated", "unknown")
    assert result.simulations == len(calls) == 20 and result.robustness > 0


@pytest.mark.parametrize(("gain", "priors"), [(1, 19), (1.03, 19), (-1, 0)])
def test_the_strategy_learns_from_a_like_plant_only(gain, priors):
    told = []

    class Listening(Random):
        def tell(self, observation):
            told.append(observation)

    result, _ = search(lag(gain), reuse=search(lag())[0], strategy=Listening, budget=5, seed=1)
    assert (result.simulations, len(told)) == (5, 5 + priors)
    assert ("another plant" in result.reason) == (not priors)


def test_runs_that_do_not_fit_are_named():
    result, _ = search(lag().restrict({"u": (2, 3)}), "always(y < 9)", reuse=search(lag())[0])
    assert "None of the 20 earlier simulations fits" in result.reason
    earlier = search(lag(), initial=[{"u": 0}, {"u": 1}], budget=2)[0]
    result, _ = search(lag().restrict({"u": (0, 0.5)}), reuse=earlier, budget=2)
    assert "Of the 2 earlier simulations, 1 did not fit" in result.reason


def test_a_run_folder_is_reused_and_the_search_resumes_exactly(tmp_path):
    where = {"runs": tmp_path, "mlflow": False}
    _, earlier = falsum.track(lag(), "always(y < 2)", strategy="random", budget=10, **where)
    options = {"model": lag(1.02), "formula": "always(y < 1.5)", "reuse": earlier.path, **where}
    whole, _ = falsum.track(budget=6, **options)
    _, begun = falsum.track(budget=3, **options)
    resumed, _ = falsum.track(budget=6, resume=begun.path, **options)
    assert np.array_equal(resumed.progress, whole.progress)
    assert next(begun.records())["origin"] == "reuse"


def test_the_kept_traces_are_bounded_and_spread_over_the_search(monkeypatch):
    monkeypatch.setattr(kept, "KEPT_RUNS", 10)
    result, _ = search(lag(), budget=200)
    indices = [run.index for run in result.kept]
    assert indices[:5] == np.argsort(result.progress)[:5].tolist() and len(indices) == 10
    assert min(indices[5:]) < 100 < max(indices[5:])


def test_optuna_is_guided_by_the_robustness_and_prints_nothing(capfd):
    pytest.importorskip("optuna")
    parameters = {"a": (0, 1), "kind": ["p", "q", "r"]}
    model = falsum.Model(lambda a, kind: {"y": abs(a - 0.3) + (kind != "q")}, parameters=parameters)
    result, _ = search(model, "y > -1", strategy={"name": "optuna", "sampler": "tpe"}, budget=60)
    assert np.median(result.progress[40:]) < np.median(result.progress[:10]) / 1.2
    assert capfd.readouterr() == ("", "")
