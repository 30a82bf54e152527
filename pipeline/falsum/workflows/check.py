"""A model check as a recorded run: the model is the file, and the strategy an engine."""

from falsum.checking.api import check
from falsum.checking.result import CheckResult
from falsum.errors import unknown_name
from falsum.runs.checks import journal_writer, record_check
from falsum.workflows.config.settings import Config
from falsum.workflows.session import Session

MODEL_SETTINGS = ("fair", "states", "define", "include")


def run_job(config: Config, session: Session) -> CheckResult:
    model, strategy, budget = dict(config.model), dict(config.strategy), config.budget
    path, engine = model.pop("name"), strategy.pop("name")
    for key in model.keys() - MODEL_SETTINGS:
        raise unknown_name("setting", f"model.{key}", [f"model.{name}" for name in MODEL_SETTINGS])
    properties = [str(text) for text in config.properties]
    with session.track("check", config) as folder:
        result = check(
            path, properties, seconds=budget.seconds, depth=budget.depth, memory=budget.memory, engine=engine,
            library=strategy.get("library"), on_iteration=journal_writer(folder), **model,
        )  # fmt: skip
        record_check(folder, result)
        if config.report:
            from falsum.report.page import write_check_page

            write_check_page(result, folder.path / "report.html", folder.config, folder.info.get("command"))
    return result
