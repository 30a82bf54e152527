"""Traces a value in a counterexample back through the assignments that produced it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from falsum.checking.frontends.smv.interpreter import AFTER, Frame, Interpreter, Undefined
from falsum.checking.frontends.smv.model import (
    BOOLEAN,
    Expr,
    FlatModel,
    Has,
    Value,
    arms,
    text,
    value_text,
    variables_read,
)
from falsum.checking.frontends.smv.syntax import deep_recursion
from falsum.checking.result import Origin
from falsum.errors import unknown_name

if TYPE_CHECKING:
    from falsum.logic.trace import Trace

_MAX_RULE = 200  # characters


class Origins:
    """Called with a signal's name and a step."""

    def __init__(self, model: FlatModel, atoms: dict[str, Expr], trace: Trace) -> None:
        self.model, self.trace, self.loop = model, trace, trace.loop
        self.named = dict(atoms)  # and the DEFINEs met so far
        self.interpreter = Interpreter()

    @cached_property
    def frames(self) -> list[Frame]:
        frames = _frames_of(self.model, self.trace)
        return frames if self.loop is None else frames + frames[self.loop :]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()  # a pickled result does without: the expressions may be too deep for pickle

    def __call__(self, name: str, step: int) -> Origin:
        with deep_recursion():
            if name in self.model.variables:
                return self._of_variable(name, step)
            if name not in self.named:
                raise unknown_name("signal", name, [*self.model.variables, *self.named])
            expr = self.named[name]
            try:
                value = self.interpreter.choices(expr, self.frames[step])[0][0]
            except (Undefined, KeyError):  # KeyError: it is about a step, and none leaves the last state
                return Origin(name, step, "undefined", "has no value here")
            if expr.op == "define":
                return self._origin(name, step, value, name, expr, step)
            rule, reads = "a condition of the property", self._reads([expr], step)
            return Origin(name, step, value_text(value), rule, reads=reads, restates=True)

    def _of_variable(self, name: str, step: int) -> Origin:
        model, value = self.model, self.frames[step][name]
        if name in model.always:
            return self._origin(name, step, value, name, model.always[name], step)
        while step and name in model.subsequently:  # back to where it got the value that it has only kept
            chosen, _, _ = self._branch(model.subsequently[name], self.frames[step - 1])
            if (chosen.op, chosen.value) != ("variable", name):
                return self._origin(name, step, value, f"next({name})", model.subsequently[name], step - 1)
            step -= 1
        if not step and name in model.initially:
            return self._origin(name, 0, value, f"init({name})", model.initially[name], 0)
        constraints = [(expr, False) for expr in model.invar]
        constraints += [
            (e, not model.variables[name].is_input) for e in model.trans if step or name in model.inputs
        ]
        constraints += [(expr, False) for expr in model.init if not step]
        for expr, primed in constraints:
            if (name, primed) in variables_read(expr):
                rule = f"allowed by {text(expr)}"[:_MAX_RULE]
                return Origin(name, step, value_text(value), rule, expr.place.line, free=True)
        rule = "an input" if model.variables[name].is_input else "chosen freely"
        return Origin(name, step, value_text(value), rule, free=True)

    def _branch(self, expr: Expr, frame: Frame, line: int = 0) -> tuple[Expr, list[Expr], int]:
        """The value that the cases of `expr` choose, the guards that chose it, and its line."""
        guards = []
        while expr.op == "case" or (expr.op == "define" and expr.value in self.model.variables):
            if expr.op == "define":
                expr, line = expr.args[0], expr.place.line
                continue
            failed: list[Expr] = []
            for position, (guard, value) in enumerate(arms(expr)):
                if self.interpreter.value(guard, frame):
                    line = expr.arm_lines[position] if expr.arm_lines else line
                    guards += (
                        [Expr("!", BOOLEAN, g.place, [g], flags=g.flags) for g in failed]
                        if guard.op == "constant"
                        else [guard]
                    )
                    expr = value
                    break
                failed.append(guard)
        return expr, guards, line

    def _origin(self, name: str, step: int, value: Value, target: str, expr: Expr, read_at: int) -> Origin:
        """`expr` is the assignment or definition."""
        chosen, guards, line = self._branch(expr.args[0], self.frames[read_at], expr.place.line)
        rule = (
            f"{target} := {text(chosen)}" + " when " * bool(guards) + " & ".join([text(g, 5) for g in guards])
        )
        rule = rule if len(rule) <= _MAX_RULE else rule[: _MAX_RULE - 3] + "..."
        return Origin(name, step, value_text(value), rule, line, self._reads([chosen, *guards], read_at))

    def _reads(self, exprs: list[Expr], step: int) -> tuple[tuple[str, int], ...]:
        """The variables and DEFINEs that decide `exprs`: where one operand is enough, only that one."""
        found: dict[tuple[str, int], None] = {}
        waiting = [(expr, step) for expr in reversed(exprs)]
        while waiting:
            expr, at = waiting.pop()
            frame, operands = self.frames[at], list(expr.args)
            if not expr.flags & Has.VARIABLES:
                continue
            if expr.op in ("variable", "define"):
                self.named.setdefault(expr.value, expr)
                found[expr.value, at] = None
                continue
            if expr.op == "next":
                at = at + 1 if at + 1 < len(self.frames) else self.loop or 0
            elif expr.op == "case":
                chosen, guards, _ = self._branch(expr, frame)
                operands = [chosen, *guards]
            elif expr.op in ("&", "|", "->") and expr.type == BOOLEAN:
                decisive = [expr.op == "|" or (expr.op == "->" and k == 1) for k in range(len(operands))]
                operands = [
                    a for a, value in zip(operands, decisive, strict=True) if self._is(a, frame, value)
                ][:1] or operands
            waiting += [(operand, at) for operand in reversed(operands)]
        return tuple(found)

    def _is(self, expr: Expr, frame: Frame, value: bool) -> bool:
        try:
            return self.interpreter.value(expr, frame) == value
        except Undefined:
            return False


def _frames_of(model: FlatModel, trace: Trace) -> list[Frame]:
    """The frames of a counterexample, from the signals that it shows."""

    def restored(name: str, value: Value) -> Value:
        is_number = isinstance(value, str) and value.lstrip("-").isdigit()
        return int(value) if is_number else value

    frames: list[Frame] = [
        {name: variable.values[0] for name, variable in model.variables.items()} for _ in trace.time
    ]
    for name in model.variables.keys() & trace.keys():
        for frame, value in zip(frames, trace[name].tolist(), strict=True):
            frame[name] = restored(name, value)
    interpreter = Interpreter()
    for name in [name for name in model.always if name not in trace]:
        for frame in frames:
            frame[name] = interpreter.choices(model.always[name], frame)[0][0]
    for frame, successor in zip(
        frames, frames[1:] + ([] if trace.loop is None else [frames[trace.loop]]), strict=False
    ):
        frame[AFTER] = successor
    return frames
