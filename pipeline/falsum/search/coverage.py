"""What a search covered, which is all that it can say when it finds nothing."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from falsum.logic import formula as f
from falsum.logic.formula import Formula
from falsum.search.reach import MOST_MODES, conditions
from falsum.systems.model import Model

if TYPE_CHECKING:
    from falsum.search.result import Simulation

PROGRESS = 0.02  # the least robustness must fall by this share to count as progress
LATELY = 0.25  # a search is still improving if it made progress in this last share of its simulations

Counts = Mapping[str, Mapping[Any, int]]  # by name and value: in how many runs; 0 for one that none reached


@dataclass(frozen=True)
class Condition:
    formula: Formula  # true of a run that meets it
    met: int = 0  # by so many runs
    nearest: float = -math.inf  # its largest robustness; below zero, by how much the best run missed it
    closest: "Simulation | None" = None  # the least robust run that met it


@dataclass(frozen=True)
class Coverage:
    """What a search reached, and whether it was still `improving` when it ended.

    `conditions` has an entry for the condition of each implication. `modes` and `choices` give, by name and
    value, the number of runs that had it. Simulations that failed count nowhere.
    """

    conditions: tuple[Condition, ...] = ()
    modes: Counts = field(default_factory=dict)  # of discrete outputs
    choices: Counts = field(default_factory=dict)  # of discrete inputs and parameters
    last_progress: int = 0  # the last simulation, from 1, that came closer or reached something new
    improving: bool = False

    def to_json(self) -> dict[str, Any]:
        def listed(counts: Counts) -> dict[str, list[dict[str, Any]]]:
            return {
                name: [{"value": value, "runs": runs} for value, runs in values.items()]
                for name, values in counts.items()
            }

        each = [
            {
                "formula": str(one.formula),
                "met": one.met,
                "nearest": one.nearest,
                "closest": one.closest
                and {"simulation": one.closest.index + 1, "robustness": one.closest.robustness},
            }
            for one in self.conditions
        ]
        return vars(self) | {"conditions": each, "modes": listed(self.modes), "choices": listed(self.choices)}


class Tally:
    """Adds up the coverage, run by run."""

    def __init__(self, model: Model, formula: Formula) -> None:
        self._model, self._conditions = model, [Condition(one) for one in conditions(formula)]
        self._named = _named_values(formula)
        self._modes: dict[str, Counter[Any]] | None = None
        self._choices = {
            name: Counter(dict.fromkeys(rules.value(np.arange(rules.low, rules.high + 1)).tolist(), 0))
            for name, rules in model.variables.items()
            if rules.discrete and 0 < rules.high - rules.low < (math.inf if rules.choices else MOST_MODES)
        }
        self._bar, self._last_progress = math.inf, 0  # a robustness below the bar is progress
        self._last_new: dict[str, int] = {}  # for each output, the last simulation with a new mode

    def add(self, run: "Simulation") -> None:
        self._add_choices(run)
        if run.observation.modes is None:  # stored by a release that did not note what a run reached
            self._conditions, self._modes = [], {}
        self._add_modes(run.observation.modes or {}, run.index + 1)
        progress = run.robustness < self._bar
        if progress:
            self._bar = run.robustness - PROGRESS * abs(run.robustness)
        for k, (met, robustness) in enumerate(run.observation.conditions[: len(self._conditions)]):
            before = self._conditions[k]
            progress |= not before.met and (met or robustness > before.nearest * (1 - PROGRESS))
            closer = met and (before.closest is None or run.robustness < before.closest.robustness)
            nearest = float(np.fmax(before.nearest, robustness))
            closest = run if closer else before.closest
            self._conditions[k] = replace(before, met=before.met + met, nearest=nearest, closest=closest)
        if progress:
            self._last_progress = run.index + 1

    def _add_choices(self, run: "Simulation") -> None:
        stimulus, time = run.stimulus, self._model.time[: run.stimulus.length]
        for name, counts in self._choices.items():
            waveform = stimulus.inputs.get(name)
            numbers = np.unique(waveform.sample(time)) if waveform else [stimulus.parameters[name]]
            counts.update(self._model.variables[name].value(numbers).tolist())

    def _add_modes(self, modes: Mapping[str, list[Any]], number: int) -> None:
        """An output has modes only if it is discrete in every run."""
        if self._modes is None:
            self._modes = {name: Counter() for name in modes}
        for name, counts in list(self._modes.items()):
            if set(modes.get(name, ())) - counts.keys():
                self._last_new[name] = number
            counts.update(modes.get(name, ()))
            if name not in modes or len(counts) > MOST_MODES:
                del self._modes[name]

    def coverage(self, simulations: int) -> Coverage:
        modes = {}
        for name, counts in (self._modes or {}).items():
            logical = all(isinstance(value, bool) for value in counts)
            possible = {*counts, *((False, True) if logical else self._named.get(name, ()))}
            modes[name] = {value: counts[value] for value in sorted(possible, key=_in_order)}
        last = max([self._last_progress, *(self._last_new[name] for name in modes)])
        choices = {name: dict(counts) for name, counts in self._choices.items()}
        return Coverage(tuple(self._conditions), modes, choices, last, last > (1 - LATELY) * simulations)


def _in_order(value: Any) -> tuple[bool, Any]:
    return (False, value) if isinstance(value, int | float) else (True, str(value))


def _named_values(formula: Formula) -> dict[str, set[Any]]:
    """For each signal, the values that the formula tests it for."""
    named: dict[str, set[Any]] = {name: set(texts) for name, texts in f.Roles([formula]).labels.items()}
    for node in f.subformulas(formula):
        match node:
            case f.Compare("==" | "!=", f.Signal(name), f.Number(value)) | f.Compare(
                "==" | "!=", f.Number(value), f.Signal(name)
            ):
                named.setdefault(name, set()).add(int(value) if float(value).is_integer() else value)
    return named
