"""What the surrogate says of the violating set: which axes matter, and its shape over them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from falsum.questions.box import Box
from falsum.questions.learner import Learner, points_of
from falsum.questions.violation_density import Pool

MAPPED_AXES, MAP_POOL = 3, 40_000


@dataclass(frozen=True)
class Influence:
    """How much the input or parameter `name` matters, or its `span` of time: the `share` of the predicted
    violations that vanish if this alone is drawn afresh.

    For a rare violation, that is the total Sobol index of its indicator.
    """

    name: str
    span: tuple[float, float] | None  # None for a parameter, or an input as a whole
    share: float


def influences(learner: Learner, likely: np.ndarray) -> tuple[list[Influence], list[Influence]]:
    """Of each axis, and of each input or parameter, over points drawn from the predicted violations."""
    box, before = learner.box, learner.chances(likely)
    fresh = learner.rng.standard_normal(likely.shape)

    def share(redrawn: np.ndarray) -> float:
        points = np.where(redrawn, fresh, likely)
        allowed = box.feasible(points)
        # The points were drawn by their chances, so even without any change they keep only `before`.
        lost = before[allowed].sum() - learner.chances(points[allowed]).sum()
        return float(np.clip(lost / max(before[allowed].sum(), 1e-300), 0, 1))

    names = np.array([axis.name for axis in box.axes])
    each = [
        Influence(axis.name, axis.span, share(np.arange(len(names)) == k)) for k, axis in enumerate(box.axes)
    ]
    whole = [Influence(name, None, share(names == name)) for name in learner.space.inputs]
    return each, whole + [influence for influence in each if influence.span is None]


def maps(learner: Learner, ranked: np.ndarray) -> list[dict[str, Any]]:
    """For each pair of the first `ranked` axes, the probability of a violation given their values."""
    box = learner.box
    varying = [k for k in ranked if box.axes[k].varies]
    cells = 100 if len(varying) <= 2 else 28
    lines = box.points_at(np.tile((np.arange(cells)[:, None] + 0.5) / cells, box.dimension))
    ticks, runs = box.values(lines), box.values(points_of(learner.observations))
    rows = {k: np.unique(ticks[:, k], return_index=True)[1] for k in varying[:MAPPED_AXES]}
    pool = learner.density.pool(MAP_POOL) if len(varying) > 2 else None
    found = []
    for pair in combinations(rows, min(2, len(rows))) if rows else ():
        sides = {k: lines[rows[k]] for k in pair}
        chances = _on_grid(learner, sides) if pool is None else _averaged(box, pool, sides)
        axes = [
            {
                "label": box.axes[k].label,
                "unit": box.axes[k].variable.unit,
                "choices": [str(choice) for choice in box.axes[k].variable.choices],
                "scale": box.axes[k].variable.scale or "linear",
                "grid": ticks[rows[k], k],
                "runs": runs[:, k],
            }
            for k in pair
        ]
        found.append({"axes": axes, "chances": np.vectorize(lambda p: float(f"{p:.3g}"))(chances)})
    return found


def _on_grid(learner: Learner, sides: Mapping[int, np.ndarray]) -> np.ndarray:
    """Where no other axis varies."""
    grid = np.meshgrid(*(points[:, k] for k, points in sides.items()), indexing="ij")
    points = np.zeros((grid[0].size, learner.box.dimension))
    points[:, list(sides)] = np.column_stack([side.ravel() for side in grid])
    return (learner.chances(points) * learner.box.feasible(points)).reshape(grid[0].shape)


def _averaged(box: Box, pool: Pool, sides: Mapping[int, np.ndarray]) -> np.ndarray:
    """Over the other axes: in each cell, the share of the pool's mass that violates."""
    centres = [box.features(points)[:, k] for k, points in sides.items()]
    edges = [np.r_[-np.inf, (centre[1:] + centre[:-1]) / 2, np.inf] for centre in centres]
    blur = [0 if box.axes[k].variable.discrete else 0.9 for k in sides]
    features = box.features(pool.points)[:, list(sides)]
    violating, whole = (
        gaussian_filter(np.histogramdd(features, edges, weights=masses)[0], blur)
        for masses in (pool.masses * expit(pool.odds), pool.masses)
    )
    return violating / np.maximum(whole, 1e-300)
