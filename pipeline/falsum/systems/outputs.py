"""From whatever a simulator returns to named arrays."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.trace import as_array
from falsum.logic.units import SECONDS

CLOCKS = ("time", "Time", "TIME")


def signals_of(returned: Any, samples: np.ndarray | None = None, unit: str = "s") -> dict[str, np.ndarray]:
    """From a mapping, a pandas DataFrame or a named Series, for a model with these `samples`, in this `unit`.

    The arrays are copies, since a simulator may write its next results into the same ones.
    """
    columns = _columns(returned)
    if samples is not None and not any(clock in columns for clock in (*CLOCKS, "t")):
        _refuse_other_index(columns, samples, unit)
    signals = [pair for name, signal in columns.items() for pair in _split(name, as_signal(name, signal))]
    refuse_twins([name for name, _ in signals])
    return dict(signals)


def _split(name: str, signal: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """An output with a vector at each time is a signal for each entry, as in `position[0]`."""
    if signal.ndim != 2:
        return [(name, signal)]
    return [(f"{name}[{i}]", column) for i, column in enumerate(signal.T.copy())]


def scalars_of(returned: Any) -> dict[str, np.ndarray]:
    """The outputs of a model with no time axis, as signals of one sample."""
    if not hasattr(returned, "items"):
        raise FalsumError(
            "A model with no time axis must return a mapping from output names to values, "
            f"as in `return {{'margin': margin}}`, not {type(returned).__name__}."
        )
    signals = signals_of({name: [v] if np.ndim(v) == 0 else v for name, v in returned.items()})
    for name, signal in signals.items():
        if signal.shape != (1,):
            raise FalsumError(
                f"Output '{name}' has shape {signal.shape}, but a model with no time axis returns single "
                "values. For signals, give it a 'horizon' and a 'step'."
            )
    return signals


def refuse_twins(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise FalsumError(f"{count} outputs are called '{name}'. Give each a name of its own.")


def _columns(returned: Any) -> Mapping[str, Any]:
    if hasattr(returned, "reset_index"):  # pandas, which is too slow to import for the sake of a check
        if returned.ndim == 1:
            returned = returned.to_frame()
        if returned.index.name in (*CLOCKS, "t") and returned.index.name not in returned:
            returned = returned.rename_axis("time").reset_index()
    if not hasattr(returned, "items") or not all(isinstance(name, str) for name, _ in returned.items()):
        given = type(returned).__name__ if not hasattr(returned, "items") else "outputs without names"
        raise FalsumError(
            "A model must return a mapping from output names to arrays over t, "
            f"as in `return {{'level': level}}`, not {given}."
        )
    return returned


def _refuse_other_index(columns: Mapping[str, Any], samples: np.ndarray, unit: str) -> None:
    """Pandas numbers its rows with integers. An index of floats or times may be the model's time."""
    for name, column in columns.items():
        if hasattr(column, "reset_index") and (
            column.index.dtype.kind in "fmM" or column.index.name in CLOCKS
        ):
            index, wanted = column.index.to_numpy(), samples[: len(column)]
            if column.index.dtype.kind in "mM" and len(column):
                elapsed = column.index - column.index[0] if column.index.dtype.kind == "M" else column.index
                index = elapsed.total_seconds().to_numpy() / SECONDS.get(unit, 1)
            if index.dtype.kind in "fiu" and not (
                index.shape == wanted.shape and np.allclose(index, wanted, atol=0)
            ):
                raise FalsumError(
                    f"Output '{name}' has an index that differs from t. If that is its time, return it as "
                    "'time'. If not, drop it with reset_index(drop=True)."
                )


def as_signal(name: str, signal: Any) -> np.ndarray:
    try:
        values = as_array(signal).copy()
        if values.dtype == object:  # pandas keeps text so, and None stands for a missing number
            is_text = np.array([isinstance(value, str) for value in values.flat])
            if is_text.any() and not is_text.all() and np.isnan(values.ravel()[~is_text].astype(float)).all():
                return values  # labels with gaps
            values = values.astype(str if is_text.all() else float)
        if values.dtype.kind in "fiubU":
            return values[:, 0] if values.shape[1:] == (1,) else values
    except (TypeError, ValueError):
        pass
    if name in CLOCKS:
        raise FalsumError(f"Output '{name}' must be an array of numbers, not of dates or durations.")
    raise FalsumError(f"Output '{name}' must be an array of real numbers, Booleans or text labels.")


def check_stamps(time: np.ndarray, subject: str) -> None:
    if time.dtype.kind not in "fiu" or time.ndim != 1 or not (np.diff(time) >= 0).all():
        raise FalsumError(f"{subject} must be a list of numbers that never fall.")
