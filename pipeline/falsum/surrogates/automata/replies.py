"""A trace as a word of replies: in each slot, the discrete outputs and the predicates' truth."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from falsum.logic import formula as f
from falsum.logic.terms import term_values
from falsum.logic.trace import Trace
from falsum.surrogates.automata.commands import Commands

MOST_REPLIES = 2048  # beyond these, the output with the most values is left out
STOPPED = 0  # the reply of a slot in which the run ended against the search's will
_MOST_OUTPUTS = 32
_MOST_FRACTIONS = 16  # an output with more values that are not whole numbers is taken to be continuous
_CLOCK_EVIDENCE = 8  # steps, at each of which an output must have risen to count as a clock
_ROUNDING = 1e-6  # in steps: a stamp this near a sample is that sample
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

Predicate = f.Compare | f.Proposition


def predicates_of(formula: f.Formula) -> list[Predicate]:
    return list(dict.fromkeys(node for node in f.subformulas(formula) if isinstance(node, Predicate)))


def truth(predicate: Predicate, signals: Mapping[str, np.ndarray]) -> Any:
    if isinstance(predicate, f.Proposition):
        return signals[predicate.name].astype(bool)
    sides = term_values(predicate.left, signals), term_values(predicate.right, signals)
    return _COMPARISONS[predicate.operator](*sides)


class Reader:
    """Makes a table of a trace, with a row for each slot that the run completed."""

    def __init__(self, commands: Commands, formulas: Iterable[f.Formula]) -> None:
        self._commands, inputs = commands, commands.space.inputs.keys()
        # Predicates on the command alone are no part of the reply, or one trap would look like several.
        self.columns = {
            predicate: f"({predicate})"
            for formula in formulas
            for predicate in predicates_of(formula)
            if not f.timed_terms(predicate)
            and (f.lag(predicate) or not set(f.signal_names(predicate)) <= inputs)
        }

    def table(self, trace: Trace) -> np.ndarray:
        space, ends = self._commands.space, self._commands.ends
        slack = _ROUNDING * space.step
        ends = ends[space.time[ends - 1] <= trace.time[-1] + slack]
        rows = trace.time.searchsorted(space.time[: ends.max(initial=0)] + slack, "right") - 1
        signals = {**trace.signals, "time": trace.time}
        given = {*space.inputs, *space.parameters, "time"}
        outputs = [(name, _comparable(values[rows])) for name, values in signals.items() if name not in given]
        columns = dict([output for output in outputs if not _is_continuous(output[1])][:_MOST_OUTPUTS])
        for predicate, name in self.columns.items():
            columns[name] = np.broadcast_to(truth(predicate, signals), trace.time.shape)[rows]
        table = np.zeros(
            len(ends), [(name, values.dtype) for name, values in columns.items()] or [("", np.dtype(bool))]
        )
        for name, values in columns.items():
            table[name] = values if len(values) == len(ends) else _by_slot(values, ends)
        return table


def _comparable(values: np.ndarray) -> np.ndarray:
    """NaN would differ from itself."""
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), np.inf, values)
    return values if values.dtype.kind in "biuU" else values.astype(str)


def _is_continuous(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and len(np.unique(values[values != np.rint(values)])) > _MOST_FRACTIONS


def _by_slot(values: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The last value of each slot, unless another came and went within it."""
    slots, last = ends.searchsorted(np.arange(len(values)), "right"), values[ends - 1]
    passing = (values != last[slots]) & (values != np.append(values[:1], last)[slots])
    last[slots[passing]] = values[passing]
    return last


class Replies:
    """Numbers the distinct rows of tables, over the columns that are of use."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self.rows: list[tuple[Any, ...]] = [()]  # by reply; STOPPED has no values
        self._numbers: dict[tuple[Any, ...], int] = {}

    def numbered(self, table: np.ndarray) -> np.ndarray:
        rows = table[self.names].tolist() if self.names else [()] * len(table)
        for row in rows:
            if row not in self._numbers:
                # A missing label is a number in a run that has no other label.
                key = tuple(np.inf if value == "nan" else value for value in row)
                self._numbers[row] = self._numbers.setdefault(key, len(self.rows))
                if self._numbers[row] == len(self.rows):
                    self.rows.append(row)
        return np.array([self._numbers[row] for row in rows], np.int64)

    def column(self, name: str) -> list[Any]:
        """Its value in each reply but STOPPED."""
        return [row[self.names.index(name)] for row in self.rows[1:]]

    def useless(self) -> str | None:
        """A column that makes too many replies differ, if there is one."""
        values = {name: np.unique(self.column(name)) for name in self.names}
        for name in self.names:
            if _is_continuous(values[name]):
                return name
        return max(self.names, key=lambda name: len(values[name])) if len(self.rows) > MOST_REPLIES else None


def is_clock(values: np.ndarray) -> bool:
    """An output that rises at every step, as a sequence number does, would make every step look new."""
    return (
        values.dtype.kind in "iuf"
        and len(values) > _CLOCK_EVIDENCE
        and bool((values[1:] > values[:-1]).all())
    )
