"""Races BDDs against SAT in separate processes, within a budget of time and memory."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

from falsum.checking.engines.progress import Started
from falsum.checking.result import Iteration
from falsum.checking.settings import SAT_METHODS, Settings
from falsum.checking.system import Answer, Goal, TransitionSystem
from falsum.checking.tableau import is_linear
from falsum.checking.worker import Assignment, Decided, Role, Stopped, work
from falsum.processes import Child, Ended, wait

# All in seconds.
_HEAD_START = 0.3  # in which BDDs settle a small model alone
_SECOND_BDD_SOON, _SECOND_BDD_ANYWAY = 0.55, 3.0
_POLL = 0.05
_WATCH = 0.2  # between two measurements of memory, each of which takes milliseconds
_EXTRA_TIME = 1.0  # at least, for the optional goals once the others are decided
_STUCK = 2.0  # in one operation on a decided goal, after which a worker is replaced

Accept = Callable[[Answer], str | None]  # gives None, or why it does not trust the answer


@dataclass(eq=False)
class _Worker:
    role: Role
    child: Child
    keys: set[int] = field(default_factory=set)  # the goals that it has yet to answer
    in_hand: int | None = None


class Scheduler:
    """Entering it starts the first worker, which then loads while the model is being read."""

    def __init__(self, settings: Settings, on_iteration: Callable[[Iteration], None] | None = None) -> None:
        self.settings, self.on_iteration = settings, on_iteration
        self.started = time.monotonic()
        self.deadline = self.started + settings.seconds
        self.reasons: dict[int, list[str]] = defaultdict(list)  # why a goal is still open
        self.iterations: list[Iteration] = []
        self._workers: list[_Worker] = []
        self._open: dict[int, Goal] = {}
        self._closed_at: dict[int, float] = {}
        self._bdds_answer = False

    def __enter__(self) -> Self:
        self._start("bdd" if self.settings.engine in ("race", "bdd") else "sat")
        return self

    def __exit__(self, *_: object) -> None:
        while self._workers:
            self._workers.pop().child.stop()

    def close(self, key: int) -> None:
        if self._open.pop(key, None):
            self._closed_at[key] = time.monotonic()
            for worker in self._workers:
                worker.keys.discard(key)
                worker.child.send(Decided(key))

    def run(self, system: TransitionSystem, goals: Iterable[Goal], accept: Accept) -> None:
        """Until all goals are decided, the engines give up or the budget is spent."""
        self._system, self._open, self._closed_at = system, {goal.key: goal for goal in goals}, {}
        waiting = self._shares()
        for worker in self._workers:
            self._assign(worker, waiting.pop(worker.role))
        began = watched = time.monotonic()
        deadline = self.deadline
        while (pending := self._pending(waiting)) and (now := time.monotonic()) < deadline:
            has_begun = any(worker.in_hand is not None for worker in self._workers)
            if has_begun and all(self._open[key].optional for key in pending):
                deadline = min(deadline, now + max(_EXTRA_TIME, (now - self.started) / 2))
            for worker in [worker for worker in self._workers if not worker.keys]:
                self._retire(worker)
            for role in list(waiting):
                if self._is_due(role, now - began) and (keys := waiting.pop(role) & pending):
                    self._assign(self._start(role), keys)
            if now > watched + _WATCH:
                watched = now
                self._watch(now)
            workers = {worker.child: worker for worker in self._workers}
            for child in wait(workers, _POLL):
                self._receive(workers[child], accept)
        for key in pending:
            self.reasons[key].append(self.settings.out_of_time)
        self.__exit__()

    def _shares(self) -> dict[Role, set[int]]:
        """The goals for each role. The checks on the model go to BDDs whatever the engine is."""
        engine, goals = self.settings.engine, self._open.values()
        by_bdds = {goal.key for goal in goals if engine in ("race", "bdd") or not goal.is_property}
        by_sat = {goal.key for goal in goals if SAT_METHODS[engine] and is_linear(goal)}
        for key in self._open.keys() - by_sat - by_bdds:
            self.reasons[key].append(
                "SAT engines take invariants, LTL and CTL that is also LTL; use the engine 'bdd'"
            )
        return {"bdd": by_bdds, "sat": by_sat, "second bdd": by_bdds if engine == "race" else set()}

    def _pending(self, waiting: dict[Role, set[int]]) -> set[int]:
        """The open goals that a worker has, or will be given."""
        return set(self._open) & set().union(*(worker.keys for worker in self._workers), *waiting.values())

    def _is_due(self, role: Role, elapsed: float) -> bool:
        """BDDs get a head start. Their second worker waits for a free core, or for a sign that BDDs work."""
        if not self._workers or self.settings.engine != "race":
            return True
        if role == "sat":
            return elapsed > _HEAD_START
        has_free_core = len(self._workers) < (os.cpu_count() or 1)
        return elapsed > (_SECOND_BDD_SOON if has_free_core or self._bdds_answer else _SECOND_BDD_ANYWAY)

    def _start(self, role: Role) -> _Worker:
        self._workers.append(_Worker(role, Child(work, role, self.settings, quiet=True)))
        return self._workers[-1]

    def _assign(self, worker: _Worker, keys: set[int]) -> None:
        worker.keys = set(keys)
        worker.child.send(Assignment(self._system, [self._open[key] for key in sorted(keys)]))

    def _retire(self, worker: _Worker, failure: str | None = None) -> None:
        """If it failed on one goal, a new process takes the others."""
        self._workers.remove(worker)
        worker.child.stop()
        if failure:
            lost = worker.keys if worker.in_hand is None else worker.keys & {worker.in_hand}
            for key in lost:
                self.reasons[key].append(failure)
            if worker.keys - lost:
                self._assign(self._start(worker.role), worker.keys - lost)

    def _watch(self, now: float) -> None:
        sizes = {worker: worker.child.tree.megabytes() for worker in self._workers}
        if sum(sizes.values()) > self.settings.megabytes:
            self._retire(max(sizes, key=sizes.__getitem__), self.settings.out_of_memory)
        for worker in list(self._workers):
            if worker.role == "sat" and self._bdds_answer:
                worker.child.tree.lower_priority()
            if worker.in_hand in self._closed_at:
                decided = self._closed_at[worker.in_hand]
                if now - decided > max(_STUCK, decided - self.started):
                    self._retire(worker, "it was decided by another engine")

    def _receive(self, worker: _Worker, accept: Accept) -> None:
        match worker.child.receive():
            case Stopped(failure):
                self._retire(worker, failure)
            case Ended() as ended:
                self._retire(worker, f"the {worker.role} engine {ended}")
            case Started(key):
                worker.in_hand = key
            case Iteration() as iteration:
                if worker.role == "second bdd":
                    iteration = iteration._replace(engine=f"second {iteration.engine}")
                self.iterations.append(iteration)
                if self.on_iteration:
                    self.on_iteration(iteration)
            case Answer() as answer if answer.key in self._open:
                self._bdds_answer |= worker.role == "bdd"
                if worker.role != "sat":  # where one SAT method gives up, another may still answer
                    worker.keys.discard(answer.key)
                doubt = answer.how if answer.holds is None else accept(answer)
                if doubt is None:
                    self.close(answer.key)
                elif doubt:
                    self.reasons[answer.key].append(f"{answer.engine}: {doubt}")
