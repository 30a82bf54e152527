"""The run folder, and a search's record in it."""

import json
import math
import tempfile
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from cli.harness import calls, untimed, write
from hypothesis import given, settings
from hypothesis import strategies as st

from falsum import compose, shrink
from falsum import load_model as load_any
from falsum.errors import FalsumError
from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.logic.trace import Trace
from falsum.runs.counterexamples import trace_csv
from falsum.runs.credentials import conceal, reveal
from falsum.runs.folder import RunFolder, as_yaml, find_runs
from falsum.runs.journal import read_arrays, to_json
from falsum.runs.observations import Recorder, history
from falsum.runs.searches import load_result
from falsum.runs.sources import sources
from falsum.search.strategy import Observation, Proposal
from falsum.systems.catalog import load_model
from falsum.systems.variables import Input, Parameter
from falsum.workflows.falsify import falsify
from falsum.workflows.jobs import resume
from falsum.workflows.jobs import run as run_job
from falsum.workflows.replay import replay
from falsum.workflows.track import track

numbers = st.floats(allow_nan=False)
texts = st.lists(st.sampled_from(["NaN", "Infinity", '"', "\\", "é", "\n"]), max_size=4).map("".join)


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


@given(st.dictionaries(texts, numbers | texts, max_size=4))
def test_json_is_strict_and_exact(value):
    assert strictly(to_json({**value, "Infinity": math.nan})) == {**value, "Infinity": None}


@settings(max_examples=25)
@given(st.lists(st.tuples(numbers, numbers, st.booleans(), st.none() | st.integers(0, 9)), max_size=4))
def test_observations_come_back_as_they_were(drawn):
    observations = []
    for margin, level, flag, seed in drawn:
        stimulus = Stimulus({"u": Waveform((0.0, 0.1), (level, 1 / 3), "pchip")}, {"p": level}, seed)
        proposal = Proposal(stimulus, "x", {"chance": level}, (level,) * flag)
        each = (Observation(proposal, level), Observation(proposal, margin, flag)) * flag
        observations.append(Observation(proposal, margin, flag, (margin, level), level, flag, each=each))
    with tempfile.TemporaryDirectory() as root, RunFolder.create(root, "search", {}) as run:
        recorder = Recorder(run)
        for observation in observations:
            recorder(observation)
        assert list(history(run)) == observations
        assert [one.proposal.stimulus.seed for one in history(run)] == [seed for *_, seed in drawn]


def test_a_journal_cut_at_any_byte_keeps_its_whole_records(tmp_path):
    with RunFolder.create(tmp_path, "search", {}) as run:
        for i in range(2):
            run.append({"i": i}, np.full(2, i))
    whole, arrays = (run.path / "journal.jsonl").read_bytes(), (run.path / "digests.bin").read_bytes()
    for size in range(0, len(whole) + 1, 3):
        (run.path / "journal.jsonl").write_bytes(whole[:size])
        (run.path / "digests.bin").write_bytes(arrays)
        with run.reopen({}):
            run.append({"i": 9}, None, np.full(3, 9))
        records = list(run.records())
        assert [record["i"] for record in records] == [*range(whole[:size].count(b"\n")), 9]
        assert [record["step"] for record in records] == [*range(1, len(records) + 1)]
        assert read_arrays(run.path, records[-1])[1].tolist() == [9, 9, 9]


def test_status_follows_how_the_block_ended(tmp_path):
    for stop, status in (RuntimeError, "failed"), (KeyboardInterrupt, "interrupted"):
        with pytest.raises(stop), RunFolder.create(tmp_path, "search", {}) as run:
            assert RunFolder(run.path).status == "running"
            raise stop
        assert RunFolder(run.path).status == status


def test_a_run_is_found_by_path_part_or_latest(tmp_path):
    for label in ("../at1 <a>", "at2"):
        with RunFolder.create(tmp_path, "search", {}, label) as run:
            assert run.path.parent == tmp_path
    first, second = find_runs(tmp_path)
    for name, found in (first.path, first), ("at1-a", first), (second.name, second):
        assert RunFolder.open(name, tmp_path).path == found.path
    first.update(started="2999-01-01T00:00:00.000+00:00")
    assert RunFolder.open("latest", tmp_path).path == first.path
    with pytest.raises(FalsumError, match="fits 2 runs"):
        RunFolder.open("-at", tmp_path)
    first.update(format=2)
    with pytest.raises(FalsumError, match="format 2"):
        _ = RunFolder(first.path).kind


