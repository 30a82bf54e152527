"""Studies: what they plan, and that they survive failures, kills and changes."""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

from falsum import FalsumError
from falsum.cli.main import main
from falsum.runs.folder import find_runs
from falsum.workflows.config.compose import compose
from falsum.workflows.study_plan import plan

# Every call is logged. While the file `stall` exists, a trial hangs at the 25th call of all.
PLANT = """
import os, pathlib, time, falsum

def simulate(t, u, crash):
    with open("calls", "a") as calls:
        calls.write(".")
    if crash:
        os._exit(9)
    while os.path.exists("stall") and os.path.getsize("calls") >= 25:
        time.sleep(0.05)
    return {"y": u}

def model(crash=False):
    return falsum.Model(lambda t, u: simulate(t, u, crash), inputs={"u": (0, 1)}, horizon=1, step=0.1)
"""
STUDY = """
model: plant.py:model
isolate: false
report: false
budget: {simulations: 10}
tracking: {mlflow: false}
study:
  requirements: [high]
  strategies: [random, annealing parameterization=fixed]
  seeds: 3
  jobs: 1
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    files = {"plant.py": PLANT, "conf/experiment/mine.yaml": STUDY}
    files["conf/requirement/high.yaml"] = "formula: 'eventually(y < 0.8)'"
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def planned(*words):
    return plan(compose(words), words).trials


def journals(root):
    return {
        run.tags["trial"]: [(record["stimulus"], record["robustness"]) for record in run.records()]
        for run in find_runs(root)
    }


@pytest.mark.slow
def test_the_shipped_studies():
    trials = planned("+experiment=active_learning", "requirement=phi2")
    rows = Counter((trial.tags["strategy"], trial.tags["parameterization"]) for trial in trials)
    assert rows[("dea", "adaptive")] == rows[("annealing", "fixed")] == 20 and len(rows) == 5

    trials = planned("+experiment=arch_comp", "strategy=sobol", "study.seeds=[4]")
    assert len(trials) == 25 and len({trial.config.model["name"] for trial in trials}) == 7
    assert {(t.config.strategy["name"], t.config.budget.simulations, t.config.seed) for t in trials} == {
        ("sobol", 1500, 4)
    }


def test_a_key_follows_the_config_and_the_model_but_not_the_tracking(project):
    def keys(*words):
        return {trial.key for trial in planned("+experiment=mine", *words)}

    before = keys()
    assert len(before) == 6 and before == keys("tracking.experiment=other") < keys("study.seeds=4")
    assert not before & keys("budget.simulations=11")
    (project / "plant.py").write_text(PLANT.replace('"y": u', '"y": 2 * u'))
    assert not before & keys()


def test_a_study_needs_no_file():
    trials = planned("study.strategies=[random,sobol]", "study.seeds=1")
    assert [trial.config.label for trial in trials] == ["at6a random seed 0", "at6a sobol seed 0"]


def test_a_setting_may_follow_the_seed(project):
    trials = planned("+experiment=mine", "strategy=random", "strategy.patience=${seed}", "seed=5")
    assert [trial.config.strategy["patience"] for trial in trials] == [5, 6, 7]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("study.seed=3", "Did you mean 'seeds'"),
        ("study.seeds=0", "positive count"),
        ("study.seeds=100000000", "at most"),
        ("study.jobs=0", "positive whole number"),
        ("study.strategies=[]", "must list names"),
        ("study.strategies=[randon]", "Did you mean 'random'"),
    ],
)
def test_a_bad_study_is_refused_before_it_starts(project, word, message):
    with pytest.raises(FalsumError, match=message):
        planned("+experiment=mine", word)


@pytest.mark.slow
def test_killed_and_started_again_it_ends_as_if_never_stopped(project, capsys):
    (project / "stall").touch()
    command = [sys.executable, "-c", "from falsum.cli.main import main; main(['+experiment=mine'])"]
    study, calls, deadline = subprocess.Popen(command), Path("calls"), time.monotonic() + 120
    try:
        while not (calls.exists() and calls.stat().st_size >= 25):
            assert study.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        children = psutil.Process(study.pid).children()
        assert main(["+experiment=mine"]) == 2 and "running already" in capsys.readouterr().err
    finally:
        study.kill()
        study.wait()
    while any(run.status == "running" for run in find_runs("runs")):  # its workers end with it
        assert children and time.monotonic() < deadline
        time.sleep(0.05)
    (project / "stall").unlink()

    assert main(["+experiment=mine"]) == 0
    spent = calls.stat().st_size
    # Made twice: the call that hung, and one that shows the model to be the same.
    assert spent == sum(map(len, journals("runs").values())) + 2
    assert main(["+experiment=mine"]) == 0 and "0 of 6 trials to run" in capsys.readouterr().err
    assert calls.stat().st_size == spent + 2  # one comparison for each earlier start

    assert main(["+experiment=mine", "tracking.dir=whole", "study.jobs=2"]) == 0
    assert len(find_runs("runs")) == 6 and journals("runs") == journals("whole")


def test_every_failure_is_reported_and_the_rest_is_kept_and_mirrored(project, capsys):
    from falsum.runs.mlflow.store import Store

    requirements = ["high model.crash=true", "high formula='always(z > 0)'", "high"]
    words = ["+experiment=mine", f"study.requirements={json.dumps(requirements)}", "study.seeds=1"]
    (project / "runs/studies/mine").mkdir(parents=True)
    (project / "runs/studies/mine/survival.png").write_text("from an earlier release")
    assert main([*words, "tracking.mlflow=true", "report=true", "study.strategies=[random]"]) == 2
    output, errors = capsys.readouterr()
    assert "ended with exit status 9" in errors and "Unknown signal 'z'" in errors
    assert "1 of 3 trials finished" in output and (project / "runs/studies/mine/table.tex").exists()

    store = Store(project / "runs", None)
    mirrored = store.client.search_runs([store.experiment("falsum")], "attributes.status = 'FINISHED'")
    assert [(run.data.tags["study"], run.data.tags["strategy"]) for run in mirrored] == [("mine", "random")]
    assert "mlflow.parentRunId" not in mirrored[0].data.tags


@pytest.mark.slow
@pytest.mark.parametrize(
    ("requirement", "status", "said"),
    [
        ("formula: 'always(y < 2)'\nassume: ['y > 5']", 3, "the condition always(y > 5)"),
        ("formula: 'always(y < 2) and always(y > 5 implies u < 0)'", 0, "the condition eventually(y > 5)"),
    ],
)
def test_a_condition_that_no_trial_met_is_named(project, capsys, requirement, status, said):
    (project / "conf/requirement/high.yaml").write_text(requirement)
    assert main(["+experiment=mine", "study.seeds=1", "strategy=random", "gate=true"]) == status
    assert f"high: no simulation of any trial met {said}." in capsys.readouterr().err
