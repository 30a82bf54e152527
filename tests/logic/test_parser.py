import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logic import naive

from falsum import FalsumError, Trace, parse
from falsum.logic import formula as f
from falsum.logic.explanation import explain
from falsum.logic.printer import caption

P, Q, R = map(f.Proposition, "pqr")


@settings(max_examples=200)
@given(naive.generators)
def test_a_tree_prints_back_to_itself(rng):
    formula = naive.random_formula(rng, depth=4)
    assert parse(str(formula)) == formula


AWKWARD = [
    *"FGHOXYUWSRs",
    "next",
    "rise",
    "ev",
    "and",
    "Not",
    "true",
    "inf",
    "abs",
    "const",
    "float",
    "input",
]
AWKWARD += [
    "specification",
    "a[1,2]",
    "body.v[1]",
    "der(x)",
    "a b",
    'say "x"',
    "a\\",
    "`",
    "",
    "n",
    "U_",
    "U.x",
]
AWKWARD += ["always_", "until_", "always_[1]", "U[1]", "F[1]", "S_[0]", "next.x", "not.x", "x²"]


@settings(max_examples=300)
@given(naive.generators, st.text(max_size=4))
def test_any_name_prints_back(rng, text):
    def leaf(rng):
        a, b = (f.Signal(rng.choice([*AWKWARD, text, text])) for _ in range(2))
        comparisons = [f.Compare(">", a, b), f.Compare("==", a, b), f.Compare("!=", a, f.Label(b.name))]
        return rng.choice([f.Proposition(a.name), f.Proposition(b.name), *comparisons])

    formula = naive.random_formula(rng, 2, leaf)
    formula = rng.choice([formula, f.And((formula, f.Named(leaf(rng), "n")))])
    assert parse(str(formula)) == formula


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("G[0:2] F p", "always[0,2](eventually(p))"),
        ("□◇¬p ∧ q ∨ r → p", "((always(eventually(not p)) and q) or r) implies p"),
        ("[] <> ~p && q || r => p", "((always(eventually(not p)) and q) or r) implies p"),
        (r"alw_[0,5](ev_[1,2] p /\ q \/ r)", "always[0,5]((eventually[1,2](p) and q) or r)"),
        ("p -> q -> r", "p implies (q implies r)"),
        ("p <-> q -> r", "p iff (q implies r)"),
        ("!p U q & r", "((not p) until q) and r"),
        ("p W[1,2] H q S O r", "p unless[1,2] (historically(q) since once(r))"),
        ("p R q", "not((not p) until (not q))"),
        ("ALWAYS(NOT p AND q)", "always((not p) and q)"),
        ("always x > 0 and p", "(always(x > 0)) and p"),
        ("1 < x ≤ 2", "(1 < x) and (x <= 2)"),
        ("x !== 1", "x != 1"),
        ("x<-1", "x < (-1)"),
        ("-x^2 > 2**3**2", "-(pow(x, 2)) > pow(2, pow(3, 2))"),
        ("G(F < 3 and X > Y)", 'always(("F" < 3) and ("X" > "Y"))'),
        ("F[1] > 0", '"F[1]" > 0'),
        ("G[500ms,2s] p", "always[0.5,2] p"),
        ("G[0,2min] p", "always[0,120] p"),
        ("G[0,inf] p", "always p"),
        ("p == true", "p == 1"),
        ("T = 4; limit := 2 * 3; G[0,T/2](x < limit)", "always[0,2](x < 2 * 3)"),
        ("error = abs(x - y) # in metres\nalways(error < 1) // done", "always(abs(x - y) < 1)"),
        ("specification s\ninput float x\nconst float c = 3\nout = always(x < c)", "always(x < 3)"),
    ],
)
def test_spellings_and_precedence(text, meaning):
    assert parse(text) == parse(meaning)


def test_trees():
    assert parse("p and q or r") == f.Or((f.And((P, Q)), R))
    assert parse("p until[1,2] q") == f.Until(P, Q, f.Window(1, 2))
    assert parse("safe = !p; G[1,inf] safe") == f.Always(f.Named(f.Not(P), "safe"), f.Window(1, math.inf))
    assert parse('"drive mode" == "sport"') == f.Compare("==", f.Signal("drive mode"), f.Label("sport"))
    assert parse("'sport' != mode") == f.Compare("!=", f.Label("sport"), f.Signal("mode"))
    assert parse("x == `set point`") == f.Compare("==", f.Signal("x"), f.Signal("set point"))
    assert parse(P) is P


def test_constants_and_definitions_override_the_text():
    text = "T = 1; always[0,T](safe)"
    formula = parse(text, {"T": 5, "limit": 2}, {"safe": "x < limit"})
    assert formula == f.Always(f.Named(parse("x < 2"), "safe"), f.Window(0, 5))
    assert caption(formula) == "always[0,5](safe)"
    with pytest.raises(FalsumError, match="definition of 'safe' at column 4"):
        parse(text, definitions={"safe": "x <"})
    with pytest.raises(FalsumError, match="Constant 'T' must be a number"):
        parse(text, {"T": "soon"})


