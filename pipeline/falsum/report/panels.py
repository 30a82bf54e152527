"""Which curves show a finding, with their limits and causes. Terminal, plot and page draw the same ones."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from falsum.logic import formula as f
from falsum.logic.printer import caption
from falsum.logic.terms import term_values
from falsum.report.wording import shown, with_unit

if TYPE_CHECKING:
    from falsum.logic.causes import Cause
    from falsum.report.findings import Finding

JUDGED, INPUT, OTHER = "judged", "input", "other"


@dataclass
class Panel:
    name: str
    values: np.ndarray  # numbers; for a signal with `levels`, their indices
    unit: str = ""
    role: str = OTHER
    levels: tuple[str, ...] = ()
    bounds: tuple[float, ...] = ()  # an input's range, against which its values make sense
    limits: dict[str, float | np.ndarray] = field(default_factory=dict)  # what the formula compares it with
    predicates: list[f.Formula] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)

    def text(self, value: float) -> str:
        return self.levels[int(value)] if self.levels else shown(value)

    def extent(self, values: np.ndarray) -> str:
        """The least and the greatest of some of its values, in words."""
        if np.isnan(values).all():
            return "no values"
        ends = dict.fromkeys(map(self.text, (np.nanmin(values), np.nanmax(values))))
        return with_unit(" to ".join(ends), self.unit)


def panels(finding: Finding, most: int) -> list[Panel]:
    """What the formula judges, the causes foremost; then the inputs; then the other signals."""
    trace, explanation = finding.trace, finding.explanation
    assert trace is not None
    values_of = explanation.values if explanation else partial(term_values, signals=trace.signals)
    causes = sorted(explanation.causes if explanation else (), key=lambda cause: cause.premise)
    nodes = explanation.timelines if explanation else ()
    leaves = [node for node in nodes if isinstance(node, f.Compare | f.Proposition)]
    judged: dict[f.Term, list[f.Formula]] = {}
    for leaf in dict.fromkeys([*(cause.predicate for cause in causes), *leaves]):
        if f.signal_names(leaf):
            judged.setdefault(_sides(leaf)[0], []).append(leaf)
    inputs = [f.Signal(name) for name in finding.inputs]
    # Parameters are constant, and stand among the settings.
    names = [*(f.signal_names(explanation.formula) if explanation else ()), *trace]
    others = [f.Signal(name) for name in names if name in finding.inputs or name not in finding.settings]
    if explanation is None:  # an assertion may be about any output
        judged = {term: [] for term in others if term not in inputs}
    terms = [*list(judged)[: max(most // 2, most - len(inputs))], *inputs, *others]
    found = []
    for term in list(dict.fromkeys(terms))[:most]:
        values, levels = _numbers(np.asarray(values_of(term)))
        role = INPUT if term in inputs else JUDGED if term in judged else OTHER
        unit = trace.units.get(term.name, "") if isinstance(term, f.Signal) else ""
        panel = Panel(caption(term), values, unit, role, levels, predicates=judged.get(term, []))
        panel.bounds = finding.ranges.get(panel.name, ())
        panel.causes = [cause for cause in causes if cause.predicate in panel.predicates]
        for limit in () if levels else filter(None, (_sides(leaf)[1] for leaf in panel.predicates)):
            panel.limits[caption(limit)] = np.asarray(values_of(limit), float)[()]
        found.append(panel)
    return found


def _sides(leaf: f.Formula) -> tuple[f.Term, f.Term | None]:
    """What a predicate judges, and against what."""
    if not isinstance(leaf, f.Compare):
        return f.Signal(f.signal_names(leaf)[0]), None
    return (leaf.left, leaf.right) if f.signal_names(leaf.left) else (leaf.right, leaf.left)


def _numbers(values: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    if values.dtype.kind == "b":
        return values.astype(float), ("false", "true")
    if values.dtype.kind in "fiu":
        return np.asarray(values, float), ()
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])  # sorting all the text would be slow
    levels, codes = np.unique(values[starts].astype(str), return_inverse=True)
    return np.repeat(codes.astype(float), np.diff(starts, append=values.size)), tuple(levels.tolist())


def outline(time: np.ndarray, values: np.ndarray, columns: int) -> np.ndarray:
    """The samples that draw the same picture so many columns wide: the least and greatest of each.

    A column that has missing values keeps one of them too, so that the gap shows.
    """
    if time.size <= 2 * columns:
        return np.arange(time.size)
    starts = column_starts(time, columns)
    lengths = np.diff(starts, append=time.size)
    kept = [np.array([0, time.size - 1]), starts[np.diff(time[starts], prepend=time[0]) > 0] - 1]
    masks = [values == np.repeat(extreme.reduceat(values, starts), lengths) for extreme in (np.fmin, np.fmax)]
    for mask in (*masks, np.isnan(values)):
        if (hits := np.flatnonzero(mask)).size:
            kept.append(hits[np.minimum(np.searchsorted(hits, starts), hits.size - 1)])
    return np.unique(np.concatenate(kept))


def column_starts(time: np.ndarray, columns: int) -> np.ndarray:
    """The first sample of each column that has any."""
    return np.unique(np.searchsorted(time, np.linspace(time[0], time[-1], columns, endpoint=False)))


def stretches(mask: np.ndarray) -> np.ndarray:
    """Rows of the first and last sample of each run of true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges.reshape(-1, 2) - [0, 1]


def joined(starts: np.ndarray, ends: np.ndarray, gap: float) -> tuple[np.ndarray, np.ndarray]:
    """Sorted intervals, with those made one that are too close to be told apart."""
    if not starts.size:
        return starts, ends
    apart = starts[1:] - ends[:-1] >= gap
    return starts[np.r_[True, apart]], ends[np.r_[apart, True]]
