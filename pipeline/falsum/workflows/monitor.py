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
from falsum.logs.reader import Options, naming, read_log
from falsum.output_files import Output, output_file
from falsum.workflows.config.reader import read_formula


@dataclass(frozen=True)
class MonitoredLog:
    """One file's explanation or, where there is none, the error that prevented it."""

    path: Path
    explanation: Explanation | None = None
    notes: Sequence[str] = ()  # what the reader assumed
    page: Path | None = None
    error: FalsumError | None = None


def monitor(
    formula: str,
    files: Sequence[str | PathLike[str]],
    constants: Mapping[str, Any] | None = None,
    report: str | PathLike[str] | None = None,
    **options: Any,
) -> Iterator[MonitoredLog]:
    """One result a file, each as soon as it is ready. `options` are those of `read_trace`.

    `formula` may name a .stl file. `report` names a page to write, or a folder for one page a file.
    """
    text, paths = read_formula(formula), [Path(file) for file in files]
    for name in constants or ():
        if not re.search(rf"\b{re.escape(name)}\b", text):
            raise FalsumError(f"--const sets '{name}', which the formula does not mention.")
    requirement, reading = with_a_past(parse(text, constants)), Options(**options)
    pages = [None] * len(paths) if report is None else _pages(Path(report), paths)
    return (_monitor_log(requirement, path, reading, page) for path, page in zip(paths, pages, strict=True))


def _pages(target: Path, files: list[Path]) -> list[Path]:
    if target.suffix.lower() in (".html", ".htm"):
        if len(files) > 1:
            raise FalsumError("With several files, --report names a folder; each gets its own page in it.")
        return [output_file(target, Output.PAGE, "--report")]
    stems = [path.stem for path in files]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
    return [output_file(target / f"{stem}.html", Output.PAGE, "--report") for stem in stems]


def _monitor_log(formula: Formula, path: Path, options: Options, page: Path | None) -> MonitoredLog:
    try:
        trace, notes = read_log(path, formula, options)
        with naming(path):
            explanation = explain(formula, trace)
            if explanation.evaluation.verdict is not Verdict.UNKNOWN and not explanation.causes:
                raise FalsumError("No sample bears on the verdict, so nothing was checked.")
    except FalsumError as error:  # the other files still get their verdicts
        return MonitoredLog(path, error=error)
    if page is not None:
        from falsum.report.page import write_trace_page

        write_trace_page(explanation, page, str(path))
    return MonitoredLog(path, explanation, notes, page)
