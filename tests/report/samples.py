"""Small systems and results to report on."""

import numpy as np

import falsum
from falsum.checking.result import Branch, CheckResult, Origin, PropertyResult
from falsum.logic import formula as f
from falsum.logic.explanation import explain
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict

HOSTILE = [
    "<script>window.hit=1</script>",
    "\"'><img src=x onerror='window.hit=1'>",
    "=1+1",
    "{{7*7}}$\\x{$[red]",
]


def fill(t, inflow, leak=0.0, **ignored):
    return {"level": np.cumsum(inflow - leak) * (t[1] - t[0])}


def tank(function=fill, inflow=None, **options):
    inputs = {"inflow": inflow or falsum.Input(0, 2, unit="l/s"), "leak": (0, 1)}
    return falsum.Model(function, inputs, horizon=20, step=0.1, outputs={"level": "l"}, **options)


def jagged(model, formula, points=20, seed=0, **options):
    """A search whose counterexample has many switches."""
    parameterization = {"name": "fixed", "points": points} | options
    return falsum.falsify(model, formula, "random", parameterization, seed=seed)


def drive():
    """The speed peaks at 35.4 at time 4, and is above 35 only there; rpm is 2000 throughout."""
    time = np.arange(101) / 10
    signals = {"speed": 35.4 - 5 * abs(time - 4), "rpm": np.full(101, 2000.0), "gear": 1 + (time > 3)}
    trace = Trace(time, signals, {"time": "s", "speed": "mph"})
    return explain("always(rpm < 3000) implies always[0,5](speed < 35)", trace)


def run(loop=None, **signals):
    size = len(next(iter(signals.values())))
    return Trace(np.arange(size), signals, {"time": "step"}, loop)


def starving():
    """A request at step 1 is never granted."""
    trace = run(2, tick=[0, 1, 2, 3], spare=[7] * 4, req=[False, True, False, False], ack=[False] * 4)
    formula = f.Always(f.Implies(f.Proposition("req"), f.Eventually(f.Proposition("ack"))))

    def origin(name, step):
        if name == "req":
            return Origin(name, step, "TRUE", "chosen freely", free=True)
        return Origin(name, step, "FALSE", "next(ack) := ack", 9, ((name, step - 1),) if step else ())

    failed = PropertyResult(
        "LTL", "G (req -> F ack)", Verdict.VIOLATED, formula=formula, counterexample=trace, origin_of=origin
    )
    return CheckResult("arbiter.smv", (PropertyResult("INVAR", "tick < 4", Verdict.HOLDS), failed))


def stuck():
    """AG EF ready fails from step 2 on."""
    formula = f.AllPaths(f.Always(f.SomePath(f.Eventually(f.Proposition("ready")))))
    trace = run(
        mode=["idle", "busy", "stuck"], ready=[True, False, False], **{"EF(ready)": [True, True, False]}
    )
    branch = Branch(2, "EG !ready is true", run(0, mode=["stuck"], ready=[False]))
    failed = PropertyResult(
        "CTL",
        "AG EF ready",
        Verdict.VIOLATED,
        formula=formula,
        counterexample=trace,
        branches=(branch,),
        notes=("No single path can show that EF ready is false.",),
    )
    return CheckResult("device.smv", (failed,))


def trail():
    """Two workers lose an update. As from SPIN, a statement stands at the step that it leaves."""
    statements = ["line 6: seen = count", "line 7: count = (seen+1)", "line 11: assert((count==2))", ""]
    trace = run(seen=[0] * 4, count=[0, 0, 1, 1], process=["a:0", "a:0", "judge:1", ""], statement=statements)
    failed = PropertyResult("ASSERT", "no assertion fails", Verdict.VIOLATED, counterexample=trace)
    sound = PropertyResult("DEADLOCK", "no process is stuck outside an end state, ever", Verdict.HOLDS)
    return CheckResult("race.pml", (failed, sound), inputs=("process", "statement"))


def hostile():
    """Every name, unit and label is markup of some kind."""
    time = np.arange(5.0)
    signals = {name: time * (i + 1) for i, name in enumerate(HOSTILE)} | {"mode": [*HOSTILE, "x"]}
    limits = [f.Compare(">", f.Signal(name), f.Number(100)) for name in HOSTILE]
    formula = f.Eventually(f.Or((*limits, f.Compare("==", f.Signal("mode"), f.Label(HOSTILE[0] + "!")))))
    return explain(formula, Trace(time, signals, dict.fromkeys([*HOSTILE, "time"], HOSTILE[1])))
