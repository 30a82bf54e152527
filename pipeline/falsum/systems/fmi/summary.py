"""An FMU's variables in words, whether or not it can be simulated as it is."""

from pathlib import Path
from typing import Any

from falsum.errors import FalsumError
from falsum.systems.fmi.description import (
    OUTPUT_ALIAS,
    Scalar,
    check_runnable,
    describe,
    experiment,
    scalars,
    states,
)

_HEADINGS = ("inputs", "parameters", "outputs", "states", "local variables")


def summary(path: Path) -> list[str]:
    description = describe(path)
    variables, integrated = scalars(description), states(description)
    groups: dict[str, list[str]] = {heading: [] for heading in _HEADINGS}
    for name, scalar in variables.items():
        if not name.startswith(OUTPUT_ALIAS):
            groups[_heading(scalar, integrated)].append(_entry(name, scalar))
    lines = [f"{heading}: {', '.join(entries)}" for heading, entries in groups.items() if entries]
    begin, stop, step, _ = experiment(description)
    lines.append(
        (f"horizon {stop - begin:g}" if stop else "no default horizon") + (f", step {step:g}" if step else "")
    )
    try:
        check_runnable(path, description)
    except FalsumError as obstacle:
        lines.append(str(obstacle))
    return lines


def _heading(scalar: Scalar, integrated: set[Any]) -> str:
    causality = scalar.variable.causality
    if causality in ("input", "output", "parameter"):
        return f"{causality}s"
    return "states" if scalar.variable in integrated else "local variables"


def _entry(name: str, scalar: Scalar) -> str:
    causality, unit = scalar.variable.causality, scalar.attribute("unit") or ""
    if causality not in ("input", "parameter") or scalar.variable.type == "String":
        return f"{name} ({unit})" if unit else name
    rules = scalar.rules()
    if rules.get("choices"):
        extent = f"{{{', '.join(rules['choices'])}}}"
    elif rules["kind"] == "boolean":
        extent = "{false, true}"
    elif "low" in rules and "high" in rules:
        extent = f"[{rules['low']:g}, {rules['high']:g}]"
    else:
        extent = "[no range]" * (causality == "input")
    start = f"= {scalar.start}" if causality == "parameter" else ""
    return " ".join(filter(None, [name, start, extent, unit]))
