"""The structure of a MAT file of version 5 to 7. scipy trusts it, and ends the process if it is damaged."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}  # the types of elements that hold numbers or text
_ELEMENTS = {4: 4, 5: 6} | dict.fromkeys(range(6, 16), 4)  # of a real array of text, sparse or full numbers
_COMPLEX = 0x800


def check_variables(path: Path, wanted: Sequence[bool]) -> None:
    """Raises if a variable is damaged. `wanted` says which to check, in the order of the file."""
    with path.open("rb") as file:
        order = "<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">"
        for is_wanted in wanted:
            kind, size = struct.unpack(f"{order}II", file.read(8))
            if not is_wanted:
                file.seek(size, 1)
            elif kind == _COMPRESSED:
                _check_matrix(memoryview(zlib.decompressobj().decompress(file.read(size)))[8:], order)
            else:
                _check_matrix(memoryview(file.read(size)), order)


def _check_matrix(data: memoryview, order: str) -> None:
    if not (elements := list(_elements(data, order))):
        return
    (flags,) = struct.unpack_from(f"{order}I", elements[0][1])
    expected = _ELEMENTS.get(flags & 0xFF)  # None for a cell, a structure or an object
    if len(elements[0][1]) != 8 or (expected and len(elements) < expected + bool(flags & _COMPLEX)):
        raise ValueError("an array lacks a part")
    for kind, content in elements:
        if kind == _MATRIX and not expected:
            _check_matrix(content, order)
        elif kind not in _PLAIN:
            raise ValueError(f"an array has a part of type {kind}")


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    place = 0
    while place < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, place)
        if kind >> 16:  # a small element, whose size and content are within these eight bytes
            yield kind & 0xFFFF, data[place + 4 : place + 4 + (kind >> 16)]
            size = 0
        else:
            yield kind, data[place + 8 : place + 8 + size]
        place += 8 + size + -size % 8
