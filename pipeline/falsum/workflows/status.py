"""Exit statuses."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from falsum.logic.verdict import Verdict

if TYPE_CHECKING:
    from falsum.checking.result import CheckResult
    from falsum.runs.folder import RunFolder
    from falsum.search.result import Result

VIOLATED, BAD_INPUT, UNKNOWN, INTERRUPTED, BROKEN_PIPE = 1, 2, 3, 130, 141


def gate(verdicts: Collection[Verdict]) -> int:
    return VIOLATED if Verdict.VIOLATED in verdicts else UNKNOWN if Verdict.UNKNOWN in verdicts else 0


def check_gate(result: "CheckResult") -> int:
    """A property whose condition can never be met holds, but has checked nothing."""
    is_open = any(caveat.kind == "open-condition" for caveat in result.caveats)
    return gate([result.verdict, *(Verdict.UNKNOWN for one in result if one.never_met or is_open)])


def worst(statuses: Iterable[int]) -> int:
    """The status of several jobs together."""
    return min(statuses, key=[BAD_INPUT, VIOLATED, UNKNOWN, 0].index, default=0)


def search_gate(result: "Result") -> int:
    """To pass, it must have tried some inputs and judged them all: any other may be the worst."""
    from falsum.search.loop import UNFINISHED
    from falsum.systems.formulas import constraints_of, reads_outputs

    if result.counterexamples or result.assertions:
        return VIOLATED
    cut_off = sum(run.failure == UNFINISHED for run in result.failures)  # by the budget, so never tried
    if result.undecided or len(result.failures) > cut_off or result.simulations == cut_off:
        return UNKNOWN
    # A run that breaks a constraint on outputs says nothing about the requirement.
    has_assumptions = any(reads_outputs(result.model, one) for one in constraints_of(result.model))
    return UNKNOWN if has_assumptions and result.antecedent_share == 0 else 0


def unmet_conditions(runs: Iterable["RunFolder"]) -> dict[str, str]:
    """By requirement, a condition that no run met. An untested requirement would pass for a sound one."""
    met: dict[tuple[str, str], bool] = {}
    for run in runs:
        result = run.result or {}
        each = result.get("requirements") or {run.config["requirement"].get("name"): result}
        for name, one in each.items():
            tested = {"the requirement's condition": one.get("antecedent_share") != 0}
            for condition in one.get("coverage", {}).get("conditions", ()):
                tested[f"the condition {condition['formula']}"] = condition["met"] > 0
            for condition, was_met in tested.items():
                key = name or one["formula"], condition
                met[key] = met.get(key, False) or was_met or one["counterexamples"] > 0
    return {name: condition for (name, condition), was_met in met.items() if not was_met}
