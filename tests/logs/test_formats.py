import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
import yaml
from logs import writers
from logs.writers import FAST, GEAR, SLOW, SPEED, WRITERS
from pyarrow import parquet

from falsum import FalsumError, evaluate, parse, read_trace
from falsum.cli.main import main

HOLDS, VIOLATED, QUESTION, UNKNOWN = 0, 1, 2, 3


@pytest.fixture(params=WRITERS)
def recording(request, tmp_path):
    return WRITERS[request.param](tmp_path / request.param)


@pytest.fixture
def signal():
    return pytest.importorskip("asammdf").Signal


def monitor(formula, *words):
    return main(["monitor", formula, *map(str, words)])


def samples(trace, name):
    own = trace.recorded.get(name, slice(None))
    return trace.time[own].tolist(), trace[name][own].tolist()


def test_each_signal_keeps_its_own_samples(recording):
    for trace in read_trace(recording), read_trace(recording, ["car.speed", "box.gear"]):
        assert samples(trace, "car.speed") == (FAST.tolist(), SPEED.tolist())
        assert samples(trace, "box.gear") == (SLOW.tolist(), GEAR.tolist())
    assert read_trace(recording, ["box.gear"]).time.tolist() == SLOW.tolist()


@pytest.mark.slow
def test_the_verbs(recording, capsys):
    assert monitor("always(box.gear == 2 implies car.speed < 9)", recording) == VIOLATED
    assert monitor("always[0,0.75](car.speed < 5)", recording, "--between", "hold") == HOLDS
    assert monitor("always[0,0.75](car.speed < 5)", recording, "--between", "linear") == VIOLATED
    stepped = VIOLATED if recording.name == "json.mcap" else HOLDS  # JSON has no integers
    assert monitor("always[0,1.75](box.gear < 2.5)", recording, "--between", "linear") == stepped
    assert monitor("always(car.sped < 5)", recording) == QUESTION
    assert "Did you mean 'car.speed'" in capsys.readouterr().err
    assert main(["list", str(recording)]) == 0
    assert {"car.speed", "box.gear"} <= set(capsys.readouterr().out.split())


@pytest.mark.slow
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("share", [0.02, 0.3, 0.6, 0.97])
def test_a_file_that_is_cut_short_never_passes(recording, capsys, share):
    file = (
        max(recording.glob("*.*"), key=lambda path: path.stat().st_size) if recording.is_dir() else recording
    )
    data = file.read_bytes()
    file.write_bytes(data[: int(share * len(data))])
    assert monitor("always(car.speed < 99 and box.gear < 9)", recording) == QUESTION
    printed = capsys.readouterr()
    assert (
        not printed.out and printed.err.startswith(f"falsum: {recording}: ") and printed.err.count("\n") == 1
    )


def test_a_flight_log_that_is_cut_short_still_shows_a_violation(tmp_path):
    path = writers.ulog(tmp_path / "a.ulg")
    path.write_bytes(path.read_bytes()[:-3])
    assert monitor("always(car.speed < 9)", path) == VIOLATED
    with pytest.raises(FalsumError, match="cut short"):
        read_trace(path)


def test_a_flight_log_with_a_hole_is_refused(tmp_path):
    path = writers.ulog(tmp_path / "a.ulg")
    data = path.read_bytes()
    path.write_bytes(data[:-51] + bytes(17) + data[-34:])  # in place of the peak
    with pytest.raises(FalsumError, match="damaged"):
        read_trace(path, parse("always(car.speed < 9)"))


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    (tmp_path / "a.mf4").write_bytes(b"MDF     4.10")
    monkeypatch.setitem(sys.modules, "asammdf", None)
    with pytest.raises(FalsumError, match=r"needs asammdf: pip install 'falsum\[logs\]'"):
        read_trace(tmp_path / "a.mf4")


def test_names_of_fields_and_instances(tmp_path):
    flight = writers.ulog(tmp_path / "a.ulg")
    assert read_trace(flight, ["car_1.speed"])["car_1.speed"].tolist() == (-SPEED).tolist()
    assert read_trace(flight, ["gear"])["gear"].tolist() == GEAR.tolist()
    with pytest.raises(FalsumError, match=r"could be .*'car.speed'.*'car_1.speed'"):
        read_trace(flight, ["speed"])
    bag = writers.bag(tmp_path / "bag")
    assert set(read_trace(bag)) == {"car.speed", "car.wheels[0]", "car.wheels[1]", "car.mode", "box.gear"}
    assert monitor('always("/car/speed" <= car.wheels[0] and mode == "run")', bag) == HOLDS


