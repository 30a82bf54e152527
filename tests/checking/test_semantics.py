"""NuSMV's meaning, trap by trap. Answers are NuSMV 2.7.0's, except where docs/checking-smv.md differs."""

import pytest
from checking.running import answers_of, check_text

from falsum.checking.frontends.smv.model import text
from falsum.checking.frontends.smv.reader import Source
from falsum.errors import FalsumError
from falsum.logic.parser import parse

T, F = True, False
ABC = "VAR a : boolean; b : boolean; c : boolean; x : 0..3; y : 0..3; w : word[4]; v : word[4]; "
DYING = "VAR s : 0..2; INIT s = 0 TRANS (s = 0 & next(s) in {0, 1}) | (s = 1 & next(s) = 2) "
STUCK = "VAR s : 0..1; ASSIGN init(s) := 0; next(s) := s = 0 ? {0, 1} : 1; FAIRNESS s = 0 "
COUNTER = "VAR n : 0..3; ASSIGN init(n) := 0; next(n) := (n + 1) mod 4; "
FLIP = "MODULE M(p) ASSIGN next(p) := !p; "

ANSWERS = {
    # Words and comments
    "names take - $ #": ("VAR a-1$# : boolean; SPEC a-1$# | !a-1$#", [T]),
    "... and --": ("VAR a--b : boolean; SPEC a--b -- or not", [F]),
    "quoted names": ('VAR "q r.s--" : boolean; INIT "q r.s--" SPEC "q r.s--"', [T]),
    "comments": ("-- SPEC FALSE\n /-- SPEC\n FALSE --/ SPEC TRUE", [T]),
    "define": ("#define N 3\n#define UP(v) (v + 1) mod N\nMODULE main SPEC UP(N-1) = 0", [T]),
    "## takes an argument as written": (
        "#define N 2\n#define AT(k) v ## k\nMODULE main DEFINE vN := TRUE; v2 := FALSE; SPEC AT(N)",
        [T],
    ),
    "a macro that names itself is expanded once": (
        "MODULE main DEFINE n := 0;\n#define n (n + 1)\n#define SAME(a) a\nSPEC SAME(SAME(n)) = 1",
        [T],
    ),
    "a set of one is its element": (
        "VAR s : {p, q}; TRANS next(s) = {q} SPEC AX s = {q} SPEC {1} < 1",
        [T, F],
    ),
    "a constant may have dots": ("CONSTANTS m.on; DEFINE d := m.on; SPEC d = m.on SPEC d != m.on", [T, F]),
    "a constant may be named after an instance": (
        "VAR p : M(p, turn); q : M(q, turn); turn : {p, q}; "
        "ASSIGN init(turn) := p; next(turn) := turn = p ? q : p; "
        "SPEC p.mine & AX q.mine SPEC turn in {q} MODULE M(me, turn) DEFINE mine := turn = me;",
        [T, F],
    ),
    "a variable's name may begin other names": (
        "VAR t : boolean; t.q : boolean; u[1] : boolean; u : boolean; DEFINE u.all := u & u[1]; "
        "INIT t & !t.q & u SPEC t xor t.q SPEC u.all = u[1] SPEC u.all",
        [T, T, F],
    ),
    "as in the flat and Boolean models that NuSMV writes": (
        "IVAR turn : {p, p.q}; VAR p.q.n[0].0 : boolean; DEFINE p.q.n[0] := p.q.n[0].0 ? 5 : 4; "
        "ASSIGN next(p.q.n[0].0) := turn = p.q; LTLSPEC G (turn = p <-> X p.q.n[0] = 4) SPEC p.q.n[0] = 4",
        [T, F],
    ),
    "... where bits follow their number": ("DEFINE n := n.0 ? 5 : 4; VAR n.0 : boolean; SPEC n > 3", [T]),
    "whole arrays compare by element": (
        "VAR a : array 0..1 of array 1..2 of boolean; INIT a[0] != a[1] TRANS next(a) = a "
        "SPEC a[1][2] -> AG a[1][2] SPEC a[0][1] != a[1][1] SPEC a[0][1] = a[1][1] -> a[0][2] != a[1][2]",
        [T, F, T],
    ),
    # Deadlocks and fairness
    "invariants see dead ends": (DYING + "INVARSPEC s != 2", [F]),
    "a path that ends leaves no proof of what it breaks": (
        DYING
        + "SPEC AG s != 2 LTLSPEC G s != 2 LTLSPEC G F s = 0 SPEC AG (s = 1 -> AX s = 0) SPEC AG EX TRUE",
        [None] * 5,
    ),
    "what it does not break holds": (
        DYING + "SPEC AG s <= 2 LTLSPEC G (s = 1 -> X s = 2) SPEC EG s = 0 LTLSPEC G (s = 1 -> F s = 2)",
        [T] * 4,
    ),
    "a deadlock counts although it is unfair": (DYING + "FAIRNESS s = 0 SPEC AG s != 2", [None]),
    "but it is no witness": (DYING + "SPEC EF s = 2 SPEC EX s = 1", [F, F]),
    "unfair states vanish": (STUCK + "SPEC AG s = 0 SPEC EF s = 1 INVARSPEC s = 0", [T, F, F]),
    "unfair initial states": ("VAR a : boolean; ASSIGN next(a) := a; FAIRNESS a SPEC a", [T]),
    "no fair state": ("FAIRNESS FALSE SPEC FALSE LTLSPEC FALSE INVARSPEC FALSE", [None, None, F]),
    "no initial state": ("INIT FALSE INVARSPEC FALSE SPEC TRUE", [None, None]),
    "several initial states": ("FROZENVAR b : boolean; SPEC EF b SPEC !EF b", [F, F]),
    "justice on inputs": (
        "IVAR i : boolean; VAR x : boolean; ASSIGN next(x) := i; JUSTICE i SPEC AG AF x",
        [T],
    ),
    "compassion": ("VAR q : boolean; COMPASSION (TRUE, q) LTLSPEC F q SPEC AF q", [T, F]),
    "compassion met by avoiding its premise": (
        "VAR p : boolean; q : boolean; INVAR !q COMPASSION (p, q) LTLSPEC F G !p LTLSPEC G F p",
        [T, F],
    ),
    "slices keep what blocks": (
        "VAR x : boolean; c : 0..1; ASSIGN init(x) := FALSE; next(x) := TRUE; TRANS next(c) = c + 2 "
        "VAR wide : word[20]; INVARSPEC !x SPEC AG !x LTLSPEC G !x",
        [T, None, None],
    ),
    # Assignments
    "no init, no next": ("VAR a : boolean; SPEC a SPEC AG (EX a & EX !a)", [F, T]),
    "x := e": (
        COUNTER + "VAR even : boolean; ASSIGN even := n mod 2 = 0; INVARSPEC even = (n in {0, 2})",
        [T],
    ),
    "chained": (COUNTER + "VAR y : 0..3; ASSIGN init(y) := n; next(y) := next(n); INVARSPEC y = n", [T]),
    "a guard keeps in range": ("VAR x : 0..3; ASSIGN next(x) := x < 3 ? x + 1 : 0; SPEC AF x = 0", [T]),
    "TRANS only blocks": ("VAR x : 0..3; TRANS next(x) = x + 1 SPEC FALSE", [None]),
    "an outer guard": ("VAR x : 0..1; SPEC case x = 0 : case x = 0 : TRUE; esac; TRUE : TRUE; esac", [T]),
    "unused codes": ("VAR x : {p, q, r}; SPEC case x = p : TRUE; x = q : TRUE; x = r : TRUE; esac", [T]),
    "an unused DEFINE": ("VAR x : 0..1; DEFINE d := case x = 0 : 1; esac; SPEC TRUE", [T]),
    "the first guard wins": ("SPEC case TRUE : 1; TRUE : 2; esac = 1", [T]),
    "excused division": ("VAR x : 0..3; SPEC x != 0 -> 4/x > 0 SPEC 4/x > 0 | x = 0", [T, T]),
    "excused index": (
        "VAR a : array 0..2 of boolean; i : 0..3; INIT a[0] & a[1] & a[2] SPEC i < 3 -> a[i]",
        [T],
    ),
    "INVAR removes states": (COUNTER + "INVAR n != 2 INVARSPEC n < 2 SPEC FALSE", [T, None]),
    "FROZENVAR": ("FROZENVAR k : 0..2; SPEC k = 1 -> AG k = 1 SPEC k = 0", [T, F]),
    # Numbers, words, enumerations and sets
    "C's division": ("SPEC -7/2 = -3 & 7/-2 = -3 & -7 mod 2 = -1 & 7 mod -2 = 1", [T]),
    "... of words": ("SPEC -0sd5_7 / 0sd5_2 = -0sd5_3 & -0sd5_7 mod 0sd5_2 = -0sd5_1", [T]),
    "no overflow": ("VAR x : 0..3; SPEC x * 1000 / 1000 = x SPEC 2147483647 + 1 > 0", [T, T]),
    "words wrap": ("SPEC 0ud4_15 + 0ud4_1 = 0ud4_0", [T]),
    "shifts": ("SPEC 0sb4_1000 >> 1 = 0sb4_1100 SPEC 0ub4_1111 << 4 = 0ub4_0", [T, T]),
    "word is unsigned": ("VAR w : word[4]; SPEC w >= 0ud4_0", [T]),
    "resize": ("SPEC resize(0sb4_0111, 3) = 0sb3_011 & resize(0sb4_1000, 3) = 0sb3_100", [T]),
    "conversions": (
        "SPEC toint(0sb2_11) = -1 & bool(2) & sizeof(extend(0h_f, 3)) = 7 & bool(word1(TRUE))",
        [T],
    ),
    "global constants": ("VAR s : {on, off}; t : {off, 1}; INIT s = t SPEC s = off", [T]),
    "outside the type": ("VAR s : {on, off}; x : 0..1; CONSTANTS other; SPEC s = other SPEC x != 7", [F, T]),
    "a choice at each use": (
        "VAR x : 1..2; y : 1..2; DEFINE d := {1, 2}; ASSIGN x := d; y := d; SPEC x = y",
        [F],
    ),
    "in is inclusion": ("SPEC {1, 2} in 1..3 SPEC 1..3 in {1, 2} SPEC 2 in 2", [T, F, T]),
    # Arrays
    "matrices": ("VAR i : 0..1; DEFINE m := [[1, 2], [3, 4]]; SPEC m[i][1 - i] = 2 + i", [T]),
    "whole arrays": (
        "VAR a : array -1..0 of 0..2; b : array -1..0 of 0..2; ASSIGN a := b; SPEC a[-1] = b[-1]",
        [T],
    ),
    "next of an element": ("VAR a : array 0..1 of boolean; i : 0..1; TRANS next(a[i]) SPEC AX a[i]", [T]),
    "word arrays": (
        "VAR m : array word[1] of word[2]; i : word[1]; SPEC READ(WRITE(m, i, 0ud2_3), i) = 0ud2_3",
        [T],
    ),
    # Modules
    "by name": ("VAR a : boolean; m : M(a); LTLSPEC G (a xor X a) SPEC AG m.p = a " + FLIP, [T, T]),
    "next of a parameter": (
        COUNTER + "VAR m : M(n + 1); LTLSPEC G m.d = next(n) + 1 MODULE M(e) DEFINE d := next(e);",
        [T],
    ),
    "self": ("VAR m : M(self); SPEC z MODULE M(o) DEFINE o.z := TRUE;", [T]),
    "bounds": ("VAR m : M(2); SPEC EF m.x = 4 MODULE M(n) VAR x : 0..n + k; DEFINE k := 2;", [T]),
    "once an instance": (
        "SPEC TRUE VAR a : M(TRUE); b : M(FALSE); SPEC TRUE MODULE M(p) SPEC p",
        [T, T, F, T],
    ),
    "never instantiated": ("SPEC TRUE MODULE M SPEC nonsense", [T]),
    "ISA": ("ISA M SPEC AG a MODULE M VAR a : boolean; INVAR a", [T]),
    "IN": ("VAR m : M; SPEC a IN m MODULE M VAR a : boolean; INIT a", [T]),
    # Inputs
    "inputs leave a state": (
        "IVAR i : boolean; VAR x : boolean; ASSIGN next(x) := i; LTLSPEC G (i <-> X x)",
        [T],
    ),
    "invariants on steps": ("IVAR i : boolean; TRANS !i INVARSPEC !i INVARSPEC i", [T, F]),
    "... with no step": ("IVAR i : boolean; TRANS FALSE INVARSPEC i", [T]),
    # Processes
    "main is a choice": ("VAR a : boolean; p : process M(a); SPEC AG (a -> EX a & EX !a) " + FLIP, [T]),
    "the nearest process": (
        "VAR p : process P; LTLSPEC G (p.running <-> p.a != next(p.a)) MODULE P VAR a : boolean; m : M(a); "
        + FLIP,
        [T],
    ),
    "shared variables": (
        "VAR a : boolean; p : process M(a); q : process M(a); LTLSPEC G (running <-> a = next(a)) " + FLIP,
        [T],
    ),
    "unassigned is free": (
        "VAR p : process M; LTLSPEC G (running -> p.v = next(p.v)) MODULE M VAR v : boolean;",
        [F],
    ),
    "TRANS always applies": (
        "VAR p : process M; q : process M; INVARSPEC p.v = q.v MODULE M VAR v : boolean; "
        "INIT !v TRANS next(v) = !v",
        [T],
    ),
    "a cycle needs one process": (
        "VAR a : boolean; b : boolean; p : process M(a, b); q : process M(b, a); INIT a = b INVARSPEC a = b "
        "MODULE M(mine, other) ASSIGN next(mine) := next(other);",
        [T],
    ),
    "starvation": ("VAR a : boolean; p : process M(a); LTLSPEC F p.running " + FLIP, [F]),
    "main is not made fair": (
        "VAR a : boolean; p : process M(a); LTLSPEC F p.running LTLSPEC F running "
        + FLIP
        + "FAIRNESS running",
        [T, F],
    ),
    "the selector": (
        "VAR a : boolean; p : process M(a); LTLSPEC G (_process_selector_ = p <-> p.running) " + FLIP,
        [T],
    ),
    # Past and bounded operators, COMPUTE
    "Y and Z": ("LTLSPEC Y TRUE LTLSPEC Z FALSE LTLSPEC !Y TRUE", [F, T, T]),
    "V and T": (ABC + "LTLSPEC G (a V b <-> !(!a U !b)) LTLSPEC G (a T b <-> !(!a S !b))", [T, T]),
    "future bounds": (ABC + "LTLSPEC F [1,2] a <-> X a | X X a LTLSPEC G [0,1] a <-> a & X a", [T, T]),
    "past bounds": (
        ABC + "LTLSPEC G (O [1,2] a <-> Y a | Y Y a) LTLSPEC G (H [1,2] a <-> Z a & Z Z a)",
        [T, T],
    ),
    "bounded until": (ABC + "LTLSPEC a U [1,2] b <-> a & X (b | a & X b)", [T]),
    "bounded CTL": (
        COUNTER + "SPEC EBF 0..2 n = 2 SPEC ABG 1..2 n = 1 SPEC A [n < 2 BU 0..2 n = 2] SPEC ABF 0..1 n = 2",
        [T, F, T, F],
    ),
    "COMPUTE": (
        COUNTER + "COMPUTE MIN [n = 1, n = 0] COMPUTE MAX [n > 0, n = 0] COMPUTE MIN [n = 0, FALSE]",
        [3, 3, "infinity"],
    ),
    "MAX": (
        "VAR a : boolean; COMPUTE MAX [a, !a] COMPUTE MAX [FALSE, a] COMPUTE MAX [a, FALSE]",
        ["infinity", "undefined", "undefined"],
    ),
    # PSL
    "PSL as LTL": (
        COUNTER + "PSLSPEC always (n == 1 -> next n = 2); PSLSPEC never n = 3; PSLSPEC G n = 0 -> FALSE;",
        [T, F, F],
    ),
    "PSL as CTL": (COUNTER + "PSLSPEC AG EF n = 3; PSLSPEC AG n = 0 -> FALSE;", [T, T]),
    "PSL's untils": (
        COUNTER + "PSLSPEC n < 2 until! n = 2; PSLSPEC n < 2 until!_ n = 2; "
        "PSLSPEC TRUE until FALSE; PSLSPEC [TRUE U FALSE];",
        [T, F, T, F],
    ),
    "PSL's before": (
        COUNTER + "PSLSPEC n = 1 before! n = 2; PSLSPEC n = 1 before n = 1; PSLSPEC n = 1 before_ n = 1;",
        [T, F, T],
    ),
    "PSL's nexts": (
        COUNTER + "PSLSPEC next![2](n = 2); PSLSPEC next_a[1:2](n = 1); PSLSPEC next_e[1:2](n = 1);",
        [T, F, T],
    ),
    "PSL's forall": (
        COUNTER + "PSLSPEC forall k in {0:3} : eventually! n = k; PSLSPEC forall k in {1, 4} : F n = k;",
        [T, F],
    ),
    "other PSL": (
        COUNTER + "PSLSPEC {n = 0; n = 1} |-> {TRUE}; PSLSPEC G AF n = 0; SPEC n = 0",
        [None, None, T],
    ),
}

