"""Files by which other tools can check the verdicts, without trusting Falsum's engines."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from falsum.checking.circuit import FALSE, TRUE, Circuit
from falsum.checking.frontends.model import Model
from falsum.checking.result import PropertyResult
from falsum.checking.system import Certificate, TransitionSystem
from falsum.errors import FalsumError
from falsum.logic.verdict import Verdict
from falsum.output_files import EVIDENCE_MARK, Output, output_file

_OURS = re.compile(r"\d+-(initiation|consecution|safety)\.cnf|\d+\.aiw|witness\.aig")
_NO_INVARIANT = "No evidence was written: this proof is no invariant. For LTL, the engine 'ic3' may find one."


def clear_evidence(folder: Path) -> None:
    """What an earlier check left there must not pass for evidence about this one."""
    if folder.is_file():
        raise FalsumError(f"--evidence names a folder, but {folder} is a file.")
    output_file(folder / "witness.aig", Output.EVIDENCE, "--evidence")
    earlier = [path for path in folder.iterdir() if _OURS.fullmatch(path.name)]
    for path in [output_file(path, Output.EVIDENCE, "--evidence") for path in earlier]:
        path.unlink()


def write_evidence(
    folder: Path,
    model: Model,
    system: TransitionSystem,
    results: Sequence[PropertyResult],
    proofs: Mapping[int, Certificate],
) -> tuple[PropertyResult, ...]:
    """Gives the results with the names of their files. A proof that has none says so."""
    written: dict[int, list[str]] = defaultdict(list)

    def write(name: str, content: bytes, keys: Sequence[int]) -> None:
        (folder / name).write_bytes(content)
        for key in keys:
            written[key].append(name)

    for key, proof in proofs.items():
        for name, content in _proof_files(proof, system, results[key].text).items():
            write(f"{key + 1}-{name}", content, [key])
    for witness in model.witnesses(results, proofs):
        write(*witness)
    return tuple(
        replace(result, notes=(*result.notes, _NO_INVARIANT))
        if result.verdict == Verdict.HOLDS and key not in proofs
        else replace(result, evidence=tuple(written[key]))
        for key, result in enumerate(results)
    )


def _proof_files(proof: Certificate, system: TransitionSystem, claim: str) -> dict[str, bytes]:
    """Three problems in DIMACS. The proof is right if none of them has a solution."""
    steps = _Unrolling(proof)
    circuit, k = steps.circuit, proof.k
    holds = [steps.at(proof.invariant, step) for step in range(k + 1)]
    moves = [circuit.all_of([steps.at(rule, step) for rule in proof.trans]) for step in range(k)]
    starts = circuit.all_of([steps.at(rule, 0) for rule in proof.init])
    fails_early = circuit.any_of([circuit.all_of([*moves[:step], -holds[step]]) for step in range(k)])
    differ = [
        circuit.any_of([-circuit.same(steps.at(bit, a), steps.at(bit, b)) for bit in proof.state_bits])
        for a, b in combinations(range(k), 2)
    ]
    problems = {
        "initiation": (f"The invariant is false in one of the first {k} states.", [starts, fails_early]),
        "consecution": (
            f"The invariant is true in {k} different states in a row, and false in the next.",
            [*holds[:k], *moves, *differ, -holds[k]],
        ),
        "safety": (
            "The invariant is true in a state that breaks the property.",
            [holds[0], steps.at(proof.bad, 0)],
        ),
    }
    names = {
        bit: register.name + f" bit {position}" * (len(register.bits) > 1)
        for register in system.registers
        for position, bit in enumerate(register.bits)
    }
    legend = {
        node: f"{names.get(leaf, f'monitor bit {leaf}')} at step {step}"
        for step, frame in enumerate(steps.leaves)
        for leaf, node in frame.items()
    }
    files = {}
    for name, (meaning, required) in problems.items():
        heading = [EVIDENCE_MARK, f"Property: {claim}", f"Unsatisfiable if the proof is right: {meaning}"]
        files[f"{name}.cnf"] = "\n".join([*_dimacs(circuit, required, heading, legend), ""]).encode(
            errors="replace"
        )
    return files


class _Unrolling:
    """A copy of the certificate's circuit for each step."""

    def __init__(self, proof: Certificate) -> None:
        self.circuit = circuit = proof.circuit.fork()
        nexts = {bit + 1 for bit in proof.state_bits}
        read = circuit.cone([*proof.init, *proof.trans, proof.bad, proof.invariant, *proof.state_bits])
        leaves = [node for node in read if not circuit.gates[node] and node != TRUE and node not in nexts]
        self.leaves = [{leaf: circuit.new_bit() for leaf in leaves} for _ in range(proof.k + 1)]
        self._copies = [dict(frame) for frame in self.leaves]
        for copy, later in zip(self._copies, self.leaves[1:], strict=False):
            copy.update({bit + 1: later[bit] for bit in proof.state_bits})

    def at(self, literal: int, step: int) -> int:
        return self.circuit.copies([literal], self._copies[step])[0]


def _dimacs(
    circuit: Circuit, required: list[int], heading: list[str], legend: Mapping[int, str]
) -> Iterator[str]:
    """Tseitin's encoding: a variable for each gate."""
    nodes = circuit.cone([TRUE, *required])
    numbers = {sign * node: sign * number for number, node in enumerate(nodes, 1) for sign in (1, -1)}
    clauses = [[literal] for literal in (TRUE, *required)]
    for node in nodes:
        match circuit.gates[node]:
            case (a, b, otherwise) if otherwise == FALSE:
                clauses += [-node, a], [-node, b], [node, -a, -b]
            case (guard, then, otherwise):
                clauses += [-guard, -then, node], [-guard, then, -node]
                clauses += [guard, -otherwise, node], [guard, otherwise, -node]
    for comment in (*heading, *(f"{numbers[node]} is {legend[node]}" for node in nodes if node in legend)):
        yield "c " + " ".join(comment.split())[:500]  # some solvers read lines into a fixed buffer
    yield f"p cnf {len(nodes)} {len(clauses)}"
    for clause in clauses:
        yield " ".join([*(str(numbers[literal]) for literal in clause), "0"])
