import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from questions import problems
from questions.problems import FORMULA, Known
from scipy import stats

import falsum
from falsum.questions import sampler
from falsum.questions.estimation import Estimation
from falsum.questions.interval import confidence_limit
from falsum.questions.point_selection import inclusions, systematic
from falsum.surrogates.gaussian import Process
from falsum.surrogates.part_processes import PartProcesses

EDGE = Known(lambda x: 0.9 - x[..., 0], [(0, 1)] * 2, 0.1)
SURE = {"confidence": 0.999}  # one 95 % interval in twenty may miss, and which one depends on rounding


def covers(answer, truth):
    return answer.interval[0] <= truth <= answer.interval[1]


@settings(max_examples=25)
@given(st.integers(1, 500), st.floats(0, 1))
def test_limits_of_plain_samples_are_clopper_and_pearsons(count, share):
    hits = round(share * count)
    terms = (np.arange(count) < hits).astype(float)
    limits = confidence_limit(terms, 0, 0.025), confidence_limit(terms, 1, 0.975)
    assert limits == pytest.approx(tuple(stats.binomtest(hits, count).proportion_ci()), abs=1e-8)


def test_the_gradient_that_tunes_a_process_is_that_of_its_posterior():
    rng, process, groups = np.random.default_rng(0), Process(3), np.array([0, 1, 1, 2])
    features, at, slope = rng.random((30, 4)), rng.normal(size=5) * 0.5, np.empty(5)
    data = features, groups, np.sin(4 * features[:, 0]) - features[:, 2]
    value = process._log_posterior(at, *data, slope)
    differences = [(process._log_posterior(at + 1e-6 * way, *data) - value) / 1e-6 for way in np.eye(5)]
    assert slope == pytest.approx(differences, abs=1e-3)


def test_a_blurred_process_does_not_overshoot_beside_a_jump():
    known, process = np.r_[np.linspace(0, 1, 12), 0.48, 0.52][:, None], Process(1, length=0.5)
    lowest = []
    for blur in 1, sampler.BLUR:
        process.fit(known, np.zeros(1, int), 1.0 * (known[:, 0] > 0.5), blur)
        lowest.append(process.predict(np.linspace(0, 1, 99)[:, None])[0].min())
    assert lowest[0] < -0.08 < lowest[1]


@pytest.mark.parametrize(
    "problem",
    [
        problems.balls(3, [6e-4, 4e-4], shape="well"),
        problems.normal_tails(4, 1e-6),
        problems.mixed(),
        problems.constrained(),
    ],
    ids=["two regions", "one in a million", "discrete", "constrained"],
)
def test_a_rare_probability_is_found_far_more_precisely_than_plain_sampling_could(problem):
    answer = problem.estimate(500)
    assert answer.simulations == 500
    assert covers(answer, problem.probability)
    assert answer.probability == pytest.approx(problem.probability, rel=0.2)
    low, high = answer.interval_if_no_region_missed
    assert problem.probability / 2 < low < problem.probability < high < 2.5 * problem.probability
    assert 0.015 < answer.interval[1] < 0.021  # about 3 over the 180 plain samples
    # A repeat would waste a simulation, and pass for independent evidence.
    assert len({sample.proposal.point for sample in answer.samples}) == len(answer.samples)


@pytest.mark.parametrize(
    ("count", "expected"), [(1, [0.05, 0.15, 0, 0.8]), (2, [0.25, 0.75, 0, 1]), (5, [1, 2, 0, 2])]
)
def test_each_point_is_picked_as_often_as_its_weight_assumes(count, expected):
    chances, rng = inclusions(np.array([1.0, 3, 0, 16]), count), np.random.default_rng(0)
    picks = np.array([systematic(chances, np.array([1, 3, 0, 2]), rng) for _ in range(2000)])
    assert chances == pytest.approx(expected) and picks.shape == (2000, count)
    assert np.bincount(picks.ravel(), minlength=4) / 2000 == pytest.approx(expected, abs=0.04)


