"""Fixpoints over a relation, and the concrete paths that witness them."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from falsum.checking.engines.bdd.libraries import Bdd
from falsum.checking.engines.bdd.relation import Relation, State
from falsum.checking.system import Valuation

_PATIENCE = 32  # steps of a greedy walk before a search for the way back


@dataclass
class Path:
    """`steps[k]` has the values of `states[k]` and the inputs that leave it."""

    states: list[State]
    steps: list[Valuation] = field(default_factory=list)
    loop: int | None = None

    @property
    def end(self) -> State:
        return self.states[-1]

    def go(self, relation: Relation, target: State, under: Bdd | None = None) -> None:
        self.steps.append(relation.step(self.end, target, under))
        self.states.append(target)

    def step_into(self, relation: Relation, targets: Bdd, under: Bdd | None = None) -> None:
        self.go(relation, relation.pick(relation.post(self.end.cube, under) & targets, self.end), under)

    @property
    def valuations(self) -> list[Valuation]:
        return [*self.steps, *(state.values for state in self.states[len(self.steps) :])]


class Rings:
    """Breadth-first layers from `source`, grown on demand. `observe` is called after each image."""

    def __init__(
        self, relation: Relation, source: Bdd, within: Bdd | None = None,
        observe: Callable[["Rings"], None] | None = None,
    ) -> None:  # fmt: skip
        self.relation, self.within, self.observe = relation, within, observe
        self.layers = [source]
        self.reached = source
        self.complete = False

    def grow(self) -> bool:
        if not self.complete:
            library = self.relation.library
            fresh = self.relation.post(self.layers[-1]) & ~self.reached
            fresh = fresh if self.within is None else fresh & self.within
            self.complete = fresh == library.false
            if self.observe:
                self.observe(self)
            if not self.complete:
                self.layers.append(fresh)
                self.reached |= fresh
        return not self.complete

    def closure(self) -> Bdd:
        while self.grow():
            pass
        return self.reached

    def path_to(self, targets: Bdd, least: int = 0) -> Path | None:
        """A shortest path to one of the `targets` that lie at least `least` steps from the source."""
        relation, false = self.relation, self.relation.library.false
        depth = least if self.reached & targets != false else max(least, len(self.layers))
        while True:
            while depth >= len(self.layers):
                if not self.grow():
                    return None
            if (found := self.layers[depth] & targets) != false:
                break
            depth += 1
        states = [relation.pick(found)]
        for layer in reversed(self.layers[:depth]):
            states.append(relation.pick(relation.pre(states[-1].cube) & layer, states[-1]))
        path = Path([states.pop()])
        for state in reversed(states):
            path.go(relation, state)
        return path


@dataclass
class FairSet:
    """States with a fair path inside the set; for each justice constraint, layers that lead to meeting it."""

    states: Bdd
    layers: list[list[Bdd]]


class Graph:
    """A relation with justice constraints on its steps, seen only inside `care`, which it never leaves."""

    def __init__(self, relation: Relation, care: Bdd, justice: Sequence[Bdd]) -> None:
        self.relation, self.care, self.justice = relation, care, justice
        self.library = relation.library

    def pre(self, states: Bdd, under: Bdd | None = None) -> Bdd:
        """The predecessors. The result is correct inside `care`, and arbitrary outside."""
        return self.relation.pre(self.library.simplify(states, self.care), under)

    def has(self, states: Bdd, state: State) -> bool:
        return states & state.cube != self.library.false

    def until(self, left: Bdd, right: Bdd, wanted: Bdd | None = None) -> list[Bdd]:
        """E [left U right] within 0, 1, 2, ... steps: up to the fixpoint, or to a `wanted` state."""
        layers, false = [right], self.library.false
        while layers[-1] != false and (wanted is None or layers[-1] & wanted == false):
            if (wider := layers[-1] | left & self.pre(layers[-1])) == layers[-1]:
                break
            layers.append(wider)
        return layers

    def longest_stay(self, start: Bdd, inside: Bdd) -> float:
        """The most states that a path from `start` has before it leaves `inside`."""
        states, length = Rings(self.relation, start & inside, inside).closure(), 0
        while states != self.library.false:
            if (later := states & self.relation.post(states)) == states:
                return math.inf
            states, length = later, length + 1
        return length

    def forever(self, states: Bdd, wanted: Bdd | None = None) -> FairSet:
        """Fair EG, by Emerson and Lei. It gives up, with an empty set, once no `wanted` state is left."""
        false = self.library.false
        layers: list[list[Bdd]] = [[] for _ in self.justice]
        turn = unchanged = 0
        while states != false and unchanged < max(len(self.justice), 1):
            if self.justice:
                layers[turn] = self.until(states, states & self.pre(states, self.justice[turn]))
                fewer, turn = layers[turn][-1], (turn + 1) % len(self.justice)
            else:
                fewer = states & self.pre(states)
            unchanged = unchanged + 1 if fewer == states else 0
            states = false if wanted is not None and fewer & wanted == false else fewer
        return FairSet(states, layers)

    def nearest(self, layers: Sequence[Bdd], state: State) -> int:
        """The first of the growing `layers` that has `state`."""

        return bisect_left(layers, True, key=lambda layer: self.has(layer, state))

    def close_lasso(self, path: Path, fair: FairSet) -> None:
        """Walks on inside `fair`, always toward the constraint met longest ago, until a loop has met all."""
        relation, false = self.relation, self.library.false
        start = counted = len(path.states) - 1
        last_met = [start - 1] * len(self.justice)
        closable, patience = false, _PATIENCE
        while True:
            while counted <= min(last_met, default=len(path.states) - 1):
                closable, counted = closable | path.states[counted].cube, counted + 1
            if self.justice and self.has(closable, path.end):
                break
            successors = relation.post(path.end.cube) & fair.states
            if successors & closable != false:
                path.go(relation, relation.pick(successors & closable))
                break
            if len(path.states) - start > patience:
                patience *= 2
                if back := Rings(relation, successors, fair.states).path_to(closable):
                    for state in back.states:
                        path.go(relation, state)
                    break
            if not self.justice:
                path.go(relation, relation.pick(successors, path.end))
                continue
            due = last_met.index(min(last_met))
            if distance := self.nearest(fair.layers[due], path.end):
                path.go(relation, relation.pick(successors & fair.layers[due][distance - 1], path.end))
            else:
                path.step_into(relation, fair.states, self.justice[due])
            step = self.library.cube(path.steps[-1] | {bit + 1: on for bit, on in path.end.values.items()})
            last_met = [
                len(path.steps) - 1 if step & j != false else k
                for j, k in zip(self.justice, last_met, strict=True)
            ]
        closing = path.states.pop()
        path.loop = max(k for k in range(start, counted) if path.states[k].cube == closing.cube)
