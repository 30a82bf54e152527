"""FMUs that end early, hold the importer to the standard, or stretch it. Each is the sled, altered."""

import re
import runpy
import shutil
import zipfile

import numpy as np
import pytest
from systems.support import EXAMPLES, search

import falsum

fmpy = pytest.importorskip("fmpy")
pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="building an FMU needs a C compiler")

BOTH_VERSIONS = pytest.mark.parametrize("version", [2, 3])
BOTH_INTERFACES = pytest.mark.parametrize("interface", ["cosimulation", "model_exchange"])
STEP = "static F(Status) step(Instance instance, double time, double size) {"
GET = "for (size_t i = 0; i < n; i++) out[i] = current(s)[at[i]];"
SET = "for (size_t i = 0; i < n; i++) current(s)[at[i]] = in[i];"
THRUST = "v[THRUST] = v[FORCE] * (v[MODE] == 2 ? 1 : 0.5);"
FIXED = {"brake": False, "mode": "sport"}
VARIABLE_STEPS = 'canHandleVariableCommunicationStepSize="true"'


def declare(text):
    return "static const double TRACK", f"{text}\nstatic const double TRACK"


def replaced(text, changes):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def sled(tmp_path):
    def load(version, source=(), description=(), rename=lambda name: name, **options):
        shutil.copy(EXAMPLES / "fmu" / "build.py", tmp_path)
        (tmp_path / "sled.c").write_text(replaced((EXAMPLES / "fmu" / "sled.c").read_text(), source))
        built = runpy.run_path(tmp_path / "build.py")["build"](tmp_path / "built.zip", version)
        with zipfile.ZipFile(built) as old, zipfile.ZipFile(tmp_path / "sled.fmu", "w") as new:
            for name in old.namelist():
                data = old.read(name)
                new.writestr(rename(name), replaced(data.decode(), description) if ".xml" in name else data)
        return falsum.load_model(tmp_path / "sled.fmu", **({"start": FIXED, "horizon": 3} | options))

    return load


def failing(complaint):
    """Reading fails once the speed is above 2."""
    check = f"if (current(s)[V] > 2.01) {{ {complaint}; return F(Error); }}"
    return [declare("#include <stdio.h>"), (GET, f"{check} {GET}")]


@BOTH_INTERFACES
@pytest.mark.parametrize(
    ("complaint", "assertion"),
    [
        ('LOG(((Sled *)s), "Assertion failed: too fast")', "Assertion failed: too fast"),
        (
            r'printf("LOG_ASSERT | error | [a.mo]\n| | The following assertion has been violated at time %f\n'
            r'| | (v < 2) --> \"too fast\"\n", current(s)[TIME])',
            "too fast",
        ),
        (
            r'LOG(((Sled *)s), "Error: The following error was detected at time: 1\n  too fast\n"'
            r'"  Failed condition: v < 2")',
            "too fast",
        ),
        ('LOG(((Sled *)s), "too fast to solve")', None),
    ],
)
def test_a_failure_keeps_the_trace_and_prints_nothing(sled, capfd, interface, complaint, assertion):
    model = sled(2, failing(complaint), interface=interface)
    trace = model.simulate(force=4)
    assert trace.assertion == assertion and "too fast" in trace.stopped
    assert trace.time[-1] == pytest.approx(1) and trace["body.v[1]"][-1] == pytest.approx(2)
    assert search(model, "always(body.v[1] < 1.9)")[0].verdict == "violated"
    assert capfd.readouterr() == ("", "")


