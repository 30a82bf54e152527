"""Hands the constraints that cannot block to single registers, so that they leave most cones of influence.

`TRANS a -> next(b)` looks as if it could end a path, and so bears on every property. But where nothing else
restricts `next(b)`, it is only an assignment written another way. The paths of the system stay the same.
"""

from dataclasses import replace
from functools import cached_property
from itertools import product

from falsum.checking.circuit import FALSE, TRUE
from falsum.checking.engines.sat.solver import Solver
from falsum.checking.system import Rules, TransitionSystem, members, read

_MOST_OWNERS = 64  # registers that are tried for one constraint
_MOST_COPIES = 4000  # of gates, made to try every value of the bits that are to meet a constraint


def simplified(system: TransitionSystem) -> TransitionSystem:
    constraints = system.constraints
    if not constraints.init and not constraints.trans:
        return system
    starting = _Adoption(system, "init", given=[])
    stepping = _Adoption(system, "trans", given=system.invar)
    invar = set(constraints.invar)  # engines assume it in every slice, so it has to stay in every cone
    init = [literal for literal in constraints.init if literal in invar or not starting.adopts(literal)]
    trans = [literal for literal in constraints.trans if not stepping.adopts(literal)]
    registers = [
        replace(register, rules=Rules(first, later, register.rules.invar))
        for register, first, later in zip(system.registers, starting.rules, stepping.rules, strict=True)
    ]
    return replace(system, registers=registers, constraints=Rules(init, trans, constraints.invar))


class _Adoption:
    """The registers choose their first values, or their next ones, one after another, each by its rules.

    A register can adopt a constraint if it can choose after all others that the constraint reads, and then
    still has a choice, in every state that meets `given`.
    """

    def __init__(self, system: TransitionSystem, part: str, given: list[int]) -> None:
        self.circuit, self.given = system.circuit, given
        self.rules = [list(getattr(register.rules, part)) for register in system.registers]
        self.chosen = [register.bits if part == "init" else register.chosen for register in system.registers]
        self.masks = self.circuit.masks(self.chosen)
        self.waits_for = [read(self.masks, rules) & ~(1 << index) for index, rules in enumerate(self.rules)]

    def adopts(self, constraint: int) -> bool:
        involved = self.masks[abs(constraint)]
        before, fresh = 0, involved
        while fresh:
            found = 0
            for index in members(fresh):
                found |= self.waits_for[index]
            before, fresh = before | found, found & ~before
        for owner in sorted(members(involved & ~before), key=lambda k: len(self.rules[k]))[:_MOST_OWNERS]:
            if self._leaves_a_choice(owner, constraint):
                self.rules[owner].append(constraint)
                self.waits_for[owner] |= involved & ~(1 << owner)
                return True
        return False

    def _nodes_of(self, owner: int, literal: int) -> set[int]:
        """The nodes below `literal` that depend on the owner's choice."""
        found, waiting = set(), [literal]
        while waiting:
            node = abs(waiting.pop())
            if node not in found and self.masks[node] >> owner & 1:
                found.add(node)
                waiting += self.circuit.gates[node] or ()
        return found

    def _leaves_a_choice(self, owner: int, constraint: int) -> bool:
        """Only the bits that the constraint reads count, with the rules and bits that are tied to them."""
        nodes, tied = self._nodes_of(owner, constraint), []
        loose = {rule: self._nodes_of(owner, rule) for rule in self.rules[owner]}
        while touching := [rule for rule, below in loose.items() if below & nodes]:
            tied += touching
            nodes.update(*map(loose.pop, touching))
        bits = [bit for bit in self.chosen[owner] if bit in nodes]
        if len(nodes) << len(bits) > _MOST_COPIES:
            return False
        circuit, gates = self._solver.circuit, sorted(nodes.difference(bits))
        before = after = FALSE
        for values in product((FALSE, TRUE), repeat=len(bits)):
            *met, wanted = circuit.copies([*tied, constraint], dict(zip(bits, values, strict=True)), gates)
            before = circuit.either(before, circuit.all_of(met))
            after = circuit.either(after, circuit.all_of([*met, wanted]))
        blocked = circuit.both(before, -after)
        return blocked == FALSE or self._solver.quickly_refutes([self._solver.literal(blocked)])

    @cached_property
    def _solver(self) -> Solver:
        """It has a circuit of its own, so that the trials leave no gates in the system's."""
        solver = Solver(self.circuit.fork())
        solver.require(self.given)
        return solver
