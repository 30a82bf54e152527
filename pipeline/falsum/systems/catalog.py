"""Finding a model by name."""

import os
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from importlib import import_module
from inspect import Parameter, signature
from pkgutil import iter_modules
from typing import Any

from falsum.errors import FalsumError, unknown_name
from falsum.systems.model import Model
from falsum.systems.references import LoadedFiles, blaming, is_reference, resolve
from falsum.systems.surroundings import Surroundings
from falsum.systems.watching import watching
from falsum.type_check import checked

_ADAPTERS = "falsum.systems.adapters"
_READING: tuple[str, ...] = ("held", "stamp_unit", "between")
RULES = ("inputs", "parameters", "constraints", *_READING)  # what every model takes


def builtin_models() -> list[str]:
    return _modules("falsum.models")


def adapters() -> list[str]:
    return _modules(_ADAPTERS)


def load_model(name: str | os.PathLike[str], instance: int | None = None, **options: Any) -> Model:
    """As `falsum.load_model`, which also takes SMV files."""
    name = os.fspath(name)
    options = {key: value for key, value in options.items() if value is not None}
    if name.lower().endswith(".fmu"):
        name, options = "fmu", {"path": name, **options}
    remake = partial(load_model, name, **options, **({} if instance is None else {"instance": instance}))
    if name in builtin_models():
        model = _call(name, import_module(f"falsum.models.{name}").build, options)
        model.builtin = True
    elif name in adapters() or is_reference(name):
        with (surroundings := Surroundings()).entered(), watching(loading=True) as opened:
            model = _adapt(name, options) if name in adapters() else _load_reference(name, options)
        model.opened, model.surroundings, model.loaded_files = opened, surroundings, LoadedFiles(opened)
    else:
        raise unknown_name("model", name, [*builtin_models(), *adapters()])
    model.remake = remake
    if instance is not None:
        if instance not in list(model.instances):
            raise unknown_name("instance", str(instance), map(str, model.instances))
        model = model.restrict(model.instances[instance])
    changes = {**options.get("inputs", {}), **options.get("parameters", {})}
    model = model.restrict(changes).constrain(options.get("constraints", ()))
    if reading := {key: options[key] for key in _READING if key in options}:
        model = model.read_as(**_checked(reading, signature(model.read_as).parameters))
    model.as_loaded = model.variables, model.constraints
    model.read_as_loaded = {"held": model.held, "stamp_unit": model.stamp_unit}
    return model


def _load_reference(reference: str, options: dict[str, Any]) -> Model:
    found = resolve(reference)
    if isinstance(found, Model):
        return _call(reference, lambda: copy(found), options)
    if callable(found):
        if not _missing(found, options):
            with blaming(f"Calling {reference}"):
                found = _call(reference, found, options)
            if isinstance(found, Model):
                return copy(found)
        elif options.keys() & {"inputs", "parameters"}:
            options["function"] = found
            return _adapt("function", options)
        else:
            raise FalsumError(
                f"{reference} needs {', '.join(_missing(found, options))}. If it is a simulator function, "
                "give the model's 'inputs' or 'parameters', 'horizon' and 'step'."
            )
    raise FalsumError(f"{reference} must be a falsum.Model or a function that returns one, not {found!r}.")


def _adapt(name: str, options: dict[str, Any]) -> Model:
    """An adapter takes all the options, and passes on to Model those that are not its own."""
    build = import_module(f"{_ADAPTERS}.{name}").build
    arguments = {**signature(Model).parameters, **signature(build).parameters}
    known = arguments.keys() - {"options", "name"}
    given = {key: options.pop(key) for key in list(options)}
    for key in given.keys() - (known - {"function"} if name != "function" else known):
        raise unknown_name(f"option of the {name} adapter:", key, sorted(known))
    if missing := _missing(build, given):
        raise FalsumError(f"The {name} adapter needs {', '.join(missing)}.")
    return build(**_checked(given, arguments))


def _checked(options: Mapping[str, Any], arguments: Mapping[str, Parameter]) -> dict[str, Any]:
    return {key: checked(value, arguments[key].annotation, key) for key, value in options.items()}


def _call(name: str, build: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Call `build` with the options that are its own, and leave the others."""
    arguments = signature(build).parameters
    own = {key: options.pop(key) for key in list(options) if key in arguments or key not in RULES}
    if not any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values()):
        for key in own.keys() - arguments.keys():
            raise unknown_name(f"option of {name}:", key, [*arguments, "instance", *RULES])
    return build(**own)


def _missing(build: Callable[..., Any], options: Mapping[str, Any]) -> list[str]:
    variadic = Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD
    return [
        f"'{name}'"
        for name, argument in signature(build).parameters.items()
        if argument.default is argument.empty and argument.kind not in variadic and name not in options
    ]


def _modules(package: str) -> list[str]:
    found = iter_modules(import_module(package).__path__)
    return sorted(module.name for module in found if not module.ispkg and module.name[0] != "_")
