"""A comparison as files for a paper: its tables, and its curves with a panel for each requirement."""

import math
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats

from falsum.output_files import DRAWING_MARK, Output, output_file
from falsum.report.comparison.statistics import Row
from falsum.report.comparison.tables import as_csv, as_latex, as_markdown
from falsum.report.drawing import house_style

# Okabe and Ito's colours, which readers with any colour vision can tell apart; dashes serve print in grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", "-.", ":")
MOST_PANELS, MOST_STEPS = 48, 200
PANEL_WIDTH, PANEL_HEIGHT, LEFT, LINE = 3.0, 2.4, 0.8, 0.2  # inches

# Simulations, the value from there on, and perhaps a band around it.
Curve = tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray] | None]


def write_comparison(rows: Sequence[Row], folder: Path) -> list[Path]:
    tables = {folder / "table.csv": as_csv, folder / "table.md": as_markdown, folder / "table.tex": as_latex}
    requirements = list(dict.fromkeys(row.requirement for row in rows))
    plots = {
        "survival": (survival, "Share not yet falsified"),
        "robustness": (best_so_far, "Best robustness"),
    }
    figures: dict[Path, Figure] = {}
    with house_style():
        for start in range(0, len(requirements), MOST_PANELS):
            page = f"-{start // MOST_PANELS + 1}" if start else ""
            for name, (curve, quantity) in plots.items():
                figure = _draw(rows, requirements[start : start + MOST_PANELS], curve, quantity)
                figures |= {folder / f"{name}{page}.{suffix}": figure for suffix in ("png", "pdf")}
        for path in *tables, *figures:
            output_file(path, Output.TABLE if path in tables else Output.DRAWING, "--output")
        for path, figure in figures.items():
            figure.savefig(path, dpi=150, metadata={"Author": DRAWING_MARK})
    for path, form in tables.items():
        path.write_text(form(rows), encoding="utf-8")
    return [*tables, *figures]


def survival(row: Row) -> Curve:
    """Kaplan and Meier's estimate, in which a trial that was cut off counts only while it ran."""
    estimate = stats.ecdf(row.times).sf
    return np.append(0, estimate.quantiles), np.append(1, estimate.probabilities), None


def best_so_far(row: Row) -> Curve:
    """The median and quartiles over trials. A trial that has ended keeps its last value."""
    last = max(trial.simulations for trial in row.trials)
    steps = np.unique(np.geomspace(1, last, MOST_STEPS).round())
    curves = []
    for trial in row.trials:
        when, value = np.array([(0, math.inf), *trial.improvements], float).T
        curves.append(value[np.searchsorted(when, np.minimum(steps, trial.simulations), "right") - 1])
    with np.errstate(invalid="ignore"):  # infinite values leave a gap
        low, middle, high = np.quantile(curves, [0.25, 0.5, 0.75], axis=0)
    return steps, middle, (low, high)


def _draw(rows: Sequence[Row], shown: Sequence[str], curve: Callable[[Row], Curve], quantity: str) -> Figure:
    """Laid out by hand: matplotlib's own layout would draw everything twice more."""
    methods = list(dict.fromkeys(row.method for row in rows))
    across = len(shown) if len(shown) <= 4 else 3 if len(shown) <= 9 else 4
    down, width = math.ceil(len(shown) / across), LEFT + max(PANEL_WIDTH * across, 4.5)
    legend_lines = math.ceil(len(methods) / max(1, int(width / (0.7 + 0.07 * max(map(len, methods))))))
    foot = 0.65 + LINE * legend_lines
    height = PANEL_HEIGHT * down + foot
    figure = Figure((width, height))
    grid = figure.add_gridspec(down, across, wspace=0.25, hspace=0.45)
    grid.update(left=LEFT / width, right=1 - 0.2 / width, bottom=foot / height, top=1 - 0.45 / height)
    lines = {}
    for place, requirement in enumerate(shown):
        axes = figure.add_subplot(grid[place])
        curves = {row.method: curve(row) for row in rows if row.requirement == requirement}
        for method, one in curves.items():
            lines[method] = _plot(axes, one, methods.index(method))
        _scale_simulations(axes, max(steps[-1] for steps, _, _ in curves.values()))
        if curve is survival:
            axes.set_ylim(-0.03, 1.03)
        else:
            _scale_robustness(axes, [values for _, values, _ in curves.values()])
        axes.axhline(0, color="0.6", lw=0.6, zorder=0)
        axes.set_title("\n".join(textwrap.wrap(requirement, 42, max_lines=2)), y=1)
        axes.set_xlabel("Simulations" if place >= len(shown) - across else "")
        axes.set_ylabel(quantity if place % across == 0 else "")
    columns = math.ceil(len(methods) / legend_lines)
    figure.legend(list(lines.values()), list(lines), loc="lower center", ncols=columns)
    return figure


def _plot(axes: Axes, curve: Curve, index: int) -> Line2D:
    (steps, values, band), colour = curve, COLOURS[index % len(COLOURS)]
    # The first and last values get some width, so that a run of one simulation still shows.
    steps = np.append(np.maximum(steps, 0.8), steps[-1] * 1.15)
    if band:
        low, high = (np.append(edge, edge[-1]) for edge in band)
        axes.fill_between(steps, low, high, step="post", color=colour, alpha=0.1, lw=0)
    dashes = DASHES[index % len(DASHES)]
    return axes.step(steps, np.append(values, values[-1]), where="post", color=colour, ls=dashes, lw=1.4)[0]


def _scale_simulations(axes: Axes, last: float) -> None:
    end = max(10, last) * 1.2
    ticks = [digit * 10**power for power in range(9) for digit in ((1, 3) if last < 3000 else (1,))]
    ticks = [tick for tick in ticks if tick <= end]
    axes.set(xscale="log", xlim=(0.8, end))
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()


def _scale_robustness(axes: Axes, curves: Sequence[np.ndarray]) -> None:
    """Logarithmic away from zero, where the first simulations would otherwise flatten all that follows."""
    sizes = [np.abs(values[np.isfinite(values)]) for values in curves if np.isfinite(values).any()]
    final = min((size[-1] for size in sizes if size[-1]), default=0)
    if final and (largest := max(size.max() for size in sizes)) > 30 * final:
        axes.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(max(final, largest / 1000))))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
