"""A Functional Mock-up Unit: FMI 2 or 3, co-simulation or model exchange."""

import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError, unknown_name
from falsum.systems.execution import extra
from falsum.systems.model import Model, units_of
from falsum.systems.variables import fields_of

with extra("fmu", "An FMU"):
    from falsum.systems.fmi.description import (
        Scalar,
        capabilities,
        experiment,
        fixed_step,
        initial_of,
        read,
        scalars,
        states,
    )
    from falsum.systems.fmi.simulator import Simulator

# In order of preference. Model exchange has error control, while an FMU's own solver may be Euler's method.
_INTERFACES = ("model_exchange", "cosimulation")
_SAMPLES = 1000  # where neither the FMU nor the user gives a step


def build(
    path: str | os.PathLike[str],
    *,
    inputs: Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | Iterable[str] | None = None,
    outputs: Mapping[str, str] | Iterable[str] | None = None,
    start: Mapping[str, Any] | None = None,
    horizon: float | None = None,
    step: float | None = None,
    interface: str | None = None,
    tolerance: float | None = None,
    **options: Any,
) -> Model:
    """The description supplies what is not given: inputs, outputs, units, ranges, horizon and step.

    `parameters` are searched only if named; the initial value of a state `x` is searched as `x_0`.
    `start` fixes values. `outputs` adds to the FMU's outputs and states.
    """
    path = Path(path).expanduser().resolve()
    description = read(path)
    variables, start = scalars(description), dict(start or {})
    ranges = dict(parameters) if isinstance(parameters, Mapping) else dict.fromkeys(parameters or ())
    for name in (*(inputs or {}), *ranges, *units_of(outputs), *start):
        if name not in variables:
            raise unknown_name(f"variable of {path.name}:", name, variables)
    parameter_names = {
        initial_of(name, variables): name
        if variables[name].variable.causality in ("input", "parameter")
        else f"{name}_0"
        for name in ranges
    }
    searched_names = [*(inputs or {}), *(initial_of(name, variables) for name in ranges)]
    _check_settings(
        variables, searched_names, [(initial_of(name, variables), one) for name, one in start.items()], path
    )
    ranges, start = (
        {initial_of(name, variables): one for name, one in given.items()} for given in (ranges, start)
    )
    recorded = _recorded(variables, states(description), units_of(outputs))
    if not recorded:
        raise FalsumError(f"{path.name} declares no outputs. Name the variables to record in 'outputs'.")

    begin, stop, own_step, own_tolerance = experiment(description)
    if horizon is None and not stop:
        raise FalsumError(f"{path.name} has no default stop time. Give the model a 'horizon'.")
    horizon = stop - begin if horizon is None else horizon
    interface = _interface(description, interface, path)
    fixed = fixed_step(description)
    default_step = (fixed or own_step) if interface == "cosimulation" else (own_step or fixed)
    held = [name for name in recorded if variables[name].held] + list(units_of(options.pop("held", None)))
    model = Model(
        Simulator(
            path, interface, tolerance or own_tolerance or None, parameter_names, start, list(recorded)
        ),
        _inputs(variables, inputs or {}, {*ranges, *start}),
        {parameter_names[name]: _rules(name, variables[name], spec) for name, spec in ranges.items()},
        horizon=horizon,
        step=(default_step or horizon / _SAMPLES) if step is None else step,
        outputs=recorded,
        held=held,
        refinable=True,
        name=path.stem,
        **options,
    )
    searched = model.inputs | {name: model.parameters[parameter_names[name]] for name in ranges}
    for name, rules in searched.items():
        for value in rules.choices or (rules.low, rules.high):
            variables[name].check(name, value)
    steps = model.step / (fixed or model.step)
    if interface == "cosimulation" and not math.isclose(steps, round(steps), rel_tol=1e-6):
        # The FMU would not complain, but take its inputs late and repeat old outputs.
        raise FalsumError(f"{path.name} advances by {fixed:g}, so 'step' must be a multiple of that.")
    model.remarks = _left_alone(variables, [*model.inputs, *ranges, *start])
    return model


def input_names(path: str | os.PathLike[str]) -> set[str]:
    variables = scalars(read(Path(path).expanduser().resolve()))
    return {name for name, scalar in variables.items() if scalar.variable.causality == "input"}


