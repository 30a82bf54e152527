"""The slips of someone who is new to Falsum, as an engineer or with a strategy of their own."""

import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import yaml
from cli.harness import LEAN, RAMP, RAMP_SOURCE, only_run, untimed, write

import falsum as api
from falsum.inputs.stimulus import Stimulus, Waveform

MODEL = api.Model(lambda t, u: {"y": u}, inputs={"u": (0, 1)}, horizon=2, step=1)


@pytest.mark.parametrize(
    "text",
    [
        "formula: always(y < 9)\ninputs: {u: [0, 0.5]}",
        "requirement: always(y < 9)\ninputs: {u: [0, 0.5]}",
        "requirement: at1\nformula: always(y < 9)\ninputs: {u: [0, 0.5]}",
    ],
)
def test_an_experiment_takes_the_command_lines_short_keys(falsum, text):
    write("conf/experiment/mine.yaml", f"model: ramp.py:model\nbudget: 1e2\n{text}")
    config = yaml.safe_load(falsum("+experiment=mine", "--cfg", "job").out)
    assert config["requirement"]["formula"] == "always(y < 9)"
    assert (config["requirement"]["inputs"], config["budget"]["simulations"]) == ({"u": [0, 0.5]}, 100)


def test_an_experiment_with_two_formulas_is_refused(falsum):
    write("conf/experiment/mine.yaml", "formula: always(rpm < 1)\nrequirement: {formula: always(rpm < 2)}")
    assert "both 'formula' and 'requirement.formula'" in falsum("+experiment=mine").err


@pytest.mark.parametrize("words", [("+experiment=mine",), RAMP])
def test_from_a_subfolder_it_says_where_to_run(falsum, project, monkeypatch, words):
    write("conf/experiment/mine.yaml", "seed: 1")
    Path("my code").mkdir()
    monkeypatch.chdir("my code")
    status, _, err = falsum(*words)
    assert status == 2 and f"Run this from {project}." in err


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("run", "needs no verb"),
        ("ramp.py:model", "model=FILE.py:NAME"),
        ("conf/experiment/mine.yaml", "+experiment=NAME"),
        ("mutex.smv", "falsum check"),
    ],
)
def test_a_first_word_that_is_no_verb_gets_advice(falsum, word, advice):
    status, _, err = falsum(word)
    assert status == 2 and advice in err


@pytest.mark.parametrize(("formula", "noted"), [("y < 100", True), ("always(y < 100)", False)])
def test_a_forgotten_always_is_pointed_out(falsum, formula, noted):
    write("log.csv", "time,y\n0,1\n1,2\n")
    searched = falsum(*LEAN, RAMP[0], f"formula={formula}", "budget=2", "isolate=false")
    for ended in searched, falsum("monitor", formula, "log.csv"):
        assert ("Only the first sample" in ended.out) == noted


@pytest.mark.parametrize(
    ("formula", "hint"),
    [("always(0,2)(y < 1)", "square brackets"), ("always(if y > 1 then u > 1)", "'a implies b'")],
)
def test_other_notations_get_a_hint(formula, hint):
    with pytest.raises(api.FalsumError, match=hint):
        api.parse(formula)


def test_small_things_in_python():
    assert api.__version__ == version("falsum")
    assert api.falsify(MODEL, "always(y < 2)", "random", budget=1e1).simulations == 10
    for function in api.explain, api.evaluate:
        with pytest.raises(api.FalsumError, match=r"falsum.Trace\(time, signals\)"):
            function("always(y < 2)", {"y": [1]})


def test_engines_are_listed_apart_from_strategies(falsum):
    strategies, engines = falsum("list", "strategies").out.split("\n\n")
    assert "  dea " in strategies and "  ic3 " in engines and "  ic3 " not in strategies


def asking(ask, **members):
    return type("Mine", (api.Strategy,), {"ask": ask, "tell": lambda self, observation: None} | members)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (asking(lambda self: np.zeros(3)), "Mine.ask must return falsum.Proposal"),
        (asking(lambda self: api.Proposal(np.zeros(3))), "takes a stimulus, as space.decode gives"),
        (asking(lambda self: self.space.decode([0.5])), r"space.dimension\(\) = 3 numbers"),
        (
            asking(lambda self: api.Proposal(Stimulus({"u": Waveform((0.0,), (5.0,))}))),
            "not allowed: 'u' is 5",
        ),
        (asking(None, __init__=lambda self: None), r"Mine\(problem, rng"),
        (type("Mine", (api.Strategy,), {"ask": None}), "Mine needs a method 'tell'"),
    ],
)
def test_a_strategy_that_breaks_its_contract_is_told_how(strategy, message):
    with pytest.raises(api.FalsumError, match=message):
        api.falsify(MODEL, "always(y < 2)", strategy, budget=2)


