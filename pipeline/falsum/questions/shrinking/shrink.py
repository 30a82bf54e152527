"""Simplifying a counterexample while it still violates, in few simulations."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral

import numpy as np

from falsum.errors import FalsumError, require_positive
from falsum.inputs.stimulus import Stimulus, Waveform
from falsum.logic.explanation import explain
from falsum.logic.formula import Compare, Formula, signal_names, timed_terms
from falsum.logic.parser import parse
from falsum.logic.terms import term_values
from falsum.logic.trace import Trace
from falsum.questions.shrinking import simplicity
from falsum.questions.shrinking.candidates import Candidates, Cost, Memory, Spent
from falsum.questions.shrinking.simplicity import BOUND, DIGITS, NOMINAL, Knob, nominal, turned, with_input
from falsum.search.confirmation import Confirmer, heed
from falsum.search.result import Result, Simulation
from falsum.search.runner import Observed, Runner
from falsum.search.strategy import Proposal
from falsum.systems.formulas import check_formula
from falsum.systems.model import Model

LEAST_SECONDS, SHARE_OF_SEARCH = 20.0, 0.25  # the default allowance is the longer of the two


@dataclass(frozen=True)
class Shrunk:
    """A simplified counterexample. `run` was simulated and violates; it is `original` if nothing better did.

    `simulations` and `steps` count the work of shrinking. `cost` and `original_cost` are those of the two
    runs, if a cost was given.
    """

    run: Simulation
    original: Simulation
    simulations: int
    reason: str  # why shrinking ended
    formula: Formula  # of several requirements, the one that it violates
    cost: float | None = None
    original_cost: float | None = None
    confirmations: int = 0  # simulations that checked `run`, which `simulations` does not count
    steps: int = 0  # the samples that were simulated, also to confirm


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
    confirm: bool = False,
) -> Shrunk:
    """Simplify a counterexample: fewer switches, and round and nominal values.

    `run` is one of the counterexamples of `result`, by default the first. Shrinking takes at most `budget`
    simulations, and starts none that would end after `seconds`: by default 20, or a quarter of the search's
    time if that is more. `timeout`, `isolate`, `cluster` and `confirm` are as for `falsify`.

    With a `cost`, it seeks the cheapest violation instead. That is a term such as `u1*u1 + u2*u2`, or a
    function of the trace; a cost that varies over time counts with its mean. With `keep`, only a violation
    for which `keep(run)` is true will do. What `memory` holds is not simulated again.
    """
    if not isinstance(result, Result) or not isinstance(run, Simulation | None):
        raise FalsumError("shrink takes a search's result, and then perhaps one of its counterexamples.")
    if run is None and not result.counterexamples:
        raise FalsumError("There is nothing to shrink: the search found no counterexample.")
    run = run or result.counterexamples[0]
    if not run.observation.violated:
        raise FalsumError(f"Only a counterexample can be shrunk, and {run} is none.")
    if not result.model.can_simulate:
        raise FalsumError("A run folder holds no simulator. To shrink, give load_result the model too.")
    require_positive("shrink.simulations", budget, Integral)
    if seconds is None:
        seconds = max(LEAST_SECONDS, SHARE_OF_SEARCH * result.seconds)
    require_positive("shrink.seconds", seconds)
    # Another requirement's violation would not be this counterexample made simpler.
    own = (r for r in result.requirements.values() if any(c.index == run.index for c in r.counterexamples))
    formula = next(own, result).formula
    if run.stimulus.loop and run.trace.loop is not None:
        return Shrunk(run, run, 0, "It is a lasso, the shortest on the learned automaton.", formula)
    if not run.repeatable:
        return Shrunk(run, run, 0, "It is not repeatable, so it is left as it was found.", formula)
    with Runner(result.model, formula, timeout=timeout, isolate=isolate, cluster=cluster) as runner:
        is_own = any(one.stimulus == run.stimulus for one in result.counterexamples)
        if not (is_own or runner.judge.observe(Proposal(run.stimulus), run.trace).violated):
            raise FalsumError(f"{run} does not violate {formula}. Give shrink the result that it came from.")
        runner.sharing = result.model.snapshots
        heed(runner, result.refuted)
        candidates = Candidates(runner, run, budget, seconds, cost_of(result.model, cost), keep, memory)
        end = _decisive_time(candidates)
        reason = "Nothing better was found."
        try:
            (_simplify if cost is None else _cheapen)(candidates, end)
        except Spent as spent:
            reason = str(spent)
        with closing(Confirmer(runner, afresh=confirm and not result.model.builtin)) as confirmer:
            best, confirmations = _best_confirmed(candidates.improvements, confirmer)
        steps = runner.steps + candidates.recalled_steps + confirmer.steps
    if best is None and candidates.improvements:
        reason = "The simpler inputs did not violate when they were checked."
    best = best or run
    now, before = (None, None) if cost is None else (candidates.cost(best), candidates.cost(run))
    return Shrunk(best, run, candidates.simulations, reason, formula, now, before, confirmations, steps)


def _best_confirmed(improvements: list[Simulation], confirmer: Confirmer) -> tuple[Simulation | None, int]:
    """Shrinking is drawn to a solver's errors and to leaked state. Step back by halves until one survives."""
    spent, count = 0, len(improvements)
    while count:
        run = improvements[count - 1]
        # A trace from `memory` does not say whether it began from a snapshot.
        found = replace(run.observation, branched=run.model.snapshots)
        observation, trace = confirmer.confirm(Observed(found, run.recorded))
        spent += observation.confirmations
        if observation.violated and observation.repeatable:
            return replace(run, observation=observation, recorded=trace), spent
        count //= 2
    return None, spent


