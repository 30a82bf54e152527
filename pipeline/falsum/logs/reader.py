"""From a log file to a trace."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from falsum.errors import FalsumError
from falsum.logic.formula import Formula, Roles
from falsum.logic.trace import Trace
from falsum.logic.units import SECONDS
from falsum.logs.clock import DATE_ORDERS, in_seconds, is_clock, read_time
from falsum.logs.headers import Header, find, find_clock, key
from falsum.logs.table import Column, ParquetTable
from falsum.logs.text import TextTable
from falsum.logs.values import NumberReader, holds_labels, labels

MAX_BYTES = 2_000_000_000


def read_trace(
    path: str | PathLike[str],
    signals: Formula | Collection[str] | None = None,
    time: str | None = None,
    *,
    step: float | None = None,
    time_unit: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    hold: bool = False,
    untimed: bool = False,
) -> Trace:
    """Read a CSV, TSV or Parquet file.

    `signals` are the names to read, or a formula that mentions them. A gap in one of them is an error,
    unless `hold` repeats the value above it. Without `signals` all columns are read, and gaps become NaN.
    `time` names the time column; a file without one needs `step`, or `untimed` to count in the unit "row".
    The rest settle what a file leaves ambiguous: `time_unit` as in "ms", `decimal` as "." or ",",
    and `dates` as "dmy", "mdy" or "ymd".
    """
    _check_option("time_unit", time_unit, [*SECONDS, "hh:mm", "mm:ss"])
    _check_option("decimal", decimal, [".", ","])
    _check_option("dates", dates, DATE_ORDERS)
    if step is not None and not 0 < step < math.inf:
        raise FalsumError(f"The step between rows must be a positive number, not {step}.")
    roles = None
    if isinstance(signals, Formula):
        roles = Roles([signals])
        signals = roles.names
    names = [signals] if isinstance(signals, str) else list(signals or ())
    with _naming(path):
        table = _open_table(Path(path), [*names, time] if time else names)
        headers = table.headers
        clock = [] if step else find_clock(headers, time, names)
        if not (clock or step or untimed):
            listed = ", ".join(header.text[:40] for header in headers[:20])
            raise FalsumError(
                f"No column is called 'time' or the like; there are: {listed}. "
                "Name it with --time COLUMN, or give the time between rows with --step."
            )
        if signals is None:
            places = {name: index for index, name in _all_names(headers).items() if index not in clock}
        else:
            places = {name: find(name, headers) for name in names if name != "time"}
        indices = list(dict.fromkeys([*clock, *places.values()])) or [0]
        numbers = NumberReader(decimal, table.separator, table.sample)
        columns = dict(zip(indices, table.columns(indices, numbers.usual_mark), strict=True))
        if not (size := len(columns[indices[0]].cells)):
            raise FalsumError("There are no rows below the header.")

        if not clock:
            stamps, unit = in_seconds(np.arange(size) * (step or 1.0), (time_unit or "") if step else "row")
        else:
            stamps, unit = read_time([columns[index] for index in clock], numbers, time_unit, dates)
        read, units = {}, {"time": unit}
        for name, index in places.items():
            column, units[name] = columns[index], headers[index].unit
            if clock[:1] == [index] and (key(name) in ("time", "t") or is_clock(column)):  # not `t_ms`
                cells, units[name] = stamps, unit
            elif holds_labels(column, expected=name in roles.labels if roles else None):
                cells = labels(column, roles.labels[name] if roles else ())
            else:
                cells = numbers.read(column)
            read[name] = _filled(column, cells, hold, strict=signals is not None)
    units["time"] = unit  # even if another column has that name
    return Trace(stamps, read, {name: unit for name, unit in units.items() if unit not in ("", "-", "1")})


def _open_table(path: Path, names: Collection[str]) -> ParquetTable | TextTable:
    """`names` are columns that the caller expects; they help to tell the header from a title."""
    if path.is_file():  # a pipe can be read only once
        with path.open("rb") as file:
            if file.read(4) == b"PAR1":
                return ParquetTable(path)
    if path.stat().st_size > MAX_BYTES:
        raise FalsumError(f"A text file may have {MAX_BYTES // 10**9} GB at most. Use Parquet.")
    return TextTable(path.read_bytes(), names)


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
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


def _filled(column: Column, cells: np.ndarray, hold: bool, strict: bool) -> np.ndarray:
    gaps = cells == "" if cells.dtype == object else np.isnan(cells)
    if not gaps.any():
        return cells
    present = np.flatnonzero(~gaps)
    # A slow signal's first value may be as late as its others, and then stands for the rows above it too.
    begins = present.size and present[0] <= np.diff(present).max(initial=1)
    if strict and not (hold and begins):
        advice = " With --hold, a gap repeats the value above it." if begins else ""
        raise column.error(int(gaps.argmax()), f"the value is missing.{advice}")
    first = present[0] if begins else 0
    return cells[np.maximum.accumulate(np.where(gaps, first, np.arange(gaps.size)))] if hold else cells
