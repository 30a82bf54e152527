import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from search.plants import PROBLEMS, lag, static

import falsum
from falsum.inputs.shapes import draw_shapes
from falsum.inputs.variation import splice
from falsum.search.loop import Search
from falsum.search.strategies.auto.proposer import BUILT_IN
from falsum.surrogates.dynamics import Dynamics
from falsum.surrogates.dynamics_structure import Structure
from falsum.surrogates.rollout import filtered, roll_out


def observations(*problem, **options):
    seen = []
    falsum.falsify(*problem, observers=[lambda observation, _: seen.append(observation)], **options)
    return seen


@pytest.mark.parametrize("proposer", BUILT_IN)
def test_each_proposer_works_alone(proposer):
    name = {"surface": "parameters", "descents": "parameters", "bisection": "threshold"}.get(
        proposer, "resonance"
    )
    seen = observations(*PROBLEMS[name], strategy=proposer, budget=20)
    origins = {observation.proposal.origin for observation in seen}
    assert proposer in origins and origins <= {proposer, "probe", "shapes"}


def test_probes_keep_switching_where_switches_lie_on_a_grid():
    model = PROBLEMS["flat"][0].restrict({"button": {"grid": 3}})
    first = observations(model, "always(not jammed)", budget=1)[0].proposal.stimulus
    assert len(first.inputs["button"].times) >= 8


def test_repeats_keep_switching_where_switches_lie_on_a_grid():
    model = PROBLEMS["flat"][0].restrict({"button": {"grid": 3}})
    seen = observations(model, "always(rise(jammed) implies time < 99)", strategy="repetition", budget=12)
    repeats = [one.proposal.stimulus for one in seen if one.proposal.origin == "repetition"]
    assert repeats and all(len(one.inputs["button"].times) >= 4 for one in repeats)


def test_a_coupled_model_predicts_a_stiffness_that_it_has_not_seen():
    def spring(t, force, stiffness):
        return {"x": lfilter([0, 0.01], [1, 0.01 * stiffness - 1.98, 0.98], force)}

    model = falsum.Model(spring, {"force": (-1, 1)}, parameters={"stiffness": (2, 12)}, horizon=10, step=0.1)
    search = Search(model, "always(x < 1000)", strategy="shapes", budget=7)
    search.run()
    archive = search.strategy.archive
    *known, new = archive.runs

    def error(coupled):
        structure = Structure(stride=1, lags=1, ridge=1e-9, coupled=coupled)
        learned = Dynamics(archive.layout, known, np.ones(6), structure, np.random.default_rng(0))
        x = learned.respond(learned.inputs_of(new.member), learned.parameters_of(new.member))[1, 0]
        return np.abs(x - new.channels[1]).max() / np.ptp(new.channels[1])

    assert error(coupled=True) < 0.02 < error(coupled=False)


def test_a_replayed_history_continues_as_the_run_did():
    model, formula = PROBLEMS["failures"][0], "always(y < 1.5)"
    whole = observations(model, formula, budget=24)
    rest = observations(model, formula, budget=24, history=whole[:13])
    assert [o.proposal for o in rest] == [o.proposal for o in whole[13:]]
    assert all(0 <= o.proposal.scores["violation_probability"] <= 1 for o in whole[8:])


def test_proposals_asked_together_differ():
    search = Search(PROBLEMS["resonance"][0], "always(x < 100)", budget=5)
    search.run()
    together = search.space.population([search.strategy.ask().stimulus for _ in range(8)])
    assert (search.space.distances(together, together, 32) + np.eye(8)).min() > 0.01


