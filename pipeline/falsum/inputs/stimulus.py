"""Everything that one simulation is given, in the compact form that strategies propose and journals keep."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Protocol, Self

import numpy as np

from falsum.systems.variables import Input, Parameter

INTERPOLATIONS = ("constant", "linear", "pchip")


class Interface(Protocol):
    """What a Model and a Space have in common."""

    time: np.ndarray
    inputs: dict[str, Input]
    parameters: dict[str, Parameter]


@dataclass(frozen=True)
class Waveform:
    """Control points from time 0 on. The last value is held to the end."""

    times: tuple[float, ...]
    values: tuple[float, ...]
    interpolation: str = "constant"

    def starts(self, time: np.ndarray) -> np.ndarray:
        """The sample from which each control point counts, even if its stamp is off by rounding."""
        return time.searchsorted(np.array(self.times) * (1 - 1e-11))

    def sample(self, time: np.ndarray, rate: float | None = None) -> np.ndarray:
        """The signal over `time`, following the control points no faster than `rate`."""
        times, values = np.array(self.times), np.array(self.values)
        if self.interpolation == "constant" or len(times) == 1:
            edges = np.append(self.starts(time), len(time))
            signal = values.repeat(edges[1:] - edges[:-1])
            if rate is None:
                return signal
        elif self.interpolation == "linear":
            signal = np.interp(time, times, values)
        else:
            from scipy.interpolate import PchipInterpolator

            signal = PchipInterpolator(times, values)(np.minimum(time, times[-1]))
        if rate is not None:
            most = rate * (time[1] - time[0])
            signal = np.array(
                [*accumulate(signal.tolist(), lambda at, to: min(max(to, at - most), at + most))]
            )
        return np.clip(signal, values.min(), values.max())


@dataclass(frozen=True)
class Stimulus:
    """Numbers are in the model's units; a categorical value is its index among the choices."""

    inputs: Mapping[str, Waveform] = field(default_factory=dict)
    parameters: Mapping[str, float] = field(default_factory=dict)
    seed: int | None = field(default=None, compare=False)  # for a stochastic model; the loop draws it
    refinement: int = field(default=0, compare=False)  # for a refinable model: how much finer to integrate
    length: int | None = None  # for a model that steps: the samples of a short run
    loop: tuple[int, int] | None = None  # in samples: the stem and the period of a lasso to look for

    def __hash__(self) -> int:
        return hash((*self.inputs.values(), *self.parameters.values(), self.length, self.loop))

    def values(self, model: Interface) -> dict[str, Any]:
        """The keyword arguments of `Model.simulate`."""
        signals = {
            name: rules.value(self.inputs[name].sample(model.time, rules.rate))
            for name, rules in model.inputs.items()
        }
        parameters = {name: rules.value(self.parameters[name]) for name, rules in model.parameters.items()}
        values = signals | parameters
        if self.seed is not None:
            values["seed"] = self.seed
        if self.refinement:
            values["_refinement"] = self.refinement
        if self.length is not None:
            values["_length"] = self.length
        if self.loop is not None:
            values["_loop"] = self.loop
        return values

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "inputs": {k: dict(vars(w)) for k, w in self.inputs.items()},
            "parameters": dict(self.parameters),
        }
        if self.seed is not None:
            data["seed"] = self.seed
        if self.refinement:
            data["refinement"] = self.refinement
        if self.length is not None:
            data["length"] = self.length
        if self.loop is not None:
            data["loop"] = self.loop
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        inputs = {
            name: Waveform(tuple(w["times"]), tuple(w["values"]), w["interpolation"])
            for name, w in data["inputs"].items()
        }
        settings = {key: data[key] for key in ("seed", "refinement", "length") if key in data}
        loop = tuple(data["loop"]) if "loop" in data else None
        return cls(inputs, dict(data["parameters"]), loop=loop, **settings)
