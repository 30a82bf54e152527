"""A search as a job: search, shrink, report."""

from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError
from falsum.plurals import counted
from falsum.questions.shrinking.shrink import Shrunk, cost_of, shrink
from falsum.runs.candidates import Candidates, forget_candidates
from falsum.runs.counterexamples import (
    counterexample_files,
    first_counterexamples,
    load_shrunk,
    read_counterexample,
    stored_values,
    write_shrunk,
)
from falsum.runs.folder import RunFolder
from falsum.runs.searches import record_search, reusable
from falsum.search.budget import Budget
from falsum.search.loop import Search
from falsum.search.result import Result
from falsum.workflows.config.requirements import build_requirement
from falsum.workflows.config.settings import Config
from falsum.workflows.session import Completed, Session, how_to_resume
from falsum.workflows.status import search_gate


def run_search(config: Config, session: Session) -> Completed:
    config, listener = with_initial_inputs(config), session.listener
    search = make_search(config, confirm_builtin=not session.in_sweep)
    cost_of(search.model, config.shrink.cost)  # a slip in it is refused before the search
    anew = session.resumed is not None and session.resumed.config.get("shrink") != asdict(config.shrink)
    with session.track("search", config) as run:
        listener.begin(config.label, config.budget.simulations)
        result = record_search(search, run, [listener.simulated], replayed=listener.simulated)
        require_answer(result, run)
        listener.stage("shrinking")
        shrunk = _shrink(result, config, run, anew)
        if config.report:
            from falsum.workflows.reports import write_search_report

            listener.stage("writing the report")
            write_search_report(run, result, shrunk, brief=session.in_sweep)
    return Completed(config, result, run, search_gate(result), list(shrunk.values()))


def run_trial(config: Config, session: Session) -> RunFolder:
    """A search for a study: no shrinking or plots. A built-in plant needs no traces and no confirming."""
    search = make_search(config, confirm_builtin=False)
    with session.track("search", config) as run:
        require_answer(record_search(search, run, traces=not search.model.builtin))
    return run


def make_search(config: Config, confirm_builtin: bool = True) -> Search:
    model, formula = build_requirement(config.model, config.requirement)
    options = search_options(config, model.builtin)
    options["confirm"] &= confirm_builtin or not model.builtin
    reuse = reusable(config.reuse, config.tracking.dir)
    return Search(model, formula, config.strategy, reuse=reuse, **options)


def search_options(config: Config, builtin: bool) -> dict[str, Any]:
    """The keyword arguments that a Search and the questions built on one share."""
    return {
        "parameterization": config.parameterization,
        "budget": Budget(**{limit.name: getattr(config.budget, limit.name) for limit in fields(Budget)}),
        "seed": config.seed,
        "initial": config.initial,
        "confirm": config.isolate is not False,  # it takes a worker, which isolate=false rules out
        **config.execution(builtin),
    }


def with_initial_inputs(config: Config) -> Config:
    """Files named by `initial` are copied into the config, so that the run does not depend on them."""
    initial = []
    for entry in config.initial:
        if not isinstance(entry, str):
            initial.append(entry)
            continue
        if not (files := counterexample_files(entry)):
            raise FalsumError(f"In 'initial': '{entry}' has no counterexample.")
        initial += [stored_values(read_counterexample(file)) for file in files]
    return replace(config, initial=initial, reuse=[_lasting_name(str(run), config) for run in config.reuse])


def _lasting_name(run: str, config: Config) -> str:
    """`latest` will soon mean another run."""
    return run if Path(run).is_dir() else RunFolder.open(run, config.tracking.dir).name


def require_answer(result: Result, resumable: RunFolder | None = None) -> None:
    """A model that does not work is bad input, and so is one that leaves open a fact that decides."""
    if result.question:
        raise FalsumError(result.question)
    only_asserted = result.closest is None and result.assertions and all(r.assertion for r in result.failures)
    if not result.gave_up or only_asserted:  # the model's own assertion is a finding
        return
    error = FalsumError(result.reason)
    if result.counterexamples:
        error.add_note(f"It had found {counted(len(result.counterexamples), 'counterexample')}.")
    if result.closest and resumable:
        error.add_note(how_to_resume(resumable))
    raise error


def _shrink(result: Result, config: Config, run: RunFolder, anew: bool) -> dict[str, Shrunk]:
    """The first counterexample of each requirement, unless the folder has it shrunk with these settings."""
    shrunk, limits, where = load_shrunk(run, result), config.shrink, config.execution(result.model.builtin)
    for stem, one, _ in first_counterexamples(result) if limits.simulations else ():
        if anew or stem not in shrunk:
            shrunk[stem] = shrink(
                one,
                budget=limits.simulations,
                seconds=limits.seconds,
                cost=limits.cost,
                memory=Candidates(run, stem),
                timeout=config.timeout,
                isolate=where["isolate"],
                cluster=config.cluster,
                confirm=config.isolate is not False,
            )
            write_shrunk(run, stem, shrunk[stem])
    forget_candidates(run)
    spent = sum(one.simulations for one in shrunk.values())
    run.write_result({**(run.result or {}), "shrink_simulations": spent})
    return shrunk
