"""The formula as rows of timelines, with the causes of the values that a reader may choose.

The page only looks causes up. They all come from the explanation, so it can never disagree with it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from falsum.logic import formula as f
from falsum.logic.explanation import Explanation
from falsum.logic.printer import caption, operator_text
from falsum.report.charts import WIDTH, Axis, Label
from falsum.report.wording import shown, with_unit

MOST_ROWS, MOST_STEPS, SPREAD = 60, 100, 8
# Choices are worked out until so many samples have been gone through. A visit to a node has a price of its
# own, and a part of one for each sample of the trace.
WORK, VISIT, SCAN = 800_000, 2_500, 0.03
BUSY = 100  # stretches on one timeline
MOST_CHARACTERS = 500_000
TRUTHS = {1: "true", -1: "false", 0: "open"}


@dataclass
class Row:
    node: f.Formula
    number: int  # the same wherever the subformula recurs
    depth: int
    operator: str
    text: str
    bands: dict[str, str]  # a path for each of TRUTHS
    words: list[Label]
    mixed: bool  # it changes faster than can be drawn


class Tree:
    def __init__(self, explanation: Explanation, axis: Axis, work: float = WORK, timed: bool = True) -> None:
        self.explanation, self.axis, self.timed = explanation, axis, timed
        self.numbers = {node: number for number, node in enumerate(explanation.timelines)}
        nodes = list(_outline(explanation.formula, 0))
        self.omitted = max(0, len(nodes) - MOST_ROWS)
        self._work, self._characters = work, MOST_CHARACTERS
        self._marks = explanation.marks()
        if self.omitted:  # what decides the verdict comes before what does not
            ranked = sorted(range(len(nodes)), key=lambda i: (nodes[i][0] not in self._marks, nodes[i][1]))
            nodes = [nodes[i] for i in sorted(ranked[:MOST_ROWS])]
        self._runs = {
            node: {truth: axis.where(explanation.timelines[node].truth == truth) for truth in TRUTHS}
            for node, _ in nodes
        }
        self._gap = max(1, len(self.numbers) / 8)
        self.rows = [self._row(node, depth) for node, depth in nodes]
        self.verdict = self._choice(explanation.formula, 0)
        self.choices = [self.verdict, *self._choices()]

    def _row(self, node: f.Formula, depth: int) -> Row:
        bands, words = {}, []
        for truth, word in TRUTHS.items():
            runs, exact = self._runs[node][truth]
            bands[word] = self._bands(runs)
            lefts, rights = self.axis.x(runs[:, 0]), self.axis.x(runs[:, 1] + 1)
            wide = exact & (rights - lefts > WIDTH / 7)
            words += [Label(round(x * 50 / WIDTH, 1), word) for x in (lefts + rights)[wide].tolist()]
        if self.axis.cells and self.axis.time.size <= SPREAD:
            truths = self.explanation.timelines[node].truth.tolist()
            words = [Label(self.axis.centre(step), TRUTHS[truth]) for step, truth in enumerate(truths)]
        operator = operator_text(node) if node.children and not isinstance(node, f.Named) else ""
        mixed = any(len(runs) >= BUSY or not exact for runs, exact in self._runs[node].values())
        return Row(node, self.numbers[node], depth, operator, caption(node), bands, words, mixed)

    def _bands(self, intervals: np.ndarray, held: bool = True) -> str:
        """The more subformulas there are, the coarser the busy ones are drawn, to bound the page's size."""
        return self.axis.bands(intervals, held, self._gap if len(intervals) >= BUSY else 1)

    def _choices(self) -> Iterator[dict[str, Any]]:
        """A sample of each subformula in turn, for as long as there is work to spare."""
        queues = [[(node, sample) for sample in self._samples(node)] for node in self._runs]
        for node, sample in filter(None, chain.from_iterable(zip_longest(*queues))):
            if self._work <= 0 or self._characters <= 0:
                return
            if (node, sample) != (self.explanation.formula, 0):
                yield self._choice(node, sample)

    def _samples(self, node: f.Formula) -> list[int]:
        """The most telling first: what the verdict rests on, then each stretch of one value, then others."""
        size = self.axis.last + 1
        decisive = self._marks[node][:1, 0].tolist() if node in self._marks else []
        middles = [self._middles(node, truth) for truth in (-1, 1, 0)]
        stretches = [sample for group in zip_longest(*middles) for sample in group if sample is not None]
        others = range(size) if size <= MOST_STEPS else _spread(np.arange(0, size, size // 64))
        return list(dict.fromkeys([*decisive, *stretches, *others]))

    def _middles(self, node: f.Formula, truth: int) -> list[int]:
        runs, exact = self._runs[node][truth]
        if exact:
            return _spread(runs.sum(axis=1) // 2)
        line = self.explanation.timelines[node].truth
        return [first + int((line[first : last + 1] == truth).argmax()) for first, last in _spread(runs)]

    def _choice(self, node: f.Formula, sample: int) -> dict[str, Any]:
        explanation, axis, line = self.explanation, self.axis, self.explanation.timelines[node]
        whole = (node, sample) == (explanation.formula, 0)
        marks = self._marks if whole else explanation.marks(node, sample)
        truth = TRUTHS[int(line.truth[sample])]
        when = f"step {sample}" if axis.cells else with_unit(shown(axis.time[sample], 13), axis.unit)
        exact = not axis.cells and line.lower[sample] == line.upper[sample]
        margin = f" (robustness {shown(line.upper[sample], 4)})" if exact else ""
        reason = explanation.sentence if whole else explanation.sentence_of(node, sample)
        paths = {self.numbers[part]: self._bands(intervals, held=False) for part, intervals in marks.items()}
        touched = sum(int((intervals[:, 1] - intervals[:, 0]).sum()) for intervals in marks.values())
        self._work -= touched * (not whole) + len(marks) * (VISIT + SCAN * axis.time.size)
        self._characters -= sum(map(len, paths.values())) + len(reason)
        leaves = {part: intervals for part, intervals in marks.items() if axis.cells and not part.children}
        value = f"is {truth} at {when}{margin}:" if self.timed else f"is {truth}{margin}:"
        return {
            "node": self.numbers[node],
            "at": axis.centre(sample),
            "truth": truth,
            "value": value,
            "reason": f"{reason}.",
            "marks": paths,
            "steps": {self.numbers[leaf]: intervals[:1000].tolist() for leaf, intervals in leaves.items()},
        }


def _outline(node: f.Formula, depth: int) -> Iterator[tuple[f.Formula, int]]:
    yield node, depth
    for child in node.children:
        yield from _outline(child, depth + 1)


def _spread(items: np.ndarray) -> list[Any]:
    return items[np.linspace(0, len(items) - 1, min(len(items), SPREAD)).astype(int)].tolist()
