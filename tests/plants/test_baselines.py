"""The classical strategies: the ask/tell contract, and that each really optimises or fills the box."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize

import falsum
from falsum.inputs.parameterization import Parameterization
from falsum.inputs.space import Space
from falsum.search.strategies.nelder_mead import simplex_descent
from falsum.search.strategy import Observation, Problem, Proposal
from falsum.search.strategy_catalog import make_strategy

OPTIMIZERS = ["cmaes", "annealing", "cross_entropy", "nelder_mead"]
BASELINES = [*OPTIMIZERS, "sobol", "latin_hypercube"]


def strategy(spec, parameterization="fixed", seed=0, inputs=None, parameters=None):
    model = falsum.Model(lambda t, **values: {"y": t}, inputs, parameters, horizon=10, step=0.1)
    problem = Problem(Space(model, Parameterization.of(parameterization)), falsum.parse("always(y > 0)"))
    return make_strategy(spec, problem, np.random.default_rng(seed))


def box(size):
    return {f"p{i}": (0, 1) for i in range(size)}


def point(proposal):
    return np.array([*proposal.stimulus.parameters.values()])


def drive(search, score, count, at_once=1):
    """Answers come back in reverse order, as they may from parallel workers."""
    proposals = []
    while len(proposals) < count:
        batch = [search.ask() for _ in range(at_once)]
        for proposal in reversed(batch):
            search.tell(Observation(proposal, score(proposal)))
        proposals += batch
    return proposals


def bowl(proposal):
    x = point(proposal)
    return float(np.linalg.norm(x - np.linspace(0.2, 0.9, len(x))))


@pytest.mark.parametrize("at_once", [1, 3])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizers_find_what_uniform_search_would_not(name, at_once):
    # A ball of radius 0.05 is 8e-8 of this box.
    proposals = drive(strategy(name, parameters=box(6)), bowl, 500 * at_once, at_once)
    assert min(map(bowl, proposals)) < 0.05


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizers_reach_a_corner_exactly(name):
    proposals = drive(strategy(name, parameters=box(5)), lambda p: -point(p).sum(), 200)
    assert any((point(proposal) == 1).all() for proposal in proposals)


@pytest.mark.parametrize("parameterization", ["fixed", "adaptive"])
@pytest.mark.parametrize("name", BASELINES)
def test_a_seed_decides_the_run_despite_failures_and_strangers(name, parameterization):
    def run(seed):
        search = strategy(name, parameterization, seed, {"u": (-1, 2)}, {"gain": (3, 4)})
        stranger = search.space.decode(np.full(search.space.dimension(), 0.25))
        search.tell(Observation(Proposal(stranger), 0.5))
        outcomes = iter([math.nan, math.inf, 1.0, 2.0, -math.inf] * 99)
        return [proposal.stimulus for proposal in drive(search, lambda _: next(outcomes), 100, at_once=4)]

    first = run(1)
    assert first == run(1) != run(2)
    assert all(-1 <= value <= 2 for stimulus in first for value in stimulus.inputs["u"].values)
    assert len(set(first)) > 50


@pytest.mark.parametrize("name", BASELINES)
def test_one_variable_is_enough(name):
    assert min(map(bowl, drive(strategy(name, parameters=box(1)), bowl, 100))) < 0.02


@pytest.mark.parametrize("name", BASELINES)
def test_a_stalled_adaptive_search_gets_more_control_points(name):
    proposals = drive(strategy(name, "adaptive", inputs={"u": (0, 1)}), lambda _: 1.0, 250)
    counts = [len(proposal.stimulus.inputs["u"].times) for proposal in proposals]
    assert max(counts[:40]) == 2 < max(counts)


def test_more_control_points_keep_the_best_input():
    search = strategy("annealing", "adaptive", inputs={"u": (0, 1), "v": (5, 9)}, parameters=box(1))
    scores = iter([3.0, 1.0] + [2.0] * 999)
    proposals = drive(search, lambda _: next(scores), 200)
    wider = next(proposal for proposal in proposals if len(proposal.point) > len(proposals[0].point))
    best, again = (proposal.stimulus.values(search.space) for proposal in (proposals[1], wider))
    assert all(np.allclose(best[name], again[name]) for name in best)


def test_the_simplex_takes_scipys_steps():
    def rough(x):
        return float(np.abs(x - [0.3, 1.0, 0.6]).sum() + 0.2 * np.sin(40 * x).sum())

    start, ours, theirs = np.array([0.9, 0.2, 0.4]), [], []
    steps = simplex_descent(start, rough(start))
    batch = next(steps)
    simplex = np.vstack([start, batch])
    while len(ours) < 50:
        ours += list(batch)
        batch = steps.send(np.array([rough(x) for x in batch]))
    options = {"adaptive": True, "initial_simplex": simplex}
    minimize(
        lambda x: theirs.append(x) or rough(x), start, (), "Nelder-Mead", bounds=[(0, 1)] * 3, options=options
    )
    np.testing.assert_allclose(ours, theirs[1 : len(ours) + 1], atol=1e-12)


def test_constant_corners_come_first():
    proposals = drive(strategy("nelder_mead", inputs={"u": (0, 1), "v": (2, 3)}), lambda _: 1.0, 60)
    levels = [tuple(frozenset(wave.values) for wave in p.stimulus.inputs.values()) for p in proposals]
    assert set(levels[:4]) == {(frozenset([u]), frozenset([v])) for u in (0, 1) for v in (2, 3)}
    assert all(u <= {0, 1} and v <= {2, 3} for u, v in levels)


@pytest.mark.parametrize("spec", ["sobol", {"name": "latin_hypercube", "size": 128}])
def test_designs_put_one_point_in_each_stratum(spec):
    points = np.array([point(p) for p in drive(strategy(spec, parameters=box(4)), lambda _: 1.0, 128)])
    assert (np.sort((points * 128).astype(int), axis=0) == np.arange(128)[:, None]).all()


@pytest.mark.parametrize(
    "spec",
    [
        {"name": "cmaes", "sigma": 0},
        {"name": "cross_entropy", "population": 2.5},
        {"name": "sobol", "patience": "x"},
    ],
)
def test_a_bad_option_is_named(spec):
    with pytest.raises(falsum.FalsumError, match=f"'{list(spec)[1]}' must be"):
        strategy(spec, parameters=box(2))
