import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from systems.support import search

import falsum
from falsum.systems.continuous.solver import METHODS


def ode(rhs, states, **options):
    return falsum.load_model("ode", rhs=rhs, states=states, **({"horizon": 2, "step": 0.1} | options))


@pytest.mark.parametrize("method", ["RK45", "LSODA", "Radau"])
def test_a_searched_initial_state_takes_effect(method):
    model = ode(lambda t, x: -x, {"x": (1, 3)}, method=method)
    for start, margin in (3, -0.5), (1, 1.5):
        trace = model.simulate(x_0=start)
        assert trace["x"] == pytest.approx(start * np.exp(-trace.time), rel=1e-5)
        assert falsum.robustness("always[0,1](x <= 2.5)", trace.time, trace) == margin
    assert search(model, "always[0,1](x <= 2.5)")[0].counterexamples[0].values["x_0"] > 2.5


@settings(max_examples=30)
@given(st.lists(st.sampled_from([0.0, 0.0, 1.0, -0.3]), min_size=21, max_size=21))
def test_each_sample_of_an_input_acts_for_exactly_one_step(u):
    model = ode(lambda t, x, u: [u], {"x": 0}, inputs={"u": (-1, 1)}, observe=lambda t, x, u: {"echo": u})
    trace = model.simulate(u=u)
    assert trace["x"] == pytest.approx(0.1 * np.cumsum([0, *u[:-1]]), abs=1e-12)
    assert trace["echo"].tolist() == u


def ball(horizon, direction=-1):
    bounce = {"when": lambda t, x: x[0], "then": lambda t, x: [0, -0.5 * x[1]], "direction": direction}
    return ode(lambda t, x: [x[1], -2], {"h": 1, "v": 0}, events=[bounce], horizon=horizon, step=0.07)


@pytest.mark.parametrize("direction", [-1, 0])
def test_a_ball_bounces_as_the_closed_form_says(direction):
    trace = ball(2.97, direction).simulate()
    expected, start, speed = 1 - trace.time**2, 1, 1
    for _ in range(10):
        since = trace.time - start
        expected = np.where(since > 0, speed * since - since**2, expected)
        start, speed = start + speed, speed / 2
    assert trace["h"] == pytest.approx(expected, abs=1e-7)


def test_a_ball_never_falls_through_the_floor():
    trace = ball(4).simulate()
    assert "recurs ever faster at time 3" in trace.stopped
    assert trace.time[-1] == pytest.approx(3, abs=1e-3) and trace["h"].min() >= 0


def test_a_jump_of_an_input_sets_off_an_event_at_that_instant():
    count = {"when": lambda t, x, u: u - 0.5, "then": lambda t, x, u: x + 1, "direction": 1}
    model = ode(lambda t, x, u: [0], {"n": 0}, inputs={"u": (0, 1)}, events=[count], step=0.4)
    assert model.simulate(u=[0, 1, 0, 1, 0, 1])["n"].tolist() == [0, 1, 1, 2, 2, 3]


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("method", ["RK45", "LSODA", "BDF"])
@pytest.mark.parametrize(
    ("rhs", "end"),
    [
        (lambda t, x: x**2 / 1.03, 1.03),
        (lambda t, x: [np.nan if t > 1.03 else 0], 1.03),
        (lambda t, x: [0 * math.sqrt(1.03 - t)], 1.03),
    ],
)
def test_a_solution_that_ends_is_returned_as_far_as_it_got(rhs, end, method):
    trace = ode(rhs, {"x": 1}, method=method).simulate()
    assert trace.stopped and not trace.assertion
    assert trace.time[-1] == pytest.approx(end, abs=1e-4)


def test_a_divergence_between_samples_is_a_counterexample():
    assert search(ode(lambda t, x: x**2, {"x": (0.96, 0.97)}), "always(x < 1e3)")[0].verdict == "violated"


def test_an_assertion_counts_only_where_the_solution_goes():
    def rhs(t, x, limit):
        assert x[0] < limit, "too full"
        return [50 * (1 - x[0])]

    model = ode(rhs, {"x": 0}, parameters={"limit": (0, 2)}, rtol=1e-3)
    assert model.simulate(limit=1.001).stopped is None  # the solver's trial points overshoot
    trace = model.simulate(limit=0.5)
    assert "too full" in trace.assertion and trace["x"][-1] == pytest.approx(0.5, abs=1e-3)


