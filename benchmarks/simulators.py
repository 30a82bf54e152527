"""Expected simulations on third-party simulators, or on the cheap problems of scenarios.py, as Markdown.

    python benchmarks/simulators.py [PROBLEM...] [--scenarios] [--strategy NAME...] [--seeds N] [--budget N]
                                    [--parameterization NAME]

The simulators need an environment of their own, with Falsum and the packages in simulators.txt.
Seeds begin at 1,000; development used those below 200.
"""

import os
from argparse import ArgumentParser
from functools import partial

import scenarios
import simulator_problems
from falsification import head, mean, row, trials

FIRST_SEED = 1000


def main() -> None:
    parser = ArgumentParser(usage=__doc__)
    parser.add_argument("problems", nargs="*")
    parser.add_argument("--scenarios", action="store_true")
    parser.add_argument("--strategy", nargs="+", default=["auto"])
    parser.add_argument("--parameterization", default="adaptive")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--budget", type=int, default=500)
    options = parser.parse_args()
    os.environ["PYBAMM_DISABLE_TELEMETRY"] = "true"

    known = scenarios.PROBLEMS | simulator_problems.PROBLEMS
    seeds, table = range(FIRST_SEED, FIRST_SEED + options.seeds), []
    head("Problem", *(f"`{strategy}`" for strategy in options.strategy))
    for name in options.problems or (scenarios if options.scenarios else simulator_problems).PROBLEMS:
        problem = known[name]()
        run = partial(trials, problem, seeds, options.budget, parameterization=options.parameterization)
        table.append([run(strategy=one) for one in options.strategy])
        row(f"`{name}`", *table[-1])
    row("Geometric mean", *map(mean, zip(*table, strict=True)))


if __name__ == "__main__":
    main()
