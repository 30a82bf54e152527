"""A learned automaton as a drawing, from its steps: source, inputs, outputs and target."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from falsum.report.drawing import BLUE, GREY, RED

MOST_STATES, MOST_LABELS = 40, 60  # in the drawing
_LINES, _LETTERS = 2, 26  # of a label
_COLUMN, _ROW, _RADIUS = 3.2, 1.6, 0.17  # in inches
_BEND, _MOST_BULGE = 0.4, 2.4  # of an arrow's control point: as a share of its length, and in inches


def draw(answer: Mapping[str, Any]) -> Figure:
    """In layers from the top. Steps that stay in a state or fall into a trap are left to the table."""
    steps = [
        step for step in answer["automaton"] if step[3] is not None and max(step[0], step[3]) < MOST_STATES
    ]
    leaving = {source for source, _, _, target in answer["automaton"] if target not in (source, None)}
    edges: dict[tuple[int, int], list[str]] = defaultdict(list)
    for source, inputs, outputs, target in steps:
        if source != target:
            edges[source, target].append(f"{inputs} / {outputs}")
    parents = {target: source for source, target in sorted(edges, reverse=True) if source < target}
    places = _places(parents)
    spanning = {(source, target) for target, source in parents.items()}
    shown = [edge for edge in edges if edge in spanning or edge[1] in leaving]

    points = np.array(list(places.values()))
    low, high = points.min(0) - [_COLUMN / 1.5, 0.4], points.max(0) + np.array([_COLUMN / 1.5, 0.4])
    figure = Figure(tuple(high - low))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    for edge in shown:
        is_labelled = edge in spanning or len(shown) <= MOST_LABELS
        _arrow(axes, places[edge[0]], places[edge[1]], edges[edge] if is_labelled else [], edge in spanning)
    for state, place in places.items():
        colour = BLUE if state in leaving or not state else RED
        circle = {"boxstyle": "circle", "fc": "white" if state else colour, "ec": colour, "lw": 1.5}
        axes.text(
            place[0],
            place[1],
            f"{state:^3}",
            ha="center",
            va="center",
            bbox=circle,
            color=colour if state else "white",
            zorder=4,
        )
    return figure


def _places(parents: Mapping[int, int]) -> dict[int, np.ndarray]:
    """States are numbered by distance, so each comes after its parent."""
    depths, layers = {0: 0}, defaultdict(list, {0: [0]})
    for state in sorted(parents):
        depths[state] = depths.get(parents[state], 0) + 1
        layers[depths[state]].append(state)
    return {
        state: np.array([(k - (len(layer) - 1) / 2) * _COLUMN, -depth * _ROW])
        for depth, layer in layers.items()
        for k, state in enumerate(layer)
    }


def _arrow(axes: Axes, start: np.ndarray, end: np.ndarray, labels: list[str], is_shortest: bool) -> None:
    """The shortest ways are straight. The others bend, so that they pass the states between."""
    colour, along = BLUE if is_shortest else GREY, end - start
    bend = 0 if is_shortest else min(_BEND, _MOST_BULGE / np.hypot(*along))
    gap = 72 * _RADIUS
    style: dict[str, Any] = {
        "arrowstyle": "-|>",
        "mutation_scale": 11,
        "shrinkA": gap,
        "shrinkB": gap,
        "color": colour,
    }
    axes.add_patch(
        FancyArrowPatch(
            tuple(start), tuple(end), connectionstyle=f"arc3,rad={bend}", lw=0.7 + 0.6 * is_shortest, **style
        )
    )
    lines = [text if len(text) <= _LETTERS else text[: _LETTERS - 1] + "…" for text in labels[:_LINES]]
    lines += [f"and {len(labels) - _LINES} more"] * (len(labels) > _LINES)
    middle = start + along / 2 + bend / 2 * np.array([along[1], -along[0]])
    backing = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.85}
    axes.text(
        middle[0],
        middle[1],
        "\n".join(lines),
        ha="center",
        va="center",
        fontsize=7,
        color=colour,
        bbox=backing,
        zorder=3,
    )
