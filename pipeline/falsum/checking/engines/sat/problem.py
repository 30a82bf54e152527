"""Goals in the two forms that SAT engines take: a state to avoid, and a fair lasso to find."""

from dataclasses import dataclass

from falsum.checking.system import Goal, TransitionSystem
from falsum.checking.tableau import Tableau, as_ltl, condition, invariant_of, refuting


@dataclass(eq=False)
class Safety:
    """If the system with `monitor` never reaches `bad`, the goal holds. If `exact`, only then."""

    goal: Goal
    system: TransitionSystem
    monitor: Tableau
    bad: int
    exact: bool

    @property
    def state_bits(self) -> list[int]:
        return [*self.system.state_bits, *self.monitor.bits]

    @property
    def init(self) -> list[int]:
        return [*self.system.init, *self.monitor.init]

    @property
    def trans(self) -> list[int]:
        return [*self.system.trans, *self.monitor.trans]


def lasso_tableau(system: TransitionSystem, goal: Goal) -> Tableau | None:
    if goal.logic not in ("LTL", "CTL"):
        return None
    formula = goal.formulas[0] if goal.logic == "LTL" else as_ltl(goal.formulas[0])
    return refuting(system, goal, formula) if formula else None


def as_safety(system: TransitionSystem, goal: Goal) -> Safety | None:
    """`system` is the goal's own slice."""
    circuit, invariant = system.circuit, invariant_of(goal)
    if invariant is None:
        tableau = lasso_tableau(system, goal)
        return Safety(goal, system, tableau, -tableau.pending, False) if tableau and tableau.finite else None
    bad = -condition(circuit, goal.atoms, invariant)
    exact = goal.logic == "INVAR" or (goal.logic == "CTL" and system.all_states_fair)
    if not goal.about_steps:
        return Safety(goal, system, Tableau(), bad, exact)
    broken = circuit.spare_bit(0)  # set after an offending step
    return Safety(goal, system, Tableau([broken], [-broken], [circuit.same(broken + 1, bad)]), broken, exact)
