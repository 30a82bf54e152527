"""What a model sets for its whole process holds for it, and not for Falsum."""

from pathlib import Path

import numpy as np
from cli.harness import write

import falsum

MOVER = """import os, falsum, numpy as np
os.chdir("sim")
np.seterr(all="raise")
def simulate(a):
    gain = float(open("gain").read())
    os.chdir("deeper" if os.path.isdir("deeper") else "..")
    return {"y": gain, "raises": np.geterr()["under"] == "raise"}
model = falsum.Model(simulate, parameters={"a": (0, 1)})
"""


def test_a_model_keeps_its_directory_and_numpy_settings_to_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"sim/mover.py": MOVER, "sim/gain": "1", "sim/deeper/gain": "2"}.items():
        write(name, text)
    before = Path.cwd(), np.geterr()
    for _ in range(2):
        model = falsum.load_model("sim/mover.py:model")
        traces = [model.simulate(a=0) for _ in range(3)]
        assert [(trace["y"][0], trace["raises"][0]) for trace in traces] == [(1, True), (2, True), (1, True)]
        assert (Path.cwd(), np.geterr()) == before


def test_a_script_may_have_numpy_raise():
    with np.errstate(all="raise"):
        model = falsum.Model(lambda a, b: {"y": a + b}, parameters={"a": (0, 1), "b": (0, 1)})
        assert falsum.failure_region(model, "y < 1.5", budget=40).modes
