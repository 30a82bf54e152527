"""Exit status 0 needs something to have been checked; records say what is true, and no file is harmed."""

import json
import shlex
import shutil
import sys
from html import unescape
from pathlib import Path

import pytest
from cli.harness import LEAN, RAMP, only_run, untimed, write

INLINE = (*LEAN, "isolate=false", "budget=4")
# It rises to 4 by time 4, unless it stops or asserts at time 1.
BATTERY = """
import falsum

def build(ending=None):
    def battery(t, load):
        part = {"time": t[:2], "heat": t[:2]}
        if ending == "assert":
            raise falsum.ModelAssertionError("cell too hot", outputs=part)
        return part if ending == "stop" else {"heat": t}
    return falsum.Model(battery, parameters={"load": (0, 1)}, horizon=4, step=1)
"""


@pytest.fixture
def battery(falsum):
    write("battery.py", BATTERY)
    return lambda *words: falsum(*INLINE, "model=battery.py:build", "gate=true", *words)


@pytest.mark.parametrize(
    ("ending", "formula", "status"),
    [
        ("null", "always(heat < 9)", 0),
        ("stop", "always(heat < 9)", 3),
        ("stop", "always[0,1](heat < 9)", 0),
        ("stop", "always(heat < 0.5)", 1),
        ("assert", "always[0,1](heat < 9)", 1),
    ],
)
def test_a_gate_passes_only_what_was_judged(battery, ending, formula, status):
    assert battery(f"model.ending={ending}", f"formula={formula}").status == status


def test_a_study_of_undecided_runs_passes_no_gate(battery):
    assert battery("model.ending=stop", "formula=always(heat < 9)", "study.seeds=1").status == 3


def test_a_replay_that_stops_before_the_violation_passes_no_gate(falsum, battery):
    battery("formula=always(heat < 3)")
    status, out, _ = falsum("replay", "--gate", "isolate=false", "model.ending=stop")
    assert status == 3 and "stopped at time 1" in out
    assert falsum("replay", "--gate", "isolate=false", "model.ending=assert").status == 1


@pytest.mark.parametrize(("ending", "status"), [("assert", 1), ("stop", 3), ("null", 0)])
def test_an_assertion_replays_until_the_model_gets_past_it(falsum, battery, ending, status):
    battery("model.ending=assert", "formula=always[0,1](heat < 9)")
    replayed = falsum("replay", "--gate", "isolate=false", f"model.ending={ending}")
    assert replayed.status == status and ("cell too hot" in replayed.out) == (ending == "assert")


def test_one_quiet_replay_does_not_clear_what_never_repeated(falsum, battery):
    battery("formula=always(heat < 3)")
    write("flaky.json", json.dumps(only_run().read_json("counterexamples/1.json") | {"repeatable": False}))
    words = "replay", "flaky.json", "--gate", "isolate=false"
    assert (falsum(*words).status, falsum(*words, "formula=always(heat < 9)").status) == (1, 3)


def test_what_one_simulation_leaves_behind_makes_no_counterexample(falsum):
    write(
        "leaky.py",
        "import falsum\nseen = []\ndef f(t, p):\n    seen.append(p)\n    return {'y': 0 * t + len(seen)}\n"
        "m = falsum.Model(f, parameters={'p': (0, 1)}, horizon=1, step=1)",
    )
    assert falsum(*LEAN, "model=leaky.py:m", "formula=always(y < 1.5)", "budget=3", "gate=true").status == 0
    assert only_run().result["confirmations"] == 1


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (">\n  always(y < 99)  # one\n  and always(y < 0)\n", 2),
        ("'always(y < 99) // one\n  and always(y < 0)'", 2),
        ('"always(y < 99) # one\n  and always(y < 0)"', 2),
        ("always(y < 99) // one\n  and always(y < 0)", 2),
        (">\n  # both\n  always(y < 99) and always(y < 0)\n", 2),
        ("|\n  always(y < 99)  # one\n  and always(y < 0)\n", 1),
        (">\n  always(y < 99)\n  and always(y < 0)  # the last\n", 1),
        (">\n  always(y < 99)  # one\n\n  and always(y < 0)\n", 1),
        (">\n  always(y < 99)  # one\n    and always(y < 0)\n", 1),
    ],
    ids=range(9),
)
def test_no_comment_swallows_a_conjunct(falsum, text, status):
    write("conf/experiment/e.yaml", f"formula: {text}")
    ended = falsum("+experiment=e", *INLINE, RAMP[0], "gate=true")
    assert ended.status == status and ("e.yaml, line 1" in ended.err) == (status == 2)


@pytest.mark.parametrize("text", ["", "# @package _global_\n", "{}"])
def test_an_empty_experiment_is_a_question(falsum, text):
    write("conf/experiment/e.yaml", text)
    status, _, err = falsum("+experiment=e")
    assert status == 2 and "holds no settings" in err


