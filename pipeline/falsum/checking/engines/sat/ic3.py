"""IC3, also called PDR (Bradley, 2011; Eén, Mishchenko and Brayton, 2011).

A cube is a tuple of state bits with signs. `frames[k]` has the cubes that are unreachable in k steps
and not known to be so in k + 1.
"""

import heapq
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from itertools import count

from falsum.checking.engines.progress import Progress
from falsum.checking.engines.sat.latches import definitions, in_order_of_choice
from falsum.checking.engines.sat.problem import Safety
from falsum.checking.engines.sat.proof import confirmed
from falsum.checking.engines.sat.solver import MAIN, Solver
from falsum.checking.system import Answer, Valuation

NAME = "IC3"
_FAILED_DROPS = 4  # failures in a row to drop a literal, after which a cube counts as general enough

Cube = tuple[int, ...]
Chain = tuple[Cube, "Chain | None"]  # each state of a cube has a successor in the next; the last is bad


def by_ic3(problem: Safety, progress: Progress) -> Iterator[Answer | None]:
    key, search = problem.goal.key, _Ic3(problem)
    for depth in count():
        chain = yield from search.strengthen()
        if chain:
            yield problem.reached(NAME, (yield from _run_along(problem, chain)) if problem.exact else [])
            return
        invariant = yield from search.propagate()
        if progress.wants(depth):
            progress.iteration(NAME, depth, {"clauses": sum(map(len, search.frames))})
        if invariant is not None:
            circuit, how = problem.system.circuit, f"an inductive invariant of {len(invariant)} clauses"
            outside = circuit.all_of([-circuit.all_of(cube) for cube in invariant])
            yield (yield from confirmed(problem, outside, NAME, how, progress))
            return
        if depth == progress.depth:
            yield Answer(key, None, NAME, f"no invariant within the bound of {depth} frames")
            return


def _run_along(problem: Safety, chain: Chain | None) -> Generator[None, None, list[Valuation]]:
    solver, frame = Solver(problem.system.circuit, problem.state_bits), 0
    solver.require(problem.init)
    while chain:
        cube, chain = chain
        solver.require([*cube, *(problem.trans if chain else [problem.bad])], frame)
        frame += 1
    if not (yield from solver.decide()):
        raise AssertionError("the cubes of a counterexample have no path through them")
    return solver.states([*problem.state_bits, *problem.system.input_bits], frame)


class _Copy(Solver):
    """A solver in which the state bits come first, so that they have the same numbers in every copy."""

    def __init__(self, problem: Safety, required: Sequence[int]) -> None:
        super().__init__(problem.system.circuit, problem.state_bits, MAIN)
        self.now = {s * bit: s * self.literal(bit, 0) for bit in problem.state_bits for s in (1, -1)}
        self.after = {s * bit: s * self.literal(bit, 1) for bit in problem.state_bits for s in (1, -1)}
        self.inputs = [self.literal(bit) for bit in problem.system.input_bits]
        self.require(required)

    def exclude(self, cube: Cube, when: int) -> None:
        self.add([-when, *[-self.now[literal] for literal in cube]])


