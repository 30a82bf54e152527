"""A circuit as the checker sees it. Its paths are replayed on the file's own gates."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from falsum.checking.circuit import FALSE, Circuit
from falsum.checking.frontends.aiger.graph import Graph, Simulation
from falsum.checking.frontends.aiger.origins import Origins
from falsum.checking.frontends.aiger.properties import Signals, given_property, own_properties
from falsum.checking.frontends.aiger.witnesses import witness_circuit, witness_trace
from falsum.checking.frontends.model import Interpretation, Model, expect
from falsum.checking.result import PropertyResult
from falsum.checking.system import Certificate, Goal, Register, Rules, TransitionSystem, Witness
from falsum.logic.formula import Formula, signal_names

if TYPE_CHECKING:
    from falsum.logic.trace import Trace


class AigerModel:
    def __init__(self, name: str, graph: Graph, extra: Sequence[str | Formula] = ()) -> None:
        self.name, self.graph = name, graph
        self.again: Callable[[], Model] = partial(AigerModel, name, graph)
        self.signals = signals = Signals(self.graph)
        self.stated = [*own_properties(signals), *(given_property(given, signals) for given in extra)]
        self.properties = [one.result for one in self.stated]
        self.inputs = tuple(signals.registers[: self.graph.inputs])
        # AIGER says itself which runs count, and constraints that end a run are no fault.
        self.blind_to_deadlocks: Container[int] = {
            key for key, one in enumerate(self.stated) if one.position or one.result.kind == "INVAR"
        }
        self.assumed: Sequence[int] = ()

    def compile(self, deadline: float) -> tuple[TransitionSystem, list[Goal]]:
        graph, circuit = self.graph, Circuit(deadline)
        self.bits = [circuit.new_bit() for _ in self.signals.registers]
        nodes = _translated(graph, circuit, self.bits)
        registers = [Register(name, [bit], True) for name, bit in zip(self.inputs, self.bits, strict=False)]
        latches = zip(
            self.signals.registers[graph.inputs :], self.bits[graph.inputs :], graph.latches, strict=True
        )
        for name, bit, latch in latches:
            init = [] if latch.reset is None else [bit if latch.reset else -bit]
            registers.append(
                Register(name, [bit], rules=Rules(init, [circuit.same(bit + 1, nodes[latch.next])]))
            )
        self.assumed = circuit.conjuncts([nodes[literal] for literal in graph.constraints])
        fairness = [nodes[literal] for literal in graph.fairness]
        system = TransitionSystem(circuit, registers, Rules(trans=list(self.assumed)), fairness, [])

        # The constraints must hold at the bad state too, so a step has to leave it.
        needs_step = [False, *(variable < graph.inputs for variable in range(len(self.bits)))]
        for a, b in graph.gates:
            needs_step.append(needs_step[a >> 1] or needs_step[b >> 1])
        self._goals = []
        for key, stated in enumerate(self.properties):
            assert stated.formula
            atoms = self._atoms(key)
            about_steps = bool(self.assumed) or any(needs_step[literal >> 1] for literal in atoms.values())
            literals = {name: nodes[literal] for name, literal in atoms.items()}
            self._goals.append(Goal(key, stated.kind, (stated.formula,), literals, about_steps))
        return system, list(self._goals)

    def _atoms(self, key: int | None) -> dict[str, int]:
        formula = None if key is None else self.properties[key].formula
        return {name: self.signals.literals[name] for name in (signal_names(formula) if formula else ())}

    def origins(self, key: int, trace: Trace) -> Origins:
        return Origins(self.signals, trace)

    def quote(self, part: Formula) -> str:
        return str(part)

    def witnesses(
        self, results: Sequence[PropertyResult], proofs: Mapping[int, Certificate]
    ) -> Iterator[tuple[str, bytes, Sequence[int]]]:
        own = {key: one.position for key, one in enumerate(self.stated) if one.position}
        for key, position in own.items():
            trace = results[key].counterexample
            if trace is not None and all(name in trace for name in self.signals.registers):
                yield f"{key + 1}.aiw", witness_trace(self.signals, position, trace), [key]
        if own and not self.graph.justice and all(key in proofs and proofs[key].k == 1 for key in own):
            yield (
                "witness.aig",
                witness_circuit(self.graph, self.bits, [proofs[key] for key in own]),
                list(own),
            )

    def interpret(self, path: Witness, key: int | None, is_branch: bool) -> Interpretation:
        graph, states = self.graph, list(path.states)
        if path.loop is not None:
            states.append(path.closing or states[path.loop])
        run = Simulation(
            graph, [[state.get(bit, False) for state in states] for bit in self.bits], len(states)
        )
        for variable, latch in enumerate(graph.latches, graph.first_latch):
            values, name = run.column(2 * variable), self.signals.registers[variable - 1]
            expect(is_branch or latch.reset in (None, values[0]), f"{name} does not start at its reset value")
            expect(values[1:] == run.column(latch.next)[:-1], f"{name} does not take its next value")
        expect(all(all(run.column(literal)[:-1]) for literal in graph.constraints), "it breaks a constraint")

        # A circuit's run ends in the bad state, with its inputs, and not in the state that they lead to.
        goal = None if key is None else self._goals[key]
        shown = len(path.states) - bool(goal and goal.about_steps and path.loop is None)
        names = (*self.signals.registers, *self.signals.outputs)
        return Interpretation(
            {name: run.column(self.signals.literals[name]) for name in names},
            {name: run.column(literal) for name, literal in self._atoms(key).items()},
            [any(run.column(literal)[path.loop : -1]) for literal in graph.fairness],
            [],
            shown,
        )


def _translated(graph: Graph, circuit: Circuit, bits: list[int]) -> list[int]:
    """The circuit's literal for each of the graph's. Three gates that make a multiplexer become one."""
    nodes = [signed for node in (FALSE, *bits) for signed in (node, -node)]
    first, gates = 2 * graph.first_gate, graph.gates

    def conjunction(a: int, b: int) -> int:
        if a & b & 1 and a > first and b > first:
            left, right = gates[(a - first) >> 1], gates[(b - first) >> 1]
            for guard, then in (left, left[::-1]):
                if guard ^ 1 in right:
                    return -circuit.ite(nodes[guard], nodes[then], nodes[right[right[0] == guard ^ 1]])
        return circuit.both(nodes[a], nodes[b])

    for a, b in gates:
        node = conjunction(a, b)
        nodes += node, -node
    return nodes
