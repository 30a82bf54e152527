"""Each page is followed from top to bottom in a folder of its own, with smaller budgets where it is slow.

A block that names a file is saved. `python` is executed, and `pycon` and `console` must also print what they
show. In `sh`, commands of Falsum's must succeed, or give the status that their comment states as `exit N`.
"""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from glob import glob
from pathlib import Path

import pytest
import yaml
from cli.harness import in_process, write
from manual.pages import MANUAL, ROOT, blocks, name

from falsum.runs.folder import RunFolder

QUICK = ["tracking.mlflow=false", "shrink.simulations=2"]
BRIEF = ["budget.simulations=3", "report=false", "isolate=false"]
FINDING = ("your-model", "extending", "counterexamples")  # pages whose searches must find a violation
# These need a cluster, a launcher or a file of the reader's, or run for long. Their settings are checked.
NOT_RUN = re.compile(r"cluster=|hydra/launcher=|\.fmu\b|experiment=(arch_comp|active_learning)$")
CHEAPER = {
    "failure-region": (r"budget=\d+", "budget=45"),
    "runs": (r"(?m)^(.*track\(.*)\)$", r"\1, mlflow=False)"),
}
GIVEN = {"log.csv": "time,temp\n0,70\n1,80\n"}  # the reader's own


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    Path("models").symlink_to(ROOT / "models")
    for file, text in GIVEN.items():
        write(file, text)


LONG = {"extending", "learning", "configuration", "studies"}
PAGES = [
    pytest.param(page, marks=[pytest.mark.slow] * (page.stem in LONG))
    for page in [ROOT / "README.md", *MANUAL]
    if blocks(page)
]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_examples_run(page, capsys):
    if "promela" in page.stem and not (shutil.which("spin") and shutil.which("gcc")):
        pytest.skip("SPIN or gcc is not installed")
    if page.stem == "recipes":
        pytest.skip("test_recipes.py follows this page, a simulator at a time")
    names = {}
    for file, language, code in blocks(page):
        if file:
            write(file, code)
        elif language == "yaml":
            assert isinstance(yaml.safe_load(code), dict)
        elif language == "python":
            exec(re.sub(*CHEAPER[page.stem], code) if page.stem in CHEAPER else code, names)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert not doctest.DocTestRunner(verbose=False).run(session, clear_globs=False).failed
            names = session.globs
        elif language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.M):
                printed = " ".join(in_process(capsys, *words_of(line)).out.split())
                for piece in shown.split("...\n"):
                    assert " ".join(piece.split()) in printed
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                run(line, page, capsys)


def words_of(line):
    words = shlex.split(line, comments=True)[1:]
    return [match for word in words for match in sorted(glob(word)) or [word]]


def run(line, page, capsys):
    program, *rest = shlex.split(line, comments=True) or [""]
    if program == "make":
        assert re.search(rf"^{rest[0]}:", (ROOT / "Makefile").read_text(), re.M), line
    elif program in ("mkdir", "cp"):
        subprocess.run(line, shell=True, check=True)
    elif program == "falsum":
        words = words_of(re.sub(r"range\(\d+\)", "0", line))
        is_verb = words and words[0].isalpha()
        added = [] if is_verb else shortcuts(words, page)
        status, _, err = in_process(capsys, *words, *added)
        stated = re.search(r"#.*\bexit (\d)", line)
        assert status == (int(stated[1]) if stated else 0), (line, err)
        if added == QUICK:
            assert RunFolder.open("latest").result["verdict"] == "violated", line


def shortcuts(words, page):
    line = " ".join(words)
    if NOT_RUN.search(line):
        return ["--cfg", "job"]
    experiment = re.search(r"experiment=(\w+)", line)
    file = Path(f"conf/experiment/{experiment and experiment[1]}.yaml")
    if "study." in line or (file.exists() and "study" in yaml.safe_load(file.read_text("utf-8"))):
        return [*QUICK, *BRIEF, "study.seeds=1", "study.jobs=1"]
    return QUICK if page.stem in FINDING else [*QUICK, *BRIEF]
