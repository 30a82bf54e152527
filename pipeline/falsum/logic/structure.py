"""What a formula's shape says, without a trace."""

import math
from collections.abc import Sequence
from dataclasses import replace

from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic.formula import Formula

FUTURE = f.Always | f.Eventually | f.Until | f.Unless | f.TimedTerm
PAST = f.PAST_WINDOW | f.Previous | f.Rise | f.Fall


def horizon(formula: Formula | f.TimedTerm, step: float = 0) -> float:
    """The time that bounded operators need. Unbounded ones add nothing, and `next` adds `step`."""
    below = max((horizon(child, step) for child in _below(formula)), default=0.0)
    if isinstance(formula, FUTURE):
        window = formula.window
        return below + (window.high if window.high < math.inf else window.low)
    match formula:
        case f.Historically() | f.Once():
            return max(0.0, below - formula.window.low)
        case f.Next():
            return below + step
        case f.Previous():
            return max(0.0, below - step)
    return below


def _below(node: Formula | f.TimedTerm) -> Sequence[Formula | f.TimedTerm]:
    if isinstance(node, f.TimedTerm):
        return [node.inner]
    return f.timed_terms(node) if isinstance(node, f.Compare) else node.children


def is_bounded(formula: Formula) -> bool:
    """Whether no operator runs to the end of the trace."""
    return not any(isinstance(node, FUTURE) and node.window.high == math.inf for node in f.all_nodes(formula))


def windows(formula: Formula) -> list[f.Window]:
    """Those that measure time. The others depend only on the order of the samples."""
    timed = (node for node in f.all_nodes(formula) if isinstance(node, f.TIMED | f.TimedTerm))
    return [node.window for node in timed if node.window != f.UNBOUNDED or isinstance(node, f.TimedTerm)]


def is_instantaneous(formula: Formula) -> bool:
    """Whether it has no temporal operator and no `prev` in a term, so that it speaks of one sample."""
    temporal = f.TIMED | f.TimedTerm | f.Next | f.Previous | f.Rise | f.Fall
    return not any(isinstance(node, temporal) or f.lag(node) for node in f.all_nodes(formula))


def fits_lassos(formula: Formula, step: float) -> bool:
    """Whether a lasso of samples `step` apart decides it. It has no time, and its windows count steps."""
    if "time" in f.signal_names(formula) or (step != 1 and windows(formula)):
        return False
    compared = (node for node in f.subformulas(formula) if isinstance(node, f.Compare))
    return not any(f.lag(node) or f.timed_terms(node) for node in compared)


def with_a_past(formula: Formula) -> Formula:
    """Puts in `always` each conjunct that looks back from the first sample, where there is nothing to see.

    Online monitors judge such a formula at every sample. One that could mean something else is refused.
    """
    if not _looks_back(formula):
        return formula
    if isinstance(formula, f.And | f.Named):
        return formula.with_children([with_a_past(child) for child in formula.children])
    if not is_bounded(formula) or (isinstance(formula, PAST) and not isinstance(formula, f.Historically)):
        raise FalsumError(
            f"A formula is judged at the first sample, where `{formula}` has no past to look at. "
            "Put it in always(...) for every sample, or in eventually(...) for some."
        )
    return f.Always(formula)


def _looks_back(formula: Formula) -> bool:
    """Whether a past operator stands outside all future ones."""
    if isinstance(formula, FUTURE | f.Next):
        return False
    return isinstance(formula, PAST) or f.lag(formula) > 0 or any(map(_looks_back, formula.children))


def split(formula: Formula) -> Formula:
    """An equivalent combination, by Not, And and Or alone, of parts that cannot be split further."""
    match formula:
        case f.Named(operand):
            return split(operand)
        case f.Not(operand):
            return _negate(split(operand))
        case f.And(operands) | f.Or(operands):
            return _join(type(formula), [split(operand) for operand in operands])
        case f.Implies(left, right):
            return _join(f.Or, [_negate(split(left)), split(right)])
        case f.Always(operand) | f.Historically(operand):
            return _join(f.And, [replace(formula, operand=piece) for piece in _pieces(operand, f.And)])
        case f.Eventually(operand) | f.Once(operand):
            return _join(f.Or, [replace(formula, operand=piece) for piece in _pieces(operand, f.Or)])
    return formula  # iff and xor stay whole: written out, they would double at each level


def parts(formula: Formula) -> tuple[Formula, ...]:
    """The distinct basic parts of `split(formula)`, in order."""

    def leaves(node: Formula) -> list[Formula]:
        if isinstance(node, f.Not | f.And | f.Or):
            return [leaf for child in node.children for leaf in leaves(child)]
        return [node]

    return tuple(dict.fromkeys(leaves(split(formula))))


def antecedent(formula: Formula) -> Formula | None:
    """True of a run iff it met the condition of `always(condition implies safe)` or `A implies B`.

    For a conjunction of such requirements: iff it met the condition of at least one.
    """
    match formula:
        case f.Named(operand):
            return antecedent(operand)
        case f.Implies(condition, _):
            return condition
        case f.Always(operand, window):
            inner = antecedent(operand)
            return None if inner is None else f.Eventually(inner, window)
        case f.And(operands):
            conditions = [antecedent(operand) for operand in operands]
            found = [condition for condition in conditions if condition is not None]
            return _join(f.Or, found) if len(found) == len(operands) else None
    return None


def _pieces(formula: Formula, junction: type[f.Junction]) -> list[Formula]:
    """Formulas whose `junction` is `formula`, as many as there can be without multiplying out."""
    conjunction = junction is f.And
    match formula:
        case f.Named(operand):
            pieces = _pieces(operand, junction)
            return pieces if len(pieces) > 1 else [formula]
        case f.Not(operand):
            pieces = _pieces(operand, f.Or if conjunction else f.And)
            return [_negate(piece) for piece in pieces] if len(pieces) > 1 else [formula]
        case f.Junction(operands) if isinstance(formula, junction):
            return [piece for operand in operands for piece in _pieces(operand, junction)]
        case f.Implies(left, right) if conjunction:
            return [f.Implies(left, piece) for piece in _pieces(right, junction)]
        case f.Implies(left, right):
            return _pieces(f.Not(left), junction) + _pieces(right, junction)
        case f.Always(operand) | f.Historically(operand) if conjunction:
            return [replace(formula, operand=piece) for piece in _pieces(operand, junction)]
        case f.Eventually(operand) | f.Once(operand) if not conjunction:
            return [replace(formula, operand=piece) for piece in _pieces(operand, junction)]
    return [formula]


def _negate(formula: Formula) -> Formula:
    return formula.operand if isinstance(formula, f.Not) else f.Not(formula)


def _join(junction: type[f.Junction], operands: list[Formula]) -> Formula:
    flat = [part for node in operands for part in (node.children if isinstance(node, junction) else (node,))]
    distinct = tuple(dict.fromkeys(flat))
    return distinct[0] if len(distinct) == 1 else junction(distinct)
