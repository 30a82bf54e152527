"""The states with no successor, for engines that then only have to tell whether one is reachable."""

from dataclasses import replace

from falsum.checking.engines.bdd.engine import BddEngine
from falsum.checking.engines.bdd.oxidd import Oxidd
from falsum.checking.engines.progress import Progress
from falsum.checking.system import Diagram, Rules, TransitionSystem

_MEGABYTES = 32  # so few that an attempt which blows up ends within a second or so


def quick_dead_ends(system: TransitionSystem) -> Diagram | None:
    """None if their BDD is not small. Only rules that restrict what a constraint reads can help to block."""
    masks = system.circuit.masks([register.chosen for register in system.registers])
    involved = system.closure(system.constraints.trans, masks)
    registers = [
        register if involved >> index & 1 else replace(register, rules=Rules())
        for index, register in enumerate(system.registers)
    ]
    try:
        engine = BddEngine(replace(system, registers=registers), [], Oxidd, _MEGABYTES, Progress())
        return engine.library.exported(engine.dead_ends)
    except MemoryError:
        return None
