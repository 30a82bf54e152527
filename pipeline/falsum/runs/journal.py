"""The append-only journal: one line of JSON a step, with its arrays, if any, in a file beside it."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from io import BytesIO, FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from falsum.errors import FalsumError

if TYPE_CHECKING:
    import numpy as np

JOURNAL, ARRAYS = "journal.jsonl", "digests.bin"
FLUSH_SECONDS = 1.0  # a power cut costs at most this much work

_NOT_JSON = re.compile(r'"(?:[^"\\]|\\.)*"|Infinity|NaN')
_SPELLING = {"Infinity": "1e999", "NaN": "null"}


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON with exact floats: NaN is null, and infinity is 1e999, which parsers read back as such."""
    text = json.dumps(value, indent=indent, default=plain)
    if "NaN" in text or "Infinity" in text:
        text = _NOT_JSON.sub(lambda token: _SPELLING.get(token[0], token[0]), text)
    return text


def plain(value: Any) -> Any:
    """What stands in a file for a value that JSON does not have."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    return getattr(value, "__qualname__", str(value))  # a function's address differs in the next process


def read_journal(folder: Path, offset: int = 0) -> Iterator[tuple[dict[str, Any], int]]:
    """Each whole record from byte `offset` on, and where it ends. A line torn by a crash is left out."""
    path = folder / JOURNAL
    if not path.exists():
        return
    with path.open("rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            try:
                record = json.loads(line)
            except ValueError:
                raise FalsumError(f"{path} is damaged at byte {offset}.") from None
            offset += len(line)
            yield record, offset


def read_arrays(folder: Path, record: Mapping[str, Any]) -> "dict[int, np.ndarray]":
    """Those that were appended with the record, by their position."""
    import numpy as np

    arrays = {}
    for i, offset in enumerate(record.get("digests", ())):
        if offset is not None:
            try:
                with (folder / ARRAYS).open("rb") as file:
                    file.seek(offset)
                    arrays[i] = np.load(file, allow_pickle=False)
            except (OSError, EOFError, ValueError):
                raise FalsumError(f"{folder / ARRAYS} has lost the data of step {record['step']}.") from None
    return arrays


class JournalWriter:
    """Continues after the last whole record. Each record reaches the system before `append` returns."""

    def __init__(self, folder: Path) -> None:
        self.steps = end = 0
        self._last: int | None = None  # where the last array that a record points to begins
        for record, end in read_journal(folder):  # noqa: B007
            self.steps += 1
            self._last = max((at for at in record.get("digests", ()) if at is not None), default=self._last)
        self._folder, self._flushed = folder, time.monotonic()
        self._lines = FileIO(folder / JOURNAL, "a")
        self._lines.truncate(end)
        self._arrays: FileIO | None = None

    def append(self, record: Mapping[str, Any], *arrays: "np.ndarray | None") -> None:
        line = {"step": self.steps + 1, "time": round(time.time(), 3), **record}
        if any(array is not None for array in arrays):
            line["digests"] = [None if array is None else self._store(array) for array in arrays]
        _write_all(self._lines, to_json(line).encode() + b"\n")
        self.steps += 1
        if time.monotonic() - self._flushed > FLUSH_SECONDS:
            for file in filter(None, (self._arrays, self._lines)):
                os.fsync(file.fileno())
            self._flushed = time.monotonic()

    def close(self) -> None:
        for file in filter(None, (self._arrays, self._lines)):
            file.close()

    def _store(self, array: "np.ndarray") -> int:
        """Written before the line that points to it, so a crash leaves at worst a tail that is not used."""
        import numpy as np

        if self._arrays is None:
            self._arrays = FileIO(self._folder / ARRAYS, "a+")
            self._arrays.seek(self._last or 0)
            if self._last is not None:
                np.load(self._arrays, allow_pickle=False)
            self._arrays.truncate()
        start, buffer = self._arrays.tell(), BytesIO()
        np.save(buffer, array, allow_pickle=False)
        _write_all(self._arrays, buffer.getvalue())
        return start


def _write_all(file: FileIO, data: bytes) -> None:
    while data:  # a filling disk takes a part first, and refuses only the rest
        data = data[file.write(data) :]
