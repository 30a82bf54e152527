"""Check recorded traces (CSV, TSV or Parquet) against a formula, and say why.

  falsum monitor 'always[0,20](speed < 120)' drive.csv
  falsum monitor 'always(request implies eventually[0,T] grant)' logs/*.parquet --const T=0.5
  falsum monitor limits.stl drive.csv --report drive.html

Columns are matched whatever their letter case, spaces or units: engine_speed finds "Engine Speed [rpm]".
Exit status: 0 if the formula holds on every trace, 1 for a violation, 3 if a trace is too short
to tell, 2 if the formula or a file cannot be read.
"""

import argparse
import json
import math
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from falsum.errors import FalsumError
from falsum.logic.verdict import Verdict
from falsum.output_files import Output, output_file
from falsum.workflows.status import BAD_INPUT, gate

if TYPE_CHECKING:
    from falsum.logic.explanation import Explanation
    from falsum.logic.formula import Formula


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
    formula = _formula(arguments.formula, arguments.const)
    pages = [
        page and output_file(page, Output.PAGE, "--report")
        for page in _pages(arguments.report, arguments.files)
    ]
    verdicts: list[Verdict] = []
    for path, page in zip(arguments.files, pages, strict=True):
        try:
            explanation = _explain(formula, path, arguments)
        except FalsumError as error:  # the other files still get their verdicts
            print(f"falsum: {error}", file=sys.stderr)
            continue
        verdicts.append(explanation.evaluation.verdict)
        _show(explanation, path, page, arguments.json)
    return gate(verdicts) if len(verdicts) == len(arguments.files) else BAD_INPUT


def _formula(text: str, settings: list[str]) -> "Formula":
    from falsum.logic.parser import parse
    from falsum.logic.structure import with_a_past
    from falsum.workflows.config.reader import read_formula

    text = read_formula(text)
    constants: dict[str, Any] = {
        name.strip(): value for name, _, value in (s.partition("=") for s in settings)
    }
    for name in constants:
        if not re.search(rf"\b{re.escape(name)}\b", text):
            raise FalsumError(f"--const sets '{name}', which the formula does not mention.")
    return with_a_past(parse(text, constants))


def _pages(target: Path | None, files: list[Path]) -> list[Path | None]:
    if target is None:
        return [None] * len(files)
    if target.suffix.lower() in (".html", ".htm"):
        if len(files) > 1:
            raise FalsumError("With several files, --report names a folder; each gets its own page in it.")
        return [target]
    stems = [path.stem for path in files]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
    return [target / f"{stem}.html" for stem in stems]


def _explain(formula: "Formula", path: Path, arguments: argparse.Namespace) -> "Explanation":
    from falsum.logic.explanation import explain
    from falsum.logs.reader import Options, read_log

    names = ("time", "step", "time_unit", "decimal", "dates", "header_row", "hold")
    trace, notes = read_log(path, formula, Options(**{name: getattr(arguments, name) for name in names}))
    for note in notes:
        print(f"falsum: {path}: {note}", file=sys.stderr)
    try:
        explanation = explain(formula, trace)
        if explanation.evaluation.verdict is not Verdict.UNKNOWN and not explanation.causes:
            raise FalsumError("No sample bears on the verdict, so nothing was checked.")
    except FalsumError as error:
        raise FalsumError(f"{path}: {error}") from None
    return explanation


def _show(explanation: "Explanation", path: Path, page: Path | None, as_json: bool) -> None:
    if as_json:
        result = explanation.evaluation
        robustness = result.robustness if math.isfinite(result.robustness) else None
        facts = {"verdict": result.verdict, "robustness": robustness, "reason": result.reason}
        print(json.dumps({"file": str(path), **facts, "explanation": explanation.sentence}))
    else:
        from falsum.report.terminal import print_explanation

        print_explanation(explanation, str(path))
    if page is not None:
        from falsum.report.page import write_trace_page

        write_trace_page(explanation, page, str(path))
        if not as_json:
            print(f"  Report: {page}")
