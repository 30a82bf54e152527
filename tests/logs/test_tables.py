import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from logic import naive

from falsum import FalsumError, parse
from falsum.cli.main import main
from falsum.logs import read_trace
from falsum.logs.tables.text import _arrow_file

CLEAN = "time,speed,door_open\n0,1.5,0\n0.5,-2,1\n2,1234.5,1\n"
FORMULA = parse("door_open implies speed < 5")


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")

    def write(content, name="log.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


def assert_clean(trace):
    assert trace.time.tolist() == [0, 0.5, 2]
    assert trace["speed"].tolist() == [1.5, -2, 1234.5]
    assert trace["door_open"].tolist() == [0, 1, 1]


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "aligned by spaces": "# " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "decimal commas": "time;speed;door_open\n0;1,5;0\n0,5;−2;1\n2;1.234,5;1\n",
    "quoted decimal commas": 'time,speed,door_open\n0,"1,5",0\n"0,5",-2,1\n2,"1 234,5",1\n',
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("speed", "speed [°/s]").replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "sep=,\nspeed over time\nVehicle,Test car 7,dry road,summer tyres\n\n" + CLEAN,
    "header on two lines": CLEAN.replace("speed", '"Speed\n(mph)"'),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "comments": "# " + CLEAN.replace("\n0.5", "\n# paused, at, noon\n0.5"),
    "trailing separators": CLEAN.replace("\n", ",\n").replace("open,", "open"),
    "index column": ",time,speed,door_open\n0,0,1.5,0\n1,0.5,-2,1\n2,2,1234.5,1\n",
    "headers": CLEAN.replace("time,speed,door_open", ' Time (s), "SPEED, mph" ,Door Open'),
    "row of units": CLEAN.replace("open\n", "open\n[s],mph,-\n"),
    "row of dashes": CLEAN.replace("open\n", "open\n-,-,\n"),
    "milliseconds": "t_ms,speed,DoorOpen\n0,1.5,FALSE\n500,-2,True\n2000,1234.5,yes\n",
    "notes": 'time,note,speed,door_open\n0,"a,\nb",1.5,0\n0.5,,-2,1\n2,n/a,1234.5,1\n',
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(save, content):
    assert_clean(read_trace(save(content), FORMULA))


@pytest.mark.parametrize(
    ("stamps", "options"),
    [
        ("2024-03-01T12:00:00Z|2024-03-01T13:00:00.5+01:00|2024-03-01T12:00:02Z", {}),
        ("23:59:59|23:59:59,5|00:00:01", {}),
        ("11:59:59 AM|11:59:59.5 AM|12:00:01 PM", {}),
        ("59:59.0|59:59.5|60:01.0", {}),
        ("12/31/23 23:59:59|12/31/23 23:59:59.5|1/1/24 00:00:01", {}),
        ("01.02.2024 23:59:59|01.02.2024 23:59:59,500|02.02.2024 00:00:01", {}),
        ("1/2/2024 23:59:59|1/2/2024 23:59:59.5|2/2/2024 0:00:01", {"dates": "dmy"}),
        ("24-03-01 23:59:59|24-03-01 23:59:59.5|24-03-02 0:00:01", {"dates": "ymd"}),
        ("13/03/24 23:59:59|13/03/24 23:59:59.5|14/03/24 0:00:01", {}),
        ("1 Mar 2024 23:59:59|1 Mar 2024 23:59:59.5|2 Mar 2024 00:00:01", {}),
        ("Fri Mar 1, 2024 23:59:59|2024-Mar-01 23:59:59.5|02-March-2024 00:00:01", {}),
        ("0 days 23:59:59|0 days 23:59:59.500000|1 days 00:00:01", {}),
        ("45352.5|45352.500005787|45352.5000231481", {"time_unit": "d"}),
    ],
)
def test_clock_times(save, stamps, options):
    trace = read_trace(save("time;x\n" + "".join(f"{stamp};1\n" for stamp in stamps.split("|"))), **options)
    assert (trace.time.tolist(), trace.units) == ([0, 0.5, 2], {"time": "s"})


@pytest.mark.parametrize("stamps", ["0 sec|0.5 sec|2 sec", "0ms|500ms|2e3ms", "0 s|0.5 sec|2 seconds"])
def test_stamps_that_carry_their_unit(save, stamps):
    trace = read_trace(save("Time,x\n" + "".join(f"{stamp},1\n" for stamp in stamps.split("|"))))
    assert (trace.time.tolist(), trace.units) == ([0, 0.5, 2], {"time": "s"})


def test_stamps_in_several_units_are_not_read_as_in_one(save):
    with pytest.raises(FalsumError, match="row 3, column 'time': '1 min' is not a number"):
        read_trace(save("time,x\n0 sec,1\n1 min,1\n"))


def test_an_oscilloscope_states_its_start_and_increment_once(save):
    trace = read_trace(
        save("X,CH1,CH2,Start,Increment,\nSequence,Volt,Amp,-1e-1,1e-1\n0,1,4,\n1,2,5,\n4,3,6,\n")
    )
    assert (trace.time.tolist(), trace["CH2"].tolist()) == ([-0.1, 0, 0.3], [4, 5, 6])
    assert trace.units == {"time": "s", "CH1": "Volt", "CH2": "Amp"}
    ordinary = read_trace(save("time,start,increment\n0,5,2\n1,5,2\n"))
    assert (ordinary.time.tolist(), list(ordinary)) == ([0, 1], ["start", "increment"])


def test_an_index_that_pandas_only_describes(tmp_path):
    pd.DataFrame({"x": [1, 2, 3]}, pd.RangeIndex(10, 16, 2, name="time")).to_parquet(tmp_path / "log.parquet")
    assert read_trace(tmp_path / "log.parquet").time.tolist() == [10, 12, 14]


def test_a_date_column_beside_the_time(save):
    trace = read_trace(save("Date,Time,x\n2024-03-01,12:00:00,1\n2024-03-03,11:00:00,2\n"))
    assert trace.time.tolist() == [0, 47 * 3600]


def test_a_time_column_named_with_its_unit_keeps_it(save):
    trace = read_trace(save("t_ms,x\n0,1\n500,2\n"), parse("t_ms > 100 and t > 0.1"))
    assert (trace["t_ms"].tolist(), trace["t"].tolist()) == ([0, 500], [0, 0.5])


def test_a_temperature_is_not_the_time(save):
    assert read_trace(save("Date,T,x\n2024-03-01,1,1\n2024-03-02,2,1\n"), ["x"]).time.tolist() == [0, 86400]
    with pytest.raises(FalsumError, match="--time COLUMN"):
        read_trace(save("T [K],x\n280,1\n281,1\n"), ["x"])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("sec,nanosec\n7,250000000\n7,750000000\n8,0\n", [7.25, 7.75, 8]),
        ("time,ms\n12:00:07,250\n12:00:07,750\n12:00:08,0\n", [0, 0.5, 0.75]),
        ("time,ms\n7,750\n7,250\n8,0\n", [7, 7, 8]),  # a signal, such as a latency
    ],
)
def test_a_column_for_the_fraction_of_a_second(save, content, expected):
    assert read_trace(save(content), []).time.tolist() == expected


