"""Evidence in AIGER's own formats, which other tools check against the user's file itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from falsum.checking.frontends.aiger.graph import Graph
from falsum.checking.frontends.aiger.properties import Signals
from falsum.checking.frontends.aiger.writer import add_gates, as_binary
from falsum.checking.system import Certificate
from falsum.output_files import EVIDENCE_MARK

if TYPE_CHECKING:
    from falsum.logic.trace import Trace


def witness_circuit(graph: Graph, bits: Sequence[int], proofs: Sequence[Certificate]) -> bytes:
    """The same circuit, in which a state outside the invariant is bad too, so that plain induction proves it.

    `proofs` has one for each bad state. See Yu, Biere and Heljanko, "Progress in certifying hardware model
    checking results" (2021).
    """
    witness = replace(graph, gates=list(graph.gates), outputs=[], bad=[])
    own = {bit: 2 * variable for variable, bit in enumerate(bits, 1)}
    for bad, proof in zip(graph.bad or graph.outputs, proofs, strict=True):
        leaves = dict.fromkeys(proof.state_bits, 0) | own  # the monitor's one bit is false until a bad step
        (invariant,) = add_gates(witness, proof.circuit, [proof.invariant], leaves)
        witness.bad.append(witness.either(bad, invariant ^ 1))
    return as_binary(witness, EVIDENCE_MARK)


def witness_trace(signals: Signals, position: str, trace: Trace) -> bytes:
    """The latches' first values, then the inputs at each step."""
    inputs, latches = signals.registers[: signals.graph.inputs], signals.registers[signals.graph.inputs :]

    def row(names: list[str], step: int) -> str:
        return "".join("01"[int(trace[name][step])] for name in names)

    rows = [row(latches, 0), *(row(inputs, step) for step in range(trace.time.size))]
    return "\n".join([f"c {EVIDENCE_MARK}", "1", position, *rows, ".", ""]).encode()
