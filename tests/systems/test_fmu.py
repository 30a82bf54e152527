import re
import runpy
import shutil
import zipfile
from functools import partial

import numpy as np
import pytest
from systems.support import EXAMPLES, search

import falsum
from falsum.errors import SimulationError

pytest.importorskip("fmpy")
pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="building an FMU needs a C compiler")


@pytest.fixture(scope="module", params=[2, 3])
def sled(request, tmp_path_factory):
    build = runpy.run_path(EXAMPLES / "fmu" / "build.py")["build"]
    return build(tmp_path_factory.mktemp("fmu") / "sled.fmu", request.param)


@pytest.fixture(params=["cosimulation", "model_exchange"])
def model(request, sled):
    return falsum.load_model(sled, interface=request.param, parameters={"mass": (0, 4), "body.v[1]": (0, 3)})


def test_the_description_is_read(sled):
    model = falsum.load_model(sled, start={"brake": False})
    assert model.inputs == {
        "force": falsum.Input(-2, 4, unit="N"),
        "mode": falsum.Input(choices=("eco", "sport")),
    }
    assert model.outputs == {"body.x[1]": "m", "body.v[1]": "m/s", "thrust": "N", "laps": "", "ticks": ""}
    assert (model.horizon, model.step) == (10, 0.05)


def test_inputs_arrive_exactly_and_on_time(model):
    rng = np.random.default_rng(0)
    force, sport = rng.choice([0, 0, 4, -1 / 3], len(model.time)), rng.random(len(model.time)) < 0.5
    values = {
        "force": force,
        "mode": np.where(sport, "sport", "eco"),
        "brake": False,
        "mass": 3,
        "body.v[1]_0": 1,
    }
    trace = model.simulate(**values)
    thrust = force * np.where(sport, 1, 0.5)
    samples = np.isin(trace.time, model.time)
    assert np.array_equal(trace["thrust"][samples], thrust)
    assert trace["body.v[1]"][samples] == pytest.approx(1 + 0.05 * np.cumsum([0, *thrust[:-1]]) / 3, abs=1e-6)
    assert np.array_equal(model.simulate(**values)["body.x[1]"], trace["body.x[1]"])


def test_state_events_and_time_events(model):
    trace = model.simulate(force=2, mode="sport", brake=False, mass=2, **{"body.v[1]_0": 0.123})
    laps, position = np.divmod(0.123 * trace.time + trace.time**2 / 2, 10)
    samples = np.isin(trace.time, model.time)
    assert np.array_equal(trace["laps"][samples], laps[samples])
    assert trace["body.x[1]"][samples] == pytest.approx(position[samples], abs=1e-4)
    assert np.array_equal(trace["ticks"], (trace.time + 1e-9) // 0.25)


def test_an_error_comes_with_the_fmus_own_message(model):
    with pytest.raises(SimulationError, match="The mass must be positive"):
        model.simulate(force=0, mode="eco", brake=False, mass=0, **{"body.v[1]_0": 0})


def test_a_search_in_a_worker_replays_here(sled):
    model = falsum.load_model(sled, interface="model_exchange")
    result, _ = search(model, 'always(mode == "sport" implies body.v[1] < 3)', isolate=True, budget=100)
    (found,) = result.counterexamples
    assert np.array_equal(model.simulate(**found.values)["body.v[1]"], found.trace["body.v[1]"])


def repacked(sled, path, change):
    with zipfile.ZipFile(sled) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda name, data: (name.replace("binaries/", "binaries/win64/"), data),
            "built for win64, but this platform",
        ),
        (lambda name, data: (name.replace("binaries/", "sources/"), data), "has no binaries.*fmpy compile"),
        (lambda name, data: (f"sled/{name}", data), "corrupt: it has no modelDescription.xml"),
        (
            lambda name, data: (name, data[:200] if ".xml" in name else data),
            "corrupt: its modelDescription.xml",
        ),
        (lambda name, data: (name, data if ".xml" in name else b"text"), "cannot be loaded"),
    ],
)
def test_a_bad_fmu_is_named(sled, tmp_path, change, message):
    with pytest.raises(falsum.FalsumError, match=message):
        search(falsum.load_model(repacked(sled, tmp_path / "bad.fmu", change)), "always(laps < 2)")


