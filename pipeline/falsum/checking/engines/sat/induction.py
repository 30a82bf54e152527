"""k-induction over paths without a repeated state (Sheeran, Singh and Stålmarck, 2000)."""

from collections.abc import Generator, Iterator
from itertools import count

from falsum.checking.engines.progress import Progress
from falsum.checking.engines.sat.problem import Safety
from falsum.checking.engines.sat.solver import MAIN, SECOND_OPINION, Solver
from falsum.checking.system import Answer

NAME = "k-induction"


def by_induction(problem: Safety, progress: Progress) -> Iterator[Answer | None]:
    """It only proves: counterexamples are left to bounded model checking, which runs beside it."""
    key, step = problem.goal.key, _Step(problem, MAIN)
    for k in count():
        if (yield from step.holds(k)):
            if not (yield from _base_holds(problem, k, MAIN)):
                yield Answer(key, None, NAME)
                return
            again = _Step(problem, SECOND_OPINION)
            if not ((yield from again.holds(k)) and (yield from _base_holds(problem, k, SECOND_OPINION))):
                raise AssertionError("a second solver does not confirm the induction")
            invariant = problem.system.circuit.all_of([*problem.system.invar, -problem.bad])
            yield problem.proved(NAME, f"{k}-inductive", invariant, max(k, 1), progress)
            return
        if k == progress.depth:
            yield Answer(key, None, NAME, f"not inductive within the bound of {k} steps")
            return
        yield None


def _base_holds(problem: Safety, k: int, library: str) -> Generator[None, None, bool]:
    solver = Solver(problem.system.circuit, problem.state_bits, library)
    solver.require(problem.init)
    for frame in range(k):
        if (yield from solver.decide([solver.literal(problem.bad, frame)])):
            return False
        solver.require(problem.trans, frame)
    return True


class _Step:
    def __init__(self, problem: Safety, library: str) -> None:
        self.problem, self.length = problem, 0
        self.solver = Solver(problem.system.circuit, problem.state_bits, library)
        self.solver.require(problem.system.invar)

    def holds(self, k: int) -> Generator[None, None, bool]:
        """Whether no k good states, all different, lead to a bad one."""
        problem, solver, bits = self.problem, self.solver, self.problem.state_bits
        for frame in range(self.length, k):
            solver.require([-problem.bad, *problem.trans], frame)
        self.length = k
        while (yield from solver.decide([solver.literal(problem.bad, k)])):
            model, seen = solver.model(), dict[tuple[bool, ...], int]()
            states = [tuple(solver.valuation(model, bits, frame).values()) for frame in range(k)]
            repeats = [
                (seen[s], frame) for frame, s in enumerate(states) if seen.setdefault(s, frame) != frame
            ]
            if not repeats:
                return False
            for first, second in repeats:
                self._differ(first, second)
            yield
        return True

    def _differ(self, first: int, second: int) -> None:
        solver, differences = self.solver, []
        for bit in self.problem.state_bits:
            a, b, differs = solver.literal(bit, first), solver.literal(bit, second), solver.fresh()
            solver.add([-differs, a, b])
            solver.add([-differs, -a, -b])
            differences.append(differs)
        solver.add(differences or [-1])
