"""`falsum.check`, `falsum check` and recorded checks, on the examples."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.resources import files

import pytest

from falsum.checking.api import check
from falsum.checking.boolean import BooleanSystem
from falsum.checking.drawing import draw_bdd, draw_states
from falsum.cli.main import main
from falsum.errors import FalsumError
from falsum.logic import formula as f
from falsum.logic.parser import parse
from falsum.runs.checks import load_check
from falsum.runs.folder import RunFolder

EXAMPLES = files("falsum.models") / "examples"
TWO_BITS = BooleanSystem(init="p xor q", trans="(p & !q -> q' & !p') & (q & !p -> p' & q') & (p & q->p')")


def verdicts(result):
    return [one.verdict for one in result]


def test_a_system_from_constraints_with_properties_as_text_or_trees():
    both = f.And((f.Proposition("p"), f.Proposition("q")))
    properties = [
        "p | q",
        "AG p",
        "G (q -> p')",
        parse("eventually[0,2] (p and q)"),
        f.SomePath(f.Always(both)),
    ]
    result = check(TWO_BITS, properties)
    assert [one.kind for one in result] == ["INVAR", "CTL", "LTL", "LTL", "CTL"]
    assert verdicts(result) == ["holds", "violated", "holds", "holds", "violated"]
    assert (result.reachable_states, result.diameter, result.verdict) == (3, 2, "violated")


def test_the_examples():
    assert verdicts(check(EXAMPLES / "two_bits.smv")) == ["holds"] * 2
    mutex = check(EXAMPLES / "mutex.smv", library="oxidd", engine="bdd")
    assert {(one.verdict, one.engine) for one in mutex} == {("holds", "BDD (OxiDD)")}


def test_a_deadlock_takes_away_only_the_proofs_that_it_breaks():
    counter = BooleanSystem(init="!p", trans="!p")
    assert (
        verdicts(check(counter, ["AG !p", "G !p", "G (p | !p)", "EG !p"])) == ["unknown"] * 2 + ["holds"] * 2
    )


def test_states_are_counted_on_demand_if_the_properties_did_not_need_them(tmp_path):
    (tmp_path / "m.smv").write_text("MODULE main VAR a : boolean; w : word[20]; INVARSPEC a | !a")
    result = check(tmp_path / "m.smv")
    assert result.state_space is None
    assert (result.reachable_states, result.diameter) == (2**21, 1)


def test_a_sat_engine_still_reports_a_deadlock_and_says_what_it_cannot_take():
    invariant, ctl = check(BooleanSystem(init="p", trans="p & !p'"), ["p | !p", "EF p"], engine="ic3")
    assert (invariant.verdict, invariant.engine, invariant.caveats[0].kind) == ("holds", "IC3", "deadlock")
    assert ctl.verdict == "unknown"
    assert "use the engine 'bdd'" in ctl.reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "bbd"}, "Did you mean 'bdd'"),
        ({"seconds": 0}, "positive"),
        ({"library": "buddy"}, "BDD library"),
        ({"properties": "AG r"}, "property 1:1: Unknown name 'r'"),
        ({"fair": True}, "for Promela"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(FalsumError, match=message):
        check(TWO_BITS, **options)


def test_a_script_needs_no_main_guard_and_loads_nothing_heavy(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys\nfrom falsum.cli.main import main\nprint('started')\n"
        f"status = main(['check', {str(EXAMPLES / 'shift_logic.smv')!r}])\n"
        "print(status, {'numba', 'scipy', 'pandas', 'mlflow', 'hydra', 'dd'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path).stdout
    assert output.count("started") == 1
    assert "1 violated, 1 holds" in output
    assert output.endswith("1 set()\n")
    assert list(tmp_path.iterdir()) == [script]


def test_the_exit_status_is_a_gate(capsys):
    model = str(EXAMPLES / "two_bits.smv")
    assert main(["check", model, "--json", "--states"]) == 0
    assert json.loads(capsys.readouterr().out)["reachable_states"] == 3
    assert main(["check", model, "--engine", "bmc", "--depth", "3"]) == 3
    assert main(["check", "absent.smv"]) == 2


def test_a_report_overwrites_no_model_and_repeats_its_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (EXAMPLES / "two_bits.smv").read_text()
    for name in ("a.smv", "b.smv"):
        (tmp_path / name).write_text(text)
    assert main(["check", "--report", "a.smv", "b.smv"]) == 2
    assert (tmp_path / "a.smv").read_text() == text
    for _ in range(2):
        options = ["--engine", "bmc", "--depth", "3", "--report", "new/r.html", "--draw-states", "new/s.dot"]
        assert main(["check", "a.smv", *options]) == 3
    assert "falsum check a.smv --engine bmc --depth 3" in (tmp_path / "new/r.html").read_text()


def test_macros_and_include_folders_reach_an_smv_model(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/top.h").write_text("#define TOP 3\n")
    (model := tmp_path / "m.smv").write_text(
        '#include "top.h"\nMODULE main VAR n : 0..TOP;\n#ifdef ON\nINVARSPEC n < LIMIT\n#endif\n'
    )
    words = ["check", str(model), "-I", str(tmp_path / "lib")]
    assert main(words) == 3
    assert main([*words, "-DON", "-DLIMIT=3"]) == 1
    assert check(model, define={"ON": 1, "LIMIT": 4}, include=tmp_path / "lib").verdict == "holds"


def test_a_recorded_check_keeps_its_rounds_and_its_evidence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = [
        "strategy=bdd",
        "budget.seconds=60",
        "properties=['AG EF gear = 4 & gear = 2']",
    ]
    assert main([f"model={EXAMPLES / 'shift_logic.smv'}", *settings]) == 0
    run = RunFolder.open("latest")
    assert [one["verdict"] for one in run.result["properties"]] == ["holds", "violated", "violated"]
    assert sum(record["bdd_frontier_states"] for record in run.records()) == run.result["reachable_states"]
    assert (run.path / "counterexamples/2.csv").exists()
    assert (run.path / "report.html").exists()
    with closing(sqlite3.connect("runs/mlflow.db")) as store:
        (points,) = store.execute("SELECT count(*) FROM metrics WHERE key = 'bdd_frontier_nodes'").fetchone()
    assert points == run.result["diameter"]
    hunting = load_check(run)["no_hunting"]
    assert isinstance(hunting.formula, f.Always)
    assert hunting.counterexample.loop is not None
    shifted = hunting.counterexample["gear"].tolist().index(2)
    assert hunting.trace_back("gear", shifted)[0].rule == "next(gear) := gear + 1 when shift_up"


def test_drawings(tmp_path):
    graph = draw_states(TWO_BITS, tmp_path / "states.dot")
    assert (tmp_path / "states.dot").read_text() == graph
    assert (graph.count("label="), graph.count("peripheries=2"), graph.count("->")) == (3, 2, 4)
    assert draw_bdd(TWO_BITS).count("dashed") == 2  # p | q has one node a variable
    assert "p'" in draw_bdd(TWO_BITS, "transitions")
    with pytest.raises(FalsumError, match="Too large to draw"):
        draw_states(BooleanSystem(variables=[f"v{k}" for k in range(12)]))
