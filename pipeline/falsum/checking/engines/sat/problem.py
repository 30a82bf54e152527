"""Goals in the two forms that SAT engines take: a state to avoid, and a fair lasso to find."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from falsum.checking.circuit import Diagram
from falsum.checking.engines.progress import Progress
from falsum.checking.system import Answer, Certificate, Goal, TransitionSystem, Valuation, Witness
from falsum.checking.tableau import Tableau, as_ltl, condition, invariant_of, reads_dead_ends, refuting


@dataclass(eq=False)
class Safety:
    """If the system with `monitor` never reaches `bad`, the goal holds. If `exact`, only then."""

    goal: Goal
    system: TransitionSystem
    monitor: Tableau
    bad: int
    exact: bool
    looping: int | None = None  # the monitor's bit that is set after the head of a lasso
    dead_ends: Sequence[Diagram] = ()

    @property
    def state_bits(self) -> list[int]:
        return [*self.system.state_bits, *self.monitor.bits]

    @property
    def init(self) -> list[int]:
        return [*self.system.init, *self.monitor.init]

    @property
    def trans(self) -> list[int]:
        return [*self.system.trans, *self.monitor.trans]

    def reached(self, engine: str, states: list[Valuation]) -> Answer:
        """The answer that a path to `bad` gives."""
        if not self.exact:
            return Answer(self.goal.key, None, engine)
        if self.looping is None:
            return Answer(self.goal.key, False, engine, run=Witness(states), dead_ends=self.dead_ends)
        head = [state[self.looping] for state in states].index(True) - 1
        return Answer(self.goal.key, False, engine, run=Witness(states[:-1], head))

    def proved(self, engine: str, how: str, invariant: int, k: int, progress: Progress) -> Answer:
        of_every_state = not self.monitor.bits and not reads_dead_ends(self.goal)
        answer = Answer(self.goal.key, True, engine, how, covers_dead_ends=of_every_state)
        if not progress.certify:
            return answer
        circuit, inputs = self.system.circuit, self.system.input_bits
        proof = Certificate(circuit, self.state_bits, inputs, self.init, self.trans, self.bad, invariant, k)
        return answer._replace(certificate=proof)


class Task:
    """A goal on its own slice of the system. Each form is built when an engine first wants it."""

    def __init__(self, system: TransitionSystem, goal: Goal) -> None:
        self.goal, self.system = goal, system.sliced(goal.cone)

    @cached_property
    def tableau(self) -> Tableau:
        formula = self.goal.formulas[0] if self.goal.logic == "LTL" else as_ltl(self.goal.formulas[0])
        assert formula is not None
        return refuting(self.system, self.goal, formula)

    @cached_property
    def prefix(self) -> Safety | None:
        """To reach the point from which a counterexample has only to go on. It settles safety properties."""
        system, goal, circuit = self.system, self.goal, self.system.circuit
        if goal.logic == "DEADLOCK":
            from falsum.checking.engines.bdd.dead_ends import quick_dead_ends

            ends = quick_dead_ends(system)
            if ends is None:
                return None
            return Safety(
                goal, system, Tableau(), circuit.all_of(map(circuit.of_diagram, ends)), True, dead_ends=ends
            )
        if (invariant := invariant_of(goal)) is None:
            return Safety(goal, system, self.tableau, -self.tableau.pending, False)
        bad = -condition(circuit, goal.atoms, invariant)
        exact = goal.logic == "INVAR" or (goal.logic == "CTL" and system.all_states_fair)
        if not goal.about_steps:
            return Safety(goal, system, Tableau(), bad, exact)
        broken = circuit.spare_bit(0)  # set after an offending step
        monitor = Tableau([broken], [-broken], [circuit.same(broken + 1, bad)])
        return Safety(goal, system, monitor, broken, exact)

    @property
    def needs_lasso(self) -> bool:
        return self.prefix is not None and not self.prefix.exact

    def problems(self) -> Iterator[Safety]:
        """The cheaper one first. The last is exact."""
        if self.prefix:
            yield self.prefix
        if self.needs_lasso:
            yield self._lasso()

    def _lasso(self) -> Safety:
        """Liveness to safety (Biere, Artho and Schuppan, 2002): to return fairly to a saved state."""
        system, tableau, circuit = self.system, self.tableau, self.system.circuit
        watched, justice = [*system.state_bits, *tableau.bits], [*system.justice, *tableau.justice]
        added = [circuit.spare_bit(len(tableau.bits) + k) for k in range(1 + len(watched) + len(justice))]
        looping, saved, met = added[0], added[1 : 1 + len(watched)], added[1 + len(watched) :]
        inside = looping + 1  # this step is part of the loop
        steps = [circuit.either(-looping, inside), circuit.either(-inside, -tableau.pending)]
        for copy, bit in zip(saved, watched, strict=True):
            steps.append(circuit.same(copy + 1, circuit.ite(looping, copy, circuit.both(inside, bit))))
        for flag, constraint in zip(met, justice, strict=True):
            steps.append(circuit.same(flag + 1, circuit.both(inside, circuit.either(flag, constraint))))
        monitor = replace(
            tableau,
            bits=[*tableau.bits, *added],
            init=[*tableau.init, *(-bit for bit in added)],
            trans=[*tableau.trans, *steps],
        )
        returned = circuit.all_of([looping, *met, *map(circuit.same, saved, watched)])
        return Safety(self.goal, system, monitor, returned, True, looping)
