import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import falsum
from falsum.questions.free_threshold import FormulaFamily
from falsum.search.strategies.random import Random

RAMP = falsum.Model(lambda t, a: {"y": a * t}, parameters={"a": (1, 2)}, horizon=10, step=0.5)


def mine(formula, free="limit", budget=20, **options):
    return falsum.mine(RAMP, formula, free, budget, **{"strategy": "random", **options})


def test_the_transmissions_top_speed():
    model = falsum.load_model("transmission")
    answer = falsum.mine(model, "always[0,20](speed < limit)", budget=30)
    assert answer.limit >= 120.2 and answer.simulations == 30
    assert model.simulate(**answer.counterexample.values)["speed"][:2001].max() == answer.broken


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("always[0,4](y < limit)", lambda a: 4 * max(a)),
        ("eventually[0,4](y > limit)", lambda a: 4 * min(a)),
        ("not eventually[0,4](y / 2 - 3 * limit >= 1)", lambda a: (2 * max(a) - 1) / 3),
        ("always[2,4](y > -limit)", lambda a: -2 * min(a)),
        ("always[0,limit](y < 6)", lambda a: math.ceil(12 / max(a)) / 2 - 0.5),
        ("eventually[0,limit](y > 6)", lambda a: math.floor(12 / min(a)) / 2 + 0.5),
        ("always[limit,10](y > 6)", lambda a: math.floor(12 / min(a)) / 2 + 0.5),
    ],
)
def test_the_limit_is_the_tightest_that_no_run_breaks(formula, expected):
    traces = []
    answer = mine(formula, observers=[lambda observation, trace: traces.append(trace)])
    assert answer.limit == pytest.approx(expected([trace["a"][0] for trace in traces]), rel=1e-12)
    held = falsum.parse(formula, {"limit": answer.limit})
    assert all(falsum.evaluate(held, trace).verdict == "holds" for trace in traces)
    broken = falsum.parse(formula, {"limit": answer.broken})
    assert falsum.evaluate(broken, answer.counterexample.trace).verdict == "violated"


def test_each_new_target_is_attacked_with_every_stored_trace():
    told = []

    class Spy(Random):
        def tell(self, observation):
            limit, a = self.problem.formula.operand.right.value, observation.proposal.stimulus.parameters["a"]
            assert observation.robustness == pytest.approx(limit - 10 * a) and observation.digest == [10 * a]
            told.append(self)

        def digest(self, trace):
            return trace["y"][-1:]

    mine("always(y < limit)", strategy=Spy)
    assert len(set(told)) > 1 and told.count(told[-1]) == 20


def test_bounds():
    assert (answer := mine("always(y < limit)", bounds=(0, 5))).limit is None
    assert (answer.broken, answer.simulations) == (5, 1)
    assert (answer := mine("always(y < limit)", bounds=(30, 40))).counterexample is None
    assert (answer.limit, answer.verdict) == (30, "unknown")


def test_earlier_results_cost_no_simulation():
    earlier = falsum.falsify(RAMP, "always(y < 20)", "random", initial=[{"a": 2}])
    answer = mine("always(y <= limit)", budget=1, reuse=[earlier])
    assert (answer.limit, answer.counterexample.values, answer.progress[0][0]) == (20, {"a": 2}, 0)
    narrower = RAMP.restrict({"a": (1, 1.5)})
    assert (
        falsum.mine(narrower, "always(y <= limit)", budget=1, strategy="random", reuse=[earlier]).limit <= 15
    )


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("always(y < limit) and always(a > limit)", "loosens `y < limit` but tightens `a > limit`"),
        ("always(abs(y - limit) < 3)", r"may loosen or tighten `abs\(y - limit\) < 3`"),
        ("always(y * limit < 3)", "not monotone"),
        ("always(y == limit)", "not monotone"),
        ("always(y < sqrt(limit))", "not monotone"),
        ("(y < limit) iff (a > 1)", "not monotone"),
        ("always[limit, limit + 2](y < 3)", "window of `always` starts but tightens where .* ends"),
        ("always[0, abs(limit - 5)](y < 3)", "not monotone"),
        ("always(y < 3)", "'limit' does not occur"),
        ("always[0,99](y < limit)", "needs 99 time units"),
    ],
)
def test_what_has_no_one_limit_is_refused_with_the_reason(formula, reason):
    with pytest.raises(falsum.FalsumError, match=reason):
        mine(formula)


ATOMS = st.sampled_from(
    ["y < limit", "y >= 2 * limit - 3", "limit - y > 1", "y > 2", "max(y, limit) < 3", "y < 1"]
)
SHAPES = ["not ({0})", "({0}) and ({1})", "({0}) or ({1})", "({0}) implies ({1})", "({0}) until[0,1] ({1})"]
SHAPES += [
    "always[0,1]({0})",
    "eventually[0,limit/2]({0})",
    "once[0,limit]({0})",
    "({0}) since[limit,11] ({1})",
]
FORMULAS = st.recursive(
    ATOMS, lambda below: st.builds(str.format, st.sampled_from(SHAPES), below, below), max_leaves=4
)


@settings(max_examples=60)
@given(FORMULAS, st.integers(0, 99))
def test_in_an_accepted_formula_robustness_never_falls_as_it_loosens(text, seed):
    try:
        family = FormulaFamily(RAMP, text, "limit", (0, 4))
    except falsum.FalsumError:
        assume(False)
    trace = RAMP.trace({"y": np.random.default_rng(seed).uniform(0, 4, RAMP.time.size)})
    ranks = sorted(family.rank(value) for value in np.arange(0, 4.1, 0.5))
    margins = [falsum.evaluate(family.at(rank), trace).robustness for rank in ranks]
    assert margins == sorted(margins)


def test_bounds_with_units_are_read_in_the_models_time():
    model = falsum.Model(
        lambda t, a: {"y": t}, parameters={"a": (1, 2)}, horizon=1000, step=10, time_unit="ms"
    )
    answer = falsum.mine(model, "always[0,500ms](y < limit)", budget=2, strategy="random")
    assert answer.limit == pytest.approx(500)
