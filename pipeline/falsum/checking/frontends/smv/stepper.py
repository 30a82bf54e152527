"""An SMV model as a system that is stepped, one state a sample."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from falsum.checking.frontends.smv.interpreter import Interpreter, Undefined, has_value
from falsum.checking.frontends.smv.model import BOOLEAN, MIXED, Has, Type, Value, Variable, variables_read
from falsum.checking.frontends.smv.reader import Source
from falsum.checking.frontends.smv.states import State, StateFinder
from falsum.checking.frontends.smv.syntax import deep_recursion
from falsum.errors import FalsumError, SimulationError, unknown_name


class SmvSystem:
    """Calling it makes a stepper. Whatever the file leaves open is an input or a parameter, and no guess.

    The inputs are the IVARs and the variables whose next value is free or one of a set. A variable of which
    only the first value is open has a parameter: `x_0`, or its own name if it is frozen.
    """

    def __init__(self, source: Source) -> None:
        self.source, self.model = source, source.flat_model()
        model = self.model
        self.first, self.next = StateFinder(model, initial=True), StateFinder(model, initial=False)
        self.interpreter = Interpreter()
        self.defines = {
            name: one for name, one in model.defines.items() if not (one.is_set or one.flags & Has.NEXT)
        }
        by_trans = {name for one in model.trans for name, primed in variables_read(one) if primed}
        by_init = {name for one in model.init for name, _ in variables_read(one)}
        by_invar = {name for one in model.invar for name, _ in variables_read(one)}
        self.inputs: dict[str, Variable] = {}
        self.parameters: dict[str, Variable] = {}
        for name, variable in model.variables.items():
            later, first = (
                model.always.get(name) or rules.get(name) for rules in (model.subsequently, model.initially)
            )
            if variable.is_input or (later.is_set if later else name not in by_trans | by_invar):
                self.inputs[name] = variable
            elif first.is_set if first else name not in by_init | by_invar:
                self.parameters[_initial_name(variable)] = variable

    def __reduce__(self) -> tuple[Any, ...]:
        return SmvSystem, (self.source,)

    def __call__(self, **parameters: Any) -> "SmvStepper":
        known = {_initial_name(one): one for one in self.model.variables.values() if not one.is_input}
        return SmvStepper(self, _values(parameters, known))

    def rules(self, name: str) -> Any:
        """The range of an input or a parameter, in the form that a model takes."""
        variable = self.inputs.get(name) or self.parameters[name]
        if variable.type == BOOLEAN:
            return bool
        if isinstance(variable.values, range):
            return {"low": variable.values[0], "high": variable.values[-1], "kind": "integer"}
        return {"choices": [_shown(value, variable.type) for value in variable.values]}


class SmvStepper:
    """A sample is a state with the IVARs of the step that leaves it, as in the checker's traces."""

    def __init__(self, system: SmvSystem, initial: State) -> None:
        self._system, self._initial = system, initial
        self._last: State | None = None
        self._samples = 0

    def step(self, **inputs: Any) -> dict[str, Any]:
        system, model = self._system, self._system.model
        given = _values(inputs, model.variables)
        for name in model.inputs:
            if name not in given:
                raise FalsumError(f"No value was given for the input '{name}'.")
        try:
            with deep_recursion():
                sample = self._state(given) | {name: given[name] for name in model.inputs}
                if model.inputs and (model.trans or model.invar) and not system.next.states(sample, {}, 1):
                    raise SimulationError(f"{system.source.name} allows no step with these inputs.")
                outputs = {name: _shown(sample[name], one.type) for name, one in model.variables.items()}
                outputs |= self._defined(dict(sample))
        except Undefined as error:
            raise SimulationError(error.place.error(f"{error}.")) from None
        self._last, self._samples = sample, self._samples + 1
        return outputs

    def _state(self, given: State) -> State:
        system, is_first = self._system, self._last is None
        finder = system.first if is_first else system.next
        states = finder.states(self._last or {}, self._initial | given if is_first else given, 2)
        if not states:
            raise SimulationError(
                f"{system.source.name} has no state with these values at sample {self._samples}."
            )
        for name in states[0]:
            if states[0][name] != states[-1][name]:
                how = f"the parameter '{_initial_name(system.model.variables[name])}', or " * is_first
                raise FalsumError(
                    f"{system.source.name} leaves '{name}' open at sample {self._samples}: it may be "
                    f"{states[0][name]} or {states[-1][name]}. Give it as {how}the input '{name}'."
                )
        return states[0]

    def _defined(self, frame: dict[Any, Any]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, define in self._system.defines.items():
            try:
                values[name] = _shown(self._system.interpreter.value(define, frame), define.type)
            except Undefined:  # which is an error only where the model reads it
                values[name] = None
        return values

    def snapshot(self) -> tuple[State | None, int | None]:
        """A loop may be unfair, so with fairness constraints no two samples have equal snapshots."""
        model = self._system.model
        return self._last, self._samples if model.justice or model.compassion else None

    def restore(self, state: tuple[State | None, int | None]) -> None:
        self._last, self._samples = state[0], state[1] or 0


def _initial_name(variable: Variable) -> str:
    return variable.name if variable.is_frozen else f"{variable.name}_0"


def _shown(value: Value, kind: Type) -> Value:
    """A signal has either numbers or labels."""
    return str(value) if kind == MIXED else value


def _values(given: Mapping[str, Any], known: Mapping[str, Variable]) -> State:
    """By the names of the variables."""
    values = {}
    for name, value in given.items():
        if name not in known:
            raise unknown_name("variable", name, known)
        variable, value = known[name], value.item() if isinstance(value, np.generic) else value
        if variable.type == MIXED:
            value = {str(one): one for one in variable.values}.get(value, value)
        elif isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, int | str) or not has_value(variable.values, value):
            raise FalsumError(f"{value!r} is not a value of '{variable.name}'.")
        values[variable.name] = bool(value) if variable.type == BOOLEAN else value
    return values