@pytest.mark.parametrize(
    "content",
    [
        "stamp,fault\n2024-03-01 10:00:00 UTC,on\n2024-03-01 10:00:01,off\n",
        "fault\nTRUE\n0\n",
        "mode,fault,x\nidle,t,\nrun,f,1\n",
        "colour,fault\n#ff0000,1\nnone,0\n",
    ],
)
def test_no_row_of_data_is_taken_for_units_or_a_comment(save, content):
    assert read_trace(save(content), ["fault"], step=1)["fault"].tolist() == [1, 0]


def test_a_gap_among_labels_is_no_label(save):
    path = save("time,mode\n0,run\n1,NaN\n")
    assert read_trace(path, parse("mode == 'run'"), hold=True)["mode"].tolist() == ["run", "run"]


def test_parquet(tmp_path):
    clock = pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta([0, 0.5, 2], "s")
    columns = {"Speed (mph)": [1.5, -2, 1234.5], "door_open": [False, True, True], "x": [0.1, None, 1]}
    frame = pd.DataFrame(columns | {"mode": pd.Categorical([*"aba"])}, clock).astype({"x": "float32"})
    frame.to_parquet(tmp_path / "log.parquet")
    assert_clean(read_trace(tmp_path / "log.parquet", FORMULA))
    trace = read_trace(tmp_path / "log.parquet")
    assert (trace["x"][0], trace["mode"].tolist(), trace.units["Speed"]) == (0.1, [*"aba"], "mph")
    with pytest.raises(FalsumError, match="row 2, column 'x': the value is missing"):
        read_trace(tmp_path / "log.parquet", ["x"])


