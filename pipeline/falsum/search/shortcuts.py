"""What a search lets the runs of a model that steps leave out."""

from collections.abc import Sequence

from falsum.logic.formula import Formula
from falsum.search.budget import Budget
from falsum.search.runner import Runner
from falsum.systems.formulas import samples_read
from falsum.systems.model import Model

_MOST_WATCHED = 8  # one run hardly breaks more requirements, and each costs time to watch


def may_share(model: Model) -> bool:
    """Runs with seeds of their own, or with no inputs, never begin alike."""
    return bool(model.inputs) and not model.stochastic and (model.stepped or model.snapshots)


def stop_when_settled(runner: Runner, budget: Budget, requirements: Sequence[Formula]) -> None:
    model = runner.model
    runner.length = samples_read(model, runner.judge.formula)
    # If more counterexamples are wanted, how deep a violation goes is still worth learning.
    # And the online monitor judges only at the samples.
    is_enough = budget.counterexamples == 1 and len(requirements) <= _MOST_WATCHED
    if is_enough and not model.whole_findings and not model.between:
        runner.until = tuple(requirements)
