"""BDDs by OxiDD, which keeps the first order of the variables."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from oxidd.bcdd import BCDDManager
from oxidd.util import BooleanOperator

from falsum.checking.engines.bdd.libraries import Bdd, Library


class Oxidd(Library):
    name = "OxiDD"
    _BYTES_A_NODE = 48

    def __init__(self, blocks: Sequence[Sequence[int]], megabytes: int) -> None:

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
        return lambda f, g: f.apply_exists(BooleanOperator.AND, g, cube)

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
