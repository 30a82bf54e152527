"""Where does it fail?"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import expit

from falsum.errors import FalsumError, require_positive
from falsum.logic.formula import Formula
from falsum.logic.printer import caption
from falsum.plurals import counted
from falsum.questions.box import Axis
from falsum.questions.influence import Influence, influences, maps
from falsum.questions.learner import points_of
from falsum.questions.modes import Group, RegionLearner, group
from falsum.questions.point_selection import thinned
from falsum.questions.question import (
    Answer,
    Question,
    calibration,
    limited,
    run_notes,
    single,
    undecided,
)
from falsum.questions.shrinking.shrink import Shrunk, shrink
from falsum.search.budget import Budget
from falsum.search.loop import Observer
from falsum.search.result import Result, Simulation
from falsum.search.strategy import Observation
from falsum.systems.model import Model

REFUTED = "Some violations did not repeat in a new process, and are left out. Others may not repeat either."
DIFFERENT = 0.02  # of its range, by which some value of two counterexamples must differ
NARROW = 0.6  # a mode is described by the axes on which it spans less of the range than this
LEAST_RANGES, MOST_RANGES = 2, 4  # of such axes: if none is narrow, and at most
POOL, LIKELY = 6000, 250  # predictions for the modes' shares, and of those, for the influence


@dataclass(frozen=True, eq=False)
class Mode:
    """Counterexamples that fail in the same way, at about the same time, from one connected set of inputs.

    `shrink()` simplifies the first of its `runs` without leaving the mode, and takes the options of
    `falsum.shrink`.
    """

    failing: tuple[Formula, ...]  # the parts of the formula that count against it
    onset: tuple[float, float]  # the earliest and latest time at which a run first breaks them
    ranges: Mapping[Axis, tuple[float, float]]  # where four in five of its runs lie, on the narrowest axes
    share: float  # of the violations that the surrogate predicts
    runs: tuple[Simulation, ...]  # the least robust first, but those that also fail in another way last
    # Simplifies the first of them within this mode. It takes the options of `falsum.shrink`.
    shrink: Callable[..., Shrunk]

    def to_json(self) -> dict[str, Any]:
        return {
            "failing": [caption(part) for part in self.failing],
            "onset": self.onset,
            "ranges": [axis.between(*ends) for axis, ends in self.ranges.items()],
            "share": self.share,
            "robustness": self.runs[0].robustness,
        }

    def __repr__(self) -> str:
        described = self.to_json()
        failing, ranges = " and ".join(described["failing"]), "; ".join(described["ranges"])
        return f"Mode({failing} fails for {ranges or 'many inputs'})"


@dataclass(frozen=True, eq=False, repr=False)
class Region(Answer):
    """The `Answer` of `failure_region`: where the requirement fails, and which inputs matter.

    Its `counterexamples` are a choice of runs that really differ, and `result.counterexamples` has every one.
    """

    kind: ClassVar[str] = "region"
    question: ClassVar[str] = "Where does it fail?"
    different: tuple[Simulation, ...]
    modes: tuple[Mode, ...]  # the largest first
    influence: tuple[Influence, ...]  # of each input and parameter, the largest first
    _axes: tuple[Influence, ...]
    _learner: RegionLearner
    _trained: bool

    @property
    def counterexamples(self) -> tuple[Simulation, ...]:
        return self.different

    @property
    def spans(self) -> tuple[Influence, ...]:
        """The influence of each input's stretches of time, the largest first."""
        return _ranked(influence for influence in self._axes if influence.span)

    @cached_property
    def calibration(self) -> dict[str, Any]:
        """The probabilities predicted before each run, beside the outcomes, and their Brier score."""
        return calibration(self._learner.observations)

    def probability(self, /, **values: ArrayLike) -> Any:
        """The surrogate's probability that a run shows a violation, for one set of values or for many.

        An input takes the values of its control points along the last axis, or one value for them all.
        """
        if not self._trained:
            raise FalsumError("Too few simulations succeeded to predict anything.")
        box, model = self._learner.box, self.result.model
        model.check_names(values)
        columns = []
        for name, rules in model.variables.items():
            numbers, count = rules.number(name, values[name]), sum(axis.name == name for axis in box.axes)
            if name in model.inputs and numbers.ndim and numbers.shape[-1] not in (1, count):
                raise FalsumError(f"'{name}' has {count} control points, not {numbers.shape[-1]}.")
            numbers = np.atleast_1d(numbers) if name in model.inputs else numbers[..., None]
            columns += [numbers[..., k % numbers.shape[-1]] for k in range(count)]
        try:
            table = np.stack(np.broadcast_arrays(*columns), axis=-1)
        except ValueError:
            shapes = ", ".join(f"'{name}' {np.shape(value)}" for name, value in values.items())
            raise FalsumError(f"The values' shapes do not fit together: {shapes}.") from None
        return self._learner.chances(box.points_with(table.reshape(-1, box.dimension))).reshape(
            table.shape[:-1]
        )[()]

    @property
    def sentence(self) -> str:
        if not (found := len(self.result.counterexamples)):
            return f"None of {self.simulations} simulations violated, which does not show that no input does."
        count = f"{found} of {self.simulations} simulations violated"
        if found < sum(run.violated for run in self._learner.observations):  # as when few inputs exist
            count = f"{self.simulations} simulations showed {counted(found, 'different input')} to violate"
        return f"{count}, in {counted(len(self.modes), 'failure mode')}." if self.modes else f"{count}."

    def _examples(self) -> dict[str, Simulation]:
        return {f"mode {number}": mode.runs[0] for number, mode in enumerate(self.modes, 1)}

    def figures(self) -> dict[str, float]:
        brier = {"brier": self.calibration["brier"]} if self.calibration else {}
        return {"modes": len(self.modes), "different": len(self.counterexamples)} | brier

    @cached_property
    def _maps(self) -> list[dict[str, Any]]:
        ranked = np.argsort([-influence.share for influence in self._axes], kind="stable")
        return maps(self._learner, ranked) if self._axes else []

    def details(self) -> dict[str, Any]:
        learner = self._learner
        return {
            "failure_modes": [mode.to_json() | {"runs": learner.positions(mode.runs)} for mode in self.modes],
            "influence": [asdict(influence) for influence in self.influence],
            "spans": [asdict(influence) for influence in self._axes if influence.span],
            "maps": self._maps,
            "violated": [observation.violated for observation in learner.observations],
            "failed": [k for k, observation in enumerate(learner.observations) if undecided(observation)],
            "calibration": self.calibration,
        }


