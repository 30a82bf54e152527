"""Compiles a flat model into a transition system, refusing it if a value can be undefined or out of range."""

from collections.abc import Iterator
from typing import NamedTuple

from falsum.checking.circuit import FALSE, TRUE, Circuit
from falsum.checking.engines.sat.solver import satisfy
from falsum.checking.frontends.smv.encoder import Encoder, decoded
from falsum.checking.frontends.smv.interpreter import AFTER, Frame, Interpreter, Undefined, has_value
from falsum.checking.frontends.smv.model import (
    BOOLEAN,
    Expr,
    FlatModel,
    Value,
    Variable,
    value_text,
    variables_read,
)
from falsum.checking.frontends.smv.typecheck import build
from falsum.checking.system import Goal, Register, Rules, TransitionSystem, Valuation
from falsum.errors import FalsumError

_WIDE = 4  # bits from which a variable is treated as data


class _Risk(NamedTuple):
    condition: int
    expr: Expr
    target: Variable | None = None


def compile_model(model: FlatModel, deadline: float) -> tuple[TransitionSystem, list[Goal]]:
    """The system, and a goal for each supported property, keyed by its index."""
    encoder = Encoder(model, Circuit(deadline))
    for name in model.always:  # in this order, a long chain of `x := e` is not deep
        encoder.variable(name, False)
        encoder.variable(name, True)
    registers = [_register(encoder, name) for name in encoder.bits]
    circuit = encoder.circuit
    invar = circuit.conjuncts([encoder.value(expr) for expr in model.invar])
    constraints = Rules(
        circuit.conjuncts([*invar, *map(encoder.value, model.init)]),
        circuit.conjuncts(
            [*map(encoder.value, model.trans), *(encoder.value(expr, True) for expr in model.invar)]
        ),
        invar,
    )
    justice = [literal for literal in dict.fromkeys(map(encoder.value, model.justice)) if literal != TRUE]
    compassion = [(encoder.value(premise), encoder.value(promise)) for premise, promise in model.compassion]
    goals = [
        Goal(
            key,
            prop.logic,
            prop.formulas,
            {name: encoder.value(atom) for name, atom in prop.atoms.items()},
            any(atom.about_steps for atom in prop.atoms.values()),
        )
        for key, prop in enumerate(model.properties)
        if prop.formulas
    ]
    _refuse_risks(encoder, deadline)
    _find_families(model, registers)
    return TransitionSystem(circuit, registers, constraints, justice, compassion), goals


def values_in(model: FlatModel, registers: list[Register], valuation: Valuation) -> dict[str, Value]:
    """The variables whose bits `valuation` gives."""
    return {
        register.name: decoded(model.variables[register.name], _code(register.bits, valuation))
        for register in registers
        if register.bits and register.bits[0] in valuation
    }


def _code(bits: list[int], valuation: Valuation) -> int:
    return sum(valuation.get(bit, False) << position for position, bit in enumerate(bits))


def _register(encoder: Encoder, name: str) -> Register:
    model, variable = encoder.model, encoder.model.variables[name]

    def takes(value: Expr | None, primed: bool, value_primed: bool) -> list[int]:
        if value is None:
            return [encoder.in_domain(name, primed)]
        if value.is_set:
            allowed = encoder.member(encoder.variable(name, primed), value, value_primed)
            return [encoder.circuit.both(allowed, encoder.in_domain(name, primed))]
        code = encoder.code(variable, value, value_primed)
        return list(map(encoder.circuit.same, encoder.own_bits(name, primed), code))

    always = model.always.get(name)
    if variable.is_input:
        parts = [[], takes(None, False, False), []]
    else:
        parts = [
            takes(always or model.initially.get(name), False, False),
            takes(always or model.subsequently.get(name), True, always is not None),
            takes(always, False, False),
        ]
    rules = Rules(*([literal for literal in part if literal != TRUE] for part in parts))
    return Register(name, encoder.bits[name], variable.is_input, rules)


