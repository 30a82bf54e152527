"""What a search may vary: parameters, and input signals with the rules on how they may change."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from falsum.errors import FalsumError, unknown_name

KINDS = ("real", "integer", "boolean", "choice")
SCALES = ("linear", "log")


@dataclass(frozen=True)
class Parameter:
    """A value that is chosen once for each simulation, from `low` to `high` or among `choices`.

    `kind` is "real", "integer", "boolean" or "choice", and `scale` is "linear" or "log". Reports show the
    `unit`. A search sees a number in [low, high]; for `choices`, their index.
    """

    low: float = 0.0
    high: float = 1.0
    kind: str = "real"
    choices: tuple[Any, ...] = ()
    unit: str = ""
    nominal: Any = None  # the unremarkable value that shrinking prefers
    scale: str | None = field(default=None, kw_only=True)  # on which its range is spread evenly

    def __post_init__(self) -> None:
        object.__setattr__(self, "choices", tuple(map(_plain, self.choices or ())))
        if self.choices:
            settled = {
                "kind": "choice",
                "low": 0,
                "high": len(self.choices) - 1,
            }
            for name, value in settled.items():
                object.__setattr__(self, name, value)
        if isinstance(self.unit, list | dict):
            raise FalsumError(f"'unit' must be text, not {self.unit!r}. In YAML, brackets need quotes")
        if self.kind not in KINDS:
            raise unknown_name("kind", self.kind, KINDS)
        if self.kind == "choice" and not self.choices:
            raise FalsumError("a choice needs 'choices'")
        for other in (choice for choice in self.choices if not isinstance(choice, str | Real | np.bool_)):
            raise FalsumError(f"a choice is one number or text, not {other!r}; give each a name instead")
        if len({isinstance(choice, str) for choice in self.choices}) > 1:
            raise FalsumError(f"the choices {list(self.choices)} mix text with other values; quote them all")
        if not (math.isfinite(self.low) and math.isfinite(self.high)):
            raise FalsumError(f"the range ({self.low}, {self.high}) is not finite")
        if self.low > self.high:
            raise FalsumError(f"the range ({self.low}, {self.high}) is reversed")
        if self.discrete and (self.low != round(self.low) or self.high != round(self.high)):
            raise FalsumError(f"the range ({self.low}, {self.high}) needs whole numbers at its ends")
        if not (self.choices or self.nominal is None or isinstance(self.nominal, Real)):
            raise FalsumError(f"'nominal' must be a number, not {self.nominal!r}")
        if self.kind == "boolean" and not 0 <= self.low <= self.high <= 1:
            raise FalsumError(f"a Boolean cannot range over ({self.low}, {self.high})")
        if self.scale is not None and self.scale not in SCALES:
            raise unknown_name("scale", str(self.scale), SCALES)
        if self.logarithmic and self.kind in ("boolean", "choice"):
            raise FalsumError("only a range of real or whole numbers takes a log scale")
        if self.logarithmic and self.low <= 0:
            raise FalsumError(f"a log scale needs a range above zero, not ({self.low}, {self.high})")

    @property
    def discrete(self) -> bool:
        return self.kind != "real"

    @property
    def logarithmic(self) -> bool:
        return self.scale == "log"

    def level(self, number: ArrayLike) -> np.ndarray:
        """Where a searched number lies on the scale: 0 at the low end, and 1 at the high one."""
        low, high, numbers = self.low, self.high, np.asarray(number, dtype=float)
        if self.logarithmic:
            low, high, numbers = np.log(low), np.log(high), np.log(np.maximum(numbers, low))
        return (numbers - low) / (high - low or 1)

    def at(self, level: ArrayLike) -> np.ndarray:
        """The legal number nearest to a level. The ends of the range are exact."""
        levels = np.clip(level, 0.0, 1.0)
        if self.logarithmic:
            numbers = self.low ** (1 - levels) * self.high**levels
        else:
            numbers = self.low * (1 - levels) + self.high * levels
        return np.clip(np.rint(numbers) if self.discrete else numbers, self.low, self.high)

    def value(self, number: ArrayLike) -> Any:
        """What the model receives for a searched number, or for an array of them."""
        numbers = np.asarray(number, dtype=float)
        if self.choices:
            numbers = np.asarray(self.choices)[numbers.astype(int)]
        elif self.discrete:
            numbers = numbers.astype(bool if self.kind == "boolean" else int)
        return numbers if numbers.ndim else numbers.item()

    def number(self, name: str, value: ArrayLike) -> np.ndarray:
        """The inverse of `value`."""
        if self.choices:
            matches = np.asarray(value)[..., None] == np.asarray(self.choices)
            for stray in np.asarray(value)[~matches.any(axis=-1)]:
                raise unknown_name(f"choice of '{name}':", str(stray), map(str, self.choices))
            return matches.argmax(axis=-1).astype(float)
        try:
            return np.asarray(value, dtype=float)
        except (TypeError, ValueError):
            raise FalsumError(f"'{name}' takes numbers, not {value!r}.") from None

    def _choosing(self, spec: Any) -> dict[str, Any]:
        """As `fields_of`, where a value or a range picks among the choices."""
        if isinstance(spec, str):
            if spec not in self.choices:
                raise unknown_name("choice", spec, map(str, self.choices))
            return {"choices": (spec,)}
        given = fields_of(spec)
        if "choices" not in given and given.keys() & {"low", "high"}:
            low, high = given.get("low", -math.inf), given.get("high", math.inf)
            given["choices"] = [c for c in self.choices if not isinstance(c, str) and low <= c <= high]
            if not given["choices"]:
                raise FalsumError(f"none of its choices, {list(self.choices)}, lies in ({low}, {high})")
        return given

    @classmethod
    def each(cls, specs: Mapping[str, Any] | None) -> dict[str, Self]:
        if not isinstance(specs or {}, Mapping) or not all(isinstance(name, str) for name in specs or {}):
            raise FalsumError(f"{cls.__name__}s are a mapping from names to ranges, not {specs!r}.")
        return {name: cls.of(name, spec) for name, spec in (specs or {}).items()}

    @classmethod
    def of(cls, name: str, spec: Any, base: Self | None = None) -> Self:
        """From a (low, high) pair, a number that is not to vary, `bool`, a list of text choices, or a
        mapping of fields. What it leaves out comes from `base`."""
        if type(spec) is cls:
            return spec
        try:
            given = base._choosing(spec) if base and base.choices else fields_of(spec)
            known = [option.name for option in fields(cls)]
            for key in given.keys() - known:
                raise unknown_name("option", key, known)
            if base is None and given.get("kind") != "boolean" and not given.get("choices"):
                for end in sorted({"low", "high"} - given.keys()):
                    raise FalsumError(f"its range has no '{end}'")
            return replace(base, **given) if base else cls(**given)
        except FalsumError as error:
            raise FalsumError(f"{cls.__name__} '{name}': {error}") from None
        except (TypeError, ValueError):
            raise FalsumError(f"{cls.__name__} '{name}' needs a range (low, high), not {spec!r}.") from None


@dataclass(frozen=True)
class Input(Parameter):
    """A signal over time. It has the fields of a `Parameter`, and these rules on how it may change."""

    hold: float = 0.0  # least time between switches, the start included
    grid: float | Sequence[float] | None = None  # piecewise constant: the spacing, or times, of switches
    rate: float | None = None  # largest change per unit of time

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.hold < math.inf:
            raise FalsumError(f"'hold' must be a time of 0 or more, not {self.hold}")
        if self.grid is not None and not np.all(
            np.greater(self.grid, 0 if np.ndim(self.grid) == 0 else -1e-12)
        ):
            raise FalsumError(f"'grid' must be a positive spacing or a list of times, not {self.grid}")
        if self.grid is not None and np.ndim(self.grid):  # a list could not be hashed
            object.__setattr__(self, "grid", tuple(np.asarray(self.grid).tolist()))
        if self.rate is not None and not self.rate > 0:
            raise FalsumError(f"'rate' must be positive, not {self.rate}")
        if self.rate is not None and self.discrete:
            raise FalsumError("only a real input takes a 'rate'; 'hold' limits how often others switch")


def _plain(choice: Any) -> Any:
    """NumPy would garble a member of a text Enum, which equals its value anyway."""
    return choice.value if isinstance(choice, Enum) and isinstance(choice, str) else choice


def fields_of(spec: Any) -> dict[str, Any]:
    """What a short form, as `Parameter.of` takes it, says."""
    if isinstance(spec, Parameter):
        said = {f.name: getattr(spec, f.name) for f in fields(spec) if getattr(spec, f.name) != f.default}
        return {"low": spec.low, "high": spec.high} | said
    if isinstance(spec, Mapping):
        return dict(spec)
    if spec is bool or (isinstance(spec, str) and spec == "boolean"):
        return {"kind": "boolean"}
    if isinstance(spec, Real):
        return {"low": spec, "high": spec}
    if not isinstance(spec, str) and len(spec) and all(isinstance(choice, str) for choice in spec):
        return {"choices": sorted(spec) if isinstance(spec, set) else spec}
    if all(isinstance(end, bool) for end in spec):
        return {"kind": "boolean", "low": int(min(spec)), "high": int(max(spec))}
    return dict(zip(("low", "high"), spec, strict=True))