def test_a_bag_whose_index_differs_from_its_files_loses_no_message(tmp_path):
    index = writers.bag(tmp_path / "bag") / "metadata.yaml"
    facts = yaml.safe_load(index.read_text())
    never = {"sec": 0, "nsec": 0}
    profile = {"history": "keep_last", "depth": 1, "reliability": "reliable", "durability": "volatile"}
    profile |= {"liveliness": "automatic", "avoid_ros_namespace_conventions": False}
    profile |= dict.fromkeys(["deadline", "lifespan", "liveliness_lease_duration"], never)
    for topic in facts["rosbag2_bagfile_information"]["topics_with_message_count"]:
        topic["topic_metadata"]["offered_qos_profiles"] = [profile]
    index.write_text(yaml.safe_dump(facts))
    assert read_trace(index.parent, ["car.speed"])["car.speed"].tolist() == SPEED.tolist()


def test_a_topic_that_cannot_be_decoded_is_named(tmp_path, capsys):
    path = writers.json_mcap(tmp_path / "a.mcap")
    assert main(["list", str(path)]) == 0
    assert "/camera is not read. It is in protobuf" in capsys.readouterr().out
    assert monitor("always(camera.x < 1)", path) == QUESTION
    assert "It is in protobuf" in capsys.readouterr().err


def test_samples_marked_invalid_decide_nothing(tmp_path, signal):
    path = writers.mdf(
        tmp_path / "a.mf4", [signal(SPEED, FAST, name="v", unit="m/s", invalidation_bits=SPEED > 9)]
    )
    assert monitor("always(v < 5)", path) == UNKNOWN
    assert monitor("always(v < 3.5)", path) == VIOLATED
    assert read_trace(path).units == {"v": "m/s", "time": "s"}


def test_conversions(tmp_path, signal):
    labels = {"val_0": 1, "text_0": "low", "val_1": 2, "text_1": "mid", "val_2": 3, "text_2": "top"}
    no_value = {"val_0": 3, "text_0": "not available", "default_addr": {"a": 10, "b": 0}}
    conversions = {"gear": labels, "volts": {"a": 0.5, "b": 1}, "rpm": no_value}
    path = writers.mdf(
        tmp_path / "a.mf4", [signal(GEAR, SLOW, name=k, conversion=c) for k, c in conversions.items()]
    )
    trace = read_trace(path, parse("gear == 'top' and volts > rpm"))
    assert (trace["gear"].tolist(), trace["volts"].tolist()) == (["low", "mid", "top"], [1.5, 2, 2.5])
    np.testing.assert_array_equal(trace["rpm"], [10, 20, np.nan])
    np.testing.assert_array_equal(read_trace(path)["rpm"], [10, 20, np.nan])
    assert read_trace(path, parse("gear < 3"))["gear"].tolist() == [1, 2, 3]


def test_channels_that_share_a_name_or_count_no_time(tmp_path, signal):
    by_angle = signal(GEAR, SLOW, name="p", master_metadata=("crank", 2))
    path = writers.mdf(
        tmp_path / "a.mf4", [signal(SPEED, FAST, name="v")], [signal(GEAR, SLOW, name="v")], [by_angle]
    )
    assert read_trace(path, ["v@1"])["v@1"].tolist() == GEAR.tolist()
    assert list(read_trace(path)) == ["v@0", "v@1"]
    for name, message in ("v", "could be .*'v@0'.*'v@1'"), ("p", "over time"):
        with pytest.raises(FalsumError, match=message):
            read_trace(path, [name])


def test_single_precision_does_not_exceed_its_own_limit(tmp_path, signal):
    values = np.array([0.1, -0.1, 0], np.float32)
    path = writers.mdf(tmp_path / "a.mf4", [signal(values, SLOW, name="u")])
    assert monitor("always(abs(u) <= 0.1)", path) == HOLDS
    assert monitor("always(abs(u) <= 0.0999999)", path) == VIOLATED


def test_a_modelica_result(tmp_path):
    path = writers.modelica(tmp_path / "a.mat")
    trace = read_trace(path)
    assert {name: one.tolist() for name, one in trace.items()} == {
        "v": [0, 8],
        "back": [0, -8],
        "gear": [0, 8],
        "mass": [7, 7],
    }
    assert trace.units == {"v": "m/s", "mass": "kg", "time": "s"}
    for between in ("hold", "linear"):  # the file's own word counts
        assert monitor("always[0,3](v < 5)", path, "--between", between) == VIOLATED
        assert monitor("always[0,3](gear < 5)", path, "--between", between) == HOLDS


