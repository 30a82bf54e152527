"""Earlier simulations as a search's head start.

No stored trace is evidence, because nothing proves that the model is still the same. The most promising
input is simulated again. What comes back says how far the other traces can be trusted, and corrects them.
"""

from collections.abc import Iterable

import numpy as np

from falsum.errors import FalsumError
from falsum.inputs.feasibility import Feasibility
from falsum.inputs.stimulus import Stimulus
from falsum.logic.formula import signal_names
from falsum.logic.trace import Trace, same_values
from falsum.search.history import closeness
from falsum.search.initial import portable_values, stimulus_of
from falsum.search.judge import Judge
from falsum.search.kept import KEPT_RUNS
from falsum.search.result import Result, Simulation
from falsum.search.runner import Observed
from falsum.search.strategy import Observation, Proposal

REUSE = "reuse"  # the origin of a proposal that repeats an earlier search's input
# A model is another plant if an output moved by this share of its spread over the stored runs.
_UNRELATED = 0.5
_RETRIES = 3  # for each requirement: stored inputs that are tried because their traces violate it


class Reuse:
    def __init__(
        self, earlier: Iterable[Result | Simulation], judge: Judge, feasibility: Feasibility
    ) -> None:
        self._judge, self._feasibility = judge, feasibility
        runs = [run for one in earlier for run in _runs_of(one)]
        judged = [self._judged(run) for run in runs]
        usable = {one.observation.proposal.stimulus: one for one in judged if one}
        ranked = sorted(usable.items(), key=lambda pair: closeness(pair[1].observation))[:KEPT_RUNS]
        self._stored: dict[Stimulus, Trace] = {stimulus: one.trace for stimulus, one in ranked if one.trace}
        self.first = Proposal(ranked[0][0], REUSE) if ranked else None
        self.remark = _misfits(judged.count(None), len(runs))

    def _judged(self, run: Simulation) -> Observed | None:
        """None unless today's rules allow its input, and its trace has what the formula reads."""
        model, choices = (
            self._judge.model,
            {name: rules.choices for name, rules in run.model.variables.items()},
        )
        try:
            stimulus = stimulus_of(model, portable_values(run.stimulus, choices), self._feasibility)
            observation = self._judge.observe(Proposal(stimulus, REUSE), run.trace)
        except FalsumError:
            return None
        same_time = np.array_equal(model.time, run.model.time)
        return Observed(observation, run.trace) if same_time and observation.failure is None else None

    def is_confirmed(self, observed: Observed) -> bool:
        """Whether it gave a stored violation again, to the last digit, so that the search cost nothing."""
        observation, trace = observed
        stored = (
            self._stored.get(observation.proposal.stimulus) if observation.proposal.origin == REUSE else None
        )
        if stored is None or trace is None or not observation.violated:
            return False
        both = slice(min(stored.time.size, trace.time.size))  # either run may have been cut short
        return all(same_values(stored[name][both], trace[name][both]) for name in self._outputs)

    @property
    def _outputs(self) -> set[str]:
        return set(signal_names(self._judge.formula)) - {"time", *self._judge.model.variables}

    def priors(self, today: Trace | None) -> tuple[list[tuple[Observation, Trace]], list[Proposal]]:
        """From today's trace of `first`: what to tell the strategies, the best last, and what to try next."""
        assert self.first
        then = self._stored[self.first.stimulus]
        if today is None or not self._outputs <= today.keys():
            return [], []
        real = [name for name in then if _is_real(then[name]) and _has_numbers(today, name)]
        shifts = {name: _shift(then, today, name) for name in real}
        if any(self._is_unrelated(name, shifts[name]) for name in self._outputs & shifts.keys()):
            self.remark = "The earlier simulations are of another plant, and were not used."
            return [], []
        priors = []
        for stimulus, stored in list(self._stored.items())[1:]:
            moved = {
                name: stored[name] + np.interp(stored.time, then.time, shifts[name])
                for name in shifts
                if _has_numbers(stored, name)
            }
            trace = stored.replace(signals=stored.signals | moved, assertion=None)
            priors.append((self._judge.observe(Proposal(stimulus, REUSE), trace), trace))
        told = [(prior, trace) for prior, trace in priors if not prior.violated and prior.failure is None]
        told.sort(key=lambda pair: -pair[0].robustness)
        return told, _retries([prior for prior, _ in priors])

    def _is_unrelated(self, name: str, shift: np.ndarray) -> bool:
        values = np.concatenate([trace[name] for trace in self._stored.values()])
        return bool(np.sqrt(np.mean(shift**2)) > _UNRELATED * values[np.isfinite(values)].std())


def _misfits(count: int, total: int) -> str:
    if not count:
        return ""
    if count == total:
        return f"None of the {total} earlier simulations fits this search."
    return f"Of the {total} earlier simulations, {count} did not fit this search."


def _runs_of(earlier: Result | Simulation) -> list[Simulation]:
    if isinstance(earlier, Simulation):
        return [earlier] if earlier.recorded else []
    if not isinstance(earlier, Result):
        raise FalsumError(f"'reuse' takes the results or run folders of searches, not {earlier!r}.")
    return [run for run in (*earlier.kept, *earlier.counterexamples) if run.recorded]


def _has_numbers(trace: Trace, name: str) -> bool:
    return name in trace and trace[name].dtype.kind in "fiub"


def _is_real(values: np.ndarray) -> bool:
    """A gear or a count must not be shifted to a value that it never takes."""
    return values.dtype.kind == "f" and bool((np.abs(np.modf(values)[0]) > 0).any())


def _shift(then: Trace, today: Trace, name: str) -> np.ndarray:
    """How far a signal has moved, over the stored trace's time. It moves no more once today's has ended."""
    both = then.time <= today.time[-1]
    with np.errstate(invalid="ignore"):  # both may be infinite
        moved = np.interp(then.time[both], today.time, today[name]) - then[name][both]
    return np.pad(np.nan_to_num(moved, posinf=0, neginf=0), (0, both.size - moved.size), "edge")


def _retries(observations: list[Observation]) -> list[Proposal]:
    """In turn for each requirement, the inputs that are predicted to violate it most."""
    requirements = len(observations[0].each) or 1 if observations else 0
    by_requirement = zip(*(one.by_requirement(requirements) for one in observations), strict=True)
    worst = [
        sorted((one for one in own if one.violated), key=lambda one: one.robustness) for own in by_requirement
    ]
    stimuli = [own[k].proposal.stimulus for k in range(_RETRIES) for own in worst if k < len(own)]
    return [Proposal(stimulus, REUSE) for stimulus in dict.fromkeys(stimuli)]
