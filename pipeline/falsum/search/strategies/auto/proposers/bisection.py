"""Looks for the input that only just sets something off.

A margin that stays flat for a while and then moves betrays a threshold inside the system: a mode switch,
a dead zone, a timer. Robustness gives no slope towards it, yet manoeuvres that barely trigger one are where
switched systems tend to misbehave.
"""

from dataclasses import dataclass

import numpy as np

from falsum.inputs.population import Population
from falsum.search.strategies.auto.archive import Archive, ArchivedRun, Target
from falsum.search.strategies.auto.proposer import Offer, Proposer
from falsum.surrogates.sampling import weighted_index

_PRIOR = 1.2  # it applies to few systems, and is the best there
_MOVED = 1e-5  # a margin has moved once it differs by this share from its start: more than rounding
_AT_ONCE = 0.02  # a margin that moves within this share of the run shows no threshold
_CONTRAST = 1.5  # nor does one whose latest onset is less than this multiple of its earliest
_QUIET = 0.75  # a run whose onset comes after this share of the latest shows levels that set nothing off
_ALL_INPUTS = 0.85  # the share of brackets that cut every input, and not one alone
_OVERSHOOT = 1.2  # a bracket ends a little after the onset, so that a threshold without delay lies inside
_NARROW = 0.015  # a bracket is closed at this share of its end, after about six cuts
_TRIAL_CUTS = 2  # so many fruitless cuts that never leave the margin flat suggest that these levels cannot
_PATIENCE = 4  # on a plateau, so many fruitless cuts quarter the prior


@dataclass
class Bracket:
    """Cutting `run` short at the tick `quiet` leaves `leaf` flat; at `active`, it does not."""

    run: ArchivedRun
    leaf: int
    tail: dict[int, float]  # the inputs that are cut, and their levels from then on
    active: float
    quiet: float = 0
    steps: int = 0


class Bisection(Proposer):
    precedence = 1

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        super().__init__(archive, rng)
        self._bracket: Bracket | None = None
        self._wasted = 0  # cuts since one of them last made progress

    @property
    def prior(self) -> float:
        """A bracket takes many runs once it is opened, so on a plateau fruitless ones are remembered."""
        return _PRIOR / (1 + self.archive.flat * self._wasted / _PATIENCE) ** 2

    @property
    def urgent(self) -> bool:
        return self._bracket is not None

    def offer(self, target: Target) -> Offer | None:
        # Taken out while its simulation runs, and put back if the outcome leaves something to narrow.
        bracket, self._bracket = self._bracket or self._open(target), None
        if bracket is None:
            return None
        cut = (bracket.quiet + bracket.active) / 2

        def learn(run: ArchivedRun) -> None:
            if self._onsets(run)[bracket.leaf] > self.archive.layout.cells:
                bracket.quiet = cut
            else:
                bracket.active = cut
            bracket.steps += 1
            self._wasted = self._wasted + 1 if self.archive.stalled else 0
            narrow = bracket.active - bracket.quiet <= _NARROW * bracket.active
            hopeless = not bracket.quiet and bracket.steps >= _TRIAL_CUTS and self.archive.stalled
            if not (narrow or hopeless):
                self._bracket = bracket

        return Offer(self._cut_short(bracket, cut), learn)

    def _onsets(self, run: ArchivedRun) -> np.ndarray:
        """For each leaf, the first cell in which its margin has moved; past the end if it never does."""
        margins = run.channels[: len(self.archive.objective.leaves), : self.archive.layout.cells + 1]
        moved = np.abs(margins - margins[:, :1]) > _MOVED * np.abs(margins[:, :1])
        return np.where(moved.any(1), moved.argmax(1), margins.shape[1])

    def _open(self, target: Target) -> Bracket | None:
        archive, rng = self.archive, self.rng
        runs, cells = archive.ranked(target), archive.layout.cells
        onsets = np.array([self._onsets(run) for run in runs])
        earliest, latest = onsets.min(0), onsets.max(0)
        has_threshold = (earliest > _AT_ONCE * cells + 1) & (latest > _CONTRAST * earliest)
        has_threshold &= np.logical_not(archive.layout.logical)
        has_threshold[archive.foresight.leaves] = False
        weights = np.where(has_threshold, earliest, 0.0) ** 3  # strongly for the margin that is last to move
        if not (self.space.inputs and weights.any()):
            return None
        leaf = weighted_index(rng, weights)
        active = np.flatnonzero(onsets[:, leaf] * _CONTRAST <= latest[leaf])
        quiet = np.flatnonzero(onsets[:, leaf] >= _QUIET * latest[leaf])
        active, quiet = active[min(rng.geometric(0.5), len(active)) - 1], rng.choice(quiet)
        early = runs[quiet].inputs[:, : max(1, onsets[quiet, leaf] // 2)]
        levels = self.space.input_axes.levels(np.median(early, axis=1)[None])[0]
        inputs = range(len(levels)) if rng.random() < _ALL_INPUTS else [int(rng.integers(len(levels)))]
        onset = min(_OVERSHOOT * onsets[active, leaf], cells) * archive.layout.stride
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
            blend = (
                [(low, level + (held - level) * (cut - low) / (high - low))]
                if coarse and not self.space.input_axes.unordered[i]
                else []
            )
            kept = [
                (tick, value)
                for tick, value in zip(own, levels, strict=False)
                if tick < (low if blend else high)
            ]
            points = [*kept, *blend, (high, level)][: self.space.capacity[i]]
            count = member.counts[0, i] = len(points)
            ticks[:count], levels[:count] = zip(*points, strict=True)
        return self.space.conform(member)


PROPOSER = Bisection
