"""Optuna's samplers, TPE by default. It needs the extra `optuna`."""

import math
from inspect import signature
from typing import Any

import numpy as np

from falsum.errors import unknown_name
from falsum.search.strategy import Observation, Problem, Proposal, Strategy
from falsum.systems.execution import extra
from falsum.systems.variables import Parameter

SAMPLERS = {
    "tpe": "TPESampler",
    "cmaes": "CmaEsSampler",
    "gp": "GPSampler",
    "nsgaii": "NSGAIISampler",
    "qmc": "QMCSampler",
    "random": "RandomSampler",
}
_WORST = 1e30  # stands for an infinite robustness, which some samplers cannot fit


class Optuna(Strategy):
    """Searches the first control points, and never adds more. Other options go to the sampler's class."""

    def __init__(
        self, problem: Problem, rng: np.random.Generator, sampler: str = "tpe", **options: Any
    ) -> None:
        super().__init__(problem, rng)
        if sampler not in SAMPLERS:
            raise unknown_name("Optuna sampler", sampler, SAMPLERS)
        with extra("optuna", "The strategy 'optuna'"):
            import optuna
        kind = getattr(optuna.samplers, SAMPLERS[sampler])
        for key in options.keys() - signature(kind).parameters.keys():
            raise unknown_name(f"option of the {sampler} sampler:", key, signature(kind).parameters)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # a new study announces itself
        self._study = optuna.create_study(sampler=kind(**{"seed": int(rng.integers(2**31)), **options}))
        optuna.logging.set_verbosity(verbosity)
        self._failed = optuna.trial.TrialState.FAIL
        self._trials: dict[int, Any] = {}  # by the proposal's id

    def ask(self) -> Proposal:
        trial = self._study.ask()
        point = [_suggest(trial, f"x{k}", rules) for k, rules in enumerate(self._coordinates())]
        proposal = Proposal(self.space.decode(np.array(point)), "optuna")
        self._trials[proposal.id] = trial
        return proposal

    def _coordinates(self) -> list[Parameter | None]:
        """What each number of a point is a value of, as `Space.decode` reads it. None is a switch time."""
        coordinates: list[Parameter | None] = []
        for rules, points in zip(self.space.inputs.values(), self.space.points(), strict=True):
            coordinates += [rules] * points + [None] * (points - 1) * self.space.adaptive
        return [*coordinates, *self.space.parameters.values()]

    def tell(self, observation: Observation) -> None:
        if (trial := self._trials.pop(observation.proposal.id, None)) is None:
            return
        if math.isnan(observation.robustness):
            self._study.tell(trial, state=self._failed)
        else:
            self._study.tell(trial, float(np.clip(observation.robustness, -_WORST, _WORST)))


def _suggest(trial: Any, name: str, rules: Parameter | None) -> float:
    """A number from 0 to 1. A discrete value is the middle of its share of that range."""
    if rules is None or not rules.discrete or rules.logarithmic:
        return trial.suggest_float(name, 0, 1)
    count = round(rules.high - rules.low) + 1
    ordered = rules.kind == "integer"
    index = (
        trial.suggest_int(name, 0, count - 1) if ordered else trial.suggest_categorical(name, range(count))
    )
    return (index + 0.5) / count


STRATEGY = Optuna
