"""ASAM MDF, versions 2 to 4."""

import gc
import logging
import sys
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.formula import Roles
from falsum.logs.headers import Header
from falsum.logs.log import Origin, Recording, Series, through_library
from falsum.logs.request import Request

_SYNC_TIME = 1  # a group's master channel may count an angle, a distance or an index instead


def recognizes(path: Path, head: bytes) -> bool:
    return head.startswith((b"MDF     ", b"UnFinMF "))


def open_log(path: Path, request: Request) -> Recording:
    # On a damaged file asammdf leaves half an object, whose destructor would print a traceback.
    hook, sys.unraisablehook = sys.unraisablehook, lambda unraisable: None
    try:
        try:
            return Measurement(path)
        except FalsumError as error:
            message = str(error)
        gc.collect()
    finally:
        sys.unraisablehook = hook
    raise FalsumError(message)


@contextmanager
def _asammdf() -> Iterator[Any]:
    """By default asammdf reads what is left of a damaged file, and logs the errors that it raises."""
    with through_library("MDF"):
        import asammdf

        before = asammdf.get_global_option("raise_on_incomplete_blocks")
        asammdf.set_global_option("raise_on_incomplete_blocks", True)
        logger = logging.getLogger("asammdf")
        logger.addFilter(silence := lambda record: False)
        try:
            yield asammdf
        finally:
            asammdf.set_global_option("raise_on_incomplete_blocks", before)
            logger.removeFilter(silence)


class Measurement(Recording):
    def __init__(self, path: Path) -> None:
        with _asammdf() as asammdf:
            self.file = asammdf.MDF(path, process_bus_logging=False)
            start = self.file.header.start_time
        weakref.finalize(self, self.file.close)
        self.channels = [
            (channel, number, index)
            for number, group in enumerate(self.file.groups)
            for index, channel in enumerate(group.channels)
            if index != self.file.masters_db.get(number)
        ]
        counts = Counter(channel.name for channel, _, _ in self.channels)
        headers = []
        for channel, number, _ in self.channels:
            name = channel.name if counts[channel.name] == 1 else f"{channel.name}@{number}"
            unit = (channel.conversion and channel.conversion.unit) or channel.unit
            headers.append(Header(name, name, unit, (channel.name, *channel.display_names)))
        super().__init__(headers, Origin("UTC", round(start.timestamp() * 1e6) * 1000))

    def series(self, places: Mapping[str, int], request: Request) -> Mapping[str, Series]:
        addresses = [(None, *self.channels[index][1:]) for index in places.values()]
        with _asammdf():
            signals = self.file.select(addresses, raw=True, copy_master=False)
            series = {}
            for (name, index), (_, group, _), signal in zip(places.items(), addresses, signals, strict=True):
                stated = self.file.groups[group].channel_group.cycles_nr
                if (found := min(len(signal), self._stored_records(group))) < stated:
                    raise FalsumError(f"The file is damaged: '{name}' has {found} of {stated} samples.")
                if self._has_surplus(group):
                    raise FalsumError(f"The file is damaged: '{name}' has more than its {stated} samples.")
                values = _values(signal, name, request.roles) if self._is_timed(group) else np.empty(0)
                series[name] = _series(signal, values, self.headers[index].unit)
        return series

    def _stored_records(self, number: int) -> int:
        """For those that are missing, asammdf gives whatever was in memory."""
        group = self.file.groups[number]
        stored = sum(block.original_size for block in group.get_data_blocks())
        size = group.channel_group.samples_byte_nr
        return stored // size if size else group.channel_group.cycles_nr

    def _has_surplus(self, number: int) -> bool:
        """asammdf reads as many records as are stated. Only of a compressed block does it tell the rest."""
        group = self.file.groups[number]
        limited = (block for block in group.get_data_blocks() if block.block_limit is not None)
        surplus = sum(block.original_size - block.block_limit for block in limited)
        return surplus >= max(1, group.channel_group.samples_byte_nr)

    def _is_timed(self, number: int) -> bool:
        group = self.file.groups[number]
        if (other := getattr(group.channel_group, "cg_master_index", None)) not in (None, number):
            number, group = other, self.file.groups[other]  # which has the stamps
        master = self.file.masters_db.get(number)
        return master is not None and getattr(group.channels[master], "sync_type", _SYNC_TIME) == _SYNC_TIME


def _values(signal: Any, name: str, roles: Roles | None) -> np.ndarray:
    """A table of labels stands for its codes if the formula wants numbers. Beside a scale, a label is NaN."""
    values = signal.physical(copy=False).samples
    entries = getattr(signal.conversion, "referenced_blocks", {}).values()
    has_scale = not all(entry is None or isinstance(entry, bytes) for entry in entries)
    if values.dtype.kind in "SO" and values.ndim == 1:
        as_text = name in roles.labels if roles else not has_scale
        if as_text or signal.samples.dtype.kind == "S":
            values = _labels(signal, values)
        elif has_scale:
            values = np.array([np.nan if isinstance(one, bytes) else one for one in values.tolist()], float)
        else:
            values = signal.samples
    return values


def _series(signal: Any, values: np.ndarray, unit: str) -> Series:
    """With NaN for the values that are marked invalid. Three counts of 0.1 miss 0.3 by the `error`."""
    if values.shape != signal.timestamps.shape or values.dtype.kind == "V":
        return Series(signal.timestamps, values)
    held, error = values.dtype.kind in "iub", None
    if signal.conversion and values.dtype.kind == "f":
        parts = [signal.conversion, *getattr(signal.conversion, "referenced_blocks", {}).values()]
        offset = max(abs(getattr(part, "b", 0)) for part in parts)
        error = 4 * np.spacing(np.abs(values) + offset)
    if signal.invalidation_bits is not None and (invalid := np.asarray(signal.invalidation_bits)).any():
        values = np.where(invalid, np.nan, values)
    return Series(signal.timestamps, values, unit, "hold" if held else None, error)


def _labels(signal: Any, values: np.ndarray) -> np.ndarray:
    items, encoding = values.tolist(), signal.encoding or "utf-8"
    texts = {item: _text(item, encoding) for item in set(items)}
    return np.array([texts[item] for item in items], object)


def _text(item: bytes | float, encoding: str) -> str:
    if not isinstance(item, bytes):
        return f"{item:g}"
    padding = b"\0" * (len(item) % 2)  # NumPy drops trailing zero bytes, though UTF-16 needs them
    return (item + padding).decode(encoding, errors="replace").rstrip("\0")
