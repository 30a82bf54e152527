"""The plain meaning of LTL on a lasso and of CTL on a tree of paths, for checking counterexamples."""

import math
from collections.abc import Callable, Mapping, Sequence

from falsum.checking.system import Witness
from falsum.logic import formula as tree
from falsum.logic.formula import Formula, Window

Truths = Mapping[str, Sequence[bool]]
_PAST = (tree.Previous, tree.Once, tree.Historically, tree.Since)


def _connective(formula: Formula, values: Sequence[bool]) -> bool:
    match formula:
        case tree.Not():
            return not values[0]
        case tree.And():
            return all(values)
        case tree.Or():
            return any(values)
        case tree.Implies():
            return not values[0] or values[1]
    return (values[0] == values[1]) == isinstance(formula, tree.Iff)


def _window(formula: Formula) -> Window:
    return formula.window if isinstance(formula, tree.TimedUnary | tree.TimedBinary) else Window(1, 1)


def _until(
    left: Sequence[bool], right: Sequence[bool], window: Window, step: Callable[[int], int | None]
) -> list[bool]:
    """`step` leads from a position to the next, or to the one before; None past the end."""
    positions = range(len(right))
    after = [step(k) for k in positions]

    def earlier(values: list[bool]) -> list[bool]:
        return [left[k] and j is not None and values[j] for k, j in zip(positions, after, strict=True)]

    values = list(right)
    if window.high == math.inf:
        order = positions if after[0] is None else positions[::-1]
        for k in (*order, *order):  # the second pass carries it round the loop
            values[k] = values[k] or (left[k] and (j := after[k]) is not None and values[j])
    for _ in range(int(min(window.high - window.low, len(values))) if window.high < math.inf else 0):
        values = [now or later for now, later in zip(right, earlier(values), strict=True)]
    for _ in range(int(window.low)):
        values = earlier(values)
    return values


def holds_on_lasso(formula: Formula, truths: Truths, length: int, loop: int) -> bool:
    period = length - loop

    def rounds(part: Formula) -> int:
        """Turns of the loop after which the past repeats too."""
        window = _window(part)
        reach = window.low + period if window.high == math.inf else window.high
        return max(map(rounds, part.children), default=0) + isinstance(part, _PAST) * math.ceil(
            reach / period
        )

    size = length + period * rounds(formula)
    unrolled = [k if k < length else loop + (k - loop) % period for k in range(size)]

    def values(part: Formula) -> list[bool]:
        if isinstance(part, tree.Constant | tree.Proposition):
            return [part.value if isinstance(part, tree.Constant) else truths[part.name][k] for k in unrolled]
        operands = [values(child) for child in part.children]
        if not isinstance(part, tree.TimedUnary | tree.TimedBinary | tree.Next | tree.Previous):
            return [_connective(part, column) for column in zip(*operands, strict=True)]

        def step(k: int) -> int | None:
            if isinstance(part, _PAST):
                return k - 1 if k else None
            return k + 1 if k + 1 < size else size - period

        left, right = operands if len(operands) == 2 else ([True] * size, operands[0])
        if isinstance(part, tree.Unless):
            left, right = [not b for b in right], [not (a or b) for a, b in zip(left, right, strict=True)]
        elif isinstance(part, tree.Always | tree.Historically):
            right = [not b for b in right]
        dual = isinstance(part, tree.Unless | tree.Always | tree.Historically)
        return [value != dual for value in _until(left, right, _window(part), step)]

    return values(formula)[0]


def refuted_by_paths(formula: Formula, root: Witness, truths: Mapping[Witness, Truths]) -> bool:
    """Whether the paths show a CTL formula false, granting only the claims that they list as unshown.

    `truths` has the Propositions of each run.
    """
    memo: dict[tuple[Witness, Formula, bool], list[bool]] = {}

    def shown(run: Witness, part: Formula, truth: bool) -> list[bool]:
        if (run, part, truth) not in memo:
            memo[run, part, truth] = evaluate(run, part, truth)
        return memo[run, part, truth]

    def evaluate(run: Witness, part: Formula, truth: bool) -> list[bool]:
        size = len(run.states)
        match part:
            case tree.Constant(value):
                return [value == truth] * size
            case tree.Proposition(name):
                return [value == truth for value in truths[run][name]]
            case tree.AllPaths(temporal) | tree.SomePath(temporal):
                result = (
                    along(run, temporal, truth)
                    if isinstance(part, tree.SomePath) == truth
                    else [False] * size
                )
                for step, claimed, value in run.unshown:
                    result[step] |= (claimed, value) == (part, truth)
                for step, claimed, value, branch in run.branches:
                    result[step] |= (claimed, value) == (part, truth) and shown(branch, part, truth)[0]
                return result
            case tree.Iff(left, right) | tree.Xor(left, right):
                alike = isinstance(part, tree.Iff) == truth
                ways = [
                    zip(shown(run, left, v), shown(run, right, v == alike), strict=True)
                    for v in (True, False)
                ]
                return [all(one) or all(other) for one, other in zip(*ways, strict=True)]
        negated = isinstance(part, tree.Not | tree.Implies)
        operands = [shown(run, child, truth != (negated and not k)) for k, child in enumerate(part.children)]
        return [*map(all if isinstance(part, tree.And) == truth else any, zip(*operands, strict=True))]

    def along(run: Witness, temporal: Formula, truth: bool) -> list[bool]:
        size, window = len(run.states), _window(temporal)
        is_until = isinstance(temporal, tree.Next) or isinstance(temporal, tree.Always) != truth
        right = shown(run, temporal.children[-1], truth)
        left = shown(run, temporal.left, truth) if isinstance(temporal, tree.Until) else [is_until] * size
        if is_until:
            return _until(left, right, window, lambda k: k + 1 if k + 1 < size else run.loop)
        # Release fails where its dual succeeds; past the end of a finite path, it may.
        after = size if run.loop is None else run.loop
        dual = [[*(not value for value in side), True] for side in (left, right)]
        failing = _until(
            dual[0], dual[1], window, lambda k: k + 1 if k + 1 < size else after if k < size else size
        )
        return [not value for value in failing[:size]]

    return shown(root, formula, False)[0]
