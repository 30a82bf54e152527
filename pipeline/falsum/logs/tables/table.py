"""From columns to a trace."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.structure import windows
from falsum.logic.trace import Trace
from falsum.logs.headers import find_clock, key
from falsum.logs.log import Log
from falsum.logs.request import Request
from falsum.logs.tables.clock import counted, is_clock, read_time
from falsum.logs.tables.column import Column
from falsum.logs.tables.values import NumberReader, holds_labels, labels


class Table(Log):
    separator = ""
    sample: Sequence[str] = ()  # some cells of all columns, which may show the decimal mark
    labelled: frozenset[str] = frozenset()  # a stream's later labels may all look like numbers or gaps

    @abstractmethod
    def columns(self, indices: Sequence[int], request: Request, mark: str | None) -> list[Column]:
        """As typed values where those, with the decimal `mark`, are beyond doubt; otherwise as text."""

    def read(self, request: Request) -> Trace:
        clock = [] if request.step else find_clock(self.headers, request.time)
        if not clock:
            check_untimed(request, [header.text for header in self.headers])
        places = {name: k for name, k in self.places(request).items() if request.names or k not in clock}
        indices = list(dict.fromkeys([*clock, *places.values()])) or [0]
        numbers = NumberReader(request.decimal, self.separator, self.sample)
        columns = dict(zip(indices, self.columns(indices, request, numbers.usual_mark), strict=True))
        if not (size := len(columns[indices[0]].cells)):
            raise FalsumError("There are no rows below the header.")
        if clock:
            stamps, unit, self.origin = read_time([columns[k] for k in clock], numbers, request)
        else:
            stamps, unit = counted(size, request)
        signals, units = {}, {}
        for name, index in places.items():
            column = columns[index]
            if clock[:1] == [index] and (key(name) in ("time", "t") or is_clock(column)):  # not `t_ms`
                signals[name], units[name] = stamps, unit
            else:
                signals[name], units[name] = self._signal(name, column, numbers, request), column.header.unit
        units["time"] = unit  # even if another column has that name
        units = {name: unit for name, unit in units.items() if unit not in ("", "-", "1")}
        clocks = {name: "linear" for name, index in places.items() if clock[:1] == [index]}
        return Trace(stamps, signals, units, stopped=self.stopped, interpolation=clocks)

    def _signal(self, name: str, column: Column, numbers: NumberReader, request: Request) -> np.ndarray:
        wanted = request.roles.labels.get(name, ()) if request.roles else None
        if name in self.labelled or holds_labels(column, wanted):
            self.labelled |= {name}
            cells = labels(column, wanted or ())
        else:
            cells = numbers.read(column)
        gaps = cells == "" if cells.dtype == object else np.isnan(cells)
        if not gaps.any():
            return cells
        present = np.flatnonzero(~gaps)
        # A slow signal's first value may be as late as its others, and then stands for the rows above it too.
        begins = present.size and present[0] <= np.diff(present).max(initial=1)
        if request.hold:
            sources = np.maximum.accumulate(np.where(gaps, present[0] if begins else 0, np.arange(gaps.size)))
            cells, gaps = cells[sources], gaps[sources]
        if request.names is None or not gaps.any():
            return cells
        if not request.partial:  # finding the row takes a second pass
            advice = " With --hold, a gap repeats the value above it." if begins else ""
            self.tolerate(column.error(int(gaps.argmax()), f"the value is missing.{advice}"), request)
        return np.where(gaps, np.nan, cells)


def check_untimed(request: Request, names: Sequence[str]) -> None:
    """Raises if a log without stamps needs them. A formula without windows needs only the order of rows."""
    needs_time = request.formula is None or windows(request.formula) or "time" in (request.names or ())
    if needs_time and not (request.step or request.untimed):
        listed = ", ".join(name[:40] for name in names[:20])
        raise FalsumError(
            f"No column is called 'time' or the like; there are: {listed}. "
            "Name it with --time COLUMN, or give the time between rows with --step."
        )
