"""Bringing a run's entry in MLflow in line with its folder, at any moment and any number of times."""

import re
from contextlib import redirect_stdout
from io import StringIO
from typing import TYPE_CHECKING

from falsum.runs.folder import CONFIG, FAILED, FINISHED, INTERRUPTED, RUNNING, RunFolder, as_yaml
from falsum.runs.journal import read_journal
from falsum.runs.mlflow import content
from falsum.runs.mlflow.content import Point
from falsum.runs.mlflow.store import Store, experiment_of
from falsum.runs.sharing import shareable

if TYPE_CHECKING:
    from mlflow.entities import Run

STATUS = {RUNNING: "RUNNING", FINISHED: "FINISHED", INTERRUPTED: "KILLED", FAILED: "FAILED"}
# Tags that say whose entry it is, and how much it has: of the journal, of the files, and of the resumes.
ID, OFFSET, FILES, RESUMES = "falsum.id", "falsum.journal_bytes", "falsum.files", "falsum.resumes"
_OF_ONE_ENTRY = {OFFSET, FILES, *content.RESULT_TAGS}  # not passed on to the entry that replaces it
BATCH = 900  # points in a call, which costs as much as fifty of them. MLflow takes 1,000.


def update_entry(store: Store, run: RunFolder, entries: "list[Run] | None" = None) -> None:
    """`entries` are those that the run had a moment ago. If they show that it is done, nothing is asked."""
    status = run.status  # before the journal is read: a run seen as ended has nothing more to add
    if status == RUNNING and run.empty:
        return  # it may yet be refused as bad input
    if entries and any(_is_complete(store, run, entry, status) for entry in entries):
        return
    experiment = store.experiment(experiment_of(run))
    with store.lock():
        entry = _current_entry(store, run, experiment)
    if entry is None or _is_complete(store, run, entry, status):
        return
    run_id, sent = entry.info.run_id, int(entry.data.tags.get(OFFSET, 0))
    params = {key: text for key, text in content.params(run).items() if key not in entry.data.params}
    points: list[Point] = []
    tags: dict[str, str] = {}
    for record, end in read_journal(run.path, sent):
        if len(points) >= BATCH:
            _send(store, run_id, params, points, tags)
            params, points = {}, []
        points += content.step_metrics(record)
        tags[OFFSET] = str(end)
    if status != RUNNING:
        result, stamp = run.result or {}, content.files_stamp(run)
        _send_files(store, run, run_id)
        with redirect_stdout(StringIO()):  # where MLflow prints links
            store.client.set_terminated(run_id, STATUS[status], content.end_time(run))
        points += content.final_metrics(run, result)
        tags |= content.final_tags(result) | {FILES: stamp}
    _send(store, run_id, params, points, tags)


def _current_entry(store: Store, run: RunFolder, experiment: str) -> "Run | None":
    """Created if need be. None if someone has deleted it in MLflow.

    MLflow can change no param and take back no metric or file, so an outdated entry is replaced whole.
    """
    identity = re.sub(r"\W", "", run.info["id"])
    entries = list(store.entries(experiment_of(run), f"tags.`{ID}` = '{identity}'"))
    active = [entry for entry in entries if entry.info.lifecycle_stage == "active"]
    if entries and not active:
        return None
    outdated = [entry for entry in active if _is_outdated(store, run, entry)]
    current = next((entry for entry in active if entry not in outdated), None)
    if current is None:
        tags, name = content.first_tags(run), content.run_name(run)
        for old in outdated:  # the user may have renamed, described or tagged it
            tags |= {key: text for key, text in old.data.tags.items() if key not in _OF_ONE_ENTRY}
            name = old.info.run_name
        tags |= {ID: identity, RESUMES: _resumes(run)}
        current = store.client.create_run(experiment, content.start_time(run), tags, name)
    for old in outdated:
        store.client.delete_run(old.info.run_id)
    return current


def _is_outdated(store: Store, run: RunFolder, entry: "Run") -> bool:
    return (
        entry.data.tags.get(RESUMES, "0") != _resumes(run)
        or store.has_moved(entry.info.artifact_uri)
        or any(entry.data.params.get(key, text) != text for key, text in content.params(run).items())
    )


def _is_complete(store: Store, run: RunFolder, entry: "Run", status: str) -> bool:
    return (
        status != RUNNING
        and entry.info.status == STATUS[status]
        and entry.data.tags.get(FILES) == content.files_stamp(run)
        and not store.has_moved(entry.info.artifact_uri)
    )


def _resumes(run: RunFolder) -> str:
    return str(len(run.info.get("resumed", ())))


def _send_files(store: Store, run: RunFolder, run_id: str) -> None:
    store.client.log_text(run_id, as_yaml(shareable(run.config)), CONFIG)
    for file in content.artifacts(run):
        inside = file.parent.relative_to(run.path)
        store.client.log_artifact(run_id, str(file), inside.as_posix() if inside.parts else None)


def _send(
    store: Store, run_id: str, params: dict[str, str], points: list[Point], tags: dict[str, str]
) -> None:
    """Tags go last, since they say what is done. MLflow ignores a point that it already has."""
    from mlflow.entities import Metric, Param, RunTag

    if points or params:
        # Its comparison opens on the metric that was logged first, and shows that one's last value.
        points = sorted(points, key=lambda point: point.key != content.HEADLINE)
        settings = [Param(*item) for item in params.items()]
        store.client.log_batch(run_id, [Metric(*point) for point in points], settings, synchronous=True)
    if tags:
        store.client.log_batch(run_id, tags=[RunTag(*item) for item in tags.items()], synchronous=True)
