"""The values of arithmetic terms."""

from collections.abc import Mapping
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from falsum.logic.formula import Arithmetic, Label, Number, Signal, Term, TimedTerm, signal_names, timed_terms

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
_MONOTONE = ("+", "-", "*", "/", "neg", "sqrt", "exp", "ln", "log", "log10", "floor", "ceil")

Bounds = tuple[Any, Any]


def term_values(term: Term, signals: Mapping[Any, np.ndarray], samples: Any = ...) -> Any:
    """The term at the index `samples` of the signals: an array, or a scalar if it reads none.

    Time is the signals' last axis. They must begin where the trace does: there `prev` repeats the value.
    `signals` also holds the values of timed terms, and may hold those of a `prev`, under the term itself.
    """
    match term:
        case TimedTerm() | Arithmetic("prev") if term in signals:
            return signals[term][samples]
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


def term_bounds(
    term: Term, signals: Mapping[Any, np.ndarray], samples: Any, timed: Mapping[Term, Bounds]
) -> Bounds:
    """The least and the greatest value of a term, from those of the timed terms in it."""
    if isinstance(term, TimedTerm):
        return timed[term]
    if isinstance(term, Arithmetic) and timed_terms(term):
        return _apply_to_bounds(term, [term_bounds(one, signals, samples, timed) for one in term.operands])
    values = term_values(term, signals, samples)
    return values, values


def term_range(term: Term) -> Bounds:
    """Between which values a term lies, whatever its signals do."""
    if isinstance(term, Number):
        return term.value, term.value
    if isinstance(term, Arithmetic) and term.operator != "prev":
        return _apply_to_bounds(term, [term_range(operand) for operand in term.operands])
    return -np.inf, np.inf


def _apply_to_bounds(term: Arithmetic, bounds: list[Bounds]) -> Bounds:
    """Interval arithmetic: a function that is monotone in each operand has its extremes at the corners."""
    operator, (first, *others) = term.operator, term.operands
    squared = others == [first if operator == "*" else Number(2.0)] and operator in ("*", "pow")
    if operator in ("abs", "hypot") or squared:  # these are monotone in the operands' sizes
        bounds = [
            (np.abs(np.clip(0, low, high)), np.maximum(np.abs(low), np.abs(high))) for low, high in bounds
        ]
    if operator in ("min", "max"):  # any number of operands, so not every corner is tried
        return _apply(operator, [low for low, _ in bounds]), _apply(operator, [high for _, high in bounds])
    corners = [_apply(operator, list(corner)) for corner in product(*bounds)]
    sure: Any = operator in (*_MONOTONE, "abs", "hypot") or squared
    if operator == "/":
        sure = (bounds[1][0] > 0) | (bounds[1][1] < 0)
    elif len(bounds) == 1:
        sure = sure & ~np.isnan(corners[0])
    sure = sure | reduce(np.logical_and, [np.logical_not(low < high) for low, high in bounds])
    return np.where(sure, reduce(np.fmin, corners), -np.inf), np.where(sure, reduce(np.fmax, corners), np.inf)


def term_error(term: Term, signals: Mapping[Any, np.ndarray], errors: Mapping[str, float]) -> Any:
    """How far the term may be off at each sample, if the signals named in `errors` are off by that much."""
    match term:
        case Signal(name):
            return errors.get(name, 0.0)
        case Arithmetic("prev") if term in signals:  # it comes as a signal of its own, without its parts
            return max((errors.get(name, 0.0) for name in signal_names(term)), default=0.0)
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
