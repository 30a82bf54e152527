"""From the command line and conf/ to a Config."""

import subprocess
import sys

import pytest
import yaml
from cli.harness import LEAN, write
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import assume, given
from hypothesis import strategies as st

from falsum.errors import FalsumError
from falsum.workflows.config.choices import complete
from falsum.workflows.config.compose import compose
from falsum.workflows.config.groups import options
from falsum.workflows.config.hydra_bridge import read_option
from falsum.workflows.config.overrides import translate
from falsum.workflows.config.reader import read_yaml
from falsum.workflows.config.requirements import load_requirement
from falsum.workflows.config.settings import Config

pytestmark = pytest.mark.usefixtures("project")
FORMULA = "always[0,20](speed < 120)"


def test_the_default_experiment_and_the_typed_defaults_agree():
    config = compose()
    names = [
        group["name"]
        for group in (config.model, config.requirement, config.strategy, config.parameterization)
    ]
    assert names == ["transmission", "at6a", "auto", "adaptive"]
    assert Config.of(complete({})) == config == Config.of(config.to_dict())


def test_a_requirement_selects_its_model_and_ranges():
    config = compose(["requirement=nnx", "model.instance=2"])
    assert (config.model["name"], config.model["instance"]) == ("maglev", 2)
    model, formula = load_requirement("nnx")
    assert (model.inputs["ref"].low, model.inputs["ref"].high) == (1.95, 2.05)
    assert formula == config.requirement["formula"]


def test_every_built_in_option_completes():
    for group in ("requirement", "strategy", "parameterization"):
        for name in options(group):
            assert getattr(Config.of(complete({group: name})), group)["name"] == name
    for name in options("budget"):
        assert Config.of(complete({"budget": read_option("budget", name)})).budget.counterexamples >= 1


@pytest.mark.parametrize(
    "word",
    [
        f"formula={FORMULA}",
        f"requirement={FORMULA}",
        f"+requirement.formula={FORMULA}",
        f"formula='{FORMULA}'",
    ],
)
def test_a_formula_is_typed_with_shell_quoting_alone(word):
    config = compose([word])
    assert (config.requirement, config.model["name"]) == ({"formula": FORMULA}, "transmission")


@given(st.text(" !\"#&'()*+,-./:<=>[\\]^_|~□◇→abG01", min_size=1, max_size=25))
def test_any_formula_reaches_the_config_as_typed(text):
    assume(text[0] not in "'\"" and not text.lstrip("[ ").startswith(("'", '"')))
    (override,) = OverridesParser.create().parse_overrides([translate(f"formula={text}")])
    assert override.value() == text


def test_short_forms():
    config = compose(
        [
            "requirement=[at1,at2]",
            "budget=1e3",
            "inputs.brake=[0,10]",
            "assume=brake < 5",
            "tracking.dir=my runs",
        ]
    )
    assert list(config.requirement["formula"]) == ["at1", "at2"]
    assert (config.requirement["inputs"], config.requirement["assume"]) == ({"brake": [0, 10]}, "brake < 5")
    assert (config.budget.simulations, config.tracking.dir) == (1000, "my runs")
    check = compose(["model=models/a b.smv", "formula=G !(p & q)", "properties=AG p"])
    assert (check.kind, check.properties) == ("check", ["AG p", "G !(p & q)"])
    assert compose(["parameterization.name=fixed"]).parameterization == read_option(
        "parameterization", "fixed"
    )


def test_a_users_files_win_and_build_on_each_other():
    write("conf/requirement/at1.yaml", "model: transmission\nformula: 'always(speed < ${vars.limit})'\n")
    write("conf/requirement/slow.yaml", "defaults: [at1, _self_]\nname: slow\ninputs: {throttle: [0, 10]}\n")
    write(
        "conf/experiment/e.yaml",
        "\ufeffrequirement: slow\r\nstrategy: dea\r\nbudget: 7\r\nvars: {limit: 9}\r\n",
    )
    config = compose(["+experiment=e", "strategy=random"])
    assert config.requirement["formula"] == "always(speed < 9)"
    assert config.requirement["inputs"] == {"throttle": [0, 10]}
    assert (config.strategy, config.budget.simulations) == (read_option("strategy", "random"), 7)