def test_matlabs_matrices_and_simulinks_structures(tmp_path):
    logged = np.array([(SPEED, "speed"), (-SPEED, "drag")], [("values", "O"), ("label", "O")])
    variables = {
        "tout": FAST,
        "y": np.c_[SPEED, FAST],
        "wide": np.c_[SPEED, FAST].T,
        "limit": 9.0,
        "K": np.eye(3),
    }
    path = writers.mat(tmp_path / "a.mat", variables | {"log": {"time": 2 * FAST, "signals": logged}})
    trace = read_trace(path, ["y[1]", "wide[2]", "limit"])
    assert [one.tolist() for one in trace.values()] == [SPEED.tolist(), FAST.tolist(), [9] * 5]
    assert samples(read_trace(path, ["drag"]), "drag") == ((2 * FAST).tolist(), (-SPEED).tolist())
    assert "K[1]" not in read_trace(path)
    with pytest.raises(FalsumError, match="has 3 values, but there are 5 time stamps"):
        read_trace(path, ["K[1]"])


def test_matlabs_time_is_never_guessed(tmp_path):
    path = writers.mat(tmp_path / "a.mat", {"T": FAST, "x": SPEED})
    assert monitor("always[0,0.6](x < 5)", path) == QUESTION
    assert monitor("always[0,0.6](x < 5)", path, "--time", "T") == HOLDS
    assert monitor("always[0,0.6](x < 5)", path, "--step", "0.3") == VIOLATED
    path = writers.mat(tmp_path / "a.mat", {"t": FAST, "elapsed": FAST / 2, "x": SPEED})
    assert monitor("always[0,0.6](x < 5)", path) == QUESTION


@pytest.mark.parametrize("binary", [True, False])
def test_a_spice_raw_file(tmp_path, binary):
    path = writers.spice(tmp_path / "a.raw", binary, runs=2)
    assert samples(read_trace(path, run=2), "v(out)") == (FAST.tolist(), (2 * SPEED).tolist())
    assert monitor('always("V(out)" < 10)', path) == QUESTION
    path.write_bytes(writers.spice(path, binary).read_bytes()[:-3])
    assert read_trace(path, partial=True)["v(out)"].tolist() == SPEED[:-1].tolist()
    assert (monitor('always("v(out)" < 9)', path), monitor('always("v(out)" < 10)', path)) == (
        VIOLATED,
        QUESTION,
    )


def test_files_are_merged_by_their_dates(tmp_path, signal):
    noon = datetime(2024, 3, 1, 12, tzinfo=UTC)
    measurement = writers.mdf(tmp_path / "a.mf4", [signal(SPEED, FAST, name="v")], start=noon)
    table = tmp_path / "b.csv"
    table.write_text("time,door\n2024-03-01T13:00:01+01:00,1\n2024-03-01T13:00:01.25+01:00,0\n")
    trace = read_trace([table, measurement])
    assert (samples(trace, "door"), samples(trace, "v")[0]) == (([1, 1.25], [1, 0]), FAST.tolist())
    assert evaluate("always(door implies v < 9)", trace).verdict == "violated"
    assert monitor("always(door implies v < 9)", measurement, table, "--merge") == VIOLATED


def test_clocks_that_cannot_be_compared_are_not(tmp_path, capsys):
    files = [tmp_path / name for name in ("a.csv", "b.csv", "c.csv")]
    for file, text in zip(files, ["x\n12:00:00,1", "y\n12:00:05,2", "z,x\n1,3,3"], strict=True):
        file.write_text(f"time [s],{text}\n")
    assert read_trace(files[:2]).time.tolist() == [0, 5]
    assert monitor("always(y < z)", *files, "--merge") == QUESTION
    assert "say --same-zero" in capsys.readouterr().err
    assert read_trace(files, ["y", "z"], same_zero=True).time.tolist() == [0, 1]
    with pytest.raises(FalsumError, match=r"'x' is in .*c.csv, and in an earlier file too"):
        read_trace(files, ["x"], same_zero=True)


def verdict(text, path, **options):
    formula = parse(text)
    return evaluate(formula, read_trace(path, formula, **options)).verdict


def test_a_scaled_count_meets_the_limit_that_it_stands_for(tmp_path, signal):
    counts = np.array([0, 3, 403], "u2")
    plain = signal(counts, SLOW, name="x", conversion={"a": 0.1, "b": 0})
    shifted = signal(counts, SLOW, name="y", conversion={"a": 0.1, "b": -40})
    path = writers.mdf(tmp_path / "a.mf4", [plain, shifted])
    assert verdict("eventually(x == 0.3) and always(y <= 3 / 10)", path) == "holds"
    assert verdict("always(y <= 0.2999999999)", path) == "violated"


