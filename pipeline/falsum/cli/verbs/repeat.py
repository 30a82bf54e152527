"""Run a stored run or study again from its folder, and say what differs.

  falsum repeat latest
  falsum repeat ~/Downloads/20270102-101500-tank-Mine-seed-0-3fa9c1
  falsum repeat runs/studies/paper --gate
  falsum repeat latest --project .      with today's files, in place of those that the folder has kept

This runs the code in the folder, so repeat only a folder that you would trust as a program.
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("original", help="the folder or name of a run or a study, or 'latest'")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="settings to change")
    parser.add_argument("--project", metavar="DIR", help="work there, adding the kept files that it lacks")
    parser.add_argument("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")
    parser.add_argument("--gate", action="store_true", help="exit with status 1 if an outcome differs")


def run(arguments: argparse.Namespace) -> int:
    from falsum.cli.terminal import Terminal
    from falsum.workflows.repeat import repeat
    from falsum.workflows.status import BAD_INPUT

    options = {name: getattr(arguments, name) for name in ("project", "runs")}
    with Terminal() as terminal:
        repetition = repeat(arguments.original, arguments.overrides, **options, listener=terminal)
    print(repetition)
    if any(run.failure is not None for run in repetition.runs):
        return BAD_INPUT
    return int(arguments.gate and not repetition.same_outcome)
