"""The one flattened transition system that all engines share, and the questions put to it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from falsum.checking.circuit import Circuit, Diagram
from falsum.checking.result import StateSpace
from falsum.logic.formula import Formula

SELECTOR = "_process_selector_"  # the input that picks the process that moves

Valuation = dict[int, bool]  # of state bits, and of the input bits of the step that leaves the state


@dataclass
class Rules:
    """Conjunctions of literals. `invar` is also part of `init` and, primed, implied by `trans`."""

    init: list[int] = field(default_factory=list)
    trans: list[int] = field(default_factory=list)
    invar: list[int] = field(default_factory=list)


@dataclass(eq=False)
class Register:
    """A variable's bits. Its own rules allow it some value whatever the others are, so they never block."""

    name: str
    bits: list[int]
    is_input: bool = False
    rules: Rules = field(default_factory=Rules)
    family: str = ""  # wide variables that exchange values share one; their bits belong side by side

    @property
    def chosen(self) -> list[int]:
        """The nodes whose values a step chooses."""
        return self.bits if self.is_input else [bit + 1 for bit in self.bits]


@dataclass(eq=False)
class TransitionSystem:
    circuit: Circuit
    registers: list[Register]
    constraints: Rules  # INIT, TRANS and INVAR, which may block
    justice: list[int]
    compassion: list[tuple[int, int]]

    def _gathered(self, part: str) -> list[int]:
        owners = [self.constraints, *(register.rules for register in self.registers)]
        return [literal for rules in owners for literal in getattr(rules, part)]

    @property
    def init(self) -> list[int]:
        return self._gathered("init")

    @property
    def trans(self) -> list[int]:
        return self._gathered("trans")

    @property
    def invar(self) -> list[int]:
        return self._gathered("invar")

    @cached_property
    def state_bits(self) -> list[int]:
        return [bit for register in self.registers if not register.is_input for bit in register.bits]

    @cached_property
    def input_bits(self) -> list[int]:
        return [bit for register in self.registers if register.is_input for bit in register.bits]

    @property
    def everything(self) -> int:
        """The cone of all registers."""
        return (1 << len(self.registers)) - 1

    @property
    def never_blocks(self) -> bool:
        return not self.constraints.trans

    @property
    def all_states_fair(self) -> bool:
        return self.never_blocks and not self.justice

    @cached_property
    def _supports(self) -> list[int]:
        return self.circuit.masks([[*register.bits, *register.chosen] for register in self.registers])

    def support(self, literals: Iterable[int]) -> int:
        """The registers that `literals` read, as a mask over their indices."""
        return read(self._supports, literals)

    def cone(self, literals: Iterable[int]) -> int:
        """The registers that can influence `literals`, or block a path or make it unfair. No other can."""
        constraints = self.constraints
        fairness = [*self.justice, *(side for pair in self.compassion for side in pair)]
        return self.closure([*literals, *constraints.init, *constraints.trans, *fairness], self._supports)

    def closure(self, literals: Iterable[int], masks: Sequence[int]) -> int:
        """The registers that `literals` read according to `masks`, those that their rules read, and so on."""
        found = fresh = read(masks, literals)
        while fresh:
            rules = [self.registers[index].rules for index in members(fresh)]
            fresh = read(masks, [literal for own in rules for literal in (*own.init, *own.trans)]) & ~found
            found |= fresh
        return found

    def sliced(self, cone: int) -> TransitionSystem:
        return replace(self, registers=[self.registers[index] for index in members(cone)])


def read(masks: Sequence[int], literals: Iterable[int]) -> int:
    mask = 0
    for literal in literals:
        mask |= masks[abs(literal)]
    return mask


def members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


@dataclass(eq=False)
class Goal:
    """`logic` is INVAR, CTL, LTL, MIN or MAX; or DEADLOCK or STATES, which have no formula."""

    key: int
    logic: str
    formulas: tuple[Formula, ...] = ()
    atoms: dict[str, int] = field(default_factory=dict)  # the literal of each Proposition
    about_steps: bool = False  # it reads inputs or next values
    cone: int = 0
    optional: bool = False  # no verdict waits for it
    wants_run: bool = True  # otherwise an engine may refute it without a counterexample

    @property
    def is_property(self) -> bool:
        """Otherwise it is a question about the model itself."""
        return self.key >= 0


@dataclass(eq=False)
class Witness:
    """A path. If `loop` is set, that state follows the last one. CTL hangs further runs on its states."""

    states: list[Valuation]
    loop: int | None = None
    branches: list[tuple[int, Formula, bool, Witness]] = field(
        default_factory=list
    )  # step, formula, its truth
    unshown: list[tuple[int, Formula, bool]] = field(default_factory=list)  # claims without a path
    labels: dict[Formula, list[bool]] = field(default_factory=dict)  # where quantified subformulas hold
    closing: Valuation | None = None  # follows the last state, if only the goal's cone returns to `loop`


class Certificate(NamedTuple):
    """A proof that needs only a SAT solver to check, in literals of its own circuit.

    `invariant` excludes `bad`, holds in the first `k` states of every path, and after any `k` different
    states in which it holds. The model's bits keep their numbers; the others belong to a monitor.
    Neither literal reads inputs or next values: for a goal about steps, `bad` is a bit that a bad step sets.
    """

    circuit: Circuit
    state_bits: list[int]
    input_bits: list[int]
    init: list[int]
    trans: list[int]
    bad: int
    invariant: int
    k: int = 1


class Answer(NamedTuple):
    """`holds` is None when the engine gives up; `how` then says why."""

    key: int
    holds: bool | None
    engine: str
    how: str = ""
    run: Witness | None = None
    value: int | str | None = None  # of COMPUTE
    state_space: StateSpace | None = None
    dead_ends: Sequence[Diagram] = ()  # of DEADLOCK: the states with no successor, as a conjunction
    covers_dead_ends: bool = False  # it is proved of every reachable state, so no deadlock can hide one
    certificate: Certificate | None = None  # if the settings ask for it, and the proof is an invariant
