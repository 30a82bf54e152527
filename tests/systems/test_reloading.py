"""A model gets today's helpers, and its own, whatever the process has loaded before."""

import pickle
import sys
from contextlib import chdir
from importlib import import_module

import pytest
from cli.harness import write

import falsum

MODEL = "\nimport falsum\nmodel = falsum.Model(simulate, parameters={'a': (1, 1)})\n"
EAGER = "import own_gain\ndef simulate(a): return {'y': own_gain.K}"
LAZY = "def simulate(a):\n    from own_gain import K\n    return {'y': K}"
ON_PATH = "import sys, os\nsys.path.insert(0, os.path.join(os.path.dirname(__file__), 'lib'))\n" + EAGER
PACKAGE = "from own_gain.table import K\ndef simulate(a): return {'y': K}"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("falsum.systems.reloading._imported_late", set())
    yield
    for name in "own_gain", "own_gain.table", "own_library":
        sys.modules.pop(name, None)


def versions(source, helper="own_gain.py"):
    for gain in 1, 2:
        write(f"v{gain}/plant.py", source + MODEL)
        write(f"v{gain}/{helper}", f"K = {gain}")


def gain_of(folder):
    return falsum.load_model(f"{folder}/plant.py:model").simulate(a=1)["y"][0]


@pytest.mark.parametrize("layout", [(EAGER,), (PACKAGE, "own_gain/table.py")])
def test_two_projects_keep_their_helpers_of_one_name(layout):
    versions(*layout)
    assert [gain_of(folder) for folder in ("v1", "v2", "v1")] == [1, 2, 1]


@pytest.mark.parametrize("layout", [(LAZY,), (ON_PATH, "lib/own_gain.py")])
def test_namesakes_that_cannot_be_kept_apart_are_refused(layout):
    versions(*layout)
    assert gain_of("v1") == 1
    with pytest.raises(falsum.FalsumError, match=r"'own_gain' should be .*v2.* also uses .*v1"):
        gain_of("v2")


def test_a_module_that_the_script_imported_stays(monkeypatch):
    versions(EAGER)
    monkeypatch.syspath_prepend("v1")
    module = import_module("own_gain")
    with pytest.raises(falsum.FalsumError, match="'own_gain' should be"):
        gain_of("v2")
    assert sys.modules["own_gain"] is module


def test_a_helper_that_the_script_took_up_stays(monkeypatch):
    versions(EAGER)
    gain_of("v1")
    monkeypatch.setattr("__main__.helper", module := sys.modules["own_gain"], raising=False)
    write("v1/own_gain.py", "K = 3")
    with pytest.raises(falsum.FalsumError, match="changed since your script imported it"):
        gain_of("v1")
    assert sys.modules["own_gain"] is module


def test_a_class_that_a_caller_took_from_a_helper_stays_that_helpers(monkeypatch):
    versions(EAGER)
    write("v1/own_gain.py", "K = 1\nclass Mode: ...")
    gain_of("v1")
    mode = import_module("own_gain").Mode
    monkeypatch.setenv("OWN_SIGN", "1")
    gain_of("v1")
    assert import_module("own_gain").Mode is mode


def test_an_editable_library_stays(monkeypatch):
    versions("import own_library\n" + EAGER)
    write("v1/src/own_library.py", "class Unit: ...")
    monkeypatch.syspath_prepend("v1/src")
    gain_of("v1")
    library = sys.modules["own_library"]
    write("v1/own_gain.py", "K = 3")
    assert (gain_of("v1"), gain_of("v2")) == (3, 2)
    assert sys.modules["own_library"] is library


def test_an_edited_helper_or_table_is_loaded_again():
    versions(EAGER)
    assert gain_of("v1") == 1
    write("v1/own_gain.py", "K = float(open('gain.txt').read())")
    for gain in 3, 40:
        write("gain.txt", str(gain))
        assert gain_of("v1") == gain


def test_unchanged_code_is_loaded_once():
    versions(EAGER)
    first, second = (falsum.load_model("v1/plant.py:model").function for _ in range(2))
    assert first is second


@pytest.mark.slow
def test_workers_get_each_models_own_helpers():
    versions(EAGER)
    loading = "import falsum\nA, B = (falsum.load_model(f'v{k}/plant.py:model') for k in (1, 2))\n"
    both = "def simulate(a): return {'y': 10 * A.simulate(a=a)['y'][0] + B.simulate(a=a)['y'][0]}"
    write("both/plant.py", loading + both + MODEL)
    models = [falsum.load_model(f"{folder}/plant.py:model") for folder in ("v1", "v2", "both")]
    margins = [
        falsum.falsify(model, "y > 0", "random", budget=1, isolate=True).robustness for model in models
    ]
    assert margins == [1, 2, 12]


def test_code_is_loaded_again_in_another_directory_or_environment(monkeypatch):
    source = "import os\nK = float(open('k').read()) * int(os.getenv('OWN_SIGN', 1))\n"
    write("v1/plant.py", source + "def simulate(a): return {'y': K}" + MODEL)
    for gain in 1, 2:
        write(f"{gain}/k", str(gain))
    for gain in 1, 2:
        with chdir(str(gain)):
            assert gain_of("../v1") == gain
    monkeypatch.chdir("2")
    monkeypatch.setenv("OWN_SIGN", "-1")
    assert gain_of("../v1") == -2


def test_a_pickled_model_loads_its_file_where_that_is_unknown():
    versions(EAGER)
    model = falsum.load_model("v1/plant.py:model")
    pickled = pickle.dumps(model)
    del sys.modules[model.function.__module__]
    assert pickle.loads(pickled).simulate(a=1)["y"][0] == 1
