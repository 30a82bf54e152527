"""Promela through the real SPIN."""

import shutil
from importlib.resources import files
from pathlib import Path

import pytest

from falsum.checking.api import check
from falsum.errors import FalsumError
from falsum.logic.monitor import evaluate

PACKAGED = Path("/usr/share/doc/spin/examples/Examples/LTL")
MUTEX = files("falsum.models") / "examples/mutex.pml"
LONG = "int n; active proctype count() { do :: n < 2000000 -> n++ :: else -> break od }"
needs_spin = pytest.mark.skipif(not shutil.which("spin"), reason="SPIN is not installed")


@pytest.fixture
def promela(tmp_path):
    def checked(text, *properties, **options):
        (tmp_path / "m.pml").write_text(text)
        return check(tmp_path / "m.pml", properties, **options)

    return checked


def verdicts(result):
    return [one.verdict for one in result]


@needs_spin
def test_liveness_fails_by_a_lasso_unless_processes_are_fair():
    result = check(MUTEX)
    assert verdicts(result) == ["holds", "holds", "holds", "violated"]
    starved = result["keeps_asking"]
    assert starved.counterexample.loop is not None
    assert evaluate(starved.formula, starved.counterexample).verdict == "violated"
    assert verdicts(check(MUTEX, fair=True)) == ["holds"] * 4


@needs_spin
def test_assertions_deadlocks_and_formulas_do_not_speak_for_each_other(promela, tmp_path):
    (tmp_path / "limit.h").write_text("#define LIMIT 1\n")
    result = promela(
        '#include "limit.h"\nbyte n = 1; active proctype p() {\n n++; assert(n <= LIMIT);\n'
        "if :: n = 3; false :: accept: do :: n = 2 od fi }",
        "[] (n > 0)",
        "[] (n < 3)",
    )
    assert verdicts(result) == ["violated", "violated", "holds", "violated"]
    assert result[0].reason == "process p:0 failed assert((n<=1)) at line 3"
    assert result[3].counterexample["n"].tolist() == [1, 2, 2, 3]


@needs_spin
@pytest.mark.parametrize("seen", ["p[1]:x != 1", "_nr_pr != 2"])
def test_reduction_does_not_hide_what_an_assertion_sees_of_another_process(promela, seen):
    other = "proctype p() { byte x; x = 1; x = 2 }\n"
    assert promela(f"{other} init {{ run p(); assert({seen}) }}")[0].verdict == "violated"


@needs_spin
def test_reduction_does_not_hide_that_a_process_number_is_used_again(promela):
    model = "proctype p() { skip }\ninit { pid a, b; a = run p(); b = run p(); assert(a != b) }"
    assert promela(model)[0].verdict == "violated"


@needs_spin
def test_a_formula_is_read_as_written(promela):
    model = "byte n = 2; active proctype p() { n = 7; n = 2 }\n/* ltl up {} */\nltl up { <> n + 1 == 8 }\n"
    result = promela(model + "ltl {\n[] n < 7 }\nltl first { n == 2 }", "n == 2", "[] <> n == 2 && [] n > 0")
    assert verdicts(result)[2:] == ["holds", "violated", "holds", "violated", "holds"]
    assert [one.line for one in result][2:] == [3, 4, 6, None, None]
    with pytest.raises(FalsumError, match="SPIN reads"):
        promela(model, "([] n) != 7")


@needs_spin
def test_fairness_keeps_the_runs_that_end_or_block(promela):
    model = "byte n; active proctype a() { n = 1 } active proctype b() { n = 2; n == 2 }"
    assert verdicts(promela(model, "<> [] n == 1", "<> [] n == 2", "<> n == 2", fair=True))[2:] == [
        "violated",
        "violated",
        "holds",
    ]


@needs_spin
@pytest.mark.parametrize(
    ("model", "verdict"),
    [
        ("hidden byte k; active proctype p() { do :: k++; assert(k < 3) od }", "violated"),
        (
            "mtype:t = {a, b}; hidden mtype:t k; active proctype p() { do :: assert(k != a) :: k = a od }",
            "violated",
        ),
        ("local byte k; active proctype p() { k = 1; k = 0 } active proctype q() { assert(!k) }", "violated"),
        (
            "c_code { int k; } active proctype p() { do :: c_code { k++; }; assert(c_expr { k < 9 }) od }",
            "unknown",
        ),
    ],
)
def test_no_proof_rests_on_data_that_spin_leaves_out(promela, model, verdict):
    assert promela(model)[0].verdict == verdict


@needs_spin
def test_a_violation_near_the_start_gets_a_short_trail(promela):
    model = "int n; bit up; active proctype p() { do :: n < 50000 -> n++ :: up = 1 od }"
    early = []
    result = promela(model, "!up", on_violation=early.append)
    assert len(result[2].counterexample.time) < 50
    assert early == [result[2]]
    assert result[2].seconds < result[0].seconds


@needs_spin
def test_a_deadlock_names_the_stuck_processes_and_their_lines(promela):
    model = "bit a, b;\nactive proctype p() {\n a; b = 1 }\nactive proctype q() { skip;\n b; a = 1 }\n"
    reason = promela(model + "active proctype server() { end: a }")[1].reason
    assert reason.endswith(": p:0 is stuck at line 3, q:1 is stuck at line 5")


@needs_spin
def test_a_condition_that_is_never_met(promela):
    claims = ["[] (n == 9 || n == 8 -> <> up)", "[] (n == 1 -> <> up)", "[] (n == 9 -> up) || [] up"]
    result = promela("byte n; bit up; active proctype p() { n = 1; up = 1 }", *claims, vacuity="full")
    assert [(one.verdict, bool(one.never_met)) for one in result][2:] == [
        ("holds", True),
        *[("holds", False)] * 2,
    ]
    assert ("n==9" in result[2].never_met, result[2].vacuous) == (True, "<> (up)")


