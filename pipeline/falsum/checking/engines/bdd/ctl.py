"""Fair CTL by fixpoints, with tree-like counterexamples (Clarke, Jha, Lu and Veith, 2002)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from operator import and_, or_

from falsum.checking.engines.bdd.libraries import Bdd
from falsum.checking.engines.bdd.paths import FairSet, Graph, Path
from falsum.checking.engines.bdd.relation import State
from falsum.checking.system import Witness
from falsum.checking.tableau import is_condition
from falsum.logic import formula as tree
from falsum.logic.formula import Formula, Window

MAX_BRANCHES = 16

Claim = tuple[Formula, bool]


@dataclass
class _Search:
    """The paths that a quantifier asks for: `left` until `right`, or else `left` releases `right`."""

    is_until: bool
    left: Claim
    right: Claim
    waiting: list[Bdd]  # the states from which it succeeds, 0, 1, 2, ... steps before the window opens
    layers: list[Bdd]  # ... and inside the window, with 0, 1, 2, ... steps to go
    bounded: bool
    forever: FairSet | None = None


@dataclass
class _Tree:
    path: Path
    branches: list[tuple[int, Formula, bool, "_Tree"]] = field(default_factory=list)
    unshown: list[tuple[int, Formula, bool]] = field(default_factory=list)


class Ctl:
    """All sets lie inside `fair`: states from which no fair path starts do not exist for CTL."""

    def __init__(self, graph: Graph, fair: Bdd, condition: Callable[[Formula], Bdd]) -> None:
        self.graph, self.fair, self.condition = graph, fair, condition
        self._sets: dict[Formula, Bdd] = {}
        self._searches: dict[Formula, _Search] = {}
        self._branches = 0

    def where(self, formula: Formula, truth: bool = True) -> Bdd:
        if formula not in self._sets:
            self._sets[formula] = self._evaluate(formula)
        return self.fair & (self._sets[formula] if truth else ~self._sets[formula])

    def some(self, formula: Formula, truth: bool, wanted: Bdd) -> Bdd:
        """Some `wanted` states where `formula` has this truth, if any. Fixpoints can then stop early."""
        temporal = [claim for claim in _all_needed(formula, truth) if not is_condition(claim[0])]
        if len(temporal) == 1:
            for claim in _all_needed(formula, truth):
                wanted = wanted if claim == temporal[0] else wanted & self.where(*claim)
            return self.some(*temporal[0], wanted)
        if isinstance(formula, tree.SomePath if truth else tree.AllPaths):
            self._searches[formula] = search = self._search(formula.operand, truth, wanted)
            return wanted & search.waiting[-1]
        return wanted & self.where(formula, truth)

    def _evaluate(self, formula: Formula) -> Bdd:
        if is_condition(formula):
            return self.condition(formula)
        if isinstance(formula, tree.AllPaths | tree.SomePath):
            search = self._searches[formula] = self._search(
                formula.operand, isinstance(formula, tree.SomePath)
            )
            return search.waiting[-1] if isinstance(formula, tree.SomePath) else ~search.waiting[-1]
        parts = [self.where(child) for child in formula.children]
        match formula:
            case tree.And() | tree.Or():
                return reduce(and_ if isinstance(formula, tree.And) else or_, parts)
            case tree.Not() | tree.Implies():
                return reduce(or_, parts[1:], ~parts[0])
        alike = self.graph.library.ite(parts[0], parts[1], ~parts[1])
        return alike if isinstance(formula, tree.Iff) else ~alike

    def _search(self, temporal: Formula, truth: bool, wanted: Bdd | None = None) -> _Search:
        graph = self.graph
        is_until = isinstance(temporal, tree.Next) or isinstance(temporal, tree.Always) != truth
        window = temporal.window if isinstance(temporal, tree.TimedUnary | tree.TimedBinary) else Window(1, 1)
        claims = (
            (temporal.left, truth) if isinstance(temporal, tree.Until) else (tree.Constant(is_until), True)
        )
        goal = (temporal.children[-1], truth)
        left = self.where(*claims)
        if wanted is not None and isinstance(temporal, tree.Next):
            right = self.some(*goal, graph.relation.post(wanted) & self.fair)
        else:
            right = self.where(*goal)
        wanted = None if window.low else wanted

        def earlier(states: Bdd) -> Bdd:
            return left & graph.pre(states) if is_until else left | self.fair & graph.pre(states)

        forever = None
        if window.high < math.inf:
            layers = _iterated(right, lambda s: right | earlier(s) if is_until else right & earlier(s),
                               int(window.high - window.low))  # fmt: skip
            inside = layers[-1]
        elif is_until:
            layers = graph.until(left, right, wanted)
            inside = layers[-1]
        else:
            # Forward images are the cheaper ones, and often show that no wanted state can stay for ever.
            leaves = wanted is not None and not graph.justice and graph.longest_stay(wanted, right) < math.inf
            forever = graph.forever(graph.library.false if leaves else right, wanted)
            layers = graph.until(right, right & left, wanted)
            inside = layers[-1] | forever.states
        waiting = _iterated(inside, earlier, int(window.low))
        return _Search(is_until, claims, goal, waiting, layers, window.high < math.inf, forever)

    def counterexample(self, path: Path, formula: Formula, lasso_in: FairSet | None) -> Witness:
        """Extends `path`, at whose end `formula` is false, with the evidence; into a lasso, if asked."""
        root = _Tree(path)
        self._show(root, len(path.states) - 1, formula, False)
        if lasso_in and path.loop is None:
            self.graph.close_lasso(path, lasso_in)
        return self._run(root)

    def _run(self, node: _Tree) -> Witness:
        labels = {
            formula: [self.graph.has(self._sets[formula], state) for state in node.path.states]
            for formula in self._searches
            if formula in self._sets
        }
        branches = [(step, formula, truth, self._run(below)) for step, formula, truth, below in node.branches]
        return Witness(node.path.valuations, node.path.loop, branches, node.unshown, labels)

    def _holds(self, claim: Claim, state: State) -> bool:
        self.where(claim[0])
        return self.graph.has(self._sets[claim[0]], state) == claim[1]

    def _show(self, node: _Tree, step: int, formula: Formula, truth: bool) -> None:
        if is_condition(formula):
            return
        state = node.path.states[step]
        if not isinstance(formula, tree.AllPaths | tree.SomePath):
            for child, value in self._reasons(formula, truth, state):
                self._show(node, step, child, value)
            return
        on_path = step == len(node.path.states) - 1 and node.path.loop is None
        if isinstance(formula, tree.SomePath) != truth or (not on_path and self._branches == MAX_BRANCHES):
            node.unshown.append((step, formula, truth))
            return
        if not on_path:
            self._branches += 1
            node.branches.append((step, formula, truth, branch := _Tree(Path([state]))))
            node = branch
        for position, (child, value) in reversed(self._walk(node.path, self._searches[formula])):
            self._show(node, position, child, value)

    def _reasons(self, formula: Formula, truth: bool, state: State) -> list[Claim]:
        """The operands that give a connective its value: all of them, or the one that is easiest to show."""
        if claims := _all_needed(formula, truth):
            return claims
        claims = [(child, self._holds((child, True), state)) for child in formula.children]
        if isinstance(formula, tree.And | tree.Or | tree.Implies):
            decisive = [truth != (isinstance(formula, tree.Implies) and not k) for k in range(len(claims))]
            enough = [claim for claim, value in zip(claims, decisive, strict=True) if claim[1] == value]
            return [
                min(enough, key=lambda c: (not is_condition(c[0]), isinstance(c[0], tree.SomePath) != c[1]))
            ]
        return claims

    def _walk(self, path: Path, search: _Search) -> list[tuple[int, Claim]]:
        """Extends `path` as `search` asks. Returns what must then be shown at which step."""
        graph, claims = self.graph, []

        def note(claim: Claim) -> None:
            claims.append((len(path.states) - 1, claim))

        def released() -> bool:
            settles = not search.is_until and self._holds(search.left, path.end)
            if settles or search.is_until:
                note(search.left)
            return settles

        for layer in search.waiting[-2::-1]:
            if released():
                return claims
            path.step_into(graph.relation, layer)
        if search.forever and not graph.has(search.layers[-1], path.end):
            start = len(path.states) - 1
            graph.close_lasso(path, search.forever)
            return claims + [(step, search.right) for step in reversed(range(start, len(path.states)))]
        whole_window = search.bounded and not search.is_until
        for layer in reversed(
            search.layers[: -1 if whole_window else graph.nearest(search.layers, path.end)]
        ):
            if not search.is_until:
                note(search.right)
            if released():
                return claims
            path.step_into(graph.relation, layer)
        note(search.right)
        if search.forever:
            note(search.left)
        return claims


def _all_needed(formula: Formula, truth: bool) -> list[Claim]:
    """What the operands must be, where a connective has this truth in one way only."""
    match formula, truth:
        case tree.Not(operand), _:
            return [(operand, not truth)]
        case (tree.And(operands), True) | (tree.Or(operands), False):
            return [(operand, truth) for operand in operands]
        case tree.Implies(left, right), False:
            return [(left, True), (right, False)]
    return []


def _iterated(first: Bdd, step: Callable[[Bdd], Bdd], times: int) -> list[Bdd]:
    sets = [first]
    for _ in range(times):
        sets.append(sets[-1] if len(sets) > 1 and sets[-1] == sets[-2] else step(sets[-1]))
    return sets
