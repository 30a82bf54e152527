"""An and-inverter graph, in AIGER's terms: literal 2v is variable v, 2v + 1 its negation, and 0 is false."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Latch(NamedTuple):
    next: int
    reset: bool | None  # None if it may start with either value


@dataclass(eq=False)
class Graph:
    """Variables count from 1: the inputs, the latches, then the gates, each after its operands."""

    inputs: int
    latches: list[Latch]
    gates: list[tuple[int, int]]
    outputs: list[int] = field(default_factory=list)
    bad: list[int] = field(default_factory=list)
    constraints: list[int] = field(default_factory=list)
    justice: list[list[int]] = field(default_factory=list)
    fairness: list[int] = field(default_factory=list)
    symbols: dict[str, str] = field(default_factory=dict)  # by position, such as i0 or l3

    @property
    def first_latch(self) -> int:
        return 1 + self.inputs

    @property
    def first_gate(self) -> int:
        return self.first_latch + len(self.latches)

    def both(self, a: int, b: int) -> int:
        self.gates.append((a, b))
        return 2 * (self.first_gate + len(self.gates) - 1)

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1


class Simulation:
    """All steps of a run at once: bit k of a variable's number is its value at step k."""

    def __init__(self, graph: Graph, columns: Sequence[Sequence[bool]], steps: int) -> None:
        """`columns` has the values of each input, then of each latch."""
        self.steps = steps
        self._ones = ones = (1 << steps) - 1
        self._values = values = [0, *(sum(1 << k for k, on in enumerate(c) if on) for c in columns)]
        for a, b in graph.gates:
            values.append((values[a >> 1] ^ ones * (a & 1)) & (values[b >> 1] ^ ones * (b & 1)))

    def at(self, literal: int, step: int) -> bool:
        return self._values[literal >> 1] >> step & 1 != literal & 1

    def column(self, literal: int) -> list[bool]:
        number = self._values[literal >> 1] ^ self._ones * (literal & 1)
        return [digit == "1" for digit in reversed(f"{number:0{self.steps}b}")]