def _left_alone(variables: dict[str, Scalar], named: list[str]) -> tuple[str, ...]:
    """A search says nothing about other values of an input that it did not vary."""
    used = {variables[name] for name in named}
    left = {
        scalar: name for name, scalar in reversed(variables.items()) if scalar.variable.causality == "input"
    }
    values = [f"{name} = {scalar.start}" for scalar, name in reversed(left.items()) if scalar not in used]
    return (f"Inputs with no range stayed at their start values: {', '.join(values)}.",) if values else ()


def _check_settings(
    variables: Mapping[str, Scalar], searched: list[str], start: list[tuple[str, Any]], path: Path
) -> None:
    """Each value must take effect, or a counterexample would show one that the FMU never had."""
    named: dict[Scalar, str] = {}
    for name in (*searched, *(name for name, _ in start)):
        variable = variables[name].variable
        if not variables[name].settable:
            raise FalsumError(f"'{name}' cannot be set: {path.name} calculates it or holds it constant.")
        if variable.initial == "approx" and name in searched:
            raise FalsumError(f"'{name}' cannot be searched: {path.name} takes its start only as a guess.")
        if other := named.get(variables[name]):
            fault = f"'{name}' is set twice" if other == name else f"'{other}' and '{name}' are one variable"
            raise FalsumError(f"{fault}. Name it once among 'inputs', 'parameters' and 'start'.")
        named[variables[name]] = name
    for name, value in start:
        variables[name].check(name, value)


def _recorded(variables: Mapping[str, Scalar], states: set[Any], named: Mapping[str, str]) -> dict[str, str]:
    """The outputs, the states and those that the user has `named`, with their units."""
    outputs = [name for name, scalar in variables.items() if scalar.variable.causality == "output"]
    integrated = [name for name, scalar in variables.items() if scalar.variable in states]
    own = [name for name in (*outputs, *integrated) if variables[name].variable.type != "String"]
    return {name: named.get(name) or variables[name].attribute("unit") or "" for name in (*own, *named)}


def _inputs(variables: Mapping[str, Scalar], given: Mapping[str, Any], fixed: set[str]) -> dict[str, Any]:
    """Once the user has named some, those without a range stay at their start values."""
    own = {
        k: v for k, v in variables.items() if v.variable.causality == "input" and v.variable.type != "String"
    }
    for name in given.keys() - own.keys():
        raise FalsumError(
            f"'{name}' is not an input of the FMU, whose inputs are: {', '.join(own) or 'none'}."
        )
    chosen = {
        variables[name]: name for name in (*reversed(own), *given, *fixed)
    }  # one name among its aliases
    return {
        name: _rules(name, scalar, given.get(name))
        for name, scalar in own.items()
        if chosen[scalar] == name
        and (name in given or (name not in fixed and (not given or _has_range(scalar.rules()))))
    }


def _rules(name: str, scalar: Scalar, spec: Any) -> dict[str, Any]:
    rules = scalar.rules()
    try:
        given = {} if spec is None else fields_of(spec)
    except (TypeError, ValueError):
        raise FalsumError(f"'{name}' needs a range (low, high), not {spec!r}.") from None
    if scalar.labels:
        for label in set(given.get("choices", ())) - set(rules["choices"]):
            raise unknown_name(f"choice of '{name}':", label, rules["choices"])
    if not _has_range(rules := rules | given):
        how = f", as in inputs.{name}=[0,1]" * (scalar.variable.causality == "input")
        raise FalsumError(
            f"The FMU gives no range for '{name}'. Give it one{how}, or a fixed value in 'start'."
        )
    return rules


def _has_range(rules: Mapping[str, Any]) -> bool:
    return {"low", "high"} <= rules.keys() or bool(rules.get("choices")) or rules.get("kind") == "boolean"


def _interface(description: Any, wanted: str | None, path: Path) -> str:
    offered = [name for name in _INTERFACES if capabilities(description, name) is not None]
    if not offered:
        raise FalsumError(f"{path.name} offers neither co-simulation nor model exchange.")
    if wanted not in (None, *offered):
        raise unknown_name(f"interface of {path.name}:", str(wanted), offered)
    return wanted or offered[0]
