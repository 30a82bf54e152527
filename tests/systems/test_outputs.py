"""What simulators return, as people really write them."""

from enum import Enum

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import falsum


def simulate(function, **options):
    return falsum.Model(function, inputs={"u": (0, 2)}, horizon=4, step=1, **options).simulate(u=2)


@pytest.mark.parametrize(
    "function",
    [
        lambda t, u: {"y": list(u * t)},
        lambda t, u: {"y": (u * t).astype(int)},
        lambda t, u: {"y": (u * t)[:, None]},
        lambda t, u: pd.Series(u * t, name="y"),
        lambda t, u: pd.DataFrame({"y": u * t}, index=t),
        lambda t, u: pd.DataFrame({"time": t, "y": u * t}),
        lambda t, u: {"time": t**2 / 4, "y": 2 * t**2 / 4},  # as many stamps as t, but others
        lambda t, u: {"Time": t**2 / 4, "y": 2 * t**2 / 4},
        lambda t, u: {"t": [0, 0.3, 4], "y": [0, 0.6, 8]},  # as from a variable-step solver
        lambda t, u: pd.DataFrame({"t": [0, 0.3, 4], "y": [0, 0.6, 8]}).set_index("t"),
    ],
)
def test_each_form_gives_the_same_trace(function):
    trace = simulate(function)
    assert list(trace) == ["u", "y"]
    assert {0, 1, 2, 3, 4} <= set(trace.time)
    np.testing.assert_allclose(trace["y"], 2 * trace.time)


def test_a_signal_may_be_called_t_or_if_declared_time():
    assert simulate(lambda t, u: {"t": 20 + t, "y": u})["t"].tolist() == [20, 21, 22, 23, 24]
    assert simulate(lambda t, u: {"time": 2 * t}, outputs=["time"])["time"].tolist() == [0, 2, 4, 6, 8]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t, u: pd.Series(u), "not outputs without names"),
        (lambda t, u: (t, u), "as in `return {'level': level}`, not tuple"),
        (lambda t, u: {"y": u.max()}, "each of the 5 time stamps in t"),
        (lambda t, u: {"time": [0, 4], "y": u}, "each of the 2 time stamps that were returned"),
        (lambda t, u: pd.DataFrame(np.c_[u, u], columns=["y", "y"]), "2 outputs are called 'y'"),
        (lambda t, u: pd.DataFrame({"y": u}, index=t**2 / 4), "index that differs from t"),
        (lambda t, u: {"y": pd.Series(u, index=t**2 / 4)}, "index that differs from t"),
        (lambda t, u: pd.DataFrame({"y": u}, pd.to_timedelta(t, "ms")), "index that differs from t"),
        (lambda t, u: pd.DataFrame({"y": u}, pd.to_datetime(2 * t, unit="s")), "index that differs from t"),
        (lambda t, u: {"time": pd.to_timedelta(t, "s"), "y": u}, "dates or durations"),
        (lambda t, u: {"time": t[::-1], "y": u}, "numbers that never fall"),
    ],
)
def test_other_forms_are_refused_with_the_cause(function, message):
    with pytest.raises(falsum.FalsumError, match=message):
        simulate(function)


def test_dates_may_index_the_models_own_samples():
    hours = pd.date_range("2024-06-01", periods=5, freq="h", tz="UTC")
    assert simulate(lambda t, u: pd.DataFrame({"y": t}, hours), time_unit="h")["y"].tolist() == [
        0,
        1,
        2,
        3,
        4,
    ]


def test_a_run_that_ends_early_is_not_padded():
    trace = simulate(lambda t, u: {"time": [0, 1, 2.5], "y": [0, 1, 2.5]})
    assert trace.time.tolist() == trace["y"].tolist() == [0, 1, 2, 2.5]
    assert trace.stopped == "The outputs end at time 2.5."


def test_nothing_is_known_before_the_first_stamp():
    assert np.isnan(simulate(lambda t, u: {"time": [1, 4], "y": [1, 4]})["y"]).tolist() == [1, 0, 0, 0, 0]


def test_held_says_what_steps_between_stamps():
    def sparse(t, u):
        return {"time": [0, 4], "level": [0.0, 8.0], "gear": [1, 2], "on": [False, True]}

    trace = simulate(sparse, held=["gear"])
    assert trace["level"].tolist() == [0, 2, 4, 6, 8]
    assert trace["gear"].tolist() == (trace["on"] + 1).tolist() == [1, 1, 1, 1, 2]
    assert simulate(sparse, held=[])["gear"].tolist() == [1, 1.25, 1.5, 1.75, 2]
    with pytest.raises(falsum.FalsumError, match="Did you mean 'gear'"):
        simulate(sparse, held=["gears"])


def test_both_sides_of_an_event_are_kept_and_the_later_has_its_stamp():
    trace = simulate(lambda t, u: {"time": [0, 2, 2, 4], "saw": [0, 9, 0, 9]})
    assert trace["saw"].max() == 9 == trace["saw"][2] and 1.999 < trace.time[2] < 2
    assert trace["saw"][trace.time == 2].tolist() == [0]


def test_stamps_with_few_digits_mean_the_samples():
    model = falsum.Model(lambda t, u: {"time": t.round(4), "y": t}, {"u": (0, 1)}, horizon=1, step=1 / 3)
    trace = model.simulate(u=0)
    assert trace.stopped is None and trace.time.tolist() == trace["y"].tolist() == model.time.tolist()


@given(st.lists(st.tuples(st.integers(1, 400), st.integers(-99, 99)), min_size=1, max_size=30))
def test_no_returned_value_is_lost(rows):
    stamps, values = np.array([(0, 0), *sorted(rows, key=lambda row: row[0])]).T
    trace = simulate(lambda t, u: {"time": stamps / 100, "y": values})
    assert (np.diff(trace.time) > 0).all() and set(values) <= set(trace["y"])
    assert (trace["y"].min(), trace["y"].max()) == (values.min(), values.max())


def test_a_masked_value_is_missing():
    assert np.isnan(simulate(lambda t, u: {"y": np.ma.masked_greater(t, 3)})["y"]).tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("container", [list, pd.Series])
def test_members_of_an_enum_are_their_values(container):
    mode = Enum("Mode", {"FAULT": "fault"}, type=str)
    assert simulate(lambda t, u: {"mode": container([mode.FAULT] * 5)})["mode"].tolist() == ["fault"] * 5


def test_a_label_in_another_case_is_no_counterexample():
    model = falsum.Model(lambda t, u: {"mode": ["RUN"] * len(t)}, {"u": (0, 1)}, horizon=4, step=1)
    with pytest.raises(falsum.FalsumError, match="is 'RUN', which the formula spells 'run'"):
        falsum.falsify(model, "always(mode == 'run')", "random")


def test_a_real_parameter_arrives_as_a_float():
    model = falsum.Model(lambda t, p: {"y": np.full(len(t), p)}, parameters={"p": (0, 5)}, horizon=1, step=1)
    assert model.simulate(p=3)["y"].dtype == float
