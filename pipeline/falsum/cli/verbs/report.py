"""Write a run's report: one HTML page that works offline, to send to a colleague.

  falsum report                       the latest run
  falsum report at6a --open           a run, by a part of its name; show it in the browser
  falsum report runs/20270102-101500-at1-auto-seed-0-3fa9c1 --output overspeed.html

The page is made from the run folder, also for an unfinished run or a trial of a study.
"""

import argparse
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from falsum.errors import FalsumError
from falsum.output_files import Output, output_file

if TYPE_CHECKING:
    from falsum.runs.folder import RunFolder

PAGE = "report.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", nargs="?", default="latest", help="a run folder, a part of its name, or 'latest'")
    add("-o", "--output", type=Path, metavar="FILE", help=f"a copy of the page, besides the run's {PAGE}")
    add("--open", action="store_true", help="show it in the browser")
    add("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")


def run(arguments: argparse.Namespace) -> int:
    from falsum.runs.folder import RunFolder

    folder = RunFolder.open(arguments.run, arguments.runs)
    {"search": _of_search, "check": _of_check}.get(folder.kind, _of_analysis)(folder)
    page = folder.path / PAGE
    if arguments.output and arguments.output.resolve() != page.resolve():
        target = arguments.output / PAGE if arguments.output.is_dir() else arguments.output
        page = Path(shutil.copy(page, output_file(target, Output.PAGE, "--output")))
    print(f"Report: {page}")
    if arguments.open:
        import webbrowser

        webbrowser.open(page.resolve().as_uri())
    return 0


def _of_search(folder: "RunFolder") -> None:
    from falsum.report.terminal import print_search
    from falsum.runs.counterexamples import load_shrunk
    from falsum.runs.credentials import reveal
    from falsum.runs.searches import load_result
    from falsum.workflows.config.requirements import build_requirement
    from falsum.workflows.search import write_report

    result = load_result(folder)
    if result.closest is None:
        raise FalsumError(f"No simulation of {folder.path} finished, so there is nothing to show.")
    each = result.requirements.values() or [result]
    if any(
        found.recorded is None for one in each for found in one.counterexamples[:20] or [one.closest] if found
    ):
        config = reveal(folder.config)  # traces that were not kept are simulated again
        result = load_result(folder, build_requirement(config["model"], config["requirement"]).model)
    shrunk = load_shrunk(folder, result)
    write_report(folder, result, shrunk)
    print_search(result, list(shrunk.values()))


def _of_check(folder: "RunFolder") -> None:
    from falsum.report.page import write_check_page
    from falsum.report.terminal import print_check
    from falsum.runs.checks import load_check

    result = load_check(folder)
    write_check_page(result, folder.path / PAGE, folder.config, folder.info.get("command"))
    print_check(result)


def _of_analysis(folder: "RunFolder") -> None:
    from falsum.workflows.analysis import write_report

    write_report(folder)
