import sys

import pytest
from systems.support import copier, search

import falsum

SOURCE = """
import falsum
from gain_of_tank import GAIN

def tank(t, u):
    return {"y": GAIN * u}

def make(horizon=2):
    return falsum.Model(tank, {"u": (0, 1)}, horizon=horizon, step=1)

model = make()
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "tank.py").write_text(SOURCE)
    (tmp_path / "gain_of_tank.py").write_text("GAIN = 3")
    (tmp_path / "broken.py").write_text("x = 1\nx / 0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in "tank", "gain_of_tank":
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("tank.py:model", {}),
        ("tank:model", {}),
        ("tank.py:make", {"horizon": 2}),
        ("tank.py:tank", {"horizon": 2, "step": 1}),
        ("function", {"function": "tank.py:tank", "horizon": 2, "step": 1}),
    ],
)
def test_every_way_to_name_a_model(name, options):
    model = falsum.load_model(name, inputs={"u": [0, 5]}, constraints=["u < 4"], **options)
    assert model.simulate(u=2)["y"].tolist() == [6, 6, 6]
    assert (model.inputs["u"].high, model.constraints, model.builtin) == (5, ("u < 4",), False)


def test_a_worker_finds_the_file_and_its_neighbours():
    assert search(falsum.load_model("tank.py:model"), isolate=True)[0].verdict == "violated"


def test_an_edited_file_is_read_again(tmp_path):
    falsum.load_model("tank.py:model")
    (tmp_path / "tank.py").write_text(SOURCE.replace("GAIN * u", "GAIN + u"))
    assert falsum.load_model("tank.py:model").simulate(u=2)["y"][0] == 5


def test_a_strategy_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from falsum.search.strategy import Proposal, Strategy\n"
        "class Top(Strategy):\n"
        "    def ask(self): return Proposal(self.space.decode([1.0] * self.space.dimension()))\n"
        "    def tell(self, observation): pass\n"
    )
    assert search(copier(), "always(y < 1)", strategy="mine.py:Top")[0].simulations == 1


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("transmision", {}, "Did you mean 'transmission'"),
        ("transmission", {"horizn": 3}, "Did you mean 'horizon'"),
        ("tnak.py:model", {}, "Did you mean 'tank.py'"),
        ("tank.py:modle", {}, "Did you mean 'model'"),
        ("tank.py", {}, "must name something"),
        ("no_such_package.sub:model", {}, "no module 'no_such_package.sub'"),
        ("tank.py:tank", {}, "give the model's 'inputs'"),
        ("tank.py:GAIN", {}, "must be a falsum.Model"),
        ("broken.py:model", {}, r'(?s)Loading broken.py failed. ZeroDivisionError.*broken.py", line 2'),
        ("ode", {"horizon": 1, "step": 1}, "needs 'rhs', 'states'"),
        ("ode", {"rsh": "tank.py:tank"}, "Did you mean 'rhs'"),
    ],
)
def test_what_cannot_be_loaded_is_named(name, options, message):
    with pytest.raises(falsum.FalsumError, match=message):
        falsum.load_model(name, **options)


@pytest.mark.parametrize(
    ("adapter", "package", "extra"), [("fmu", "fmpy", "fmu"), ("gymnasium", "gymnasium", "gym")]
)
def test_a_missing_extra_is_named(monkeypatch, adapter, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    for name in [name for name in sys.modules if name.startswith("falsum.systems.fmi")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delitem(sys.modules, f"falsum.systems.adapters.{adapter}", raising=False)
    with pytest.raises(falsum.FalsumError, match=rf"pip install 'falsum\[{extra}\]'"):
        falsum.load_model(adapter)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"env": ["A=1"]}, "'env' must be a mapping"),
        ({"time_unit": ["ms"]}, "'time_unit' must be text"),
        ({"stochastic": "maybe"}, "'stochastic' must be true or false"),
        ({"inputs": {"u": {"low": 0, "high": 1, "unit": ["m"]}}}, "brackets need quotes"),
    ],
)
def test_an_option_of_the_wrong_kind_is_named(option, message):
    with pytest.raises(falsum.FalsumError, match=message):
        falsum.load_model("command", command="true", horizon=1, step=1, **option)


def test_a_finished_model_is_told_how_to_read_its_outputs(tmp_path):
    (tmp_path / "gears.py").write_text(
        "import falsum\nmodel = falsum.Model(lambda t, p: {'time': [0, 2000], 'gear': [1, 3]},"
        " parameters={'p': (0, 1)}, horizon=2, step=1)"
    )
    for held, expected in ([], [1, 2, 3]), (["gear"], [1, 1, 3]):
        model = falsum.load_model(f"{tmp_path}/gears.py:model", held=held, stamp_unit="ms")
        assert model.simulate(p=0)["gear"].tolist() == expected
