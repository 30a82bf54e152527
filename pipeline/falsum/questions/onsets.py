"""Which parts of a requirement a violation breaks, and when each is first broken."""

import numpy as np

from falsum.logic import formula as f
from falsum.logic.explanation import Explanation, explain
from falsum.logic.formula import Formula
from falsum.logic.structure import split
from falsum.logic.trace import Trace
from falsum.search.strategy import Problem

ROUNDING = 1e-9  # of the trace's length: a sample this close before a window counts as inside it

Moments = tuple[float, float]  # when a value begins to be caused, and when its causes are complete


def part_onsets(problem: Problem, trace: Trace) -> np.ndarray:
    """The Moments of each of the problem's parts, in rows. They are NaN for a part that is not to blame."""
    explanation = explain(split(problem.formula), trace)

    def blamed(node: Formula, truth: int) -> dict[Formula, Moments]:
        if explanation.timelines[node].truth[0] != truth:
            return {}
        if node in problem.parts:
            return {node: _moments(explanation, node, 0, truth)}
        each = [blamed(child, -truth if isinstance(node, f.Not) else truth) for child in node.children]
        found = {part: moments for one in each for part, moments in one.items()}
        if _needs_all(node, truth):  # nothing is broken until the last operand is
            last = np.max([min(one.values()) for one in each], axis=0)
            return {part: tuple(np.maximum(moments, last)) for part, moments in found.items()}
        return found

    found = blamed(explanation.formula, -1)
    return np.array([found.get(part, (np.nan, np.nan)) for part in problem.parts])


def _moments(explanation: Explanation, node: Formula, sample: int, truth: int) -> Moments:
    """The explanation itself names the worst sample of a window. This follows the earliest."""
    time, lines = explanation.trace.time, explanation.timelines
    match node:
        case f.Not(operand):
            return _moments(explanation, operand, sample, -truth)
        case f.Named(operand):
            return _moments(explanation, operand, sample, truth)
        case f.Implies() if truth < 0:
            return _moments(explanation, node.right, sample, truth)
        case f.Junction(operands):
            deciding = [operand for operand in operands if lines[operand].truth[sample] == truth]
            each = [_moments(explanation, operand, sample, truth) for operand in deciding]
            return tuple(np.max(each, axis=0)) if _needs_all(node, truth) else min(each)
        case f.Always() | f.Eventually() if isinstance(node, f.Always) == (truth < 0):
            opens = time[sample] + node.window.low - ROUNDING * (time[-1] - time[0])
            witnesses = (time >= opens) & (lines[node.operand].truth == truth)
            if witnesses.any():
                return _moments(explanation, node.operand, int(witnesses.argmax()), truth)
    causes = explanation.causes_of(node, sample)
    first = min((cause.intervals[0, 0] for cause in causes), default=sample)
    last = max((cause.intervals[-1, 1] for cause in causes), default=sample)
    return float(time[first]), float(time[last])


def _needs_all(node: Formula, truth: int) -> bool:
    """Whether it is a true `and` or a false `or`."""
    return isinstance(node, f.And if truth > 0 else f.Or)
