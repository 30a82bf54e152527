"""Is today's model the one that a run simulated? Resuming, studies and reuse all ask this.

Two observations answer it: the files that the model was seen to read, and a stored input simulated again.
The second also covers what cannot be seen, such as the data files of an outside program.
"""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from hashlib import sha256
from itertools import islice
from typing import TYPE_CHECKING, Any

from falsum.errors import FalsumError
from falsum.runs.folder import RunFolder
from falsum.runs.journal import read_journal
from falsum.runs.sources import PLANT, changed_files, digest_today, source_name
from falsum.systems.watching import WRITTEN, Files, add, watching

if TYPE_CHECKING:
    from falsum.inputs.stimulus import Stimulus
    from falsum.logic.trace import Trace
    from falsum.search.loop import Observer, Search
    from falsum.systems.model import Model

# How far a repeated signal may differ, as a share of its largest magnitude.
TOLERANCE = 1e-6
# For a run from before files were observed, when the adapters had other solver settings.
OLD_RUN_TOLERANCE = 1e-2
LAUNCH = "launch"  # a tag that the trials of one start of a study share
CURRENT = "current"  # the version of a model or strategy whose files are those of today
OTHER_OUTPUTS = "The model gives other outputs for a stored input"


@contextmanager
def recording_sources(run: RunFolder, search: "Search") -> Iterator["Observer"]:
    """Around a search. The observer that it gives keeps run.json up to date with the files seen so far."""
    own_strategy = ":" in str(run.config.get("strategy", {}).get("name"))
    recorded: set[tuple[str, str]] = set()

    def record(entry: str, *seen: Mapping[str, str]) -> None:
        for files in seen:
            if new := files.items() - recorded:
                recorded.update(new)
                _record(run, entry, dict(new))

    def observe(*_: object) -> None:
        record("sources", search.model.opened, search.runner.opened)
        if own_strategy:  # what it shares with the model is recorded as the model's
            record("strategy_sources", search.strategy_opened, while_searching)

    if run.empty:
        run.update(observed=True)
    with ExitStack() as stack:
        while_searching = stack.enter_context(watching()) if own_strategy else {}
        observe()
        run.keep_sources()  # now, since a long run may see them edited
        yield observe
    run.keep_sources()


def _record(run: RunFolder, entry: str, files: Files) -> None:
    known, own = dict(run.info.get(entry, {})), str(run.path.resolve())
    add(known, {source_name(path): seen for path, seen in files.items() if not path.startswith(own)})
    kept = {name: seen for name, seen in sorted(known.items()) if seen != WRITTEN}
    if kept != run.info.get(entry, {}):
        run.update(**{entry: kept})


def model_change(
    run: RunFolder,
    load: "Callable[[], Model]",
    checked: dict[str, str | None] | None = None,
    **execution: Any,
) -> str | None:
    """How the model that `load` gives differs from the run's, as the start of a sentence, or None.

    It costs one simulation, or two if they differ. `execution` goes to the Runner. Calls that share
    `checked` simulate once for all the trials of a model that one start of a study ran.
    """
    recorded = run.info.get("sources", {})
    for name in changed_files(recorded):
        if run.info.get("observed") or not name.startswith(PLANT):  # a release may reword a plant
            return f"{name} has changed"
    if run.info.get("mixed"):
        return "The model has changed"
    if run.info.get("observed") and any(name.startswith(PLANT) for name in recorded):
        return None
    checked = {} if checked is None else checked
    group = json.dumps([run.tags.get(LAUNCH, run.name), run.config["model"], run.config["requirement"]])
    if group not in checked:
        if not (stored := _closest_stored(run)):
            return None
        tolerance = TOLERANCE if run.info.get("observed") else OLD_RUN_TOLERANCE
        checked[group] = _repeat(load(), *stored, tolerance, execution)
    return checked[group]


def trial_is_current(
    run: RunFolder, load: "Callable[[], Model]", checked: dict[str, str | None], **execution: Any
) -> bool:
    """Whether a study may count this stored trial. If not, `model_version` sets it apart from newer ones."""
    if changed_files(run.info.get("strategy_sources", {})):
        return False
    change = model_change(run, load, checked, **execution)
    if (outdated := change == OTHER_OUTPUTS) != run.info.get("outdated", False):
        run.update(outdated=outdated)
    return change is None


def require_same_model(run: RunFolder, load: "Callable[[], Model]", anyway: bool, **execution: Any) -> None:
    """Before resuming. With `anyway`, a run goes on with a changed model, and then speaks for no version."""
    if not (change := model_change(run, load, **execution)):
        return
    if not anyway:
        raise FalsumError(
            f"{change} since {run.path} began, so its simulations may no longer be true. "
            "Start a new run, or add --anyway (in Python, anyway=True)."
        )
    if change == OTHER_OUTPUTS and run.status != "running":  # `reopen` notes changed files
        run.update(mixed=True)


def model_version(run: RunFolder, entry: str = "sources") -> str:
    """The same for runs of one version of a model, or with "strategy_sources", of a strategy.

    Files that are as they were do not count, since runs of one version may have read different ones.
    """
    others = {name: seen for name, seen in run.info.get(entry, {}).items() if seen != digest_today(name)}
    marks = [mark for mark in ("mixed", "outdated") if run.info.get(mark) and entry == "sources"]
    if not (others or marks):
        return CURRENT
    version = sha256(json.dumps([others, marks]).encode()).hexdigest()[:8]
    return f"earlier-{version}" if marks or changed_files(others) else version  # its files may be elsewhere


def _closest_stored(run: RunFolder) -> "tuple[Stimulus, Trace] | None":
    """The simulation that came closest to a violation, of those whose traces were kept."""
    from falsum.inputs.stimulus import Stimulus
    from falsum.runs.observations import stored_trace

    lines = partial(read_journal, run.path)  # even a journal that was cut short, since resuming mends it
    margins = [math.inf if record["robustness"] is None else record["robustness"] for record, _ in lines()]
    for index in sorted(range(len(margins)), key=margins.__getitem__):
        if (trace := stored_trace(run, index)) is not None:
            record, _ = next(islice(lines(), index, None))
            return Stimulus.from_json({**record["stimulus"], "length": record.get("length")}), trace
    return None


def _repeat(
    model: "Model", stimulus: "Stimulus", stored: "Trace", tolerance: float, execution: Mapping[str, Any]
) -> str | None:
    from falsum.search.runner import Runner

    for name in stored:  # some are there only because the formula named them
        model.record(name)
    with Runner(model, "true", **execution) as runner:
        observation, first = runner.run(stimulus)
        if first is None:
            summary = str(observation.failure).partition("\n")[0]
            return f"A stored input has begun to fail ({summary})"
        if abs(stored.time[-1] - first.time[-1]) < model.step and _agree(stored, first, tolerance):
            return None
        second = runner.run(stimulus).trace
    # A simulator that does not repeat itself shows nothing by differing from the run.
    return OTHER_OUTPUTS if second is not None and _agree(first, second, TOLERANCE) else None


def _agree(stored: "Trace", today: "Trace", tolerance: float) -> bool:
    """At the time stamps that both have."""
    import numpy as np

    if set(stored) - set(today):
        return False
    _, before, now = np.intersect1d(stored.time, today.time, return_indices=True)
    for name in stored:
        old, new = stored[name][before], today[name][now]
        if old.dtype.kind == new.dtype.kind == "f":
            scale = np.abs(old[np.isfinite(old)]).max(initial=0)
            if not np.allclose(old, new, rtol=0, atol=tolerance * scale, equal_nan=True):
                return False
        elif not np.array_equal(old, new):
            return False
    return True
