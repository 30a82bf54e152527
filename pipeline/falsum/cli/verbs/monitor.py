"""Check recorded logs against a formula, and say why.

  falsum monitor 'always[0,20](speed < 120)' drive.csv
  falsum monitor 'always(request implies eventually[0,T] grant)' logs/*.parquet --const T=0.5
  falsum monitor limits.stl drive.mf4 --between linear --report drive.html
  logger | falsum monitor 'always(temp < 90)' -

It reads CSV, TSV, Parquet, MAT, MDF, ULog, MCAP, ROS bags and SPICE's raw files; `falsum list FILE` shows
what one holds. With - it follows a table on standard input, and answers as soon as the verdict is certain.
Columns are matched whatever their letter case, spaces or units: engine_speed finds "Engine Speed [rpm]".
Exit status: 0 if the formula holds on every trace, 1 for a violation, 3 if a trace leaves it open,
2 if the formula or a file cannot be read, or an option is needed to settle its reading.
"""

import argparse
import json
import math
import sys
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from falsum.errors import FalsumError
from falsum.workflows.status import BAD_INPUT, gate

if TYPE_CHECKING:
    from falsum.logic.evaluation import Evaluation
    from falsum.logic.explanation import Explanation

_READER_OPTIONS = (
    "time",
    "step",
    "time_unit",
    "decimal",
    "dates",
    "header_row",
    "run",
    "hold",
    "between",
    "same_zero",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("formula", metavar="FORMULA", help="Signal Temporal Logic, or a .stl file that holds it")
    add("files", metavar="FILE", nargs="+", type=Path, help="a log, or - for standard input")
    add(
        "--between",
        choices=["hold", "linear"],
        help="judge in continuous time: how signals go between samples",
    )
    add("--merge", action="store_true", help="the files were recorded side by side, and make one trace")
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
    add("--run", metavar="N", type=int, help="the run to read, in a file that holds several")
    add("--same-zero", action="store_true", help="with --merge: time 0 is the same instant in all files")
    add("--hold", action="store_true", help="an empty cell repeats the value above it")


def run(arguments: argparse.Namespace) -> int:
    from falsum.workflows.monitor import monitor

    constants = {name.strip(): value for name, _, value in (one.partition("=") for one in arguments.const)}
    options = {name: getattr(arguments, name) for name in _READER_OPTIONS}
    if Path("-") in arguments.files:
        return _follow(arguments, constants, options)
    logs = monitor(
        arguments.formula, arguments.files, constants, arguments.report, arguments.merge, **options
    )
    verdicts, failed = [], False
    for log in logs:
        for note in log.notes:
            print(f"falsum: {log.path}: {note}", file=sys.stderr)
        if log.explanation is None:
            print(f"falsum: {log.error}", file=sys.stderr)
            failed = True
            continue
        verdicts.append(log.explanation.evaluation.verdict)
        _show(log.explanation, log.path, log.page, arguments.json)
    return BAD_INPUT if failed else gate(verdicts)


def _follow(arguments: argparse.Namespace, constants: dict[str, str], options: dict[str, Any]) -> int:
    from falsum.logs.formats import naming
    from falsum.logs.request import Request
    from falsum.report.findings import Finding
    from falsum.report.terminal import print_finding
    from falsum.workflows.monitor import requirement
    from falsum.workflows.monitor_stream import follow

    if len(arguments.files) > 1 or arguments.report:
        raise FalsumError("Standard input is monitored alone, and is not kept for a --report.")
    if sys.stdin is None:
        raise FalsumError("Standard input is closed, so there is nothing to follow.")
    formula = requirement(arguments.formula, constants)
    with naming("standard input"):
        followed = follow(formula, cast(BufferedIOBase, sys.stdin.buffer), Request.of(formula, **options))
    for note in followed.notes:
        print(f"falsum: standard input: {note}", file=sys.stderr)
    result = followed.evaluation
    if arguments.json:
        _print_json("-", result, followed.sentence)
    else:
        reason = result.reason if result.verdict == "unknown" else ""
        sentence = "; ".join(filter(None, [followed.sentence, reason]))
        bound = (
            "" if result.lower == result.upper else "at least " if result.verdict == "holds" else "at most "
        )
        facts = {} if reason else {"robustness": f"{bound}{result.robustness:g}"}
        print_finding(Finding("", str(formula), result.verdict, sentence, facts))
    return gate([result.verdict])


def _print_json(path: Path | str, result: "Evaluation", sentence: str) -> None:
    robustness = result.robustness if math.isfinite(result.robustness) else None
    facts = {"verdict": result.verdict, "robustness": robustness, "reason": result.reason}
    print(json.dumps({"file": str(path), **facts, "explanation": sentence}))


def _show(explanation: "Explanation", path: Path | str, page: Path | None, as_json: bool) -> None:
    if as_json:
        _print_json(path, explanation.evaluation, explanation.sentence)
        return
    from falsum.report.terminal import print_explanation

    print_explanation(explanation, str(path))
    if page is not None:
        print(f"  Report: {page}")
