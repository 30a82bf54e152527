"""A changed model is never taken for the same one, nor the same one for changed."""

import sys
from pathlib import Path

import pytest
from cli.harness import LEAN, only_run, spawned, write

from falsum import load_model, track
from falsum.errors import FalsumError
from falsum.runs.folder import find_runs
from falsum.runs.model_changes import OTHER_OUTPUTS, model_change, model_version

pytestmark = pytest.mark.usefixtures("project")
HEAD = "import json, os, random, sqlite3, subprocess, sys\nfrom pathlib import Path\nimport falsum\n"
TAIL = "\nmodel = falsum.Model(lambda t, u: {'y': gain() * u}, {'u': (1, 2)}, horizon=1, step=1)\n"
PRINT_GAIN = "import pathlib; print(pathlib.Path('gain.txt').read_text())"


@pytest.fixture(autouse=True)
def forget_helpers(monkeypatch):
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if "pytest-" not in folder])
    yield
    sys.modules.pop("gain_table", None)


def search(source, name="plant.py", **options):
    write(name, HEAD + source + TAIL)
    options = {"strategy": "random", "budget": 2, "mlflow": False} | options
    return track(load_model(f"{name}:model"), "always(y < 1000)", **options).run


def change(run):
    return model_change(run, lambda: load_model(run.config["model"]["name"]))


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("NAME = 'gain' + '.txt'\nK = float(open(NAME).read())\ndef gain(): return K", {}),
        ("def gain(): return float(Path('gain.txt').read_text())", {}),
        ("def gain(): return float(Path('gain.txt').read_text())", {"isolate": True}),
        ("def gain():\n    import gain_table\n    return gain_table.K", {"isolate": True}),
    ],
)
def test_a_file_is_a_source_however_and_wherever_it_is_read(source, options):
    write("gain.txt", "1")
    write("gain_table.py", "K = float(open('gain.txt').read())")
    run = search(source, **options)
    assert run.info["sources"].keys() - {"gain_table.py"} == {"plant.py", "gain.txt"}
    assert change(run) is None
    write("gain.txt", "100")
    assert change(run) == "gain.txt has changed"


def test_what_a_module_read_as_it_loaded_counts_for_later_runs_of_the_process():
    write("gain.txt", "1")
    write("gain_table.py", "K = float(open('gain.txt').read())")
    source = "from gain_table import K\ndef gain(): return K"
    for name in "plant.py", "plant.py", "other.py":
        assert search(source, name).info["sources"].keys() == {name, "gain_table.py", "gain.txt"}


def test_files_that_it_only_names_or_writes_itself_are_no_sources():
    write("unused.py", "")
    write("count.txt", "0")
    run = search(
        "UNUSED = 'unused.py'\n"
        "def gain():\n"
        "    count = int(Path('count.txt').read_text())\n"
        "    Path('count.txt').write_text(str(count + 1))\n"
        "    subprocess.run([sys.executable, '-Sc', f'print({count}, file=open(\"out.txt\", \"w\"))'])\n"
        "    return 1 + 0 * int(Path('out.txt').read_text())"
    )
    assert list(run.info["sources"]) == ["plant.py"] and change(run) is None


def test_an_edit_during_a_run_leaves_it_matching_neither_version():
    write("gain.txt", "1")
    source = "def gain(): return float(Path('gain.txt').read_text())"
    run = search(source, observers=[lambda *_: write("gain.txt", "20")])
    for text in "1", "20":
        write("gain.txt", text)
        assert change(run) == "gain.txt has changed"


def test_what_another_program_reads_is_revealed_by_simulating_again():
    write("gain.txt", "1")
    run = search(
        f"def gain(): return float(subprocess.check_output([sys.executable, '-Sc', {PRINT_GAIN!r}]))"
    )
    assert "gain.txt" not in run.info["sources"] and change(run) is None
    write("gain.txt", "1.001")
    assert change(run) == OTHER_OUTPUTS
    write("gain.txt", "none")
    assert "has begun to fail" in change(run)


def test_track_refuses_a_changed_model_and_a_run_that_goes_on_anyway_matches_no_version(monkeypatch):
    source = "def gain(): return float(os.environ['GAIN'])"
    monkeypatch.setenv("GAIN", "1")
    run = search(source)
    monkeypatch.setenv("GAIN", "2")
    with pytest.raises(FalsumError, match="other outputs"):
        search(source, resume=run.path, budget=3)
    run = search(source, resume=run.path, budget=3, anyway=True)
    for gain in "1", "2":
        monkeypatch.setenv("GAIN", gain)
        assert change(run)


def test_a_simulator_that_never_repeats_itself_is_not_taken_for_changed():
    assert change(search("def gain(): return 1 + random.random()")) is None


def test_runs_that_read_different_files_of_one_version_are_compared_together():
    write("a.txt", "1")
    write("b.txt", "1")
    source = "def gain(): return float(Path('which').read_text())"
    first, second = (search(source.replace("which", name), f"{name[0]}.py") for name in ("a.txt", "b.txt"))
    assert model_version(first) == model_version(second)
    write("a.txt", "22")
    assert model_version(first) != model_version(second)


def test_the_files_of_a_users_strategy_are_observed(falsum):
    write("offset.txt", "0.5")
    write(
        "mine.py",
        "from falsum.search.strategy import Proposal, Strategy\n"
        "class Fixed(Strategy):\n"
        "    def ask(self):\n"
        "        point = self.rng.random(self.space.dimension()) * float(open('offset.txt').read())\n"
        "        return Proposal(self.space.decode(point))\n"
        "    def tell(self, observation): pass\n",
    )
    words = "model=ramp.py:model", "formula=y < 100", "strategy=mine.py:Fixed", "budget=2", "isolate=false"
    assert falsum(*LEAN[:-1], *words).status == 0
    assert only_run().info["strategy_sources"].keys() == {"mine.py", "offset.txt"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "NAME = 'gain.txt'\nK = float(open(NAME).read())\ndef gain(): return K",
        f"def gain(): return float(subprocess.check_output([sys.executable, '-Sc', {PRINT_GAIN!r}]))",
    ],
    ids=["seen", "unseen"],
)
def test_a_study_and_a_resume_notice_changed_data(source):
    write("gain.txt", "1")
    write("plant.py", HEAD + source + TAIL)
    write(
        "conf/experiment/gains.yaml",
        "model: {name: 'plant.py:model'}\nformula: always(y < 5)\nbudget: {simulations: 2}\nreport: false\n"
        "study: {strategies: [random], seeds: 2, jobs: 1}\ntracking: {mlflow: false}",
    )
    assert "0/2" in spawned("+experiment=gains").out
    assert "0 of 2 trials to run" in spawned("+experiment=gains").err
    old = find_runs()[0]
    write("gain.txt", "100")
    refused = spawned("resume", old.path, "budget.simulations=3")
    assert refused.status == 2 and "--anyway" in refused.err
    again = spawned("+experiment=gains")
    assert "2 of 2 trials to run" in again.err and "2/2" in again.out
    compared = spawned("compare", "--format", "csv").out
    assert len(compared.splitlines()) == 3 and len(find_runs(Path("runs"))) == 4
