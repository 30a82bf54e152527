"""Check recorded logs against a formula."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError
from falsum.logic.explanation import Explanation, explain
from falsum.logic.formula import Formula
from falsum.logic.parser import parse
from falsum.logic.structure import with_a_past
from falsum.logic.verdict import Verdict
from falsum.logs.formats import naming
from falsum.logs.reader import read_log
from falsum.logs.request import Request
from falsum.output_files import Output, output_file
from falsum.workflows.config.reader import read_formula


@dataclass(frozen=True)
class MonitoredLog:
    """One file's explanation or, where there is none, the error that prevented it."""

    path: Path | str  # of merged files, all their names
    explanation: Explanation | None = None
    notes: Sequence[str] = ()  # what the reader assumed
    page: Path | None = None
    error: FalsumError | None = None


def monitor(
    formula: str,
    files: Sequence[str | PathLike[str]],
    constants: Mapping[str, Any] | None = None,
    report: str | PathLike[str] | None = None,
    merge: bool = False,
    **options: Any,
) -> Iterator[MonitoredLog]:
    """One result a file, each as soon as it is ready. `options` are those of `read_trace`.

    `formula` may name a .stl file. `report` names a page to write, or a folder for one page a file. With
    `merge`, the files make one trace.
    """
    paths = [Path(file) for file in files]
    logs = [paths] if merge else [[path] for path in paths]
    required = requirement(formula, constants)
    request = Request.of(required, **options)
    pages = [None] * len(logs) if report is None else _pages(Path(report), [log[0] for log in logs])
    return (_monitor_log(required, log, request, page) for log, page in zip(logs, pages, strict=True))


def requirement(formula: str, constants: Mapping[str, Any] | None = None) -> Formula:
    text = read_formula(formula)
    for name in constants or ():
        if not re.search(rf"\b{re.escape(name)}\b", text):
            raise FalsumError(f"--const sets '{name}', which the formula does not mention.")
    return with_a_past(parse(text, constants))


def _pages(target: Path, files: list[Path]) -> list[Path]:
    if target.suffix.lower() in (".html", ".htm"):
        if len(files) > 1:
            raise FalsumError("With several files, --report names a folder; each gets its own page in it.")
        return [output_file(target, Output.PAGE, "--report")]
    stems = [path.stem for path in files]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
    return [output_file(target / f"{stem}.html", Output.PAGE, "--report") for stem in stems]


def _monitor_log(formula: Formula, paths: list[Path], request: Request, page: Path | None) -> MonitoredLog:
    path = paths[0] if len(paths) == 1 else " + ".join(map(str, paths))
    try:
        trace, notes = read_log(paths, request)
        with naming(path):
            explanation = explain(formula, trace)
            if explanation.evaluation.verdict is not Verdict.UNKNOWN and not explanation.causes:
                raise FalsumError("No sample bears on the verdict, so nothing was checked.")
    except FalsumError as error:  # the other files still get their verdicts
        return MonitoredLog(path, error=error)
    start, end = explanation.trace.time[[0, -1]]
    if start > trace.time[0] or end < trace.time[-1]:
        notes.append(f"Judged from time {start:.13g} to {end:.13g}, where all the signals are known.")
    if page is not None:
        from falsum.report.page import write_trace_page

        write_trace_page(explanation, page, str(path))
    return MonitoredLog(path, explanation, notes, page)
