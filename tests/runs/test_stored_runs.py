"""Runs of every kind, as release 0.1.0 wrote them. They must work for ever, so never write them again."""

import shutil
from pathlib import Path

import pytest
from cli.harness import mirrored, only_run, untimed

from falsum import RunFolder, load_result, replay

STORED = Path(__file__).with_name("stored")
# For each: how many simulations it holds, its verdict, and something that its page must say.
SEARCHES = {
    "search": (3, "violated", "1.38 m"),
    "several": (6, "violated", "2.41"),
    "unfinished": (14, "violated", "4.01"),
    "trial": (4, "unknown", "4.5"),
    "region": (16, "violated", "drain"),
    "estimate": (24, "violated", "0.125"),
    "limit": (6, "violated", "4.01"),
}
CHECKS = {"smv": "ticks", "promela": "total"}


@pytest.fixture
def stored(project, kind):
    shutil.copytree(STORED / kind, "runs")
    for model in ("spring.py", "tank.py", "counter.smv", "race.pml"):
        shutil.copy(STORED / model, project)
    return only_run()


def page(run):
    return (run.path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", SEARCHES)
def test_it_opens(stored, kind):
    simulations, verdict, _ = SEARCHES[kind]
    assert stored.status == ("interrupted" if kind == "unfinished" else "finished")
    margins = [record["robustness"] for record in stored.records()]
    assert len(margins) == simulations
    if kind != "limit":  # its formula has a name in place of the limit
        result = load_result(stored)
        assert (result.simulations, result.verdict, result.robustness) == (simulations, verdict, min(margins))


@pytest.mark.parametrize("kind", SEARCHES)
def test_its_report_needs_no_model(falsum, stored, kind):
    for model in "spring.py", "tank.py":
        Path(model).unlink()
    status, _, err = falsum("report", stored.path)
    assert status == 0, err
    assert SEARCHES[kind][2] in page(stored)


@pytest.mark.parametrize("kind", CHECKS)
def test_a_check_reports_its_counterexample_without_the_model(falsum, stored, kind):
    for model in "counter.smv", "race.pml":
        Path(model).unlink()
    status, out, err = falsum("report", stored.path)
    assert status == 0, err
    assert stored.result["verdict"] == "violated" and "VIOLATED" in out and "HOLDS" in out
    assert CHECKS[kind] in out and CHECKS[kind] in page(stored)
    assert "cannot be resumed" in falsum("resume", stored.path).err


@pytest.mark.parametrize("kind", ["search", "several", "region", "estimate", "limit"])
def test_its_counterexamples_replay_to_the_same_margin(stored):
    replays = replay(stored.path)
    assert len(replays) == len(list(stored.path.glob("counterexamples/*.json")))
    for one in replays:
        assert one.verdict == "violated" and one.robustness == pytest.approx(one.stored_robustness)


@pytest.mark.parametrize("kind", SEARCHES)
def test_it_resumes_and_keeps_what_it_had(falsum, stored, kind):
    before = untimed(stored)
    budget = f"budget.simulations={len(before) + 3}", "budget.counterexamples=50"
    status, _, err = falsum("resume", stored.path, *budget, "isolate=false", "shrink.simulations=0")
    assert status == 0, err
    run = RunFolder(stored.path)
    assert run.status == "finished" and untimed(run)[: len(before)] == before
    assert run.result["simulations"] == len(before) + 3
    if SEARCHES[kind][1] == "violated":
        assert run.result["verdict"] == "violated"
        assert {one.verdict for one in replay(run.path)} == {"violated"}


@pytest.mark.parametrize("kind", ["unfinished"])
def test_a_run_of_a_retired_proposer_resumes(falsum, stored):
    stored.write_config(stored.config | {"strategy": {"name": "processes"}})
    wanted = len(untimed(stored)) + 1
    status, _, err = falsum("resume", stored.path, f"budget.simulations={wanted}", "isolate=false")
    assert status == 0, err
    assert len(untimed(RunFolder(stored.path))) == wanted


@pytest.mark.parametrize("kind", ["trial"])
def test_a_trial_is_compared(falsum, stored):
    status, out, _ = falsum("compare", "pair", "--format", "csv")
    assert status == 0 and len(out.splitlines()) == 2 and "random" in out


def test_all_are_mirrored(falsum):
    for kind in (*SEARCHES, *CHECKS):
        shutil.copytree(STORED / kind, "runs", dirs_exist_ok=True)
    assert falsum("log").status == 0
    entries = mirrored()[1]
    assert len(entries) == len(SEARCHES) + len(CHECKS)
    assert entries[only_run(STORED / "search").name].data.metrics["best_robustness"] == -0.35116949255764607
