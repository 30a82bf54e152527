"""Stored runs as the rows of a table."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from falsum.errors import FalsumError
from falsum.report.comparison import statistics
from falsum.runs.folder import INFO, RUNS, RunFolder, find_runs
from falsum.runs.sources import changed_files
from falsum.runs.trials import Trial, read_configs, select, trials_of
from falsum.workflows.session import Listener


def compare(
    *selection: str | Path,
    runs: str | Path = RUNS,
    against: str | None = None,
    output: str | Path | None = None,
    listener: Listener | None = None,
) -> list[statistics.Row]:
    """Compare recorded searches, with a row for each requirement and method.

    `selection` names studies, KEY=VALUE conditions or folders, among the runs under `runs`. The other methods
    are tested against the one that `against` names, or else the first. `output` names a folder for the tables
    and curves. `listener` is warned of runs that are left out.
    """
    listener = listener or Listener()
    selected = selected_runs(selection, runs, listener)
    rows = rows_of(stored_trials(selected, listener), listener, against)
    edited = Counter(name for run in selected for name in changed_files(run.info.get("strategy_sources", {})))
    for name, count in edited.items():
        listener.warn(f"{name} has been edited since {count} of these {len(selected)} runs used it.")
    if output:
        from falsum.report.comparison.files import write_comparison

        names = ", ".join(path.name for path in write_comparison(rows, Path(output)))
        listener.note(f"Wrote to {output}: {names}")
    return rows


def rows_of(trials: list[Trial], listener: Listener, against: str | None = None) -> list[statistics.Row]:
    rows = statistics.compare(trials, against)
    if repeats := len(trials) - sum(len(row.trials) for row in rows):
        listener.warn(f"Left out {repeats} that a later run repeats, with the same settings and seed.")
    return rows


def selected_runs(words: Iterable[str | Path], root: str | Path, listener: Listener) -> list[RunFolder]:
    found, conditions, studies = [], list[str](), list[str]()
    for word in map(str, words):
        if Path(word, INFO).is_file():
            found.append(RunFolder(word))
        elif inside := find_runs(word):
            found += inside
        else:
            (conditions if "=" in word else studies).append(word)
    searches = []
    for folder in found or find_runs(root):
        try:
            searches += [folder] if folder.kind == "search" else []
        except FalsumError as error:
            listener.warn(f"Left out: {error}")
    if not searches:
        place = "these folders" if found else root
        raise FalsumError(f'There are no searches in {place}. Run some: falsum -m "seed=range(10)"')
    read_configs(searches)
    return select(searches, [f"study={','.join(studies)}"] * bool(studies) + conditions)


def stored_trials(runs: list[RunFolder], listener: Listener) -> list[Trial]:
    """A study's in its own order, and others as they were run."""
    trials, unfinished = [], 0
    for folder in sorted(
        runs, key=lambda one: (one.tags.get("study", ""), one.tags.get("row", ""), one.info["started"])
    ):
        try:
            own = trials_of(folder)
        except FalsumError as error:
            listener.warn(f"Left out: {error}")
            continue
        trials += own
        unfinished += not own
    if not trials:
        raise FalsumError("None of the selected runs has finished.")
    if unfinished:
        listener.warn(f"Left out {unfinished} of {len(runs)} runs, which failed or have not finished.")
    return trials