def test_an_integer_with_an_invalid_sample_is_still_held(tmp_path, signal):
    gear = signal(GEAR, SLOW, name="gear", invalidation_bits=np.array([True, False, False]))
    path = writers.mdf(tmp_path / "a.mf4", [gear])
    assert verdict("always[1,1.9](gear == 2)", path, between="linear") == "holds"


@pytest.mark.parametrize(("cell", "label"), [(" x", " x"), ('"x "', "x "), ("'x'", "x"), ("6'", "6'")])
def test_a_label_is_found_however_it_is_padded(tmp_path, cell, label):
    (path := tmp_path / "a.csv").write_text(f"time,size\n0,big\n1,{cell}\n")
    assert verdict(f'always(size != "{label}")', path) == "violated"


def test_labels_that_a_table_would_mix_up_are_kept_apart_or_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text("time,size\n0,x\n1,x'\n")
    assert verdict('always(size == "x")', path) == "violated"
    with pytest.raises(FalsumError, match="cannot tell the label ' x' from 'x'"):
        verdict('always(size == "x" or size == " x")', path)


@pytest.mark.parametrize("label", ["None", "N/A", "-", "E5"])
def test_a_label_that_the_formula_names_is_no_gap_and_no_number(tmp_path, label):
    (path := tmp_path / "a.csv").write_text(f"time,fault\n0,{label}\n1,{label}\n")
    assert verdict(f'always(fault != "{label}")', path) == "violated"


@pytest.mark.parametrize("other", ["3/4", "#4 fan", "valve"])
def test_a_row_whose_label_starts_with_a_hash_is_no_comment(tmp_path, other):
    (path := tmp_path / "a.csv").write_text(f"part,time,load\n#3 pump,0,9\n# a note\n{other},1,0\n")
    assert verdict("always(load < 5)", path) == "violated"


def test_a_recorded_label_may_be_in_another_letter_case(tmp_path):
    assert verdict('always(car.mode != "RUN")', writers.json_mcap(tmp_path / "a.mcap")) == "violated"
    rows = [(writers.EPOCH + k, "/car", {"mode": mode}) for k, mode in enumerate(["run", "RUN"])]
    with pytest.raises(FalsumError, match="differ only in case"):
        verdict('always(car.mode == "run")', writers.json_mcap(tmp_path / "b.mcap", rows))


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize(("kind", "expected"), [("float32", "holds"), ("float64", "violated")])
def test_ros_keeps_single_precision_and_fields_that_come_late(tmp_path, storage, kind, expected):
    rows = [
        (writers.EPOCH + k, "/car", {"speed": float(np.float32(0.1)), "wheels": [7.0] * k, "mode": ""})
        for k in range(3)
    ]
    folder = writers.bag(tmp_path / "bag", storage, rows, kind)
    path = next(folder.glob("*.mcap"), folder)
    assert verdict("always(car.speed <= 0.1)", path) == expected
    assert verdict("always(car.wheels[1] < 5)", path) == "violated"


def test_json_numbers_are_real_even_where_they_look_whole(tmp_path):
    rows = [(writers.EPOCH + k * 10**9, "/car", {"x": x}) for k, x in enumerate([0, 10, 10**400])]
    assert (
        verdict("always[0,0.9](x < 5)", writers.json_mcap(tmp_path / "a.mcap", rows), between="linear")
        == "violated"
    )


def test_a_field_may_begin_with_the_name_of_another_topic(tmp_path):
    assert verdict("always(cargo < 3)", writers.ulog(tmp_path / "a.ulg", gear=b"int32_t cargo")) == "violated"


def test_a_ulog_topic_without_stamps_is_named(tmp_path):
    with pytest.raises(FalsumError, match="No timestamp, so not read: box"):
        read_trace(writers.ulog(tmp_path / "a.ulg", stamp=b"count"), ["box.gear"])


def test_complex_numbers_do_not_lose_their_imaginary_part(tmp_path):
    path = writers.mat(tmp_path / "a.mat", {"time": SLOW, "out": {"z": 9j * SLOW, "x": SLOW}})
    assert verdict("always(out.x <= 2)", path) == "holds"
    with pytest.raises(FalsumError, match=r"Not read: out\.z"):
        verdict("always(abs(out.z) < 1)", path)


def test_true_and_false_may_be_compared_as_labels(tmp_path):
    (tmp_path / "a.csv").write_text("time,armed\n0,true\n1,false\n")
    assert verdict('always(armed == "true")', tmp_path / "a.csv") == "violated"


