"""A solver's tolerances, fitted to the size of each state.

An absolute tolerance that suits metres would leave a state of nanometres with no correct digit.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

_LOOSEST = 100  # an absolute tolerance, in relative tolerances of the state's peak
_NOISE = 1e-12  # of the largest state: one that stays below it may be mere rounding
_LEEWAY = 10  # the factor by which a tolerance may be off, since each change restarts the solver


@dataclass(frozen=True)
class Tolerance:
    relative: float
    given: float | np.ndarray  # the absolute tolerance that was asked for, which is never exceeded
    absolute: float | np.ndarray
    peaks: float | np.ndarray  # the largest magnitude of each state so far
    settled: bool  # no later state can change it

    @classmethod
    def of(cls, relative: float, absolute: float | np.ndarray) -> Self:
        return cls(relative, absolute, absolute, peaks=0.0, settled=False)

    @property
    def lowered(self) -> bool:
        return bool(np.any(self.absolute < self.given))

    def at(self, size: np.ndarray) -> np.ndarray:
        """The error that is allowed in states of this size."""
        return self.absolute + self.relative * size

    def as_given(self) -> Self:
        """For a solver that cannot meet a lower one, as at a jump in a small state's derivative."""
        return replace(self, absolute=self.given, settled=True)

    def fitted(self, state: np.ndarray) -> Self:
        """With `state` taken into account. `absolute` stays the same object unless it has to change."""
        if self.settled:
            return self
        peaks = np.maximum(self.peaks, np.abs(state))
        moved = peaks > _NOISE * peaks.max()
        wanted = np.where(moved, np.minimum(self.given, _LOOSEST * self.relative * peaks), self.given)
        if np.any((wanted > _LEEWAY * self.absolute) | (self.absolute > _LEEWAY * wanted)):
            return replace(self, absolute=wanted, peaks=peaks)
        return replace(self, peaks=peaks, settled=bool(np.all(moved & (wanted == self.given))))
