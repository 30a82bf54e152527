"""Processor time to a counterexample, beside psy-taliro on the same compiled plants.

    python benchmarks/psy_taliro.py PYTHON [REQUIREMENT ...]

PYTHON is an interpreter that has psy-taliro 3.2 and numba: psy-taliro cannot share an environment with Hydra.

psy-taliro gets its simulated annealing, its fastest monitor (Banquo, 5 to 40 times as fast as RTAMT on these
formulas), only the signals that the formula reads, and the PCHIP control points of its ARCH-COMP 2024 entry.
Falsum gets its defaults. Both stop at the first violation, or else after 1,500 simulations. A trial that
stops there counts for the time that it took, so its tool's mean is a lower bound.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"

ROOT = Path(__file__).resolve().parents[1]
BUDGET = 1500


class Problem(NamedTuple):
    plant: str
    points: dict[str, int]  # control points of each input
    formula: str  # in Banquo's notation


class Trial(NamedTuple):
    found: bool
    simulations: int
    search: float  # seconds, with the imports done and the compiled code loaded
    process: float  # seconds for a new Python that does only this search


PROBLEMS = {
    "at1": Problem("transmission", {"throttle": 7, "brake": 3}, "always{0,20} (speed <= 120)"),
    "at6a": Problem(
        "transmission",
        {"throttle": 7, "brake": 3},
        "(always{0,30} (rpm <= 3000)) -> (always{0,4} (speed <= 35))",
    ),
    "cc5": Problem(
        "cars",
        {"throttle": 10, "brake": 10},
        "always{0,72} (eventually{0,8} ((always{0,5} (1.0*y1 + -1.0*y2 <= -9.0))"
        " -> (always{5,20} (1.0*y4 + -1.0*y5 <= -9.0))))",
    ),
    "sc": Problem("condenser", {"steam": 18}, "always{30,35} ((87.0 <= pressure) and (pressure <= 87.5))"),
}


def peer_search(name: str, seed: int, outcome: str) -> None:
    """Runs in psy-taliro's environment, into which it imports the plant from this checkout."""
    import numpy as np
    import staliro
    from staliro.optimizers import DualAnnealing
    from staliro.specifications import Banquo

    sys.path.insert(0, str(ROOT / "pipeline"))
    import falsum

    falsum.__path__.append(str(ROOT))
    problem = PROBLEMS[name]
    plant = falsum.load_model(problem.plant)
    plant.simulate(**{key: rules.low for key, rules in plant.inputs.items()})
    read, times = [key for key in plant.outputs if key in problem.formula], plant.time.tolist()
    last, costs = {}, []

    class Plant(staliro.models.Model):  # `blackbox` would interpolate the inputs one sample at a time
        def simulate(self, inputs):
            last.update({key: signal.at_times(plant.time) for key, signal in inputs.signals.items()})
            outputs = plant.function(plant.time, **{key: np.array(values) for key, values in last.items()})
            rows = zip(*(outputs[key].tolist() for key in read), strict=True)
            states = [dict(zip(read, row)) for row in rows]  # noqa: B905 (a keyword slows this loop)
            return staliro.models.Result(times=times, states=states, extra=None)

    class Violated(Exception):
        """Ends the search at once: `min_cost` overlooks a violation by the first sample."""

    class Monitor(Banquo):
        def evaluate(self, trace):
            result = super().evaluate(trace)
            costs.append(result.value)
            if result.value < 0:
                raise Violated
            return result

    start = process_time()
    signals = {}
    for key, rules in plant.inputs.items():
        moments = np.linspace(0, plant.horizon, problem.points[key]).tolist()
        signals[key] = staliro.SignalInput(control_points=dict.fromkeys(moments, (rules.low, rules.high)))
    options = staliro.TestOptions(tspan=(0, plant.horizon), signals=signals, iterations=BUDGET, seed=seed)
    with suppress(Violated):
        staliro.test(Plant(), Monitor.parse_stl(problem.formula), DualAnnealing(), options)
    Path(outcome).write_text(json.dumps([process_time() - start, costs, last]))
    os._exit(0)  # freeing every trace that it has kept is no part of the search


def process_seconds(*command: object) -> float:
    before = os.times()
    subprocess.run([str(word) for word in command], check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def theirs(python: str, name: str, seed: int) -> Trial:
    import falsum

    with TemporaryDirectory() as folder:
        outcome = Path(folder, "outcome.json")
        process = process_seconds(python, __file__, "--peer", name, seed, outcome)
        search, costs, inputs = json.loads(outcome.read_text())
    model, formula = falsum.load_requirement(name)
    if not math.isclose(
        falsum.evaluate(formula, model.simulate(**inputs)).robustness, costs[-1], abs_tol=1e-6
    ):
        raise SystemExit(f"The tools disagree on the robustness of {name}.")
    return Trial(costs[-1] < 0, len(costs), search, process)


def ours(name: str, seed: int) -> Trial:
    import falsum

    script = (
        f"import falsum; falsum.falsify(*falsum.load_requirement({name!r}), budget={BUDGET}, seed={seed})"
    )
    process = process_seconds(sys.executable, "-c", script)
    problem = falsum.load_requirement(name)
    falsum.falsify(*problem, budget={"simulations": 40, "counterexamples": 40}, seed=0)  # loads what it uses
    start = process_time()
    result = falsum.falsify(*problem, budget=BUDGET, seed=seed)
    return Trial(result.verdict == "violated", result.simulations, process_time() - start, process)


def row(name: str, own: list[Trial], peer: list[Trial]) -> str:
    cells = [
        f"`{name}`",
        ", ".join(f"{sum(t.found for t in trials)}/{len(trials)}" for trials in (own, peer)),
    ]
    a, b = (Trial(*map(fmean, zip(*trials, strict=True))) for trials in (own, peer))
    bound = {(True, True): "", (True, False): "> ", (False, True): "< "}.get(
        (a.found == 1, b.found == 1), "? "
    )
    cells.append(f"{a.simulations:.0f}, {b.simulations:.0f}")
    for x, y in (a.search, b.search), (a.process, b.process):
        cells += [f"{x:.3g}, {y:.3g}", f"{bound}{y / x:.1f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("python", metavar="PYTHON")
    parser.add_argument("names", nargs="*", default=list(PROBLEMS), metavar="REQUIREMENT")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    print("Each pair of means is Falsum's, then psy-taliro's.\n")
    print("| Requirement | Falsified | Simulations | Search, s | Ratio | Whole process, s | Ratio |")
    print("| --- " * 7 + "|")
    for name in arguments.names:
        seeds = range(1001, 1001 + arguments.seeds)
        pairs = [(ours(name, seed), theirs(arguments.python, name, seed)) for seed in seeds]
        print(row(name, *map(list, zip(*pairs, strict=True))), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        peer_search(sys.argv[2], int(sys.argv[3]), sys.argv[4])
    main()
