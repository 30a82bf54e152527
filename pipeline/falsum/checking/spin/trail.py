"""Reads SPIN's replay of a trail as a trace."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from falsum.checking.spin.source import COPY
from falsum.logic.trace import Trace

STEP_SIGNALS = ("process", "statement")  # they label the step that leaves a state
_STEP = re.compile(r"\s*\d+:\s+proc\s+(\d+) \((.*?):\d+\) (.*?):(\d+) \(state \d+\)\s+\[(.*)\]")
_UNFINISHED = re.compile(r"\s*\d+:\s+proc\s+(\d+) \((.*?):\d+\) (.*?):(\d+) \(state \d+\)\s*")
_ENDED = re.compile(r"\s*\d+: proc (\d+) terminates")
_VALUE = re.compile(r"\t\t(?:queue \d+ \((.+)\):\s*(.*)|(\S+) = (\S+))\s*$")


class Step(NamedTuple):
    process: str
    statement: str
    line: str


class Trail(NamedTuple):
    trace: Trace
    steps: list[Step]
    unfinished: list[str]  # the processes that are in no end state at last, each with its line


def _place(found: re.Match[str]) -> tuple[str, str]:
    """The process and its line."""
    line = f"line {found[4]}" if found[3] == COPY else f"{found[3]}:{found[4]}"
    return f"{found[2].strip(':')}:{found[1]}", line


def _values(lines: Iterable[str]) -> dict[str, str]:
    matches = filter(None, map(_VALUE.match, lines))
    return {match[1] or match[3]: match[2] if match[1] else match[4] for match in matches}


def read_trail(start: str, replay: str) -> Trail:
    """`start` is SPIN's dump of the first state, `replay` its steps, each with the values after it."""
    changes = [_values(start.partition("trail ends after")[2].splitlines())]
    steps: list[Step] = []
    loop = None
    moves, _, end = replay.partition("spin: trail ends after")
    for line in moves.splitlines():
        if "START OF CYCLE" in line:
            loop = len(steps)
        elif step := _STEP.match(line):
            process, where = _place(step)
            steps.append(Step(process, step[5], where))
            changes.append({})
        elif ended := _ENDED.match(line):
            steps.append(Step(f"process {ended[1]}", "terminates", ""))
            changes.append({})
        else:
            changes[-1] |= _values([line])
    length = len(steps) + (loop is None or loop == len(steps))  # a cycle's last state is its first again
    signals: dict[str, list[str] | list[int]] = {}
    for name in dict.fromkeys(name for change in changes for name in change):
        column = [changes[0].get(name, "")]
        for change in changes[1:length]:
            column.append(change.get(name, column[-1]))
        numeric = all(value.removeprefix("-").isdecimal() for value in set(column))
        signals[f"{name}#variable" if name in STEP_SIGNALS else name] = (
            [*map(int, column)] if numeric else column
        )
    shown = [*steps, Step("", "", "")][:length]
    signals["process"] = [step.process for step in shown]
    signals["statement"] = [
        f"{step.line}: {step.statement}" if step.line else step.statement for step in shown
    ]
    places = map(_place, filter(None, map(_UNFINISHED.fullmatch, reversed(end.splitlines()))))
    unfinished = [f"{process} is stuck at {where}" for process, where in places]
    return Trail(Trace(range(length), signals, {"time": "step"}, loop), steps, unfinished)
