"""A child process that runs one family of engines, and the messages that are its own."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from threading import Thread
from typing import Literal, NamedTuple

from falsum.checking.engines.progress import Progress
from falsum.checking.engines.sat.completion import Completion
from falsum.checking.settings import Settings
from falsum.checking.system import Answer, Goal, TransitionSystem
from falsum.processes import Parent

Role = Literal["fixed bdd", "bdd", "sat"]  # the fixed one keeps its first order of the variables
Engine = Callable[[TransitionSystem, Sequence[Goal], Progress], Iterator[Answer]]


class Assignment(NamedTuple):
    """The first message to a worker. It replies with `Started`, `Iteration` and `Answer`, and `Stopped`."""

    role: Role
    system: TransitionSystem
    goals: Sequence[Goal]


class Decided(NamedTuple):
    """Tells a worker that this goal needs no more work."""

    key: int


class Stopped(NamedTuple):
    failure: str | None = None


def work(parent: Parent, settings: Settings) -> None:
    sys.setrecursionlimit(10_000)
    gc.disable()  # the engines' objects are many, long-lived and free of cycles
    progress = Progress(settings.depth, parent.send, settings.certify)

    def listen() -> None:
        for decided in parent:
            progress.closed.add(decided.key)

    assignment = parent.receive()
    Thread(target=listen, daemon=True).start()
    try:
        engine = load_engine(assignment.role, settings)
        for answer in answers(engine, assignment, progress):
            parent.send(answer)
    except MemoryError:
        parent.send(Stopped(settings.out_of_memory))
    except Exception as error:
        parent.send(Stopped(f"the {assignment.role} engine failed: {error!r}"))
    else:
        parent.send(Stopped())


def load_engine(role: Role, settings: Settings) -> Engine:
    if role == "sat":
        from falsum.checking.engines.sat.engine import sat_answers

        return partial(sat_answers, methods=settings.sat_methods)
    from falsum.checking.engines.bdd.engine import library_named
    from falsum.checking.engines.bdd.slices import bdd_answers

    library = library_named("oxidd" if role == "fixed bdd" else settings.library)
    return partial(bdd_answers, library=library, settings=settings)


def answers(engine: Engine, assignment: Assignment, progress: Progress) -> Iterator[Answer]:
    """Engines work on slices of the system. Here their counterexamples get values for all its variables."""
    system = assignment.system
    bits, completion = {*system.state_bits, *system.input_bits}, cache(partial(Completion, system))
    unwanted = {goal.key for goal in assignment.goals if not goal.wants_run}
    for answer in engine(system, assignment.goals, progress):
        if answer.run and answer.key in unwanted:
            yield answer._replace(run=None)
        elif answer.run and not answer.run.states[0].keys() >= bits:
            yield answer._replace(run=completion()(answer.run))
        else:
            yield answer
