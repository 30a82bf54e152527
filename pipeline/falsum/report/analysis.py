"""The answer to a question, as a page and in the terminal. `told` is what `Answer.to_json` gives."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from falsum.logic.explanation import explain
from falsum.logic.verdict import Verdict
from falsum.report import display, findings, page, terminal
from falsum.report.findings import Finding
from falsum.report.wording import settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from falsum.questions.question import Answer
    from falsum.search.result import Simulation

Told = Mapping[str, Any]

MOST_MODES = 10  # in the terminal
SECTIONS = {  # for each plot: its title, and how to read it
    "region": (
        "The failure region",
        "The surrogate's probability of a violation over the inputs that matter most, with every simulation "
        "on top. It is averaged over the other inputs, so a run may hold where the colour is strong.",
    ),
    "influence": (
        "What matters",
        "The share of predicted violations that vanish when an input, or a stretch of it, is drawn afresh.",
    ),
    "convergence": (
        "The estimate",
        "The runs before the curve begins trained the surrogate and have no weight. The interval is valid at "
        "the planned end; stopping where it looks best is not.",
    ),
    "calibration": (
        "How good the predictions were",
        "Each probability was predicted before its simulation ran. A good surrogate stays near the diagonal. "
        "The bars are 95 % intervals, and the numbers count runs.",
    ),
    "limit": ("The limit", "Each step is a run that went further than all before it."),
}


def plot(answer: Answer) -> dict[str, Figure]:
    from falsum.report.analysis_plots import plots

    return {name: display.showable(figure) for name, figure in plots(answer.to_json()).items()}


def html(answer: Answer) -> str:
    told = answer.to_json()
    return display.framed(answer_page(told, answer.exhibits, images(told)))


def images(told: Told) -> dict[str, bytes]:
    """Each plot as a PNG."""
    from falsum.report.analysis_plots import plots

    drawn = {}
    for name, figure in plots(told).items():
        figure.savefig(image := BytesIO(), format="png", dpi=110)
        drawn[name] = image.getvalue()
    return drawn


def answer_page(
    told: Told,
    exhibits: Mapping[str, Simulation],
    drawn: Mapping[str, bytes],
    config: Mapping[str, Any] | None = None,
    command: str | None = None,
) -> str:
    sections = []
    if modes := told.get("failure_modes"):
        heads = (
            "Mode",
            "What fails",
            "Begins at time",
            "Most runs have",
            "Runs",
            "Predicted share",
        )
        sections.append(page.Section("Failure modes", _table(heads, _mode_rows(modes)), bool(exhibits)))
    for name, image in drawn.items():
        title, hint = SECTIONS[name]
        body = Markup('<p class="hint">{}</p><img alt="{}" src="data:image/png;base64,{}">')
        sections.append(
            page.Section(title, body.format(hint, title, b64encode(image).decode()), bool(exhibits))
        )
    if told["kind"] == "estimate":
        rows = [("training", told["learning"], "not counted"), *((k, *v) for k, v in told["samples"].items())]
        sections.append(
            page.Section("The samples", _table(("Kind", "Runs", "Violations"), rows), bool(exhibits))
        )
    found = [_finding(told), *(_exhibit(told, title, run) for title, run in exhibits.items())]
    return page.render(told["model"], found, told["question"], config, command, sections)


def print_answer(told: Told, exhibits: Mapping[str, Simulation], folder: Path) -> None:
    say = terminal.say
    say()
    terminal.print_finding(_finding(told))
    for number, failing, onset, ranges, runs, share in _mode_rows(told.get("failure_modes", [])[:MOST_MODES]):
        say()
        say(
            (f"Mode {number}", "bold"),
            f"  {failing} fails at time {onset}",
            (f"  ({runs} runs, {share})", "dim"),
        )
        say("  ", ("most have ", "dim"), ranges)
        _print_settings(exhibits, f"mode {number}", "such as")
    if ranked := told.get("influence"):
        say()
        say(("What matters  ", "dim"), ", ".join(f"{one['name']} {one['share']:.0%}" for one in ranked[:8]))
    if told["kind"] == "limit":
        _print_settings(exhibits, "counterexample", "forced by")
    say()
    report = folder / "report.html"
    say(("Report  " if report.exists() else "Run  ", "dim"), str(report if report.exists() else folder))


def _print_settings(exhibits: Mapping[str, Simulation], title: str, lead: str) -> None:
    if run := exhibits.get(title):
        given = settings(run, run.trace.units.get("time", ""))
        terminal.say("  ", (f"{lead} ", "dim"), "; ".join(f"{name} {text}" for name, text in given.items()))


def _finding(told: Told) -> Finding:
    notes = list(told["notes"])
    if told["kind"] == "estimate" and told["probability"]:
        notes.append(_assumption(told))
    facts = {"simulations": f"{told['simulations']:,}"}
    if told.get("shrink_simulations"):
        facts["for shrinking"] = f"{told['shrink_simulations']:,}"
    return Finding(
        told["model"], told["formula"], Verdict(told["verdict"]), told["sentence"], facts, tuple(notes)
    )


def _assumption(told: Told) -> str:
    if narrow := told.get("interval_if_no_region_missed"):
        return "If the surrogate missed no region that matters, the interval is {:.3g} to {:.3g}.".format(
            *narrow
        )
    # Run format 1 stored only the interval that trusts the surrogate.
    return (
        "The interval assumes that the surrogate missed no region that matters. "
        f"Without that, the plain samples alone put it below {told['bound']:.3g}."
    )


def _exhibit(told: Told, title: str, run: Simulation) -> Finding:
    return replace(
        findings.of_trace(explain(told["formula"], run.trace), title),
        inputs=tuple(run.model.inputs),
        ranges=findings.ranges(run.model.inputs),
        settings=settings(run, run.trace.units.get("time", "")),
    )


def _mode_rows(modes: Sequence[Told]) -> list[tuple[Any, ...]]:
    return [
        (
            number,
            " and ".join(mode["failing"]),
            " to ".join(dict.fromkeys(f"{time:.4g}" for time in mode["onset"])),
            "; ".join(mode["ranges"]),
            len(mode["runs"]),
            f"{mode['share']:.0%}" if mode["share"] >= 0.01 else "under 1%",
        )
        for number, mode in enumerate(modes, 1)
    ]


def _table(heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> Markup:
    def row(cells: Sequence[Any], tag: str) -> Markup:
        return Markup("<tr>{}</tr>").format(
            Markup().join(Markup("<{0}>{1}</{0}>").format(tag, c) for c in cells)
        )

    return Markup("<table>{}{}</table>").format(row(heads, "th"), Markup().join(row(r, "td") for r in rows))