def ending(version, time):
    if version == 3:
        return [
            (
                "*reached = time + size,",
                f"*end = time + size >= {time}, *reached = *end ? {time} : time + size,",
            ),
            (
                "*again = *end = *nominals = false,",
                f"*again = *nominals = false, *end = current(s)[TIME] >= {time},",
            ),
        ]
    statuses = f"""
        fmi2Status fmi2GetBooleanStatus(Instance s, fmi2StatusKind k, int *out) {{ return *out = 1, fmi2OK; }}
        fmi2Status fmi2GetRealStatus(Instance s, fmi2StatusKind k, double *out) {{ return *out = {time}, 0; }}
        fmi2Status fmi2DoStep"""
    return [
        ("fmi2Status fmi2DoStep", statuses),
        (
            "return step(s, time, size);",
            f"return step(s, time, size), time + size >= {time} ? fmi2Discard : 0;",
        ),
        ("{0, 0, 0, 1, 1,", f"{{0, current(s)[TIME] >= {time}, 0, 1, 1,"),
    ]


@BOTH_VERSIONS
@BOTH_INTERFACES
def test_an_fmu_that_ends_itself_is_recorded_to_its_last_instant(sled, version, interface):
    model = sled(version, ending(version, 1.25), interface=interface, step=0.3)
    trace = model.simulate(force=1)
    assert trace.stopped == "The FMU ended the simulation at time 1.25."
    assert trace.time[-1] == pytest.approx(1.25) and trace["ticks"][-1] >= 5


@BOTH_INTERFACES
def test_an_fmu_that_ends_at_a_switch_is_not_blamed_for_it(sled, interface):
    model = sled(3, ending(3, 1.25), interface=interface, step=0.125)
    trace = model.simulate(force=np.where(model.time < 1.25, 1, 4))
    assert trace.time[-1] == 1.25 and np.array_equal(trace["thrust"], trace["force"])


def test_an_end_at_the_horizon_is_no_early_end(sled):
    assert sled(3, ending(3, 3), step=0.25).simulate(force=1).stopped is None


@BOTH_VERSIONS
@pytest.mark.parametrize("steps", [VARIABLE_STEPS, "", f'{VARIABLE_STEPS} fixedInternalStepSize="0.025"'])
def test_a_strict_fmu_that_computes_only_in_steps_shows_no_delay(sled, version, steps):
    refusal = "if (size != 0.05) return F(Error);" if not steps else ""
    skip = "if (size < 0.01) return F(OK);" if "fixed" in steps else ""
    source = [
        declare("static int unstepped;"),
        (THRUST, ""),
        (STEP, f"{STEP} {refusal} unstepped = 0; {skip} {{ double *v = current(instance); {THRUST} }}"),
        (SET, f"unstepped = 1; {SET}"),
        (GET, f"if (unstepped) return F(Error); {GET}"),
        ("if (current(s)[MASS] > 0)", "unstepped = 0; if (current(s)[MASS] > 0)"),
    ]
    model = sled(version, source, [(VARIABLE_STEPS, steps)], interface="cosimulation", step=0.05)
    force = np.random.default_rng(0).choice([4, 4, -1], len(model.time))
    trace = model.simulate(force=force)
    assert np.array_equal(trace["thrust"], force)
    assert trace["body.v[1]"] == pytest.approx(0.025 * np.cumsum([0, *force[:-1]]), abs=1e-5)
    assert search(model, "always(force > 1 implies thrust > 0.4)")[0].verdict == "unknown"


@BOTH_VERSIONS
def test_a_discarded_step_is_redone_shorter(sled, version):
    source = [(STEP, f"{STEP} if (time > 1 && size > 0.01) return F(Discard);")]
    trace = sled(version, source, interface="cosimulation").simulate(force=2)
    assert trace.stopped is None and trace["body.v[1]"] == pytest.approx(trace.time)


def test_a_step_that_is_always_discarded_ends_the_run(sled):
    source = [(STEP, f"{STEP} if (time > 0.21) return F(Discard);")]
    trace = sled(2, source, interface="cosimulation").simulate(force=2)
    assert "discard" in trace.stopped and trace.time[-1] == pytest.approx(0.2)


