"""Results in a notebook: `plot()` and their own display."""

from __future__ import annotations

from functools import partial
from html import escape
from io import BytesIO
from typing import TYPE_CHECKING, Any

from falsum.errors import FalsumError
from falsum.report import findings, page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from falsum.logic.explanation import Explanation
    from falsum.questions.shrinking.shrink import Shrunk
    from falsum.search.result import Result


def plot(subject: Result | Explanation, shrunk: Shrunk | None = None) -> Figure:
    """A figure of the first violated requirement, or else of the closest run. `savefig` writes it."""
    from falsum.report.figure import draw

    drawable = [finding for finding in _findings(subject, shrunk) if finding.trace is not None]
    if not drawable:
        raise FalsumError("There is nothing to plot: no simulation finished.")
    return showable(draw(min(drawable, key=lambda finding: finding.verdict != "violated")))


def showable(figure: Figure) -> Figure:
    """A notebook shows figures by itself only once pyplot has drawn one."""
    vars(figure)["_repr_png_"] = partial(_png, figure)
    return figure


def html(subject: Any) -> str:
    """The report of a search, a check or an explanation. It has a frame of its own,
    so that its styles and the notebook's stay apart."""
    if hasattr(subject, "properties"):
        document = page.check_page(subject)
    elif hasattr(subject, "counterexamples"):
        document = page.search_page(subject)
    else:
        document = page.trace_page(subject)
    return framed(document)


def framed(document: str) -> str:
    style = "width:100%;height:720px;border:0"
    return f'<iframe title="Falsum report" style="{style}" srcdoc="{escape(document)}"></iframe>'


def _findings(subject: Any, shrunk: Shrunk | None = None) -> list[findings.Finding]:
    if hasattr(subject, "counterexamples"):
        return findings.of_search(subject, shrunk)
    return [findings.of_trace(subject)]


def _png(figure: Figure) -> bytes:
    figure.savefig(image := BytesIO(), format="png")
    return image.getvalue()
