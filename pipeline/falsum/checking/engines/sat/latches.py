"""A safety problem as hardware: each next value is a function, and all freedom is in the inputs."""

from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from itertools import product

from falsum.checking.circuit import FALSE, TRUE, Circuit
from falsum.checking.engines.sat.problem import Safety
from falsum.checking.frontends.aiger.graph import Graph, Latch
from falsum.checking.frontends.aiger.writer import add_gates, as_binary
from falsum.checking.system import Register, TransitionSystem, Valuation, members

_NARROW = 4  # bits of a register, up to which its rules become functions by trying every value


def in_order_of_choice(system: TransitionSystem) -> list[Register]:
    """Each register after those whose next values its rules read."""
    masks = system.circuit.masks([register.chosen for register in system.registers])
    waits = {
        index: {other for rule in register.rules.trans for other in members(masks[abs(rule)])} - {index}
        for index, register in enumerate(system.registers)
    }
    return [system.registers[index] for index in TopologicalSorter(waits).static_order()]


def definitions(
    circuit: Circuit, rules: Sequence[int], chosen: Sequence[int], read: set[int]
) -> dict[int, tuple[int, int]]:
    """The rules that equate a `chosen` node with a function, as node and function, with no cycle.

    `read` has the nodes below all earlier definitions, and grows.
    """
    found, free = {}, set(chosen)
    for rule in rules:
        gate, sign = circuit.gates[abs(rule)], 1 if rule > 0 else -1
        sides = gate[:2] if gate and gate[1] == -gate[2] else (abs(rule), TRUE)
        for node, function in (sides, sides[::-1]):
            if node in free and node not in read:
                read.update(circuit.cone([function], read))
                if node not in read:
                    found[rule] = node, sign * function
                    free.remove(node)
                break
    return found


class Latches:
    """Every latch is false at first. Nodes of `circuit` that are neither gates nor latches are inputs.

    A run that breaks a constraint sets a latch for ever, and is never bad after that.
    """

    def __init__(self, problem: Safety) -> None:
        system = problem.system
        self.problem, self.circuit = problem, system.circuit.fork()
        circuit, init = self.circuit, set(problem.init)
        self._read: set[int] = set()
        self._started, self._stuck = circuit.new_bit(), circuit.new_bit()
        # A bit's own node stands for its latch, which is inverted if the bit starts true.
        self._signs = {bit: -1 if bit in init else 1 for bit in problem.state_bits}
        self._values = {bit: sign * bit for bit, sign in self._signs.items()}
        for bit in problem.state_bits:
            if bit not in init and -bit not in init:
                self._values[bit] = circuit.ite(self._started, bit, circuit.new_bit())
        self.under_way = {self._started: TRUE, self._stuck: FALSE}
        self.typed = circuit.copies([self._value(circuit.all_of(system.invar))], dict(self.under_way))[0]
        starts = circuit.all_of(map(self._value, problem.init))
        valid = circuit.all_of([-self._stuck, circuit.either(self._started, starts)])
        valid = circuit.all_of([valid, *map(self._value, system.invar)])
        constraints = list(system.constraints.trans)
        for register in in_order_of_choice(system):
            rules = self._define(register.rules.trans, register.chosen)
            if rules and len(register.bits) <= _NARROW and not self._values.keys() & register.chosen:
                self._choose(register.chosen, circuit.all_of(rules))
            else:
                constraints += rules
        constraints += self._define(problem.monitor.trans, [bit + 1 for bit in problem.monitor.bits])
        self.bad = circuit.both(valid, self._value(problem.bad))
        self.nexts = {bit: sign * self._value(bit + 1) for bit, sign in self._signs.items()}
        self.nexts[self._started] = TRUE
        self.nexts[self._stuck] = -circuit.all_of([valid, *map(self._value, constraints)])
        nodes = circuit.cone([self.bad, *self.nexts.values()])
        self.inputs = [n for n in nodes if not circuit.gates[n] and n not in self.nexts and n != TRUE]

    def _value(self, literal: int) -> int:
        return self.circuit.copies([literal], self._values)[0]

    def _define(self, rules: Sequence[int], chosen: Sequence[int]) -> list[int]:
        """Returns the rules that are not definitions."""
        defining = definitions(self.circuit, rules, chosen, self._read)
        for node, function in defining.values():
            self._values[node] = self._value(function)
        return [rule for rule in rules if rule not in defining]

    def _choose(self, nodes: Sequence[int], rule: int) -> None:
        """Each node takes the value of an input if the rule allows that, and otherwise the other value."""
        circuit, gates = self.circuit, self.circuit.cone([rule], self._values)
        allowed = []
        for values in product((FALSE, TRUE), repeat=len(nodes)):
            trial = {node: self._values[node] for node in _operands(circuit, gates) if node in self._values}
            allowed += circuit.copies([rule], trial | dict(zip(nodes, values, strict=True)), gates)
        for node in nodes:
            low, high = allowed[: len(allowed) // 2], allowed[len(allowed) // 2 :]
            self._values[node] = value = circuit.ite(node, circuit.any_of(high), -circuit.any_of(low))
            allowed = [circuit.ite(value, *pair) for pair in zip(high, low, strict=True)]

    def invariant(self, cubes: Sequence[Sequence[tuple[int, bool]]]) -> int:
        """The problem's own invariant, given the unreachable cubes as positions of latches with values."""
        circuit = self.problem.system.circuit
        later = [*(sign * bit for bit, sign in self._signs.items()), TRUE, FALSE]  # started, and not stuck
        outside = [-circuit.all_of([later[k] if on else -later[k] for k, on in cube]) for cube in cubes]
        return circuit.either(circuit.all_of(self.problem.init), circuit.all_of(outside))

    def run(self, stimuli: Sequence[Sequence[bool]]) -> Iterator[Valuation]:
        """The problem's states, given the values of the inputs at each step."""
        problem, gates = self.problem, self.circuit.gates
        shown = {bit: self._value(bit) for bit in (*problem.state_bits, *problem.system.input_bits)}
        nodes = self.circuit.cone([*shown.values(), *self.nexts.values()])
        steps = [(node, *gate) for node in nodes if (gate := gates[node])]
        truth = [False] * len(gates) + [True] * len(gates)  # a negative literal counts from the end
        truth[TRUE], truth[FALSE] = True, False
        latched: list[tuple[int, bool]] = []
        for stimulus in stimuli:
            for node, value in (*latched, *zip(self.inputs, stimulus, strict=False)):
                truth[node], truth[-node] = value, not value
            for node, guard, then, otherwise in steps:
                truth[node] = value = truth[then] if truth[guard] else truth[otherwise]
                truth[-node] = not value
            yield {bit: truth[literal] for bit, literal in shown.items()}
            latched = [(latch, truth[literal]) for latch, literal in self.nexts.items()]

    def aiger(self) -> bytes:
        """The binary AIGER format, with `bad` as the one output."""
        graph = Graph(len(self.inputs), [Latch(0, False)] * len(self.nexts), [])
        leaves = {node: 2 * k for k, node in enumerate([*self.inputs, *self.nexts], 1)}
        bad, *nexts = add_gates(graph, self.circuit, [self.bad, *self.nexts.values()], leaves)
        graph.latches, graph.outputs = [Latch(literal, False) for literal in nexts], [bad]
        return as_binary(graph)


def _operands(circuit: Circuit, nodes: Sequence[int]) -> set[int]:
    return {abs(operand) for node in nodes for operand in circuit.gates[node] or ()}
