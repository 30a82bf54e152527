"""Parameters that drive some output beyond anything seen, whether or not the formula reads it."""

from collections import Counter, defaultdict, deque
from functools import partial

import numpy as np

from falsum.search.strategies.auto.archive import Archive, ArchivedRun
from falsum.search.strategies.auto.descent.region import EVERYWHERE, Region
from falsum.surrogates.metric_process import Regression
from falsum.surrogates.sampling import log_uniform, weighted_index

_GRADED = 1 / 3  # an extreme that differs in a smaller share of the runs has no slope to follow
_ADVANCE = (1e-3, 0.1)  # a record is to be beaten by such a share of its range; the least is a success
_KEPT, _FITTED, _STARTS = 500, 60, 5  # the latest runs; and of those, the most extreme


class Records:
    """Flags, limiters and protections tend to trip where some quantity is at an extreme."""

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        self.archive, self.axes, self.rng = archive, archive.space.parameter_axes, rng
        self._regressions: dict[int, Regression] = defaultdict(partial(Regression, self.axes.sources, rng))
        self._tries: Counter[int] = Counter()  # at each record, since it was last beaten
        self._records: dict[int, float] = {}
        self._runs: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_KEPT)

    def add(self, run: ArchivedRun) -> None:
        """Keeps the least and the greatest value of each output, with either sign."""
        outputs = run.channels[self.archive.sketcher.output_channels(len(run.channels))]
        ends = np.column_stack([outputs.min(1), outputs.max(1)]).astype(float)
        self._runs.append((run.member.parameters, np.hstack([ends, -ends]).ravel()))

    def step(self, pending: np.ndarray) -> np.ndarray | None:
        """Levels by [member, parameter], the most promising first; or None if no output shows a slope."""
        axes, (levels, runs) = self.axes, zip(*self._runs, strict=True)
        extremes = np.array(list(zip(*runs, strict=False)))  # by [extreme, run], of the outputs that all have
        graded = [k for k, values in enumerate(extremes) if len(set(values)) > max(2, _GRADED * len(runs))]
        if not graded:
            return None
        for k in graded:
            if extremes[k].min() < self._records.get(k, np.inf) - _ADVANCE[0] * np.ptp(extremes[k]):
                self._records[k], self._tries[k] = extremes[k].min(), 0
        k = graded[weighted_index(self.rng, (1.0 + np.array([self._tries[k] for k in graded])) ** -2)]
        self._tries[k] += 1

        rows, regression = extremes[k].argsort()[:_FITTED], self._regressions[k]
        values, scaled = extremes[k, rows], axes.to_log(np.vstack(levels)[rows])
        if not np.ptp(values):
            return None
        regression.fit(axes.columns(scaled), values, axes.columns(axes.to_log(pending)))
        aim = values[:1] - log_uniform(self.rng, *_ADVANCE) * np.ptp(values)

        def worth(points: np.ndarray) -> np.ndarray:
            return regression.chances(axes.columns(points), aim)[1][0]

        region = Region(axes, scaled[0], EVERYWHERE, np.eye(len(axes.sources)))
        return axes.from_log(region.best(worth, scaled[:_STARTS], self.rng))
