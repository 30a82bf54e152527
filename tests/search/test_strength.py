"""How few simulations `auto` needs. One seed's count changes with rounding, so only statistics are tested."""

import pytest
from search.plants import PROBLEMS, lock

import falsum

MAJORITY = 5  # of nine seeds
# Twice the median over 16 other seeds or more, which nearly all of those seeds stayed within.
LIMITS = {
    "resonance": 8,
    "scales": 15,
    "conjunction": 80,
    "failures": 14,
    "threshold": 20,
    "flat": 4,
    "hidden": 15,
    "interior": 36,
    "cut-off": 80,
    "parameters": 40,
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_auto_finds_a_true_counterexample(name):
    """An unlucky seed is followed by another."""
    model, formula = PROBLEMS[name]
    results = (falsum.falsify(model, formula, budget=60, seed=seed) for seed in range(5))
    found = next((result.counterexamples[0] for result in results if result.counterexamples), None)
    assert found and falsum.evaluate(formula, model.simulate(**found.values)).verdict == "violated"


def median_within(limit, *problem, **options):
    """Whether most of nine seeds find a counterexample within so many simulations."""
    found = []
    while max(found.count(True), found.count(False)) < MAJORITY:
        result = falsum.falsify(*problem, budget=limit, seed=len(found), **options)
        found.append(result.verdict == "violated")
    return found.count(True) == MAJORITY


@pytest.mark.slow
@pytest.mark.parametrize("name", LIMITS)
def test_auto_needs_few_simulations_where_uniform_search_needs_many(name):
    assert median_within(LIMITS[name], *PROBLEMS[name])
    assert not median_within(200, *PROBLEMS[name], "random", "fixed")


@pytest.mark.slow
@pytest.mark.parametrize("interpolation", ["constant", "linear", "pchip"])
def test_auto_needs_few_simulations_on_fixed_control_points(interpolation):
    parameterization = {"name": "fixed", "points": 8, "interpolation": interpolation}
    model, formula = PROBLEMS["conjunction"][0], "not always[15,30](50000 < large < 53000)"
    assert median_within(15, model, formula, "auto", parameterization)
    assert not median_within(200, model, formula, "random", parameterization)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["auto", "random"])
def test_a_search_reaches_the_edge_of_a_constraint(strategy):
    assert median_within(100, *PROBLEMS["constrained"], strategy)


@pytest.mark.slow
def test_flat_robustness_does_not_hide_moderate_values():
    model = falsum.Model(lock, {"dial": {"low": 0, "high": 1, "grid": 1}}, horizon=6, step=0.5)
    assert median_within(60, model, "always(not open)")
