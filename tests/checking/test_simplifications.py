"""No simplification or short cut changes an answer, and each does what it is for."""

import math
import random

import pytest
from checking.explicit import Explicit
from checking.generator import TYPES, Expressions, random_model
from checking.running import answers_of, check_text

from falsum.checking import checker
from falsum.checking.api import check
from falsum.checking.frontends.smv.frontend import SmvModel
from falsum.checking.frontends.smv.reader import Source
from falsum.checking.settings import abc_program
from falsum.checking.simplify import simplified
from falsum.checking.system import TransitionSystem

PROVER = "abc" if abc_program() else "ic3"
RELAY = (
    "VAR a : boolean; b : boolean; c : boolean; far : word[16];"
    "ASSIGN init(a) := FALSE; next(a) := !a; init(far) := 0ud16_0; next(far) := far + 0ud16_1;"
)


def constrained_model(seed):
    """Few variables are assigned, so that some of the constraints can block and others cannot."""
    rng = random.Random(seed)
    state = {name: rng.choice(list(TYPES)[:5]) for name in "xyz"}
    primed = {f"next({name})": kind for name, kind in state.items()}
    now, later, both = (Expressions(rng, names) for names in (state, primed, state | primed))
    lines = ["MODULE main", *(f"VAR {name} : {kind};" for name, kind in state.items())]
    lines += [f"ASSIGN next(x) := {now.value(state['x'])};"] * rng.randint(0, 1)
    lines += [f"INIT {now.boolean(0)} | {now.boolean(0)}" for _ in range(rng.randint(0, 2))]
    lines += [f"INVAR {now.boolean(0)} | {now.boolean(0)}"] * (rng.random() < 0.2)
    lines += [f"TRANS {both.boolean(0)} -> {later.boolean(0)}" for _ in range(rng.randint(1, 4))]
    lines += [f"INVARSPEC {now.boolean(1)} | {now.boolean(0)}", f"SPEC AG EF {now.boolean(1)}"]
    lines += [f"SPEC {now.ctl(2)}", f"LTLSPEC {now.ltl(2)}", f"LTLSPEC G ({now.boolean(0)} -> {now.ltl(1)})"]
    return "\n".join([*lines, f"SPEC AG (EX TRUE | {now.boolean(0)})"])


def compiled(text):
    return SmvModel(Source(text if "MODULE main" in text else "MODULE main " + text)).compile(math.inf)


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(k, marks=pytest.mark.slow) for k in range(12, 90))]
)
def test_answers_are_the_same_with_and_without_each_simplification(seed, monkeypatch):
    text = constrained_model(seed) if seed % 3 else random_model(seed)
    model = Source(text).flat_model()
    explicit = Explicit(model)
    expected = [explicit.verdict(prop) for prop in model.properties]
    monkeypatch.setattr("falsum.checking.engines.bdd.slices._FEW_BITS", 0)  # so that BDDs use cones too
    for left_out in (None, "adoption", "cones"):
        with monkeypatch.context() as patch:
            if left_out == "adoption":
                patch.setattr(checker, "simplified", lambda system: system)
            elif left_out == "cones":
                patch.setattr(TransitionSystem, "cone", lambda system, _: system.everything)
            result = check_text(text, library="oxidd")
            assert answers_of(result) == expected, left_out
            assert any(caveat.kind == "deadlock" for caveat in result.caveats) == bool(explicit.dead_ends)
            found = answers_of(check_text(text, "ic3" if left_out else "sat", library="oxidd"))
        for prop, answer, truth in zip(model.properties, found, expected, strict=True):
            assert answer == truth or (answer is None and prop.logic not in ("INVAR", "LTL")), prop.text


def test_the_random_models_have_constraints_of_both_kinds():
    systems = [compiled(constrained_model(seed))[0] for seed in range(12)]
    before, after = (
        sum(len(system.constraints.trans) for system in some) for some in (systems, map(simplified, systems))
    )
    assert 0 < after < before * 0.7


@pytest.mark.parametrize(
    ("constraints", "left"),
    [
        ("TRANS far = 0ud16_9 -> next(b)", 0),
        ("TRANS next(b) = next(a) TRANS next(c) = !next(b)", 0),
        ("TRANS far = 0ud16_9 -> next(a)", 1),  # a has no choice
        ("TRANS a -> next(b) TRANS c -> !next(b)", 1),
        ("TRANS next(b) = next(c) TRANS next(c) != next(b)", 1),  # each alone would leave a choice
    ],
)
def test_only_constraints_that_cannot_block_leave_the_cones(constraints, left):
    system, (goal,) = compiled(f"{RELAY} {constraints} INVARSPEC a")
    system = simplified(system)
    assert len(system.constraints.trans) == left
    if not left:
        assert [r.name for r in system.sliced(system.cone(goal.atoms.values())).registers] == ["a"]


@pytest.mark.parametrize("engine", ["ic3", PROVER])
def test_sat_proves_liveness_and_weak_until(engine):
    model = "VAR n : 0..5; go : boolean; ASSIGN init(n) := 0; next(n) := go ? (n + 1) mod 6 : n;"
    properties = " LTLSPEC G F n = 3 LTLSPEC (n < 2 U n = 2) | G n < 2 LTLSPEC G F go -> G F n = 5"
    assert answers_of(check_text(model + properties, engine)) == [False, True, True]
    assert answers_of(check_text(model + "FAIRNESS go" + properties, engine)) == [True] * 3


def test_a_reset_proves_that_a_state_is_always_reachable():
    model = "IVAR reset : boolean; VAR a : word[24]; b : word[24]; lost : boolean;"
    model += "ASSIGN next(a) := reset ? 0ud24_0 : a * b; next(b) := a; next(lost) := lost | a = 0ud24_7;"
    home, trap = check_text(model + "SPEC AG EF b = 0ud24_0 SPEC AG EF !lost", "sat", depth=6)
    assert (home.verdict, home.engine, trap.verdict) == ("holds", "homing", "unknown")


@pytest.mark.skipif(not abc_program(), reason="ABC is not installed")
def test_a_wrong_invariant_from_abc_proves_nothing(monkeypatch):
    monkeypatch.setattr("falsum.checking.engines.sat.abc._cubes", lambda path: [])
    model = "VAR n : 0..7; ASSIGN init(n) := 0; next(n) := (n + 2) mod 8; INVARSPEC n != 7"
    assert answers_of(check_text(model, "abc")) == [None]


def test_a_proof_by_sat_does_not_wait_for_bdds_to_rule_out_a_deadlock(tmp_path):
    (model := tmp_path / "m.smv").write_text(
        "MODULE main VAR a : word[32]; b : word[32]; n : word[32]; on : boolean; off : boolean;"
        "ASSIGN next(a) := a * b; init(n) := 0ud32_0; next(n) := n + 0ud32_1;"
        "init(on) := TRUE; next(on) := on; init(off) := FALSE; next(off) := off;"
        "TRANS on | off LTLSPEC G (a = n -> X !off)"
    )
    result = check(model, seconds=120, vacuity="off")
    assert (result[0].verdict, result.caveats) == ("holds", ())
