"""The command as a Hydra application, so that Hydra's callbacks, sweepers and launchers work with it."""

import math
import sys
from collections.abc import Callable
from contextlib import chdir

import hydra
from hydra.core.utils import env_override
from hydra.utils import get_original_cwd
from omegaconf import DictConfig

from falsum.workflows.config.hydra_bridge import PRIMARY, VERSION_BASE, own_hydra
from falsum.workflows.session import Completed


def run_hydra(task: Callable[[DictConfig], float], arguments: list[str]) -> None:
    """Have Hydra call `task` for each job that `arguments` describe."""

    @hydra.main(None, PRIMARY, VERSION_BASE)
    def application(settings: DictConfig) -> float:
        with chdir(get_original_cwd()):  # where a config's paths start, whatever hydra.job.chdir says
            return task(settings)

    typed, sys.argv = sys.argv, ["falsum", *arguments]
    try:
        # Without the variable, Hydra prints an error and exits with 1, which would pass for a violation.
        with own_hydra(), env_override({"HYDRA_FULL_ERROR": "1"}):
            application()
    finally:
        sys.argv = typed


def objective(job: Completed) -> float:
    """What a job returns to Hydra's sweeper and callbacks: the least robustness, if it has one."""
    robustness = (job.run.result or {}).get("robustness") if job.run else None
    return math.nan if robustness is None else robustness
