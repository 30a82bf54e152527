"""The answer to a question, as a page and in the terminal. `answer` is what `Answer.to_json` gives."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from falsum.logic.verdict import Verdict
from falsum.plurals import counted
from falsum.report import advice, findings, page, terminal
from falsum.report.findings import Finding
from falsum.report.wording import settings
from falsum.runs.credentials import conceal
from falsum.runs.folder import RunFolder
from falsum.runs.searches import load_result
from falsum.search.result import Result, Simulation

AnswerJson = Mapping[str, Any]

MOST_MODES = 10  # in the terminal
MOST_ROWS = 200  # of an automaton's transitions, on the page
COUNTS = {
    "simulations": "simulations",
    "shrink_simulations": "for shrinking",
    "confirmations": "for confirming",
}
ONSET = "Begins at time"
MODE_HEADS = ("Mode", "What fails", ONSET, "Most runs have", "Runs", "Predicted share")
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


def images(answer: AnswerJson, narrow: bool = False) -> dict[str, bytes]:
    """Each plot as a PNG. The `narrow` ones are for phones, whose screens have finer pixels."""
    from falsum.report.analysis_plots import plots
    from falsum.report.drawing import DPI, png

    return {name: png(figure, 2 * DPI if narrow else DPI) for name, figure in plots(answer, narrow).items()}


def closest_run(answer: AnswerJson, search: Callable[[], Result]) -> Simulation | None:
    """Of a region that found nothing. `search` gives the search behind the answer."""
    if answer["kind"] != "region" or answer["verdict"] == Verdict.VIOLATED:
        return None
    result = search()
    return None if result.counterexamples else result.closest  # the journal also has those that were refuted


def answer_page(
    answer: AnswerJson,
    exhibits: Mapping[str, Simulation],
    drawn: Mapping[str, bytes],
    config: Mapping[str, Any] | None = None,
    command: str | None = None,
    closest: Simulation | None = None,
    onward: Mapping[str, str] | None = None,
) -> str:
    sections: list[dict[str, Any]] = []
    if modes := answer.get("failure_modes"):
        sections.append(_mode_table(modes, _is_timed(exhibits)))
    narrow = {name: b64encode(image).decode() for name, image in images(answer, narrow=True).items()}
    for name, image in drawn.items():
        title, hint = SECTIONS[name]
        sections.append(
            {"title": title, "hint": hint, "image": b64encode(image).decode(), "narrow": narrow.get(name)}
        )
    if steps := answer.get("automaton"):
        sections.append(_transitions(steps))
    if answer["kind"] == "estimate":
        rows = [
            ("training", answer["learning"], "not counted"),
            *((k, *v) for k, v in answer["samples"].items()),
        ]
        sections.append({"title": "The samples", "heads": ("Kind", "Runs", "Violations"), "rows": rows})
    found = [_finding(answer), *(_exhibit(answer, title, run, config) for title, run in exhibits.items())]
    found += [_closest(answer, closest, findings.redactor(config, closest.model))] if closest else []
    return page.render(answer["model"], found, answer["question"], config, command, sections, onward=onward)


def print_answer(answer: AnswerJson, exhibits: Mapping[str, Simulation], folder: Path) -> None:
    say = terminal.say
    say()
    terminal.print_finding(_finding(answer))
    for number, failing, onset, ranges, runs, share in _mode_rows(
        answer.get("failure_modes", [])[:MOST_MODES]
    ):
        say()
        size = f"  ({counted(runs, 'run')}, {share})"
        fails = f"first fails at time {onset}" if _is_timed(exhibits) else "fails"
        say((f"Mode {number}", "bold"), f"  {failing} {fails}", (size, "dim"))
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
    if closest := closest_run(answer, partial(load_result, folder)):
        say()
        terminal.print_finding(_closest(answer, closest, conceal))
    say()
    report = folder / "report.html"
    say(("Report  " if report.exists() else "Run  ", "dim"), str(report if report.exists() else folder))
    if closest:
        terminal.print_next(advice.going_on(RunFolder(folder)))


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
    finding = findings.of_run(run, formula, title, findings.redactor(config, run.model))
    modes = {f"mode {number}": mode for number, mode in enumerate(answer.get("failure_modes", ()), 1)}
    as_found = modes.get(title, {}).get("robustness", run.robustness)
    role = findings.TRACE
    if as_found != run.robustness:
        finding, role = findings.as_shrunk(finding, as_found), findings.SHRUNK_TRACE
    stem = answer.get("exhibits", {}).get(title)  # only a stored answer has files
    return replace(finding, files={role: f"{stem}.csv"} if stem else {})


def _closest(answer: AnswerJson, run: Simulation, redact: findings.Redact) -> Finding:
    """It is never labelled as holding, which could be read as the verdict on the system."""
    finding = findings.of_run(run, answer["formula"], f"closest run, simulation {run.index + 1}", redact)
    return replace(finding, verdict=Verdict.UNKNOWN)


def _is_timed(exhibits: Mapping[str, Simulation]) -> bool:
    return all(run.model.timed for run in exhibits.values())


def _mode_table(modes: Sequence[AnswerJson], timed: bool) -> dict[str, Any]:
    heads, *rows = (
        [cell for head, cell in zip(MODE_HEADS, row, strict=True) if timed or head != ONSET]
        for row in (MODE_HEADS, *_mode_rows(modes))
    )
    return {"title": "Failure modes", "heads": heads, "rows": rows}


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
