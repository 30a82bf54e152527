"""Properties that hold whatever one of their parts says."""

import json
from collections import Counter
from dataclasses import replace

import pytest
from checking.explicit import Explicit
from checking.generator import random_model
from checking.running import answers_of, check_text

from falsum.checking.frontends.smv.reader import Source
from falsum.cli.main import main
from falsum.logic import formula as f
from falsum.workflows.status import check_gate

# n counts 0, 1, 2 and starts again; `free` is free.
MODEL = "MODULE main VAR n : 0..7; free : boolean; ASSIGN init(n) := 0; next(n) := n < 2 ? n + 1 : 0;\n"


@pytest.mark.parametrize("engine", ["bdd", "ic3"])
@pytest.mark.parametrize(
    ("claim", "part", "condition"),
    [
        ("INVARSPEC n < 3", None, None),
        ("INVARSPEC n = 1 -> n > 0", None, None),
        ("INVARSPEC n = 5 -> FALSE", None, None),
        ("INVARSPEC n > 9 -> free", "free", "n > 9"),
        ("INVARSPEC free -> n < 3", "free", None),
        ("INVARSPEC free -> free", "free", None),
        ("INVARSPEC !(n = 4 & free)", "free", None),
        ("SPEC AG (n = 0 -> AX n = 1)", None, None),
        ("SPEC AG (n = 5 & free -> AF !free)", "AF !free", "(n = 5) & free"),
        ("LTLSPEC G (n = 0 -> X (n = 2 -> free))", "free", "n = 2"),
        ("LTLSPEC G (n = 1 -> n > 0) & G (n = 6 -> n > 0)", "n > 0", "n = 6"),
        ("LTLSPEC n = 1 -> X free", "X free", "n = 1"),
    ],
)
def test_the_part_and_the_condition_are_named(engine, claim, part, condition):
    (result,) = check_text(MODEL + claim, engine, vacuity="full")
    assert (result.verdict, result.vacuous, result.never_met) == ("holds", part, condition)


def test_a_condition_that_is_met_is_not_called_unmet():
    eventually, either, both_ways = check_text(
        MODEL + "LTLSPEC F (n = 0 -> free) SPEC AG (n = 0 -> free) | AG n < 3 SPEC AG (free -> EF !free)",
        vacuity="full",
    )
    assert (eventually.vacuous, eventually.never_met) == ("free", None)
    assert (either.vacuous, either.never_met) == ("AG ((n = 0) -> free)", None)
    assert (both_ways.verdict, both_ways.vacuous) == ("holds", None)


def test_a_condition_that_is_met_only_in_a_deadlock_is_not_called_unmet():
    model = "VAR n : 0..3; INIT n = 0 TRANS n = 0 & next(n) < 2 "
    met, unmet = check_text(model + "SPEC AG (n = 1 -> n > 0) SPEC AG (n = 2 -> AX n = 0)", vacuity="full")
    assert (met.verdict, met.vacuous, met.never_met) == ("holds", None, None)
    assert (unmet.verdict, unmet.never_met) == ("holds", "n = 2")


def test_a_check_that_does_not_finish_claims_nothing():
    slow = (
        "VAR far : 0..99; ASSIGN init(far) := 0; next(far) := min(far + 1, 99); INVARSPEC far = 90 -> far > 0"
    )
    (result,) = check_text(slow, "induction", depth=5, vacuity="quick")
    assert (result.verdict, result.vacuous, result.never_met, result.vacuity_open) == (
        "holds",
        None,
        None,
        True,
    )


def substituted(formula, place, filler):
    if place(formula):
        return filler
    return formula.with_children([substituted(child, place, filler) for child in formula.children])


