"""`falsum -m`: Hydra's sweeper and launchers run the jobs, and this process alone talks to MLflow.

Jobs may run on other machines, so they send their news as files in the sweep's folder. They then need no
credentials, and never share a SQLite file over the network.
"""

import json
import math
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple
from uuid import uuid4

from omegaconf import DictConfig

from falsum.cli.hydra_app import objective, run_hydra
from falsum.cli.terminal import Terminal
from falsum.errors import FalsumError
from falsum.runs.credentials import conceal
from falsum.runs.folder import RunFolder
from falsum.runs.mlflow.content import VARIED
from falsum.runs.sharing import shareable_overrides
from falsum.workflows.config.compose import resolve, to_config
from falsum.workflows.config.hydra_bridge import job_overrides, plain
from falsum.workflows.config.overrides import is_sweep, quoted, translate
from falsum.workflows.config.settings import Config, Tracking, build
from falsum.workflows.crash import explained
from falsum.workflows.jobs import run_job
from falsum.workflows.session import Listener, Session, open_session
from falsum.workflows.status import BAD_INPUT, worst

SWEEPS = ".sweeps"
NEWS = (".ended", ".warned", ".started")  # looked for in this order, so that none overtakes an earlier one
PERIOD = 0.3  # seconds between looks for news
IN_LABEL = ("model", "requirement", "strategy", "question", "seed")  # whose values `Config.label` may show


class JobEnded(NamedTuple):
    job: str  # the overrides that set it apart
    status: int
    summary: str
    error: str | None = None


@dataclass
class _Relay(Listener):
    """A job's warnings go to the terminal of the process that launched it."""

    folder: Path
    job: str

    def warn(self, text: str) -> None:
        _send_news(self.folder, ".warned", f"{self.job}: {text}" if self.job else text)


def sweep(overrides: list[str], shared: DictConfig) -> int:
    """`shared` is composed of the overrides that all jobs have."""
    settings = {key: plain(shared)[key] for key in ("tracking", "vars")}
    tracking = build(Tracking, resolve(settings)["tracking"], "tracking.")
    folder = Path(tracking.dir, SWEEPS, f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid4().hex[:6]}").resolve()
    fixed = [f"hydra.sweep.dir={quoted(str(folder))}", "hydra.sweeper.params=null", "--multirun"]
    if tracking.uri:  # Hydra writes the overrides to disk, so this one must lose its credentials
        overrides = [*overrides, f"++tracking.uri={quoted(conceal(tracking.uri))}"]
    params = shared.hydra.sweeper.get("params") or {}  # an experiment's, read as if they had been typed
    stated = [translate(f"{key}={value}", sweep=True) for key, value in params.items()]
    overrides = [*{word.partition("=")[0]: word for word in [*stated, *overrides]}.values()]
    swept = [word.removeprefix("++").partition("=")[0] for word in overrides if is_sweep(word)]
    with open_session(tracking, Terminal()) as session, ThreadPoolExecutor(1) as thread:
        over = Event()
        ended = thread.submit(_receive_news, folder, session, over)
        try:
            run_hydra(partial(_run_job, folder, swept), overrides + fixed)
            for spent in folder.rglob("*.pkl"):  # submitit's jobs, with any secret that was typed
                spent.unlink()
        except FalsumError:
            raise
        except Exception as error:  # a launcher's own failure, such as a job killed for its memory
            raise FalsumError(
                f"The sweep stopped; its finished runs are kept. {conceal(str(error))}"
            ) from None
        finally:
            over.set()
            _print_failures(ended.result())
            _tidy(folder)
    return _conclude(ended.result(), folder)


def _run_job(folder: Path, swept: list[str], settings: DictConfig) -> float:
    """Never raises, since Hydra would show the first error only."""
    overrides = [word.removeprefix("++") for word in job_overrides()]
    varied = [word for word in overrides if word.partition("=")[0] in swept]
    name = " ".join(varied)
    session = Session(_Relay(folder, name), tags={"sweep": folder.name}, overrides=overrides)
    session.follow = lambda run: _send_news(folder, ".started", str(run.resolve()))
    try:
        config = to_config(settings)
        if beyond := _beyond_the_label(varied, config):
            session.tags = {**session.tags, VARIED: beyond}
        job = run_job(config, session)
    except (Exception, SystemExit) as error:
        _send_news(folder, ".ended", JobEnded(name, BAD_INPUT, "failed", explained(error)))
        return math.nan
    _send_news(folder, ".ended", JobEnded(name, job.status, _summary(session.runs[0])))
    return objective(job)


def _beyond_the_label(varied: list[str], config: Config) -> str:
    """What sets a job apart and its label does not tell."""
    told = {f"{key}={word}" for key in IN_LABEL for word in config.label.split()}
    words = shareable_overrides([word for word in varied if word not in told], config.to_dict())
    return " ".join(map(_brief, words))


def _brief(override: str) -> str:
    """With only the last part of its key. A formula is recognised without any."""
    key, _, value = override.partition("=")
    return value.strip("'") if key == "requirement.formula" else f"{key.rpartition('.')[2]}={value}"


def _summary(run: RunFolder) -> str:
    result = run.result or {}
    facts = [result.get("verdict", run.status)]
    if "simulations" in result:
        facts.append(f"{result['simulations']} simulations")
    if result.get("robustness") is not None:
        facts.append(f"robustness {result['robustness']:.4g}")
    return f"{', '.join(facts)} ({run.path})"


def _send_news(folder: Path, suffix: str, news: Any) -> None:
    draft = folder / f"{time.time_ns()}-{uuid4().hex}"
    draft.write_text(json.dumps(news))
    draft.rename(draft.with_suffix(suffix))


def _receive_news(folder: Path, session: Session, over: Event) -> list[JobEnded]:
    """Mirror each run as it starts, and print a line as it ends."""
    ended, last_look = [], False
    while not last_look:
        last_look = over.wait(PERIOD)
        for file in sorted(file for kind in NEWS for file in folder.glob(f"*{kind}")):
            news = json.loads(file.read_text())
            file.unlink()
            if file.suffix == ".started":
                session.follow(Path(news))
            elif file.suffix == ".warned":
                session.listener.warn(news)
            else:
                ended.append(one := JobEnded(*news))
                print(f"{one.job}: {one.summary}" if one.job else one.summary, flush=True)
    return ended


def _tidy(folder: Path) -> None:
    """Only what a launcher, sweeper or callback wrote is worth keeping."""
    (folder / "multirun.yaml").unlink(missing_ok=True)
    with suppress(OSError):  # it is not empty
        folder.rmdir()
        folder.parent.rmdir()


def _print_failures(ended: list[JobEnded]) -> None:
    for error in dict.fromkeys(one.error for one in ended if one.error):
        jobs = "; ".join(one.job for one in ended if one.error == error)
        print(f"\nfalsum: {jobs}:\n{error}", file=sys.stderr)


def _conclude(ended: list[JobEnded], folder: Path) -> int:
    finished = sum(not one.error for one in ended)
    print(f"\n{finished} of {len(ended)} jobs finished, tagged sweep={folder.name}.")
    for file in folder.glob("*.yaml"):  # such as the best parameters that Optuna found
        print(f"The sweeper wrote {file}")
    if finished:
        print("Next: `falsum compare` for a table, or `falsum ui` to see them side by side.")
    return worst(one.status for one in ended)