@needs_spin
def test_macros_and_include_folders(promela, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/top.h").write_text("#define TOP 3\n")
    model = '#include "top.h"\nactive proctype p() { assert(TOP < LIMIT) }'
    assert promela(model, define="LIMIT=3", include=tmp_path / "lib")[0].verdict == "violated"
    with pytest.raises(FalsumError, match="--include"):
        promela(model)


@needs_spin
def test_independent_processes_are_reduced(promela):
    result = promela("active [12] proctype p() { byte x; do :: x < 3 -> x++ :: else -> break od }", memory=30)
    assert verdicts(result) == ["holds", "holds"]


@needs_spin
@pytest.mark.parametrize("statement", ["a[z + 2] = 1", "d_step { z = 0; z == 1 }"])
def test_nothing_is_proved_past_a_run_time_error(promela, statement):
    result = promela(f"byte a[2], z; active proctype p() {{ {statement} }}", "[] (z == 0)")
    assert verdicts(result) == ["violated", "unknown", "unknown"]


@needs_spin
def test_a_formula_with_next_does_not_stop_the_others(promela):
    result = promela("bit g; active proctype p() { g = 1 }\nltl { X !g }", "<> g")
    assert result[2].verdict == "violated" or "no next operator" in result[2].reason
    assert result[3].verdict == "holds"


@needs_spin
def test_a_never_claim_and_a_state_too_large_for_the_first_build(promela):
    result = promela(
        "byte wide[2000]; active proctype p() { wide[7] = 1 }\nnever { do :: wide[7] -> break :: else od }"
    )
    assert verdicts(result) == ["holds", "holds", "violated"]


@needs_spin
@pytest.mark.parametrize(
    ("limit", "reason"), [({"depth": 100}, "depth of 100"), ({"memory": 40}, "40 MB|depth of")]
)
def test_a_truncated_search_is_never_a_proof(promela, limit, reason):
    for result in promela(LONG, **limit):
        assert result.verdict == "unknown"
        assert any(part in result.reason for part in reason.split("|"))


@needs_spin
def test_a_wide_search_runs_out_of_memory(promela):
    wide = "byte pad[400]; active proctype p() { byte a, b, c;"
    wide += "select(a: 0..99); select(b: 0..99); select(c: 0..99); pad[1] = a + b + c }"
    assert {(one.verdict, one.reason) for one in promela(wide, memory=30)} == {
        ("unknown", "the budget of 30 MB is spent")
    }


@needs_spin
def test_a_syntax_error_names_the_users_file(promela):
    with pytest.raises(FalsumError, match=r"m\.pml:2") as error:
        promela("bit g; active proctype p() {\n undeclared = 1 }", "[] g", "<> g")
    assert "never claims" not in str(error.value)


@needs_spin
@pytest.mark.skipif(not PACKAGED.exists(), reason="SPIN's examples are not installed")
@pytest.mark.parametrize(("name", "expected"), [("leader", ["holds"] * 4), ("bakery", ["violated"])])
def test_spins_own_examples(name, expected):
    assert verdicts(check(PACKAGED / f"{name}.pml"))[2:] == expected


@needs_spin
def test_a_trace_has_structs_and_variables_with_the_names_of_its_own_signals(promela):
    model = "typedef T { byte a }; T t; byte process; active proctype p() { t.a = 4; process = 2; false }"
    trace = promela(model)[1].counterexample
    assert (trace["t.a"].tolist(), trace["process#variable"].tolist()) == ([0, 4, 4], [0, 0, 2])


@needs_spin
def test_named_mtypes_and_operators_on_bits_in_formulas(promela):
    model = "mtype:t = {x, y}; mtype:t m = x; byte a = 2, b = 1; active proctype p() { a = 3 }"
    *_, named, on_bits = promela(model, "[] m == x", "[] !(a & b)", vacuity="off")
    assert (named.verdict, on_bits.verdict) == ("holds", "violated")
    assert on_bits.formula is None  # as a conjunction, it would be explained by step 0


@needs_spin
@pytest.mark.parametrize(
    ("claims", "given", "message"),
    [
        ("ltl a { [] nope }\nltl b { [] g }", [], r"m\.pml:2: .*undeclared variable: nope"),
        ("", ["[] g", "[] nope", "<> g"], "^property_2: .*undeclared variable: nope"),
        ("ltl property_1 { [] g }", ["<> g"], "Two claims have the name 'property_1'"),
    ],
)
def test_a_bad_formula_is_named(promela, claims, given, message):
    with pytest.raises(FalsumError, match=message):
        promela(f"bit g; active proctype p() {{ g = 1 }}\n{claims}", *given)


@needs_spin
def test_a_claim_is_not_counted_among_the_processes(promela):
    model = "byte n, done; proctype p() { byte t; t = n; n = t + 1 }\n"
    model += "init { atomic { run p(); run p() }; _nr_pr == 1; assert(n > 0); done = 1 }"
    result = promela(model, "done == 0 || n == 2", "<> done")
    assert verdicts(result) == ["holds", "holds", "violated", "holds"]
    assert result[2].counterexample["done"][-1] == 1
    assert "_nr_pr" in result.caveats[0].message


@needs_spin
def test_a_trace_that_seems_to_meet_the_formula_says_why(promela):
    result = promela("bit g; active proctype p() { atomic { g = 1; g = 0 } }", "<> g", "[] g")
    assert [(one.verdict, len(one.notes)) for one in result[2:]] == [("violated", 1), ("violated", 0)]


def test_without_spin_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(FalsumError, match="apt install spin"):
        check(MUTEX)
