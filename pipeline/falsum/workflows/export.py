"""Stored runs in the CSV form that ARCH-COMP's falsification category takes for validation."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from falsum.errors import FalsumError
from falsum.inputs.stimulus import Stimulus
from falsum.output_files import Output, output_file
from falsum.plurals import counted
from falsum.report.comparison import statistics
from falsum.runs.folder import RUNS, RunFolder
from falsum.runs.searches import stored_model
from falsum.runs.trials import Trial
from falsum.workflows.compare import rows_of, selected_runs, stored_trials
from falsum.workflows.session import Listener

COLUMNS = ["system", "property", "instance", "seed", "simulations", "total time", "falsified", "robustness"]
COLUMNS += ["stop time", "parameters", "input"]


def export(
    *selection: str | Path,
    output: str | Path = "validation",
    runs: str | Path = RUNS,
    listener: Listener | None = None,
) -> list[Path]:
    """Write the runs that `compare` would select as files for ARCH-COMP's validator, and return their paths.

    The validator pools all lines of a requirement, so each method gets a file of its own in `output`.
    """
    listener, eligible, left_out = listener or Listener(), [], Counter[str]()
    for run in selected_runs(selection, runs, listener):
        if reason := _why_not(run.config):
            left_out[reason] += 1
        else:
            eligible.append(run)
    for reason, count in left_out.items():
        listener.warn(f"Left out {counted(count, 'run')}: {reason}.")
    if not eligible:
        raise FalsumError("None of the selected runs is on an ARCH-COMP benchmark as Falsum ships it.")
    methods: dict[str, list[statistics.Row]] = {}
    for row in rows_of(stored_trials(eligible, listener), listener):
        methods.setdefault(row.method, []).append(row)
    paths: list[Path] = []
    for method, rows in methods.items():
        _require_distinct(rows)
        stem = re.sub(r"[^\w.]+", "-", method)[:100].strip("-.")
        taken = any(path.stem.lower() == stem.lower() for path in paths)
        name = f"{stem}-{len(paths) + 1}.csv" if taken else f"{stem}.csv"
        paths.append(output_file(Path(output, name), Output.VALIDATION, "--output"))
    for path, rows in zip(paths, methods.values(), strict=True):
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow(COLUMNS)
            writer.writerows(_line(trial) for row in rows for trial in row.trials)
    return paths


@cache
def _shipped(package: str, name: str) -> Any:
    """Never the file of that name in the user's conf/."""
    return yaml.safe_load(files(package).joinpath(name).read_text(encoding="utf-8"))


def _benchmark(requirement: Any) -> dict[str, Any] | None:
    systems = _shipped("falsum.models", "arch_comp.yaml")
    return next((system for system in systems if str(requirement) in system["properties"]), None)


def _why_not(config: Mapping[str, Any]) -> str | None:
    """The validator judges by name, so a run with another formula or plant must not pass under that name."""
    name = config["requirement"].get("name")
    if not (benchmark := _benchmark(name)):
        return f"'{name or config['requirement']['formula']}' is not one requirement of ARCH-COMP"
    requirement = dict(_shipped("falsum.conf", f"requirement/{name}.yaml"))
    model = _shipped("falsum.conf", f"model/{requirement.pop('model')}.yaml")
    free = {"model", "instance", *benchmark.get("free", ())}
    for group, shipped in ("requirement", requirement), ("model", model):
        for key in sorted({*shipped, *config[group]} - free):
            if (config[group].get(key) or None) != (shipped.get(key) or None):
                return f"'{group}.{key}' is not as ARCH-COMP's {name} has it"
    return None


def _instance(config: Mapping[str, Any]) -> int:
    model = config["model"]
    return model.get("instance") or _shipped("falsum.conf", f"model/{model['name']}.yaml")["instance"]


def _require_distinct(rows: Iterable[statistics.Row]) -> None:
    seen: dict[tuple[str, int], str] = {}
    for row in rows:
        config = _run_of(row.trials[0]).config
        other = seen.setdefault((config["requirement"]["name"], _instance(config)), row.requirement)
        if other != row.requirement:
            raise FalsumError(
                f"The validator would pool '{other}' with '{row.requirement}'. Select one of them."
            )


def _run_of(trial: Trial) -> RunFolder:
    assert trial.run, "it was read from a folder"
    return trial.run


def _line(trial: Trial) -> list[Any]:
    """With every sample: the validator holds a coarser input on a grid of its own, which moves its jumps."""
    run = _run_of(trial)
    name, model, record = run.config["requirement"]["name"], stored_model(run), _evidence(run)
    benchmark, values = _benchmark(name) or {}, Stimulus.from_json(record["stimulus"]).values(model)
    columns = [model.time, *(values[signal] for signal in benchmark.get("inputs", ()))]
    samples = zip(*(column.tolist() for column in columns), strict=True)
    return [
        benchmark["system"],
        benchmark["properties"][name],
        _instance(run.config),
        trial.seed,
        trial.simulations,
        trial.seconds,
        "yes" if trial.falsified else "no",
        record["robustness"],
        model.horizon,
        _matrix([[values.get(one, one) for one in benchmark.get("parameters", ())]]),
        _matrix(samples),
    ]


def _evidence(run: RunFolder) -> dict[str, Any]:
    """The first counterexample, or else the closest simulation. Shrinking had no share in the count."""
    closest, least = None, math.inf
    for record in run.records():
        if record["violated"]:
            return record
        if record["robustness"] is not None and record["robustness"] <= least:
            closest, least = record, record["robustness"]
    if closest is None:
        raise FalsumError(f"{run.path} holds no simulation that was judged.")
    return closest


def _matrix(rows: Iterable[Iterable[float]]) -> str:
    """As MATLAB writes one, with exact floats."""
    return f"[{'; '.join(' '.join(repr(float(value)) for value in row) for row in rows)}]"
