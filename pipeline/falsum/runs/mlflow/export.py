"""Bringing MLflow in line with a run folder. It can be done at any moment, and any number of times."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from falsum.nested import flattened
from falsum.runs.credentials import conceal, is_secret, reveal
from falsum.runs.folder import FAILED, FINISHED, INTERRUPTED, RUNNING, TRACES, RunFolder
from falsum.runs.journal import ARRAYS, JOURNAL, read_journal, to_json
from falsum.runs.mlflow.mirror import tracking_uri
from falsum.runs.mlflow.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Run

EXPERIMENT = "falsum"
STATUS = {RUNNING: "RUNNING", FINISHED: "FINISHED", INTERRUPTED: "KILLED", FAILED: "FAILED"}
ID, OFFSET, FILES = "falsum.id", "falsum.journal_bytes", "falsum.files"  # tags: whose mirror, and how far
NOT_METRICS = {"step", "time", "seed", "seconds"}
BATCH = 900  # points
MOST_ENTRIES, MOST_PARAMS = 1000, 100  # MLflow's client splits a larger call, and sends its tags first
MANY = 50  # runs, beyond which one query for what is done beats asking about each
LONGEST_VALUE = 5000

Point = tuple[str, float, int, int]  # key, value, time in milliseconds, step


class Stores:
    """A context manager that opens each store once.

    `uri` overrides where the runs were meant to go; an empty one is the mlflow.db beside them.
    """

    def __init__(self, uri: str | None = None) -> None:
        self.uri = uri
        self._open: dict[tuple[Path, str | None], Store] = {}

    def of(self, run: RunFolder) -> Store:
        place = run.path.resolve().parent, self._uri(run)
        if place not in self._open:
            self._open[place] = Store(*place)
        return self._open[place]

    def catch_up(self, runs: Iterable[RunFolder]) -> dict[Path, str]:
        """Sync the runs. Returns what went wrong, by folder."""
        problems: dict[Path, str] = {}
        unreachable: dict[str | None, str] = {}
        done: dict[Store, set[tuple[str, str]]] = {}
        runs = list(runs)
        for run in runs:
            uri = None
            try:
                if (uri := self._uri(run)) in unreachable:
                    problems[run.path] = unreachable[uri]
                    continue
                store = self.of(run)
                if store not in done:
                    done[store] = store.tag_pairs(ID, FILES) if len(runs) > MANY else set()
                if not done[store] or (run.info["id"], files_stamp(run)) not in done[store]:
                    sync(store, run)
            except Exception as error:  # whatever a store raises, the folders are safe
                cause = (str(error) or repr(error)).splitlines()[0].partition(" with exception ")[0]
                problems[run.path] = conceal(cause)[:300]
                if uri and _is_network(error):
                    unreachable[uri] = problems[run.path]
        return problems

    def _uri(self, run: RunFolder) -> str | None:
        return reveal(tracking_uri(run)) if self.uri is None else self.uri

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for store in self._open.values():
            store.settle()


def _is_network(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, OSError) or _is_network(error.__context__))


def sync(store: Store, run: RunFolder) -> None:
    status = run.status  # before the journal is read: a run seen as ended has nothing more to add
    if status == RUNNING and run.empty:
        return  # it may yet be refused as bad input
    with store.lock("sync"):
        twin = _twin(store, run)
    if twin is None:
        return
    client, run_id = store.client, twin.info.run_id
    unsent = Unsent({key: text for key, text in params(run.config).items() if key not in twin.data.params})
    for record, end in read_journal(run.path, int(twin.data.tags.get(OFFSET, 0))):
        if len(unsent.points) >= BATCH:
            unsent.send(store, run_id)
        unsent.points += _step_metrics(record)
        unsent.tags[OFFSET] = end
    if status == RUNNING:
        if twin.info.status != STATUS[status]:
            client.update_run(run_id, STATUS[status])
    elif twin.data.tags.get(FILES) != (stamp := files_stamp(run)) or twin.info.status != STATUS[status]:
        for file in _artifacts(run):
            inside = file.parent.relative_to(run.path)
            client.log_artifact(run_id, str(file), inside.as_posix() if inside.parts else None)
        with redirect_stdout(StringIO()):  # where MLflow prints links
            client.set_terminated(run_id, STATUS[status], _end(run))
        result = run.result or {}
        unsent.points += _final_metrics(run, result)
        unsent.tags |= {key: result[key] for key in ("verdict", "reason") if result.get(key)} | {FILES: stamp}
    unsent.send(store, run_id)


@dataclass
class Unsent:
    """What waits for the next call to MLflow, which costs as much as fifty points."""

    params: dict[str, str]
    points: list[Point] = field(default_factory=list)
    tags: dict[str, Any] = field(default_factory=dict)

    def send(self, store: Store, run_id: str) -> None:
        """Tags are stored last, since they say what is done. MLflow ignores a point that it has."""
        from mlflow.entities import Metric, Param, RunTag

        metrics = [Metric(*point) for point in self.points]
        params = [Param(*item) for item in self.params.items()]
        tags = [RunTag(key, _text(value)) for key, value in self.tags.items()]
        if len(params) > MOST_PARAMS or len(metrics) + len(params) + len(tags) > MOST_ENTRIES:
            store.client.log_batch(run_id, metrics, params, synchronous=True)
            metrics, params = [], []
        if metrics or params or tags:
            store.client.log_batch(run_id, metrics, params, tags, synchronous=True)
        self.params, self.points, self.tags = {}, [], {}


def experiment_of(run: RunFolder) -> str:
    return str(run.config.get("tracking", {}).get("experiment") or EXPERIMENT)


def files_stamp(run: RunFolder) -> str:
    """Changes whenever a file of the run does."""
    files = [(file.name, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in _artifacts(run)]
    return sha256(repr(files).encode()).hexdigest()[:16]


def params(config: Mapping[str, Any]) -> dict[str, str]:
    flat = flattened({key: value for key, value in config.items() if key != "tracking"})
    return {
        _key(key): "(hidden)" if is_secret(key) and isinstance(value, str) else _text(value)
        for key, value in flat
        if value is not None
    }


def _twin(store: Store, run: RunFolder) -> "Run | None":
    """The folder's run in MLflow, created if need be; None if someone has deleted it there."""
    client, experiment, wanted = store.client, store.experiment(experiment_of(run)), params(run.config)
    identity = re.sub(r"\W", "", run.info["id"])
    twins = store.find(experiment, ID, identity)
    twin = next((found for found in twins if found.info.lifecycle_stage == "active"), None)
    if twins and twin is None:
        return None
    outdated = twin if twin and not twin.data.params.items() <= wanted.items() else None
    if twin is None or outdated:
        tags = {_key(key): _text(value) for key, value in run.tags.items()}
        tags |= {ID: identity, "kind": run.kind, "folder": run.name}
        twin = client.create_run(experiment, _milliseconds(run.info["started"]), tags, run.info["label"])
    if outdated:  # params cannot change, so a run resumed with another budget is mirrored afresh
        client.delete_run(outdated.info.run_id)
    return twin


