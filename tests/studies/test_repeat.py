"""`falsum repeat`: a folder runs again without its project, and what differs is said."""

import json
import os
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from cli.harness import in_process, write

import falsum
from falsum.runs import records
from falsum.runs.mlflow.content import artifacts
from falsum.runs.project import ARCHIVE, MOST_BYTES, kept_names, packed, relocated, unpack
from falsum.runs.records import Record
from falsum.systems.watching import digest

FILES = {
    "sim/plant.py": """
import os, falsum
def simulate(t, u):
    with open("data/gain.txt") as file:
        gain = float(file.read())
    return {"y": gain * u + (u[0] > 0.45) * float(os.environ.get("DRIFT", 0))}
model = falsum.Model(simulate, inputs={"u": (0, 1)}, horizon=1, step=0.5)
""",
    "data/gain.txt": "1",
    "mine.py": """
import falsum, repeat_steps
class Mine(falsum.Strategy):
    asked = 0
    def ask(self):
        self.asked += 1
        return falsum.Proposal(self.space.decode([self.asked * repeat_steps.STEP] * self.space.dimension()))
    def tell(self, observation): ...
""",
    "repeat_steps.py": "STEP = 0.1",
    "notes.txt": "never read",
}
SEARCH = "model=sim/plant.py:model formula=always(y<0.75) strategy=mine.py:Mine parameterization=fixed"
WORDS = [*SEARCH.split(), "isolate=false", "report=false", "shrink.simulations=0", "tracking.mlflow=false"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, text in FILES.items():
        write(name, text)
    yield tmp_path / "project"
    sys.modules.pop("repeat_steps", None)


def sent(folder, project):
    """A copy of the folder in another working directory, with nothing left of the project."""
    shutil.copytree(folder, project.parent / "elsewhere/copy")
    os.chdir(project.parent / "elsewhere")
    shutil.rmtree(project)
    return "copy"


def test_a_run_keeps_the_files_that_it_read_but_not_for_mlflow():
    run = falsum.run(WORDS).run
    assert {*kept_names(run.path / ARCHIVE)} == FILES.keys() - {"notes.txt"}
    assert run.path / ARCHIVE not in artifacts(run)


@pytest.mark.slow
def test_a_run_repeats_without_its_project_and_a_difference_is_found(project, monkeypatch):
    run = falsum.run(WORDS, f"model={project.as_posix()}/sim/plant.py:model").run
    run.update(versions=run.info["versions"] | {"numpy": "1.0"})
    copy = sent(run.path, project)
    again = falsum.repeat(copy)
    assert again.identical and again.runs[0].run.result["simulations"] == 8
    assert again.differences[0].startswith("numpy was 1.0, and is")
    assert not [line for line in again.differences for name in FILES if name in line]

    monkeypatch.setenv("DRIFT", "0.01")
    drifted = falsum.repeat(copy)
    assert (drifted.same_outcome, drifted.identical, drifted.runs[0].first_difference) == (True, False, 5)


@pytest.mark.slow
def test_a_study_repeats_from_its_own_folder(project, capsys):
    words = [word for word in WORDS if not word.startswith("strategy")]
    study = falsum.study(words, "study.seeds=2", "study.strategies=['mine.py:Mine',random]", "study.jobs=1")
    copy = sent("runs/studies/study", project)
    status, out, _ = in_process(capsys, "repeat", copy, "--gate")
    assert (len(study.runs), status) == (4, 0)
    assert "Of 4 trials, 4 had the same outcome, and 4 were identical." in out

    write("mine/repeat_steps.py", "STEP = 0.2")
    status, out, _ = in_process(capsys, "repeat", copy, "--gate", "--project", "mine")
    assert status == 1
    for words in (
        "repeat_steps.py differs",
        "2 had the same",
        "simulations was 8, and is 4",
        "Simulation 1 is",
    ):
        assert words in out


@pytest.mark.slow
def test_a_repetition_takes_the_command_lines_short_forms():
    run = falsum.run(WORDS).run
    again = falsum.repeat(run, "formula=always(y < 2)", "strategy=sobol", "budget=3").runs[0].run
    assert (again.config["strategy"]["name"], again.result["verdict"]) == ("sobol", "unknown")
    with pytest.raises(falsum.FalsumError, match="--runs"):
        falsum.repeat(run, "tracking.dir=runs")


def test_a_file_that_was_not_kept_is_asked_for(project, monkeypatch):
    monkeypatch.setenv("SIM_TOKEN", "hunter2hunter2")
    write("repeat_steps.py", "STEP = 0.1  # hunter2hunter2")
    with pytest.raises(falsum.FalsumError, match=r"no copy of repeat_steps\.py.*--project"):
        falsum.repeat(sent(falsum.run(WORDS).run.path, project))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", "A=1"),
        (".ssh/config", "Host"),
        ("credentials.json", "{}"),
        ("server.pem", "x"),
        ("license.dat", "x"),
        ("keys.json", "x"),
        ("prod.env.local", "x"),
        ("../outside.py", "x = 1"),
        ("a.py", 'PASSWORD = "correct horse"'),
        ("a.py", 'os.environ["API_KEY"] = "abcdefgh"'),
        ("a.yaml", "user: me\r\ntoken: abcdefgh\r\n"),
        ("a.py", 'API_KEY: str = "abcdefgh"'),
        ("a.py", 'PASSWORD = os.environ.get("PW", "abcdefgh")'),
        ("a.py", 'PASSWORD = (\n    "abc"\n)'),
        ("a.py", 'login({"password": "supersecret"})'),
        ("a.ini", "password = abcdefgh  ; the lab's"),
        ("a.xml", "<password>abcdefgh</password>"),
        ("a.txt", "Server=db;Pwd=abcdefgh;Timeout=3 s"),
        ("a.json", '{"pass": "abcdefgh"}'),
        ("a.sh", 'SIM_KEY="abcdefgh"'),
        ("a.cfg", "password abcdefgh".encode("utf-16")),
        ("a.py", "url = 'https://me:pw@example.org'"),
        ("a.py", "login('ghp_0123456789abcdef0123')"),
    ],
)
def test_secrets_and_outside_files_stay(name, content):
    write(name, content)
    assert packed({name: digest(name)}) is None


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.py", 'token = os.getenv("SIM_TOKEN", "")\nconnect(token=token)\nstate["token"] = 3'),
        ("a.yaml", "low_pass: 3\nbypass: true\ntokens: 4\nkey: a"),
    ],
)
def test_files_without_a_secret_travel(name, content):
    write(name, content)
    assert packed({name: digest(name)})


