"""Running what a config describes, or going on with it."""

from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING

from falsum.errors import FalsumError
from falsum.nested import merged
from falsum.runs.folder import FAILED, INTERRUPTED, RUNS, RunFolder, find_runs
from falsum.runs.migration import migrated
from falsum.runs.mlflow.store import tracking_uri
from falsum.runs.model_changes import require_same_model
from falsum.runs.origins import restored_config
from falsum.workflows.config.compose import compose, read_changes, users_config
from falsum.workflows.config.overrides import Overrides, as_words
from falsum.workflows.config.requirements import model_loader
from falsum.workflows.config.settings import Config
from falsum.workflows.session import Completed, Listener, Session, open_session
from falsum.workflows.status import check_gate, unmet_conditions

if TYPE_CHECKING:
    from falsum.workflows.study import Study


def run(*overrides: Overrides, listener: Listener | None = None) -> Completed:
    """Do what `falsum OVERRIDES` does: a search, a question, a model check or a study, recorded under runs/.

    `overrides` are KEY=VALUE words, lists of them, or mappings such as a section of your own Hydra config. It
    prints nothing, but tells a `listener` how it goes.
    """
    words = as_words(overrides)
    return run_config(compose(words), listener, words)


def study(*overrides: Overrides, listener: Listener | None = None) -> "Study":
    """Run a study, such as `study("+experiment=arch_comp", "study.seeds=3")`.

    `overrides` and `listener` are as for `run`.
    """
    words = as_words(overrides)
    if (config := compose(words)).kind != "study":
        raise FalsumError("These settings describe no study. Add +experiment=NAME, or study.seeds=10.")
    return run_config(config, listener, words).result


def resume(
    run: str | Path | RunFolder | None = None,
    *overrides: Overrides,
    runs: str | Path = RUNS,
    anyway: bool = False,
    listener: Listener | None = None,
) -> Completed:
    """Continue `run`, a folder or a part of its name under `runs`, by default the latest unfinished one.

    `overrides` may change such settings as the budget. A model that has changed since is refused, unless
    `anyway` is set. `listener` is as for the function `run`.
    """
    name = run.path if isinstance(run, RunFolder) else run
    folder = RunFolder.open(name, runs) if name else _latest_unfinished(runs)
    if folder.kind == "check":
        raise FalsumError(f"{folder.path} is a model-checking run, which cannot be resumed. Start it again.")
    if folder.project == Path.cwd():
        return _resume(folder, as_words(overrides), anyway, listener)
    folder = RunFolder(folder.path.resolve())
    with chdir(folder.project):  # its settings name files from there
        return _resume(folder, as_words(overrides), anyway, listener)


def _resume(folder: RunFolder, words: list[str], anyway: bool, listener: Listener | None) -> Completed:
    stored = merged(migrated(folder.config), {"tracking": {"uri": tracking_uri(folder)}})
    config = Config.of(restored_config(merged(stored, read_changes(words)), folder, users_config))
    require_same_model(folder, model_loader(config), anyway, **config.execution())
    return run_config(config, listener, words, folder)


def _latest_unfinished(root: str | Path) -> RunFolder:
    stopped = [run for run in find_runs(root) if run.status in (INTERRUPTED, FAILED) and run.kind != "check"]
    if not stopped:
        raise FalsumError(f"No run in {root} is waiting to be resumed.")
    return max(stopped, key=lambda run: run.info["started"])


def run_config(
    config: Config, listener: Listener | None, words: list[str], resumed: RunFolder | None = None
) -> Completed:
    with open_session(config.tracking, listener or Listener(), overrides=words, resumed=resumed) as session:
        job = run_job(config, session)
        session.listener.completed(job)
    return job


def run_job(config: Config, session: Session) -> Completed:
    job = _run_by_kind(config, session)
    is_brief = config.kind == "analysis" or (config.kind == "search" and session.in_sweep)
    if config.gate and is_brief and job.run:  # a single search's own output says it
        for name, condition in unmet_conditions([job.run]).items():
            session.listener.warn(f"{name}: no simulation met {condition}.")
    return job


def _run_by_kind(config: Config, session: Session) -> Completed:
    """Each kind is imported when it is needed, since it brings heavy libraries of its own."""
    if config.kind == "search":
        from falsum.workflows.search import run_search

        return run_search(config, session)
    if config.kind == "analysis":
        from falsum.workflows.analysis import run_analysis

        return run_analysis(config, session)
    if config.kind == "study":
        from falsum.workflows.study import run_study

        return run_study(config, session)
    from falsum.workflows import check

    result = check.run_job(config, session)
    return Completed(config, result, session.runs[-1], check_gate(result))
