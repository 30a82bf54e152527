"""Show the models with their signals, the requirements, the strategies and the other choices.

  falsum list
  falsum list strategies
  falsum list transmission     one model and its requirements
  falsum list plant.fmu        the signals of an FMU, or of a model given as FILE.py:NAME

Files in ./conf/ are listed too, and win over built-in ones of the same name.
"""

import argparse
import shutil
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from falsum.checking.settings import SAT_METHODS
from falsum.errors import FalsumError, unknown_name
from falsum.workflows.config.choices import texts
from falsum.workflows.config.groups import config_folders, description, options, read_option

if TYPE_CHECKING:
    from falsum.systems.variables import Parameter

HEADINGS = {
    "model": "models",
    "requirement": "requirements",
    "strategy": "strategies",
    "parameterization": "parameterizations",
    "budget": "budgets",
    "question": "questions",
    "experiment": "experiments",
}
ENGINES_HEADING = "Engines for .smv and .pml models"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", nargs="?", help=f"{', '.join(HEADINGS.values())}, or a model")


def run(arguments: argparse.Namespace) -> int:
    what = arguments.what
    if what and (":" in what or what.lower().endswith((".py", ".fmu"))):
        print(*_signals({"name": what}), sep="\n")
        return 0
    chosen = {group: [*options(group)] for group, plural in HEADINGS.items() if what in (None, group, plural)}
    if not chosen:
        if what not in options("model"):
            raise unknown_name("group or model", what, [*HEADINGS.values(), *options("model")])
        own = [
            name for name in options("requirement") if read_option("requirement", name).get("model") == what
        ]
        chosen = {"model": [what], "requirement": own}
    sections = []
    for group, names in chosen.items():
        engines = [name for name in names if group == "strategy" and name in (*SAT_METHODS, "spin")]
        others = [name for name in names if name not in engines]
        sections += [(HEADINGS[group].capitalize(), group, others), (ENGINES_HEADING, group, engines)]
    print("\n\n".join("\n".join(_section(*section)) for section in sections if section[2]))
    return 0


def _section(heading: str, group: str, names: list[str]) -> Iterator[str]:
    yield f"{heading} ({'+' * (group == 'experiment')}{group}=NAME)"
    indent, files = max(map(len, names)) + 4, options(group)
    width = max(shutil.get_terminal_size((120, 24)).columns, indent + 40)
    for name in names:
        builtin = files[name].is_relative_to(config_folders()[-1])
        try:
            lines = _requirement(name) if group == "requirement" else [description(files[name])]
            lines += _option_signals(name, builtin) if group == "model" else []
        except FalsumError as error:  # one broken file must not hide the others
            lines = [str(error)]
        if not builtin:
            lines[0] += f" [{files[name]}]"
        for i, line in enumerate(lines):
            first = f"  {name if i == 0 else ''}".ljust(indent)
            yield (
                textwrap.fill(line.strip(), width, initial_indent=first, subsequent_indent=" " * indent)
                or first
            )


def _requirement(name: str) -> list[str]:
    spec = read_option("requirement", name)
    formulas = "; ".join(map(str, texts(spec.get("formula"))))
    return [f"{spec['model']}: {formulas}" if spec.get("model") else formulas]


def _option_signals(name: str, builtin: bool) -> list[str]:
    from falsum.systems.catalog import adapters

    if builtin and name in adapters():  # it has none until it is set up
        return []
    return _signals({"name": name} | read_option("model", name))


def _signals(spec: dict[str, Any]) -> list[str]:
    from falsum.systems.catalog import load_model

    model = load_model(**spec)
    listed = {
        "inputs": [_variable(key, rules) for key, rules in model.inputs.items()],
        "parameters": [_variable(key, rules) for key, rules in model.parameters.items()],
        "outputs": [f"{key} ({unit})" if unit else key for key, unit in model.outputs.items()],
    }
    lines = [f"{kind}: {', '.join(items)}" for kind, items in listed.items() if items]
    return [*lines, f"horizon {model.horizon:g}, step {model.step:g}"]


def _variable(name: str, rules: "Parameter") -> str:
    if rules.choices:
        return f"{name} {{{', '.join(map(str, rules.choices))}}}"
    return f"{name} [{rules.low:g}, {rules.high:g}] {rules.unit}".strip()
