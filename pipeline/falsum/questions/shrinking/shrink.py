"""Simplifying a counterexample while it still violates, in few simulations."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from falsum.errors import FalsumError, require_positive
from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.logic.explanation import explain
from falsum.logic.formula import Compare, Formula
from falsum.logic.parser import parse
from falsum.logic.terms import term_values
from falsum.questions.shrinking import simplicity
from falsum.questions.shrinking.candidates import Cost, Memory, Spent, Trials
from falsum.questions.shrinking.simplicity import BOUND, DIGITS, NOMINAL, Knob, nominal, turned, with_input
from falsum.search.result import Result, Simulation
from falsum.search.runner import Runner
from falsum.systems.formulas import check_formula
from falsum.systems.model import Model

LEAST_SECONDS, SHARE_OF_SEARCH = 20.0, 0.25  # the default allowance is the longer of the two


@dataclass(frozen=True)
class Shrunk:
    """`run` was simulated and violates. It is `original` if nothing better did."""

    run: Simulation
    original: Simulation
    simulations: int
    reason: str  # why shrinking ended
    formula: Formula  # of several requirements, the one that it violates
    cost: float | None = None
    original_cost: float | None = None


def shrink(
    result: Result,
    run: Simulation | None = None,
    *,
    budget: int = 60,
    seconds: float | None = None,
    cost: Cost | str | None = None,
    keep: Callable[[Simulation], bool] | None = None,
    memory: Memory | None = None,
    timeout: float | None = None,
    isolate: bool = False,
    cluster: str | None = None,
) -> Shrunk:
    """Simplify a counterexample of a search, by default the first: fewer switches, round and nominal values.

    It takes at most `budget` simulations, and starts none that would end after `seconds`: by default 20,
    or a quarter of the search's time if that is more. The last three are as for `falsify`.

    With a `cost`, it seeks the cheapest violation instead. That is a term such as "u1*u1 + u2*u2", or a
    function of the trace; a cost that varies over time counts with its mean. With `keep`, only a
    violation for which it is true will do. What `memory` holds is not simulated again.
    """
    if run is None and not result.counterexamples:
        raise FalsumError("There is nothing to shrink: the search found no counterexample.")
    run = run or result.counterexamples[0]
    if not run.observation.violated:
        raise FalsumError(f"Only a counterexample can be shrunk, and {run} is none.")
    require_positive("shrink.simulations", budget, Integral)
    if seconds is None:
        seconds = max(LEAST_SECONDS, SHARE_OF_SEARCH * result.seconds)
    require_positive("shrink.seconds", seconds)
    # Another requirement's violation would not be this counterexample made simpler.
    own = (r for r in result.requirements.values() if any(c.index == run.index for c in r.counterexamples))
    formula = next(own, result).formula
    with Runner(result.model, formula, timeout=timeout, isolate=isolate, cluster=cluster) as runner:
        trials = Trials(runner, run, budget, seconds, cost_of(result.model, cost), keep, memory)
        end = _decisive_time(trials)
        reason = "Nothing better was found."
        try:
            (_simplify if cost is None else _cheapen)(trials, end)
        except Spent as spent:
            reason = str(spent)
    costs = () if cost is None else (trials.cost(trials.best), trials.cost(run))
    return Shrunk(trials.best, run, trials.simulations, reason, formula, *costs)


def cost_of(model: Model, cost: Cost | str | None) -> Cost | None:
    """A cost as a function. Text is checked against the model, so that a mistake can precede the search."""
    if cost is None or callable(cost):
        return cost
    try:
        comparison = parse(f"{cost}\n< 0")
        if not isinstance(comparison, Compare):
            raise FalsumError("it must be arithmetic over signals, such as 'u1*u1 + u2*u2'.")
        check_formula(model, comparison, "cost")
    except FalsumError as error:
        raise FalsumError(f"In the cost '{cost}': {error}") from None
    return lambda trace: term_values(comparison.left, {"time": trace.time, **trace})


def _decisive_time(trials: Trials) -> float:
    """When the last cause of the violation is over. Later inputs are unlikely to matter."""
    causes = explain(trials.runner.judge.formula, trials.best.trace).causes
    return float(trials.model.time[max((cause.intervals[-1, 1] for cause in causes), default=-1)])


def _simplify(trials: Trials, end: float) -> None:
    """The boldest steps come first, since a slow simulator may allow only a few."""
    for points, share in (1, 0.1), (2, 0.2):
        if _most_points(trials.stimulus) > points:
            with trials.share(share):
                _climb(trials, _coarsened(trials, points, end))
    with trials.share(0.4):
        _thin(trials, end)
    _round_together(trials)
    before = None
    while before is not trials.best:
        before = trials.best
        _round_each(trials)
        _thin(trials, end)


def _most_points(stimulus: Stimulus) -> int:
    return max((len(waveform.times) for waveform in stimulus.inputs.values()), default=0)


def _coarsened(trials: Trials, points: int, end: float) -> Stimulus:
    waveforms, rules = trials.stimulus.inputs, trials.model.inputs
    inputs = {name: simplicity.coarsened(waveforms[name], rules[name], points, end) for name in rules}
    return replace(trials.stimulus, inputs=inputs)


def _climb(trials: Trials, stimulus: Stimulus) -> Simulation | None:
    """Make a plain likeness of the counterexample violate, by pushing its values to their bounds.

    A search stops at the first violation, which has no margin to spare for merely being made coarser.
    """
    run = trials.measure(stimulus)
    knobs = [k for k in simplicity.knobs(trials.model, stimulus) if k.point is not None and not k.is_time]
    bounds = {knob: knob.rounded(knob.read(stimulus), BOUND) for knob in knobs}
    moves = [{knob: sides[0] for knob, sides in bounds.items()}]
    moves += [{knob: sides[side]} for side in (0, 1) for knob, sides in bounds.items()]
    for move in moves:
        if run is not None and trials.violates(run):
            break
        moved = turned(stimulus, move)
        other = trials.measure(moved)
        if other is not None and (run is None or trials.violates(other) or other.robustness < run.robustness):
            stimulus, run = moved, other
    return run


def _thin(trials: Trials, end: float) -> None:
    """Remove switches: by fitting fewer, by resting whole inputs, then by merging ever smaller groups."""
    points = _most_points(trials.stimulus)
    trials.simplifies(_coarsened(trials, points, end))
    for name, rules in trials.model.inputs.items():
        trials.simplifies(with_input(trials.stimulus, name, Waveform((0.0,), (nominal(name, rules),))))
    while (points := _most_points(trials.stimulus) // 2) and trials.simplifies(
        _coarsened(trials, points, end)
    ):
        pass
    count = _most_points(trials.stimulus)
    while count >= 2:
        for name, rules in trials.model.inputs.items():
            first = 0
            while first + 1 < len((waveform := trials.stimulus.inputs[name]).times):
                mergers = simplicity.mergers(waveform, rules, first, count, end)
                if not any(trials.simplifies(with_input(trials.stimulus, name, w)) for w in mergers):
                    first += count if count > 2 else 1
                elif count > 2:
                    first += 1
        count = (count + 1) // 2 if count > 2 else 0


def _round_together(trials: Trials) -> None:
    stimulus = trials.stimulus
    numbers = {knob: knob.read(stimulus) for knob in simplicity.knobs(trials.model, stimulus)}
    for rank in DIGITS:
        settings = {knob: knob.rounded(n, rank)[0] for knob, n in numbers.items() if knob.rank(n) > rank}
        if trials.simplifies(turned(stimulus, settings)):
            return


def _round_each(trials: Trials) -> None:
    """One pass over the numbers, the least round first: to nominal, or else to the next rounder neighbour."""
    stimulus = trials.stimulus
    knobs = simplicity.knobs(trials.model, stimulus)
    points = simplicity.complexity(trials.model, stimulus)[0]
    for knob in sorted(knobs, key=lambda knob: -knob.rank(knob.read(stimulus))):
        if simplicity.complexity(trials.model, trials.stimulus)[0] != points:
            return  # a control point has gone, and the knobs have moved up
        any(trials.simplifies(turned(trials.stimulus, {knob: n})) for n in _rounder(knob, trials.stimulus))


def _rounder(knob: Knob, stimulus: Stimulus) -> list[float]:
    number = knob.read(stimulus)
    rank = knob.rank(number)
    rested = [] if knob.is_time or rank == NOMINAL else [nominal(knob.name, knob.rules)]
    leaps = [knob.rounded(number, coarse)[0] for coarse in DIGITS if coarse < rank - 1 and rank > DIGITS[1]]
    return rested + leaps + (knob.rounded(number, rank - 1) if rank > BOUND else [])


def _cheapen(trials: Trials, end: float) -> None:
    """From a plain violation, whose few values are quick to optimise; then from the best, plain or not."""
    start = trials.stimulus
    with trials.share(0.3):
        for points in (1, 2, 4):
            if _most_points(start) > points:
                run = _climb(trials, _coarsened(trials, points, end))
                start = run.stimulus if run is not None and trials.violates(run) else start
    _descend(trials, start)
    _descend(trials, trials.stimulus)


def _descend(trials: Trials, start: Stimulus) -> None:
    """Minimise the cost over the numbers of a violation, with its robustness as the constraint."""
    from scipy.optimize import minimize

    knobs = simplicity.knobs(trials.model, start)
    if not knobs:
        return
    low, high = np.array([(knob.rules.low, knob.rules.high) for knob in knobs]).reshape(-1, 2).T
    seen: dict[tuple[float, ...], Simulation] = {}

    def visit(point: np.ndarray) -> Simulation | None:
        numbers = np.clip(low + point * (high - low), low, high)
        if (
            run := trials.measure(turned(start, dict(zip(knobs, numbers.tolist(), strict=True))))
        ) is not None:
            seen[tuple(point)] = run
        return run

    def price(point: np.ndarray) -> float:
        return math.nan if (run := visit(point)) is None else trials.cost(run)

    def depth(point: np.ndarray) -> float:
        return math.nan if (run := visit(point)) is None else 2 * trials.ceiling - run.robustness

    origin = (np.array([knob.read(start) for knob in knobs]) - low) / (high - low)
    with trials.share(0.4):
        constraint = {"type": "ineq", "fun": depth}
        options = {"rhobeg": 0.2, "tol": 1e-4}
        bounds = [(0, 1)] * len(knobs)
        minimize(price, origin, method="COBYLA", bounds=bounds, constraints=constraint, options=options)
    # The optimiser may end just short of violating, so close in on the border from the side that does.
    for _ in range(6):
        violating = [point for point, run in seen.items() if trials.violates(run)]
        if not violating:
            return
        inside = min(violating, key=lambda point: trials.cost(seen[point]))
        cheaper = [point for point, run in seen.items() if trials.cost(run) < trials.cost(seen[inside])]
        if not cheaper:
            return
        visit(np.add(inside, min(cheaper, key=lambda point: math.dist(point, inside))) / 2)
