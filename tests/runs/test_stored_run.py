"""A run of format 1, as it was written then. If a change breaks these tests, it needs a new format."""

import shutil
from pathlib import Path

import pytest
from cli.harness import mirrored, only_run, untimed


@pytest.fixture
def stored(project):
    shutil.copytree(Path(__file__).with_name("stored"), project, dirs_exist_ok=True)
    return only_run()


def test_report_needs_neither_the_model_nor_a_simulation(falsum, stored):
    Path("spring.py").unlink()
    status, out, _ = falsum("report", stored.path)
    assert status == 0 and "1.38 m" in out
    assert "1.38 m" in (stored.path / "report.html").read_text(encoding="utf-8")


def test_replay(falsum, stored):
    assert falsum("replay", stored.path, "--gate").status == 1
    assert falsum("replay", stored.path, "formula=always[0,10](position < 5)", "--gate").status == 0


def test_resume(falsum, stored):
    before = untimed(stored)
    assert falsum("resume", stored.path, "budget.counterexamples=2", "isolate=false").status == 0
    run = only_run()
    assert untimed(run)[:3] == before and run.result["simulations"] > 3
    assert (run.result["counterexamples"], run.result["first_counterexample"]) == (2, 3)


def test_compare(falsum, stored):
    status, out, _ = falsum("compare", "--format", "csv")
    assert status == 0 and len(out.splitlines()) == 2 and "Uniform" in out


def test_log(falsum, stored):
    assert falsum("log").status == 0
    assert mirrored()[1][stored.name].data.metrics["best_robustness"] == -0.35116949255764607