REFUSED = {
    "VAR x : 0..3; SPEC x-1 = 0": "put spaces around",
    "VAR a : boolean; b : boolean; SPEC a->b": "put spaces around",
    "VAR T : boolean;": "'T' is a reserved word",
    "VAR count : 0..3;": "'count' is a reserved word",
    "VAR a : boolean; ASSIGN init(a) := 0;": "0 and 1 are not Booleans",
    "SPEC case 1 : TRUE; esac": "0 and 1 are not Booleans",
    "VAR x : 0..3; SPEC !x = 1": "'!' cannot take integer",
    "VAR a : boolean; SPEC AG F a": "another logic",
    "VAR a : boolean; LTLSPEC (G a) = a": "cannot stand inside '='",
    "VAR a : boolean; ASSIGN a := TRUE; init(a) := TRUE;": "clashes with",
    "VAR a : boolean; ASSIGN next(a) := a; next(a) := a;": "clashes with",
    ABC + "ASSIGN a := c ? b : TRUE; b := c ? TRUE : a;": "form a cycle",
    ABC + "ASSIGN next(a) := next(b); b := a;": "form a cycle",
    "DEFINE d := e; e := d;": "in terms of itself",
    ABC + "DEFINE d := next(a); TRANS next(d)": "cannot contain another next",
    "VAR x : 0..3; ASSIGN next(x) := x + 1; INVAR x < 3": "Cannot assign the value 4 to 'x' when x = 3",
    "VAR x : 0..3; ASSIGN init(x) := 0..4;": "Cannot assign the value 4",
    "VAR s : {p, q}; t : {q, r}; ASSIGN s := t;": "Cannot assign the value r to 's' when t = r",
    "VAR x : 0..1; INIT x = 0 ASSIGN next(x) := case x = 0 : 0; esac;": "not exhaustive.* when x = 1",
    "VAR x : 0..1; INVAR x = 0 SPEC case x = 0 : TRUE; esac": "not exhaustive",
    "VAR x : 0..1; TRANS x = 0 & case x = 0 : TRUE; esac": "not exhaustive",
    "VAR x : 0..3; SPEC 4 / x > 0": "Division by zero when x = 0",
    "VAR a : array 0..2 of boolean; i : 0..3; SPEC a[i]": "out of bounds when i = 3",
    "VAR a : array 0..2 of boolean; i : 0..2; ASSIGN next(a[i]) := TRUE;": "constant index",
    "FROZENVAR k : boolean; ASSIGN next(k) := k;": "frozen",
    ABC + "SPEC w << 5 = w": "cannot be shifted by 5",
    ABC + "SPEC w << v = w": "is shifted by",
    ABC + "SPEC w = 1": "Words and integers do not mix",
    "VAR s : {on, off}; on : boolean;": "also a constant",
    ABC + "SPEC x = {1, 2}": "A set can only be",
    "DEFINE d := {1, 2}; SPEC d + 1 = 2": "A set can only be",
    "INIT {TRUE, FALSE}": "A set can only be",
    "IVAR i : boolean; INIT i": "INIT cannot contain an input",
    "IVAR i : boolean; INVAR i": "INVAR cannot contain an input",
    "IVAR i : boolean; SPEC AG i": "cannot mention input",
    "IVAR i : boolean; TRANS next(i)": "cannot contain an input",
    "VAR p : process M; SPEC EF p.running MODULE M": "cannot mention input",
    "VAR speed : 0..3; SPEC sped = 0": "Did you mean 'speed'",
    "VAR a : boolean; DEFINE safe := AG a; SPEC safe": "DEFINE cannot contain a temporal operator",
    "VAR m : M(G TRUE); MODULE M(p) LTLSPEC p": "argument cannot contain a temporal operator",
    "VAR a : array 0..1 of boolean; b : array 1..2 of boolean; INIT a = b": "different indices",
    "VAR m : M; n : M; INIT m = n MODULE M": "cannot take array or instance",
    "VAR a.b : boolean; a : boolean; a : boolean;": "declared twice",
    "VAR n : integer;": "not finite",
    "VAR a : boolean\n b : boolean;": "model:3: Expected ';'.* line 2",
    "VAR m : M(1, 2); MODULE M(p)": "takes 1 arguments, not 2",
}

