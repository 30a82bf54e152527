"""`falsum export`: a line, read as the validator reads it, gives the outcome that it states."""

import csv
import shutil
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
import yaml

import falsum
from falsum.nested import merged

QUIET = ["report=false", "shrink.simulations=0", "tracking.mlflow=false", "isolate=false", "strategy=random"]
# By the validator's own declarations: the order of a system's inputs, and then of its parameters.
ORDER = {
    "AT": ["throttle", "brake"],
    "CC": ["throttle", "brake"],
    "NN": ["ref"],
    "SC": ["steam"],
    "AFC_normal": ["throttle", "engine"],
    "AFC_power": ["throttle", "engine"],
    "F16": ["altitude", "airspeed", "roll", "pitch", "yaw"],
    "PM": ["lrl"],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    limit = csv.field_size_limit(10**7)
    yield
    csv.field_size_limit(limit)


def lines(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def matrix(text):
    assert text[0] + text[-1] == "[]"
    return np.array([row.split() for row in text[1:-1].split(";")], float)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("at2", ("AT", "AT2", "1")),
        slow("cc1", ("CC", "CC1", "1")),
        slow("nn", ("NN", "(NN 0.005 0.03)", "1")),
        slow("sc", ("SC", "SCa", "1")),
        slow("afc33", ("AFC_power", "(AFC33 0.007)", "2")),
        slow("f16", ("F16", "F16a", "1")),
        slow("pm", ("PM", "PMa", "1")),
    ],
)
def test_a_line_simulates_to_what_it_states(name, names):
    result = falsum.run(QUIET, f"requirement={name}", "budget=12").result
    (line,) = lines(*falsum.export())
    assert (line["system"], line["property"], line["instance"]) == names
    (time, *signals), (parameters,) = matrix(line["input"]).T, matrix(line["parameters"])
    values = dict(zip(ORDER[line["system"]], [*signals, *parameters], strict=True))
    assert (values.pop("altitude", 2338), values.pop("airspeed", 540)) == (2338, 540)
    model, formula = falsum.load_requirement(name)
    assert np.array_equal(time, model.time) and time[-1] == pytest.approx(float(line["stop time"]))
    trace = model.simulate(**values)
    assert (
        falsum.robustness(formula, trace.time, trace.signals)
        == float(line["robustness"])
        == result.robustness
    )
    assert (line["falsified"] == "yes") == bool(result.counterexamples)
    assert int(line["simulations"]) == result.simulations


def test_every_requirement_of_the_study_has_a_name():
    systems = yaml.safe_load(files("falsum.models").joinpath("arch_comp.yaml").read_text())
    study = yaml.safe_load(files("falsum.conf").joinpath("experiment/arch_comp.yaml").read_text())["study"]
    assert {name for system in systems for name in system["properties"]} == {*study["requirements"]}


def test_methods_get_a_file_each_and_other_problems_are_left_out():
    run = falsum.run(QUIET, "requirement=at1", "budget=1").run

    def variant(name, **changes):
        copy = falsum.RunFolder(shutil.copytree(run.path, f"runs/{name}"))
        copy.write_config(merged(run.config, changes))

    variant("a", seed=1)
    variant("b", strategy={"name": "dea"}, model={"instance": 2})
    variant("c", requirement={"formula": "always[0,20](speed < 50)"})
    variant("d", model={"inputs": {"throttle": {"high": 200}}})
    with pytest.warns(UserWarning, match="is not as ARCH-COMP's at1 has it") as warned:
        found = {path.name: [line["instance"] for line in lines(path)] for path in falsum.export()}
    assert (found, len(warned)) == ({"random.csv": ["1", "1"], "dea.csv": ["2"]}, 2)

    Path("validation/dea.csv").write_text("my notes")
    with pytest.raises(falsum.FalsumError, match="would overwrite"):
        falsum.export("strategy=dea")