def test_rows_closer_than_their_stamps_can_tell_are_refused(tmp_path):
    rows = "".join(f"{writers.EPOCH + 100 * k},{k}\n" for k in range(9))
    (tmp_path / "a.csv").write_text(f"time [ns],x\n{rows}")
    assert verdict("always(x < 9)", tmp_path / "a.csv") == "holds"
    with pytest.raises(FalsumError, match="too coarse"):
        verdict("always[0,200ns](x < 3)", tmp_path / "a.csv")


def test_parquet_with_lists_and_half_precision(tmp_path):
    columns = {"time": SLOW, "points": [[1], [2], []], "x": np.full(3, 0.1, "f2")}
    parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    trace = read_trace(tmp_path / "a.parquet")
    assert list(trace) == ["x"] and trace["x"].tolist() == [0.1] * 3


def test_stamps_that_differ_by_rounding_are_one_instant(tmp_path, signal):
    fast = signal(np.arange(31) // 3, np.arange(31) * 0.1, name="fast")
    slow = signal(np.arange(11), np.arange(11) * 0.3, name="slow")
    path = writers.mdf(tmp_path / "a.mf4", [fast], [slow])
    assert read_trace(path).time.size == 31 and verdict("always(fast == slow)", path) == "holds"


def test_merged_clocks_may_pass_midnight(tmp_path):
    (tmp_path / "a.csv").write_text("time,a\n23:59:59,0\n00:00:00,1\n00:00:01,2\n")
    (tmp_path / "b.csv").write_text("time,b\n00:00:00,1\n00:00:01,2\n")
    assert samples(read_trace(sorted(tmp_path.iterdir())), "b") == ([1, 2], [1, 2])


def test_a_result_without_types_lets_whole_numbers_be_held(tmp_path):
    path = writers.modelica(tmp_path / "a.mat", gear="")
    assert verdict("always[0,3](gear == 0) and eventually[0,3](v > 5)", path, between="hold") == "holds"


def damaged(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new, 1))
    return path


def test_an_mdf_without_its_data_block_gives_no_values(tmp_path):
    with pytest.raises(FalsumError, match="has 0 of 5 samples"):
        read_trace(damaged(writers.mdf(tmp_path / "a.mf4"), b"##DT", b"##xx"), ["car.speed"])


def test_a_compressed_mdf_that_understates_its_samples_is_refused(tmp_path):
    path = writers.mdf(tmp_path / "a.mf4", compression=1)
    data = bytearray(path.read_bytes())
    group = data.index(b"##CG")
    data[group + 32 + 8 * data[group + 16]] = 3  # its count follows the header, the links and the record id
    path.write_bytes(data)
    with pytest.raises(FalsumError, match="more than its 3 samples"):
        read_trace(path, ["car.speed"])


def test_damaged_ulog_definitions_are_refused(tmp_path):
    with pytest.raises(FalsumError, match="before its first sample"):
        read_trace(damaged(writers.ulog(tmp_path / "a.ulg"), b"\6\0A\0\0\0car", bytes(9)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\x09\0\0\0\x18\0\0\0", b"\x63\0\0\0\x18\0\0\0"),  # numbers of no known type
        (b"\x08\0\0\0\x06\0\0\0", b"\x08\0\0\0\x06\x08\0\0"),  # complex, without an imaginary part
    ],
)
def test_a_damaged_mat_file_does_not_end_the_process(tmp_path, old, new):
    from scipy.io import savemat

    savemat(tmp_path / "a.mat", {"time": SLOW, "x": SLOW})
    with pytest.raises(FalsumError, match="damaged"):
        read_trace(damaged(tmp_path / "a.mat", old, new))


def test_damaged_notes_of_pandas_in_parquet_are_named(tmp_path):
    parquet.write_table(pa.table({"time": SLOW}, metadata={"pandas": "{"}), tmp_path / "a.parquet")
    with pytest.raises(FalsumError, match="damaged"):
        read_trace(tmp_path / "a.parquet")


def test_runs_are_found_between_carriage_returns(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"time\tx\rRun 1/2\r0\t1\rRun 2/2\r0\t9\r")
    assert read_trace(tmp_path / "a.txt", run=2)["x"].tolist() == [9]


def test_a_bags_topic_without_a_name_is_damage(tmp_path):
    path = WRITERS["a.db3"](tmp_path / "a.db3")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("update topics set name = x'00' where name = '/box'")
    with pytest.raises(FalsumError, match="damaged"):
        read_trace(path)
