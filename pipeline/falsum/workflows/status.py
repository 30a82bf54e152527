"""Exit statuses."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from falsum.logic.verdict import Verdict

if TYPE_CHECKING:
    from falsum.search.result import Result

VIOLATED, BAD_INPUT, UNKNOWN, INTERRUPTED, BROKEN_PIPE = 1, 2, 3, 130, 141


def gate(verdicts: Collection[Verdict]) -> int:
    return VIOLATED if Verdict.VIOLATED in verdicts else UNKNOWN if Verdict.UNKNOWN in verdicts else 0


def worst(statuses: Iterable[int]) -> int:
    """The status of several jobs together."""
    return min(statuses, key=[BAD_INPUT, VIOLATED, UNKNOWN, 0].index, default=0)


def search_gate(result: "Result") -> int:
    """A search passes if it finds nothing, unless a simulation failed: that input may be the worst of all."""
    from falsum.search.loop import UNFINISHED

    if result.counterexamples:
        return VIOLATED
    return UNKNOWN if any(run.failure != UNFINISHED for run in result.failures) else 0
