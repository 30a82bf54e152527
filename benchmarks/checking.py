"""Time `falsum check` beside NuSMV and ABC, in processor time over all processes, and compare the answers.

    python benchmarks/checking.py CORPUS --nusmv PATH/TO/NuSMV   # the models that take NuSMV 0.1 s or more
    python benchmarks/checking.py CORPUS --answers               # all verdicts, state counts and diameters
    python benchmarks/checking.py CORPUS/hard                    # circuits run beside ABC
    python benchmarks/checking.py CORPUS/hard --bare             # without ABC and CUDD, as on Windows

CORPUS is a folder of models with an expected.json. The tools run from the command line and print their
counterexamples. NuSMV gets the flags or engine that were best for each model; without --nusmv, its recorded
times stand in. Each run is stopped after 20 s of processor time, which then counts as its time.
"""

import argparse
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

import falsum
from falsum.checking.settings import abc_program

LIMIT = 20.0
_INDUCTION = "go_bmc\ncheck_invar_bmc_inc -a zigzag -k 40\nquit\n"
_VERDICT = re.compile(r"^(HOLDS|VIOLATED|UNKNOWN|VACUOUS) ", re.MULTILINE)


def timed(command: list[str], limit: float, env: dict[str, str] | None = None) -> tuple[float, str | None]:
    """Processor seconds, and what it printed; None if it was stopped."""
    before = sum(os.times()[2:4])
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env)
        while True:
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
                break
            with suppress(psutil.Error):
                if sum(sum(p.cpu_times()[:4]) for p in [process, *process.children(recursive=True)]) > limit:
                    process.kill()
                    process.wait()
                    return limit, None
        output.seek(0)
        return sum(os.times()[2:4]) - before, output.read()


def peer_seconds(path: Path, entry: dict[str, Any], arguments: argparse.Namespace, scratch: Path) -> float:
    if path.suffix == ".aig" and abc_program() and not arguments.bare:
        script = f"read_aiger {path}; logic; undc; strash; zero; fold; pdr -s -f"
        return timed([str(abc_program()), "-s", "-q", script], arguments.limit)[0]
    if "nusmv" not in entry:
        return math.nan
    by_bdds, by_sat = (entry["nusmv"][key] or LIMIT for key in ("best_cpu_s", "sat_cpu_s"))
    if not arguments.nusmv:
        return min(by_bdds, by_sat)
    best_flags = (entry["nusmv"]["best_flags"] or "").replace("default", "").split()
    (scratch / "induction").write_text(_INDUCTION)
    flags = ["-source", str(scratch / "induction")] if by_sat < by_bdds else best_flags
    command = [arguments.nusmv, *flags, *["-pre", "cpp"] * entry["cpp"], str(path)]
    seconds, printed = timed(command, arguments.limit)
    return by_sat if "unknown command" in (printed or "") else seconds  # it was built without SAT


def compare_times(models: dict[str, Any], arguments: argparse.Namespace, scratch: Path) -> int:
    command = [shutil.which("falsum", path=Path(sys.executable).parent) or "falsum", "check"]
    command += ["--seconds", "600", *arguments.options.split()]
    env = dict(os.environ)
    if arguments.bare:
        (scratch / "pyosys.py").touch()  # it hides the package that has ABC
        command, env["PYTHONPATH"] = [*command, "--library", "oxidd"], str(scratch)
    ours = theirs = 0.0
    decided = wrong = 0
    print(f"{'processor seconds':<42}{'Falsum':>8}{'peer':>8}")
    for name, entry in models.items():
        path = arguments.corpus / entry.get("file", name)
        seconds, printed = timed([*command, str(path)], arguments.limit, env)
        verdicts = [word.lower().replace("vacuous", "holds") for word in _VERDICT.findall(printed or "")]
        is_decided = bool(verdicts) and "unknown" not in verdicts and seconds <= arguments.limit
        known = entry.get("answers", {}) if is_decided else {}
        differing = [k for k, answer in known.items() if verdicts[int(k)] != answer["verdict"]]
        peer = peer_seconds(path, entry, arguments, scratch)
        remark = f"  differs on {differing}" if differing else "" if is_decided else "  not decided"
        print(f"{name:<42}{seconds:8.2f}{peer:8.2f}{remark}", flush=True)
        ours, theirs, decided, wrong = (
            ours + seconds,
            theirs + peer,
            decided + is_decided,
            wrong + len(differing),
        )
    print(f"{f'{decided} of {len(models)} decided, {wrong} answers differ':<42}{ours:8.2f}{theirs:8.2f}")
    return wrong


def compare_answers(corpus: Path, models: dict[str, Any]) -> int:
    answers = counts = wrong = 0
    for name, entry in models.items():
        result = falsum.check(corpus / entry["file"])
        pairs = [
            (
                one.text,
                {"holds": True, "violated": False}.get(one.verdict) if one.value is None else one.value,
                known["result"],
            )
            for one, known in zip(result, entry["properties"], strict=True)
        ]
        answers += len(pairs)
        if (states := entry["reachable_states"]) is not None:
            counts += 1
            close = math.isclose(result.reachable_states or 0, states, rel_tol=0 if states < 1e6 else 1e-5)
            pairs += [("states", states if close else result.reachable_states, states)]
            pairs += [("diameter", result.diameter, entry["diameter"])]
        for what, found, known in pairs:
            if found != known:
                wrong += 1
                print(f"{name}: {what}: {found}, but NuSMV says {known}", flush=True)
    print(f"{len(models)} models, {answers} answers, {counts} state counts and diameters: {wrong} differ.")
    return wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("corpus", type=Path)
    add("--nusmv", metavar="PATH", help="the NuSMV binary")
    add("--answers", action="store_true", help="compare answers instead of times")
    add("--bare", action="store_true", help="do without ABC and CUDD")
    add("--limit", type=float, default=LIMIT, help="processor seconds for each run")
    add("--options", default="", help="further options for falsum check")
    add("--only", metavar="REGEX", default="", help="the models whose name matches")
    arguments = parser.parse_args()
    listed = json.loads((arguments.corpus / "expected.json").read_text())
    models = {name: e for name, e in listed.get("models", listed).items() if re.search(arguments.only, name)}
    if arguments.answers:
        return int(bool(compare_answers(arguments.corpus, models)))
    models = {name: entry for name, entry in models.items() if entry.get("difficulty") != "trivial"}
    with tempfile.TemporaryDirectory() as scratch:
        return int(bool(compare_times(models, arguments, Path(scratch))))


if __name__ == "__main__":
    sys.exit(main())
