"""A partitioned transition relation, with images by early quantification."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from falsum.checking.circuit import FALSE, TRUE, Circuit
from falsum.checking.engines.bdd.libraries import Bdd, Library
from falsum.checking.system import Valuation

_CLUSTER_NODES = 2000

Schedule = list[tuple[Callable[[Bdd, Bdd], Bdd], Bdd]]


class State(NamedTuple):
    values: Valuation
    cube: Bdd


def diagrams(library: Library, circuit: Circuit, literals: Sequence[int]) -> list[Bdd]:
    """The BDD of each literal. Those of inner gates are freed after use, since they slow reordering."""
    nodes = circuit.cone(literals)
    uses = Counter([abs(operand) for node in nodes for operand in circuit.gates[node] or ()])
    uses.update(map(abs, literals))
    built: dict[int, Bdd] = {}

    def take(literal: int) -> Bdd:
        node = abs(literal)
        uses[node] -= 1
        f = built[node] if uses[node] else built.pop(node)
        return f if literal > 0 else ~f

    for node in nodes:
        gate = circuit.gates[node]
        if gate is None:
            built[node] = library.true if node == TRUE else library.variables[node]
        elif gate[2] == FALSE:
            built[node] = take(gate[0]) & take(gate[1])
        else:
            built[node] = library.ite(take(gate[0]), take(gate[1]), take(gate[2]))
    return [take(literal) for literal in literals]


def conjunction(library: Library, parts: Sequence[Bdd]) -> Bdd:
    result = library.true
    for part in reversed(parts):
        result &= part
    return result


def clustered(library: Library, parts: Sequence[Bdd]) -> list[Bdd]:
    """Conjoins neighbours while the result stays small."""
    clusters: list[Bdd] = []
    for part in parts:
        if clusters and max(library.size(part), library.size(clusters[-1])) <= _CLUSTER_NODES:
            joined = clusters[-1] & part
            if library.size(joined) <= _CLUSTER_NODES:
                clusters[-1] = joined
                continue
        clusters.append(part)
    return clusters


def quantification_order(supports: Sequence[set[int]], vanishing: set[int]) -> list[int]:
    """Greedily, the part that lets most variables vanish and brings in fewest (after Ranjan et al., 1995)."""
    users: dict[int, set[int]] = {}
    for k, support in enumerate(supports):
        for variable in support:
            users.setdefault(variable, set()).add(k)

    def worth(variable: int, sharers: int, present: bool) -> float:
        return (1 / sharers**2 if variable in vanishing else 0) - (not present and variable not in vanishing)

    score = {k: sum(worth(v, len(users[v]), False) for v in support) for k, support in enumerate(supports)}
    order, present = [], set()
    while score:
        best = max(score, key=score.__getitem__)
        order.append(best)
        del score[best]
        for variable in supports[best]:
            others = users[variable]
            others.remove(best)
            if others:
                change = worth(variable, len(others), True) - worth(
                    variable, len(others) + 1, variable in present
                )
                for k in others if abs(change) > 1e-4 else ():
                    score[k] += change
            present.add(variable)
    return order


class Relation:
    """`tick` is called before each image; it may raise to end the work."""

    def __init__(
        self, library: Library, clusters: Sequence[Bdd], state: Sequence[int], inputs: Sequence[int],
        tick: Callable[[], None],
    ) -> None:  # fmt: skip
        self.library, self.clusters, self.state, self.inputs, self.tick = (
            library,
            clusters,
            state,
            inputs,
            tick,
        )
        self._prime = library.renamer({bit: bit + 1 for bit in state})
        self._unprime = library.renamer({bit + 1: bit for bit in state})
        supports = [library.support(cluster) for cluster in clusters]
        self._forward = self._schedule(supports, {*state, *inputs})
        self._backward = self._schedule(supports, {*(bit + 1 for bit in state), *inputs})

    def _schedule(self, supports: list[set[int]], vanishing: set[int]) -> Schedule:
        steps, left = [], set(vanishing)
        for k in reversed(quantification_order(supports, vanishing)):
            steps.append((left & supports[k], self.clusters[k]))
            left -= supports[k]
        steps.append((left, self.library.true))
        return [
            (self.library.and_exists(variables), cluster)
            for variables, cluster in reversed(steps)
            if variables or cluster != self.library.true
        ]

    def _through(self, schedule: Schedule, f: Bdd, under: Bdd | None) -> Bdd:
        self.tick()
        f = f if under is None else f & under
        for and_exists, cluster in schedule:
            f = and_exists(f, cluster)
        return f

    def post(self, states: Bdd, under: Bdd | None = None) -> Bdd:
        """The successors of `states`, by steps that satisfy `under`."""
        return self._unprime(self._through(self._forward, states, under))

    def pre(self, states: Bdd, under: Bdd | None = None) -> Bdd:
        return self._through(self._backward, self._prime(states), under)

    def pick(self, states: Bdd, like: State | None = None) -> State:
        values = self.library.pick(states, like.values if like else dict.fromkeys(self.state, False))
        return State(values, self.library.cube(values))

    def step(self, source: State, target: State, under: Bdd | None = None) -> Valuation:
        """The values of `source` together with inputs that lead to `target`."""
        if not self.inputs:
            return source.values
        steps = conjunction(self.library, [*self.clusters, source.cube & self._prime(target.cube)])
        chosen = self.library.pick(steps if under is None else steps & under, {})
        return source.values | {bit: chosen.get(bit, False) for bit in self.inputs}
