"""Finds the properties that hold whatever one of their parts says.

A part that only ever helps the property cannot matter if the property still holds with that part false; and
likewise, with true, for one that only ever hurts. See Kupferman and Vardi, "Vacuity detection in temporal
model checking" (2003). Each such stronger formula is one more goal for the engines.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from falsum.checking.result import Caveat, CheckResult, PropertyResult
from falsum.checking.system import Goal
from falsum.logic import formula as tree
from falsum.logic.formula import Constant, Formula
from falsum.logic.verdict import Verdict

MOST_PARTS = 64  # of one property: each is about as hard as the property itself
_HELPS, _HURTS, _BOTH = 1, -1, 0


class Question(NamedTuple):
    """If `formula` holds, then `part` does not matter."""

    formula: Formula
    part: Formula
    condition: Formula | None = None  # and this, which is the reason, is never met


class Vacuity:
    """The questions about some properties. Their goals get keys from `first_key` on."""

    def __init__(self, properties: Iterable[Goal], first_key: int) -> None:
        asked: list[tuple[Goal, Question]] = []
        self._cut: set[int] = set()  # the properties that have too many parts
        for goal in properties:
            if goal.logic in ("INVAR", "CTL", "LTL"):
                conditions = {question.formula: question for question in _conditions(goal.formulas[0])}
                others = (
                    q for q in _about_parts(goal.formulas[0], goal.logic) if q.formula not in conditions
                )
                parts = list(islice(others, MOST_PARTS + 1))
                asked += [(goal, question) for question in (*conditions.values(), *parts[:MOST_PARTS])]
                self._cut.update([goal.key] if parts[MOST_PARTS:] else [])
        asked.sort(key=lambda pair: pair[1].condition is None)  # conditions first: the exit status needs them
        self._asked = dict(enumerate(asked, first_key))
        self._answers: dict[int, bool] = {}
        self.keys_of: dict[int, list[int]] = defaultdict(list)  # by property, the most telling first
        self.goals: dict[int, Goal] = {}
        for key, (goal, question) in self._asked.items():
            self.keys_of[goal.key].append(key)
            self.goals[key] = replace(
                goal, key=key, formulas=(question.formula,), optional=True, wants_run=False
            )

    def take(self, key: int, holds: bool) -> list[int]:
        """Notes an answer, and gives the goals that it makes needless."""
        self._answers[key] = holds
        return [other for other in self.keys_of[self._asked[key][0].key] if other > key] if holds else []

    def _unanswered(self, key: int) -> list[Question]:
        return [self._asked[own][1] for own in self.keys_of[key] if own not in self._answers]

    def open_conditions(self) -> list[Formula]:
        unanswered = (question for key in list(self.keys_of) for question in self._unanswered(key))
        return [question.condition for question in unanswered if question.condition]

    def marked(self, key: int, result: PropertyResult, quote: Callable[[Formula], str]) -> PropertyResult:
        """For a property that holds."""
        unanswered = self._unanswered(key)
        found = next((self._asked[own][1] for own in self.keys_of[key] if self._answers.get(own)), None)
        if found is None:
            return replace(result, vacuity_open=bool(unanswered) or key in self._cut)
        if found.condition is None:
            is_open = any(question.condition for question in unanswered)
            return replace(result, vacuous=quote(found.part), vacuity_open=is_open)
        return replace(result, vacuous=quote(found.part), never_met=quote(found.condition))


def with_open_conditions(result: CheckResult, conditions: Sequence[str], effort: str) -> CheckResult:
    """Says so if the exit status hangs on conditions that are not known to be met."""
    if not conditions or result.verdict != Verdict.HOLDS or any(one.never_met for one in result):
        return result
    others = f", and so for {len(conditions) - 1} more" * (len(conditions) > 1)
    doubt = f"It is open whether the condition {conditions[0]} is ever met{others}."
    if effort == "full":
        caveat = Caveat("open-condition", f"{doubt} The exit status is therefore 3.")
    else:
        advice = "One that is never met makes the exit status 3; --vacuity full looks with the whole budget."
        caveat = Caveat("unchecked", f"{doubt} {advice}")
    return replace(result, caveats=(*result.caveats, caveat))


def _about_parts(formula: Formula, logic: str) -> Iterator[Question]:
    """Each part comes before its own parts."""
    effects: dict[Formula, set[int]] = defaultdict(set)
    optional: dict[Formula, None] = {}
    for part, effect, is_optional in _parts(formula, _HELPS, False):
        effects[part].add(effect)
        if is_optional:
            optional[part] = None
    for part in optional:
        if effects[part] in ({_HELPS}, {_HURTS}):
            stronger = _replaced(formula, part, effects[part] == {_HURTS})
        elif logic == "INVAR":  # in a single state, the part can only be true or false
            ways = [_replaced(formula.children[0], part, value) for value in (False, True)]
            stronger = tree.Always(tree.And(tuple(ways)))
        else:
            continue
        yield Question(stronger, part)


def _conditions(formula: Formula) -> Iterator[Question]:
    """For each implication that is required outright, the claim that it never applies."""
    match formula:
        case tree.And(operands):
            for operand in operands:
                yield from _conditions(operand)
        case tree.Implies(left, right) if not isinstance(right, Constant):
            yield Question(tree.Implies(left, Constant(False)), right, left)
            for inner in _conditions(right):
                yield inner._replace(formula=tree.Implies(left, inner.formula))
        case tree.AllPaths(operand) | tree.Always(operand) | tree.Next(operand):
            for inner in _conditions(operand):
                yield inner._replace(formula=formula.with_children([inner.formula]))


def _parts(formula: Formula, effect: int, is_optional: bool) -> Iterator[tuple[Formula, int, bool]]:
    """Each subformula, with what its truth does to the property, and whether its parent can do without it.

    If the parent cannot, as with a conjunct, then to ask about the parent is enough.
    """
    if isinstance(formula, tree.Not):
        yield from _parts(formula.operand, -effect, is_optional)
        return
    if not isinstance(formula, Constant):
        yield formula, effect, is_optional
    for position, child in enumerate(formula.children):
        match formula:
            case tree.Iff() | tree.Xor():
                yield from _parts(child, _BOTH, False)
            case tree.And():
                yield from _parts(child, effect, effect != _HELPS)
            case tree.Or():
                yield from _parts(child, effect, effect != _HURTS)
            case tree.Implies():
                yield from _parts(child, effect if position else -effect, effect != _HURTS)
            case tree.Until() | tree.Since():
                yield from _parts(child, effect, not position)
            case _:
                yield from _parts(child, effect, isinstance(formula, tree.Unless))


def _replaced(formula: Formula, part: Formula, value: bool) -> Formula:
    if formula == part:
        return Constant(value)
    return formula.with_children([_replaced(child, part, value) for child in formula.children])
