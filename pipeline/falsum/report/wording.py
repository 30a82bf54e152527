"""Numbers and stimuli as a reader wants them."""

from __future__ import annotations

import re
from itertools import groupby
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from falsum.inputs.stimulus import Waveform
    from falsum.search.result import Simulation
    from falsum.systems.variables import Parameter

MOST_POINTS = 12  # of an input that are listed
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def shown(value: Any, digits: int = 6) -> str:
    """A signal's value. Whole numbers keep all their digits."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value + 0.0:.{15 if value.is_integer() and abs(value) < 1e15 else digits}g}"
    return str(value)


def with_unit(text: str, unit: str) -> str:
    return f"{text} {unit}".strip()


def titled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def printable(text: str) -> str:
    """With escapes for control characters and undecodable bytes, which would steer or break what shows it."""
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], text)


def settings(run: Simulation) -> dict[str, str]:
    """What each input and parameter was set to, such as "40 % from 0 s, 100 % from 3 s"."""

    def amount(number: float, rules: Parameter) -> str:
        return with_unit(shown(rules.value(number)), rules.unit)

    model, stimulus = run.model, run.stimulus
    lines, seconds = {}, model.time_unit
    for name, rules in model.inputs.items():
        waveform = stimulus.inputs[name]
        stepwise = waveform.interpolation == "constant"
        turns = _turns(waveform)
        points = [
            f"{amount(value, rules)} {'from' if stepwise else 'at'} {with_unit(shown(time), seconds)}"
            for time, value in turns[:MOST_POINTS]
        ]
        if len(turns) > MOST_POINTS:
            points.append(f"and {len(turns) - MOST_POINTS} more")
        lines[name] = ", ".join(points) + ("" if stepwise else f" ({waveform.interpolation} between)")
        if len(points) == 1:
            lines[name] = f"{amount(waveform.values[0], rules)} throughout"
    lines |= {name: amount(stimulus.parameters[name], rules) for name, rules in model.parameters.items()}
    return lines | ({} if stimulus.seed is None else {"seed": str(stimulus.seed)})


def switches(run: Simulation) -> int:
    return sum(len(_turns(waveform)) - 1 for waveform in run.stimulus.inputs.values())


def _turns(waveform: Waveform) -> list[tuple[float, float]]:
    """Its times and values, without steps to the value that it already has."""
    points = list(zip(waveform.times, waveform.values, strict=True))
    if waveform.interpolation != "constant" and len(set(waveform.values)) > 1:
        return points
    return [next(same) for _, same in groupby(points, key=lambda point: point[1])]
