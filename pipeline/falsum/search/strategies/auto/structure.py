"""The forms that a model of the dynamics can take, and a prior over them."""

from typing import NamedTuple

import numpy as np

from falsum.search.strategies.auto.proposer import log_uniform

MOST_FILTERS = 48  # over all inputs
_SUPPLE_FROM = 3  # runs; fewer would fit the supple forms without telling anything


class Structure(NamedTuple):
    stride: int  # cells of a sketch per step
    lags: int  # past changes of state that a step sees
    ridge: float
    bumps: int = 0  # radial features; with none, the model is linear
    state_width: float = 1.0  # of a bump, in spreads
    drive_width: float = 1.0  # the same, along inputs and parameters
    local: bool = False  # whether it models the difference from the first run, instead of the signals
    lateness: float = 0.0  # the log of how much more the end of a run counts than its start
    filters: int = 1  # through which a step sees each input's past
    memory: float = 0.0  # their time constant, as a share of the run
    bent_memory: bool = False  # whether bumps see the first of them

    def crossed(self, other: "Structure", rng: np.random.Generator) -> "Structure":
        return self._replace(**{k: v for k, v in other._asdict().items() if rng.random() < 0.35})


class StructurePrior:
    """For `runs` sketches of `cells` cells, with so many `inputs`."""

    def __init__(self, cells: int, inputs: int, runs: int, rng: np.random.Generator) -> None:
        self.cells, self.inputs, self.rng = cells, inputs, rng
        self.supple = runs >= _SUPPLE_FROM

    def nonlinear(self) -> Structure:
        rng = self.rng
        bumps = 0 if rng.random() < 0.15 else int(rng.integers(36, 90))
        lags, ridge = int(rng.integers(2)), log_uniform(rng, 1e-6 if self.supple else 1e-4, 0.1)
        if self.supple and rng.random() < 0.4:  # bent in the inputs, as behind a valve or an efficiency map
            widths = log_uniform(rng, 0.8, 10), log_uniform(rng, 0.4, 3)
        else:  # most systems are nearer linear in their inputs than in their states
            widths = (width := log_uniform(rng, 0.8, 2.5)), 2.2 * width
        return self._remembering(Structure(self._stride(24, 110), lags, ridge, bumps, *widths))

    def linear_response(self) -> Structure:
        """Sees a small effect of the inputs on top of a large motion of the system's own, and resonance."""
        rng = self.rng
        lags, ridge = int(rng.integers(1, 4)), log_uniform(rng, 1e-7, 1e-3)
        structure = Structure(self._stride(60, 160), lags, ridge, local=True, lateness=rng.uniform(0, 4))
        return self._remembering(structure)

    def _remembering(self, structure: Structure) -> Structure:
        """Half of the time, for a system with states that no output shows."""
        rng = self.rng
        if not (self.supple and self.inputs and rng.random() < 0.5):
            return structure
        most = int(np.clip(MOST_FILTERS // self.inputs, 2, 8))
        return structure._replace(
            filters=int(rng.integers(1, most + 1)),
            memory=log_uniform(rng, 0.02, 0.3),
            bent_memory=rng.random() < 0.5,
        )

    def _stride(self, fewest_steps: int, most_steps: int) -> int:
        return max(1, round(self.cells / log_uniform(self.rng, fewest_steps, most_steps)))