class Survey(Question):
    """Making one checks its arguments, which are those of `failure_region`, and simulates nothing."""

    def __init__(
        self,
        model: Model,
        formula: Formula | str,
        budget: int | Mapping[str, Any] | Budget = 300,
        seed: int = 0,
        *,
        counterexamples: int = 10,
        distributions: Mapping[str, Any] | None = None,
        parameterization: Any = "fixed",
        initial: Iterable[Any] = (),
        **execution: Any,
    ) -> None:
        require_positive("counterexamples", counterexamples, Integral)
        self.wanted, budget = counterexamples, limited(budget)
        options = {"simulations": budget.simulations, "distributions": distributions, "initial": initial}
        strategy = {"name": RegionLearner, "model": model, **options}
        # A solver may make up any of the violations that are mapped, so each is integrated more finely.
        arguments = model, single(formula), strategy, parameterization, budget, seed
        self._prepare(*arguments, sampling=True, confirm_all=model.refinable, **execution)

    def answer(self, result: Result) -> Region:
        """The runs that it names are confirmed. If one of them fails that, it is drawn up without it."""
        learner: Any = self.search.strategy
        trained = learner.refit() is not None
        checked: dict[Simulation, Observation] = {}
        notes = run_notes(learner.observations, "Nothing is known to hold there.")
        while True:
            region = self._region(result, learner, trained, notes)
            named = dict.fromkeys([*region.counterexamples, *(mode.runs[0] for mode in region.modes)])
            unchecked = [run for run in named if not run.observation.confirmations and run not in checked]
            checked |= {run: self.confirmed(run, result.formula).observation for run in unchecked}
            spent = sum(checked[run].confirmations for run in unchecked)
            result = replace(result, confirmations=result.confirmations + spent)
            if not (refuted := [run for run in unchecked if not checked[run].violated]):
                return replace(region, result=result)
            kept = tuple(run for run in result.counterexamples if run not in refuted)
            result = replace(result, counterexamples=kept)
            notes = (*(note for note in notes if note != REFUTED), REFUTED)

    def _region(
        self, result: Result, learner: RegionLearner, trained: bool, notes: tuple[str, ...]
    ) -> Region:
        runs = result.counterexamples
        if not (trained and runs):
            untrained = ("Too few simulations succeeded to group them.",) * bool(runs)
            return Region(result, notes + untrained, runs[: self.wanted], (), (), (), learner, trained)
        box, pool, lengths = learner.box, learner.density.pool(POOL), learner.surrogate.lengths
        weights = pool.masses * expit(pool.odds) + 1e-300
        likely = pool.points[learner.rng.choice(len(weights), LIKELY, p=weights / weights.sum())]
        groups = group(learner, runs, pool.points[pool.odds > 0][:LIKELY])
        features = box.features(points_of(run.observation for run in runs))
        labels = np.empty(len(runs), int)
        for label, one in enumerate(groups):
            labels[one.members] = label

        def label_of(points: np.ndarray) -> np.ndarray:
            return labels[cdist(box.features(points) / lengths, features / lengths).argmin(axis=1)]

        def stays(label: int, run: Simulation) -> bool:
            return groups[label].admits(learner, run) and label in label_of(box.point_of(run.stimulus)[None])

        shares = np.bincount(label_of(pool.points), weights, len(groups)) / weights.sum()
        order = np.argsort(-shares, kind="stable")
        examples, modes = [groups[label].members[0] for label in order], []
        for label, example in zip(order, examples, strict=True):
            shrinker = partial(shrink, result, runs[example], keep=partial(stays, label), **self.execution)
            modes.append(_mode(learner, groups[label], runs, float(shares[label]), shrinker))
        chosen = tuple(runs[k] for k in _different(features, examples, self.wanted))
        if len(chosen) < self.wanted:
            few = counted(len(chosen), "counterexample differs", "counterexamples differ")
            notes += (f"Only {few} by {DIFFERENT:.0%} of some range.",)
        axes, whole = influences(learner, likely)
        return Region(result, notes, chosen, tuple(modes), _ranked(whole), tuple(axes), learner, True)


