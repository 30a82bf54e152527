"""MLflow as the mirror of run folders: on SQLite, and on a real server."""

import math
import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from cli.harness import LEAN, RAMP, mirrored, only_run, spawned, write

from falsum.runs.folder import RunFolder, find_runs
from falsum.runs.mlflow import export as sync
from falsum.runs.mlflow.mirror import Mirror

pytestmark = pytest.mark.usefixtures("project")
SHORT = (*LEAN[1:], *RAMP, "isolate=false", "budget=3")
PASSWORD, TOKEN = "hunter2hunter2", "tok-123456789"


def make(root="runs", steps=3, config=None):
    with RunFolder.create(root, "search", config or {"seed": 0}, "made") as run:
        for step in range(steps):
            run.append({"robustness": float(-step)})
        run.write_result({"verdict": "unknown", "simulations": steps})
    return run


def catch_up(root="runs"):
    with sync.Stores() as stores:
        assert stores.catch_up(find_runs(root)) == {}
    return mirrored(root)


def steps(client, twin, key="robustness"):
    return sorted(point.step for point in client.get_metric_history(twin.info.run_id, key))


def leaks(*secrets):
    files = (path for path in Path("runs").rglob("*") if path.is_file())
    return [path for path in files if any(secret.encode() in path.read_bytes() for secret in secrets)]


def test_a_live_run_is_mirrored_piece_by_piece_and_once(monkeypatch):
    monkeypatch.setattr(sync, "BATCH", 2)
    config = {"model": {"inputs": {"body.v[1]": [0, 1]}, "api_key": "abc"}}
    with RunFolder.create("runs", "search", config, tags={"study": "s"}) as run:
        for count in (3, 6):
            for margin in (math.inf, 1e-13, 2.0):
                run.append({"robustness": margin, "violated": False, "scores": {"p(x)": 0.5}})
            client, twins = catch_up()
            assert twins[run.name].info.status == "RUNNING"
            assert (
                steps(client, twins[run.name])
                == steps(client, twins[run.name], "p_x_")
                == [*range(1, count + 1)]
            )
        run.write_result({"verdict": "violated", "robustness": 1e-13, "simulations": 6})
    catch_up()
    client, twins = catch_up()
    twin = twins[run.name]
    assert (twin.info.status, twin.data.tags["study"], steps(client, twin)) == (
        "FINISHED",
        "s",
        [*range(1, 7)],
    )
    assert twin.data.metrics == {
        "robustness": 2,
        "p_x_": 0.5,
        "final_robustness": 1e-13,
        "simulations": 6,
        "violated": 1,
    }
    assert twin.data.params == {"model.inputs.body.v_1_": "[0, 1]", "model.api_key": "(hidden)"}


def test_a_run_resumed_with_another_budget_shows_that_budget():
    run = make(config={"budget": {"simulations": 3}})
    catch_up()
    with run.reopen({"budget": {"simulations": 4}}):
        run.append({"robustness": 0.0})
    client, twins = catch_up()
    assert (twins[run.name].data.params, steps(client, twins[run.name])) == (
        {"budget.simulations": "4"},
        [1, 2, 3, 4],
    )


def test_a_moved_folder_keeps_its_artifacts_and_the_old_place_stays_empty():
    first = make("old place")
    catch_up("old place")
    Path("old place").rename("new")
    second = make("new")
    client, twins = catch_up("new")
    for run in (first, second):
        assert "result.json" in [file.path for file in client.list_artifacts(twins[run.name].info.run_id)]
    assert not Path("old place").exists()


def test_another_sqlite_file_gets_the_same_care(falsum):
    run = make()
    assert falsum("log", "--uri", "sqlite:///team/all.db").status == 0
    assert run.name in mirrored(uri="sqlite:///team/all.db")[1]
    assert list(Path("team").rglob("result.json")) and not Path("mlruns").exists()


