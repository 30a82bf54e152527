"""Strategies on runs that stop early, have stamps of their own, or hold NaN and infinities."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from search.plants import lag

import falsum
from falsum.search.loop import Search
from falsum.search.strategy_catalog import builtin_strategies

TIME = np.arange(101) * 0.1


def sketch_of(formula, time, **signals):
    """Against a first run whose spread is 1."""
    model = falsum.Model(lambda t, u: {"y": u}, {"u": (0, 1)}, horizon=10, step=0.1)
    sketcher = Search(model, formula).strategy.archive.sketcher
    sketcher.sketch(sketcher.digest(falsum.Trace(TIME, {"y": TIME / TIME.std()})))
    return sketcher.sketch(sketcher.digest(falsum.Trace(time, signals)))


@settings(max_examples=40)
@given(
    st.sampled_from(["always(y < 5)", "always[2,7](y < 5)", "always[0,6](eventually[0,2](y < 5))"]),
    st.integers(0, 2**32),
    st.booleans(),
)
def test_a_score_is_the_monitors_bound_on_the_runs_own_stamps(formula, seed, stops):
    rng = np.random.default_rng(seed)
    time = np.sort(np.r_[TIME, rng.uniform(0, 10, 30)])[: rng.integers(1, 130) if stops else None]
    y = rng.normal(size=len(time))
    bound = falsum.evaluate(formula, falsum.Trace(time, {"y": y}, stopped="cut" if stops else None)).upper
    assert sketch_of(formula, time, y=y).moments.min() == pytest.approx(min(bound, 1e6), rel=1e-5)


def test_a_peak_between_samples_reaches_the_learned_models():
    time = np.sort(np.r_[TIME, 5.25])
    sketch = sketch_of("always(y < 5)", time, y=4.0 * (time == 5.25))
    assert sketch.channels[0] == pytest.approx(np.where(np.arange(101) == 53, 1, 5))


@pytest.mark.parametrize("rest", [[], [np.nan] * 51], ids=["stopped", "NaN"])
def test_what_was_not_seen_does_not_count_against_a_run(rest):
    y = np.r_[np.full(50, 3.0), rest]
    assert sketch_of("always(y < 5)", TIME[: len(y)], y=y).moments == pytest.approx(2)


def erratic(t, u, kind):
    time = np.sort(np.r_[t, t[:-1] + 0.03, 2.0]) if u[0] > 0.5 else t
    y = np.interp(time, t, lag(u, 0.2))
    outputs = {"time": time, "y": y, "on": 1.0 * (y > 0.5), "other": y.copy()}
    for name in ("y", "on", "other"):
        outputs[name][20:] += {"nan": np.nan, "inf": 0 if name == "on" else -np.inf}.get(kind, 0)
    return {name: values[: {"one": 1, "short": 30}.get(kind)] for name, values in outputs.items()}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("strategy", builtin_strategies())
def test_every_strategy_copes_with_any_run(strategy):
    kinds = {"kind": {"choices": ["one", "nan", "whole", "inf", "short"]}}
    model = falsum.Model(erratic, {"u": (0, 1)}, kinds, horizon=6, step=0.1)
    result = falsum.falsify(model, "always(y < 2) and always[1,5](on implies y < 3)", strategy, budget=12)
    assert (result.verdict, result.simulations, len(result.failures)) == ("unknown", 12, 0)


def test_an_obligation_that_can_only_stay_open_is_no_goal():
    model = falsum.Model(lambda t, u: {"y": lag(u, 0.1)}, {"u": (0, 1)}, horizon=10, step=0.1)
    limits = "always(y < 2) and eventually(y < 0.5)"
    alone = Search(model, limits).strategy.archive.objective
    beside = Search(
        model, f"{limits} and always(u > 0.5 implies eventually(y > 0.3))"
    ).strategy.archive.objective
    assert len(alone.goals) == 2 and (beside.parts, beside.leaves) == (alone.parts, alone.leaves)