GROUPING = {
    "w :: v[0:0] = w :: (v[0:0])": "(w :: (v[0:0])) = (w :: (v[0:0]))",
    "-w :: v = w :: v": "((-w) :: v) = (w :: v)",
    "2 * 3 mod 4 = 7 mod 4 * 2": "((2 * 3) mod 4) = ((7 mod 4) * 2)",
    "2 + 3 mod 2 = 3": "(2 + (3 mod 2)) = 3",
    "w << 1 + 1 = w": "(w << (1 + 1)) = w",
    "x in {1} union {2}": "x in ({1} union {2})",
    "x < y = a": "(x < y) = a",
    "G x = 1": "G (x = 1)",
    "AG a -> b": "(AG a) -> b",
    "AG EF a & b": "(AG EF a) & b",
    "a U b U c": "(a U b) U c",
    "a & b U c": "a & (b U c)",
    "G a U b": "(G a) U b",
    "a | b xor c": "(a | b) xor c",
    "a | b ? b : c": "(a | b) ? b : c",
    "a ? b : c ? a : b": "a ? b : (c ? a : b)",
    "a ? b : c <-> a": "(a ? b : c) <-> a",
    "a <-> b -> c -> a": "(a <-> b) -> (c -> a)",
    "A [a & b U c | a]": "A [(a & b) U (c | a)]",
}


