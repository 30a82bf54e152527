"""The run folder: the record of one run of any kind. docs/runs.md describes its files."""

import json
import os
import platform
import re
import shutil
import time
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

import yaml

from falsum.errors import FalsumError, unknown_name
from falsum.runs.credentials import conceal
from falsum.runs.journal import JOURNAL, JournalWriter, read_journal, to_json
from falsum.runs.migration import migrated
from falsum.runs.options import marked
from falsum.runs.project import ARCHIVE, MOST_BYTES, MOST_BYTES_OF_MANY, in_project, packed, recorded_files
from falsum.runs.sharing import shareable_text
from falsum.runs.sources import search_code, sources, with_todays_versions

if TYPE_CHECKING:
    import numpy as np
    from filelock import BaseFileLock

FORMAT = 1
RUNS = "runs"
REPEATS = "repeats"  # beside the runs, where `compare` does not take a repetition for its original
INFO, CONFIG, RESULT, LOCK = "run.json", "config.yaml", "result.json", ".lock"
TRACES = "traces"
STARTUP = "startup_seconds"  # in run.json: the part of the result's seconds that went on getting ready
# What is drawn from the journal, and would be out of date once that grows.
CONCLUSIONS = (RESULT, "analysis.json")
PLOTS = (
    "closest",
    "region",
    "influence",
    "convergence",
    "calibration",
    "limit",
    "automaton",
    "counterexamples/*",
)
RENDERINGS = ("report.html", *(f"{plot}.png" for plot in PLOTS))
# Keys of the journal and of result.json whose text may quote the simulator.
MESSAGES = {"failure", "reason", "stopped", "assertion", "question", "refuted"}
RUNNING, FINISHED, INTERRUPTED, FAILED = "running", "finished", "interrupted", "failed"
ADJUSTABLE = {"budget", "workers", "timeout", "isolate", "cluster", "shrink", "report", "gate", "tracking"}
BUSY_FILE_SECONDS = 5.0
LIBRARIES = ["falsum", "numpy", "scipy", "scikit-learn", "numba", "hydra-core", "mlflow", "dd", "python-sat"]
LIBRARIES += ["cmaes", "optuna", "fmpy", "gymnasium"]

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_Dumper: Any = type("_Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})
# Quotes for text such as '1e3' or '08', which a config's reader takes for a number though PyYAML does not.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\.?(\d[\d_.]*(e[-+]?\d+)?|inf)$", re.I), None
)


