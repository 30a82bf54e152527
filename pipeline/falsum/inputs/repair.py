"""Moving a stimulus that breaks a constraint to a near one that does not, without simulating."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from falsum.errors import FalsumError
from falsum.inputs.feasibility import Feasibility, broken_timing
from falsum.inputs.space import Space
from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.systems.variables import Parameter

Knob = tuple[str, slice]  # a parameter, or control points of an input that do not affect each other

_STARTS = 24  # random stimuli from which a feasible one is sought
_STRIDES = 0.5 ** np.arange(12)  # as shares of a range; the first reaches both ends
_HALVINGS = 8


class Repair:
    """It falls back on `known` feasible stimuli. Without any it seeks one in `space`, or raises an error.

    It changes values only, unless `space` leaves the times of control points free.
    """

    def __init__(
        self,
        feasibility: Feasibility,
        known: Sequence[Stimulus] = (),
        space: Space | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        self.feasibility, self.model, self.rng = (
            feasibility,
            feasibility.model,
            rng or np.random.default_rng(0),
        )
        self._feasible = deque(known, maxlen=32)
        capacities = (
            zip(space.inputs, space.capacity.tolist(), strict=True) if space and space.adaptive else ()
        )
        self._room = {name: most for name, most in capacities if name in feasibility.names}
        if feasibility.constraints and space and not known:
            self._feasible.append(self._find_one(space))

    def __call__(self, wanted: Stimulus) -> Stimulus:
        """`wanted` itself if it obeys the constraints."""
        if not self.feasibility.constraints:
            return wanted
        stimulus = wanted
        if not self._obeys(wanted):
            stimulus = self._descend(self._aligned(wanted))
            if not self._obeys(stimulus):
                stimulus = self._borrowed(wanted)
            stimulus = self._approach(stimulus, wanted)
            merged = {name: _merged(stimulus.inputs[name]) for name in self._room}
            stimulus = replace(stimulus, inputs={**stimulus.inputs, **merged})
        self._feasible.append(stimulus)
        return stimulus

    def _find_one(self, space: Space) -> Stimulus:
        ends = []
        for start in range(_STARTS):
            extra = min(start // 4, space.most_extra)
            drawn = space.decode(self.rng.random(space.dimension(extra)), extra)
            ends.append(self._descend(self._aligned(drawn)))
            if self._obeys(ends[-1]):
                return ends[-1]
        nearest = min(ends, key=lambda end: self._excess(end).sum())
        raise FalsumError(
            "The feasible set seems empty: no input was found that obeys the ranges and all the constraints. "
            f"At the nearest one: {self.feasibility.breach(nearest)} "
            "If you know a feasible input, give it as 'initial'."
        )

    def _aligned(self, stimulus: Stimulus) -> Stimulus:
        """The same signals, with control points where the other inputs switch, as far as rules allow.

        Otherwise a conflict at one instant could only be mended by changing a whole long segment.
        """
        inputs = dict(stimulus.inputs)
        shared = sorted({time for name in self._room for time in inputs[name].times})
        for name, most in self._room.items():
            if inputs[name].interpolation == "constant":
                times, rules = inputs[name].times, self.model.inputs[name]
                free = rules.grid is None and not rules.hold
                for time in shared:
                    more = tuple(sorted({*times, time}))
                    switching = Waveform(more, tuple(range(len(more))))
                    if len(more) <= most and (free or not broken_timing(switching, rules, self.model.step)):
                        times = more
                inputs[name] = Waveform(times, tuple(inputs[name].sample(np.array(times)).tolist()))
        return replace(stimulus, inputs=inputs)

    def _borrowed(self, wanted: Stimulus) -> Stimulus:
        """With the constrained values of a stimulus that is known to be feasible."""
        known, names = self._feasible[self.rng.integers(len(self._feasible))], self.feasibility.names
        inputs = {k: (known if k in names else wanted).inputs[k] for k in wanted.inputs}
        parameters = {k: (known if k in names else wanted).parameters[k] for k in wanted.parameters}
        return replace(wanted, inputs=inputs, parameters=parameters)

    def _descend(self, stimulus: Stimulus) -> Stimulus:
        """Pattern search for a feasible stimulus."""
        for stride in _STRIDES:
            knobs = self._knobs(stimulus)
            # A first pass moves only some points, so that no one input does all the yielding.
            first = [(knob, 0.5) for knob in knobs if self._together(stimulus, knob[0])]
            for knob, share in first[:-1] + [(knob, 1.0) for knob in reversed(knobs)]:
                rules, values = self.feasibility.variables[knob[0]], _values(stimulus, knob)
                depth, count = self._excess(stimulus, knob)
                moving, best = self.rng.random(len(values)) < share, values
                for stepped in self._steps(rules, values, stride):
                    moved = np.where(moving, stepped, values)
                    if count.any():
                        new_depth, new_count = self._excess(self._with(stimulus, knob, moved), knob)
                        better = (new_depth < depth) | ((new_depth == depth) & (new_count < count))
                        best, depth, count = np.where(
                            better, (moved, new_depth, new_count), (best, depth, count)
                        )
                stimulus = self._with(stimulus, knob, best)
                if not count.any():
                    return stimulus
        return stimulus

    def _steps(self, rules: Parameter, values: np.ndarray, stride: float) -> np.ndarray:
        """Two rows of values: a stride away on either side, or for choices any two."""
        if rules.choices:
            return self.rng.integers(len(rules.choices), size=(2, len(values)))
        sides = np.outer([1, -1], self.rng.choice([-1, 1], len(values)))
        stepped = rules.at(rules.level(values) + stride * sides)
        return np.where(rules.discrete & (stepped == values), values + sides, stepped)

    def _approach(self, stimulus: Stimulus, wanted: Stimulus) -> Stimulus:
        """Bring each value of a feasible stimulus as near to what was wanted as the constraints let it."""
        for knob in self._knobs(stimulus):
            name, points = knob
            if name in wanted.parameters:
                far = _values(wanted, knob)
            else:
                far = wanted.inputs[name].sample(np.array(stimulus.inputs[name].times[points]))
            rules, near, tried = self.feasibility.variables[name], _values(stimulus, knob), far
            for _ in range(1 if rules.choices else _HALVINGS):  # nothing lies between two choices
                if (near == far).all():
                    break
                broken = self._excess(self._with(stimulus, knob, tried), knob)[1] > 0
                near, far = np.where(broken, near, tried), np.where(broken, tried, far)
                tried = rules.at((rules.level(near) + rules.level(far)) / 2)
            # Checked whole, as a given stimulus may have several control points within one step.
            if self._obeys(nearer := self._with(stimulus, knob, near)):
                stimulus = nearer
        return stimulus

    def _together(self, stimulus: Stimulus, name: str) -> bool:
        """Whether each of an input's control points decides only whether its own segment is feasible."""
        return (
            self.feasibility.instantaneous
            and name in stimulus.inputs
            and stimulus.inputs[name].interpolation == "constant"
            and self.model.inputs[name].rate is None
        )

    def _knobs(self, stimulus: Stimulus) -> list[Knob]:
        knobs: list[Knob] = []
        for name in self.feasibility.names:
            if name in stimulus.parameters or self._together(stimulus, name):
                knobs.append((name, slice(None)))
            else:
                knobs += [(name, slice(k, k + 1)) for k in range(len(stimulus.inputs[name].values))]
        return [knobs[i] for i in self.rng.permutation(len(knobs))]

    def _with(self, stimulus: Stimulus, knob: Knob, values: np.ndarray) -> Stimulus:
        name, points = knob
        rules = self.feasibility.variables[name]
        legal = np.clip(np.rint(values) if rules.discrete else values, rules.low, rules.high).tolist()
        if name in stimulus.parameters:
            return replace(stimulus, parameters={**stimulus.parameters, name: legal[0]})
        old = stimulus.inputs[name]
        levels = list(old.values)
        levels[points] = legal
        return replace(stimulus, inputs={**stimulus.inputs, name: replace(old, values=tuple(levels))})

    def _excess(self, stimulus: Stimulus, knob: Knob | None = None) -> np.ndarray:
        """By how much constraints are broken, and at how many samples, for each of the knob's values."""
        margins = self.feasibility.margins(stimulus)
        broken = ~(margins > 0)
        excess = np.array([-np.fmax(margins, -1e9).sum(axis=0, where=broken), broken.sum(axis=0)])
        if knob is None or not self._together(stimulus, knob[0]):
            return excess.sum(axis=1, keepdims=True)
        starts = stimulus.inputs[knob[0]].starts(self.model.time)
        return np.add.reduceat(excess, np.minimum(starts, excess.shape[1] - 1), axis=1)

    def _obeys(self, stimulus: Stimulus) -> bool:
        return bool((self.feasibility.margins(stimulus) > 0).all())


def _values(stimulus: Stimulus, knob: Knob) -> np.ndarray:
    name, points = knob
    return np.array(
        [stimulus.parameters[name]] if name in stimulus.parameters else stimulus.inputs[name].values[points],
        float,
    )


def _merged(waveform: Waveform) -> Waveform:
    """Without the control points at which nothing switches."""
    if waveform.interpolation != "constant":
        return waveform
    points = zip(waveform.times, waveform.values, strict=True)
    times, values = zip(*(next(run) for _, run in groupby(points, itemgetter(1))), strict=True)
    return Waveform(times, values)
