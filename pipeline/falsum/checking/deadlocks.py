"""Brings the paths that end into the view of CTL and LTL, which speak of infinite paths only."""

from collections.abc import Sequence
from dataclasses import replace

from falsum.checking.circuit import TRUE
from falsum.checking.system import Diagram, Goal, Rules, TransitionSystem
from falsum.logic import formula as tree
from falsum.logic.formula import Formula

_DEAD_END = "(dead end)"  # no condition of a model has this name


def ending_in_loops(
    system: TransitionSystem, goals: Sequence[Goal], dead_ends: Sequence[Diagram]
) -> tuple[TransitionSystem, list[Goal]]:
    """The system in which a state with no successor repeats for ever, fairly; and the goals for it."""
    circuit = system.circuit
    dead = circuit.all_of(map(circuit.of_diagram, dead_ends))

    def looping(rules: Rules, bits: Sequence[int] = ()) -> Rules:
        moves = [circuit.either(dead, literal) for literal in rules.trans]
        stays = [circuit.either(-dead, circuit.same(bit, bit + 1)) for bit in bits]
        return replace(rules, trans=[literal for literal in moves + stays if literal != TRUE])

    looped = TransitionSystem(
        circuit,
        [r if r.is_input else replace(r, rules=looping(r.rules, r.bits)) for r in system.registers],
        looping(system.constraints),
        [circuit.either(dead, literal) for literal in system.justice],
        [(premise, circuit.either(dead, response)) for premise, response in system.compassion],
    )
    restated = [
        replace(goal, formulas=(_needing_steps(goal.formulas[0]),), atoms=goal.atoms | {_DEAD_END: dead})
        for goal in goals
    ]
    return looped, [replace(goal, cone=looped.cone(goal.atoms.values())) for goal in restated]


def _needing_steps(formula: Formula) -> Formula:
    """EX asks for a real successor, so that `AG EX TRUE` sees a deadlock."""
    formula = formula.with_children([_needing_steps(child) for child in formula.children])
    if isinstance(formula, tree.SomePath) and isinstance(formula.operand, tree.Next):
        return tree.And((tree.Not(tree.Proposition(_DEAD_END)), formula))
    return formula
