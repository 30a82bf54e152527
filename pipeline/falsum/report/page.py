"""One self-contained HTML page, in the same form for searches, monitored logs and model checks."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from falsum.logic.printer import caption
from falsum.plurals import counted
from falsum.report import coverage, findings
from falsum.report.charts import COLUMNS, Axis, Chart, chart
from falsum.report.findings import Finding
from falsum.report.panels import INPUT, JUDGED, OTHER, Panel, panels
from falsum.report.steps import StepTable, step_table
from falsum.report.tree import WORK, Tree
from falsum.runs.journal import to_json
from falsum.runs.sharing import shareable

if TYPE_CHECKING:
    from falsum.checking.result import Branch, CheckResult
    from falsum.logic.explanation import Explanation
    from falsum.questions.shrinking.shrink import Shrunk
    from falsum.search.result import Result, Simulation

MOST_PANELS, MOST_SCORES, MOST_STEPS, MOST_EXHIBITS, MOST_CELLS = 16, 6, 400, 40, 40_000
CLOSE_UP = 200  # samples on either side of the decisive one, for a trace too long to show them


@dataclass
class Exhibit:
    """A finding, with its evidence laid out."""

    finding: Finding
    axis: Axis | None = None
    tree: Tree | None = None
    charts: list[Chart] = field(default_factory=list)
    others: list[Chart] = field(default_factory=list)
    close_up: tuple[Axis, list[Chart]] | None = None
    table: StepTable | None = None
    branches: list[tuple[str, Branch, StepTable]] = field(default_factory=list)


def write_search_page(result: Result, path: str | Path, *details: Any, **named: Any) -> None:
    """Like the next two, it hands what follows `path` on to the function that makes the page."""
    _write(path, search_page(result, *details, **named))


def write_trace_page(explanation: Explanation, path: str | Path, *details: Any, **named: Any) -> None:
    _write(path, trace_page(explanation, *details, **named))


def write_check_page(result: CheckResult, path: str | Path, *details: Any, **named: Any) -> None:
    _write(path, check_page(result, *details, **named))


def search_page(
    result: Result,
    shrunk: Shrunk | Iterable[Shrunk] | None = None,
    config: Mapping[str, Any] | None = None,
    command: str | None = None,
    files: Mapping[Simulation, str] | None = None,
    onward: Mapping[str, str] | None = None,
) -> str:
    """`files` is as for `findings.of_search`, and `onward` as for `render`."""
    redact = findings.redactor(config, result.model)
    found = findings.of_search(result, shrunk, redact, files)
    summary = findings.verdict_counts(found, "requirement")
    if result.assertions:
        summary += f"; {counted(len(result.assertions), 'assertion')} of the model failed"
    return render(
        result.model.name,
        found,
        summary,
        config,
        command,
        coverage.sections(result, redact),
        _progress(result),
        onward,
    )


def trace_page(explanation: Explanation, title: str = "", command: str | None = None) -> str:
    return render(title, [findings.of_trace(explanation, title)], command=command)


def check_page(
    result: CheckResult, config: Mapping[str, Any] | None = None, command: str | None = None
) -> str:
    return render(result.model, findings.of_check(result), findings.check_summary(result), config, command)


def render(
    title: str,
    found: Sequence[Finding],
    summary: str = "",
    config: Mapping[str, Any] | None = None,
    command: str | None = None,
    sections: Sequence[Mapping[str, Any]] = (),
    progress: tuple[Axis, list[Chart]] | None = None,
    onward: Mapping[str, str] | None = None,
) -> str:
    """Several findings are listed under their `summary` first.

    Each of the `sections` has a `title`, and a `hint` with a base64 `image` and perhaps a `narrow` one for
    phones, or `heads` with `rows`. `onward` has the commands that go on with the run, and their purposes.
    """
    evident = [i for i, finding in enumerate(found) if finding.trace is not None or len(found) == 1]
    shown = evident[:MOST_EXHIBITS]
    page = _template().render(
        title=title,
        findings=found,
        summary=summary,
        exhibits={i: _exhibit(found[i], 1 / len(shown)) for i in shown},
        omitted=len(evident) - len(shown),
        progress=progress,
        sections=sections,
        onward=onward,
        command=command,
        config=_config_text(config) if config else "",
    )
    return page.encode(errors="backslashreplace").decode()  # a simulator's text may hold undecodable bytes


def _exhibit(finding: Finding, share: float) -> Exhibit:
    """With its share of the page's size."""
    exhibit, trace, explanation = Exhibit(finding), finding.trace, finding.explanation
    if trace is None:
        return exhibit
    unit = trace.units.get("time", "")
    axis = Axis(trace.time, "step", cells=True) if finding.in_steps else Axis(trace.time, "time", unit)
    exhibit.axis = axis
    if explanation is not None:
        exhibit.tree = Tree(explanation, axis, WORK * max(share, 0.25), finding.timed)
    if not finding.timed:
        return exhibit
    if finding.in_steps:
        branches = list(_numbered(finding.branches, ""))
        cells = int(MOST_CELLS * share / (1 + len(branches)))
        exhibit.table = step_table(finding, trace, MOST_STEPS, cells)
        exhibit.branches = [
            (name, b, step_table(finding, b.trace, MOST_STEPS, cells)) for name, b in branches
        ]
        return exhibit
    drawn = panels(finding, max(4, int(MOST_PANELS * min(1, 3 * share))))
    exhibit.charts = [chart(panel, axis) for panel in drawn if panel.role != OTHER]
    exhibit.others = [chart(panel, axis) for panel in drawn if panel.role == OTHER]
    if drawn and drawn[0].causes and trace.time.size > 50 * COLUMNS:
        worst = drawn[0].causes[-1].worst
        near = Axis(trace.time, "time", unit, part=slice(max(worst - CLOSE_UP, 0), worst + CLOSE_UP))
        exhibit.close_up = near, [chart(panel, near) for panel in drawn if panel.causes]
    return exhibit


def _numbered(branches: Sequence[Branch], parent: str) -> Iterable[tuple[str, Branch]]:
    for number, branch in enumerate(branches, 1):
        yield f"{parent}{number}", branch
        yield from _numbered(branch.branches, f"{parent}{number}.")


def _progress(result: Result) -> tuple[Axis, list[Chart]] | None:
    if result.simulations < 2 or result.closest is None:
        return None
    axis = Axis(np.arange(1.0, result.simulations + 1), "simulation")
    limits: dict[str, Any] = {"violated below 0": 0.0, "best so far": np.fmin.accumulate(result.progress)}
    drawn = [Panel("robustness", result.progress, role=JUDGED, limits=limits)]
    parts = enumerate(() if result.requirements else result.problem.parts)
    names = {f"part_{i}_probability": f"probability that {caption(part)} holds" for i, part in parts}
    names["process_probability"] = "probability of a violation before calibration"
    for name in sorted(result.scores, key=lambda name: name in names)[:MOST_SCORES]:
        bounds = (0.0, 1.0) if "probability" in name else ()
        drawn.append(Panel(names.get(name, name.replace("_", " ")), result.scores[name], bounds=bounds))
    return axis, [chart(panel, axis, dots=True) for panel in drawn]


def _config_text(config: Mapping[str, Any]) -> str:
    return yaml.safe_dump(shareable(json.loads(to_json(config))), sort_keys=False, allow_unicode=True)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("falsum.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(counted=counted, INPUT=INPUT)
    return environment.get_template("page.html")


def _write(path: str | Path, page: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(page, encoding="utf-8")
