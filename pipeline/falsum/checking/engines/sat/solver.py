"""An incremental SAT solver that takes circuits, one copy per time frame."""

import time
from collections.abc import Generator, Iterable, Sequence

from falsum.checking.circuit import FALSE, TRUE, Circuit, OutOfTime
from falsum.checking.system import Valuation

MAIN, SECOND_OPINION = "cadical195", "glucose4"
_CONFLICTS = 2000  # between two chances for another engine to run


class Solver:
    """In frame k, the next value of a state bit is that bit in frame k + 1."""

    def __init__(self, circuit: Circuit, state_bits: Iterable[int] = (), name: str = MAIN) -> None:
        from pysat.solvers import Solver as Library

        self.circuit = circuit
        self.variables = TRUE
        self.clauses = 0
        self._library = Library(name=name)
        self.add = self._library.add_clause
        self.add([TRUE])
        self._primed = {bit + 1 for bit in state_bits}
        self._frames: list[dict[int, int]] = []

    def fresh(self) -> int:
        self.variables += 1
        return self.variables

    def literal(self, literal: int, frame: int = 0) -> int:
        """The solver's literal for the circuit's; the gates below it are added on first use."""
        while len(self._frames) <= frame:
            self._frames.append({TRUE: TRUE, FALSE: FALSE})
        known = self._frames[frame]
        if literal not in known:
            gates = self.circuit.gates
            for node in self.circuit.cone([literal], known):
                if gate := gates[node]:
                    made = self._gate(known[gate[0]], known[gate[1]], known[gate[2]])
                else:
                    made = self.literal(node - 1, frame + 1) if node in self._primed else self.fresh()
                known[node], known[-node] = made, -made
        return known[literal]

    def _gate(self, guard: int, then: int, otherwise: int) -> int:
        add, out = self.add, self.fresh()
        if otherwise == FALSE:
            add([-out, guard])
            add([-out, then])
            add([out, -guard, -then])
        else:
            add([-out, -guard, then])
            add([-out, guard, otherwise])
            add([out, -guard, -then])
            add([out, guard, -otherwise])
        self.clauses += 3 + (otherwise != FALSE)
        return out

    def require(self, literals: Iterable[int], frame: int = 0, when: int = TRUE) -> None:
        for literal in literals:
            self.add([-when, self.literal(literal, frame)])

    def decide(self, assumptions: Sequence[int] = ()) -> Generator[None, None, bool]:
        """Whether the clauses are satisfiable. It yields now and then, so that others can run."""
        conflicts = _CONFLICTS
        while True:
            self._library.conf_budget(conflicts)
            outcome = self._library.solve_limited(assumptions)
            if outcome is not None:
                return outcome
            conflicts = min(conflicts * 5 // 4, 10 * _CONFLICTS)
            yield

    def quickly_refutes(self, assumptions: Sequence[int]) -> bool:
        self._library.conf_budget(_CONFLICTS)
        return self._library.solve_limited(assumptions) is False

    def solve(self, assumptions: Sequence[int]) -> bool:
        return self._library.solve(assumptions)

    def core(self) -> set[int]:
        """The assumptions that made the last call unsatisfiable."""
        return set(self._library.get_core() or ())

    def model(self) -> list[int]:
        """The last solution, as the literal of each variable at its own index."""
        found = [0, *self._library.get_model()]
        return found + [-variable for variable in range(len(found), self.variables + 1)]

    def valuation(self, model: list[int], bits: Iterable[int], frame: int) -> Valuation:
        known = self._frames[frame] if frame < len(self._frames) else {}
        return {bit: bit in known and model[known[bit]] > 0 for bit in bits}

    def states(self, bits: Sequence[int], length: int) -> list[Valuation]:
        """The path of the last solution."""
        model = self.model()
        return [self.valuation(model, bits, frame) for frame in range(length)]


def satisfy(
    circuit: Circuit, required: Sequence[int], options: Sequence[int], deadline: float
) -> Valuation | None:
    """Values of the circuit's inputs that meet all of `required` and one of `options`, if there are any."""
    solver = Solver(circuit)
    solver.require(required)
    for option in options:
        search = solver.decide([solver.literal(option)])
        try:
            while time.monotonic() < deadline:
                next(search)
            raise OutOfTime
        except StopIteration as outcome:
            if outcome.value:
                leaves = [node for node in circuit.cone([*required, option]) if not circuit.gates[node]]
                return solver.valuation(solver.model(), leaves, 0)
    return None
