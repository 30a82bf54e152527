"""The work of one process in the race: all goals by BDDs, or all by SAT."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from falsum.checking.progress import GiveUp, Progress
from falsum.checking.result import Iteration
from falsum.checking.sat.completion import Completion
from falsum.checking.settings import SAT_METHODS, Settings
from falsum.checking.system import Answer, Goal, TransitionSystem

_FEW_BITS = 12  # a slice this small is not worth slicing further
_FIRST_TRY = 0.25  # of the budget, for one goal while others wait


@dataclass
class Job:
    lane: str  # sat, bdd, or rival: BDDs again, from another variable order and the last goal
    system: TransitionSystem
    goals: Sequence[Goal]
    settings: Settings


class _Interrupted(Exception):
    pass


@dataclass
class Link(Progress):
    """`send` takes iterations and the key of the goal in hand. `closed` gains what others decide."""

    send: Callable[[Iteration | int], None] = lambda _: None
    closed: set[int] = field(default_factory=set)
    key: int | None = None
    until: float = math.inf

    def tick(self) -> None:
        if self.key in self.closed or time.monotonic() > self.until:
            raise _Interrupted

    def iteration(self, engine: str, depth: int, sizes: dict[str, float]) -> None:
        self.send(Iteration(engine, depth, sizes))


def answers(job: Job, link: Link) -> Iterator[Answer]:
    """Counterexamples come with values for all variables."""
    system = job.system
    completion = cache(partial(Completion, system))
    for answer in (_by_sat if job.lane == "sat" else _by_bdds)(job, link):
        whole = answer.run is None or answer.run.states[0].keys() >= {*system.state_bits, *system.input_bits}
        yield answer if whole or not answer.run else answer._replace(run=completion()(answer.run))


def _by_sat(job: Job, link: Link) -> Iterator[Answer]:
    from falsum.checking.sat.engine import sat_answers

    return sat_answers(job.system, job.goals, SAT_METHODS[job.settings.engine], link.closed, link)


def _by_bdds(job: Job, link: Link) -> Iterator[Answer]:
    from falsum.checking.bdd.engine import BddEngine
    from falsum.checking.bdd.libraries import library_named

    library, settings = library_named(job.settings.library), job.settings
    rival, waiting = job.lane == "rival", []
    for cone, goals in _slices(job.system, job.goals):
        engine = cache(
            partial(BddEngine, job.system.sliced(cone), goals, library, settings.megabytes, link, rival)
        )
        waiting += [(goal, engine) for goal in goals]
    waiting = waiting[::-1] if rival else waiting
    waiting.sort(key=lambda entry: entry[0].key < 0)  # the properties first, then the checks on the model
    postponed: set[int] = set()
    while waiting:
        goal, engine = waiting.pop(0)
        if goal.key in link.closed:
            continue
        link.key, link.until = goal.key, math.inf
        if goal.key not in postponed and any(other.key >= 0 for other, _ in waiting[:1]):
            link.until = time.monotonic() + _FIRST_TRY * settings.seconds
        link.send(goal.key)
        try:
            answer = engine().answer(goal)
            whole = len(engine().system.state_bits) == len(job.system.state_bits)
            yield answer._replace(
                state_space=answer.state_space or (engine().by_product() if whole else None)
            )
        except GiveUp as bound:
            yield Answer(goal.key, None, engine().name, str(bound))
        except _Interrupted:
            postponed.add(goal.key)
            waiting.append((goal, engine))


def _slices(system: TransitionSystem, goals: Sequence[Goal]) -> list[tuple[int, list[Goal]]]:
    """Goals share a slice, and so its reachable states, unless that would double their cones. Small first."""

    @cache
    def bits(cone: int) -> int:
        return len(system.sliced(cone).state_bits)

    everything = system.everything
    slices: list[tuple[int, list[Goal]]] = [(everything, [])] if bits(everything) <= _FEW_BITS else []
    for goal in sorted(goals, key=lambda goal: -bits(goal.cone)):
        for index, (cone, sharers) in enumerate(slices):
            joint, own = cone | goal.cone, bits(goal.cone)
            if bits(joint) <= max(_FEW_BITS, 2 * own if joint == cone else 1.5 * own):
                slices[index] = joint, [*sharers, goal]
                break
        else:
            slices.append((goal.cone, [goal]))
    ordered = [
        (cone, sorted(sharers, key=lambda goal: (goal.logic != "INVAR", goal.key)))
        for cone, sharers in slices
    ]
    return sorted(ordered, key=lambda entry: bits(entry[0]))
