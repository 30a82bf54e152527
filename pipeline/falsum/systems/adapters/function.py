"""A Python function from inputs and parameters to outputs."""

from typing import Any

from falsum.systems.model import Model
from falsum.systems.references import resolve_function


def build(function: Any, **options: Any) -> Model:
    return Model(resolve_function("function", function), **options)
