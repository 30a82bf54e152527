"""No secret reaches a run's files, however it was given."""

from pathlib import Path

import pytest
from cli.harness import LEAN, only_run, write

from falsum.runs import credentials
from falsum.runs.credentials import conceal, reveal

SECRET = "c0rrect&h0rse"
MODEL = """
import falsum
def build(password):
    def run(t, u):
        assert u[0] < 0.5, f"refused {password}"
        return {"y": u * len(password)}
    return falsum.Model(run, {"u": (0, 1)}, horizon=1, step=1)
"""


@pytest.fixture(autouse=True)
def forget(monkeypatch):
    monkeypatch.setattr(credentials, "_from_settings", {})


def leaks():
    return [file.name for file in Path().rglob("*.*") if file.is_file() and b"h0rse" in file.read_bytes()]


@pytest.mark.parametrize("variable", ["SIM_TOKEN", "PLAIN", "PASSWORD"])
def test_a_password_is_in_no_file_and_is_asked_for_on_resuming(falsum, monkeypatch, variable):
    if variable != "PASSWORD":
        monkeypatch.setenv(variable, SECRET)
    write("licensed.py", MODEL)
    words = "model=licensed.py:build", f"model.password={SECRET}", "formula=y < 0.5", "isolate=false"
    assert falsum(*LEAN, *words, "report=true", "budget=8", "budget.counterexamples=8").status == 0
    assert "refused" in (only_run().path / "report.html").read_text(encoding="utf-8")
    write("licensed.py", MODEL.replace("< 0.5", "< 0"))
    monkeypatch.setenv(variable, SECRET)
    assert falsum("replay", "isolate=false", "--junit", "replay.xml").status == 1
    assert "refused" in Path("replay.xml").read_text() and not leaks()

    write("licensed.py", MODEL)
    assert falsum("resume", "latest", "budget=9").status == 0
    monkeypatch.delenv(variable)
    assert f"set {variable}" in falsum("resume", "latest").err


@pytest.mark.parametrize("value", ["postgresql://me:h0rse@db/x", "ghp_" + "a1" * 18])
def test_a_secret_is_known_by_its_look_whatever_its_variable_is_called(monkeypatch, value):
    monkeypatch.setenv("SOURCE", value)
    assert conceal(f"from {value}") == "from ${oc.env:SOURCE}"
    assert reveal(conceal(value)) == value


def test_what_only_resembles_a_secret_stays():
    settings = {"token": "initial", "low_pass": "butterworth", "uri": "http://host:5000/@me/a@b"}
    settings["formula"] = {"keeps_secret": "always(not leaked)"}
    assert conceal(settings) == settings
    assert conceal("https://me:pass/word@host/x") == "https://host/x"


@pytest.mark.parametrize(
    "settings",
    [
        {"token": SECRET},
        {"license": SECRET},
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        {"command": ["./sim", "--fast", "--token", SECRET]},
        {"command": f"./sim --license-key={SECRET} in.csv"},
    ],
)
def test_a_secret_from_a_plain_variable_is_known_by_where_it_goes(monkeypatch, settings):
    monkeypatch.setenv("PLAIN", SECRET)
    assert "h0rse" not in str(conceal(settings))
    assert reveal(conceal(settings)) == settings


def test_a_secret_is_known_as_an_error_quotes_it(monkeypatch):
    monkeypatch.setenv("SIM_TOKEN", secret := "back\\slash")
    assert conceal(f"refused {secret!r}") == "refused '${oc.env:SIM_TOKEN}'"
