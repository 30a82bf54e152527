"""Circuits in AIGER: their meaning, their files and their counterexamples."""

import pickle
import random
import re
from contextlib import suppress
from importlib.resources import files

import pytest
from checking.circuits import RandomCircuit
from checking.running import answers_of, check_here

from falsum.checking.api import check, read_model
from falsum.checking.frontends.aiger.reader import read_graph
from falsum.checking.frontends.aiger.writer import as_binary
from falsum.checking.frontends.model import ReplayError
from falsum.checking.replay import Replay
from falsum.checking.settings import Preprocessing
from falsum.checking.system import Witness
from falsum.cli.main import main
from falsum.errors import FalsumError
from falsum.report.terminal import print_check
from falsum.runs.checks import load_check
from falsum.runs.folder import RunFolder

# `second` follows `first`, which follows `go`. It is bad if `second` is set and `go` comes again.
SHIFT = "aag 4 1 2 0 1 1\n2\n4 2\n6 4\n8\n8 6 2\ni0 go\nl0 first\nl1 second\nb0 clash\nc\ni7 no symbol\n"


@pytest.fixture
def load(tmp_path):
    def load(content, *properties):
        (path := tmp_path / "c.aag").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_model(path, properties, Preprocessing())

    return load


@pytest.mark.parametrize("seed", range(40))
def test_random_circuits_get_the_answers_of_enumeration(load, seed):
    circuit = RandomCircuit(seed)
    expected = circuit.answers()
    result = check_here(load(circuit.text))
    assert answers_of(result) == expected
    assert answers_of(check_here(load(circuit.text), "ic3", depth=20))[:2] == expected[:2]
    for bad, one in zip(circuit.bad, result, strict=False):
        if trace := one.counterexample:
            last = [
                [bool(trace[f"{kind}{k}"][-1]) for k in range(len(own))]
                for kind, own in (("l", circuit.latches), ("i", circuit.inputs))
            ]
            assert all(circuit.values(*last)[literal] for literal in (bad, *circuit.constraints))


def test_the_binary_form(load):
    inputs = 100  # so that a difference takes two bytes
    model = load(b"aig 102 %d 1 1 1\n204 202\n202\n\xc8\x01\x01i99 last\nc\x00\xff" % inputs)
    assert (model.graph.gates, model.graph.latches) == ([(4, 3)], [(204, None)])
    assert (model.inputs[-1], model.properties[0].name) == ("last", "o0")
    assert load(as_binary(model.graph)).graph.gates == [(4, 3)]


def test_outputs_are_bad_states_only_where_the_file_states_no_property(load):
    assert answers_of(check_here(load("aag 1 1 0 2 0\n2\n0\n2\n"))) == [True, False]
    assert answers_of(check_here(load("aag 1 1 0 1 0 1\n2\n2\n0\n"))) == [True]
    assert check_here(load("aag 0 0 0 0 0\n")).verdict == "unknown"


def test_a_constraint_counts_up_to_the_bad_state_and_no_further(load):
    counter = "aag 2 0 2 0 0 1 1\n2 1\n4 2\n{bad}\n{constraint}\n"  # 2 is set from step 1, and 4 from step 2
    assert answers_of(check_here(load(counter.format(bad=2, constraint=5)))) == [False]
    kept_out = check_here(load(counter.format(bad=4, constraint=5)))
    assert (answers_of(kept_out), kept_out.caveats) == ([True], ())
    assert answers_of(check_here(load(counter.format(bad=4, constraint=2)))) == [None]


def test_a_counterexample_ends_in_the_bad_state_and_is_traced_to_the_inputs(load):
    clash = pickle.loads(pickle.dumps(check_here(load(SHIFT))))["clash"]
    assert clash.counterexample["second"].tolist() == [False, False, True]
    assert [(o.name, o.step, o.rule) for o in clash.trace_back("clash", 2)] == [
        ("clash", 2, "follows from go & second"),
        ("go", 2, "an input"),
        ("second", 2, "follows from first, a step earlier"),
        ("first", 1, "follows from go, a step earlier"),
        ("go", 0, "an input"),
    ]


def test_a_loop_is_explained_by_its_own_steps(capsys):
    arbiter = files("falsum.models") / "examples/arbiter.aag"
    print_check(result := check_here(read_model(arbiter, ["G (req1 -> F grant1)"], Preprocessing())))
    last = result[1].counterexample.time.size - 1
    in_the_loop = capsys.readouterr().out.partition("Why it stays so in the loop:")[2]
    assert re.search(rf"req\d is .*\b{last}: an input", in_the_loop)


def test_signals_with_the_same_symbol_stay_apart(load):
    (result,) = check_here(load("aag 4 3 0 0 1 1\n2\n4\n6\n8\n8 2 5\ni0 x\ni1 x\ni2 time\nb0 x\n"))
    values = {name: bool(values[0]) for name, values in result.counterexample.items() if "time" not in name}
    assert values == {"x": True, "x#i1": False, "x#b0": True}


