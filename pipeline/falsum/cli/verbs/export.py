"""Write stored runs as the CSV files that ARCH-COMP's validation takes.

  falsum export arch_comp                           a file for each method, in validation/
  falsum export arch_comp strategy=auto -o paper/   selected as by `falsum compare`

Each trial is a line, with its first counterexample or else its closest input, for the Simulink original.
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "selection", nargs="*", help="a study's name, KEY=VALUE conditions, or folders of runs"
    )
    parser.add_argument("--output", "-o", default="validation", metavar="DIR", help="default: validation")
    parser.add_argument("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")


def run(arguments: argparse.Namespace) -> int:
    from falsum.cli.terminal import Terminal
    from falsum.workflows.export import export

    options = {name: getattr(arguments, name) for name in ("runs", "output")}
    print(*export(*arguments.selection, **options, listener=Terminal()), sep="\n")
    return 0
