"""Stepping an FMU, an equation or an environment as one would a class with `step`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from falsum.errors import FalsumError, SimulationError
from falsum.systems.stepping.run import Job, Run
from falsum.systems.variables import Input

_ROUNDING = 1e-8  # in samples; the rows beside an event are further off


class ByHand:
    """`step(**inputs)` returns this sample's outputs, and goes on to the next sample under these inputs."""

    def __init__(
        self, job: Job, start: Callable[[Job, Any], Run], inputs: Mapping[str, Input], snapshots: bool
    ) -> None:
        self._job = replace(job, switches=range(1, len(job.t)))  # any later input may differ
        self._start, self._inputs, self._snapshots = start, inputs, snapshots
        self._sample, self._saved = 0, None
        self._run: Run | None = None  # made at the first step, since initialization reads the inputs
        self._ending: Exception | None = None

    def step(self, **inputs: Any) -> dict[str, Any]:
        sample, t = self._sample, self._job.t
        if self._ending:
            raise self._ending
        if sample == len(t):
            raise FalsumError(f"The model has reached its horizon, {t[-1]:g}. Load it with a longer one.")
        if inputs.keys() != self._inputs.keys():
            raise FalsumError(f"'step' takes the inputs {', '.join(self._inputs) or 'of this model: none'}.")
        for name, rules in self._inputs.items():
            self._job.inputs[name][sample] = rules.value(rules.number(name, inputs[name]))
        job = replace(self._job, length=sample + 1)
        run = self._run = self._run or self._start(job, self._saved)
        run.job, rows = job, []  # type: ignore[var-annotated]
        try:
            with run.active():
                run.advance(sample, sample + 1, rows)
        except Exception as error:  # which may have come after this sample, whose outputs then still count
            self._ending = error
            run.close()
        self._sample += 1
        outputs = dict(run.outputs(rows)) if rows else {"time": []}
        time = np.asarray(outputs.pop("time", t[sample : sample + 1]))
        if not (here := np.flatnonzero(abs(time - t[sample]) < _ROUNDING * t[1])).size:
            raise self._ending or SimulationError(f"The run has no outputs at time {t[sample]:g}.")
        return {name: np.asarray(signal).item(here[-1]) for name, signal in outputs.items()}

    def snapshot(self) -> Any:
        if not self._snapshots:
            raise FalsumError("This model has no snapshots.")
        over = self._ending or self._sample == len(self._job.t)
        saved = self._run.snapshot() if self._run and not over else self._saved
        return self._sample, saved, self._ending

    def restore(self, state: Any) -> None:
        if self._run:
            self._run.close()
        self._run, (self._sample, self._saved, self._ending) = None, state
