"""When a search ends."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

from falsum.errors import FalsumError, require_positive, unknown_name


@dataclass(frozen=True)
class Budget:
    """The limits of a search. The first that is reached ends it, and None is no limit.

    `counterexamples` counts distinct ones, for each requirement, and `steps` the samples that are simulated.
    """

    simulations: int | None = 300
    seconds: float | None = None
    counterexamples: int | None = 1
    steps: int | None = None

    def __post_init__(self) -> None:
        names = [limit.name for limit in fields(self)]
        for name in names:
            if (value := getattr(self, name)) not in (None, math.inf):
                require_positive(f"budget.{name}", value, Real if name == "seconds" else Integral)
        if all(self.limit(name) == math.inf for name in names):
            raise FalsumError("The budget needs a limit on simulations, steps, seconds or counterexamples.")

    @classmethod
    def of(cls, spec: "int | Mapping[str, Any] | Self") -> Self:
        """From a number of simulations, or a mapping; one with only seconds or steps limits nothing else."""
        if isinstance(spec, cls):
            return spec
        limits: dict[str, Any] = dict(spec) if isinstance(spec, Mapping) else {"simulations": spec}
        known = [limit.name for limit in fields(cls)]
        for key in limits.keys() - known:
            raise unknown_name("budget limit", key, known)
        if limits.get("seconds") is not None or limits.get("steps") is not None:
            limits.setdefault("simulations", None)
        return cls(**{key: _whole(value) if key != "seconds" else value for key, value in limits.items()})

    @property
    def counts_steps(self) -> bool:
        """Whether the steps would run out first, even if each simulation had only one."""
        return self.steps is not None and self.limit("steps") <= self.limit("simulations")

    def limit(self, name: str) -> float:
        value = getattr(self, name)
        return math.inf if value is None else value


def _whole(value: Any) -> Any:
    """A count may be written as 1e3."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
