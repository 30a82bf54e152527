"""Findings on the terminal: the verdict, the sentence and a compact trace."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Console
from rich.text import Text

from falsum.plurals import counted
from falsum.report import advice, findings
from falsum.report.findings import Finding
from falsum.report.panels import OTHER, Panel, panels
from falsum.report.steps import step_table
from falsum.report.wording import printable, with_unit
from falsum.runs.folder import RunFolder

if TYPE_CHECKING:
    from falsum.checking.result import Branch, CheckResult
    from falsum.logic.explanation import Explanation
    from falsum.logic.trace import Trace
    from falsum.questions.shrinking.shrink import Shrunk
    from falsum.search.result import Result

STYLES = {
    "violated": "bold red",
    "holds": "bold green",
    "unknown": "bold yellow",
    "caveat": "bold yellow",
    "failed": "bold red",
}
CAUSE = "bold red"
MOST_PANELS, MOST_STEPS, MOST_CHANGES, MOST_CONSTANTS, MOST_BRANCHES = 6, 24, 10, 16, 4

Piece = str | tuple[str, str]  # text, perhaps with a style; never markup


def print_search(
    result: Result, shrunk: Shrunk | Iterable[Shrunk] | None = None, folder: Path | None = None
) -> None:
    """The summary of a search and, given its run folder, where things are and what to type next."""
    for finding in findings.of_search(result, shrunk):
        say()
        print_finding(finding)
    if folder is None:
        return
    plots = sorted(folder.glob("**/*.png"))
    say()
    for plot in [plot for plot in plots if plot.stem.endswith("shrunk")] or plots[:1]:
        say(("Plot    ", "dim"), str(plot))
    page = folder / "report.html"
    _listing({"Report": str(page)} if page.exists() else {"Folder": str(folder)}, "")
    advise = advice.replaying if result.counterexamples or result.assertions else advice.going_on
    print_next(advise(RunFolder(folder)))


def print_next(commands: Mapping[str, str]) -> None:
    say(("Next", "dim"))
    for command, purpose in {**commands, "falsum ui": "compare runs in MLflow"}.items():
        say("  ", (command, "bold"), (f"  # {purpose}", "dim"))


def print_explanation(explanation: Explanation, title: str = "") -> None:
    print_finding(findings.of_trace(explanation, title))


def print_check(result: CheckResult) -> None:
    for finding in findings.of_check(result):
        print_finding(finding)
        if finding.trace is not None:
            say()
    say((f"{result.model}  ", "bold"), findings.check_summary(result))


def print_finding(finding: Finding) -> None:
    facts = ", ".join(f"{name} {fact}" for name, fact in finding.facts.items())
    label = (f"{finding.label.upper():<9}", STYLES[finding.label])
    aside = (f"  ({facts})" if facts and finding.trace is None else "", "dim")
    say(label, (finding.title, "bold"), "  " if finding.title else "", finding.claim, aside)
    if finding.statement:
        say("  ", (finding.statement, "" if finding.trace is None else "bold"))
    if facts and finding.trace is not None:
        say("  ", (facts, "dim"))
    _listing(finding.settings, "  ")
    if finding.trace is not None and finding.in_steps:
        _steps(finding, finding.trace, "  ")
        _branches(finding, finding.branches, "  ")
    elif not finding.timed:
        _listing(finding.outputs, "  ")
    elif finding.trace is not None:
        _curves(finding, finding.trace)
    for chain in finding.chains:
        say("  ", (f"{chain.title}{'' if chain.complete else ', in part'}:", "dim"))
        for link in chain.links:
            line = f", line {link.line}" if link.line else ""
            say(f"    {link.name} is {link.values}: ", (link.rule, "cyan" * link.free), (line, "dim"))
    for note in finding.notes:
        say("  ", note)


def say(*pieces: Piece) -> None:
    """One line. Names are the user's, so they can neither style nor steer the terminal."""
    line = Text()
    for piece in pieces:
        text, style = (piece, "") if isinstance(piece, str) else piece
        line.append(printable(text), style)
    line.rstrip()
    _console.print(line)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """As after `| head`. The job goes on, since its files and its exit status are still wanted."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


_console = _Console(soft_wrap=True, highlight=False, force_jupyter=False)


def _listing(entries: Mapping[str, str], indent: str) -> None:
    width = max(map(len, entries), default=0)
    for name, text in entries.items():
        say(indent, (f"{name:<{width}}  ", "dim"), text)


def _curves(finding: Finding, trace: Trace) -> None:
    drawn = [panel for panel in panels(finding, MOST_PANELS) if panel.role != OTHER]
    if not drawn:
        return
    width = min(max(len(panel.name) for panel in drawn), 24)
    columns = min(max(_console.width - width - 34, 20), 60)
    say()
    for panel in drawn:
        say(f"  {panel.name[:width]:<{width}}  ", *_sparkline(panel, trace, columns))
    start, end = (with_unit(f"{trace.time[at]:.12g}", trace.units.get("time", "")) for at in (0, -1))
    say((f"  {'':<{width}}  {start} {end:>{max(columns - len(start) - 1, 0)}}", "dim"))


def _sparkline(panel: Panel, trace: Trace, columns: int) -> list[Piece]:
    """Each column shows its value farthest from the middle, so that no peak is lost.

    Where the signal swings too fast for the columns, no one value stands for it, and it is drawn as a band.
    """
    time, values = trace.time, panel.values
    edges = np.linspace(time[0], time[-1], columns + 1)[:-1]
    starts = np.maximum(np.searchsorted(time, edges, "right") - 1, 0)
    starts[0] = 0
    lows, highs = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    finite = np.concatenate([lows[np.isfinite(lows)], highs[np.isfinite(highs)]])
    if not finite.size:
        return [(panel.extent(values), "dim")]
    low, high, usual = finite.min(), finite.max(), np.sort(finite)[finite.size // 2]
    lows, highs = lows.clip(low, high), highs.clip(low, high)
    peaks = np.where(highs / 2 + lows / 2 >= usual, highs, lows)
    bars, band = ("_.-=^", "#") if _console.options.ascii_only else ("▁▂▃▄▅▆▇█", "▒")
    floor, ceiling = min([low, *panel.bounds]), max([high, *panel.bounds])
    heights = (peaks / 2 - floor / 2) / (ceiling / 2 - floor / 2 or 1)  # in halves, which cannot overflow
    marked = np.zeros(columns, bool)
    for cause in panel.causes:
        firsts, lasts = cause.intervals.T
        reached = np.searchsorted(firsts, np.append(starts[1:], time.size).clip(starts + 1))
        marked |= reached > np.searchsorted(lasts, starts)
    signs = [" " if np.isnan(height) else bars[round(height * (len(bars) - 1))] for height in heights]
    wide = highs / 2 - lows / 2 > high / 4 - low / 4
    for at in np.flatnonzero(wide[:-2] & wide[1:-1] & wide[2:]):  # one pulse can widen two columns
        signs[at : at + 3] = band * 3
    line: list[Piece] = [(sign, CAUSE if mark else "cyan") for sign, mark in zip(signs, marked, strict=True)]
    extent = panel.extent(values)
    if panel.levels and low < high:  # "off to on" would read as what happened
        extent = f"{bars[0]} {panel.text(low)}, {bars[-1]} {panel.text(high)}"
    return [*line, (f"  {extent}", "dim")]


def _steps(finding: Finding, trace: Trace, indent: str) -> None:
    """Each step with what changed, and with the causes where they begin."""
    table = step_table(finding, trace, MOST_STEPS)
    width = len(str(trace.time.size - 1))
    before = None
    for step in table.steps:
        if step.skipped:
            say(indent, (f"... {counted(step.skipped, 'step')} ...", "dim"))
        if step.number == table.loop:
            say(indent, (f"-- {table.opening} --", "yellow"))
        pieces: list[Piece] = [
            (f"{name}={cell.text}  ", CAUSE if cell.cause else "")
            for i, (name, cell) in enumerate(zip(table.columns, step.cells, strict=True))
            if not cell.action
            and cell.text
            and (before is None or cell.text != before[i].text or cell.cause > before[i].cause)
        ]
        more = [(f"and {len(pieces) - MOST_CHANGES} more", "dim")] * (len(pieces) > MOST_CHANGES)
        doing = [(f"{cell.text}  ", "cyan") for cell in step.cells if cell.action and cell.text]
        changes = [*doing, *pieces[:MOST_CHANGES], *more] or [("no change", "dim")]
        say(indent, (f"{step.number:>{width}}  ", "dim"), *changes)
        before = step.cells
    if table.loop is not None:
        say(indent, (f"-- {table.closing} --", "yellow"))
    if table.constants:
        values = [f"{name}={value}  " for name, value in table.constants.items()]
        more = [(f"and {len(values) - MOST_CONSTANTS} more", "dim")] * (len(values) > MOST_CONSTANTS)
        say(indent, ("Never changed: ", "dim"), *values[:MOST_CONSTANTS], *more)


def _branches(finding: Finding, branches: tuple[Branch, ...], indent: str) -> None:
    for branch in branches[:MOST_BRANCHES]:
        say(indent, (f"Another path from step {branch.step} shows that {branch.claim}:", "dim"))
        _steps(finding, branch.trace, indent + "  ")
        _branches(finding, branch.branches, indent + "  ")
    if len(branches) > MOST_BRANCHES:
        say(indent, (f"The report has {counted(len(branches) - MOST_BRANCHES, 'more path')}.", "dim"))
