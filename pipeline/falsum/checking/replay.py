"""Checks an engine's counterexample without trusting the engine, and makes traces of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from falsum.checking.frontends.model import Interpretation, Model, expect
from falsum.checking.result import Branch
from falsum.checking.semantics import holds_on_lasso, refuted_by_paths
from falsum.checking.system import Goal, TransitionSystem, Valuation, Witness
from falsum.logic.formula import AllPaths, Formula, SomePath
from falsum.logic.printer import caption

if TYPE_CHECKING:
    from falsum.logic.trace import Trace


class Replay:
    """Raises ReplayError unless `witness` is a run of the model and, if there is a `goal`, breaks it."""

    def __init__(
        self, model: Model, system: TransitionSystem, witness: Witness, goal: Goal | None = None
    ) -> None:
        self.model, self.system, self.goal = model, system, goal
        self.cone = system.sliced(goal.cone) if goal else system
        self.seen: dict[Witness, Interpretation] = {}
        self._follow(witness, is_branch=False)
        if goal:
            expect(self._breaks(goal, witness), "it does not break the property")

    def _follow(self, path: Witness, is_branch: bool) -> None:
        self.seen[path] = seen = self.model.interpret(path, self.goal.key if self.goal else None, is_branch)
        if path.loop is not None:
            expect(all(seen.justice), "its loop is unfair")
            head = path.states[path.loop]
            expect(_agree(path.closing or head, head, self.cone.state_bits), "its loop does not close")
        for step, _, _, branch in path.branches:
            forks = _agree(path.states[step], branch.states[0], self.system.state_bits)
            expect(forks, "a branch starts elsewhere")
            self._follow(branch, is_branch=True)

    def _breaks(self, goal: Goal, path: Witness) -> bool:
        formula, seen = goal.formulas[0], self.seen[path]
        if goal.logic == "LTL":
            expect(path.loop is not None, "it is not a lasso")
            expect(
                all(response or not premise for premise, response in seen.compassion), "it lacks compassion"
            )
            return not holds_on_lasso(formula, seen.truths, len(path.states), path.loop or 0)
        if goal.logic == "INVAR":
            last = len(path.states) - 1 - goal.about_steps
            there = {name: [truths[last]] for name, truths in seen.truths.items()}
            return last >= 0 and not holds_on_lasso(formula, there, 1, 0)
        return refuted_by_paths(formula, path, {part: found.truths for part, found in self.seen.items()})

    def trace(self, path: Witness) -> Trace:
        from falsum.logic.trace import Trace  # numpy: a check without a counterexample does without

        seen = self.seen[path]
        signals = seen.signals
        if path.closing is not None:
            signals = {register.name: signals[register.name] for register in self.cone.registers}
        labels = {caption(formula): values for formula, values in path.labels.items()}
        shown = {name: values[: seen.length] for name, values in {**signals, **seen.truths, **labels}.items()}
        return Trace(range(seen.length), shown, {"time": "step"}, path.loop)

    def branches(self, path: Witness) -> tuple[Branch, ...]:
        return tuple(
            Branch(step, _claim(formula, truth), self.trace(branch), self.branches(branch))
            for step, formula, truth, branch in path.branches
        )


def _agree(one: Valuation, other: Valuation, bits: Iterable[int]) -> bool:
    return all(one.get(bit, False) == other.get(bit, False) for bit in bits)


def notes(run: Witness) -> tuple[str, ...]:
    """What the counterexample cannot show."""
    found: dict[str, str] = {}
    waiting = [(run, "")]
    for part, where in waiting:
        for step, formula, truth in sorted(part.unshown, key=lambda entry: entry[0]):
            assert isinstance(formula, AllPaths | SomePath)
            universal = isinstance(formula, AllPaths) == truth
            why = "That is a fact about every path from there, so no path can show it."
            claim = _claim(formula, truth)
            found.setdefault(
                claim, f"{claim} at step {step}{where}. {why if universal else 'Its branch is left out.'}"
            )
        waiting += [(branch, " of a branch") for _, _, _, branch in part.branches]
    if any(part.closing is not None for part, _ in waiting):
        found[""] = (
            "Variables that cannot influence the property are left out: they do not repeat with the loop."
        )
    return tuple(found.values())


def _claim(formula: Formula, truth: bool) -> str:
    return f"{caption(formula)} is {str(truth).lower()}"
