"""Problems whose violating set and its probability are known in closed form."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import stats

import falsum

FORMULA = "always(margin > 0)"


@dataclass
class Known:
    """`margin` maps points, along the last axis, to a number that is negative where they violate."""

    margin: Callable
    ranges: list
    probability: float = math.nan
    distributions: dict = field(default_factory=dict)
    constraints: tuple = ()
    centres: np.ndarray | None = None

    @property
    def names(self):
        return [f"x{k}" for k in range(len(self.ranges))]

    @property
    def model(self):
        def simulate(t, **values):
            return {
                "margin": np.full(
                    t.shape, self.margin(np.array([values[name] for name in self.names], float))
                )
            }

        parameters = dict(zip(self.names, self.ranges, strict=True))
        return falsum.Model(simulate, parameters=parameters, horizon=1, step=1, constraints=self.constraints)

    def estimate(self, budget=1000, seed=0, **options):
        return falsum.estimate(self.model, FORMULA, budget, seed, distributions=self.distributions, **options)

    def regions_of(self, runs):
        """The centres that are nearest to these runs."""
        points = np.reshape([list(run.values.values()) for run in runs], (-1, 1, len(self.ranges)))
        return set(np.linalg.norm(points - self.centres, axis=-1).argmin(axis=1).tolist())

    def predictor(self, region):
        return lambda points: region.probability(**dict(zip(self.names, points.T, strict=True))) > 0.5

    def overlap(self, predict):
        """Intersection over union, from samples that are denser near the centres and weighted for that."""
        rng, dimension = np.random.default_rng(0), len(self.ranges)
        spread, shape = 0.025 * dimension, (1500, dimension)
        points = np.vstack(
            [rng.random((4500, dimension)), *(rng.normal(c, spread, shape) for c in self.centres)]
        )
        points = points[((points >= 0) & (points <= 1)).all(axis=1)]
        weights = 1 / (
            3 + sum(stats.norm.pdf(points, centre, spread).prod(axis=1) for centre in self.centres)
        )
        true, predicted = self.margin(points) < 0, predict(points)
        return weights[true & predicted].sum() / weights[true | predicted].sum()


def ball_radius(dimension, volume):
    return (volume * math.gamma(dimension / 2 + 1) / math.pi ** (dimension / 2)) ** (1 / dimension)


def balls(dimension, volumes, seed=0, shape="cone"):
    """Separate balls at random places inside the unit cube, at the bottom of cones or of narrow wells."""
    rng, radii = np.random.default_rng(seed), np.array([ball_radius(dimension, v) for v in volumes])
    places = rng.uniform(radii[:, None], 1 - radii[:, None], (20_000, len(radii), dimension))
    gaps = np.linalg.norm(places[:, None] - places[:, :, None], axis=-1) - radii - radii[:, None]
    centres = places[(gaps + np.eye(len(radii)) * 9 > 0.1).all(axis=(1, 2))][0]

    def margin(x):
        relative = (np.linalg.norm(x[..., None, :] - centres, axis=-1) / radii).min(axis=-1)
        return {"cone": relative - 1, "well": 0.5 - 0.5 ** (relative**2), "step": np.sign(relative - 1)}[
            shape
        ]

    return Known(margin, [(0, 1)] * dimension, sum(volumes), centres=centres)


def bumps(dimension, seed=0):
    """Three Gaussian bumps of different widths rise above a ripple, beside two that stay too low."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0.15, 0.85, (20_000, 5, dimension))
    distances = np.linalg.norm(places[:, None] - places[:, :, None], axis=-1) + np.eye(5) * 9
    centres = places[distances.min(axis=(1, 2)).argmax()]
    widths, heights = np.array([0.8, 1, 1.2, 1, 1]) * 0.03 * dimension, np.array([1.6, 1.5, 1.4, 0.7, 0.8])

    def margin(x):
        squares = ((x[..., None, :] - centres) ** 2).sum(-1)
        return (
            1
            - (heights * np.exp(-squares / widths**2 / 2)).max(-1)
            + 0.02 * np.sin(7 * x[..., 0] + 5 * x[..., 1])
        )

    return Known(margin, [(0, 1)] * dimension, centres=centres[:3])


def boxes(dimension, half_width, seed=0):
    """Three cubes, each at the bottom of a pyramid."""
    centres = balls(dimension, [1e-4] * 3, seed).centres
    centres = np.clip(np.where(np.eye(3, dimension), 0.8, 0.4 * centres), half_width, 1)

    def margin(x):
        return np.abs(x[..., None, :] - centres).max(-1).min(-1) - half_width

    return Known(margin, [(0, 1)] * dimension, 3 * (2 * half_width) ** dimension, centres=centres)


def corners(dimension, probability):
    """Two opposite corners of the unit cube, the one twice as likely and three times as steep."""
    near, far = (
        (probability * share * math.factorial(dimension)) ** (1 / dimension) for share in (2 / 3, 1 / 3)
    )
    assert near <= 1
    return Known(
        lambda x: np.minimum(3 * (x.sum(-1) - near), (1 - x).sum(-1) - far), [(0, 1)] * dimension, probability
    )


def normal_tails(dimension, probability, sides=1):
    """Beyond one or two oblique planes, under normal distributions."""
    distance, direction = stats.norm.isf(probability / sides), np.linspace(1, 2, dimension)
    direction /= np.linalg.norm(direction)

    def margin(x):
        along = (x - 10) / 2 @ direction
        return np.exp(distance / 2) - np.exp((np.abs(along) if sides == 2 else along) / 2)

    laws = {f"x{k}": stats.norm(10, 2) for k in range(dimension)}
    return Known(margin, [(-10, 30)] * dimension, probability, laws)


def trapdoor():
    """The robustness slopes towards a small violating ball. Nothing hints at the larger square shaft."""

    def margin(x):
        return -1 if np.abs(x[:2] - 0.8).max() < 0.04 else np.linalg.norm(x - 0.3) - 0.06

    return Known(margin, [(0, 1)] * 3, 0.08**2 + 4 / 3 * math.pi * 0.06**3)


def mixed():
    """A count, an exponential load and a uniform one, and three parameters that do nothing."""
    count, load = stats.binom(8, 0.3), stats.expon(scale=1)
    grid = np.linspace(0, 1, 20001)
    probability = sum(count.pmf(k) * load.sf(10 - 0.8 * k - grid).mean() for k in range(9))
    ranges = [{"low": 0, "high": 8, "kind": "integer"}, (0, 40), *[(0, 1)] * 4]
    return Known(
        lambda x: 10 - 0.8 * x[..., 0] - x[..., 1] - x[..., 2], ranges, probability, {"x0": count, "x1": load}
    )


def constrained():
    """A ball that the constraint halves, as it does the cube, and a larger one that it excludes."""
    radius = ball_radius(4, 1e-3)

    def margin(x):
        return np.minimum(
            np.linalg.norm(x - 0.3, axis=-1) - radius, np.linalg.norm(x - [1, 0, 0.5, 0.5], axis=-1) - 0.4
        )

    return Known(margin, [(0, 1)] * 4, 1e-3, constraints=("x0 <= x1",))
