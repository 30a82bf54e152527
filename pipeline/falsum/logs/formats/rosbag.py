"""ROS bags: ROS 2's folders and their .db3 files, and ROS 1's .bag files."""

import weakref
from collections.abc import Collection, Iterator
from pathlib import Path

from falsum.errors import FalsumError
from falsum.logs.log import through_library
from falsum.logs.request import Request
from falsum.logs.topics import Message, Topics, single_precision_fields


def recognizes(path: Path, head: bytes) -> bool:
    return head.startswith(b"#ROSBAG V") or path.suffix == ".db3" or (path / "metadata.yaml").is_file()


def open_log(path: Path, request: Request) -> Topics:
    return Bag(path, request)


class Bag(Topics):
    kind = "a ROS bag"

    def __init__(self, path: Path, request: Request) -> None:
        with through_library(self.kind):
            from rosbags.highlevel import AnyReader
            from rosbags.typesys import Stores, get_typestore

            # Bags from before ROS 2 Iron do not define their messages, so only the standard ones can be read.
            self.bag = AnyReader(_sources(path), default_typestore=get_typestore(Stores.ROS2_HUMBLE))
            self.bag.open()
            weakref.finalize(self, self.bag.close)
            topics, start = list(self.bag.topics), self.bag.start_time
        if not all(isinstance(topic, str) for topic in topics):
            raise FalsumError("The file is damaged: a topic has no name.")
        self.singles = single_precision_fields(self.bag.typestore)
        super().__init__(topics, start, request)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        connections = [one for one in self.bag.connections if one.topic in topics]
        for one in connections:
            if one.msgtype not in self.bag.typestore.fielddefs:
                raise FalsumError(f"The bag does not define {one.msgtype}.")
        count = 0
        for connection, stamp, data in self.bag.messages(connections):
            yield connection.topic, stamp, self.bag.deserialize(data, connection.msgtype)
            count += 1
        if count < (stated := sum(one.msgcount for one in connections)):
            raise FalsumError(f"Only {count} of the {stated} messages on {', '.join(topics)} can be read.")


def _sources(path: Path) -> list[Path]:
    """A folder's own files: rosbags skips a topic whose settings there differ from those in metadata.yaml."""
    from rosbags.rosbag2 import Reader

    if not path.is_dir():
        return [path]
    with Reader(path) as folder:  # which checks that no file is missing
        return [path] if folder.compression_mode else sorted([*path.glob("*.db3"), *path.glob("*.mcap")])
