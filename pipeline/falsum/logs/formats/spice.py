"""SPICE's raw files, binary or ASCII, as ngspice writes them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from falsum.errors import FalsumError
from falsum.logs.ambiguity import chosen_run
from falsum.logs.headers import Header
from falsum.logs.log import Recording, Series, through_library
from falsum.logs.request import Request

_HEADER = re.compile(
    rb"\s*Title:.*?^Flags:([^\n]*)$.*?^No\. Points:\s*(\d+).*?^Variables:(.*?)^(Binary|Values):\r?\n",
    re.S | re.M,
)
_UNITS = {"voltage": "V", "current": "A"}


class Plot(NamedTuple):
    """The result of one analysis."""

    headers: list[Header]
    rows: np.ndarray
    is_whole: bool


def recognizes(path: Path, head: bytes) -> bool:
    return head.startswith(b"Title:") and b"\nNo. Variables:" in head


def open_log(path: Path, request: Request) -> Recording:
    with through_library("a SPICE raw file"):
        plots = list(_plots(path.read_bytes()))
    return Transients([plot for plot in plots if plot.headers[0].name == "time"], plots[-1].is_whole, request)


class Transients(Recording):
    def __init__(self, plots: list[Plot], is_whole: bool, request: Request) -> None:
        if not plots:
            raise FalsumError("There is no transient analysis in the file.")
        super().__init__(list(dict.fromkeys(header for plot in plots for header in plot.headers[1:])))
        self.plots = plots
        if not is_whole:
            self.cut_short(request)

    def series(self, places: Mapping[str, int], request: Request) -> Mapping[str, Series]:
        headers, rows, _ = self.plots[chosen_run(len(self.plots), request.run)]
        time, columns = rows[:, 0].copy(), dict(zip(headers, rows.T, strict=True))
        wanted = {name: self.headers[index] for name, index in places.items()}
        return {
            name: Series(time, columns.get(header, time[:0]).copy(), header.unit, "linear")
            for name, header in wanted.items()
        }


def _plots(data: bytes) -> Iterator[Plot]:
    """The number of points is filled in last, so it is 0 in the file of a run that was killed."""
    place = 0
    while data[place : place + 100].strip():
        if not (match := _HEADER.match(data, place)):
            raise FalsumError(f"The file is damaged or cut short: byte {place} begins no whole header.")
        flags, points, variables, layout = match.groups()
        lines = [line.split() for line in variables.decode(errors="replace").strip().splitlines()]
        headers = [Header(name, name, _UNITS.get(kind, "")) for _, name, kind, *_ in lines]
        width, stated, start = len(headers) * (2 if b"complex" in flags else 1), int(points), match.end()
        if layout == b"Binary":
            count = min((len(data) - start) // (8 * width), stated or len(data))
            rows = np.frombuffer(data, "<f8", count * width, start).reshape(count, width)
            place = start + rows.nbytes if count == stated else len(data)
        else:  # each row begins with its number
            place = end if (end := data.find(b"Title:", start)) >= 0 else len(data)
            cells = data[start:place].rpartition(b"\n")[0].replace(b",", b" ").split()
            count = len(cells) // (width + 1)
            rows = np.array(cells[: count * (width + 1)], float).reshape(count, width + 1)[:, 1:]
        yield Plot(headers, rows, count == stated)
