"""Following a run with the online monitor, to end it once its requirements are violated."""

import math

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.online import OnlineMonitor
from falsum.logic.verdict import Verdict
from falsum.systems.outputs import signals_of
from falsum.systems.stepping.beginnings import Rows
from falsum.systems.stepping.run import Job, Run

# A look costs as much as some hundred cheap steps, so it comes only after this many, and this share, more.
_FEWEST_STEPS, _GROWTH = 8, 1 / 8


class Watch:
    """It only saves work: the trace is judged afterwards like any other.

    The `lengths` at which it looks are fixed, so that a run ends at the same sample wherever it began.
    """

    def __init__(self, job: Job, run: Run) -> None:
        self._job, self._run, self._seen = job, run, 0
        self._monitor = OnlineMonitor(job.shortcuts.until) if job.shortcuts.until else None
        self.lengths: set[int] = set()
        length = max(_FEWEST_STEPS, int(job.length * _GROWTH**2))
        while self._monitor and length < job.length:
            self.lengths.add(length)
            length += max(_FEWEST_STEPS, math.ceil(length * _GROWTH))

    def is_over(self, length: int, rows: Rows) -> bool:
        if self._monitor is None or length not in self.lengths:
            return False
        try:
            self._take(self._monitor, rows.joined()[self._seen :])
            return all(one.verdict is Verdict.VIOLATED for one in self._monitor.evaluate())
        except FalsumError:  # judging the whole trace will say what is wrong
            self._monitor = None
            return False

    def _take(self, monitor: OnlineMonitor, rows: list[object]) -> None:
        if not rows:
            return
        job, outputs = self._job, signals_of(self._run.outputs(rows))
        time = outputs.pop("time", job.t[self._seen : self._seen + len(rows)])
        sample = job.t.searchsorted(time, "right") - 1
        given = {name: signal[sample] for name, signal in job.inputs.items()}
        given |= {name: np.full(len(time), value) for name, value in job.parameters.items()}
        monitor.extend(time, given | outputs)
        self._seen += len(rows)