def test_the_compiled_roll_out_follows_its_definition():
    rng = np.random.default_rng(0)
    start, drive = rng.normal(size=(2, 70)), rng.normal(size=(5, 3, 70)).astype(np.float32)
    weights = rng.normal(size=(2 + 3 + 4 + 1 + 6 + 2, 2)).astype(np.float32) / 4
    centres = rng.normal(size=(6, 8)).astype(np.float32)
    pairs = np.array([[0, 4], [5, 4]])
    states, changes = [start.T], [np.zeros((70, 2))] * 2
    for inputs in drive:
        present = np.hstack([states[-1], inputs.T])
        bumps = (1 + (((present[:, None, :4] - centres[:, :4]) * centres[:, 4:]) ** 2).sum(2)) ** -2
        features = np.hstack([present, *changes[:2], np.ones((70, 1)), bumps])
        features = np.hstack([features, features[:, pairs].prod(2)])
        states.append(np.clip(states[-1] + features @ weights, -3, 3))
        changes.insert(0, states[-1] - states[-2])
    assert roll_out(start, drive, weights, centres, pairs, 2, 3.0) == pytest.approx(
        np.array(states).T, abs=1e-4
    )


def test_the_compiled_filters_are_laguerres():
    drive, pole = np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32), 0.7
    expected = lfilter([0, 1 - pole], [1, -pole], drive, axis=0)
    for found in filtered(drive, pole, 3).transpose(1, 0, 2):
        assert found == pytest.approx(expected, abs=1e-5)
        expected = lfilter([-pole, 1], [1, -pole], expected, axis=0)


@given(st.integers(0, 99), st.integers(1, 400))
def test_a_splice_follows_its_head_and_then_its_tail(seed, cut):
    space, rng = Search(*PROBLEMS["scales"]).space, np.random.default_rng(seed)
    head, tails = (draw_shapes(space, rng, size, space.capacity // 2) for size in (1, 3))
    ticks = np.arange(space.span + 1)
    expected = np.where(ticks[:-1] < cut, space.rasterize(head, ticks), space.rasterize(tails, ticks))
    assert space.rasterize(splice(space, head, cut, tails), ticks) == pytest.approx(expected)


def test_an_output_that_is_constant_in_time_is_scored_by_its_margin():
    search = Search(static(lambda p: 5 + p.sum(), 2), "always(y > 0)", budget=8)
    search.run()
    shares = [run.scores[0, 0] / run.robustness for run in search.strategy.archive.runs]
    assert shares == pytest.approx([shares[0]] * 8, rel=1e-3)


def awkward(t, u, mode, flag, gain, fixed):
    y = lag(u * gain, 0.3) + (mode == "fast")
    return {"y": y, "zero": 0 * t, "huge": 1e40 * y, "on": y > 0.5, "label": np.where(flag, "hi", "lo")}


atoms = st.sampled_from(
    ["y < 9", "on", 'mode == "fast"', 'label != "hi"', "zero >= 0", "huge > -1e45", "1 / y > -1e9",
     "gain <= 2", "max(y, u) * y < 50", "abs(y - u) < 3", "time < 100", "y == 0", "1 < 2", "true"]
)  # fmt: skip
formulas = st.recursive(
    atoms,
    lambda inner: (
        st.builds(
            "{}({})".format,
            st.sampled_from(["not", "always", "eventually[0,1]", "always[0,2] once", "next rise", "next"]),
            inner,
        )
        | st.builds(
            "({}) {} ({})".format,
            inner,
            st.sampled_from(["and", "or", "implies", "iff", "until[0,1]"]),
            inner,
        )
        | st.builds("always(({}) since ({}))".format, inner, inner)
    ),
    max_leaves=4,
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=15)
@given(formulas, st.sampled_from(["fixed", "adaptive"]), st.sampled_from([0.01, 0.5, 3]))
def test_auto_takes_any_formula_and_kind_of_signal(formula, parameterization, step):
    inputs = {
        "u": {"low": -1, "high": 1, "hold": 0.7},
        "mode": {"choices": ["slow", "fast"]},
        "flag": {"kind": "boolean"},
    }
    model = falsum.Model(awkward, inputs, {"gain": (0, 2), "fixed": (1, 1)}, horizon=30, step=step)
    budget = {"simulations": 10, "counterexamples": 10}
    result = falsum.falsify(model, formula, "auto", parameterization, budget)
    assert result.simulations == 10
    for found in result.counterexamples:
        assert falsum.evaluate(formula, model.simulate(**found.values)).verdict == "violated"
