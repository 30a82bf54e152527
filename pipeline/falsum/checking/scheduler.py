"""Races BDDs against SAT in separate processes, within a budget of time and memory."""

from __future__ import annotations

import json
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Self

from falsum.checking.result import Iteration
from falsum.checking.settings import SAT_METHODS, Settings

if TYPE_CHECKING:
    from falsum.checking.system import Answer, Goal, TransitionSystem

# Not multiprocessing, which would run the user's script again, nor a fork, which is unsafe beside threads.
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from falsum.checking.worker import main; main(sys.argv[2])"
)
_HEAD_START = 0.15  # seconds in which BDDs settle a small model alone
_RIVAL_SOON, _RIVAL_ANYWAY = 0.4, 3.0
_POLL = 0.05
_GIVING_WAY = 6  # the niceness of SAT, once BDDs have shown that they work
_EXTRA_TIME = 1.0  # at least, for the checks on the model once the properties are decided
_STUCK = 2.0  # seconds in one operation on a decided goal, after which a lane starts afresh


class _Lane:
    def __init__(self, kind: str, inbox: SimpleQueue[tuple[_Lane, Any]]) -> None:
        self.kind = kind
        self.keys: set[int] = set()  # the goals that it has yet to answer
        self.in_hand: int | None = None
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, json.dumps([str(entry) for entry in sys.path]), kind],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._threads = [
            threading.Thread(target=task, args=(inbox,), daemon=True) for task in (self._read, self._write)
        ]
        for thread in self._threads:
            thread.start()

    def _read(self, inbox: SimpleQueue[tuple[_Lane, Any]]) -> None:
        assert self.process.stdout
        with suppress(EOFError, pickle.UnpicklingError), self.process.stdout as source:
            while True:
                inbox.put((self, pickle.load(source)))
        inbox.put((self, f"an engine ({self.kind}) ended with status {self.process.wait()}"))

    def _write(self, _: object) -> None:
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as sink:
            while message := self._outbox.get():
                sink.write(message)
                sink.flush()

    def send(self, message: object) -> None:
        self._outbox.put(pickle.dumps(message))

    def megabytes(self) -> float:
        import psutil

        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).memory_info().rss / 2**20
        return 0

    def give_way(self) -> None:
        if hasattr(os, "setpriority"):
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self.process.pid, os.nice(0) + _GIVING_WAY)

    def stop(self) -> None:
        self.process.kill()
        self._outbox.put(b"")
        for thread in self._threads:
            thread.join()


