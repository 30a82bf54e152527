"""The results of Dymola and OpenModelica: a MAT file of names, and of matrices that aliases share."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.trace import time_stamps
from falsum.logs.headers import Header
from falsum.logs.log import Recording, Series, through_library
from falsum.logs.request import Request

# A description ends as in `[K|degC]` or `[:#(type=Integer)]`: the unit, one for display, and the type.
_UNIT_AND_TYPE = re.compile(r"\[([^\[\]|:]*)(?:\|[^\[\]:]*)?(?::#\((.*)\))?\]$")
_DISCRETE = re.compile(r"type=(?!Real\b)")


def recognizes(path: Path, head: bytes) -> bool:
    return b"Aclass" in head[:200] and b"\0" in head


def open_log(path: Path, request: Request) -> Recording:
    with through_library("a Modelica result"):
        from scipy.io import loadmat

        return Result(loadmat(path, chars_as_strings=False, appendmat=False))


class Result(Recording):
    def __init__(self, variables: dict[str, np.ndarray]) -> None:
        kind, version, *more = _texts(variables["Aclass"])
        if kind != "Atrajectory":
            raise FalsumError(f"The file holds no signals over time, but a '{kind}'.")
        arrays = {name: np.asarray(one).T if "binTrans" in more else one for name, one in variables.items()}
        if version == "1.0":
            names = _texts(arrays["names"])
            descriptions, self.tables = [""] * len(names), {2: arrays["data"]}
            self.columns = [(2, number) for number in range(1, len(names) + 1)]
        else:
            names, descriptions = _texts(arrays["name"]), _texts(arrays["description"])
            self.columns = arrays["dataInfo"][:, :2].astype(int).tolist()
            self.tables = {
                table: arrays[f"data_{table}"] for table in {2} | {t for t, _ in self.columns if t}
            }
        self.clocks = {k: time_stamps(table[:, 0].copy()) for k, table in self.tables.items() if table.size}
        facts = [
            match.groups("") if (match := _UNIT_AND_TYPE.search(text)) else ("", "") for text in descriptions
        ]
        super().__init__([Header(name, name, unit) for name, (unit, _) in zip(names, facts, strict=True)][1:])
        self.held = [bool(_DISCRETE.search(kind)) for _, kind in facts[1:]]
        self.states_types = any(kind for _, kind in facts)  # Dymola does, and OpenModelica does not
        self.columns = self.columns[1:]  # the first is the time

    def series(self, places: Mapping[str, int], request: Request) -> Mapping[str, Series]:
        with through_library("a Modelica result"):
            return {name: self._series(index) for name, index in places.items()}

    def _series(self, index: int) -> Series:
        """A negative column is an alias with the opposite sign. Table 1 holds constants, and 0 means time."""
        table, column = self.columns[index]
        table = table or 2
        values = self.tables[table][:, abs(column) - 1] * (1 if column > 0 else -1)
        if table == 1:
            table, values = 2, np.full(self.clocks[2].size, values[0])
        unit = self.headers[index].unit
        is_known = self.states_types or unit or (values != values.round()).any()  # else it may be an Integer
        way = "hold" if self.held[index] else "linear"
        return Series(self.clocks[table], values, unit, way if is_known else None)


def _texts(letters: np.ndarray) -> list[str]:
    """The rows of a matrix of characters, each of which is a byte of UTF-8."""
    rows = ["".join(row).rstrip(" \0") for row in letters.tolist()]
    return [row.encode("latin-1", "replace").decode(errors="replace") for row in rows]
