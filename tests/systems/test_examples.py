import json
import runpy
import shutil
import sys

import pytest
from systems.support import EXAMPLES

from falsum.cli.main import main
from falsum.systems.catalog import adapters

QUICK = ["tracking.mlflow=false", "report=false", "shrink.simulations=0"]


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def verdicts(folder):
    return [json.loads(path.read_text())["verdict"] for path in sorted(folder.glob("runs/*/result.json"))]


@pytest.mark.parametrize("adapter", adapters())
@pytest.mark.slow
def test_each_adapters_example_ends_in_a_counterexample(adapter, tmp_path):
    shutil.copytree(EXAMPLES / adapter, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("runs"))
    if adapter == "fmu":
        if not shutil.which("cc"):
            pytest.skip("building an FMU needs a C compiler")
        runpy.run_path("build.py")["build"]("sled.fmu")
    assert main(["+experiment=example", *QUICK]) == 0
    assert verdicts(tmp_path) == ["violated"]
