"""Checks that signals fit what formulas do with them, and shapes them for the monitor."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from falsum.errors import FalsumError, unknown_name
from falsum.logic import formula as f
from falsum.logic.formula import Formula
from falsum.logic.grid import Grid
from falsum.logic.trace import Trace, as_array, as_written, is_linear


class SignalReader(f.Roles):
    """Picks the signals that some formulas read, as arrays of shape (traces, samples)."""

    def __init__(self, formulas: Sequence[Formula], grid: Grid) -> None:
        super().__init__(formulas)
        self.grid = grid

    def single(self, signals: Mapping[str, Any]) -> dict[str, np.ndarray]:
        arrays = {}
        for name in self.names:
            values = self._array(name, signals)
            if values.shape != (self.grid.size,):
                raise self._misfit(name, values)
            if name in self.booleans and getattr(signals.get(name), "dtype", None) != np.bool_:
                self._check_boolean(name, values)
            arrays[name] = values[None]
        return arrays

    def batch(self, signals: Mapping[str, Any]) -> tuple[dict[str, np.ndarray], int]:
        """The arrays and the number of traces. A signal of one row is shared by all traces."""
        arrays = {name: np.atleast_2d(self._array(name, signals)) for name in self.names}
        sizes = [len(np.atleast_2d(values)) for values in (arrays or signals).values()]
        traces = next((size for size in sizes if size != 1), 1)
        for name, values in arrays.items():
            if values.shape == (1, self.grid.size):
                arrays[name] = np.broadcast_to(values, (traces, self.grid.size))
            elif values.shape != (traces, self.grid.size):
                raise self._misfit(name, values)
        return arrays, traces

    def linear(self, signals: Mapping[str, Any], between: str | None, names: Iterable[str]) -> set[str]:
        """Those of `names` that ramp. A trace's own statement counts first, and a condition never ramps."""
        stated = signals.interpolation if isinstance(signals, Trace) else {}
        numbers = (name for name in names if name in signals and name not in self.booleans)
        return {name for name in numbers if is_linear(signals[name], stated.get(name, between))}

    @cached_property
    def _time(self) -> np.ndarray:
        return as_written(self.grid.time)

    def _array(self, name: str, signals: Mapping[str, Any]) -> np.ndarray:
        if name not in signals:
            if name != "time":
                raise unknown_name("signal", name, map(str, signals))
            signals = {name: self._time}
        if name in self.labels:
            values = as_array(signals[name])
            if values.dtype.kind == "f" and np.isnan(values).all():  # nothing but gaps
                return values.astype(object)
            if values.dtype.kind not in "UOT":
                raise FalsumError(
                    f"Signal '{name}' holds numbers, but the formula compares it with text. "
                    "To compare it with another signal, put that name in `backticks`."
                )
            return values
        values = signals[name]
        if type(values) is np.ndarray and values.dtype.char == "d":
            return values
        try:
            if np.iscomplexobj(values):
                raise TypeError("it is complex")
            return (
                np.ma.asarray(values, float).filled(np.nan)
                if np.ma.isMA(values)
                else np.asarray(values, float)
            )
        except (TypeError, ValueError) as error:
            raise FalsumError(
                f"Signal '{name}' must hold numbers here ({error}). Compare text as in {name} == 'on'."
            ) from None

    def _misfit(self, name: str, values: np.ndarray) -> FalsumError:
        return FalsumError(
            f"Signal '{name}' has shape {values.shape}, but there are {self.grid.size} time stamps."
        )

    def _check_boolean(self, name: str, values: np.ndarray) -> None:
        other = np.abs(np.abs(values - 0.5) - 0.5) > 0
        if other.any():
            sample = other.argmax()
            raise FalsumError(
                f"Signal '{name}' stands as a condition, but is {values[sample]:g} at time "
                f"{self.grid.time[sample]:g}, not true or false. Compare it, as in {name} > 0."
            )
