"""Free text for an outside program is in nothing that is passed on, and replay and resume still work."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from cli.harness import LEAN, RAMP, only_run, write
from hypothesis import given
from hypothesis import strategies as st
from runs.mirroring import export_all

from falsum.errors import FalsumError
from falsum.runs import credentials
from falsum.runs.folder import RunFolder
from falsum.runs.sharing import WITHHELD, restored, shareable, shareable_overrides, shareable_text

# It needs both hidden words, and fails for half its inputs with all that it was given.
SOLVER = """
import os, sys
if "me:hiddenOne" not in sys.argv or "hiddenTwo" not in os.environ["SOURCE"] or float(sys.argv[1]) > 0.5:
    sys.exit(f"refused {sys.argv[2:]} and {os.environ['SOURCE'].split('=')[-1]}")
open("output.csv", "w").write("time,y\\n0,1\\n1,1\\n")
"""
MODEL = {
    "name": "command",
    "command": [sys.executable, "solver.py", "{p}", "-u", "me:hiddenOne", "${vars.more}"],
    "env": {"SOURCE": "Host=db;Pwd=hiddenTwo", "SOLVER_TOKEN": "hiddenThree"},
    "parameters": {"p": [0, 1]},
    "horizon": 1,
    "step": 1,
}


@pytest.fixture(autouse=True)
def forget(monkeypatch):
    monkeypatch.setattr(credentials, "_from_settings", {})


def leaks():
    files = (path for path in Path("runs").rglob("*") if path.is_file())
    return {
        path.relative_to("runs").as_posix() for path in files if re.search(b"hidden[A-Z]", path.read_bytes())
    }


def test_only_the_runs_own_config_holds_it(falsum):
    write("solver.py", SOLVER)
    experiment = {"model": MODEL, "formula": "always(y < 0)", "vars": {"more": "hiddenFour"}}
    write("conf/experiment/remote.yaml", yaml.safe_dump(experiment))
    words = "+experiment=remote", "report=true", "isolate=false", "budget=4", "budget.counterexamples=9"
    status, _, err = falsum(*LEAN, *words)
    assert status == 0, err
    assert falsum("resume", "latest", "budget.simulations=6").status == 0
    run = only_run()
    assert run.result["failures"] and run.result["counterexamples"]
    assert "refused" in json.dumps(list(run.records()))
    export_all()
    assert leaks() == {f"{run.name}/config.yaml"}

    shutil.copy(run.path / "counterexamples/1.json", "kept.json")
    shutil.rmtree("runs")
    assert falsum("replay", "kept.json", "--gate", "isolate=false").status == 1
    shutil.rmtree("conf")
    status, _, err = falsum("replay", "kept.json", "--gate")
    assert status == 2 and "model.command=" in err


def test_files_of_an_earlier_release_that_hold_it_do_not_go_to_mlflow(project):
    with RunFolder.create("runs", "search", {"model": MODEL}) as run:
        run.update(shareable=False, command="falsum model.command=hiddenOne")
        run.write_json("counterexamples/1.json", {"model": MODEL})
        run.write_result({"verdict": "violated"})
    export_all()
    assert all(name.startswith(run.name) for name in leaks())


def test_a_formula_is_stored_as_typed_whatever_the_environment_holds(falsum, monkeypatch):
    monkeypatch.setenv("SORT_KEY", "always")
    assert falsum(*LEAN, RAMP[0], "formula=always(y < 0)", "isolate=false", "report=true").status == 0
    run = only_run()
    assert run.config["requirement"]["formula"] == run.result["formula"] == "always(y < 0)"
    files = [*run.path.glob("*.*"), run.path / "counterexamples/1.json"]
    assert not [file for file in files if b"SORT_KEY" in file.read_bytes()]


def test_typed_words_lose_it_and_others_stay():
    config = {
        "model": MODEL | {"inputs": {"command": ["open", "close"]}},
        "vars": {"more": "hiddenOne", "n": 77},
    }
    kept = ["+experiment=remote", "model.horizon=1", "model.inputs.command=[open,close]", "vars.n=77"]
    hidden = [
        "model.command=a b",
        "+model.env.SOURCE=c",
        "++model.env={SOURCE: c}",
        "model={env: {}}",
        "vars.more=d",
    ]
    assert shareable_overrides(kept, config) == kept
    assert {word.partition("=")[2] for word in shareable_overrides(hidden, config)} == {WITHHELD}
    assert shareable(config)["model"]["inputs"] == {"command": ["open", "close"]}


words = st.text("abcXYZ019", min_size=6, max_size=12).map("Q{}".format)


@given(
    words, words, st.sampled_from(["{}", "-p{}", "--db=a;b={};c", "user:{}@host", "X-Id: {}"]), st.booleans()
)
def test_any_word_is_withheld_and_restored(word, value, form, one_line):
    command = ["./solver", form.format(word)]
    config = {"model": {"command": " ".join(command) if one_line else command, "env": {"A": value}}}
    shared = shareable(config)
    echo = shareable_text(f"./solver: bad {word}, {command!r}, A={value}", config)
    assert word not in f"{shared}{echo}" and value not in f"{shared}{echo}" and "./solver: bad" in echo
    assert restored(shared, [dict, lambda: config]) == config
    with pytest.raises(FalsumError, match=r"model\.command"):
        restored(shared, [])
