"""Opening an MLflow store: a server, or the SQLite file in runs/, which takes some care."""

import logging
import os
import re
import shutil
import sqlite3
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from filelock import FileLock

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

DATABASE, WORKSPACE = "mlflow.db", ".mlflow"
ARTIFACTS = f"{WORKSPACE}/artifacts"

# MLflow contacts outside hosts unless these are set before it is imported.
OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
}
# By default MLflow retries a dead server for minutes. The folder can be logged later instead.
IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0"}


class Store:
    """`uri` names a server or a database; by default, the file in `root`."""

    def __init__(self, root: Path, uri: str | None = None) -> None:
        file = re.fullmatch(r"sqlite:///([^?]+)", uri or "")
        self.local = bool(file) or not uri
        self.database = (Path(file[1]) if file else root / DATABASE).resolve()
        self.root = self.database.parent
        self.uri = uri if uri and not file else f"sqlite:///{self.database}"
        self._experiments: dict[str, str] = {}
        if self.local:
            with self.lock("store"):
                self._prepare()
        self.client = import_mlflow()(self.uri)

    def lock(self, name: str) -> FileLock:
        (self.root / WORKSPACE).mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / WORKSPACE / f"{name}.lock")

    def experiment(self, name: str) -> str:
        """The id of the experiment, which is created if need be."""
        if name not in self._experiments:
            with self.lock("store"):
                free = name
                # A deleted experiment's name stays taken.
                while (
                    found := self.client.get_experiment_by_name(free)
                ) and found.lifecycle_stage != "active":
                    free += "+"
                location = (self.root / ARTIFACTS).as_uri() if self.local else None
                self._experiments[name] = (
                    found.experiment_id if found else self.client.create_experiment(free, location)
                )
        return self._experiments[name]

    def find(self, experiment: str, tag: str, value: str) -> "list[Run]":
        """The runs with that tag, deleted ones too. MLflow's own search slows down as a store grows."""
        from mlflow.entities import ViewType

        if not self.local:
            return self.client.search_runs([experiment], f"tags.`{tag}` = '{value}'", ViewType.ALL)
        found = self._select("SELECT run_uuid FROM tags WHERE key = ? AND value = ?", tag, value)
        return [self.client.get_run(run_id) for (run_id,) in found]

    def tag_pairs(self, first: str, second: str) -> set[tuple[str, str]]:
        """The values of two tags, for every run that has both. A server, which is slow to say, gives none."""
        query = (
            "SELECT a.value, b.value FROM tags a JOIN tags b USING (run_uuid) WHERE a.key = ? AND b.key = ?"
        )
        return set(self._select(query, first, second)) if self.local else set()

    def _select(self, query: str, *values: str) -> list[Any]:
        with closing(sqlite3.connect(self.database, timeout=60)) as connection:
            return connection.execute(query, values).fetchall()

    def settle(self) -> None:
        """Move SQLite's write-ahead log into mlflow.db, so that the one file can be copied by itself."""
        if self.local:
            with (
                suppress(sqlite3.Error),
                closing(sqlite3.connect(self.database, timeout=0)) as connection,
            ):
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _prepare(self) -> None:
        database = self.database
        if not database.exists():
            for log in ("wal", "shm"):  # that of a deleted database would spoil the new one
                Path(f"{database}-{log}").unlink(missing_ok=True)
            _create(database)
        here = (self.root / ARTIFACTS).as_uri()
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            # MLflow stores absolute paths: after a move it would list nothing, and write to the old place.
            stale = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location LIKE ?"
            for (old,) in connection.execute(stale, [f"%/{ARTIFACTS}"]).fetchall():
                if old != here:
                    for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                        connection.execute(
                            f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [old, here]
                        )


def import_mlflow() -> "type[MlflowClient]":
    os.environ.update(OFFLINE)
    for name, value in IMPATIENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    for noisy in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(noisy).setLevel(logging.ERROR)
    return MlflowClient


def spare_the_disk() -> None:
    """Do not wait for the disk at each commit of this process. With a write-ahead log, a power cut then
    loses only the last entries, which the folders still have."""
    from sqlalchemy import Engine, event

    @event.listens_for(Engine, "connect")
    def relax(connection: Any, _: object) -> None:
        if isinstance(connection, sqlite3.Connection):
            (mode,) = connection.execute("PRAGMA journal_mode").fetchone()
            connection.execute(f"PRAGMA synchronous={'normal' if mode == 'wal' else 'full'}")


def _create(database: Path) -> None:
    """A database killed while MLflow builds it never opens again, so it gets its name only when whole.

    Building takes seconds, so an empty one is kept in the user's cache folder.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "falsum")
    template = cache / f"mlflow-{version('mlflow')}.db"
    draft = database.with_name(WORKSPACE) / f"{uuid4().hex}.db"
    if not template.exists():
        built = draft.with_suffix(".new")
        import_mlflow()(f"sqlite:///{built}").search_experiments()
        shutil.copyfile(built, draft)
        with suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
            Path(shutil.move(built, cache)).replace(template)
    else:
        shutil.copyfile(template, draft)
    with closing(sqlite3.connect(draft)) as connection, connection:
        connection.execute("PRAGMA journal_mode=wal")
        connection.execute("UPDATE experiments SET artifact_location = ?", [f"file:///{ARTIFACTS}"])
    draft.replace(database)
