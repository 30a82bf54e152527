"""From log files to a trace."""

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from falsum.logic.formula import Formula
from falsum.logic.monitor import evaluate
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.logs.ambiguity import agreed_reading, check_resolution, check_time_unit
from falsum.logs.formats import naming, open_log
from falsum.logs.headers import Header
from falsum.logs.log import Log
from falsum.logs.request import Request
from falsum.logs.several import SeveralFiles

File = str | PathLike[str]


def read_trace(
    path: File | Sequence[File],
    signals: Formula | Collection[str] | None = None,
    time: str | None = None,
    **options: Any,
) -> Trace:
    """Read a table, a MAT, MDF, ULog, MCAP or SPICE file or a ROS bag, or a list of such as one trace.

    `signals` are the names to read, or a formula that mentions them. A gap in one of them, or a fact that
    the file leaves open, is an error, unless it cannot change the formula's verdict. Without `signals` all
    are read, and gaps become NaN. `time` names the time column; a file without one needs `step`.
    `time_unit` is as in "ms", `decimal` is "." or ",", `dates` is "dmy", "mdy" or "ymd", `header_row` and
    `run` count from 1, and with `hold` a gap repeats the value above it.
    """
    paths = [path] if isinstance(path, str | PathLike) else path
    return read_log([Path(one) for one in paths], Request.of(signals, time=time, **options))[0]


def read_log(paths: Sequence[Path], request: Request) -> tuple[Trace, list[str]]:
    """As `read_trace`, with notes on what was assumed."""
    if len(paths) != 1:
        return _settled(SeveralFiles(paths, request), request)
    with naming(paths[0]):
        return _settled(open_log(paths[0], request), request)


def contents(path: Path) -> tuple[list[Header], list[str]]:
    """A log's signals, and notes on any that cannot be read."""
    with naming(path):
        log = open_log(path, Request(partial=True))
    return log.headers, [*log.notes, str(log.flaw)] if log.flaw else log.notes


def _settled(log: Log, request: Request) -> tuple[Trace, list[str]]:
    formula = request.formula

    def read(**assumed: Any) -> Trace:
        reading = request.but(**assumed)
        trace = log.read(reading).replace(between=request.between)
        if formula is not None and trace.units.get("time") != "s" and not reading.time_unit:
            check_time_unit(formula, trace, stepped=bool(request.step))
        check_resolution(formula, trace)
        return trace

    if formula is None:
        return read(), log.notes
    assumed, trace = agreed_reading(read, formula)
    if log.flaw is not None and not request.partial:
        result = evaluate(formula, trace)
        if result.verdict is Verdict.UNKNOWN and (result.undefined or trace.stopped):
            raise log.flaw
    flags = [f"--{option.replace('_', '-')} '{choice}'" for option, choice in assumed.items()]
    notes = [f"Read as with {flag}. Another reading may change the figures." for flag in flags]
    return trace, [*dict.fromkeys(log.notes), *notes]
