"""Models that step: short runs, shared beginnings, and the count of steps."""

import threading
from dataclasses import replace

import numpy as np
import pytest

import falsum
from falsum.errors import FalsumError
from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.search.runner import Runner
from falsum.systems.stepping import beginnings

KEYS = ["a", "b", "c"]
SAFE = 'always(reply != "open")'


class Lock:
    """Opens on `code`."""

    calls = 0
    code = "abca"

    def __init__(self):
        self.typed = []

    def step(self, key):
        Lock.calls += 1
        self.typed.append(key)
        return {"reply": "open" if "".join(self.typed).endswith(self.code) else "shut", "n": len(self.typed)}


class SavingLock(Lock):
    def snapshot(self):
        return list(self.typed)

    def restore(self, state):
        self.typed = state  # as people write it, though the next step changes the snapshot


class LyingLock(SavingLock):
    def restore(self, state):
        self.typed = ["a", "b", "c"]


@pytest.fixture(autouse=True)
def no_calls():
    Lock.calls = 0


def lock(simulator=Lock, horizon=9):
    return falsum.load_model("stepper", simulator=simulator, inputs={"key": KEYS}, horizon=horizon, step=1)


def word(text):
    waveform = Waveform(tuple(map(float, range(len(text)))), tuple(float(KEYS.index(key)) for key in text))
    return Stimulus({"key": waveform}, length=len(text))


def asking(*words):
    class Asking(falsum.Strategy):
        told = []  # noqa: RUF012

        def __init__(self, problem, rng):
            super().__init__(problem, rng)
            self.words = iter(words)

        def ask(self):
            return falsum.Proposal(word(next(self.words)))

        def tell(self, observation):
            self.told.append(observation)

    return Asking


def test_a_stepper_gets_its_parameters_once_and_its_inputs_at_each_sample():
    class Tank:
        def __init__(self, start):
            self.out = {"level": start}

        def step(self, flow):
            self.out["level"] += flow
            return self.out

    model = falsum.load_model(
        "stepper", simulator=Tank, inputs={"flow": (0, 5)}, parameters={"start": (0, 9)}, horizon=1, step=0.5
    )
    trace = model.simulate(flow=[1, 2, 4], start=3)
    assert trace["level"].tolist() == [4, 6, 10]
    assert trace.stopped is None


@pytest.mark.parametrize(
    ("simulator", "steps"),
    [(Lock, [2, 1, 3, 1, 3]), (SavingLock, [2, 1, 1, 0, 1]), (lambda: SavingLock(), [2, 1, 1, 0, 1])],
)
def test_runs_that_begin_alike_simulate_the_beginning_once(simulator, steps):
    strategy = asking("ba", "bab", "bac", "b", "babb")
    result = falsum.falsify(lock(simulator), SAFE, strategy=strategy, budget=5)
    assert [one.steps for one in strategy.told] == steps
    assert result.steps == Lock.calls == sum(steps)
    assert (result.stopped_early, result.undecided) == (0, 0)


@pytest.mark.parametrize("most_bytes", [beginnings.MOST_BYTES, 3000])
@pytest.mark.parametrize("simulator", [Lock, SavingLock])
def test_sharing_changes_no_trace(simulator, most_bytes, monkeypatch):
    monkeypatch.setattr(beginnings, "MOST_BYTES", most_bytes)
    model, rng = lock(simulator), np.random.default_rng(0)
    with Runner(model, "always(n > 0)") as runner:
        runner.sharing = True
        for _ in range(150):
            stimulus = word("".join(rng.choice(KEYS, rng.integers(1, 8), p=[0.6, 0.2, 0.2])))
            shared, alone = runner.run(stimulus).trace, model.simulate(**stimulus.values(model))
            assert shared.time.size == stimulus.length
            assert all(np.array_equal(shared[name], alone[name]) for name in alone)


def test_a_short_counterexample_replays():
    model = lock(SavingLock)
    result = falsum.falsify(model, SAFE, strategy=asking("abcc", "abca"))
    assert (result.verdict, result.confirmations, result.steps, Lock.calls) == ("violated", 1, 9, 9)
    assert model.simulate(**result.counterexamples[0].values)["reply"].tolist() == [*["shut"] * 3, "open"]


def test_a_faulty_snapshot_gives_no_verdict_and_is_not_used_again():
    strategy = asking("bb", "ba", "bbb", "bba")
    result = falsum.falsify(lock(LyingLock), SAFE, strategy=strategy, budget=4)
    assert result.verdict == "unknown"
    assert "snapshots are no longer used" in result.reason
    assert [one.steps for one in strategy.told] == [2, 3, 3, 3]


