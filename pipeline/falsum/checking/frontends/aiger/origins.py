"""Traces a value in a circuit's counterexample back to the latches and inputs that decided it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from falsum.checking.frontends.aiger.graph import Simulation
from falsum.checking.frontends.aiger.properties import Signals
from falsum.checking.result import Origin
from falsum.errors import unknown_name

if TYPE_CHECKING:
    from falsum.logic.trace import Trace

_MOST_NAMED = 8  # signals in a rule


class Origins:
    """Called with a signal's name and a step."""

    def __init__(self, signals: Signals, trace: Trace) -> None:
        self.signals, self.graph, self.trace = signals, signals.graph, trace

    @cached_property
    def run(self) -> Simulation:
        trace = self.trace  # what it leaves out cannot influence the property
        columns: list[list[bool]] = [
            trace[name].tolist() if name in trace else [] for name in self.signals.registers
        ]
        loop = trace.time.size if trace.loop is None else trace.loop
        return Simulation(
            self.graph, [column + column[loop:] for column in columns], 2 * trace.time.size - loop
        )

    def __call__(self, name: str, step: int) -> Origin:
        graph, literals = self.graph, self.signals.literals
        if name not in literals:
            raise unknown_name("signal", name, literals)
        literal = literals[name]
        variable, value = literal >> 1, str(self.run.at(literal, step)).upper()
        if not 0 < variable < graph.first_gate or self.signals.registers[variable - 1] != name:
            return self._decided(name, step, value, self._deciding(literal, step), step)
        if variable < graph.first_latch:
            return Origin(name, step, value, "an input", free=True)
        latch = graph.latches[variable - graph.first_latch]
        while step:  # back to where it got the value that it has only kept
            deciding = self._deciding(latch.next, step - 1)
            if variable not in deciding or self.run.at(literal, step - 1) != self.run.at(literal, step):
                return self._decided(name, step, value, deciding, step - 1)
            step -= 1
        free = latch.reset is None
        return Origin(name, 0, value, "not initialised" if free else "its reset value", free=free)

    def _decided(self, name: str, step: int, value: str, deciding: list[int], at: int) -> Origin:
        names = [self.signals.registers[variable - 1] for variable in deciding]
        terms = ["!" * (not self.run.at(2 * v, at)) + n for v, n in zip(deciding, names, strict=True)]
        cube = " & ".join(terms[:_MOST_NAMED]) + " & ..." * (len(terms) > _MOST_NAMED)
        rule = f"follows from {cube}{', a step earlier' * (at < step)}" if terms else "a constant"
        return Origin(name, step, value, rule, reads=tuple((read, at) for read in names))

    def _deciding(self, literal: int, step: int) -> list[int]:
        """The inputs and latches that settle `literal`. A false gate needs only one false operand."""
        graph, first_gate = self.graph, self.graph.first_gate
        seen: set[int] = set()
        waiting = [literal >> 1]
        while waiting:
            variable = waiting.pop()
            if variable >= first_gate and variable not in seen:
                operands = [operand >> 1 for operand in graph.gates[variable - first_gate]]
                false = [o >> 1 for o in graph.gates[variable - first_gate] if not self.run.at(o, step)]
                waiting += [min(false, key=lambda v: (v not in seen, v))] if false else operands
            seen.add(variable)
        return sorted(variable for variable in seen if 0 < variable < first_gate)
