"""BDDs by CUDD, which reorders variables as it goes."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from dd import cudd

from falsum.checking.engines.bdd.libraries import Bdd, Library
from falsum.checking.system import Valuation


class Cudd(Library):
    name = "CUDD"
    _BALLAST = 11  # pairs of variables, which make 6,000 nodes

    def __init__(self, blocks: Sequence[Sequence[int]], megabytes: int) -> None:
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

        Each reordering sets the next at twice the current size, so one of a large dummy diagram delays it.
        """
        usual = self._manager.configure(reordering=False, max_vars=0)
        variables, ballast = list(self.variables.values()), self.true
        for a, b in zip(variables[: self._BALLAST], variables[self._BALLAST :], strict=False):
            ballast &= a.equiv(b)
        cudd.reorder(self._manager)
        self._manager.configure(reordering=len(variables) >= 2 * self._BALLAST, max_vars=usual["max_vars"])

    def ite(self, guard: Bdd, then: Bdd, otherwise: Bdd) -> Bdd:
        return self._manager.ite(guard, then, otherwise)

    def and_exists(self, variables: Iterable[int]) -> Callable[[Bdd, Bdd], Bdd]:
        names, and_exists = [self._names[key] for key in variables], cudd.and_exists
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
        return cudd.restrict(f, care)

    def cube(self, valuation: Valuation) -> Bdd:
        names = self._names
        return self._manager.cube({names[key]: value for key, value in valuation.items()})

    def support(self, f: Bdd) -> set[int]:
        return set(map(int, f.support))
