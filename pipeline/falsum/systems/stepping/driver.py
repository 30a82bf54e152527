"""Stepping a system through its runs, without simulating again what an earlier run has."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from falsum.systems.stepping.beginnings import Beginning, Beginnings, Path, Rows
from falsum.systems.stepping.protocol import Inputs, Run, Steppable
from falsum.systems.stopping import stopped_by

_SNAPSHOTS = 256  # a run takes so many at even distances, and as many again where an input switches


class Effort(NamedTuple):
    """What one run took."""

    steps: int  # the samples that were really simulated
    branched: bool  # its instance was restored from a snapshot, and did not go through all samples itself


class _Live(NamedTuple):
    """The instance of the latest run, where that ended."""

    key: bytes
    beginning: Beginning
    run: Run
    branched: bool


class Driver:
    """Remembers the instance of the latest run, and snapshots of earlier ones if the system has them."""

    def __init__(self) -> None:
        self.effort = Effort(0, False)  # of the latest run
        self._beginnings = Beginnings()
        self._live: _Live | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process starts with no beginnings."""
        return Driver, ()

    def close(self) -> None:
        if self._live:
            self._live.run.close()
        self._live, self._beginnings = None, Beginnings()

    def run(
        self,
        system: Steppable,
        t: np.ndarray,
        inputs: Inputs,
        parameters: Mapping[str, Any],
        length: int,
        sharing: bool,
    ) -> Mapping[str, Any]:
        """The outputs of the first `length` samples. With `sharing`, from the longest known beginning on."""
        saving = sharing and system.snapshots
        path = Path(inputs, parameters, len(t))
        stops = _stops(path, len(t), length) if saving else {length}
        lengths = {*stops, *self._beginnings.lengths, self._live.beginning.length if self._live else length}
        keys = path.keys(one for one in lengths if one <= length) if sharing else {}
        self.effort = Effort(0, False)
        run, (done, rows, _), branched = self._begin(system, t, parameters, keys)
        start = done
        piece: list[Any] = []
        try:
            for stop in sorted(stop for stop in stops if stop > start):
                run.advance(inputs, done, stop, piece)
                done, rows, piece = stop, Rows(rows, piece), []
                if saving:
                    self._beginnings.add(keys[stop], Beginning(stop, rows, run.snapshot()))
        except Exception as error:
            run.close()
            self.effort = Effort(done - start + len(piece) + 1, branched)
            if not (joined := Rows(rows, piece).joined()):
                raise
            raise stopped_by(error, system.outputs(joined)) from error
        self.effort = Effort(done - start, branched)
        if sharing:
            self._live = _Live(keys[done], Beginning(done, rows, None), run, branched)
        else:
            run.close()
        return system.outputs(rows.joined())

    def _begin(
        self, system: Steppable, t: np.ndarray, parameters: Mapping[str, Any], keys: Mapping[int, bytes]
    ) -> tuple[Run, Beginning, bool]:
        live, self._live = self._live, None
        saved = self._beginnings.longest(keys)
        if live:
            length = live.beginning.length
            if keys.get(length) == live.key and (saved is None or saved.length <= length):
                return live.run, live.beginning, live.branched
            live.run.close()
        run = system.start(t, parameters)
        if saved is None:
            return run, Beginning(0, Rows(None, []), None), False
        run.restore(saved.state)
        # `restore` may have made the snapshot itself the state, which the next step would change.
        self._beginnings.add(keys[saved.length], saved._replace(state=run.snapshot()))
        return run, saved, True


def _stops(path: Path, samples: int, length: int) -> set[int]:
    """The lengths at which a run takes snapshots."""
    switches = path.switches()
    even = range(0, length, math.ceil(samples / _SNAPSHOTS))
    return {length, *even, *(one for one in switches if one < length and len(switches) <= _SNAPSHOTS)} - {0}
