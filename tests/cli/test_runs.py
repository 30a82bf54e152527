"""Single runs and sweeps, from the command to the run folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cli.harness import LEAN, RAMP, calls, mirrored, only_run, spawned, untimed, write

from falsum.cli.terminal import Terminal
from falsum.inputs.stimulus import Stimulus
from falsum.runs.folder import find_runs
from falsum.runs.mlflow.content import run_name
from falsum.search.strategy import Observation, Proposal
from falsum.systems.catalog import load_model

INLINE = (*LEAN, "isolate=false")


def test_the_default_run_finds_a_counterexample_and_logs_it(falsum):
    status, out, _ = falsum()
    run = only_run()
    result = run.result
    assert (status, run.status, result["verdict"]) == (0, "finished", "violated")
    assert "VIOLATED" in out and f"falsum replay {run.path}" in out

    model = load_model("transmission")
    for stem in ("1", "1-shrunk"):
        stored = json.loads((run.path / f"counterexamples/{stem}.json").read_text())
        trace = model.simulate(**Stimulus.from_json(stored["stimulus"]).values(model))
        assert trace["rpm"][trace.time <= 30].max() < 3000 and trace["speed"][trace.time <= 4].max() >= 35
        table = np.genfromtxt(run.path / f"counterexamples/{stem}.csv", delimiter=",", names=True)
        assert np.array_equal(table["speed"], trace["speed"])
        assert (run.path / f"counterexamples/{stem}.png").read_bytes().startswith(b"\x89PNG")

    client, twins = mirrored()
    twin, margins = twins[run.name], [record["robustness"] for record in run.records()]
    assert len(margins) == result["simulations"] and result["shrink_simulations"] > 0
    for key, values in ("robustness", margins), ("best_robustness", np.minimum.accumulate(margins)):
        history = sorted(
            (point.step, point.value) for point in client.get_metric_history(twin.info.run_id, key)
        )
        assert history == list(enumerate(values, 1))
    assert (twin.info.status, twin.data.tags["verdict"]) == ("FINISHED", "violated")
    assert (twin.data.params["requirement.name"], twin.data.params["seed"]) == ("at6a", "0")
    assert twin.data.metrics["simulations"] == result["simulations"]
    artifacts = {artifact.path for artifact in client.list_artifacts(twin.info.run_id)}
    assert {"report.html", "journal.jsonl", "config.yaml", "counterexamples"} <= artifacts


def test_the_seed_decides_the_run(falsum):
    for folder, seed in ("a", 0), ("b", 0), ("c", 1):
        falsum(*INLINE, *RAMP, "budget=5", f"seed={seed}", f"tracking.dir={folder}")
    assert untimed(only_run("a")) == untimed(only_run("b")) != untimed(only_run("c"))


@pytest.mark.parametrize(("limit", "gate", "status"), [(0.1, "false", 0), (0.1, "true", 1), (100, "true", 0)])
def test_a_search_gates_on_request(falsum, limit, gate, status):
    assert (
        falsum(*INLINE, RAMP[0], f"formula=always(y < {limit})", "budget=5", f"gate={gate}").status == status
    )


def test_a_users_simulator_is_isolated_by_default(falsum):
    assert falsum(*LEAN, *RAMP, "budget=4").status == 0
    assert len(calls()) == 4 and len(set(calls())) == 1 and calls()[0] != str(os.getpid())


def test_a_model_that_always_fails_shows_its_traceback_and_passes_no_gate(falsum):
    write(
        "bad.py",
        "import falsum\ndef f(t, u):\n    return 1 / 0\n"
        "m = falsum.Model(f, {'u': (0, 1)}, horizon=1, step=1)",
    )
    status, _, err = falsum(*INLINE, "model=bad.py:m", "formula=always(y < 1)")
    assert status == 2 and "return 1 / 0" in err and "ZeroDivisionError" in err
    assert only_run().status == "failed" and all(record["failure"] for record in only_run().records())


def test_several_requirements_assumptions_and_known_inputs(falsum):
    write(
        "conf/requirement/both.yaml",
        "model: ramp.py:model\nassume: 'gain < 1.5'\n"
        "formula: {low: 'always(y < 7)', high: 'always(y < 8)'}\n",
    )
    status, _, _ = falsum(*INLINE, "requirement=both", "budget=9", "initial=[{u: 1, gain: 1.4}]")
    run = only_run()
    verdicts = {name: one["verdict"] for name, one in run.result["requirements"].items()}
    assert (status, verdicts) == (0, {"low": "violated", "high": "unknown"})
    assert all(record["stimulus"]["parameters"]["gain"] < 1.5 for record in run.records())

    falsum(*INLINE, RAMP[0], "formula=always(y < 7)", f"initial={run.path}", "tracking.dir=again")
    assert only_run("again").result["first_counterexample"] == 1


def test_init_gives_a_working_project_and_overwrites_nothing(falsum):
    assert falsum("init").status == 0
    assert falsum("+experiment=tank", *INLINE, "timeout=null").status == 0
    assert only_run().result["verdict"] == "violated"
    Path("tank.py").write_text("mine")
    status, _, err = falsum("init")
    assert (status, Path("tank.py").read_text()) == (2, "mine") and "tank.py" in err


def test_a_sweep_reports_every_failure_and_runs_the_rest(falsum):
    formulas = "formula=always[0,5](y < 100),always(z < 1),always((y"
    status, out, err = falsum(*INLINE, RAMP[0], "budget=2", formulas, "-m", "seed=range(2)")
    assert status == 2 and "2 of 6 jobs finished" in out
    assert "Unknown signal 'z'" in err and "Syntax error" in err
    assert sorted(run.config["seed"] for run in find_runs()) == [0, 1]
    assert len({run.tags["sweep"] for run in find_runs()}) == 1
    assert sorted(map(run_name, find_runs())) == [f"always[0,5](y < 100), ramp random seed {n}" for n in "01"]


def test_an_experiment_may_state_its_sweep(falsum):
    write(
        "conf/experiment/e.yaml",
        "hydra:\n  mode: MULTIRUN\n  sweeper:\n    params:\n"
        "      seed: range(3)\n      strategy.patience: 5,6\n",
    )
    assert falsum("+experiment=e", *INLINE, *RAMP, "budget=1", "seed=7").status == 0
    assert sorted((run.config["seed"], run.config["strategy"]["patience"]) for run in find_runs()) == [
        (7, 5),
        (7, 6),
    ]
    assert sorted(run_name(run).partition(",")[0] for run in find_runs()) == ["patience=5", "patience=6"]


@pytest.mark.slow
def test_a_sweep_on_two_workers_into_a_new_store_loses_nothing(project):
    launcher = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"
    cold = os.environ | {"XDG_CACHE_HOME": str(project / "cache")}
    ended = spawned("-m", *launcher, *LEAN[1:], *RAMP, "budget=6", "seed=range(4)", env=cold)
    assert ended.status == 0, ended.err
    client, twins = mirrored()
    assert sorted(twins) == [run.name for run in find_runs()] and len(twins) == 4
    for twin in twins.values():
        assert twin.info.status == "FINISHED"
        assert len(client.get_metric_history(twin.info.run_id, "robustness")) == 6


def test_the_progress_bar_shows_simulations_and_the_best_robustness(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    proposal = Proposal(Stimulus())
    with Terminal() as terminal:
        terminal.begin("[at1]", 10)
        for outcome in {"robustness": 2.5}, {"failure": "crashed"}, {"robustness": 4.0}:
            terminal.simulated(Observation(proposal, **outcome))
    shown = capsys.readouterr().err
    assert "3/10 simulations, best robustness 2.5, 1 failed" in shown and "[at1]" in shown


def test_a_search_with_failed_simulations_passes_no_gate(falsum):
    write(
        "diverging.py",
        "import falsum\n"
        "m = falsum.Model(lambda t, p: {'y': t * (p if p < 0.5 else float('nan'))}, parameters={'p': (0, 1)},"
        " horizon=1, step=1)",
    )
    words = *INLINE, "model=diverging.py:m", "formula=always(y < 1)", "budget=8"
    assert (falsum(*words).status, falsum(*words, "gate=true").status) == (0, 3)


def test_a_job_cut_short_by_a_closed_pipe_passes_no_gate(project):
    write("log.csv", "time,x\n0,5\n")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-um", "falsum", "monitor", "x < 1", "log.csv", "--json"]
    assert subprocess.call(command, stdout=writer) == 141
    os.close(writer)


def test_hydras_own_settings_are_obeyed_or_refused(falsum):
    write("told.py", "import os\nfrom ramp import model\nassert os.environ['SOLVER'] == 'stiff'")
    words = *INLINE, "model=told.py:model", RAMP[1], "budget=1"
    assert falsum(*words, "+hydra.job.env_set.SOLVER=stiff").status == 0
    assert "tracking.dir" in falsum(*words, "hydra.run.dir=elsewhere").err
