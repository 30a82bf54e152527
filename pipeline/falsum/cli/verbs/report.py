"""Write a run's report: one HTML page that works offline, to send to a colleague.

  falsum report                       the latest run
  falsum report at6a --open           a run, by a part of its name; show it in the browser
  falsum report runs/20270102-101500-at1-auto-seed-0-3fa9c1 --output overspeed.html

The page is made from the run folder, also for an unfinished run or a trial of a study.
"""

import argparse
import webbrowser
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", nargs="?", default="latest", help="a run folder, a part of its name, or 'latest'")
    add("-o", "--output", type=Path, metavar="FILE", help="a copy of the page, besides the run's own")
    add("--open", action="store_true", help="show it in the browser")
    add("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")


def run(arguments: argparse.Namespace) -> int:
    from falsum.checking.result import CheckResult
    from falsum.report.terminal import print_check, print_search
    from falsum.workflows.reports import write_report

    page, result, shrunk = write_report(arguments.run, arguments.output, runs=arguments.runs)
    if isinstance(result, CheckResult):
        print_check(result)
    elif result is not None:
        print_search(result, shrunk)
    print(f"Report: {page}")
    if arguments.open:
        webbrowser.open(page.resolve().as_uri())
    return 0
