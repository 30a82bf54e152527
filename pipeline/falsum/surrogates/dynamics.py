"""A model of the system's dynamics, learned from a few runs."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np

from falsum.surrogates.distances import squared_distances
from falsum.surrogates.dynamics_structure import Structure
from falsum.surrogates.rollout import filtered, roll_out
from falsum.surrogates.trace_model import Layout, TraceModel, TrainingRun

ROWS = 1200  # of a regression, so that a fit takes milliseconds
OTHER_SIGNALS = 6  # in one model, beside those of the formula
_BUMP_HEIGHT = 4.0  # which is to say that bumps are shrunk less than linear terms
_BUMPS_A_RUN = 0.22  # the share of a structure's bumps that each run pays for
_CONSTANT = 1e-7  # a channel that varies by less than this share of its size shows only rounding
# An unstable model is cut off at a multiple of the largest state seen. A linear one may find resonance.
_REACH, _LINEAR_REACH = 1.5, 45
_START_RIDGE = 1e-4  # just enough to fit initial states from fewer runs than parameters
_MOST_PRODUCTS = 60  # each is one more feature to fit
_MOVING = 0.2  # an input that sweeps less of its range than this teaches no dynamics


class Dynamics(TraceModel):
    """Ridge regression of each channel's next change on the state, inputs, their past, and parameters."""

    def __init__(
        self,
        layout: Layout,
        runs: Sequence[TrainingRun],
        weights: np.ndarray,
        structure: Structure,
        rng: np.random.Generator,
        wanted: Sequence[int] = (),
    ) -> None:
        """Of the channels that the formula does not need, it predicts those `wanted` and some at random."""
        others = rng.permutation(np.arange(layout.required, min(len(run.channels) for run in runs))).tolist()
        others.sort(key=lambda channel: channel not in wanted)
        super().__init__(layout, runs, structure.stride, sorted(others[:OTHER_SIGNALS]))
        self.structure, self.local = structure, structure.local
        states, parameters = self.states, self.parameters_of(self.members)
        inputs = np.array([run.inputs for run in runs])
        inputs = inputs[..., np.minimum(np.arange(states.shape[2] - 1), inputs.shape[2] - 1)]

        # Everything is learned and rolled out around an origin, in units of its spread.
        if self.local:
            origin, input_origin, self._parameter_origin = states[0], inputs[0], parameters[0]
        else:
            origin = np.broadcast_to(states.mean((0, 2))[:, None], states.shape[1:])
            input_origin, self._parameter_origin = np.full(inputs.shape[1:], 0.5), np.array(0.5)
        self._origin = self.at_steps(origin)[:, None]
        by_step = (len(input_origin), self.steps, self.stride)
        self._input_origin = input_origin[:, : self.steps * self.stride].reshape(by_step).mean(2)
        spread = np.sqrt(((states - origin) ** 2).mean((0, 2)))
        self._spread = np.where(spread > _CONSTANT * np.abs(states).max((0, 2)), spread, 1.0)
        states, parameters = (states - origin) / self._spread[:, None], parameters - self._parameter_origin
        self._bound = 1 + float(np.abs(states).max()) * (_LINEAR_REACH if structure.resonant else _REACH)

        self._fit_start(parameters, states[..., 0])
        self._fit_step(states, inputs - input_origin, parameters, weights, rng)
        self.fitted = self.validated = self.respond(
            self.inputs_of(self.members), self.parameters_of(self.members)
        )

    def _fit_start(self, parameters: np.ndarray, starts: np.ndarray) -> None:
        """Parameters may set the initial state."""
        self._start_slope = _ridge(parameters - parameters.mean(0), starts - starts.mean(0), _START_RIDGE)
        self._start = starts.mean(0) - parameters.mean(0) @ self._start_slope

    def _rows(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The runs and cells at which training steps begin. Any cell will do, which multiplies the data."""
        within, recorded = self.layout.cells, len(self.layout.edges) - 1
        # Past the formula's horizon, only a run whose inputs still move is worth learning from.
        moving = [np.ptp(run.inputs[:, within - 1 :], axis=1).max(initial=0) > _MOVING for run in self.runs]
        usable = np.arange(recorded) <= np.where(moving, recorded, within)[:, None] - self.stride
        usable[0] &= not self.local
        rows = np.argwhere(usable)
        run, cell = rows[rng.permutation(len(rows))[:ROWS]].T
        return run, cell

    def _fit_step(
        self,
        states: np.ndarray,
        inputs: np.ndarray,
        parameters: np.ndarray,
        weights: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """The features are laid out as `roll_out` computes them."""
        structure, stride, (run, cell) = self.structure, self.stride, self._rows(rng)
        path = [states[run, :, np.maximum(cell - lag * stride, 0)] for lag in range(-1, structure.lags + 1)]
        change, *changes = [later - earlier for later, earlier in pairwise(path)]
        read = np.ones(states.shape[1])
        if self.local:  # differences between minima are too rough to serve as features
            read[: self.margins] = self.layout.logical
        sums = np.concatenate([np.zeros((*inputs.shape[:2], 1)), inputs.cumsum(2)], axis=2) * (2 / stride)
        now = sums[run, :, cell + stride] - sums[run, :, cell]
        before = self._past_at(sums, run, cell)
        bent, before = np.split(before, [structure.bent_memory * now.shape[1]], axis=1)
        present = np.hstack([path[1] * read, now, 2 * parameters[run], bent])
        constant = np.full((len(run), 1), not self.local)

        share = weights[run] * np.exp(structure.lateness * np.minimum(cell / (self.steps * stride), 1))
        share /= share.sum()
        count = int(structure.bumps * min(1, _BUMPS_A_RUN * len(self.runs)))
        centres = present[rng.choice(len(run), count, p=share)]
        widths = np.full(present.shape[1], structure.drive_width)
        widths[: states.shape[1]] = structure.state_width
        scales = 1 / (widths * np.sqrt(len(widths)))
        bumps = _BUMP_HEIGHT / (1 + squared_distances(present * scales, centres * scales)) ** 2

        features = np.hstack([present, before, *(past * read for past in changes), constant, bumps])
        self._pairs = self._products(now.shape[1], parameters.shape[1], present.shape[1] + before.shape[1])
        first_bump, features = (
            features.shape[1] - count,
            np.hstack([features, features[:, self._pairs].prod(2)]),
        )
        root = np.sqrt(share)[:, None]
        self._weights = _ridge(features * root, change * root, structure.ridge).astype(np.float32, order="C")
        self._weights[first_bump : first_bump + count] *= _BUMP_HEIGHT
        self._centres = np.hstack([centres, np.broadcast_to(scales, centres.shape)]).astype(
            np.float32, order="C"
        )

    def _products(self, inputs: int, parameters: int, first_change: int) -> np.ndarray:
        """Pairs of features: each parameter with the state, the inputs and the last change of state."""
        channels = len(self.channels)
        scaled = [*range(channels + inputs)]
        if self.structure.lags:
            scaled += range(first_change, first_change + channels)
        scaling = range(channels + inputs, channels + inputs + parameters) if self.structure.coupled else ()
        return np.array([*product(scaled, scaling)][:_MOST_PRODUCTS], np.int64).reshape(-1, 2)

    def _past(self, drive: np.ndarray) -> np.ndarray:
        """From [step, ...] to [step, filter, ...]."""
        pole, filters = 1 - 1 / max(1.0, self.structure.memory * self.steps), self.structure.filters
        series = np.ascontiguousarray(drive.reshape(len(drive), -1), np.float32)
        return filtered(series, pole, filters).reshape(len(drive), filters, *drive.shape[1:])

    def _past_at(self, sums: np.ndarray, run: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """For each training row, from the inputs' running sums. Each offset within a step is a series."""
        stride, cells = self.stride, sums.shape[2] - 1
        edges = np.arange(-1, cells // stride + 1)[:, None] * stride + np.arange(stride)
        past = self._past(np.diff(sums.T[np.clip(edges, 0, cells)], axis=0))
        return past[cell // stride + 1, :, cell % stride, :, run].reshape(len(run), -1)

    def respond(self, inputs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        members, count, _ = inputs.shape
        parameters = parameters - self._parameter_origin
        present = count + parameters.shape[1]
        drive = np.empty((self.steps, present + self.structure.filters * count, members), np.float32)
        drive[:, :count] = 2 * (inputs - self._input_origin).T
        drive[:, count:present] = 2 * parameters.T
        drive[:, present:] = self._past(drive[:, :count]).reshape(self.steps, -1, members)
        start = np.ascontiguousarray((self._start + parameters @ self._start_slope).T)
        states = roll_out(
            start, drive, self._weights, self._centres, self._pairs, self.structure.lags, self._bound
        )
        states *= self._spread[:, None, None]
        states += self._origin
        return states


def _ridge(features: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    gram = features.T @ features
    gram.flat[:: len(gram) + 1] += ridge
    return np.linalg.solve(gram, features.T @ targets)
