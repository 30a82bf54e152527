"""How often `violation_probability` comes true, as Markdown; or the weights that calibrate it.

    python benchmarks/calibration.py measure|fit auto|dea

Weights are fitted on every other problem of three suites, and measured on the others with other seeds.
"""

import sys

import numpy as np
import rare_conditions
import second_suite
from falsification import RECORDS, head, parameters_only, row

import falsum
from falsum.report.coverage import CHANCES
from falsum.search.strategies._calibration import FORECAST, UNCALIBRATED, Calibration

BUDGET = {"simulations": 50, "counterexamples": 4}


def searches(strategy, half, seeds):
    """The observations of each search."""
    problems = [*map(falsum.load_requirement, RECORDS), *second_suite.PROBLEMS.values()]
    problems += [*rare_conditions.PROBLEMS.values(), *parameters_only().values()]
    for problem in problems[half::2]:
        for seed in seeds:
            seen = []
            observers = [lambda observation, _, seen=seen: seen.append(observation)]
            falsum.falsify(*problem, strategy=strategy, budget=BUDGET, seed=seed, observers=observers)
            yield seen


def fit(strategy):
    from sklearn.linear_model import LogisticRegression

    features, violated = [], []
    for seen in searches(strategy, 0, range(2)):
        calibration = Calibration(())
        for one in seen:
            if UNCALIBRATED in one.proposal.scores:
                features.append(calibration.features(one.proposal.scores[UNCALIBRATED], one.proposal.origin))
                violated.append(one.violated)
            calibration.tell(one)
    print(LogisticRegression(fit_intercept=False).fit(features, violated).coef_[0].round(2).tolist())


def measure(strategy):
    forecast, uncalibrated, violated = np.array(
        [
            (one.proposal.scores[FORECAST], one.proposal.scores[UNCALIBRATED], one.violated)
            for seen in searches(strategy, 1, range(1000, 1002))
            for one in seen
            if FORECAST in one.proposal.scores
        ]
    ).T
    groups = np.digitize(forecast, CHANCES[1:-1])
    head("Forecast", "Simulations", "Violations forecast", "Violations found")
    for k in np.unique(groups):
        within, name = groups == k, f"{100 * CHANCES[k]:g} to {100 * CHANCES[k + 1]:g} %"
        row(name, within.sum(), f"{forecast[within].sum():.1f}", int(violated[within].sum()))
    for name, chances in {
        "calibrated": forecast,
        "uncalibrated": uncalibrated,
        "constant": violated.mean(),
    }.items():
        print(f"Brier score, {name}: {np.mean((chances - violated) ** 2):.3f}")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("measure", "fit"):
        sys.exit(__doc__)
    {"measure": measure, "fit": fit}[sys.argv[1]](sys.argv[2])