def test_a_surrogate_that_is_sure_and_wrong_leaves_the_estimate_unbiased(monkeypatch):
    # It expects violations for high x1, and they are at high x0. The constraint doubles their share.
    def wrong(processes, formula, x):
        return 60 * (x[:, 1] - 0.7), np.ones(len(x))

    monkeypatch.setattr(PartProcesses, "odds_and_doubts", wrong)
    monkeypatch.setattr(sampler, "MOST_LEARNING", 20)
    answer = replace(EDGE, constraints=("x1 <= x0",)).estimate(2500, defensive=0.4, **SURE)
    assert covers(answer, 0.19)
    assert answer.probability == pytest.approx(0.19, abs=0.035)
    assert np.mean([sample.violated for sample in answer.samples]) > 0.26  # what ignoring weights would give
    assert np.mean([sample.proposal.scores["weight"] for sample in answer.samples]) == pytest.approx(
        1, abs=0.06
    )


def test_runs_that_trained_the_surrogate_have_no_weight():
    answer = EDGE.estimate(100)
    assert len(answer.samples) == 60
    assert {sample.proposal.origin for sample in answer.samples} == {"plain", "steered"}


def test_without_a_violation_the_bound_rests_on_the_plain_samples_alone():
    answer = Known(lambda x: 1 + x[..., 0], [(0, 1)] * 2).estimate(200)
    plain = sum(sample.proposal.origin == "plain" for sample in answer.samples)
    assert plain > 90
    assert (answer.probability, answer.verdict) == (0, "unknown")
    assert answer.interval == pytest.approx((0, 1 - 0.05 ** (1 / plain)))


@pytest.mark.parametrize("heavy", [0, 1, 3])
@pytest.mark.parametrize(("unseen", "quantile"), [(0, 0.01), (2, 0.96)])
def test_limits_of_weighted_samples_are_quantiles_under_random_shares(heavy, unseen, quantile):
    rng = np.random.default_rng(0)
    terms = np.r_[rng.uniform(0, 0.05, 60), [2] * heavy, np.zeros(100)]
    means = rng.dirichlet(np.ones(len(terms) + 1), 40_000) @ np.append(terms, unseen)
    assert confidence_limit(terms, unseen, quantile) == pytest.approx(np.quantile(means, quantile), rel=0.12)


def test_the_interval_covers_a_region_that_the_surrogate_missed():
    problem = problems.trapdoor()
    answers = (problem.estimate(150, seed) for seed in range(20))
    missed = next(answer for answer in answers if 0 < answer.probability < problem.probability / 4)
    assert covers(missed, problem.probability)


@pytest.mark.slow
def test_the_interval_covers_as_often_as_it_says():
    problem = problems.trapdoor()
    assert sum(covers(problem.estimate(400, seed), problem.probability) for seed in range(20)) >= 17


def test_failures_widen_the_interval_to_hold_either_outcome():
    answer = replace(EDGE, margin=lambda x: math.nan if x[1] > 0.7 else 0.9 - x[0]).estimate(300, **SURE)
    assert covers(answer, 0.07) and covers(answer, 0.37)
    assert "failed" in repr(answer)


def test_if_every_simulation_fails_nothing_is_known():
    assert replace(EDGE, margin=lambda x: math.nan).estimate(50).interval == (0, 1)


@pytest.mark.parametrize("budget", [1, 39, 40])
def test_a_certain_violation_on_any_budget(budget):
    answer = replace(EDGE, margin=lambda x: -1 - x[0]).estimate(budget)
    assert answer.probability > 0.9 and answer.interval[1] == 1


def test_signals_choices_and_noise():
    def plant(t, u, gear, seed):
        return {
            "y": np.full(
                t.shape, (u[0] + u[-2]) * (gear == "high") + 0.1 * np.random.default_rng(seed).random()
            )
        }

    model = falsum.Model(plant, {"u": (0, 1)}, {"gear": {"choices": ["low", "high"]}}, horizon=4, step=1)
    options = {
        "distributions": {"gear": {"weights": [3, 1]}},
        "parameterization": {"name": "fixed", "points": 2},
    }
    answer = falsum.estimate(model, "always(y < 1.5)", 300, **options, **SURE)
    assert covers(answer, (0.6**3 - 0.5**3) / 6 / 0.1 / 4)
    assert answer.interval[1] < 0.1