def test_tracking_from_python_changes_nothing_and_can_be_read_back(project):
    model, formulas = load_model("ramp.py:model"), {"a": "always(y < 6)", "b": "always(y < 100)"}
    plain = falsify(model, formulas, "random", budget=30, seed=3)
    assert not Path("runs").exists()
    _, run = track(model, formulas, strategy="random", budget=10, seed=3, mlflow=False)
    result, run = track(model, formulas, strategy="random", budget=30, seed=3, mlflow=False, resume=run.path)
    Path("ramp.py").unlink()
    loaded = load_result(RunFolder.open("latest"))
    for one in (result, loaded):
        assert one.progress.tolist() == plain.progress.tolist() and one.reason == plain.reason
        for name, own in one.requirements.items():
            assert own.verdict == plain.requirements[name].verdict
            assert np.array_equal(own.closest.trace["y"], plain.requirements[name].closest.trace["y"])
    assert len(calls()) == 30 + 30 + 1 and plain.verdict == "violated"  # resuming checks the model once
    lows = [(r["step"], r["robustness"]) for r in untimed(run) if r["robustness"] == r["best_robustness"]]
    assert [tuple(pair) for pair in run.result["improvements"]] == lows


def test_a_variable_named_time_keeps_its_column():
    assert trace_csv(Trace([0, 1], {"time": [5, 7]})).splitlines()[0] == "_time,time"


def test_names_stay_text_in_a_spreadsheet():
    trace = Trace([0, 0.1 * 3], {"=cmd()": [-1.5, 2], "mode": ["@a", "b,c"]})
    assert trace_csv(trace) == "time,'=cmd(),mode\n0,-1.5,'@a\n0.3,2.0,\"b,c\"\n"


def test_credentials_are_concealed(monkeypatch):
    monkeypatch.setenv("SIM_TOKEN", "s3cr3t+token")
    monkeypatch.setenv("USE_TOKEN", "1")
    given = {
        "uris": ["postgresql://me:p@ss@db/x?password=abc&mode=1", "/home/a@b"],
        "args": "-t s3cr3t+token 1",
    }
    hidden = conceal(given)
    assert hidden == {
        "uris": ["postgresql://db/x?password=&mode=1", "/home/a@b"],
        "args": "-t ${oc.env:SIM_TOKEN} 1",
    }
    assert conceal(hidden) == hidden and reveal(hidden)["args"] == given["args"]
    monkeypatch.delenv("SIM_TOKEN")
    with pytest.raises(FalsumError, match="SIM_TOKEN"):
        reveal(hidden)


def test_each_plant_has_a_digest_of_its_own():
    assert sources({"name": "cars"})["falsum.models.cars"] != sources({"name": "f16"})["falsum.models.f16"]


@pytest.mark.parametrize(
    "settings",
    [
        {"command": "python sim/run.py {input}"},
        {"command": ["python", "{here}/sim/run.py"]},
        {"command": ["solver", "--script=sim/run.py"]},
        {"command": "solver", "files": ["sim"]},
    ],
)
def test_sources_include_what_a_command_runs(project, settings):
    write("sim/run.py", "k = 1")
    assert list(sources({"name": "command", **settings})) == ["sim/run.py"]


def test_track_records_the_rules_that_were_searched_under(project):
    model = load_model("ramp.py:model").restrict({"u": (2, 3)}).constrain("gain > 1.5")
    _, run = track(model, "always(y < 1)", strategy="random", mlflow=False)
    assert run.config["requirement"]["assume"] == ["gain > 1.5"]
    assert [one.verdict for one in replay(run.path)] == ["violated"]
    _, run = track(load_model("cars", instance=2), "y1 < 1", strategy="random", budget=1, mlflow=False)
    assert run.config["model"]["instance"] == 2 and "inputs" not in run.config["requirement"]


def test_a_run_whose_feasible_set_only_initial_reaches_can_be_loaded(project):
    model = load_model("ramp.py:model").constrain("gain == 1.23456789")
    options = {"strategy": "random", "budget": 1, "initial": [{"u": 1, "gain": 1.23456789}]}
    assert load_result(track(model, "always(y < 1)", mlflow=False, **options).run).verdict == "violated"