def test_names_and_labels(save):
    path = save("T,t,v[1],'=a,gear\n70,0,1,2,1\n71,0,1,2,r\n")
    trace = read_trace(path, parse("T > v[1] + `=a` and gear == 'R'"))
    assert trace.time.tolist() == [0, 0]
    assert [values.tolist() for values in trace.values()] == [[70, 71], [1, 1], [2, 2], ["1", "R"]]


def test_accents_match_however_they_are_encoded(save):
    trace = read_trace(save("time,E\u0301tat\n0,e\u0301co\n"), parse("état == 'éco'"))
    assert trace["état"].tolist() == ["éco"]
    with pytest.raises(FalsumError, match="row 3, column 'mode': 'Eco' differs from 'eco'"):
        read_trace(save("time,mode\n0,eco\n1,Eco\n"), parse("mode == 'eco'"))


def test_options(save):
    untimed = read_trace(save("x,y\n1,2\n"), untimed=True)
    assert (untimed.time, untimed["x"], untimed.units) == (0, 1, {"time": "row"})
    assert read_trace(save("x\n1\n2\n"), step=20, time_unit="ms").time.tolist() == [0, 0.02]
    assert read_trace(save("tick,x\n3,1\n4,\n5,2\n"), ["x"], "tick", hold=True)["x"].tolist() == [1, 1, 2]
    for mark, expected in ((",", 1.5), (".", 1500)):
        assert read_trace(save("time;x\n0;1,500\n"), decimal=mark)["x"] == expected
    assert read_trace(save("time;x\n0,5;1.500\n"))["x"] == 1500


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\ntime,x\n0,1\n\n1,\n", "row 6, column 'x': the value is missing"),
        ("time,x\n0,1\n1,NaN\n", "row 3, column 'x': the value is missing"),
        ("time,x\n0,1\n,2\n", "row 3, column 'time': the time is missing"),
        ("time,x\n0,1\n2,1\n1,1\n", "row 4, column 'time': time runs backwards, from '2' to '1'"),
        ("time,x\n0,3.5\n1,F\n", "row 3, column 'x': 'F' is not a number"),
        ("time,x\n0,1\n1,12 mph\n", "row 3, column 'x': '12 mph' is not a number"),
        ("time;x\n0;1,5\n1;2.5\n", "row 3, column 'x': '2.5' is not a number"),
        ("time;x\n0;1,500\n", "row 2, column 'x': '1,500' may have decimals or thousands"),
        ("time,x\n0,1,5\n1,2,5\n", "row 2 has 3 cell(s) under 2 headers"),
        ("time,x,y\n0,123,4\n1,12", "row 3 has 2 cell(s) under 3 headers"),
        ('time,x,note\n0,1,"oops\n1,9,fine\n', "row 2 has a quote that does not close"),
        ("time,x\n1/2/2024,1\n2/2/2024,1\n", "row 3, column 'time': '2/2/2024' may start with the day"),
        ("time,x\n24-03-01,1\n24-03-02,1\n", "'24-03-02' may start with the day, the month or the year"),
        ("time,x\n12:30,1\n12:31,1\n", "may be hours or minutes"),
        ("time,x\n1709294400000,1\n", "not in seconds"),
        ("timestamp,x\n45352.5,1\n45353.5,1\n", "spreadsheet's date"),
        ("time,x (m),x (ft)\n0,1,3\n", "column 2 ('x (m)') and column 3 ('x (ft)')"),
        ("time,xx\n0,1\n", "Did you mean 'xx'"),
        ("a,x\n0,1\n", "--time COLUMN"),
        ("0,1\n1,2\n", "No row names the columns"),
        ("time,x\n", "no rows"),
        ("", "empty"),
        ("time,x\n0,1\n\0\0\n1,2", "row 3 has a NUL byte"),
        (b"PK\3\4", "Save a spreadsheet as CSV"),
        (b"PAR1 and no more", "Parquet"),
    ],
)
def test_faults_are_named_with_their_place(save, content, message):
    with pytest.raises(FalsumError, match=f"log.csv: .*{re.escape(message)}"):
        read_trace(save(content), ["x"])


