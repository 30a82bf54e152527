"""Loading any model: those of the catalog, and SMV files, whose reader lies above it."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError
from falsum.systems import catalog
from falsum.systems.model import Model
from falsum.systems.watching import watching

_SMV_SAMPLES = 100  # an SMV file has no horizon of its own


def load_model(name: str | os.PathLike[str], instance: int | None = None, **options: Any) -> Model:
    """Load a model by `name`: a built-in plant such as "transmission", an adapter such as "ode", an `.fmu` or
    `.smv` file, or a reference of the form `path.py:name` or `package.module:name`.

    A reference names a Model, a function that returns one, or a simulator function as Model takes it.
    `options` go to whatever builds the model. For a finished one, `instance` selects its input rules,
    `inputs` and `parameters` then change them, `constraints` adds to them, and `held`, `stamp_unit`
    and `between` say how to read its outputs.
    """
    if not isinstance(name, str | os.PathLike):
        raise FalsumError(f"load_model takes a name or a path, such as 'tank.py:model', not {name!r}.")
    file = options.get("simulator") if name == "stepper" else name
    if isinstance(file, str | os.PathLike) and Path(file).suffix.lower() == ".smv":
        return _load_smv(Path(file), {key: value for key, value in options.items() if value is not None})
    return catalog.load_model(name, instance, **options)


def _load_smv(file: Path, options: dict[str, Any]) -> Model:
    from falsum.checking.frontends.smv.reader import Source
    from falsum.checking.frontends.smv.stepper import SmvSystem

    asked: dict[str, Any] = options | {"simulator": str(file)}
    with watching(loading=True) as opened:
        system = SmvSystem(Source.of(file))
    changes: dict[str, Any] = {}
    for role, own in ("inputs", system.inputs), ("parameters", system.parameters):
        given = options.get(role, {})
        changes |= {name: rules for name, rules in given.items() if name in own}
        options[role] = given | {name: system.rules(name) for name in own}
    options["simulator"] = system
    defaults: dict[str, Any] = {
        "horizon": (_SMV_SAMPLES - 1) * options.get("step", 1),
        "outputs": [*system.model.variables, *system.defines],
    }
    model = catalog.load_model("stepper", **(defaults | options))
    model = model.restrict(changes)
    model.name, model.opened, model.remake = file.stem, opened, partial(load_model, "stepper", **asked)
    model.as_loaded = model.variables, model.constraints
    return model
