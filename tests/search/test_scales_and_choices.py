"""Ranges on a log scale, and choices, which have no order."""

import math

import numpy as np
import pytest

import falsum
from falsum.inputs.parameterization import Parameterization
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.space import Space
from falsum.inputs.variation import mutate
from falsum.questions.box import Box

DECADES = {"low": 1e-3, "high": 1e3, "scale": "log"}
LETTERS = list("abcde")


def gain_model(gain=DECADES, **options):
    return falsum.Model(lambda gain: {"y": gain}, parameters={"gain": gain}, **options)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"low": 0, "high": 1, "scale": "log"}, "'gain': a log scale needs a range above zero"),
        ({"low": 1, "high": 2, "scale": "logarithmic"}, "'gain'.*scale"),
        ({"low": 1, "high": 2, "scale": True}, "'gain'.*scale"),
        ({"choices": [1, 10, 100], "scale": "log"}, "'gain': only a range"),
    ],
)
def test_a_scale_that_cannot_be_is_refused(spec, message):
    with pytest.raises(falsum.FalsumError, match=message):
        gain_model(spec)


@pytest.mark.parametrize("strategy", ["random", "sobol", "latin_hypercube"])
def test_a_log_scale_gives_each_decade_its_share(strategy):
    gains = []
    record = [lambda observation, _: gains.append(observation.proposal.stimulus.parameters["gain"])]
    falsum.falsify(gain_model(), "y > 0", strategy, budget=300, observers=record)
    assert np.histogram(np.log10(gains), np.arange(-3, 4))[0].min() > 30


def test_the_ends_of_a_log_scale_are_exact():
    assert falsum.Parameter(0.3, 7e5, scale="log").at([0, 1]).tolist() == [0.3, 7e5]


def test_a_constraint_is_met_in_the_lowest_decade():
    model = gain_model(constraints="gain < 0.002")
    found = falsum.falsify(model, "y < 0.0015", "random", budget=20).counterexamples[0]
    assert 0.0015 <= found.values["gain"] < 0.002


def test_shrinking_on_a_log_scale_keeps_significant_digits():
    result = falsum.falsify(gain_model(), "not (0.0031 < y < 0.0048)", "sobol", budget=200)
    assert falsum.shrink(result).run.values["gain"] == 0.004


def test_a_probability_is_even_on_a_log_scale():
    low, high = falsum.estimate(gain_model(), "y > 0.01", budget=150, seed=0).interval
    assert 0.05 < low < 1 / 6 < high < 0.4


@pytest.mark.parametrize("stated", [None, {"gain": {"name": "uniform", "loc": 1, "scale": 50}}])
@pytest.mark.parametrize("kind", ["real", "integer"])
def test_the_questions_simulate_the_values_that_they_report(kind, stated):
    model = gain_model({"low": 1, "high": 1000, "kind": kind, "scale": "log"})
    box = Box(model, Space(model, Parameterization("fixed")), stated)
    points = np.random.default_rng(0).standard_normal((400, 1))
    values = box.values(points)
    assert [stimulus.parameters["gain"] for stimulus in box.stimuli(points)] == pytest.approx(values[:, 0])
    assert box.values(box.points_with(values)) == pytest.approx(values)
    assert np.median(values) == pytest.approx(26 if stated else math.sqrt(1000), rel=0.4)


@pytest.mark.parametrize(("scale", "tried"), [(None, True), ("linear", False)])
def test_the_prior_tries_both_scales_unless_one_is_declared(scale, tried):
    space = Space(gain_model({"low": 1e-3, "high": 1e3, "scale": scale}), Parameterization())
    levels = draw_shapes(space, np.random.default_rng(0), 1000, space.capacity).parameters
    gains = space.parameters["gain"].at(levels)
    assert (np.mean((gains > 1e-3) & (gains < 1)) > 0.1) == tried
    assert np.mean((gains > 200) & (gains < 1e3)) > 0.2


@pytest.fixture
def choices():
    model = falsum.Model(lambda t, **_: {}, {"signal": LETTERS}, {"fixed": LETTERS}, horizon=20, step=1)
    return Space(model, Parameterization())


def held(space, levels):
    population = space.blank(len(levels))
    population.levels[:, 0, 0] = population.parameters[:, 0] = levels
    return population


def test_all_choices_lie_equally_far_apart(choices):
    each = held(choices, np.linspace(0, 1, 5))
    assert choices.distances(each, each, 4) == pytest.approx(2 - 2 * np.eye(5))


def test_columns_give_back_their_levels(choices):
    axes, levels = choices.parameter_axes, np.linspace(0, 1, 5)[:, None]
    assert (axes.columns(levels) == np.eye(5)).all() and (axes.levels(np.eye(5)) == levels).all()


def counts(population):
    levels = population.levels[:, 0, 0], population.parameters[:, 0]
    return np.array([np.bincount(np.rint(4 * each).astype(int), minlength=5) for each in levels])


def test_the_prior_favours_no_choice(choices):
    drawn = draw_shapes(choices, np.random.default_rng(0), 5000, choices.capacity)
    assert counts(drawn) == pytest.approx(np.full((2, 5), 1000), rel=0.1)


def test_a_mutation_favours_no_neighbour(choices):
    mutated = mutate(choices, np.random.default_rng(0), held(choices, np.zeros(20_000)), choices.capacity)
    others = counts(mutated)[:, 1:]
    assert (others.max(1) < 1.25 * others.min(1)).all()
