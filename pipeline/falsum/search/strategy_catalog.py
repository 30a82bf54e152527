"""The strategies that there are, and how one is made from its name and options."""

import ast
from collections.abc import Mapping
from importlib import import_module
from inspect import signature
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import numpy as np

from falsum.errors import FalsumError, unknown_name
from falsum.search import strategies
from falsum.search.strategy import Problem, Strategy
from falsum.systems.references import is_reference, resolve

StrategySpec = str | Mapping[str, Any] | type[Strategy]

_STRATEGIES = Path(strategies.__file__).parent
_PROPOSERS = _STRATEGIES / "auto" / "proposers"  # by their place, since importing them is slow


def builtin_strategies() -> list[str]:
    """Each proposer of `auto` is a strategy too."""
    return sorted(_modules(_STRATEGIES) + _modules(_PROPOSERS))


def summary(name: str) -> str:
    """The first line of a built-in strategy's docstring."""
    files = _STRATEGIES / f"{name}.py", _STRATEGIES / name / "__init__.py", _PROPOSERS / f"{name}.py"
    source = next(filter(Path.exists, files)).read_text(encoding="utf-8")
    return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]


def make_strategy(spec: StrategySpec, problem: Problem, rng: np.random.Generator) -> Strategy:
    """From a name, a class or its `path.py:name`, or from a mapping of `name` and options."""
    options = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
    kind = options.pop("name", "auto")
    if kind in _modules(_PROPOSERS):
        kind, options = "auto", {"proposers": [kind], **options}
    if is_reference(kind):
        kind = resolve(kind)
    elif isinstance(kind, str):
        if kind not in builtin_strategies():
            raise unknown_name("strategy", kind, builtin_strategies())
        kind = import_module(f"{strategies.__name__}.{kind}").STRATEGY
    if not callable(kind) or (isinstance(kind, type) and not issubclass(kind, Strategy)):
        raise FalsumError(f"A strategy must be a subclass of falsum.Strategy, not {kind!r}.")
    name, arguments = getattr(kind, "__name__", "The strategy"), signature(kind)
    for method in sorted(getattr(kind, "__abstractmethods__", ())):
        raise FalsumError(f"{name} needs a method '{method}'.")
    if not any(argument.kind is argument.VAR_KEYWORD for argument in arguments.parameters.values()):
        known = list(arguments.parameters)[2:]
        for key in options.keys() - known:
            raise unknown_name("strategy option", key, known)
    try:
        arguments.bind(problem, rng, **options)
    except TypeError as error:
        raise FalsumError(f"{name} cannot be made as {name}(problem, rng, **options): {error}.") from None
    return kind(problem, rng, **options)


def _modules(folder: Path) -> list[str]:
    return [module.name for module in iter_modules([str(folder)]) if module.name[0] != "_"]
