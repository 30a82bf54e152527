"""The statistics that papers report, for each method on each requirement."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from falsum.errors import unknown_name
from falsum.questions.interval import confidence_limit
from falsum.runs.trials import Settings, Trial, method_labels, problem_labels

MANY = 20  # trials in two rows, from which the log-rank test may use its large-sample form


@dataclass
class Row:
    """A line of a comparison: the trials of one method on one requirement, which differ only in their seed.

    A figure that they do not define is NaN.
    """

    requirement: str
    method: str
    trials: Sequence[Trial]
    reference: bool = False  # whether the other methods on this requirement are tested against it
    p_value: float = math.nan
    p_adjusted: float = math.nan

    @property
    def successes(self) -> list[int]:
        """The simulations that each trial needed, of those that found a counterexample."""
        return [trial.simulations for trial in self.trials if trial.falsified]

    @property
    def times(self) -> Any:
        """Simulations to a counterexample, censored where the budget ran out first."""
        counts, cut = zip(*((trial.simulations, not trial.falsified) for trial in self.trials), strict=True)
        return stats.CensoredData.right_censored(counts, cut)

    def figures(self) -> dict[str, Any]:
        """The columns of the comparison's table, by name."""
        hits, successes = np.array([trial.falsified for trial in self.trials], float), self.successes
        spent = sum(trial.simulations for trial in self.trials)
        return {
            "requirement": self.requirement,
            "method": self.method,
            "trials": len(self.trials),
            "falsified": len(successes),
            "rate": float(hits.mean()),
            "rate_low": confidence_limit(hits, 0, 0.025),
            "rate_high": confidence_limit(hits, 1, 0.975),
            "mean_simulations": float(np.mean(successes)) if successes else math.nan,
            "median_simulations": float(np.median(successes)) if successes else math.nan,
            "expected_simulations": spent / len(successes) if successes else math.inf,
            "total_simulations": spent,
            "median_seconds": float(np.median([trial.seconds for trial in self.trials])),
            "reference": self.reference,
            "p_value": self.p_value,
            "p_adjusted": self.p_adjusted,
        }


def compare(trials: Iterable[Trial], against: str | None = None) -> list[Row]:
    """Rows in order of first appearance. A seed that was run again is no new evidence: its last run counts.

    On each requirement, methods are tested against the first whose label starts with the words of `against`,
    or else against the first of all.
    """
    pools: dict[Settings, dict[Settings, dict[int, Trial]]] = {}
    for trial in trials:
        pools.setdefault(trial.problem, {}).setdefault(trial.method, {})[trial.seed] = trial
    problems = problem_labels(pools)
    methods = method_labels(dict.fromkeys(method for pool in pools.values() for method in pool))
    if against and not any(_matches(label, against) for label in methods.values()):
        raise unknown_name("method", against, methods.values())
    table = []
    for problem, pool in pools.items():
        rows = [
            Row(problems[problem], methods[method], list(seeds.values())) for method, seeds in pool.items()
        ]
        candidates = [row for row in rows if not against or _matches(row.method, against)]
        if candidates:
            _test(rows, next((row for row in candidates if row.method == against), candidates[0]))
        table += rows
    return table


def _matches(label: str, words: str) -> bool:
    return f"{label} ".startswith(f"{words} ")


def _test(rows: Sequence[Row], reference: Row) -> None:
    """Two-sided log-rank tests, with Holm's correction for their number."""
    reference.reference, others = True, [row for row in rows if row is not reference]
    for row in others:
        if row.successes or reference.successes:
            row.p_value = _log_rank(row, reference)
    tested, floor = (
        sorted((row for row in others if not math.isnan(row.p_value)), key=lambda r: r.p_value),
        0.0,
    )
    for rank, row in enumerate(tested):
        row.p_adjusted = floor = min(1.0, max(floor, (len(others) - rank) * row.p_value))


def _log_rank(row: Row, other: Row) -> float:
    trials = [*row.trials, *other.trials]
    if len(trials) >= MANY:
        with np.errstate(invalid="ignore", divide="ignore"):  # no variance if all end at once
            return float(stats.logrank(row.times, other.times).pvalue)
    # Exactly: how often would any division of these trials differ as much? Each scores its success,
    # less the hazard that it has lived through.
    ends, hits = np.array([(trial.simulations, trial.falsified) for trial in trials], float).T
    outlasts = ends[:, None] >= ends
    scores = hits - outlasts @ (hits / outlasts.sum(axis=0))
    sums, sizes = np.zeros(1), np.zeros(1, np.int8)
    for score in scores:
        sums, sizes = np.append(sums, sums + score), np.append(sizes, sizes + 1)
    observed = abs(scores[: len(row.trials)].sum())
    return float(np.mean(np.abs(sums[sizes == len(row.trials)]) >= observed - 1e-9))
