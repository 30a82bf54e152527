import math
from itertools import combinations

import cloudpickle
import numpy as np
import pytest
from questions import problems
from questions.problems import FORMULA, Known

import falsum
from falsum.questions.onsets import part_onsets
from falsum.questions.point_selection import covering
from falsum.search.strategy import Problem


@pytest.fixture(scope="module")
def three():
    problem = problems.balls(2, [0.008, 0.004, 0.002], shape="well")
    return problem, falsum.failure_region(problem.model, FORMULA, 200, counterexamples=5)


def test_three_regions_are_three_modes_by_size(three):
    problem, region = three
    assert [problem.regions_of(mode.runs) for mode in region.modes] == [{0}, {1}, {2}]
    assert [mode.share for mode in region.modes] == pytest.approx([4 / 7, 2 / 7, 1 / 7], abs=0.06)
    assert problem.overlap(problem.predictor(region)) > 0.85
    assert region.calibration["brier"] < region.calibration["constant_brier"]


def test_the_counterexamples_really_differ(three):
    problem, region = three
    points = [np.array([*run.values.values()]) for run in region.counterexamples]
    assert len(points) == 5 and problem.regions_of(region.counterexamples) == {0, 1, 2}
    assert all(problem.margin(point) < 0 for point in points)
    assert all(np.abs(a - b).max() >= 0.02 for a, b in combinations(points, 2))


def test_a_shrunk_representative_stays_in_its_mode():
    # The first region holds the roundest values, to which free shrinking takes any counterexample.
    problem = Known(lambda x: np.minimum(x[..., 0] - 0.1, np.abs(x[..., 0] - 0.77) - 0.02), [(0, 1)])
    region = falsum.failure_region(problem.model, FORMULA, 50)
    assert [mode.shrink().run.values["x0"] for mode in region.modes] == [0, pytest.approx(0.77, abs=0.011)]
    assert set(region.plot()) == {"region", "influence", "calibration"}


@pytest.mark.slow
def test_three_regions_among_decoys_in_six_dimensions():
    # About one run in twenty finds a region late or never, so three misses in six mean a fault.
    def succeeds(seed):
        problem = problems.bumps(6, seed)
        region = falsum.failure_region(problem.model, FORMULA, 500, seed)
        found = problem.regions_of(region.counterexamples)
        return found == {0, 1, 2} and problem.overlap(problem.predictor(region)) > 0.7

    assert sum(map(succeeds, range(6))) >= 4


def test_spreading_fills_the_largest_gaps_rather_than_the_ends():
    line = np.linspace(0, 1, 101)[:, None]
    assert line[covering(line, np.array([[0.3], [0.9]]), 2), 0] == pytest.approx([0.6, 0.08], abs=0.03)


def test_a_ring_is_one_mode():
    problem = Known(lambda x: np.abs(np.linalg.norm(x - 0.5, axis=-1) - 0.3) - 0.06, [(0, 1)] * 2)
    assert len(falsum.failure_region(problem.model, FORMULA, 120).modes) == 1


def test_modes_differ_by_part_and_by_time_and_the_inputs_are_ranked():
    def plant(t, u, idle, load):
        return {"y": u * ((t == 1) | (t == 7)), "z": np.full(t.shape, load)}

    model = falsum.Model(plant, {"u": (0, 1), "idle": (0, 1)}, {"load": (0, 1)}, horizon=8, step=1)
    points = {"name": "fixed", "points": {"u": 4, "idle": 1}}
    region = falsum.failure_region(
        model, "always(y < 0.85) and always(z < 0.95)", 120, parameterization=points
    )
    found = {(str(*mode.failing), mode.onset) for mode in region.modes}
    assert found == {("always(y < 0.85)", (1, 1)), ("always(y < 0.85)", (7, 7)), ("always(z < 0.95)", (0, 0))}
    assert [one.name for one in region.influence] == ["u", "load", "idle"]
    assert {one.span for one in region.spans[:2]} == {(0, 2), (6, 8)} and region.spans[2].share < 0.1
    chances = region.probability(u=[[1, 0, 0, 0], [0, 1, 1, 0]], idle=0.5, load=0.5)
    assert chances == pytest.approx([1, 0], abs=0.1)


def test_a_run_that_fails_in_two_ways_lends_neither_the_time_of_the_other():
    def plant(t, a, b):
        return {"y": a * (t == 1), "z": b * (t == 7)}

    model = falsum.Model(plant, parameters={"a": (0, 1), "b": (0, 1)}, horizon=8, step=1)
    region = falsum.failure_region(model, "always(y < 0.6) and always(z < 0.6)", 60)
    found = {(str(*mode.failing), mode.onset) for mode in region.modes}
    assert found == {("always(y < 0.6)", (1, 1)), ("always(z < 0.6)", (7, 7))}
    assert all(min(mode.runs[0].values.values()) < 0.6 for mode in region.modes)


