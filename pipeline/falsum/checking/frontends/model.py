"""What the checker needs from a model, whatever its language."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from falsum.checking.result import Origin, PropertyResult
from falsum.checking.system import Certificate, Goal, TransitionSystem, Witness
from falsum.logic.formula import Formula

if TYPE_CHECKING:
    from falsum.logic.trace import Trace


class ReplayError(AssertionError):
    """An engine's counterexample is not a real one."""


class Interpretation(NamedTuple):
    """A path as the model's own interpreter sees it."""

    signals: dict[str, Sequence[bool | int | str]]  # of the variables
    truths: dict[str, list[bool]]  # of the property's Propositions
    justice: list[bool]  # whether each constraint is met in the loop
    compassion: list[tuple[bool, bool]]  # the same, for premise and response
    length: int  # how many of its states a trace shows


class Model(Protocol):
    name: str
    inputs: tuple[str, ...]
    properties: list[PropertyResult]  # all unknown, with a reason if they cannot be checked
    blind_to_deadlocks: Container[int]  # the properties for which a run that ends is no fault of the model
    assumed: Sequence[int]  # once compiled: the literals that a state must meet, with some input, to count
    again: Callable[[], Model]  # reads the same text anew; unlike the model, it can be pickled

    def compile(self, deadline: float) -> tuple[TransitionSystem, list[Goal]]:
        """A goal's key is the index of its property."""

    def interpret(self, path: Witness, key: int | None, is_branch: bool) -> Interpretation:
        """Raises ReplayError unless the model allows each step and, if it is no branch, the first state."""

    def origins(self, key: int, trace: Trace) -> Callable[[str, int], Origin] | None:
        """What explains the values in a counterexample. Steps past its end are a second round of its loop."""

    def quote(self, part: Formula) -> str:
        """A part of a property, in the language in which properties are written."""

    def witnesses(
        self, results: Sequence[PropertyResult], proofs: Mapping[int, Certificate]
    ) -> Iterable[tuple[str, bytes, Sequence[int]]]:
        """Evidence in the language's own formats: a file's name and content, and the keys that it is for."""


def expect(fact: object, otherwise: str) -> None:
    if not fact:
        raise ReplayError(otherwise)
