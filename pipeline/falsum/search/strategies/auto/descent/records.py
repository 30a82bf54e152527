"""Parameters that drive some output beyond anything seen, whether or not the formula reads it."""

from collections import Counter, defaultdict
from functools import partial

import numpy as np

from falsum.inputs.population import Population
from falsum.search.strategies.auto.archive import Archive, ArchivedRun
from falsum.search.strategies.auto.descent.region import EVERYWHERE, Region
from falsum.surrogates.metric_process import Regression
from falsum.surrogates.sampling import weighted_index

_GRADED = 1 / 3  # an extreme that differs in a smaller share of the runs has no slope to follow
_ADVANCE = 0.03  # the share of its range by which a record is to be beaten
_STARTS = 5


class Records:
    """Flags, limiters and protections tend to trip where some quantity is at an extreme."""

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        self.archive, self.axes, self.rng = archive, archive.space.parameter_axes, rng
        self._regressions: dict[int, Regression] = defaultdict(partial(Regression, self.axes.sources, rng))
        self._tries: Counter[int] = Counter()  # at each record, since it was last beaten
        self._records: dict[int, float] = {}

    def step(self, pending: np.ndarray) -> np.ndarray | None:
        """Levels by [member, parameter], the most promising first; or None if no output shows a slope."""
        axes, runs = self.axes, self.archive.runs
        extremes = self._extremes(runs)
        graded = [k for k, values in enumerate(extremes) if len(set(values)) > max(2, _GRADED * len(runs))]
        if not graded:
            return None
        for k in graded:
            if extremes[k].min() < self._records.get(k, np.inf) - _ADVANCE * np.ptp(extremes[k]):
                self._records[k], self._tries[k] = extremes[k].min(), 0
        k = graded[weighted_index(self.rng, (1.0 + np.array([self._tries[k] for k in graded])) ** -2)]
        self._tries[k] += 1

        values, regression = extremes[k], self._regressions[k]
        scaled = axes.to_log(Population.join([run.member for run in runs]).parameters)
        regression.fit(axes.columns(scaled), values, axes.columns(axes.to_log(pending)))
        aim = values.min(keepdims=True) - _ADVANCE * np.ptp(values)
        starts = scaled[values.argsort()[:_STARTS]]
        region = Region(axes, starts[0], EVERYWHERE, np.eye(len(axes.sources)))
        return axes.from_log(
            region.best(lambda x: regression.chances(axes.columns(x), aim)[1][0], starts, self.rng)
        )

    def _extremes(self, runs: list[ArchivedRun]) -> np.ndarray:
        """By [extreme, run]: the least and the greatest of each output, with either sign."""
        channels = self.archive.sketcher.output_channels(min(len(run.channels) for run in runs))
        outputs = np.array([run.channels[channels] for run in runs], float)
        least, greatest = outputs.min(2).T, outputs.max(2).T
        return np.vstack([least, greatest, -least, -greatest])
