"""The workers of a check, and the claim that each has on the processor.

A lane's debt grows with the processor time that it uses, and is halved by each answer. Only the lanes
with about the least debt run, so one that keeps answering keeps the processor, and none starves.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import psutil

from falsum.checking.settings import Settings
from falsum.checking.system import Goal, TransitionSystem
from falsum.checking.tableau import home_of, is_linear
from falsum.checking.worker import Role, work
from falsum.processes import Child

_FEW_BITS = 32  # BDDs settle nearly any such model at once, and with shortest counterexamples
_MANY_BITS = 200  # and seldom settle a cone of more


class Claim(NamedTuple):
    patience: float  # the debt that the others must reach before this lane starts
    share: float  # its part of the processor while no lane answers


# BDDs share the reachable states among all properties. Reordering costs a small model more than it saves.
_BDDS_FIRST: dict[Role, Claim] = {
    "fixed bdd": Claim(0, 0.25),
    "bdd": Claim(2.4, 1),
    "sat": Claim(3, 0.7),
}
_SAT_FIRST: dict[Role, Claim] = {"sat": Claim(0, 1), "bdd": Claim(3, 0.2)}
_BESIDE_BDDS = 0.25  # of SAT's share, where some property needs the BDDs' work in any case


@dataclass(eq=False)
class Lane:
    role: Role
    keys: set[int]  # the goals that it has yet to answer
    claim: Claim
    child: Child | None = None  # once it has started
    in_hand: int | None = None
    seconds: float = 0.0  # of processor time
    fruitless: float = 0.0
    megabytes: float = 0.0
    stale_since: float | None = None  # its seconds when the goal in hand was decided elsewhere
    _paused: list[psutil.Process] = field(default_factory=list)

    @property
    def debt(self) -> float:
        return self.claim.patience + self.fruitless / self.claim.share

    def _members(self) -> list[psutil.Process]:
        """The worker first. To find its children takes a scan of all processes, and only SAT has any."""
        assert self.child
        with suppress(psutil.Error):
            return (
                self.child.tree.members()
                if self.role == "sat"
                else [psutil.Process(self.child.tree.root.pid)]
            )
        return []

    def measure(self) -> float:
        """Returns the processor time used since the last call."""
        if not self.child or self._paused:
            return 0.0
        seconds = resident = 0.0
        for member in self._members():
            with suppress(psutil.Error):
                seconds += sum(member.cpu_times()[:4])  # with that of the children which have ended
                resident += member.memory_info().rss
        used = max(seconds - self.seconds, 0)
        self.seconds, self.fruitless = self.seconds + used, self.fruitless + used
        self.megabytes = resident / 2**20
        return used

    def pause(self) -> None:
        """What waits is left alone: a process that watches for its parent's end has to stay awake."""
        if self.child and not self._paused:
            for member in self._members():
                with suppress(psutil.Error):
                    if not self._paused or member.status() == psutil.STATUS_RUNNING:
                        member.suspend()
                        self._paused.append(member)

    def resume(self) -> None:
        while self._paused:
            with suppress(psutil.Error):
                self._paused.pop().resume()


def new_worker(settings: Settings) -> Child:
    return Child(work, settings, quiet=True)


def lanes_for(system: TransitionSystem, goals: Collection[Goal], settings: Settings) -> list[Lane]:
    """The checks on the model go to BDDs too, whatever the engine is."""
    engine, needed = settings.engine, [goal for goal in goals if not goal.optional]
    by_bdds = {goal.key for goal in goals if engine in ("race", "bdd") or not goal.is_property}
    by_sat = {goal.key for goal in goals if engine != "bdd" and is_linear(goal)}
    if "induction" in settings.sat_methods and system.all_states_fair:
        by_sat |= {goal.key for goal in goals if home_of(goal)}
    all_linear = all(goal.key in by_sat for goal in needed)
    bits = max((len(system.sliced(cone).state_bits) for cone in {goal.cone for goal in needed}), default=0)
    suits_sat = bits > (_FEW_BITS if all(goal.logic == "INVAR" for goal in needed) else _MANY_BITS)
    if engine != "race":
        claims: dict[Role, Claim] = {"sat": Claim(0, 1), "bdd": Claim(0, 1)}
    elif all_linear and (suits_sat or settings.certify):
        claims = _SAT_FIRST
    else:
        claims = dict(_BDDS_FIRST)
        if not all_linear:
            claims["sat"] = claims["sat"]._replace(share=_BESIDE_BDDS * claims["sat"].share)
        if not settings.starts_unordered:
            head_start = claims["bdd"].patience
            del claims["fixed bdd"]
            claims = {role: c._replace(patience=c.patience - head_start) for role, c in claims.items()}
    return [Lane(role, set(by_sat if role == "sat" else by_bdds), claim) for role, claim in claims.items()]
