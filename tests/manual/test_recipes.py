"""Each recipe leads to a counterexample, where its simulator is installed."""

import shlex
import shutil
import subprocess
from importlib.util import find_spec

import pytest
from cli.harness import in_process, write
from manual.pages import ROOT, blocks

from falsum.runs.folder import RunFolder

INSTALLED = {
    "filter": shutil.which("ngspice"),
    "highway": find_spec("highway_env"),
    "tank": shutil.which("omc"),
}
QUICK = ["tracking.mlflow=false", "shrink.simulations=0", "report=false"]


@pytest.mark.slow
@pytest.mark.parametrize("experiment", INSTALLED)
def test_a_recipe_finds_its_counterexample(experiment, tmp_path, monkeypatch, capsys):
    if not INSTALLED[experiment]:
        pytest.skip("its simulator is not installed")
    monkeypatch.chdir(tmp_path)
    found = blocks(ROOT / "docs/recipes.md")
    for block in found:
        if block.file:
            write(block.file, block.code)
    (commands,) = (block.code for block in found if f"+experiment={experiment}\n" in block.code)
    for program, *words in map(shlex.split, commands.splitlines()):
        if program == "falsum":
            status, _, err = in_process(capsys, *words, *(QUICK if words[0].startswith("+") else []))
            assert status == 0, err
        else:
            subprocess.run([program, *words], check=True, capture_output=True)
    assert RunFolder.open("latest").result["verdict"] == "violated"
