"""The time and peak memory of every verb and every public Python call, on a small and on a large input.

    python benchmarks/everything.py [WORD ...]     only the rows that start with one of the words

A large input is ten times the usual size. Nothing was tuned on these inputs: a crane, the log of a cold
store, a lift, a car park's barrier and a circuit of conveyors. Each row runs in a process of its own; memory
is that of the largest process that it starts.
A command has its wall time, then its processor time in brackets. A call has its processor time.
"""

import json
import math
import os
import random
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

import falsum

os.environ["OPENBLAS_NUM_THREADS"] = "1"

FALSUM = Path(sys.executable).with_name("falsum")
CRANE = """\
import numpy as np

import falsum


def crane(t, push, wind, cable):
    pace, step, size = np.sqrt(9.81 / cable), t[1], 1 << (2 * t.size).bit_length()
    impulse = np.exp(-0.05 * t) * np.sin(pace * t) / (pace * cable) * step
    sway = np.fft.irfft(np.fft.rfft(impulse, size) * np.fft.rfft(wind - push, size))[: t.size]
    return {"sway": np.degrees(sway), "speed": np.cumsum(push) * step}


def build(samples=1000):
    inputs = {"push": (-0.3, 0.3), "wind": (0, 0.05)}
    return falsum.Model(crane, inputs, {"cable": (4, 12)}, horizon=40, step=40 / samples)
"""
BARRIER = """\
class Barrier:
    cars, paid = 0, False

    def step(self, event):
        opens = event == "enter" and self.cars < 5 or event == "leave" and self.paid
        self.cars += opens * (1 if event == "enter" else -1)
        self.paid = self.cars > 0 and (event == "pay" or self.paid and event != "leave")
        return {"open": opens, "cars": self.cars}

    def snapshot(self):
        return self.cars, self.paid

    def restore(self, state):
        self.cars, self.paid = state
"""
BREAKABLE, UNBREAKABLE = "always[0,40](abs(sway) < 5)", "always[0,40](abs(sway) < 90)"
COOLING = "always((door and temperature > 5) implies eventually[0,60](temperature < 4))"
SEARCH = f"model=crane.py:build formula='{UNBREAKABLE}'"
QUICK = f"{SEARCH} strategy=random budget=10 report=false"
STEPPER = (
    "model=stepper model.simulator=barrier.py:Barrier 'model.inputs={event:[enter,pay,leave,wait]}' "
    "model.horizon=39 formula='always(cars <= 5)'"
)


# The inputs. Each is made once, in the working directory, by a process that stays small: a child's peak
# memory starts from its parent's.


def once(make: Callable[[Path, int], object]) -> Callable[[int], str]:
    """`cold_store_csv(1000)` is the name of a file 'cold_store_1000.csv', which is made if it is missing."""
    stem, _, suffix = make.__name__.rpartition("_")

    def named(size: int) -> str:
        if not (path := Path(f"{stem}_{size}.{suffix}")).exists():
            make(path, size)
        return str(path)

    return named


@once
def cold_store_csv(path: Path, rows: int) -> None:
    noise = partial(random.Random(0).gauss, 0, 0.1)
    with path.open("w") as file:
        file.write("time,temperature,humidity,door\n")
        for k in range(rows):
            warmth = 3 + 2.5 * math.sin(k / 90) + noise()
            file.write(f"{k / 2},{warmth:.3f},{80 + noise():.2f},{k % 700 < 150:d}\n")


def lift(floors: int) -> str:
    calls = [f"call{k}" for k in range(floors)]
    lines = [f"MODULE main VAR floor : 0..{floors - 1}; up : boolean;", *(f"{c} : boolean;" for c in calls)]
    lines += ["ASSIGN init(floor) := 0; init(up) := TRUE;"]
    lines += [
        f"next(up) := case next(floor) = {floors - 1} : FALSE; next(floor) = 0 : TRUE; TRUE : up; esac;"
    ]
    lines += [f"next(floor) := up ? min(floor + 1, {floors - 1}) : max(floor - 1, 0);"]
    for k, call in enumerate(calls):
        lines += [f"next({call}) := case floor = {k} : FALSE; {call} : TRUE; TRUE : {{TRUE, FALSE}}; esac;"]
    lines += [f"CTLSPEC AG ({calls[-1]} -> AF !{calls[-1]})", "LTLSPEC G (call1 -> F floor = 1)"]
    return "\n".join([*lines, f"INVARSPEC !(call0 & floor = {floors - 1})"])


