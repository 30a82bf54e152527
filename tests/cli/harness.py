"""A small project, and ways to run the command on it."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from falsum.cli.main import main
from falsum.runs.folder import find_runs
from falsum.runs.mlflow.store import Store

LEAN = ("tracking.mlflow=false", "report=false", "shrink.simulations=0", "strategy=random")
RAMP = ("model=ramp.py:model", "formula=always(y < 100)")  # never violated

# It notes each call, and obeys a file `trap`: "NUMBER ACTION".
RAMP_SOURCE = """
import os, signal
from pathlib import Path

import numpy as np
import psutil

import falsum
from falsum.search.strategy import Proposal, Strategy


def ramp(t, u, gain):
    with open("calls", "a") as calls:
        calls.write(f"{os.getpid()}\\n")
    with open("trap", "a+") as trap:  # for writing, so that it does not count as a part of the model
        trap.seek(0)
        number, action = trap.read().split() or (0, "")
    if len(Path("calls").read_text().split()) == int(number):
        if action == "interrupt":
            raise KeyboardInterrupt
        me = psutil.Process()
        command = next(p for p in [me, *me.parents()] if p.cmdline()[1:3] == ["-m", "falsum"])
        command.send_signal(signal.SIGKILL)
        os._exit(1)
    return {"y": gain * np.cumsum(u) * (t[1] - t[0])}


model = falsum.Model(ramp, inputs={"u": (0, 1)}, parameters={"gain": (1, 2)}, horizon=5, step=0.5)


class Drift(Strategy):
    '''Each proposal depends on every digest so far, so a lost or rounded one changes the rest.'''

    offset = 0.0

    def ask(self):
        point = (self.rng.random(self.space.dimension()) + self.offset) % 1
        return Proposal(self.space.decode(point), "drift", {"offset": self.offset})

    def tell(self, observation):
        self.offset += float(observation.digest.sum())

    def digest(self, trace):
        return trace["y"][::3].astype(np.float32)
"""


class Ended(NamedTuple):
    status: int
    out: str
    err: str


def in_process(capsys, *words):
    status = main([str(word) for word in words])
    return Ended(status, *capsys.readouterr())


def spawned(*words, **options):
    done = subprocess.run(
        [sys.executable, "-m", "falsum", *map(str, words)],
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    return Ended(done.returncode, done.stdout, done.stderr)


def only_run(root="runs"):
    (run,) = find_runs(root)
    return run


def calls():
    return Path("calls").read_text().split()


def untimed(run):
    lines = (run.path / "journal.jsonl").read_text().splitlines()
    return [json.loads(line) | {"time": 0, "seconds": 0} for line in lines]


def mirrored(root="runs", uri=None, experiment="falsum"):
    """The MLflow client, and the experiment's runs by the name of their folder."""
    store = Store(Path(root), uri)
    runs = store.client.search_runs([store.experiment(experiment)])
    by_folder = {run.data.tags["folder"]: run for run in runs}
    assert len(by_folder) == len(runs), "a run is mirrored twice"
    return store.client, by_folder


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
