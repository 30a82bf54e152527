"""Answers goals about one slice of a system with BDDs."""

import math
from collections.abc import Sequence
from functools import cached_property, partial

from falsum.checking.engines.bdd.ctl import Ctl
from falsum.checking.engines.bdd.libraries import Bdd, Library
from falsum.checking.engines.bdd.order import first_order
from falsum.checking.engines.bdd.paths import FairSet, Graph, Path, Rings
from falsum.checking.engines.bdd.relation import (
    Relation,
    clustered,
    conjunction,
    diagrams,
    quantification_order,
)
from falsum.checking.engines.progress import GiveUp, Progress
from falsum.checking.result import StateSpace
from falsum.checking.system import Answer, Certificate, Goal, TransitionSystem, Witness
from falsum.checking.tableau import Tableau, as_ctl, condition, invariant_of, refuting
from falsum.logic import formula as tree
from falsum.logic.formula import UNBOUNDED, Formula

_MAX_COUNTED_BITS = 1000  # beyond them a float overflows
_QUICKLY_COUNTED_NODES = 5000


class BddEngine:
    """What one goal computes, such as the reachable states, serves the next."""

    def __init__(
        self, system: TransitionSystem, goals: Sequence[Goal], library: type[Library], megabytes: int,
        progress: Progress,
    ) -> None:  # fmt: skip
        self.system, self.progress = system, progress
        self.tableaux = {
            goal.key: refuting(system, goal, goal.formulas[0])
            for goal in goals
            if goal.logic == "LTL" and (goal.about_steps or system.compassion or not as_ctl(goal.formulas[0]))
        }
        spare = max((tableau.bits for tableau in self.tableaux.values()), key=len, default=[])
        self.library = library(first_order(system, spare), megabytes)
        self._later: list[Bdd] = []
        self.name = f"BDD ({self.library.name})"

    def _diagrams(self, literals: Sequence[int]) -> list[Bdd]:
        return diagrams(self.library, self.system.circuit, literals)

    def _all_of(self, literals: Sequence[int]) -> Bdd:
        return conjunction(self.library, self._diagrams(literals))

    def _condition(self, goal: Goal, formula: Formula) -> Bdd:
        return self._all_of([condition(self.system.circuit, goal.atoms, formula)])

    def _relation(self, clusters: Sequence[Bdd], more_bits: Sequence[int] = ()) -> Relation:
        state = [*self.system.state_bits, *more_bits]
        return Relation(self.library, clusters, state, self.system.input_bits, self.progress.tick)

    @cached_property
    def rings(self) -> Rings:
        library, system = self.library, self.system
        parts = self._diagrams(system.trans)
        supports = [library.support(part) for part in parts]
        order = quantification_order(supports, {*system.state_bits, *system.input_bits})
        relation = self._relation(clustered(library, [parts[k] for k in order]))
        return Rings(relation, self._all_of(system.init), observe=partial(_observe, self.name, self.progress))

    @cached_property
    def reachable(self) -> Bdd:
        """Checked again to be inductive, since every proof rests on it."""
        rings = self.rings
        reached = rings.closure()
        if (rings.layers[0] | rings.relation.post(reached)) & ~reached != self.library.false:
            raise AssertionError("the reachable states are not closed under the transitions")
        return reached

    @cached_property
    def graph(self) -> Graph:
        clusters = [
            self.library.simplify(cluster, self.reachable) for cluster in self.rings.relation.clusters
        ]
        return Graph(self._relation(clusters), self.reachable, self._diagrams(self.system.justice))

    @cached_property
    def dead_ends(self) -> Bdd:
        return self._all_of(self.system.invar) & ~self.rings.relation.pre(self.library.true)

    @cached_property
    def fair(self) -> FairSet:
        return (
            FairSet(self.reachable, []) if self.system.all_states_fair else self.graph.forever(self.reachable)
        )

    @cached_property
    def state_space(self) -> StateSpace:
        count = self.library.count(self.reachable, len(self.system.state_bits))
        return StateSpace(count, len(self.rings.layers) if count else 0)

    def by_product(self) -> StateSpace | None:
        """The state space, if the reachable states are known and few nodes hold them."""
        cheap = self.rings.complete and self.library.size(self.rings.reached) <= _QUICKLY_COUNTED_NODES
        return self.state_space if cheap else None

    def answer(self, goal: Goal) -> Answer:
        if goal.logic == "STATES":
            return Answer(goal.key, True, self.name, state_space=self.state_space)
        if goal.logic in ("MIN", "MAX"):
            ctl = Ctl(self.graph, self.fair.states, lambda formula: self._condition(goal, formula))
            measure = self._fewest_steps if goal.logic == "MIN" else self._most_steps
            return Answer(goal.key, True, self.name, value=measure(*map(ctl.where, goal.formulas)))
        if goal.logic == "DEADLOCK":
            run = None if self.dead_ends == self.library.false else self._reaching(self.dead_ends)
            if run:
                return Answer(
                    goal.key, False, self.name, run=run, dead_ends=[self.library.exported(self.dead_ends)]
                )
        elif goal.key in self.tableaux:
            run = self._fair_run(self.tableaux[goal.key], goal.wants_run)
        elif (invariant := invariant_of(goal)) and (goal.logic == "INVAR" or self.system.all_states_fair):
            run = self._breaking(~self._condition(goal, invariant), goal)
            if run is None and self.progress.certify:
                return Answer(goal.key, True, self.name, certificate=self._certificate(goal))
        else:
            run = self._against_ctl(goal)
        return Answer(goal.key, run is None, self.name, run=run)

    def _certificate(self, goal: Goal) -> Certificate:
        """The reachable states, as the invariant that proves an invariant."""
        system, formula = self.system, invariant_of(goal)
        assert formula is not None
        circuit, bits = system.circuit, system.state_bits
        bad = -condition(circuit, goal.atoms, formula)
        reached = circuit.of_diagram(self.library.exported(self.reachable))
        if not goal.about_steps:
            return Certificate(circuit, bits, system.input_bits, system.init, system.trans, bad, reached)
        broken = circuit.spare_bit(0)  # set after an offending step
        init, trans = [*system.init, -broken], [*system.trans, circuit.same(broken + 1, bad)]
        invariant = circuit.both(reached, -broken)
        return Certificate(circuit, [*bits, broken], system.input_bits, init, trans, broken, invariant)

    def _path_to(self, targets: Bdd, least: int = 0) -> Path | None:
        path = self.rings.path_to(targets, least)
        if path is None and not least and self.reachable & targets != self.library.false:
            raise AssertionError("a reachable state is in no layer")
        return path

    def _reaching(self, targets: Bdd) -> Witness | None:
        path = self._path_to(targets)
        return Witness(path.valuations) if path else None

    def _breaking(self, bad: Bdd, goal: Goal) -> Witness | None:
        """It explores no further than the first bad state. For LTL, all states must be fair."""
        relation, true = self.rings.relation, self.library.true
        path = self._path_to(relation.pre(true, bad) if goal.about_steps else bad)
        if path and goal.about_steps:
            path.step_into(relation, true, bad)
        elif path and goal.logic == "LTL":
            Graph(relation, true, []).close_lasso(path, FairSet(true, []))
        return Witness(path.valuations, path.loop) if path else None

    def _against_ctl(self, goal: Goal) -> Witness | None:
        formula = as_ctl(goal.formulas[0]) if goal.logic == "LTL" else goal.formulas[0]
        assert formula is not None
        ctl = Ctl(self.graph, self.fair.states, lambda part: self._condition(goal, part))
        lasso_in = self.fair if goal.logic == "LTL" else None
        # AX ... AX AG f needs no fixpoint of its own if f fails far enough from the start, or nowhere.
        inner, steps = formula, 0
        while isinstance(inner, tree.AllPaths) and isinstance(inner.operand, tree.Next):
            inner, steps = inner.operand.operand, steps + 1
        match inner:
            case tree.AllPaths(tree.Always(body, window)) if window == UNBOUNDED:
                failing = ctl.some(body, False, self._reachable_after(steps) & self.fair.states)
                if failing == self.library.false:
                    return None
                if not goal.wants_run:
                    return Witness([])
                if path := self._path_to(failing, steps):
                    return ctl.counterexample(path, body, lasso_in)
        failing = ctl.some(formula, False, self.rings.layers[0] & self.fair.states)
        if failing == self.library.false:
            return None
        if not goal.wants_run:
            return Witness([])
        return ctl.counterexample(Path([self.graph.relation.pick(failing)]), formula, lasso_in)

    def _reachable_after(self, steps: int) -> Bdd:
        """The states at the end of a path of at least that many steps."""
        self._later = self._later or [self.reachable]
        while len(self._later) <= steps:
            self._later.append(self.graph.relation.post(self._later[-1]))
        return self._later[steps]

    def _fair_run(self, tableau: Tableau, wants_run: bool) -> Witness | None:
        """A fair lasso of the system's product with `tableau`."""
        library, graph = self.library, self.graph
        relation = self._relation(
            [*graph.relation.clusters, *clustered(library, self._diagrams(tableau.trans))], tableau.bits
        )
        start = self.rings.layers[0] & self._all_of(tableau.init)
        justice = [*self._diagrams(tableau.justice), *graph.justice]
        product = Graph(relation, self.reachable, justice)
        fair = product.forever(self.fair.states, start)
        if fair.states == library.false:
            return None
        if not wants_run:
            return Witness([])
        path = Path([relation.pick(start & fair.states)])
        product.close_lasso(path, fair)
        return Witness(path.valuations, path.loop)

    def _fewest_steps(self, start: Bdd, final: Bdd) -> int | str:
        rings = Rings(self.graph.relation, start, self.fair.states)
        while rings.layers[-1] & final == self.library.false:
            if not rings.grow():
                return "infinity"
        return len(rings.layers) - 1

    def _most_steps(self, start: Bdd, final: Bdd) -> int | str:
        if self.library.false in (start, final):
            return "undefined"
        steps = self.graph.longest_stay(start, self.fair.states & ~final)
        return "infinity" if steps == math.inf else int(steps)


def library_named(name: str) -> type[Library]:
    if name == "cudd":
        from falsum.checking.engines.bdd.cudd import Cudd

        return Cudd
    from falsum.checking.engines.bdd.oxidd import Oxidd

    return Oxidd


def _observe(name: str, progress: Progress, rings: Rings) -> None:
    library, bits, frontier = rings.relation.library, len(rings.relation.state), rings.layers[-1]
    depth = len(rings.layers) - 1
    if progress.wants(depth):
        sizes: dict[str, float] = {
            "frontier_nodes": library.size(frontier),
            "reached_nodes": library.size(rings.reached),
        }
        if bits <= _MAX_COUNTED_BITS:
            sizes["frontier_states"] = library.estimate(frontier, bits)
        progress.iteration(name, depth, sizes)
    if depth == progress.depth and not rings.complete:
        raise GiveUp(f"the reachable states lie deeper than the bound of {depth} steps")
