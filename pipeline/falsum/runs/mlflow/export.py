"""Sending run folders to the stores where they belong. Whatever goes wrong there, the folders are safe."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from falsum.errors import FalsumError
from falsum.runs.credentials import conceal, reveal
from falsum.runs.folder import RunFolder
from falsum.runs.mlflow.entry import ID, update_entry
from falsum.runs.mlflow.store import DEFAULT_EXPERIMENT, Store, experiment_of, tracking_uri

if TYPE_CHECKING:
    from mlflow.entities import Run

MANY = 50  # runs, beyond which one query for all entries beats asking about each
LONGEST_PROBLEM = 300  # characters
MOST_ENTRIES = 50_000  # that MLflow gives in one answer


class Exporter:
    """`uri` overrides where the runs were meant to go; an empty one is the mlflow.db beside them."""

    def __init__(self, uri: str | None = None) -> None:
        self.uri = uri
        self.notices: list[str] = []  # what the user must know, though nothing failed
        self._stores: dict[tuple[Path, str | None], Store] = {}

    def store_of(self, run: RunFolder) -> Store:
        place = run.path.resolve().parent, self._uri(run)
        if place not in self._stores:
            store = self._stores[place] = Store(*place)
            self.notices += [store.notice] if store.notice else []
            _mend_after_move(store, place[0])
        return self._stores[place]

    def export(self, runs: Sequence[RunFolder]) -> dict[Path, str]:
        """Returns what went wrong, by folder."""
        problems: dict[Path, str] = {}
        unreachable: dict[str | None, str] = {}
        listings: dict[tuple[Store, str], dict[str, list[Run]]] = {}
        for run in runs:
            uri = None
            try:
                if (uri := self._uri(run)) in unreachable:
                    problems[run.path] = unreachable[uri]
                    continue
                place = self.store_of(run), experiment_of(run)
                if place not in listings:
                    listings[place] = _entries_by_run(*place) if len(runs) > MANY else {}
                update_entry(place[0], run, listings[place].get(run.info["id"]))
            except Exception as error:
                cause = (str(error) or repr(error)).splitlines()[0].partition(" with exception ")[0]
                problems[run.path] = conceal(cause)[:LONGEST_PROBLEM]
                if uri and _is_network(error):
                    unreachable[uri] = problems[run.path]
        return problems

    def _uri(self, run: RunFolder) -> str | None:
        return reveal(tracking_uri(run)) if self.uri is None else self.uri


def _entries_by_run(store: Store, experiment: str) -> "dict[str, list[Run]]":
    entries = defaultdict(list)
    for entry in store.entries(experiment):
        entries[entry.data.tags.get(ID, "")].append(entry)
    return entries


def _mend_after_move(store: Store, root: Path) -> None:
    """Give each run an entry whose files are in the new place, and delete the emptied experiments."""
    for experiment in store.moved_experiments():
        for entry in store.client.search_runs([experiment], max_results=MOST_ENTRIES):
            with suppress(FalsumError):  # not ours, or its folder is gone
                update_entry(store, RunFolder(root / entry.data.tags.get("folder", "")))
        if experiment != DEFAULT_EXPERIMENT and not store.client.search_runs([experiment], max_results=1):
            store.retire(experiment)


def _is_network(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, OSError) or _is_network(error.__context__))
