"""What tracking adds to a simulation, beside logging the same metrics through MLflow's own calls.

python benchmarks/tracking.py            time, over 3,000 simulations
python benchmarks/tracking.py memory     memory, over 100,000 simulations from the command line
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import psutil

import falsum
from falsum.runs.folder import RunFolder, find_runs
from falsum.runs.mlflow.mirror import Mirror
from falsum.runs.mlflow.store import Store
from falsum.runs.observations import Recorder
from falsum.search.strategy import Observation

UNBROKEN = "always[0,30]((speed < 500) and (rpm < 7000))"
SIMULATIONS, SAMPLE, DIRECT = 3000, 60, 200


def cpu(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def observations(strategy: str) -> list[tuple[Observation, falsum.Trace]]:
    """Real ones, with that strategy's scores and digests. Replaying them times the tracking alone."""
    seen: list[tuple[Observation, falsum.Trace]] = []
    model = falsum.load_model("transmission")
    falsum.falsify(model, UNBROKEN, strategy, budget=SAMPLE, observers=[lambda *pair: seen.append(pair)])
    return seen


def tracked(root: Path, mirror: Mirror, seen: list, count: int) -> tuple[float, float, RunFolder]:
    """CPU seconds in the search's process, and in the mirror's."""
    (process,) = psutil.Process().children()
    before, start = cpu(process), time.process_time()
    with RunFolder.create(root, "search", {"seed": 0}) as run:
        mirror.follow(run.path)
        recorder = Recorder(run)
        for i in range(count):
            recorder(*seen[i % len(seen)])
    own = time.process_time() - start
    assert not mirror.flush()
    return own, cpu(process) - before, run


def direct(root: Path, seen: list) -> float:
    """CPU seconds a simulation with one call of `log_batch` each, on the same store."""
    store = Store(root)
    from mlflow.entities import Metric

    run_id = store.client.create_run(store.experiment("direct")).info.run_id
    start = time.process_time()
    for step in range(DIRECT):
        one = seen[step % len(seen)][0]
        values = {"robustness": one.robustness, "best_robustness": one.robustness, **one.proposal.scores}
        store.client.log_batch(run_id, [Metric(key, value, 0, step) for key, value in values.items()])
    return (time.process_time() - start) / DIRECT


def measure_time(root: Path) -> None:
    print("ms a simulation   search's process   mirror's process   both   MLflow directly   ratio   kB")
    with Mirror() as mirror:
        mirror.start()
        for strategy in ("random", "dea", "auto"):
            seen = observations(strategy)
            tracked(root, mirror, seen, 5)
            own, mirrored, run = tracked(root, mirror, seen, SIMULATIONS)
            own, mirrored = (1e3 * seconds / SIMULATIONS for seconds in (own, mirrored))
            peer, both = 1e3 * direct(root, seen), own + mirrored
            size = sum(file.stat().st_size for file in run.path.glob("*.*")) / SIMULATIONS / 1e3
            times = f"{own:>19.2f}{mirrored:>19.2f}{both:>7.2f}{peer:>18.2f}"
            print(f"{strategy:<15}{times}{peer / both:>8.1f}{size:>5.1f}")


def measure_memory(root: Path, simulations: int = 100_000) -> None:
    words = [f"formula={UNBROKEN}", "strategy=random", "parameterization=fixed", "model.horizon=30"]
    words += [f"budget={simulations}", f"tracking.dir={root}", "report=false"]
    start, samples, done = time.perf_counter(), [], 0
    command = psutil.Popen([sys.executable, "-m", "falsum", *words], stdout=subprocess.DEVNULL)
    while not (journals := list(root.glob("*/journal.jsonl"))):
        time.sleep(0.2)
    with journals[0].open("rb") as journal:
        while done < simulations and command.poll() is None:
            samples.append((done, *(one.memory_info().rss / 1e6 for one in [command, *command.children()])))
            time.sleep(0.2)
            done += journal.read().count(b"\n")
    assert command.wait() == 0
    print("simulations   search's MB   mirror's MB")
    for share in (0.1, 0.25, 0.5, 0.75, 1):
        count, own, mirror = min(samples, key=lambda sample: abs(sample[0] - share * simulations))
        print(f"{count:>11,}{own:>14.0f}{mirror:>14.0f}")
    store, (run,) = Store(root), find_runs(root)
    (twin,) = store.client.search_runs([store.experiment("falsum")])
    points = len(store.client.get_metric_history(twin.info.run_id, "robustness"))
    seconds = time.perf_counter() - start
    print(f"{run.result['simulations']:,} simulations, {points:,} in MLflow, {seconds:.0f} s")


if __name__ == "__main__":
    measures = {"time": measure_time, "memory": measure_memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", nargs="?", choices=measures, default="time")
    with tempfile.TemporaryDirectory() as folder:
        measures[parser.parse_args().what](Path(folder))
