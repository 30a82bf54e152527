import json
import sys

import numpy as np
import pytest
from logs.writers import SPEED, WRITERS
from systems.support import search

import falsum
from falsum.errors import SimulationError
from falsum.systems.adapters.command import split_words


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(words, **options):
    return falsum.load_model("command", command=words, **({"horizon": 1, "step": 0.25} | options))


def test_parallel_runs_do_not_share_files(tmp_path):
    (tmp_path / "out.csv").write_text("y\n7\n")
    (tmp_path / "sim.sh").write_text('printf "y\\n$1\\n" > "$2"; sleep 0.2')
    model = command("sh sim.sh {p} out.csv", parameters={"p": (0, 1)}, output_file="out.csv")
    _, seen = search(model, budget=12, workers=4)
    values = [one.proposal.stimulus.parameters["p"] for one in seen]
    assert len(set(values)) == 12
    assert [one.robustness for one in seen] == [2 - value for value in values]
    assert (tmp_path / "out.csv").read_text() == "y\n7\n"


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_inputs_arrive_exactly_and_on_time(kind):
    rename = "s/in_/out_/g"
    model = command(
        ["sed", rename, "{input}"]
        if kind == "csv"
        else ["sh", "-c", f"sed {rename} input.json > output.json"],
        inputs={"in_u": (0, 1), "in_on": bool, "in_mode": ["a b", "c,d"]},
        parameters={"in_p": (0, 1)},
        input_file=f"input.{kind}",
        output_file="-" if kind == "csv" else "output.json",
        horizon=30,
        step=0.1,
    )
    u = np.random.default_rng(0).random(len(model.time))
    values = {"in_u": u, "in_on": u > 0.5, "in_mode": np.where(u > 0.7, "a b", "c,d"), "in_p": 1 / 3}
    trace = model.simulate(**values)
    for name in values:
        assert np.array_equal(trace[name.replace("in_", "out_")], trace[name])


def test_values_stay_text_and_the_seed_is_passed():
    script = (
        "import json, sys; json.dump({'said': sys.argv[1], 'drawn': int(sys.argv[2])}, open('o.json', 'w'))"
    )
    label = "$(touch x); {seed}"
    model = command(
        [sys.executable, "-Sc", script, "{word}", "{seed}"],
        parameters={"word": [label]},
        output_file="o.json",
    )
    trace = model.simulate(word=label, seed=5)
    assert (trace["said"][0], trace["drawn"][0]) == (label, 5)


def replaying(tmp_path, text, name="output.csv", **options):
    (tmp_path / "stored").write_text(text)
    return command(["cp", "stored", "{output}"], output_file=name, files=["stored"], **options).simulate()


@pytest.mark.parametrize("name", ["output.csv", "output.json"])
def test_a_solvers_own_time_stamps_are_kept(tmp_path, name):
    rows = [(0, 0.0, 1), (0.5, 0.5, 1), (0.5, 0.25, 2), (0.9, 0.65, 4), (1, 0.75, 4)]
    table = "time,x,gear\n" + "".join("{},{},{}\n".format(*row) for row in rows)
    records = json.dumps([dict(zip(("Time", "x", "gear"), row, strict=True)) for row in rows])
    trace = replaying(tmp_path, records if "json" in name else table, name, held=["gear"])
    assert trace.time == pytest.approx([0, 0.25, 0.5, 0.5, 0.75, 0.9, 1], abs=1e-3)
    assert trace["x"] == pytest.approx([0, 0.25, 0.5, 0.25, 0.5, 0.65, 0.75], abs=1e-3)
    assert trace["gear"].tolist() == [1, 1, 1, 2, 2, 4, 4]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("", "o.csv", "o.csv"),
        ('{"time": [0, 1], "x": [1', "o.json", "not valid JSON"),
        ('{"time": [0, 1], "x": [1, 2, 3]}', "o.json", "'x' has shape"),
        ('{"time": [1, 0], "x": [1, 2]}', "o.json", "never fall"),
    ],
)
def test_a_bad_result_is_a_failed_simulation(tmp_path, text, name, message):
    with pytest.raises(SimulationError, match=message):
        replaying(tmp_path, text, name)


@pytest.mark.parametrize(
    "text", ["Time [min];X\n0;0,5\n1;1,5\n", "t (s),x\n0,0.5\n60,1.5\n", "time,x\n0,0.5\n1,1.5\n"]
)
def test_time_is_read_in_the_models_unit(tmp_path, text):
    assert replaying(tmp_path, text, time_unit="min", outputs=["x"])["x"].tolist() == [
        0.5,
        0.75,
        1,
        1.25,
        1.5,
    ]


@pytest.mark.parametrize(("ending", "reason"), [("exit 3", "exit status 3"), ("sleep 600", "Timed out")])
@pytest.mark.parametrize(
    ("written", "verdict"),
    [
        ("time,y\\n0,3\\n0.25,1.5\\n", "violated"),
        ("y\\n3\\n1.5\\n", "violated"),
        ("time,y\\n0,3\\n0.25,3.5\\n0.5,1", "unknown"),  # cut short on its way to 12.5
    ],
)
def test_a_program_is_judged_as_far_as_it_got(ending, reason, written, verdict):
    model = command(["sh", "-c", f"printf '{written}' > output.csv; {ending}"], parameters={"p": (0, 1)})
    timeout = 0.5 if "sleep" in ending else None
    result, (seen,) = search(model, "always(y > 2)", budget=1, timeout=timeout)
    assert (result.verdict, seen.failure) == (verdict, None)
    assert reason in seen.stopped


