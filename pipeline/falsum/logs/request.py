"""What the caller wants of a log, and says about it."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

from falsum.errors import FalsumError
from falsum.logic.formula import Formula, Roles
from falsum.logic.trace import BETWEEN
from falsum.logic.units import SECONDS
from falsum.logs.headers import key

DATE_ORDERS = ["dmy", "mdy", "ymd"]
_CHOICES = {
    "time_unit": [*SECONDS, "hh:mm", "mm:ss"],
    "decimal": [".", ","],
    "dates": DATE_ORDERS,
    "between": BETWEEN,
}


@dataclass(frozen=True)
class Request:
    names: tuple[str, ...] | None = None  # the signals to read, or None for all
    formula: Formula | None = None  # which mentions them
    time: str | None = None  # the time column
    step: float | None = None  # the time between rows, in place of a column
    time_unit: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header_row: int | None = None  # as an editor counts; all above it is skipped
    run: int | None = None  # counted from 1, in a file that holds several
    hold: bool = False  # a gap repeats the value above it
    between: str | None = None
    same_zero: bool = False  # several files count time from one instant, whatever dates they state
    untimed: bool = False  # without a time column, time counts in the unit "row"
    partial: bool = False  # gaps become NaN, and a file that is cut short gives a trace that has `stopped`
    crashed: bool = False  # with `partial`: a last row without a line end may have lost digits, and goes too

    def __post_init__(self) -> None:
        for name, allowed in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *allowed):
                raise FalsumError(f"The option {name} must be one of {' '.join(allowed)}, not {value!r}.")
        if self.step is not None and not (isinstance(self.step, Real) and 0 < self.step < math.inf):
            raise FalsumError(f"The step between rows must be a positive number, not {self.step!r}.")

    @staticmethod
    def of(signals: Formula | Collection[str] | None, **options: Any) -> "Request":
        if isinstance(signals, Formula):
            return Request(Roles([signals]).names, signals, **options)
        names = [signals] if isinstance(signals, str) else signals
        return Request(None if names is None else tuple(names), **options)

    def but(self, **changes: Any) -> "Request":
        return replace(self, **changes)

    @cached_property
    def roles(self) -> Roles | None:
        return None if self.formula is None else Roles([self.formula])

    @property
    def mentioned(self) -> list[str]:
        """All names that the caller expects in the file."""
        return [*(self.names or ()), *filter(None, [self.time])]

    def needed(self, groups: Collection[str]) -> list[str]:
        """Of a file's topics or variables, those with which the names begin; all, if one begins otherwise."""
        names = [name for name in self.mentioned if name != "time"]
        starts = {group: re.escape(key(group)) + r"([./\[]|\d+\.|$)" for group in groups}  # or an instance
        found = [[group for group in groups if re.match(starts[group], key(name))] for name in names]
        if self.names is None or not found or not all(found):
            return list(groups)
        return [group for group in groups if any(group in some for some in found)]
