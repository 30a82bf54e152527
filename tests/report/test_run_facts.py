"""What terminal, page and plot say of early stops, assertions and confirmations."""

import html
from dataclasses import replace

import pytest
from report import samples

import falsum
from falsum.errors import ModelAssertionError, SimulationError
from falsum.report import page
from falsum.report.terminal import print_search


def stopping(error, rows):
    def simulate(t, inflow, leak):
        raise error(outputs={"time": t[:rows], "level": 3 + t[:rows]})

    return samples.tank(simulate)


def views(result, capsys):
    print_search(result)
    figure = result.plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    return capsys.readouterr().out, html.unescape(page.search_page(result)), figure.texts[0].get_text()


@pytest.mark.parametrize(("rows", "end"), [(1, "0 s"), (31, "3 s")])
@pytest.mark.parametrize("limit", [2, 9])
def test_an_early_stop_is_shown_with_its_time_and_reason(capsys, rows, end, limit):
    model = stopping(lambda outputs: SimulationError("cut-off \udcff", outputs=outputs), rows)
    for text in views(falsum.falsify(model, f"always(level < {limit})", "random", budget=2), capsys):
        assert f"stopped early, at {end}: cut-off \\udcff" in " ".join(text.split())


def test_a_failed_assertion_is_a_finding_with_its_text_input_and_trace(capsys):
    model = stopping(lambda outputs: ModelAssertionError("overflow", outputs=outputs), 31)
    result = falsum.falsify(model, "always(level < 9)", "random", budget=2)
    terminal, document, heading = views(result, capsys)
    assert all("own assertion failed: overflow" in text for text in (terminal, document, heading))
    finding = terminal.partition("FAILED   assertion 1")[2]
    assert "inflow " in finding and "3 to 6 l" in finding
    assert "1 requirement: 1 unknown; 1 assertion of the model failed" in document


def test_confirmations_count_apart_and_a_violation_may_not_repeat(capsys):
    result = samples.jagged(samples.tank(), "always(level < 12)", 3)
    (run,) = result.counterexamples
    run = replace(run, observation=replace(run.observation, repeatable=False))
    terminal, document, _ = views(replace(result, counterexamples=(run,), confirmations=2), capsys)
    assert f"simulations {result.simulations}, for confirming 2" in terminal
    assert "Not repeatable" in terminal and "Not repeatable" in document


def test_a_report_simulates_nothing():
    calls = []
    model = samples.tank(lambda t, **values: calls.append(1) or samples.fill(t, **values))
    result = samples.jagged(model, "always(level < 12)", 3)
    forgetful = replace(result, counterexamples=(replace(result.counterexamples[0], recorded=None),))
    assert "its trace was not kept" in page.search_page(forgetful) and len(calls) == result.simulations


def test_a_page_withholds_what_an_outside_program_was_given():
    model = stopping(lambda outputs: ModelAssertionError("refused plum-orchard", outputs=outputs), 31)
    result = falsum.falsify(model, "always(level < 9)", "random", budget=2)
    document = page.search_page(result, config={"model": {"command": "solver --key plum-orchard"}})
    assert "refused (withheld)" in document and "orchard" not in document
