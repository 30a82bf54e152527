"""What the verbs do, called from Python."""

from pathlib import Path

import pytest
from cli.harness import LEAN, RAMP, write

import falsum
from falsum.shell import command_line

pytestmark = pytest.mark.usefixtures("project")


def test_each_verb_returns_its_result_and_prints_nothing(capfd):
    assert Path("tank.py") in falsum.init()
    assert "no_overflow" in falsum.list_options("requirements")["requirement"]
    job = falsum.run(LEAN, *RAMP, {"budget": 3, "isolate": False})
    assert (job.result.simulations, job.run.result["simulations"], job.status) == (3, 3, 0)
    assert falsum.resume(job.run, "budget=5").result.simulations == 5
    assert falsum.write_report(output="out/page.html").page.read_text().startswith("<!DOCTYPE html>")
    study = falsum.study(
        LEAN, *RAMP, "budget=2", "isolate=false", {"study": {"name": "s", "seeds": 2, "jobs": 1}}
    )
    (row,) = falsum.compare("s")
    assert len(study.runs) == len(row.trials) == 2 and not study.failures
    assert capfd.readouterr() == ("", "")


def test_a_mapping_means_what_its_words_do():
    words = "requirement=[at1,at2]", "inputs.brake=[0,5]", "strategy=dea", "budget=7", "tracking.dir=true x"
    mapping = {"requirement": ["at1", "at2"], "inputs": {"brake": (0, 5)}, "strategy": "dea", "budget": 7}
    assert falsum.compose(mapping, {"tracking": {"dir": Path("true x")}}) == falsum.compose(words)
    awkward = {"a": "1", "b": "x, 'y'", "c": None, "d": [{"e": "C:\\new\\"}]}
    assert falsum.compose({"vars": awkward}).vars == awkward


def test_python_composes_as_the_command_line_does():
    write("conf/requirement/base.yaml", "model: transmission\nformula: 'always(speed < 9${seed})'")
    write("conf/requirement/heir.yaml", "defaults: [base, _self_]\ninputs: {brake: [0, 5]}")
    model, formula = falsum.load_requirement("heir")
    assert (formula, model.inputs["brake"].high) == ("always(speed < 90)", 5)


@pytest.mark.parametrize("path", [r"C:\new\runs", r"\\server\share\my (old) runs", "runs\\"])
def test_a_windows_path_reaches_the_config_as_typed(path):
    assert falsum.compose(f"tracking.dir={path}").tracking.dir == path
    assert falsum.compose(f"model={path}.py:m", RAMP[1]).model["name"] == f"{path}.py:m"


def test_commands_are_quoted_for_windows():
    words = "falsum", r"runs\a-1", "formula=G(x<1)", 'formula=s == "a b"', "my runs\\"
    expected = r'falsum runs\a-1 "formula=G(x<1)" "formula=s == \"a b\"" "my runs\\"'
    assert command_line(*words, windows=True) == expected