class RunFolder:
    """The record of one run, in the folder `path`. To read one, use `RunFolder.open`.

    `create` and `reopen` give a folder to write in, inside a `with` block, whose end settles the status.

    The writer holds a lock that dies with its process, so readers can tell a live run from a killed one.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._lock: BaseFileLock | None = None
        self._journal: JournalWriter | None = None
        # The info and config of a reopened run, which are put back if it is refused before adding work.
        self._before: tuple[dict[str, Any], dict[str, Any]] | None = None

    def __repr__(self) -> str:
        return f"RunFolder({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @classmethod
    def open(cls, run: str | Path, root: str | Path = RUNS) -> Self:
        """Find a run by its path, its name under `root` or a part that no other name has, or as "latest"."""
        if (Path(run) / INFO).is_file():
            return cls(run)
        runs = find_runs(root)
        if not runs or Path(run).is_dir():
            raise FalsumError(f"'{run}' is not a run folder" + ("." if runs else f", and {root} holds none."))
        if run == "latest":
            return cls(max(runs, key=lambda found: found.info["started"]).path)
        matches = [found.name for found in runs if Path(run).name in found.name]
        if len(matches) > 1:
            raise FalsumError(f"'{run}' fits {len(matches)} runs, such as {matches[0]} and {matches[1]}.")
        if not matches:
            raise unknown_name("run", str(run), [found.name for found in runs[:-6:-1]])
        return cls(Path(root, matches[0]))

    @property
    def name(self) -> str:
        """The name of its folder."""
        return self.path.name or self.path.resolve().name

    @cached_property
    def info(self) -> dict[str, Any]:
        info = self.read_json(INFO)
        if info.get("format") != FORMAT:
            raise FalsumError(
                f"{self.path} has run format {info.get('format')}; this Falsum reads format {FORMAT}."
            )
        return info

    @property
    def kind(self) -> str:
        """Such as "search", "region" or "check"."""
        return self.info["kind"]

    @property
    def tags(self) -> dict[str, str]:
        """Your own tags, and those of its sweep or study."""
        return self.info["tags"]

    @property
    def status(self) -> str:
        """running, finished, interrupted or failed. A run whose process has died is interrupted."""
        if self.info["status"] == RUNNING and not self._lock and not self._in_use():
            del self.info  # it may have ended since it was read
            return INTERRUPTED if self.info["status"] == RUNNING else self.info["status"]
        return self.info["status"]

    @property
    def project(self) -> Path:
        """The directory where the run began, if its files are still there; or else the present one."""
        began = (self.path.resolve() / self.info.get("project", "../..")).resolve()
        names = in_project(recorded_files(self.info))
        there, here = (sum((place / name).is_file() for name in names) for place in (began, Path.cwd()))
        return began if there >= max(here, 1) else Path.cwd()

    @cached_property
    def config(self) -> dict[str, Any]:
        """Every setting, resolved."""
        config = self._read(CONFIG, lambda text: yaml.load(text, _Loader))
        # YAML that was cut short may still parse. This section follows all that decide a result.
        if not isinstance(config.get("tracking"), dict):
            raise FalsumError(f"{self.path / CONFIG} is incomplete: it ends before the 'tracking' settings.")
        return config

    @property
    def result(self) -> dict[str, Any] | None:
        """The content of result.json; None until the run has one."""
        return self.read_json(RESULT) if (self.path / RESULT).exists() else None

    def read_json(self, name: str) -> dict[str, Any]:
        return self._read(name, json.loads)

    def records(self) -> Iterator[dict[str, Any]]:
        """The lines of its journal, one for each simulation or engine iteration."""
        result = self.result if self.info["status"] == FINISHED else None
        made, lines = (result or {}).get("simulations", 0), 0
        for record, _ in read_journal(self.path):
            lines += 1
            yield record
        if lines < made:  # as after a copy that broke off; the lines that are left may tell another verdict
            raise FalsumError(
                f"{self.path / JOURNAL} is cut short: it has {lines} of the run's {made} simulations. "
                f"Copy it again, or simulate the rest: falsum resume {self.path}"
            )

    def seconds_spent(self) -> float:
        """From each start or resumption to the last record that followed it."""
        moments = self.info["started"], *self.info.get("resumed", ())
        starts = sorted(datetime.fromisoformat(moment).timestamp() for moment in moments)
        ends = {bisect(starts, record["time"]) - 1: record["time"] for record in self.records()}
        return sum(end - starts[i] for i, end in ends.items() if i >= 0)

    @property
    def empty(self) -> bool:
        """Whether nothing has been learned yet."""
        return not any((self.path / name).exists() for name in (JOURNAL, RESULT))

    @classmethod
    def create(
        cls,
        root: str | Path,
        kind: str,
        config: Mapping[str, Any],
        label: str = "",
        tags: Mapping[str, Any] | None = None,
    ) -> Self:
        """A new folder under `root`. The label goes into its name, and names the run in MLflow."""
        identity = uuid4().hex
        slug = re.sub(r"[^A-Za-z0-9_]+", "-", conceal(label))[:48].strip("-") or kind
        run = cls(Path(root, f"{time.strftime('%Y%m%d-%H%M%S')}-{slug}-{identity[:6]}"))
        run.path.mkdir(parents=True)
        run._acquire()
        run.write_config(config)
        run.info = {"format": FORMAT, "id": identity, "kind": kind, "label": conceal(label) or kind}
        run.info["shareable"] = True  # only config.yaml holds free text
        tags = conceal({key: str(value) for key, value in (tags or {}).items()})
        files = sources(run.config.get("model"))
        if own_strategy := sources([run.config.get("strategy")]):
            run.info["strategy_sources"] = own_strategy
        run.info["code"] = search_code()
        with suppress(ValueError):  # on Windows, there is no way from one drive to another
            run.info["project"] = Path(os.path.relpath(Path.cwd(), run.path.resolve())).as_posix()
        run.update(tags=tags, status=RUNNING, started=_now(), ended=None, versions=versions(), sources=files)
        run.keep_sources()
        return run

    def reopen(self, config: Mapping[str, Any]) -> Self:
        """Take the folder up again, with the settings that it had, apart from those in `ADJUSTABLE`."""
        wanted, begun = _stored_form(config), migrated(self.config)
        for key in wanted.keys() & begun.keys() - ADJUSTABLE:
            if wanted[key] != begun[key]:
                raise FalsumError(
                    f"{self.path} cannot go on with another {key}: it began with {self.config[key]!r}."
                )
        self._acquire()
        vars(self).pop("info", None)
        status = INTERRUPTED if self.info["status"] == RUNNING else self.info["status"]
        self._before = self.info | {"status": status}, self.config
        self.update(status=RUNNING, ended=None, error=None, resumed=[*self.info.get("resumed", ()), _now()])
        self.write_config(config)
        self._note_changes("sources", void={"trial"})
        self._note_changes("strategy_sources", void={"trial", "code"})
        return self

    def _note_changes(self, entry: str, void: set[str]) -> None:
        """Once a run has used two versions of a file, it loses the tags by which a study would count it."""
        recorded = self.info.get(entry, {})
        if (mixed := with_todays_versions(recorded)) != recorded:
            tags = {key: value for key, value in self.tags.items() if key not in void}
            self.update(**{entry: mixed}, tags=tags)

    def append(self, record: Mapping[str, Any], *arrays: "np.ndarray | None") -> None:
        """Add a line to the journal. Its numbers, and those under `scores`, become metrics in MLflow."""
        if self._journal is None:
            self._journal, self._before = JournalWriter(self.path), None
            self._remove(*CONCLUSIONS, *RENDERINGS)
        self._journal.append(self.shareable(record), *arrays)

    def write(self, name: str, content: str | bytes) -> Path:
        """A file of the run, which is either whole or as it was."""
        return write_whole(self.path / name, content)

    def keep_sources(self) -> None:
        """Copy into the folder the project's files that it lists and does not hold yet."""
        limit = MOST_BYTES_OF_MANY if self.tags.keys() & {"study", "sweep"} else MOST_BYTES
        if archive := packed(recorded_files(self.info), self.path / ARCHIVE, limit):
            self.write(ARCHIVE, archive)

    def write_json(self, name: str, value: Any) -> Path:
        return self.write(name, to_json(value, indent=2) + "\n")

    def write_config(self, config: Mapping[str, Any]) -> None:
        self.config = _stored_form(config)
        self.config.setdefault("tracking", {})
        self.write(CONFIG, as_yaml(self.config))

    def write_result(self, result: Mapping[str, Any]) -> None:
        """Its numbers become the run's final metrics in MLflow, and its `verdict` a tag."""
        self._remove(*RENDERINGS)
        self.write_json(RESULT, self.shareable(result))

    def shareable(self, entries: Any, is_message: bool = False) -> Any:
        """With secrets and free text taken out of the `MESSAGES` in it, at any depth."""
        if isinstance(entries, str):
            return shareable_text(entries, self.config) if is_message else entries
        if isinstance(entries, Mapping):
            return {key: self.shareable(item, key in MESSAGES) for key, item in entries.items()}
        if isinstance(entries, list | tuple) and entries and isinstance(entries[0], str | Mapping):
            return [self.shareable(item, is_message) for item in entries]
        return entries

    def _remove(self, *patterns: str) -> None:
        for pattern in patterns:
            for path in self.path.glob(pattern):
                _patiently(path.unlink)

    def update(self, **changes: Any) -> None:
        """Change entries of run.json."""
        self.info = self.info | changes
        self.write_json(INFO, self.info)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: object) -> None:
        assert self._lock, "only a folder from create() or reopen() can be entered"
        refused = isinstance(error, FalsumError)
        try:
            if self._journal:
                self._journal.close()
            if error is None:
                self.update(status=FINISHED, ended=_now())
                return
            with suppress(OSError):  # on a full disk, the free lock alone will show that the run has stopped
                if refused and self._before:
                    self.update(**{"error": None, **self._before[0]})
                    self.write_config(self._before[1])
                elif isinstance(error, Exception):
                    self.update(
                        status=FAILED,
                        ended=_now(),
                        error=shareable_text(str(error) or repr(error), self.config),
                    )
                else:
                    self.update(status=INTERRUPTED, ended=_now())
        finally:
            self._lock.release()
            self._lock = self._journal = None
            if refused and self.empty and not self._before:  # a run that never began leaves no folder
                shutil.rmtree(self.path, ignore_errors=True)

    def _acquire(self) -> None:
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / LOCK, thread_local=False)
        try:
            lock.acquire(timeout=1)  # a reader may be holding it for an instant
        except Timeout:
            raise FalsumError(f"{self.path} is still running.") from None
        self._lock = lock

    def _in_use(self) -> bool:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.path / LOCK, timeout=0.02, poll_interval=0.005):
                return False
        except OSError as error:
            return isinstance(error, Timeout)

    def _read(self, name: str, parse: Callable[[bytes], Any]) -> dict[str, Any]:
        try:
            content = parse(_patiently((self.path / name).read_bytes))
        except (OSError, ValueError, yaml.YAMLError) as error:
            raise FalsumError(f"Cannot read {self.path / name}: {error}") from None
        if not isinstance(content, dict):
            raise FalsumError(f"Cannot read {self.path / name}: it holds no mapping.")
        return content


def find_runs(root: str | Path = RUNS) -> list[RunFolder]:
    """The runs under `root`, oldest first. Their files are read only when asked for."""
    return [RunFolder(info.parent) for info in sorted(Path(root).glob(f"*/{INFO}"), key=str)]


@cache
def versions() -> dict[str, str]:
    from importlib.metadata import PackageNotFoundError, version

    found = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found


def write_whole(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        _patiently(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)
    return path


def _patiently(operation: Callable[[], Any]) -> Any:
    """Windows refuses to replace a file while another process, such as the mirror, reads it."""
    deadline = time.monotonic() + (BUSY_FILE_SECONDS if os.name == "nt" else 0)
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return operation()
        time.sleep(BUSY_FILE_SECONDS / 100)
    return operation()


def as_yaml(config: Mapping[str, Any]) -> str:
    """No line is folded, since that would change what a comment in a formula covers."""
    return yaml.dump(config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)


def _stored_form(config: Mapping[str, Any]) -> dict[str, Any]:
    return conceal(json.loads(to_json(marked(config))))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