def test_requirements_with_like_names_keep_their_own_files(project):
    formulas = {"too-high": "always(y < 0.1)", "too_high": "always(y < 0.2)"}
    _, run = track(load_model("ramp.py:model"), formulas, strategy="random", mlflow=False)
    assert len({one.formula for one in replay(run.path)}) == 2


def test_a_resumed_search_gets_only_the_seconds_that_are_left(project):
    options = {"strategy": "random", "mlflow": False}
    _, run = track(load_model("ramp.py:model"), "y < 9", budget=2, **options)
    began = datetime.fromisoformat(run.info["started"]) - timedelta(hours=1)
    run.update(started=began.isoformat())
    result, _ = track(load_model("ramp.py:model"), "y < 9", budget={"seconds": 3}, resume=run.path, **options)
    assert result.simulations == 2 and result.seconds > 3600


def test_each_requirement_keeps_the_traces_of_its_first_violations(tmp_path, monkeypatch):
    monkeypatch.setattr("falsum.runs.observations.MOST_TRACES", 1)
    proposal = Proposal(Stimulus())
    with RunFolder.create(tmp_path, "search", {}) as run:
        recorder = Recorder(run)
        for margins in (-9, 1), (-1, -1), (-1, -2), (-1, -3):
            each = tuple(Observation(proposal, margin, margin < 0) for margin in margins)
            recorder(Observation(proposal, min(margins), True, each=each), Trace([0], {"y": [0]}))
    assert sorted(file.stem for file in run.path.glob("traces/*")) == ["1", "2", "4"]


def test_a_damaged_trace_is_named(project):
    _, run = track(load_model("ramp.py:model"), "always(y < 100)", strategy="random", budget=1, mlflow=False)
    [trace] = (run.path / "traces").iterdir()
    for size in 200, 0:
        trace.write_bytes(trace.read_bytes()[:size])
        with pytest.raises(FalsumError, match=f"{trace.name} is damaged"):
            load_result(run)


@pytest.mark.parametrize("lines", [0, 2])
def test_a_finished_run_whose_journal_was_cut_is_refused_until_it_is_resumed(project, lines):
    model, options = load_model("ramp.py:model"), {"strategy": "random", "budget": 6, "mlflow": False}
    whole, run = track(model, "always(y < 100)", **options)
    journal = run.path / "journal.jsonl"
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:lines]))
    with pytest.raises(FalsumError, match=f"cut short: it has {lines} of the run's 6 simulations"):
        load_result(run.path)
    track(model, "always(y < 100)", resume=run.path, **options)
    assert list(load_result(run.path).progress) == list(whole.progress)


def test_a_question_is_not_resumed_as_a_search(project):
    words = "model=ramp.py:model", "formula='always(y < limit)'", "question=limit", "budget=3"
    run = run_job(*words, "tracking.mlflow=false", "report=false").run
    answer, config = run.result, run.path / "config.yaml"
    with pytest.raises(FalsumError, match="is of kind 'limit'"):
        track(load_model("ramp.py:model"), "always(y < 100)", resume=run.path, mlflow=False)
    config.write_text(config.read_text().partition("question:")[0])
    with pytest.raises(FalsumError, match=r"config\.yaml is incomplete"):
        resume(run.path)
    assert run.result == answer


def test_a_config_that_was_cut_short_is_refused_or_loses_only_tracking(project):
    run = run_job("model=ramp.py:model", "formula='y < 9'", "budget=1", "tracking.mlflow=false").run
    path, untracked = run.path / "config.yaml", {"tracking": None, "vars": None}
    text = path.read_text()
    for end in range(len(text)):
        path.write_text(text[:end])
        with suppress(FalsumError):
            assert RunFolder(run.path).config | untracked == run.config | untracked


def test_requirements_may_have_long_names(project):
    formulas = {"ü" * 200 + end: "always(y < -1)" for end in "ab"}
    _, run = track(load_model("ramp.py:model"), formulas, strategy="random", mlflow=False)
    assert len(list(run.path.glob("counterexamples/*.json"))) == 2