def cost_of(model: Model, cost: Cost | str | None) -> Cost | None:
    """A cost as a function. Text is checked against the model, so that a mistake can precede the search."""
    if cost is None or callable(cost):
        return cost
    try:
        comparison = parse(f"{cost}\n< 0")
        if not isinstance(comparison, Compare) or timed_terms(comparison):
            raise FalsumError("it must be arithmetic over signals, such as 'u1*u1 + u2*u2'.")
        check_formula(model, comparison, "cost")
    except FalsumError as error:
        raise FalsumError(f"In the cost '{cost}': {error}") from None
    return partial(_term_cost, comparison)


def _term_cost(comparison: Compare, trace: Trace) -> np.ndarray:
    signals = {"time": trace.time}
    for name in set(signal_names(comparison)) - {"time"}:
        try:
            signals[name] = trace[name].astype(float)
        except FalsumError as error:  # the model declares no outputs, so this shows only now
            raise FalsumError(f"In the cost: {error}") from None
        except ValueError:
            raise FalsumError(f"The cost reads '{name}', which holds text.") from None
    return term_values(comparison.left, signals)


def _decisive_time(candidates: Candidates) -> float:
    """When the last cause of the violation is over. Later inputs are unlikely to matter."""
    explanation = explain(candidates.runner.judge.formula, candidates.best.trace)
    return float(
        explanation.trace.time[max((cause.support[-1, 1] for cause in explanation.causes), default=-1)]
    )


def _simplify(candidates: Candidates, end: float) -> None:
    """The boldest steps come first, since a slow simulator may allow only a few."""
    for points, share in (1, 0.1), (2, 0.2):
        if _most_points(candidates.stimulus) > points:
            with candidates.share(share):
                _climb(candidates, _coarsened(candidates, points, end))
    with candidates.share(0.4):
        _thin(candidates, end)
    _round_together(candidates)
    before = None
    while before is not candidates.best:
        before = candidates.best
        _round_each(candidates)
        _thin(candidates, end)


def _most_points(stimulus: Stimulus) -> int:
    return max((len(waveform.times) for waveform in stimulus.inputs.values()), default=0)


def _coarsened(candidates: Candidates, points: int, end: float) -> Stimulus:
    waveforms, rules = candidates.stimulus.inputs, candidates.model.inputs
    inputs = {name: simplicity.coarsened(waveforms[name], rules[name], points, end) for name in rules}
    return replace(candidates.stimulus, inputs=inputs)


def _climb(candidates: Candidates, stimulus: Stimulus) -> Simulation | None:
    """Make a plain likeness of the counterexample violate, by pushing its values to their bounds.

    A search stops at the first violation, which has no margin to spare for merely being made coarser.
    """
    run = candidates.measure(stimulus)
    knobs = [k for k in simplicity.knobs(candidates.model, stimulus) if k.point is not None and not k.is_time]
    bounds = {knob: knob.rounded(knob.read(stimulus), BOUND) for knob in knobs}
    moves = [{knob: sides[0] for knob, sides in bounds.items()}]
    moves += [{knob: sides[side]} for side in (0, 1) for knob, sides in bounds.items()]
    for move in moves:
        if run is not None and candidates.violates(run):
            break
        moved = turned(stimulus, move)
        other = candidates.measure(moved)
        if other is not None and (
            run is None or candidates.violates(other) or other.robustness < run.robustness
        ):
            stimulus, run = moved, other
    return run


