"""Logs of messages on topics, in which each field of a topic is a signal."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

import numpy as np

from falsum.errors import FalsumError
from falsum.logic.trace import as_array
from falsum.logs.headers import Header, matches
from falsum.logs.log import Origin, Recording, Series, through_library
from falsum.logs.request import Request

MAX_ELEMENTS = 2000  # a longer array, such as an image, gives no signals

Path = tuple[str | int, ...]  # to a field, by names and indices
Message = tuple[str, int, Any]  # a topic, nanoseconds since 1970, and the decoded content


class Topics(Recording):
    kind: str  # of file, for messages
    singles: frozenset[tuple[str, str]] = frozenset()  # see `single_precision_fields`

    def __init__(self, topics: Collection[str], start: int, request: Request) -> None:
        """The first message on each topic shows its fields, or else the first that has those asked for."""
        super().__init__([], Origin("UTC", start))
        self.start = start
        self.fields: dict[tuple[str, Path], bool] = {}  # for each header, whether it is in single precision
        names = {topic: topic.strip("/").replace("/", ".") for topic in topics}
        needed = request.needed([*topics, *names.values()])
        for topic, prefix in names.items():
            if topic in needed or prefix in needed:
                self._add_topic(topic, prefix, request)

    @abstractmethod
    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """In the order of their stamps. It may raise anything on a topic that it cannot decode."""

    def _add_topic(self, topic: str, prefix: str, request: Request) -> None:
        wanted = [name for name in request.names or () if name.startswith((f"{prefix}.", f"{topic}/"))]
        try:
            with through_library(self.kind):
                for _, _, message in self.messages([topic]):
                    self._add_fields(topic, prefix, message)
                    if all(matches(name, self.headers) for name in wanted):
                        break
        except FalsumError as error:  # the other topics may be all that is wanted
            self.notes.append(f"{topic} is not read. {error}")

    def _add_fields(self, topic: str, prefix: str, message: Any) -> None:
        for path in (path for path in _paths(message) if (topic, path) not in self.fields):
            field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
            aliases = [topic + field, topic + field.replace(".", "/"), field.lstrip(".")]
            aliases += [prefix, topic] if field == ".data" else []  # as in the messages of std_msgs
            self.headers.append(Header(prefix + field, prefix + field, "", tuple(aliases)))
            owner = getattr(_field(message, path[:-1]), "__msgtype__", None)
            self.fields[topic, path] = bool(path) and (owner, path[-1]) in self.singles

    def series(self, places: Mapping[str, int], request: Request) -> Mapping[str, Series]:
        wanted, addresses = defaultdict(list), list(self.fields)
        for name, index in places.items():
            topic, path = addresses[index]
            wanted[topic].append((name, path))
        stamps, values = defaultdict(list), defaultdict(list)
        with through_library(self.kind):
            for topic, stamp, message in self.messages(wanted):
                stamps[topic].append(stamp - self.start)
                for name, path in wanted[topic]:
                    values[name].append(_field(message, path))
        clocks = {topic: np.array(stamps[topic]) / 1e9 for topic in wanted}
        return {
            name: _series(clocks[topic], values[name], self.fields[topic, path])
            for topic in wanted
            for name, path in wanted[topic]
        }


def single_precision_fields(store: Any) -> frozenset[tuple[str, str]]:
    """Of a store of ROS's types, each type and field whose Python float stands for a float32."""
    return frozenset(
        (kind, name)
        for kind, (_, members) in store.fielddefs.items()
        for name, (_, description) in members
        if description[0] == "float32"
    )


def _paths(value: Any, path: Path = ()) -> Iterator[Path]:
    if is_dataclass(value):  # in which only constants have defaults
        names = [field.name for field in fields(value) if field.default is MISSING]
        value = {name: getattr(value, name) for name in names}
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _paths(part, (*path, name))
    elif isinstance(value, list | np.ndarray):
        for index, part in enumerate(value if len(value) <= MAX_ELEMENTS else ()):
            yield from _paths(part, (*path, index))
    else:
        yield path


def _field(value: Any, path: Path) -> Any:
    """None, if this message lacks it."""
    with suppress(LookupError, AttributeError, TypeError):
        for part in path:
            value = (
                getattr(value, part) if isinstance(part, str) and not isinstance(value, dict) else value[part]
            )
        return None if isinstance(value, list | dict) else value
    return None


def _series(time: np.ndarray, values: list[Any], is_single: bool) -> Series:
    """Where messages lack the field, it is NaN, and otherwise of the type that it has in the others."""
    array = as_array(values)
    if array.dtype != object or any(isinstance(value, str) for value in values):
        return Series(time, array.astype(np.float32) if is_single else array)
    present = np.asarray([value for value in values if value is not None])
    is_single = is_single or present.dtype == np.float32
    held = "hold" if present.dtype.kind in "iub" else None
    return Series(time, array.astype(np.float32 if is_single else float), interpolation=held)
