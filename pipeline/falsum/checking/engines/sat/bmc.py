"""Bounded model checking: one growing unrolling, shared by all goals.

Lassos follow Biere, Heljanko, Junttila, Latvala and Schuppan, "Linear encodings of bounded LTL model
checking" (2006), on the product with the tableau.
"""

from collections.abc import Generator, Iterator, Sequence
from itertools import count

from falsum.checking.circuit import FALSE, TRUE
from falsum.checking.engines.progress import Progress
from falsum.checking.engines.sat.problem import Task
from falsum.checking.engines.sat.solver import Solver
from falsum.checking.system import Answer, TransitionSystem, Witness

NAME = "BMC"


class _Loop:
    """`heads[k]` says that state k equals a saved state, to which the last step must return."""

    def __init__(self, solver: Solver, bits: Sequence[int], justice: Sequence[int]) -> None:
        self.solver, self.justice = solver, justice
        self.saved = {bit: solver.fresh() for bit in bits}
        self.heads: list[int] = []
        self.inside = FALSE
        self.met = [FALSE] * len(justice)

    def at_saved(self, frame: int) -> int:
        solver, equal = self.solver, self.solver.fresh()
        for bit, saved in self.saved.items():
            literal = solver.literal(bit, frame)
            solver.add([-equal, -literal, saved])
            solver.add([-equal, literal, -saved])
        return equal

    def meeting(self, met: Sequence[int], justice: Sequence[int], frame: int) -> list[int]:
        """For each constraint, that it was met before or is met by this step, inside the loop."""
        solver, later = self.solver, []
        for before, constraint in zip(met, justice, strict=True):
            later.append(solver.fresh())
            solver.add([-later[-1], before, self.inside])
            solver.add([-later[-1], before, solver.literal(constraint, frame)])
        return later

    def extend(self, frame: int) -> None:
        """Takes in the step from `frame`."""
        self.heads = self.heads or [self.at_saved(0)]
        before, self.inside = self.inside, self.solver.fresh()
        self.solver.add([-self.inside, before, self.heads[frame]])
        self.met = self.meeting(self.met, self.justice, frame)
        self.heads.append(self.at_saved(frame + 1))


def bounded_search(
    system: TransitionSystem, tasks: Sequence[Task], progress: Progress
) -> Iterator[Answer | None]:
    """Yields counterexamples, shortest first, and None whenever others may run."""
    closed = progress.closed
    finite = {task.goal.key: task.prefix for task in tasks if task.prefix and task.prefix.exact}
    lassos = {task.goal.key: task.tableau for task in tasks if task.needs_lasso}
    monitors = {key: problem.monitor for key, problem in finite.items()} | lassos
    bits = [*system.state_bits, *max((monitor.bits for monitor in monitors.values()), key=len)]
    solver = Solver(system.circuit, bits)
    active = {key: solver.fresh() if monitor.bits else TRUE for key, monitor in monitors.items()}
    loop = _Loop(solver, bits, system.justice)
    met = {key: [FALSE] * len(tableau.justice) for key, tableau in lassos.items()}
    solver.require(system.init)
    for key, monitor in monitors.items():
        solver.require(monitor.init, 0, active[key])

    def attempt(key: int, assumptions: list[int], depth: int) -> Generator[Answer | None, None, None]:
        if (yield from solver.decide([active[key], *assumptions])):
            del monitors[key]
            shown = [*system.state_bits, *system.input_bits]
            if key in finite:
                yield finite[key].reached(NAME, solver.states(shown, depth + 1))
            else:
                model = solver.model()
                head = next(k for k, head in enumerate(loop.heads) if model[head] > 0)
                yield Answer(key, False, NAME, run=Witness(solver.states(shown, depth), head))
        yield None

    for depth in count():
        for key, problem in finite.items():
            if key in monitors and key not in closed:
                yield from attempt(key, [solver.literal(problem.bad, depth)], depth)
        for key in met if depth else ():
            if key in monitors and key not in closed:
                yield from attempt(key, [loop.inside, loop.heads[depth], *loop.met, *met[key]], depth)
        monitors = {key: monitor for key, monitor in monitors.items() if key not in closed}
        if progress.wants(depth):
            progress.iteration(NAME, depth, {"clauses": solver.clauses})
        if not monitors or depth == progress.depth:
            break
        solver.require(system.trans, depth)
        if any(key in met for key in monitors):
            loop.extend(depth)
        for key, monitor in monitors.items():
            solver.require(monitor.trans, depth, active[key])
            if key in met:
                met[key] = loop.meeting(met[key], monitor.justice, depth)
        yield None
    for key in monitors:
        yield Answer(key, None, NAME, f"no counterexample within the bound of {depth} steps")
