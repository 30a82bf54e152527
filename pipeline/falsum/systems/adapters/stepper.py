"""A Python class with state, which takes the inputs of one sample at a time."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from inspect import isclass, isfunction
from typing import Any

import numpy as np

from falsum.errors import FalsumError
from falsum.systems.model import Model, takes_seed
from falsum.systems.references import blaming, resolve
from falsum.systems.stepping.protocol import Inputs, Run, Steppable


def build(simulator: Any, *, horizon: float, step: float = 1, **options: Any) -> Model:
    """`simulator(**parameters)` makes an instance for each run, whose `step(**inputs)` returns the outputs.

    With `snapshot()` and `restore(state)` as well, runs that begin alike simulate that beginning once.
    """
    make = resolve(simulator)
    if not callable(make):
        raise FalsumError(
            f"'simulator' must be a class, so that each run gets its own instance, not {make!r}."
        )
    stepper, name = Stepper(make), getattr(make, "__name__", "stepper")
    model = Model(stepper, horizon=horizon, step=step, name=name, **options)
    if options.get("stochastic") is None:
        model.stochastic = takes_seed(make, model.variables)
    model.check_arguments(make, 0, but=model.inputs)
    kind = make if isclass(make) and hasattr(make, "step") else _example(make, model)
    if not hasattr(kind, "step"):
        raise FalsumError(f"{model.name} needs a method step(self, {', '.join(model.inputs)}).")
    model.check_arguments(
        kind.step, int(kind is make and isfunction(kind.step)), but=[*model.parameters, "seed"]
    )
    stepper.snapshots = hasattr(kind, "snapshot") and hasattr(kind, "restore")
    return model


def _example(make: Callable[..., Any], model: Model) -> Any:
    """Only an instance shows which methods a function's result has."""
    parameters = {name: rules.value(rules.low) for name, rules in model.parameters.items()}
    with blaming(f"Calling {model.name}"):
        return make(**parameters, **({"seed": 0} if model.stochastic else {}))


@dataclass
class Stepper(Steppable):
    make: Callable[..., Any]

    def start(self, t: np.ndarray, parameters: Mapping[str, Any]) -> Run:
        return _Instance(self.make(**parameters))

    def outputs(self, rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
        for sample, row in enumerate(rows):
            if row.keys() != rows[0].keys():
                raise FalsumError(
                    f"'step' must return the same outputs each time, but gave {', '.join(rows[0]) or 'none'} "
                    f"at first and {', '.join(row) or 'none'} at sample {sample}."
                )
        return {name: [row[name] for row in rows] for name in rows[0]}


class _Instance(Run):
    def __init__(self, instance: Any) -> None:
        self._instance = instance

    def advance(self, inputs: Inputs, first: int, end: int, rows: list[Any]) -> None:
        columns = {name: signal[first:end].tolist() for name, signal in inputs.items()}
        for k in range(end - first):
            outputs = self._instance.step(**{name: column[k] for name, column in columns.items()})
            if not hasattr(outputs, "items"):
                raise FalsumError(
                    "'step' must return a mapping from output names to this sample's values, "
                    f"as in `return {{'reply': reply}}`, not {type(outputs).__name__}."
                )
            # The next step may write into the same mapping and arrays.
            rows.append({name: copy(value) for name, value in outputs.items()})

    def snapshot(self) -> Any:
        return self._instance.snapshot()

    def restore(self, state: Any) -> None:
        self._instance.restore(state)
