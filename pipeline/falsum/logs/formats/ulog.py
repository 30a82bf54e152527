"""PX4's ULog."""

import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

from falsum.errors import FalsumError
from falsum.logs.headers import Header
from falsum.logs.log import Recording, Series, through_library
from falsum.logs.request import Request

_FILE_HEADER, _MESSAGE_HEADER = 16, 3  # bytes
_LONGEST_UNKNOWN = 10_000  # pyulog takes a longer message of an unknown kind for damage


def recognizes(path: Path, head: bytes) -> bool:
    return head.startswith(b"ULog\x01\x12\x35")


def open_log(path: Path, request: Request) -> Recording:
    return Flight(path, request)


class Flight(Recording):
    def __init__(self, path: Path, request: Request) -> None:
        if not _has_sound_definitions(data := path.read_bytes()):
            raise FalsumError("The file is damaged or cut short before its first sample.")
        is_whole = max(end for _, _, end in _messages(data)) == len(data)  # which pyulog does not say
        del data
        with through_library("ULog"):
            from pyulog import ULog

            topics = ULog(str(path), parse_header_only=True).message_formats
            log = ULog(str(path), request.needed(topics))
        if log.file_corruption:
            raise FalsumError("The file is damaged: some of its messages cannot be read.")
        headers, self.fields = [], []
        untimed = [topic.name for topic in log.data_list if "timestamp" not in topic.data]
        for topic in (topic for topic in log.data_list if topic.name not in untimed):
            prefix = f"{topic.name}_{topic.multi_id}" if topic.multi_id else topic.name
            time = topic.data["timestamp"] / 1e6
            for field, values in topic.data.items():
                if field != "timestamp" and "_padding" not in field:
                    name = f"{prefix}.{field}"
                    headers.append(Header(name, name, "", (field, f"{topic.name}_{topic.multi_id}.{field}")))
                    self.fields.append(Series(time, values))
        super().__init__(headers)
        if untimed:
            self.notes.append(f"No timestamp, so not read: {', '.join(untimed)}.")
        if lost := sum(dropout.duration for dropout in log.dropouts):
            self.notes.append(f"The logger lost {lost} ms of data, in {len(log.dropouts)} dropout(s).")
        if not (log.has_data_appended or is_whole):
            self.cut_short(request)

    def series(self, places: Mapping[str, int], request: Request) -> Mapping[str, Series]:
        return {name: self.fields[index] for name, index in places.items()}


def _has_sound_definitions(data: bytes) -> bool:
    """On others, pyulog may search for the next message without end."""
    for kind, size, end in _messages(data):
        if end > len(data) or not (kind in b"BFIMPQ" or (kind and 0 < size <= _LONGEST_UNKNOWN)):
            return False
        if kind in b"ALC":  # the first of the data
            return True
    return False


def _messages(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The kind of each, its size, and where it ends."""
    place, header_at = _FILE_HEADER, struct.Struct("<HB").unpack_from
    while place + _MESSAGE_HEADER <= len(data):
        size, kind = header_at(data, place)
        place += _MESSAGE_HEADER + size
        yield kind, size, place
