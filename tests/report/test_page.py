"""The page's content, without a browser, and the plots."""

import csv
import html
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report import samples

import falsum
from falsum.logic.cells import as_text, from_text
from falsum.logic.explanation import explain
from falsum.report import page
from falsum.report.panels import outline
from falsum.report.plots import write_plot
from falsum.runs.counterexamples import trace_csv


@given(st.integers(0, 2**31), st.integers(1, 12), st.integers(1, 300))
def test_an_outline_has_the_extremes_of_every_column(seed, columns, size):
    rng = np.random.default_rng(seed)
    time, values = np.cumsum(rng.exponential(size=size) ** 3), rng.integers(-9, 9, size).astype(float)
    values[rng.random(size) < 0.1] = np.nan
    kept = outline(time, values, columns)
    column = np.searchsorted(np.linspace(time[0], time[-1], columns, endpoint=False), time, "right")
    assert kept.size <= 4 * columns + 2 and {0, size - 1} <= set(kept)
    for one in set(column):
        inside, shown = values[column == one], values[kept][column[kept] == one]
        assert np.isnan(inside).any() == np.isnan(shown).any()
        for extreme in np.fmin, np.fmax:
            assert np.array_equal(extreme.reduce(inside), extreme.reduce(shown), equal_nan=True)


def test_a_million_rows_make_a_small_page_with_the_extremes():
    rng = np.random.default_rng(0)
    signals = {name: rng.normal(size=1_000_000) for name in "xy"}
    signals["x"][[123_457, 876_541]] = 41.5625, -37.8125
    trace = falsum.Trace(np.arange(1_000_000) / 1000, signals)
    text = page.trace_page(explain("always(x < 40) and always(y > 0 implies once[0,1](x > 0))", trace))
    assert len(text.encode()) < 3_000_000
    assert '"41.5625"' in text and '"-37.8125"' in text and "Close-up" in text


def test_a_large_formula_over_many_busy_signals_stays_small():
    time = np.arange(20_000)
    signals = {f"x{i}": np.sin(time / 7 + i) for i in range(20)}
    either = " and ".join(f"({name} > 0 or {name} < 0.1)" for name in signals)
    assert (
        len(page.trace_page(explain(f"always({either})", falsum.Trace(time, signals))).encode()) < 3_000_000
    )


@pytest.mark.parametrize(
    ("formula", "time", "values"),
    [
        ("x < 0", [0], [1]),
        ("true", [0, 1], [1, 2]),
        ("always(x < 0)", [0, 1, 2], [1, np.nan, 2]),
        ("always(x < 0)", [0, 1], [np.nan, np.nan]),
        ("always(x < inf)", [0, 1, 2], [1, np.inf, -np.inf]),
        ("always(x < 0)", [0, 1], [-1.7e308, 1.7e308]),
        ("always(x < 0)", [0, 1], [0, 5e-324]),
        ("always(1 > x)", 1.7e9 + np.arange(3), [1, 1, 1]),
        ("always[0,9](x < 5)", [0, 1], [1, 2]),
        ("always(abs(x - time) < x / 2)", [0, 1, 2], [1, 2, 9]),
        ('always(x == "a")', [0, 1, 2], ["a", "b", "a"]),
        ("always(x)", [0, 1, 2], [True, False, True]),
        (" and ".join(f"(x < {i})" for i in range(99, 0, -1)), [0, 1], [1, 2]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_odd_traces_get_a_page_with_sound_geometry(formula, time, values, capsys, tmp_path):
    from falsum.report.terminal import print_explanation

    explanation = explain(formula, falsum.Trace(time, {"x": values}))
    text = page.trace_page(explanation)
    assert explanation.sentence in html.unescape(text)
    assert not re.search(r'( d|style)="[^"]*(nan|inf)', text)
    write_plot(explanation.trace, formula, tmp_path / "plot.png")
    print_explanation(explanation)
    assert explanation.sentence in capsys.readouterr().out


def test_a_search_page_has_progress_scores_and_no_secret():
    result = falsum.falsify(samples.tank(), "always(level < 99)", "dea", budget=12)
    config = {"tracking": {"uri": "https://ann:hunter2@example.org"}}
    text = page.search_page(result, None, config, "falsum seed=0")
    assert "violation probability" in text and "falsum seed=0" in text
    assert "example.org" in text and "hunter2" not in text


def test_plot_draws_the_counterexample_and_its_limit():
    result = samples.jagged(samples.tank(), "always(level < 12)")
    figure = result.plot()
    curve, limit = figure.axes[0].lines[:2]
    assert np.array_equal(curve.get_ydata(), result.counterexamples[0].trace["level"])
    assert set(limit.get_ydata()) == {12}
    assert [axes.get_title("left") for axes in figure.axes] == [
        "level (l)",
        "inflow (l/s), input",
        "leak, input",
    ]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_plot_takes_no_name_for_mathematics(tmp_path):
    explanation = samples.hostile()
    write_plot(explanation.trace, explanation.formula, tmp_path / "plot.png", samples.HOSTILE)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert explanation.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_plot_marks_the_decisive_moment():
    axes = explain("always(speed < 35)", samples.drive().trace).plot().axes[0]
    assert axes.lines[-1].get_xydata().tolist() == [[4, 35.4]]
    assert set(axes.collections[0].get_paths()[0].vertices[:, 0]) == {4}


def test_no_cell_of_a_spreadsheet_starts_a_formula():
    header, *rows = csv.reader(io.StringIO(trace_csv(samples.hostile().trace)))
    assert "'=1+1" in header and rows[2][-1] == "'=1+1"
    assert [from_text(name) for name in header[1:-1]] == samples.HOSTILE
    assert [as_text(cell) for cell in ("@x", "+x", "-x", "x=", -1.5)] == ["'@x", "'+x", "'-x", "x=", -1.5]


def test_a_page_tells_the_shrunk_robustness_from_the_one_as_found_and_names_both_files(tmp_path):
    stored = next(Path(__file__).parents[1].glob("runs/stored/search/*"))
    folder = shutil.copytree(stored, tmp_path / "run")
    text = falsum.write_report(folder).page.read_text(encoding="utf-8")
    for name, stem in ("robustness after shrinking", "1-shrunk"), ("as found", "1"):
        margin = json.loads((folder / f"counterexamples/{stem}.json").read_text())["robustness"]
        assert f"{name} <b>{margin:.4g}</b>" in text and f"<code>counterexamples/{stem}.csv</code>" in text
