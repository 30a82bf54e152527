"""Runs and steps until a state machine gives its forbidden reply, for `auto` and for AALpy.

    python benchmarks/stateful.py [--machines NAME ...] [--modes whole steps snapshots] [--seeds 10] [--aalpy]

The machines of real software are read from the folder `stateful` in FALSUM_REFERENCE_DATA. The generated
ones (see machines.py) need no data. A figure is all that was spent on all seeds, over the successes.
"""

import argparse
import json
import os
import random
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from machines import FAMILIES, Table

import falsum

LENGTH = 40
BUDGETS = {"whole": {"simulations": 20_000}, "steps": {"steps": 50_000}, "snapshots": {"steps": 20_000}}
AALPY_RUNS = 60_000
CHEAP_FOR_AALPY = 1000  # runs, by its recorded figure


class Meter:
    """Counts at the machine itself, so that nothing that a tool spends is missed."""

    def __init__(self, table: Table) -> None:
        self.table, self.runs, self.steps = table, 0, 0
        self.numbers = {command: number for number, command in enumerate(table.commands)}

    def step(self, state: int, command: str) -> tuple[int, str]:
        self.steps += 1
        table, number = self.table, self.numbers[command]
        return table.next[state][number], table.replies[table.reply[state][number]]


def model_of(meter: Meter, mode: str) -> falsum.Model:
    class Stepper:
        def __init__(self) -> None:
            self.state = 0

        def step(self, command: str) -> dict[str, str]:
            self.state, reply = meter.step(self.state, command)
            return {"reply": reply}

    class Branching(Stepper):
        def snapshot(self) -> int:
            return self.state

        def restore(self, state: int) -> None:
            self.state = state

    def whole(t: np.ndarray, command: np.ndarray) -> dict[str, list[str]]:
        meter.runs += 1
        machine = Stepper()
        return {"reply": [machine.step(one)["reply"] for one in command.tolist()]}

    options = {"inputs": {"command": meter.table.commands}, "horizon": LENGTH - 1, "step": 1}
    if mode == "whole":
        return falsum.Model(whole, **options)
    return falsum.load_model("stepper", simulator=Stepper if mode == "steps" else Branching, **options)


def with_falsum(table: Table, mode: str, seed: int, most: int | None) -> tuple[bool, int, int]:
    """Whether it succeeded, its cost, and its proposals."""
    meter = Meter(table)
    budget = {name: min(limit, most or limit) for name, limit in BUDGETS[mode].items()}
    formula = f'always(reply != "{table.forbidden}")'
    result = falsum.falsify(model_of(meter, mode), formula, budget=budget, seed=seed)
    return bool(result.counterexamples), meter.runs if mode == "whole" else meter.steps, result.simulations


class Finished(Exception):
    """AALpy has no other way to stop."""


def with_aalpy(table: Table, learner: str, seed: int) -> tuple[bool, int, int]:
    """Whether it succeeded, its runs and its steps. Its runs are as long or short as it likes."""
    from aalpy import SUL, learning_algs
    from aalpy.oracles import RandomWpMethodEqOracle

    meter = Meter(table)

    class System(SUL):
        state, reply = 0, None

        def pre(self) -> None:
            self.state, meter.runs = 0, meter.runs + 1

        def post(self) -> None:
            if meter.runs >= AALPY_RUNS:
                raise Finished

        def step(self, letter: str) -> str:
            self.state, self.reply = meter.step(self.state, letter)
            if self.reply == table.forbidden:
                raise Finished
            return self.reply

    random.seed(seed)
    system, learn = System(), getattr(learning_algs, f"run_{learner}")
    with suppress(Finished):
        learn(
            table.commands,
            system,
            RandomWpMethodEqOracle(table.commands, system),
            "mealy",
            print_level=0,
        )
    return system.reply == table.forbidden, meter.runs, meter.steps


def per_success(outcomes: list[tuple[bool, int, int]], column: int) -> float:
    successes = sum(outcome[0] for outcome in outcomes)
    return sum(outcome[column] for outcome in outcomes) / successes if successes else np.inf


def stored_machines() -> dict[str, dict]:
    folder = os.environ.get("FALSUM_REFERENCE_DATA")
    files = sorted(Path(folder, "stateful").glob("*.json")) if folder else []
    return {file.stem: json.loads(file.read_text(encoding="utf-8")) for file in files}


def aalpy_line(tables: dict[int, Table], recorded: dict | None) -> str:
    if recorded and not (recorded["simulations"] or np.inf) < CHEAP_FOR_AALPY:
        return f"{recorded['simulations']} runs, {recorded['steps']} steps (recorded, not run here)"
    learners = [
        [with_aalpy(tables[seed], name, seed) for seed in tables] for name in ("KV", "Lstar", "Lsharp")
    ]
    runs, steps = (min(per_success(outcomes, column) for outcomes in learners) for column in (1, 2))
    return f"{runs:.0f} runs, {steps:.0f} steps (the best of KV, L* and L# for each)"


def main() -> None:
    stored = stored_machines()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--machines", nargs="+", choices=[*stored, *FAMILIES], default=[*stored, *FAMILIES])
    parser.add_argument("--modes", nargs="*", choices=BUDGETS, default=list(BUDGETS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--most", type=int, help="a lower budget of runs or steps")
    parser.add_argument("--aalpy", action="store_true")
    given = parser.parse_args()
    seeds, costs = range(given.first_seed, given.first_seed + given.seeds), {mode: [] for mode in given.modes}
    for name in given.machines:
        data = stored.get(name)
        tables = {
            seed: Table(*(data[key] for key in Table._fields))
            if data
            else FAMILIES[name](np.random.default_rng(seed))
            for seed in seeds
        }
        for mode in given.modes:
            started = time.process_time()
            outcomes = [with_falsum(tables[seed], mode, seed, given.most) for seed in seeds]
            pace = 1000 * (time.process_time() - started) / sum(outcome[2] for outcome in outcomes)
            costs[mode].append(per_success(outcomes, 1))
            solved = f"{sum(outcome[0] for outcome in outcomes)}/{len(seeds)}"
            print(
                f"{name:14}{mode:10}{solved:>6}{costs[mode][-1]:8.0f}  {pace:.1f} ms a simulation", flush=True
            )
        if given.aalpy:
            print(f"{name:14}AALpy     {aalpy_line(tables, data and data['aalpy'])}", flush=True)
    for mode, own in costs.items():
        print(f"Geometric mean, {mode}: {np.exp(np.log(own).mean()):.0f}")


if __name__ == "__main__":
    main()
