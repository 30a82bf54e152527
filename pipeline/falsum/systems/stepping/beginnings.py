"""The beginnings of earlier runs, each with the snapshot from which another run can go on."""

import pickle
from collections import Counter, OrderedDict
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from falsum.systems.stepping.run import Job

MOST_BYTES = 128 << 20  # in each process that simulates; the beginnings that were used last stay
_UPKEEP = 400  # bytes that Python needs for any entry
_UNPACKED = 4  # how many times larger Python's objects are than their pickle, roughly
_UNKNOWN_SIZE = 1 << 20  # bytes assumed for what cannot be pickled


class Rows(NamedTuple):
    """The rows of a run as a chain of pieces, so that runs that begin alike store them once."""

    earlier: "Rows | None"
    piece: list[Any]

    def joined(self) -> list[Any]:
        pieces = []
        link: Rows | None = self
        while link:
            pieces.append(link.piece)
            link = link.earlier
        return [row for piece in reversed(pieces) for row in piece]


class Beginning(NamedTuple):
    length: int  # in samples
    rows: Rows
    state: Any


def keys_of(job: Job, lengths: Iterable[int]) -> dict[int, bytes]:
    """Jobs have the same key for a length if they begin alike that far."""
    # Choices that are Python objects have no bytes of their own.
    signals = [one.astype(str) if one.dtype == object else one for one in job.inputs.values()]
    kinds = [signal.dtype.str for signal in signals]
    digest = blake2b(repr((job.parameters, kinds)).encode(), digest_size=16)
    columns = [signal.view(np.uint8).reshape(len(job.t), -1) for signal in signals]
    table = np.hstack([np.zeros((len(job.t), 1), np.uint8), *columns])  # a row of bytes for each sample
    keys, done = {}, 0
    for length in sorted(lengths):
        digest.update(table[done:length].data)
        keys[length], done = digest.digest(), length
    return keys


class Beginnings:
    """By their keys, within `MOST_BYTES`."""

    def __init__(self) -> None:
        self.lengths: Counter[int] = Counter()
        self._entries: OrderedDict[bytes, tuple[Beginning, int]] = OrderedDict()
        self._bytes = self._added = self._state_bytes = self._row_bytes = 0

    def longest(self, keys: Mapping[int, bytes]) -> Beginning | None:
        """Of those among `keys`, which all count as used."""
        known = [key for key in keys.values() if key in self._entries]
        for key in reversed(known):  # so that none is dropped before the longer ones that hold its rows
            self._entries.move_to_end(key)
        return self._entries[known[-1]][0] if known else None

    def add(self, key: bytes, beginning: Beginning) -> None:
        self._drop(key)
        self._added += 1
        if self._added.bit_count() == 1 or self._added % 64 == 0:  # measuring may cost more than a step
            self._state_bytes = _size(beginning.state)
            self._row_bytes = _size(beginning.rows.piece[-1:])
        size = _UPKEEP + self._state_bytes + self._row_bytes * len(beginning.rows.piece)
        self._entries[key] = beginning, size
        self._bytes += size
        self.lengths[beginning.length] += 1
        while self._bytes > MOST_BYTES:
            self._drop(next(iter(self._entries)))

    def _drop(self, key: bytes) -> None:
        if key in self._entries:
            beginning, size = self._entries.pop(key)
            self._bytes -= size
            self.lengths[beginning.length] -= 1
            if not self.lengths[beginning.length]:
                del self.lengths[beginning.length]


def _size(thing: Any) -> int:
    try:
        return _UNPACKED * len(pickle.dumps(thing))
    except Exception:  # a user's object can fail in any way
        return _UNKNOWN_SIZE