PIECES = [*',;\t"\n\r #.:-e1', "", "", "\0", "é", "1e999", "12:30:00", "2024-01-01 ", "true", "nan", "time"]


def mutated(rng):
    clocks = ["time;speed;door_open\n1.2.2024 9:00:00;1;0\n", "t,speed,door_open\n2024-03-01T12:00:00Z,1,0\n"]
    content = rng.choice([*SAVED.values(), *clocks * 3])
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.randint(1, 4)):
        place = rng.randrange(len(data) + 1)
        data[place : place + rng.choice([0, 0, 1, 5])] = rng.choice(PIECES).encode()
    return bytes(data)


@settings(max_examples=300)
@given(rng=naive.generators)
def test_mutated_files_get_a_trace_or_a_clear_error(save, rng):
    try:
        trace = read_trace(save(mutated(rng)), rng.choice([FORMULA, None]))
    except FalsumError as error:
        assert "log.csv: " in str(error) and "Failed to parse" not in str(error)
        return
    assert trace.time.size and (trace.time[1:] >= trace.time[:-1]).all()


@pytest.mark.parametrize(
    ("formula", "status"),
    [("G(speed < 2000)", 0), ("G(speed < 5)", 1), ("G[0,9](speed < 2000)", 3), ("G(", 2)],
)
def test_the_verb_is_a_gate(save, formula, status):
    assert main(["monitor", formula, str(save(CLEAN))]) == status


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("once(x > 5)", "has no past to look at"),
        ("historically(x < 5) implies always(x < 3)", "has no past to look at"),
        ("always[0,200ms](x < 5)", "say --time-unit"),
        ("x < 5 or true", "No sample bears on the verdict"),
    ],
)
def test_the_verb_gives_no_empty_pass(save, capsys, formula, message):
    assert main(["monitor", formula, str(save("time,x\n0,1\n100,9\n300,1\n"))]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("formula", "status"),
    [
        ("always[0,2s](x < 5)", 1),
        ("always[0,500ms](x < 5)", 2),
        ("always[0,1s](x < 10)", 0),
        ("historically(x < 5)", 1),
        ("out = rise(x > 5) implies once[1,2](x < 2)", 0),
        ("rise(x > 5) implies eventually[0,1](x < 0)", 1),
        ("eventually(x > 5) and historically(x > 0)", 0),
    ],
)
@pytest.mark.parametrize("middle", ["1", "1.5"])
def test_plain_time_and_formulas_about_the_past(save, formula, status, middle):
    assert main(["monitor", formula, str(save(f"time,x\n0,1\n{middle},1\n2,9\n3,1\n"))]) == status


VIOLATED, QUESTION, UNKNOWN = 1, 2, 3
TICKS = "timestamp,x\n5000000,1\n5020000,9\n5040000,1\n"
STEPS = "time\tx\r\nR=1K  (Step: 1/2)\r\n0\t1\r\nR=2K  (Step: 2/2)\r\n0\t9\r\n"
RESTARTED = "time,x\n0,9\ntime,x,y\n1,1,1\n"


