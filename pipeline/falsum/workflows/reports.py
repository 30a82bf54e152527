"""A run's page and plots."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from falsum.checking.result import CheckResult
from falsum.errors import FalsumError
from falsum.logic.formula import Formula
from falsum.output_files import Output, output_file
from falsum.questions.shrinking.shrink import Shrunk
from falsum.report.advice import going_on
from falsum.report.analysis import answer_page, closest_run, images
from falsum.report.page import write_check_page, write_search_page
from falsum.report.plots import write_plot
from falsum.runs.analyses import load_answer
from falsum.runs.checks import load_check
from falsum.runs.counterexamples import load_shrunk, named_assertions, named_counterexamples
from falsum.runs.folder import RUNS, RunFolder
from falsum.runs.origins import restored_config, shared_command
from falsum.runs.searches import load_result
from falsum.search.result import Result, Simulation
from falsum.shell import command_line
from falsum.workflows.config.compose import users_config
from falsum.workflows.config.requirements import build_requirement

PAGE = "report.html"
MOST_PLOTS = 20  # for each requirement


class Report(NamedTuple):
    page: Path
    result: Result | CheckResult | None  # None for a question
    shrunk: list[Shrunk]


def write_report(
    run: str | Path | RunFolder = "latest", output: str | Path | None = None, *, runs: str | Path = RUNS
) -> Report:
    """Write a run's report.html from its folder, whether it has finished or not.

    `run` is a `RunFolder`, a path, a part of a name under `runs`, or "latest". `output` names a copy of the
    page. What it returns has the page's path as `page`.
    """
    folder = run if isinstance(run, RunFolder) else RunFolder.open(run, runs)
    page = folder.path / PAGE
    copy = Path(output, PAGE) if output and Path(output).is_dir() else Path(output or page)
    output_file(copy, Output.PAGE, "--output")
    result: Result | CheckResult | None = None
    shrunk = {}
    if folder.kind == "search":
        result = _search_result(folder)
        shrunk = load_shrunk(folder, result)
        write_search_report(folder, result, shrunk)
    elif folder.kind == "check":
        result = load_check(folder)
        write_check_page(result, page, folder.config, shared_command(folder))
    else:
        write_answer_report(folder)
    if copy.resolve() != page.resolve():
        shutil.copy(page, copy)
    return Report(copy, result, list(shrunk.values()))


def write_search_report(
    run: RunFolder, result: Result, shrunk: Mapping[str, Shrunk], brief: bool = False
) -> None:
    """The page, and plots of the shrunk and the first counterexamples, or else of the closest run.

    `brief` plots only the shrunk ones, if there are any.
    """
    plots: list[tuple[str, Formula | None, Simulation]] = []
    plots += [(stem, one.formula, one.run) for stem, one in shrunk.items()]
    for stem, one, found in named_counterexamples(result):
        if found in one.counterexamples[:MOST_PLOTS] and not (brief and shrunk):
            plots.append((stem, one.formula, found))
    plots += [(stem, None, found) for stem, found in named_assertions(result)]
    closest = [("closest", result.formula, result.closest)] if result.closest else []
    (run.path / "closest.png").unlink(missing_ok=True)
    for stem, formula, found in plots or closest:
        (run.path / stem).parent.mkdir(exist_ok=True)  # an interrupted search has written no counterexample
        write_plot(
            found.trace,
            formula,
            run.path / f"{stem}.png",
            result.model.inputs,
            run.config,
            result.model.timed,
        )
    command = _command(run, any((run.path / f"{stem}.json").exists() for stem, _, _ in plots))
    stems = {found: stem for stem, _, found in named_counterexamples(result)}
    stems |= {found: stem for stem, found in named_assertions(result)}
    stems |= {one.run: stem for stem, one in shrunk.items()}
    files = {found: f"{stem}.csv" for found, stem in stems.items() if (run.path / f"{stem}.csv").exists()}
    onward = {} if plots else going_on(run)
    write_search_page(result, run.path / PAGE, list(shrunk.values()), run.config, command, files, onward)


def write_answer_report(run: RunFolder) -> None:
    answer, exhibits = load_answer(run)
    drawn = images(answer)
    for name, image in drawn.items():
        run.write(f"{name}.png", image)
    closest = closest_run(answer, partial(load_result, run))
    command, onward = _command(run, bool(exhibits)), going_on(run) if closest else {}
    run.write(PAGE, answer_page(answer, exhibits, drawn, run.config, command, closest, onward))


def _command(run: RunFolder, has_counterexample: bool) -> str | None:
    """What the page shows under "Run it again"."""
    return command_line("falsum", "replay", run.path) if has_counterexample else shared_command(run)


def _search_result(folder: RunFolder) -> Result:
    """With today's model only if a trace was not kept, and has to be simulated again."""
    result = load_result(folder)
    if result.closest is None and not result.assertions:
        raise FalsumError(f"No simulation of {folder.path} finished, so there is nothing to show.")
    each = result.requirements.values() or [result]
    shown = [found for one in each for found in one.counterexamples[:MOST_PLOTS] or [one.closest] if found]
    if all(found.recorded is not None for found in shown):
        return result
    config = restored_config(folder.config, folder, users_config)
    model = build_requirement(config["model"], config["requirement"]).model
    return _with_traces(load_result(folder, model))


def _with_traces(result: Result) -> Result:
    """The page simulates nothing, so it is given the traces that it shows."""
    shown = result.counterexamples[:1] or (result.closest,)
    traced = {found: replace(found, recorded=found.trace) for found in shown if found}
    return replace(
        result,
        counterexamples=tuple(traced.get(found, found) for found in result.counterexamples),
        closest=result.closest and traced.get(result.closest, result.closest),
        requirements={name: _with_traces(one) for name, one in result.requirements.items()},
    )
