"""A model's function that can also be run in pieces."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from falsum.systems.stepping.by_hand import ByHand
from falsum.systems.stepping.driver import Branching, Driver
from falsum.systems.stepping.run import Job, Run, Shortcuts
from falsum.systems.variables import Input


class Steppable(ABC):
    whole_findings = True  # a counterexample goes on to the horizon, and does not end with its violation
    shows_loops = False  # equal snapshots mean that all that follows is equal, since they hold no time

    @property
    def short_runs(self) -> bool:
        """Whether the first samples have the same outputs if the run ends after them."""
        return True

    @property
    @abstractmethod
    def branching(self) -> Branching: ...

    @abstractmethod
    def start(self, job: Job, snapshot: Any) -> Run:
        """From a snapshot of a run with the same parameters, or from the initial state if that is None."""

    def record(self, name: str) -> str | None:
        """Add an output that the system has but does not give unasked. Returns its unit, or else None."""
        return None

    def by_hand(self, job: Job, inputs: Mapping[str, Input]) -> Any:
        """An object with `step`, `snapshot` and `restore`. Of the job's inputs only the types count."""
        has_snapshots = self.branching.snapshots > 0
        return ByHand(
            replace(job, shortcuts=Shortcuts(sharing=has_snapshots)), self.start, inputs, has_snapshots
        )

    def simulate(self, job: Job, driver: Driver) -> Mapping[str, Any]:
        return driver.run(job, self.start, self.branching if job.shortcuts.sharing else Branching(0))

    def __call__(self, t: np.ndarray, /, **values: Any) -> Mapping[str, Any]:
        return self.simulate(Job.of(t, values), Driver())
