"""MATLAB's arrays and structures, in MAT files of any version."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.exceptions import ComplexWarning

from falsum.errors import FalsumError
from falsum.logic.trace import time_stamps
from falsum.logs.formats import modelica
from falsum.logs.headers import Header, find, find_clock
from falsum.logs.log import Recording, Series, through_library
from falsum.logs.mat_structure import check_variables
from falsum.logs.request import Request
from falsum.logs.tables.clock import counted, in_seconds
from falsum.logs.tables.table import check_untimed

MAX_COLUMNS = 2000  # a wider matrix, such as an image, gives no signals
_NUMERIC = (b"double", b"single", b"logical", b"int", b"uint")


def recognizes(path: Path, head: bytes) -> bool:
    is_mat = head.startswith(b"MATLAB ") or path.suffix.lower() == ".mat"
    return is_mat and b"\0" in head and not modelica.recognizes(path, head)


def open_log(path: Path, request: Request) -> Recording:
    with through_library("a MAT file"):
        from scipy.io import loadmat, matlab, whosmat

        version, _ = matlab.matfile_version(str(path), appendmat=False)
        if version == 2:  # which MATLAB calls 7.3
            import h5py

            with h5py.File(path) as file:
                return Workspace({name: _from_hdf5(file[name]) for name in _needed(list(file), request)})
        names = [name for name, _, _ in whosmat(path, appendmat=False)]
        if "Aclass" in names:
            return modelica.open_log(path, request)
        wanted = _needed(names, request)
        if version == 1:
            check_variables(path, [name in wanted for name in names])
        load = partial(loadmat, path, appendmat=False, simplify_cells=True, variable_names=wanted)
        # MATLAB packs whole doubles as integers. Undoing that, scipy drops imaginary parts with a warning.
        with warnings.catch_warnings(record=True, action="always", category=ComplexWarning) as dropped:
            variables = load(mat_dtype=True)
        if dropped:
            variables = _with_complex(variables, load())
        return Workspace({name: variables.get(name) for name in wanted})


def _with_complex(typed: Any, stored: Any) -> Any:
    if isinstance(typed, dict):
        return {name: _with_complex(part, stored[name]) for name, part in typed.items()}
    if isinstance(typed, list):
        return list(map(_with_complex, typed, stored))
    return stored if np.iscomplexobj(stored) else typed


def _needed(names: list[str], request: Request) -> list[str]:
    names = [name for name in names if not name.startswith(("#", "__"))]  # MATLAB's own records
    needed = request.needed(names)
    return [name for name in names if name in needed or Header.read(name).is_time]


def _from_hdf5(node: Any) -> Any:
    """As scipy gives it for older versions. None for an object."""
    kind = bytes(node.attrs.get("MATLAB_class", b"double"))
    if hasattr(node, "keys"):
        return {name: _from_hdf5(part) for name, part in node.items()} if kind == b"struct" else None
    if not kind.startswith(_NUMERIC) or "MATLAB_empty" in node.attrs:
        return None
    return node[()].T.squeeze()


class Workspace(Recording):
    """A vector takes its stamps from the nearest time vector: in its structure, or in one around that."""

    def __init__(self, variables: dict[str, Any]) -> None:
        super().__init__([])
        self.vectors: list[np.ndarray] = []
        self.scopes: list[str] = []  # of each vector, the structure that holds it, as in "out.engine."
        self.unread: list[str] = []
        self._add(variables, "", set())
        if self.unread:
            listed = ", ".join(self.unread[:10])
            self.notes.append(f"Not read: {listed}. Save timetables and the like as plain, real arrays.")
        if not self.headers:
            raise FalsumError(" ".join(["There are no arrays of numbers.", *self.notes]))

    def _add(self, structure: dict[str, Any], scope: str, lengths: set[int]) -> None:
        """`lengths` are those of the time vectors in sight."""
        lengths = lengths | {np.size(value) for name, value in structure.items() if Header.read(name).is_time}
        for name, value in _members(structure):
            if isinstance(value, dict):
                self._add(value, f"{scope}{name}.", lengths)
            elif (array := np.asarray(value if not isinstance(value, list) else None)).dtype.kind in "fiub":
                for suffix, vector in _vectors(array, lengths):
                    full, label = scope + name + suffix, structure.get("label")
                    aliases = (label + suffix,) if name == "values" and isinstance(label, str) else ()
                    self.headers.append(Header(full, full, "", aliases))  # Simulink labels its `values`
                    self.vectors.append(vector)
                    self.scopes.append(scope)
            elif array.dtype.kind != "U":
                self.unread.append(scope + name)

    def places(self, request: Request) -> dict[str, int]:
        places = super().places(request)
        if request.names is not None:
            return places
        clocks = {index: self._clock(index, request) for index in places.values()}
        timed = {index for index, clock in clocks.items() if clock is not None and self._fits(index, clock)}
        return {
            name: k for name, k in places.items() if (k in timed or not timed) and k not in clocks.values()
        }

    def series(self, places: Mapping[str, int], request: Request) -> Mapping[str, Series]:
        longest = max(self.vectors[index].size for index in places.values())
        series, units = {}, set()
        for name, index in places.items():
            values, clock = self.vectors[index], self._clock(index, request)
            if clock is None:
                check_untimed(request, [header.text for header in self.headers])
                time, unit = counted(longest, request)
            else:
                unit = request.time_unit or self._own_header(clock).unit
                time, unit = in_seconds(time_stamps(self.vectors[clock]), unit)
            if values.size not in (1, time.size):
                raise FalsumError(
                    f"'{name}' has {values.size} values, but there are {time.size} time stamps."
                )
            series[name] = Series(time, np.broadcast_to(values, time.shape).copy())
            units.add(unit)
        if len(units) > 1:
            raise FalsumError("The signals' time vectors differ in their units, or some have none.")
        self.time_unit = units.pop()
        return series

    def _clock(self, index: int, request: Request) -> int | None:
        if request.step:
            return None
        if request.time:
            return find(request.time, self.headers)
        around = [k for k, scope in enumerate(self.scopes) if self.scopes[index].startswith(scope)]
        times = [k for k in around if self._own_header(k).is_time]
        times = [k for k in times if len(self.scopes[k]) == max(len(self.scopes[other]) for other in times)]
        times = [k for k in times if self._fits(index, k)] or times[:1]
        found = find_clock([replace(self._own_header(k), text=self.headers[k].text) for k in times], None)
        return times[found[0]] if found else None

    def _own_header(self, index: int) -> Header:
        return Header.read(self.headers[index].text.removeprefix(self.scopes[index]))

    def _fits(self, index: int, clock: int) -> bool:
        return self.vectors[index].size in (1, self.vectors[clock].size)


def _members(structure: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """With an array of structures as its elements, counted from 1."""
    for name, value in structure.items():
        if isinstance(value, list) and all(isinstance(element, dict) for element in value):
            yield from ((f"{name}[{number}]", element) for number, element in enumerate(value, 1))
        else:
            yield name, value


def _vectors(array: np.ndarray, lengths: set[int]) -> list[tuple[str, np.ndarray]]:
    """A matrix's columns, or its rows if only those are as long as time, or with no time are longer."""
    if array.ndim < 2:
        return [("", array.ravel())] if array.size else []
    rows, columns = array.shape[:2]
    if rows not in lengths and (columns in lengths or columns > rows):
        array = array.swapaxes(0, 1)
    if array.ndim > 2 or array.shape[1] > MAX_COLUMNS:
        return []
    return [(f"[{number}]", column) for number, column in enumerate(array.T, 1)]
