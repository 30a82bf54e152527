"""Simulations to a counterexample: the tables of docs/results.md, as Markdown.

    python benchmarks/falsification.py records|instance2|second|classical|ablation|niches|gaussian

The measure is expected simulations: all that the trials spent, over those that found a counterexample.
With no success it is at least what was spent, which is printed after ">" and used in the means.
The strategies were developed on seeds from 1,000 up.
"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import lfilter

import falsum
from falsum.search.judge import Judge
from falsum.search.loop import Search
from falsum.search.strategies.auto.proposer import BUILT_IN as PROPOSERS

# Mean simulations of the best tool of ARCH-COMP 2025, as quoted in Table 1 of arXiv 2609.20752
RECORDS = {
    "at1": 4.8, "at2": 2.1, "at51": 8.7, "at52": 1.3, "at53": 1.1, "at54": 2.4, "at6a": 7.4,
    "at6b": 6.2, "at6c": 5.9, "at6abc": 6.4, "cc1": 3.6, "cc2": 3.0, "cc3": 5.7, "cc4": 176.7,
    "cc5": 31.4, "ccx": 110.5, "nn": 2.0, "nnb": 30.9, "nnx": 192.3, "f16": 1.0, "sc": 45.1,
}  # fmt: skip
CLASSICAL = ["random", "annealing", "cross_entropy", "cmaes", "nelder_mead"]
PARAMETERIZATIONS = ["fixed", "adaptive"]


class Trials(NamedTuple):
    spent: int
    found: int
    count: int

    @property
    def expected(self) -> float:
        return self.spent / max(self.found, 1)

    def __str__(self) -> str:
        figure = f"{self.expected:,.{1 if self.expected < 100 else 0}f}"
        if not self.found:
            return f"> {figure}"
        return figure if self.found == self.count else f"{figure} ({self.found}/{self.count})"


def trials(problem: tuple[falsum.Model, Any], seeds: range, budget: int, **options: Any) -> Trials:
    spent = found = 0
    for seed in seeds:
        result = falsum.falsify(*problem, budget=budget, seed=seed, **options)
        spent += result.simulations
        for counterexample in result.counterexamples:
            trace = problem[0].simulate(**counterexample.values)
            assert falsum.evaluate(problem[1], trace).verdict == "violated"
            found += 1
    return Trials(spent, found, len(seeds))


def rounds(problem: tuple[falsum.Model, Any], seeds: range, budget: int, workers: int) -> Trials:
    """Counts rounds in which `auto` is asked for one input a worker, and then told of them all."""
    spent = found = 0
    for seed in seeds:
        search = Search(*problem, seed=seed)
        model, strategy, judge = search.model, search.strategy, Judge(*problem)
        for _ in range(budget // workers):
            spent, violated = spent + 1, False
            for proposal in [strategy.ask() for _ in range(workers)]:
                trace = model.simulate(**proposal.stimulus.values(model))
                observation = replace(judge.observe(proposal, trace), digest=strategy.digest(trace))
                strategy.tell(observation)
                violated |= observation.violated
            if violated:
                found += 1
                break
    return Trials(spent, found, len(seeds))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def head(*cells: object) -> None:
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


def mean(results: Iterable[Trials]) -> str:
    return f"{geometric_mean(result.expected for result in results):,.1f}"


def second_suite() -> dict[str, tuple[falsum.Model, str]]:
    from second_suite import PROBLEMS

    return PROBLEMS


def records() -> None:
    head("Requirement", "Record", "`auto`", "Record / `auto`")
    ratios = []
    for name, record in RECORDS.items():
        result = trials(falsum.load_requirement(name), range(200, 230), 1500)
        ratios.append(record / result.expected)
        row(name, record, result, f"{ratios[-1]:.2f}")
    row("Geometric mean", "", "", f"**{geometric_mean(ratios):.2f}**")


def instance2() -> None:
    head("Requirement", "`auto`")
    for name in [*(name for name in RECORDS if name != "f16"), "afc27", "afc29", "afc33", "pm"]:
        row(name, trials(falsum.load_requirement(name, instance=2), range(100, 110), 300))
    row("pm, Instance 1", trials(falsum.load_requirement("pm"), range(100, 110), 300))


def second() -> None:
    head("Problem", "`auto`")
    results = []
    for name, problem in second_suite().items():
        results.append(trials(problem, range(100, 130), 1000))
        row(name, results[-1])
    row("Geometric mean", mean(results))


def classical() -> None:
    head("Strategy", *second_suite(), "Geometric mean")
    for strategy in CLASSICAL:
        for parameterization in PARAMETERIZATIONS:
            options = {"strategy": strategy, "parameterization": parameterization}
            results = [
                trials(problem, range(100, 110), 1000, **options) for problem in second_suite().values()
            ]
            row(f"`{strategy}`, {parameterization}", *results, mean(results))


def parameters_only() -> dict[str, tuple[falsum.Model, str]]:
    """The two suites have only one such problem each. These four were used in development."""

    def point(t: np.ndarray, **parameters: float) -> dict[str, np.ndarray]:
        offset = np.array(list(parameters.values())) - np.sin(np.arange(len(parameters))) / 2
        return {"cone": 0 * t + np.linalg.norm(offset), "bowl": 0 * t + (np.cumsum(offset) ** 2).sum()}

    def throw(t: np.ndarray, speed: float, angle: float, delay: float) -> dict[str, np.ndarray]:
        way = speed * np.maximum(t - delay, 0)
        return {"dx": way * np.cos(angle) - 30 + 2 * t, "dy": way * np.sin(angle) - 12}

    def peak(t: np.ndarray, w: float, damping: float, pace: float, force: float) -> dict[str, np.ndarray]:
        turn, loss = (0.02 * w) ** 2, 0.04 * w * damping
        swing = lfilter([0, turn], [1, turn + loss - 2, 1 - loss], force * np.sin(pace * t))
        return {"y": swing * np.exp(-((w - 3.1) ** 2) / 4)}

    def box(size: int) -> falsum.Model:
        return falsum.Model(point, parameters={f"p{k}": (-1, 1) for k in range(size)}, horizon=1, step=1)

    ranges = {"speed": (2, 9), "angle": (0, 1.5), "delay": (0, 4)}
    tunings = {"w": (1, 6), "damping": (0.06, 0.5), "pace": (1, 6), "force": (0.2, 1)}
    return {
        "peak": (falsum.Model(peak, parameters=tunings, horizon=20, step=0.02), "always(abs(y) < 7.3)"),
        "cone": (box(12), "cone > 0.45"),
        "bowl": (box(6), "bowl > 0.02"),
        "throw": (
            falsum.Model(throw, parameters=ranges, horizon=12, step=0.01),
            "always(hypot(dx, dy) > 0.02)",
        ),
    }


def ablation() -> None:
    suites = [{name: falsum.load_requirement(name) for name in RECORDS}, second_suite(), parameters_only()]
    variants: dict[str, dict[str, Any]] = {"nothing": {}, "the probes": {"probes": False}}
    variants |= {f"`{name}`": {"proposers": [p for p in PROPOSERS if p != name]} for name in PROPOSERS}
    head("Left out", "ARCH-COMP", "Second suite", "Parameters only")
    for label, options in variants.items():
        strategy = {"name": "auto", **options}
        row(
            label,
            *(mean(trials(p, range(100, 108), 150, strategy=strategy) for p in s.values()) for s in suites),
        )


def niches() -> None:
    """Proposers that serve few problems, on more seeds than the ablation can afford."""
    head("Problem", "Left out", "With it", "Without")
    for label, problem, proposer, seeds in [
        ("nn", falsum.load_requirement("nn"), "repetition", 60),
        ("at51, Instance 2", falsum.load_requirement("at51", instance=2), "shapes", 16),
        ("A resonance over four parameters", parameters_only()["peak"], "processes", 16),
    ]:
        both = (
            trials(problem, range(100, 100 + seeds), 200, strategy={"proposers": proposers})
            for proposers in (PROPOSERS, [p for p in PROPOSERS if p != proposer])
        )
        row(f"{label}, {seeds} seeds", f"`{proposer}`", *both)


def gaussian() -> None:
    names = ["at1", "at6a", "at6b", "at6c", "phi1", "phi2", "phi3"]
    strategies = {
        "`dea`": ("dea", 150),
        "`dea`, one process": ({"name": "dea", "per_part": False}, 150),
        "`gp_ucb`": ("gp_ucb", 150),
        "`random`": ("random", 1000),
    }
    head("Strategy", *names, "Geometric mean")
    for label, (strategy, budget) in strategies.items():
        for parameterization in PARAMETERIZATIONS:
            options = {"strategy": strategy, "parameterization": parameterization}
            results = [
                trials(falsum.load_requirement(name), range(100, 120), budget, **options) for name in names
            ]
            row(f"{label}, {parameterization}", *results, mean(results))


if __name__ == "__main__":
    tables = {
        table.__name__: table for table in (records, instance2, second, classical, ablation, niches, gaussian)
    }
    if len(sys.argv) != 2 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    tables[sys.argv[1]]()