@once
def lift_smv(path: Path, floors: int) -> None:
    path.write_text(lift(floors))


@once
def conveyors_aag(path: Path, latches: int) -> None:
    """Pairs of shift registers with ten stages. No pair can disagree, but all can end in 1."""
    lanes, stages, gates = latches // 20, [], []

    def latch(source: int) -> int:
        stages.append(f"{(literal := 2 * (lanes + len(stages) + 1))} {source}")
        return literal

    def both(left: int, right: int) -> int:
        gates.append(f"{(literal := 2 * (lanes + latches + len(gates) + 1))} {left} {right}")
        return literal

    inputs, agree, full = range(2, 2 * lanes + 1, 2), 1, 1
    for one in inputs:
        other = one
        for _ in range(10):
            one, other = latch(one), latch(other)
        agree = both(agree, both(both(one, other ^ 1) ^ 1, both(one ^ 1, other) ^ 1))
        full = both(full, one)
    header = f"aag {lanes + latches + len(gates)} {lanes} {latches} 0 {len(gates)} 2"
    path.write_text("".join(f"{line}\n" for line in [header, *inputs, *stages, agree ^ 1, full, *gates]))


@once
def search_runs(path: Path, simulations: int) -> None:
    run(f"{SEARCH} strategy=random budget={simulations} tracking.dir={path} tracking.mlflow=false")


@once
def violation_runs(path: Path, count: int) -> None:
    search = QUICK.replace(UNBREAKABLE, BREAKABLE).replace("budget=10", "budget.simulations=null")
    run(f"{search} budget.counterexamples={count} tracking.dir={path} tracking.mlflow=false")


