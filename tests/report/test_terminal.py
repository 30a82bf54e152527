from dataclasses import replace

import numpy as np
import pytest
from report import samples

import falsum
from falsum.checking.api import check
from falsum.checking.result import Caveat, CheckResult, PropertyResult
from falsum.logic import formula as f
from falsum.logic.explanation import explain
from falsum.logic.verdict import Verdict
from falsum.questions.shrinking.shrink import shrink
from falsum.report import findings
from falsum.report.terminal import print_check, print_explanation, print_search
from falsum.report.wording import settings
from falsum.runs.folder import RunFolder


def test_a_violation_comes_with_its_sentence_inputs_and_next_step(capsys, tmp_path):
    result = samples.jagged(samples.tank(), "always(level < 12)", 3)
    folder = tmp_path / "my run"
    (folder / "counterexamples").mkdir(parents=True)
    for name in "1.png", "1-shrunk.png":
        (folder / "counterexamples" / name).touch()
    print_search(result, shrink(result), folder)
    out = capsys.readouterr().out
    assert "VIOLATED" in out and "level reached 40.2 l at 20 s (limit 12)." in out
    assert "inflow  2 l/s throughout" in out and "from 4 switches to none" in out
    assert "1-shrunk.png" in out and f"falsum replay '{folder}'" in out


def test_nothing_found_shows_the_closest_run_and_the_unmet_condition(capsys, tmp_path):
    result = falsum.falsify(samples.tank(), "always(level > 99 implies leak > 0.5)", "random", budget=5)
    with RunFolder.create(tmp_path, "search", {"budget": {"simulations": 5, "seconds": 2}}) as run:
        run.update(command="falsum")
        run.write_result({})
    print_search(result, folder=run.path)
    out = capsys.readouterr().out
    assert "UNKNOWN" in out and "HOLDS" not in out and "In the closest run" in out
    assert "No simulation met the requirement's condition" in out and "falsum resume" in out
    assert "budget.simulations=15 budget.seconds=6" in out


def test_inputs_without_effect_are_named(capsys):
    deaf = samples.tank(lambda t, **values: {"level": t})
    print_search(falsum.falsify(deaf, "always(level < 99)", "random", budget=3))
    assert "no effect" in capsys.readouterr().out


def test_when_every_simulation_fails_the_reason_is_shown(capsys):
    result = falsum.falsify(samples.tank(lambda t, **values: 1 / 0), "always(level < 9)", "random", budget=2)
    print_search(result)
    assert "ZeroDivisionError" in capsys.readouterr().out and "ZeroDivisionError" in result._repr_html_()
    with pytest.raises(falsum.FalsumError, match="nothing to plot"):
        result.plot()


def test_the_compact_trace_keeps_a_single_spike(capsys):
    values = np.zeros(50_000)
    values[31_234] = 7
    print_explanation(explain("always(x < 5)", falsum.Trace(np.arange(50_000), {"x": values})), "log")
    (line,) = [line for line in capsys.readouterr().out.splitlines() if "▁" in line]
    assert line.count("█") == 1 and line.endswith("0 to 7")


def test_the_compact_trace_draws_fast_swings_as_a_band(capsys):
    time = np.arange(6000)
    print_explanation(explain("always(x < 5)", falsum.Trace(time, {"x": np.sin(time) * (time < 3000)})))
    (line,) = [line for line in capsys.readouterr().out.splitlines() if "▒" in line]
    sketch = line.split()[1]
    half = len(sketch) // 2
    assert set(sketch[: half - 1]) == {"▒"} and set(sketch[half + 1 :]) <= {"▄", "▅"}


def test_the_compact_trace_names_an_infinite_value(capsys):
    print_explanation(explain("always(x > 0)", falsum.Trace([0, 1, 5, 6], {"x": [1, np.nan, np.inf, 2]})))
    assert "1 to inf" in capsys.readouterr().out


