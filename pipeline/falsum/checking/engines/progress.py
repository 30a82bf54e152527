"""What an engine is told, and tells, while it runs."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from falsum.checking.result import Iteration


class GiveUp(Exception):
    """An engine has reached a bound. The message says which."""


class Interrupted(Exception):
    """The goal in hand was decided elsewhere, or has had its turn."""


class Started(NamedTuple):
    """An engine has taken up this goal."""

    key: int


@dataclass
class Progress:
    depth: int | None = None  # the bound on steps, unrollings or frames
    report: Callable[[Iteration | Started], None] = lambda _: None
    certify: bool = False
    closed: set[int] = field(default_factory=set)  # the goals that any engine has decided
    lent: float = 0.0  # the processor time of outside programs that have not ended
    _key: int | None = None
    _until: float = math.inf

    def clock(self) -> float:
        """Processor time, so that engines share it alike on a busy machine and on an idle one."""
        return time.process_time() + sum(os.times()[2:4]) + self.lent

    def start(self, key: int, seconds: float) -> None:
        self._key, self._until = key, self.clock() + seconds
        self.report(Started(key))

    def tick(self) -> None:
        """Called between operations."""
        if self._key in self.closed or self.clock() > self._until:
            raise Interrupted

    def iteration(self, engine: str, depth: int, sizes: dict[str, float]) -> None:
        self.report(Iteration(engine, depth, sizes))

    @staticmethod
    def wants(depth: int) -> bool:
        """Whether to report this round: every one up to 512, and then 256 for each doubling."""
        return depth % (1 << max(depth.bit_length() - 9, 0)) == 0
