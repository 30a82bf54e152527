"""Races BDDs against SAT in separate processes, within a budget of time and memory."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Self

from falsum.checking.engines.progress import Started
from falsum.checking.lanes import Lane, lanes_for, new_worker
from falsum.checking.result import Iteration
from falsum.checking.settings import Settings
from falsum.checking.system import Answer, Goal, TransitionSystem
from falsum.checking.worker import Assignment, Decided, Stopped
from falsum.processes import Child, Ended, wait

_WATCH = 0.15  # seconds between two measurements of the workers, each of which takes milliseconds
# The others are processor time, so that a busy machine changes no decision.
_SLACK = 0.2  # of debt, within which lanes run side by side
_THRIFT = 30.0  # after which no lane is held back: a hard model deserves every core
_EXTRA_SECONDS, _EXTRA_SHARE = 0.3, 0.1  # for the optional goals, whichever is more, after the others
_STUCK = 2.0  # at least, in one operation on a decided goal, after which a worker is replaced

Accept = Callable[[Answer], str | None]  # gives None, or why it does not trust the answer


class Scheduler:
    """Entering it starts the first worker, which then loads while the model is being read."""

    def __init__(self, settings: Settings, on_iteration: Callable[[Iteration], None] | None = None) -> None:
        self.settings, self.on_iteration = settings, on_iteration
        self.started = time.monotonic()
        self.deadline = self.started + settings.seconds
        self.reasons: dict[int, list[str]] = defaultdict(list)  # why a goal is still open
        self.iterations: list[Iteration] = []
        self._spare: Child | None = None
        self._lanes: list[Lane] = []
        self._open: dict[int, Goal] = {}
        self._used = 0.0  # processor time, over all workers

    def __enter__(self) -> Self:
        self._spare = new_worker(self.settings)
        return self

    def __exit__(self, *_: object) -> None:
        for child in filter(None, [self._spare, *(lane.child for lane in self._lanes)]):
            child.stop()
        self._spare, self._lanes = None, []

    def close(self, key: int) -> None:
        if self._open.pop(key, None):
            for lane in self._lanes:
                lane.keys.discard(key)
                if lane.in_hand == key:
                    lane.stale_since = lane.seconds
                if lane.child:
                    lane.child.send(Decided(key))

    def run(self, system: TransitionSystem, goals: Iterable[Goal], accept: Accept) -> None:
        """Until all goals are decided, the engines give up or the budget is spent."""
        self._system, self._open = system, {goal.key: goal for goal in goals}
        self._lanes = lanes_for(system, self._open.values(), self.settings)
        for key in self._open.keys() - self._pending():
            self.reasons[key].append(
                "SAT engines take invariants, LTL and CTL that is also LTL; use the engine 'bdd'"
            )
        watched, allowance = time.monotonic(), math.inf
        while (pending := self._pending()) and (now := time.monotonic()) < self.deadline:
            if now > watched + _WATCH:
                watched = now
                self._watch()
            has_begun = any(lane.in_hand is not None for lane in self._lanes)
            if not (has_begun and all(self._open[key].optional for key in pending)):
                allowance = math.inf
            elif self._used > allowance:
                break
            else:
                allowance = min(allowance, self._used + max(_EXTRA_SECONDS, _EXTRA_SHARE * self._used))
            self._share_out()
            running = {lane.child: lane for lane in self._lanes if lane.child}
            for child in wait(running, _WATCH if running else 0):
                self._receive(running[child], child.receive(), accept)
        for key in pending:
            self.reasons[key].append(self.settings.out_of_time)
        self.__exit__()

    def _pending(self) -> set[int]:
        return set().union(*(lane.keys for lane in self._lanes))

    def _share_out(self) -> None:
        for lane in [lane for lane in self._lanes if not lane.keys]:
            self._retire(lane)
        needed = {key for key, goal in self._open.items() if not goal.optional}
        # Optional goals are worth no further engine.
        started = [lane for lane in self._lanes if lane.child or not lane.claim.patience]
        useful = [lane for lane in self._lanes if lane.keys & needed] or started or self._lanes
        least = min((lane.debt for lane in useful), default=0)
        for lane in self._lanes:
            if lane not in useful or (lane.debt > least + _SLACK and self._used < _THRIFT):
                lane.pause()
            elif lane.child:
                lane.resume()
            else:
                lane.child, self._spare = self._spare or new_worker(self.settings), None
                goals = [self._open[key] for key in sorted(lane.keys)]
                lane.child.send(Assignment(lane.role, self._system, goals))

    def _retire(self, lane: Lane, failure: str | None = None) -> None:
        """If it failed on one goal, a new process takes the others."""
        self._lanes.remove(lane)
        if lane.child:
            lane.child.stop()
        if failure:
            lost = lane.keys if lane.in_hand is None or lane.role == "sat" else lane.keys & {lane.in_hand}
            for key in lost:
                self.reasons[key].append(failure)
            self._lanes.append(Lane(lane.role, lane.keys - lost, lane.claim, fruitless=lane.fruitless))

    def _watch(self) -> None:
        self._used += sum(lane.measure() for lane in self._lanes)
        if sum(lane.megabytes for lane in self._lanes) > self.settings.megabytes:
            self._retire(max(self._lanes, key=lambda lane: lane.megabytes), self.settings.out_of_memory)
        for lane in list(self._lanes):
            since = lane.stale_since
            if since is not None and lane.role != "sat" and lane.seconds - since > max(_STUCK, since):
                self._retire(lane, "it was decided by another engine")

    def _receive(self, lane: Lane, message: object, accept: Accept) -> None:
        match message:
            case Stopped(failure):
                self._retire(lane, failure)
            case Ended() as ended:
                self._retire(lane, f"the {lane.role} engine {ended}")
            case Started(key):
                lane.in_hand, lane.stale_since = key, None if key in self._open else lane.seconds
            case Iteration() as iteration:
                self.iterations.append(iteration)
                if self.on_iteration:
                    self.on_iteration(iteration)
            case Answer() as answer if answer.key in self._open:
                if lane.role != "sat":  # where one SAT method gives up, another may still answer
                    lane.keys.discard(answer.key)
                doubt = answer.how if answer.holds is None else accept(answer)
                if doubt is None:
                    lane.fruitless /= 2
                    self.close(answer.key)
                elif doubt:
                    self.reasons[answer.key].append(f"{answer.engine}: {doubt}")