def test_a_choice_on_the_command_line_wins_over_an_experiments_own_settings():
    write("conf/experiment/inline.yaml", "requirement: {formula: 'x > 0'}\nbudget: 7\nmodel: {instance: 2}\n")
    config = compose(["experiment=inline", "requirement=at1", "model=transmission", "budget=thorough"])
    assert (config.requirement["formula"], config.budget.simulations) == (FORMULA, 1500)
    assert config.model["instance"] == 2
    write("conf/experiment/named.yaml", "requirement: nnx\n")
    config = compose(["experiment=named", "requirement=[at1,at2]"])
    assert (list(config.requirement["formula"]), config.model["name"]) == (["at1", "at2"], "transmission")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sed=1"], "Did you mean 'seed'"),
        (["simulations=1"], "Did you mean 'budget.simulations'"),
        (["budget.second=1"], "Did you mean 'budget.seconds'"),
        (["budget.simulations=many"], "'budget.simulations' must be a whole number or null, not 'many'"),
        (["workers=0"], "'workers' must be positive"),
        (["strategy=dae"], "Did you mean 'dea'"),
        (["strategy.patiense=3"], "Did you mean 'patience'"),
        (["strategy.patience=x"], "'strategy.patience' must be a number"),
        (["model=cars"], "one of cc1, cc2"),
        (["requirement.formla=x"], "Did you mean 'formula'"),
        (["requirement=[at1,cc1]"], "differ in 'model'"),
        (["formula=always[0,20](speed < )"], "column 22"),
        (["formula=always(sped < 1)"], "Did you mean 'speed'"),
        (["formula=always[0,200](speed < 1)"], "horizon"),
        (["inputs.throttle=[9,1]"], "reversed"),
        (["seed=1,2"], "Add -m"),
        (["seed=[1"], "Cannot read 'seed=[1'"),
        (["seed=${nope}"], "'nope' not found"),
        (["--multirn"], "Did you mean '--multirun'"),
        (["always(x<=1)"], "Expected KEY=VALUE"),
        (["-m", "hydra/launcher=joblb"], "Did you mean 'joblib'"),
        (["model=ramp.py:model", "isolate=false", "formula=always(z < 1)"], "Unknown signal 'z'"),
    ],
)
def test_bad_input_is_named_and_leaves_no_run(falsum, project, words, message):
    status, _, err = falsum(*LEAN, *words)
    assert status == 2 and message in err and "Traceback" not in err
    assert not list(project.glob("runs/*"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nformula: ! (a > 1)", "line 2: YAML would drop the leading '!'"),
        (r'formula: "a \/ b"', "backslash"),
        (r'formula: "a /\ b"', "backslash"),
        ("formula: [] (a > 1)", "single quotes"),
        ("a: 1\na: 2", "line 2: 'a' is given twice"),
        ("a:\n\tb: 1", "tabs"),
        ("- a", "key: value"),
        ("a: é".encode("latin-1"), "not UTF-8"),
        ("a:\n" + "- " * 2000, "nested"),
        ("a: &a [*a]", "levels"),
    ],
    ids=range(10),
)
def test_yaml_that_would_be_misread_is_refused(project, text, message):
    write("c.yaml", text)
    with pytest.raises(FalsumError, match=message):
        read_yaml(project / "c.yaml")


def test_yaml_means_what_it_seems_to(project):
    write("c.yaml", "on: [on, off, true]\nflag:\xa0no\nn: [010, -.5, 1e-3, inf, 1:30, '7', 2027-01-02]\n")
    assert read_yaml(project / "c.yaml") == {
        "on": ["on", "off", True],
        "flag": False,
        "n": [10, -0.5, 0.001, float("inf"), "1:30", "7", "2027-01-02"],
    }


def test_cfg_job_shows_the_settings_and_runs_nothing(falsum, project):
    status, out, _ = falsum("requirement=cc1", "--cfg", "job", "tracking.uri=http://me:hunter22@localhost:1")
    shown = yaml.safe_load(out)
    assert (status, shown["model"]["name"], shown["tracking"]["uri"]) == (0, "cars", "http://localhost:1")
    assert not (project / "runs").exists()


def test_help_lists_the_verbs_and_each_has_an_example(falsum):
    verbs = [
        line.split()[0] for line in falsum("--help").out.split("verbs:\n")[1].split("\n\n")[0].splitlines()
    ]
    assert {"init", "list", "log", "resume", "ui"} <= set(verbs)
    for verb in verbs:
        status, out, _ = falsum(verb, "--help")
        assert status == 0 and out.count(f"falsum {verb}") >= 2
    assert "Did you mean 'resume'" in falsum("resum").err


def test_quick_answers_import_nothing_heavy():
    script = (
        "import sys; from falsum.cli.main import main\n"
        "for words in ['--help'], ['list'], ['sed=1'], ['--cfg', 'job']: main(words)\n"
        "sys.exit(', '.join({'numba', 'mlflow', 'scipy', 'matplotlib', 'pandas'} & sys.modules.keys()) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_list_shows_signals_and_a_users_files(falsum):
    write("conf/model/ramp.yaml", "# An integrator.\nname: ramp.py:model\n")
    write("conf/model/broken.yaml", "a: [")
    out = falsum("list").out
    for text in (
        "throttle [0, 100] %",
        "speed (mph)",
        FORMULA,
        "dea",
        "An integrator",
        "gain [1, 2]",
        "not valid YAML",
    ):
        assert text in out
    assert "cc1" not in falsum("list", "transmission").out


@pytest.mark.parametrize(
    "words",
    [
        ["model=ramp.py:model", "model=transmission"],
        ["strategy=ramp.py:Drift", "strategy=random"],
        ["strategy=random", "strategy=ramp.py:Drift"],
    ],
)
def test_the_later_of_two_choices_wins(words):
    assert compose(words) == compose(words[-1])
