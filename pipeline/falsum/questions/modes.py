"""Grouping counterexamples by what fails, when, and where in the box they lie."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist

from falsum.logic.explanation import explain
from falsum.logic.formula import Formula, Not
from falsum.logic.monitor import evaluate
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.questions.learner import Learner, points_of
from falsum.questions.surrogate import polarities, thinned
from falsum.search.result import Simulation
from falsum.search.strategy import Observation, Problem

TIME_GAP = 0.15  # of the searched span: onsets that a longer pause divides belong to different modes
NEIGHBOURS, MOST_NODES = 6, 600
SURELY_SAFE = -3.0  # a path that passes lower log-odds of violating joins nothing


class Mapper(Learner):
    """A learner that also notes when each violation begins."""

    @property
    def pause(self) -> float:
        return TIME_GAP * float(self.space.time[self.space.span])

    def digest(self, trace: Trace) -> np.ndarray | None:
        if evaluate(self.problem.formula, trace).verdict is not Verdict.VIOLATED:
            return None
        causes = explain(self.problem.formula, trace).causes
        causes = tuple(cause for cause in causes if not cause.premise) or causes
        return trace.time[[min((cause.intervals[0, 0] for cause in causes), default=0)]]


@dataclass(frozen=True)
class Group:
    failing: frozenset[Formula]
    members: np.ndarray  # indices among the violations, in the order of `Mode.runs`
    onsets: np.ndarray

    def admits(self, mapper: Mapper, run: Simulation) -> bool:
        """Whether another violation fails in this way and at about this time."""
        onset = mapper.digest(run.trace)
        near = onset is not None and np.abs(self.onsets - onset).min() <= mapper.pause / 2
        return near and self.failing <= failing_parts(mapper.problem, run.observation)


def failing_parts(problem: Problem, observation: Observation) -> frozenset[Formula]:
    """The parts that count against the requirement, each in the sense in which it would have helped."""
    signs = polarities(problem)
    margins = signs * np.array(observation.parts)
    failing = margins < 0 if observation.robustness < 0 else margins <= 0
    return frozenset(
        p if sign > 0 else Not(p) for p, sign, f in zip(problem.parts, signs, failing, strict=True) if f
    )


def group(
    mapper: Mapper, violations: Sequence[Simulation], onsets: np.ndarray, stones: np.ndarray
) -> list[Group]:
    """`stones` are points that the surrogate takes to violate, by which a bent region hangs together."""
    own = [failing_parts(mapper.problem, run.observation) for run in violations]
    # A run that fails in two known ways at once is no third way.
    kinds = sorted(dict.fromkeys(own), key=len)
    failing = [next(kind for kind in kinds if kind <= parts) for parts in own]
    points, mixed = points_of(run.observation for run in violations), np.array(own) != np.array(failing)
    features, onsets = mapper.box.features(points) / mapper.surrogate.lengths, onsets.copy()
    for k in np.flatnonzero(mixed):  # its onset may be that of the other way, so it takes a neighbour's
        pure = np.flatnonzero([parts == failing[k] for parts in own])
        onsets[k] = onsets[pure[cdist(features[[k]], features[pure]).argmin()]]
    regions = _regions(mapper, np.vstack([points, stones]))
    keys = list(zip(failing, regions, strict=False))
    robustness = np.array([run.robustness for run in violations])
    groups = []
    for key in dict.fromkeys(keys):
        members = np.array([k for k in np.argsort(onsets, kind="stable") if keys[k] == key])
        pauses = np.diff(onsets[members]) > mapper.pause
        for part in np.split(members, np.flatnonzero(pauses) + 1):
            groups.append(Group(key[0], part[np.lexsort((robustness[part], mixed[part]))], onsets[part]))
    return groups


def _regions(mapper: Mapper, points: np.ndarray) -> np.ndarray:
    """A label for each point. Two share it if straight paths between neighbours join them unsafely."""
    box = mapper.box
    scaled = box.features(points) / mapper.surrogate.lengths
    nodes = thinned(scaled, MOST_NODES)
    distances, positions = cdist(scaled[nodes], scaled[nodes]) + 1e-9, box.positions(points[nodes])
    near = minimum_spanning_tree(distances).toarray() > 0
    np.put_along_axis(near, np.argsort(distances, axis=1)[:, : NEIGHBOURS + 1], True, axis=1)
    starts, ends = np.nonzero(np.triu(near | near.T, 1))
    # Where the surrogate is too coarse to see a violation, only what is safer still divides.
    floors = np.minimum(SURELY_SAFE, 2 * mapper.odds(points[nodes]) - 1)
    for share in 0.5, 0.25, 0.75:
        between = box.points_at(positions[starts] + share * (positions[ends] - positions[starts]))
        open_path = mapper.odds(between) > np.minimum(floors[starts], floors[ends])
        starts, ends = starts[open_path], ends[open_path]
    graph = coo_array((np.ones(len(starts)), (starts, ends)), shape=distances.shape)
    return connected_components(graph, directed=False)[1][cdist(scaled, scaled[nodes]).argmin(axis=1)]
