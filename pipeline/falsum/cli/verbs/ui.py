"""Open the MLflow UI on the runs, side by side.

  falsum ui
  falsum ui --port 5050 --no-browser

It serves runs/mlflow.db to this machine only, until Ctrl-C. Runs that the file lacks are added first.
"""

import argparse
import math
import signal
import sys
from contextlib import suppress

from falsum.errors import FalsumError

# An experiment's own address opens on an empty page meant for language models.
VIEW = "/#/experiments/{}/runs?workflowType=machine_learning&compareRunsMode=CHART"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")
    parser.add_argument("--port", type=int, help="default: 5000, or any free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> int:
    import webbrowser

    from falsum.cli.terminal import warn
    from falsum.runs.folder import find_runs
    from falsum.runs.mlflow.export import Exporter
    from falsum.runs.mlflow.server import HOST, LOG, free_port, serving
    from falsum.runs.mlflow.store import experiment_of

    runs = find_runs(arguments.runs)
    if not runs:
        raise FalsumError(f"There are no runs in {arguments.runs}. `falsum` makes one.")
    port, latest = free_port(arguments.port), runs[-1]
    print("Starting the MLflow UI ...", flush=True)
    exporter = Exporter(uri="")
    problems = exporter.export(runs)
    warn(exporter.notices)
    if latest.path in problems:
        raise FalsumError(f"MLflow cannot show the latest run: {problems[latest.path]}")
    warn(list(dict.fromkeys(problems.values())))
    store = exporter.store_of(latest)
    address = f"http://{HOST}:{port}{VIEW.format(store.experiment(experiment_of(latest)))}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serving(store, port) as server:
        print(address, "Ctrl-C stops it.", sep="\n", flush=True)
        if not arguments.no_browser and sys.stdout.isatty():
            webbrowser.open(address)
        server.ends_within(math.inf)
        raise FalsumError(f"The MLflow UI has stopped. See {store.root / LOG}.")
    return 0