def test_a_lasso_shows_changes_the_loop_and_origins(capsys):
    print_check(samples.starving())
    assert capsys.readouterr().out.splitlines() == [
        "HOLDS    INVAR  tick < 4",
        "VIOLATED LTL  G (req -> F ack)",
        "  req was true at step 1, yet ack stayed false from step 1 on, forever.",
        "  steps 4",
        "  0  req=false  ack=false  tick=0  spare=7",
        "  1  req=true  ack=false  tick=1",
        "  -- the loop starts here --",
        "  2  req=false  tick=2",
        "  3  tick=3",
        "  -- back to step 2, forever --",
        "  Where the values came from:",
        "    ack is FALSE at steps 0 to 1: next(ack) := ack, line 9",
        "    req is TRUE at step 1: chosen freely",
        "  Why it stays so in the loop:",
        "    ack is FALSE at steps 2 to 3: next(ack) := ack, line 9",
        "",
        "arbiter.smv  2 properties: 1 violated, 1 holds",
    ]


def test_the_statement_that_enters_a_loop_is_not_shown_inside_it(capsys):
    trace = samples.run(1, x=[0, 1, 2], process=["p"] * 3, statement=["enter", "up", "down"])
    lasso = PropertyResult("LTL", "<> done", Verdict.VIOLATED, counterexample=trace)
    print_check(CheckResult("m.pml", (lasso,), inputs=("process", "statement")))
    assert capsys.readouterr().out.splitlines()[4:8] == [
        "  -- p enter, and the loop starts here --",
        "  1  x=1",
        "  2  p  up  x=2",
        "  -- p down, and back to step 1, forever --",
    ]


def test_ctl_shows_branches_and_what_no_path_can(capsys):
    print_check(samples.stuck())
    out = capsys.readouterr().out
    assert "EF(ready) was false at step 2" in out
    assert "Another path from step 2" in out and "No single path" in out


def test_one_path_is_never_said_to_refute_an_existential_claim():
    formula = f.SomePath(f.Eventually(f.Proposition("p")))
    lasso = samples.run(0, p=[False])
    result = PropertyResult("CTL", "EF p", Verdict.VIOLATED, formula=formula, counterexample=lasso)
    (finding,) = findings.of_check(CheckResult("m", (result,)))
    assert finding.explanation is None and "forever" not in finding.sentence


def test_a_long_run_keeps_its_cause_and_caveats_are_shown(capsys):
    starving = samples.starving()
    trace = samples.run(0, n=np.arange(5000), ok=np.arange(5000) != 2500)
    long = replace(starving[1], formula=f.Always(f.Proposition("ok")), counterexample=trace, origin_of=None)
    print_check(CheckResult("m", (long,), (Caveat("deadlock", "A state has no successor."),)))
    out = capsys.readouterr().out
    assert "2500  ok=false" in out and "no successor" in out and len(out.splitlines()) < 40


def test_names_neither_style_nor_steer_the_terminal(capsys):
    print_explanation(samples.hostile(), "\x1b[2J[bold]title")
    out = capsys.readouterr().out
    assert "\x1b" not in out and "[bold]title" in out and "[red]" in out


def test_a_real_model_check_is_explained_in_the_model_s_own_terms(capsys, tmp_path):
    (tmp_path / "m.smv").write_text(
        "MODULE main VAR n : 0..3; ASSIGN init(n) := 0;\n"
        "next(n) := case n < 3 : n + 1; TRUE : 3; esac;\n"
        "INVARSPEC n < 2\nCTLSPEC AG (n = 1 -> EX n = 0)\nLTLSPEC G F n = 0"
    )
    print_check(check(tmp_path / "m.smv", engine="bdd"))
    invariant, ctl, ltl, _ = capsys.readouterr().out.split("\n\n")
    assert "n is 1 at step 1, 2 at step 2: next(n) := n + 1 when n < 3, line 2" in invariant
    assert "EX(n = 0)" in ctl and "false at step 1" in ctl and "no path can show it" in ctl
    assert "forever" in ltl and "the loop starts here" in ltl


def test_a_step_to_the_same_value_is_not_listed():
    model = falsum.Model(lambda t, u: {"y": u}, {"u": (0, 1)}, horizon=3, step=1)
    known = {"u": {"times": [0, 1, 2], "values": [0, 0, 1]}}
    (found,) = falsum.falsify(model, "always(y < 1)", initial=[known]).counterexamples
    assert settings(found) == {"u": "0 from 0 s, 1 from 2 s"}
