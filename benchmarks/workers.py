"""What worker processes cost and gain: python benchmarks/workers.py [MEASURE]

overhead    time a simulation in the loop, in a worker and on Dask, beside a bare loop and a standard pool
memory      resident memory of the search and its worker during 100,000 simulations
throughput  a fixed budget on 8 workers and on one, with a simulator that sleeps 0.5 s
latency     time to the first counterexample on 8 workers and on one, with the same sleep, on requirements
            or problems of the second suite, which may be named after it
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from copy import copy

import numpy as np
import psutil

import falsum

SLEEP, WORKERS = 0.5, 8
SAFE = "always(y < 2)"
SEEDS = range(8)
SLOW_TO_FALSIFY = ("ccx", "nnb", "recloser", "flare")
HARD = 20  # simulations that one worker needs on average, for a problem to count


def gain(t, u):
    return {"y": 0.5 * u}


def trivial(samples):
    return falsum.Model(gain, {"u": (0, 1)}, horizon=samples - 1, step=1)


def slow(model):
    function, model = model.function, copy(model)
    model.function, model.builtin = lambda t, **values: time.sleep(SLEEP) or function(t, **values), False
    return model


def timed(call, *arguments, **options):
    start = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - start, result


def pace(model, budget=2000, **options):
    """The median milliseconds from one simulation's end to the next."""
    ends = []
    observers = [lambda *_: ends.append(time.perf_counter())]
    falsum.falsify(model, SAFE, "random", "fixed", budget, observers=observers, **options)
    return 1e3 * np.median(np.diff(ends))


def bare_pace(model, budget=2000):
    """The same proposals, simulations and monitoring, with no loop around them."""
    from falsum.logic.monitor import Monitor
    from falsum.search.loop import Search

    search = Search(model, SAFE, "random", "fixed")
    monitor, ends = Monitor([search.problem.formula], model.time), []
    for _ in range(budget):
        monitor.evaluate(gain(model.time, **search.strategy.ask().stimulus.values(model)))
        ends.append(time.perf_counter())
    return 1e3 * np.median(np.diff(ends))


def overhead():
    from distributed import LocalCluster

    for samples in 101, 5001:
        model = trivial(samples)
        bare, inline, isolated = bare_pace(model), pace(model), pace(model, isolate=True)
        with ProcessPoolExecutor(1) as pool:
            trips = [timed(lambda t: pool.submit(gain, t, t).result(), model.time)[0] for _ in range(1000)]
        print(
            f"{samples} samples, ms a simulation: bare {bare:.3f}, the loop adds {inline - bare:.3f}, "
            f"isolation adds {isolated - inline:.3f} (ProcessPoolExecutor: {1e3 * np.median(trips):.3f})"
        )
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster:
        print(f"Dask adds {pace(model, 200, cluster=cluster.scheduler_address) - inline:.1f}")


def memory():
    budget = 100_000
    me, done = psutil.Process(), iter(range(1, budget + 1))

    def watch(*_):
        if (count := next(done)) in (1000, budget // 2, budget):
            worker = max(child.memory_info().rss for child in me.children(recursive=True))
            print(
                f"after {count:,}: search {me.memory_info().rss / 1e6:.1f} MB, worker {worker / 1e6:.1f} MB"
            )

    falsum.falsify(trivial(1001), SAFE, "random", "fixed", budget, isolate=True, observers=[watch])


def throughput():
    budget = 64
    falsum.falsify(trivial(101), SAFE, budget=20)  # loads the compiled code
    one, many = (
        timed(falsum.falsify, slow(trivial(101)), SAFE, budget=budget, workers=n)[0] for n in (1, WORKERS)
    )
    print(
        f"{budget} simulations: one worker {one:.1f} s, "
        f"{WORKERS} workers {many:.1f} s, {one / many:.1f} times as fast"
    )


def latency(*names):
    """One worker's sleep is added, not slept. Several really sleep. Figures are totals over successes."""
    from second_suite import PROBLEMS

    from falsum.workflows.config.requirements import load_requirement

    for name in names or SLOW_TO_FALSIFY:
        model, formula = PROBLEMS.get(name) or load_requirement(name)
        falsum.falsify(model, formula, budget=12)
        ones = [timed(falsum.falsify, model, formula, budget=2000, seed=seed) for seed in SEEDS]
        found = sum(bool(result.counterexamples) for _, result in ones)
        alone = sum(result.simulations for _, result in ones) / found
        if alone < HARD:
            print(f"{name}: one worker needs only {alone:.0f} simulations")
            continue
        one = sum(seconds + SLEEP * result.simulations for seconds, result in ones) / found
        *spent, successes = np.sum([race(slow(model), formula, seed) for seed in SEEDS], axis=0)
        whole, searching, together = np.array(spent) / successes
        print(
            f"{name}: one worker {alone:.0f} simulations, {one:.1f} s; {WORKERS} workers {together:.0f} "
            f"simulations, {whole:.1f} s ({one / whole:.1f} times as soon), or {searching:.1f} s without "
            f"starting and stopping them ({one / searching:.1f} times)"
        )


def race(model, formula, seed):
    """Seconds in all, seconds from the first simulation to the decisive one, simulations, and success."""
    ends = []
    observers = [lambda *_: ends.append(time.perf_counter())]
    whole, result = timed(
        falsum.falsify, model, formula, budget=2000, seed=seed, workers=WORKERS, observers=observers
    )
    last = result.counterexamples[0].index if result.counterexamples else -1
    return whole, ends[last] - ends[0] + SLEEP, result.simulations, last >= 0


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (overhead, memory, throughput, latency)}
    for name in sys.argv[1:2] or measures:
        measures[name](*sys.argv[2:])
