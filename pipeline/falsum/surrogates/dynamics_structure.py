"""The forms that a model of the dynamics can take, and a prior over them."""

from typing import NamedTuple

import numpy as np

from falsum.surrogates.sampling import log_uniform
from falsum.surrogates.trace_model import Layout

_FLEXIBLE_FROM = 3  # runs; the flexible forms fit fewer than this whether they are right or not
_CROSSING = 0.35  # the share of its fields that a cross takes from the other structure

# Pairs are the ranges that a value is drawn from. They are wide, since the best of several draws is used.
_WITHOUT_BUMPS = 0.15  # the share of draws that stay linear
_BUMPS = (36, 90)  # more would dominate the cost of a roll-out
_STEPS, _LINEAR_STEPS = (24, 110), (60, 160)  # a run; resonance needs finer ones, and linear steps are cheap
_RIDGE, _FLEXIBLE_RIDGE, _LINEAR_RIDGE = (1e-4, 0.1), (1e-6, 0.1), (1e-7, 1e-3)
_LINEAR_LAGS = (1, 4)  # an oscillation needs at least one
_LATENESS = (0, 4)  # resonance shows most at the end of a run
# Most systems are nearer linear in their inputs than in their states, so bumps are wider along inputs.
_STATE_WIDTH, _DRIVE_WIDENING = (0.8, 2.5), 2.2
# The others are bent in the inputs, as behind a valve or an efficiency map.
_BENT_SHARE, _BENT_STATE_WIDTH, _BENT_DRIVE_WIDTH = 0.4, (0.8, 10), (0.4, 3)
_MOST_FILTERS, _FILTERS_AN_INPUT = 48, (2, 8)  # each is one more feature to fit
_COUPLED, _COUPLED_LINEAR = 0.4, 0.6  # where there are parameters, the shares of draws that are coupled
_MEMORY = (0.02, 0.3)


class Structure(NamedTuple):
    stride: int  # cells a step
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
    coupled: bool = False  # whether parameters scale the other features, as a stiffness scales a position

    @property
    def resonant(self) -> bool:
        """Whether it is trusted far beyond the states that it has seen."""
        return self.local or (self.coupled and not self.bumps)

    def crossed(self, other: "Structure", rng: np.random.Generator) -> "Structure":
        return self._replace(**{k: v for k, v in other._asdict().items() if rng.random() < _CROSSING})


class StructurePrior:
    """For models that learn from so many `runs`."""

    def __init__(self, layout: Layout, runs: int, rng: np.random.Generator) -> None:
        self.cells, self.inputs, self.rng = layout.cells, len(layout.space.inputs), rng
        self.has_parameters = bool(layout.space.parameter_axes.varies.any())
        self.flexible = runs >= _FLEXIBLE_FROM

    def nonlinear(self) -> Structure:
        rng = self.rng
        bumps = 0 if rng.random() < _WITHOUT_BUMPS else int(rng.integers(*_BUMPS))
        lags, ridge = int(rng.integers(2)), log_uniform(rng, *(_FLEXIBLE_RIDGE if self.flexible else _RIDGE))
        if self.flexible and rng.random() < _BENT_SHARE:
            widths = log_uniform(rng, *_BENT_STATE_WIDTH), log_uniform(rng, *_BENT_DRIVE_WIDTH)
        else:
            width = log_uniform(rng, *_STATE_WIDTH)
            widths = width, _DRIVE_WIDENING * width
        coupled = self.has_parameters and rng.random() < _COUPLED
        return self._with_memory(
            Structure(self._stride(*_STEPS), lags, ridge, bumps, *widths, coupled=coupled)
        )

    def linear_response(self) -> Structure:
        """Sees a small effect of the inputs on top of a large motion of the system's own, and resonance."""
        rng = self.rng
        lags, ridge = int(rng.integers(*_LINEAR_LAGS)), log_uniform(rng, *_LINEAR_RIDGE)
        stride, lateness = self._stride(*_LINEAR_STEPS), rng.uniform(*_LATENESS)
        if self.has_parameters and rng.random() < _COUPLED_LINEAR:
            return Structure(stride, lags, ridge, lateness=lateness, coupled=True)
        return self._with_memory(Structure(stride, lags, ridge, local=True, lateness=lateness))

    def _with_memory(self, structure: Structure) -> Structure:
        """Half of the draws get filters, for a system with states that no output shows."""
        rng = self.rng
        if not (self.flexible and self.inputs and rng.random() < 0.5):
            return structure
        most = int(np.clip(_MOST_FILTERS // self.inputs, *_FILTERS_AN_INPUT))
        return structure._replace(
            filters=int(rng.integers(1, most + 1)),
            memory=log_uniform(rng, *_MEMORY),
            bent_memory=rng.random() < 0.5,
        )

    def _stride(self, fewest_steps: int, most_steps: int) -> int:
        return max(1, round(self.cells / log_uniform(self.rng, fewest_steps, most_steps)))
