"""`falsum replay` and `falsum report` on a real run."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import falsum
from falsum.cli.main import main
from falsum.report.junit import junit
from falsum.workflows.replay import Replay, replay

PLANT = """
import numpy as np
import falsum

def build(gain=1.0, top=2, modes=("slow", "fast"), crash=False):
    def tank(t, inflow, mode):
        return {"level": gain * (1 + (mode == "fast")) * np.cumsum(inflow) * (0.1 / (not crash))}
    return falsum.Model(tank, {"inflow": (0, top)}, {"mode": list(modes)}, horizon=10, step=0.1)
"""
HERE = "isolate=false"


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "replayed_tank.py").write_text(PLANT)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        words = ["model=replayed_tank.py:build", "formula=always(level < 25)", "strategy=random"]
        assert main([*words, "tracking.mlflow=false", HERE]) == 0
    return folder


@pytest.fixture
def run(searched, monkeypatch):
    monkeypatch.chdir(searched)
    (found,) = Path("runs").glob("*/run.json")
    return found.parent


def test_the_command_line_shrinks_and_keeps_the_original(run):
    original, shrunk = (
        json.loads((run / f"counterexamples/{n}.json").read_text()) for n in ("1", "1-shrunk")
    )
    assert (
        shrunk["stimulus"]["inputs"]["inflow"]["values"]
        == [2]
        != original["stimulus"]["inputs"]["inflow"]["values"]
    )
    result = json.loads((run / "result.json").read_text())
    assert result["simulations"] == len((run / "journal.jsonl").read_text().splitlines())
    assert result["shrink_simulations"] > 0


def test_replay_says_whether_it_still_violates_and_gates_on_request(run, capsys):
    assert main(["replay", HERE]) == 0
    assert "2 counterexamples: 2 still violated" in capsys.readouterr().out
    assert main(["replay", str(run), HERE, "--gate"]) == 1
    assert main(["replay", "runs", HERE, "model.gain=0.5", "--gate"]) == 0
    assert "2 no longer violated" in capsys.readouterr().out
    assert main(["replay", HERE, "formula=always(level < 50)", "gate=true"]) == 0


@pytest.mark.parametrize(
    ("change", "status", "child", "message"),
    [
        ("model.gain=1", 1, "failure", "level reached"),
        ("model.gain=0.1", 0, "system-out", "level stayed below"),
        ("model.crash=true", 3, "error", "ZeroDivisionError"),
        ("model.top=0.5", 3, "error", "no longer fits"),
    ],
)
def test_junit_for_files_away_from_their_run(run, tmp_path, change, status, child, message):
    for file in run.glob("counterexamples/*.json"):
        shutil.copy(file, tmp_path)
    assert (
        main(["replay", str(tmp_path), change, HERE, "--junit", str(tmp_path / "out/replay.xml")]) == status
    )
    (suite,) = ElementTree.parse(tmp_path / "out/replay.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == [
        "2",
        "2" if child == "failure" else "0",
        "2" if child == "error" else "0",
    ]
    assert all(message in case.find(child).text for case in suite)


def test_a_choice_keeps_its_meaning_when_the_list_is_reordered(run):
    for one in replay(run, model={"modes": ["fast", "slow"]}):
        assert one.verdict == "violated" and one.robustness == one.stored_robustness


@pytest.mark.parametrize("edit", [{"times": [1]}, {"times": ["x"]}, {"values": []}, {"values": [None]}])
def test_a_damaged_input_neither_passes_nor_crashes(run, tmp_path, edit):
    stored = json.loads((run / "counterexamples/1-shrunk.json").read_text())
    stored["stimulus"]["inputs"]["inflow"] |= edit
    (tmp_path / "edited.json").write_text(json.dumps(stored), encoding="utf-8-sig")
    assert main(["replay", str(tmp_path / "edited.json"), HERE, "--gate"]) == 3


def test_junit_is_well_formed_whatever_the_names():
    text = "<a b='\"'>&\x00\x1b]]>"
    root = ElementTree.fromstring(junit([Replay(Path("<&>"), text, falsum.Verdict.VIOLATED, text)]))
    assert root.find(".//failure").get("message") == "<a b='\"'>&\\x00\\x1b]]>"


def test_bad_input_to_replay_is_named(run, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    (tmp_path / "other.json").write_text("[1]")
    stored = json.loads((run / "counterexamples/1.json").read_text())
    (tmp_path / "nameless.json").write_text(json.dumps(stored | {"model": {}}))
    for words, message in [
        ([str(tmp_path / "nameless.json")], "does not name its model"),
        ([str(tmp_path / "empty"), "--gate"], "no counterexample"),
        ([str(tmp_path / "other.json")], "not the JSON file"),
        (["gone.json"], "no file"),
        (["modle.gain=2"], "'model'"),
        (["model.gian=2"], "'gain'"),
    ]:
        assert main(["replay", *words]) == 2
        assert message in capsys.readouterr().err


def test_report_makes_the_same_page_from_the_folder_alone(run, tmp_path, monkeypatch):
    page = (run / "report.html").read_text()
    shutil.copytree(run, tmp_path / run)
    monkeypatch.chdir(tmp_path)  # where the model's file is not
    (run / "report.html").unlink()
    assert main(["report", "--output", "out/copy.html"]) == 0
    assert Path("out/copy.html").read_text() == (run / "report.html").read_text() == page