def _find_families(model: FlatModel, registers: list[Register]) -> None:
    """Joins the wide variables that are compared with, computed from or assigned to each other."""
    leader = {register.name: register.name for register in registers if len(register.bits) >= _WIDE}
    if len(leader) < 2:
        return
    carriers: dict[Expr, str | None] = {}

    def find(name: str) -> str:
        while leader[name] != name:
            leader[name] = name = leader[leader[name]]
        return name

    def unite(names: list[str | None]) -> str | None:
        roots = [find(name) for name in names if name in leader]
        leader.update((root, roots[0]) for root in roots)
        return roots[0] if roots else None

    def carrier(expr: Expr) -> str | None:
        if expr not in carriers:
            if expr.op == "variable" and expr.value not in leader and expr.value in model.always:
                found = carrier(model.always[expr.value])
            else:
                found = unite([expr.value] if expr.op == "variable" else [carrier(arg) for arg in expr.args])
            carriers[expr] = None if expr.type == BOOLEAN or expr.type.width == 1 else found
        return carriers[expr]

    for assigned in (model.initially, model.subsequently, model.always):
        for name, value in assigned.items():
            unite([name, carrier(value)])
    for expr in (
        *model.init,
        *model.trans,
        *model.invar,
        *(e for p in model.properties for e in p.conditions),
    ):
        carrier(expr)
    for register in registers:
        register.family = find(register.name) if register.name in leader else ""


def _risks(encoder: Encoder) -> Iterator[_Risk]:
    model = encoder.model
    for assigned in (model.always, model.initially, model.subsequently):
        for name, value in assigned.items():
            variable = model.variables[name]
            condition = encoder.circuit.either(encoder.undefined(value), -encoder.fits(variable, value))
            yield _Risk(condition, value, variable)
    conditions = [build("&", exprs, exprs[0].place) for exprs in (model.init, model.invar) if exprs]
    conditions += [*model.justice, *(side for pair in model.compassion for side in pair)]
    conditions += [expr for prop in model.properties for expr in prop.conditions]
    waiting = list(model.trans)
    while waiting:  # as in NuSMV, one conjunct of a TRANS does not excuse another
        expr = waiting.pop()
        if expr.op == "&":
            waiting += expr.args
        else:
            conditions.append(expr)
    for expr in conditions:
        yield _Risk(encoder.undefined(expr), expr)


def _refuse_risks(encoder: Encoder, deadline: float) -> None:
    """As in NuSMV, all states of the right types count, reachable or not."""
    risks = [risk for risk in _risks(encoder) if risk.condition != FALSE]
    if not risks:
        return
    typed = [encoder.in_domain(name, primed) for name in encoder.bits for primed in (False, True)]
    valuation = satisfy(encoder.circuit, typed, [risk.condition for risk in risks], deadline)
    if valuation is not None:
        raise _explained(encoder, risks, valuation)


def _explained(encoder: Encoder, risks: list[_Risk], valuation: Valuation) -> FalsumError:
    model, interpreter = encoder.model, Interpreter()
    now, after = frames = [
        {
            name: decoded(model.variables[name], _code(encoder.own_bits(name, p), valuation))
            for name in encoder.bits
        }
        for p in (False, True)
    ]
    step: Frame = now
    step[AFTER] = after
    inlined = [name for name in model.always if name not in encoder.bits]
    checks = [(model.always[name], model.variables[name], frame) for frame in frames for name in inlined]
    for expr, target, frame in [*checks, *((risk.expr, risk.target, now) for risk in risks)]:
        try:
            for run in interpreter.choices(expr, frame):
                for value in run if target and not isinstance(target.values, range) else (run[0], run[-1]):
                    if target and not has_value(target.values, value):
                        raise Undefined(f"Cannot assign the value {value} to '{target.name}'", expr.place)
                    if target and target.name not in encoder.bits:
                        frame[target.name] = value
        except Undefined as undefined:
            state = [
                f"{f'next({name})' if primed else name} = {value_text((after if primed else frame)[name])}"
                for name, primed in variables_read(expr)[:20]
            ]
            return undefined.place.error(
                f"{undefined}{' when ' if state else ''}{', '.join(state)}. "
                "Unreachable states count too: exclude it with a guard, or end the case with 'TRUE : ...;'."
            )
    raise AssertionError("the circuit is undefined where the interpreter is not")
