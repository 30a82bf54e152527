"""What MLflow gets to show of a run folder: params, tags, metrics and files."""

import math
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from falsum.nested import flattened
from falsum.runs.credentials import is_secret
from falsum.runs.folder import CONFIG, TRACES, RunFolder
from falsum.runs.journal import ARRAYS, JOURNAL, to_json
from falsum.runs.origins import holds_free_text
from falsum.runs.sharing import shareable

NOT_METRICS = {"step", "time", "seed", "seconds"}
RESULT_TAGS = ("verdict", "reason", "final_robustness")
HEADLINE = "best_robustness"  # the metric by which runs are compared
VARIED = "varied"  # the tag with what sets a run apart in its sweep
LONGEST_KEY, LONGEST_VALUE = 250, 5000  # characters that MLflow takes


class Point(NamedTuple):
    key: str
    value: float
    milliseconds: int
    step: int


def run_name(run: RunFolder) -> str:
    """What a sweep varies comes first, since MLflow's lists show only the start of a name."""
    return _text(", ".join(filter(None, [run.tags.get(VARIED), run.info["label"]])))[:LONGEST_KEY]


def params(run: RunFolder) -> dict[str, str]:
    settings = flattened({name: value for name, value in shareable(run.config).items() if name != "tracking"})
    return {
        _key(name): "(hidden)" if is_secret(name) and isinstance(value, str) else _text(value)
        for name, value in settings
        if value is not None
    }


def first_tags(run: RunFolder) -> dict[str, str]:
    tags = {_key(name): _text(value) for name, value in run.tags.items()}
    return tags | {"kind": run.kind, "folder": run.name}


def final_tags(result: Mapping[str, Any]) -> dict[str, str]:
    tags = {name: _text(result[name]) for name in ("verdict", "reason") if result.get(name)}
    if result.get("robustness") in (math.inf, -math.inf):
        tags["final_robustness"] = str(result["robustness"])
    return tags


def step_metrics(record: Mapping[str, Any]) -> Iterator[Point]:
    for name, value in (*record.items(), *record.get("scores", {}).items()):
        if _is_finite(value) and name not in NOT_METRICS:
            yield Point(_key(name), float(value), round(record["time"] * 1000), record["step"])


def final_metrics(run: RunFolder, result: Mapping[str, Any]) -> list[Point]:
    """A figure that the journal also has, step by step, is kept apart from that curve."""
    first = next(run.records(), {})
    curves = {"robustness", *first, *first.get("scores", {})} - {"violated", "seconds"}
    figures = {name: value for name, value in result.items() if _is_finite(value)}
    if "verdict" in result:
        figures["violated"] = result["verdict"] == "violated"
    return [
        Point(_key(f"final_{name}" if name in curves else name), float(value), end_time(run), 0)
        for name, value in figures.items()
    ]


def artifacts(run: RunFolder) -> list[Path]:
    """The files that go as they are. config.yaml goes in its shareable form."""
    files = [file for file in run.path.rglob("[!.]*") if file.is_file() and not file.is_symlink()]
    if holds_free_text(run):
        files = [file for file in files if file.suffix in (".csv", ".png")]
    return sorted(file for file in files if file.name not in (ARRAYS, CONFIG) and file.parent.name != TRACES)


def files_stamp(run: RunFolder) -> str:
    """Changes whenever a file of the run does."""
    files = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in artifacts(run)]
    return sha256(repr([files, run.info["ended"]]).encode()).hexdigest()[:16]


def start_time(run: RunFolder) -> int:
    return _milliseconds(run.info["started"])


def end_time(run: RunFolder) -> int:
    if run.info["ended"]:
        return _milliseconds(run.info["ended"])
    journal = run.path / JOURNAL
    return round(journal.stat().st_mtime * 1000) if journal.exists() else start_time(run)


def _milliseconds(moment: str) -> int:
    return round(datetime.fromisoformat(moment).timestamp() * 1000)


def _is_finite(value: Any) -> bool:
    """MLflow would show infinity as 1.8e308. A count of states may be too large for a float."""
    return type(value) in (int, float) and abs(value) < 1e308


def _key(name: str) -> str:
    """MLflow takes few characters in a key, and none that looks like a path."""
    return re.sub(r"[^\w. -]|^\.", "_", name, flags=re.ASCII)[:LONGEST_KEY] or "_"


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else to_json(value)
    return text.encode(errors="backslashreplace").decode()[:LONGEST_VALUE]
