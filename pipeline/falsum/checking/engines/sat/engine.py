"""Shares one process among the SAT engines, by the processor time that each has had."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from falsum.checking.engines.progress import Progress, Started
from falsum.checking.engines.sat.abc import by_abc
from falsum.checking.engines.sat.bmc import bounded_search
from falsum.checking.engines.sat.homing import by_homing
from falsum.checking.engines.sat.ic3 import by_ic3
from falsum.checking.engines.sat.induction import by_induction
from falsum.checking.engines.sat.problem import Safety, Task
from falsum.checking.system import Answer, Goal, TransitionSystem
from falsum.checking.tableau import home_of, is_linear

_TURN = 0.01  # seconds
_FIRST_TRY = 0.1  # seconds for one proof among several; each further turn is twice as long
_AT_ONCE = 12  # proofs under way in one engine, each with solvers of its own
# What is k-inductive at all tends to be so for a small k, and IC3 settles most of the rest.
_SHARES = {"bmc": 0.25, "induction": 0.05, "ic3": 1.0, "abc": 1.0, "homing": 1.0}
_HEAD_START = {"bmc": 0.08, "induction": 0.03}  # seconds, in which they settle what is shallow

Work = Iterator[Answer | None]
Prover = Callable[[Safety, Progress], Work]


@dataclass(eq=False)
class _Method:
    name: str
    work: Work
    fruitless: float = 0.0  # seconds since its last answer

    def debt(self) -> float:
        return (self.fruitless - _HEAD_START.get(self.name, 0)) / _SHARES[self.name]


def sat_answers(
    system: TransitionSystem, goals: Sequence[Goal], progress: Progress, methods: Collection[str]
) -> Iterator[Answer]:
    """`methods` are among bmc, induction, ic3 and abc."""
    if goals:
        progress.report(Started(goals[0].key))
    for wants_run in (True, False):  # the others only ask why a property holds
        yield from _in_shares(system, [g for g in goals if g.wants_run == wants_run], progress, methods)


def _in_shares(
    system: TransitionSystem, goals: Sequence[Goal], progress: Progress, methods: Collection[str]
) -> Iterator[Answer]:
    goals = [goal for goal in goals if goal.key not in progress.closed]
    tasks = [task for goal in goals if is_linear(goal) and (task := Task(system, goal)).prefix]
    running = []
    if searched := [task for task in tasks if "bmc" in methods or task.needs_lasso]:
        cone = reduce(or_, (task.goal.cone for task in searched))
        running.append(_Method("bmc", bounded_search(system.sliced(cone), searched, progress)))
    if "induction" in methods:
        proofs = ((task.goal.key, by_induction(task.prefix, progress)) for task in tasks if task.prefix)
        running.append(_Method("induction", _in_turn(proofs, progress)))
    for name, prove in (("ic3", by_ic3), ("abc", by_abc)):
        if name in methods:
            running.append(_Method(name, _in_turn(_proofs(prove, tasks, progress), progress)))
    if "induction" in methods and system.all_states_fair:
        homes = [goal for goal in goals if home_of(goal)]
        proofs = ((goal.key, by_homing(system.sliced(goal.cone), goal, progress)) for goal in homes)
        running.append(_Method("homing", _in_turn(proofs, progress)))
    while running:
        method, started = min(running, key=_Method.debt), progress.clock()
        for answer in method.work:
            if answer and answer.key not in progress.closed:
                if answer.holds is not None:
                    progress.closed.add(answer.key)
                    method.fruitless, started = 0.0, progress.clock()
                yield answer
            if (elapsed := progress.clock() - started) > _TURN:
                method.fruitless += elapsed
                break
        else:
            running.remove(method)


def _proofs(prove: Prover, tasks: Sequence[Task], progress: Progress) -> Iterator[tuple[int, Work]]:
    for task in tasks:
        yield task.goal.key, (answer for problem in task.problems() for answer in prove(problem, progress))


def _in_turn(proofs: Iterator[tuple[int, Work]], progress: Progress) -> Work:
    waiting = deque((key, work, _FIRST_TRY) for key, work in proofs)
    while waiting:
        key, work, seconds = waiting.popleft()
        used, resumed = 0.0, progress.clock()
        for answer in work if key not in progress.closed else ():
            used += progress.clock() - resumed
            yield answer
            resumed = progress.clock()
            if key in progress.closed or used > seconds:
                waiting.insert(_AT_ONCE, (key, work, 2 * seconds))
                break
