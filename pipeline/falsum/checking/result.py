"""What a model check returns, for SMV and Promela alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from falsum.displayable import Displayable
from falsum.errors import FalsumError, unknown_name
from falsum.logic.formula import Formula
from falsum.logic.verdict import Verdict

if TYPE_CHECKING:
    from falsum.logic.trace import Trace


@dataclass(frozen=True)
class Branch:
    """A further path of a CTL counterexample. It starts in state `step` of the path that it hangs on."""

    step: int
    claim: str  # what it shows, as in "AG p is false"
    trace: Trace
    branches: tuple[Branch, ...] = ()


@dataclass(frozen=True)
class Origin:
    """Why `name` has `value` at `step`."""

    name: str
    step: int
    value: str
    rule: str  # the assignment or definition with the guard that applied, or "chosen freely"
    line: int | None = None
    reads: tuple[tuple[str, int], ...] = ()  # the (name, step) pairs that decided it
    free: bool = False  # the model left the value open, as it does an input's
    restates: bool = False  # it is a condition of the property, which only leads to the values that it reads


@dataclass(frozen=True)
class Caveat:
    """A fact about the model that weakens a verdict, such as a reachable deadlock."""

    kind: str  # such as deadlock, no-initial-state, no-fair-path, no-property, compassion or unchecked
    message: str
    trace: Trace | None = None


class Iteration(NamedTuple):
    """One round of an engine. `sizes` has frontier_states, frontier_nodes, reached_nodes or clauses."""

    engine: str
    depth: int
    sizes: dict[str, float]


class StateSpace(NamedTuple):
    reachable_states: int
    diameter: int  # breadth-first layers, the initial one included


@dataclass(frozen=True)
class PropertyResult:
    """The verdict on one property, whose source is `text`.

    A violated one has a `counterexample`, with a signal for each variable and input. A CTL counterexample may
    need further paths, its `branches`. `engine` names what decided it, and `caveats` weaken the verdict.
    """

    kind: str  # INVAR, CTL, LTL, PSL or COMPUTE; for Promela, ASSERT, DEADLOCK or LTL
    text: str
    verdict: Verdict  # a COMPUTE query that has its answer counts as `holds`
    name: str | None = None
    instance: str | None = None  # the module instance that states it; None in main
    line: int | None = None
    formula: Formula | None = field(default=None, repr=False)
    value: int | str | None = None  # COMPUTE's answer: a number, "infinity" or "undefined"
    reason: str = ""  # why it is unknown, or how it was decided
    engine: str = ""
    seconds: float = field(default=0.0, repr=False)  # from the start of the check to this answer
    # One signal per variable, input and Proposition of `formula`. An input at step k leaves state k.
    counterexample: Trace | None = field(default=None, repr=False)
    branches: tuple[Branch, ...] = field(default=(), repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)  # what the counterexample cannot show
    caveats: tuple[Caveat, ...] = field(default=(), repr=False)
    vacuous: str | None = None  # a part that does not matter: the property holds whatever that part says
    never_met: str | None = None  # the condition that makes it vacuous, if that can never be met
    vacuity_open: bool = field(default=False, repr=False)  # the search for these two did not finish
    evidence: tuple[str, ...] = field(default=(), repr=False)  # the files that other tools can check
    origin_of: Callable[[str, int], Origin] | None = field(default=None, repr=False, compare=False)

    def trace_back(self, name: str, step: int, limit: int = 12) -> tuple[Origin, ...]:
        """The assignments behind a signal's value in the counterexample, nearest first; none for Promela."""
        if self.origin_of is None:
            return ()
        found: dict[tuple[str, int], Origin] = {}
        waiting = [(name, step)]
        while waiting and len(found) < limit:
            origin = self.origin_of(*waiting.pop(0))
            if (origin.name, origin.step) not in found:
                found[origin.name, origin.step] = origin
                waiting += origin.reads
        return tuple(found.values())


@dataclass(repr=False)
class CheckResult(Displayable, Sequence[PropertyResult]):
    """A sequence of `PropertyResult`, in file order. A named property can also be looked up by its name.

    A notebook shows it as a page, and `plot()` draws the first counterexample.
    """

    model: str
    properties: tuple[PropertyResult, ...]
    caveats: tuple[Caveat, ...] = ()
    inputs: tuple[str, ...] = ()  # the signals that label steps; in a finite trace their last value is filler
    iterations: tuple[Iteration, ...] = ()
    seconds: float = 0.0
    state_space: StateSpace | None = None  # if it was asked for, or came as a by-product
    explore: Callable[[], StateSpace | None] | None = field(default=None, compare=False)
    last_inputs_count: bool = False  # in a circuit, the last values of `inputs` are no filler

    @property
    def verdict(self) -> Verdict:
        """The worst of the properties' verdicts; unknown if there is no property."""
        verdicts = {result.verdict for result in self.properties} or {Verdict.UNKNOWN}
        return next((v for v in (Verdict.VIOLATED, Verdict.UNKNOWN) if v in verdicts), Verdict.HOLDS)

    @property
    def vacuous(self) -> tuple[PropertyResult, ...]:
        """The properties that hold whatever one of their parts says."""
        return tuple(result for result in self.properties if result.vacuous)

    @property
    def reachable_states(self) -> int | None:
        """How many there are. They are counted on first use, within the same budget again; None if that does
        not suffice.
        """
        space = self._explored()
        return space.reachable_states if space else None

    @property
    def diameter(self) -> int | None:
        """The breadth-first layers of the reachable states, the initial one included. It is counted with
        them.
        """
        space = self._explored()
        return space.diameter if space else None

    def _explored(self) -> StateSpace | None:
        if self.state_space is None and self.explore is not None:
            self.state_space, self.explore = self.explore(), None
        return self.state_space

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.properties[key]
        positions = [position for position, result in enumerate(self) if result.name == key]
        if not positions:
            raise unknown_name("property", key, [result.name for result in self if result.name])
        if positions[1:]:
            raise FalsumError(f"Several properties have the name '{key}'. Use a position: {positions}.")
        return self.properties[positions[0]]

    def __iter__(self) -> Iterator[PropertyResult]:
        return iter(self.properties)

    def __len__(self) -> int:
        return len(self.properties)

    def __repr__(self) -> str:
        lines = [
            f"{r.verdict if r.value is None else r.value:<9} {r.kind} {r.text}"
            + "  (vacuous)" * bool(r.vacuous)
            for r in self
        ]
        return "\n".join([self.model, *lines, *(caveat.message for caveat in self.caveats)])
