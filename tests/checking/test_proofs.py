"""The evidence for proofs, checked by programs that share nothing with Falsum."""

import subprocess

import pytest
from checking.circuits import RandomCircuit
from checking.generator import random_model
from checking.running import check_here, check_text
from pysat.formula import CNF
from pysat.solvers import Minisat22

from falsum.checking.api import read_model
from falsum.checking.circuit import FALSE, TRUE
from falsum.checking.evidence import write_evidence
from falsum.checking.frontends.smv.frontend import SmvModel
from falsum.checking.frontends.smv.reader import Source
from falsum.checking.settings import Preprocessing, abc_program
from falsum.checking.system import Certificate
from falsum.cli.main import main

# 2 leads to 3, but cannot be reached: so the property is not inductive by itself.
MODEL = "MODULE main VAR n : 0..3; ASSIGN init(n) := 0; next(n) := n < 2 ? 1 : 3; INVARSPEC n != 3\n"
needs_abc = pytest.mark.skipif(not abc_program(), reason="pyosys is not installed")


def solvable(folder):
    """The problems in the folder that have a solution."""
    paths = sorted(folder.glob("*.cnf"))
    return [path.stem for path in paths if Minisat22(bootstrap_with=CNF(from_file=str(path))).solve()]


def abc(script, folder):
    return subprocess.run([abc_program(), "-q", script], cwd=folder, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "engine", ["bdd", "induction", "ic3", pytest.param("abc", marks=[needs_abc, pytest.mark.slow])]
)
def test_every_engines_proofs_of_invariants_are_confirmed(tmp_path, engine):
    proved = 0
    for seed in range(4 if engine == "abc" else 12):
        result = check_text(random_model(seed), engine, depth=12, evidence=tmp_path)
        assert solvable(tmp_path) == []
        assert {path.name for path in tmp_path.iterdir()} == {name for one in result for name in one.evidence}
        for one in result:
            assert bool(one.evidence) <= (one.verdict == "holds")
            if one.verdict == "holds":
                assert one.evidence or (one.kind != "INVAR" and "No evidence" in one.notes[-1])
            proved += bool(one.evidence)
    assert proved >= 3


def test_a_wrong_invariant_fails_the_right_problem(tmp_path):
    model = SmvModel(Source(MODEL))
    system, (goal,) = model.compile(float("inf"))
    (low, high), bad = system.state_bits, -goal.atoms["n != 3"]
    for invariant, k, failing in (
        (-high, 1, []),
        (-bad, 1, ["1-consecution"]),
        (-bad, 2, []),
        (FALSE, 1, ["1-initiation"]),
        (system.circuit.both(-low, -high), 2, ["1-initiation"]),
        (TRUE, 1, ["1-safety"]),
    ):
        proof = Certificate(system.circuit, [low, high], [], system.init, system.trans, bad, invariant, k)
        write_evidence(tmp_path, model, system, model.properties, {0: proof})
        assert solvable(tmp_path) == failing


@needs_abc
def test_abc_proves_a_witness_circuit_by_one_step_of_induction(tmp_path):
    # The last of three latches in a row is bad. The first keeps its value, so induction needs a lemma.
    (path := tmp_path / "row.aig").write_text("aig 3 0 3 0 0 1\n2\n2\n4\n6\n")
    script = "read_aiger {}; ind -F 2"
    assert "Networks are equivalent" not in abc(script.format("row.aig"), tmp_path)
    for engine in ("bdd", "ic3", "abc"):
        (result,) = check_here(read_model(path, [], Preprocessing()), engine, evidence=tmp_path)
        assert "witness.aig" in result.evidence
        assert "Networks are equivalent" in abc(script.format("witness.aig"), tmp_path)
        assert "UNSAT" in abc("dsat 1-consecution.cnf", tmp_path)


@pytest.mark.slow
def test_the_proofs_of_random_circuits_are_confirmed(tmp_path):
    witnesses = 0
    for seed in range(25):
        (path := tmp_path / "c.aag").write_text(RandomCircuit(seed, liveness=False).text)
        result = check_here(read_model(path, [], Preprocessing()), "ic3", evidence=tmp_path)
        assert solvable(tmp_path) == []
        assert (tmp_path / "witness.aig").exists() == (result.verdict == "holds")
        witnesses += result.verdict == "holds"
    assert witnesses >= 3


def test_old_evidence_goes_and_the_users_files_stay(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (model := tmp_path / "m.smv").write_text(MODEL)
    assert main(["check", "m.smv", "--evidence", "."]) == 0
    assert "1-consecution.cnf" in capsys.readouterr().out
    model.write_text(MODEL.replace("n != 3", "n != 1"))
    assert main(["check", "m.smv", "--evidence", "."]) == 1
    assert list(tmp_path.iterdir()) == [model]
    (own := tmp_path / "1-safety.cnf").write_text("p cnf 0 0\n")
    assert main(["check", "m.smv", "--evidence", "."]) == 2
    assert main(["check", "--evidence", "m.smv", "m.smv"]) == 2
    assert own.read_text() == "p cnf 0 0\n"