@pytest.mark.slow
def test_on_random_models_a_named_part_can_be_replaced_by_anything(monkeypatch):
    monkeypatch.setattr("falsum.checking.frontends.smv.frontend.SmvModel.quote", lambda _, part: part)
    seen = Counter()
    for seed in range(300, 360):
        model = Source(text := random_model(seed)).flat_model()
        explicit, result = Explicit(model), check_text(text, vacuity="full")
        assert answers_of(result) == [explicit.verdict(prop) for prop in model.properties]
        for prop, one in zip(model.properties, result, strict=True):
            if one.verdict != "holds" or prop.logic not in ("CTL", "LTL"):
                continue

            def survives(place, filler, prop=prop, explicit=explicit):
                return explicit.answer(
                    replace(prop, formulas=(substituted(prop.formulas[0], place, filler),))
                )

            constants = [f.Constant(False), f.Constant(True)]
            atoms = [*map(f.Proposition, prop.atoms)]
            uses = Counter(f.subformulas(prop.formulas[0]))
            seen[bool(one.vacuous), bool(one.never_met)] += 1
            if one.never_met is not None:  # it speaks of one place, which is found by its neighbour
                for filler in constants if uses[f.Implies(one.never_met, one.vacuous)] == 1 else ():
                    rule = f.Implies(one.never_met, one.vacuous)
                    assert survives(lambda p, rule=rule: p == rule, f.Implies(rule.left, filler))
            elif one.vacuous is not None:
                for filler in (*constants, *atoms, *map(f.Not, atoms)):
                    assert survives(lambda p, part=one.vacuous: p == part, filler), (seed, prop.text)
            elif max(uses.values()) == 1 and not any(isinstance(p, f.Iff | f.Xor) for p in uses):
                sides = [c for p in uses if isinstance(p, f.Junction | f.Implies) for c in p.children]
                for side in sides if not any(isinstance(p, f.Constant) for p in uses) else ():
                    assert not all(survives(lambda p, side=side: p == side, c) for c in constants), (
                        seed,
                        prop.text,
                    )
    assert min(seen[False, False], seen[True, False], seen[True, True]) >= 10


def test_only_a_condition_that_is_never_met_changes_the_exit_status(tmp_path, capsys):
    (model := tmp_path / "m.smv").write_text(MODEL + "INVARSPEC free -> n < 3")
    words = ["check", str(model), "--vacuity", "full"]
    assert main(words) == 0
    assert "whatever free says" in capsys.readouterr().out
    words += ["-p", "AG (n > 5 -> free)"]
    assert main([*words, "--json", "--report", str(tmp_path / "r.html")]) == 3
    assert json.loads(capsys.readouterr().out)["properties"][1]["never_met"] == "n > 5"
    page = (tmp_path / "r.html").read_text()
    assert "is never met" in page
    assert "<span>engine <b>" in page
    assert main([*words, "--vacuity", "off"]) == 0
    assert main([*words, "-p", "n = 0"]) == 1


def test_a_condition_left_open_is_said_and_fails_a_full_search():
    slow = "VAR far : 0..99; ASSIGN init(far) := 0; next(far) := far = 50 ? 0 : min(far + 1, 99);"
    slow += "INVARSPEC far = 90 -> far > 0"
    for effort, status in ("quick", 0), ("full", 3):
        result = check_text(slow, "induction", depth=5, vacuity=effort)
        assert check_gate(result) == status
        assert "whether the condition far = 90 is ever met" in result.caveats[0].message
    result = check_text(slow, vacuity="full")
    assert (result[0].never_met, result.caveats) == ("far = 90", ())


def test_a_condition_met_only_in_a_deadlock_is_decided_and_hides_no_other():
    model = "VAR n : 0..3; INIT n = 0 TRANS n = 0 & next(n) < 2 SPEC AG (n = 1 -> n > 0)"
    assert check_gate(check_text(model, vacuity="full")) == 0
    assert check_text(model + " & AG (n = 2 -> n > 1)", vacuity="full")[0].never_met == "n = 2"


def test_every_condition_of_a_long_conjunction_is_examined():
    rules = " & ".join(f"(n != {k} -> n < 3)" for k in range(70))
    assert check_text(f"{MODEL} INVARSPEC {rules} & (n = 7 -> free)", vacuity="full")[0].never_met == "n = 7"
