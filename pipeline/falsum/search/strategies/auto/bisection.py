"""A search for the input that only just sets something off.

A margin that stays flat for a while and then moves betrays a threshold inside the system: a mode switch,
a dead zone, a timer. Robustness gives no slope towards it, yet manoeuvres that barely trigger one are where
switched systems tend to misbehave.
"""

from dataclasses import dataclass

import numpy as np

from falsum.inputs.population import Population
from falsum.search.strategies.auto.archive import Archive, Run, Target
from falsum.search.strategies.auto.proposer import Offer, Proposer


@dataclass
class Bracket:
    """Cutting `run` short at the tick `quiet` leaves `leaf` flat; at `active`, it does not."""

    run: Run
    leaf: int
    tail: dict[int, float]  # the inputs that are cut, and their levels from then on
    active: float
    quiet: float = 0
    steps: int = 0


class Bisection(Proposer):
    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        super().__init__(archive, rng)
        self._bracket: Bracket | None = None
        self._wasted = 0  # cuts since one of them last made progress

    @property
    def prior(self) -> float:
        """A bracket takes many runs once it is opened, so on a plateau fruitless ones count for long."""
        return 1 / (1 + self._wasted / 4) if self.archive.flat else 1.0

    @property
    def urgent(self) -> bool:
        return self._bracket is not None

    def offer(self, target: Target) -> Offer | None:
        # Taken out while its simulation runs, and put back if the outcome leaves something to narrow.
        bracket, self._bracket = self._bracket or self._open(target), None
        if bracket is None:
            return None
        cut = (bracket.quiet + bracket.active) / 2

        def learn(run: Run) -> None:
            if self._onsets(run)[bracket.leaf] > self.archive.sketcher.cells:
                bracket.quiet = cut
            else:
                bracket.active = cut
            bracket.steps += 1
            self._wasted = self._wasted + 1 if self.archive.stalled else 0
            # Two fruitless cuts that never leave it flat suggest that these levels cannot.
            wide = bracket.active - bracket.quiet > 0.015 * bracket.active
            if wide and (bracket.quiet or bracket.steps < 2 or not self.archive.stalled):
                self._bracket = bracket

        return Offer(self._cut_short(bracket, cut), learn)

    def _onsets(self, run: Run) -> np.ndarray:
        """For each leaf, the first cell in which its margin has moved; past the end if it never does."""
        margins = run.sketch.channels[: len(self.archive.guide.leaves), : self.archive.sketcher.cells + 1]
        moved = np.abs(margins - margins[:, :1]) > 1e-5 * np.abs(margins[:, :1])
        return np.where(moved.any(1), moved.argmax(1), margins.shape[1])

    def _open(self, target: Target) -> Bracket | None:
        archive, rng = self.archive, self.rng
        runs, cells = archive.ranked(target), archive.sketcher.cells
        onsets = np.array([self._onsets(run) for run in runs])
        earliest, latest = onsets.min(0), onsets.max(0)
        weights = np.where((earliest > 0.02 * cells + 1) & (latest > 1.5 * earliest), earliest, 0.0) ** 3
        if not (self.space.inputs and weights.any()):
            return None
        leaf = rng.choice(len(weights), p=weights / weights.sum())
        active = np.flatnonzero(onsets[:, leaf] * 1.5 <= latest[leaf])
        quiet = np.flatnonzero(onsets[:, leaf] >= 0.75 * latest[leaf])
        active, quiet = active[min(rng.geometric(0.5), len(active)) - 1], rng.choice(quiet)
        levels = np.median(runs[quiet].inputs[:, : max(1, onsets[quiet, leaf] // 2)], axis=1)
        inputs = range(len(levels)) if rng.random() < 0.85 else [int(rng.integers(len(levels)))]
        # A little late, so that a threshold with no delay behind it lies inside the bracket.
        onset = min(1.2 * onsets[active, leaf], cells) * archive.sketcher.stride
        return Bracket(runs[active], leaf, {i: levels[i] for i in inputs}, onset)

    def _cut_short(self, bracket: Bracket, cut: float) -> Population:
        member = bracket.run.member.take([0])
        for i, level in bracket.tail.items():
            ticks, levels, permitted = member.ticks[0, i], member.levels[0, i], self.space.permitted[i]
            # Where switches cannot be placed finely enough, the step with the cut gets a level in between.
            after = np.searchsorted(permitted, cut, "right")
            low, high = permitted[after - 1], np.append(permitted, self.space.span + 1)[after]
            coarse = high - low > min(1, (bracket.active - bracket.quiet) / 2)
            own = ticks[: member.counts[0, i]]
            held = levels[np.searchsorted(own, low, "right") - 1]
            blend = [(low, level + (held - level) * (cut - low) / (high - low))] if coarse else []
            kept = [
                (tick, value)
                for tick, value in zip(own, levels, strict=False)
                if tick < (low if blend else high)
            ]
            points = [*kept, *blend, (high, level)][: self.space.capacity[i]]
            count = member.counts[0, i] = len(points)
            ticks[:count], levels[:count] = zip(*points, strict=True)
        return self.space.conform(member)
