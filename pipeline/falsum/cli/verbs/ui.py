"""Open the MLflow UI on the runs, side by side.

  falsum ui
  falsum ui --port 5050 --no-browser

It serves runs/mlflow.db to this machine only, until Ctrl-C. Runs that the file lacks are added first.
"""

import argparse
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from falsum.errors import FalsumError

if TYPE_CHECKING:
    from falsum.runs.mlflow.store import Store

HOST, PORT = "127.0.0.1", 5000
# An experiment's own address opens on an empty page meant for language models.
VIEW = "/#/experiments/{}/runs?workflowType=machine_learning&compareRunsMode=CHART"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")
    parser.add_argument("--port", type=int, help=f"default: {PORT}, or any free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> int:
    from falsum.cli.terminal import warn
    from falsum.runs.folder import find_runs
    from falsum.runs.mlflow.export import Stores, experiment_of
    from falsum.runs.mlflow.store import spare_the_disk

    runs = find_runs(arguments.runs)
    if not runs:
        raise FalsumError(f"There are no runs in {arguments.runs}. `falsum` makes one.")
    port = _free_port(arguments.port)
    print("Starting the MLflow UI ...", flush=True)
    spare_the_disk()
    with Stores(uri="") as stores:
        problems = stores.catch_up(runs)
        if runs[-1].path in problems:
            raise FalsumError(f"MLflow cannot show the latest run: {problems[runs[-1].path]}")
        warn(list(dict.fromkeys(problems.values())))
        store = stores.of(runs[-1])
        view = VIEW.format(store.experiment(experiment_of(runs[-1])))
    _serve(store, port, f"http://{HOST}:{port}{view}", arguments)
    return 0


def _serve(store: "Store", port: int, address: str, arguments: argparse.Namespace) -> None:
    import webbrowser

    import psutil

    from falsum.runs.mlflow.store import ARTIFACTS, OFFLINE, WORKSPACE

    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += [
        "--workers",
        "1",
        "--no-serve-artifacts",
        "--default-artifact-root",
        str(store.root / ARTIFACTS),
    ]
    # Without its job runners the server needs a sixth of the memory.
    settings = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_BACKEND_STORE_URI": store.uri}
    log = store.root / WORKSPACE / "ui.log"
    with log.open("w") as output:
        server = psutil.Popen(command, env=os.environ | OFFLINE | settings, stdout=output, stderr=output)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            while server.poll() is None and not _listening(port):
                time.sleep(0.1)
            if server.poll() is None:
                print(address, "Ctrl-C stops it.", sep="\n", flush=True)
                if not arguments.no_browser and sys.stdout.isatty():
                    webbrowser.open(address)
            server.wait()
            raise FalsumError(f"The MLflow UI has stopped. See {log}.")
    finally:
        signal.signal(signal.SIGTERM, before)
        with suppress(psutil.Error):
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.Error):
                    process.terminate()
        server.wait()


def _free_port(wanted: int | None) -> int:
    for port in (PORT, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise FalsumError(f"Port {wanted} is in use or not allowed. Choose another with --port.")


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
