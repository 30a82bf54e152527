"""Every run is judged as far as it got, on what the simulator returned, and no guess decides a verdict."""

import numpy as np
import pytest
from systems.support import scalar, search

import falsum


def returning(returned, **options):
    return falsum.Model(lambda t, p: returned, parameters={"p": (0, 1)}, horizon=8, step=1, **options)


def boiler(ending):
    """The pressure rises at the rate p, and the run ends where it passes 6."""

    def function(t, p):
        rows = np.searchsorted(p * t, 6) + 1
        return ending({"time": t[:rows], "pressure": p * t[:rows]}, rows < len(t))

    return falsum.Model(function, parameters={"p": (0, 2)}, horizon=8, step=0.25)


def quietly(outputs, cut):
    return outputs


def raising(kind):
    def ending(outputs, cut):
        if cut:
            raise kind(f"burst at {outputs['time'][-1]} s", outputs)
        return outputs

    return ending


@pytest.mark.parametrize("ending", [quietly, raising(falsum.SimulationError)])
def test_a_violation_before_the_run_stops_is_a_counterexample(ending):
    result, _ = search(boiler(ending), "always(pressure < 6.01)", initial=[{"p": 1.9}])
    (found,) = result.counterexamples
    assert (result.simulations, result.stopped_early, result.failures) == (1, 1, ())
    assert found.trace.time[-1] == 3.25 and found.trace.stopped
    assert result.model.simulate(**found.values)["pressure"].tolist() == found.trace["pressure"].tolist()


@pytest.mark.parametrize(
    "formula", ["eventually(time > 7)", "eventually[0,8](time > 7)", "always(pressure < 9)"]
)
def test_what_a_cut_run_never_reached_refutes_nothing(formula):
    result, seen = search(boiler(quietly), formula, initial=[{"p": 2}])
    assert result.verdict == "unknown" and result.robustness > 0
    assert seen[0].undecided and seen[0].failure is None
    assert "stopped before the horizon" in result.reason


def test_a_failed_assertion_is_one_finding_with_its_text_input_and_trace(tmp_path):
    model = boiler(raising(falsum.ModelAssertionError))
    result, run = falsum.track(
        model, "always(pressure < 9)", strategy="random", budget=20, runs=tmp_path, mlflow=False
    )
    for one in result, falsum.load_result(run):
        (found,) = one.assertions
        assert one.verdict == "unknown" and one.stopped_early > 1
        assert found.assertion == found.trace.assertion == f"burst at {found.trace.time[-1]} s"
        assert found.trace["pressure"][-1] == found.values["p"] * found.trace.time[-1]
        assert found.assertion in one.reason
    assert (run.path / "counterexamples/assertion-1.csv").exists()


def test_a_python_assert_is_a_finding_too():
    def guarded(p):
        if p > 0.5:
            raise AssertionError("too hot")
        return p

    result, _ = search(scalar(guarded))
    assert [(run.assertion, run.values["p"] > 0.5) for run in result.assertions] == [("too hot", True)]


def test_a_nan_matters_only_where_the_formula_reads_it():
    y = np.r_[0, 7, np.full(7, np.nan)]
    assert search(returning({"y": y}), "always(y < 5)")[0].verdict == "violated"
    assert search(returning({"y": y}), "always(y < 9)")[0].verdict == "unknown"
    assert search(returning({"y": y, "z": np.arange(9)}), "always(z < 5)")[0].verdict == "violated"


def test_a_pulse_between_samples_is_seen_even_beside_a_rate():
    model = returning({"time": [0, 3.2, 3.3, 3.4, 8], "y": [0.5, 0.5, 70, 0.5, 0.5]})
    for formula in "always(y < 50)", "always(y < 50) and always(y - prev(y) < 99)":
        assert search(model, formula)[0].robustness == -20


def test_next_means_one_step_of_the_model_whatever_stamps_come_back():
    time = np.arange(0, 8.1, 0.25)
    model = returning({"time": time, "call": time == 2, "answer": time >= 3})
    assert search(model, "always[0,6](call implies next answer)")[0].verdict == "unknown"


def test_an_input_is_not_blamed_for_what_the_simulator_did_between_samples():
    def follower(t, u):
        fine = np.linspace(0, 8, 81)
        return {"time": fine, "y": np.interp(fine, t, u)}

    model = falsum.Model(follower, {"u": (0, 1)}, horizon=8, step=1)
    assert search(model, "always(abs(y - u) < 0.01)")[0].verdict == "unknown"


@pytest.mark.parametrize("name", ["level", "gear", "pump_status"])
@pytest.mark.parametrize("values", [[0, 0, 0, 6], [0.5, 0.5, 0.5, 6.5]])
def test_step_or_ramp_is_asked_only_where_it_decides(name, values):
    outputs, rises = {"time": [0, 1, 2, 8], name: values}, f"always[5,8]({name} > 2)"
    with pytest.raises(falsum.FalsumError, match=f"Does '{name}' step or ramp"):
        search(returning(outputs), rises)
    assert search(returning(outputs, held=[name]), rises)[0].verdict == "violated"
    assert search(returning(outputs, held=[]), rises)[0].verdict == "unknown"
    assert search(returning(outputs), f"always({name} < 5)")[0].verdict == "violated"


@pytest.mark.parametrize("formula", ["a < 3 and b < 3", "a < 3 and b < 3 and c > 3 or c < 3"])
def test_a_violation_must_survive_each_combination_of_steps_and_ramps(formula):
    ramp = [0.5, 6.5]
    model = returning({"time": [0, 8], "a": ramp, "b": ramp, "c": ramp[::-1]})
    with pytest.raises(falsum.FalsumError, match="step or ramp"):
        search(model, f"always[0,4]({formula})")


@pytest.mark.parametrize(("unit", "end"), [("ms", 8000), ("min", 8 / 60)])
def test_the_unit_of_stamps_is_asked_only_where_it_decides(unit, end):
    outputs = {"time": np.linspace(0, end, 50), "y": np.linspace(0, 8, 50)}
    formula = "always(y < 7)" if unit == "ms" else "always[0,4](y < 7)"
    with pytest.raises(falsum.FalsumError, match="stamp_unit"):
        search(returning(outputs), formula)
    settled = search(returning(outputs, stamp_unit=unit), formula)[0]
    assert settled.verdict == ("violated" if unit == "ms" else "unknown")
    assert search(returning(outputs), "always(y > 1)")[0].verdict == "violated"


def test_an_output_called_t_is_not_guessed_to_be_a_signal():
    outputs = {"t": np.linspace(0, 8**0.5, 9) ** 2, "y": np.arange(9.0)}
    with pytest.raises(falsum.FalsumError, match="Is the output 't' the time"):
        search(returning(outputs, held=[]), "always[0,4](y < 4.5)")
    assert search(returning(outputs, outputs=["t", "y"]), "always[0,4](y < 4.5)")[0].verdict == "unknown"