def test_ctl_prints():
    assert str(f.AllPaths(f.Always(f.SomePath(f.Until(P, f.Not(Q)))))) == "AG(E[p U not(q)])"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (None, "A formula is text"),
        ("always(x > 1", "column 13: a ')' is missing"),
        ("always(x > 1))", "column 14: unexpected ')'"),
        ("p and\n  x > $", "line 2, column 7"),
        ("always(gear = 3)", "column 13: unexpected '='; to compare, write '=='"),
        ("gear = 3", "write '=='"),
        ("alwys(x > 1)", "Did you mean 'always'?"),
        ("alwys[0,5](x > 1)", "Did you mean 'always'?"),
        ("always[5](x > 1)", "a window is written as"),
        ("always[5,2] p", "reversed"),
        ("always[-1,2] p", "0 or more"),
        ("always[0,0/0] p", "not a number"),
        ("Tmax = 3; always[0,tmax] p", "Did you mean 'Tmax'?"),
        ("next[0,1] p", "takes no time window"),
        ("always(next(x) >= x)", "'next' shifts a whole condition"),
        ("prev x - x < 1", "'prev' shifts a whole condition"),
        ("next(x) - x < 1", "as in x >= prev"),
        ("x - next(x) < 1", "as in x >= prev"),
        ("x - prev(x, 2) < 1", "takes 1 argument"),
        ("x - prev(x > 1) < 1", "this is a condition"),
        ("always prev(x + 1)", "this is a number"),
        ("a = prev(x > 1); b = y > 1", "'a' would not be checked"),
        ("1 + once(p) > 1", "'once' gives a condition"),
        ("always(x + 1)", "this is a number"),
        ("(x > 1) + 2 > 0", "this is a condition"),
        ("abs(x, y) > 1", "takes 1 argument"),
        ("mode == 'sport", "never closed"),
        ("a = b and p; b = a; a", "in terms of itself"),
        ("a = p; a = q; a", "defined twice"),
        ("not " * 5000 + "p", "nest more than 100 deep"),
        ("x" + " + x" * 5000 + " > 0", "nest more than 100 deep"),
        ("p or " * 30_000 + "p", "the limit is 100,000"),
        ("a0 = p;" + "".join(f"a{k + 1} = a{k} and a{k};" for k in range(40)) + "a40", "10,000 nodes"),
        ("".join(f"a{k} = a{k + 1};" for k in range(2000)) + "a0", "nest more than 100 deep"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_errors(text, message):
    with pytest.raises(FalsumError, match=re.escape(message)):
        parse(text)


@pytest.mark.parametrize(
    ("operator", "depth"),
    [("rise", 99), ("p unless[1,2]", 99), ("p implies", 99), ("p xor", 33), ("p iff", 33)],
)
def test_the_deepest_formulas_work(operator, depth):
    formula = parse(f"{operator} (" * depth + "p" + ")" * depth)
    assert parse(str(formula)) == formula
    assert explain(formula, Trace(range(3), {"p": [1, 0, 1]})).sentence


WORDS = "x y p m time ( ) ( ) [ ] [0,1] [1,inf] [1e300,1e301] , ; = == < >= != + - * / ^ 0 2.5 1e999 true"
WORDS += " 'a' ` G F H O X Y U S W ! & | -> <-> xor rise abs( min( sqrt( # s const \n"


def mutated(rng):
    words = re.findall(r"[\w.]+|[<>=!]+|\S", str(naive.random_formula(rng, rng.randint(0, 3))))
    for _ in range(rng.randint(1, 2)):
        place = rng.randrange(len(words) + 1)
        words[place : place + rng.randint(0, 1)] = rng.choices(WORDS.split(" "), k=rng.randint(0, 2))
    return " ".join(words)


@settings(max_examples=400)
@given(naive.generators)
def test_mutated_text_gets_a_verdict_or_a_clear_error(rng):
    trace = naive.random_trace(rng)
    trace.signals["m"] = trace["x"].astype(str)
    try:
        formula = parse(mutated(rng))
        sentence = explain(formula, trace).sentence
    except FalsumError:
        return
    assert sentence
    assert parse(str(formula)) == formula


def test_a_shifted_comparison_needs_brackets_only_where_it_could_be_misread():
    assert parse("next x > 1") == parse("next(x) > 1") == parse("next(x > 1)")
    assert parse("next((x) > y)") == f.Next(parse("x > y"))


def test_a_bound_is_converted_to_the_unit_of_time():
    assert parse("always[0,0.3s] p", time_unit="ms") == parse("always[0,300] p")
    assert parse("always[30min,2h] p", time_unit="hours") == parse("always[0.5,2] p")
    with pytest.raises(FalsumError, match="time is counted in 'cycles'"):
        parse("always[0,2s] p", time_unit="cycles")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slow = always(v < 1); cool = always(T < 9)", "'slow' would not be checked"),
        ("brake = true implies always(v < 1)", "to compare, write '=='"),
        ("alarm == x > 1", "a chain runs one way"),
        ("a != b != c", "a chain runs one way"),
        ("rise(p) == false", "'rise' gives a condition"),
    ],
)
def test_what_would_be_misread_is_refused(text, message):
    with pytest.raises(FalsumError, match=message):
        parse(text)


def test_the_last_definition_may_build_on_the_others():
    assert parse("spare = 3; slow = v < 1; out = always(slow)") == parse("slow = v < 1; always(slow)")


def test_a_name_like_a_call_is_shown_in_quotes():
    with pytest.raises(FalsumError, match=r'goes in quotes: "der\(h\)"'):
        parse("always(der(h) < 0)")


def test_a_letter_is_an_operator_before_a_symbol_that_is_one():
    assert parse("G <> F [] p") == parse("always(eventually(eventually(always(p))))")
