import numpy as np
import pytest
from hypothesis import given, settings
from logic import naive

from falsum import FalsumError, Trace, parse
from falsum.logic import formula as f
from falsum.logic.explanation import explain


def assert_sufficient(rng, formula, trace, prefix=False):
    """Redraw every value that no cause names, and ask the naive evaluator again."""
    explanation = explain(formula, trace, prefix)
    size = trace.time.size
    for node, sample in [(formula, 0), (rng.choice(list(f.subformulas(formula))), rng.randrange(size))]:
        truth, causes = int(explanation.timelines[node].truth[sample]), explanation.causes_of(node, sample)
        places = [place for other, *place in naive.places(formula) if other == node]
        assert explanation.sentence_of(node, sample)
        if not truth:
            assert not causes
            continue
        for filler in (None, None, False, True):
            signals = naive.random_signals(rng, size)
            if filler is not None:
                signals |= {name: [filler] * size for name in "pqr"}
            for cause in causes:
                for first, _ in cause.intervals:
                    assert naive.truth(cause.predicate, trace, first) == (1 if cause.truth else -1)
                for first, last in cause.support:
                    for name in f.signal_names(cause.predicate):
                        signals[name][first : last + 1] = trace[name][first : last + 1]
            changed = Trace(trace.time, signals, loop=trace.loop)
            value = naive.semantics(changed, boolean=True, prefix=prefix)
            assert any(truth * value(node, sample, -truth, *place) > 0 for place in places), str(node)


@settings(max_examples=400)
@given(naive.generators)
def test_causes_are_sufficient_on_finite_traces(rng):
    leaf = rng.choice([naive.random_predicate, naive.random_proposition, naive.random_proposition])
    formula = naive.random_formula(rng, rng.randint(1, 3), leaf)
    assert_sufficient(rng, formula, naive.random_trace(rng), prefix=rng.random() < 0.3)


@settings(max_examples=150)
@given(naive.generators)
def test_causes_are_sufficient_on_lassos(rng):
    formula = naive.random_formula(rng, rng.randint(1, 3), naive.random_proposition)
    assert_sufficient(rng, formula, naive.random_lasso(rng))


def summary(causes):
    return [(str(cause.predicate), cause.truth, cause.intervals.tolist()) for cause in causes]


def bits(loop=None, **signals):
    signals = {name: [bit == "1" for bit in text] for name, text in signals.items()}
    return Trace(range(len(signals["p"])), signals, loop=loop)


@pytest.mark.parametrize(
    ("formula", "trace", "expected"),
    [
        ("always p", bits(p="11010"), [("p", False, [[2, 2]])]),
        ("p until q", bits(p="11101", q="00101"), [("p", True, [[0, 1]]), ("q", True, [[2, 2]])]),
        ("p until q", bits(p="10111", q="00011"), [("q", False, [[0, 1]]), ("p", False, [[1, 1]])]),
        ("p until[0,1] q", bits(p="10111", q="00011"), [("q", False, [[0, 1]])]),
        ("F[4,4](p S q)", bits(p="11111", q="10100"), [("q", True, [[2, 2]]), ("p", True, [[3, 4]])]),
        ("G(p -> F[1,2] q)", bits(p="01000", q="11001"), [("p", True, [[1, 1]]), ("q", False, [[2, 3]])]),
        ("G F p", bits(p="0100", loop=2), [("p", False, [[2, 3]])]),
        ("G F p", bits(p="1101", loop=2), [("p", True, [[3, 3]])]),
        ("F G p", bits(p="0101", loop=1), [("p", False, [[2, 2]])]),
    ],
)
def test_causes_name_no_more_than_is_needed(formula, trace, expected):
    assert summary(explain(formula, trace).causes) == expected


def test_each_part_says_where_it_was_decided():
    trace = Trace(range(4), {"p": [1, 4, 6.5, 2], "q": [0, 3, 1, 1]})
    explanation = explain("(always[0,3](p <= 5)) and (eventually[0,3](q >= 2))", trace)
    first, second = explanation.formula.children
    assert explanation.evaluation.robustness == -1.5
    assert [explanation.timelines[part].robustness[0] for part in (first, second)] == [-1.5, 1]
    assert summary(explanation.causes) == [("p <= 5", False, [[2, 2]])]
    assert summary(explanation.causes_of(second, 0)) == [("q >= 2", True, [[1, 1]])]
    marks = {node: intervals.tolist() for node, intervals in explanation.marks().items()}
    assert marks == {explanation.formula: [[0, 0]], first: [[0, 0]], first.operand: [[2, 2]]}
    with pytest.raises(FalsumError, match="no subformula"):
        explanation.causes_of(parse("p > 0"), 0)


