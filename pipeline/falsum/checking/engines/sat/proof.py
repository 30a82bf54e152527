"""Has a second solver confirm an invariant on the problem as it was posed, whoever found it."""

from collections.abc import Generator

from falsum.checking.engines.progress import Progress
from falsum.checking.engines.sat.problem import Safety
from falsum.checking.engines.sat.solver import SECOND_OPINION, Solver
from falsum.checking.system import Answer


def confirmed(
    problem: Safety, claimed: int, engine: str, how: str, progress: Progress
) -> Generator[None, None, Answer]:
    """The proof, if `claimed` holds in the initial states and in no bad one, and is never left."""
    circuit = problem.system.circuit
    invariant = circuit.all_of([*problem.system.invar, claimed])
    for given, frame, wanted in (
        (problem.init, 0, invariant),
        ([invariant], 0, -problem.bad),
        ([invariant, *problem.trans], 1, invariant),
    ):
        solver = Solver(circuit, problem.state_bits, SECOND_OPINION)
        solver.require(given)
        if (yield from solver.decide([solver.literal(-wanted, frame)])):
            return Answer(problem.goal.key, None, engine, "a second solver does not confirm its invariant")
    return problem.proved(engine, how, invariant, 1, progress)
