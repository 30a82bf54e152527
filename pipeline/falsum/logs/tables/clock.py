"""From a time column to seconds."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from falsum.logic.units import SECONDS
from falsum.logs.log import UNDATED, Origin
from falsum.logs.request import DATE_ORDERS, Request
from falsum.logs.tables.column import Column
from falsum.logs.tables.values import NumberReader, is_text, labels, missing

_DAY = 86400.0
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_LATEST_EPOCH = 1e11  # in seconds since 1970, this is past the year 5000
_SERIAL_DATES = (36_526, 54_789)  # the years 2000 to 2050, as a spreadsheet counts days
_STAMP = (
    r"(?i)^(?P<date>.*?)[ T,_]*(?:(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-6]\d))?"
    r"(?:[.,](?P<fraction>\d+))?[\s\x{202f}]*(?P<half>[AP]M)?\s*(?:Z|UTC|GMT)?"
    r"(?:(?P<east>[-+]\d\d):?(?P<east_minutes>\d\d)?)?)?$"
)


def counted(rows: int, request: Request) -> tuple[np.ndarray, str]:
    """The stamps, and their unit, of rows that have none."""
    if request.step:
        return in_seconds(np.arange(rows) * float(request.step), request.time_unit or "")
    return np.arange(rows, dtype=float), "row"


def read_time(
    columns: list[Column], numbers: NumberReader, request: Request
) -> tuple[np.ndarray, str, Origin | None]:
    """From the columns of `find_clock`: the stamps and their unit. Clocks count from their first reading."""
    column, *others = _without_unit(columns[0]), *columns[1:]
    dates = next((other for other in others if other.header.is_date), None)
    named_unit = "s" if SECONDS.get(column.header.name.lower()) == 1 else ""
    unit, origin = request.time_unit or column.header.unit or named_unit, None
    cells = column.cells
    gaps = missing(cells) if is_text(column) else cells.is_null().to_numpy()
    if gaps.any():
        raise column.error(int(gaps.argmax()), "the time is missing.")
    if is_clock(column):
        (time, origin), unit = _clock(column, dates, unit, request.dates), "s"
    else:
        time, unit = in_seconds(numbers.read(column).astype(float, copy=False), unit)
        if unit != "s" and _LATEST_EPOCH < time[0] < np.inf:
            raise column.question(0, "{cell} is not in seconds, it seems", "time_unit", ["ms", "us", "ns"])
        calendar = column.header.keys & {"timestamp", "datetime", "date"} or time[-1] < time[0] + 1
        if not unit and calendar and _SERIAL_DATES[0] < time[0] < _SERIAL_DATES[1]:
            raise column.question(0, "{cell} may be a spreadsheet's date", "time_unit", ["d", "s"])
    if not np.isfinite(time).all():
        raise column.error(int(np.isfinite(time).argmin()), "{cell} is not a time.")
    if (backwards := time[1:] < time[:-1]).any():
        index = int(backwards.argmax())
        raise column.error(index + 1, f"time runs backwards, from {column.quoted(index)} to {{cell}}.")
    for other in others if unit in ("", "s") else ():
        if (fractions := _fractions(time, other, numbers)) is not None:
            if origin is not None:
                origin = origin._replace(nanoseconds=origin.nanoseconds + round(fractions[0] * 1e9))
            return time + (fractions - fractions[0] if origin else fractions), "s", origin
    return time, unit, origin


def _without_unit(column: Column) -> Column:
    """Moves a unit that follows each number, as in `0.1 sec`, to the header."""
    first = is_text(column) and re.fullmatch(r"[-+\d.,e]+ ?(\w+)", column.cells[0].as_py())
    if not (first and first[1] in SECONDS):
        return column
    spellings = "|".join(word for word, seconds in SECONDS.items() if seconds == SECONDS[first[1]])
    cells = pc.replace_substring_regex(column.cells, f" ?({spellings})$", "")
    return replace(column, header=replace(column.header, unit=first[1]), cells=cells)


def is_clock(column: Column) -> bool:
    """Whether it holds dates or times of day, rather than plain numbers."""
    if is_text(column):
        return bool(re.search(r"\d:\d|\d[-/.]\d+[-/.]\d|\d[- ][A-Za-z]{3}", column.cells[0].as_py()))
    return pa.types.is_temporal(column.cells.type)


def _fractions(time: np.ndarray, column: Column, numbers: NumberReader) -> np.ndarray | None:
    """The column in seconds, if it tells apart the rows that share a whole second."""
    if column.header.subsecond and (time == np.rint(time)).all() and (time[1:] == time[:-1]).any():
        fractions = numbers.read(column) * column.header.subsecond
        if ((fractions >= 0) & (fractions < 1)).all() and (np.diff(time + fractions) >= 0).all():
            return fractions
    return None


def in_seconds(time: np.ndarray, unit: str) -> tuple[np.ndarray, str]:
    """Stamps in a unit that is not known stay as they are."""
    scale = SECONDS.get(unit.lower())
    if scale is None:
        return time, unit
    with np.errstate(all="ignore"):
        if scale == _DAY:  # a spreadsheet's dates, which it keeps to the millisecond
            return ((time - time[0]) * _DAY).round(3), "s"
        return time * scale if scale >= 1 else time / round(1 / scale), "s"


def _since_first(cells: pa.ChunkedArray) -> tuple[np.ndarray, Origin]:
    ticks, per_second = cells.cast(pa.int64()).to_numpy(), round(1 / SECONDS[cells.type.unit])
    calendar = "UTC" if getattr(cells.type, "tz", None) else str(cells.type.id)
    return (ticks - ticks[0]) / per_second, Origin(calendar, int(ticks[0]) * 10**9 // per_second)


def _clock(column: Column, dates: Column | None, unit: str, order: str | None) -> tuple[np.ndarray, Origin]:
    cells = column.cells
    if not is_text(column):
        return _since_first(cells)
    for zone in (None, "UTC"):  # ISO 8601 is the usual form, and by far the quickest to read
        with suppress(pa.ArrowInvalid):
            cells[:1].cast(pa.timestamp("ns", zone))
            return _since_first(cells.cast(pa.timestamp("ns", zone)))
    fields = pc.extract_regex(cells, _STAMP)
    if fields.null_count:
        raise column.error(int(fields.is_null().to_numpy().argmax()), "{cell} is not a time.")

    def field(name: str) -> pa.ChunkedArray:
        return pc.struct_field(fields, name)

    def number(name: str, before: str = "0") -> np.ndarray:
        return pc.binary_join_element_wise(before, field(name), "").cast("float64").to_numpy()

    hours, half = number("hours"), pc.utf8_upper(field("half"))
    twelve, afternoon = pc.not_equal(half, "").to_numpy(), pc.equal(half, "PM").to_numpy()
    whole = (
        np.where(twelve, hours % 12 + 12 * afternoon, hours) * 3600
        + number("minutes") * 60
        + number("seconds")
    )
    east = pc.if_else(pc.equal(field("east"), ""), "0", field("east")).cast("float64").to_numpy()
    whole -= east * 3600 + np.copysign(number("east_minutes"), east) * 60
    fraction = number("fraction", "0.")
    days = Column(column.header, field("date"), column.row_of)
    days = days if dates is None or days.cells[0].as_py() else dates
    first_day = str(days.cells[0])
    if first_day or dates is not None:
        whole += _DAY * _days(days, order)
    elif (dated := pc.not_equal(field("date"), "").to_numpy()).any():
        raise column.error(int(dated.argmax()), "{cell} is not a time like those above it.")
    elif pc.all(pc.equal(field("seconds"), "")).as_py() and not twelve.any():  # 12:30
        if fraction.any() or unit.lower() in ("s", "mm:ss", "min:s"):
            whole /= 60
        elif unit.lower() not in ("min", "hh:mm", "h:mm"):
            raise column.question(0, "{cell} may be hours or minutes", "time_unit", ["hh:mm", "mm:ss"])
    if not first_day and whole.max() < _DAY:
        whole += _DAY * np.cumsum(np.diff(whole, prepend=whole[0]) <= -22 * 3600)  # past midnight
    origin = Origin(UNDATED + first_day, round((whole[0] + fraction[0]) * 1e9))
    return (whole - whole[0]) + (fraction - fraction[0]), origin


def _days(column: Column, given: str | None) -> np.ndarray:
    """Days since the first date. Its parts may stand in any order, if only one makes sense."""
    texts = labels(column)
    starts = np.flatnonzero(np.r_[True, texts[1:] != texts[:-1]])
    readings: list[list[int]] = []
    orders = []
    failure = 0
    for order in [given] if given else DATE_ORDERS:
        days = []
        try:
            for start in starts:
                days.append(_date(texts[start], order).toordinal())
        except (ValueError, OverflowError):
            failure = max(failure, int(start))
            continue
        reading = [day - days[0] for day in days]
        # A year of two digits seldom comes first, so ymd counts only if it gives the shortest log.
        if order != "ymd" or all(days == sorted(days) and reading[-1] < other[-1] for other in readings):
            readings.append(reading)
            orders.append(order)
    if not readings:
        raise column.error(failure, "{cell} is not a date.")
    if (differs := np.ptp(readings, axis=0) > 0).any():
        problem = "{cell} may start with the day, the month or the year"
        raise column.question(starts[differs.argmax()], problem, "dates", orders)
    return np.repeat(readings[0], np.diff(starts, append=texts.size))


def _date(text: str, order: str) -> date:
    if match := re.fullmatch(r"(\d+)([-/.]) ?(\d+)\2 ?(\d+)(?: 00:00:00[.0]*)?", text):
        first, second, third = int(match[1]), int(match[3]), int(match[4])
        if len(match[1]) == 4 or order == "ymd":
            return date(first + 2000 * (first < 100), second, third)
        day, month = (first, second) if order == "dmy" or match[2] == "." else (second, first)
        return date(third + 2000 * (third < 100), month, day)
    if match := re.fullmatch(r"(\d+) days?", text):  # how pandas writes a duration
        return date.fromordinal(int(match[1]) + 1)
    # What remains has a month's name. A text of any other form fails to unpack, with a ValueError.
    (month,) = (number for number, name in enumerate(_MONTHS, 1) if name in text.lower())
    day, year = map(int, re.findall(r"\d+", text))
    if day > 31 or (order == "ymd" and year <= 31):
        day, year = year, day
    return date(year + 2000 * (year < 100), month, day)
