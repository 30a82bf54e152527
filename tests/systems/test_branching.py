"""The adapters' runs give the same trace whether they are whole, short, or begin from a snapshot."""

import runpy
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from systems.support import EXAMPLES

import falsum
from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.search.runner import Runner

SERIALIZING = """
F(Status) SERIALIZED_SIZE(Instance s, void *state, size_t *size) {
    return *size = sizeof(double[COUNT]), F(OK);
}
F(Status) STATE(Serialize)(Instance s, void *state, F(Byte) out[], size_t n) {
    return memcpy(out, state, n), F(OK);
}
F(Status) DESERIALIZE(Instance s, const F(Byte) in[], size_t n, void **state) {
    return *state = memcpy(malloc(n), in, n), F(OK);
}
"""


def ball(**options):
    bounce = {"when": lambda t, x, wind: x[0], "then": lambda t, x, wind: [0, -0.9 * x[1]], "direction": -1}
    return falsum.load_model(
        "ode",
        rhs=lambda t, x, wind: [x[1], wind - 9.81 - 0.1 * x[1]],
        states={"height": 1, "speed": 0},
        events=[bounce],
        inputs={"wind": (-2, 4)},
        horizon=2,
        step=0.05,
        **options,
    )


def sled(folder, version, interface, serializing=False):
    pytest.importorskip("fmpy")
    if not shutil.which("cc"):
        pytest.skip("building an FMU needs a C compiler")
    shutil.copy(EXAMPLES / "fmu" / "build.py", folder)
    source = (EXAMPLES / "fmu" / "sled.c").read_text()
    if serializing:
        state = "FMUstate" if version == 2 else "FMUState"
        source += SERIALIZING.replace("SERIALIZED_SIZE", f"F(Serialized{state}Size)").replace(
            "DESERIALIZE", "STATE(DeSerialize)" if version == 2 else "STATE(Deserialize)"
        )
    (folder / "sled.c").write_text(source)
    built = runpy.run_path(folder / "build.py")["build"](folder / "built.zip", version)
    with zipfile.ZipFile(built) as old, zipfile.ZipFile(folder / "sled.fmu", "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if serializing and ".xml" in name:
                data = data.replace(b"canGetAnd", f'canSerialize{state}="true" canGetAnd'.encode())
            new.writestr(name, data)
    start = {"brake": False, "mode": "sport", "body.v[1]": 6}
    return falsum.load_model(folder / "sled.fmu", interface=interface, start=start, horizon=2)


def pendulum(**options):
    pytest.importorskip("gymnasium")
    options = {"env": "Pendulum-v1", "policy": lambda seen: np.float32([-0.1 * seen[2]])} | options
    return falsum.load_model(
        "gymnasium",
        inputs={"push": (-2, 4)},
        targets={"push": "action"},
        horizon=2,
        stochastic=False,
        **options,
    )


def check_that_branching_changes_nothing(model, short=True):
    (name,), rng, steps = model.inputs, np.random.default_rng(0), 0
    with Runner(model, "true") as runner:
        runner.sharing = True
        for _ in range(25):
            times = (0.0, *(time for time in (0.25, 0.5, 0.85, 1.5, 1.95, 2.0) if rng.random() < 0.8))
            whole = Stimulus({name: Waveform(times, tuple(rng.choice([-2.0, 4.0], len(times)).tolist()))})
            length = int(rng.integers(1, model.time.size)) if short and rng.random() < 0.5 else None
            shared, alone = (
                runner.run(replace(whole, length=length)).trace,
                model.simulate(**whole.values(model)),
            )
            assert shared.time[-1] == model.time[(length or 0) - 1]
            assert np.array_equal(shared.time, alone.time[: shared.time.size])
            for signal in alone:
                assert np.array_equal(shared[signal], alone[signal][: shared.time.size]), signal
            steps += length or model.time.size
        assert runner.steps < 0.9 * steps


def test_an_ode_with_events():
    check_that_branching_changes_nothing(ball())


def test_outputs_that_see_the_whole_run_get_all_of_it():
    model = ball(observe=lambda t, x, wind: {"below_peak": x[0].max() - x[0]})
    assert model.snapshots and not model.stepped
    check_that_branching_changes_nothing(model, short=False)


@pytest.mark.parametrize("serializing", [False, True])
@pytest.mark.parametrize("interface", ["cosimulation", "model_exchange"])
@pytest.mark.parametrize("version", [2, 3])
def test_an_fmu(tmp_path, version, interface, serializing):
    check_that_branching_changes_nothing(sled(tmp_path, version, interface, serializing))


def test_an_environment():
    check_that_branching_changes_nothing(pendulum())


def test_an_environment_is_not_copied_if_state_lies_outside_it():
    total = [0.0]

    def integrating(seen):
        total[0] += seen[2]
        return np.float32([-0.01 * total[0]])

    assert pendulum().snapshots and not pendulum(policy=integrating).snapshots


def test_a_run_ends_where_the_formula_stops_reading_but_a_counterexample_is_whole():
    model = ball()
    safe = falsum.falsify(model, "always[0,0.5](height < 5)", strategy="random", budget=4)
    assert safe.steps <= 4 * 12 and (safe.stopped_early, safe.undecided) == (0, 0)
    (found,) = falsum.falsify(model, "always[0.2,0.3](height < 0.6)", strategy="random").counterexamples
    assert found.trace.time[-1] == 2
    assert np.array_equal(model.simulate(**found.values)["height"], found.trace["height"])


@pytest.mark.parametrize("kind", ["ode", "cosimulation", "model_exchange", "gymnasium"])
def test_stepping_by_hand_gives_the_samples_of_a_whole_run(tmp_path, kind):
    model = ball() if kind == "ode" else pendulum() if kind == "gymnasium" else sled(tmp_path, 2, kind)
    (name,), signal = model.inputs, np.where(model.time < 0.7, 4.0, -1.0)
    whole, stepper, rows = model.simulate(**{name: signal}), model.start(), []
    for k, value in enumerate(signal):
        if k % 9 == 0:  # a detour, which must leave no mark
            state = stepper.snapshot()
            stepper.step(**{name: 2.0})
            stepper.restore(state)
        rows.append(stepper.step(**{name: value}))
    for output in model.outputs:
        expected = whole[output][np.isin(whole.time, model.time)]
        assert [row[output] for row in rows] == pytest.approx(expected.tolist(), abs=1e-4), output
    with pytest.raises(falsum.FalsumError, match="horizon"):
        stepper.step(**{name: 0})