def test_a_process_keeps_the_modules_of_its_strategies_and_models_apart():
    write("other.py", "from sim.plant import model")
    write("alone.py", FILES["sim/plant.py"])
    try:
        falsum.run(WORDS, "model=other:model", "budget=1")
        later = falsum.run(WORDS, "model=alone.py:model", "budget=1").run.info
        again = falsum.run(WORDS, "model=other:model", "strategy=random", "budget=1").run.info
    finally:
        for name in "other", "sim", "sim.plant":
            sys.modules.pop(name, None)
    assert {*later["sources"]} == {"alone.py", "data/gain.txt"}
    assert {*later["strategy_sources"]} == {"mine.py", "repeat_steps.py"}
    assert {*again["sources"]} == {"other.py", "sim/plant.py", "data/gain.txt"}


def test_large_and_edited_files_stay():
    Path("large.bin").write_bytes(bytes(MOST_BYTES))
    write("a.py", 'password = os.environ["PASSWORD"]')
    files = {name: digest(name) for name in ("large.bin", "a.py", "mine.py")}
    write("mine.py", "edited")
    Path("kept.zip").write_bytes(packed(files))
    assert kept_names(Path("kept.zip")) == ["a.py"]


def test_unpacking_replaces_nothing_and_stays_inside(project):
    with ZipFile("kept.zip", "w") as archive:
        for name in "mine.py", "new/file.py", "../out.py":
            archive.writestr(name, "theirs")
    unpack(Path("kept.zip"), project)
    assert (Path("mine.py").read_text(), Path("new/file.py").read_text()) == (FILES["mine.py"], "theirs")
    assert not Path("../out.py").exists()


def test_absolute_names_of_the_projects_files_become_relative():
    files = {"sim/plant.py": "", "gain.txt": "", "/opt/gain.txt": ""}
    settings = {"name": r"C:\work\sim\plant.py:model", "data": ["/work/gain.txt", "/opt/gain.txt", 3]}
    assert relocated(settings, files) == {
        "name": "sim/plant.py:model",
        "data": ["gain.txt", "/opt/gain.txt", 3],
    }


@pytest.mark.parametrize(
    ("second", "how"),
    [
        ([["b", 2.0, False]], "robustness was 1.0, and is 2.0"),
        ([["c", 1.0, False]], "input"),
        ([], "only in"),
    ],
)
def test_the_first_difference(second, how):
    there, here = (
        Record("", {}, {}, {}, [["a", None, False], *rest]) for rest in ([["b", 1.0, False]], second)
    )
    number, text = records.first_difference(there, here)
    assert number == 2 and how in text


@pytest.mark.parametrize("content", ["", "{", "[]", json.dumps({"name": 1})])
def test_a_damaged_study_is_bad_input(content):
    write("study/trials.jsonl", content)
    with pytest.raises(falsum.FalsumError, match="study"):
        falsum.repeat("study")


@pytest.mark.parametrize("runs", ["runs", "../far/away"])
def test_resuming_from_another_directory(project, runs):
    run = falsum.run(WORDS, "budget=3", f"tracking.dir={runs}").run.path.resolve()
    os.chdir(project.parent / "elsewhere")
    write("mine.py", "raise SystemExit('a namesake')")
    assert falsum.resume(run, "budget=20").result.simulations == 8
    assert Path.cwd() == project.parent / "elsewhere"
