"""Answers about simulators that stop early, assert, or make violations up."""

import numpy as np
import pytest

import falsum
from falsum.errors import ModelAssertionError


def model_of(function, **options):
    return falsum.Model(function, parameters={"a": (0, 1), "b": (0, 1)}, horizon=10, step=1, **options)


def cut_off(t, a, b):
    """For b above 0.7, it stops halfway."""
    time = t[:6] if b > 0.7 else t
    return {"time": time, "y": a * time}


def test_an_estimate_covers_whatever_the_stopped_runs_would_have_done():
    answer = falsum.estimate(model_of(cut_off), "always(y < 8)", 300, confidence=0.999)
    assert answer.interval[0] <= 0.2 * 0.7 and answer.interval[1] >= 0.2 * 0.7 + 0.3
    assert "at least" in answer.sentence and "stopped early, undecided" in repr(answer)


def test_a_run_that_stops_once_it_is_decided_is_as_good_as_any():
    answer = falsum.estimate(model_of(cut_off), "always[0,4](y < 8)", 39)
    assert answer.interval[1] < 0.1 and not answer.notes


def test_a_region_takes_no_open_run_for_a_violation_or_a_safe_one():
    region = falsum.failure_region(model_of(cut_off), "eventually(y > 2)", 50)
    assert region.counterexamples and all(run.values["b"] <= 0.7 for run in region.result.counterexamples)
    assert len(region.to_json()["failed"]) == region.result.undecided > 0


def test_a_limit_is_broken_by_the_part_of_a_run_that_exists():
    def surge(t, a, b):
        return {"time": [0, 2.5, 3], "y": [0, 50 + a, 0]} if b > 0.5 else {"y": a * t}

    answer = falsum.mine(model_of(surge, held=[]), "always(y < limit)", budget=12, strategy="random")
    assert answer.broken == 50 + answer.counterexample.values["a"] and answer.counterexample.trace.stopped
    assert "stopped early, undecided" in repr(answer)


def test_a_limit_asks_only_if_it_hangs_on_what_lies_between_the_rows():
    sparse = model_of(lambda t, a, b: {"time": [0, 10], "y": [0, 10 + a]})
    assert falsum.mine(sparse, "always(y < limit)", budget=2, strategy="random").broken > 10
    with pytest.raises(falsum.FalsumError, match="step or ramp"):
        falsum.mine(sparse, "always[0,5](y < limit)", budget=2, strategy="random")


def test_no_limit_is_named_if_no_run_was_seen_to_keep_it():
    short = model_of(lambda t, a, b: {"time": t[:3], "y": a * t[:3]})
    answer = falsum.mine(short, "always(y < limit)", budget=4, strategy="random")
    assert answer.limit is None and answer.broken > 0


def coarse(t, a, b, refinement):
    """At the default settings, its solver overshoots a little wherever b is high."""
    return {"y": a * t + 3 * (b > 0.5 and refinement == 0)}


def test_a_limit_is_not_the_solvers():
    answer = falsum.mine(model_of(coarse, refinable=True), "always(y < limit)", budget=12, strategy="random")
    assert answer.broken == 10 * answer.counterexample.values["a"] and answer.result.confirmations > 0


@pytest.mark.parametrize("ask", [falsum.estimate, falsum.failure_region])
def test_no_violation_that_is_counted_is_the_solvers(ask):
    known = [{"a": 1, "b": 1}]  # the worst of all is a true one
    answer = ask(model_of(coarse, refinable=True), "always(y < 8)", 45, initial=known)
    assert all(run.values["a"] >= 0.8 for run in answer.result.counterexamples)


DRIFTING = """
import falsum

calls = []

def drift(t, a, b):
    calls.append(1)  # after ten runs in one process, it reads a little high
    return {"y": a * t + 4 * (len(calls) > 10 and a < 0.55)}

model = falsum.Model(drift, parameters={"a": (0, 1), "b": (0, 1)}, horizon=10, step=1)
"""


@pytest.mark.slow
def test_a_region_names_no_run_that_a_new_process_does_not_repeat(tmp_path):
    (tmp_path / "drift.py").write_text(DRIFTING)
    model = falsum.load_model(f"{tmp_path / 'drift.py'}:model")
    options = {"initial": [{"a": 1, "b": 0}], "counterexamples": 3, "isolate": True, "confirm": True}
    region = falsum.failure_region(model, "always(y < 8)", 30, **options)
    assert "did not repeat" in repr(region)
    assert all(run.values["a"] >= 0.8 for run in (*region.counterexamples, *region.exhibits.values()))


def test_a_failed_assertion_is_shown_beside_the_answer():
    def overflows(t, a, b):
        if a > 0.5:
            raise ModelAssertionError("the tank overflows", outputs={"time": t[:4], "y": np.arange(4.0)})
        return {"y": a * t}

    answer = falsum.estimate(model_of(overflows), "always(y < 8)", 10)
    assert "assertion of the model failed" in repr(answer) and "the tank overflows" in answer._repr_html_()
