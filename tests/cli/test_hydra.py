"""Hydra's own features, and Falsum inside someone else's Hydra application."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from cli.harness import LEAN, RAMP, only_run, write

from falsum.runs.folder import find_runs

SMALL = (*LEAN, *RAMP, "isolate=false", "budget=2")
CALLBACK = """
from hydra.experimental.callback import Callback

class Diary(Callback):
    def note(self, text):
        with open(DIARY, "a") as diary:
            print(text, file=diary)

    def on_run_start(self, config, **_): self.note("run_start")
    def on_job_start(self, config, **_): self.note(f"job_start {config.seed}")
    def on_job_end(self, config, job_return, **_): self.note(f"job_end {job_return.return_value}")
    def on_run_end(self, config, **_): self.note("run_end")
"""
APPLICATION = """
import json, hydra
from hydra.core.hydra_config import HydraConfig
import falsum

@hydra.main("settings", "mine", version_base="1.2")
def main(cfg):
    model, formula = falsum.load_requirement("at1", **cfg.plant)
    job = falsum.run(cfg.search)
    own = hydra.compose("mine").plant.instance
    print(json.dumps([formula, job.result.simulations, job.config.seed, own, HydraConfig.get().job.name]))

main()
"""


def test_callbacks_fire_in_a_single_run(falsum, project, monkeypatch):
    write("diary_callback.py", f"DIARY = {str(project / 'diary')!r}{CALLBACK}")
    monkeypatch.syspath_prepend(project)
    assert falsum(*SMALL, "seed=3", "+hydra.callbacks.diary._target_=diary_callback.Diary").status == 0
    robustness = only_run().result["robustness"]
    assert Path("diary").read_text().splitlines() == [
        "run_start",
        "job_start 3",
        f"job_end {robustness}",
        "run_end",
    ]


def test_the_jobs_of_a_sweep_return_their_robustness(falsum, project, monkeypatch):
    write("sweep_callback.py", f"DIARY = {str(project / 'diary')!r}{CALLBACK}")
    monkeypatch.syspath_prepend(project)
    falsum(*SMALL, "-m", "seed=1,2", "+hydra.callbacks.diary._target_=sweep_callback.Diary")
    returned = {line for line in Path("diary").read_text().splitlines() if line.startswith("job_end")}
    assert returned == {f"job_end {run.result['robustness']}" for run in find_runs()} and len(returned) == 2


@pytest.mark.parametrize(("words", "runs"), [((), 1), (("-m", "seed=0,1"), 2)])
def test_chdir_loses_no_run(falsum, project, words, runs):
    assert falsum(*SMALL, "hydra.job.chdir=true", *words).status == 0
    assert [run.status for run in find_runs()] == ["finished"] * runs
    assert len(list(project.rglob("run.json"))) == runs and Path.cwd() == project


def test_the_optuna_sweeper_minimises_the_robustness(falsum):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    sweeper = "-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "hydra.sweeper.sampler.seed=0"
    status, out, _ = falsum(*sweeper, *SMALL, "inputs.gain=interval(1,2)")
    (file,) = Path("runs").rglob("optimization_results.yaml")
    best, found = min(find_runs(), key=lambda run: run.result["robustness"]), yaml.safe_load(file.read_text())
    assert status == 0 and len(find_runs()) == 3 and str(file) in out
    assert found["best_value"] == best.result["robustness"]
    assert [*found["best_params"].values()] == [best.config["requirement"]["inputs"]["gain"]]


def test_a_failure_does_not_echo_the_command_line(falsum):
    status, _, err = falsum(*SMALL, "formula=z < 1", "tracking.uri=http://me:hunter22@localhost:1")
    assert status == 2 and "hunter22" not in err and "overrides" not in err


def test_info_shows_the_defaults_and_runs_nothing(falsum):
    status, out, _ = falsum("strategy=dea", "--info", "defaults")
    assert status == 0 and "strategy/dea" in out and not find_runs()


def test_it_works_inside_another_hydra_application(project):
    search = {"model": "ramp.py:model", "formula": "always[0,5](y < 100)", "strategy": "random", "budget": 3}
    search |= {"seed": "${number}", "report": False, "isolate": False, "tracking": {"mlflow": False}}
    write("settings/mine.yaml", yaml.safe_dump({"plant": {"instance": 2}, "number": 0, "search": search}))
    write("application.py", APPLICATION)
    command = [sys.executable, "application.py", "-m", "number=4,5"]
    lines = subprocess.check_output(command, text=True, timeout=300).splitlines()
    assert [json.loads(line) for line in lines if "[HYDRA]" not in line] == [
        ["always[0,20](speed < 120)", 3, seed, 2, "application"] for seed in (4, 5)
    ]
