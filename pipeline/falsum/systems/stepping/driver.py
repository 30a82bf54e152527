"""Stepping a system through its runs, without simulating what an earlier run has or what no one needs."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from falsum.systems.stepping.beginnings import Beginning, Beginnings, Rows, keys_of
from falsum.systems.stepping.run import Job, Run
from falsum.systems.stepping.watch import Watch
from falsum.systems.stopping import stopped_by

_PATIENCE = 8  # after so many whole runs that met no earlier one, only one in so many takes snapshots

Start = Callable[[Job, Any], Run]


class Branching(NamedTuple):
    """Where a system's runs can go on from earlier ones."""

    snapshots: int  # a run takes so many at even distances, and as many again where an input switches
    anywhere: bool = True  # or else only where an input switches in both, since a solver restarts only there


class Effort(NamedTuple):
    """What simulating took."""

    steps: int  # the samples that were really simulated
    branched: bool  # the instance came from a snapshot, and did not go through all samples itself


class _Live(NamedTuple):
    """The latest run, where it ended."""

    key: bytes
    beginning: Beginning
    run: Run
    branched: bool


class Driver:
    """Remembers the latest run, and snapshots of earlier ones if the system has them."""

    def __init__(self) -> None:
        self.effort: Effort | None = None  # of the runs since it was last reset
        self.stopped_early = False  # whether the latest run ended at a violation
        self._beginnings = Beginnings()
        self._unmet = 0  # runs in a row that began from the initial state
        self._live: _Live | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process starts with no beginnings."""
        return Driver, ()

    def close(self) -> None:
        if self._live:
            self._live.run.close()
        self._live, self._beginnings = None, Beginnings()

    def run(self, job: Job, start: Start, branching: Branching) -> Mapping[str, Any]:
        in_vain = job.length == len(job.t) and self._unmet > _PATIENCE and self._unmet % _PATIENCE
        saves = set() if in_vain else _snapshot_lengths(job, branching)
        keys = self._keys(job, branching, saves)
        run, (begun, rows, _), branched = self._begin(job, start, keys)
        self._unmet = 0 if begun else self._unmet + 1
        watch = Watch(job, run)
        done, looks = begun, job.loop.lengths if job.loop else ()
        piece: list[Any] = []
        try:
            with run.active():
                for stop in sorted(
                    one for one in {job.length, *saves, *watch.lengths, *looks} if one >= begun
                ):
                    if stop > done:
                        run.advance(done, stop, piece)
                        done, rows, piece = stop, Rows(rows, piece), []
                        if stop in saves:
                            self._beginnings.add(keys[stop], Beginning(stop, rows, run.snapshot()))
                    if job.loop:
                        job.loop.look(stop, run.snapshot)
                    if watch.is_over(stop, rows):
                        break
        except Exception as error:
            run.close()
            joined = Rows(rows, piece).joined()
            self._count(min(done + len(piece) + 1, job.length) - begun, branched)
            if not joined:
                raise
            raise stopped_by(error, run.outputs(joined)) from None
        self._count(done - begun, branched)
        self.stopped_early = done < job.length
        if done in keys and done < len(job.t) and branching.anywhere:
            self._live = _Live(keys[done], Beginning(done, rows, None), run, branched)
        else:
            run.close()
        return run.outputs(rows.joined())

    def _count(self, steps: int, branched: bool) -> None:
        self.effort = Effort(steps + (self.effort.steps if self.effort else 0), branched)

    def _keys(self, job: Job, branching: Branching, saves: set[int]) -> dict[int, bytes]:
        """For each length at which the job may meet another."""
        if not job.shortcuts.sharing:
            return {}
        lengths = {job.length, *saves, *self._beginnings.lengths}
        if self._live:
            lengths.add(self._live.beginning.length)
        if not branching.anywhere:
            lengths.intersection_update(job.switches)
        return keys_of(job, [length for length in lengths if length <= job.length])

    def _begin(self, job: Job, start: Start, keys: Mapping[int, bytes]) -> tuple[Run, Beginning, bool]:
        """From the longest beginning that is known. Says if the run stems from a snapshot."""
        live, self._live = self._live, None
        saved = self._beginnings.longest(keys)
        if live:
            length = live.beginning.length
            if keys.get(length) == live.key and (saved is None or saved.length <= length):
                live.run.job = job
                return live.run, live.beginning, live.branched
            live.run.close()
        beginning = saved or Beginning(0, Rows(None, []), None)
        return start(job, beginning.state), beginning, saved is not None


def _snapshot_lengths(job: Job, branching: Branching) -> set[int]:
    if not (most := branching.snapshots):
        return set()
    lengths = list(job.switches[:: math.ceil(len(job.switches) / most) or 1])
    if branching.anywhere:
        spacing = math.ceil(len(job.t) / most)
        lengths += [*range(spacing, job.length, spacing), job.length]
    # A solver has reached the horizon when it is done with the last sample but one, and may have ended there.
    return {length for length in lengths if length <= job.length and length < len(job.t) - 1}