@pytest.mark.parametrize("indent", ["\t", "  "])
def test_a_formula_from_a_file_repeats_from_the_runs_config(falsum, indent):
    write("limits.stl", f"# {'a long remark ' * 12}\nalways(y < 99)  // °C\n{indent}/\\ always(y > -1)\n")
    assert falsum(*INLINE, RAMP[0], "formula=limits.stl").status == 0
    write("conf/experiment/again.yaml", (only_run().path / "config.yaml").read_bytes())
    assert falsum("+experiment=again", "tracking.dir=again").status == 0
    assert only_run("again").config["requirement"] == only_run().config["requirement"]


def test_a_changed_data_file_is_noticed_by_resume_and_by_a_study(falsum):
    write(
        "table.py",
        "import falsum\nfrom pathlib import Path\n"
        "def f(t, p): return {'y': 0 * t + float(Path('le' + 'vel.txt').read_text())}\n"
        "m = falsum.Model(f, parameters={'p': (0, 1)}, horizon=1, step=1)",
    )
    words = *INLINE, "model=table.py:m", "formula=always(y < 2)", "gate=true"
    write("level.txt", "1")
    assert falsum(*words, "tracking.dir=one").status == falsum(*words, "study.seeds=1").status == 0
    write("level.txt", "3")
    assert "level.txt has changed" in falsum("resume", "latest", "--runs", "one").err
    status, _, err = falsum(*words, "study.seeds=1")
    assert status == 1 and "1 of 1 trial to run" in err


def test_a_shared_counterexample_finds_its_command_in_the_users_config(falsum):
    write("sim.py", "print('time,y\\n0,1\\n1,1')")
    model = {"name": "command", "command": [sys.executable, "{here}/sim.py", "hush-hush"], "output_file": "-"}
    model |= {"parameters": {"p": [0, 1]}, "horizon": 1, "step": 1}
    write("conf/experiment/e.yaml", json.dumps({"model": model, "formula": "always(y < 0)"}))
    assert falsum("+experiment=e", *INLINE).status == 0
    shutil.copy(only_run().path / "counterexamples/1.json", "kept.json")
    shutil.rmtree("runs")
    assert "hush" not in Path("kept.json").read_text()
    assert falsum("replay", "kept.json", "--gate", "isolate=false").status == 1
    shutil.rmtree("conf")
    assert "model.command=VALUE" in falsum("replay", "kept.json").err


def test_an_interrupted_resume_leaves_no_stale_page_and_can_be_reported(falsum):
    words = *INLINE, RAMP[0], "formula=always(y < 0.1)", "report=true", "budget=1"
    falsum(*words, "budget.counterexamples=9")
    page = only_run().path / "report.html"
    assert page.exists()
    write("trap", "5 interrupt")
    assert falsum("resume", "latest", "budget=9").status == 130
    assert not page.exists()
    shutil.rmtree(only_run().path / "counterexamples", ignore_errors=True)  # as if it had never finished
    assert falsum("report").status == 0 and "VIOLATED" in page.read_text().upper()


def test_the_pages_command_gives_the_resumed_run(falsum):
    falsum(*INLINE, *RAMP)
    falsum("resume", "latest", "budget.simulations=6", "report=true")
    command = only_run().info["command"]
    assert command in unescape((only_run().path / "report.html").read_text())
    falsum(*shlex.split(command)[1:], "tracking.dir=again", "report=false")
    assert untimed(only_run("again")) == untimed(only_run()) and len(untimed(only_run())) == 6


@pytest.mark.parametrize("verb", [("replay", "isolate=false", "--junit"), ("report", "--output")])
def test_an_output_replaces_only_its_own_kind(falsum, verb):
    falsum(*INLINE, RAMP[0], "formula=always(y < 0.1)")
    for mine in Path("ramp.py"), only_run().path / "counterexamples/1.json":
        before, (status, _, err) = mine.read_bytes(), falsum(*verb, mine)
        assert (status, mine.read_bytes()) == (2, before) and verb[-1] in err
    assert all(falsum(*verb, "new/folder/out").status != 2 for _ in range(2))


def test_a_comparison_overwrites_no_table_of_the_users(falsum):
    falsum(*INLINE, *RAMP)
    write("paper/table.tex", "mine")
    assert falsum("compare", "--output", "paper").status == 2
    assert [(file.name, file.read_text()) for file in Path("paper").iterdir()] == [("table.tex", "mine")]


@pytest.mark.parametrize("words", [["-m", "seed=0"], ["question=estimate"]])
def test_a_gate_that_passes_names_a_condition_that_was_never_met(falsum, words):
    formula = "formula=always(y > 100 implies u < 0)"
    status, _, err = falsum(*words, *LEAN, RAMP[0], formula, "budget=5", "isolate=false", "gate=true")
    assert status == 0 and "no simulation met the condition eventually(y > 100)" in err


def test_a_gate_finds_counterexamples_in_subfolders(falsum):
    falsum(*LEAN, RAMP[0], "formula=always(y < 1)", "isolate=false")
    stored = (only_run().path / "counterexamples/1.json").read_text()
    write("regressions/brakes/wet/late.json", stored)
    write("regressions/brakes/notes.json", "{}")
    write("runs/repeats/again/late.json", stored)
    for place in "regressions", "runs":
        status, out, _ = falsum("replay", place, "--gate", "isolate=false")
        assert status == 1 and "1 counterexample: 1 still violated" in out
