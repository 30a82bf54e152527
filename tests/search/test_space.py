import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import PchipInterpolator

import falsum
from falsum.inputs.feasibility import Feasibility
from falsum.inputs.parameterization import Parameterization
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.space import Space
from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.inputs.variation import mutate
from falsum.search.strategy_catalog import builtin_strategies

MODEL = falsum.Model(
    lambda t, **values: {},
    inputs={
        "free": (-1, 3),
        "held": {"low": 0.1, "high": 0.3, "hold": 1.3},
        "gridded": {"low": 0, "high": 1, "grid": 2.5},
        "slow": {"low": 0, "high": 10, "rate": 2},
        "count": {"low": 1, "high": 4, "kind": "integer"},
        "mode": ["a", "b", "c", "d"],
        "pitch": {"low": 20, "high": 2e4, "scale": "log"},
    },
    parameters={
        "gain": (10, 11),
        "stages": {"low": 2, "high": 5, "kind": "integer"},
        "cells": {"low": 1, "high": 1000, "kind": "integer", "scale": "log"},
        "leak": (1e-6, 1),
    },
    horizon=10,
    step=0.05,
)
parameterizations = st.builds(
    Parameterization,
    name=st.sampled_from(["fixed", "adaptive"]),
    points=st.none() | st.integers(1, 12),
    max_points=st.integers(1, 20),
    interpolation=st.sampled_from(["constant", "linear", "pchip"]),
)


def assert_legal(space, stimulus):
    assert Feasibility(MODEL).breach(stimulus) is None
    values = stimulus.values(MODEL)
    for name, rules in MODEL.variables.items():
        numbers = rules.number(name, values[name])
        assert rules.low <= numbers.min() and numbers.max() <= rules.high
    assert np.all(np.diff(stimulus.inputs["held"].times) >= 1.3 - 1e-9)
    switches = MODEL.time[1:][np.diff(values["gridded"]) != 0]
    assert np.allclose(switches / 2.5, np.rint(switches / 2.5))
    assert np.abs(np.diff(values["slow"])).max() <= 2 * 0.05 + 1e-12
    assert values["count"].dtype.kind == "i" and isinstance(values["stages"], int)
    for waveform, capacity, permitted in zip(
        stimulus.inputs.values(), space.capacity, space.permitted, strict=True
    ):
        assert waveform.times[0] == 0 and len(waveform.times) <= capacity
        assert space.adaptive or np.allclose(waveform.times, MODEL.time[permitted])


@given(parameterizations, st.floats(0, 12), st.integers(0, 2**32))
def test_whatever_is_decoded_drawn_or_mutated_obeys_the_rules(parameterization, span, seed):
    space, rng = Space(MODEL, parameterization, span), np.random.default_rng(seed)
    decoded = space.decode_all(rng.random((2, space.dimension(3))), 3)
    drawn = draw_shapes(space, rng, 4, space.capacity)
    mutated = drawn.take(np.arange(4))
    for _ in range(10):
        mutated = mutate(space, rng, mutated, space.capacity)
    for population in (decoded, drawn, mutated):
        for member in range(population.size):
            stimulus = space.stimulus(population, member)
            assert_legal(space, stimulus)
            admitted = space.admit(stimulus).values(MODEL)
            for name, value in stimulus.values(MODEL).items():
                assert admitted[name] == pytest.approx(value)


@given(st.sampled_from(["constant", "linear"]), st.integers(0, 2**32))
def test_cells_hold_the_mean_of_the_sampled_signal(interpolation, seed):
    model = falsum.Model(lambda t, u: {}, {"u": (0, 1)}, horizon=10, step=0.005)
    space = Space(model, Parameterization(interpolation=interpolation))
    population = draw_shapes(space, np.random.default_rng(seed), 1, np.array([8]))
    sampled = space.stimulus(population).values(model)["u"]
    expected = sampled[:-1].reshape(4, -1).mean(1)
    tolerance = 1e-9 if interpolation == "constant" else 2e-3
    assert space.rasterize(population, np.arange(5) * 500)[0, 0] == pytest.approx(expected, abs=tolerance)


