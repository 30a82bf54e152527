"""What one run reached: the conditions that it met, and the modes that it was in."""

from collections.abc import Container
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from falsum.logic import formula as f
from falsum.logic.formula import Formula
from falsum.logic.structure import antecedent
from falsum.logic.trace import Trace

MOST_MODES = 24  # an output with more values than this is a quantity
MOST_OUTPUTS = 16  # with modes; every line of the journal lists them
_GLANCE = 64  # samples, which show of most outputs that they are not whole numbers


def conditions(formula: Formula) -> list[Formula]:
    """For each conjunct that is an implication, what is true of the runs that meet its condition."""
    match formula:
        case f.Named(operand):
            return conditions(operand)
        case f.And(operands):
            return list(dict.fromkeys(one for operand in operands for one in conditions(operand)))
        case f.Always(f.And(operands)):
            return conditions(f.And(tuple(replace(formula, operand=operand) for operand in operands)))
    return [] if (condition := antecedent(formula)) is None else [condition]


def modes(trace: Trace, given: Container[str]) -> dict[str, list[Any]]:
    """The values of each output that takes only a few texts, truth values or whole numbers."""
    each = ((name, _few_values(values)) for name, values in trace.items() if name not in given)
    return dict(islice(((name, values) for name, values in each if values), MOST_OUTPUTS))


def _few_values(values: np.ndarray) -> list[Any]:
    if values.dtype.kind == "f":
        if (np.modf(values[:: len(values) // _GLANCE + 1])[0] ** 2 > 0).any():
            return []
        values = values[np.isfinite(values)]
        if np.modf(values)[0].any():
            return []
    if values.dtype.kind == "O":
        values = values[[isinstance(value, str) for value in values]]
    distinct = set(np.append(values[:1], values[1:][values[1:] != values[:-1]]).tolist())
    if len(distinct) > MOST_MODES:
        return []
    return sorted((int(value) if isinstance(value, float) else value for value in distinct), key=str)