def failure_region(
    model: Model,
    formula: Formula | str,
    budget: int | Mapping[str, Any] | Budget = 300,
    seed: int = 0,
    *,
    observers: Sequence[Observer] = (),
    history: Iterable[Observation] = (),
    **options: Any,
) -> Region:
    """Learn where `model` violates `formula`, and group what is found into failure modes.

    `budget`, `seed`, `observers` and `history` are as for `falsify`, but no counterexample ends the search.
    The `options` are `counterexamples` (10), how many different ones to pick; `distributions` as for
    `estimate`; a fixed `parameterization`; and `initial`, `timeout`, `workers`, `isolate` and `cluster` as
    for `falsify`.
    """
    return Survey(model, formula, budget, seed, **options).run(observers, history)


def _mode(
    learner: RegionLearner,
    one: Group,
    runs: Sequence[Simulation],
    share: float,
    shrinker: Callable[..., Shrunk],
) -> Mode:
    members = tuple(runs[k] for k in one.members)
    points = points_of(run.observation for run in members)
    ends = np.quantile(learner.box.values(points), [0.1, 0.9], axis=0, method="nearest")
    widths = np.ptp(np.quantile(learner.box.features(points), [0.1, 0.9], axis=0, method="nearest"), axis=0)
    widths += 1 / len(points)  # a few runs span little of any range
    axes = learner.box.axes
    causal = [k for k in np.argsort(widths, kind="stable") if axes[k].varies and _may_cause(axes[k], one)]
    narrow = [k for k in causal if widths[k] < NARROW][:MOST_RANGES] or causal[:LEAST_RANGES]
    ranges = {axes[k]: (float(ends[0, k]), float(ends[1, k])) for k in sorted(narrow)}
    onset = float(one.begins.min()), float(one.begins.max())
    return Mode(one.failing(learner), onset, ranges, share, members, shrinker)


def _may_cause(axis: Axis, one: Group) -> bool:
    """An input that begins once the violation is certain has no part in it."""
    return axis.span is None or axis.span[0] < one.settled.max() or axis.span[0] <= one.settled.min()


def _different(features: np.ndarray, first: Sequence[int], most: int) -> list[int]:
    """One of each mode, then those farthest from all before."""
    chosen = list(first[:most])
    for k in thinned(features, 4 * most, first)[len(first) :]:
        if len(chosen) < most and cdist(features[[k]], features[chosen], "chebyshev").min() >= DIFFERENT:
            chosen.append(k)
    return chosen


def _ranked(influences: Iterable[Influence]) -> tuple[Influence, ...]:
    return tuple(sorted(influences, key=lambda influence: -influence.share))