def test_fixed_searches_values_and_adaptive_searches_times_too():
    model = falsum.Model(lambda t, u: {}, {"u": (0, 10)}, horizon=6, step=0.1)
    fixed = Space(model, Parameterization("fixed", points=3))
    assert fixed.decode([0, 1, 0.5]).inputs["u"] == Waveform((0, 2, 4), (0, 10, 5))
    adaptive = Space(model, Parameterization("adaptive", points=3))
    assert adaptive.decode([0, 1, 0.5, 0.25, 0.9]).inputs["u"] == Waveform((0, 1.5, 5.4), (0, 10, 5))
    assert (adaptive.dimension(), adaptive.dimension(extra=2)) == (5, 9)


def test_a_switch_lands_on_its_sample_and_the_last_value_is_held():
    time = np.arange(11) * 0.1
    assert Waveform((0, 0.3, 0.7), (1, 2, 3)).sample(time).tolist() == [1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3]
    smooth = Waveform((0, 0.3, 0.6), (0, 1, 0.2), "pchip").sample(time)
    assert smooth[:7] == pytest.approx(PchipInterpolator([0, 0.3, 0.6], [0, 1, 0.2])(time[:7]))
    assert smooth[7:] == pytest.approx(0.2)


@pytest.mark.parametrize("strategy", builtin_strategies())
@pytest.mark.parametrize("name", ["adaptive", "fixed"])
def test_every_strategy_proposes_only_what_is_allowed(strategy, name):
    def plant(t, free, held, gridded, slow, count, gain, stages, **_):
        return {"y": np.cumsum(free * held + gridded - slow / count) * gain / stages}

    rules = "free < 2 or gridded < 0.5"
    model = falsum.Model(plant, MODEL.inputs, MODEL.parameters, horizon=10, step=0.05, constraints=rules)
    feasibility, breaches = Feasibility(model), []
    observers = [lambda one, _: breaches.append(feasibility.breach(one.proposal.stimulus))]
    shape = {"name": name, "interpolation": "linear"}
    falsum.falsify(model, "always[0,4](y < 1e4)", strategy, shape, budget=6, observers=observers)
    assert breaches == [None] * 6


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "'u' is missing"),
        ({"u": Waveform((), ())}, "rise from 0"),
        ({"u": Waveform((1,), (0,))}, "rise from 0"),
        ({"u": Waveform((0, 2, 1), (0, 1, 0))}, "rise from 0"),
        ({"u": Waveform((0, 1), (0,))}, "as many values"),
        ({"u": Waveform((0,), (np.nan,))}, "from 0 to 1"),
    ],
)
def test_a_malformed_stimulus_is_a_breach(inputs, message):
    model = falsum.Model(lambda t, u: {}, {"u": (0, 1)}, horizon=6, step=0.1)
    assert message in Feasibility(model).breach(Stimulus(inputs))


def test_a_refinement_is_stored_and_passed_on_only_above_zero():
    model = falsum.Model(lambda t, p: {}, parameters={"p": (0, 1)}, horizon=1, step=1)
    plain, finer = Stimulus({}, {"p": 0.5}), Stimulus({}, {"p": 0.5}, refinement=2)
    assert plain == finer and "refinement" not in plain.to_json()
    assert Stimulus.from_json(finer.to_json()).values(model) == plain.values(model) | {"_refinement": 2}


def test_a_stimulus_survives_json():
    stimulus = Stimulus({"u": Waveform((0, 1 / 3), (0.1, 1e-13), "linear")}, {"p": 2 / 7})
    assert Stimulus.from_json(stimulus.to_json()) == stimulus


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "fixd"}, "Did you mean 'fixed'"),
        ({"interpolation": "pchp"}, "Did you mean 'pchip'"),
        ({"point": 3}, "Did you mean 'points'"),
        ({"points": 0}, "from 1 to 1000"),
        ({"points": {"fre": 2}}, "Did you mean 'free'"),
        ({"name": "fixed", "times": {"held": [0, 1]}}, "rise by 1.3"),
        ({"name": "fixed", "times": {"gridded": [0, 3]}}, "on its grid"),
        ({"times": {"free": [0, 1]}}, "Only the fixed"),
    ],
)
def test_bad_parameterizations_are_named(options, message):
    with pytest.raises(falsum.FalsumError, match=message):
        Space(MODEL, Parameterization.of(options))