@pytest.mark.parametrize("library", ["cudd", "oxidd"])
@pytest.mark.parametrize("name", ANSWERS)
def test_answers(name, library):
    if library == "cudd":
        pytest.importorskip("dd.cudd")
    model, expected = ANSWERS[name]
    assert answers_of(check_text(model, library=library)) == expected


@pytest.mark.parametrize("model", REFUSED)
def test_refusals_name_the_place_and_the_cause(model):
    with pytest.raises(FalsumError, match=REFUSED[model]) as refusal:
        check_text(model)
    assert str(refusal.value).startswith(("model:2: ", "model:3: "))


@pytest.mark.parametrize("bare", GROUPING)
def test_precedence(bare):
    first, second = Source("MODULE main " + ABC, properties=[bare, GROUPING[bare]]).flat_model().properties
    assert first.formulas == second.formulas
    assert [*map(text, first.conditions)] == [*map(text, second.conditions)]


def test_properties_carry_their_name_instance_and_line():
    result = check_text("VAR m : M;\nSPEC NAME n1 := TRUE\nMODULE M\nLTLSPEC NAME own := G  TRUE -- why")
    assert [(r.kind, r.name, r.instance, r.line, r.text) for r in result] == [
        ("LTL", "m.own", "m", 5, "G TRUE"),
        ("CTL", "n1", None, 3, "TRUE"),
    ]
    assert result["n1"] is result[1]


