import os
import socket
import time

import psutil
import pytest
from cli.harness import RAMP, RAMP_SOURCE, calls, in_process, only_run
from systems.support import alive, appender, eventually, scalar, search

import falsum

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
        silence_logs=50,
    ) as running:
        yield running


def test_faults_are_recorded_and_no_process_is_left(cluster, tmp_path):
    note = appender(tmp_path / "pids")

    def function(p):
        note(os.getpid())
        return os._exit(3) if p > 0.9 else time.sleep(600) if p < 0.03 else p

    result, seen = search(scalar(function), cluster=cluster.scheduler_address, timeout=1, budget=8)
    assert {run.failure.split()[0] for run in result.failures} == {"The", "Timed"}
    assert all(one.failure or one.robustness == 2 - one.proposal.stimulus.parameters["p"] for one in seen)
    eventually(lambda: not any(alive(int(pid)) for pid in (tmp_path / "pids").read_text().split()))


def test_the_memory_manager_leaves_warm_workers_alone(cluster):
    with distributed.Client(cluster, set_as_default=False) as client:
        pids = set()

        def drop_replicas(observation, trace):
            pids.add(trace["y"][0])
            client.amm.run_once()

        model = scalar(lambda p: time.sleep(0.03) or os.getpid())
        options = {"budget": 30, "cluster": cluster.scheduler_address, "observers": [drop_replicas]}
        falsum.falsify(model, "always(y > 0)", "random", **options)
        assert len(pids) == 2
        eventually(lambda: "falsum" not in str(client.run(lambda dask_worker: list(dask_worker.plugins))))


def test_a_simulation_that_is_abandoned_is_stopped(cluster, tmp_path):
    note = appender(tmp_path / "pids")

    def interrupt(observation, trace):
        eventually(lambda: (tmp_path / "pids").read_text())
        raise KeyboardInterrupt

    model = scalar(lambda p: p and (note(os.getpid()), time.sleep(600)))
    with pytest.raises(KeyboardInterrupt):
        options = {"initial": [{"p": 0}, {"p": 1}], "observers": [interrupt]}
        falsum.falsify(model, "always(y < 2)", "random", cluster=cluster.scheduler_address, **options)
    eventually(lambda: not alive(int((tmp_path / "pids").read_text())))


def test_killing_a_dask_worker_loses_no_finished_simulation(cluster, tmp_path):
    note, seen = appender(tmp_path / "finished"), []

    def kill_one(observation, trace):
        seen.append(observation.proposal.stimulus.parameters["p"])
        if len(seen) == 12:  # by now the scheduler has heard that the first six were collected
            psutil.Process(next(iter(cluster.workers.values())).pid).kill()

    model = scalar(lambda p: time.sleep(0.03) or note(repr(p)) or p)
    options = {"budget": 24, "cluster": cluster.scheduler_address, "observers": [kill_one]}
    result = falsum.falsify(model, "always(y < 2)", "random", **options)
    finished = list(map(float, (tmp_path / "finished").read_text().split()))
    assert (result.simulations, result.failures) == (24, ())
    assert set(finished) == set(seen)
    assert all(finished.count(p) == 1 for p in seen[:6])


def test_the_command_line_searches_and_shrinks_on_a_cluster(cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ramp.py").write_text(RAMP_SOURCE)
    words = "strategy=random", "shrink.simulations=3", "report=false", "tracking.mlflow=false"
    ended = in_process(
        capsys, RAMP[0], "formula=always(y < 2)", f"cluster={cluster.scheduler_address}", *words
    )
    result = only_run().result
    assert (ended.status, result["verdict"], result["failures"]) == (0, "violated", 0)
    # The model notes its calls in the working directory, which is thus that of the command.
    confirmations = 2  # of the counterexample, and of the shrunk one
    assert len(calls()) == result["simulations"] + result["shrink_simulations"] + confirmations
    assert result["shrink_simulations"] > 0


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("falsum.systems.cluster.PATIENCE", 0.2)
    with socket.socket() as unused, pytest.raises(falsum.FalsumError, match="No Dask scheduler answers"):
        unused.bind(("127.0.0.1", 0))
        search(scalar(float), cluster=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