def test_a_terminal_event_ends_the_trace_at_its_instant():
    empty = {"when": lambda t, x, u: x[0], "terminal": True}
    observe = lambda t, x, u: {"echo": u}  # noqa: E731
    model = ode(lambda t, x, u: [-1], {"x": 0.73}, inputs={"u": (0, 2)}, events=[empty], observe=observe)
    trace = model.simulate(u=model.time)
    assert trace.time[-1] == pytest.approx(0.73) and "ended the run" in trace.stopped
    assert trace["x"].min() >= 0 and np.array_equal(trace["echo"], trace["u"])


def test_a_peak_at_an_event_is_in_the_trace():
    reset = {"when": lambda t, x: x[0] - 0.77, "then": lambda t, x: [-0.5]}
    trace = ode(lambda t, x: [1], {"x": 0}, events=[reset]).simulate()
    assert (trace["x"].min(), trace["x"].max()) == pytest.approx((-0.5, 0.77), abs=1e-6)


def test_each_refinement_is_more_exact():
    model = ode(lambda t, x: [x[1], -400 * x[0]], {"x": 1, "v": 0}, rtol=1e-3, atol=1e-3)
    runs = [model.function(model.time, refinement=level) for level in range(4)]
    errors = [abs(run["x"] - np.cos(20 * model.time)).max() for run in runs]
    assert model.refinable and all(finer < coarser / 5 for coarser, finer in pairwise(errors))


def test_mistakes_are_named():
    with pytest.raises(falsum.FalsumError, match="must return 2 derivatives"):
        ode(lambda t, x: [0], {"x": 0, "v": 0}).simulate()
    with pytest.raises(falsum.FalsumError, match="Did you mean 'force'"):
        ode(lambda t, x, force: [0], {"x": 0}, inputs={"forc": (0, 1)})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(METHODS), st.integers(1, 400), st.sampled_from([1, 1.01, 3]), st.booleans())
def test_no_pulse_as_long_as_a_sample_is_stepped_over(method, eighths, samples, by_state):
    start, length = eighths / 8, samples * 0.5

    def rhs(t, x):
        return [1, start < (x[0] if by_state else t) < start + length]

    model = ode(rhs, {"clock": 0, "area": 0}, horizon=60, step=0.5, method=method)
    assert model.simulate()["area"][-1] == pytest.approx(length, abs=1e-3)


def test_a_boolean_guard_is_refused():
    event = {"when": lambda t, x: x[0] > 0.55, "then": lambda t, x: [0]}
    with pytest.raises(falsum.FalsumError, match="must return a number that crosses zero"):
        ode(lambda t, x: [1], {"x": 0}, events=[event]).simulate()


def test_smooth_forcing_costs_about_one_call_a_sample():
    calls = []
    model = ode(lambda t, x: calls.append(t) or [np.cos(t)], {"x": 0}, horizon=10, step=0.002)
    assert model.simulate()["x"] == pytest.approx(np.sin(model.time), abs=1e-4)
    assert len(calls) < 2 * len(model.time)


def test_functions_may_write_into_their_state():
    def doubled(t, x):
        x *= 2
        return x

    event = {"when": lambda t, x: doubled(t, x)[0] - 1e3, "terminal": True}
    trace = ode(doubled, {"x": 1}, events=[event], observe=lambda t, x: {"y": doubled(t, x)[0]}).simulate()
    assert trace["x"] == pytest.approx(np.exp(2 * trace.time), rel=1e-5)
    assert trace["y"] == pytest.approx(2 * trace["x"])


@pytest.mark.parametrize("method", ["RK45", "LSODA", "BDF"])
@pytest.mark.parametrize("size", [1e-6, 1e-10])
def test_a_small_state_beside_a_large_one_is_as_accurate(method, size):
    def beam(t, x, force):
        return [20 * x[1], 20 * (size * force - x[0]), 1 - x[2]]

    model = ode(beam, {"tip": 0, "speed": 0, "heat": 0}, inputs={"force": (0, 1)}, method=method)
    trace = model.simulate(force=1)
    assert trace["tip"] / size == pytest.approx(1 - np.cos(20 * trace.time), abs=2e-3)


@pytest.mark.parametrize("method", ["RK45", "LSODA"])
def test_a_jump_in_a_small_state_does_not_stop_the_solver(method):
    trace = ode(lambda t, x: [1e-11 + 100 * (t > 1.013)], {"x": 0}, method=method).simulate()
    assert trace.stopped is None
    assert trace["x"][-1] == pytest.approx(98.7)
