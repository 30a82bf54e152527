"""`falsum -m`: Hydra's sweeper and launchers run the jobs, and this process alone talks to MLflow.

Jobs on other machines then need no credentials, and never share a SQLite file over the network.
"""

import shutil
import sys
import time
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import Any
from uuid import uuid4

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from falsum.errors import FalsumError
from falsum.runs.credentials import conceal
from falsum.runs.folder import RunFolder
from falsum.runs.mlflow.mirror import Mirror
from falsum.workflows.config.compose import PRIMARY, resolve, settle
from falsum.workflows.config.overrides import is_sweep, quoted, translate
from falsum.workflows.config.settings import Config
from falsum.workflows.crash import explained
from falsum.workflows.session import Session, open_session
from falsum.workflows.status import BAD_INPUT

SWEEPS = ".sweeps"
PERIOD = 0.3  # seconds between looks at what the jobs have posted


@dataclass(frozen=True)
class Outcome:
    status: int
    job: str  # the overrides that set it apart
    error: str | None = None


class Relay(Mirror):
    """In a job, stands in for the mirror: it posts each run in the sweep's folder."""

    def __init__(self, board: Path) -> None:
        super().__init__()
        self.board = board

    def start(self) -> None:
        pass

    def follow(self, folder: str | Path) -> None:
        _post(self.board, ".run", str(Path(folder).resolve()))


class Loader(ConfigLoaderImpl):
    """Composing takes a sixth of a second, so jobs that choose the same files share one composition."""

    def __init__(self, search_path: ConfigSearchPath) -> None:
        super().__init__(search_path)
        self._composed: dict[tuple[str, ...], DictConfig] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_composed": {}}  # a launcher sends the loader along with every job

    def load_sweep_config(self, master_config: DictConfig, sweep_overrides: list[str]) -> DictConfig:
        values = [word for word in sweep_overrides if word.startswith("++")]
        choices = tuple(word for word in sweep_overrides if word not in values)
        if choices not in self._composed:
            self._composed[choices] = super().load_sweep_config(master_config, list(choices))
        composed = deepcopy(self._composed[choices])
        self._apply_overrides_to_config(OverridesParser.create().parse_overrides(values), composed)
        composed.hydra.overrides.task = list(sweep_overrides)
        return composed


def sweep(hydra: Hydra, overrides: list[str], composed: DictConfig) -> int:
    tree: Any = OmegaConf.to_container(OmegaConf.masked_copy(composed, ["tracking", "vars"]))
    config = Config.of({"study": {}, "tracking": resolve(tree)["tracking"]})
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid4().hex[:6]}"
    board = Path(config.tracking.dir, SWEEPS, name).resolve()
    fixed = [f"hydra.sweep.dir={quoted(str(board))}"]
    if config.tracking.uri:  # Hydra writes the overrides to disk
        overrides = [word for word in overrides if not word.startswith("++tracking.uri=")]
        fixed.append(f"++tracking.uri={quoted(conceal(config.tracking.uri))}")
    if stated := composed.hydra.sweeper.get("params"):  # an experiment's, read as if they had been typed
        words = [translate(f"{key}={value}", sweep=True) for key, value in stated.items()]
        overrides = [*{word.partition("=")[0]: word for word in [*words, *overrides]}.values()]
        fixed.append("hydra.sweeper.params=null")
    swept = [word.removeprefix("++").partition("=")[0] for word in overrides if is_sweep(word)]
    HydraConfig.instance().cfg = None  # it holds the overrides as typed, and launchers would pickle it
    hydra.config_loader = Loader(hydra.config_loader.get_search_path())
    with open_session(config) as session:
        stop = Event()
        watcher = Thread(target=_watch, args=(board, session, stop), daemon=True)
        watcher.start()
        try:
            batches = hydra.multirun(PRIMARY, partial(_job, board, swept), overrides + fixed)
            for spent in board.rglob("*.pkl"):  # submitit's jobs, with any secret that was typed
                spent.unlink()
        except (HydraException, FalsumError):
            raise
        except Exception as error:  # a launcher's own failure, such as a job killed for its memory
            raise FalsumError(
                f"The sweep stopped; its finished runs are kept. {conceal(str(error))}"
            ) from None
        finally:
            stop.set()
            watcher.join()
            _tidy(board)
    return _conclude([job.return_value for batch in batches for job in batch], name)


def _job(board: Path, swept: list[str], composed: DictConfig) -> Outcome:
    """Never raises: Hydra would show the first error only."""
    overrides = [word.removeprefix("++") for word in HydraConfig.get().overrides.task]
    job = " ".join(word for word in overrides if word.partition("=")[0] in swept)
    session = Session(Relay(board), quiet=True, tags={"sweep": board.name}, overrides=overrides)
    try:
        outcome = Outcome(session.run(settle(composed)), job)
        told = "; ".join(map(_brief, session.runs))
    except (Exception, SystemExit) as error:
        outcome, told = Outcome(BAD_INPUT, job, explained(error)), "failed"
    _post(board, ".line", f"{job}: {told}" if job else told)
    return outcome


def _brief(run: RunFolder) -> str:
    result = run.result or {}
    facts = [result.get("verdict", run.status)]
    if "simulations" in result:
        facts.append(f"{result['simulations']} simulations")
    if result.get("robustness") is not None:
        facts.append(f"robustness {result['robustness']:.4g}")
    return f"{', '.join(facts)} ({run.path})"


def _post(board: Path, suffix: str, text: str) -> None:
    draft = board / f"{time.time_ns()}-{uuid4().hex}"
    draft.write_text(text, encoding="utf-8")
    draft.rename(draft.with_suffix(suffix))


def _watch(board: Path, session: Session, stop: Event) -> None:
    last = False
    while not last:
        last = stop.wait(PERIOD)
        for post in sorted([*board.glob("*.run"), *board.glob("*.line")]):
            text = post.read_text(encoding="utf-8")
            post.unlink()
            if post.suffix == ".run":
                session.follow(RunFolder(text))
            else:
                print(text, flush=True)


def _tidy(board: Path) -> None:
    """Only a launcher's own logs are worth keeping."""
    (board / "multirun.yaml").unlink(missing_ok=True)
    if board.exists() and not any(entry.is_dir() for entry in board.iterdir()):
        shutil.rmtree(board)
        if not any(board.parent.iterdir()):
            board.parent.rmdir()


def _conclude(outcomes: list[Outcome], name: str) -> int:
    failures: dict[str, list[str]] = {}
    for outcome in outcomes:
        if outcome.error:
            failures.setdefault(outcome.error, []).append(outcome.job)
    for error, jobs in failures.items():
        print(f"\nfalsum: {'; '.join(jobs)}:\n{error}", file=sys.stderr)
    finished = sum(not outcome.error for outcome in outcomes)
    print(f"\n{finished} of {len(outcomes)} jobs finished, tagged sweep={name}.")
    if finished:
        print("Next: `falsum compare` for a table, or `falsum ui` to see them side by side.")
    statuses = {outcome.status for outcome in outcomes}
    return next((status for status in (BAD_INPUT, 1) if status in statuses), max(statuses, default=0))