@pytest.mark.parametrize(
    ("content", "words", "status", "said"),
    [
        ("T,x\n20,1\n40,9\n", "G[0,5](x<5)", QUESTION, "--time COLUMN"),
        ("step,x\n0,1\n40,9\n", "G[0,5](x<5)", QUESTION, "--time COLUMN"),
        ("T_min,x\n20,1\n40,9\n", "G[0,5](x<5)", QUESTION, "--time COLUMN"),
        ("T,x\n20,1\n10,9\n", "G(x<5)", VIOLATED, "at data row 2"),
        ("T [s],x\n0,1\n4,1\n8,9\n", "G[0,5](x<5)", 0, ""),
        ("t,elapsed,x\n0,0,1\n1,5,1\n2,10,1\n9,15,9\n", "G[0,5](x<5)", 0, "--time 't'"),
        ("t,elapsed,x\n0,0,1\n1,5,1\n2,10,9\n9,15,1\n", "G[0,5](x<5)", QUESTION, "--time COLUMN"),
        (TICKS, "G[0,0.03](x<5)", QUESTION, "--time-unit"),
        (TICKS, "G[0,0.03](x<5) --time-unit us", VIOLATED, "at 5.02 s"),
        (TICKS, "G[0,30000](x<5)", VIOLATED, ""),
        (TICKS, "G[0,0.03](x>5)", VIOLATED, ""),
        ("time,x\n0,1\n1,1\n2,1\n900,9\n", "G[0,2s](x<5)", QUESTION, "--time-unit"),
        ("seconds,x\n0,1\n1,1\n2,1\n900,9\n", "G[0,2s](x<5)", 0, ""),
        ("time,x\n1709294400000,9\n", "G(x<5)", VIOLATED, ""),
        ("time,x\n12:30,1\n12:31,9\n", "G(x<5)", VIOLATED, ""),
        ("time,x\n12:30,1\n12:31,9\n", "G[0,1](x<5)", QUESTION, "--time-unit hh:mm"),
        ("time\tx\n0\t1\n1\t4.200\n", "G(x<5)", QUESTION, "--decimal"),
        ("time\tx\n0\t1\n1\t4.200\n", "G(x<4)", VIOLATED, ""),
        ("time\tx\n0.000\t1\n1.000\t4.200\n", "G(x<5)", 0, ""),
        (STEPS, "G(x<5)", QUESTION, "holds 2 runs. Say --run"),
        (STEPS, "G(x<5) --run 1", 0, ""),
        (STEPS, "G(x<5) --run 2", VIOLATED, "x was 9"),
        (STEPS, "G(x<5) --run 3", QUESTION, "no run 3"),
        (STEPS, "G(x<10)", 0, "--run '1'"),
        (STEPS + "1\tbad\r\n", "G(x<10)", QUESTION, "row 6, column 'x'"),
        ("time [s],x\n0,0\n4,8\n", "G[0,3](x<5) --between hold", 0, ""),
        ("time [s],x\n0,0\n4,8\n", "G[0,3](x<5) --between linear", VIOLATED, "robustness -1"),
        (RESTARTED, "G(x<5)", QUESTION, "row 2 looks like data"),
        (RESTARTED, "G(x<5) --header-row 3", 0, ""),
        ("0,9\ntime,x\n1,1\n", "G(x<5)", QUESTION, "row 1 looks like data"),
        ("a,b\nbad,u\na,b,c\nok,u,v\n", 'G(a=="ok")', QUESTION, "row 2 looks like data"),
        ("a,b\nok,1\na,b\nok,1\n", 'G(a=="ok")', QUESTION, "row 3 repeats the header"),
        ("mode,x\ntrip,NA\nrun,1\n", 'G(mode!="trip")', VIOLATED, ""),
        ("mode,x\ntrip,ERR\nrun,1\n", 'G(mode!="trip")', VIOLATED, ""),
        ("mode,x\n-,bar\nrun,1\n", 'G(mode=="run")', 0, "Row 2 is read as units"),
        ("time,x\n0,1\n1,\n2,9\n", "G(x<5)", VIOLATED, ""),
        ("time,x\n0,1\n1,\n2,9\n", "G(x<10)", QUESTION, "--hold"),
        ("time,mode\n0,run\n1,\n2,trip\n", 'G(mode=="run")', VIOLATED, "at time 2"),
        ("time [s],x\n0,1\n9,1\n", "G[2,3](x<5)", UNKNOWN, "no sample lies in the window"),
    ],
)
def test_the_verb_asks_only_where_readings_disagree(save, capsys, content, words, status, said):
    formula, *options = words.split()
    assert main(["monitor", formula, str(save(content)), *options]) == status
    assert said in " ".join("".join(capsys.readouterr()).split())


