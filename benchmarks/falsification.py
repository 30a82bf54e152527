"""Simulations to a counterexample: the tables of docs/results.md, as Markdown.

    python benchmarks/falsification.py TABLE

The tables are records, instance2, second, classical, rare, workers, ablation, invariance and gaussian.
The measure is expected simulations: all that the trials spent, over those that found a counterexample.
With no success it is at least what was spent, which is printed after ">" and used in the means.
`auto` was last tuned on seeds below 200.
"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import rare_conditions
import scenarios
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
NICHES = {
    "dynamics": "footbridge", "bisection": "cc4", "repetition": "nn", "episodes": "compressor",
    "novelty": "heartbeat", "extremes": "cavitation", "shapes": "at51, Instance 2", "descents": "ripples",
    "surface": "windows",
}  # fmt: skip
SLOW_TO_FALSIFY = [
    "f16_sideslip", "pump_short_cycle", "fire_flow", "reactor_relight", "heater_settling", "hopper_landing",
    "highway_lane_change", "grid_voltage",
]  # fmt: skip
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


def seeds(count: int) -> range:
    return range(1000, 1000 + count)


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
        result = trials(falsum.load_requirement(name), seeds(20), 1500)
        ratios.append(record / result.expected)
        row(name, record, result, f"{ratios[-1]:.2f}")
    row("Geometric mean", "", "", f"**{geometric_mean(ratios):.2f}**")


def instance2() -> None:
    head("Requirement", "`auto`", "`random`, fixed")
    for name in ("at51", "at54"):
        problem = falsum.load_requirement(name, instance=2)
        uniform = trials(problem, seeds(20), 300, strategy="random", parameterization="fixed")
        row(name, trials(problem, seeds(20), 300), uniform)


def second() -> None:
    head("Problem", "`auto`")
    results = []
    for name, problem in second_suite().items():
        results.append(trials(problem, seeds(10), 300))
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


def rare() -> None:
    head("Problem", "`auto`", "`random`")
    for name, problem in rare_conditions.PROBLEMS.items():
        row(name, *(trials(problem, seeds(10), 300, strategy=one) for one in ("auto", "random")))


def workers() -> None:
    """On the third-party simulators, which must be installed, that need more than 30 simulations."""
    from simulator_problems import PROBLEMS

    head("Problem", "Rounds with eight workers")
    for name in SLOW_TO_FALSIFY:
        row(f"`{name}`", rounds(PROBLEMS[name](), seeds(20), 1000, 8))


def ablation() -> None:
    """Each proposer on a problem of the kind that it is for."""
    known = rare_conditions.PROBLEMS | second_suite()
    known |= {name: scenarios.PROBLEMS[name]() for name in ("ripples", "windows")}
    known["at51, Instance 2"] = falsum.load_requirement("at51", instance=2)
    head("Left out", "Problem", "With it", "Without")
    for proposer, name in NICHES.items():
        problem = known.get(name) or falsum.load_requirement(name)
        both = (PROPOSERS, [one for one in PROPOSERS if one != proposer])
        row(f"`{proposer}`", name, *(trials(problem, seeds(12), 80, strategy={"proposers": p}) for p in both))


def invariance() -> None:
    """On problems of scenarios.py; only `pipes` has choices."""
    head("Problem", "As written", "Ranges moved, choices reordered")
    results = []
    for name in ("pipes", "crossing", "ripples", "windows", "tolerances"):
        model, formula = scenarios.PROBLEMS[name]()
        results.append([trials((one, formula), seeds(20), 500) for one in (model, disguised(model))])
        row(name, *results[-1])
    row("Geometric mean", *map(mean, zip(*results, strict=True)))


def disguised(model: falsum.Model, shift: float = -500, stretch: float = 30) -> falsum.Model:
    """The same model, with its real parameters in other units and its choices in another order."""
    real = [name for name, one in model.parameters.items() if one.kind == "real"]
    parameters = {
        name: (shift + stretch * one.low, shift + stretch * one.high)
        if name in real
        else replace(one, choices=one.choices[1::2] + one.choices[::2])
        for name, one in model.parameters.items()
    }

    def function(*time: np.ndarray, **values: Any) -> Any:
        return model.function(*time, **values | {name: (values[name] - shift) / stretch for name in real})

    axis = {"horizon": model.horizon, "step": model.step} if model.timed else {}
    return falsum.Model(function, parameters=parameters, **axis)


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
        table.__name__: table
        for table in (records, instance2, second, classical, rare, workers, ablation, invariance, gaussian)
    }
    if len(sys.argv) != 2 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    tables[sys.argv[1]]()
