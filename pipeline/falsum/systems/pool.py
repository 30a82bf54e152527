"""Local worker processes, which are reused, and replaced when one hangs or dies."""

import math
import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from time import monotonic
from typing import Any

from falsum.errors import FalsumError
from falsum.processes import Child, Ended, wait
from falsum.startup import starting_up
from falsum.systems.execution import Executor, Outcome, timed_out
from falsum.systems.worker import Loaded, LoadFailed, Simulate, serve

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_LOADING = 300.0  # seconds that a timeout allows, on top, for loading the model
_REPORTING = 30.0  # the same, for a simulator that stops itself at the timeout to read what it has
_FAREWELL = 1.0  # seconds that an idle worker gets to run its exit handlers


class Worker:
    def __init__(self, package: bytes, timeout: float, threads: int) -> None:
        limits = {name: os.environ.get(name, str(threads)) for name in _THREAD_LIMITS}
        self.child = Child(serve, package, timeout, env=limits)
        self.simulations = 0
        self.since = math.inf  # when its present simulation started
        self._timeout = timeout
        self._loaded: Loaded | None = None

    @property
    def deadline(self) -> float:
        if self._loaded is None:
            return self.since + self._timeout + _LOADING
        return self.since + self._timeout + (_REPORTING if self._loaded.keeps_time_limit else 0)

    @property
    def ready(self) -> bool:
        return self._loaded is not None

    @property
    def alive(self) -> bool:
        return self.child.tree.root.returncode is None

    def start(self, values: Mapping[str, Any]) -> None:
        self.simulations += 1
        self.since = monotonic()
        with nullcontext() if self.ready else starting_up():
            self.child.send(Simulate(values))

    def outcome(self) -> Outcome | None:
        """That of its present simulation, or None while that goes on."""
        match message := self.child.receive(0):
            case Outcome():
                if message.out_of_memory:  # the simulator may be left in any state
                    self.child.stop()
                return message
            case Loaded():
                self._loaded, self.since = message, monotonic()
            case LoadFailed(reason):
                raise FalsumError(f"A worker process could not load the model. {reason}")
            case Ended() if self._loaded is None:
                raise FalsumError(f"A worker process could not load the model. It {message}.")
            case Ended():
                return self._failure(f"The simulator's process {message}.")
            case None if monotonic() >= self.deadline:
                self.child.stop()
                return self._failure(timed_out(self._timeout))
        return None

    def _failure(self, text: str) -> Outcome:
        return Outcome(failure=text, seconds=monotonic() - self.since)


class Pool(Executor):
    """Workers start when they are first needed. `timeout` is in seconds a simulation."""

    def __init__(self, package: bytes, capacity: int, timeout: float | None) -> None:
        self.capacity, self._package = capacity, package
        self._timeout = math.inf if timeout is None else timeout
        self._idle: list[Worker] = []
        self._busy: dict[int, Worker] = {}  # by ticket, the oldest first

    def prepare(self, simulations: float) -> None:
        while len(self._idle) + len(self._busy) < min(self.capacity, simulations):
            self._idle.append(self._new_worker())

    def _new_worker(self) -> Worker:
        with starting_up():
            return Worker(self._package, self._timeout, max(1, (os.cpu_count() or 1) // self.capacity))

    def submit(self, ticket: int, values: Mapping[str, Any]) -> None:
        worker = self._idle.pop() if self._idle else None
        # The old one ends first, because each may hold a licence.
        if worker and (not worker.alive or (self.fresh_workers and worker.simulations)):
            worker.child.stop(_FAREWELL)
            worker = None
        self._busy[ticket] = worker or self._new_worker()
        self._busy[ticket].start(values)

    def collect(self, seconds: float) -> tuple[int, Outcome] | None:
        deadline = monotonic() + seconds
        while self._busy:
            workers = self._busy.values()
            until = min(deadline, *(worker.deadline for worker in workers))
            with nullcontext() if any(worker.ready for worker in workers) else starting_up():
                wait([worker.child for worker in workers], until - monotonic())
            for ticket, worker in self._busy.items():
                if outcome := worker.outcome():
                    self._idle.append(self._busy.pop(ticket))
                    starting_up().seconds += outcome.startup / self.capacity
                    return ticket, replace(outcome, fresh=worker.simulations == 1)
            if monotonic() >= deadline:
                break
        return None

    def close(self) -> None:
        idle, busy, self._idle, self._busy = self._idle, self._busy, [], {}
        for worker in busy.values():
            worker.child.stop()
        for worker in idle:
            worker.child.dismiss()
        deadline = monotonic() + _FAREWELL
        for worker in idle:
            worker.child.stop(deadline - monotonic() if worker.simulations else 0)
