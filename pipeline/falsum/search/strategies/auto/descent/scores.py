"""The parameters and scores of many more runs than the archive keeps whole."""

import numpy as np

from falsum.logic.formula import Formula, signal_names
from falsum.search.strategies.auto.archive import Archive, ArchivedRun
from falsum.search.strategies.auto.objective import by_period, fold, whole_run

_KEPT = 1000  # runs, so that a proposal costs the same however long the search has run
TIE = 1e-7  # values that differ by less than this share are equal, since scores are kept in single precision


class Scores:
    """A row for each run. The parts of one that failed are NaN."""

    def __init__(self, archive: Archive) -> None:
        self.levels: np.ndarray = np.empty((0, len(archive.space.parameters)))
        self.parts: np.ndarray = np.empty((0, len(archive.objective.parts)))
        self.authors: np.ndarray = np.empty(0, int)  # the number of the descent that asked for it, or 0

    def add(self, levels: np.ndarray, run: ArchivedRun | None, author: int) -> None:
        parts = whole_run(by_period(run.moments)).T if run else np.full((1, self.parts.shape[1]), np.nan)
        self.levels, self.parts = np.vstack([self.levels, levels]), np.vstack([self.parts, parts])
        self.authors = np.append(self.authors, author)
        if len(self.levels) > _KEPT:  # of the older half, the run whose best rank in any part is the worst
            gone = self.parts.argsort(0).argsort(0).min(1)[: _KEPT // 2].argmax()
            self.levels, self.parts, self.authors = (
                np.delete(column, gone, 0) for column in (self.levels, self.parts, self.authors)
            )

    def of(self, goal: Formula) -> np.ndarray:
        """Infinite where a run failed."""
        return np.nan_to_num(fold(goal, self.parts.T), nan=np.inf)

    def stuck(self, goal: Formula) -> bool:
        """Whether the goal needs a part to fall that no run has moved, such as a flag that was never set."""
        known = self.parts[~np.isnan(self.parts).any(1)]
        unmoved = np.ptp(known, axis=0) <= TIE * known.min(0)
        return bool(fold(goal, unmoved))


def parts_of(goal: Formula) -> list[int]:
    return sorted(map(int, signal_names(goal)))