class _Ic3:
    def __init__(self, problem: Safety) -> None:
        circuit, invar = problem.system.circuit, problem.system.invar
        self.problem, self.bits = problem, problem.state_bits
        # A bad state need not have a successor, so states and steps have a solver each.
        self.states = _Copy(problem, invar)
        self.steps = _Copy(problem, [*invar, *problem.trans])
        self.initial = _Copy(problem, problem.init)
        owners = [(r.rules.trans, r.chosen) for r in in_order_of_choice(problem.system) if not r.is_input]
        owners.append((problem.monitor.trans, [bit + 1 for bit in problem.monitor.bits]))
        read: set[int] = set()
        defining = {
            rule: node for own in owners for rule, (node, _) in definitions(circuit, *own, read).items()
        }
        self.defined = {node - 1 for node in defining.values()}
        self.lifter = _Copy(problem, [*invar, *defining])
        self.allowed = self.lifter.literal(circuit.all_of(set(problem.trans) - set(defining)))
        self.fixed_at_start = set(problem.init) & set(self.states.now)
        self.outside = self.steps.fresh()  # turns on the clause that the latest query needs
        self.frames: list[set[Cube]] = []
        self.switches: list[
            tuple[int, int]
        ] = []  # for each frame, what turns it on in `states` and in `steps`
        self.activity: Counter[int] = Counter()
        self._add_frame()
        self.states.require(problem.init, 0, self.switches[0][0])
        self.steps.require(problem.init, 0, self.switches[0][1])

    def _add_frame(self) -> None:
        switch = self.states.fresh(), self.steps.fresh()
        if self.switches:
            self.states.add([-self.switches[-1][0], switch[0]])
            self.steps.add([-self.switches[-1][1], switch[1]])
        self.frames.append(set())
        self.switches.append(switch)

    def _learn(self, cube: Cube, level: int) -> None:
        literals = set(cube)
        for frame in self.frames[1 : level + 1]:
            frame -= {other for other in frame if literals.issubset(other)}
        self.frames[level].add(cube)
        self.states.exclude(cube, self.switches[level][0])
        self.steps.exclude(cube, self.switches[level][1])

    def _meets_start(self, cube: Sequence[int]) -> Generator[None, None, bool]:
        if any(-literal in self.fixed_at_start for literal in cube):
            return False
        return (yield from self.initial.decide([self.initial.now[literal] for literal in cube]))

    def _blocked(self, cube: Cube, level: int) -> Generator[None, None, Cube | None]:
        """A part of `cube` that frame `level - 1` cannot enter from outside; None if it can enter `cube`."""
        steps = self.steps
        steps.add([-self.outside])  # only now, as a new clause discards the last call's solution
        self.outside = steps.fresh()
        steps.exclude(cube, self.outside)
        if (
            yield from steps.decide(
                [self.switches[level - 1][1], self.outside, *[steps.after[x] for x in cube]]
            )
        ):
            return None
        core = steps.core()
        needed = {literal for literal in cube if steps.after[literal] in core}
        if (yield from self._meets_start(list(needed))):
            needed.update([literal for literal in cube if -literal in self.fixed_at_start][:1] or cube)
        return tuple(literal for literal in cube if literal in needed)

    def _widened(self, source: _Copy, given: list[int], escapes: list[int]) -> Generator[None, None, Cube]:
        """The literals of `source`'s last state that, with the `given` ones, rule out all `escapes`."""
        lifter, model, switch = self.lifter, source.model(), self.lifter.fresh()
        state = [bit if model[lifter.now[bit]] > 0 else -bit for bit in self.bits]
        state.sort(key=lambda literal: -self.activity[literal])
        lifter.add([-switch, *escapes])
        if (yield from lifter.decide([switch, *[model[v] for v in given], *[lifter.now[x] for x in state]])):
            raise AssertionError("a state does not lead where the solver said")
        core = lifter.core()
        lifter.add([-switch])
        return tuple(literal for literal in state if lifter.now[literal] in core)

    def _generalised(self, cube: Cube, level: int) -> Generator[None, None, Cube]:
        failures = 0
        for literal in sorted(cube, key=self.activity.__getitem__):
            if literal in cube and failures < _FAILED_DROPS:
                shorter = tuple(other for other in cube if other != literal)
                smaller = (
                    None
                    if (yield from self._meets_start(shorter))
                    else (yield from self._blocked(shorter, level))
                )
                cube, failures = (cube, failures + 1) if smaller is None else (smaller, 0)
        self.activity.update(cube)
        return cube

    def strengthen(self) -> Generator[None, None, Chain | None]:
        """Clears the last frame of bad states, or finds a way to one."""
        top, lifter = len(self.frames) - 1, self.lifter
        chosen = [*lifter.inputs, *(lifter.after[bit] for bit in self.bits if bit not in self.defined)]
        while (yield from self.states.decide([self.switches[top][0], self.states.literal(self.problem.bad)])):
            bad = yield from self._widened(self.states, [], [-lifter.literal(self.problem.bad)])
            if (yield from self._meets_start(bad)):
                return bad, None
            order = count(0, -1)
            queue: list[tuple[int, int, Chain]] = [(top, next(order), (bad, None))]
            while queue:
                yield
                level, _, chain = queue[0]
                cube = chain[0]
                if not (
                    yield from self.states.decide([self.switches[level][0], *[lifter.now[x] for x in cube]])
                ):
                    heapq.heappop(queue)
                    continue
                core = yield from self._blocked(cube, level)
                if core is None:
                    escapes = [-self.allowed, *[-lifter.after[literal] for literal in cube]]
                    before = yield from self._widened(self.steps, chosen, escapes)
                    if (yield from self._meets_start(before)):
                        return before, chain
                    heapq.heappush(queue, (level - 1, next(order), (before, chain)))
                    continue
                heapq.heappop(queue)
                core = yield from self._generalised(core, level)
                while level < top and (further := (yield from self._blocked(core, level + 1))) is not None:
                    core, level = further, level + 1
                self._learn(core, level)
                if level < top:
                    heapq.heappush(queue, (level + 1, next(order), chain))
        return None

    def propagate(self) -> Generator[None, None, list[Cube] | None]:
        """Opens a frame and pushes cubes forward. Returns the invariant, once two frames are equal."""
        self._add_frame()
        for level in range(1, len(self.frames) - 1):
            for cube in sorted(self.frames[level]):
                if (
                    cube in self.frames[level]
                    and (core := (yield from self._blocked(cube, level + 1))) is not None
                ):
                    self._learn(core, level + 1)
                yield
            if not self.frames[level]:
                return [cube for frame in self.frames[level:] for cube in frame]
        return None