def test_backslashes_separate_folders_on_windows_and_escape_elsewhere():
    line = r'C:\new\sim.exe "\\host\my share\" #1'
    assert split_words(line, windows=True) == ["C:\\new\\sim.exe", "\\\\host\\my share\\", "#1"]
    assert split_words(r"my\ sim #1", windows=False) == ["my sim", "#1"]


def test_a_batch_file_is_given_no_value_that_it_would_run(tmp_path):
    (tmp_path / "sim.bat").touch(mode=0o755)
    with pytest.raises(falsum.FalsumError, match="would take the value 'R&D' of 'team' for commands"):
        command("sim.bat {team}", parameters={"team": ["R&D"]}).simulate(team="R&D")


def test_a_lone_voltage_keeps_its_name(tmp_path):
    assert list(replaying(tmp_path, "time,v(out)\n0,0.5\n1,1.5\n").signals) == ["v(out)"]


def test_a_nan_and_a_torn_last_row_leave_the_rest_to_be_judged(tmp_path):
    trace = replaying(tmp_path, "time,x,y\n0,1,2\n0.25,nan,3\n0.5,1", outputs=["x", "y"])
    assert np.array_equal([trace["x"], trace["y"]], [[1, np.nan], [2, 3]], equal_nan=True)
    assert "incomplete" in trace.stopped


def test_a_failing_program_is_quoted():
    with pytest.raises(SimulationError, match=r"sh ended with exit status 4.\nno licence"):
        command(["sh", "-c", "echo no licence >&2; exit 4"]).simulate()
    with pytest.raises(SimulationError, match=r"wrote no output.csv; its folder holds input.csv, other.csv"):
        command("touch other.csv").simulate()


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ("no-such-simulator", {}, "'no-such-simulator' was not found on the PATH"),
        ("./plain", {}, "not executable"),
        ("cat {input} > out.csv", {}, "without a shell"),
        ("true", {"output_file": "../out.csv"}, "own folder"),
        ("true", {"files": ["absent"]}, "does not exist"),
    ],
)
def test_mistakes_are_named(tmp_path, words, options, message):
    (tmp_path / "plain").touch()
    with pytest.raises(falsum.FalsumError, match=message):
        command(words, **options)


def test_templates_are_filled_in_and_all_else_stays(tmp_path):
    others = "R1 {r*2} {gain} {{1,2},{3,4}} {% $x \\1 µ\r\n".encode("cp1252")
    forms = b"{{gain}}|{{ mode }}|{{ u | pwl }}|{{u|table}}|{{ on | list }}|{{ time | list }}|{{ u | rows }}"
    (tmp_path / "deck.txt").write_bytes(others + forms)
    (tmp_path / "sim.sh").write_text('cp "$1" "$2/seen"; printf "y\\n1\\n"')
    model = command(
        "sh sim.sh deck.txt {here}",
        templates=["deck.txt"],
        output_file="-",
        inputs={"u": (0, 9), "on": bool},
        parameters={"gain": (0, 1), "mode": ["{{ gain }} \\1", "b"]},
        step=0.5,
    )
    model.simulate(u=[1, 2, 2], on=[True, False, True], gain=0.1, mode="{{ gain }} \\1")
    seen = (tmp_path / "seen").read_bytes()
    assert seen.startswith(others)
    assert seen.removeprefix(others).decode().split("|") == [
        "0.1",
        "{{ gain }} \\1",
        "0.0 1.0 0.4999995 1.0 0.5 2.0 1.0 2.0",
        "0.0, 1.0; 0.5, 1.0; 0.5, 2.0; 1.0, 2.0",
        "1, 0, 1",
        "0.0, 0.5, 1.0",
        "0.0 1.0\n0.4999995 1.0\n0.5 2.0\n1.0 2.0",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n{{ gian }}", "deck.txt, line 2: Unknown input or parameter 'gian'. Did you mean 'gain'"),
        ("{{ u }}", "'u' is a signal"),
        ("{{ gain | pwl }}", "'gain' is one value"),
        ("{{ gain }} {{ 2*gain }}", "Unknown input or parameter '2\\*gain'"),
        ("{gain}", "has no {{ NAME }}"),
    ],
)
def test_a_faulty_template_is_refused_before_any_run(tmp_path, text, message):
    (tmp_path / "deck.txt").write_text(text)
    with pytest.raises(falsum.FalsumError, match=message):
        command("cat deck.txt", templates="deck.txt", inputs={"u": (0, 1)}, parameters={"gain": (0, 1)})


@pytest.mark.parametrize("name", ["a.mf4", "a.ulg", "sqlite", "a.mat"])
def test_any_log_is_read_back_with_its_own_rates(tmp_path, name):
    log = WRITERS[name](tmp_path / name)
    options = {"output_file": name, "outputs": ["car.speed", "box.gear"], "horizon": 2, "step": 0.5}
    trace = command(["cp", "-r", log, "."], held=[], **options).simulate()
    assert (trace["car.speed"].tolist(), trace["box.gear"].tolist()) == (SPEED.tolist(), [1, 1, 2, 2, 3])
