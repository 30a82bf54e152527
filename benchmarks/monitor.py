"""Time falsum.robustness beside sentil, the fastest STL monitor on PyPI, and in continuous time beside RTAMT.

    pip install --no-deps --target build/peers sentil==0.3.1 rtamt==0.4.10 antlr4-python3-runtime==4.7
    PYTHONPATH=build/peers python benchmarks/monitor.py [samples] [continuous] [online]

All start from a formula that they have seen before. Falsum and sentil start from NumPy arrays, and RTAMT from
its own lists. The first table's last column leaves out the time that sentil takes to make its trace object,
which a caller with one formula cannot do.
"""

import math
import sys
import timeit
from collections.abc import Callable
from functools import partial
from itertools import product
from time import process_time

import numpy as np

import falsum
from falsum.logic.online import OnlineMonitor

STEP = 0.01
FORMULAS = {  # {end} lets the outer window cover the whole trace
    "always": "always[0,{end}](x < 5)",
    "nested": "always[0,{end}](eventually[0,5](x > 0))",
    "until": "always[0,{end}]((x > -5) until[0,1] (y > 1))",  # narrow: sentil's time grows with the window
    "implications": "(always[0,{end}]((x > 2) implies (eventually[1,3](y < 1))))"
    " and (always[0,{end}]((y < -0.5) implies (always[1,5](z > 0))))"
    " and (always[0,{end}]((z < 1.5) implies (eventually[3,5](x < 0))))",
}


def seconds(*calls: Callable[[], object]) -> list[float]:
    """Processor time: the best of three rounds, in which the calls take turns."""
    numbers = [max(1, int(0.03 / min(timeit.repeat(call, number=1, repeat=2)))) for call in calls]
    rounds = [
        [timeit.timeit(c, timer=process_time, number=n) / n for c, n in zip(calls, numbers, strict=True)]
        for _ in range(3)
    ]
    return np.min(rounds, axis=0).tolist()


def case(name: str, grid: str, size: int) -> tuple[str, np.ndarray, dict[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    time = np.arange(size) * STEP
    if grid == "uneven":
        time[1:] += rng.uniform(0, STEP / 2, size - 1)
    text = FORMULAS[name].format(end=math.floor(time[-1]) - 6)
    paces = {
        signal: pace for signal, pace in zip("xyz", (0.7, 1.1, 0.3), strict=True) if f"({signal} " in text
    }
    return (
        text,
        time,
        {signal: 3 * np.sin(time * pace) + rng.normal(0, 0.1, size) for signal, pace in paces.items()},
    )


def warm(
    text: str, time: np.ndarray, signals: dict[str, np.ndarray], between: str | None
) -> Callable[[], float]:
    call = partial(falsum.robustness, text, time, signals, between)
    for _ in range(1 + 100_000 // time.size):  # the first few calls on a short trace are interpreted
        call()
    return call


def beside_sentil(text: str, time: np.ndarray, signals: dict[str, np.ndarray]) -> str:
    import sentil

    formula, trace, ours = (
        sentil.Formula.parse(text),
        sentil.Trace(time, signals),
        warm(text, time, signals, None),
    )
    if not math.isclose(ours(), formula.robustness(trace), abs_tol=1e-9):
        raise SystemExit(f"The monitors disagree on {text}")
    own, peer, bare = seconds(
        ours, lambda: formula.robustness(sentil.Trace(time, signals)), lambda: formula.robustness(trace)
    )
    return f"{own * 1e3:.3f} | {peer * 1e3:.3f} | {peer / own:.1f} | {bare / own:.1f}"


def beside_rtamt(text: str, time: np.ndarray, signals: dict[str, np.ndarray]) -> str:
    import rtamt

    specification = rtamt.StlDenseTimeSpecification()
    for name in signals:
        specification.declare_var(name, "float")
    specification.spec = text
    specification.parse()
    lists = [[name, np.column_stack([time, values]).tolist()] for name, values in signals.items()]
    held, linear = (warm(text, time, signals, between) for between in ("hold", "linear"))
    if not math.isclose(held(), specification.evaluate(*lists)[0][1], abs_tol=1e-9):
        raise SystemExit(f"The monitors disagree on {text}")
    *own, peer = seconds(held, linear, lambda: specification.evaluate(*lists))
    return " | ".join([*(f"{one * 1e3:.2f}" for one in (*own, peer)), *(f"{peer / one:.0f}" for one in own)])


def online(text: str, time: np.ndarray, signals: dict[str, np.ndarray]) -> str:
    samples = [dict(zip(signals, row, strict=True)) for row in np.column_stack([*signals.values()]).tolist()]

    def follow() -> OnlineMonitor:
        monitor = OnlineMonitor([falsum.parse(text)])
        for now, sample in zip(time.tolist(), samples, strict=True):
            monitor.add(now, sample)
        return monitor

    monitor = follow()
    adding, asking = seconds(follow, monitor.evaluate)
    return f"{adding / time.size * 1e6:.1f} | {asking * 1e6:.0f} | {monitor.rows:,}"


TABLES = {  # what to measure, on how many samples, and the columns that it fills
    "samples": (
        beside_sentil,
        (3_001, 1_000_000),
        "Falsum, ms | sentil, ms | Ratio | Ratio, trace made beforehand",
    ),
    "continuous": (
        beside_rtamt,
        (3_001,),
        "Hold, ms | Linear, ms | RTAMT, ms | Ratio, hold | Ratio, linear",
    ),
    "online": (online, (10_000, 100_000), "A sample, µs | An evaluation, µs | Rows kept"),
}


def main() -> None:
    for measure, sizes, columns in (TABLES[table] for table in sys.argv[1:] or TABLES):
        print(f"\n| Formula | Grid | Samples | {columns} |\n" + "| --- " * (4 + columns.count("|")) + "|")
        for grid, size, name in product(("even", "uneven"), sizes, FORMULAS):
            print(f"| {name} | {grid} | {size:,} | {measure(*case(name, grid, size))} |", flush=True)


if __name__ == "__main__":
    main()
