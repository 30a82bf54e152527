"""What must be true of every verdict, on random formulas and traces."""

from dataclasses import fields, is_dataclass, replace
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from logic import naive

from falsum import Trace, evaluate, explain, read_trace
from falsum.logic import formula as f


def rewritten(node, change):
    """The formula with `change` applied to each of its nodes and windows."""
    if isinstance(node, tuple):
        return tuple(rewritten(part, change) for part in node)
    if not is_dataclass(node):
        return node
    parts = {field.name: rewritten(getattr(node, field.name), change) for field in fields(node)}
    return change(replace(node, **parts))


@settings(max_examples=300)
@given(naive.generators)
def test_cutting_a_trace_short_never_gives_the_opposite_verdict(rng):
    formula, trace = naive.random_formula(rng), naive.random_trace(rng)
    size = rng.choice(
        np.searchsorted(trace.time, trace.time, "right")
    )  # rows that share a stamp stay together
    cut = Trace(trace.time[:size], {name: values[:size] for name, values in trace.items()}, stopped="cut")
    early = evaluate(formula, cut).verdict
    assert early in ("unknown", evaluate(formula, trace).verdict)
    assert explain(formula, cut).evaluation.verdict == early


@settings(max_examples=200)
@given(naive.generators)
def test_losing_values_never_gives_the_opposite_verdict(rng):
    formula, trace = naive.random_formula(rng), naive.random_trace(rng)
    holed = {name: [np.nan if rng.random() < 0.2 else value for value in trace[name]] for name in trace}
    explanation = explain(formula, Trace(trace.time, holed))
    assert explanation.evaluation.verdict in ("unknown", evaluate(formula, trace).verdict)
    assert explanation.sentence


@settings(max_examples=200)
@given(naive.generators)
def test_more_samples_never_hide_a_violated_limit(rng):
    step, start = rng.choice([0.1, 0.003, 7.0]), rng.choice([0, 1000])
    time = start + np.cumsum([0] + [step] * 20)
    low = rng.randrange(20)
    high = rng.randint(low, 20)
    formula, peak = f"always[{low * step},{high * step}](x < 1)", time[rng.choice([low, high])]
    added = [rng.choice(time) + step * rng.choice([0, 1e-12, 1e-4, rng.random()]) for _ in range(30)]
    for stamps in (time, np.sort([*time, *added])):
        assert evaluate(formula, Trace(stamps, {"x": 2.0 * (stamps == peak)})).verdict == "violated"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("laws") / "log.csv"


@settings(max_examples=200)
@given(rng=naive.generators)
def test_names_column_order_and_the_unit_of_time_change_no_verdict(log, rng):
    formula, trace = naive.random_formula(rng), naive.random_trace(rng)
    names = dict(
        zip("xyp", rng.sample(["T", "step", "clock", "V(out)", "status", "t", "T_min"], 3), strict=True)
    )
    stretch, start = Decimal(rng.choice(["1", "0.1", "0.003", "60"])), rng.choice([0, 12345, 1_700_000_000])
    unit, per_second = rng.choice([("s", 1), ("ms", 10**3), ("us", 10**6)])

    def change(node):
        if isinstance(node, f.Window):
            return f.Window(node.low * float(stretch), node.high * float(stretch))
        return replace(node, name=names[node.name]) if isinstance(node, f.Signal | f.Proposition) else node

    columns = [[names[name], *trace[name]] for name in names]
    columns.append(
        [f"time [{unit}]", *((start + Decimal(float(t)) * stretch) * per_second for t in trace.time)]
    )
    rng.shuffle(columns)
    log.write_text("".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True)))
    changed = rewritten(formula, change)
    assert evaluate(changed, read_trace(log, changed)).verdict == evaluate(formula, trace).verdict
