"""Opening an MLflow store: a server, or the SQLite file in runs/."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from falsum.runs.credentials import without_credentials
from falsum.runs.folder import RunFolder
from falsum.runs.mlflow import database

if TYPE_CHECKING:
    from filelock import BaseFileLock
    from mlflow import MlflowClient
    from mlflow.entities import Run

EXPERIMENT = "falsum"
DATABASE, WORKSPACE = "mlflow.db", ".mlflow"
ARTIFACTS = f"{WORKSPACE}/artifacts"
DESCRIPTION = "mlflow.note.content"
EARLIER = ", earlier no. "  # in the name of an experiment that has made way for a successor
DEFAULT_EXPERIMENT = "0"  # MLflow makes it, with its files in ./mlruns

# MLflow contacts outside hosts unless these are set before it is imported.
OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
}
# By default MLflow retries a dead server for minutes. The folder can be logged later instead.
IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0"}


def tracking_uri(run: RunFolder) -> str | None:
    """Where the run was meant to be logged. Its folder has no credentials, but the environment may."""
    stored, given = run.config.get("tracking", {}).get("uri"), os.environ.get("MLFLOW_TRACKING_URI")
    return given if not stored or without_credentials(given or "") == stored else stored


def experiment_of(run: RunFolder) -> str:
    return str(run.config.get("tracking", {}).get("experiment") or EXPERIMENT)


class Store:
    """`uri` names a server or a database; by default, the file in `root`."""

    def __init__(self, root: Path, uri: str | None = None) -> None:
        file = re.fullmatch(r"sqlite:///([^?]+)", uri or "")
        path = (Path(unquote(file[1])) if file else root / DATABASE).resolve()
        self.root = path.parent
        self.local = bool(file) or not uri
        self.uri = uri if uri and not file else database.uri_of(path)
        self.notice: str | None = None  # for the user, if the database had to be replaced
        self._experiments: dict[str, str] = {}
        connect = import_mlflow()
        if not self.local:
            self.client = connect(self.uri)
            return
        with self.lock():
            if not uri:  # one that the user named may hold more than a mirror
                self.notice = database.make_usable(path, connect)
            database.create_if_missing(path, connect)
            self.client = connect(self.uri)

    def lock(self) -> "BaseFileLock":
        """Held while looking for something and creating it, since MLflow would let two processes do both."""
        from filelock import FileLock

        (self.root / WORKSPACE).mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / WORKSPACE / "store.lock")

    def experiment(self, name: str) -> str:
        """The id of the experiment, which is created if need be."""
        if name not in self._experiments:
            with self.lock():
                self._experiments[name] = self._find_or_create(name)
        return self._experiments[name]

    def entries(self, experiment: str, condition: str = "") -> Iterator["Run"]:
        """The runs that meet an MLflow filter, deleted ones too.

        A local store is searched whole, since its experiment may have been renamed. A server may be vast.
        """
        from mlflow.entities import ViewType

        experiments = [self.experiment(experiment)]
        if self.local:
            experiments = [one.experiment_id for one in self.client.search_experiments(ViewType.ALL)]
        page = self.client.search_runs(experiments, condition, ViewType.ALL)
        yield from page
        while page.token:
            page = self.client.search_runs(experiments, condition, ViewType.ALL, page_token=page.token)
            yield from page

    def moved_experiments(self) -> list[str]:
        found = self.client.search_experiments() if self.local else []
        return [one.experiment_id for one in found if self.has_moved(one.artifact_location)]

    def retire(self, experiment: str) -> None:
        """Delete a moved experiment, once a successor has its name and notes."""
        self.experiment(self.client.get_experiment(experiment).name.partition(EARLIER)[0])
        self.client.delete_experiment(experiment)

    def has_moved(self, location: str) -> bool:
        """MLflow stores absolute paths, and cannot change them. These would lead to the old folder."""
        here = (self.root / ARTIFACTS).as_uri()
        return self.local and f"/{ARTIFACTS}" in location and not location.startswith(here)

    def _find_or_create(self, name: str) -> str:
        # A deleted experiment's name stays taken.
        while (found := self.client.get_experiment_by_name(name)) and found.lifecycle_stage != "active":
            name += "+"
        if found:
            keeps_files_elsewhere = self.local and found.experiment_id == DEFAULT_EXPERIMENT
            if not (keeps_files_elsewhere or self.has_moved(found.artifact_location)):
                return found.experiment_id
            self.client.rename_experiment(found.experiment_id, f"{name}{EARLIER}{found.experiment_id}")
        tags = found.tags if found else {}
        if self.notice:  # also shown there, in case nobody reads the warning
            tags = {DESCRIPTION: self.notice} | tags
        location = (self.root / ARTIFACTS).as_uri() if self.local else None
        return self.client.create_experiment(name, location, tags)


def import_mlflow() -> "type[MlflowClient]":
    os.environ.update(OFFLINE)
    for name, value in IMPATIENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    for noisy in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(noisy).setLevel(logging.ERROR)
    return MlflowClient
