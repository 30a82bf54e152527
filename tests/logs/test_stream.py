import io
import json
import random
import sys
from types import SimpleNamespace

import pytest

from falsum.cli.main import main


class Trickle(io.BufferedIOBase):
    """Gives one piece a read, as a pipe does."""

    def __init__(self, pieces):
        self.pieces = [piece.encode() for piece in pieces]

    def read1(self, size):
        return self.pieces.pop(0) if self.pieces else b""


@pytest.fixture
def follow(monkeypatch):
    def run(formula, pieces, *options):
        source = Trickle(pieces)
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=source))
        return main(["monitor", formula, "-", *options]), len(source.pieces)

    return run


LOG = "Oven 3\ntime,x,mode\ns,K,-\n0,1,run\n1,2,run\n\n# paused\n2,9,trip\n3,1,run\n4,1,run\n".splitlines(
    True
)


@pytest.mark.parametrize(
    ("formula", "status", "unread"),
    [
        ("always(x < 5)", 1, 2),
        ("always(mode == 'run')", 1, 2),
        ("eventually(x > 1)", 0, 5),
        ("always[0,1](x < 5)", 0, 2),
        ("always(x < 10)", 0, 0),
        ("eventually(x > 10)", 1, 0),
        ("always[0,9](x < 10)", 3, 0),
        ("always(y < 10)", 2, 6),
    ],
)
def test_it_answers_as_soon_as_it_knows(follow, formula, status, unread):
    assert follow(formula, LOG) == (status, unread)


def test_a_second_row_with_the_same_stamp_counts(follow):
    assert follow("always[0,1](x < 5)", ["time,x\n", "0,1\n", "1,1\n", "1,9\n", "2,1\n"]) == (1, 1)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0.5,1", "row 4, column 'time': time runs backwards"),
        ("2,", "row 4, column 'x': the value is missing"),
        ("time,x", "row 4 repeats the header"),
        ("2", "row 4 has 1 cell(s)"),
    ],
)
def test_faults_are_named_with_their_row(follow, capsys, row, message):
    assert follow("always(x < 5)", ["time,x\n0,1\n", "1,1\n", f"{row}\n", "3,1\n"])[0] == 2
    assert f"standard input: {message}" in capsys.readouterr().err


def test_stamps_without_a_unit_are_asked_about(follow, capsys):
    assert follow("always[0,0.5](x < 5)", ["timestamp,x\n5000000,1\n", "5020000,9\n"])[0] == 2
    assert "--time-unit" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_a_stream_gets_the_verdict_of_its_file(follow, tmp_path, capsys, seed):
    rng = random.Random(seed)
    stamp, options = rng.choice(
        [
            (lambda k: f"{k / 10}", []),
            (lambda k: f"{'23:59:59' if k < 10 else f'00:00:0{k // 10 - 1}'}.{k % 10}", []),
            (lambda k: "", ["--step", "0.1"]),
        ]
    )
    cells = [rng.randint(0, 9) if k == 0 or rng.random() < 0.8 else "" for k in range(30)]
    text = "time,x,y\n" + "".join(f"{stamp(k)},{cell},0\n" for k, cell in enumerate(cells))
    formula = rng.choice(
        ["G[0,2](x > 6 -> F[0,0.3](x < 4))", "F[1,1.2](G[0,0.2](x > 2))", "G(x - prev(x) < 8)"]
    )
    (tmp_path / "log.csv").write_text(text)
    expected = main(["monitor", formula, str(tmp_path / "log.csv"), "--hold", *options])
    cuts = sorted(rng.sample(range(1, len(text)), 25))
    pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    capsys.readouterr()
    assert follow(formula, pieces, "--hold", "--json", *options)[0] == expected != 2
    assert json.loads(capsys.readouterr().out)["file"] == "-"


def test_the_clock_goes_on_under_its_columns_name(follow):
    rows = [f"10:00:0{second},{x}\n" for second, x in enumerate([1, 1, 1, 9])]
    assert follow("always(t < 2.5 implies x < 5)", ["t,x\n", *rows]) == (0, 0)


def test_later_labels_may_look_like_numbers_or_gaps(follow):
    rows = ["time,mode\n", "0,idle\n", "1,none\n", "2,none\n", "3,4\n", "4,7\n"]
    assert follow("always(mode != '7')", rows) == (1, 0)
    assert follow("always(mode != 'trip')", rows) == (0, 0)


def test_closed_standard_input_is_named(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", None)
    assert main(["monitor", "always(x < 5)", "-"]) == 2 and "closed" in capsys.readouterr().err
