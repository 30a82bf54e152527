"""The small interface of a BDD library. Variables are named by their circuit nodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from falsum.checking.circuit import TRUE, Diagram
from falsum.checking.system import Valuation

Bdd = Any  # a library's own node: it has & | ~ == and a hash


class Library(ABC):
    """`blocks` gives the variables in their first order; reordering keeps each block together."""

    name: str
    true: Bdd
    false: Bdd
    variables: dict[int, Bdd]

    @abstractmethod
    def __init__(self, blocks: Sequence[Sequence[int]], megabytes: int) -> None: ...

    @abstractmethod
    def ite(self, guard: Bdd, then: Bdd, otherwise: Bdd) -> Bdd: ...

    @abstractmethod
    def and_exists(self, variables: Iterable[int]) -> Callable[[Bdd, Bdd], Bdd]:
        """The function that conjoins two diagrams and quantifies `variables` away."""

    @abstractmethod
    def renamer(self, pairs: Mapping[int, int]) -> Callable[[Bdd], Bdd]: ...

    @abstractmethod
    def split(self, f: Bdd) -> tuple[int, Bdd, Bdd]:
        """The top variable of `f`, and `f` with it false and true."""

    @abstractmethod
    def size(self, f: Bdd) -> int: ...

    @abstractmethod
    def estimate(self, f: Bdd, variables: int) -> float:
        """The number of solutions, in floating point."""

    def simplify(self, f: Bdd, care: Bdd) -> Bdd:
        """A diagram, no larger than `f`, that agrees with it inside `care`."""
        return f

    def cube(self, valuation: Valuation) -> Bdd:
        result = self.true
        for key, variable in reversed(self.variables.items()):
            if key in valuation:
                result &= variable if valuation[key] else ~variable
        return result

    def nodes(self, f: Bdd) -> dict[Bdd, tuple[int, Bdd, Bdd]]:
        """The inner nodes of `f`, without complemented edges, children first."""
        found: dict[Bdd, tuple[int, Bdd, Bdd]] = {}
        waiting = [f]
        while waiting:
            node = waiting.pop()
            if node not in found and node not in (self.true, self.false):
                parts = self.split(node)
                unseen = [
                    child
                    for child in parts[1:]
                    if child not in found and child not in (self.true, self.false)
                ]
                if unseen:
                    waiting += [node, *unseen]
                else:
                    found[node] = parts
        return found

    def exported(self, f: Bdd) -> Diagram:
        nodes = self.nodes(f)
        numbers = {node: number for number, node in enumerate([self.false, self.true, *nodes])}
        inner = [(variable, numbers[low], numbers[high]) for variable, low, high in nodes.values()]
        return inner or [(TRUE, numbers[f], numbers[f])]  # the last node is the root, even of a constant

    def support(self, f: Bdd) -> set[int]:
        return {variable for variable, _, _ in self.nodes(f).values()}

    def count(self, f: Bdd, variables: int) -> int:
        """The exact number of solutions."""
        counts = {self.true: 1 << variables, self.false: 0}
        for node, (_, low, high) in self.nodes(f).items():
            counts[node] = (counts[low] + counts[high]) >> 1
        return counts[f]

    def pick(self, f: Bdd, preferred: Valuation) -> Valuation:
        """A solution of `f` that keeps the `preferred` values where it can."""
        chosen = dict(preferred)
        while f != self.true:
            variable, *children = self.split(f)
            value = chosen.get(variable, False)
            chosen[variable] = value = value != (children[value] == self.false)
            f = children[value]
        return chosen
