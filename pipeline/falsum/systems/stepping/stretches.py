"""A run of continuous dynamics, whose inputs are constant from one switch to the next."""

from abc import abstractmethod
from bisect import bisect_right
from copy import copy
from typing import Any, Protocol

from falsum.systems.stepping.run import Run


class Simulation(Protocol):
    """`rows` and their `stamps` grow as it goes, and may run ahead of the sample that was asked for."""

    STATE: tuple[str, ...]  # the attributes that a snapshot needs, besides the last rows
    samples: list[float]
    stamps: list[float]
    rows: list[list[Any]]
    slack: float  # times this close differ only by rounding

    def advance(self, pause: float, end: float) -> None:
        """Go at least to the sample at `pause`, on the way to that at `end`, where an input may switch."""

    def finish(self) -> None:
        """Record the last sample."""

    def resume_at(self, sample: int) -> None: ...


class StretchRun(Run):
    """Each row is a stamp and the values at that time."""

    simulation: Simulation
    _given = 0  # how many of the simulation's rows have been handed out

    @abstractmethod
    def switch(self, sample: int) -> None:
        """Apply the inputs of this sample, which is the first or has other inputs than the one before."""

    def advance(self, first: int, end: int, rows: list[Any]) -> None:
        samples, switches = self.simulation.samples, self.job.switches
        last, sample = len(samples) - 1, first
        try:
            while sample < end:
                later = bisect_right(switches, sample)
                if sample == 0 or (later and switches[later - 1] == sample):
                    self.switch(sample)
                sample = switches[later] if later < len(switches) else last + 1
                self.simulation.advance(samples[min(sample, end, last)], samples[min(sample, last)])
            if end > last:
                self.simulation.finish()
        except Exception as error:
            self.salvage(error)
            self._give(rows, len(self.simulation.rows))
            raise
        # The row before an event at the next sample is kept back, since the event may make it needless.
        self._give(rows, bisect_right(self.simulation.stamps, samples[end - 1] + self.simulation.slack))

    def salvage(self, error: Exception) -> None:
        """Record what can be, after a failure."""

    def _give(self, rows: list[Any], count: int) -> None:
        new, self._given = slice(self._given, count), count
        rows += zip(self.simulation.stamps[new], self.simulation.rows[new], strict=True)

    def snapshot(self) -> Any:
        simulation, latest = self.simulation, self._given - 1
        state = {name: copy(getattr(simulation, name)) for name in simulation.STATE}
        sample = bisect_right(simulation.samples, simulation.stamps[latest] + simulation.slack)
        return sample, state | {"stamps": simulation.stamps[latest:], "rows": simulation.rows[latest:]}

    def restore(self, snapshot: Any) -> None:
        sample, state = snapshot
        vars(self.simulation).update({name: copy(value) for name, value in state.items()})
        self.simulation.resume_at(sample)
        self._given = 1