def test_a_point_may_be_an_array():
    stimulus = Stimulus(parameters={"a": 1})
    assert api.Proposal(stimulus, point=np.array([0.5], "f4")).point == (0.5,)


def test_a_table_names_a_strategy_plainly_and_never_pools_its_versions(falsum):
    def methods():
        rows = falsum("compare", "--format", "csv").out.splitlines()[1:]
        return sorted(row.split(",")[1] for row in rows)

    write("mine.py", RAMP_SOURCE)
    for strategy in "random", "mine.py:Drift":
        falsum(*LEAN[:3], *RAMP, f"strategy={strategy}", "budget=2", "isolate=false")
    assert methods() == ["Drift", "random"]
    write("mine.py", RAMP_SOURCE + "# edited")
    falsum(*LEAN[:3], *RAMP, "strategy=mine.py:Drift", "budget=2", "isolate=false", "seed=1")
    assert [method.partition("=")[0] for method in methods()] == ["Drift code", "Drift code", "random"]


def test_a_runs_config_repeats_it_as_an_experiment(falsum):
    falsum(*LEAN, "requirement=nnx", "parameterization=fixed", "seed=4", "budget=3")
    Path("conf/experiment").mkdir(parents=True)
    shutil.copy(only_run().path / "config.yaml", "conf/experiment/again.yaml")
    assert falsum("+experiment=again", "tracking.dir=again").status == 0
    assert untimed(only_run("again")) == untimed(only_run())


def test_a_search_starts_from_a_folder_of_regressions(falsum):
    words = (*LEAN, RAMP[0], "formula=always(y < 5)", "isolate=false")
    falsum(*words)
    shutil.copytree(only_run().path / "counterexamples", "regressions")
    assert only_run().result["simulations"] > 1
    assert falsum(*words, "initial=regressions", "gate=true", "tracking.dir=again").status == 1
    assert only_run("again").result["simulations"] == 1


def test_a_models_signals_are_listed_from_its_file(falsum):
    assert "parameters: gain [1, 2]" in falsum("list", "ramp.py:model").out


def test_one_file_of_requirements_serves_searching_and_replaying(falsum):
    write("limits.stl", "# metres\nmost = 1;\nalways(y < most)\n")
    assert falsum(*LEAN, "model=ramp.py:model", "formula=limits.stl", "gate=true").status == 1
    write("limits.stl", "always(y ≤ 100)\n")
    assert falsum("replay", "--gate").status == 1
    assert falsum("replay", "latest", "--gate", "formula=limits.stl").status == 0


def test_a_known_input_keeps_its_choice_when_the_model_lists_them_otherwise(falsum):
    source = "import falsum\nmodel = falsum.Model(lambda t, mode: {}, {'mode': %r}, horizon=1, step=1)"
    words = *LEAN, "model=car.py:model", "formula=mode != 'sport'", "gate=true", "isolate=false"
    write("car.py", source % ["eco", "sport"])
    assert falsum(*words).status == 1
    write("car.py", source % ["sport", "eco"])
    assert falsum(*words, "initial=latest", "budget=1").status == 1


@pytest.mark.parametrize("file", ["lock.prom", "lock.promela"])
def test_every_ending_of_promela_is_known(falsum, file):
    assert "falsum check FILE" in falsum(file).err
    assert yaml.safe_load(falsum(f"model={file}", "--cfg", "job").out)["requirement"] == {}


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["requirement=at1"], "at1"),
        (["requirement=[at1,at2]"], "at1+at2"),
        (["requirement=at1", "formula=always(speed < 9)"], "at1-modified"),
        (["requirement=[at1,at2]", "formula.at1=always(speed < 9)"], "at1+at2-modified"),
    ],
)
def test_another_formula_does_not_keep_a_requirements_name(falsum, words, name):
    requirement = yaml.safe_load(falsum(*words, "--cfg", "job").out)["requirement"]
    assert requirement["name"] == name
    assert ("at1-modified" in requirement["formula"]) == (name == "at1+at2-modified")


def test_replay_takes_a_model_from_todays_config(falsum):
    write("plant.py", "def run(t, u, gain): return {'y': gain * u}")
    text = "name: plant.py:run\ninputs: {u: [0, 1]}\nhorizon: 2\nstep: 1\nparameters: {gain: [5, 5]}"
    write("conf/model/mine.yaml", text)
    assert falsum("model=mine", "formula=always(y < 1)", "isolate=false", *LEAN).status == 0
    write("conf/model/mine.yaml", text.replace("plant.py", "mended.py"))
    write("mended.py", "def run(t, u, gain): return {'y': 0 * u}")
    assert "1 still violated" in falsum("replay", "isolate=false").out
    assert "1 no longer violated" in falsum("replay", "model=mine", "isolate=false").out
