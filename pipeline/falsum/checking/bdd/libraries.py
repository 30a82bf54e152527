"""CUDD and OxiDD behind one small interface. Variables are named by their circuit nodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import Any

from falsum.checking.system import Diagram, Valuation
from falsum.errors import FalsumError, unknown_name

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
        return [(variable, numbers[low], numbers[high]) for variable, low, high in nodes.values()]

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


class Cudd(Library):
    name = "CUDD"
    _BALLAST = 11  # pairs of variables, which make 6,000 nodes

    def __init__(self, blocks: Sequence[Sequence[int]], megabytes: int) -> None:
        from dd import cudd

        self._cudd = cudd
        self._manager = manager = cudd.BDD(memory_estimate=min(megabytes, 1024) << 19)
        self.true, self.false = manager.true, manager.false
        self._names = {key: str(key) for block in blocks for key in block}
        manager.configure(max_growth=1.1)  # sifting gives up sooner on a direction; the orders are as good
        manager.declare(*self._names.values())
        manager.group({str(block[0]): len(block) for block in blocks if len(block) > 1})
        self.variables = {key: manager.var(name) for key, name in self._names.items()}
        self._postpone_reordering()

    def _postpone_reordering(self) -> None:
        """CUDD first reorders at 4,004 nodes, which costs more than it saves, and dd cannot change that.

        But it next does so at twice the size after the last time: here, of ballast with nothing to move.
        """
        usual = self._manager.configure(reordering=False, max_vars=0)
        variables, ballast = list(self.variables.values()), self.true
        for a, b in zip(variables[: self._BALLAST], variables[self._BALLAST :], strict=False):
            ballast &= a.equiv(b)
        self._cudd.reorder(self._manager)
        self._manager.configure(reordering=len(variables) >= 2 * self._BALLAST, max_vars=usual["max_vars"])

    def ite(self, guard: Bdd, then: Bdd, otherwise: Bdd) -> Bdd:
        return self._manager.ite(guard, then, otherwise)

    def and_exists(self, variables: Iterable[int]) -> Callable[[Bdd, Bdd], Bdd]:
        names, and_exists = [self._names[key] for key in variables], self._cudd.and_exists
        return (lambda f, g: and_exists(f, g, names)) if names else lambda f, g: f & g

    def renamer(self, pairs: Mapping[int, int]) -> Callable[[Bdd], Bdd]:
        substitution = {self._names[old]: self.variables[new] for old, new in pairs.items()}
        return lambda f: self._manager.let(substitution, f) if substitution else f

    def split(self, f: Bdd) -> tuple[int, Bdd, Bdd]:
        return (int(f.var), ~f.low, ~f.high) if f.negated else (int(f.var), f.low, f.high)

    def size(self, f: Bdd) -> int:
        return len(f)

    def estimate(self, f: Bdd, variables: int) -> float:
        return self._manager.count(f, variables)

    def simplify(self, f: Bdd, care: Bdd) -> Bdd:
        return self._cudd.restrict(f, care)

    def cube(self, valuation: Valuation) -> Bdd:
        names = self._names
        return self._manager.cube({names[key]: value for key, value in valuation.items()})

    def support(self, f: Bdd) -> set[int]:
        return set(map(int, f.support))


class Oxidd(Library):
    """It keeps the first order: OxiDD does not reorder by itself."""

    name = "OxiDD"
    _BYTES_A_NODE = 48

    def __init__(self, blocks: Sequence[Sequence[int]], megabytes: int) -> None:
        from oxidd.bcdd import BCDDManager
        from oxidd.util import BooleanOperator

        self._conjunction = BooleanOperator.AND
        self._keys = [key for block in blocks for key in block]
        nodes = min((megabytes << 20) // self._BYTES_A_NODE, 1 << 30)
        manager = BCDDManager(nodes, 1 << min(10 + len(self._keys) // 4, 20), 1)
        self.true, self.false = manager.true(), manager.false()
        self._numbers = dict(zip(self._keys, manager.add_vars(len(self._keys)), strict=True))
        self.variables = {key: manager.var(number) for key, number in self._numbers.items()}

    def ite(self, guard: Bdd, then: Bdd, otherwise: Bdd) -> Bdd:
        return guard.ite(then, otherwise)

    def and_exists(self, variables: Iterable[int]) -> Callable[[Bdd, Bdd], Bdd]:
        cube = self.cube(dict.fromkeys(variables, True))
        return lambda f, g: f.apply_exists(self._conjunction, g, cube)

    def renamer(self, pairs: Mapping[int, int]) -> Callable[[Bdd], Bdd]:
        substitution = self.true.make_substitution(
            (self._numbers[a], self.variables[b]) for a, b in pairs.items()
        )
        return lambda f: f.substitute(substitution)

    def split(self, f: Bdd) -> tuple[int, Bdd, Bdd]:
        high, low = f.cofactors()
        return self._keys[f.node_var()], low, high

    def size(self, f: Bdd) -> int:
        return f.node_count()

    def estimate(self, f: Bdd, variables: int) -> float:
        return float(f.sat_count(len(self._keys)) >> (len(self._keys) - variables))


LIBRARIES: dict[str, type[Library]] = {"cudd": Cudd, "oxidd": Oxidd}


def library_named(name: str | None) -> type[Library]:
    """By default CUDD, where dd was built with it."""
    if name is not None and name not in LIBRARIES:
        raise unknown_name("BDD library", name, LIBRARIES)
    package = find_spec("dd")  # importing dd would take a fifth of a second
    has_cudd = bool(package and PathFinder.find_spec("cudd", package.submodule_search_locations))
    if name == "cudd" and not has_cudd:
        raise FalsumError("This installation of dd has no CUDD. Use the BDD library 'oxidd'.")
    return LIBRARIES[name or ("cudd" if has_cudd else "oxidd")]
