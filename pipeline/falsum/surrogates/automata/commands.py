"""A model's inputs as words: time is cut into slots, and a command gives each input a value for one slot."""

import math
from collections.abc import Mapping
from itertools import product

import numpy as np

from falsum.inputs.parameterization import MOST_POINTS, Parameterization
from falsum.inputs.space import Space
from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.systems.variables import Parameter

MOST_COMMANDS = 1024  # of more combinations of values, so many are drawn
_MOST_LEVELS = 256  # of a whole number
_REAL_LEVELS, _FEWEST_LEVELS = 5, 3  # of a real input: alone, and among others
_REAL_SLOTS = 64  # with a real input, the samples are likely to be a solver's and not commands


class Commands:
    """An input whose rules forbid a switch at some slot ignores the command there. So every word is legal."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self.space, inputs = space, space.inputs.values()
        self.discrete = all(rules.discrete or rules.low == rules.high for rules in inputs)
        self.values = _combinations(list(inputs), rng)  # [command, input]
        self._numbers = {tuple(row): command for command, row in enumerate(self.values.tolist())}
        own = [self._switches(i) for i in range(len(inputs))]
        self.ticks = np.unique(np.concatenate(own))  # the first sample of each slot
        self.ends = np.append(self.ticks[1:], space.span + 1)  # the first sample after it
        self._slots = [self.ticks.searchsorted(ticks) for ticks in own]
        self._times = np.array([float(f"{time:.13g}") for time in space.time[self.ticks]])

    def __len__(self) -> int:
        return len(self.values)

    @property
    def exact(self) -> bool:
        """Whether every input follows a command at every sample."""
        return all(len(slots) == self.space.span + 1 for slots in self._slots)

    @property
    def complete(self) -> bool:
        """Whether there is a command for every combination of the inputs' values."""
        ranges = (rules.high - rules.low + 1 for rules in self.space.inputs.values())
        return self.discrete and len(self) == math.prod(ranges)

    def _switches(self, i: int) -> np.ndarray:
        space, most = self.space, MOST_POINTS if self.discrete else _REAL_SLOTS
        if not space.adaptive:
            return space.permitted[i]
        if space.parameterization.max_points != Parameterization.max_points:  # the user's own limit
            most = space.parameterization.max_points
        gap, kept = max(space.rules.hold[i], math.ceil((space.span + 1) / most)), [0]
        for tick in space.permitted[i].tolist():
            if tick >= kept[-1] + gap:
                kept.append(tick)
        return np.array(kept)

    def stimulus(self, word: np.ndarray, parameters: Mapping[str, float]) -> Stimulus:
        """A word with fewer commands than there are slots gives a short run."""
        waveforms = {}
        for i, name in enumerate(self.space.inputs):
            slots = self._slots[i][: self._slots[i].searchsorted(len(word))]
            values, interpolation = self.values[word[slots], i], self.space.interpolations[i]
            if interpolation == "constant" and self.space.adaptive:
                switches = np.append(True, values[1:] != values[:-1])
                slots, values = slots[switches], values[switches]
            times = tuple(self._times[slots].tolist())
            waveforms[name] = Waveform(times, tuple(values.tolist()), interpolation)
        length = int(self.ends[len(word) - 1]) if len(word) < len(self.ticks) else None
        return Stimulus(waveforms, dict(parameters), length=length)

    def word(self, stimulus: Stimulus) -> np.ndarray | None:
        """None unless some word gives these very inputs."""
        time = self.space.time[: self.space.span + 1]
        signals = np.array([stimulus.inputs[name].sample(time) for name in self.space.inputs]).T
        word = np.array([self._numbers.get(tuple(row), -1) for row in signals[self.ticks].tolist()])
        is_same = word.min() >= 0 and (self.values[word].repeat(self.ends - self.ticks, 0) == signals).all()
        return word if is_same else None

    def signals(self) -> dict[str, np.ndarray]:
        """What the model receives of each input, by command."""
        inputs = self.space.inputs.items()
        return {name: rules.value(self.values[:, i]) for i, (name, rules) in enumerate(inputs)}


def _combinations(inputs: list[Parameter], rng: np.random.Generator) -> np.ndarray:
    counts = [_count(rules, len(inputs)) for rules in inputs]
    ordered = [i for i, rules in enumerate(inputs) if not rules.choices]
    while math.prod(counts) > MOST_COMMANDS and any(counts[i] > _FEWEST_LEVELS for i in ordered):
        finest = max(ordered, key=counts.__getitem__)
        counts[finest] = max(counts[finest] // 2, _FEWEST_LEVELS)
    levels = [np.linspace(rules.low, rules.high, count) for rules, count in zip(inputs, counts, strict=True)]
    levels = [np.rint(own) if rules.discrete else own for rules, own in zip(inputs, levels, strict=True)]
    if math.prod(counts) <= MOST_COMMANDS:
        return np.array(list(product(*levels)))
    return np.unique(np.array([rng.choice(own, MOST_COMMANDS) for own in levels]).T, axis=0)


def _count(rules: Parameter, inputs: int) -> int:
    values = round(rules.high - rules.low) + 1
    if rules.choices or rules.low == rules.high or (rules.discrete and values <= _MOST_LEVELS):
        return values
    return _REAL_LEVELS if inputs == 1 else _FEWEST_LEVELS
