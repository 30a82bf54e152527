"""A comparison as a table: for the terminal, a spreadsheet, a README or a paper."""

import csv
import io
import math
import re
import textwrap
from collections.abc import Callable, Sequence

from falsum.logic.cells import as_text
from falsum.report.comparison.statistics import Row

HEADINGS = ("Requirement", "Method", "Falsified", "95 % CI", "Mean", "Median", "Expected", "Time, s", "p")
NAMES = 2  # the columns on the left that hold text
LEGEND = (
    "95 % CI: of the falsification rate, in %. Mean, Median: simulations of the trials that falsified. "
    "Expected: all simulations spent, over successes. Time: the median of a trial, without start-up. "
    "p: log-rank test against ref, Holm-adjusted within each requirement."
)
MISSING = "-"
PAGE_ROWS = 45  # beyond which a LaTeX table must break across pages

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the end of a row, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
}


def _cells(rows: Sequence[Row]) -> list[list[str]]:
    """A requirement is named on its first row only."""
    table, previous = [], None
    for row in rows:
        of = row.figures()
        counts = (of["mean_simulations"], of["median_simulations"], of["expected_simulations"])
        table.append(
            [
                "" if row.requirement == previous else _one_line(row.requirement),
                _one_line(row.method),
                f"{of['falsified']}/{of['trials']}",
                f"{100 * of['rate_low']:.0f}-{100 * of['rate_high']:.0f}",
                *(f"{count:.1f}" if math.isfinite(count) else MISSING for count in counts),
                f"{of['median_seconds']:.{2 if of['median_seconds'] < 100 else 0}f}",
                "ref" if row.reference else _probability(row.p_adjusted),
            ]
        )
        previous = row.requirement
    return table


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _probability(p: float) -> str:
    return MISSING if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def _aligned(table: Sequence[Sequence[str]]) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        [cell.ljust(widths[i]) if i < NAMES else cell.rjust(widths[i]) for i, cell in enumerate(line)]
        for line in table
    ]


def as_terminal(rows: Sequence[Row]) -> str:
    """Never cut to the terminal's width, which would hide what sets two rows apart."""
    heading, *lines = ("  ".join(line) for line in _aligned([HEADINGS, *_cells(rows)]))
    return "\n".join([heading, "-" * len(heading), *lines, "", *textwrap.wrap(LEGEND, 100)]) + "\n"


def as_csv(rows: Sequence[Row]) -> str:
    """Every figure, unrounded."""
    figures, text = [row.figures() for row in rows], io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(figures[0])
    writer.writerows(["" if value != value else as_text(value) for value in of.values()] for of in figures)
    return text.getvalue()


def as_markdown(rows: Sequence[Row]) -> str:
    table = [[re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in line] for line in _cells(rows)]
    rule = [":--" if i < NAMES else "--:" for i in range(len(HEADINGS))]
    lines = [f"| {' | '.join(line)} |" for line in _aligned([HEADINGS, rule, *table])]
    return "\n".join([*lines, "", LEGEND]) + "\n"


def as_latex(rows: Sequence[Row]) -> str:
    """A tabular, which needs no package; a longtable if it would not fit on a page."""

    def line(cells: Sequence[str]) -> str:
        escaped = ["".join(_LATEX.get(character, character) for character in cell) for cell in cells]
        return " & ".join([*escaped[:NAMES], *(cell.replace("-", "--") for cell in escaped[NAMES:])]) + r" \\"

    long = len(rows) > PAGE_ROWS
    kind, columns = "longtable" if long else "tabular", "l" * NAMES + "r" * (len(HEADINGS) - NAMES)
    lines = [f"% {LEGEND}", *[r"% Needs \usepackage{longtable}."] * long]
    lines += [rf"\begin{{{kind}}}{{{columns}}}", r"\hline", line(HEADINGS), *[r"\endhead"] * long]
    for cells in _cells(rows):
        lines += [r"\hline", line(cells)] if cells[0] else [line(cells)]
    return "\n".join([*lines, r"\hline", rf"\end{{{kind}}}"]) + "\n"


FORMATS: dict[str, Callable[[Sequence[Row]], str]] = {
    "table": as_terminal,
    "csv": as_csv,
    "markdown": as_markdown,
    "latex": as_latex,
}
