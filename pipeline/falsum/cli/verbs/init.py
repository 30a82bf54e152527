"""Write a small working project to start from: a model, a requirement and an experiment.

  falsum init
  falsum +experiment=tank

It overwrites nothing.
"""

import argparse
from pathlib import Path

from falsum.shell import command_line
from falsum.workflows.starter import init


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: the current one")


def run(arguments: argparse.Namespace) -> int:
    for path in init(arguments.folder):
        print(f"wrote {path}")
    enter = f"{command_line('cd', arguments.folder)}, and then " if arguments.folder != Path() else ""
    print(f"\nNext: {enter}falsum +experiment=tank")
    return 0
