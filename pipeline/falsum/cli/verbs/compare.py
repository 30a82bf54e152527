"""Turn stored runs into a paper's table and curves.

  falsum compare                                    every finished search in runs/
  falsum compare active_learning                    one study
  falsum compare requirement=at1,at2 strategy=dea   by any setting or tag
  falsum compare arch_comp --format latex           or csv, or markdown
  falsum compare arch_comp --output paper/          all three, with the curves as PNG and PDF

Runs are pooled only if they differ in nothing but their seed. Whatever else differs is named in the labels.
"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from falsum.errors import FalsumError

if TYPE_CHECKING:
    from falsum.runs.folder import RunFolder
    from falsum.runs.trials import Trial


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "selection", nargs="*", help="a study's name, KEY=VALUE conditions, or folders of runs"
    )
    parser.add_argument("--format", choices=["table", "csv", "markdown", "latex"], default="table")
    parser.add_argument("--output", "-o", type=Path, metavar="DIR", help="write the tables and curves there")
    parser.add_argument("--against", metavar="METHOD", help="test the others against it (default: the first)")
    parser.add_argument("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")


def run(arguments: argparse.Namespace) -> int:
    trials = _trials(_selected(arguments.selection, arguments.runs))

    from falsum.report.comparison.statistics import compare
    from falsum.report.comparison.tables import FORMATS

    rows = compare(trials, arguments.against)
    print(FORMATS[arguments.format](rows), end="")
    if repeats := len(trials) - sum(len(row.trials) for row in rows):
        _note(f"Left out {repeats} that a later run repeats, with the same settings and seed.")
    if arguments.output:
        from falsum.report.comparison.files import write_comparison

        names = ", ".join(path.name for path in write_comparison(rows, arguments.output))
        print(f"Wrote to {arguments.output}: {names}", file=sys.stderr)
    return 0


def _selected(words: list[str], root: str) -> "list[RunFolder]":
    from falsum.runs.folder import INFO, RunFolder, find_runs
    from falsum.runs.trials import read_configs, select

    found, conditions, studies = [], list[str](), list[str]()
    for word in words:
        if Path(word, INFO).is_file():
            found.append(RunFolder(word))
        elif inside := find_runs(word):
            found += inside
        else:
            (conditions if "=" in word else studies).append(word)
    searches = []
    for folder in found or find_runs(root):
        try:
            searches += [folder] if folder.kind == "search" else []
        except FalsumError as error:
            _note(f"Left out: {error}")
    if not searches:
        place = "these folders" if found else root
        raise FalsumError(f"There are no searches in {place}. Run some: falsum -m seed='range(10)'")
    read_configs(searches)
    return select(searches, [f"study={','.join(studies)}"] * bool(studies) + conditions)


def _trials(runs: "list[RunFolder]") -> "list[Trial]":
    """A study's in its own order, and others as they were run."""
    from falsum.runs.trials import trials_of

    trials, unfinished = [], 0
    for folder in sorted(
        runs, key=lambda one: (one.tags.get("study", ""), one.tags.get("row", ""), one.info["started"])
    ):
        try:
            own = trials_of(folder)
        except FalsumError as error:
            _note(f"Left out: {error}")
            continue
        trials += own
        unfinished += not own
    if not trials:
        raise FalsumError("None of the selected runs has finished.")
    if unfinished:
        _note(f"Left out {unfinished} of {len(runs)} runs, which failed or have not finished.")
    return trials


def _note(text: str) -> None:
    print(f"falsum: {text}", file=sys.stderr)
