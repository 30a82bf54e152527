"""The answer to a question, as a page and in the terminal. `answer` is what `Answer.to_json` gives."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from falsum.logic.verdict import Verdict
from falsum.plurals import counted
from falsum.report import findings, page, terminal
from falsum.report.findings import Finding
from falsum.report.wording import settings
from falsum.search.result import Simulation

AnswerJson = Mapping[str, Any]

MOST_MODES = 10  # in the terminal
MOST_ROWS = 200  # of an automaton's transitions, on the page
COUNTS = {
    "simulations": "simulations",
    "shrink_simulations": "for shrinking",
    "confirmations": "for confirming",
}
MODE_HEADS = ("Mode", "What fails", "Begins at time", "Most runs have", "Runs", "Predicted share")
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
    "automaton": (
        "The automaton",
        "Labels are inputs / outputs, without the Booleans that are false. "
        "Blue arrows are the shortest ways from the start, and no step leaves a "
        "red state. Steps that stay put, other ways into red states and states from 40 on are left out.",
    ),
}


def images(answer: AnswerJson) -> dict[str, bytes]:
    """Each plot as a PNG."""
    from falsum.report.analysis_plots import plots
    from falsum.report.drawing import png

    return {name: png(figure) for name, figure in plots(answer).items()}


def answer_page(
    answer: AnswerJson,
    exhibits: Mapping[str, Simulation],
    drawn: Mapping[str, bytes],
    config: Mapping[str, Any] | None = None,
    command: str | None = None,
) -> str:
    sections: list[dict[str, Any]] = []
    if modes := answer.get("failure_modes"):
        sections.append({"title": "Failure modes", "heads": MODE_HEADS, "rows": _mode_rows(modes)})
    for name, image in drawn.items():
        title, hint = SECTIONS[name]
        sections.append({"title": title, "hint": hint, "image": b64encode(image).decode()})
    if steps := answer.get("automaton"):
        sections.append(_transitions(steps))
    if answer["kind"] == "estimate":
        rows = [
            ("training", answer["learning"], "not counted"),
            *((k, *v) for k, v in answer["samples"].items()),
        ]
        sections.append({"title": "The samples", "heads": ("Kind", "Runs", "Violations"), "rows": rows})
    found = [_finding(answer), *(_exhibit(answer, title, run, config) for title, run in exhibits.items())]
    return page.render(answer["model"], found, answer["question"], config, command, sections)


def print_answer(answer: AnswerJson, exhibits: Mapping[str, Simulation], folder: Path) -> None:
    say = terminal.say
    say()
    terminal.print_finding(_finding(answer))
    for number, failing, onset, ranges, runs, share in _mode_rows(
        answer.get("failure_modes", [])[:MOST_MODES]
    ):
        say()
        size = f"  ({counted(runs, 'run')}, {share})"
        say((f"Mode {number}", "bold"), f"  {failing} first fails at time {onset}", (size, "dim"))
        say("  ", ("most have ", "dim"), ranges)
        _print_settings(exhibits, f"mode {number}", "such as")
    if ranked := answer.get("influence"):
        say()
        say(("What matters  ", "dim"), ", ".join(f"{one['name']} {one['share']:.0%}" for one in ranked[:8]))
    if answer["kind"] == "limit":
        _print_settings(exhibits, "counterexample", "forced by")
    for title, run in exhibits.items():
        if title.startswith("assertion"):
            say()
            terminal.print_finding(findings.of_run(run, None, title))
    say()
    report = folder / "report.html"
    say(("Report  " if report.exists() else "Run  ", "dim"), str(report if report.exists() else folder))


def _print_settings(exhibits: Mapping[str, Simulation], title: str, lead: str) -> None:
    if run := exhibits.get(title):
        given = settings(run)
        terminal.say("  ", (f"{lead} ", "dim"), "; ".join(f"{name} {text}" for name, text in given.items()))


def _finding(answer: AnswerJson) -> Finding:
    notes = list(answer["notes"])
    if answer["kind"] == "estimate" and answer["probability"]:
        notes.append(_assumption(answer))
    facts = {name: f"{answer[key]:,}" for key, name in COUNTS.items() if answer.get(key)}
    return Finding(
        answer["model"],
        answer["formula"],
        Verdict(answer["verdict"]),
        answer["sentence"],
        facts,
        tuple(notes),
    )


def _transitions(steps: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """Inputs that do the same share a row."""
    alike: dict[tuple[Any, ...], list[str]] = {}
    for source, inputs, outputs, target in steps:
        alike.setdefault((source, outputs, "" if target is None else target), []).append(inputs)
    rows = [(source, ", ".join(inputs), *rest) for (source, *rest), inputs in alike.items()]
    title = "Its transitions" if len(rows) <= MOST_ROWS else f"The first {MOST_ROWS} rows of its transitions"
    return {"title": title, "heads": ("From", "Inputs", "Outputs", "To"), "rows": rows[:MOST_ROWS]}


def _assumption(answer: AnswerJson) -> str:
    if narrow := answer.get("interval_if_no_region_missed"):
        return "If the surrogate missed no region that matters, the interval is {:.3g} to {:.3g}.".format(
            *narrow
        )
    # Run format 1 stored only the interval that trusts the surrogate.
    return (
        "The interval assumes that the surrogate missed no region that matters. "
        f"Without that, the plain samples alone put it below {answer['bound']:.3g}."
    )


def _exhibit(answer: AnswerJson, title: str, run: Simulation, config: Mapping[str, Any] | None) -> Finding:
    formula = None if title.startswith("assertion") else answer["formula"]
    return findings.of_run(run, formula, title, findings.redactor(config, run.model))


def _mode_rows(modes: Sequence[AnswerJson]) -> list[tuple[Any, ...]]:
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
