"""Shares one process among the SAT engines, giving each the same time."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from operator import or_

from falsum.checking.engines.progress import Progress
from falsum.checking.engines.sat.bmc import bounded_search
from falsum.checking.engines.sat.ic3 import by_ic3
from falsum.checking.engines.sat.induction import by_induction
from falsum.checking.engines.sat.problem import Safety, as_safety, lasso_tableau
from falsum.checking.system import Answer, Goal, TransitionSystem

_TURN = 0.02  # seconds
_LONG_TURN = 0.1  # the head start of bounded model checking, and the time for one proof among several
_AT_ONCE = 6  # proofs under way in one engine, each with solvers of its own

Work = Iterator[Answer | None]


def sat_answers(
    system: TransitionSystem, goals: Sequence[Goal], progress: Progress, methods: Collection[str]
) -> Iterator[Answer]:
    """`methods` are among bmc, induction and ic3."""
    problems = [problem for goal in goals if (problem := as_safety(system.sliced(goal.cone), goal))]
    finite = [problem for problem in problems if problem.exact]
    others = [goal for goal in goals if all(problem.goal is not goal for problem in finite)]
    lassos = [(goal, tableau) for goal in others if (tableau := lasso_tableau(system, goal))]
    finite = finite if "bmc" in methods else []  # IC3 refutes those itself
    spent: dict[Work, float] = {}
    if searched := [*(problem.goal for problem in finite), *(goal for goal, _ in lassos)]:
        cone = reduce(or_, (goal.cone for goal in searched))
        spent[bounded_search(system.sliced(cone), finite, lassos, progress)] = -_LONG_TURN
    for method, prove in (("induction", by_induction), ("ic3", by_ic3)):
        if method in methods:
            spent[_in_turn(prove, problems, progress)] = 0.0
    while spent:
        work = min(spent, key=spent.__getitem__)
        started = time.monotonic()
        for answer in work:
            if answer and answer.key not in progress.closed:
                if answer.holds is not None:
                    progress.closed.add(answer.key)
                yield answer
            if (elapsed := time.monotonic() - started) > _TURN:
                spent[work] += elapsed
                break
        else:
            del spent[work]


def _in_turn(
    prove: Callable[[Safety, Progress], Work], problems: Sequence[Safety], progress: Progress
) -> Work:
    waiting = deque((problem.goal.key, prove(problem, progress)) for problem in problems)
    while waiting:
        key, work = waiting.popleft()
        started = time.monotonic()
        for answer in work if key not in progress.closed else ():
            yield answer
            if key in progress.closed or time.monotonic() - started > _LONG_TURN:
                waiting.insert(_AT_ONCE, (key, work))
                break
