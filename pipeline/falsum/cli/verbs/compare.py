"""Turn stored runs into a paper's table and curves.

  falsum compare                                    every finished search in runs/
  falsum compare active_learning                    one study
  falsum compare requirement=at1,at2 strategy=dea   by any setting or tag
  falsum compare arch_comp --format latex           or csv, or markdown
  falsum compare arch_comp --output paper/          all three, with the curves as PNG and PDF

Runs are pooled only if they differ in nothing but their seed. Whatever else differs is named in the labels.
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "selection", nargs="*", help="a study's name, KEY=VALUE conditions, or folders of runs"
    )
    parser.add_argument("--format", choices=["table", "csv", "markdown", "latex"], default="table")
    parser.add_argument("--output", "-o", type=Path, metavar="DIR", help="write the tables and curves there")
    parser.add_argument("--against", metavar="METHOD", help="test the others against it (default: the first)")
    parser.add_argument("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")


def run(arguments: argparse.Namespace) -> int:
    from falsum.cli.terminal import Terminal
    from falsum.report.comparison.tables import FORMATS
    from falsum.workflows.compare import compare

    options = {name: getattr(arguments, name) for name in ("runs", "against", "output")}
    rows = compare(*arguments.selection, **options, listener=Terminal())
    print(FORMATS[arguments.format](rows), end="")
    return 0
