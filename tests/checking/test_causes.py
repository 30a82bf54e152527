"""What the terminal says about where a violation came from."""

from checking.running import check_text

from falsum.report.causes import MOST_LINES
from falsum.report.terminal import print_check

SPARE = "".join(f"VAR spare{k} : boolean; ASSIGN spare{k} := FALSE;\n" for k in range(10))


def printed(text, capsys):
    print_check(check_text(text))
    return capsys.readouterr().out


def test_causes_reach_an_input_however_far_back_it_lies(capsys):
    stages = "".join(f"DEFINE d{k + 1} := !d{k};\n" for k in range(3 * MOST_LINES))
    output = printed(
        "VAR level : 0..9; n : 0..400; DEFINE d0 := level > 7;\n"
        f"{stages}{SPARE}ASSIGN init(n) := 0; next(n) := min(n + 1, 400); next(level) := level;\n"
        f"INVARSPEC n < 300 | !d{3 * MOST_LINES}",
        capsys,
    )
    assert "Never changed: level=8" in output
    assert "Where the values came from, in part:" in output
    assert "level is 8 at step 0: chosen freely" in output


def test_what_is_false_for_ever_is_explained_in_the_loop_too(capsys):
    output = printed(
        "VAR fuel : 0..2; cold : boolean; DEFINE runs := !cold & fuel > 0;\n"
        "ASSIGN init(fuel) := 2; next(fuel) := max(fuel - 1, 0);\n"
        "init(cold) := TRUE; next(cold) := fuel = 2;\n"
        "LTLSPEC F runs",
        capsys,
    )
    first, _, loop = output.partition("Where the values came from:")[2].partition(
        "Why it stays so in the loop:"
    )
    assert "cold is TRUE at step 0" in first
    assert "fuel is" not in first
    assert "next(fuel) := max(fuel - 1, 0)" in loop


def test_a_quoted_variable_of_the_property_is_shown_in_the_run(capsys):
    assert '"a b"=false' in printed('VAR "a b" : boolean; INVARSPEC "a b"', capsys)
