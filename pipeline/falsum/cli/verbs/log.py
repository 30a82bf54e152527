"""Bring MLflow up to date from the run folders.

  falsum log                                      every run that MLflow lacks, or has in part
  falsum log latest --uri http://localhost:5000   one run, to a tracking server

Use it after a server was unreachable, for runs made with tracking.mlflow=false, or to rebuild mlflow.db.
"""

import argparse

from falsum.errors import FalsumError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", nargs="*", help="run folders, parts of their names, or 'latest' (default: all)"
    )
    parser.add_argument("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")
    parser.add_argument("--uri", help="a tracking server (default: where each run was meant to go)")


def run(arguments: argparse.Namespace) -> int:
    from falsum.cli.terminal import warn
    from falsum.runs.folder import RunFolder, find_runs
    from falsum.runs.mlflow.export import Exporter

    runs = [RunFolder.open(name, arguments.runs) for name in arguments.run] or find_runs(arguments.runs)
    if not runs:
        raise FalsumError(f"There are no runs in {arguments.runs}.")
    exporter = Exporter(arguments.uri)
    problems = exporter.export(runs)
    warn(exporter.notices)
    warn([f"MLflow was not updated: {problem}" for problem in dict.fromkeys(problems.values())])
    print(f"MLflow is up to date with {len(runs) - len(problems)} of {len(runs)} runs.")
    return 2 if problems else 0
