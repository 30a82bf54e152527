"""Grouping counterexamples by what fails, when, and where in the box they lie."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist

from falsum.logic.formula import Formula, Not
from falsum.logic.monitor import evaluate
from falsum.logic.structure import split
from falsum.logic.trace import Trace
from falsum.logic.verdict import Verdict
from falsum.questions.learner import Learner, points_of
from falsum.questions.onsets import part_onsets
from falsum.questions.point_selection import thinned
from falsum.search.result import Simulation
from falsum.surrogates.part_processes import polarities

TIME_GAP = 0.15  # of the searched span: onsets that a longer pause divides belong to different modes
NEIGHBOURS = 6  # of each point, to which a path is tried
MOST_NODES = 600  # of the graph of paths, whose cost is quadratic
SURELY_SAFE = -3.0  # a path that passes lower log-odds of violating joins nothing


class RegionLearner(Learner):
    """A learner that also notes when each violation begins."""

    @property
    def pause(self) -> float:
        return TIME_GAP * float(self.space.time[: self.space.span + 1][-1])

    def digest(self, trace: Trace) -> np.ndarray | None:
        violated = evaluate(self.problem.formula, trace).verdict is Verdict.VIOLATED
        return part_onsets(self.problem, trace) if violated else None

    def positions(self, runs: Sequence[Simulation]) -> list[int]:
        """Of the runs among the observations, which lack those that the loop made for its own checks."""
        keys = [(o.proposal.point, o.proposal.stimulus.seed, o.violated) for o in self.observations]
        return [keys.index((run.observation.proposal.point, run.stimulus.seed, True)) for run in runs]

    def onsets(self, run: Simulation) -> np.ndarray:
        digest = self.observations[self.positions([run])[0]].digest
        # Run format 1 noted the time of the peak, as a single number.
        return digest if digest is not None and digest.ndim == 2 else part_onsets(self.problem, run.trace)


@dataclass(frozen=True)
class Group:
    """The violations of one mode."""

    parts: frozenset[int]  # the indices of the parts that are to blame
    members: np.ndarray  # indices among the violations, in the order of `Mode.runs`
    begins: np.ndarray  # for each member, when it first breaks these parts
    settled: np.ndarray  # and when that is certain

    def failing(self, learner: RegionLearner) -> tuple[Formula, ...]:
        """The parts, each in the sense in which it would have helped."""
        signs = polarities(split(learner.problem.formula), learner.problem.parts)
        blamed = (learner.problem.parts[k] for k in self.parts)
        return tuple(sorted((part if signs[part] > 0 else Not(part) for part in blamed), key=str))

    def admits(self, learner: RegionLearner, run: Simulation) -> bool:
        """Whether another violation fails in this way alone, and at about this time."""
        onsets = part_onsets(learner.problem, run.trace)
        if _blamed(onsets) != self.parts:
            return False
        return bool(np.abs(self.begins - _earliest(onsets, self.parts)[0]).min() <= learner.pause / 2)


def group(learner: RegionLearner, violations: Sequence[Simulation], predicted: np.ndarray) -> list[Group]:
    """`predicted` are points that the surrogate takes to violate, by which a bent region hangs together.

    A run that fails in a known way and in another at once is no new way. It joins the nearest pure run.
    """
    onsets = [learner.onsets(run) for run in violations]
    blamed = [_blamed(one) for one in onsets]
    ways = set(blamed)
    mixed = np.array([any(way < parts for way in ways) for parts in blamed])
    points = points_of(run.observation for run in violations)
    regions = _regions(learner, np.vstack([points, predicted]))

    alike: dict[tuple[frozenset[int], int], list[int]] = {}
    begins = np.array([_earliest(one, parts)[0] for one, parts in zip(onsets, blamed, strict=True)])
    for k in np.argsort(begins, kind="stable"):
        if not mixed[k]:
            alike.setdefault((blamed[k], regions[k]), []).append(k)
    labels = np.empty(len(violations), int)  # the first pure run of each one's mode
    for members in alike.values():
        for mode in np.split(members, np.flatnonzero(np.diff(begins[members]) > learner.pause) + 1):
            labels[mode] = mode[0]
    features = learner.box.features(points) / learner.surrogate.lengths
    for k in np.flatnonzero(mixed):
        pure = np.flatnonzero(~mixed & [parts < blamed[k] for parts in blamed])
        labels[k] = labels[pure[cdist(features[[k]], features[pure]).argmin()]]

    order = np.lexsort((np.array([run.robustness for run in violations]), mixed))
    groups = []
    for label in np.unique(labels):
        own = order[labels[order] == label]
        moments = np.array([_earliest(onsets[k], blamed[label]) for k in own])
        groups.append(Group(blamed[label], own, *moments.T))
    return groups


def _blamed(onsets: np.ndarray) -> frozenset[int]:
    return frozenset(np.flatnonzero(~np.isnan(onsets[:, 0])).tolist())


def _earliest(onsets: np.ndarray, parts: frozenset[int]) -> list[float]:
    return min((onsets[k].tolist() for k in parts), default=[0.0, 0.0])


def _regions(learner: RegionLearner, points: np.ndarray) -> np.ndarray:
    """A label for each point. Two share it if straight paths between neighbours join them unsafely."""
    box = learner.box
    scaled = box.features(points) / learner.surrogate.lengths
    nodes = thinned(scaled, MOST_NODES)
    distances, positions = cdist(scaled[nodes], scaled[nodes]) + 1e-9, box.positions(points[nodes])
    near = minimum_spanning_tree(distances).toarray() > 0
    np.put_along_axis(near, np.argsort(distances, axis=1)[:, : NEIGHBOURS + 1], True, axis=1)
    starts, ends = np.nonzero(np.triu(near | near.T, 1))
    # Where the surrogate is too coarse to see a violation, only what is safer still divides.
    floors = np.minimum(SURELY_SAFE, 2 * learner.odds(points[nodes]) - 1)
    for share in 0.5, 0.25, 0.75:
        between = box.points_at(positions[starts] + share * (positions[ends] - positions[starts]))
        open_path = learner.odds(between) > np.minimum(floors[starts], floors[ends])
        starts, ends = starts[open_path], ends[open_path]
    graph = coo_array((np.ones(len(starts)), (starts, ends)), shape=distances.shape)
    return connected_components(graph, directed=False)[1][cdist(scaled, scaled[nodes]).argmin(axis=1)]
