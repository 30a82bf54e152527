"""`falsum compare`: its figures, what it pools, and that users' names stay text."""

import csv
import io
import math
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import binomtest
from studies.stored import store

from falsum.cli.main import main
from falsum.report.comparison.files import best_so_far, survival
from falsum.report.comparison.statistics import Row, compare
from falsum.report.comparison.tables import as_latex
from falsum.runs.folder import RunFolder
from falsum.runs.trials import Trial

AWKWARD = ["[a]_b 5% & #1 $x$ {y} ~^\\input <|>", "*_bold_*", "=cmd()"]


@pytest.fixture
def table(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def rows(*words):
        assert main(["compare", *words, "--format", "csv"]) == 0
        output, rows.notes = capsys.readouterr()
        return list(csv.DictReader(io.StringIO(output)))

    return rows


def trials(method, outcomes, improvements=()):
    problem, settings = (("requirement.name", "r"),), (("strategy.name", method),)
    return [Trial(problem, settings, i, hit, n, 0.0, improvements) for i, (n, hit) in enumerate(outcomes)]


def test_the_figures_of_a_row(table):
    for seed, simulations in enumerate([10, 20, 60, 100]):
        store("runs", seed, simulations, falsified=simulations < 100)
    store("runs", 0, 100, falsified=False, strategy="never")
    row, never = table()
    interval = binomtest(3, 4).proportion_ci()
    expected = {
        "trials": 4,
        "falsified": 3,
        "rate": 0.75,
        "rate_low": interval.low,
        "rate_high": interval.high,
    }
    expected |= {"mean_simulations": 30, "median_simulations": 20, "expected_simulations": 190 / 3}
    assert {key: float(row[key]) for key in expected} == approx(expected)
    assert float(row["median_seconds"]) == 4
    assert (never["mean_simulations"], never["expected_simulations"]) == ("", "inf")
    assert (float(never["rate_low"]), float(never["rate_high"])) == approx((0, 0.975))


outcomes = st.lists(st.tuples(st.integers(1, 12), st.booleans()), min_size=10, max_size=14)


@settings(max_examples=40)
@given(outcomes, outcomes)
def test_the_test_is_the_textbook_log_rank(ours, theirs):
    excess = variance = 0.0
    for time in {n for n, hit in ours + theirs if hit}:
        left, all_left = (sum(n >= time for n, _ in group) for group in (ours, ours + theirs))
        events, share = (ours + theirs).count((time, True)), left / all_left
        excess += ours.count((time, True)) - events * share
        variance += events * share * (1 - share) * (all_left - events) / max(all_left - 1, 1)
    expected = math.erfc(abs(excess) / math.sqrt(2 * variance)) if variance else math.nan
    assert compare(trials("a", ours) + trials("b", theirs))[1].p_value == approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("ours", "theirs", "p"),
    [
        # Of the 20 ways to halve six trials, two are as lopsided. The large-sample form would give 0.02.
        ([(1, True), (2, True), (3, True)], [(9, False)] * 3, 2 / 20),
        ([(1, True)], [(2, True), (3, True), (9, False)], 2 / 4),
        ([(1, True), (9, False)], [(1, True), (9, False)], 1),
    ],
)
def test_few_trials_get_the_exact_test(ours, theirs, p):
    assert compare(trials("a", ours) + trials("b", theirs))[1].p_value == approx(p)


def test_requirements_attacked_together_get_a_row_each(table):
    store("runs", 0, 10)
    run = store("runs", 0, 10)
    run.write_config(
        run.config | {"requirement": {"name": "r+q", "formula": {"r": "always(y > 0)", "q": "true"}}}
    )
    run.write_result({"requirements": {"r": run.result, "q": run.result | {"first_counterexample": None}}})
    assert [(row["requirement"], row["method"], row["falsified"]) for row in table()] == [
        ("r", "s together=null", "1"),
        ("r", "s together=r+q", "1"),
        ("q", "s together=r+q", "0"),
    ]


def test_a_run_cut_off_by_the_budget_is_not_a_success_at_the_budget():
    lucky = [(5, True)] * 2 + [(100, False)] * 18
    rows = compare(
        trials("steady", [(40, True)] * 20) + trials("lucky", lucky) + trials("twin", [(40, True)] * 20)
    )
    assert rows[1].p_adjusted == approx(2 * rows[1].p_value) and rows[1].p_adjusted < 1e-4
    assert [row.reference for row in compare([t for row in rows for t in row.trials], "lucky")] == [
        False,
        True,
        False,
    ]


def test_the_curves():
    steps, left, _ = survival(Row("r", "m", trials("m", [(2, True), (3, False), (5, True), (9, False)])))
    assert (steps.tolist(), left.tolist()) == ([0, 2, 3, 5, 9], [1, 0.75, 0.75, 0.375, 0.375])
    histories = [(2, [(1, 4.0), (2, -1.0)]), (5, [(1, 6.0), (4, 1.0)]), (5, [(1, 9.0), (3, 3.0)])]
    steps, middle, _ = best_so_far(
        Row("r", "m", [trials("m", [(n, True)], fell)[0] for n, fell in histories])
    )
    assert (steps.tolist(), middle.tolist()) == ([1, 2, 3, 4, 5], [6, 6, 3, 1, 1])


