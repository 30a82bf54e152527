"""A model check with its page and drawings, or as a recorded run."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from falsum.checking.api import check, is_aiger, is_promela
from falsum.checking.result import CheckResult
from falsum.checking.settings import Preprocessing
from falsum.errors import FalsumError, unknown_name
from falsum.output_files import Output, output_file

if TYPE_CHECKING:
    from falsum.workflows.config.settings import Config
    from falsum.workflows.session import Session

MODEL_SETTINGS = ("fair", "states", "vacuity", "evidence", "define", "include")


def check_file(
    model: str | Path,
    properties: Sequence[str] = (),
    *,
    report: Path | None = None,
    command: str | None = None,
    draw_states: Path | None = None,
    draw_bdd: Path | None = None,
    **options: Any,
) -> CheckResult:
    """`options` are those of `falsum.check`. The page shows `command` as the way to repeat it."""
    if report:
        output_file(report, Output.PAGE, "--report")
    if draw_states or draw_bdd:
        from falsum.checking import drawing

        if is_promela(model) or is_aiger(model):
            raise FalsumError("Only SMV models can be drawn.")
        given = Preprocessing.of(options.get("define", ()), options.get("include", ()))
        if draw_states:
            drawing.draw_states(model, output_file(draw_states, Output.DRAWING, "--draw-states"), given)
        if draw_bdd:
            drawing.draw_bdd(model, "reachable", output_file(draw_bdd, Output.DRAWING, "--draw-bdd"), given)
    result = check(model, properties, **options)
    if report:
        from falsum.report.page import write_check_page

        write_check_page(result, report, command=command)
    return result


def run_job(config: Config, session: Session) -> CheckResult:
    """The config's model is the file, and its strategy an engine."""
    from falsum.runs.checks import journal_writer, record_check

    model, strategy, budget = dict(config.model), dict(config.strategy), config.budget
    path, engine = model.pop("name"), strategy.pop("name")
    for key in model.keys() - MODEL_SETTINGS:
        raise unknown_name("setting", f"model.{key}", [f"model.{name}" for name in MODEL_SETTINGS])
    properties = [str(text) for text in config.properties]
    with session.track("check", config) as folder:
        model["evidence"] = folder.path / "evidence" if model.get("evidence") else None
        result = check(
            path, properties, seconds=budget.seconds, depth=budget.depth, memory=budget.memory, engine=engine,
            library=strategy.get("library"), on_iteration=journal_writer(folder), **model,
        )  # fmt: skip
        record_check(folder, result)
        if config.report:
            from falsum.report.page import write_check_page

            write_check_page(result, folder.path / "report.html", folder.config, folder.info.get("command"))
    return result
