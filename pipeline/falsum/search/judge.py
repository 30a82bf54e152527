"""What a trace says about a requirement."""

import math
from functools import cached_property

import numpy as np

from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic import structure
from falsum.logic.formula import Formula
from falsum.logic.monitor import Monitor
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.search.strategy import Observation, Proposal
from falsum.systems.formulas import requirement_of
from falsum.systems.model import Model


class Judge:
    """A run that breaks one of the model's constraints on outputs is no counterexample."""

    def __init__(self, model: Model, formula: Formula | str) -> None:
        self.model, self.formula = model, requirement_of(model, formula)
        self._antecedent = structure.antecedent(self.formula)
        labels = f.Roles([self.formula]).labels
        self._labels = {name: texts for name, texts in labels.items() if name not in model.variables}

    @cached_property
    def _monitor(self) -> Monitor:
        conditions = [] if self._antecedent is None else [self._antecedent]
        return Monitor([self.formula, *structure.parts(self.formula), *conditions], self.model.time)

    def observe(self, proposal: Proposal, trace: Trace, seconds: float = 0.0) -> Observation:
        whole, *parts = self._monitor.evaluate(trace)
        for name, texts in self._labels.items():
            _check_case(name, texts, trace[name])
        if math.isnan(whole.robustness):
            return Observation(proposal, failure=f"No robustness: {whole.reason}.", seconds=seconds)
        condition = None if self._antecedent is None else parts.pop()
        return Observation(
            proposal,
            whole.robustness,
            whole.verdict is Verdict.VIOLATED,
            tuple([part.robustness for part in parts]),
            condition.robustness if condition else None,
            condition.verdict is Verdict.HOLDS if condition else None,
            seconds=seconds,
        )


def _check_case(name: str, wanted: set[str], values: np.ndarray) -> None:
    """An output's labels are not declared, but one in another letter case would never match either."""
    spelt = {text.casefold(): text for text in wanted}
    for found in set(values.tolist()) - wanted:
        if text := spelt.get(found.strip().casefold()):
            raise FalsumError(f"Output '{name}' is '{found}', which the formula spells '{text}'.")