def test_fmi_3_model_exchange_keeps_the_order_of_calls(sled):
    """The FMU refuses to be moved more than a sample beyond the last completed step."""
    source = [
        declare("static int continuous; static double completed;"),
        (
            "NOTHING(EnterContinuousTimeMode)",
            "F(Status) F(EnterContinuousTimeMode)(Instance s) { return continuous = 1, 0; }",
        ),
        ("return *n = 2, fmi3OK;", "return *n = 2, continuous ? fmi3Error : fmi3OK;"),
        (
            "return current(s)[TIME] = time, F(OK);",
            "return current(s)[TIME] = time, time > completed + 0.0501 ? 3 : 0;",
        ),
        (
            "fmi3Status fmi3DoStep",
            """
            fmi3Status fmi3CompletedIntegratorStep(Instance s, bool final, bool *event, bool *end) {
                return completed = current(s)[TIME], current(s)[LAPS]++, *event = *end = false, fmi3OK;
            }
            fmi3Status fmi3DoStep""",
        ),
    ]
    model = sled(3, source, [("<ModelExchange", '<ModelExchange needsCompletedIntegratorStep="true"')])
    trace = model.simulate(force=0.5)
    assert trace.stopped is None and trace["laps"][-1] > len(model.time)


@BOTH_VERSIONS
def test_the_peak_before_a_reset_is_in_the_trace(sled, version):
    trace = sled(version, horizon=6, step=0.5).simulate(force=3)
    assert trace["body.x[1]"].max() == pytest.approx(10, abs=1e-4)


SPRING = [
    ("- 2 * v[BRAKE] * v[V]", "- 100 * v[X] - 4 * v[V]"),
    ("k <= 20", "k <= 1"),
    ("size / 20", "size"),
    ("h * (v[V] + h * v[DV] / 2)", "h * v[V]"),
]


@pytest.mark.parametrize("interface", [None, "cosimulation"])
def test_an_exports_euler_steps_make_no_counterexample(sled, interface):
    model = sled(2, SPRING, interface=interface, inputs={"force": (-2, 2)}, horizon=10)
    diverges = abs(model.simulate(force=2)["body.x[1]"]).max() > 0.05
    assert diverges == (interface == "cosimulation")
    assert search(model, "always(abs(body.x[1]) < 0.05)", budget=5)[0].verdict == "unknown"


def test_an_fmu_for_one_instance_a_process_starts_afresh(sled):
    source = [
        declare("#include <dlfcn.h>\nstatic int instances;"),
        ("#include <stdlib.h>", "#define _GNU_SOURCE\n#include <stdlib.h>"),
        (  # as with a C++ library's unique symbols, it is never unloaded
            "sled->v[MASS] = 2,",
            "Dl_info own; dladdr(&instances, &own); dlopen(own.dli_fname, RTLD_NOW);"
            "sled->v[LAPS] = instances++, sled->v[MASS] = 2,",
        ),
    ]
    once = [("<CoSimulation", '<CoSimulation canBeInstantiatedOnlyOncePerProcess="true"')]
    for description, laps in ([], [0, 1]), (once, [0, 0]):
        model = sled(2, source + failing('LOG(((Sled *)s), "Assert")'), description, interface="cosimulation")
        traces = [model.simulate(force=force) for force in (0, 4)]
        assert [trace["laps"][0] for trace in traces] == laps
        assert traces[1].assertion == "Assert" and traces[1].time[-1] == pytest.approx(1)


def test_discrete_outputs_are_held(sled):
    assert sled(3).held == ("laps", "ticks")


def test_types_that_fmpy_misreads(sled):
    source = [("ACCESS(Int32)", "ACCESS(Int32) ACCESS(UInt8)")]
    description = [
        ('<Boolean name="brake"', '<UInt8 min="1" max="3" name="brake"'),
        ('start="false"', 'start="1"'),
        ("<TypeDefinitions>", '<TypeDefinitions><BinaryType name="Image" mimeType="image/png" maxSize="9"/>'),
    ]
    model = sled(3, source, description, start={"mode": "eco"}, inputs={"force": (0, 1)})
    assert model.inputs["brake"] == falsum.Input(1, 3, kind="integer")
    assert model.simulate(force=0, brake=2).stopped is None


