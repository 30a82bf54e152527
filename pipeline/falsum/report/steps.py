"""A finite-state run as a table of steps."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from falsum.logic import formula as f
from falsum.report.wording import shown

if TYPE_CHECKING:
    from falsum.logic.trace import Trace
    from falsum.report.findings import Finding

ACTIONS = ("process", "statement")  # a Promela trail says who did what
ROOM = 10  # variables; of more, those that never change are set apart
_QUANTIFIED = re.compile(r"[AE][XFG][\[(]|[AE]\[.* [UW]")
_NAME = re.compile(r'(?:[^\W\d][\w$#]*|"[^"]*")(?:[.:][\w$#]+|\."[^"]*"|\[[^\]]*\]|-[\w$#]+)*')


class Cell(NamedTuple):
    text: str
    changed: bool = False
    cause: bool = False
    action: bool = False


class Step(NamedTuple):
    number: int
    cells: list[Cell]
    skipped: int  # the steps left out before this one
    looping: bool


@dataclass(frozen=True)
class StepTable:
    columns: list[str]  # the formula's variables, the actions, then the rest
    inputs: list[str]
    readers: dict[str, list[f.Formula]]  # the predicates that read each of the formula's variables
    constants: dict[str, str]  # the variables outside the formula that never change
    steps: list[Step]
    loop: int | None
    opening: str  # the loop's start and its end in words, with the actions that lead into it
    closing: str


def step_table(finding: Finding, trace: Trace, most_steps: int, most_cells: int = 20_000) -> StepTable:
    """For the finding's own run, or a branch of it. A long run keeps its start, its causes and its end."""
    size = trace.time.size
    actions = [name for name in ACTIONS if set(ACTIONS) <= set(finding.inputs)]
    variables = [name for name in trace if not _is_condition(name, finding)]
    readers = _readers(finding, [name for name in variables if name not in actions])
    causes = finding.explanation.causes if finding.explanation and trace is finding.trace else ()
    marked = {name: np.zeros(size, bool) for name in readers}
    for cause in causes:
        for name in (name for name in readers if cause.predicate in readers[name]):
            for first, last in cause.intervals:
                marked[name][first : last + 1] = True
    if actions and not causes and size > 1 and "assert" in (failed := str(trace["statement"][-2])):
        for name in _read_by(failed.partition("assert")[2], variables):
            readers[name], marked[name] = [], np.arange(size) == size - 1

    rest = [name for name in variables if name not in readers and name not in actions]
    deciding = {link.name: link.free for chain in finding.chains for link in chain.links}
    rest.sort(key=lambda name: (not deciding.get(name), name not in deciding))  # a terminal shows the first
    crowded = size > 1 and len(variables) > ROOM
    constants = {n: _text(trace[n][0]) for n in rest if crowded and (trace[n] == trace[n][0]).all()}
    columns = [*readers, *actions, *(name for name in rest if name not in constants)]

    idle = size - 1 if trace.loop is None and not finding.last_inputs_count else None

    def cell(name: str, step: int) -> Cell:
        values = trace[name]
        if name in actions:  # the statement that led here, so that it stands beside what it changed
            return Cell(str(values[step - 1]) if step not in (0, trace.loop) else "", action=True)
        if name in finding.inputs and step == idle and name not in readers:
            return Cell("")  # an input leaves a state, and nothing leaves the last
        changed = step > 0 and values[step] != values[step - 1]
        return Cell(_text(values[step]), bool(changed), name in marked and bool(marked[name][step]))

    loop = size if trace.loop is None else trace.loop
    landmarks = [int(cause.intervals[0, 0]) for cause in causes] + [min(loop, size - 1)]
    numbers = _chosen(size, min(most_steps, max(20, most_cells // max(len(columns), 1))), landmarks)
    steps = [
        Step(number, [cell(name, number) for name in columns], number - before - 1, number >= loop)
        for before, number in pairwise([-1, *numbers])
    ]

    def after(step: int, then: str) -> str:
        action = " ".join(str(trace[name][step]) for name in actions if step >= 0).strip()
        return f"{action}, and {then}" if action else then

    opening, closing = (
        after(loop - 1, "the loop starts here"),
        after(size - 1, f"back to step {loop}, forever"),
    )
    inputs = [name for name in finding.inputs if name not in actions]
    return StepTable(columns, inputs, readers, constants, steps, trace.loop, opening, closing)


def _is_condition(name: str, finding: Finding) -> bool:
    """Whether the signal stands for a part of the formula, which has its own timeline."""
    return not _NAME.fullmatch(name) and bool(name in finding.conditions or _QUANTIFIED.match(name))


def _readers(finding: Finding, variables: list[str]) -> dict[str, list[f.Formula]]:
    nodes = finding.explanation.timelines if finding.explanation else ()
    stated = _read_by(finding.claim, variables) if finding.conditions else []
    readers: dict[str, list[f.Formula]] = {name: [] for name in stated}
    for leaf in (node for node in nodes if not node.children):
        for text in f.signal_names(leaf):
            for name in [text] if text in variables else _read_by(text, variables):
                readers.setdefault(name, []).append(leaf)
    return readers


def _text(value: Any) -> str:
    return shown(value) or "empty"


def _read_by(text: str, variables: list[str]) -> list[str]:
    """The variables that a condition's text mentions. An array with a computed index brings all of itself."""
    found = []
    for name in _NAME.findall(text):
        if name in variables:
            found.append(name)
        elif "[" in name:
            array, index = name.split("[", 1)
            found += [v for v in variables if v.startswith(array + "[")] + _read_by(index, variables)
        elif "-" in name:  # SMV allows it in a name; elsewhere it subtracts
            found += _read_by(name.replace("-", " "), variables)
    return list(dict.fromkeys(found))


def _chosen(size: int, most: int, landmarks: list[int]) -> list[int]:
    if size <= most:
        return list(range(size))
    near = {step for mark in landmarks[-max(1, most // 8) :] for step in (mark - 1, mark) if step >= 0}
    head = (most - len(near)) // 3
    return sorted({*range(head), *near, *range(size - (most - len(near) - head), size)})