def test_unsupported_psl_is_named():
    assert "'abort'" in check_text("VAR a : boolean; PSLSPEC (always a) abort a;")[0].reason


def test_the_diameter_counts_layers_and_the_states_leave_out_inputs():
    assert check_text("IVAR i : 0..4; " + COUNTER + "INVARSPEC n < 4", states=True).state_space == (4, 4)
    assert check_text("VAR w : word[70]; k : 0..2;", states=True).state_space == (3 * 2**70, 1)


@pytest.mark.parametrize(
    ("model", "kinds"),
    [
        (DYING + "SPEC AG s != 2", ["deadlock"]),
        ("INIT FALSE INVARSPEC FALSE", ["no-initial-state"]),
        ("VAR a : boolean; FAIRNESS FALSE LTLSPEC a", ["no-fair-path"]),
        (COUNTER + "INVAR n != 2 SPEC FALSE", ["deadlock", "no-fair-path"]),
        ("VAR q : boolean; COMPASSION (TRUE, q) SPEC AF q", ["compassion"]),
        ("LTLSPEC !Y TRUE", []),
        (STUCK + "SPEC AG s = 0", []),
    ],
)
def test_what_makes_a_verdict_hollow_stands_next_to_it(model, kinds):
    assert [caveat.kind for caveat in check_text(model)[0].caveats] == kinds