def test_properties_can_be_given_over_the_symbols(load):
    given = ["G (go -> F[2,2] second)", "G (go -> X second)", "first | !first", "G (clash & !go -> first)"]
    result = check_here(load(SHIFT, *given), vacuity="full")
    assert answers_of(result) == [False, True, False, True, True]
    assert (result[1].vacuous, result[4].vacuous) == (None, "first")
    for text, message in (
        ("G frist", "mean 'first'"),
        ("G go > 1", "Boolean"),
        ("F[0,0.5] go", "whole steps"),
    ):
        with pytest.raises(FalsumError, match=message):
            load(SHIFT, text)


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        (["101", "110"], "reset value"),
        (["100", "101", "110"], "next value"),
        (["100", "010", "001", "000"], "does not break"),
    ],
)
def test_replay_rejects_a_false_run(load, steps, fault):
    model = load(SHIFT)
    system, (goal,) = model.compile(float("inf"))
    run = Witness([{bit: on == "1" for bit, on in zip(model.bits, step, strict=True)} for step in steps])
    with pytest.raises(ReplayError, match=fault):
        Replay(model, system, run, goal)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "c.aag:1: The file ends where the header"),
        ("MODULE main", "starts with 'aig' or 'aag'"),
        ("aag 1 1 0 0\n", "5 to 9 numbers"),
        ("aag 1 2 0 0 0\n", r"M = 1, but I \+ L \+ A = 2"),
        ("aig 999999999 999999999 0 0 0\n", "the limit is 200,000"),
        ("aig 999999999 0 0 0 999999999\n", "the limit is 2,000,000"),
        ("aag 0 0 0 0 0 0 0 1\n999999999\n", "the limit is 100,000"),
        ("aag 1 1 0 0 0\n3\n", ":2: .* even literal"),
        ("aag 2 2 0 0 0\n2\n2\n", ":3: .* already defined on line 2"),
        ("aag 1 1 0 1 0\n2\n4\n", ":3: .* up to 3, not 4"),
        ("aag 2 1 0 1 0\n2\n5\n", ":3: The literal 4 is no input"),
        ("aag 2 1 1 0 0\n2\n4 2 2\n", "resets to 0, to 1 or"),
        ("aag 2 0 0 1 2\n2\n2 4 1\n4 3 1\n", ":3: The gate 2 depends on itself"),
        ("aag 1 1 0 1 0\n2\n2\n3\n", ":4: .* counts right"),
        ("aag 1 1 0 0 0\n2\ni1 x\n", "has no i1"),
        ("aig 2 1 0 1 1\n4\n\x02", "ends in AND gate 1 of 1"),
        ("aig 2 1 0 1 1\n4\n\x00\x02", "reads no earlier literal"),
        ("aig 2 1 0 1 1\n4\n\x02\x03", "reads no earlier literal"),
    ],
)
def test_a_malformed_file_is_refused_with_its_place(load, content, message):
    with pytest.raises(FalsumError, match=message):
        load(content)


def test_a_damaged_file_is_read_or_refused(load, tmp_path):
    rng = random.Random(0)
    for seed in range(12):
        load(text := RandomCircuit(seed, liveness=seed % 2).text)
        for whole in (text.encode(), as_binary(read_graph(tmp_path / "c.aag"))):
            for _ in range(10):
                at, junk = (
                    rng.randrange(len(whole)),
                    bytes(rng.choices(b"0129 \n\x00\x80\xffci-", k=rng.randint(0, 2))),
                )
                with suppress(FalsumError):
                    load(whole[:at] + junk + whole[at + rng.choice([0, 1, 1, 999]) :]).compile(float("inf"))


def test_a_circuit_from_python_the_command_line_and_as_a_recorded_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shift.aag").write_text(SHIFT, newline="\r\n")
    result = check("shift.aag")
    assert (result.verdict, result.reachable_states) == ("violated", 4)
    assert main(["check", "shift.aag"]) == 1
    assert "go is TRUE at step 0, TRUE at step 2: an input" in capsys.readouterr().out
    assert main(["model=shift.aag", "model.evidence=true", "tracking.mlflow=false"]) == 0
    run = RunFolder.open("latest")
    assert load_check(run)["clash"].trace_back("second", 2)[0].rule == "follows from first, a step earlier"
    assert "follows from first" in (run.path / "report.html").read_text()
    assert (run.path / "evidence/1.aiw").read_text().split("\n")[1:5] == ["1", "b0", "00", "1"]


def test_a_name_finds_one_result(load):
    result = check_here(load("aag 1 1 0 0 0 3 0 1\n2\n0\n2\n2\n1\n2\nb0 x\nb1 y\nb2 y\nj0 x\n"))
    assert (result["x"].verdict, result["x#j0"].verdict) == ("holds", "violated")
    with pytest.raises(FalsumError, match="Several properties have the name 'y'"):
        result["y"]


def test_a_symbol_outranks_the_position_that_it_spells(load):
    result = check_here(load("aag 2 1 1 0 0\n2\n4 4\nl0 i0\n", "!i0", '!"i0#i0"'))
    assert answers_of(result) == [True, False]
