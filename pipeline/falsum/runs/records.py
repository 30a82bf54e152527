"""What a repetition needs of a run and is compared with. A study's folder holds one for each trial."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

from falsum.errors import FalsumError
from falsum.runs.folder import FINISHED, RunFolder, versions, write_whole
from falsum.runs.journal import to_json
from falsum.runs.project import ARCHIVE, packed, recorded_files
from falsum.runs.sharing import shareable
from falsum.runs.sources import search_code
from falsum.runs.trials import digest
from falsum.type_check import checked

STUDIES = "studies"  # beside the runs: a folder for each study's tables, curves and records
TRIALS = "trials.jsonl"
_OUTCOME = ("verdict", "simulations", "counterexamples", "first_counterexample", "failed_assertions")
_NOT_FIGURES = ("seconds", "shrink_simulations", "confirmations")


@dataclass(frozen=True)
class Record:
    name: str  # of the run's folder
    info: dict[str, Any]  # run.json
    config: dict[str, Any]
    outcome: dict[str, Any]
    simulations: list[list[Any]]  # the digest of each one's input, its robustness, and whether it violated

    @classmethod
    def of(cls, run: RunFolder) -> Self:
        if run.status != FINISHED or not (result := run.result):
            raise FalsumError(f"{run.path} has not finished, so it has no outcome to repeat.")
        simulations = [
            [digest(record["stimulus"])[:8], record["robustness"], record["violated"]]
            for record in run.records()
            if "stimulus" in record  # a model check's rounds depend on how its engines raced
        ]
        return cls(run.name, run.info, run.config, _outcome(result, run.kind), simulations)

    @property
    def files(self) -> dict[str, str]:
        return recorded_files(self.info)

    @property
    def label(self) -> str:
        return self.info["label"]


def _outcome(result: Mapping[str, Any], kind: str) -> dict[str, Any]:
    if kind == "check":
        return {f"property {i}": one["verdict"] for i, one in enumerate(result["properties"], 1)}
    outcome = {key: result[key] for key in _OUTCOME if key in result}
    for name, one in result.get("requirements", {}).items():
        outcome |= {f"{key} of {name}": value for key, value in _outcome(one, kind).items()}
    if kind != "search":  # a question's figures are its outcome
        figures = {key: value for key, value in result.items() if isinstance(value, int | float)}
        outcome |= {key: value for key, value in figures.items() if key not in _NOT_FIGURES}
    return outcome


def study_folder(root: str | Path, name: str) -> Path:
    return Path(root, STUDIES, re.sub(r"\W", "_", name))


def write_study(folder: Path, trials: Sequence[RunFolder]) -> None:
    """The folder then repeats without the trials' own. It may be published, so it gets no free text."""
    known: dict[str, Record] = {}
    with suppress(OSError, FalsumError):  # journals are slow to read, so a record is made once
        known = {record.name: record for record in read_study(folder)}
    records = [
        known[run.name] if run.name in known and known[run.name].info == run.info else Record.of(run)
        for run in trials
    ]
    lines = (to_json(vars(record) | {"config": shareable(record.config)}) + "\n" for record in records)
    write_whole(folder / TRIALS, "".join(lines))
    if archive := packed(files_of(records)):
        write_whole(folder / ARCHIVE, archive)
    else:
        (folder / ARCHIVE).unlink(missing_ok=True)


def read_study(folder: Path) -> list[Record]:
    kinds, records = Record.__annotations__ | {"simulations": list}, []  # too many to check one by one
    for number, line in enumerate((folder / TRIALS).read_bytes().splitlines(), 1):
        try:
            if line.strip():
                stored = checked(json.loads(line), dict, "record")
                records.append(Record(**{key: checked(stored.get(key), kinds[key], key) for key in kinds}))
        except (ValueError, FalsumError) as error:
            reason = getattr(error, "msg", error)  # without JSON's own count of lines
            raise FalsumError(f"{folder / TRIALS} is damaged at line {number}: {reason}") from None
    return records


def files_of(records: Iterable[Record]) -> dict[str, str]:
    return {name: version for record in records for name, version in record.files.items()}


def differences(there: Mapping[str, Any], here: Mapping[str, Any] | None) -> Iterator[str]:
    """Between the run.json of a run and of its repetition, if that has one. Each is a sentence."""
    for name, version in there["versions"].items():
        if (today := versions().get(name, "not installed")) != version:
            yield f"{name} was {version}, and is {today} here."
    if there.get("code") not in (None, search_code()):
        yield "Falsum's own search code differs."
    if here is None:
        return
    old, new = recorded_files(there), recorded_files(here)
    for name, version in old.items():
        if name not in new:
            yield f"{name} was not read here."
        elif "+" in version:
            yield f"{name} was edited while the original ran."
        elif new[name] != version:
            yield f"{name} differs."
    if there.get("observed"):
        yield from (f"{name} was read only here." for name in new if name not in old)


def changed_outcome(there: Record, here: Record) -> list[str]:
    return [
        _change(key, value, here.outcome.get(key))
        for key, value in there.outcome.items()
        if here.outcome.get(key) != value
    ]


def first_difference(there: Record, here: Record) -> tuple[int, str] | None:
    """The number of the first simulation that differs, from 1, and how it does."""
    for number, (old, new) in enumerate(zip_longest(there.simulations, here.simulations), 1):
        if old is None or new is None:
            return number, f"it ran only {'here' if new else 'in the original'}"
        if old[0] != new[0]:
            return number, "it has another input"
        if old[1] != new[1]:
            return number, f"for the same input, {_change('robustness', old[1], new[1])}"
        if old[2] != new[2]:
            return number, f"for the same input, {_change('violated', old[2], new[2])}"
    return None


def _change(name: str, *values: Any) -> str:
    old, new = ("none" if value is None else value for value in values)
    return f"{name.replace('_', ' ')} was {old}, and is {new} here"