def test_a_deadlock_comes_with_the_way_to_it():
    assert check_text(DYING + "SPEC TRUE").caveats[0].trace["s"].tolist() == [0, 1, 2]


def test_a_model_without_properties_does_not_hold():
    result = check_text("VAR a : boolean;")
    assert (result.verdict, result.caveats[0].kind) == ("unknown", "no-property")


def test_the_preprocessor(tmp_path):
    macros = "#define N 2 /* lanes */\n#define JOINED(k) lane ## k\n#define NAMED(k) JOINED(k)\n"
    (tmp_path / "sizes.h").write_text(macros)
    (tmp_path / "m.smv").write_text(
        '#include "sizes.h"\n#define BOTH(a, \\\n b) (a & b)\n'
        "MODULE main\n#if N > 2 || !defined(N)\nnonsense\n"
        "#elif N * 2 == 4\nVAR NAMED(N) : 0..N; // N lanes\n#else\nnonsense\n#endif\n#undef N\n#ifndef N\n"
        "SPEC BOTH(EF lane2 = 2,\n TRUE)\nSPEC oops\n#endif\n"
    )
    with pytest.raises(FalsumError, match=r"m\.smv:16: Unknown name 'oops'"):
        Source.of(tmp_path / "m.smv").flat_model()
    source = Source.of(tmp_path / "m.smv")
    model = source._replace(text=source.text.replace("SPEC oops", "")).flat_model()
    assert model.variables["lane2"].values == range(3)
    assert [prop.text for prop in model.properties] == ["(EF lane2 = 2 & TRUE)"]


def test_a_window_in_minutes_is_not_taken_for_steps(tmp_path):
    (tmp_path / "m.smv").write_text("MODULE main VAR a : boolean;")
    with pytest.raises(FalsumError, match="takes no unit"):
        Source.of(tmp_path / "m.smv", [parse("always[0,1min] a")])
