"""Boolean circuits of shared if-then-else gates. A literal is a node's number, negated by its sign."""

import math
import time
from collections.abc import Container, Iterable, Sequence

from falsum.errors import FalsumError

TRUE, FALSE = 1, -1
MAX_GATES = 3_000_000

Gate = tuple[int, int, int]
Diagram = Sequence[tuple[int, int, int]]  # a BDD: bit, low, high. Nodes count from 2, after false and true


class OutOfTime(Exception):
    """The budget ran out before the engines could start."""


class Circuit:
    """Gates come after their operands. A state bit `b` has its next value in node `b + 1`."""

    def __init__(self, deadline: float = math.inf) -> None:
        self.gates: list[Gate | None] = [None, None]
        self.deadline = deadline
        self._known: dict[Gate, int] = {}
        self._spare: list[int] = []

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_known": {}, "deadline": math.inf}  # the cache of gates is not needed

    def fork(self) -> "Circuit":
        """A circuit with the same nodes, whose further ones are its own."""
        forked = Circuit(self.deadline)
        forked.gates = list(self.gates)
        return forked

    def new_bit(self) -> int:
        self.gates += [None, None]
        return len(self.gates) - 2

    def spare_bit(self, index: int) -> int:
        """One of a pool of state bits that the tableaux of all properties use in turn."""
        while len(self._spare) <= index:
            self._spare.append(self.new_bit())
        return self._spare[index]

    def _gate(self, gate: Gate) -> int:
        node = self._known.get(gate)
        if node is None:
            node = self._known[gate] = len(self.gates)
            self.gates.append(gate)
            if node > MAX_GATES:
                raise FalsumError(f"The model needs more than the limit of {MAX_GATES:,} Boolean gates.")
            if not node % 4096 and time.monotonic() > self.deadline:
                raise OutOfTime
        return node

    def both(self, a: int, b: int) -> int:
        if a in (b, FALSE) or b == TRUE:
            return a
        if a == TRUE or b == FALSE:
            return b
        if a == -b:
            return FALSE
        return self._gate((a, b, FALSE) if a < b else (b, a, FALSE))

    def either(self, a: int, b: int) -> int:
        return -self.both(-a, -b)

    def same(self, a: int, b: int) -> int:
        sign = 1 if (a < 0) == (b < 0) else -1
        a, b = abs(a), abs(b)
        if a > b:
            a, b = b, a
        return sign * (TRUE if a == b else b if a == TRUE else self._gate((a, b, -b)))

    def ite(self, guard: int, then: int, otherwise: int) -> int:
        if guard < 0:
            guard, then, otherwise = -guard, otherwise, then
        if guard == TRUE or then == otherwise:
            return then
        if otherwise in (FALSE, guard):
            return self.both(guard, then)
        if otherwise in (TRUE, -guard):
            return self.either(-guard, then)
        if then in (FALSE, -guard):
            return self.both(-guard, otherwise)
        if then in (TRUE, guard):
            return self.either(guard, otherwise)
        if then == -otherwise:
            return self.same(guard, then)
        return self._gate((guard, then, otherwise)) if then > 0 else -self._gate((guard, -then, -otherwise))

    def all_of(self, literals: Iterable[int]) -> int:
        """A balanced tree, so that a long conjunction is not a long chain of growing BDDs."""
        layer = list(literals)
        while len(layer) > 1:
            layer = [*map(self.both, layer[::2], layer[1::2]), *layer[len(layer) & ~1 :]]
        return layer[0] if layer else TRUE

    def any_of(self, literals: Iterable[int]) -> int:
        return -self.all_of([-literal for literal in literals])

    def conjuncts(self, literals: Sequence[int]) -> list[int]:
        """The same conjunction in as many pieces as its gates show."""
        pieces, seen, waiting = [], {TRUE}, list(reversed(literals))
        while waiting:
            literal = waiting.pop()
            if literal not in seen:
                seen.add(literal)
                gate = self.gates[literal] if literal > 0 else None
                if gate and gate[2] == FALSE:
                    waiting += gate[:2]
                else:
                    pieces.append(literal)
        return pieces

    def cone(self, literals: Iterable[int], known: Container[int] = ()) -> list[int]:
        """The nodes below `literals`, operands first, not looking into the `known` ones."""
        found: set[int] = set()
        waiting = list(literals)
        while waiting:
            node = abs(waiting.pop())
            if node not in found and node not in known:
                found.add(node)
                waiting += self.gates[node] or ()
        return sorted(found)

    def masks(self, groups: Sequence[Iterable[int]]) -> list[int]:
        """For each node, the `groups` of leaves that it reads, as a mask over their indices."""
        masks = [0] * len(self.gates)
        for index, leaves in enumerate(groups):
            for leaf in leaves:
                masks[leaf] = 1 << index
        shared: dict[int, int] = {}  # equal masks are kept once: they are long when groups are many
        for node, gate in enumerate(self.gates):
            if gate:
                mask = masks[abs(gate[0])] | masks[abs(gate[1])] | masks[abs(gate[2])]
                masks[node] = shared.setdefault(mask, mask)
        return masks

    def copies(
        self, literals: Sequence[int], values: dict[int, int], nodes: Iterable[int] | None = None
    ) -> list[int]:
        """`literals` with `values` in place of some nodes. The gates that are copied are added to `values`.

        `nodes` can name those gates, operands first, where the others are known not to change.
        """

        def value(literal: int) -> int:
            return values.get(literal, literal) if literal > 0 else -values.get(-literal, -literal)

        for node in self.cone(literals, values) if nodes is None else nodes:
            if gate := self.gates[node]:
                values[node] = self.ite(value(gate[0]), value(gate[1]), value(gate[2]))
        return list(map(value, literals))

    def of_diagram(self, diagram: Diagram) -> int:
        nodes = [FALSE, TRUE]
        for bit, low, high in diagram:
            nodes.append(self.ite(bit, nodes[high], nodes[low]))
        return nodes[-1]
