"""A Python class with state, which takes the inputs of one sample at a time."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from inspect import isclass, isfunction
from typing import Any

from falsum.errors import FalsumError
from falsum.systems.model import Model, takes_seed
from falsum.systems.references import blaming, resolve
from falsum.systems.stepping.driver import Branching
from falsum.systems.stepping.run import Job, Run
from falsum.systems.stepping.steppable import Steppable

_SNAPSHOTS = 256  # a run: one after each sample of all but long ones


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
    stepper.has_snapshots = hasattr(kind, "snapshot") and hasattr(kind, "restore")
    return model


def _example(make: Callable[..., Any], model: Model) -> Any:
    """Only an instance shows which methods a function's result has."""
    parameters = {name: rules.value(rules.low) for name, rules in model.parameters.items()}
    with blaming(f"Calling {model.name}"):
        return make(**parameters, **({"seed": 0} if model.stochastic else {}))


@dataclass
class Stepper(Steppable):
    make: Callable[..., Any]
    has_snapshots: bool = False
    whole_findings = False
    shows_loops = True

    @property
    def branching(self) -> Branching:
        return Branching(_SNAPSHOTS * self.has_snapshots)

    def by_hand(self, job: Job, inputs: Any) -> Any:
        return self.make(**job.parameters)

    def start(self, job: Job, snapshot: list[Any] | None) -> Run:
        instance = self.make(**job.parameters)
        if snapshot is not None:
            instance.restore(snapshot[0])
            # `restore` may have made the snapshot itself the state, which the next step would change.
            snapshot[0] = instance.snapshot()
        return _Instance(job, instance)


@dataclass
class _Instance(Run):
    job: Job
    instance: Any

    def advance(self, first: int, end: int, rows: list[Any]) -> None:
        for sample in range(first, end):
            outputs = self.instance.step(**self.job.inputs_at(sample))
            if not hasattr(outputs, "items"):
                raise FalsumError(
                    "'step' must return a mapping from output names to this sample's values, "
                    f"as in `return {{'reply': reply}}`, not {type(outputs).__name__}."
                )
            # The next step may write into the same mapping and arrays.
            rows.append({name: copy(value) for name, value in outputs.items()})

    def outputs(self, rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
        for sample, row in enumerate(rows):
            if row.keys() != rows[0].keys():
                name = next(name for name in [*rows[0], *row] if (name in row) != (name in rows[0]))
                with_it, without = (sample, 0) if name in row else (0, sample)
                raise FalsumError(
                    f"'step' must return the same outputs each time, but gave {name!r} at step {with_it} and "
                    f"not at step {without}, counting from 0. Return None where an output has no value."
                )
        return {name: [row[name] for row in rows] for name in rows[0]}

    def snapshot(self) -> list[Any]:
        """In a list, so that `start` can replace it."""
        return [self.instance.snapshot()]
