"""A worker process: it loads a model, then simulates each set of values that it is sent."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from falsum.processes import Parent
from falsum.startup import timing_startup
from falsum.systems.execution import attempt, time_limit
from falsum.systems.packing import unpack
from falsum.systems.references import describe


@dataclass(frozen=True)
class Loaded:
    keeps_time_limit: bool  # the simulator stops itself at the timeout, and returns what it has


@dataclass(frozen=True)
class LoadFailed:
    reason: str


@dataclass(frozen=True)
class Simulate:
    """Answered with an `Outcome`."""

    values: Mapping[str, Any]


def serve(parent: Parent, package: bytes, timeout: float) -> None:
    try:
        model = unpack(package)
    except (Exception, SystemExit) as error:
        return parent.send(LoadFailed(describe(error)))
    if model.builtin:  # loads its compiled code now, outside any timeout
        attempt(model, {name: rules.value(rules.low) for name, rules in model.variables.items()})
    time_limit.set(timeout)
    parent.send(Loaded(getattr(model.function, "keeps_time_limit", False)))
    with timing_startup() as startup:
        for request in parent:
            startup.seconds = 0.0
            outcome = attempt(model, request.values)
            parent.send(replace(outcome, startup=startup.seconds))
