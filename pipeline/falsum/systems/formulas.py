"""A model's requirements and constraints, checked against what it declares."""

import math

import numpy as np

from falsum.errors import FalsumError, unknown_name
from falsum.logic import formula as f
from falsum.logic import structure
from falsum.logic.continuous import check_continuous
from falsum.logic.formula import Formula, signal_names
from falsum.logic.parser import parse
from falsum.systems.model import Model


def requirement_of(model: Model, formula: Formula | str) -> Formula:
    """The formula, checked against the model, under those of its constraints that read outputs."""
    formula = structure.with_a_past(parse(formula, time_unit=model.time_unit))
    check_formula(model, formula, "requirement")
    assumed = [c for c in constraints_of(model) if reads_outputs(model, c)]
    if not assumed:
        return formula
    assumption = f.And(tuple(assumed)) if len(assumed) > 1 else assumed[0]
    already = isinstance(formula, f.Implies) and formula.left == assumption
    return formula if already else f.Implies(assumption, formula)


def reads_outputs(model: Model, formula: Formula) -> bool:
    return not set(signal_names(formula)) <= {*model.variables, "time"}


def samples_read(model: Model, formula: Formula) -> int:
    """No later sample can change the formula's robustness."""
    if not structure.is_bounded(formula):
        return model.time.size
    last = int(model.time.searchsorted(structure.horizon(formula, model.step)))
    return min(last + 1 + bool(model.between), model.time.size)  # `rise` also looks just past its instant


def constraints_of(model: Model) -> list[Formula]:
    """A constraint with no window ahead is meant for every instant."""
    constraints = []
    for given in model.constraints:
        constraint = parse(given, time_unit=model.time_unit)
        check_formula(model, constraint, "constraint")
        timed = any(isinstance(node, structure.FUTURE) for node in f.all_nodes(constraint))
        constraints.append(structure.with_a_past(constraint) if timed else f.Always(constraint))
    return constraints


def check_formula(model: Model, formula: Formula, role: str) -> None:
    """Refuse what can be refused without simulating. Undeclared outputs are known only afterwards."""
    needed, horizon = structure.horizon(formula, model.step), model.time[-1]
    if needed and not model.timed:
        raise FalsumError(f"The {role} looks ahead in time, but '{model.name}' has no time axis.")
    if needed > horizon + 1e-6 * model.step:
        cut = "" if math.isclose(horizon, model.horizon) else f", in whole steps of {model.step:g}"
        raise FalsumError(
            f"The {role} needs {needed:g} time units, but the horizon of '{model.name}' is {horizon:g}{cut}."
        )
    for name in signal_names(formula):
        if role != "cost":
            model.record(name)  # a cost comes too late for that: it reads traces that exist
        known = [*model.variables, *model.outputs, "time"]
        if model.outputs and name not in known:
            raise unknown_name("signal", name, known)
    if model.between and (role == "requirement" or reads_outputs(model, formula)):
        check_continuous(formula)
    for node in f.all_nodes(formula):
        if isinstance(node, f.Compare):
            _check_label(model, f.unshifted(node.left), node.right)
            _check_label(model, f.unshifted(node.right), node.left)
        elif isinstance(node, f.TIMED | f.Later) and not (model.between and role == "requirement"):
            _check_window(model, node.window, role)


def _check_window(model: Model, window: f.Window, role: str) -> None:
    """Between two samples, `eventually` would fail and `always` would hold, whatever the system did."""
    if math.ceil(window.low / model.step - 1e-6) > window.high / model.step + 1e-6:
        raise FalsumError(
            f"The {role}'s window [{window.low:g},{window.high:g}] holds no sample of '{model.name}', "
            f"whose step is {model.step:g}. Widen it, or shorten the step, or set 'between'."
        )


def _check_label(model: Model, signal: f.Node, label: f.Term) -> None:
    """A misspelt choice would make its comparison false for ever, unnoticed."""
    if isinstance(signal, f.Signal) and isinstance(label, f.Label) and signal.name in model.variables:
        choices = np.asarray(model.variables[signal.name].choices, str).tolist()
        if label.text not in choices:
            raise unknown_name(f"choice of '{signal.name}':", label.text, choices)
