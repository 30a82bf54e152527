"""The three answers to "can this system break this requirement?"."""

from enum import StrEnum


class Verdict(StrEnum):
    """One of `VIOLATED`, `HOLDS` and `UNKNOWN`, which equal the strings "violated", "holds" and "unknown".

    Only a model checker says that a requirement holds of a system. A monitor says it of one given trace.
    """

    VIOLATED = "violated"  # with evidence, by the Boolean semantics
    HOLDS = "holds"  # proved, or true of one given trace; a search never says it
    UNKNOWN = "unknown"  # with a reason

    def __repr__(self) -> str:
        return repr(self.value)
