"""A learned machine in the model's own names, and as SMV."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from falsum.checking.frontends.smv.tokens import RESERVED
from falsum.surrogates.automata.commands import Commands
from falsum.surrogates.automata.machine import UNKNOWN, Machine
from falsum.surrogates.automata.replies import STOPPED, Replies

_LARGEST = 2**31  # of a whole number that SMV takes as one


class Transition(NamedTuple):
    source: int
    inputs: tuple[Any, ...]
    outputs: tuple[Any, ...] | None  # None if the run stopped there
    target: int | None


@dataclass(frozen=True)
class Automaton:
    """A Mealy machine. Its states are numbered by their distance from state 0, which is initial."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    states: int
    transitions: tuple[Transition, ...]
    untried: int  # pairs of a state and a command

    @classmethod
    def of(cls, machine: Machine, commands: Commands, replies: Replies, outputs: Iterable[str]) -> Self:
        signals, outputs = commands.signals(), tuple(outputs)
        values = list(zip(*(signal.tolist() for signal in signals.values()), strict=True))
        columns = [replies.names.index(name) for name in outputs]
        live = [state for state in machine.ways if not state or (machine.replies[state] != STOPPED).any()]
        numbers = {state: number for number, state in enumerate(live)}
        transitions = []
        for state in live:
            for command, (reply, target) in enumerate(
                zip(machine.replies[state], machine.targets[state], strict=True)
            ):
                if reply == STOPPED:
                    transitions.append(Transition(numbers[state], values[command], None, None))
                elif reply != UNKNOWN and target in numbers:
                    said = tuple(replies.rows[reply][column] for column in columns)
                    transitions.append(Transition(numbers[state], values[command], said, numbers[target]))
        untried = len(live) * len(commands) - len(transitions)
        return cls(tuple(signals), outputs, len(live), tuple(transitions), untried)

    def to_smv(self) -> str:
        """Inputs are free, but limited in each state to those that were tried there and stopped no run."""
        steps = [step for step in self.transitions if step.outputs is not None]
        names = _Names()
        variables = [names.new(name) for name in (*self.inputs, *self.outputs)]
        state = names.new("state")
        rows = [(*step.inputs, *(step.outputs or ())) for step in steps]
        columns = [names.values(column) for column in zip(*rows, strict=True)]
        guards = [
            " & ".join(
                [
                    f"{state} = {step.source}",
                    *(f"{variables[i]} = {columns[i][k]}" for i in range(len(self.inputs))),
                ]
            )
            for k, step in enumerate(steps)
        ]
        lines = [f"-- {given!a} is written {name}" for given, name in names.renamed]
        lines += ["MODULE main", "VAR", f"  {state} : 0..{self.states - 1};"]
        lines += [f"  {name} : {_type(column)};" for name, column in zip(variables, columns, strict=False)]
        lines += ["ASSIGN", f"  init({state}) := 0;"]
        if steps:
            lines += _cases(f"next({state})", guards, [str(step.target) for step in steps])
        for name, column in list(zip(variables, columns, strict=False))[len(self.inputs) :]:
            lines += _cases(name, guards, column)
        if self.untried or len(steps) < len(self.transitions):
            lines += ["INVAR", "  " + ("\n  | ".join(guards) or "FALSE")]
        return "\n".join(["-- Learned from runs. What holds here need not hold of the system.", *lines, ""])


def _type(values: list[str]) -> str:
    return "boolean" if set(values) <= {"TRUE", "FALSE"} else "{" + ", ".join(dict.fromkeys(values)) + "}"


def _cases(assigned: str, guards: list[str], values: list[str]) -> list[str]:
    """The commonest value comes last, and needs no guard."""
    guarded = defaultdict(list)
    for guard, value in zip(guards, values, strict=True):
        guarded[value].append(guard)
    usual = max(guarded, key=lambda value: len(guarded[value]))
    cases = [f"    {guard} : {value};" for guard, value in zip(guards, values, strict=True) if value != usual]
    return [f"  {assigned} := case", *cases, f"    TRUE : {usual};", "  esac;"]


class _Names:
    """Distinct SMV names, as near to the model's own as the language allows."""

    def __init__(self) -> None:
        self.renamed: list[tuple[str, str]] = []
        self._taken = {*RESERVED, "main", "running"}
        self._labels: dict[str, str] = {}

    def new(self, given: str) -> str:
        name = re.sub(r"[^A-Za-z0-9_]+", "_", given)
        name = name if re.match("[A-Za-z_]", name) else f"_{name}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        if name != given:
            self.renamed.append((given, name))
        return name

    def values(self, column: tuple[Any, ...]) -> list[str]:
        if all(isinstance(value, bool) for value in column):
            return [str(value).upper() for value in column]
        if all(
            not isinstance(value, str) and abs(value) < _LARGEST and value == int(value) for value in column
        ):
            return [str(int(value)) for value in column]
        for text in map(str, column):
            if text not in self._labels:
                self._labels[text] = self.new(text)
        return [self._labels[str(value)] for value in column]
