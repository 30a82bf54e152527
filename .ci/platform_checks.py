"""What a user does on the first day, through the command line, with no tool but Python.

    pytest .ci/platform_checks.py

The rest of the suite covers these on Linux. This file is what runs on Windows and macOS.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryFile

import psutil
import pytest
from systems.support import alive, eventually

import falsum

FALSUM = [sys.executable, "-m", "falsum"]
PATIENCE = 900  # seconds; the first search compiles, which is slow under Wine
PLAIN = "tracking.mlflow=false", "report=false", "strategy=random"

MODEL = """
import ctypes, faulthandler, os, subprocess, sys, time
from pathlib import Path
import falsum

def simulate(t, p):
    call = len(list(Path("calls").iterdir())) + 1
    Path("calls", str(call)).write_text(str(os.getpid()))
    fault = os.environ.get(f"CALL_{call}")
    if fault == "crash":
        os.abort()
    if fault == "hang":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(900)"])
        Path("hanging.part").write_text(f"{os.getpid()} {child.pid}")
        os.rename("hanging.part", "hanging")
        time.sleep(900)
    return {"y": p + 0 * t}

model = falsum.Model(simulate, parameters={"p": (0, 1)}, horizon=1, step=0.5)
"""
SAFE = "model=plant.py:model", "formula=always(y < 2)", "budget=6", *PLAIN


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my projéct"
    (folder / "calls").mkdir(parents=True)
    (folder / "plant.py").write_text(MODEL)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


def run(*words, status=0):
    with TemporaryFile() as log:  # not a pipe, which Wine's own helper processes would keep open
        ended = subprocess.run([*FALSUM, *words], input=b"", stdout=log, stderr=log, timeout=PATIENCE)
        log.seek(0)
        printed = log.read().decode(errors="replace")
    assert ended.returncode == status, printed
    assert "Traceback" not in printed
    return printed


def folders():
    return sorted(path.parent for path in Path("runs").glob("*/result.json"))


def result():
    (folder,) = folders()
    return falsum.load_result(falsum.RunFolder.open(folder))


def hanging():
    return [int(pid) for pid in Path("hanging").read_text().split()]


def test_the_default_run_with_mlflow():
    printed = run()
    assert result().verdict == "violated"
    assert (folders()[0] / "report.html").is_file()
    assert "MLflow was not updated" not in printed
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{Path('runs/mlflow.db').absolute()}")
    (entry,) = client.search_runs([one.experiment_id for one in client.search_experiments()])
    assert entry.info.status == "FINISHED"
    assert "report.html" in [artifact.path for artifact in client.list_artifacts(entry.info.run_id)]


def test_the_starter_project_with_two_workers_and_a_timeout():
    run("init")
    run("+experiment=tank", "workers=2", "timeout=60")
    assert result().verdict == "violated"
    run("replay", str(folders()[0]), "--gate", status=1)


def test_a_crashing_and_a_hanging_simulator(monkeypatch):
    monkeypatch.setenv("CALL_2", "crash")
    monkeypatch.setenv("CALL_4", "hang")
    run(*SAFE, "timeout=5")
    crashed, hung = result().failures
    assert "simulator's process" in crashed.failure
    assert "Timed out" in hung.failure
    assert result().simulations == 6
    eventually(lambda: not any(map(alive, hanging())))


def test_kill_and_resume(monkeypatch):
    monkeypatch.setenv("CALL_4", "hang")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*FALSUM, *SAFE], **pipes) as search:
        try:
            eventually(lambda: Path("hanging").exists() or search.poll() is not None, PATIENCE)
            family = [child.pid for child in psutil.Process(search.pid).children(recursive=True)]
        finally:
            search.kill()
    assert set(hanging()) <= set(family)
    eventually(lambda: not any(map(alive, family)))
    run("resume")
    assert (result().simulations, result().failures) == (6, ())


def test_a_study():
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/small.yaml").write_text(
        "study: {requirements: [at1], strategies: [random, cmaes], seeds: 2, jobs: 2}"
    )
    run("+experiment=small", "budget=5")
    assert len(folders()) == 4
    run("compare")


def test_an_executable_with_a_backslash_in_its_path():
    script = Path("tools", "new solver.py") if sys.platform == "win32" else Path("tools", "new\\solver.py")
    script.parent.mkdir()
    script.write_text("import sys; open('output.csv', 'w').write(f'time,y\\n0,0\\n1,{sys.argv[1]}\\n')")
    python = sys.executable if " " not in sys.executable else f'"{sys.executable}"'
    model = {"name": "command", "command": f'{python} "{script}" {{p}}', "parameters": {"p": [3, 4]}}
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/solver.yaml").write_text(json.dumps(model | {"horizon": 1, "step": 0.5}))
    run("model=solver", "formula=always(y < 2)", "shrink.simulations=0", *PLAIN)
    assert result().verdict == "violated"


def test_check():
    Path("counter.smv").write_text(
        "MODULE main\nVAR x : 0..7;\nASSIGN init(x) := 0; next(x) := x < 5 ? x + 1 : 0;\n"
        "INVARSPEC x < 6\nINVARSPEC x < 4\n"
    )
    for engine in "bdd", "ic3":
        checked = falsum.check("counter.smv", engine=engine)
        assert [one.verdict for one in checked.properties] == ["holds", "violated"]
    assert "violated" in run("check", "counter.smv", "--report", "page.html", status=1).lower()
    assert Path("page.html").is_file()


def test_monitor():
    Path("log.csv").write_text("time,temp [°C]\n0,20\n1,95\n2,30\n", encoding="utf-8")
    run("monitor", "always(temp < 100)", "log.csv")
    assert "95" in run("monitor", "□(temp < 90)", "log.csv", "--report", "page.html", status=1)
    assert "°C" in Path("page.html").read_text(encoding="utf-8")
