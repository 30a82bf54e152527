"""How does it behave? The automaton that a system's runs suggest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from falsum.logic.formula import Always, Constant, Formula, signal_names
from falsum.plurals import counted
from falsum.questions.question import Answer, Question, endless, single
from falsum.search.budget import Budget
from falsum.search.loop import Observer
from falsum.search.result import Result
from falsum.search.strategies.automata import Automata, Exploration
from falsum.search.strategy import Observation
from falsum.surrogates.automata.automaton import Automaton
from falsum.systems.model import Model

ANYTHING = Always(Constant(True))


@dataclass(frozen=True, eq=False, repr=False)
class Learned(Answer):
    """The `Answer` of `learn`. It proves nothing, since the system may have states that no run told apart."""

    kind = "learn"
    question = "How does it behave?"
    automaton: Automaton

    @property
    def states(self) -> int:
        """How many states the automaton has."""
        return self.automaton.states

    @property
    def steps(self) -> int:
        """How many samples were simulated."""
        return self.result.steps

    def to_smv(self) -> str:
        """The text of a model that `falsum.check` and NuSMV read."""
        return self.automaton.to_smv()

    @property
    def sentence(self) -> str:
        automaton = self.automaton
        size = f"{counted(automaton.states, 'state')} and {counted(len(automaton.transitions), 'transition')}"
        cost = f"{counted(self.simulations, 'simulation')} ({counted(self.steps, 'step')})"
        return f"From {cost}, an automaton of {size} was learned."

    def figures(self) -> dict[str, float]:
        automaton = self.automaton
        return {
            "states": automaton.states,
            "transitions": len(automaton.transitions),
            "untried": automaton.untried,
        }

    def details(self) -> dict[str, Any]:
        automaton = self.automaton
        steps = [
            (
                step.source,
                _said(automaton.inputs, step.inputs),
                _said(automaton.outputs, step.outputs),
                step.target,
            )
            for step in automaton.transitions
        ]
        return {"automaton": steps}


def _said(names: Sequence[str], values: Sequence[Any] | None) -> str:
    """A Boolean is named only where it is true."""
    if values is None:
        return "stops"
    if len(names) == 1 and isinstance(values[0], str):
        return values[0]
    texts = [
        name if value is True else f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in zip(names, values, strict=True)
        if value is not False
    ]
    return " ".join(texts) or "-"


class Learning(Question):
    """Making one checks its arguments, which are those of `learn`, and simulates nothing."""

    def __init__(
        self,
        model: Model,
        formula: Formula | str | None = None,
        budget: int | Mapping[str, Any] | Budget = 300,
        seed: int = 0,
        *,
        parameterization: Any = "adaptive",
        **execution: Any,
    ) -> None:
        formula = ANYTHING if formula is None else single(formula)
        strategy = {"name": Automata, "eras": False}
        self._prepare(
            model, formula, strategy, parameterization, endless(budget), seed, sampling=False, **execution
        )

    def answer(self, result: Result) -> Learned:
        strategy = self.search.strategy
        assert isinstance(strategy, Automata)
        exploration, learner = strategy.exploration, strategy.exploration.learner
        # A predicate on outputs that are there themselves adds nothing.
        implied = {
            name
            for predicate, name in exploration.reader.columns.items()
            if learner.reads(set(signal_names(predicate)) - result.model.inputs.keys())
        }
        outputs = [name for name in learner.replies.names if name not in implied]
        automaton = Automaton.of(learner.explorer.machine(), exploration.commands, learner.replies, outputs)
        return Learned(result, tuple(_notes(automaton, exploration, result)), automaton)


def _notes(automaton: Automaton, exploration: Exploration, result: Result) -> Iterable[str]:
    yield "It proves nothing: the system may have states that no run told apart."
    if automaton.untried:
        yield f"{counted(automaton.untried, 'transition')} from its states went untried."
    repeated, differed = exploration.learner.explorer.known.repeats.astype(int).tolist()
    if differed:
        yield (
            f"The same inputs gave other outputs in {differed:,} of {repeated:,} repeated steps, "
            "so the system has noise or hidden state, and the automaton is only a sketch."
        )
    signals = result.closest.recorded if result.closest else None
    if left_out := sorted(set(signals or ()) - {*result.model.variables, *automaton.outputs}):
        yield f"Left out, as continuous, clocks or too varied: {', '.join(left_out)}."
    if not (exploration.commands.exact and exploration.commands.complete):
        yield "Only some values of the inputs, or some times of switching, were tried."
    if parameters := result.model.parameters:
        held = (f"{name} = {rules.value(exploration.parameters[name])}" for name, rules in parameters.items())
        yield f"It is that of {', '.join(held)}."
    if result.failures:
        yield f"{counted(len(result.failures), 'simulation')} failed."


def learn(
    model: Model,
    formula: Formula | str | None = None,
    budget: int | Mapping[str, Any] | Budget = 300,
    seed: int = 0,
    *,
    observers: Sequence[Observer] = (),
    history: Iterable[Observation] = (),
    **options: Any,
) -> Learned:
    """Learn an automaton that agrees with runs of `model`, whose `to_smv()` the model checker reads.

    Its outputs are the model's discrete ones and, with a `formula`, the predicates on the others. The runs
    are judged by that formula too. Parameters have their nominal values, or else the middle of their ranges.

    `budget`, `seed`, `observers` and `history` are as for `falsify`, but no counterexample ends the search.
    The `options` are `parameterization`, `initial`, `timeout`, `workers`, `isolate` and `cluster`, as for
    `falsify`.
    """
    return Learning(model, formula, budget, seed, **options).run(observers, history)
