"""The figures of an answer, from what `Answer.to_json` gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from falsum.questions.interval import confidence_limit
from falsum.report import automaton
from falsum.report.drawing import BLUE, GREEN, GREY, RED, house_style
from falsum.report.wording import titled

AnswerJson = Mapping[str, Any]

MODES = (RED, BLUE, GREEN, "#7b3fa0", "#111111", "#d0559b")
SHADES = LinearSegmentedColormap.from_list("chance", ["white", "#ffe9a8", "#f2b630"])
MARKERS = "o^sDv"
MOST_BARS, MOST_LISTED = 12, 8
NARROW = 3.3  # inches, which a phone shows at about their full size


def plots(answer: AnswerJson, narrow: bool = False) -> dict[str, Figure]:
    """Those for which it has anything to show; or, of those that have one, their `narrow` layouts."""
    drawers = {
        "region": ("maps", _region),
        "influence": ("influence", _influence),
        "convergence": ("course", _convergence),
        "calibration": ("calibration", _calibration),
        "limit": ("progress", _limit),
    }
    with house_style():
        drawn = {name: draw(answer, narrow) for name, (key, draw) in drawers.items() if answer.get(key)}
        if answer.get("automaton") and not narrow:
            drawn["automaton"] = automaton.draw(answer)
    return drawn


def _region(answer: AnswerJson, narrow: bool) -> Figure:
    maps = answer["maps"]
    size = (NARROW, 1.2 + 2.6 * len(maps)) if narrow else (10, 3.7) if len(maps) > 1 else (6.5, 5)
    figure = Figure(size, layout="constrained")
    row = figure.subplots(*((len(maps), 1) if narrow else (1, len(maps))), squeeze=False).ravel()
    # One scale for all, on which a small mode still shows beside a large one
    scale = PowerNorm(0.6, 0, max(1e-300, *(np.max(one["chances"]) for one in maps)))
    groups = [(mode["runs"], f"mode {k + 1}") for k, mode in enumerate(answer["failure_modes"])]
    for axes, one in zip(row, maps, strict=True):
        across, *rest = one["axes"]
        x = np.array(across["runs"])
        _name_axis(axes.xaxis, across)
        if rest:
            y = np.array(rest[0]["runs"])
            chances = np.transpose(one["chances"])
            mesh = axes.pcolormesh(across["grid"], rest[0]["grid"], chances, cmap=SHADES, norm=scale)
            _name_axis(axes.yaxis, rest[0])
        else:
            y = np.array(answer["violated"], float)
            axes.plot(across["grid"], one["chances"], color=BLUE, label="predicted")
            axes.set_ylabel("probability of a violation")
        held = np.setdiff1d(np.flatnonzero(np.logical_not(answer["violated"])), answer["failed"])
        axes.scatter(x[held], y[held], 5, GREY, linewidths=0, alpha=0.7, label="no violation")
        if failed := answer["failed"]:
            axes.scatter(x[failed], y[failed], 12, "black", marker="x", linewidths=0.7, label="undecided")
        for k, (runs, label) in enumerate(groups):
            look = {"c": MODES[k % len(MODES)], "marker": MARKERS[k % len(MARKERS)], "linewidths": 0}
            axes.scatter(x[runs], y[runs], 9, label=label if k < MOST_LISTED else None, **look)
    if rest:
        side = "bottom" if narrow else "right"
        figure.colorbar(mesh, ax=row, label="probability of a violation", location=side, aspect=30, pad=0.02)
    figure.legend(
        *row[0].get_legend_handles_labels(),
        loc="outside upper center",
        ncols=2 if narrow else 5,
        markerscale=2,
    )
    return figure


def _name_axis(axis: Any, mapped: Mapping[str, Any]) -> None:
    axis.set_label_text(titled(mapped["label"], mapped["unit"]))
    if mapped["choices"]:
        axis.set_ticks(range(len(mapped["choices"])), mapped["choices"])
    elif mapped.get("scale") == "log":
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    elif all(value == round(value) for value in mapped["grid"]):
        axis.set_major_locator(MaxNLocator(integer=True))


def _influence(answer: AnswerJson, narrow: bool) -> Figure:
    ranked, spans = answer["influence"][:MOST_BARS], answer["spans"]
    height = 1 + 0.28 * len(ranked)
    if spans and narrow:
        figure = Figure((NARROW, height + 2.6 + 0.1 * len(ranked)), layout="constrained")
        bars, over_time = figure.subplots(2, height_ratios=[height, 3])
    elif spans:
        figure = Figure((10, max(2.6, height)), layout="constrained")
        bars, over_time = figure.subplots(1, 2, width_ratios=[1, 2])
    else:
        figure, bars = _single(6.5, height, narrow)
    if spans:
        _spans(over_time, [one["name"] for one in ranked], spans)
        figure.legend(
            loc="outside lower center" if narrow else "outside right center", ncols=2 if narrow else 1
        )
    bars.set_yticks(range(len(ranked)), [one["name"] for one in ranked])
    bars.barh(range(len(ranked)), [one["share"] for one in ranked], 0.6, color=BLUE)
    bars.invert_yaxis()
    bars.set(xlim=(0, 1), xlabel="violations that vanish")
    bars.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _spans(axes: Axes, names: list[str], spans: list[dict[str, Any]]) -> None:
    for name in names:
        if own := [span for span in spans if span["name"] == name]:
            edges = [span["span"][0] for span in own] + [own[-1]["span"][1]]
            # The space keeps a name that starts with an underscore in the legend.
            axes.stairs([span["share"] for span in own], edges, baseline=None, lw=2, label=f" {name}")
    axes.set(ylim=(-0.02, 1.02), xlabel="time", ylabel="violations that vanish")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _convergence(answer: AnswerJson, narrow: bool) -> Figure:
    figure, axes = _single(6.5, 3.2, narrow)
    done, probability, low, high = np.transpose(answer["course"])
    axes.fill_between(
        done, low, high, color=BLUE, alpha=0.18, lw=0, label=f"{100 * answer['confidence']:g} % interval"
    )
    axes.plot(done, probability, color=BLUE, label="estimate")
    axes.set(xlim=(0, done[-1]), xlabel="simulations", ylabel="probability of a violation")
    axes.set_ylim(0, min(1.02, 1.05 * high.max(), 2.5 * high[-1]))
    axes.legend(loc="upper left")
    return figure


def _calibration(answer: AnswerJson, narrow: bool) -> Figure:
    figure, axes = _single(4.6, 3.5 if narrow else 4.2, narrow)
    scores = answer["calibration"]
    axes.plot([0, 1], [0, 1], color=GREY, lw=1, ls="--")
    for predicted, violated, runs in scores["bins"]:
        outcomes = (np.arange(runs) < violated).astype(float)
        low, high = confidence_limit(outcomes, 0, 0.025), confidence_limit(outcomes, 1, 0.975)
        axes.plot([predicted] * 2, [low, high], color=BLUE, lw=1)
        axes.plot(predicted, violated / runs, "o", color=BLUE)
        axes.annotate(runs, (predicted, violated / runs), (6, 3), textcoords="offset points", color=GREY)
    axes.set(xlabel="predicted probability", ylabel="share that violated", aspect="equal")
    axes.set_title(f"Brier score {scores['brier']:.3f};\na constant guess has {scores['constant_brier']:.3f}")
    return figure


def _limit(answer: AnswerJson, narrow: bool) -> Figure:
    figure, axes = _single(6.5, 3.2, narrow)
    done, values = np.transpose(answer["progress"])
    axes.step([*done, answer["simulations"]], [*values, values[-1]], where="post", color=BLUE)
    axes.plot(done, values, "o", color=BLUE)
    axes.set(
        xlim=(0, answer["simulations"] + 0.5),
        xlabel="simulations",
        ylabel=f"loosest broken value of {answer['name']}",
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_title(f"Broken at {answer['name']} = {answer['broken']:.6g}")
    return figure


def _single(width: float, height: float, narrow: bool) -> tuple[Figure, Axes]:
    figure = Figure((NARROW if narrow else width, height), layout="constrained")
    return figure, figure.subplots()
