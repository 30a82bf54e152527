"""Predicted scores: a model of traces, corrected by its error on one run, and read by the monitor."""

import numpy as np

from falsum.inputs.population import Population
from falsum.search.strategies.auto.archive import Target
from falsum.search.strategies.auto.objective import FAR, PERIODS
from falsum.search.strategies.auto.trace_model import TraceModel

_FADE = 10.0  # the correction is down to 1/e once inputs differ by a tenth of their range


class Surrogate:
    """Exact at the model's first run, the anchor.

    `misfit` is its error on the model's runs, by `weights`. It is `credible` if it predicts how they differ
    from the anchor better than "not at all" does, which on chaotic outputs it will not.
    """

    def __init__(self, model: TraceModel, weights: np.ndarray, target: Target) -> None:
        self.model, self.target, self._archive = model, target, model.archive
        self._monitor = self._archive.guide.monitor(
            model.edges[1] * self._archive.space.step, model.steps + 1
        )
        anchor, essential = model.runs[0], self._archive.sketcher.essential
        self._inputs, self._parameters = model.inputs_of(anchor.member), anchor.member.parameters
        observed = model.observed[:essential]
        margins = self._margins(observed)
        self._error = observed[:, :1] - model.fitted[:essential, :1]
        self._excess = observed[: model.margins, :1] - margins[:, :1]  # what happens between the samples
        self._offsets = anchor.sketch.values[..., None] - self._values(observed[: model.margins, :1])

        def error(these: np.ndarray, those: np.ndarray, axes: tuple[int, int]) -> float:
            return float(np.abs(these - those).mean(axes) @ weights / weights.sum()) + 1e-12

        if len(model.runs) == 1:
            self.misfit, self.credible = error(self._margins(model.fitted), margins, (0, 2)), True
            return
        predicted = self._margins(model.validated[:essential] + self._error)
        reach = 5 * max(1.0, abs(float(target.of(anchor.scores))))  # beyond it, values are just "far"
        values = np.clip(self._values(predicted + self._excess) + self._offsets, -reach, reach)
        exact = np.clip(np.stack([run.sketch.values for run in model.runs], -1), -reach, reach)
        on_margins, on_values = error(predicted, margins, (0, 2)), error(values, exact, (0, 1))
        self.misfit = np.sqrt(on_margins * on_values)
        self.credible = on_margins <= 0.8 * error(margins[:, :1], margins, (0, 2)) and on_values <= error(
            exact[..., :1], exact, (0, 1)
        )

    def _margins(self, channels: np.ndarray) -> np.ndarray:
        """A linear margin is predicted itself, with its peaks between samples; others come from signals."""
        sketcher, margins = self._archive.sketcher, channels[: self.model.margins].copy()
        signals = dict(zip(sketcher.named, channels[len(margins) :], strict=False))
        for k, leaf in enumerate(self._archive.guide.leaves):
            if leaf.curved or (self.model.local and not leaf.logical):
                margin = leaf.margin(signals) * (sketcher.flips[k] / sketcher.spreads[k])
                margins[k] = np.fmax(np.fmin(margin, FAR), -FAR)
        return margins

    def _values(self, margins: np.ndarray) -> np.ndarray:
        flips = self._archive.sketcher.flips
        signals = {str(k): margin if flips[k] > 0 else -margin for k, margin in enumerate(margins)}
        values = np.clip(self._monitor.robustness(signals, clip=False), -FAR, FAR)
        return values.reshape(-1, PERIODS, margins.shape[1])

    def predict(self, inputs: np.ndarray, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target's score and the distance from the anchor, for input levels by [member, input, step]."""
        moved = np.abs(inputs - self._inputs).mean(2).sum(1) + np.abs(parameters - self._parameters).sum(1)
        distance = moved / (inputs.shape[1] + parameters.shape[1])
        trust = np.exp(-distance * (0 if self.model.local else _FADE))
        channels = self.model.respond(inputs, parameters)[: len(self._error)] + self._error * trust[:, None]
        values = self._values(self._margins(channels) + self._excess) + self._offsets * trust
        return self.target.of(self._archive.guide.scores(values)), distance

    def __call__(self, population: Population) -> tuple[np.ndarray, np.ndarray]:
        return self.predict(self.model.inputs_of(population), population.parameters)
