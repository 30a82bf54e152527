import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import psutil
import pytest
from systems.support import alive, appender, eventually, scalar, search, stimuli

import falsum
from falsum.inputs.stimulus import Stimulus
from falsum.search.runner import Runner
from falsum.systems.execution import attempt
from falsum.systems.packing import pack
from falsum.systems.pool import Pool


def test_a_simulator_that_dies_on_its_seventh_call(tmp_path):
    log = tmp_path / "calls"
    note = appender(log)

    def function(p):
        note(f"{os.getpid()} {p!r}")
        if len(log.read_text().splitlines()) == 7:
            os._exit(3)
        return p

    result, seen = search(scalar(function), isolate=True)
    pids, values = zip(*map(str.split, log.read_text().splitlines()), strict=True)
    (failed,) = result.failures
    assert (result.verdict, result.simulations, failed.index) == ("unknown", 20, 6)
    assert failed.values == {"p": float(values[6])}
    assert "exit status 3" in failed.failure
    assert stimuli(seen) == stimuli(search(scalar(lambda p: p))[1])
    assert len(set(pids)) == 2
    assert not any(alive(int(pid)) for pid in pids)


def test_each_fault_costs_one_simulation():
    def function(p):
        faults = {
            1: lambda: p / 0,
            2: lambda: bytes(2**60),
            3: lambda: time.sleep(600),
            4: lambda: os.kill(os.getpid(), signal.SIGKILL),
            5: lambda: sys.exit("no licence"),
        }
        return faults.get(p, lambda: p)()

    with Runner(scalar(function), "always(y < 2)", workers=2, timeout=1) as runner:
        found = [one for one, _ in runner.map(Stimulus(parameters={"p": p}) for p in (0, 1, 2, 3, 4, 5, 0.5))]
    assert [found[0].robustness, found[-1].robustness] == [2, 1.5]
    for one, told in zip(
        found[1:-1], ("lambda: p / 0", "MemoryError", "Timed out", "SIGKILL", "no licence"), strict=True
    ):
        assert told in one.failure
        assert not one.violated


def test_workers_run_at_once_and_every_call_is_counted(tmp_path):
    log = tmp_path / "calls"
    note = appender(log)

    def function(p):
        note(os.getpid())
        eventually(lambda: len(set(log.read_text().split())) >= 3)  # needs three processes at once
        assert not {"numba", "mlflow", "scipy", "pandas"} & sys.modules.keys()
        return p

    result, seen = search(scalar(function), "always(y < 0.95)", workers=3, budget=300, timeout=30)
    assert (result.verdict, result.failures) == ("violated", ())
    assert result.simulations == len(seen) == len(log.read_text().split())
    assert all(one.robustness == 0.95 - one.proposal.stimulus.parameters["p"] for one in seen)


def test_a_parallel_search_resumes_without_repeats():
    model = scalar(lambda p: time.sleep(p / 50) or p)
    _, first = search(model, workers=2, budget=12)
    _, rest = search(model, workers=2, budget=12, history=first[:5])
    assert sorted(map(str, stimuli(rest))) == sorted(map(str, stimuli(first[5:])))


def test_the_budget_of_seconds_stops_a_hanging_simulation():
    result, _ = search(scalar(lambda p: time.sleep(600)), isolate=True, budget={"seconds": 0.3})
    assert "unfinished" in result.failures[0].failure
    assert result.simulations == 1


HANGING = """
import os, re, subprocess, sys
import falsum

def hang(t, p):
    child = subprocess.Popen(["sleep", "600"])
    print(child.pid, os.environ["FALSUM_SCRATCH"], flush=True)
    re.match("(a|aa)+$", "a" * 200 + "b")  # never gives up the interpreter's lock

model = falsum.Model(hang, parameters={"p": (0, 1)}, horizon=1, step=1)
falsum.falsify(model, "always(y < 2)", "random", isolate=True)
"""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_its_search(how):
    with subprocess.Popen([sys.executable, "-c", HANGING], stdout=subprocess.PIPE, text=True) as parent:
        try:
            grandchild, scratch = parent.stdout.readline().split()
            family = [child.pid for child in psutil.Process(parent.pid).children(recursive=True)]
        finally:
            parent.send_signal(how)
    assert int(grandchild) in family
    eventually(lambda: not any(map(alive, family)))
    eventually(lambda: not os.path.exists(scratch))


def from_the_test_module(t, p):
    return {"y": p + 0 * t}


def test_a_function_of_a_module_that_only_the_parent_can_import():
    model = falsum.Model(from_the_test_module, parameters={"p": (0, 1)}, horizon=1, step=1)
    assert search(model, "always(y < 0.5)", isolate=True)[0].verdict == "violated"


def test_a_model_that_cannot_be_sent_is_loaded_again_or_named(tmp_path):
    (tmp_path / "locked.py").write_text(
        "import threading, falsum\n"
        "def make(gain):\n"
        "    lock = threading.Lock()\n"
        "    return falsum.Model(lambda t, u: lock and {'y': gain * u}, {'u': (1, 1)}, horizon=1, step=1)\n"
    )
    model = falsum.load_model(f"{tmp_path}/locked.py:make", gain=5)
    assert search(model, isolate=True)[0].robustness == -3
    lock = threading.Lock()
    with pytest.raises(falsum.FalsumError, match="cannot be sent to a worker"):
        search(scalar(lambda p: lock and p), workers=2)


def outcomes(pool, *values):
    for ticket, p in enumerate(values):
        pool.submit(ticket, {"p": p})
        yield pool.collect(60)[1]


def test_a_worker_is_new_on_request_and_after_running_out_of_memory():
    def function(p):
        if p:
            raise MemoryError
        return os.getpid()

    with closing(Pool(pack(scalar(function)), 1, None)) as pool:
        first, second, _, after = outcomes(pool, 0, 0, 1, 0)
        pool.fresh_workers = True
        (requested,) = outcomes(pool, 0)
        found = [first, second, after, requested]
        pids = [int(outcome.trace["y"][0]) for outcome in found]
        assert [outcome.fresh for outcome in found] == [True, False, True, True]
        assert (pids[0], len(set(pids))) == (pids[1], 3)
        assert list(map(alive, pids)) == [False, False, False, True]


@pytest.mark.parametrize("kind", [OSError, falsum.SimulationError, falsum.FalsumError])
def test_an_error_about_undecodable_bytes_can_be_stored(kind):
    def function(p):
        raise kind("no file caf\udce9")

    assert b"no file caf\\udce9" in attempt(scalar(function), {"p": 0}).failure.encode()
