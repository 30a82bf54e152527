"""Checking a config's value against the annotation of the setting or argument that receives it."""

from inspect import Parameter
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from falsum.errors import FalsumError

_CONFIG_TYPES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
    NoneType: "null",
}


def checked(value: Any, annotation: Any, name: str) -> Any:
    """The value, in the annotation's type if it was written in another. Python's own objects pass."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    allowed = tuple(get_origin(member) or member for member in members)
    if {Any, Parameter.empty} & {*allowed} or not all(isinstance(one, type) for one in allowed):
        return value
    wanted = [kind for kind in _CONFIG_TYPES if kind in allowed or _implements(kind, allowed)]
    given = type(value)
    if given not in _CONFIG_TYPES or given in wanted or (given is int and float in wanted):
        return value
    if given is float and int in wanted and value.is_integer():  # as in 1e5
        return int(value)
    if given is int and str in wanted:
        return str(value)
    if given in (str, dict) and list in allowed:  # a list of one needs no brackets
        return [value]
    choices = " or ".join(_CONFIG_TYPES[kind] for kind in wanted) or "a function"
    raise FalsumError(f"'{name}' must be {choices}, not {value!r}.")


def _implements(kind: type, allowed: tuple[type, ...]) -> bool:
    """As a list does a Sequence. To Python a bool is an int as well, but not in a config."""
    return kind is not bool and issubclass(kind, allowed)
