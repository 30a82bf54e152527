"""From a log file to a trace."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from falsum.errors import FalsumError
from falsum.logic.formula import Formula, Roles
from falsum.logic.monitor import evaluate
from falsum.logic.structure import windows
from falsum.logic.trace import Trace
from falsum.logic.units import SECONDS
from falsum.logic.verdict import Verdict
from falsum.logs.ambiguity import agreed_reading, check_time_unit
from falsum.logs.clock import DATE_ORDERS, in_seconds, is_clock, read_time
from falsum.logs.headers import Header, find, find_clock, key
from falsum.logs.table import Column, ParquetTable
from falsum.logs.text import TextTable
from falsum.logs.values import NumberReader, holds_labels, labels

MAX_BYTES = 2_000_000_000


@dataclass(frozen=True)
class Options:
    """What the caller says about a file."""

    time: str | None = None  # the time column
    step: float | None = None  # the time between rows, in place of a column
    time_unit: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header_row: int | None = None  # as an editor counts; all above it is skipped
    hold: bool = False  # a gap repeats the value above it
    untimed: bool = False  # without a time column, time counts in the unit "row"
    partial: bool = False  # gaps become NaN, and a last row that lacks cells ends the trace as `stopped`
    crashed: bool = False  # with `partial`: a last row without a line end may have lost digits, and goes too

    def __post_init__(self) -> None:
        _check_option("time_unit", self.time_unit, [*SECONDS, "hh:mm", "mm:ss"])
        _check_option("decimal", self.decimal, [".", ","])
        _check_option("dates", self.dates, DATE_ORDERS)
        if self.step is not None and not 0 < self.step < math.inf:
            raise FalsumError(f"The step between rows must be a positive number, not {self.step}.")


def read_trace(
    path: str | PathLike[str],
    signals: Formula | Collection[str] | None = None,
    time: str | None = None,
    **options: Any,
) -> Trace:
    """Read a CSV, TSV or Parquet file.

    `signals` are the names to read, or a formula that mentions them. A gap in one of them, or a fact that
    the file leaves open, is an error, unless it cannot change the formula's verdict. Without `signals` all
    columns are read, and gaps become NaN. `time` names the time column; a file without one needs `step`.
    `time_unit` is as in "ms", `decimal` is "." or ",", `dates` is "dmy", "mdy" or "ymd", `header_row` counts
    from 1, and with `hold` a gap repeats the value above it.
    """
    return read_log(path, signals, Options(time, **options))[0]


def read_log(
    path: str | PathLike[str], signals: Formula | Collection[str] | None, options: Options
) -> tuple[Trace, list[str]]:
    """As `read_trace`, with notes on what was assumed."""
    with naming(path):
        log = _Log(Path(path), signals, options)
        if log.formula is None:
            return log.read(), list(log.table.notes)
        assumed, trace = agreed_reading(log.read, log.formula)
        if log.first_gap is not None:
            result = evaluate(log.formula, trace)
            if result.verdict is Verdict.UNKNOWN and result.undefined:
                raise log.first_gap
    flags = [f"--{option.replace('_', '-')} '{choice}'" for option, choice in assumed.items()]
    notes = [f"Read as with {flag}. Another reading may change the figures." for flag in flags]
    return trace, [*log.table.notes, *notes]


class _Log:
    """An open file, which can be read in several ways."""

    def __init__(self, path: Path, signals: Formula | Collection[str] | None, options: Options) -> None:
        self.formula = signals if isinstance(signals, Formula) else None
        self.roles = Roles([signals]) if isinstance(signals, Formula) else None
        names: Any = self.roles.names if self.roles else [signals] if isinstance(signals, str) else signals
        self.names: list[str] | None = None if names is None else list(names)
        self.options = options
        self.first_gap: FalsumError | None = None  # raised only if the verdict depends on a gap
        self.table = _open_table(
            path, [*(self.names or ()), *filter(None, [options.time])], options.header_row
        )
        self.stopped = None
        if (
            options.partial
            and isinstance(self.table, TextTable)
            and self.table.drop_torn_row(options.crashed)
        ):
            self.stopped = f"the last row of {path.name} is incomplete"

    def read(self, **assumed: Any) -> Trace:
        options, table, headers = replace(self.options, **assumed), self.table, self.table.headers
        clock = [] if options.step else find_clock(headers, options.time)
        if not (clock or options.step or options.untimed) and self._needs_time():
            listed = ", ".join(header.text[:40] for header in headers[:20])
            raise FalsumError(
                f"No column is called 'time' or the like; there are: {listed}. "
                "Name it with --time COLUMN, or give the time between rows with --step."
            )
        if self.names is None:
            places = {name: index for index, name in _all_names(headers).items() if index not in clock}
        else:
            places = {name: find(name, headers) for name in self.names if name != "time"}
        indices = list(dict.fromkeys([*clock, *places.values()])) or [0]
        numbers = NumberReader(options.decimal, table.separator, table.sample)
        columns = dict(zip(indices, table.columns(indices, numbers.usual_mark), strict=True))
        if not (size := len(columns[indices[0]].cells)):
            raise FalsumError("There are no rows below the header.")

        if clock:
            stamps, unit = read_time([columns[k] for k in clock], numbers, options.time_unit, options.dates)
        elif options.step:
            stamps, unit = in_seconds(np.arange(size) * float(options.step), options.time_unit or "")
        else:
            stamps, unit = np.arange(size, dtype=float), "row"
        signals, units = {}, {}
        for name, index in places.items():
            if clock[:1] == [index] and (
                key(name) in ("time", "t") or is_clock(columns[index])
            ):  # not `t_ms`
                signals[name], units[name] = stamps, unit
            else:
                signals[name], units[name] = self._signal(name, columns[index], numbers), headers[index].unit
        units["time"] = unit  # even if another column has that name
        units = {name: unit for name, unit in units.items() if unit not in ("", "-", "1")}
        trace = Trace(stamps, signals, units, stopped=self.stopped)
        if self.formula is not None and unit != "s" and not options.time_unit:
            check_time_unit(self.formula, trace, stepped=not clock)
        return trace

    def _needs_time(self) -> bool:
        """A formula without windows needs only the order of the rows."""
        return self.formula is None or bool(windows(self.formula)) or "time" in (self.names or ())

    def _signal(self, name: str, column: Column, numbers: NumberReader) -> np.ndarray:
        roles = self.roles
        if holds_labels(column, expected=name in roles.labels if roles else None):
            cells = labels(column, roles.labels[name] if roles else ())
        else:
            cells = numbers.read(column)
        gaps = cells == "" if cells.dtype == object else np.isnan(cells)
        if not gaps.any():
            return cells
        present = np.flatnonzero(~gaps)
        # A slow signal's first value may be as late as its others, and then stands for the rows above it too.
        begins = present.size and present[0] <= np.diff(present).max(initial=1)
        if self.options.hold:
            sources = np.maximum.accumulate(np.where(gaps, present[0] if begins else 0, np.arange(gaps.size)))
            cells, gaps = cells[sources], gaps[sources]
        if self.names is None or not gaps.any():
            return cells
        if not self.options.partial:
            advice = " With --hold, a gap repeats the value above it." if begins else ""
            error = column.error(int(gaps.argmax()), f"the value is missing.{advice}")
            if self.formula is None:
                raise error
            self.first_gap = self.first_gap or error
        return np.where(gaps, np.nan, cells)


def _open_table(path: Path, names: Collection[str], header_row: int | None) -> ParquetTable | TextTable:
    """`names` are columns that the caller expects; they help to tell the header from a title."""
    if path.is_file():  # a pipe can be read only once
        with path.open("rb") as file:
            if file.read(4) == b"PAR1":
                return ParquetTable(path)
    if path.stat().st_size > MAX_BYTES:
        raise FalsumError(f"A text file may have {MAX_BYTES // 10**9} GB at most. Use Parquet.")
    return TextTable(path.read_bytes(), names, header_row)


@contextmanager
def naming(path: str | PathLike[str]) -> Iterator[None]:
    """Puts the file's name in front of any error."""
    try:
        yield
    except (FalsumError, pa.ArrowException, UnicodeError) as error:
        raise FalsumError(f"{path}: {error}") from None
    except OSError as error:
        raise FalsumError(f"{path}: {error.strerror or error}.") from None


def _all_names(headers: list[Header]) -> dict[int, str]:
    """Each named column's name; its whole header, where two would share a name."""
    counts = Counter(header.name for header in headers)
    names = {k: h.name if counts[h.name] == 1 else h.text for k, h in enumerate(headers) if h.name}
    for name, count in Counter(names.values()).items():
        if count > 1:
            find(name, headers)  # raises, naming the columns
    return names


def _check_option(name: str, value: str | None, allowed: list[str]) -> None:
    if value is not None and value not in allowed:
        raise FalsumError(f"The option {name} must be one of {' '.join(allowed)}, not {value!r}.")