def test_brackets_that_belong_to_a_name_are_no_unit(save):
    path = save("Time(ms),I(load),der(s),der(v) [m/s2],speed(mph)\n500,1,2,3,4\n")
    trace = read_trace(path)
    assert list(trace) == ["I(load)", "der(s)", "der(v)", "speed(mph)"]
    assert (trace.time, trace.units) == (0.5, {"time": "s", "der(v)": "m/s2"})
    assert read_trace(path, ["speed"])["speed"] == 4


@pytest.mark.parametrize(
    ("end", "crashed", "rows", "stopped"),
    [
        ("2,7", False, 2, True),
        ("2,7,1", True, 2, True),
        ("2,7,1", False, 3, False),
        ("2,7,1\n", True, 3, False),
    ],
)
def test_a_simulators_file_is_read_as_far_as_it_goes(save, end, crashed, rows, stopped):
    trace = read_trace(save(f"time,x,y\n0,9,1\n1,-nan(ind),1\n{end}"), ["x"], partial=True, crashed=crashed)
    assert (str(trace["x"][:2]), trace.time.size, bool(trace.stopped)) == ("[ 9. nan]", rows, stopped)


def test_a_report_never_replaces_a_users_file(save, capsys):
    page = save("my notes", "notes.html")
    assert main(["monitor", "G(speed < 5)", str(save(CLEAN)), "--report", str(page)]) == QUESTION
    assert page.read_text() == "my notes" and "would overwrite" in capsys.readouterr().err


def test_a_slower_signal_may_start_late(save):
    path = save("time,x,slow,alarm\n0,9,,\n1,1,5,\n2,1,,\n3,1,6,1\n")
    trace = read_trace(path, ["x", "slow"], hold=True)
    assert (trace["x"].tolist(), trace["slow"].tolist()) == ([9, 1, 1, 1], [5, 5, 5, 6])
    with pytest.raises(FalsumError, match="row 2, column 'alarm': the value is missing"):
        read_trace(path, ["alarm"], hold=True)


def test_a_condition_without_always_gets_a_note(save, capsys):
    assert main(["monitor", "door_open implies always(speed < 5)", str(save(CLEAN))]) == 0
    assert "The condition came true later" in capsys.readouterr().out


def test_a_bad_file_does_not_hide_the_others(save, capsys):
    formula, files = save("always(speed < limit)", "rule.stl"), [save("", "empty.csv"), save(CLEAN)]
    assert main(["monitor", str(formula), *map(str, files), "--const", "limit=1000", "--json"]) == 2
    printed = capsys.readouterr()
    assert "empty.csv: The file is empty" in printed.err
    result = json.loads(printed.out)
    assert (result["verdict"], result["robustness"]) == ("violated", -234.5)
    assert result["explanation"] == "speed reached 1234 at time 2 (limit 1000)"


@pytest.mark.slow
def test_the_verb_writes_a_page_without_mlflow(save, tmp_path):
    code = "import sys; from falsum.cli.main import main; print(main(sys.argv[1:]), 'mlflow' in sys.modules)"
    words = ["monitor", "always(speed < 1000)", save(CLEAN), "--report", "pages"]
    done = subprocess.run([sys.executable, "-c", code, *words], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.endswith("1 False\n"), done.stderr
    assert "speed reached 1234" in (tmp_path / "pages/log.html").read_text(encoding="utf-8")


def test_arrows_threads_are_lent_none_of_pythons_memory():
    data = bytearray(b"0,1")
    file = _arrow_file(memoryview(data))
    data.clear()  # refused while anything holds on to it
    assert file.read() == b"0,1"


def test_a_sketch_of_labels_has_a_key(save, capsys):
    assert main(["monitor", "always(mode != 'high')", str(save("time,mode\n0,ok\n1,high\n"))]) == 1
    assert re.search(r"[▁_] high, [█^] ok", capsys.readouterr().out)