def test_other_mistakes_are_named(sled, tmp_path):
    (tmp_path / "cut.fmu").write_bytes(sled.read_bytes()[:500])
    for path, options, message in [
        (tmp_path / "none.fmu", {}, "does not exist. Its folder has cut.fmu"),
        (tmp_path / "cut.fmu", {}, "corrupt"),
        (sled, {"parameters": ["mass"]}, "no range for 'mass'"),
        (sled, {"parameters": {"mas": (1, 2)}}, "Did you mean 'mass'"),
        (sled, {"parameters": {"thrust": (1, 2)}}, "'thrust' cannot be set"),
        (sled, {"inputs": {"mass": (1, 2)}}, "not an input"),
    ]:
        with pytest.raises(falsum.FalsumError, match=message):
            falsum.load_model(path, **options)


def test_a_step_that_the_fmu_cannot_take_is_refused(tmp_path):
    built, fixed = tmp_path / "sled.fmu", tmp_path / "fixed.fmu"
    runpy.run_path(EXAMPLES / "fmu" / "build.py")["build"](built, 3)
    with zipfile.ZipFile(built) as source, zipfile.ZipFile(fixed, "w") as target:
        for name in source.namelist():
            stepped = b'<CoSimulation fixedInternalStepSize="0.1" '
            target.writestr(name, source.read(name).replace(b"<CoSimulation ", stepped))
    load = partial(falsum.load_model, fixed, interface="cosimulation")
    assert load().step == 0.1 and load(step=0.3).step == 0.3
    with pytest.raises(falsum.FalsumError, match="multiple"):
        load(step=0.25)


def described(sled, path, *changes):
    """The sled with another description."""

    def change(name, data):
        for old, new in changes if name.endswith(".xml") else ():
            data, count = re.subn(old.encode(), new.encode(), data)
            assert count
        return name, data

    return repacked(sled, path, change)


@pytest.mark.parametrize("sled", [3], indirect=True)
def test_an_alias_is_no_second_input(sled, tmp_path):
    path = described(sled, tmp_path / "a.fmu", ('max="4"/>', 'max="4"><Alias name="push"/></Float64>'))
    fixed = {"brake": False, "mode": "sport"}
    assert [*falsum.load_model(path, start=fixed).inputs] == ["force"]
    assert not falsum.load_model(path, start=fixed | {"push": 1}).inputs
    trace = falsum.load_model(path, inputs={"push": (0, 1)}, start=fixed).simulate(push=0.5)
    assert {*trace["thrust"]} == {0.5}
    with pytest.raises(falsum.FalsumError, match="'push' and 'force' are one variable"):
        falsum.load_model(path, inputs={"push": (0, 1)}, start={"force": 0})


def test_an_enumeration_keeps_to_its_range(sled, tmp_path):
    path = described(sled, tmp_path / "a.fmu", ('declaredType="Mode"', 'declaredType="Mode" max="1"'))
    assert falsum.load_model(path).inputs["mode"].choices == ("eco",)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ((), {"inputs": {"force": (0, 1)}, "start": {"force": 3}}, "'force' is set twice"),
        ((), {"parameters": {"mass": (1, 2)}, "start": {"mass": 3}}, "'mass' is set twice"),
        ((), {"start": {"brake": "false"}}, "'brake' takes true or false"),
        ((), {"start": {"mode": "sprot"}}, "Did you mean 'sport'"),
        ((), {"start": {"mode": 3}}, "choice of 'mode'"),
        ((), {"start": {"mass": "2 kg"}}, "'mass' takes a number"),
        (('"laps"', '"laps" initial="exact"'), {"start": {"laps": 1.5}}, "'laps' takes whole numbers"),
        (('"laps"', '"laps" initial="exact"'), {"parameters": {"laps": (0, 2**32)}}, "to 2147483647"),
        (('"exact"', '"approx"'), {"parameters": {"body.v[1]": (0, 1)}}, "only as a guess"),
        (('"parameter"', '"structuralParameter"'), {"start": {"mass": 1}}, "cannot be set"),
    ],
)
def test_a_value_that_would_not_arrive_as_given_is_refused(sled, tmp_path, change, options, message):
    with pytest.raises(falsum.FalsumError, match=message):
        falsum.load_model(described(sled, tmp_path / "a.fmu", *filter(None, [change])), **options)
