"""PX4's ULog."""

import struct
from collections.abc import Mapping
from pathlib import Path

from falsum.errors import FalsumError
from falsum.logs.headers import Header
from falsum.logs.log import Recording, Series, through_library
from falsum.logs.request import Request

_FILE_HEADER, _MESSAGE_HEADER = 16, 3  # bytes; the latter begins with the size of the rest


def recognizes(path: Path, head: bytes) -> bool:
    return head.startswith(b"ULog\x01\x12\x35")


def open_log(path: Path, request: Request) -> Recording:
    return Flight(path, request)


class Flight(Recording):
    def __init__(self, path: Path, request: Request) -> None:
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
        if not (log.has_data_appended or _ends_with_a_message(path.read_bytes())):
            self.cut_short(request)

    def series(self, places: Mapping[str, int], request: Request) -> Mapping[str, Series]:
        return {name: self.fields[index] for name, index in places.items()}


def _ends_with_a_message(data: bytes) -> bool:
    """pyulog does not say if it stopped within one."""
    place, size_at = _FILE_HEADER, struct.Struct("<H").unpack_from
    while place + _MESSAGE_HEADER <= len(data):
        place += _MESSAGE_HEADER + size_at(data, place)[0]
    return place == len(data)
