"""The engines against each other and against an explicit-state checker, on seeded random models."""

import json
import random
from itertools import product

import pytest
from checking.explicit import Explicit
from checking.generator import TYPES, Expressions, random_model
from checking.running import answers_of, check_text

from falsum.checking.api import check
from falsum.checking.frontends.smv.interpreter import Interpreter
from falsum.checking.frontends.smv.reader import Source
from falsum.checking.settings import abc_program
from falsum.logic.monitor import evaluate

# Too large for the whole model to be one slice, so that counterexamples must be completed.
BYSTANDER = "VAR far : word[14]; near : 0..2; ASSIGN next(near) := (near + 1) mod 3; init(far) := 0ud14_0;\n"


@pytest.mark.parametrize("seed", range(100, 160))
def test_all_engines_agree_with_the_explicit_checker(seed):
    text = random_model(seed)
    model = Source(text).flat_model()
    explicit = Explicit(model)
    expected = [explicit.verdict(prop) for prop in model.properties]

    result = check_text(text, states=True)
    assert answers_of(result) == expected
    assert result.state_space == (len(explicit.reachable), explicit.diameter)
    assert any(caveat.kind == "deadlock" for caveat in result.caveats) == bool(explicit.dead_ends)
    assert answers_of(check_text(text, library="oxidd")) == expected
    assert answers_of(check_text(text.replace("\n", "\n" + BYSTANDER, 1))) == expected

    for engine in ("induction", "ic3", "abc") if abc_program() and seed % 4 == 0 else ("induction", "ic3"):
        is_complete = engine != "induction"
        found = answers_of(check_text(text, engine, depth=None if is_complete else 16))
        for prop, answer, truth in zip(model.properties, found, expected, strict=True):
            must_decide = prop.logic == "INVAR" or (prop.logic == "LTL" and (is_complete or not truth))
            assert answer == truth or (answer is None and not must_decide), (engine, prop.text)


def test_the_monitor_finds_ltl_counterexamples_violating():
    results = [result for seed in range(12) for result in check_text(random_model(seed))]
    refuted = [result for result in results if result.kind == "LTL" and result.verdict == "violated"]
    assert len(refuted) >= 10
    for result in refuted:
        assert evaluate(result.formula, result.counterexample).verdict == "violated"


@pytest.mark.parametrize("seed", range(25))
def test_circuits_compute_what_the_interpreter_does(seed):
    rng = random.Random(seed)
    names = {"a": "-2..1", "b": "{1, 4, 6}", "u": "unsigned word[2]", "s": "signed word[2]"}
    make = Expressions(rng, names)
    terms = [
        make.integer(3),
        *(f"toint({make.word(rng.randint(1, 6), signed, 3)})" for signed in (False, True)),
    ]
    text = "MODULE main " + "".join(f"VAR {name} : {kind}; " for name, kind in names.items())
    text += "".join(f"DEFINE e{k} := {term}; " for k, term in enumerate(terms))
    model = Source(text, properties=[f"e{k} = 0" for k in range(len(terms))]).flat_model()
    interpreter, claims = Interpreter(), []
    for picks in product(*(enumerate(TYPES[kind]) for kind in names.values())):
        by_text = dict(zip(names, picks, strict=True))
        frame = {n: model.variables[n].type.wrap(k) if n in "us" else int(t) for n, (k, t) in by_text.items()}
        values = [interpreter.value(prop.conditions[0].args[0], frame) for prop in model.properties]
        given = " & ".join(f"{name} = {written}" for name, (_, written) in by_text.items())
        claims.append(f"({given} -> " + " & ".join(f"e{k} = {v}" for k, v in enumerate(values)) + ")")
    assert answers_of(check_text(text + "INVARSPEC " + " & ".join(claims))) == [True]


def test_nusmvs_answers_on_the_quick_reference_models(reference):
    """benchmarks/checking.py checks the answers on all of them."""
    for name, entry in json.loads((reference / "smv/expected.json").read_text())["models"].items():
        if entry["difficulty"] == "trivial":
            result = check_text((reference / "smv" / entry["file"]).read_text(errors="replace"), states=True)
            assert answers_of(result) == [prop["result"] for prop in entry["properties"]], name
            assert result.reachable_states == pytest.approx(entry["reachable_states"], rel=1e-5), name
            assert result.diameter == entry["diameter"], name


def test_sat_wins_the_race_where_bdds_blow_up(tmp_path):
    (model := tmp_path / "product.smv").write_text(
        "MODULE main VAR a : word[32]; b : word[32]; c : word[32];"
        "ASSIGN next(c) := a * b; init(c) := 0ud32_0;"
        "INVARSPEC c != 0ud32_6 INVARSPEC a[0:0] = 0ub1_1 | next(c)[0:0] = 0ub1_0"
    )
    result = check(model, seconds=60)
    assert answers_of(result) == [False, True]
    assert not any(one.engine.startswith("BDD") for one in result)
