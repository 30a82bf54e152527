"""Counterexamples: their shape, where their values come from, and that false ones are caught."""

import pytest
from checking.running import check_text

from falsum.checking.engines.progress import Progress
from falsum.checking.engines.sat import proof
from falsum.checking.engines.sat.problem import Task
from falsum.checking.frontends.model import ReplayError
from falsum.checking.frontends.smv.frontend import SmvModel
from falsum.checking.frontends.smv.reader import Source
from falsum.checking.replay import Replay
from falsum.checking.system import Witness

COUNTER = "VAR n : 0..3; ASSIGN init(n) := 0; next(n) := n < 3 ? {n, n + 1} : 0;\n"
FORK = "VAR s : {root, l, r}; ASSIGN init(s) := root; next(s) := s = root ? {l, r} : s;\n"


@pytest.mark.parametrize("engine", ["bdd", "bmc", "induction"])
def test_invariants_get_a_shortest_counterexample(engine):
    trace = check_text(COUNTER + "INVARSPEC n < 3", engine)[0].counterexample
    assert (trace["n"].tolist(), trace["n < 3"].tolist(), trace.loop) == (
        [0, 1, 2, 3],
        [True] * 3 + [False],
        None,
    )


@pytest.mark.parametrize("engine", ["bdd", "bmc", "ic3"])
def test_an_invariant_about_steps_shows_the_offending_one(engine):
    model = "IVAR i : boolean; VAR x : boolean; ASSIGN init(x) := FALSE; next(x) := i; INVARSPEC !(x & i)"
    trace = check_text(model, engine)[0].counterexample
    assert (trace["x"].tolist(), trace["i"].tolist()[:2]) == ([False, True, True], [True, True])


@pytest.mark.parametrize("engine", ["bdd", "bmc"])
def test_a_lasso_is_fair(engine):
    trace = check_text(COUNTER + "FAIRNESS n = 2 LTLSPEC F G n != 3", engine)[0].counterexample
    assert {2, 3} <= set(trace["n"][trace.loop :].tolist())


def test_a_lasso_takes_the_short_way_back_from_a_long_count():
    model = "VAR n : word[11]; IVAR reset : boolean; ASSIGN init(n) := 0ud11_0;"
    model += "next(n) := reset & n > 0ud11_5 ? 0ud11_0 : n + 0ud11_1; LTLSPEC F n = 0ud11_2000"
    assert check_text(model)[0].counterexample.time.size < 50


@pytest.mark.parametrize("claim", ["SPEC !EF n = 3", "LTLSPEC !F n = 3", "LTLSPEC G n != 3"])
def test_a_near_violation_needs_no_search_of_all_states(claim):
    model = "VAR n : 0..99999; ASSIGN init(n) := 0; next(n) := {n, (n + 1) mod 100000};"
    assert check_text(model + claim, depth=10)[0].verdict == "violated"


def test_variables_outside_the_cone_are_filled_in_or_left_out():
    model = "VAR a : boolean; far : word[20]; ASSIGN init(far) := 0ud20_0; next(far) := far + 0ud20_1;"
    finite, lasso = check_text(model + "ASSIGN init(a) := TRUE; INVARSPEC a LTLSPEC G a")
    assert finite.counterexample["far"].tolist() == [0, 1]
    assert "far" not in lasso.counterexample
    assert "left out" in lasso.notes[0]


def test_ctl_shows_the_branches_that_one_path_cannot():
    (result,) = check_text(FORK + "SPEC AG s != l | AF s = l")
    (branch,) = result.branches
    assert result.counterexample["s"].tolist() == ["root", "l"]
    assert (branch.step, branch.trace["s"].tolist(), branch.trace.loop) == (0, ["root", "r"], 1)


def test_ctl_says_what_no_path_can_show():
    (result,) = check_text(FORK + "SPEC AG EF s = l")
    assert result.counterexample["s"].tolist() == ["root", "r"]
    assert "is false at step 1" in result.notes[0]
    assert "every path" in result.notes[0]


