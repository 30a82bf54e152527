"""Models whose function takes parameters alone and returns single values."""

import pytest

import falsum

PARAMETERS = {"speed": (10, 30), "road": ["dry", "ice", "wet"]}


def braking(speed, road):
    distance = speed**2 / (19.62 * {"dry": 1, "wet": 0.6, "ice": 0.2}[road])
    return {"distance": distance, "crash": distance > 150, "grade": "bad" if distance > 150 else "good"}


@pytest.mark.parametrize("strategy", ["auto", "dea", "cmaes", "random"])
@pytest.mark.parametrize(
    "formula", ["distance < 150", "always(not crash)", 'eventually(grade == "good" and distance < 200)']
)
def test_it_is_searched_and_shrunk(strategy, formula):
    result = falsum.falsify(falsum.Model(braking, parameters=PARAMETERS), formula, strategy)
    found = falsum.shrink(result).run
    assert braking(**found.values)["crash"] and found.trace["distance"].shape == (1,)


def test_it_is_stored_and_reported(tmp_path):
    model = falsum.Model(braking, parameters=PARAMETERS)
    result, run = falsum.track(model, "distance < 150", runs=tmp_path, mlflow=False)
    assert falsum.load_result(run).counterexamples[0].values == result.counterexamples[0].values
    falsum.write_report(run.path)
    page = (run.path / "report.html").read_text(encoding="utf-8")
    assert "distance was" in page and "<dt>crash</dt><dd>true</dd>" in page
    assert "at 0 s" not in page and "time (s)" not in page


@pytest.mark.parametrize(
    ("function", "formula", "message"),
    [
        (lambda p: p, "y < 1", "must return a mapping"),
        (lambda p: {"y": [p, p]}, "y < 1", "give it a 'horizon'"),
        (lambda t, p: {"y": p}, "y < 1", "give the model a 'horizon'"),
        (lambda p: {"y": p}, "always[0,2](y < 1)", "no time axis"),
    ],
)
def test_mistakes_are_named(function, formula, message):
    with pytest.raises(falsum.FalsumError, match=message):
        falsum.falsify(falsum.Model(function, parameters={"p": (0, 1)}), formula)


def test_its_sentence_names_no_time():
    trace = falsum.Model(lambda a: {"y": 2 * a}, parameters={"a": (0, 1)}).simulate(a=1)
    assert falsum.explain("y < 1.5", trace).sentence == "y was 2 (limit 1.5)"