DRIVE = Trace(
    np.arange(5) * 1.3,
    {
        "speed": [0, 12, 30, 35.4321, 33],
        "rpm": [900, 2500, 2950.4, 2800, 2000],
        "gear": [1, 1, 2, 1, 2],
        "mode": ["eco", "eco", "sport", "sport", "eco"],
    },
    units={"time": "s", "speed": "mph"},
)


@pytest.mark.parametrize(
    ("formula", "sentence"),
    [
        (
            "always(rpm < 3000) implies always[0,4](speed < 35)",
            "rpm stayed below 3000 throughout, yet speed reached 35.4 mph at 3.9 s (limit 35)",
        ),
        ("always(35.43 > speed)", "speed reached 35.432 mph at 3.9 s (limit 35.43)"),
        ("always(rpm < 3000)", "rpm stayed below 3000 throughout (peak 2950 at 2.6 s)"),
        ("F[1,3](speed > 31)", "speed stayed at or below 31 from 1.3 s to 2.6 s (peak 30 mph at 2.6 s)"),
        (
            "always(rise(gear == 2) implies always[0,2](gear == 2))",
            "gear was 1 at 1.3 s (not 2) and gear was 2 at 2.6 s, yet gear was 1 at 3.9 s (not 2)",
        ),
        (
            "always(mode == 'sport' implies speed > 31)",
            "mode was sport at 2.6 s, yet speed was 30 mph at 2.6 s (limit 31)",
        ),
        (
            "always(speed > 50 implies rpm < 3000)",
            "the condition was not met: speed stayed at or below 50 throughout (peak 35.4 mph at 3.9 s)",
        ),
        (
            "always(speed < 35 or rpm < 2700)",
            "speed reached 35.4 mph (limit 35) and rpm reached 2800 at 3.9 s (limit 2700)",
        ),
        (
            "always(gear == 2 implies eventually[1,2](speed > 35))",
            "nothing failed before 5.2 s; the trace ends at time 5.2, while a window that opened before "
            "is still open; the robustness is at most 0.4321",
        ),
        (
            "always[0,9](speed < 40)",
            "the formula needs 9 time units, but the trace covers 5.2; the robustness is at most 4.5679",
        ),
    ],
)
def test_sentences(formula, sentence):
    assert explain(formula, DRIVE).sentence == sentence


def test_sentences_on_a_lasso():
    trace = bits(p="0100", q="1000", loop=2)
    sentence = explain("always(p implies eventually q)", trace).sentence
    assert sentence == "p was true at step 1, yet q stayed false from step 1 on, forever"


def test_a_limit_keeps_the_digits_that_were_typed():
    assert "(limit 1234567)" in explain("x < 1234567", Trace([0], {"x": [1234568]})).sentence


def test_a_large_formula_is_explained_on_the_rows_that_it_reads(monkeypatch):
    monkeypatch.setattr("falsum.logic.explanation._MOST_VALUES", 1000)
    trace = Trace(range(5000), {"x": np.arange(5000.0)})
    formula = " and ".join(f"always[0,100](eventually[0,10](x < {k}))" for k in range(90, 120))
    explanation = explain(formula, trace)
    assert explanation.evaluation.robustness == -10 and explanation.trace.time.size < 120
    assert explain(f"{formula} and always(x < 9)", trace).evaluation.robustness == -4990


@pytest.mark.parametrize(
    "last", ["x < 300", "x < 150", "integral[0,2](abs(x)) < 99", "x > 5 implies mode == 'off'"]
)
def test_many_conjuncts_are_explained_one_at_a_time(monkeypatch, last):
    trace = Trace(range(200), {"x": np.arange(200.0), "mode": ["on"] * 200})
    formula = " and ".join(f"always({one})" for one in [*(f"x < {k}" for k in range(200, 210)), last])
    whole = explain(formula, trace)
    monkeypatch.setattr("falsum.logic.explanation._MOST_VALUES", 1000)
    apart = explain(formula, trace)
    assert (apart.evaluation, apart.sentence) == (whole.evaluation, whole.sentence)
    assert list(apart.timelines) == list(whole.timelines) and "_timelines" not in vars(apart)
    assert all((apart.timelines[node].truth == line.truth).all() for node, line in whole.timelines.items())
