"""Filling in the choices that a config leaves open, or gives by name alone."""

from collections.abc import Collection, Mapping
from typing import Any

from falsum.checking.api import is_checkable
from falsum.errors import FalsumError, unknown_name
from falsum.nested import merged
from falsum.type_check import checked
from falsum.workflows.config.groups import options
from falsum.workflows.config.hydra_bridge import read_option
from falsum.workflows.config.reader import read_formula

DEFAULT_MODEL, DEFAULT_REQUIREMENT, DEFAULT_STRATEGY = "transmission", "at6a", "auto"
REQUIREMENT_KEYS = ("name", "model", "formula", "inputs", "assume")


def complete(tree: Mapping[str, Any], loaded: Collection[str] = ()) -> dict[str, Any]:
    """Give each of the model, requirement, strategy and parameterization all of its settings.

    `loaded` names the groups whose files have been read already.
    """
    if tree.get("study") is not None:
        return dict(tree)  # each of its trials is completed by itself
    given = {group: _mapping(tree.get(group)) for group in ("model", "requirement", "strategy")}
    given["parameterization"] = _mapping(tree.get("parameterization"))

    def expanded(group: str, default: str | None = None) -> dict[str, Any]:
        spec = given[group] if given[group].get("name") else given[group] | {"name": default}
        return given[group] if group in loaded else expand(group, spec)

    requirement = expanded("requirement") if given["requirement"].get("name") else given["requirement"]
    model = expanded("model", requirement.get("model") or DEFAULT_MODEL)
    if is_finite_state(model):  # its properties are in its file, and a requirement adds to them
        properties = [*texts(tree.get("properties")), *texts(requirement.get("formula"))]
        for key in requirement.keys() - {"name", "model", "formula"}:
            raise FalsumError(f"'requirement.{key}' is for simulators, and {model['name']} is not one.")
        strategy = expanded("strategy") if given["strategy"] else {"name": DEFAULT_STRATEGY}
        return {**tree, "model": model, "requirement": {}, "strategy": strategy, "properties": properties}
    if not requirement and _mapping(tree.get("question")).get("name") == "learn":
        requirement = {"formula": "always(true)"}  # learning needs none
    if "formula" not in requirement and "requirement" not in loaded:
        requirement = expand("requirement", requirement | {"name": _default_requirement(model)})
    if "formula" in requirement:  # the run keeps the text, since the file may change
        requirement = _renamed(requirement)
        requirement = requirement | {"formula": _read_formulas(requirement["formula"])}
    return {
        **tree,
        "model": model,
        "requirement": requirement,
        "strategy": expanded("strategy", DEFAULT_STRATEGY),
        "parameterization": expanded("parameterization", "adaptive"),
    }


def is_finite_state(model: Mapping[str, Any]) -> bool:
    return is_checkable(model.get("name"))


def expand(group: str, spec: Mapping[str, Any]) -> dict[str, Any]:
    """`spec` over the option that it names. A name that is no option, such as a path, stands for itself."""
    name = spec.get("name")
    changes = {key: value for key, value in spec.items() if key != "name"}
    if group == "requirement" and isinstance(name, list):
        return merged(_together([str(one) for one in name]), changes)
    if str(name) in options(group) or (group == "requirement" and "formula" not in spec):
        return merged({"name": name} | read_option(group, str(name)), changes)
    return dict(spec)


def _renamed(requirement: dict[str, Any]) -> dict[str, Any]:
    """With another formula it is another requirement, whose results must not pass for the known one's."""
    names = str(requirement.get("name")).split("+")
    if not options("requirement").keys() >= {*names}:
        return requirement
    known = expand("requirement", {"name": names if names[1:] else names[0]}).get("formula")
    formula = requirement["formula"]
    if known in (None, "???", formula):
        return requirement
    if names[1:] and isinstance(formula, Mapping):
        formula = {k if known.get(k, text) == text else f"{k}-modified": text for k, text in formula.items()}
    return requirement | {"name": f"{requirement['name']}-modified", "formula": formula}


def _read_formulas(given: Any) -> Any:
    if isinstance(given, Mapping):
        return {name: read_formula(text) for name, text in given.items()}
    return [*map(read_formula, given)] if isinstance(given, list) else read_formula(given)


def _mapping(spec: Any) -> dict[str, Any]:
    return dict(spec) if isinstance(spec, Mapping) else {} if spec is None else {"name": spec}


def _default_requirement(model: Mapping[str, Any]) -> str:
    if model.get("name") == DEFAULT_MODEL:
        return DEFAULT_REQUIREMENT
    written_for = {name: read_option("requirement", name).get("model") for name in options("requirement")}
    names = {name: expand("model", {"name": name}).get("name") for name in {*map(str, written_for.values())}}
    own = [name for name, target in written_for.items() if names[str(target)] == model.get("name")]
    if len(own) != 1:
        choose = f"requirement=NAME (one of {', '.join(own)}) or " if own else ""
        raise FalsumError(f"Model '{model.get('name')}' needs a requirement. Add {choose}formula=\"...\".")
    return own[0]


def _together(names: list[str]) -> dict[str, Any]:
    """Several requirements as one, whose formulas each simulation serves."""
    each = {name: check_requirement(read_option("requirement", name)) for name in names}
    if not each:
        raise FalsumError("The list of requirements is empty.")
    first = each[names[0]]
    for name, requirement in each.items():
        for key in ("model", "inputs", "assume"):
            if requirement.get(key) != first.get(key):
                raise FalsumError(
                    f"Requirements '{names[0]}' and '{name}' differ in '{key}', so they cannot share a run. "
                    f"Sweep them: -m requirement={','.join(names)}"
                )
    return first | {"name": "+".join(each), "formula": {name: one["formula"] for name, one in each.items()}}


def check_requirement(spec: dict[str, Any]) -> dict[str, Any]:
    for key in spec.keys() - REQUIREMENT_KEYS:
        raise unknown_name("requirement setting", key, REQUIREMENT_KEYS)
    if not spec.get("formula"):
        raise FalsumError(f"Requirement '{spec.get('name', '')}' has no 'formula'.".replace(" ''", ""))
    for key in ("formula", "assume"):
        for text in texts(spec.get(key)):
            if not isinstance(text, str):
                raise FalsumError(f"'requirement.{key}' must be text in single quotes, not {text!r}.")
    checked(spec.get("inputs"), Mapping | None, "requirement.inputs")
    return spec


def texts(formulas: Any) -> list[Any]:
    """From none, one, a list or a mapping of them."""
    if isinstance(formulas, Mapping):
        return list(formulas.values())
    return formulas if isinstance(formulas, list) else [] if formulas is None else [formulas]
