"""Random small Promela models, against SPIN with every reduction turned off."""

import random
import re
import shutil
import subprocess

import pytest

from falsum.checking.api import check

pytestmark = pytest.mark.skipif(not shutil.which("spin"), reason="SPIN is not installed")

PRIVATE = ["k = 1", "k = 1 - k", "skip", "k = g"]
SHARED = [
    "g = 1",
    "g = 2",
    "g = (g + 1) % 3",
    "h = g",
    "g = k",
    "g != 1",
    "c!g",
    "c?h",
    "atomic { g = 2; h = 0 }",
]
OBSERVED = ["_pid != 2", "_pid < 2", "_nr_pr != 2", "_nr_pr < 3", "g != 2", "h <= g", "len(c) == 0 || k == 0"]
FORMULAS = ["[] {a}", "<> {a}", "<> [] {a}", "[] <> {a}", "[] ({a} -> <> {b})", "{a} U {b}"]


def random_promela(rng, loops):
    def statement():
        match rng.randrange(8):
            case 0:
                return f"assert({rng.choice(OBSERVED)})"
            case 1:
                return f"if :: {rng.choice(SHARED)} :: {rng.choice(PRIVATE)} fi"
        return rng.choice(rng.choice([PRIVATE, SHARED]))

    def body():
        steps = "; ".join(statement() for _ in range(rng.randint(1, 3)))
        return f"do :: g < 3 -> {steps} od" if loops and rng.random() < 0.4 else steps

    started = rng.random() < 0.6
    text = f"byte g, h; chan c = [{rng.randint(0, 1)}] of {{ byte }};\n"
    text += "".join(f"{'active ' * (not started)}proctype {name}() {{ byte k; {body()} }}\n" for name in "PQ")
    return text + "init { run P(); run Q() }\n" * started


def unreduced(folder, text, formula):
    """The verdicts on assertions, deadlocks and the formula."""

    def verdicts(model, defines, searches):
        (folder / "plain.pml").write_text(model)
        for words in (["spin", "-o1", "-o2", "-o3", "-a", "plain.pml"], ["gcc", "-w", *defines, "pan.c"]):
            subprocess.run(words, cwd=folder, check=True, capture_output=True, timeout=120)
        for flag in searches:
            words = [folder / "a.out", "-w16", flag]
            output = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=120).stdout
            yield {"0": "holds", "1": "violated"}[re.search(r"errors: (\d+)", output)[1]]

    claimed = re.sub(r"assert\(", "(true || ", text) + f"ltl {{ {formula} }}"
    return [
        *verdicts(text, ["-DNOREDUCE", "-DSAFETY"], ["-E", "-A"]),
        *verdicts(claimed, ["-DNOREDUCE"], ["-a"]),
    ]


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(k, marks=pytest.mark.slow) for k in range(3, 30))]
)
def test_the_verdicts_are_those_of_a_search_without_reduction(seed, tmp_path):
    rng, loops = random.Random(seed), seed % 2
    text, shape = random_promela(rng, loops), rng.choice(FORMULAS)
    a, b = (f"{rng.choice('gh')} {rng.choice(['==', '!=', '<'])} {rng.randint(1, 2)}" for _ in range(2))
    (model := tmp_path / "m.pml").write_text(text)
    # Without loops every run ends, and so is fair.
    result = check(model, shape.format(a=a, b=b), fair=seed % 4 == 0)
    expected = unreduced(tmp_path, text, shape.format(a=f"({a})", b=f"({b})"))
    assert [one.verdict for one in result] == expected, text
