"""Which stimuli a model allows: its ranges, its input rules and its constraints on inputs."""

import math
from functools import lru_cache

import numpy as np

from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.logic import formula as f
from falsum.logic import structure
from falsum.logic.formula import Formula, signal_names
from falsum.logic.grid import Grid
from falsum.logic.plan import Plan
from falsum.logic.signals import SignalReader
from falsum.systems.formulas import constraints_of, reads_outputs
from falsum.systems.model import Model
from falsum.systems.variables import Input


class Feasibility:
    def __init__(self, model: Model) -> None:
        self.model, self.variables = model, model.variables
        self.constraints = [
            piece
            for constraint in constraints_of(model)
            if not reads_outputs(model, constraint)
            for piece in _conjuncts(constraint)
        ]
        self.names = [
            name for name in self.variables if any(name in signal_names(c) for c in self.constraints)
        ]
        timed = [constraint for constraint in self.constraints if not _instantaneous(constraint)]
        self.instantaneous = not timed
        # Inputs are held after a search's span, which cannot break a constraint on single instants.
        spans = [structure.horizon(c, model.step) if structure.is_bounded(c) else math.inf for c in timed]
        clocked = any("time" in signal_names(c) for c in self.constraints)  # unless it reads the time
        self.span = math.inf if clocked else max(spans, default=0.0)
        self._sampled = lru_cache(maxsize=4 * len(self.names))(self._sample)
        if self.constraints:
            grid = Grid(model.time)
            bodies = [c.children[0] if throughout(c) else c for c in self.constraints]
            self._plan, self._reader = Plan(bodies, grid, everywhere=True), SignalReader(bodies, grid)

    def __reduce__(self) -> tuple[type, tuple[Model]]:
        return Feasibility, (self.model,)  # its cache cannot be pickled

    def allows(self, stimulus: Stimulus) -> bool:
        return self.breach(stimulus) is None

    def breach(self, stimulus: Stimulus) -> str | None:
        """The first range, input rule or constraint that the stimulus breaks."""
        if malformed := self._malformed(stimulus):
            return malformed
        for name, rules in self.variables.items():
            for value in (
                stimulus.inputs[name].values if isinstance(rules, Input) else [stimulus.parameters[name]]
            ):
                if not rules.low <= value <= rules.high or (rules.discrete and value != round(value)):
                    kind = "whole number" if rules.discrete else "number"
                    return (
                        f"'{name}' is {value:g}, but must be a {kind} from {rules.low:g} to {rules.high:g}."
                    )
        for name, rules in self.model.inputs.items():
            if broken := broken_timing(stimulus.inputs[name], rules, self.model.step):
                return f"'{name}' {broken}."
        if self.constraints:
            for constraint, margins in zip(self.constraints, self.margins(stimulus), strict=True):
                if not (margins > 0).all():
                    return f"The constraint `{constraint}` is broken."
        return None

    def _malformed(self, stimulus: Stimulus) -> str | None:
        for name in self.model.inputs.keys() - stimulus.inputs.keys():
            return f"The input '{name}' is missing."
        for name in self.model.parameters.keys() - stimulus.parameters.keys():
            return f"The parameter '{name}' is missing."
        for name, waveform in stimulus.inputs.items():
            times = list(waveform.times)
            if times[:1] != [0] or times != sorted(times) or len(times) != len(waveform.values):
                return f"'{name}' needs times that rise from 0, and as many values."
        return None

    def margins(self, stimulus: Stimulus) -> np.ndarray:
        """By [constraint, sample]: positive except where one is broken."""
        margins = np.ones((len(self.constraints), len(self.model.time)))
        if self.constraints:
            given: dict[str, Waveform | float] = {**stimulus.inputs, **stimulus.parameters}
            signals = {name: self._sampled(name, given[name]) for name in self.names}
            _, above = self._plan.bounds(self._reader.single(signals))
            for row, constraint, root in zip(margins, self.constraints, self._plan.roots, strict=True):
                samples = slice(None if throughout(constraint) else 1)
                row[samples] = above.values[root][0, samples]
        return margins

    def _sample(self, name: str, given: Waveform | float) -> np.ndarray:
        rules, time = self.variables[name], self.model.time
        if isinstance(given, Waveform):
            return rules.value(given.sample(time, self.model.inputs[name].rate))
        return np.full(time.shape, rules.value(given))


def _conjuncts(constraint: Formula) -> list[Formula]:
    if isinstance(constraint, f.And | f.Named):
        return [piece for child in constraint.children for piece in _conjuncts(child)]
    return [constraint]


def throughout(constraint: Formula) -> bool:
    return isinstance(constraint, f.Always) and constraint.window == f.UNBOUNDED


def _instantaneous(constraint: Formula) -> bool:
    body = constraint.children[0] if throughout(constraint) else constraint
    return structure.is_instantaneous(body)


def broken_timing(waveform: Waveform, rules: Input, step: float) -> str | None:
    if not rules.hold and rules.grid is None and not rules.discrete:
        return None
    times, stepwise = np.array(waveform.times), waveform.interpolation == "constant"
    if not stepwise and len(times) > 1 and (rules.discrete or rules.grid is not None):
        return "must be piecewise constant"
    if stepwise:
        times = times[np.diff(waveform.values, prepend=np.nan) != 0]
    ticks = np.ceil(times / step - 1e-7)
    if (early := np.diff(ticks) < math.ceil(rules.hold / step - 1e-7)).any():
        return f"switches at time {times[1:][early][0]:g}, before its hold time of {rules.hold:g} is over"
    if rules.grid is not None:
        grid = (
            np.arange(0, times[-1] + step, rules.grid) if isinstance(rules.grid, int | float) else rules.grid
        )
        if (off := ~np.isin(ticks[1:], np.ceil(np.asarray(grid) / step - 1e-7))).any():
            return f"switches at time {times[1:][off][0]:g}, which is not on its grid"
    return None
