"""What a search covered, and how good its forecasts were, in words and tables."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from falsum.logic.printer import caption
from falsum.plurals import counted
from falsum.report.wording import shown

if TYPE_CHECKING:
    from falsum.search.coverage import Condition, Counts
    from falsum.search.result import Result

MOST_LISTED = 8  # conditions, names or values in a sentence
CHANCES = (0, 0.01, 0.03, 0.1, 0.3, 1)  # the edges of the groups in which forecasts are checked


def sentences(result: Result) -> list[str]:
    """For a search that found nothing."""
    coverage = result.coverage
    unmet_first = sorted(coverage.conditions, key=lambda condition: condition.met)
    said = [_condition(one) for one in unmet_first[:MOST_LISTED]]
    for lead, counts, reached in (
        ("Modes reached", coverage.modes, True),
        ("Modes never reached", coverage.modes, False),
        ("Choices never tried", coverage.choices, False),
    ):
        if values := _values(counts, reached):
            said.append(f"{lead}: {values}.")
    if coverage.choices and not _values(coverage.choices, False):
        said.append("Every choice was tried.")
    last = f"its last progress came in simulation {coverage.last_progress:,} of {len(result.progress):,}"
    if coverage.improving:
        return [*said, f"The search was still improving: {last}. Resume it with a larger budget."]
    return [*said, f"The search had stalled: {last}. Try another seed, or resume it with a larger budget."]


def _condition(condition: Condition) -> str:
    name = f"The condition {caption(condition.formula)}"
    if (run := condition.closest) is None:
        graded = np.isfinite(condition.nearest) and condition.nearest not in (0, -1)
        return f"{name} was never met" + (
            f"; it was missed by {shown(-condition.nearest)}." if graded else "."
        )
    return (
        f"{name} was met in {counted(condition.met, 'run')}. "
        f"The closest of them is simulation {run.index + 1}, with robustness {shown(run.robustness)}."
    )


def _values(counts: Counts, reached: bool) -> str:
    each = {
        name: [_text(value) for value, runs in values.items() if bool(runs) == reached]
        for name, values in counts.items()
    }
    return _some((f"{name} = {_some(values, ', ')}" for name, values in each.items() if values), "; ")


def _some(items: Iterable[str], separator: str) -> str:
    listed = list(items)
    more = [f"and {len(listed) - MOST_LISTED} more"] * (len(listed) > MOST_LISTED)
    return separator.join([*listed[:MOST_LISTED], *more])


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def sections(result: Result, redact: Callable[[str], str]) -> list[dict[str, Any]]:
    """The tables of a search's page."""
    counts = {} if result.counterexamples else {**result.coverage.modes, **result.coverage.choices}
    covered = [
        (name, redact(_text(value)), runs)
        for name, values in counts.items()
        for value, runs in values.items()
    ]
    forecast = ["Chance of a violation", "Simulations", "Violations forecast", "Violations found"]
    tables = [
        {"title": "Modes and choices covered", "heads": ["Name", "Value", "Runs"], "rows": covered},
        {"title": "How the forecasts fared", "heads": forecast, "rows": calibration(result)},
    ]
    return [table for table in tables if table["rows"]]


def calibration(result: Result) -> list[tuple[str, int, str, int]]:
    """The simulations grouped by their `violation_probability`. If it is calibrated, the last two agree."""
    chances = result.scores.get("violation_probability", np.empty(0))
    if result.requirements:  # each forecast is about only one of them
        return []
    violated = np.isin(np.arange(len(chances)), [run.index for run in result.counterexamples])
    groups = np.where(np.isnan(chances), -1, np.digitize(chances, CHANCES[1:-1]))
    return [
        (
            f"{100 * CHANCES[k]:g} to {100 * CHANCES[k + 1]:g}%",
            int(within.sum()),
            f"{chances[within].sum():.2f}",
            int(violated[within].sum()),
        )
        for k in range(len(CHANCES) - 1)
        if (within := groups == k).any()
    ]
