"""Files of the user's, such as a netlist, into which each simulation's values are written."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from falsum.errors import FalsumError, unknown_name

# Single braces belong to SPICE, and Modelica's {{1, 2}} holds no name. All else in a template stays as it is.
_PLACEHOLDER = re.compile(rb"\{\{ *(?=[^{}]*[A-Za-z\x80-\xff])([^{}|,\n]+?) *(?:\| *(\w+) *)?\}\}")
_EDGE = 1e-6  # of a step: how long a switch takes where the stamps must rise

Points = list[tuple[float, Any]]


def cell(value: Any) -> Any:
    """As plain Python. Most programs read a Boolean more readily as 0 or 1."""
    return (np.asarray(value).astype(int) if np.asarray(value).dtype == bool else np.asarray(value)).tolist()


def plain_time(time: np.ndarray) -> list[float]:
    return [float(f"{stamp:.13g}") for stamp in time.tolist()]


def _corners(time: np.ndarray, values: list[Any], edge: float) -> Points:
    """The points through which straight lines give the held signal. A switch is complete at its sample."""
    stamps, starts = plain_time(time), plain_time(time[1:] - edge * np.diff(time))
    points = [(stamps[0], values[0])]
    for start, stamp, before, value in zip(starts, stamps[1:], values, values[1:], strict=False):
        if value != before:
            points += [(start, before), (stamp, value)]
    return points if points[-1][0] == stamps[-1] else [*points, (stamps[-1], values[-1])]


_FORMS: dict[str, Callable[[np.ndarray, list[Any]], str]] = {
    "pwl": lambda time, values: " ".join(f"{t} {value}" for t, value in _corners(time, values, _EDGE)),
    "rows": lambda time, values: "\n".join(f"{t} {value}" for t, value in _corners(time, values, _EDGE)),
    "table": lambda time, values: "; ".join(f"{t}, {value}" for t, value in _corners(time, values, 0)),
    "list": lambda time, values: ", ".join(map(str, values)),
}


@dataclass(frozen=True)
class Template:
    name: str
    text: bytes  # so that its encoding and its line ends stay

    @staticmethod
    def read(path: Path) -> "Template":
        try:
            template = Template(path.name, path.read_bytes())
        except OSError as error:
            raise FalsumError(f"'templates' names {path}, which cannot be read: {error.strerror}.") from None
        if not template.names:
            raise FalsumError(
                f"The template {path.name} has no {{{{ NAME }}}}. Mark one, or list it in 'files'."
            )
        return template

    @property
    def names(self) -> set[str]:
        return {_text(match[1]) for match in _PLACEHOLDER.finditer(self.text)}

    def check(self, signals: Collection[str], scalars: Collection[str]) -> None:
        for match in _PLACEHOLDER.finditer(self.text):
            name, form = _text(match[1]), _text(match[2] or b"")
            line = self.text.count(b"\n", 0, match.start()) + 1
            problem: object = None
            if name not in (*signals, *scalars):
                problem = unknown_name("input or parameter", name, [*signals, *scalars])
            elif name in scalars and form:
                problem = f"'{name}' is one value, so write {{{{ {name} }}}}."
            elif name in signals and form not in _FORMS:
                problem = f"'{name}' is a signal, so write {{{{ {name} | FORM }}}}, with {', '.join(_FORMS)}."
            if problem:
                raise FalsumError(f"{self.name}, line {line}: {problem}")

    def filled(self, time: np.ndarray, values: Mapping[str, Any]) -> bytes:
        """In one pass, so that a value that looks like a placeholder stays text."""

        def written(match: re.Match[bytes]) -> bytes:
            name = _text(match[1])
            value = plain_time(time) if name == "time" else cell(values[name])
            return (_FORMS[_text(match[2])](time, value) if match[2] else str(value)).encode()

        return _PLACEHOLDER.sub(written, self.text)


def _text(word: bytes) -> str:
    return word.decode(errors="replace")
