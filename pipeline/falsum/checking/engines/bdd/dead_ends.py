"""The states with no successor, for engines that then only have to tell whether one is reachable."""

from dataclasses import replace

from falsum.checking.engines.bdd.engine import BddEngine
from falsum.checking.engines.bdd.oxidd import Oxidd
from falsum.checking.engines.bdd.relation import diagrams
from falsum.checking.engines.progress import Progress
from falsum.checking.system import Diagram, Rules, TransitionSystem

_MEGABYTES = 32  # so few that an attempt which blows up ends within a second or so


def quick_dead_ends(system: TransitionSystem) -> list[Diagram] | None:
    """A conjunction, or None if its BDDs are not small.

    Where a constraint is a choice among moves, there is a part for each move: that it is not possible.
    """
    circuit, constraints = system.circuit, system.constraints
    masks = circuit.masks([register.chosen for register in system.registers])
    involved = system.closure(constraints.trans, masks)  # the rules of no other register can help to block
    registers = [
        register if involved >> index & 1 else replace(register, rules=Rules())
        for index, register in enumerate(system.registers)
    ]
    choice = max(constraints.trans, key=lambda literal: len(circuit.conjuncts([-literal])))
    others = Rules(trans=[literal for literal in constraints.trans if literal != choice])
    moves = [-literal for literal in circuit.conjuncts([-choice])]
    try:
        rest = replace(system, registers=registers, constraints=others)
        engine = BddEngine(rest, [], Oxidd, _MEGABYTES, Progress())
        library, relation = engine.library, engine.rings.relation
        impossible = [~relation.pre(library.true, move) for move in diagrams(library, circuit, moves)]
        return [library.exported(part) for part in dict.fromkeys(impossible)]
    except MemoryError:
        return None
