"""Continue a run that was stopped, from where its journal ends.

  falsum resume                                   the latest unfinished run
  falsum resume runs/20270102-101500-at1-auto-seed-0-3fa9c1
  falsum resume latest budget.simulations=1000    a finished one, with a larger budget

It works where the run began. The budget, workers, timeout, cluster and tracking may be changed.
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", help="a run folder, a part of its name, or 'latest'")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="settings to change")
    parser.add_argument("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")
    parser.add_argument("--anyway", action="store_true", help="go on although the model's files have changed")


def run(arguments: argparse.Namespace) -> int:
    from falsum.cli.terminal import Terminal
    from falsum.workflows.jobs import resume

    name, overrides = arguments.run, arguments.overrides
    if name and "=" in name:
        name, overrides = None, [name, *overrides]
    with Terminal() as terminal:
        return resume(name, overrides, runs=arguments.runs, anyway=arguments.anyway, listener=terminal).status
