"""Errors that are the user's to mend. The command line prints them without a traceback."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from pathlib import Path
from typing import Any


class FalsumError(ValueError):
    """Bad input. The message names the cause and the place."""


class SimulationError(RuntimeError):
    """A simulator raises this if one simulation went wrong. A search records the `message`, without a
    traceback, and goes on.

    `outputs` is what the simulator would have returned, as far as it got. That part is judged.
    """

    def __init__(self, message: object = "", outputs: Any = None) -> None:
        super().__init__(message)
        self.outputs = outputs


class ModelAssertionError(SimulationError):
    """An assertion of the model's own failed. A search reports it as a finding."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> FalsumError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    by_lower = {option.lower(): option for option in known}
    nearest = get_close_matches(str(name).lower(), by_lower, n=1)
    hint = f" Did you mean '{by_lower[nearest[0]]}'?" if nearest else ""
    options = list(by_lower.values())
    # A formula reads aero/beta-deg as arithmetic on three signals.
    cut = [option for option in options if re.match(rf"{re.escape(str(name))}\s*[-+*/^<>&|~]", option, re.I)]
    if cut and kind in ("signal", "column"):
        hint = f' If you mean {cut[0]}, put it in quotes: "{cut[0]}".'
    listed = ", ".join(options[:40]) + (", ..." if len(options) > 40 else "")
    return FalsumError(f"Unknown {kind} '{name}'.{hint} Known: {listed or 'none'}.")


def found_above(path: Path) -> FalsumError | None:
    """The error for a missing path that exists from a parent of the working directory, if it does."""
    for folder in () if path.is_absolute() else Path.cwd().parents:
        if (folder / path).is_file():
            return FalsumError(f"There is no {path} in the working directory. Run this from {folder}.")
    return None


def require_positive(name: str, value: Any, kind: type = Real) -> None:
    if isinstance(value, bool) or not isinstance(value, kind) or not value > 0:  # type: ignore[operator]
        wanted = "a whole number of 1 or more" if kind is Integral else "a positive number"
        raise FalsumError(f"'{name}' must be {wanted}, not {value!r}.")
