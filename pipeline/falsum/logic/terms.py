"""The values of arithmetic terms."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from falsum.logic.formula import Arithmetic, Label, Number, Signal, Term

FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "pow": np.power,
    "ln": np.log,
    "log": np.log,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "atan2": np.arctan2,
    "hypot": np.hypot,
    "floor": np.floor,
    "ceil": np.ceil,
}
_OPERATIONS = FUNCTIONS | {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "neg": np.negative,
}


def term_values(term: Term, signals: Mapping[str, np.ndarray], samples: Any = ...) -> Any:
    """The term at the index `samples` of the signals: an array, or a scalar if it reads none.

    Time is the signals' last axis. They must begin where the trace does: there `prev` repeats the value.
    """
    match term:
        case Signal(name):
            return signals[name][samples]
        case Number(value) | Label(value):
            return value
        case Arithmetic("prev", (operand,)):
            whole = _delayed(term_values(operand, signals))
            return whole[samples] if np.ndim(whole) else whole
        case Arithmetic(operator, operands):
            return _apply(operator, [term_values(operand, signals, samples) for operand in operands])
    raise TypeError(f"Not a term: {term!r}")


def term_error(term: Term, signals: Mapping[str, np.ndarray], errors: Mapping[str, float]) -> Any:
    """How far the term may be off at each sample, if the signals named in `errors` are off by that much."""
    match term:
        case Signal(name):
            return errors.get(name, 0.0)
        case Arithmetic("prev", (operand,)):
            return _delayed(term_error(operand, signals, errors))
        case Arithmetic(operator, operands) if operator not in ("floor", "ceil"):
            values = [term_values(operand, signals) for operand in operands]
            exact, error = _apply(operator, values), 0.0
            for index, operand in enumerate(operands):
                moved = values.copy()
                moved[index] = values[index] + term_error(operand, signals, errors)
                error += np.abs(_apply(operator, moved) - exact)
            return error
    return 0.0


def _delayed(values: Any) -> Any:
    return np.concatenate([values[..., :1], values[..., :-1]], axis=-1) if np.ndim(values) else values


def _apply(operator: str, operands: list[Any]) -> Any:
    operation, values = _OPERATIONS[operator], [np.asarray(operand, float) for operand in operands]
    with np.errstate(all="ignore"):  # the monitor treats NaN as "not determined"
        return operation(*values) if len(values) == 1 else reduce(operation, values)
