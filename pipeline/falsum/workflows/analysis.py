"""A question as a job: where does it fail, how likely is it, what limit would hold, how does it behave."""

from typing import Any

from falsum.errors import FalsumError, unknown_name
from falsum.questions.estimation import Estimation
from falsum.questions.learning import Learned, Learning
from falsum.questions.mining import Mining
from falsum.questions.question import Answer, Question
from falsum.questions.region import Survey
from falsum.questions.shrinking.shrink import Shrunk, cost_of
from falsum.runs.analyses import write_answer
from falsum.runs.candidates import Candidates, forget_candidates
from falsum.runs.folder import RunFolder
from falsum.runs.model_changes import model_change
from falsum.runs.origins import restored_config
from falsum.runs.searches import journalled, load_result
from falsum.search.result import Result
from falsum.workflows.config.choices import texts
from falsum.workflows.config.compose import users_config
from falsum.workflows.config.requirements import build_requirement, model_loader
from falsum.workflows.config.settings import Config
from falsum.workflows.search import require_answer, search_options, with_initial_inputs
from falsum.workflows.session import Completed, Session
from falsum.workflows.status import search_gate

# Each question, with its settings.
QUESTIONS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "region": (Survey, ("counterexamples", "distributions")),
    "estimate": (Estimation, ("confidence", "defensive", "distributions")),
    "limit": (Mining, ("free", "bounds", "reuse")),
    "learn": (Learning, ()),
}
MOST_SHRUNK = 10  # modes


def run_analysis(config: Config, session: Session) -> Completed:
    config, listener = with_initial_inputs(config), session.listener
    question, kind = make_question(config)
    cost_of(question.search.model, config.shrink.cost)  # a slip in it is refused before the search
    with session.track(kind, config) as run:
        listener.begin(config.label, config.budget.simulations)
        # A region shows many traces, and a resume compares a user's model with one.
        traces = kind == "region" or not question.search.model.builtin
        result = journalled(question.search, run, [listener.simulated], traces, listener.simulated)
        if result.failures or result.question:
            require_answer(result, run)
        answer = question.answer(result)
        listener.stage("shrinking")
        write_answer(run, answer, _shrink(answer, config, run))
        if isinstance(answer, Learned):
            run.write("automaton.smv", answer.to_smv())
        forget_candidates(run)
        if config.report:
            from falsum.workflows.reports import write_answer_report

            listener.stage("writing the report")
            write_answer_report(run)
    return Completed(config, answer, run, search_gate(answer.result))


def make_question(config: Config) -> tuple[Question, str]:
    given: dict[str, Any] = {
        key: value for key, value in (config.question or {}).items() if value is not None
    }
    if (kind := str(given.pop("name", ""))) not in QUESTIONS:
        raise unknown_name("question", kind, QUESTIONS)
    question, settings = QUESTIONS[kind]
    for key in given.keys() - settings:
        raise unknown_name("setting", f"question.{key}", [f"question.{known}" for known in settings])
    if kind == "limit":
        given |= {
            "strategy": config.strategy,
            "reuse": [_earlier(run, config) for run in texts(given.get("reuse"))],
        }
    model, formula = build_requirement(config.model, config.requirement)
    return question(model, formula, **search_options(config, model.builtin), **given), kind


def _shrink(answer: Answer, config: Config, run: RunFolder) -> dict[str, Shrunk]:
    """A region's representatives. A limit's counterexample has no margin to spare."""
    limits, modes = config.shrink, getattr(answer, "modes", ())[:MOST_SHRUNK]
    return {
        title: mode.shrink(
            budget=limits.simulations, seconds=limits.seconds, cost=limits.cost, memory=Candidates(run, title)
        )
        for title, mode in zip(answer.exhibits, modes if limits.simulations else (), strict=False)
    }


def _earlier(name: str, config: Config) -> Result:
    """A stored run, whose traces are true of this model too."""
    run = RunFolder.open(str(name), config.tracking.dir)
    if run.kind not in ("search", "region"):
        raise FalsumError(
            f"'question.reuse' takes searches and regions, but {run.path} is of kind '{run.kind}'."
        )
    same_settings = restored_config(run.config, run, users_config)["model"] == config.model
    if not same_settings or model_change(run, model_loader(config), **config.execution()):
        raise FalsumError(f"{run.path} ran another model, or another version of it, so it cannot be reused.")
    return load_result(run)
