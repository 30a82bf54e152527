"""The states that may come first, or next, when some variables are given."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, islice

from falsum.checking.frontends.smv.interpreter import AFTER, Frame, Interpreter, has_value
from falsum.checking.frontends.smv.model import BOOLEAN, Expr, FlatModel, Value, variables_read
from falsum.errors import FalsumError, SimulationError

State = dict[str, Value]

_MOST_TRIES = (
    100_000  # values tried for one step. Assignments need one a variable; only constraints need more
)


class StateFinder:
    """Gives each variable its values in turn, and tests each constraint once all that it reads has one."""

    def __init__(self, model: FlatModel, initial: bool) -> None:
        self._variables, self._interpreter = model.variables, Interpreter()
        # Each rule comes with whether it speaks of a step, and so reads the new state through `next`.
        assigned = model.initially if initial else model.subsequently
        self._rules = {name: (rule, not initial) for name, rule in assigned.items()}
        self._rules |= {name: (rule, False) for name, rule in model.always.items()}
        states = [name for name, variable in model.variables.items() if not variable.is_input]
        needs = {name: _new_reads(*self._rules[name]) if name in self._rules else [] for name in states}
        try:
            self._order = list(TopologicalSorter(needs).static_order())
        except CycleError as error:  # the reader allows one that no single process has
            raise FalsumError(f"The assignments to {', '.join(error.args[1])} need each other.") from None
        place = {name: index for index, name in enumerate(self._order, 1)}
        self._tests: list[list[tuple[Expr, bool]]] = [[] for _ in range(len(self._order) + 1)]
        own = [(one, not initial) for one in (model.init if initial else model.trans)]
        for constraint, of_step in [*own, *((one, False) for one in model.invar)]:
            for part in _conjuncts(constraint):
                self._tests[max(map(place.get, _new_reads(part, of_step)), default=0)].append((part, of_step))  # type: ignore[type-var,index]

    def states(self, before: State, given: Mapping[str, Value], most: int) -> list[State]:
        """`before` is the last state with its inputs. `given` values count where rules leave a choice."""
        return list(islice(self._search(before, given), most))

    def _search(self, before: State, given: Mapping[str, Value]) -> Iterator[State]:
        state: State = {}
        untried: list[Iterator[Value]] = []
        for _ in range(_MOST_TRIES):
            if all(
                self._interpreter.value(test, _frame(before, state, step))
                for test, step in self._tests[len(state)]
            ):
                if len(state) == len(self._order):
                    yield dict(state)
                else:
                    untried.append(self._candidates(self._order[len(state)], before, state, given))
            while untried and (value := next(untried[-1], None)) is None:
                untried.pop()
                state.pop(self._order[len(untried)], None)
            if not untried:
                return
            state[self._order[len(untried) - 1]] = value  # type: ignore[assignment]
        raise FalsumError(
            f"One step of the SMV model needs more than {_MOST_TRIES:,} tries. State it with ASSIGN in place "
            "of INIT and TRANS, or give more of its variables as inputs."
        )

    def _candidates(
        self, name: str, before: State, state: State, given: Mapping[str, Value]
    ) -> Iterator[Value]:
        variable = self._variables[name]
        runs: list[Sequence[Value]] = [variable.values]
        if name in self._rules:
            rule, of_step = self._rules[name]
            runs = self._interpreter.choices(rule, _frame(before, state, of_step))
        values = _distinct(chain.from_iterable(runs))
        first = list(islice(values, 2))
        if name in given and len(first) > 1:
            return iter([given[name]] if any(has_value(run, given[name]) for run in runs) else [])
        return map(lambda value: self._in_range(name, value), chain(first, values))  # noqa: C417

    def _in_range(self, name: str, value: Value) -> Value:
        if not has_value(self._variables[name].values, value):
            raise SimulationError(f"'{name}' is assigned {value}, which is outside its type.")
        return value


def _frame(before: State, state: State, of_step: bool) -> Frame:
    """A new one each time, since the interpreter keeps the values of DEFINEs in it."""
    return {**before, AFTER: dict(state)} if of_step else dict(state)


def _new_reads(expr: Expr, of_step: bool) -> list[str]:
    return [name for name, primed in variables_read(expr) if primed == of_step]


def _conjuncts(constraint: Expr) -> list[Expr]:
    if constraint.op == "define" or (constraint.op == "&" and constraint.type == BOOLEAN):
        return [part for operand in constraint.args for part in _conjuncts(operand)]
    return [constraint]


def _distinct(values: Iterator[Value]) -> Iterator[Value]:
    seen = set()
    for value in values:
        if value not in seen:
            seen.add(value)
            yield value