@pytest.mark.parametrize(
    ("change", "column", "label"),
    [
        ({"budget": {"simulations": 50}}, "method", "s budget.simulations=50"),
        ({"strategy": {"name": "s", "patience": 3}}, "method", "s patience=3"),
        ({"parameterization": {"name": "adaptive"}}, "method", "s adaptive"),
        ({"parameterization": {"name": "fixed", "points": 3}}, "method", "s parameterization.points=3"),
        ({"workers": 4}, "method", "s workers=4"),
        ({"tags": {"code": "beef"}}, "method", "s code=beef"),
        ({"model": {"name": "m", "instance": 2}}, "requirement", "r model.instance=2"),
    ],
)
def test_only_seeds_are_pooled(table, change, column, label):
    store("runs", 0, 10)
    store("runs", 1, 20, tracking={"experiment": "elsewhere"})
    store("runs", 2, 90, **change)
    same, other = table()
    assert (same["trials"], other["trials"], other[column]) == ("2", "1", label)
    assert same[column] != label


def test_runs_of_a_changed_model_are_not_pooled(table):
    for seed in range(2):
        store("runs", seed, 10).update(sources={"plant.py": f"version {seed}"})
    assert len({row["requirement"] for row in table()}) == 2


def test_the_current_version_of_an_edited_strategy_is_named(table, tmp_path):
    for simulations, text in (10, "first"), (20, "the second"), (30, "and the third"):
        (tmp_path / "mine.py").write_text(text)
        store("runs", 0, simulations, strategy="mine.py:Mine")
    (tmp_path / "mine.py").write_text("the second")  # the latest run is not always the current one
    labels = {row["mean_simulations"]: row["method"] for row in table()}
    assert labels.pop("20.0") == "Mine code=current"
    assert [label[:-8] for label in {*labels.values()}] == ["Mine code=earlier-"] * 2
    assert "mine.py has been edited since 2 of these 3 runs" in table.notes


def test_start_up_is_charged_to_no_trial(table):
    store("runs", 0, 30).update(startup_seconds=2.5)
    assert table()[0]["median_seconds"] == "0.5"


def test_what_is_left_out_is_said(table):
    store("runs", 0, 10).update(started="2020")
    store("runs", 0, 30)
    store("runs", 1, 50).update(status="failed")
    (store("runs", 2, 70).path / "run.json").write_text("{")
    with RunFolder.create("runs", "check", {}):
        pass
    (row,) = table()
    assert (row["trials"], row["mean_simulations"]) == ("1", "30.0")
    assert all(words in table.notes for words in ("a later run repeats", "failed", "Cannot read"))


def test_selection(table):
    for seed, (study, strategy) in enumerate([("one", "a"), ("one", "b"), ("two", "a"), ("two", "c")]):
        last = store("runs", seed, 10, strategy=strategy, tags={"study": study})

    def counts(*words):
        return {row["method"]: int(row["trials"]) for row in table(*words)}

    assert counts("one") == {"a": 1, "b": 1}
    assert counts("strategy=a,c") == {"a": 2, "c": 1}
    assert counts("one", "two", "seed=0,1,2", "budget.simulations=100") == {"a": 2, "b": 1}
    assert counts(str(last.path)) == {"c": 1}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--runs", "nowhere"], "no searches in nowhere"),
        (["papr"], "Unknown study 'papr'. Did you mean 'paper'?"),
        (["stratgy=s"], "Did you mean 'strategy'?"),
        (["paper", "seed=7"], "No run is left with seed=7"),
        (["--against", "z"], "Unknown method 'z'"),
    ],
)
def test_an_empty_selection_is_an_error(table, capsys, words, message):
    store("runs", 0, 10, tags={"study": "paper"})
    assert main(["compare", *words]) == 2
    assert message in capsys.readouterr().err


def test_awkward_names_stay_text_in_every_file(table, tmp_path):
    for name in AWKWARD:
        store("runs", 0, 10, requirement=AWKWARD[0], strategy=name)
    assert [row["method"] for row in table("--output", "paper")] == [*AWKWARD[:2], "'=cmd()"]
    assert r"\*\_bold\_\*" in (tmp_path / "paper/table.md").read_text()
    assert r"{[}a]\_b 5\% \& \#1 \$x\$ \{y\} " in (tmp_path / "paper/table.tex").read_text()
    for plot in ("survival", "robustness"):
        assert (tmp_path / f"paper/{plot}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"paper/{plot}.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("count", [3, 60])
def test_the_latex_compiles(tmp_path, count):
    names = np.resize(AWKWARD, count)
    rows = [Row(f"{name}{i // 2}", name, trials(name, [(3, True)])) for i, name in enumerate(names)]
    packages = r"\usepackage{longtable}" * (count > 3)
    document = (
        rf"\documentclass{{article}}{packages}\begin{{document}}" + f"\n{as_latex(rows)}" + r"\end{document}"
    )
    (tmp_path / "paper.tex").write_text(document)
    subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True
    )
