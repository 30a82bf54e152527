"""A search as a job: search, shrink, report."""

import shlex
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from falsum.errors import FalsumError
from falsum.logic.parser import parse
from falsum.plurals import counted
from falsum.runs.folder import RunFolder
from falsum.workflows.config.choices import texts
from falsum.workflows.config.requirements import build_requirement
from falsum.workflows.config.settings import Config
from falsum.workflows.progress import Progress, compilation_notice
from falsum.workflows.session import Session, how_to_resume
from falsum.workflows.status import search_gate

if TYPE_CHECKING:
    from falsum.questions.shrinking.shrink import Shrunk
    from falsum.search.loop import Search
    from falsum.search.result import Result

MOST_PLOTS = 20  # for each requirement


def run_job(config: Config, session: Session) -> int:
    for text in texts(config.requirement["formula"]):
        parse(text)  # a slip of the pen is shown before the heavy imports
    search = make_search(config := with_known_inputs(config))
    from falsum.questions.shrinking.shrink import cost_of
    from falsum.report.terminal import print_search
    from falsum.runs.searches import record_search

    cost_of(search.model, config.shrink.cost)
    with compilation_notice():
        anew = session.resumed is not None and session.resumed.config.get("shrink") != asdict(config.shrink)
        with (
            session.track("search", config) as run,
            Progress(config.label, config.budget.simulations, session.quiet) as progress,
        ):
            result = unless_given_up(record_search(search, run, [progress], replayed=progress), run)
            progress.stage("shrinking")
            shrunk = _shrink(result, config, run, anew)
            if config.report:
                progress.stage("writing the report")
                write_report(run, result, shrunk, brief=session.quiet)
        if not session.quiet:
            print_search(result, list(shrunk.values()), run.path)
    return search_gate(result) if config.gate else 0


def run_trial(
    config: Config, tags: Mapping[str, Any] | None = None, run: RunFolder | None = None
) -> RunFolder:
    """A search for a study: no shrinking, plots, output or mirror, and no traces of a built-in plant.

    `run` is an unfinished folder of the same trial, to go on with.
    """
    from falsum.runs.searches import record_search

    search = make_search(config := with_known_inputs(config))
    with Session(tags=tags or {}, resumed=run).track("search", config) as folder:
        unless_given_up(record_search(search, folder, traces=not search.model.builtin))
    return folder


def make_search(config: Config) -> "Search":
    from falsum.search.loop import Search

    model, formula = build_requirement(config.model, config.requirement)
    return Search(model, formula, config.strategy, **search_options(config, model.builtin))


def search_options(config: Config, builtin: bool) -> dict[str, Any]:
    """The keyword arguments that a Search and the questions built on one share."""
    from falsum.search.budget import Budget

    return {
        "parameterization": config.parameterization,
        "budget": Budget(config.budget.simulations, config.budget.seconds, config.budget.counterexamples),
        "seed": config.seed,
        "initial": config.initial,
        **execution(config, builtin),
    }


def execution(config: Config, builtin: bool) -> dict[str, Any]:
    """Where simulations run, as keyword arguments of a Search or a Runner."""
    isolate = not builtin if config.isolate is None else config.isolate
    return {
        "workers": config.workers,
        "timeout": config.timeout,
        "isolate": isolate,
        "cluster": config.cluster,
    }


def with_known_inputs(config: Config) -> Config:
    """Files named by `initial` are copied into the config, so that the run does not depend on them."""
    from falsum.runs.counterexamples import counterexample_files, read_counterexample, stored_values

    initial = []
    for known in config.initial:
        if not isinstance(known, str):
            initial.append(known)
            continue
        if not (files := counterexample_files(known)):
            raise FalsumError(f"In 'initial': '{known}' has no counterexample.")
        initial += [stored_values(read_counterexample(file)) for file in files]
    return replace(config, initial=initial)


def unless_given_up(result: "Result", resumable: RunFolder | None = None) -> "Result":
    """A model that does not work is bad input, and must not pass a gate."""
    if not result.gave_up:
        return result
    error = FalsumError(result.reason)
    if result.counterexamples:
        error.add_note(f"It had found {counted(len(result.counterexamples), 'counterexample')}.")
    if result.closest and resumable:
        error.add_note(how_to_resume(resumable))
    raise error


def _shrink(result: "Result", config: Config, run: RunFolder, anew: bool) -> "dict[str, Shrunk]":
    """The first counterexample of each requirement, unless the folder has it shrunk with these settings."""
    from falsum.questions.shrinking.shrink import shrink
    from falsum.runs.candidates import Candidates, forget_candidates
    from falsum.runs.counterexamples import first_counterexamples, load_shrunk, write_shrunk

    shrunk, limits, where = load_shrunk(run, result), config.shrink, execution(config, result.model.builtin)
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
            )
            write_shrunk(run, stem, shrunk[stem])
    forget_candidates(run)
    spent = sum(one.simulations for one in shrunk.values())
    run.write_result({**(run.result or {}), "shrink_simulations": spent})
    return shrunk


def write_report(
    run: RunFolder, result: "Result", shrunk: "Mapping[str, Shrunk]", brief: bool = False
) -> None:
    """The page, and plots of the shrunk and the first counterexamples, or else of the closest run.

    `brief` plots only the shrunk ones, if there are any.
    """
    from falsum.report.page import write_search_page
    from falsum.report.plots import write_plot
    from falsum.runs.counterexamples import named_counterexamples

    plots = [(stem, one.formula, one.run) for stem, one in shrunk.items()]
    for stem, one, found in named_counterexamples(result):
        if found in one.counterexamples[:MOST_PLOTS] and not (brief and shrunk):
            plots.append((stem, one.formula, found))
    (run.path / "closest.png").unlink(missing_ok=True)
    assert result.closest
    for stem, formula, found in plots or [("closest", result.formula, result.closest)]:
        write_plot(found.trace, formula, run.path / f"{stem}.png", result.model.inputs)
    command = f"falsum replay {shlex.quote(str(run.path))}" if plots else run.info.get("command")
    write_search_page(result, run.path / "report.html", list(shrunk.values()), run.config, command)
