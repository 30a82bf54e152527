import numpy as np
import pytest
from search.plants import PROBLEMS, UNIT, lag, static

import falsum
from falsum.logic.formula import Proposition
from falsum.surrogates.gaussian import Process
from falsum.surrogates.part_processes import combine


def test_probabilities_combine_as_if_independent():
    p, q, r = 0.3, 0.9, 0.6
    chances = {Proposition(n): (np.log([x]), np.log([1 - x])) for n, x in zip("pqr", (p, q, r), strict=True)}
    true, false = np.exp(combine(falsum.parse("(p and not q) or r"), chances))
    both = p * (1 - q)
    assert true == pytest.approx(both + r - both * r)
    assert false == pytest.approx(1 - true)


def test_tiny_probabilities_stay_apart():
    chances = {Proposition(name): (np.zeros(2), np.array([-900.0, -800.0])) for name in "pq"}
    assert combine(falsum.parse("p and q"), chances)[1] == pytest.approx(np.log(2) + np.array([-900, -800]))


def test_a_process_finds_the_feature_that_matters_and_knows_its_error():
    rng, groups = np.random.default_rng(0), np.arange(3)
    known, unseen = rng.random((40, 3)), rng.random((200, 3))
    process = Process(3)
    process.tune(known, groups, np.sin(6 * known[:, 0]), rng, 150)
    process.fit(known, groups, np.sin(6 * known[:, 0]))
    mean, deviation = process.predict(unseen)
    error = np.abs(mean - np.sin(6 * unseen[:, 0]))
    assert process.lengths[0] * 3 < process.lengths[1:].min()
    assert error.mean() < 0.03 and (error < 3 * deviation).mean() > 0.9


def test_a_process_predicts_as_scikit_learn_does():
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    rng, process = np.random.default_rng(0), Process(3, length=0.7)
    known, unseen, values = rng.random((30, 3)), rng.random((20, 3)), rng.normal(size=30)
    process.fit(known, np.arange(3), values)
    kernel = kernels.Matern(nu=2.5) + 0.5 * kernels.DotProduct()
    peer = GaussianProcessRegressor(kernel, alpha=1e-3 + 1e-6, optimizer=None)
    peer.fit((known - 0.5) / 0.7, values - values.mean())
    mean, deviation = peer.predict((unseen - 0.5) / 0.7, return_std=True)
    scale = np.sqrt((values - values.mean()) @ peer.alpha_ / 29)
    assert np.array(process.predict(unseen)) == pytest.approx(
        np.array([mean + values.mean(), scale * deviation])
    )


@pytest.mark.parametrize("strategy", ["dea", "gp_ucb"])
def test_a_small_ball_is_found(strategy):
    model = static(lambda x: np.sum((x - 0.3) ** 2), 4)  # one uniform sample in 8,000 lies inside
    assert falsum.falsify(model, "y > 0.02", strategy, budget=60).verdict == "violated"


def test_dea_works_in_forty_dimensions():
    model = falsum.Model(
        lambda t, a, b: {"y": np.cumsum(a - b) / len(t)}, {"a": UNIT, "b": UNIT}, horizon=20, step=0.1
    )
    result = falsum.falsify(model, "always(y < 0.95)", "dea", {"name": "fixed", "points": 20}, budget=40)
    assert result.verdict == "violated"


def test_dea_collects_distinct_counterexamples_and_predicts_them():
    seen = []
    budget = {"simulations": 60, "counterexamples": 8}
    result = falsum.falsify(
        static(np.sum, 3), "y < 2", "dea", budget=budget, observers=[lambda o, _: seen.append(o)]
    )
    assert len({found.stimulus for found in result.counterexamples}) == 8
    assert seen[-1].proposal.scores["violation_probability"] > 0.9


def test_dea_steers_into_a_rare_condition():
    model = falsum.Model(
        lambda t, a, b: {"x": lag(a * b, 0.02), "y": 0 * t}, {"a": UNIT, "b": UNIT}, horizon=30, step=0.1
    )

    def share(strategy):
        met = []
        formula = "always(x > 0.8 implies y < 1)"
        falsum.falsify(
            model, formula, strategy, budget=30, observers=[lambda o, _: met.append(o.antecedent_met)]
        )
        return np.mean(met)

    assert share("dea") > 1.3 * share({"name": "dea", "steer": False}) > share("random")


def test_a_stalled_search_adds_control_points():
    points = []
    model, _ = PROBLEMS["resonance"]
    record = [lambda o, _: points.append(len(o.proposal.stimulus.inputs["force"].times))]
    falsum.falsify(model, "always(x < 100)", {"name": "dea", "patience": 3}, budget=30, observers=record)
    assert max(points[:4]) == 2 and max(points) > 3
