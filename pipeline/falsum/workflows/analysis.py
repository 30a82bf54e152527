"""A question as a job: where does it fail, how likely is it, what limit would hold."""

import shlex
from importlib import import_module
from typing import TYPE_CHECKING, Any

from falsum.errors import FalsumError, unknown_name
from falsum.runs.folder import RunFolder
from falsum.workflows.config.choices import texts
from falsum.workflows.config.requirements import build_requirement
from falsum.workflows.config.settings import Config
from falsum.workflows.progress import Progress, compilation_notice
from falsum.workflows.search import search_options, unless_given_up, with_known_inputs
from falsum.workflows.session import Session
from falsum.workflows.status import search_gate

if TYPE_CHECKING:
    from falsum.questions.question import Answer, Question
    from falsum.questions.shrinking.shrink import Shrunk
    from falsum.search.result import Result

# For each question: its module in search/analysis, its class, and its settings
QUESTIONS = {
    "region": ("region", "Survey", ("counterexamples", "distributions")),
    "estimate": ("estimation", "Estimation", ("confidence", "defensive", "distributions")),
    "limit": ("mining", "Mining", ("free", "bounds", "reuse")),
}
MOST_SHRUNK = 10  # modes


def run_job(config: Config, session: Session) -> int:
    from falsum.questions.shrinking.shrink import cost_of
    from falsum.runs.analyses import load_answer, write_answer
    from falsum.runs.candidates import forget_candidates
    from falsum.runs.searches import journalled

    with compilation_notice():
        question, kind = make_question(config := with_known_inputs(config))
        cost_of(question.search.model, config.shrink.cost)
        with (
            session.track(kind, config) as run,
            Progress(config.label, config.budget.simulations, session.quiet) as progress,
        ):
            # Only a region shows many traces; mining keeps its own in the journal.
            result = journalled(question.search, run, [progress], kind == "region", progress)
            answer = question.answer(unless_given_up(result, run) if result.failures else result)
            progress.stage("shrinking")
            write_answer(run, answer, _shrink(answer, config, run))
            forget_candidates(run)
            if config.report:
                progress.stage("writing the report")
                write_report(run)
        if not session.quiet:
            from falsum.report.analysis import print_answer

            print_answer(*load_answer(run), run.path)
    return search_gate(answer.result) if config.gate else 0


def make_question(config: Config) -> "tuple[Question, str]":
    given: dict[str, Any] = {
        key: value for key, value in (config.question or {}).items() if value is not None
    }
    if (kind := str(given.pop("name", ""))) not in QUESTIONS:
        raise unknown_name("question", kind, QUESTIONS)
    module, name, settings = QUESTIONS[kind]
    for key in given.keys() - settings:
        raise unknown_name("setting", f"question.{key}", [f"question.{known}" for known in settings])
    if kind == "limit":
        given |= {
            "strategy": config.strategy,
            "reuse": [_earlier(run, config) for run in texts(given.get("reuse"))],
        }
    model, formula = build_requirement(config.model, config.requirement)
    question = getattr(import_module(f"falsum.questions.{module}"), name)
    return question(model, formula, **search_options(config, model.builtin), **given), kind


def write_report(run: RunFolder) -> None:
    """The page and its plots, from the folder alone."""
    from falsum.report.analysis import answer_page, images
    from falsum.runs.analyses import load_answer

    told, exhibits = load_answer(run)
    drawn = images(told)
    for name, image in drawn.items():
        run.write(f"{name}.png", image)
    command = f"falsum replay {shlex.quote(str(run.path))}" if exhibits else run.info.get("command")
    run.write("report.html", answer_page(told, exhibits, drawn, run.config, command))


def _shrink(answer: "Answer", config: Config, run: RunFolder) -> "dict[str, Shrunk]":
    """A region's representatives. A limit's counterexample has no margin to spare."""
    from falsum.runs.candidates import Candidates

    limits, modes = config.shrink, getattr(answer, "modes", ())[:MOST_SHRUNK]
    return {
        title: mode.shrink(
            budget=limits.simulations, seconds=limits.seconds, cost=limits.cost, memory=Candidates(run, title)
        )
        for title, mode in zip(answer.exhibits, modes if limits.simulations else (), strict=False)
    }


def _earlier(name: str, config: Config) -> "Result":
    """A stored run, whose traces are true of this model too."""
    from falsum.runs.credentials import reveal
    from falsum.runs.searches import load_result
    from falsum.runs.sources import changed_sources

    run = RunFolder.open(str(name), config.tracking.dir)
    if run.kind not in ("search", "region"):
        raise FalsumError(
            f"'question.reuse' takes searches and regions, but {run.path} is of kind '{run.kind}'."
        )
    if reveal(run.config)["model"] != config.model or changed_sources(
        config.model, run.info.get("sources", {})
    ):
        raise FalsumError(f"{run.path} ran another model, or another version of it, so it cannot be reused.")
    return load_result(run)
