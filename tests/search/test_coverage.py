"""What a search that finds nothing says that it covered."""

import json
from dataclasses import replace

import numpy as np
import pytest

import falsum
from falsum.report.page import search_page
from falsum.report.terminal import print_search
from falsum.runs.journal import to_json
from falsum.runs.observations import _observation, _outcome
from falsum.runs.searches import summary


def valve(t, flow, grade):
    state = np.where(flow > 0.7, "open", "shut")
    return {
        "level": flow * (1 + (grade == "high")),
        "state": state,
        "gear": np.floor(2 * flow),
        "trip": flow > 2,
    }


MODEL = falsum.Model(valve, {"flow": (0, 0.99)}, {"grade": ["low", "mid", "high"]}, horizon=4, step=1)
FORMULA = (
    'always(state == "open" implies level < 3) and always(level > 2.5 implies gear != 7)'
    ' and always(state != "stuck")'
)


@pytest.mark.parametrize("strategy", ["random", "auto"])
def test_coverage_counts_what_the_traces_show(strategy):
    traces = []
    result = falsum.falsify(
        MODEL, FORMULA, strategy, budget=12, observers=[lambda _, one: traces.append(one)]
    )
    opened, high = result.coverage.conditions
    met = [k for k, trace in enumerate(traces) if "open" in trace["state"]]
    assert opened.met == len(met) > 0
    assert opened.closest.index in met and opened.closest.robustness == result.progress[met].min()
    assert (high.met, high.closest) == (0, None)
    assert high.nearest == pytest.approx(max(trace["level"].max() for trace in traces) - 2.5)

    def runs(name, values):
        return {value: sum(value in trace[name] for trace in traces) for value in values}

    assert result.coverage.modes == {
        "state": runs("state", ["open", "shut", "stuck"]),
        "gear": runs("gear", [0, 1, 7]),
        "trip": {False: 12, True: 0},
    }
    assert result.coverage.choices == {"grade": runs("grade", ["low", "mid", "high"])}


def given(*levels):
    initial = [{"flow": np.full(5, level), "grade": "low"} for level in levels]
    return falsum.falsify(MODEL, "always(level < 1)", "random", budget=len(levels), initial=initial)


def test_a_search_is_improving_while_it_comes_closer_or_reaches_new_modes():
    assert given(0.1, 0.2, 0.3, 0.4).coverage.improving
    stalled = given(0.1, 0.4, 0.3, 0.2, 0.401).coverage
    assert (stalled.improving, stalled.last_progress) == (False, 2)
    assert given(0.9, 0.8, 0.85, 0.1).coverage.improving


def test_coverage_is_shown_and_stored(capsys):
    result = given(0.1, 0.4, 0.3, 0.2)
    print_search(result)
    for text in capsys.readouterr().out, search_page(result):
        assert "Modes never reached: trip = true." in text
        assert "Choices never tried: grade = mid, high." in text
        assert "stalled: its last progress came in simulation 2 of 4" in text
    stored = json.loads(to_json(summary(result)))["coverage"]
    assert stored["modes"]["trip"] == [{"value": False, "runs": 4}, {"value": True, "runs": 0}]


def test_the_journal_keeps_what_coverage_needs():
    told = falsum.falsify(MODEL, FORMULA, "random", budget=1).closest.observation
    read = _observation(told.proposal, json.loads(to_json(_outcome(told))), None)
    assert (read.conditions, read.modes) == (told.conditions, told.modes) and len(read.conditions) == 2


def test_nothing_is_claimed_of_runs_that_were_stored_without_it():
    seen = []
    falsum.falsify(MODEL, FORMULA, "random", budget=3, observers=[lambda one, _: seen.append(one)])
    old = [replace(one, conditions=(), modes=None) for one in seen]
    coverage = falsum.falsify(MODEL, FORMULA, "random", budget=5, history=old).coverage
    assert (coverage.conditions, coverage.modes) == ((), {})
    assert sum(coverage.choices["grade"].values()) == 5
