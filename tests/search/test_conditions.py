"""Searching where a condition is rarely met, or robustness is flat."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from search.plants import PROBLEMS, UNIT, lag
from search.test_auto import observations
from search.test_strength import median_within

import falsum
from falsum.inputs.editing import draw_uniform, rearranged
from falsum.inputs.shapes import draw_shapes
from falsum.search.loop import Search
from falsum.search.strategies.auto.objective import UNMET
from falsum.search.strategies.auto.proposer import BUILT_IN


def oven(t, programme):
    return {"heat": lag((programme == "bake") + 0.5 * (programme == "warm"), 0.05)}


def test_no_simulation_goes_to_an_input_that_misses_a_condition_on_inputs():
    model = falsum.Model(oven, {"programme": ["off", "warm", "bake", "fan"]}, horizon=100, step=1)
    formula = 'always[0,60](always[0,30](programme == "warm") implies always[25,30](heat < 2))'

    def met(strategy):
        return sum(one.antecedent_met for one in observations(model, formula, strategy, budget=12))

    assert met({"proposers": BUILT_IN}) == 12 > met("random")


def test_a_strict_goal_ranks_every_run_that_met_the_condition_first():
    model = falsum.Model(
        lambda t, u: {"a": lag(u, 0.2), "b": 1 + 9 * lag(u, 0.2)}, {"u": UNIT}, horizon=20, step=1
    )
    initial = [{"u": np.full(21, level)} for level in (0.3, 0.45, 0.6, 0.9)]
    search = Search(model, "always[15,20](a > 0.5 implies b > 0.9)", budget=4, initial=initial)
    result = search.run()
    strict = [run.scores[1, 1:].min() for run in search.strategy.archive.runs]
    assert result.progress.argmin() == 0
    assert strict[2] < strict[3] < UNMET < strict[1] < strict[0]


@given(
    st.integers(0, 99), st.lists(st.tuples(st.integers(0, 300), st.integers(1, 90)), min_size=1, max_size=3)
)
def test_rearranged_stretches_play_in_turn(seed, stretches):
    space = Search(*PROBLEMS["scales"]).space
    member = draw_shapes(space, np.random.default_rng(seed), 1, space.capacity // 4)
    stretches, ticks = [(start, start + length) for start, length in stretches], np.arange(392)
    expected = np.concatenate([space.rasterize(member, ticks)[..., a:b] for a, b in stretches], axis=2)
    found = space.rasterize(rearranged(space, member, stretches), ticks)[..., : expected.shape[2]]
    assert found == pytest.approx(expected)


def test_uniform_draws_are_independent_in_every_cell_of_a_short_grid():
    model = falsum.Model(lambda t, u: {"y": u}, {"u": {"low": 0, "high": 1, "grid": 1}}, horizon=5, step=0.5)
    space = Search(model, "always(y < 2)").space
    cells = space.rasterize(draw_uniform(space, np.random.default_rng(0), 2000), np.arange(0, 11, 2))[:, 0]
    assert np.cov(cells.T) == pytest.approx(np.eye(5) / 12, abs=0.008)


def test_forecasts_in_a_hopeless_search_add_up_to_little():
    result = falsum.falsify(PROBLEMS["flat"][0], "always(jammed or not jammed)", budget=30)
    assert np.nansum(result.scores["violation_probability"][10:]) < 1


def gate(t, key):
    """Each of five narrow levels must follow the last within ten samples."""
    stage, waited, stages = 0, 0, []
    for level in key.tolist():
        waited += 1
        if stage < 5 and abs(level - (0.3, 0.7, 0.5, 0.2, 0.8)[stage]) < 0.07:
            stage, waited = stage + 1, 0
        elif waited > 10:
            stage = 0
        stages.append("abcdef"[stage])
    return {"stage": np.array(stages), "open": np.array(stages) == "f"}


def relief(t, a, b):
    """A flag trips at the extreme of an output that the formula does not read."""
    surge = lag(a - b, 0.3) - lag(a - b, 0.03)
    return {"surge": surge, "level": lag(a + b, 0.1), "tripped": surge < -1.38}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plant", "inputs", "formula", "limit"),
    [(gate, ["key"], "always(not open)", 300), (relief, ["a", "b"], "always(not tripped)", 300)],
)
def test_outputs_that_the_formula_does_not_read_guide_a_flat_search(plant, inputs, formula, limit):
    model = falsum.Model(plant, dict.fromkeys(inputs, UNIT), horizon=150, step=1)
    assert median_within(limit, model, formula)
    assert not median_within(limit, model, formula, "random")
