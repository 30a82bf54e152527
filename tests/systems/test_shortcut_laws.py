"""Short runs, early ends and snapshots change no verdict: a search agrees with the monitor on whole runs."""

import math
import random

import pytest

import falsum
from falsum.workflows.status import UNKNOWN, search_gate

SAMPLES = 20


class Counter:
    """Its reading is NaN at the sample `gap`, and it breaks down at the sample `end`."""

    def __init__(self, gap, end):
        self.gap, self.end, self.sample, self.y = gap, end, 0, 0.0

    def step(self, u):
        if self.sample == self.end:
            raise RuntimeError("broke down")
        self.sample, self.y = self.sample + 1, (self.y + u) % 4
        return {"y": math.nan if self.sample - 1 == self.gap else self.y}

    def snapshot(self):
        return self.sample, self.y

    def restore(self, state):
        self.sample, self.y = state


def whole_run(u, gap, end):
    counter, u = Counter(gap, end), u[:end]
    signals = {"u": u, "y": [counter.step(value)["y"] for value in u]}
    return falsum.Trace(range(len(u)), signals, stopped="broke down" if end < SAMPLES else None)


def random_formula(rng, depth):
    low = rng.choice([0, 0, 1])
    window = rng.choice(["", f"[{low},{low + 1}]", f"[{low},{low + 3}]"])
    if not depth:
        term = rng.choice(["y", "y + u", "y[t+1]", f"integral{window}(abs(y))", f"duration{window}(y > 1)"])
        return f"{term} {rng.choice(['<', '>='])} {rng.randrange(4)}"
    left, right = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    unary = [f"always{window}({left})", f"eventually{window}({left})", f"not({left})"]
    return rng.choice([*unary, f"({left}) or ({right})", f"({left}) until{window} ({right})"])


@pytest.mark.parametrize("between", [None, "hold"])
def test_a_search_of_a_stepper_agrees_with_the_monitor(between):
    rng, sample = random.Random(0), {"low": 0, "high": SAMPLES, "kind": "integer"}
    options = {"inputs": {"u": (0, 3)}, "parameters": {"gap": sample, "end": sample}, "horizon": SAMPLES - 1}
    model, seen = falsum.load_model("stepper", simulator=Counter, **options), set()
    for _ in range(40):
        formula = random_formula(rng, 2)
        faults = {"gap": rng.choice([SAMPLES, rng.randrange(4)]), "end": rng.choice([SAMPLES, 3, 11])}
        shared = rng.choices(range(4), k=2)
        known = [{"u": shared + rng.choices(range(4), k=SAMPLES - 2), **faults} for _ in range(2)]
        verdicts = {falsum.evaluate(formula, whole_run(**one), between=between).verdict for one in known}
        expected = 1 if "violated" in verdicts else UNKNOWN if "unknown" in verdicts else 0
        result = falsum.falsify(model, formula, "random", budget=2, initial=known, between=between)
        assert search_gate(result) == expected, (formula, known)
        seen.add(expected)
    assert seen == {0, 1, UNKNOWN}
