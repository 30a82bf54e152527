"""What a study spends on set-up and tracking.

    python benchmarks/studies.py

The study has 500 trials of 10 simulations, one at a time. Its peer is the same searches in a bare loop.
Times are processor time, over all of the study's processes.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import falsum
from falsum.workflows.config.requirements import load_requirement

FALSUM = str(Path(sys.executable).with_name("falsum"))
REQUIREMENTS, STRATEGIES = ["at1", "at2", "at6a", "at6b", "at6c"], ["random", "annealing"]
SEEDS, BUDGET = 50, 10
TRIALS = len(REQUIREMENTS) * len(STRATEGIES) * SEEDS


def bare() -> float:
    problems = [load_requirement(name) for name in REQUIREMENTS]
    falsum.falsify(*problems[0], "random", budget=1)  # loads the compiled code
    start = time.process_time()
    for problem in problems:
        for strategy in STRATEGIES:
            for seed in range(SEEDS):
                falsum.falsify(*problem, strategy, budget=BUDGET, seed=seed)
    return time.process_time() - start


def children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def study(folder: Path) -> tuple[float, dict[int, float]]:
    """Seconds until MLflow has every trial, and the memory of all processes in MB, by trials begun."""
    axes = f"study.requirements={REQUIREMENTS}", f"study.strategies={STRATEGIES}", f"study.seeds={SEEDS}"
    command = [FALSUM, *axes, "study.jobs=1", f"budget={BUDGET}", "report=false"]
    start, memory = children_seconds(), {}
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while True:
        with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
            assert process.wait(0.2) == 0
            return children_seconds() - start, memory
        with suppress(psutil.Error, OSError):
            begun = sum(entry.name[0].isdigit() for entry in (folder / "runs").iterdir())
            family = process, *process.children(recursive=True)
            memory[begun] = sum(one.memory_info().rss for one in family) / 1e6


def main() -> None:
    with TemporaryDirectory() as name:
        folder, searching = Path(name), bare()
        seconds, memory = study(folder)
        print(f"{TRIALS} trials: {seconds:.1f} s as a study, {searching:.1f} s in a bare loop")
        print(f"set-up and tracking: {(seconds - searching) / TRIALS:.3f} s a trial")
        fifths = {
            n: max(mb for at, mb in memory.items() if at <= n and at < TRIALS) for n in range(100, 501, 100)
        }
        print("peak memory:", ", ".join(f"{mb:.0f} MB by trial {n}" for n, mb in fifths.items()))
        print(f"run again, with nothing to do: {study(folder)[0]:.1f} s")


if __name__ == "__main__":
    main()
