import numpy as np
import pytest

import falsum


class Door:
    def __init__(self):
        self.state = "shut"

    def step(self, command):
        moves = {
            ("shut", "pull"): "open",
            ("open", "push"): "shut",
            ("shut", "key"): "locked",
            ("locked", "key"): "shut",
        }
        self.state = moves.get((self.state, command), self.state)
        return {"light": self.state == "open", "bolts": 2 * (self.state == "locked")}


def stepper(kind, **inputs):
    return falsum.load_model("stepper", simulator=kind, inputs=inputs, horizon=19, step=1)


def verdicts(learned, folder, *properties):
    (path := folder / "learned.smv").write_text(learned.to_smv())
    return [one.verdict for one in falsum.check(path, properties, engine="bdd")]


def test_the_checker_reads_what_was_learned(tmp_path):
    learned = falsum.learn(stepper(Door, command=["pull", "push", "key"]), budget=20)
    assert (learned.states, learned.automaton.untried, learned.verdict) == (3, 0, "unknown")
    properties = (
        "AG !(light & bolts = 2)",
        "LTLSPEC G (bolts = 2 -> X !light)",
        "LTLSPEC G (command = pull -> light)",
    )
    assert verdicts(learned, tmp_path, *properties) == ["holds", "holds", "violated"]
    assert "The automaton" in learned._repr_html_()


def test_labels_that_smv_would_refuse_and_runs_that_stop(tmp_path):
    class Odd:
        def step(self, next, state):
            if next == "a b" and state:
                raise falsum.SimulationError("No.")
            return {"case": f'"{next}"\n--', "half": state / 2}

    learned = falsum.learn(stepper(Odd, next=["a b", "a-b", "next", "1"], state=bool), budget={"steps": 300})
    assert learned.states == 1
    assert verdicts(learned, tmp_path, "AG !(next_ = a_b & state)", "AG !state") == ["holds", "violated"]


@pytest.mark.parametrize("seed", range(3))
def test_a_random_machine_is_learned_exactly(seed):
    rng = np.random.default_rng(seed)
    targets, replies = rng.integers(12, size=(12, 4)), rng.integers(3, size=(12, 4))

    class Table:
        state = 0

        def step(self, command):
            reply, self.state = replies[self.state, command], targets[self.state, command]
            return {"reply": int(reply)}

    learned = falsum.learn(stepper(Table, command={"low": 0, "high": 3, "kind": "integer"}), budget=150)
    steps = {(one.source, *one.inputs): one for one in learned.automaton.transitions}
    for word in rng.integers(4, size=(30, 60)).tolist():
        real, state = Table(), 0
        for command in word:
            assert steps[state, command].outputs == (real.step(command)["reply"],)
            state = steps[state, command].target


def test_noise_is_reported_and_real_outputs_come_through_the_formula():
    def tank(t, fill, seed):
        return {"level": np.cumsum(fill) + np.random.default_rng(seed).normal(size=len(t))}

    learned = falsum.learn(falsum.Model(tank, {"fill": bool}, horizon=19, step=1), "always(level < 3)", 40)
    assert learned.automaton.outputs == ("(level < 3)",)
    assert "noise" in repr(learned)
    assert "Left out" in repr(learned)