class Race:
    """Entering it starts the first process, which then loads while the model is being read.

    Goals with negative keys are checks on the model. Optional ones get only a little time after the rest.
    """

    def __init__(self, settings: Settings, on_iteration: Callable[[Iteration], None]) -> None:
        self.settings, self.on_iteration = settings, on_iteration
        self.started = time.monotonic()
        self.deadline = self.started + settings.seconds
        self.reasons: dict[int, list[str]] = {}  # why a goal is still open
        self._inbox: SimpleQueue[tuple[_Lane, Any]] = SimpleQueue()
        self._lanes: list[_Lane] = []
        self._open: dict[int, Goal] = {}
        self._closed_at: dict[int, float] = {}
        self._bdds_answer = self._used = False

    def __enter__(self) -> Self:
        self._lanes.append(_Lane("bdd" if self.settings.engine in ("race", "bdd") else "sat", self._inbox))
        return self

    def __exit__(self, *_: object) -> None:
        while self._lanes:
            self._lanes.pop().stop()

    def close(self, key: int) -> None:
        if self._open.pop(key, None):
            self._closed_at[key] = time.monotonic()
            for lane in self._lanes:
                lane.keys.discard(key)
                lane.send(key)

    def run(
        self, system: TransitionSystem, goals: Sequence[Goal], accept: Callable[[Answer], str | None]
    ) -> None:
        """`accept` is given each verdict. It returns None, or why it does not trust it."""
        self._system, self._open = system, {goal.key: goal for goal in goals}
        self._closed_at.clear()
        if self._used:
            self.__exit__()
            self.__enter__()
        self._used = True
        waiting, first = self._shares(goals), self._lanes[0]
        self._assign(first, waiting.pop(first.kind))
        began = time.monotonic()
        deadline, polled = self.deadline, began + _HEAD_START
        while self._open and (now := time.monotonic()) < deadline:
            for lane in [lane for lane in self._lanes if not lane.keys]:
                self._retire(lane)
            for kind in [kind for kind in waiting if self._is_due(kind, now - began)]:
                self._start(kind, waiting.pop(kind))
            if not self._lanes:
                return
            claimed = set[int]().union(*(lane.keys for lane in self._lanes), *waiting.values())
            if all(self._open[key].optional for key in claimed & self._open.keys()):
                deadline = min(deadline, now + max(_EXTRA_TIME, (now - self.started) / 2))
            if now > polled + _POLL:
                polled = now
                self._watch(now)
            with suppress(Empty):
                self._receive(*self._inbox.get(timeout=_POLL), accept)
        for key in {key for lane in self._lanes for key in lane.keys}.union(*waiting.values()):
            self.reasons.setdefault(key, []).append(self.settings.out_of_time)

    def _is_due(self, kind: str, elapsed: float) -> bool:
        """BDDs get a head start. Their rival waits for a free core, or for a sign that BDDs work."""
        if kind != "rival" or not self._lanes:
            return elapsed > _HEAD_START or not self._lanes or self.settings.engine != "race"
        free = len(self._lanes) < (os.cpu_count() or 1)
        return elapsed > (_RIVAL_SOON if free or self._bdds_answer else _RIVAL_ANYWAY)

    def _shares(self, goals: Sequence[Goal]) -> dict[str, set[int]]:
        from falsum.checking.tableau import as_ltl

        engine = self.settings.engine
        linear = {
            goal.key
            for goal in goals
            if goal.logic in ("INVAR", "LTL") or (goal.logic == "CTL" and as_ltl(goal.formulas[0]))
        }
        by_bdds = {goal.key for goal in goals if goal.key < 0 or engine in ("race", "bdd")}
        for key in self._open.keys() - linear - by_bdds:
            self.reasons[key] = [
                "SAT engines take invariants, LTL and CTL that is also LTL; use the engine 'bdd'"
            ]
        shares = {"bdd": by_bdds, "sat": linear if SAT_METHODS[engine] else set()}
        return shares | {"rival": by_bdds} if engine == "race" else shares

    def _assign(self, lane: _Lane, keys: set[int]) -> None:
        from falsum.checking.assignments import Job

        lane.keys = keys & self._open.keys()
        lane.send(Job(lane.kind, self._system, [self._open[key] for key in sorted(lane.keys)], self.settings))

    def _start(self, kind: str, keys: set[int]) -> None:
        if keys & self._open.keys():
            self._lanes.append(_Lane(kind, self._inbox))
            self._assign(self._lanes[-1], keys)

    def _retire(self, lane: _Lane, reason: str | None = None) -> None:
        """If it failed on one goal, a new process takes the others."""
        self._lanes.remove(lane)
        lane.stop()
        lost = lane.keys if lane.in_hand is None else lane.keys & {lane.in_hand}
        for key in lost if reason else ():
            self.reasons.setdefault(key, []).append(reason or "")
        if reason:
            self._start(lane.kind, lane.keys - lost)

    def _watch(self, now: float) -> None:
        for lane in self._lanes:
            if lane.kind == "sat" and self._bdds_answer:
                lane.give_way()
        sizes = {lane: lane.megabytes() for lane in self._lanes}
        if sum(sizes.values()) > self.settings.megabytes:
            self._retire(max(sizes, key=sizes.__getitem__), self.settings.out_of_memory)
        for lane in [lane for lane in self._lanes if lane.in_hand in self._closed_at]:
            decided = self._closed_at[lane.in_hand or 0]
            if now - decided > max(_STUCK, decided - self.started):
                self._retire(lane, "it was decided by another engine")

    def _receive(self, lane: _Lane, message: Any, accept: Callable[[Answer], str | None]) -> None:
        if lane not in self._lanes:
            return
        if message is None or isinstance(message, str):
            self._retire(lane, message)
        elif isinstance(message, int):
            lane.in_hand = message
        elif isinstance(message, Iteration):
            self.on_iteration(message._replace(engine="rival " * (lane.kind == "rival") + message.engine))
        elif message.key in self._open:
            self._bdds_answer |= lane.kind == "bdd"
            lane.keys -= {message.key} if lane.kind != "sat" else set()
            doubt = message.how if message.holds is None else accept(message)
            if doubt is None:
                self.close(message.key)
            elif doubt:
                self.reasons.setdefault(message.key, []).append(f"{message.engine}: {doubt}")
