"""Results that can show themselves, without knowing how they are drawn."""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol


class Renderer(Protocol):
    def plot(self, result: Any, /, *arguments: Any, **options: Any) -> Any: ...

    def html(self, result: Any, /) -> str: ...


class Displayable:
    """The package supplies the renderer when it is imported, so no layer depends on the reports."""

    renderer: ClassVar[Callable[[], Renderer]]

    def plot(self, *arguments: Any, **options: Any) -> Any:
        """A matplotlib figure of the evidence: the first counterexample, or else the closest run."""
        return Displayable.renderer().plot(self, *arguments, **options)

    def _repr_html_(self) -> str:
        return Displayable.renderer().html(self)
