"""Logging to a real MLflow server on loopback."""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.request import urlopen

import pytest
from cli.harness import LEAN, RAMP, eventually, mirrored, only_run, spawned
from runs.mirroring import files_of, make, steps

from falsum.runs.folder import RunFolder, find_runs
from falsum.runs.mlflow.mirror import Mirror
from falsum.runs.mlflow.server import HOST, free_port, serving
from falsum.runs.mlflow.store import Store

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("project")]
SHORT = (*LEAN[1:], *RAMP, "isolate=false", "budget=3")
PASSWORD = "hunter2hunter2"


def test_a_run_is_logged_whole_and_once_through_an_outage():
    store, port = Store(Path("served")), free_port(0)
    uri = f"http://{HOST}:{port}"

    def logged():
        client, entries = mirrored(uri=uri)
        return steps(client, entries[run.name]) if entries else []

    with Mirror(uri) as mirror, ExitStack() as writing, ExitStack() as restarted:
        run = writing.enter_context(RunFolder.create("runs", "search", {"seed": 0}))
        with serving(store, port):
            mirror.follow(run.path)
            run.append({"robustness": 3.0})
            eventually(lambda: logged() == [1])
        run.append({"robustness": 2.0})
        (warning,) = mirror.flush()
        assert "Nothing is lost" in warning

        restarted.enter_context(serving(store, port))
        run.append({"robustness": 1.0})
        run.write_result({"verdict": "unknown", "robustness": 1.0})
        writing.close()
        assert mirror.flush() == []
        client, entries = mirrored(uri=uri)
        entry = entries[run.name]
        assert (entry.info.status, entry.data.tags["verdict"], logged()) == ("FINISHED", "unknown", [1, 2, 3])
        assert {"config.yaml", "result.json"} <= files_of(client, entry)


def test_a_server_that_is_down_at_first_and_then_takes_a_slurm_style_sweep(falsum):
    pytest.importorskip("submitit")
    port = free_port(0)
    plain, uri = f"http://{HOST}:{port}", f"http://me:{PASSWORD}@{HOST}:{port}"

    status, _, err = falsum(*SHORT, f"tracking.uri={uri}")
    assert (status, only_run().status) == (0, "finished") and "falsum log" in err and PASSWORD not in err

    served, printed = make("served"), Path("ui.txt")
    command = [sys.executable, "-m", "falsum", "ui", "--runs", "served", "--port", str(port)]
    with printed.open("w") as output, subprocess.Popen(command, stdout=output) as server:
        try:
            eventually(lambda: re.search(rf"{plain}/#/experiments/\d+/runs\?", printed.read_text()))
            assert urlopen(plain, timeout=60).status == 200
            assert falsum("log").status == 0
            sweep = "-m", "hydra/launcher=submitit_local", *SHORT, "seed=1,2"
            ended = spawned(*sweep, f"tracking.uri={uri}", f"vars.password={PASSWORD}")
            assert ended.status == 0, ended.err
            client, entries = mirrored(uri=plain)
            assert entries.keys() == {served.name, *(run.name for run in find_runs())} and len(entries) == 4
            for entry in entries.values():
                assert (entry.info.status, steps(client, entry)) == ("FINISHED", [1, 2, 3])
                assert PASSWORD not in repr(entry.data)
        finally:
            server.terminate()
    assert server.returncode == 0 and not Path("runs/mlflow.db").exists()
    assert not any(
        PASSWORD.encode() in path.read_bytes() for path in Path("runs").rglob("*") if path.is_file()
    )
