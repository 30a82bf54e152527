"""SMV files as steppers."""

import pytest

import falsum
from falsum.errors import FalsumError, SimulationError


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "model.smv").write_text(f"MODULE main\n{text}")
        return falsum.load_model(tmp_path / "model.smv", **options)

    return load


COUNTER = """
IVAR up : boolean;
VAR n : 0..3; double : 0..6; mode : {low, high, 7};
DEFINE leaving := n = 3 & up;
ASSIGN
  init(n) := 0; next(n) := up ? (n + 1) mod 4 : n;
  double := 2 * n;
  init(mode) := 7; next(mode) := next(n) > 1 ? high : low;
"""


def test_a_sample_is_a_state_with_the_input_that_leaves_it(load):
    trace = load(COUNTER, horizon=5).simulate(up=[1, 1, 0, 1, 1, 0])
    assert trace["n"].tolist() == [0, 1, 2, 2, 3, 0]
    assert trace["double"].tolist() == [0, 2, 4, 4, 6, 0]
    assert trace["mode"].tolist() == ["7", "low", "high", "high", "high", "low"]
    assert trace["leaving"].tolist() == [False] * 4 + [True, False]


def test_a_search_agrees_with_the_checker_also_in_a_worker(load, tmp_path):
    model = load(COUNTER + "INVARSPEC double < 6 INVARSPEC mode = high -> n > 1", horizon=9)
    assert [one.verdict for one in falsum.check(tmp_path / "model.smv")] == ["violated", "holds"]
    assert falsum.falsify(model, "always(double < 6)", strategy="random", isolate=True).verdict == "violated"
    safe = 'always(mode == "high" implies n > 1)'
    assert falsum.falsify(model, safe, strategy="random", budget=20).verdict == "unknown"


def test_what_the_file_leaves_open_is_searched(load):
    model = load("""
        FROZENVAR limit : 1..3;
        VAR free : boolean; n : 0..3; state : {idle, busy};
        ASSIGN init(free) := FALSE; next(n) := n;
          init(state) := idle; next(state) := state = idle ? {idle, busy} : idle;
    """, horizon=3)  # fmt: skip
    assert (list(model.inputs), list(model.parameters)) == (["free", "state"], ["limit", "n_0"])
    trace = model.simulate(free=True, state="busy", limit=2, n_0=3)
    assert trace["free"].tolist() == [False, True, True, True]
    assert trace["state"].tolist() == ["idle", "busy", "idle", "busy"]
    assert (trace["limit"][-1], trace["n"][-1]) == (2, 3)


def test_a_choice_that_constraints_leave_is_asked_for(load):
    text = "VAR n : 0..3; INIT n = 0 TRANS next(n) > n"
    with pytest.raises(FalsumError, match="leaves 'n' open at sample 1: it may be 1 or 2"):
        load(text).simulate()
    trace = load(text, inputs={"n": {"low": 0, "high": 3, "kind": "integer"}}, horizon=3).simulate(
        n=[0, 2, 3, 3]
    )
    assert trace["n"].tolist() == [0, 2, 3] and "no state" in trace.stopped


def test_a_forbidden_input_gives_no_sample(load):
    stepper = load("IVAR i : boolean; VAR x : boolean; INIT !x TRANS next(x) = !x & (x -> !i)").start()
    assert stepper.step(i=True) == {"i": True, "x": False}
    with pytest.raises(SimulationError, match="allows no step"):
        stepper.step(i=True)


def test_mistakes_by_hand_are_named(load):
    stepper = load(COUNTER).start()
    for inputs, message in ({}, "input 'up'"), ({"upp": 1}, "Did you mean 'up'"), ({"up": 2}, "not a value"):
        with pytest.raises(FalsumError, match=message):
            stepper.step(**inputs)