def test_a_rule_that_is_only_a_name_has_its_own_line():
    (result,) = check_text(
        "VAR a : boolean; b : boolean; c : boolean; d : boolean;\nINIT a\nASSIGN b := a;\n"
        "c := case !b : d;\n b : b; esac;\nDEFINE e := c;\nINVARSPEC !e"
    )
    assert [(o.name, o.line) for o in result.trace_back("e", 0)] == [("e", 7), ("c", 6), ("b", 4), ("a", 3)]


def test_a_value_is_traced_back_through_its_assignments():
    (result,) = check_text(
        "VAR n : 0..3; alarm : boolean;\nDEFINE high := n = 1;\n"
        "ASSIGN init(n) := 0; next(n) := min(n + 1, 3); init(alarm) := FALSE;\n"
        "next(alarm) := case\n high : TRUE;\n TRUE : alarm; esac;\nINVARSPEC !(alarm & n = 3)"
    )
    assert [(o.name, o.step, o.value, o.rule, o.line) for o in result.trace_back("alarm", 3)] == [
        ("alarm", 2, "TRUE", "next(alarm) := TRUE when high", 6),
        ("high", 1, "TRUE", "high := n = 1", 3),
        ("n", 1, "1", "next(n) := min(n + 1, 3)", 4),
        ("n", 0, "0", "init(n) := 0", 4),
    ]


def compiled(text):
    model = SmvModel(Source("MODULE main " + text))
    return model, *model.compile(float("inf"))


@pytest.mark.parametrize(
    ("rest", "numbers", "loop", "fault"),
    [
        ("INVARSPEC n < 2", [1, 2], None, "assignment to n"),
        ("INVARSPEC n < 2", [0, 2], None, "assignment to n"),
        ("INVARSPEC n < 2", [0, 1], None, "does not break"),
        ("INVAR n != 1 INVARSPEC n < 2", [0, 1, 2], None, "INVAR"),
        ("TRANS n = 0 INVARSPEC n < 2", [0, 1, 2], None, "TRANS"),
        ("LTLSPEC F n = 3", [0, 1], 0, "assignment to n"),
        ("LTLSPEC F n = 1", [0, 1], 1, "does not break"),
        ("LTLSPEC G F O n = 1", [0, 1, 2, 3], 0, "does not break"),
        ("FAIRNESS n = 2 LTLSPEC F n = 3", [0, 1], 1, "unfair"),
        ("COMPASSION (n = 1, n = 2) LTLSPEC F n = 3", [0, 1], 1, "compassion"),
        ("SPEC AF n = 3", [0, 1], None, "does not break"),
        ("SPEC AG (n = 1 -> AX n = 1)", [0, 1, 1], None, "does not break"),
    ],
)
def test_replay_rejects_a_false_counterexample(rest, numbers, loop, fault):
    model, system, (goal,) = compiled(COUNTER + rest)
    bits = system.registers[0].bits
    run = Witness([{bit: bool(n >> k & 1) for k, bit in enumerate(bits)} for n in numbers], loop)
    with pytest.raises(ReplayError, match=fault):
        Replay(model, system, run, goal)


def test_the_second_check_rejects_what_is_not_an_inductive_invariant():
    _, system, (goal,) = compiled(
        "VAR n : 0..3; ASSIGN init(n) := 0; next(n) := n < 2 ? 1 : 3; INVARSPEC n != 3"
    )
    low, high = system.registers[0].bits

    def confirmed(*excluded):
        try:
            claimed = system.circuit.all_of([-system.circuit.all_of(cube) for cube in excluded])
            goal.cone = system.everything
            next(proof.confirmed(Task(system, goal).prefix, claimed, "IC3", "", Progress()))
        except StopIteration as outcome:
            return outcome.value.holds

    assert confirmed((high,))
    assert not confirmed((high, low))  # 2 leads to 3
    assert not confirmed((high,), (-low,))  # it leaves out the initial state
    assert not confirmed()  # it admits the bad state
