import pickle
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from logic import naive

from falsum import FalsumError, Trace, evaluate, parse
from falsum.logic import formula as f
from falsum.logic import online
from falsum.logic.online import OnlineMonitor


def sample(trace, row):
    return trace.time[row], {name: values[row] for name, values in trace.items()}


def bounds(result):
    return result.verdict, pytest.approx(result.lower), pytest.approx(result.upper)


@settings(max_examples=25)
@given(naive.generators)
def test_it_agrees_with_the_offline_monitor_on_every_prefix(rng):
    leaf = rng.choice([naive.random_predicate, naive.random_timed_predicate])
    formulas = [naive.random_formula(rng, leaf=leaf), f.Always(naive.random_formula(rng, 2, leaf))]
    trace = naive.random_trace(rng, longest=25)
    if rng.random() < 0.3:
        trace.signals["x"] = np.array([np.nan if rng.random() < 0.1 else x for x in trace["x"]])
    monitor = OnlineMonitor(formulas)
    with patch.multiple(online, _FEWEST_NEW_ROWS=rng.choice([1, 2, 5]), _FEWEST_KEPT=2):
        for row in range(trace.time.size):
            monitor.add(*sample(trace, row))
            for formula, result in zip(formulas, monitor.evaluate(), strict=True):
                offline = evaluate(formula, trace.rows(slice(row + 1)), prefix=True)
                assert (result.verdict, result.lower, result.upper) == bounds(offline), (str(formula), row)
    for formula, result in zip(formulas, monitor.evaluate(complete=True), strict=True):
        offline = evaluate(formula, trace)
        assert (result.verdict, result.lower) == bounds(offline)[:2], str(formula)


@pytest.mark.parametrize(
    "text",
    [
        "always(x < 5)",
        "always[0,1e9](x > 1 implies eventually[0,3](y < 0))",
        "x < 9 and next(y < 9) and eventually[4000,4001](once[0,9](x > prev(x)))",
        "always(x > 0 implies ((y < 2) until[1,inf] (x > 2 and always(y > -3))))",
        "(x < 5) until[9000,inf] (x > 0 since[2,inf] eventually(y > 1))",
    ],
)
def test_memory_does_not_grow_with_the_run(text):
    time = np.arange(10_000.0)
    trace, monitor = Trace(time, {"x": 3 * np.sin(time), "y": np.cos(time / 7)}), OnlineMonitor([parse(text)])
    for start in range(0, time.size, 100):
        block = trace.rows(slice(start, start + 100))
        monitor.extend(block.time, block)
        assert monitor.rows < 1500
    (result,) = monitor.evaluate()
    assert (result.verdict, result.lower, result.upper) == bounds(evaluate(text, trace, prefix=True))


@pytest.mark.parametrize("branch", [OnlineMonitor.copy, lambda monitor: pickle.loads(pickle.dumps(monitor))])
def test_a_copy_goes_on_by_itself(branch):
    monitor = OnlineMonitor([parse("always(mode == 'armed' implies always(x < 1))")])
    for time in range(1000):
        monitor.add(time, {"mode": "armed" if time == 3 else "idle", "x": 0})
    other = branch(monitor)
    for time in range(1000, 2000):
        other.add(time, {"mode": "idle", "x": 1.5 * (time == 1001)})
        monitor.add(time, {"mode": "idle", "x": 0.25})
    assert (other.evaluate()[0].verdict, other.evaluate()[0].upper) == ("violated", -0.5)
    assert (monitor.evaluate(True)[0].verdict, monitor.evaluate(True)[0].robustness) == ("holds", 0.75)


def test_a_dropped_nan_is_still_the_reason():
    monitor = OnlineMonitor([parse("always(x < 1)")])
    assert monitor.evaluate()[0].verdict == "unknown"
    for time in range(2000):
        monitor.add(time, {"x": np.nan if time == 7 else 0})
    assert "'x' is NaN at time 7" in monitor.evaluate(complete=True)[0].reason


def test_bad_samples():
    monitor = OnlineMonitor([parse("always(speed < 1)")])
    with pytest.raises(FalsumError, match="speed"):
        monitor.add(0, {"sped": 0})
    monitor.extend([0, 2], {"speed": [0, 0]})
    with pytest.raises(FalsumError, match="backwards"):
        monitor.extend([1], {"speed": [0]})
