"""Writes binary AIGER."""

from falsum.checking.circuit import TRUE, Circuit
from falsum.checking.frontends.aiger.graph import Graph


def add_gates(graph: Graph, circuit: Circuit, literals: list[int], leaves: dict[int, int]) -> list[int]:
    """Copies `literals` of the circuit into the graph. `leaves` has the graph's literal for each leaf."""
    known = {TRUE: 1, **leaves}

    def copy(literal: int) -> int:
        return known[abs(literal)] ^ (literal < 0)

    for node in circuit.cone(literals, known):
        guard, then, otherwise = map(copy, circuit.gates[node] or ())
        taken = graph.both(guard, then)
        known[node] = graph.either(taken, graph.both(guard ^ 1, otherwise)) if otherwise else taken
    return [*map(copy, literals)]


def as_binary(graph: Graph, comment: str = "") -> bytes:
    """Without symbols, justice and fairness."""
    counts = [graph.inputs, len(graph.latches), len(graph.outputs), len(graph.gates)]
    counts += [len(graph.bad), len(graph.constraints)] if graph.bad or graph.constraints else []
    lines = [" ".join(map(str, ["aig", graph.first_gate - 1 + len(graph.gates), *counts]))]
    for variable, (following, reset) in enumerate(graph.latches, graph.first_latch):
        lines.append(str(following) if reset is False else f"{following} {1 if reset else 2 * variable}")
    lines += map(str, (*graph.outputs, *graph.bad, *graph.constraints))
    data = bytearray("\n".join([*lines, ""]).encode())
    for variable, (a, b) in enumerate(graph.gates, graph.first_gate):
        for difference in (2 * variable - max(a, b), abs(a - b)):
            while difference > 127:
                data.append(difference & 127 | 128)
                difference >>= 7
            data.append(difference)
    return bytes(data) + (f"c\n{comment}\n".encode() if comment else b"")