def test_a_short_run_refutes_no_eventually():
    result = falsum.falsify(lock(), 'eventually(reply == "open")', strategy=asking("b", "bb"), budget=2)
    assert result.verdict == "unknown"


def test_the_budget_of_steps_is_kept():
    result = falsum.falsify(
        lock(), "always(n < 99)", strategy="random", budget={"simulations": None, "steps": 95}
    )
    assert 85 < result.steps == Lock.calls <= 95
    assert "95 steps" in result.reason


def test_a_whole_run_model_ignores_the_length_and_counts_its_samples():
    model = falsum.Model(lambda t, key: {"n": t}, {"key": KEYS}, horizon=9, step=1)
    result = falsum.falsify(
        model, "always(n < 99)", strategy=asking("a", "b", "c", "ab"), budget={"steps": 30}
    )
    assert (result.simulations, result.steps, result.problem.stepped) == (3, 30, False)
    assert result.closest.trace.time.size == 10


def test_a_run_that_fails_partway_is_judged_as_far_as_it_got():
    class Fragile(SavingLock):
        def step(self, key):
            assert len(self.typed) < 5, "too many keys"
            return super().step(key)

    result = falsum.falsify(lock(Fragile), SAFE, strategy=asking("bbb", "bbcccc", "abcabb"))
    assert result.verdict == "violated"
    assert result.assertions[0].assertion.startswith("too many keys")
    assert not result.assertions[0].observation.branched


@pytest.mark.parametrize(
    ("simulator", "message"),
    [
        (Lock(), "must be a class"),
        (dict, "needs a method step"),
        (type("Other", (), {"step": lambda self, kee: {}}), "Did you mean 'kee'"),
        (type("Mute", (), {"step": lambda self, key: 3}), "must return a mapping"),
        (type("Fickle", (), {"step": lambda self, key: {key: 1}}), "'a' at step 0 and not at step 1"),
    ],
)
def test_a_wrong_stepper_is_named(simulator, message):
    with pytest.raises(FalsumError, match=message):
        lock(simulator, horizon=1).simulate(key=["a", "b"])


def test_a_length_is_a_positive_whole_number():
    with pytest.raises(FalsumError, match="'length'"):
        falsum.Proposal(replace(word("a"), length=0))


def test_a_long_run_ends_soon_after_its_violation_unless_more_are_wanted():
    model = lock(horizon=9999)
    result = falsum.falsify(model, "always(n < 500)", strategy="random")
    (found,) = result.counterexamples
    assert 500 <= result.steps == Lock.calls == found.trace.time.size < 600
    assert np.array_equal(model.simulate(**found.values)["n"], found.trace["n"])
    budget = {"simulations": 1, "counterexamples": None}
    assert falsum.falsify(model, "always(n < 500)", strategy="random", budget=budget).steps == 10_000


def test_shrinking_counts_its_steps_and_trusts_no_snapshot():
    for simulator in SavingLock, LyingLock:
        model = lock(simulator, horizon=39)
        result = falsum.falsify(model, SAFE, initial=[{"key": list("cbbccbcb" + "abca" + "cb" * 14)}])
        Lock.calls = 0
        shrunk = falsum.shrink(result)
        assert shrunk.steps == Lock.calls < 20 * (shrunk.simulations + shrunk.confirmations)
        assert "open" in model.simulate(**shrunk.run.values)["reply"]


def test_an_output_of_vectors_is_a_signal_for_each_entry():
    class Point:
        def __init__(self):
            self.at = np.zeros(2)

        def step(self, key):
            self.at += (1, 2)
            return {"at": self.at}

    assert lock(Point, horizon=2).simulate(key="a")["at[1]"].tolist() == [2, 4, 6]
    whole = falsum.Model(lambda t, u: {"at": np.c_[t, u, -t]}, {"u": (0, 1)}, horizon=2, step=1)
    assert falsum.falsify(whole, "always(at[2] > -1.5)", budget=1).robustness == -0.5


def test_a_model_that_cannot_be_sent_to_a_worker_says_what_to_do():
    guard = threading.Lock()
    model = lock(lambda: guard and Lock())
    with pytest.raises(FalsumError, match=r"cannot be sent to a worker.*Put it in a file.*workers=1"):
        falsum.falsify(model, SAFE, workers=2)
