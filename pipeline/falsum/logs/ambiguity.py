"""Facts that a file leaves open. The user is asked for one only if it decides the verdict."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.evaluation import too_short
from falsum.logic.formula import Formula
from falsum.logic.grid import Grid
from falsum.logic.monitor import evaluate
from falsum.logic.structure import windows
from falsum.logic.trace import Trace
from falsum.logic.units import SECONDS
from falsum.logic.verdict import Verdict

Reading = tuple[dict[str, Any], Trace]  # the options that were assumed, and the trace that they give


class Ambiguity(FalsumError):
    """The file can be read with each of `choices` for the reader's `option`."""

    def __init__(self, message: object, option: str = "", choices: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.option, self.choices = option, choices


def chosen_run(count: int, run: int | None) -> int:
    """The index of the run to read, in a file that holds `count` of them."""
    if run is None and count > 1:
        raise Ambiguity(f"The file holds {count} runs. Say --run 1 to {count}.", "run", range(1, count + 1))
    if run is not None and not 1 <= run <= count:
        raise FalsumError(f"There is no run {run}: the file holds {count}.")
    return (run or 1) - 1


def agreed_reading(read: Callable[..., Trace], formula: Formula, **assumed: Any) -> Reading:
    """The first reading of the file, if all give the same verdict. `read` takes options as keywords."""
    try:
        return assumed, read(**assumed)
    except Ambiguity as question:
        readings = []
        for choice in question.choices:
            try:
                readings.append(agreed_reading(read, formula, **assumed, **{question.option: choice}))
            except Ambiguity:
                raise question from None
            except FalsumError:  # the rest of the file rules this choice out, but no run may go unread
                if question.option == "run":
                    raise
        if len({evaluate(formula, trace).verdict for _, trace in readings}) != 1:
            raise
        return readings[0]


def check_time_unit(formula: Formula, trace: Trace, stepped: bool) -> None:
    """Raises where the stamps have no known unit and the formula needs one.

    A plain window counts in the stamps' own unit. It cannot be meant so if it never reaches a second row,
    unless the rows were `stepped` by the user.
    """
    reaches = [window.high for window in windows(formula) if 0 < window.high < np.inf]
    written = sorted({window.unit for window in windows(formula) if window.unit})
    steps = np.diff(trace.time)
    too_narrow = bool(reaches and steps.any() and not stepped) and min(reaches) < steps[steps > 0].min()
    if not (written or too_narrow):
        return
    units = list(dict.fromkeys(["s", "ms", "us", "ns", *written]))
    if too_narrow:
        problem = f"A window of {min(reaches):g} ends before the next row, and the file gives time no unit"
    else:
        problem = "The formula's windows have units, but the file gives time none"
        units = ["s", *(unit for unit in units[1:] if _tells_something(formula, trace, unit))]
    raise Ambiguity(f"{problem}: say --time-unit s, ms, us or ns.", "time_unit", units)


def check_resolution(formula: Formula | None, trace: Trace) -> None:
    """A double holds a stamp in seconds since 1970 to a quarter of a microsecond, and rows may be closer."""
    time = trace.time
    step = (time[-1] - time[0]) / max(time.size - 1, 1)
    if 0 < step < 8 * np.spacing(np.abs(time[[0, -1]]).max()) and formula and windows(formula):
        raise FalsumError(
            f"Stamps as large as {time[-1]:g} are too coarse for rows {step:.2g} apart. Count time from the "
            "first row, or give the time between rows with --step."
        )


def _tells_something(formula: Formula, trace: Trace, unit: str) -> bool:
    """False for a unit in which the log would be too short for any verdict."""
    scaled = trace.replace(time=trace.time * SECONDS[unit])
    return not too_short(formula, Grid(scaled.time)) or evaluate(formula, scaled).verdict != Verdict.UNKNOWN