def test_what_was_deleted_in_mlflow_stays_deleted_and_blocks_nothing():
    first = make()
    client, twins = catch_up()
    client.delete_run(twins[first.name].info.run_id)
    assert catch_up()[1] == {}
    client.delete_experiment(twins[first.name].info.experiment_id)
    second = make()
    assert second.name in catch_up()[1]


def test_log_adds_only_what_is_missing_and_gets_past_a_damaged_run(falsum, monkeypatch):
    monkeypatch.setattr(sync, "MANY", 1)
    runs = [make() for _ in range(3)]
    catch_up()
    runs[0].write("report.html", "new")
    runs[1].write("run.json", "{")
    synced = []
    monkeypatch.setattr(sync, "sync", lambda store, run: synced.append(run.path))
    status, out, err = falsum("log")
    assert (status, synced) == (2, [runs[0].path]) and "2 of 3" in out and "run.json" in err


def test_mirrors_that_race_for_a_new_store_log_each_run_once():
    runs = [make(), make()]
    with Mirror() as one, Mirror() as other:
        for mirror in (one, other):
            for run in runs:
                mirror.follow(run.path)
        assert one.flush() == other.flush() == []
    client, twins = mirrored()
    assert [steps(client, twins[run.name]) for run in runs] == [[1, 2, 3]] * 2


def test_secrets_of_the_environment_stay_out_of_the_record(falsum, monkeypatch):
    monkeypatch.setenv("SIM_TOKEN", TOKEN)
    write(
        "licensed.py",
        "import falsum\n"
        "def build(licence):\n"
        "    def run(t, u):\n"
        "        assert u[0] < 0.5, f'refused {licence}'\n"
        "        return {'y': u * len(licence)}\n"
        "    return falsum.Model(run, {'u': (0, 1)}, horizon=1, step=1)\n",
    )
    words = "model=licensed.py:build", "model.licence=${oc.env:SIM_TOKEN}", "formula=y < 100", "isolate=false"
    assert falsum(*LEAN, *words, "budget=8").status == 0
    assert falsum("resume", "latest", "budget.simulations=12").status == 0
    catch_up()
    assert only_run().result["failures"] and not leaks(TOKEN)
    for record in only_run().records():
        if "failure" not in record:
            assert record["robustness"] == 100 - len(TOKEN) * record["stimulus"]["inputs"]["u"]["values"][0]


def test_a_server_that_is_down_at_first_and_then_takes_a_slurm_style_sweep(falsum):
    pytest.importorskip("submitit")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    plain, uri = f"http://127.0.0.1:{port}", f"http://me:{PASSWORD}@127.0.0.1:{port}"

    status, _, err = falsum(*SHORT, f"tracking.uri={uri}")
    assert (status, only_run().status) == (0, "finished") and "falsum log" in err and PASSWORD not in err

    # `falsum ui` is a real MLflow server; it serves a store of its own here.
    served = make("served")
    command = [sys.executable, "-m", "falsum", "ui", "--runs", "served", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stdout if line.startswith("http"))
            assert re.match(rf"{plain}/#/experiments/\d+/runs\?", address)
            assert urlopen(plain).status == 200
            assert falsum("log").status == 0
            ended = spawned(
                "-m",
                "hydra/launcher=submitit_local",
                *SHORT,
                "seed=1,2",
                f"tracking.uri={uri}",
                f"vars.password={PASSWORD}",
            )
            assert ended.status == 0, ended.err
            client, twins = mirrored(uri=plain)
            assert twins.keys() == {served.name, *(run.name for run in find_runs())} and len(twins) == 4
            for twin in twins.values():
                assert (twin.info.status, steps(client, twin)) == ("FINISHED", [1, 2, 3])
                assert PASSWORD not in repr(twin.data)
        finally:
            server.terminate()
    assert server.returncode == 0
    assert not leaks(PASSWORD) and not Path("runs/mlflow.db").exists()