def _step_metrics(record: Mapping[str, Any]) -> Iterator[Point]:
    for key, value in (*record.items(), *record.get("scores", {}).items()):
        if _is_number(value) and key not in NOT_METRICS:
            yield _key(key), float(value), round(record["time"] * 1000), record["step"]


def _final_metrics(run: RunFolder, result: Mapping[str, Any]) -> list[Point]:
    """A figure that the journal also has, step by step, is kept apart from that curve."""
    first = next(run.records(), {})
    curves = {"robustness", *first, *first.get("scores", {})}
    figures = {key: value for key, value in result.items() if _is_number(value)}
    if "verdict" in result:
        figures["violated"] = result["verdict"] == "violated"
    return [
        (_key(f"final_{key}" if key in curves - {"violated", "seconds"} else key), float(value), _end(run), 0)
        for key, value in figures.items()
    ]


def _artifacts(run: RunFolder) -> list[Path]:
    files = (file for file in run.path.rglob("[!.]*") if file.is_file() and not file.is_symlink())
    return sorted(file for file in files if file.name != ARRAYS and file.parent.name != TRACES)


def _end(run: RunFolder) -> int:
    if run.info["ended"]:
        return _milliseconds(run.info["ended"])
    journal = run.path / JOURNAL
    return round(journal.stat().st_mtime * 1000) if journal.exists() else _milliseconds(run.info["started"])


def _milliseconds(moment: str) -> int:
    return round(datetime.fromisoformat(moment).timestamp() * 1000)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and (type(value) is float or abs(value) < 1e308)


def _key(name: str) -> str:
    """MLflow takes few characters in a key, and none that looks like a path."""
    return re.sub(r"[^\w. -]|^\.", "_", name, flags=re.ASCII)[:250] or "_"


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else to_json(value))[:LONGEST_VALUE]
