"""From a model and one or more requirements to the problems that strategies are given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from falsum.errors import FalsumError
from falsum.inputs.feasibility import Feasibility
from falsum.inputs.parameterization import Parameterization
from falsum.inputs.space import Space
from falsum.logic import structure
from falsum.logic.formula import And, Formula, Named
from falsum.search.strategy import Problem
from falsum.systems.formulas import requirement_of
from falsum.systems.model import Model

Requirements = Formula | str | Sequence[Formula | str] | Mapping[str, Formula | str]


def problems_of(
    model: Model,
    requirements: Requirements,
    parameterization: str | Mapping[str, Any] | Parameterization,
    counts_steps: bool = False,
) -> tuple[Problem, dict[str, Problem]]:
    """That of all requirements together and, if there are several, that of each by its name."""
    formulas = {name: requirement_of(model, given) for name, given in _named(requirements).items()}
    if len(formulas) == 1:
        _, whole = formulas.popitem()
    else:
        whole = And(tuple(Named(formula, name) for name, formula in formulas.items()))
    # Inputs matter for as long as a requirement or a constraint looks.
    span = structure.horizon(whole, model.step) if structure.is_bounded(whole) else math.inf
    space = Space(model, Parameterization.of(parameterization), max(span, Feasibility(model).span))
    # A loop of inputs might break a constraint where it closes.
    shows_loops = model.shows_loops and not Feasibility(model).constraints
    each = tuple(formulas.values())
    problem = Problem(space, whole, model.stepped, model.snapshots, counts_steps, shows_loops, each)
    return problem, {name: replace(problem, formula=formula) for name, formula in formulas.items()}


def _named(given: Requirements) -> Mapping[str, Formula | str]:
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) else [given]
        given = {f"requirement{i}": formula for i, formula in enumerate(listed, 1)}  # type: ignore[misc]
    if not given:
        raise FalsumError("No requirement was given.")
    return given
