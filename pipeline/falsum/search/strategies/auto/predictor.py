"""Predicted scores: a model of traces, corrected by its error on one run, and read by the monitor."""

from collections.abc import Callable

import numpy as np

from falsum.inputs.population import Population
from falsum.search.strategies.auto.archive import TINY, Archive, ArchivedRun, Target
from falsum.search.strategies.auto.objective import FAR, PERIODS, by_period
from falsum.search.strategies.auto.sketch import JUMP
from falsum.surrogates.trace_model import TraceModel

_FADE = 10.0  # the correction is down to 1/e once inputs differ by a tenth of their range
_FAR_SCORES = 5  # beyond this multiple of the anchor's score, an error in a value does not matter
_CREDIBLE = 0.8  # the share of the error of "nothing changes" that a model may leave in the margins


class Predictor:
    """Exact at the anchor: the first of `runs`, to which the model was fitted.

    `misfit` is its error on the model's runs, by `weights`. It is `credible` if it predicts how they differ
    from the anchor better than "not at all" does, which on chaotic outputs it will not.
    """

    def __init__(
        self,
        archive: Archive,
        model: TraceModel,
        runs: list[ArchivedRun],
        weights: np.ndarray,
        target: Target,
    ) -> None:
        self.model, self.target, self._archive = model, target, archive
        self.fade = 0 if model.local else _FADE
        self._monitor = archive.objective.monitor(model.edges[1] * archive.space.step, model.steps + 1)
        anchor, required = runs[0], archive.layout.required
        self._inputs, self._parameters = model.inputs_of(anchor.member), model.parameters_of(anchor.member)
        observed = model.observed[:required]
        margins = self._margins(observed)
        known = self._known(model.inputs_of(model.members), model.members.parameters)
        self._error = observed[:, :1] - model.fitted[:required, :1]
        self._excess = observed[: model.margins, :1] - margins[:, :1]  # what happens between the samples
        self._offsets = by_period(anchor.moments)[..., None] - self._values(
            observed[: model.margins, :1], {k: margin[:1] for k, margin in known.items()}
        )
        if known:  # a jump is no error to carry over: the model's steps only misjudged a condition
            self._offsets[np.abs(self._offsets) > JUMP / 2] = 0

        def error(these: np.ndarray, those: np.ndarray, axes: tuple[int, int]) -> float:
            return float(np.abs(these - those).mean(axes) @ weights / weights.sum()) + TINY

        if len(runs) == 1:
            self.misfit, self.credible = error(self._margins(model.fitted), margins, (0, 2)), True
            return
        predicted = self._margins(model.validated[:required] + self._error)
        reach = _FAR_SCORES * max(1.0, abs(float(target.of(anchor.scores))))
        values = np.clip(self._values(predicted + self._excess, known) + self._offsets, -reach, reach)
        exact = np.clip(np.stack([by_period(run.moments) for run in runs], -1), -reach, reach)
        on_margins, on_values = error(predicted, margins, (0, 2)), error(values, exact, (0, 1))
        self.misfit = np.sqrt(on_margins * on_values)
        explains_margins = on_margins <= _CREDIBLE * error(margins[:, :1], margins, (0, 2))
        explains_values = on_values <= error(exact[..., :1], exact, (0, 1))
        self.credible = explains_margins and explains_values

    def _margins(self, channels: np.ndarray) -> np.ndarray:
        """A linear margin is predicted itself, with its peaks between samples; others come from signals."""
        sketcher, margins = self._archive.sketcher, channels[: self.model.margins].copy()
        signals = dict(zip(sketcher.formula_signals, channels[len(margins) :], strict=False))
        for k, leaf in enumerate(self._archive.objective.leaves):
            if leaf.curved or (self.model.local and leaf.from_signals):
                margin = leaf.margin(signals) * (sketcher.flips[k] / sketcher.spreads[k])
                margins[k] = np.fmax(np.fmin(margin, FAR), -FAR)
        return margins

    def _known(self, inputs: np.ndarray, parameters: np.ndarray) -> dict[int, np.ndarray]:
        """The margins that need no model, by leaf and [member, step]."""
        archive, known = self._archive, {}
        if archive.foresight.leaves:
            held = np.concatenate([inputs, inputs[..., -1:]], axis=2)
            for k, margin in archive.foresight.margins(held, parameters, self.model.edges[1]).items():
                leaf, margin = archive.objective.leaves[k], margin / archive.sketcher.spreads[k]
                known[k] = margin + JUMP * np.sign(margin) * (leaf.guard and leaf.logical)
        return known

    def _values(self, margins: np.ndarray, known: dict[int, np.ndarray]) -> np.ndarray:
        flipped = margins * self._archive.sketcher.flips[:, None, None]
        for k, margin in known.items():
            flipped[k] = margin
        signals = self._archive.objective.signals(flipped)
        values = np.clip(self._monitor.robustness(signals, clip=False), -FAR, FAR)
        return values.reshape(-1, PERIODS, margins.shape[1])

    def predict(
        self, inputs: np.ndarray, parameters: np.ndarray, known: dict[int, np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The target's score and the distance from the anchor, for input levels by [member, input, step]."""
        moved = np.abs(inputs - self._inputs).mean(2).sum(1) + np.abs(parameters - self._parameters).sum(1)
        distance = moved / (inputs.shape[1] + parameters.shape[1])
        trust = np.exp(-distance * self.fade)
        channels = self.model.respond(inputs, parameters)[: len(self._error)] + self._error * trust[:, None]
        values = self._values(self._margins(channels) + self._excess, known or {}) + self._offsets * trust
        return self.target.of(self._archive.objective.scores(values)), distance

    def __call__(self, population: Population) -> tuple[np.ndarray, np.ndarray]:
        inputs = self.model.inputs_of(population)
        return self.predict(
            inputs, self.model.parameters_of(population), self._known(inputs, population.parameters)
        )

    def around(self, member: Population) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """The scores of inputs so near to `member` that they meet the same conditions on inputs."""
        known = self._known(self.model.inputs_of(member), member.parameters)
        return lambda inputs, parameters: self.predict(inputs, parameters, known)[0]
