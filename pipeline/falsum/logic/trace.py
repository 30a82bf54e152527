"""A run of a system: named signals over one time axis."""

import math
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from falsum.errors import FalsumError, unknown_name

_FLOAT = np.dtype(float)
_FIELDS = ("time", "signals", "units", "loop", "stopped", "assertion", "between", "interpolation", "recorded")
_GAP = "\uffff"  # Unicode keeps it free for a program's own use, so no label is this
BETWEEN = ("hold", "linear")  # what a signal may do from one sample to the next


def check_between(between: str | None) -> str | None:
    if between is not None and between not in BETWEEN:
        raise FalsumError(f"'between' must be 'hold' or 'linear', not {between!r}.")
    return between


def is_linear(values: ArrayLike, between: str | None) -> bool:
    """Whether a signal ramps between its samples. Booleans and text never do."""
    if between != "linear":
        return False
    array = np.asarray(values)
    if array.dtype.kind == "O":  # it has gaps
        return all(isinstance(value, Number) and not isinstance(value, bool) for value in array.flat)
    return array.dtype.kind in "fiu"


def time_stamps(time: ArrayLike) -> np.ndarray:
    """As floats. Dates become seconds since the first, and a single-precision 0.1 becomes 0.1."""
    if type(time) is np.ndarray and time.dtype == _FLOAT and time.ndim:
        return time
    try:
        stamps = np.atleast_1d(time)
        if stamps.size and isinstance(stamps.flat[0], datetime):  # as are those of pandas that have a zone
            dates = [one.astimezone(UTC) if one.tzinfo else one for one in stamps]
            return np.array([(one - dates[0]).total_seconds() for one in dates])
        if stamps.dtype.kind in "mM" and stamps.size:
            return (stamps - stamps.flat[0]) / np.timedelta64(1, "s")
        if stamps.dtype == np.float32:  # which holds six digits for certain
            scale = 10.0 ** (5 - np.floor(np.log10(np.abs(stamps, dtype=float) + 1e-30)))
            rounded = np.round(stamps * scale) / scale
            if (np.abs(rounded - stamps) <= 2 * np.spacing(np.abs(stamps))).all():
                return rounded
        return stamps.astype(float, copy=False)
    except (AttributeError, TypeError, ValueError) as error:
        raise FalsumError(f"Time must be a sequence of numbers: {error}.") from None


def as_written(time: np.ndarray) -> np.ndarray:
    """Stamps without the noise of arithmetic, so that `time <= 0.3` is true after three steps of 0.1."""
    step = (time[-1] - time[0]) / max(time.size - 1, 1)
    if not 1e-30 < step < 1e30:
        return time
    rounded = time.round(6 - math.floor(math.log10(step)))
    return np.where(np.abs(rounded - time) <= 1e-9 * step, rounded, time)


def as_array(values: Any) -> np.ndarray:
    """As `np.asarray`, which would drop a mask, make a label of a gap, and garble members of an Enum."""
    if hasattr(values, "filled") and np.ma.is_masked(values):
        return values.astype(float).filled(np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise FalsumError(
            "A signal has one value at each stamp, but this one has lists of several lengths."
        ) from None
    if array.ndim != 1 or array.dtype.kind not in ("UO" if isinstance(values, list | tuple) else "O"):
        return array
    if all(issubclass(kind, str) and not issubclass(kind, Enum) for kind in set(map(type, values))):
        return array
    items = [value.value if isinstance(value, Enum) else value for value in values]
    gaps = [not isinstance(item, str) and str(item) in ("None", "nan", "<NA>") for item in items]
    return np.where(gaps, np.nan, np.array(items, object)) if any(gaps) else np.asarray(items)


def storable(values: np.ndarray) -> np.ndarray:
    """Text with gaps is an array of objects, which only a pickle could hold. This makes it plain text."""
    if values.dtype.kind != "O":
        return values
    return np.array([_GAP if value != value else str(value) for value in values])


def from_storable(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "U" or not (gaps := values == _GAP).any():
        return values
    return np.where(gaps, np.nan, values.astype(object))


def same_values(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two signals are equal, with their gaps in the same places."""
    if first.shape != second.shape:
        return False
    return bool(((first == second) | ((first != first) & (second != second))).all())


class Trace(Mapping[str, np.ndarray]):
    """A run of a system, as a mapping from the names of `signals` to arrays over `time`.

    `signals` may be a DataFrame. `units` gives the unit of each by name, and that of the stamps as "time".
    Signals hold numbers, Booleans or text labels, one value per time stamp.

    A finite-state run has times 0, 1, 2, ... If it is a lasso, `loop` is the index of the state that
    follows the last one.

    `stopped` says why a simulation ended before its horizon. Such a trace is the beginning of a run, so
    unbounded operators do not end with it. `assertion` is the text of the model's assertion, if one failed.

    With `between` set to "hold" or "linear", formulas are judged in continuous time. `interpolation` states
    the same for single signals, and overrules it. Where signals have their own rates, `recorded` marks the
    rows at which each was sampled; its other rows repeat the latest value.
    """

    def __init__(
        self,
        time: ArrayLike,
        signals: Mapping[str, ArrayLike],
        units: Mapping[str, str] | None = None,
        loop: int | None = None,
        *,
        stopped: str | None = None,
        assertion: str | None = None,
        between: str | None = None,
        interpolation: Mapping[str, str] | None = None,
        recorded: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.time = time_stamps(time)
        self.signals = {name: as_array(values) for name, values in signals.items()}
        self.units = dict(units or {})
        self.loop, self.stopped, self.assertion = loop, stopped, assertion
        self.between = check_between(between)
        self.interpolation, self.recorded = dict(interpolation or {}), dict(recorded or {})
        for way in self.interpolation.values():
            check_between(way)
        for name, values in self.signals.items():
            if values.shape != self.time.shape:
                raise FalsumError(
                    f"Signal '{name}' has shape {values.shape}, but there are {self.time.size} time stamps."
                )

    def replace(self, **changes: Any) -> "Trace":
        """A trace that differs in these arguments."""
        return Trace(**{name: getattr(self, name) for name in _FIELDS} | changes)

    def rows(self, index: slice | np.ndarray) -> "Trace":
        """The trace at some of its rows, which `index` picks as it would in an array."""
        return self.replace(
            time=self.time[index],
            signals={name: values[index] for name, values in self.items()},
            recorded={name: marks[index] for name, marks in self.recorded.items()},
        )

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.signals:
            raise unknown_name("signal", name, self.signals)
        return self.signals[name]

    def __contains__(self, name: object) -> bool:
        return name in self.signals

    def __iter__(self) -> Iterator[str]:
        return iter(self.signals)

    def __len__(self) -> int:
        return len(self.signals)

    def __repr__(self) -> str:
        return f"Trace({self.time.size} samples of {', '.join(self.signals)})"


def as_trace(given: object) -> Trace:
    if not isinstance(given, Trace):
        raise FalsumError(
            f"Expected a trace, not {type(given).__name__}. Make one with falsum.Trace(time, signals), "
            "where signals may be a mapping or a DataFrame, or with falsum.read_trace(path)."
        )
    return given