def multiply(path: Path, count: int, search: str, named: Callable[[int], str]) -> None:
    """Ten real runs, and copies of them under other seeds."""
    if count == 10:
        run(f"-m {search} strategy=random,sobol seed=range(5) tracking.dir={path} tracking.mlflow=false")
        return
    bulky = shutil.ignore_patterns("traces", "counterexamples")  # which no verb here reads
    for source in Path(named(10)).glob("2*"):
        info, config = json.loads((source / "run.json").read_text()), (source / "config.yaml").read_text()
        for copy in range(1, count // 10 + 1):
            twin = shutil.copytree(source, path / f"{source.name}-{copy}", ignore=bulky)
            (twin / "run.json").write_text(json.dumps(info | {"id": f"{info['id']}{copy}"}))
            (twin / "config.yaml").write_text(config.replace("\nseed: ", f"\nseed: {copy}"))


@once
def many_runs(path: Path, count: int) -> None:
    multiply(path, count, f"{SEARCH} budget=10 report=false", many_runs)


@once
def competition_runs(path: Path, count: int) -> None:
    multiply(path, count, "requirement=at1 budget=10 report=false shrink.simulations=0", competition_runs)


def crane(samples: int = 1000) -> Any:
    return falsum.load_model("crane.py:build", samples=samples)


def cold_store(rows: int) -> Any:
    return falsum.read_trace(cold_store_csv(rows))


def counter(bits: int) -> Any:
    carries = [" & ".join(["TRUE", *(f"b{j}" for j in range(k))]) for k in range(bits)]
    steps = [f"b{k}' <-> (b{k} xor ({carry}))" for k, carry in enumerate(carries)]
    return falsum.BooleanSystem(init=[f"!b{k}" for k in range(bits)], trans=steps)


def conjunction(parts: int) -> Callable[[], object]:
    """Another text at each call, so that no cache answers."""
    text = " and ".join(f"always[0,{k + 1}](x{k} > 1 implies eventually[0,2](y < {k}))" for k in range(parts))
    return lambda: falsum.parse(f"{text} and z < {random.random():.9f}")


class Row(NamedTuple):
    make: Callable[[int], Any]  # from a size to a command's words, or to a call without arguments
    unit: str = ""
    sizes: tuple[int, ...] = (0,)  # small, then large
    status: int = 0  # the exit status that a command must end with


SIMULATIONS, ROWS, FLOORS = ("simulations", (30, 3000)), ("rows", (1000, 10**6)), ("floors", (4, 80))
VERBS = {
    "--help": Row(lambda _: "--help"),
    "list": Row(lambda _: "list"),
    "init": Row(lambda _: f"init project{random.random()}"),
    "--cfg job": Row(lambda _: "requirement=at1 --cfg job"),
    "a misspelt key": Row(lambda _: "sed=1", status=2),
    "a misspelt signal": Row(lambda _: "formula='always[0,20](sped < 1)'", status=2),
    "the first run, which compiles": Row(lambda _: ""),
    "the default experiment": Row(lambda _: ""),
    "a search": Row(lambda n: f"{SEARCH} budget={n}", *SIMULATIONS),
    "a search of a stepper": Row(lambda n: f"{STEPPER} budget={n}", *SIMULATIONS),
    "a sweep": Row(lambda n: f"-m {QUICK} seed=range({n})", "runs", (2, 100)),
    "monitor": Row(lambda n: f"monitor '{COOLING}' {cold_store_csv(n)} --report log.html", *ROWS, status=1),
    "monitor --between": Row(
        lambda n: f"monitor '{COOLING}' {cold_store_csv(n)} --between linear --report log.html",
        *ROWS,
        status=1,
    ),
    "check": Row(lambda n: f"check {lift_smv(n)} --report lift.html", *FLOORS, status=1),
    "a check of a circuit": Row(
        lambda n: f"check {conveyors_aag(n)} --report conveyors.html", "latches", (100, 10_000), status=1
    ),
    "report": Row(lambda n: f"report --runs {search_runs(n)}", *SIMULATIONS),
    "repeat": Row(lambda n: f"repeat latest --gate --runs {search_runs(n)}", *SIMULATIONS),
    "resume": Row(
        lambda n: f"resume latest budget.simulations={n + 10} --runs {search_runs(n)}", *SIMULATIONS
    ),
    "replay": Row(lambda n: f"replay {violation_runs(n)}", "counterexamples", (1, 100)),
    "compare": Row(lambda n: f"compare --runs {many_runs(n)}", "runs", (10, 5000)),
    "compare --output": Row(lambda n: f"compare --runs {many_runs(n)} --output paper", "runs", (10, 5000)),
    "export": Row(lambda n: f"export --runs {competition_runs(n)}", "runs", (10, 2500)),
    "log": Row(lambda n: f"log --runs {many_runs(n)}", "runs", (10, 300)),
    "ui": Row(lambda n: f"ui --no-browser --runs {many_runs(n)}", "runs", (10, 300)),
}


def ratchet() -> falsum.Model:
    def clicks(t, move):
        return {"click": (move == "turn").cumsum() % 5 == 0}

    return falsum.Model(clicks, {"move": ["turn", "rest"]}, horizon=19, step=1)


CALLS = {
    "parse": Row(conjunction, "conjuncts", (1, 100)),
    "read_trace": Row(lambda n: partial(falsum.read_trace, cold_store_csv(n)), *ROWS),
    "robustness": Row(lambda n: partial(falsum.robustness, COOLING, (log := cold_store(n)).time, log), *ROWS),
    "evaluate": Row(lambda n: partial(falsum.evaluate, COOLING, cold_store(n)), *ROWS),
    "explain": Row(
        lambda n: partial(lambda log: falsum.explain(COOLING, log).sentence, cold_store(n)), *ROWS
    ),
    "load_model": Row(lambda n: partial(crane, n), "samples", (1000, 100_000)),
    "load_requirement": Row(
        lambda n: partial(falsum.load_requirement, [f"cc{k + 1}" for k in range(n)]), "requirements", (1, 5)
    ),
    "Model.simulate": Row(
        lambda n: partial(crane(n).simulate, push=0.1, wind=0, cable=5), "samples", (1000, 100_000)
    ),
    "falsify": Row(
        lambda n: partial(falsum.falsify, crane(n), UNBREAKABLE, budget=30), "samples", (1000, 100_000)
    ),
    "Result.plot": Row(
        lambda n: falsum.falsify(crane(n), BREAKABLE, "random").plot, "samples", (1000, 100_000)
    ),
    "shrink": Row(
        lambda n: partial(falsum.shrink, falsum.falsify(crane(n), BREAKABLE, "random")),
        "samples",
        (1000, 100_000),
    ),
    "track": Row(
        lambda n: partial(falsum.track, crane(), UNBREAKABLE, strategy="random", budget=n), *SIMULATIONS
    ),
    "load_result": Row(
        lambda n: partial(falsum.load_result, falsum.RunFolder.open("latest", search_runs(n))), *SIMULATIONS
    ),
    "replay": Row(lambda n: partial(falsum.replay, violation_runs(n)), "counterexamples", (1, 100)),
    "failure_region": Row(lambda n: partial(falsum.failure_region, crane(), BREAKABLE, n), *SIMULATIONS),
    "estimate": Row(lambda n: partial(falsum.estimate, crane(), BREAKABLE, n), "simulations", (100, 10_000)),
    "mine": Row(
        lambda n: partial(falsum.mine, crane(), BREAKABLE.replace("5", "limit"), budget=n),
        "simulations",
        (10, 300),
    ),
    "learn": Row(lambda n: partial(falsum.learn, ratchet(), budget=n), "simulations", (30, 1000)),
    "check": Row(lambda n: partial(falsum.check, lift_smv(n)), *FLOORS),
    "draw_states": Row(lambda n: partial(falsum.draw_states, counter(n)), "bits", (3, 7)),
    "draw_bdd": Row(lambda n: partial(falsum.draw_bdd, counter(n), "transitions"), "bits", (3, 7)),
}
# The calls that a command makes, and that are timed with it.
AS_COMMANDS = {"compare", "compose", "export", "init", "list_options", "repeat", "resume", "run", "study"}
AS_COMMANDS |= {"write_report"}


class Cost(NamedTuple):
    wall: float
    processor: float  # of all its processes
    megabytes: float
    output: str


def measure(*command: object, expected: int = 0) -> Cost:
    """A server counts as done when it has said where it listens."""
    start, output = perf_counter(), ""
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    for line in process.stdout:
        output += line
        if line.startswith("http://"):
            process.terminate()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected or "Traceback" in output:
        raise SystemExit(f"{shlex.join(process.args)} ended with status {process.returncode}:\n{output}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes, output)


def run(words: str, expected: int = 0) -> Cost:
    return measure(FALSUM, *shlex.split(words), expected=expected)


def time_verb(name: str, row: Row) -> list[str]:
    if "first run" in name:
        with TemporaryDirectory() as empty:
            figures = [measure("env", f"NUMBA_CACHE_DIR={empty}", f"XDG_CACHE_HOME={empty}", FALSUM)]
    elif row.unit:
        figures = [run(row.make(size), row.status) for size in row.sizes]
    else:
        figures = [min(run(row.make(0), row.status) for _ in range(3))]
    return [f"{cost.wall:.2f} s ({cost.processor:.2f}), {cost.megabytes:.0f} MB" for cost in figures]


def time_call(name: str, row: Row) -> list[str]:
    *_, megabytes, output = measure(sys.executable, __file__, "--call", name)
    first, small, large = (f"{s:.2f} s" if s >= 0.0995 else f"{s * 1e3:.2g} ms" for s in json.loads(output))
    return [first, small, f"{large}, {megabytes:.0f} MB"]


def processor_seconds() -> float:
    return sum(sum(getrusage(who)[:2]) for who in (RUSAGE_SELF, RUSAGE_CHILDREN))


def call_here(row: Row) -> None:
    """The first call counts Python's start, the imports and its input. The others are timed by themselves."""
    row.make(row.sizes[0])()
    seconds = [processor_seconds()]
    for call in map(row.make, row.sizes):
        start = processor_seconds()
        call()
        seconds.append(processor_seconds() - start)
    print(json.dumps(seconds))


def check_coverage() -> None:
    verbs = {path.stem for path in Path(falsum.__file__).parent.glob("cli/verbs/[!_]*.py")}
    if missing := (verbs - VERBS.keys()) | (
        {name for name in falsum.__all__ if name.islower()} - CALLS.keys() - AS_COMMANDS
    ):
        raise SystemExit(f"There is no row for {', '.join(sorted(missing))}.")


def main(words: tuple[str, ...]) -> None:
    check_coverage()
    Path("crane.py").write_text(CRANE)
    Path("barrier.py").write_text(BARRIER)
    for search in SEARCH, STEPPER:
        run(f"{search} budget=30")  # fills the caches of compiled code
    for verb in "monitor", "monitor --between":
        run(VERBS[verb].make(100_000), expected=1)
    tables = [("Command | Sizes | Small | Large", VERBS, time_verb)]
    tables += [("Call | Sizes | First call | Small | Large", CALLS, time_call)]
    for header, rows, timed in tables:
        print(f"\n| {header} |\n" + "| --- " * (header.count("|") + 1) + "|")
        for name, row in rows.items():
            if name.startswith(words or ""):
                sizes = " and ".join(f"{size:,}" for size in row.sizes) + f" {row.unit}" if row.unit else ""
                cells = [name if name.startswith(("a ", "the ")) else f"`{name}`", sizes, *timed(name, row)]
                print(f"| {' | '.join(cells)} |" + " |" * (len(row.sizes) == 1), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--call"]:
        call_here(CALLS[sys.argv[2]])
    else:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            main(tuple(sys.argv[1:]))
