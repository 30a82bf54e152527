"""Check recorded traces (CSV, TSV or Parquet) against a formula, and say why.

  falsum monitor 'always[0,20](speed < 120)' drive.csv
  falsum monitor 'always(request implies eventually[0,T] grant)' logs/*.parquet --const T=0.5
  falsum monitor limits.stl drive.csv --report drive.html

Columns are matched whatever their letter case, spaces or units: engine_speed finds "Engine Speed [rpm]".
Exit status: 0 if the formula holds on every trace, 1 for a violation, 3 if a trace leaves it open,
2 if the formula or a file cannot be read, or an option is needed to settle its reading.
"""

import argparse
import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from falsum.workflows.status import BAD_INPUT, gate

if TYPE_CHECKING:
    from falsum.logic.explanation import Explanation

_READER_OPTIONS = ("time", "step", "time_unit", "decimal", "dates", "header_row", "hold")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("formula", metavar="FORMULA", help="Signal Temporal Logic, or a .stl file that holds it")
    add("files", metavar="FILE", nargs="+", type=Path, help="a table with a time column and a row a sample")
    add("--const", metavar="NAME=VALUE", action="append", default=[], help="set a constant of the formula")
    add("--report", metavar="PATH", type=Path, help="write a page: NAME.html, or a folder for one a file")
    add("--json", action="store_true", help="print one line of JSON a file")
    add = parser.add_argument_group("where a file needs explaining").add_argument
    add("--time", metavar="COLUMN", help="the time column, if it is not called time, t or timestamp")
    add("--step", type=float, help="the time between rows, for a file without a time column")
    add("--time-unit", metavar="UNIT", help="ns, us, ms, s, min, h, hh:mm or mm:ss; time becomes seconds")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--dates", choices=["dmy", "mdy", "ymd"], help="the order of day, month and year in 01/02/24")
    add("--header-row", metavar="N", type=int, help="the row that names the columns; all above it is skipped")
    add("--hold", action="store_true", help="an empty cell repeats the value above it")


def run(arguments: argparse.Namespace) -> int:
    from falsum.workflows.monitor import monitor

    constants = {name.strip(): value for name, _, value in (one.partition("=") for one in arguments.const)}
    options = {name: getattr(arguments, name) for name in _READER_OPTIONS}
    verdicts = []
    for log in monitor(arguments.formula, arguments.files, constants, arguments.report, **options):
        for note in log.notes:
            print(f"falsum: {log.path}: {note}", file=sys.stderr)
        if log.explanation is None:
            print(f"falsum: {log.error}", file=sys.stderr)
            continue
        verdicts.append(log.explanation.evaluation.verdict)
        _show(log.explanation, log.path, log.page, arguments.json)
    return gate(verdicts) if len(verdicts) == len(arguments.files) else BAD_INPUT


def _show(explanation: "Explanation", path: Path, page: Path | None, as_json: bool) -> None:
    if as_json:
        result = explanation.evaluation
        robustness = result.robustness if math.isfinite(result.robustness) else None
        facts = {"verdict": result.verdict, "robustness": robustness, "reason": result.reason}
        print(json.dumps({"file": str(path), **facts, "explanation": explanation.sentence}))
        return
    from falsum.report.terminal import print_explanation

    print_explanation(explanation, str(path))
    if page is not None:
        print(f"  Report: {page}")