def test_a_mode_begins_at_the_first_crossing_and_its_example_breaks_only_its_own_parts():
    def plant(t, u, gain):
        return {"early": u * (t == 1), "late": gain * t + 2 * u[-2] * (t == 8)}

    model = falsum.Model(plant, {"u": (0, 1)}, {"gain": (0, 1)}, horizon=8, step=0.5)
    limits = {"always[0,3](early < 0.8)": ("early", 0.8), "always(late < 5)": ("late", 5)}
    points = {"name": "fixed", "points": 2}
    region = falsum.failure_region(model, " and ".join(limits), 80, parameterization=points)
    assert {str(*mode.failing) for mode in region.modes} == set(limits)
    for mode in region.modes:
        name, limit = limits[str(*mode.failing)]
        crossings = [model.time[(run.trace[name] >= limit).argmax()] for run in mode.runs]
        assert mode.onset == (min(crossings), max(crossings))
        assert all(axis.span is None or axis.span[0] <= mode.onset[1] for axis in mode.ranges)
        for run in mode.runs[0], mode.shrink().run:
            broken = [part for part in limits if falsum.evaluate(part, run.trace).verdict == "violated"]
            assert broken == [str(*mode.failing)]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("always(x < 3)", [(3, 3)]),
        ("always[5,9](x < 3)", [(5, 5)]),
        ("not eventually(x > 6.5)", [(7, 7)]),
        ("always(x < 3) or always[0,8](x < 6)", [(6, 6), (6, 6)]),
        ("always[0,5](x > 1 implies eventually[1,2](x < 0))", [(3, 4)]),
        ("always[0,8](x < 4) and eventually(x > 2)", [(4, 4), (math.nan, math.nan)]),
    ],
)
def test_when_a_violation_begins_and_when_it_is_certain(formula, expected):
    trace = falsum.Trace(np.arange(10), {"x": np.arange(10.0)})
    np.testing.assert_array_equal(part_onsets(Problem(None, falsum.parse(formula)), trace), expected)


def test_a_margin_of_zero_counts_as_its_verdict_says():
    problem = Known(lambda x: np.minimum(0, 0.8 - x[..., 0]), [(0, 1)] * 2)
    region = falsum.failure_region(problem.model, "always(margin >= 0)", 50)
    assert region.probability(x0=[0.3, 0.95], x1=0.5) == pytest.approx([0, 1], abs=0.1)


def test_constraints_failures_and_a_known_counterexample():
    def margin(x):
        assert x[0] + x[1] <= 1.5
        return math.nan if x[0] < 0.2 else np.sign(np.abs(x - 0.6).max() - 0.01)

    problem = Known(margin, [(0, 1)] * 2, constraints=("x0 + x1 <= 1.5",))
    region = falsum.failure_region(problem.model, FORMULA, 60, initial=[{"x0": 0.6, "x1": 0.6}])
    assert region.result.counterexamples[0].index == 0 and len(region.modes) == 1
    assert all(run.values["x0"] < 0.2 for run in region.result.failures)
    assert 0 < len(region.result.failures) < 20 and "failed" in repr(region)


@pytest.mark.parametrize("budget", [1, 5, 40])
@pytest.mark.parametrize("margin", [1, -1])
def test_a_tiny_space_in_which_all_runs_agree(budget, margin):
    problem = Known(lambda x: margin, [{"kind": "boolean"}, (2, 2)])
    region = falsum.failure_region(problem.model, FORMULA, budget)
    assert region.simulations == budget and bool(region.counterexamples) == (margin < 0)
    assert region.to_json()["verdict"] == ("violated" if margin < 0 else "unknown")


def test_repeated_inputs_are_not_counted_as_safe_simulations():
    model = falsum.Model(lambda on: {"y": float(on)}, parameters={"on": bool})
    region = falsum.failure_region(model, "y < 0.5", budget=8)
    assert region.sentence.startswith("8 simulations showed 1 different input to violate")


def test_margins_of_any_size_have_a_region():
    model = falsum.Model(lambda a: {"y": -1e-320 if a > 0.4 else a}, parameters={"a": (0, 1)})
    assert falsum.failure_region(model, "y > 0", budget=40).counterexamples[0].values["a"] > 0.4


def test_values_of_unlike_shapes_are_refused():
    model = falsum.Model(lambda a, b: {"y": a + b}, parameters={"a": (0, 1), "b": (0, 1)})
    with pytest.raises(falsum.FalsumError, match=r"'a' \(2,\), 'b' \(3,\)"):
        falsum.failure_region(model, "y < 1", budget=20).probability(a=[0, 1], b=[0, 0.5, 1])


def test_a_region_can_be_sent_to_another_process():
    model = falsum.Model(lambda a: {"y": a}, parameters={"a": (0, 1)}, constraints="a > 0.1")
    region = falsum.failure_region(model, "y < 0.5", budget=20)
    assert cloudpickle.loads(cloudpickle.dumps(region)).probability(a=0.9) == region.probability(a=0.9) > 0.5
