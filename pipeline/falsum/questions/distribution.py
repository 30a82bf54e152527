"""The distribution of one searched number, cut to its range."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from falsum.errors import FalsumError, unknown_name
from falsum.systems.variables import Parameter


class Distribution:
    """From a scipy distribution, a mapping of its `name` and arguments, or a mapping of `weights`."""

    def __init__(self, name: str, variable: Parameter, spec: Any) -> None:
        self.variable = variable
        try:
            law = _from_mapping(variable, spec) if isinstance(spec, Mapping) else spec
            if not hasattr(law, "cdf"):
                raise FalsumError(f"expected one such as scipy.stats.norm(0, 1), not {spec!r}.")
            self._cdf, self._quantile = law.cdf, getattr(law, "ppf", None) or law.icdf
            margin = 0.5 * variable.discrete  # a whole number stands for all that round to it
            ends = [np.nextafter(variable.low - margin, -np.inf), variable.high + margin]
            self._below, above = map(float, law.cdf(ends))
        except (TypeError, ValueError, AttributeError) as error:
            raise FalsumError(f"The distribution of '{name}': {error}") from None
        self.mass = above - self._below  # within the range
        if np.isnan(self.mass):
            raise FalsumError(f"The distribution of '{name}' has invalid arguments.")
        if self.mass < 1e-6:
            raise FalsumError(
                f"The distribution of '{name}' lies outside its range, {variable.low:g} to {variable.high:g}."
            )

    def values(self, shares: np.ndarray) -> np.ndarray:
        """The values below which these shares of the cut distribution lie."""
        values = self._quantile(self._below + shares * self.mass)
        return np.clip(
            np.rint(values) if self.variable.discrete else values, self.variable.low, self.variable.high
        )

    def shares(self, values: np.ndarray) -> np.ndarray:
        margin = 0.5 * self.variable.discrete
        return ((self._cdf(values - margin) + self._cdf(values + margin)) / 2 - self._below) / self.mass


def log_uniform(name: str, variable: Parameter) -> Distribution:
    """Even on a log scale."""
    margin = 0.5 * variable.discrete
    return Distribution(
        name, variable, {"name": "loguniform", "a": variable.low - margin, "b": variable.high + margin}
    )


def _from_mapping(variable: Parameter, spec: Mapping[str, Any]) -> Any:
    from scipy import stats

    arguments = dict(spec)
    if list(arguments) == ["weights"]:
        weights, count = np.array(spec["weights"], float), variable.high - variable.low + 1
        if not variable.discrete:
            raise FalsumError("only whole numbers, Booleans and choices take 'weights'.")
        if weights.shape != (count,) or not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
            raise FalsumError(f"'weights' must be {count:g} numbers of 0 or more, one for each value.")
        return stats.rv_discrete(values=(variable.low + np.arange(count), weights / weights.sum()))
    if "name" not in arguments:
        raise FalsumError("it needs the 'name' of a scipy distribution, or 'weights'.")
    known = [
        key for key, law in vars(stats).items() if isinstance(law, stats.rv_continuous | stats.rv_discrete)
    ]
    if (name := arguments.pop("name")) not in known:
        raise unknown_name("distribution", name, known)
    law = getattr(stats, name)
    shapes = (law.shapes or "").replace(",", " ").split()
    allowed = [*shapes, "loc", *(["scale"] if isinstance(law, stats.rv_continuous) else [])]
    for key in arguments.keys() - allowed:
        raise unknown_name("argument", key, allowed)
    for key in shapes - arguments.keys():
        raise FalsumError(f"'{name}' needs the argument '{key}'.")
    return law(**arguments)
