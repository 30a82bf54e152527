"""A map of what the system has been seen to do, whether or not the formula reads it."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from falsum.search.strategies.auto.archive import Archive, ArchivedRun

_BINS = 6  # over the range of an output
_MOST_VALUES = 24  # an output with more whole values than this is a quantity, and no mode
_PAIRED = 6  # so many outputs are also mapped in pairs
_MOST_PLACES = 4000  # of one kind, so that memory is bounded
_REDRAWN = 1.5  # the map is drawn anew once an output's range has grown by this factor
_MIX = 1_000_003  # combines whole numbers into one key
KINDS = ("mode", "timing", "level", "pair")


@dataclass(slots=True)
class Place:
    """A behaviour. The run that showed it soonest and the latest to show it, each with the cell."""

    soonest: tuple[ArchivedRun, int]
    latest: tuple[ArchivedRun, int]
    visits: int = 0  # in runs


class Behaviours:
    """`places` has, for each of KINDS: the modes; how long a mode lasted, how often it was entered and from
    which other; each output's level in each mode; and the levels of pairs of outputs.
    """

    def __init__(self, archive: Archive) -> None:
        self._archive, self._cells = archive, archive.layout.cells + 1
        self.places: dict[str, dict[int, Place]] = {kind: {} for kind in KINDS}
        self._low = self._high = self._unit = np.empty(0)
        self._discrete = np.empty(0, bool)

    def outputs(self, run: ArchivedRun) -> np.ndarray:
        """By [output, cell]."""
        return run.channels[self._archive.sketcher.output_channels(len(run.channels)), : self._cells]

    def modes(self, run: ArchivedRun) -> np.ndarray:
        """For each cell, a number for the discrete outputs' values and the conditions that are met."""
        guards = [k for k, leaf in enumerate(self._archive.objective.leaves) if leaf.guard]
        guards = [k for k in guards if k not in self._archive.foresight.leaves]
        outputs = self.outputs(run)[self._discrete].clip(-1e9, 1e9)
        return _keys(run.labels[: self._cells], *(run.channels[guards, : self._cells] > 0), *outputs)

    def add(self, run: ArchivedRun) -> None:
        outputs = self.outputs(run)
        whole = (outputs == np.rint(outputs)).all(1)
        if len(outputs) != len(self._low):
            if len(self._low):  # a run that stopped before it gave every output
                return
            self._low, self._high, self._discrete = outputs.min(1), outputs.max(1), whole
            self._unit = np.zeros(len(outputs))
        self._low, self._high = np.minimum(self._low, outputs.min(1)), np.maximum(self._high, outputs.max(1))
        ranges = self._high.astype(float) - self._low
        few = [len(np.unique(row)) <= _MOST_VALUES for row in outputs[whole]]
        whole[whole] = few
        runs = [run]
        if (self._discrete & ~whole).any() or (~self._discrete & (ranges > _REDRAWN * self._unit)).any():
            self._discrete, self._unit, self._origin = self._discrete & whole, ranges, self._low
            shown = (place.soonest[0] for places in self.places.values() for place in places.values())
            runs = list(dict.fromkeys([*self._archive.runs, *shown, run]))
            self.places = {kind: {} for kind in KINDS}
        for one in runs:
            if len(one.channels) == len(run.channels):
                self._map(one)

    def _map(self, run: ArchivedRun) -> None:
        modes, varying = self.modes(run), ~self._discrete & (self._unit > 0)
        bins = []
        if varying.any():
            shares = (self.outputs(run) - self._origin[:, None])[varying] / self._unit[varying, None]
            bins = list(np.floor(shares * _BINS))
        cells = np.arange(self._cells)
        entered = np.append(True, modes[1:] != modes[:-1])
        lasted = cells - np.maximum.accumulate(cells * entered)
        entries = np.zeros(self._cells)
        for mode in np.unique(modes):
            entries[modes == mode] = np.cumsum(entered[modes == mode])
        before, lasted_before = np.append(0, modes[:-1]), np.append(0, lasted[:-1])
        each = {
            "mode": [modes],
            "timing": [_keys(modes, before, _octave(lasted_before)), _keys(modes, _octave(2 * entries))],
            "level": [_keys(modes, row) for row in bins],
            "pair": [_keys(*pair) for pair in combinations(bins[:_PAIRED], 2)],
        }
        for kind, rows in each.items():
            places = self.places[kind]
            for k, row in enumerate(rows):
                keys, firsts = np.unique(row * _MIX + k, return_index=True)
                for key, cell in zip(keys.tolist(), firsts.tolist(), strict=True):
                    if key in places or len(places) < _MOST_PLACES:
                        shown = run, cell
                        place = places.setdefault(key, Place(shown, shown))
                        place.visits, place.latest = place.visits + 1, shown
                        if cell <= place.soonest[1]:
                            place.soonest = shown


def _octave(counts: np.ndarray) -> np.ndarray:
    return np.floor(np.log2(1 + counts))


def _keys(*rows: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(rows[0]), np.int64)
    for row in rows:
        keys = keys * _MIX + row.astype(np.int64)
    return keys
