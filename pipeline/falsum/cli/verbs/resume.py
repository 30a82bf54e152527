"""Continue a run that was stopped, without simulating anything twice.

  falsum resume                                   the latest unfinished run
  falsum resume runs/20270102-101500-at1-auto-seed-0-3fa9c1
  falsum resume latest budget.simulations=1000    a finished one, with a larger budget

Run it where the run was started. The budget, workers, timeout, cluster and tracking may be changed.
"""

import argparse
from typing import TYPE_CHECKING

from falsum.errors import FalsumError

if TYPE_CHECKING:
    from falsum.runs.folder import RunFolder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", help="a run folder, a part of its name, or 'latest'")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="settings to change")
    parser.add_argument("--runs", default="runs", metavar="DIR", help="where runs are kept (default: runs)")
    parser.add_argument("--anyway", action="store_true", help="go on although the model's files have changed")


def run(arguments: argparse.Namespace) -> int:
    from falsum.runs.credentials import reveal
    from falsum.runs.folder import RunFolder
    from falsum.runs.mlflow.mirror import tracking_uri
    from falsum.runs.sources import changed_sources
    from falsum.workflows.config.compose import read_changes
    from falsum.workflows.config.groups import merged
    from falsum.workflows.config.settings import Config
    from falsum.workflows.session import open_session

    name, overrides = arguments.run, arguments.overrides
    if name and "=" in name:
        name, overrides = None, [name, *overrides]
    folder = RunFolder.open(name, arguments.runs) if name else _latest_unfinished(arguments.runs)
    if folder.kind == "check":
        raise FalsumError(f"{folder.path} is a model-checking run, which cannot be resumed. Start it again.")
    if not arguments.anyway and (
        changed := changed_sources(folder.config["model"], folder.info.get("sources", {}))
    ):
        raise FalsumError(
            f"{changed[0]} has changed since {folder.path} began, so its simulations may no longer be true. "
            "Start a new run, or add --anyway."
        )
    stored = merged(folder.config, {"tracking": {"uri": tracking_uri(folder)}})
    config = Config.of(reveal(merged(stored, read_changes(overrides))))
    with open_session(config, resumed=folder) as session:
        return session.run(config)


def _latest_unfinished(root: str) -> "RunFolder":
    from falsum.runs.folder import FAILED, INTERRUPTED, find_runs

    stopped = [run for run in find_runs(root) if run.status in (INTERRUPTED, FAILED) and run.kind != "check"]
    if not stopped:
        raise FalsumError(f"No run in {root} is waiting to be resumed.")
    return max(stopped, key=lambda run: run.info["started"])
