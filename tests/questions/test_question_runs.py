"""The three questions through the command line."""

import html
import re
from pathlib import Path

import pytest
from cli.fixtures import falsum, project  # noqa: F401
from cli.harness import calls, only_run, untimed, write

QUIET = ("model=ramp.py:model", "tracking.mlflow=false", "isolate=false", "strategy=random")
QUESTIONS = {
    "region": ("formula=always(y < 7)", "parameterization.points=2", "shrink.simulations=0"),
    "estimate": (
        "formula=always(y < 7)",
        "question.distributions={gain: {name: norm, loc: 1.5, scale: 0.1}}",
    ),
    "limit": ("formula=always(y < limit)",),
}
PLOTS = {
    "region": ["calibration", "influence", "region"],
    "estimate": ["calibration", "convergence"],
    "limit": ["limit"],
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_an_interrupted_question_resumes_to_the_same_answer_and_report(falsum, name):  # noqa: F811
    words = (f"question={name}", *QUIET, *QUESTIONS[name], "budget.simulations=50", "report=false")
    status, out, _ = falsum(*words, "tracking.dir=whole", "gate=true")
    whole = only_run("whole")
    assert status == 1 and whole.result["answer"] in " ".join(out.split())
    write("trap", "80 interrupt")
    falsum(*words)
    assert "no answer yet" in falsum("report").err
    assert falsum("resume").status == 0
    # The interrupted simulation runs twice, and so does the one that shows the model to be unchanged.
    assert len(calls()) == 50 + 52 and untimed(only_run()) == untimed(whole)
    assert only_run().result | {"seconds": 0} == whole.result | {"seconds": 0}
    assert falsum("report").status == 0 and len(calls()) == 102
    assert sorted(plot.stem for plot in only_run().path.glob("*.png")) == PLOTS[name]
    assert (only_run().path / "report.html").read_text().count("<img ") == len(PLOTS[name])
    replayed = falsum("replay", only_run().path, "isolate=false")
    assert "VIOLATED" in replayed.out and "HOLDS" not in replayed.out


def test_a_region_that_found_nothing_shows_the_closest_run_and_how_to_go_on(falsum):  # noqa: F811
    out = falsum("question=region", *QUIET, "formula=always(y < 700)", "budget=4").out
    run = only_run()
    page = html.unescape((run.path / "report.html").read_text(encoding="utf-8"))
    closest = min(run.records(), key=lambda record: record["robustness"])
    command = re.search(r"falsum (resume .*?)  #", out)[1]
    for text in out, page:
        assert f"closest run, simulation {closest['step']}" in text and command in text
    assert "HOLDS" not in out and 'class="badge holds"' not in page
    assert falsum(*command.split(), "report=false").status == 0 and only_run().result["simulations"] == 12


def test_a_limit_reuses_a_stored_search(falsum):  # noqa: F811
    falsum(
        *QUIET, "formula=always(y < 9)", "initial=[{u: 1, gain: 2}]", "report=false", "shrink.simulations=0"
    )
    words = (
        "question=limit",
        "formula=always(y < limit)",
        f"question.reuse=[{only_run().path}]",
        "report=false",
    )
    assert falsum(*QUIET, *words, "budget.simulations=1", "tracking.dir=mined").status == 0
    assert only_run("mined").result["broken"] == 11
    assert "another model" in falsum(*words[:1], "formula=always(speed < limit)", *words[2:]).err


def test_a_misspelt_setting_is_refused_before_a_run_is_made(falsum):  # noqa: F811
    status, _, err = falsum("question=estimate", *QUIET, "formula=always(y < 7)", "question.confidense=0.9")
    assert status == 2 and "question.confidence" in err and not Path("runs").exists()
