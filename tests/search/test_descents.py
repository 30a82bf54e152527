"""`auto` on models that have parameters only."""

from statistics import geometric_mean

import numpy as np
import pytest
from scipy import stats
from search.test_strength import median_within

import falsum
from falsum.inputs.axes import Axes
from falsum.search.loop import Search
from falsum.search.strategies.auto.descent.region import Region
from falsum.surrogates.metric_process import Classification, Regression

NONE_PENDING = np.empty((0, 4))
SLANT = np.array([1.0, -1.0, 0.5, 0.0])


def fitted(kind, *data):
    model = kind(np.arange(4), np.random.default_rng(0))
    for _ in range(10):
        model.fit(*data)
    return model


def test_a_regression_finds_an_oblique_ridge():
    known, unseen = np.random.default_rng(0).random((2, 50, 4))
    model = fitted(Regression, known, np.cos(4 * known @ SLANT), NONE_PENDING)
    sharpest = np.linalg.eigh(model.stretch @ model.stretch.T)[1][:, -1]
    assert abs(sharpest @ SLANT) > 0.98 * np.linalg.norm(SLANT)
    above, below = np.exp(model.chances(unseen, np.zeros(1)))[:, 0]
    assert above + below == pytest.approx(1)
    assert np.mean((below > 0.5) == (np.cos(4 * unseen @ SLANT) < 0)) > 0.9


def test_the_chances_of_a_regression_are_students():
    known, unseen = np.random.default_rng(0).random((2, 12, 4))
    model, levels = fitted(Regression, known, known @ SLANT, NONE_PENDING), np.array([-0.2, 0.3, 0.4])
    margins = stats.t(4).ppf(np.exp(model.chances(unseen, levels)[1]))
    warped = model._warp(levels)
    shares = (margins[1] - margins[0]) / (margins[2] - margins[0])
    assert shares == pytest.approx((warped[1] - warped[0]) / (warped[2] - warped[0]), rel=1e-3)


def test_a_classification_finds_an_oblique_edge():
    rng = np.random.default_rng(0)
    known, unseen = rng.random((60, 4)), rng.random((300, 4))
    chances = np.exp(fitted(Classification, known, known @ SLANT > 0.4).chance(unseen))
    assert np.mean((chances > 0.5) == (unseen @ SLANT > 0.4)) > 0.9


def test_a_region_bounds_its_steps_but_reaches_every_choice_and_the_next_whole_number():
    variables = [(0, 1), {"low": 0, "high": 4, "kind": "integer"}, list("abcde"), 2.0]
    axes = Axes(falsum.Parameter.of("x", spec) for spec in variables)
    centre, wanted = np.array([0.5, 0.5, 0, 0]), np.array([1, 0.75, 0.75, 1])
    region = Region(axes, centre, 0.05, np.eye(len(axes.sources)))
    best = region.best(lambda x: -np.abs(x - wanted).sum(1), centre[None], np.random.default_rng(0))[0]
    assert best == pytest.approx([0.55, 0.75, 0.75, 0], abs=0.01)


def over_box(outputs, size):
    names = [f"x{k}" for k in range(size)]
    return falsum.Model(
        lambda **x: outputs(np.array([x[name] for name in names])), parameters=dict.fromkeys(names, (0, 1))
    )


def brink(x):
    if x.sum() > 2.2:
        raise RuntimeError("diverged")
    return {"y": x.sum() - 2 * ((x - x.mean()) ** 2).sum()}


def two_wells(x):
    return {"y": min(0.15 + ((x - 0.75) ** 2).sum(), 3 * ((x - 0.2) ** 2).sum())}


def flag(x):
    heat = -((x - 0.7) ** 2).sum()
    return {"tripped": heat > -0.01, "heat": heat}


def resonance(hertz, load):
    return {"gain": load / np.hypot(1 - (hertz / 700 / (1 + load)) ** 2, 0.1)}


def sited(order=tuple("abcdefgh"), shift=0.0, stretch=1.0):
    """Two sites, whose effect does not follow their names, and three numbers."""
    effects = dict(zip("abcdefgh", (0.3, 0.8, 0.1, 1.0, 0.5, 0.0, 0.7, 0.2), strict=True))

    def plant(first, second, **numbers):
        x = (np.array([numbers[name] for name in "uvw"]) - shift) / stretch
        return {"y": (1 + effects[first] + effects[second]) * np.exp(-((x - [0.3, 1, 0]) ** 2).sum())}

    ranges = dict.fromkeys("uvw", sorted((shift, shift + stretch)))
    return falsum.Model(plant, parameters={"first": list(order), "second": list(order), **ranges}), "y < 2.97"


# Each with a budget that most seeds stay well within.
PROBLEMS = {
    "edge of failure": (over_box(brink, 4), "y < 2.18", 90),
    "deeper well": (over_box(two_wells, 4), "y > 0.01", 200),
    "flag": (over_box(flag, 5), "not tripped", 90),
    "decades": (falsum.Model(resonance, parameters={"hertz": (100, 1e6), "load": (0, 1)}), "gain < 9.8", 100),
    "choices": (*sited(), 80),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PROBLEMS)
def test_auto_needs_few_simulations(name):
    *problem, budget = PROBLEMS[name]
    assert median_within(budget, *problem)
    assert not median_within(2 * budget, *problem, "random")


@pytest.mark.slow
def test_the_order_of_choices_and_the_place_of_a_range_do_not_matter():
    def typical(**variant):
        counts = [falsum.falsify(*sited(**variant), budget=150, seed=seed).simulations for seed in range(14)]
        return geometric_mean(counts)

    plain = typical()
    for variant in (
        {"order": "dacfehgb"},
        {"shift": -500.0, "stretch": 30.0},
        {"shift": 4.0, "stretch": -1e-3},
    ):
        assert 2 / 3 < typical(**variant) / plain < 3 / 2


def test_shifting_and_scaling_the_ranges_leaves_the_first_proposals_as_they_were():
    def levels(shift, stretch):
        search = Search(*sited(shift=shift, stretch=stretch), budget=6)
        search.run()
        return np.vstack([run.member.parameters for run in search.strategy.archive.runs])

    assert levels(0.0, 1.0) == pytest.approx(levels(-500.0, 30.0))


def test_proposals_asked_together_are_spread_out():
    search = Search(over_box(two_wells, 4), "y > -1", {"proposers": ["descents"]}, budget=10)
    search.run()
    together = search.space.population([search.strategy.ask().stimulus for _ in range(8)])
    assert np.median((search.space.distances(together, together, 1) + 9 * np.eye(8)).min(1)) > 0.1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "parameters",
    [
        {"a": (0, 1)},
        {"a": 1.0, "b": {"choices": [3, 1, 2, 7, 5]}, "c": {"choices": [0, 9, 4, 6, 8]}},
        {"a": bool, "b": {"low": 1, "high": 500, "kind": "integer"}, "c": (1e-9, 1)},
    ],
)
@pytest.mark.parametrize("formula", ["y > -1", "steps < 9 or on", "on implies y > -1"])
def test_any_mixture_of_parameters_and_outputs_is_searched(parameters, formula):
    def plant(**values):
        y = float(np.sin(7 * sum(values.values())) ** 2)
        if y > 0.9:
            raise RuntimeError("diverged")
        return {"y": y, "steps": round(2 * y), "on": y < 0.3}

    result = falsum.falsify(falsum.Model(plant, parameters=parameters), formula, budget=22)
    assert result.simulations == 22 and result.verdict == "unknown"
