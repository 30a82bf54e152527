"""An SMV model as the checker sees it. Its paths are replayed by the interpreter, which knows no circuit."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import TYPE_CHECKING

from falsum.checking.boolean import as_smv
from falsum.checking.frontends.model import Interpretation, Model, ReplayError, expect
from falsum.checking.frontends.smv.compiler import compile_model, values_in
from falsum.checking.frontends.smv.interpreter import AFTER, Frame, Interpreter, Undefined, has_value
from falsum.checking.frontends.smv.model import Expr, Property, Value, value_text
from falsum.checking.frontends.smv.origins import Origins
from falsum.checking.frontends.smv.reader import Source
from falsum.checking.result import PropertyResult
from falsum.checking.system import Goal, TransitionSystem, Valuation, Witness
from falsum.logic.formula import Formula
from falsum.logic.verdict import Verdict

if TYPE_CHECKING:
    from falsum.logic.trace import Trace

_LARGEST_EXACT = 2**53  # a trace holds numbers as floats


class SmvModel:
    blind_to_deadlocks: Container[int] = ()
    assumed: Sequence[int] = ()

    def __init__(self, source: Source) -> None:
        self.name, self.flat = source.name, source.flat_model()
        self.again: Callable[[], Model] = partial(SmvModel, source)
        self.inputs = tuple(self.flat.inputs)
        self.properties = [_described(prop) for prop in self.flat.properties]
        self._interpreter = Interpreter()
        self._state = [name for name, variable in self.flat.variables.items() if not variable.is_input]
        self._inlined = [name for name, value in self.flat.always.items() if not value.is_set]
        self._checked_steps: set[object] = set()  # many counterexamples start alike

    def compile(self, deadline: float) -> tuple[TransitionSystem, list[Goal]]:
        system, goals = compile_model(self.flat, deadline)
        self._registers = system.registers
        return system, goals

    def origins(self, key: int, trace: Trace) -> Origins:
        return Origins(self.flat, self.flat.properties[key].atoms, trace)

    def quote(self, part: Formula) -> str:
        text = as_smv(part).replace("(! ", "(!")
        for _ in range(2):  # the brackets around a name, and then around its negation
            text = re.sub(r"(?<![\w)])\((!?[\w.\[\]]+)\)", r"\1", text)
        return text[1:-1] if text.startswith("(") else text

    def witnesses(self, results: object, proofs: object) -> tuple[()]:
        return ()

    def interpret(self, path: Witness, key: int | None, is_branch: bool) -> Interpretation:
        flat = self.flat
        atoms = {} if key is None else flat.properties[key].atoms
        try:
            frames = self._linked_frames(path)
            if not is_branch:
                self._check_state(frames[0], flat.initially, frames[0], flat.init)
            loop = [] if path.loop is None else frames[path.loop :]

            def recurs(expr: Expr) -> bool:
                return any(self._interpreter.value(expr, frame) for frame in loop)

            return Interpretation(
                {name: self._signal(name, frames) for name in flat.variables},
                {name: self._truths(atom, frames) for name, atom in atoms.items()},
                [recurs(constraint) for constraint in flat.justice],
                [(recurs(premise), recurs(response)) for premise, response in flat.compassion],
                len(frames),
            )
        except Undefined as error:
            raise ReplayError(str(error)) from None

    def _linked_frames(self, path: Witness) -> list[Frame]:
        """Each frame leads to its successor, by a step that has been checked."""
        frames = [self._frame(valuation) for valuation in path.states]
        successors = frames[1:]
        if path.loop is not None:
            successors.append(frames[path.loop] if path.closing is None else self._frame(path.closing))
        for frame, successor in zip(frames, successors, strict=False):
            frame[AFTER] = successor
            step = tuple(map(frame.get, self.flat.variables)), tuple(map(successor.get, self._state))
            if step not in self._checked_steps:
                self._check_state(successor, self.flat.subsequently, frame, self.flat.trans)
                self._checked_steps.add(step)
        return frames

    def _frame(self, valuation: Valuation) -> Frame:
        frame: Frame = {name: variable.values[0] for name, variable in self.flat.variables.items()}
        frame.update(values_in(self.flat, self._registers, valuation))
        for name in self._inlined:
            frame[name] = self._interpreter.value(self.flat.always[name], frame)
        return frame

    def _check_state(
        self, state: Frame, assigned: dict[str, Expr], scope: Frame, conditions: list[Expr]
    ) -> None:
        """`assigned` and `conditions` are read in `scope`: the state itself, or the one before."""
        flat, allows, value = self.flat, self._interpreter.allows, self._interpreter.value
        for name, expr in assigned.items():
            expect(allows(expr, scope, state[name]), f"it breaks the assignment to {name}")
        for name, expr in flat.always.items():
            expect(allows(expr, state, state[name]), f"it breaks the assignment to {name}")
        expect(all(value(expr, scope) for expr in conditions), "it breaks INIT or TRANS")
        expect(all(value(expr, state) for expr in flat.invar), "it breaks INVAR")
        in_range = all(has_value(flat.variables[name].values, state[name]) for name in self._state)
        expect(in_range, "a value is out of range")

    def _truths(self, atom: Expr, frames: list[Frame]) -> list[bool]:
        truths: list[bool] = []
        for frame in frames:
            if atom.about_steps and AFTER not in frame:  # no step leaves the last state of a finite path
                truths.append(bool(truths and truths[-1]))
                continue
            try:
                truths.append(bool(self._interpreter.value(atom, frame)))
            except Undefined:  # then another operand settles the condition that it stands in
                truths.append(False)
        return truths

    def _signal(self, name: str, frames: list[Frame]) -> Sequence[Value]:
        variable, values = self.flat.variables[name], [frame[name] for frame in frames]
        if variable.is_input and AFTER not in frames[-1] and len(values) > 1:
            values[-1] = values[-2]
        too_large = any(abs(value) > _LARGEST_EXACT for value in values if isinstance(value, int))
        return [*map(value_text, values)] if too_large or variable.type.kind == "mixed" else values


def _described(prop: Property) -> PropertyResult:
    formula = prop.formulas[0] if len(prop.formulas) == 1 else None
    line = prop.place.line if prop.in_file else None
    return PropertyResult(
        prop.kind,
        prop.text,
        Verdict.UNKNOWN,
        prop.name,
        prop.instance,
        line,
        formula,
        reason=prop.unsupported,
    )
