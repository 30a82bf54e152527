"""A stepped model has the workers, journal, resume, MLflow record and page of any other."""

from pathlib import Path

import pytest
from cli.harness import LEAN, in_process, mirrored, only_run, untimed, write

import falsum

pytestmark = pytest.mark.usefixtures("project")

SOURCE = """
import os
from pathlib import Path


class Counter:
    def __init__(self):
        self.count = 0

    def step(self, up):
        with open("calls", "a") as calls:
            calls.write(f"{os.getpid()}\\n")
        self.count = self.count + 1 if up else 0
        return {"count": self.count}

    def snapshot(self):
        return self.count

    def restore(self, state):
        self.count = state


class Crashing(Counter):
    def step(self, up):
        if self.count == 12:
            os._exit(7)
        return super().step(up)
"""
MODEL = (
    "model=stepper",
    "model.simulator=counter.py:Counter",
    "model.inputs={up:boolean}",
    "model.horizon=29",
)


@pytest.fixture(autouse=True)
def counter(project):
    write("counter.py", SOURCE)


@pytest.mark.slow
def test_a_resumed_search_has_the_journal_of_an_uninterrupted_one(capsys):
    words = (*MODEL, *LEAN, "strategy=auto", "isolate=false", "formula=always(count < 99)")
    in_process(capsys, *words, "budget=16", "tracking.dir=whole")
    in_process(capsys, *words, "budget=7")
    assert in_process(capsys, "resume", "latest", "budget.simulations=16").status == 0
    whole, resumed = (
        [one | {"steps": 0, "branched": 0} for one in untimed(only_run(root))] for root in ("whole", "runs")
    )
    assert len(whole) == 16 and resumed == whole
    assert any(one.get("branched") for one in untimed(only_run("whole")))
    assert falsum.load_result(only_run()).steps == sum(one["steps"] for one in untimed(only_run()))


def test_a_run_that_was_cut_short_is_not_taken_for_a_changed_model(capsys):
    in_process(capsys, *MODEL, *LEAN, "isolate=false", "formula=always[0,5](count < 99)", "budget=3")
    assert only_run().result["steps"] <= 3 * 6
    assert in_process(capsys, "resume", "latest", "budget.simulations=5").status == 0


@pytest.mark.slow
def test_workers_record_and_page(capsys):
    ended = in_process(capsys, *MODEL, "workers=2", "shrink.simulations=0", "formula=always(count < 5)")
    run, calls = only_run(), Path("calls").read_text().split()
    assert (ended.status, run.result["verdict"], run.result["steps"]) == (0, "violated", len(calls))
    assert len(set(calls)) >= 2
    assert "steps" in (run.path / "report.html").read_text("utf-8")
    (shown,) = mirrored()[1].values()
    assert len(calls) in [value for key, value in shown.data.metrics.items() if key.endswith("steps")]
    assert "1 still violated" in in_process(capsys, "replay", "latest").out


@pytest.mark.slow
def test_a_crash_costs_one_simulation(capsys):
    words = ("model.simulator=counter.py:Crashing", "formula=always(count < 99)", "budget=6")
    in_process(capsys, *MODEL, *LEAN, *words)
    result = only_run().result
    assert result["simulations"] == 6 and 0 < result["failures"] < 6
