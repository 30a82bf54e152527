"""Results in a notebook: `plot()` and their own display."""

from functools import partial
from html import escape

from matplotlib.figure import Figure

from falsum.checking.result import CheckResult
from falsum.errors import FalsumError
from falsum.logic.explanation import Explanation
from falsum.questions.question import Answer
from falsum.questions.shrinking.shrink import Shrunk
from falsum.report import analysis, analysis_plots, findings, page, plots
from falsum.report.drawing import png
from falsum.search.result import Result

Subject = Result | Explanation | CheckResult | Answer


def plot(subject: Subject, shrunk: Shrunk | None = None) -> Figure | dict[str, Figure]:
    """The first violation or failed assertion, or else the closest run. An answer has several figures."""
    match subject:
        case Answer():
            return {name: _showable(one) for name, one in analysis_plots.plots(subject.to_json()).items()}
        case Result():
            found = findings.of_search(subject, shrunk, findings.redactor(None, subject.model))
        case CheckResult():
            found = findings.of_check(subject)
        case _:
            found = [findings.of_trace(subject)]
    if not (drawable := [finding for finding in found if finding.trace is not None]):
        raise FalsumError("There is nothing to plot: this result holds no trace.")
    return _showable(
        plots.draw(
            min(
                drawable,
                key=lambda finding: (finding.verdict != "violated", finding.label != findings.FAILED),
            )
        )
    )


def html(subject: Subject) -> str:
    """Its page, in a frame, so that the page's styles and the notebook's stay apart."""
    match subject:
        case Answer():
            answer = subject.to_json()
            closest = analysis.closest_run(answer, lambda: subject.result)
            document = analysis.answer_page(
                answer, subject.exhibits, analysis.images(answer), closest=closest
            )
        case Result():
            document = page.search_page(subject)
        case CheckResult():
            document = page.check_page(subject)
        case _:
            document = page.trace_page(subject)
    style = "width:100%;height:720px;border:0"
    return f'<iframe title="Falsum report" style="{style}" srcdoc="{escape(document)}"></iframe>'


def _showable(figure: Figure) -> Figure:
    """A notebook shows figures by itself only once pyplot has drawn one."""
    vars(figure)["_repr_png_"] = partial(png, figure)
    return figure