@pytest.mark.parametrize(
    ("variable", "spec", "reference"),
    [
        ((0, 3), {"name": "norm", "loc": 1, "scale": 2}, stats.truncnorm(-0.5, 1, 1, 2)),
        ((-9, 9), stats.Normal(mu=1, sigma=0.5), stats.norm(1, 0.5)),
        ({"low": 0, "high": 40, "kind": "integer"}, {"name": "poisson", "mu": 2}, stats.poisson(2)),
        ({"low": 2, "high": 5, "kind": "integer"}, None, stats.randint(2, 6)),
    ],
)
def test_the_model_receives_the_stated_distribution(variable, spec, reference):
    model = Known(np.sum, [variable]).model
    box = Estimation(model, FORMULA, 10, distributions={"x0": spec} if spec else {}).search.strategy.box
    stimuli = box.stimuli(stats.norm.ppf((np.arange(400) + 0.5) / 400)[:, None])
    values = [stimulus.parameters["x0"] for stimulus in stimuli]
    assert values == pytest.approx(reference.ppf((np.arange(400) + 0.5) / 400))
    assert box.stimuli(box.point_of(stimuli[77])[None])[0].parameters["x0"] == pytest.approx(values[77])


@pytest.mark.parametrize("constraint", ["u + v <= 2 + k", "u != k", "always(u > 1 implies prev(v > 0.3))"])
def test_points_obey_constraints_exactly_if_their_stimuli_do(constraint):
    inputs, whole = {"u": {"low": 0, "high": 3, "kind": "integer"}, "v": (0, 1)}, {"kind": "boolean"}
    model = falsum.Model(lambda t, u, v, k: {"margin": u}, inputs, {"k": whole}, horizon=6, step=1)
    points = {"name": "fixed", "points": {"u": 2, "v": 3}}
    box = Estimation(model.constrain([constraint]), FORMULA, 5, parameterization=points).search.strategy.box
    points = np.random.default_rng(0).standard_normal((100, box.dimension))
    allowed = [box.feasibility.allows(stimulus) for stimulus in box.stimuli(points)]
    assert box.feasible(points).tolist() == allowed and 5 < sum(allowed) < 95


def test_a_distribution_that_overflows_its_range_is_said_to_be_cut():
    assert "cut to its range" in repr(replace(EDGE, distributions={"x0": stats.norm()}).estimate(20))


def test_resuming_gives_the_same_answer_and_a_larger_budget_keeps_every_sample():
    seen = []
    whole = EDGE.estimate(120, observers=[lambda observation, trace: seen.append(observation)])
    assert EDGE.estimate(120, history=seen[:80]).interval == whole.interval
    longer = EDGE.estimate(300, history=seen, **SURE)
    assert longer.samples[: len(whole.samples)] == whole.samples
    assert len(longer.samples) >= len(whole.samples) + 179 and covers(longer, 0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distributions": {"x2": stats.norm()}}, "Unknown input or parameter 'x2'"),
        ({"distributions": {"x0": {"name": "normal"}}}, "Did you mean 'norm'"),
        ({"distributions": {"x0": {"name": "norm", "mean": 1}}}, "Unknown argument 'mean'"),
        ({"distributions": {"x0": {"name": "beta", "a": 1}}}, "needs the argument 'b'"),
        ({"distributions": {"x0": {"name": "norm", "scale": -1}}}, "invalid arguments"),
        ({"distributions": {"x0": stats.norm(100, 1)}}, "outside its range"),
        ({"distributions": {"x0": {"weights": [1, 2]}}}, "only whole numbers"),
        ({"distributions": {"x0": 3}}, "scipy.stats.norm"),
        ({"confidence": 95}, "such as 0.95"),
        ({"defensive": 0}, "above 0"),
        ({"budget": {"seconds": 5}}, "budget.simulations"),
        ({"workerz": 2}, "Did you mean 'workers'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(falsum.FalsumError, match=message):
        falsum.estimate(EDGE.model, FORMULA, **options)


def test_signals_need_a_fixed_parameterization_and_constraints_some_room():
    model = falsum.Model(lambda t, u: {"margin": u}, {"u": (0, 1)}, horizon=4, step=1)
    with pytest.raises(falsum.FalsumError, match="'fixed'"):
        falsum.estimate(model, FORMULA, parameterization="adaptive")
    with pytest.raises(falsum.FalsumError, match="obey the constraints"):
        replace(EDGE, constraints=("x0 < 1e-6",)).estimate()


def test_a_constraint_may_read_the_time():
    rule = "time > 0.7 implies u < 0.5"
    model = falsum.Model(lambda t, u: {"y": u}, {"u": (0, 1)}, horizon=1, step=0.5, constraints=rule)
    estimate = falsum.estimate(
        model, "always[1,1](y < 0.5)", 8, parameterization={"name": "fixed", "points": 1}
    )
    assert (estimate.simulations, estimate.probability) == (8, 0)
