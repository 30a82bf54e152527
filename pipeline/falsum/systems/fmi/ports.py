"""Reading and writing an FMU's variables, with one FMI call for each type."""

from collections.abc import Callable, Mapping, Sequence
from ctypes import c_uint
from functools import partial
from typing import Any

import numpy as np
from fmpy import fmi2, fmi3

from falsum.systems.fmi.description import Scalar, size_of
from falsum.systems.fmi.instance import bound

_PYTHON_TYPES = {"Real": float, "Float32": float, "Float64": float, "Boolean": bool, "String": str}


class Port:
    """Variables that are read or written together, as a row of values. An array fills several columns."""

    def __init__(self, fmu: Any, version: int, scalars: Mapping[str, Scalar]) -> None:
        self._fmu, self.scalars = fmu, scalars
        by_type: dict[str, list[Any]] = {}
        for variable in dict.fromkeys(scalar.variable for scalar in scalars.values()):
            enumeration = "Integer" if version == 2 else "Int64"
            kind = enumeration if variable.type == "Enumeration" else variable.type
            by_type.setdefault(kind, []).append(variable)
        self._first_column: dict[Any, int] = {}
        self._calls: list[tuple[str, list[int], slice]] = []
        self._getters: list[Callable[[], list[Any]]] = []
        self._width = 0
        for kind, variables in by_type.items():
            first, references = self._width, [variable.valueReference for variable in variables]
            for variable in variables:
                self._first_column[variable] = self._width
                self._width += size_of(variable)
            self._calls.append((kind, references, slice(first, self._width)))
            self._getters.append(_getter(fmu, version, kind, references, self._width - first))
        self.continuous = {self.column(scalar) for scalar in scalars.values() if not scalar.held}

    def column(self, scalar: Scalar) -> int:
        return self._first_column[scalar.variable] + scalar.index

    def read(self) -> list[Any]:
        row: list[Any] = []
        for get in self._getters:
            row += get()
        return row

    def signals(self, rows: Sequence[list[Any]]) -> dict[str, np.ndarray]:
        columns = list(zip(*rows, strict=True))
        return {name: scalar.decode(columns[self.column(scalar)]) for name, scalar in self.scalars.items()}

    def writer(self, values: Mapping[str, Any], samples: int) -> Callable[[int], None]:
        """A function that sets the values of a sample. Other elements of an array keep their start values."""
        table = np.empty((samples, self._width), object)
        for variable, first in self._first_column.items():
            if variable.shape:
                starts = (variable.start or "0").replace("true", "1").replace("false", "0").split()
                table[:, first : first + size_of(variable)] = list(map(float, starts))
        for name, scalar in self.scalars.items():
            table[:, self.column(scalar)] = scalar.encode(values[name])
        setters = []
        for kind, references, columns in self._calls:
            rows = table[:, columns].astype(_PYTHON_TYPES.get(kind, int)).tolist()
            setters.append((getattr(self._fmu, f"set{kind}"), references, rows))

        def write(sample: int) -> None:
            for put, references, rows in setters:
                put(references, rows[sample])

        return write


def _getter(fmu: Any, version: int, kind: str, references: list[int], size: int) -> Callable[[], list[Any]]:
    """Numbers are read at every sample, so their C arrays are made once."""
    if kind == "String":
        return (
            partial(fmu.getString, references) if version == 2 else partial(fmu.getString, references, size)
        )
    standard, prefix = (fmi2, "fmi2") if version == 2 else (fmi3, "fmi3")
    get, values = bound(fmu, f"{prefix}Get{kind}"), (getattr(standard, prefix + kind) * size)()
    arguments = [(c_uint * len(references))(*references), len(references), values] + [size] * (version == 3)

    def read() -> list[Any]:
        get(*arguments)
        return values[:]

    return read
