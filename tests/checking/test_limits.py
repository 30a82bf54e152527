"""Budgets end in `unknown`; absurd or broken input ends in a clear error."""

import random
import re
import subprocess
import sys
import time
from functools import partial
from importlib.resources import files

import psutil
import pytest
from checking.generator import random_model
from checking.running import answers_of, check_text

from falsum.checking.api import check
from falsum.checking.frontends.smv.compiler import compile_model
from falsum.checking.frontends.smv.reader import Source
from falsum.checking.frontends.smv.syntax import deep_recursion
from falsum.errors import FalsumError

BLOW_UP = (
    "MODULE main VAR a : word[40]; b : word[40]; c : word[40]; ASSIGN next(c) := a * b;\n"
    "SPEC AG EF c = 0ud40_7\nINVARSPEC a * (b + c) = a * b + a * c\n"
)
DEEP = "VAR n : 0..99; ASSIGN init(n) := 0; next(n) := (n + 1) mod 100; INVARSPEC n < 99"


@pytest.fixture
def blow_up(tmp_path):
    (tmp_path / "blow_up.smv").write_text(BLOW_UP)
    return tmp_path / "blow_up.smv"


def test_a_blow_up_is_unknown_and_leaves_no_process(blow_up):
    before = set(psutil.Process().children(recursive=True))
    result = check(blow_up, seconds=1.5)
    assert [(one.verdict, one.reason) for one in result] == [("unknown", "the budget of 1.5 s is spent")] * 2
    assert set(psutil.Process().children(recursive=True)) <= before


def test_the_memory_budget_ends_it_too(blow_up):
    assert all("budget of 10 MB" in one.reason for one in check(blow_up, memory=10, engine="bdd", seconds=60))


def eventually(fact, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := fact()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_engines_die_with_a_killed_caller(blow_up):
    script = "import sys; from falsum.checking.api import check; check(sys.argv[1], engine='bdd', seconds=90)"
    with subprocess.Popen([sys.executable, "-c", script, blow_up]) as caller:
        try:
            children = partial(psutil.Process(caller.pid).children, recursive=True)
            engines = eventually(lambda: [child for child in children() if child.num_threads() > 1])
        finally:
            caller.kill()
    eventually(lambda: all(map(has_ended, engines)))


@pytest.mark.parametrize("engine", ["bdd", "bmc", "induction", "ic3"])
def test_a_depth_bound_is_never_a_proof(engine):
    assert answers_of(check_text(DEEP, engine, depth=5)) == [None]
    assert answers_of(check_text(DEEP, engine, depth=110)) == [False]


ABSURD = {
    "contains itself": "VAR m : M; MODULE M VAR n : N; MODULE N VAR m : M;",
    "'M' contains itself": "ISA M MODULE M ISA M",
    "more than 100,000 variables": "VAR m : M0; "
    + "".join(f"MODULE M{k} VAR a : M{k + 1}; b : M{k + 1}; " for k in range(40))
    + "MODULE M40",
    "array elements": "VAR a : array 0..999 of array 0..999999 of boolean;",
    "at most 4,294,967,296 values": "VAR x : 0..99999999999999999999;",
    "is empty": "VAR x : 3..1;",
    "1 to 4096 bits": "VAR w : word[1000000];",
    "at most 1300 digits": "SPEC " + "9" * 5000 + " > 0",
    "nested more than 10,000": "SPEC " + "(" * 20_000 + "TRUE" + ")" * 20_000,
    "more than 30,000 deep": "SPEC 1" + " + 1" * 40_000 + " > 0",
    "nested 200 deep": "LTLSPEC " + "X " * 5000 + "TRUE",
    "at most 10,000": "LTLSPEC F [0, 1000000000] TRUE",
    "more than 4096 bits": "DEFINE d0 := 7; "
    + "".join(f"d{k + 1} := d{k} * d{k}; " for k in range(60))
    + "SPEC d60 > 0",
    "Macros expand": "#define A0 x x\n" + "".join(f"#define A{k + 1} A{k} A{k}\n" for k in range(40)) + "A40",
    "never closed": "/-- SPEC FALSE",
}


@pytest.mark.parametrize("message", ABSURD)
def test_absurd_models_are_refused(message):
    with pytest.raises(FalsumError, match=message):
        check_text(ABSURD[message])


def test_generated_depth_below_the_limits_is_checked():
    chain = "".join(f"d{k} := !d{k + 1};\n" for k in range(5000))
    model = f"VAR a : boolean; x : 0..4294967295; DEFINE {chain} d5000 := a;\n"
    model += "INVARSPEC d0 != a INVARSPEC " + "(" * 3000 + "x >= 0" + ")" * 3000
    result = check_text(model)
    assert answers_of(result) == [False, True]
    assert len(result[0].trace_back("d0 != a", 0)) == 12


def mutated(seed):
    rng = random.Random(seed)
    examples = sorted(
        path for path in files("falsum.models").joinpath("examples").iterdir() if path.name.endswith(".smv")
    )
    text = rng.choice(examples).read_text() if seed % 2 else random_model(seed)
    words = re.findall(r"\w+|\s+|:=|\.\.|.", re.sub("--.*", "", text))
    odd = 'self next init ( ) [ ] { } . ; : :: ? - 0 99 0ud3_9 0sb2_1 " \n#'
    odd += " array of process word PSLSPEC IN ISA main"
    odd += " union in U A G AG count resize READ WRITE esac MODULE DEFINE CONSTANTS running forall \x00 é"
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(words))
        words[at : at + rng.randint(0, 2)] = [f" {rng.choice(rng.choice([words, words, odd.split(' ')]))} "]
    return "".join(words)


def test_damaged_models_get_a_result_or_an_error_with_a_place():
    refusals = []
    for seed in range(600):
        try:
            with deep_recursion():
                compile_model(Source(mutated(seed)).flat_model(), float("inf"))
        except FalsumError as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < 600
    assert all(re.match(r"model:\d+: ", message) for message in refusals)


@pytest.mark.parametrize("saved", [b"\xef\xbb\xbf%s", b"-- caf\xe9\r\n%s\r\n", b"-- old\r%s\r", b"\t%s\x0c"])
def test_files_as_editors_save_them(saved, tmp_path):
    (tmp_path / "m.smv").write_bytes(saved % b"MODULE main SPEC FALSE")
    assert [prop.text for prop in Source.of(tmp_path / "m.smv").flat_model().properties] == ["FALSE"]
