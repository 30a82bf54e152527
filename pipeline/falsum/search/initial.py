"""Known inputs, with which a search may start."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from falsum.errors import FalsumError, unknown_name
from falsum.inputs.feasibility import Feasibility
from falsum.inputs.stimulus import INTERPOLATIONS, Stimulus, Waveform
from falsum.search.result import Simulation
from falsum.systems.model import LOOP, REFINEMENT, Model
from falsum.systems.variables import Input


def stimulus_of(model: Model, known: Any, feasibility: Feasibility) -> Stimulus:
    """From a stimulus, an earlier run, or values; an input's may be a mapping of `times` and `values`."""
    try:
        stimulus = known
        if isinstance(known, Simulation):
            is_alike = choices_of(known.model) == choices_of(model)
            stimulus = (
                known.stimulus if is_alike else portable_values(known.stimulus, choices_of(known.model))
            )
        if isinstance(stimulus, Mapping):
            stimulus = _from_values(model, stimulus)
        if not isinstance(stimulus, Stimulus):
            raise FalsumError(f"expected a mapping from names to values, not {known!r}.")
        model.check_names({**stimulus.inputs, **stimulus.parameters})
        for name in stimulus.inputs.keys() ^ model.inputs.keys():
            raise FalsumError(f"'{name}' must be given as the model declares it, an input or a parameter.")
        stimulus = replace(stimulus, seed=stimulus.seed if model.stochastic else None, length=None)
        if breach := feasibility.breach(stimulus):
            raise FalsumError(breach)
    except FalsumError as error:
        raise FalsumError(f"In 'initial': {error}") from None
    return stimulus


def choices_of(model: Model) -> dict[str, Sequence[Any]]:
    return {name: rules.choices for name, rules in model.variables.items() if rules.choices}


def portable_values(stimulus: Stimulus, choices: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    """As `stimulus_of` takes them. Each choice is itself, since today's model may list them otherwise."""

    def value(name: str, number: float) -> Any:
        return choices[name][int(number)] if choices.get(name) else number

    values = {name: value(name, number) for name, number in stimulus.parameters.items()}
    for name, waveform in stimulus.inputs.items():
        values[name] = vars(waveform) | {
            "times": [*waveform.times],
            "values": [value(name, number) for number in waveform.values],
        }
    values |= {REFINEMENT: stimulus.refinement} if stimulus.refinement else {}
    values |= {LOOP: list(stimulus.loop)} if stimulus.loop else {}
    return values if stimulus.seed is None else values | {"seed": stimulus.seed}


def _from_values(model: Model, values: Mapping[str, Any]) -> Stimulus:
    model.check_names(values.keys() - ({"seed"} - model.variables.keys()))  # it may no longer need one
    inputs = {name: _waveform(model, name, rules, values[name]) for name, rules in model.inputs.items()}
    for name in model.parameters:
        if np.ndim(values[name]):
            raise FalsumError(f"The parameter '{name}' takes one value, not {values[name]!r}.")
    parameters = {name: rules.number(name, values[name]).item() for name, rules in model.parameters.items()}
    seed, loop = values.get("seed") if model.stochastic else None, values.get(LOOP)
    return Stimulus(inputs, parameters, seed, values.get(REFINEMENT, 0), loop=loop and tuple(loop))


def _waveform(model: Model, name: str, rules: Input, given: Any) -> Waveform:
    if isinstance(given, Mapping):
        times, values = np.array(given.get("times", ()), float), rules.number(name, given.get("values", ()))
        if times.shape != values.shape or not times.size or times[0] != 0 or (np.diff(times) <= 0).any():
            raise FalsumError(f"'{name}' needs 'times' that rise from 0, and as many 'values'.")
        if (interpolation := given.get("interpolation", "constant")) not in INTERPOLATIONS:
            raise unknown_name("interpolation", interpolation, INTERPOLATIONS)
        return Waveform(tuple(times.tolist()), tuple(values.tolist()), interpolation)
    values = rules.number(name, model.signal(name, given))
    switches = np.flatnonzero(np.diff(values, prepend=np.nan))
    return Waveform(tuple(model.time[switches].tolist()), tuple(values[switches].tolist()))
