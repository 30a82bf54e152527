"""Divides goals among slices of the system, and answers them one after another with BDDs."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial

from falsum.checking.engines.bdd.engine import BddEngine
from falsum.checking.engines.bdd.libraries import Library
from falsum.checking.engines.progress import GiveUp, Interrupted, Progress
from falsum.checking.settings import Settings
from falsum.checking.system import Answer, Goal, TransitionSystem

_FEW_BITS = 12  # a slice this small is not worth slicing further
_FIRST_TRY = 0.25  # of the budget, for one goal while other properties wait


def bdd_answers(
    system: TransitionSystem, goals: Sequence[Goal], progress: Progress,
    library: type[Library], settings: Settings,
) -> Iterator[Answer]:  # fmt: skip
    waiting = []
    for cone, sharers in _slices(system, goals):
        engine = cache(
            partial(BddEngine, system.sliced(cone), sharers, library, settings.megabytes, progress)
        )
        waiting += [(goal, engine) for goal in sharers]
    waiting.sort(key=lambda entry: (not entry[0].wants_run, not entry[0].is_property))
    postponed: set[int] = set()
    while waiting:
        goal, engine = waiting.pop(0)
        if goal.key in progress.closed:
            continue
        must_share = goal.key not in postponed and waiting and not waiting[0][0].optional
        progress.start(goal.key, _FIRST_TRY * settings.seconds if must_share else math.inf)
        try:
            answer = engine().answer(goal)
            if not answer.state_space and len(engine().system.state_bits) == len(system.state_bits):
                answer = answer._replace(state_space=engine().by_product())
            yield answer
        except GiveUp as bound:
            yield Answer(goal.key, None, engine().name, str(bound))
        except Interrupted:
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
