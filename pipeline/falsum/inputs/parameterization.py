"""How input signals are reduced to a few searched numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from falsum.errors import FalsumError, unknown_name
from falsum.inputs.stimulus import INTERPOLATIONS

NAMES = ("adaptive", "fixed")
MOST_POINTS = 1000


@dataclass(frozen=True)
class Parameterization:
    """How each input signal is reduced to a few searched numbers, its control points.

    With the `name` "fixed" a search varies their values at set times, and with "adaptive" their times too.
    `points` is one number, or one per input. For "fixed" it defaults to an input's own grid, or else to 6;
    for "adaptive" it is the number to start with, 2 by default, and may grow to `max_points`. `times` sets
    the times of a fixed input's control points, which are otherwise evenly spaced. `interpolation` between
    them is "constant", "linear" or "pchip".
    """

    name: str = "adaptive"
    points: int | Mapping[str, int] | None = None
    max_points: int = 64
    interpolation: str = "constant"
    times: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise unknown_name("parameterization", self.name, NAMES)
        if self.interpolation not in INTERPOLATIONS:
            raise unknown_name("interpolation", self.interpolation, INTERPOLATIONS)
        if self.times and self.name != "fixed":
            raise FalsumError(
                "Only the fixed parameterization takes 'times'; the adaptive one searches them."
            )
        given = self.points.values() if isinstance(self.points, Mapping) else [self.points]
        for count in (self.max_points, *(count for count in given if count is not None)):
            if not (isinstance(count, int) and 1 <= count <= MOST_POINTS):
                raise FalsumError(f"An input takes from 1 to {MOST_POINTS} control points, not {count!r}.")

    @classmethod
    def of(cls, spec: "str | Mapping[str, Any] | Self") -> Self:
        if isinstance(spec, cls):
            return spec
        options = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
        known = [option.name for option in fields(cls)]
        for key in options.keys() - known:
            raise unknown_name("parameterization option", key, known)
        return cls(**options)

    def points_of(self, name: str) -> int | None:
        return self.points.get(name) if isinstance(self.points, Mapping) else self.points
