"""The options of each config group, described."""

from collections import Counter
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError, unknown_name
from falsum.logic.formula import Signal
from falsum.search.strategy_catalog import summary
from falsum.systems.catalog import adapters
from falsum.systems.execution import extra
from falsum.systems.variables import Parameter
from falsum.workflows.config.choices import texts
from falsum.workflows.config.groups import config_folders, description, option_names, options
from falsum.workflows.config.hydra_bridge import read_option
from falsum.workflows.models import load_model

_NO_LOGS = (".py", ".fmu", ".smv", ".pml", ".aig", ".aag", ".stl", ".yaml")
PLURALS = {
    "model": "models",
    "requirement": "requirements",
    "strategy": "strategies",
    "parameterization": "parameterizations",
    "budget": "budgets",
    "question": "questions",
    "experiment": "experiments",
}


def is_log(what: str) -> bool:
    """Whether it names a file or a folder that is no model, and does not just share a group's name."""
    is_other = what.lower().endswith(_NO_LOGS) or what in (*PLURALS, *PLURALS.values(), *options("model"))
    return not is_other and (Path(what).exists() or (":" not in what and bool(Path(what).suffix)))


def list_signals(path: Path) -> tuple[dict[str, str], list[str]]:
    """A log's units by name, as a formula would write it, and notes on what cannot be read."""
    from falsum.logs.reader import contents

    headers, notes = contents(path)
    counts = Counter(header.name for header in headers)
    names = [header.name if counts[header.name] == 1 else header.text for header in headers]
    return {
        str(Signal(name)): header.unit for name, header in zip(names, headers, strict=True) if name
    }, notes


def list_options(what: str | None = None) -> dict[str, dict[str, list[str]]]:
    """What `falsum list` shows: lines about each option, by group and name.

    `what` selects a group, a model or a model's file.
    """
    if what and what.lower().endswith(".fmu"):
        with extra("fmu", "An FMU"):
            from falsum.systems.fmi.summary import summary as fmu_summary
        return {"model": {what: fmu_summary(Path(what).expanduser().resolve())}}
    if what and (":" in what or what.lower().endswith(".py")):
        return {"model": {what: _signals({"name": what})}}
    chosen = {
        group: option_names(group) for group, plural in PLURALS.items() if what in (None, group, plural)
    }
    if what and not chosen:
        if what not in options("model"):
            raise unknown_name("group or model", what, [*PLURALS.values(), *options("model")])
        own = [
            name for name in options("requirement") if read_option("requirement", name).get("model") == what
        ]
        chosen = {"model": [what], "requirement": own}
    return {group: {name: _described(group, name) for name in names} for group, names in chosen.items()}


def _described(group: str, name: str) -> list[str]:
    if (file := options(group).get(name)) is None:
        return [summary(name).rstrip(".")]
    builtin = file.is_relative_to(config_folders()[-1])
    try:
        lines = _requirement(name) if group == "requirement" else [description(file)]
        if group == "model" and not (builtin and name in adapters()):  # these have no signals until set up
            lines += _signals({"name": name} | read_option("model", name))
    except FalsumError as error:  # one broken file must not hide the others
        lines = [str(error)]
    return lines if builtin else [f"{lines[0]} [{file}]", *lines[1:]]


def _requirement(name: str) -> list[str]:
    spec = read_option("requirement", name)
    formulas = "; ".join(map(str, texts(spec.get("formula"))))
    return [f"{spec['model']}: {formulas}" if spec.get("model") else formulas]


def _signals(spec: dict[str, Any]) -> list[str]:
    model = load_model(**spec)
    listed = {
        "inputs": [_variable(key, rules) for key, rules in model.inputs.items()],
        "parameters": [_variable(key, rules) for key, rules in model.parameters.items()],
        "outputs": [f"{key} ({unit})" if unit else key for key, unit in model.outputs.items()],
    }
    lines = [f"{kind}: {', '.join(items)}" for kind, items in listed.items() if items]
    return [*lines, model.timing]


def _variable(name: str, rules: Parameter) -> str:
    if rules.choices:
        return f"{name} {{{', '.join(map(str, rules.choices))}}}"
    return f"{name} [{rules.low:g}, {rules.high:g}{', log' * rules.logarithmic}] {rules.unit}".strip()
