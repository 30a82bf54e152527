"""Counterexamples as files: JSON holds the exact input, and CSV the whole trace."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError
from falsum.inputs.stimulus import Stimulus
from falsum.logic.cells import as_text
from falsum.logic.formula import Formula
from falsum.logic.trace import Trace
from falsum.questions.shrinking.shrink import Shrunk
from falsum.runs.folder import FORMAT, INFO, REPEATS, TRACES, RunFolder, find_runs
from falsum.runs.observations import load_trace, save_trace
from falsum.runs.origins import shared_subject
from falsum.runs.sharing import shareable_text
from falsum.search.initial import choices_of, portable_values
from falsum.search.result import Result, Simulation
from falsum.search.strategy import Observation, Proposal
from falsum.systems.model import Model

FOLDER = "counterexamples"
MOST_FILES = 100  # for each requirement; the journal has them all
_NAME_BYTES = 200  # of a requirement's name in a file's, which may have 255


def named_counterexamples(result: Result) -> Iterator[tuple[str, Result, Simulation]]:
    """Each with the stem of its files, and the result of the requirement that it violates."""
    prefixes = [_in_file_name(name) + "-" for name in result.requirements]
    if len({prefix.casefold() for prefix in prefixes}) < len(prefixes):
        prefixes = [f"{number}-{prefix}" for number, prefix in enumerate(prefixes, 1)]
    each = dict(zip(prefixes, result.requirements.values(), strict=True))
    for prefix, one in (each or {"": result}).items():
        for number, found in enumerate(one.counterexamples[:MOST_FILES], 1):
            yield f"{FOLDER}/{prefix}{number}", one, found


def _in_file_name(name: str) -> str:
    encoding = sys.getfilesystemencoding()
    return re.sub(r"\W", "_", name.encode(encoding, "replace")[:_NAME_BYTES].decode(encoding, "ignore"))


def named_assertions(result: Result) -> Iterator[tuple[str, Simulation]]:
    """The runs in which an assertion of the model failed, each with the stem of its files."""
    for number, found in enumerate(result.assertions, 1):
        yield f"{FOLDER}/assertion-{number}", found


def write_counterexample(run: RunFolder, stem: str, found: Simulation, formula: Formula, **more: Any) -> None:
    """The JSON file names its model and requirement, so that it replays away from its run."""
    run.write_json(
        f"{stem}.json",
        {
            "format": FORMAT,
            "formula": str(formula),
            "robustness": found.robustness,
            "simulation": found.index + 1,
            **({"assertion": shareable_text(found.assertion, run.config)} if found.assertion else {}),
            **({} if found.repeatable else {"repeatable": False}),
            **more,
            "stimulus": found.stimulus.to_json(),
            "choices": choices_of(found.model),
            **shared_subject(run),
        },
    )
    if found.recorded is not None:
        run.write(f"{stem}.csv", trace_csv(found.recorded))


def first_counterexamples(result: Result) -> Iterator[tuple[str, Result, Simulation]]:
    """The one of each requirement that gets shrunk, with the stem of the shrunk one's files."""
    for stem, one, found in named_counterexamples(result):
        if found is one.counterexamples[0]:
            yield f"{stem}-shrunk", one, found


def write_shrunk(run: RunFolder, stem: str, shrunk: Shrunk) -> None:
    facts = {
        key: getattr(shrunk, key)
        for key in ("simulations", "confirmations", "steps", "reason", "cost", "original_cost")
    }
    save_trace(run, _shrunk_trace(stem), shrunk.run.trace)
    found = replace(shrunk.run, index=shrunk.original.index, recorded=shrunk.run.trace)
    write_counterexample(run, stem, found, shrunk.formula, shrinking=facts)


def load_shrunk(run: RunFolder, result: Result) -> dict[str, Shrunk]:
    """Those that are stored, by the stem of their files."""
    shrunk = {}
    for stem, one, original in first_counterexamples(result):
        if (path := run.path / f"{stem}.json").exists():
            stored = read_counterexample(path)
            found = stored_run(result.model, stored, load_trace(run, _shrunk_trace(stem)))
            shrunk[stem] = Shrunk(run=found, original=original, formula=one.formula, **stored["shrinking"])
    return shrunk


def stored_run(model: Model, stored: Mapping[str, Any], trace: Trace | None) -> Simulation:
    """From what `read_counterexample` gives."""
    observation = Observation(
        Proposal(stored["stimulus"]),
        stored["robustness"],
        violated=True,
        repeatable=stored.get("repeatable", True),
    )
    return Simulation(model, observation, stored["simulation"] - 1, trace)


def stored_values(stored: Mapping[str, Any]) -> dict[str, Any]:
    """From what `read_counterexample` gives, in the form that `initial` takes."""
    return portable_values(stored["stimulus"], stored.get("choices", {}))


def _shrunk_trace(stem: str) -> str:
    return f"{TRACES}/{Path(stem).name}.npz"


def trace_csv(trace: Trace) -> str:
    text = io.StringIO()
    times = [f"{time:.13g}" for time in trace.time.tolist()]  # without the noise of multiplying a step
    columns = [[*map(_cell, v.tolist())] if v.dtype.kind in "UO" else v.tolist() for v in trace.values()]
    writer = csv.writer(text, lineterminator="\n")
    clock = "time"
    while clock in trace:  # a finite-state model may have a variable of that name
        clock = f"_{clock}"
    writer.writerow(map(as_text, [clock, *trace]))
    writer.writerows(zip(times, *columns, strict=True))
    return text.getvalue()


def _cell(label: Any) -> str:
    """A gap in a text signal is an empty cell."""
    return as_text(str(label)) if label == label else ""


def counterexample_files(path: str | Path) -> list[Path]:
    """The file itself, or those of a run, or of a folder of either."""
    if Path(path).is_dir() and not Path(path, INFO).exists():
        return sorted([*Path(path).glob("*.json"), *_nested_files(Path(path))])
    if Path(path).is_file():
        return [Path(path)]
    if Path(path).suffix == ".json":
        raise FalsumError(f"There is no file {path}.")
    return sorted(
        (RunFolder.open(path).path / FOLDER).glob("*.json"), key=lambda file: (len(file.name), file)
    )


def _nested_files(folder: Path) -> Iterator[Path]:
    """At any depth, since a gate must miss none. Hidden folders and repetitions hold only copies."""
    has_runs = bool(find_runs(folder))
    for inner in folder.iterdir():
        if not inner.is_dir() or inner.name.startswith(".") or (has_runs and inner.name == REPEATS):
            continue
        if (inner / INFO).exists():
            yield from inner.glob(f"{FOLDER}/*.json")
        elif not folder.resolve().is_relative_to(inner.resolve()):  # a link may lead in a circle
            yield from (file for file in inner.glob("*.json") if b'"stimulus"' in file.read_bytes())
            yield from _nested_files(inner)


def read_counterexample(path: Path) -> dict[str, Any]:
    """The file's entries, with `stimulus` as a Stimulus."""
    try:
        stored: Mapping[str, Any] = json.loads(path.read_bytes())
        return {**stored, "stimulus": Stimulus.from_json(stored["stimulus"])}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FalsumError(f"{path} is not the JSON file of a counterexample ({error!r}).") from None
