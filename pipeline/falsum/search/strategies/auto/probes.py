"""The opening moves, made before anything is known: extremes held long, then brisk switching."""

import numpy as np

from falsum.inputs.shapes import resting_levels
from falsum.inputs.stimulus import Stimulus
from falsum.logic.formula import Always
from falsum.logic.structure import horizon, is_bounded
from falsum.search.strategies.auto.archive import Archive


class Probes:
    """A held extreme often breaks a plain limit outright, and the switching teaches the dynamics."""

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        space, guide, span = archive.sketcher.wide, archive.guide, archive.space.span
        self.space, self.rng = space, rng
        spare_time = space.span > 1.4 * span  # then one run can both hold and switch
        flat = any(leaf.logical for leaf in guide.leaves)
        self.count = 4 if flat or not space.inputs else 1 if spare_time else 2

        # A formula about events, or with an early deadline, is served better by switching from the start,
        # at about the pace of its own inner windows.
        early = any(is_bounded(part) and horizon(part) < 0.95 * span * space.step for part in guide.parts)
        self._calm = 0 if guide.eventful or early else span if spare_time else int(0.6 * span)
        inner = max((horizon(part.operand) for part in guide.parts if isinstance(part, Always)), default=0)
        self._longest = min(span / 10, 0.8 * inner / space.step) if guide.eventful and inner else span / 10

        rest = np.rint(resting_levels(space))
        self._corner = rng.integers(2, size=len(rest) + len(space.parameters))
        if len(rest) and (self._corner[: len(rest)] == rest).all():
            self._corner[rng.integers(len(rest))] ^= 1
        # Like a signal away from rest, a parameter far from zero tends to strain a system most.
        for j, parameter in enumerate(space.parameters.values(), len(rest)):
            if not parameter.discrete and parameter.low != -parameter.high:
                self._corner[j] = abs(parameter.high) > abs(parameter.low)
        # Signals go to the opposite corner next. Parameters follow the columns of a Hadamard matrix, so
        # that over four probes most pairs of them meet in all four ways.
        self._columns = 1 if space.inputs else rng.permutation(len(self._corner)) % 3 + 1

    def probe(self, number: int) -> Stimulus:
        space, rng = self.space, self.rng
        corner = (self._corner + np.bitwise_count(self._columns & number)) % 2
        population = space.blank(1)
        for i, room in enumerate(space.capacity):
            shortest = max(space.rules.hold[i], np.diff(space.permitted[i]).min(initial=space.span))
            gaps = np.maximum(self._longest * 20.0 ** -rng.random(room), shortest)
            ticks = self._calm + np.cumsum(gaps)
            count = population.counts[0, i] = min(room, 1 + (ticks < space.span).sum())
            population.ticks[0, i, 1:count] = ticks[: count - 1]
            inward = (
                0.15 * 30.0 ** -rng.random(count) * (rng.random(count) < 0.6)
            )  # at a bound, or just off it
            inward[0] = 0
            population.levels[0, i, :count] = np.abs((np.arange(count) + corner[i]) % 2 - inward)
        population.parameters[:] = corner[len(space.inputs) :]
        return space.stimulus(space.conform(population))
