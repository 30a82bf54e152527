"""MCAP files, with messages from ROS 1 or 2, or in JSON."""

import json
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from falsum.errors import FalsumError
from falsum.logs.log import through_library
from falsum.logs.request import Request
from falsum.logs.topics import Message, Topics, single_precision_fields


def recognizes(path: Path, head: bytes) -> bool:
    return head.startswith(b"\x89MCAP")


def open_log(path: Path, request: Request) -> Topics:
    return Mcap(path, request)


class Mcap(Topics):
    kind = "MCAP"

    def __init__(self, path: Path, request: Request) -> None:
        self.path = path
        with through_library(self.kind), path.open("rb") as file:
            reader = _reader(file)
            if (summary := reader.get_summary()) and summary.statistics and summary.channels:
                channels, start = list(summary.channels.values()), summary.statistics.message_start_time
            else:
                records = [(channel, message.log_time) for _, channel, message in reader.iter_messages()]
                channels, start = [one for one, _ in records], min((time for _, time in records), default=0)
        super().__init__(dict.fromkeys(channel.topic for channel in channels), start, request)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        decoders = {}
        with self.path.open("rb") as file:
            for schema, channel, message in _reader(file).iter_messages(list(topics)):
                if channel.id not in decoders:
                    decoders[channel.id] = self._decoder(schema, channel)
                yield channel.topic, message.log_time, decoders[channel.id](message.data)

    def _decoder(self, schema: Any, channel: Any) -> Callable[[bytes], Any]:
        if channel.message_encoding == "json":
            return partial(json.loads, parse_int=float)  # JSON has no integers: many writers give 1.0 as 1
        if schema is None or schema.encoding not in ("ros1msg", "ros2msg"):
            encoding = schema.encoding if schema else channel.message_encoding
            raise FalsumError(f"It is in {encoding}, not ros1msg, ros2msg or JSON.")
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore

        is_ros1, store = schema.encoding == "ros1msg", get_typestore(Stores.EMPTY)
        package, *_, name = schema.name.split("/")
        message_type = f"{package}/msg/{name}"
        store.register(get_types_from_msg(schema.data.decode(), message_type))
        self.singles |= single_precision_fields(store)
        return partial(store.deserialize_ros1 if is_ros1 else store.deserialize_cdr, typename=message_type)


def _reader(file: Any) -> Any:
    from mcap.reader import make_reader

    return make_reader(file, validate_crcs=True)
