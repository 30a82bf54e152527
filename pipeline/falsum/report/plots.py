"""A finding as a matplotlib figure: for a run's PNG files, a notebook or a paper."""

import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from falsum.logic.formula import Formula
from falsum.logic.trace import Trace
from falsum.report import findings
from falsum.report.drawing import AMBER, BLUE, GREEN, GREY, RED, house_style, png
from falsum.report.findings import Finding
from falsum.report.panels import INPUT, JUDGED, OTHER, Panel, joined, outline, panels
from falsum.report.wording import printable, titled

COLOURS = {JUDGED: BLUE, INPUT: GREEN, OTHER: GREY}
MOST_PANELS, MOST_LEVELS, COLUMNS = 8, 8, 800
WIDTH, PANEL, LINE, FOOT = 8.0, 1.3, 0.2, 0.5  # inches
LARGEST = 1e300  # beyond this, matplotlib's arithmetic overflows


def write_plot(
    trace: Trace,
    formula: Formula | str | None,
    path: Path,
    inputs: Iterable[str] = (),
    config: Mapping[str, Any] | None = None,
    timed: bool = True,
) -> None:
    """What the formula says about the trace or, without one, the model's assertion that failed on it.

    `inputs` are names, or a model's `inputs`. `config` tells what to withhold of the simulator's words.
    """
    finding = findings.of_signals(trace, formula, inputs, "", findings.redactor(config), timed)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(png(draw(finding, (JUDGED, INPUT))))


def draw(finding: Finding, roles: Iterable[str] = (JUDGED, INPUT, OTHER)) -> Figure:
    assert finding.trace is not None
    drawn = [panel for panel in panels(finding, MOST_PANELS) if panel.role in roles]
    stop = findings.early_stop(finding.trace, finding.timed) if finding.verdict else ""
    statement = f"{finding.label.capitalize()}: {finding.statement} {stop}"
    heading = textwrap.wrap(printable(statement), 100, max_lines=4)
    head = LINE * (len(heading) + 2)
    height = head + PANEL * len(drawn) + FOOT
    layout = {"left": 0.1, "right": 0.97, "top": 1 - head / height, "bottom": FOOT / height, "hspace": 0.35}
    with house_style():
        figure = Figure((WIDTH, height))
        figure.text(0.02, 1 - LINE / 2 / height, "\n".join(heading), va="top", size=10)
        if not drawn:
            return figure
        column = figure.subplots(len(drawn), squeeze=False, sharex=True, gridspec_kw=layout)[:, 0]
        for axes, panel in zip(column, drawn, strict=True):
            _panel(axes, panel, finding.trace.time)
            axes.xaxis.set_visible(finding.timed and axes is column[-1])
        unit = finding.trace.units.get("time", "")
        column[-1].set_xlabel("step" if finding.in_steps else printable(titled("time", unit)))
    return figure


def _panel(axes: Axes, panel: Panel, time: np.ndarray) -> None:
    colour, edges = COLOURS[panel.role], axes.get_xaxis_transform()
    kept = outline(time, panel.values, COLUMNS)
    x, y = time[kept], _drawable(panel.values[kept])
    present = np.r_[False, ~np.isnan(y), False]
    alone = present[1:-1] & ~present[:-2] & ~present[2:]  # no line would show these
    style = "steps-post" if panel.levels else "default"
    axes.plot(x, y, color=colour, drawstyle=style, marker=".", markevery=alone)
    for name, limit in panel.limits.items():
        values = _drawable(np.broadcast_to(limit, time.shape))
        ends = outline(time, values, COLUMNS)
        axes.plot(time[ends], values[ends], color=RED, lw=1, ls="--", marker="_" if time.size == 1 else "")
        axes.annotate(printable(name[:40]), (time[0], values[0]), (3, 2), textcoords="offset points", c=RED)
    for infinity, edge, marker in (np.inf, 1, "^"), (-np.inf, 0, "v"):
        if (beyond := x[panel.values[kept] == infinity]).size:
            axes.plot(beyond, np.full(beyond.size, edge), marker, c=colour, transform=edges, clip_on=False)
    for cause in panel.causes:
        firsts, lasts = time[cause.intervals].T
        starts, ends = joined(firsts, lasts, (time[-1] - time[0]) / COLUMNS)
        bars = list(zip(starts, ends - starts, strict=True))
        axes.broken_barh(bars, (0, 1), transform=edges, fc=(AMBER, 0.18), ec=(AMBER, 0.8), lw=1)
        axes.plot(time[cause.worst], _drawable(panel.values[cause.worst]), "o", c=RED, ms=5, clip_on=False)
    title = titled(panel.name, panel.unit) + (", input" if panel.role == INPUT else "")
    axes.set_title(printable(title[:100]), loc="left", y=1, pad=3, color=colour)
    axes.update_datalim([(time[0], 0), (time[-1], 0)], updatey=False)
    axes.update_datalim([(time[0], bound) for bound in panel.bounds])
    axes.locator_params(axis="y", nbins=3)
    if 0 < len(panel.levels) <= MOST_LEVELS:
        axes.set_yticks(range(len(panel.levels)), [printable(level[:10]) for level in panel.levels])
    axes.margins(x=0, y=0.15)


def _drawable(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), np.clip(values, -LARGEST, LARGEST), np.nan)