@BOTH_VERSIONS
def test_a_string_is_recorded_as_text(sled, version):
    getter = """
    F(Status) F(GetString)(Instance s, const F(ValueReference) at[], size_t n, F(String) out[] VALUES) {
        return out[0] = current(s)[TICKS] ? "running" : "new", F(OK); }"""
    variable = {
        2: '<ScalarVariable name="state" valueReference="0"><String/></ScalarVariable>',
        3: '<String name="state" valueReference="20"/>',
    }
    source = [("ACCESS(Boolean)", f"ACCESS(Boolean) {getter}")]
    description = [("</ModelVariables>", f"{variable[version]}</ModelVariables>")]
    trace = sled(version, source, description, outputs=["state"]).simulate(force=0)
    assert trace["state"][[0, -1]].tolist() == ["new", "running"]


def test_fmi_2_finds_a_binary_under_its_platform_tuple(sled):
    model = sled(2, rename=lambda name: re.sub("binaries/[^/]+", f"binaries/{fmpy.platform_tuple}", name))
    assert model.simulate(force=2)["body.v[1]"][-1] == pytest.approx(3)


@BOTH_VERSIONS
def test_model_exchange_steps_over_no_bump_that_has_no_event(sled, version):
    source = [("v[THRUST] / v[MASS] -", "0.01 * (v[X] > 5 && v[X] < 5.05) -")]
    trace = sled(version, source, start=FIXED | {"body.v[1]": 1}, horizon=9).simulate(force=0)
    assert trace["body.v[1]"][-1] == pytest.approx(1.0005, abs=1e-5)


def test_an_input_with_no_range_is_listed_given_one_or_named_in_the_result(sled, tmp_path):
    model = sled(2, description=[(' min="-2" max="4"', "")], start={}, inputs={"brake": bool})
    assert "start values: force = 0." in search(model, "always(laps < 9)", budget=1)[0].reason
    (lines,) = falsum.list_options(str(tmp_path / "sled.fmu"))["model"].values()
    assert "force [no range] N" in lines[0] and "parameters: mass = 2 kg" in lines
    assert "local variables: der(body.x[1]), der(body.v[1])" in lines
    words = [f"model={tmp_path / 'sled.fmu'}", "inputs.force=[1,2]", "formula=always(thrust < 1.9)"]
    lean = ["tracking.mlflow=false", f"tracking.dir={tmp_path}", "report=false", "isolate=false"]
    result = falsum.run(*words, *lean, "shrink.simulations=0").result
    assert result.verdict == "violated" and result.model.inputs["force"].low == 1


def test_a_variable_is_recorded_once_a_formula_names_it(sled):
    model = sled(3)
    result, _ = search(model, 'always("der(body.v[1])" < mass - 0.5)')
    assert result.verdict == "violated" and result.closest.trace["mass"][0] == 2


@pytest.mark.parametrize("state", ["_D_outputAlias_speed", "inner"])
def test_an_outputs_initial_state_is_found_through_its_alias(sled, state):
    output = '<ScalarVariable name="speed" valueReference="3" causality="output"><Real/></ScalarVariable>'
    changes = [('name="body.v[1]"', f'name="{state}"'), ("</ModelVariables>", f"{output}</ModelVariables>")]
    model = sled(2, description=changes, parameters={"speed": (0, 5)})
    assert model.simulate(force=0, speed_0=3)["speed"][-1] == pytest.approx(3)


@pytest.mark.parametrize("verb", ["Get", "Set"])
def test_an_fmu_that_only_claims_to_save_its_state_is_searched_all_the_same(sled, verb):
    model = sled(2, [(f"STATE({verb})", "unexported")], interface="cosimulation")
    result, _ = search(
        model, "always(body.v[1] < 99)", initial=[{"force": 1}, {"force": 1 + (model.time > 2)}]
    )
    assert (len(result.failures), result.stopped_early, model.snapshots) == (0, 0, False)
