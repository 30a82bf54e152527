"""An open log. Each format makes a `Table` of rows, or a `Recording` of signals with stamps of their own."""

import io
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import NamedTuple

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.formula import Arithmetic, Node, Number, signal_names, timed_terms
from falsum.logic.labels import respellings
from falsum.logic.rates import merged
from falsum.logic.terms import term_values
from falsum.logic.trace import Trace
from falsum.logs.headers import Header, all_names, find
from falsum.logs.request import Request

MAX_CELLS = 500_000_000  # of signals at several rates, each spread over the stamps of all: about 4 GB
UNDATED = "midnight"  # the calendar of times of day


class Origin(NamedTuple):
    """The instant at which a log's time is zero."""

    calendar: str  # two origins can be compared only if this is the same
    nanoseconds: int


class Series(NamedTuple):
    time: np.ndarray
    values: np.ndarray
    unit: str = ""
    interpolation: str | None = None  # if the format states it
    error: np.ndarray | None = None  # how far the rounding in a conversion may have moved each value


class Log(ABC):
    def __init__(self, headers: Sequence[Header], origin: Origin | None = None) -> None:
        self.headers, self.origin = list(headers), origin
        self.notes: list[str] = []  # what the user should know about the reading
        self.stopped: str | None = None  # why the file ends before the run did
        self.flaw: FalsumError | None = None  # to be raised if it leaves the formula's verdict open

    @abstractmethod
    def read(self, request: Request) -> Trace: ...

    def places(self, request: Request) -> dict[str, int]:
        """For each signal that is asked for, the index of its header."""
        if request.names is None:
            return all_names(self.headers)
        return {name: find(name, self.headers) for name in request.names if name != "time"}

    def tolerate(self, flaw: FalsumError, request: Request) -> None:
        """Data is missing. That is an error, unless there is a formula whose verdict does not need it."""
        if request.formula is None and not request.partial:
            raise flaw
        self.flaw = self.flaw or flaw

    def cut_short(self, request: Request) -> None:
        self.stopped = "the file is cut short"
        self.tolerate(FalsumError("The file is cut short. It can show a violation, but no more."), request)


class Recording(Log):
    time_unit = "s"

    @abstractmethod
    def series(self, places: Mapping[str, int], request: Request) -> Mapping[str, Series]:
        """The signals of the headers at these `places`."""

    def read(self, request: Request) -> Trace:
        try:
            places = self.places(request)
        except FalsumError as error:  # the notes may say why a name is not known
            if self.notes:
                error.args = (" ".join([str(error), *self.notes]),)
            raise
        if not places:
            raise FalsumError(" ".join(["There is no signal to read.", *self.notes]))
        signals, skipped = {}, []
        for name, one in self.series(places, request).items():
            if one.values.size and one.values.ndim == 1 and one.values.dtype.kind in "fiubUO":
                signals[name] = _as_meant(name, one, request)
            elif request.names is None:
                skipped.append(name)
            else:
                raise FalsumError(f"'{name}' holds no single numbers or labels over time.")
        if skipped:
            self.notes.append(f"No single numbers or labels over time, so not read: {', '.join(skipped)}.")
        return joined(signals, self.time_unit).replace(stopped=self.stopped)


def joined(signals: Mapping[str, Series], time_unit: str) -> Trace:
    clocks = {id(one.time): one.time.size for one in signals.values()}
    if not clocks:
        raise FalsumError("There are no samples.")
    if len(set(clocks.values())) > 1 and sum(clocks.values()) * len(signals) > MAX_CELLS:
        raise FalsumError(f"{len(signals):,} signals at their own rates are too many. Name those to read.")
    units = {name: one.unit for name, one in signals.items()} | {"time": time_unit}
    return merged(
        {name: (one.time, one.values) for name, one in signals.items()},
        {name: unit for name, unit in units.items() if unit not in ("", "-", "1")},
        {name: one.interpolation for name, one in signals.items() if one.interpolation},
    )


def _as_meant(name: str, series: Series, request: Request) -> Series:
    """Integers take no values in between. A 0.1 that was rounded is not above the formula's 0.1."""
    values, formula = series.values, request.formula
    if values.dtype.kind in "iu":
        return series._replace(interpolation=series.interpolation or "hold")
    if request.roles and name in request.roles.labels and values.dtype.kind in "UO":
        return series._replace(values=_respelled(name, values, request.roles.labels[name]))
    if formula is None or values.dtype.kind != "f" or (values.itemsize == 8 and series.error is None):
        return series
    for limit in {sign * number for number in _numbers(formula) for sign in (1, -1)}:
        with np.errstate(over="ignore"):
            nearest = float(series.values.dtype.type(limit))
        if np.isfinite(nearest) and (nearest != limit or series.error is not None):
            equal = np.abs(series.values - nearest) <= (0 if series.error is None else series.error)
            values = np.where(equal, np.float64(limit), values) if equal.any() else values
    return series._replace(values=values)


def _respelled(name: str, values: np.ndarray, wanted: Collection[str]) -> np.ndarray:
    """As in tables, a label may be in another letter case than the formula's, or padded otherwise."""
    found = {label for label in set(values.tolist()) if isinstance(label, str)}
    for other, label in respellings(sorted(found), wanted):
        if label in found:
            raise FalsumError(
                f"'{name}' has '{label}' and '{other}', which differ only in case, padding or encoding."
            )
        values = np.where(values == other, label, values)
    return values


def _numbers(node: Node) -> Iterator[float]:
    if isinstance(node, Number | Arithmetic) and not signal_names(node) and not timed_terms(node):
        yield float(term_values(node, {}))
    for field in vars(node).values():
        for part in field if isinstance(field, tuple) else [field]:
            if isinstance(part, Node):
                yield from _numbers(part)


@contextmanager
def through_library(kind: str) -> Iterator[None]:
    """Around a format's library, which may be missing, or may print or raise anything on a bad file."""
    try:
        with redirect_stdout(io.StringIO()):
            yield
    except ImportError as error:
        raise FalsumError(f"Reading {kind} needs {error.name}: pip install 'falsum[logs]'") from None
    except FalsumError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"[:300]
        raise FalsumError(f"The file is damaged or cut short, or is not {kind} ({cause}).") from None