def test_options_that_json_lacks_come_back_as_they_were(project):
    source = "import falsum\ndef build(ratios, gap=0):\n    y = ratios.get(1, 0) * (gap != gap)\n"
    write("box.py", source + "    return falsum.Model(lambda a: {'y': y}, parameters={'a': (0, 1)})")
    words = "formula=y<1", "strategy=random", "isolate=false", "report=false", "tracking.mlflow=false"
    job = run_job("model=box.py:build", "model.ratios={1:3}", "model.gap=nan", *words)
    assert {one.robustness for one in replay(job.run.path)} == {-2}
    assert resume(job.run, "budget.counterexamples=2").result.progress.tolist() == [-2, -2]


def test_python_objects_among_a_models_options_are_not_taken_for_text(project):
    source = "import falsum\ndef build(table):\n    y = (table * 2)[1] if len(table) > 1 else table[1]\n"
    write("box.py", source + "    return falsum.Model(lambda a: {'y': y}, parameters={'a': (0, 1)})")
    _, run = track(
        load_model("box.py:build", table=np.array([0, 3])), "y < 5", strategy="random", mlflow=False
    )
    with pytest.raises(FalsumError, match="defined in Python"):
        replay(run.path)
    words = "formula=y<1", "strategy=random", "isolate=false", "report=false", "tracking.mlflow=false"
    for table in np.array([0, 3]), {1: 3}:
        assert run_job({"model": {"name": "box.py:build", "table": table}}, *words).result.robustness == -2


def test_a_tracked_search_stores_all_that_python_gave_it(project):
    write("pulse.py", "def f(t, u, on): return {'time': [0, 1000, 2000], 'g': [0, 2 * u[0] * on, 0]}")
    rules = {"inputs": {"u": Input(0, 1, hold=1)}, "parameters": {"on": bool}, "horizon": 2, "step": 0.5}
    model = load_model("pulse.py:f", **rules).read_as(held=["g"], stamp_unit="ms")
    options = {"strategy": "random", "mlflow": False}
    _, earlier = track(model, "always(g < 9)", budget=1, **options)
    known = {"u": 0.9, "on": True}
    _, run = track(model, "always[1.5,1.5](g < 1.5)", initial=[known], reuse=earlier, **options)
    assert [one.robustness for one in replay(run.path)] == [pytest.approx(-0.3)]
    assert run.config["initial"][0]["u"]["values"] == [0.9] and run.config["reuse"] == [str(earlier.path)]


def test_a_tracked_smv_file_replays(project):
    write("c.smv", "MODULE main\nIVAR i : 0..3;\nVAR x : 0..3;\nASSIGN init(x) := 0; next(x) := i;")
    model = load_any("c.smv", horizon=2, inputs={"i": (2, 2)})
    _, run = track(model, "always(x < 1)", strategy="random", mlflow=False)
    assert [one.robustness for one in replay(run.path)] == [-1]


def test_an_array_among_an_adapters_options_is_not_replayed_as_a_list(project):
    write("decay.py", "def rhs(t, x): return -x")
    options = {"rhs": "decay.py:rhs", "states": {"x": Parameter(1, 2)}, "horizon": 1, "step": 1}
    plain, other = (
        track(load_model("ode", **options, **more), "always(x < 1)", strategy="random", mlflow=False).run
        for more in ({}, {"atol": np.array([1e-9])})
    )
    assert (
        replay(plain.path)[0].verdict == "violated" and "defined in Python" in other.config["model"]["name"]
    )


def test_a_stored_config_reads_back_as_an_experiment(project):
    texts = {"vars": {"labels": ["1e3", "08", "inf", "1.5", "on"], "numbers": [1e3, 1e-9, 8]}}
    write("conf/experiment/again.yaml", as_yaml(texts))
    assert compose("+experiment=again").vars == texts["vars"]


def test_a_loaded_result_has_no_model_to_shrink_with(project):
    _, run = track(load_model("ramp.py:model"), "always(y < 6)", strategy="random", mlflow=False)
    with pytest.raises(FalsumError, match="holds no simulator"):
        shrink(load_result(run))
    assert shrink(load_result(run, load_model("ramp.py:model"))).run.robustness <= 0


def test_a_run_folder_serves_as_its_path(project):
    model, options = load_model("ramp.py:model"), {"strategy": "random", "mlflow": False}
    first, run = track(model, "always(y < 6)", **options)
    assert track(model, "always(y < 6)", resume=run, **options).result.robustness == first.robustness
    assert replay(run)[0].robustness == first.robustness
    with pytest.raises(FalsumError, match="'model' must be"):
        replay(run, model="ramp.py:model")