def _thin(candidates: Candidates, end: float) -> None:
    """Remove switches: by fitting fewer, by resting whole inputs, then by merging ever smaller groups."""
    points = _most_points(candidates.stimulus)
    candidates.simplifies(_coarsened(candidates, points, end))
    for name, rules in candidates.model.inputs.items():
        candidates.simplifies(
            with_input(candidates.stimulus, name, Waveform((0.0,), (nominal(name, rules),)))
        )
    while (points := _most_points(candidates.stimulus) // 2) and candidates.simplifies(
        _coarsened(candidates, points, end)
    ):
        pass
    count = _most_points(candidates.stimulus)
    while count >= 2:
        for name, rules in candidates.model.inputs.items():
            first = 0
            while first + 1 < len((waveform := candidates.stimulus.inputs[name]).times):
                mergers = simplicity.mergers(waveform, rules, first, count, end)
                if not any(candidates.simplifies(with_input(candidates.stimulus, name, w)) for w in mergers):
                    first += count if count > 2 else 1
                elif count > 2:
                    first += 1
        count = (count + 1) // 2 if count > 2 else 0


def _round_together(candidates: Candidates) -> None:
    stimulus = candidates.stimulus
    numbers = {knob: knob.read(stimulus) for knob in simplicity.knobs(candidates.model, stimulus)}
    for rank in DIGITS:
        settings = {knob: knob.rounded(n, rank)[0] for knob, n in numbers.items() if knob.rank(n) > rank}
        if candidates.simplifies(turned(stimulus, settings)):
            return


def _round_each(candidates: Candidates) -> None:
    """One pass over the numbers, the least round first: to nominal, or else to the next rounder neighbour."""
    stimulus = candidates.stimulus
    knobs = simplicity.knobs(candidates.model, stimulus)
    points = simplicity.complexity(candidates.model, stimulus)[0]
    for knob in sorted(knobs, key=lambda knob: -knob.rank(knob.read(stimulus))):
        if simplicity.complexity(candidates.model, candidates.stimulus)[0] != points:
            return  # a control point has gone, and the knobs have moved up
        any(
            candidates.simplifies(turned(candidates.stimulus, {knob: n}))
            for n in _rounder(knob, candidates.stimulus)
        )


def _rounder(knob: Knob, stimulus: Stimulus) -> list[float]:
    number = knob.read(stimulus)
    rank = knob.rank(number)
    rested = [] if knob.is_time or rank == NOMINAL else [nominal(knob.name, knob.rules)]
    leaps = [knob.rounded(number, coarse)[0] for coarse in DIGITS if coarse < rank - 1 and rank > DIGITS[1]]
    return rested + leaps + (knob.rounded(number, rank - 1) if rank > BOUND else [])


def _cheapen(candidates: Candidates, end: float) -> None:
    """From a plain violation, whose few values are quick to optimise; then from the best, plain or not."""
    start = candidates.stimulus
    with candidates.share(0.3):
        for points in (1, 2, 4):
            if _most_points(start) > points:
                run = _climb(candidates, _coarsened(candidates, points, end))
                start = run.stimulus if run is not None and candidates.violates(run) else start
    _descend(candidates, start)
    _descend(candidates, candidates.stimulus)


def _descend(candidates: Candidates, start: Stimulus) -> None:
    """Minimise the cost over the numbers of a violation, with its robustness as the constraint."""
    from scipy.optimize import minimize

    knobs = simplicity.knobs(candidates.model, start)
    if not knobs:
        return
    seen: dict[tuple[float, ...], Simulation] = {}

    def visit(point: np.ndarray) -> Simulation | None:
        numbers = {knob: float(knob.rules.at(level)) for knob, level in zip(knobs, point, strict=True)}
        if (run := candidates.measure(turned(start, numbers))) is not None:
            seen[tuple(point)] = run
        return run

    def price(point: np.ndarray) -> float:
        return math.nan if (run := visit(point)) is None else candidates.cost(run)

    def depth(point: np.ndarray) -> float:
        return math.nan if (run := visit(point)) is None else 2 * candidates.ceiling - run.robustness

    origin = np.array([knob.rules.level(knob.read(start)) for knob in knobs])
    with candidates.share(0.4):
        constraint = {"type": "ineq", "fun": depth}
        options = {"rhobeg": 0.2, "tol": 1e-4}
        bounds = [(0, 1)] * len(knobs)
        minimize(price, origin, method="COBYLA", bounds=bounds, constraints=constraint, options=options)
    # The optimiser may end just short of violating, so close in on the border from the side that does.
    for _ in range(6):
        violating = [point for point, run in seen.items() if candidates.violates(run)]
        if not violating:
            return
        inside = min(violating, key=lambda point: candidates.cost(seen[point]))
        cheaper = [
            point for point, run in seen.items() if candidates.cost(run) < candidates.cost(seen[inside])
        ]
        if not cheaper:
            return
        visit(np.add(inside, min(cheaper, key=lambda point: math.dist(point, inside))) / 2)
