"""What to type after a run, as commands with their purposes. The terminal and the page give the same."""

from falsum.runs.folder import RunFolder
from falsum.shell import command_line

GROWTH = 3  # of the budget, when a search goes on


def replaying(run: RunFolder) -> dict[str, str]:
    return {command_line("falsum", "replay", run.path): "simulate it again, as after a fix"}


def going_on(run: RunFolder) -> dict[str, str]:
    """For a run that found nothing. Every limit grows, since any one that is spent would end it at once."""
    budget, finished = run.config.get("budget", {}), run.result is not None
    limits = {name: budget[name] for name in ("simulations", "steps", "seconds") if budget.get(name)}
    larger = {name: GROWTH * limit for name, limit in limits.items()} if finished else {}
    purpose = "search on, keeping every simulation so far" if finished else "finish it"
    if "command" not in run.info and "study" not in run.tags:  # its model may exist only in a Python program
        return {f"falsum.track(..., budget={larger or limits}, resume={run.path.as_posix()!r})": purpose}
    words = [f"budget.{name}={limit}" for name, limit in larger.items()]
    return {command_line("falsum", "resume", run.path, *words): purpose}
